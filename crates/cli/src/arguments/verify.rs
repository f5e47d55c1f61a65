//! The options of `verify`.

use std::time::Duration;

use clap::Args;
use jiff::{Span, SpanRelativeTo};

#[derive(Args)]
pub struct Verify {
    /// The database [default: the whole cluster]
    #[arg(short = 'd', long = "dbname", value_name = "DB")]
    pub database: Option<String>,
    /// A table, an index or a pattern, with its partitions, TOAST and indexes; may be repeated
    #[arg(short = 't', long = "table", value_name = "REL")]
    pub tables: Vec<String>,
    /// Check page headers and checksums, and not what is in the pages
    #[arg(long)]
    pub checksums_only: bool,
    /// Also check that each B-tree is in order, agrees with its table, and has no unique key twice
    #[arg(long, conflicts_with = "checksums_only")]
    pub indexes: bool,
    /// Fail if the newest commit or checkpoint that can be recovered is older, as in 30min, 1h or 2d
    #[arg(long, value_name = "AGE", value_parser = age)]
    pub max_age: Option<Duration>,
}

fn age(text: &str) -> Result<Duration, &'static str> {
    let span = text.trim().parse::<Span>().ok();
    let signed = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok());
    let age = signed.filter(|age| age.is_positive()).map(|age| age.unsigned_abs());
    age.ok_or("write a number above 0 and a unit, as in 90s, 30min, 1h, 2d or 1w")
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_age_needs_a_unit_of_fixed_length() {
        assert_eq!(
            ["90s", "30min", "30m", "1h", "1.5 hours", "2d", "1w", "1d 1h"].map(|text| super::age(
                text
            )
            .unwrap()
            .as_secs()),
            [90, 1800, 1800, 3600, 5400, 172_800, 604_800, 90_000]
        );
        assert!(
            ["60", "h", "0s", "-1h", "1h ago", "1mo", ""]
                .iter()
                .all(|text| super::age(text).is_err())
        );
    }
}

//! `SET` and `SHOW`.

use std::collections::BTreeMap;

use pgsluice_pool::StreamOptions;

use crate::Failure;

/// Each with its one value, then other spellings of it. Clients ask for these, and rely on them.
pub(crate) const FIXED: [(&str, &[&str]); 12] = [
    ("client_encoding", &["UTF8", "UTF-8", "UNICODE"]),
    ("server_encoding", &["UTF8"]),
    ("DateStyle", &["ISO, MDY", "ISO"]),
    ("TimeZone", &["UTC", "GMT", "Etc/UTC"]),
    ("IntervalStyle", &["postgres"]),
    ("integer_datetimes", &["on"]),
    ("standard_conforming_strings", &["on"]),
    ("default_transaction_read_only", &["on", "true"]),
    ("transaction_read_only", &["on", "true"]),
    ("bytea_output", &["hex"]),
    ("extra_float_digits", &["1", "2", "3"]),
    ("statement_timeout", &["0"]),
];
/// Taken and kept, and of no effect.
const KEPT: [(&str, &str); 9] = [
    ("application_name", ""),
    ("client_min_messages", "notice"),
    ("session_authorization", "pgsluice"),
    ("transaction_isolation", "read committed"),
    ("lock_timeout", "0"),
    ("idle_in_transaction_session_timeout", "0"),
    ("jit", "off"),
    ("work_mem", "4MB"),
    ("search_path", "public"),
];

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub(crate) enable_seqscan: bool,
    pub(crate) enable_indexscan: bool,
    pub(crate) enable_indexonlyscan: bool,
    pub(crate) enable_bitmapscan: bool,
    /// Where these are not set, the command line decides.
    pub(crate) workers: Option<usize>,
    io_concurrency: Option<usize>,
    io_combine_bytes: Option<usize>,
    others: BTreeMap<String, String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            enable_seqscan: true,
            enable_indexscan: true,
            enable_indexonlyscan: true,
            enable_bitmapscan: true,
            workers: None,
            io_concurrency: None,
            io_combine_bytes: None,
            others: BTreeMap::new(),
        }
    }
}

/// With no unit it counts blocks.
fn combine_bytes(value: &str) -> Option<usize> {
    let (number, unit) =
        value.split_at(value.find(|c: char| !c.is_ascii_digit()).unwrap_or(value.len()));
    let (_, shift) = [("", 13), ("B", 0), ("kB", 10), ("MB", 20)]
        .into_iter()
        .find(|(known, _)| known.eq_ignore_ascii_case(unit.trim()))?;
    Some(usize::from(number.parse::<u16>().ok()?) << shift)
        .filter(|bytes| (8 << 10..=8 << 20).contains(bytes))
}

impl Settings {
    /// No value resets it.
    pub(crate) fn set(&mut self, name: &str, value: Option<&str>) -> Result<(), Failure> {
        let name = name.to_lowercase();
        let refuse = |hint: &str| {
            Failure::new(
                "22023",
                format_args!(
                    "invalid value for parameter {name:?}: {:?}",
                    value.unwrap_or_default()
                ),
            )
            .with_hint(hint)
        };
        let switch = || match value.map(str::to_lowercase).as_deref() {
            None | Some("on" | "true" | "yes" | "1" | "t") => Ok(true),
            Some("off" | "false" | "no" | "0" | "f") => Ok(false),
            _ => Err(refuse("write on or off")),
        };
        let count = || {
            value
                .map(|value| {
                    value
                        .parse()
                        .ok()
                        .filter(|count| *count <= 1000)
                        .ok_or_else(|| refuse("write a number from 0 to 1000"))
                })
                .transpose()
        };
        match name.as_str() {
            "enable_seqscan" => self.enable_seqscan = switch()?,
            "enable_indexscan" => self.enable_indexscan = switch()?,
            "enable_indexonlyscan" => self.enable_indexonlyscan = switch()?,
            "enable_bitmapscan" => self.enable_bitmapscan = switch()?,
            "max_parallel_workers_per_gather" => self.workers = count()?,
            "effective_io_concurrency" => self.io_concurrency = count()?,
            "io_combine_limit" => {
                self.io_combine_bytes = value
                    .map(|value| {
                        combine_bytes(value).ok_or_else(|| refuse("write a size from 8kB to 8MB"))
                    })
                    .transpose()?
            }
            _ => match (FIXED.iter().find(|(known, _)| known.eq_ignore_ascii_case(&name)), value) {
                (Some((_, spellings)), Some(value))
                    if !spellings.iter().any(|known| known.eq_ignore_ascii_case(value)) =>
                {
                    return Err(refuse(&format!("it is always {}", spellings[0])));
                }
                (Some(_), _) => {}
                (None, Some(value)) => drop(
                    self.show(&name).map(|_| self.others.insert(name.clone(), value.to_owned()))?,
                ),
                (None, None) => drop(self.show(&name).map(|_| self.others.remove(&name))?),
            },
        }
        Ok(())
    }

    /// For what the session itself knows.
    pub(crate) fn define(&mut self, name: &str, value: impl Into<String>) {
        self.others.insert(name.to_owned(), value.into());
    }

    pub(crate) fn show(&self, name: &str) -> Result<String, Failure> {
        let (name, switch) =
            (name.to_lowercase(), |is_on: bool| Some(if is_on { "on" } else { "off" }.to_owned()));
        let own = match name.as_str() {
            "enable_seqscan" => switch(self.enable_seqscan),
            "enable_indexscan" => switch(self.enable_indexscan),
            "enable_indexonlyscan" => switch(self.enable_indexonlyscan),
            "enable_bitmapscan" => switch(self.enable_bitmapscan),
            "max_parallel_workers_per_gather" => self.workers.map(|count| count.to_string()),
            "effective_io_concurrency" => self.io_concurrency.map(|count| count.to_string()),
            "io_combine_limit" => self.io_combine_bytes.map(|bytes| format!("{}kB", bytes >> 10)),
            _ => None,
        };
        let standard = FIXED
            .iter()
            .map(|(known, spellings)| (*known, spellings[0]))
            .chain(KEPT)
            .find(|(known, _)| known.eq_ignore_ascii_case(&name));
        let found = own
            .or_else(|| self.others.get(&name).cloned())
            .or(standard.map(|(_, value)| value.to_owned()));
        found.ok_or_else(|| {
            Failure::new("42704", format_args!("unrecognized configuration parameter {name:?}"))
        })
    }

    /// It always begins with `pg_catalog`.
    pub(crate) fn search_path(&self) -> Vec<String> {
        let listed = self.show("search_path").unwrap_or_default();
        let names = listed
            .split(',')
            .map(|name| name.trim().trim_matches('"'))
            .filter(|name| !["$user", ""].contains(name));
        ["pg_catalog"].into_iter().chain(names).map(String::from).collect()
    }

    pub(crate) fn stream_options(&self) -> StreamOptions {
        let options = self
            .io_concurrency
            .into_iter()
            .fold(StreamOptions::new(), StreamOptions::io_concurrency);
        self.io_combine_bytes.into_iter().fold(options, StreamOptions::io_combine_bytes)
    }
}

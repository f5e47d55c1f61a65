//! `pgsluice verify`.

use pgsluice::pool::Pool;
use pgsluice::verify::{Verified, Verify};
use pgsluice::{Error, Result};
use serde::Serialize;

use crate::Status;
use crate::arguments::{self, Shared};
use crate::messages::{counted, printable, timestamp};
use crate::report::Report;
use crate::stats::StatsOnExit;
use crate::watch::Watch;

#[derive(Serialize)]
struct Outcome {
    is_sound: bool,
    findings: Vec<Finding>,
    unlisted_findings: u64,
    not_checked: Vec<String>,
    pages: u64,
    rows: u64,
    manifest_files: u64,
    recoverable: Option<Recoverable>,
    error: Option<Failure>,
}

/// Why the check could not be made.
#[derive(Serialize)]
struct Failure {
    message: String,
    hint: Option<String>,
}

#[derive(Serialize)]
struct Finding {
    database: Option<String>,
    relation: Option<String>,
    file: Option<String>,
    block: Option<u32>,
    row: Option<String>,
    message: String,
    #[serde(skip)]
    line: String,
}

#[derive(Serialize)]
struct Recoverable {
    lsn: String,
    timeline: u32,
    last_commit_time: Option<String>,
}

pub fn run(shared: &Shared, arguments: &arguments::Verify) -> Result<Status> {
    let mut stats = None;
    let verified = verify(shared, arguments, &mut stats).inspect_err(|error| {
        // The error says more than a failure to print it would.
        _ = shared.json.then(|| Outcome::failed(error).print(true));
    })?;
    let outcome = Outcome::new(verified);
    outcome.print(shared.json)?;
    Ok(if outcome.is_sound { Status::Done } else { Status::Incomplete })
}

fn verify(
    shared: &Shared,
    arguments: &arguments::Verify,
    stats: &mut Option<StatsOnExit>,
) -> Result<Verified> {
    let mut verify = Verify::new(shared.source()?, shared.open_options()?)
        .checksums_only(arguments.checksums_only)
        .indexes(arguments.indexes);
    verify = arguments.max_age.into_iter().fold(verify, Verify::max_age);
    verify = arguments.database.iter().fold(verify, Verify::database);
    verify = arguments.tables.iter().fold(verify, Verify::relation);
    let watch = Watch { shows_bar: true, cleans_up: false };
    let keep_stats = |pool: &Pool| *stats = Some(StatsOnExit::new(pool, shared.stats));
    watch.run(|progress| verify.progress(progress).run_and_show(keep_stats))
}

impl Outcome {
    fn new(verified: Verified) -> Self {
        let finding = |finding: pgsluice::verify::Finding| Finding {
            line: finding.to_string(),
            database: finding.database,
            relation: finding.relation,
            file: finding.file,
            block: finding.block,
            row: finding.row.map(|row| row.to_string()),
            message: finding.message,
        };
        Self {
            is_sound: verified.findings.is_empty(),
            findings: verified.findings.into_iter().map(finding).collect(),
            unlisted_findings: verified.unlisted_findings,
            not_checked: verified.not_checked,
            pages: verified.pages,
            rows: verified.rows,
            manifest_files: verified.manifest_files,
            recoverable: verified.recoverable.map(|replayed| Recoverable {
                lsn: replayed.end_lsn.to_string(),
                timeline: replayed.timeline,
                last_commit_time: replayed.last_commit.map(timestamp),
            }),
            error: None,
        }
    }

    fn failed(error: &Error) -> Self {
        Self {
            is_sound: false,
            not_checked: vec!["anything, as the check could not be made".into()],
            error: Some(Failure { message: error.to_string(), hint: error.hint().map(Into::into) }),
            ..Self::new(Verified::default())
        }
    }
}

impl Report for Outcome {
    fn for_people(&self) -> String {
        let mut lines: Vec<_> = self.findings.iter().map(|finding| finding.line.clone()).collect();
        let counts =
            [(self.pages, "page"), (self.rows, "row"), (self.manifest_files, "manifest checksum")];
        let counts: Vec<_> = counts
            .into_iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, noun)| counted(count, noun))
            .collect();
        lines.extend((!counts.is_empty()).then(|| format!("Checked {}.", counts.join(", "))));
        if let Some(Recoverable { lsn, timeline, last_commit_time }) = &self.recoverable {
            let last = last_commit_time.as_ref().map_or("it holds no commit".into(), |time| {
                format!("its last commit was at {time}")
            });
            lines.push(format!(
                "The WAL can be replayed up to {lsn} on timeline {timeline}; {last}."
            ));
        }
        lines.extend(self.not_checked.iter().map(|what| format!("Not checked: {what}.")));
        lines.push(match self.findings.len() as u64 + self.unlisted_findings {
            0 => "No damage was found.".into(),
            count if self.findings.iter().all(|it| it.relation.is_none() && it.block.is_none()) => {
                format!("The check failed, with {}.", counted(count, "finding"))
            }
            count => format!(
                "Damage was found in {}. To get out what can be got, use export --salvage.",
                counted(count, "place")
            ),
        });
        lines.iter().map(printable).collect::<Vec<_>>().join("\n")
    }
}

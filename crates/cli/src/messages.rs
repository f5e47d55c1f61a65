//! What goes to standard error.

use std::fmt::{self, Display};
use std::io::Write;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::SystemTime;

use pgsluice::{Error, Remedy, Replayed, Setting};
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::fmt::FmtContext;
use tracing_subscriber::fmt::format::{FormatEvent, FormatFields, Writer};
use tracing_subscriber::registry::LookupSpan;

/// Names come from the cluster, and must not be able to steer a terminal.
pub fn printable(text: impl Display) -> String {
    let mut shown = String::new();
    for character in text.to_string().chars() {
        if character.is_control() {
            shown.extend(character.escape_default())
        } else {
            shown.push(character)
        }
    }
    shown
}

/// A closed standard error is no reason to stop.
pub fn say(text: impl Display) {
    let _ = std::io::stderr().write_all(format!("{}\n", printable(text)).as_bytes());
}

pub fn note(text: impl Display) {
    say(format_args!("pgsluice: {text}"));
}

static IS_SALVAGING: AtomicBool = AtomicBool::new(false);

pub fn stop_advising_salvage() {
    IS_SALVAGING.store(true, Relaxed);
}

pub fn error(error: &Error) {
    note(format_args!("error: {error}"));
    let names_salvage = |it: &Remedy| it.settings().any(|(setting, _)| setting == Setting::Salvage);
    if IS_SALVAGING.load(Relaxed) && error.remedy().is_some_and(names_salvage) {
        note(
            "hint: take what is lost from another copy or an older backup; a table whose own file is left can be read with export --file",
        );
    } else if let Some(hint) = error.hint() {
        note(format_args!("hint: {hint}"));
    }
}

pub fn replayed(cluster: &pgsluice::Cluster) {
    if let Some(Replayed { end_lsn, timeline, last_commit, .. }) = cluster.replayed() {
        let last = last_commit.map_or("it holds no commit".into(), |time| {
            format!("the last commit was at {}", timestamp(time))
        });
        note(format_args!("replayed the WAL up to {end_lsn} on timeline {timeline}; {last}"));
    }
}

/// In a form that can be given back as a target.
pub fn timestamp(time: SystemTime) -> String {
    jiff::Timestamp::try_from(time).map_or("an impossible time".into(), |time| format!("{time:.6}"))
}

/// "a, b, c", cut short if there are very many.
pub fn listed(names: Vec<&str>) -> String {
    let (shown, more) = names.split_at(names.len().min(20));
    let more = if more.is_empty() { String::new() } else { format!(" and {} more", more.len()) };
    shown.join(", ") + &more
}

/// Returns whether there were any.
pub fn losses(cluster: &pgsluice::Cluster) -> bool {
    let losses = cluster.losses();
    losses.listed.iter().for_each(|loss| note(format_args!("salvage: {loss}")));
    if losses.unlisted > 0 {
        note(format_args!("salvage: {} more are not listed", losses.unlisted));
    }
    !losses.listed.is_empty()
}

/// "1 row", "2 rows".
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", indicatif::HumanCount(count), if count == 1 { "" } else { "s" })
}

pub fn show_library_warnings() {
    tracing_subscriber::fmt()
        .with_max_level(Level::INFO)
        .event_format(OneLine)
        .with_writer(std::io::stderr)
        .init();
}

struct OneLine;

impl<S: Subscriber + for<'a> LookupSpan<'a>, N: for<'a> FormatFields<'a> + 'static>
    FormatEvent<S, N> for OneLine
{
    fn format_event(
        &self,
        _: &FmtContext<'_, S, N>,
        mut writer: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        // What other libraries log may hold a URL with a key in it.
        if !event.metadata().target().starts_with("pgsluice") {
            return Ok(());
        }
        let mut message = String::new();
        event.record(&mut |_: &Field, value: &dyn fmt::Debug| message += &format!("{value:?}"));
        let label = if *event.metadata().level() == Level::INFO { "" } else { "warning: " };
        writeln!(writer, "pgsluice: {label}{}", printable(message))
    }
}

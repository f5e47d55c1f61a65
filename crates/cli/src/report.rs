//! What goes to standard output when it is not rows: a report, for people or as JSON.

use std::io::Write;

use comfy_table::{CellAlignment, presets};
use pgsluice::{Error, Result};
use serde::Serialize;

use crate::messages::printable;

/// Its JSON is an interface: add fields, and change none.
pub trait Report: Serialize {
    fn for_people(&self) -> String;

    fn print(&self, as_json: bool) -> Result<()> {
        let text = if as_json {
            serde_json::to_string_pretty(self).expect("reports are plain data")
        } else {
            self.for_people()
        };
        writeln!(std::io::stdout().lock(), "{text}").map_err(Error::writing_output)
    }
}

/// A heading that begins with `>` has its column aligned to the right.
pub fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut table = comfy_table::Table::new();
    table
        .load_style(presets::NOTHING)
        .set_header(headings.map(|heading| heading.trim_start_matches('>')));
    table.add_rows(rows.into_iter().map(|row| row.map(printable)));
    for (column, heading) in table.column_iter_mut().zip(headings) {
        column.set_padding((0, 2));
        if heading.starts_with('>') {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

/// Lines of a label and its value.
pub fn facts<'a>(facts: impl IntoIterator<Item = (&'a str, String)>) -> String {
    facts
        .into_iter()
        .map(|(label, value)| format!("{:<19}{}\n", format!("{label}:"), printable(value)))
        .collect()
}

/// 0% and 100% are shown only when they are exact.
pub fn percent(part: u64, whole: u64) -> String {
    match part {
        _ if whole == 0 => "-".into(),
        0 => "0%".into(),
        _ if part >= whole => "100%".into(),
        _ => format!("{:.1}%", (100.0 * part as f64 / whole as f64).clamp(0.1, 99.9)),
    }
}

//! A result as psql lays it out.

use std::io::{self, IsTerminal, Write};

use pgsluice::sql::Rows;
use pgsluice::{Error, Result};
use unicode_width::UnicodeWidthStr;

use crate::messages::printable;

#[derive(Clone, Copy)]
pub struct Style {
    pub tuples_only: bool,
    pub is_aligned: bool,
    pub is_expanded: bool,
}

/// The lines of a value, with no code that could steer a terminal.
fn lines(text: &str) -> Vec<String> {
    text.split('\n').map(printable).collect()
}

pub fn print(rows: &mut Rows, style: Style, out: &mut impl Write) -> Result<()> {
    let names = rows.column_names();
    let (is_streamed, is_terminal) =
        (!style.is_aligned && !style.is_expanded, io::stdout().is_terminal());
    let unaligned = |values: &[String]| {
        if is_terminal { lines(&values.join("|")).join("\n") } else { values.join("|") }
    };
    if is_streamed && !style.tuples_only {
        writeln!(out, "{}", unaligned(&names)).map_err(Error::writing_output)?;
    }
    let (mut held, mut count) = (Vec::new(), 0);
    while let Some(row) = rows.next_row()? {
        let values: Vec<_> = row.into_iter().map(Option::unwrap_or_default).collect();
        count += 1;
        if is_streamed {
            writeln!(out, "{}", unaligned(&values)).map_err(Error::writing_output)?
        } else {
            held.push(values)
        }
    }
    let is_right: Vec<_> = (0..names.len()).map(|column| rows.is_number(column)).collect();
    let finish = |out: &mut dyn Write| {
        match (style.is_expanded, style.is_aligned) {
            (true, _) => expanded(&names, &held, style, out)?,
            (false, true) => aligned(&names, &held, &is_right, style, out)?,
            (false, false) => {}
        }
        if !style.tuples_only && (!style.is_expanded || count == 0) {
            writeln!(out, "({count} row{})", if count == 1 { "" } else { "s" })?;
        }
        if style.is_aligned { writeln!(out) } else { Ok(()) }
    };
    finish(out).map_err(Error::writing_output)
}

fn width<'a>(values: impl Iterator<Item = &'a String>) -> usize {
    values.flat_map(|value| lines(value)).map(|line| line.width()).max().unwrap_or(0)
}

fn aligned(
    names: &[String],
    rows: &[Vec<String>],
    is_right: &[bool],
    style: Style,
    out: &mut dyn Write,
) -> io::Result<()> {
    let widths: Vec<_> = (0..names.len())
        .map(|column| width(rows.iter().map(|row| &row[column]).chain([&names[column]])))
        .collect();
    if !style.tuples_only {
        let centred = names.iter().map(printable).zip(&widths).map(|(name, width)| {
            let room = width.saturating_sub(name.width());
            format!(" {}{name}{} ", " ".repeat(room / 2), " ".repeat(room - room / 2))
        });
        writeln!(out, "{}", centred.collect::<Vec<_>>().join("|"))?;
        writeln!(
            out,
            "{}",
            widths.iter().map(|width| "-".repeat(width + 2)).collect::<Vec<_>>().join("+")
        )?;
    }
    for row in rows {
        let cells: Vec<_> = row.iter().map(|value| lines(value)).collect();
        for line in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
            let shown = cells.iter().enumerate().map(|(column, cell)| {
                let (text, goes_on) =
                    (cell.get(line).map_or("", String::as_str), line + 1 < cell.len());
                let (room, is_last) =
                    (" ".repeat(widths[column] - text.width()), column + 1 == cells.len());
                let end = if goes_on { "+" } else { &" "[..usize::from(!is_last)] };
                match is_right[column] {
                    _ if is_last && !goes_on && (!is_right[column] || line >= cell.len()) => {
                        format!(" {text}")
                    }
                    true => format!(" {room}{text}{end}"),
                    false => format!(" {text}{room}{end}"),
                }
            });
            writeln!(out, "{}", shown.collect::<Vec<_>>().join("|"))?;
        }
    }
    Ok(())
}

fn expanded(
    names: &[String],
    rows: &[Vec<String>],
    style: Style,
    out: &mut dyn Write,
) -> io::Result<()> {
    let (name_width, value_width) = (width(names.iter()), width(rows.iter().flatten()));
    for (number, row) in (1..).zip(rows) {
        if style.is_aligned {
            let label =
                if style.tuples_only { String::new() } else { format!("-[ RECORD {number} ]") };
            let rule = format!("{}+{}", "-".repeat(name_width + 1), "-".repeat(value_width + 1));
            writeln!(out, "{label}{}", rule.get(label.len()..).unwrap_or_default())?;
        } else if number > 1 {
            writeln!(out)?;
        }
        for (name, value) in names.iter().map(printable).zip(row) {
            let (room, indent) = (
                " ".repeat(name_width.saturating_sub(name.width())),
                format!("\n{} | ", " ".repeat(name_width)),
            );
            match style.is_aligned {
                true => writeln!(out, "{name}{room} | {}", lines(value).join(&indent))?,
                false => writeln!(out, "{name}|{}", lines(value).join("\n"))?,
            }
        }
    }
    Ok(())
}

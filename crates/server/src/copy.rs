//! The formats of `COPY ... TO STDOUT`, with their options.

use pgsluice_sql::datafusion::arrow::array::RecordBatch;
use pgsluice_sql::{Failure, Form, OutputColumn};

use crate::rows::{value, write_row};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Text,
    Csv,
    Binary,
}

pub(crate) struct CopyFormat {
    kind: Kind,
    delimiter: u8,
    null: String,
    quote: u8,
    escape: u8,
    has_header: bool,
    /// For each column.
    is_always_quoted: Vec<bool>,
}

fn invalid(message: impl std::fmt::Display) -> Failure {
    Failure::new("22023", message)
}

impl CopyFormat {
    pub(crate) fn new(
        options: &[(String, Vec<String>)],
        columns: &[OutputColumn],
    ) -> Result<Self, Failure> {
        let all = |name: &str| {
            options.iter().find(|(known, _)| known == name).map(|(_, values)| &values[..])
        };
        let word = |name: &str| all(name).map(|values| values.first().map_or("", String::as_str));
        let (kind, allowed): (Kind, &[&str]) = match word("format").unwrap_or("text") {
            "text" => (Kind::Text, &["delimiter", "null", "header"]),
            "csv" => {
                (Kind::Csv, &["delimiter", "null", "header", "quote", "escape", "force_quote"])
            }
            "binary" => (Kind::Binary, &[]),
            other => return Err(invalid(format_args!("COPY format \"{other}\" not recognized"))),
        };
        let is_utf8 = |name: &str| {
            name == "encoding"
                && word(name).is_some_and(|it| it.replace('-', "").eq_ignore_ascii_case("utf8"))
        };
        if let Some((name, _)) = options.iter().find(|(name, _)| {
            name != "format" && !allowed.contains(&name.as_str()) && !is_utf8(name)
        }) {
            return Err(Failure::unsupported(format_args!(
                "this COPY option is not supported here, or in this format: {name}"
            )));
        }
        let byte = |name: &str, default: u8| match word(name).map(str::as_bytes) {
            None => Ok(default),
            Some([byte]) if !b"\r\n".contains(byte) => Ok(*byte),
            Some(_) => Err(Failure::unsupported(format_args!(
                "COPY {name} must be a single one-byte character, and no line break"
            ))),
        };
        let (delimiter, quote) = (
            byte("delimiter", if kind == Kind::Csv { b',' } else { b'\t' })?,
            byte("quote", b'"')?,
        );
        let (null, forced) = (
            word("null").unwrap_or(if kind == Kind::Csv { "" } else { "\\N" }),
            all("force_quote").unwrap_or_default(),
        );
        let is_ambiguous = if kind == Kind::Csv {
            delimiter == quote
        } else {
            matches!(delimiter, b'\\' | b'.' | b'a'..=b'z' | b'0'..=b'9')
        };
        if is_ambiguous || null.bytes().any(|byte| byte == delimiter || b"\r\n".contains(&byte)) {
            return Err(invalid(
                "the delimiter, the quote and the null of COPY could not be told apart",
            ));
        } else if let Some(name) =
            forced.iter().find(|name| *name != "*" && columns.iter().all(|it| it.name != **name))
        {
            return Err(Failure::new("42703", format_args!("column \"{name}\" does not exist")));
        }
        let has_header = match word("header").map(str::to_lowercase).as_deref() {
            None | Some("false" | "off" | "0") => false,
            Some("" | "true" | "on" | "1") => true,
            Some(_) => return Err(invalid("header requires a Boolean value")),
        };
        let is_always_quoted = columns
            .iter()
            .map(|column| forced.iter().any(|name| name == "*" || *name == column.name))
            .collect();
        Ok(Self {
            kind,
            delimiter,
            null: null.to_owned(),
            quote,
            escape: byte("escape", quote)?,
            has_header,
            is_always_quoted,
        })
    }

    pub(crate) fn form(&self) -> Form {
        if self.kind == Kind::Binary { Form::Binary } else { Form::Text }
    }

    pub(crate) fn start(&self, columns: &[OutputColumn]) -> Option<Vec<u8>> {
        let header =
            || self.line(columns.iter().map(|column| (Some(column.name.as_bytes()), false)));
        if self.kind == Kind::Binary {
            Some(b"PGCOPY\n\xFF\r\n\0\0\0\0\0\0\0\0\0".into())
        } else {
            self.has_header.then(header)
        }
    }

    pub(crate) fn end(&self) -> Option<Vec<u8>> {
        (self.kind == Kind::Binary).then(|| (-1i16).to_be_bytes().into())
    }

    pub(crate) fn row(&self, batch: &RecordBatch, row: usize) -> Vec<u8> {
        if self.kind != Kind::Binary {
            return self.line(
                batch
                    .columns()
                    .iter()
                    .map(|values| value(values, row))
                    .zip(self.is_always_quoted.iter().copied()),
            );
        }
        let mut out = (batch.num_columns() as i16).to_be_bytes().to_vec();
        write_row(batch, row, &mut out);
        out
    }

    fn line<'a>(&self, values: impl Iterator<Item = (Option<&'a [u8]>, bool)>) -> Vec<u8> {
        let mut out = Vec::new();
        for (index, (value, is_forced)) in values.enumerate() {
            out.extend((index > 0).then_some(self.delimiter));
            match value {
                None => out.extend(self.null.bytes()),
                Some(text) if self.kind == Kind::Csv => self.write_csv(text, is_forced, &mut out),
                Some(text) => text.iter().for_each(|&byte| match byte {
                    8..=13 => out.extend([b'\\', b"btnvfr"[usize::from(byte - 8)]]),
                    _ if byte == b'\\' || byte == self.delimiter => out.extend([b'\\', byte]),
                    _ => out.push(byte),
                }),
            }
        }
        out.push(b'\n');
        out
    }

    fn write_csv(&self, text: &[u8], is_forced: bool, out: &mut Vec<u8>) {
        let looks_like_more =
            text == self.null.as_bytes() || text == b"\\." && self.is_always_quoted.len() == 1;
        if !is_forced
            && !looks_like_more
            && !text.iter().any(|byte| [self.delimiter, self.quote, b'\n', b'\r'].contains(byte))
        {
            return out.extend_from_slice(text);
        }
        let escaped = text.iter().flat_map(|byte| {
            [self.quote, self.escape]
                .contains(byte)
                .then_some(self.escape)
                .into_iter()
                .chain([*byte])
        });
        out.extend([self.quote].into_iter().chain(escaped).chain([self.quote]));
    }
}

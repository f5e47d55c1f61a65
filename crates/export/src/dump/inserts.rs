//! Turns lines of `COPY` into `INSERT` statements.

use std::io::{self, Write};

use pgsluice_catalog::records::lossless::encode;
use pgsluice_ddl::Rows;

/// It takes whole lines.
pub(super) struct Inserts<'a> {
    start: Vec<u8>,
    has_columns: bool,
    out: &'a mut (dyn Write + Send),
    buffer: Vec<u8>,
}

impl<'a> Inserts<'a> {
    pub(super) fn new(rows: &Rows, out: &'a mut (dyn Write + Send)) -> Self {
        let overriding = if rows.overrides_identity { " OVERRIDING SYSTEM VALUE" } else { "" };
        let start = encode(&format!("INSERT INTO {}{}{overriding} ", rows.target, rows.columns))
            .into_owned();
        Self { start, has_columns: !rows.types.is_empty(), out, buffer: Vec::new() }
    }

    fn value(&mut self, field: &[u8]) {
        if field == br"\N" {
            return self.buffer.extend(b"NULL");
        }
        self.buffer.push(b'\'');
        let mut bytes = field.iter().copied();
        while let Some(byte) = bytes.next() {
            match byte {
                b'\'' => self.buffer.extend(b"''"),
                b'\\' => self.buffer.extend(bytes.next().map(unescaped)),
                _ => self.buffer.push(byte),
            }
        }
        self.buffer.push(b'\'');
    }
}

fn unescaped(letter: u8) -> u8 {
    b"btnvfr".iter().zip(b'\x08'..).find(|it| *it.0 == letter).map_or(letter, |it| it.1)
}

impl Write for Inserts<'_> {
    fn write(&mut self, lines: &[u8]) -> io::Result<usize> {
        // psql would lose the rest of the line, and with it the end of the string.
        if lines.contains(&0) {
            return Err(io::Error::other("a text holds a zero byte, which no statement can"));
        }
        self.buffer.clear();
        for line in lines.split_inclusive(|byte| *byte == b'\n') {
            self.buffer.extend(&self.start);
            if !self.has_columns {
                self.buffer.extend(b"DEFAULT VALUES;\n");
                continue;
            }
            for (index, field) in line[..line.len() - 1].split(|byte| *byte == b'\t').enumerate() {
                self.buffer.extend(if index == 0 { &b"VALUES ("[..] } else { b", " });
                self.value(field);
            }
            self.buffer.extend(b");\n");
        }
        self.out.write_all(&self.buffer).map(|()| lines.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

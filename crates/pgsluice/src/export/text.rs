//! The formats with a line for each row: csv, copy and jsonl.

use std::io::Write;
use std::sync::mpsc::{Receiver, sync_channel};
use std::sync::{Mutex, PoisonError};

use pgsluice_cluster::scan::Projection;
use pgsluice_values::{Encoding, Type, ValueError, copy, json, text};

use super::job::{Job, Stop};
use super::lanes::{self, Encoder, Shape};
use super::{Export, Format};
use crate::{Result, Row};

/// Small enough to stay in the CPU's cache until it is written.
const PIECE_BYTES: usize = 128 << 10;
const BUFFER_BYTES: usize = PIECE_BYTES + PIECE_BYTES / 8;
const SHAPE: Shape = Shape { chunk_bytes: 2 << 20, max_lanes: usize::MAX, queue_bytes: 32 << 20 };
const SPARE_BUFFERS: usize = 64;

pub(super) fn write(
    export: &Export,
    job: &Job,
    format: Format,
    out: &mut dyn Write,
) -> Result<u64, Stop> {
    if format == Format::Csv {
        out.write_all(&csv_header(&job.projection))?;
    }
    // Written buffers go back to the lanes. Fresh ones would each cost their page faults.
    let (recycle, spare) = sync_channel(SPARE_BUFFERS);
    let spare = Mutex::new(spare);
    let new_encoder = || Lines::new(&job.projection, format, &spare);
    lanes::run(export, job, SHAPE, new_encoder, |piece| {
        out.write_all(&piece)?;
        if piece.capacity() <= 4 * BUFFER_BYTES {
            let _ = recycle.try_send(piece);
        }
        Ok(())
    })
}

fn csv_header(projection: &Projection) -> Vec<u8> {
    let mut line = Vec::new();
    for (index, column) in projection.columns.iter().enumerate() {
        line.extend((index > 0).then_some(b','));
        let start = line.len();
        line.extend_from_slice(column.identifier().as_bytes());
        copy::quote_csv(&mut line, start, projection.columns.len() == 1);
    }
    line.push(b'\n');
    line
}

struct Field<'a> {
    ty: &'a Type,
    may_need_escapes: bool,
    /// With its quotes and colon.
    json_key: Vec<u8>,
}

struct Lines<'a> {
    format: Format,
    fields: Vec<Field<'a>>,
    encoding: Encoding,
    buffer: Vec<u8>,
    spare: &'a Mutex<Receiver<Vec<u8>>>,
}

impl<'a> Lines<'a> {
    fn new(
        projection: &'a Projection,
        format: Format,
        spare: &'a Mutex<Receiver<Vec<u8>>>,
    ) -> Self {
        let fields = projection.columns.iter().map(|column| {
            let mut json_key = Vec::new();
            json::write_string(column.name().as_bytes(), Encoding::UTF8, &mut json_key)
                .expect("UTF-8 needs no conversion");
            json_key.push(b':');
            Field { ty: column.ty(), may_need_escapes: !column.ty().has_plain_text(), json_key }
        });
        Self {
            format,
            fields: fields.collect(),
            encoding: projection.encoding,
            buffer: Vec::new(),
            spare,
        }
    }

    #[inline]
    fn push_delimited<const IS_CSV: bool>(&mut self, row: &Row<'_>) -> Result<()> {
        let out = &mut self.buffer;
        for (index, field) in self.fields.iter().enumerate() {
            match row.stored(index) {
                Some(bytes) => {
                    let start = out.len();
                    text::write(field.ty, bytes, self.encoding, out)
                        .map_err(|error| row.value_error(index, error))?;
                    match field.may_need_escapes {
                        true if IS_CSV => copy::quote_csv(out, start, self.fields.len() == 1),
                        true => copy::escape_text(out, start),
                        false => {}
                    }
                }
                None if IS_CSV => {}
                None => out.extend_from_slice(b"\\N"),
            }
            out.push(if IS_CSV { b',' } else { b'\t' });
        }
        self.end_line(b"\n");
        Ok(())
    }

    fn push_json(&mut self, row: &Row<'_>) -> Result<()> {
        let out = &mut self.buffer;
        out.push(b'{');
        for (index, field) in self.fields.iter().enumerate() {
            out.extend_from_slice(&field.json_key);
            let start = out.len();
            let mut written = json::write(field.ty, row.stored(index), self.encoding, out);
            if field.may_need_escapes && str::from_utf8(&out[start..]).is_err() {
                written = written.and(Err(ValueError::NotUtf8));
            }
            written.map_err(|error| row.value_error(index, error))?;
            out.push(b',');
        }
        self.end_line(b"}\n");
        Ok(())
    }

    /// In place of the delimiter after the last field.
    #[inline]
    fn end_line<const N: usize>(&mut self, end: &[u8; N]) {
        self.buffer.truncate(self.buffer.len() - usize::from(!self.fields.is_empty()));
        self.buffer.extend_from_slice(end);
    }
}

impl Encoder for Lines<'_> {
    type Piece = Vec<u8>;

    #[inline]
    fn push(&mut self, row: &Row<'_>) -> Result<()> {
        if self.buffer.capacity() == 0 {
            let spare = self.spare.lock().unwrap_or_else(PoisonError::into_inner).try_recv();
            self.buffer = spare.unwrap_or_else(|_| Vec::with_capacity(BUFFER_BYTES));
            self.buffer.clear();
        }
        match self.format {
            Format::Csv => self.push_delimited::<true>(row),
            Format::Jsonl => self.push_json(row),
            _ => self.push_delimited::<false>(row),
        }
    }

    #[inline]
    fn is_full(&self) -> bool {
        self.buffer.len() >= PIECE_BYTES
    }

    fn take(&mut self) -> Result<Option<(Vec<u8>, usize)>> {
        let bytes = self.buffer.capacity();
        Ok((!self.buffer.is_empty()).then(|| (std::mem::take(&mut self.buffer), bytes)))
    }
}

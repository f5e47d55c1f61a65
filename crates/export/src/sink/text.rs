//! The formats with a line for each row: csv, copy and jsonl.

use std::io::Write;
use std::sync::mpsc::{Receiver, sync_channel};

use parking_lot::Mutex;
use pgsluice_access::{RowSink, Slot, Slots};
use pgsluice_base::Result;
use pgsluice_catalog::Name;
use pgsluice_values::copy::{self, Dialect};
use pgsluice_values::{Encoding, Type, ValueError, json};

use super::{Blame, Encoder, Feed, FormatEncoder, Layout, Shape, Stop};
use crate::Format;

/// Small enough to stay in the CPU's cache until it is written.
const PIECE_BYTES: usize = 128 << 10;
const BUFFER_BYTES: usize = PIECE_BYTES + PIECE_BYTES / 4;
const KEPT_LINE_BYTES: usize = 8 << 10;
const SHAPE: Shape = Shape { chunk_bytes: 2 << 20, max_lanes: usize::MAX, queue_bytes: 32 << 20 };
const SPARE_BUFFERS: usize = 64;

pub(crate) fn write(
    layout: &Layout,
    format: Format,
    feed: impl Feed,
    out: &mut dyn Write,
) -> Result<u64, Stop> {
    if format == Format::Csv && layout.has_header {
        out.write_all(&copy::csv_header(layout.names.iter().map(Name::as_bytes)))?;
    }
    // Written buffers go back to the lanes. Fresh ones would each cost their page faults.
    let (recycle, spare) = sync_channel(SPARE_BUFFERS);
    let spare = Mutex::new(spare);
    let new_encoder = || Lines::new(layout, format, &spare);
    feed.run(SHAPE, new_encoder, |piece| {
        out.write_all(&piece)?;
        if piece.capacity() <= 4 * BUFFER_BYTES {
            let _ = recycle.try_send(piece);
        }
        Ok(())
    })
}

struct Field<'a> {
    ty: &'a Type,
    /// With its quotes and colon, and the first with the line's opening brace.
    json_key: Vec<u8>,
}

impl Field<'_> {
    #[inline]
    fn write_json(
        &self,
        value: Option<&[u8]>,
        encoding: Encoding,
        out: &mut Vec<u8>,
    ) -> Result<(), ValueError> {
        out.extend_from_slice(&self.json_key);
        let start = out.len();
        json::write(self.ty, value, encoding, out)?;
        if !self.ty.has_plain_text() && str::from_utf8(&out[start..]).is_err() {
            return Err(ValueError::NotUtf8);
        }
        out.push(b',');
        Ok(())
    }
}

struct Lines<'a> {
    /// None for JSON.
    dialect: Option<Dialect>,
    fields: Vec<Field<'a>>,
    encoding: Encoding,
    /// One for each row of a page, while its columns are written.
    lines: Vec<Vec<u8>>,
    buffer: Vec<u8>,
    spare: &'a Mutex<Receiver<Vec<u8>>>,
}

impl<'a> Lines<'a> {
    fn new(layout: &'a Layout, format: Format, spare: &'a Mutex<Receiver<Vec<u8>>>) -> Self {
        let fields =
            layout.names.iter().zip(&layout.types).enumerate().map(|(index, (name, ty))| {
                let mut json_key = Vec::from_iter((index == 0).then_some(b'{'));
                json::write_string(name.as_str().as_bytes(), Encoding::UTF8, &mut json_key)
                    .expect("UTF-8 needs no conversion");
                json_key.push(b':');
                Field { ty, json_key }
            });
        Self {
            dialect: (format != Format::Jsonl)
                .then(|| Dialect::new(format == Format::Csv, fields.len())),
            fields: fields.collect(),
            encoding: layout.encoding,
            lines: Vec::new(),
            buffer: Vec::new(),
            spare,
        }
    }

    #[inline]
    fn get_buffer(&mut self) {
        if self.buffer.capacity() == 0 {
            let spare = self.spare.lock().try_recv();
            self.buffer = spare.unwrap_or_else(|_| Vec::with_capacity(BUFFER_BYTES));
            self.buffer.clear();
        }
    }

    #[inline(always)]
    fn take<'v>(
        &mut self,
        stored: impl Fn(usize) -> Option<&'v [u8]>,
    ) -> Result<(), (usize, ValueError)> {
        self.get_buffer();
        for (index, field) in self.fields.iter().enumerate() {
            let (value, out) = (stored(index), &mut self.buffer);
            let written = match self.dialect {
                Some(dialect) => dialect.write(field.ty, value, self.encoding, out),
                None => field.write_json(value, self.encoding, out),
            };
            written.map_err(|error| (index, error))?;
        }
        self.end_line();
        Ok(())
    }

    /// In place of the delimiter after the last field.
    #[inline(always)]
    fn end_line(&mut self) {
        if !self.fields.is_empty() {
            self.buffer.pop();
        } else if self.dialect.is_none() {
            self.buffer.push(b'{');
        }
        if self.dialect.is_none() {
            self.buffer.push(b'}');
        }
        self.buffer.push(b'\n');
    }
}

impl RowSink for Lines<'_> {
    #[inline]
    fn room(&mut self) -> usize {
        if self.buffer.len() >= PIECE_BYTES { 0 } else { usize::MAX }
    }

    fn take_one(&mut self, row: &Slot<'_>) -> Result<()> {
        self.take(|index| row.stored(index)).map_err(|(index, error)| row.value_error(index, error))
    }

    fn take_many(&mut self, rows: &mut Slots<'_>) -> Result<()> {
        self.get_buffer();
        self.lines.resize_with(self.lines.len().max(rows.count()), Vec::new);
        for (index, field) in self.fields.iter().enumerate() {
            let (values, lines, encoding) = (rows.stored(index), &mut self.lines, self.encoding);
            let written = match self.dialect {
                Some(dialect) => dialect.write_column(field.ty, values, encoding, lines),
                None => values.zip(lines).enumerate().try_for_each(|(row, (value, line))| {
                    field.write_json(value, encoding, line).map_err(|error| (row, error))
                }),
            };
            written.map_err(|(row, error)| rows.value_error(row, index, error))?;
        }
        for row in 0..rows.count() {
            self.buffer.append(&mut self.lines[row]);
            self.lines[row].shrink_to(KEPT_LINE_BYTES);
            self.end_line();
        }
        Ok(())
    }
}

impl Encoder for Lines<'_> {
    type Piece = Vec<u8>;

    fn piece(&mut self) -> Result<Option<(Vec<u8>, usize)>> {
        let bytes = self.buffer.capacity();
        Ok((!self.buffer.is_empty()).then(|| (std::mem::take(&mut self.buffer), bytes)))
    }
}

impl FormatEncoder for Lines<'_> {
    fn take_values(&mut self, values: &[Option<&[u8]>], blame: Blame<'_>) -> Result<()> {
        self.take(|index| values[index]).map_err(|(index, error)| blame(index, error))
    }

    /// Its columns hold text already, or JSON.
    #[cfg(feature = "arrow")]
    fn take_batch(&mut self, batch: arrow::array::RecordBatch) -> Result<bool> {
        use arrow::array::{Array, AsArray};
        let columns: Vec<_> = batch.columns().iter().map(AsArray::as_string::<i32>).collect();
        self.get_buffer();
        for row in 0..batch.num_rows() {
            for (field, values) in self.fields.iter().zip(&columns) {
                let (out, is_null) = (&mut self.buffer, values.is_null(row));
                let Some(dialect) = self.dialect else {
                    out.extend_from_slice(&field.json_key);
                    let json = if is_null { "null" } else { values.value(row) };
                    out.extend(
                        json.bytes().map(|byte| if b"\n\r".contains(&byte) { b' ' } else { byte }),
                    );
                    out.push(b',');
                    continue;
                };
                let start = out.len();
                if is_null {
                    dialect.write_null(out);
                } else {
                    out.extend_from_slice(values.value(row).as_bytes());
                    dialect.escape(out, start);
                }
                out.push(dialect.delimiter());
            }
            self.end_line();
        }
        Ok(true)
    }
}

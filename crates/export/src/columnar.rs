//! Arrow and Parquet files. Each lane encodes and compresses whole row groups of its own.

use std::io::{self, BufWriter, Write};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use arrow::error::ArrowError;
use arrow::ipc::writer::FileWriter;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::{
    ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves,
};
use parquet::basic::{Compression as Codec, ZstdLevel};
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use pgsluice_access::{RowSink, Slot, Slots};
use pgsluice_base::{Error, Result};

use crate::batches::{self, BatchBuilder};
use crate::job::{Job, Stop};
use crate::lanes::{self, Encoder, Shape};
use crate::{Compression, Export};

const OUTPUT_BUFFER_BYTES: usize = 256 << 10;
const ARROW_SHAPE: Shape = Shape { chunk_bytes: 4 << 20, max_lanes: 32, queue_bytes: 32 << 20 };
/// A lane holds a whole row group, so their number bounds the memory.
const PARQUET_SHAPE: Shape = Shape { chunk_bytes: 32 << 20, max_lanes: 16, queue_bytes: 64 << 20 };
/// Reached only where values grow much as they are decompressed.
const MAX_ROW_GROUP_BYTES: usize = 32 << 20;
/// The format allows 32,767. The rest are spare, for groups that are closed early.
const PLANNED_ROW_GROUPS: u64 = 16_000;
/// A column with more distinct values than fit here is written plain, which is much faster.
const DICTIONARY_BYTES: usize = 64 << 10;

fn schema(job: &Job) -> SchemaRef {
    batches::schema(job.projection.columns.iter().zip(job.mappings.iter().copied()))
}

fn builder(job: &Job, schema: &SchemaRef) -> BatchBuilder {
    BatchBuilder::new(&job.projection.columns, schema.clone(), job.projection.encoding)
}

pub(crate) fn write_arrow(export: &Export, job: &Job, out: &mut dyn Write) -> Result<u64, Stop> {
    let schema = schema(job);
    let mut writer =
        FileWriter::try_new(BufWriter::with_capacity(OUTPUT_BUFFER_BYTES, out), &schema)?;
    let rows = lanes::run(
        export,
        job,
        ARROW_SHAPE,
        || builder(job, &schema),
        |batch| Ok(writer.write(&batch)?),
    )?;
    writer.into_inner()?.flush()?;
    Ok(rows)
}

impl Encoder for BatchBuilder {
    type Piece = RecordBatch;

    #[inline]
    fn push(&mut self, row: &Slot<'_>) -> Result<()> {
        self.take_one(row)
    }

    #[inline]
    fn push_many(&mut self, rows: &Slots<'_>) -> Result<()> {
        self.extend(rows)
    }

    #[inline]
    fn is_full(&self) -> bool {
        self.is_full()
    }

    fn take(&mut self) -> Result<Option<(RecordBatch, usize)>> {
        Ok(self
            .finish()
            .map(|batch| (batch.get_array_memory_size(), batch))
            .map(|(bytes, batch)| (batch, bytes)))
    }
}

pub(crate) fn write_parquet(
    export: &Export,
    job: &Job,
    out: &mut (dyn Write + Send),
) -> Result<u64, Stop> {
    let schema = schema(job);
    let codec = match export.compression {
        Some(Compression::None) => Codec::UNCOMPRESSED,
        Some(Compression::Zstd) => Codec::ZSTD(ZstdLevel::default()),
        _ => Codec::SNAPPY,
    };
    // Statistics and offsets for each page would pile up in memory until the footer is written.
    let properties = WriterProperties::builder()
        .set_compression(codec)
        .set_dictionary_page_size_limit(DICTIONARY_BYTES)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true)
        .build();
    let out = BufWriter::with_capacity(OUTPUT_BUFFER_BYTES, out);
    let (mut file, factory) =
        ArrowWriter::try_new(out, schema.clone(), Some(properties))?.into_serialized_writer()?;
    let shape = Shape {
        chunk_bytes: PARQUET_SHAPE.chunk_bytes.max(job.source_bytes() / PLANNED_ROW_GROUPS),
        ..PARQUET_SHAPE
    };
    let new_encoder = || RowGroup {
        batch: builder(job, &schema),
        factory: &factory,
        leaves: Vec::new(),
        bytes: 0,
        shape,
    };
    let rows = lanes::run(export, job, shape, new_encoder, |chunks| {
        let mut group = file.next_row_group()?;
        chunks.into_iter().try_for_each(|chunk| chunk.append_to_row_group(&mut group))?;
        Ok(group.close().map(drop)?)
    })?;
    file.finish()?;
    file.inner_mut().flush()?;
    Ok(rows)
}

struct RowGroup<'a> {
    batch: BatchBuilder,
    factory: &'a ArrowRowGroupWriterFactory,
    /// Empty until the group has a row.
    leaves: Vec<ArrowColumnWriter>,
    bytes: usize,
    shape: Shape,
}

impl RowGroup<'_> {
    #[inline]
    fn encode_if_full(&mut self) -> Result<()> {
        if self.batch.is_full() { self.encode_batch().map_err(cannot_encode) } else { Ok(()) }
    }

    fn encode_batch(&mut self) -> Result<(), ParquetError> {
        let Some(batch) = self.batch.finish() else { return Ok(()) };
        if self.leaves.is_empty() {
            // The group's number matters only to encryption.
            self.leaves = self.factory.create_column_writers(0)?;
        }
        let mut writers = self.leaves.iter_mut();
        for (field, array) in batch.schema_ref().fields().iter().zip(batch.columns()) {
            compute_leaves(field, array)?
                .iter()
                .zip(&mut writers)
                .try_for_each(|(leaf, writer)| writer.write(leaf))?;
        }
        self.bytes = self.leaves.iter().map(ArrowColumnWriter::get_estimated_total_bytes).sum();
        Ok(())
    }
}

impl Encoder for RowGroup<'_> {
    type Piece = Vec<ArrowColumnChunk>;

    #[inline]
    fn push(&mut self, row: &Slot<'_>) -> Result<()> {
        self.batch.take_one(row)?;
        self.encode_if_full()
    }

    fn push_many(&mut self, rows: &Slots<'_>) -> Result<()> {
        self.batch.extend(rows)?;
        self.encode_if_full()
    }

    #[inline]
    fn is_full(&self) -> bool {
        self.bytes >= MAX_ROW_GROUP_BYTES.max(self.shape.chunk_bytes as usize)
    }

    fn take(&mut self) -> Result<Option<(Self::Piece, usize)>> {
        self.encode_batch().map_err(cannot_encode)?;
        let chunks = self
            .leaves
            .drain(..)
            .map(ArrowColumnWriter::close)
            .collect::<Result<Vec<_>, _>>()
            .map_err(cannot_encode)?;
        Ok((!chunks.is_empty()).then(|| (chunks, std::mem::take(&mut self.bytes))))
    }
}

fn cannot_encode(error: impl std::fmt::Display) -> Error {
    Error::unsupported(error).with_hint("use another format")
}

impl From<ArrowError> for Stop {
    fn from(error: ArrowError) -> Self {
        match error {
            ArrowError::IoError(_, error) => error.into(),
            other => cannot_encode(other).into(),
        }
    }
}

impl From<ParquetError> for Stop {
    fn from(error: ParquetError) -> Self {
        match error {
            ParquetError::External(cause) => cause
                .downcast::<io::Error>()
                .map_or_else(|other| cannot_encode(other).into(), |error| (*error).into()),
            other => cannot_encode(other).into(),
        }
    }
}

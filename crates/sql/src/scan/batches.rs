//! A scan's rows into Arrow, in the forms that `values` describes.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::arrow::array::{
    ArrayRef, Decimal256Builder, Int32Builder, RecordBatch, RecordBatchOptions, StringBuilder,
    UInt32Builder,
};
use datafusion::arrow::datatypes::{Field, SchemaRef};
use pgsluice_access::{Quals, RowSink, Slot, Slots};
use pgsluice_base::{Error, ErrorInternals, Result};
use pgsluice_cluster::{Column, ColumnInternals, Scan, ScanInternals, TableInternals};
use pgsluice_format::{Oid, Tid};
use pgsluice_values::columnar::ColumnBuilder;
use pgsluice_values::stored::{Numeric, scalar};
use pgsluice_values::{Encoding, Type, ValueError, json, key};

use super::{Form, Provider, Source};
use crate::values::numeric::{Number, SCALE, UNBOUNDED};
use crate::values::{Kind, Tag, enum_labels, ranked, ranked_tid, with_one_nan};

pub(crate) const MAX_BATCH_ROWS: usize = 8192;
/// A batch of wide rows ends early, as if they had this size.
const BYTES_PER_ROW: usize = 1 << 10;
/// A batch ends after so many pages or single rows, however few rows passed, so that a cancel is seen.
const MAX_STEPS_PER_BATCH: usize = 2 * MAX_BATCH_ROWS;
/// Rows with no columns take no memory.
const ROWS_PER_EMPTY_BATCH: usize = 8 * MAX_BATCH_ROWS;

/// What a scan decodes, and what becomes of it.
pub(super) struct Layout {
    pub(super) schema: SchemaRef,
    pub(super) columns: Vec<String>,
    /// For each field. A column is numbered among `columns`.
    pub(super) sources: Vec<Source>,
    pub(super) types: Vec<Type>,
    pub(super) encoding: Encoding,
}

impl Layout {
    pub(super) fn new(provider: &Provider, projection: &[usize]) -> Result<Self> {
        let table = &provider.root.table;
        let schema = Arc::new(
            provider.schema.project(projection).expect("DataFusion projects what there is"),
        );
        let mut layout = Self {
            schema,
            columns: Vec::new(),
            sources: Vec::new(),
            types: Vec::new(),
            encoding: table.catalog().encoding,
        };
        for index in projection {
            let Source::Column(position, form) = provider.sources[*index] else {
                layout.sources.push(provider.sources[*index]);
                continue;
            };
            let column = table.columns().get(position).ok_or_else(|| {
                Error::unsupported("a virtual generated column is not stored")
                    .in_relation("table", &table.relation().name)
                    .with_hint("name the other columns, and write its expression out")
            })?;
            if let Some(unknown) = column.unknown_types().first() {
                return Err(column
                    .refuse_unknown(unknown)
                    .in_relation("table", &table.relation().name)
                    .with_hint("name the other columns"));
            }
            let at = layout.include(column);
            layout.sources.push(Source::Column(at, form));
        }
        Ok(layout)
    }

    /// Has the column decoded, and returns its number among `columns`.
    pub(super) fn include(&mut self, column: &Column) -> usize {
        self.columns.iter().position(|name| name == column.name()).unwrap_or_else(|| {
            self.columns.push(column.name().to_owned());
            self.types.push(column.ty().clone());
            self.columns.len() - 1
        })
    }
}

enum Values {
    Plain(ColumnBuilder),
    Unpadded(ColumnBuilder),
    Unbounded(Decimal256Builder),
    Scale(Int32Builder),
    Enum(StringBuilder, HashMap<Oid, String>),
    Tid(StringBuilder),
    Json { values: StringBuilder, ty: Type, encoding: Encoding, text: Vec<u8> },
}

impl Values {
    fn new(ty: &Type, field: &Field, form: Form, encoding: Encoding) -> Self {
        let plain = || ColumnBuilder::new(ty, field, encoding).keeping_infinities();
        match (form, Tag::of(field).map(|tag| tag.kind), ty) {
            (Form::Scale, ..) => Self::Scale(Int32Builder::new()),
            (Form::Stored, ..) => Self::Plain(ColumnBuilder::new(&Type::Raw, field, encoding)),
            (Form::Json, ..) => Self::Json {
                values: StringBuilder::new(),
                ty: ty.clone(),
                encoding,
                text: Vec::new(),
            },
            (_, Some(Kind::Padded), _) => Self::Unpadded(plain()),
            (_, Some(Kind::Tid), _) => Self::Tid(StringBuilder::new()),
            (_, Some(Kind::Enum), Type::Enum(labels)) => {
                let texts = (0..)
                    .zip(enum_labels(labels, encoding))
                    .map(|(rank, (oid, label))| (oid, ranked(rank, label)));
                Self::Enum(StringBuilder::new(), texts.collect())
            }
            _ if *field.data_type() == UNBOUNDED => {
                Self::Unbounded(Decimal256Builder::new().with_data_type(UNBOUNDED))
            }
            _ => Self::Plain(plain()),
        }
    }

    #[inline(always)]
    fn push(&mut self, value: Option<&[u8]>) -> pgsluice_values::Result {
        match self {
            Self::Plain(values) => values.push(value),
            _ => self.push_special(value),
        }
    }

    #[inline]
    fn extend<'a>(
        &mut self,
        stored: impl ExactSizeIterator<Item = Option<&'a [u8]>> + Clone,
    ) -> Result<(), (usize, ValueError)> {
        match self {
            Self::Plain(values) => values.extend(stored),
            Self::Unpadded(values) => values.extend(stored.map(|it| it.map(key::without_padding))),
            _ => (stored.enumerate())
                .try_for_each(|(at, value)| self.push_special(value).map_err(|error| (at, error))),
        }
    }

    #[inline(never)]
    fn push_special(&mut self, value: Option<&[u8]>) -> pgsluice_values::Result {
        match self {
            Self::Plain(values) | Self::Unpadded(values) => {
                values.push(value.map(key::without_padding))?
            }
            Self::Unbounded(values) => {
                let exact = |numeric: Numeric<'_>| {
                    Number::from_stored(numeric)?.at_scale(SCALE).filter(|(_, is_exact)| *is_exact)
                };
                let digits = |bytes: &[u8]| {
                    exact(Numeric::parse(bytes)?).ok_or(ValueError::DoesNotFit(
                        "NaN, infinity, or more than 46 digits before the point or 30 after",
                    ))
                };
                values.append_option(value.map(digits).transpose()?.map(|(digits, _)| digits));
            }
            Self::Scale(values) => {
                values.append_option(match value.map(Numeric::parse).transpose()? {
                    Some(Numeric::Finite(decimal)) => Some(decimal.scale.into()),
                    _ => None,
                })
            }
            Self::Enum(values, texts) => {
                let text = |bytes: &[u8]| {
                    texts
                        .get(&scalar(bytes)?)
                        .ok_or(pgsluice_format::Malformed::Invalid("an enum's value"))
                };
                values.append_option(value.map(text).transpose()?);
            }
            Self::Tid(values) => {
                values.append_option(value.map(scalar::<Tid>).transpose()?.map(ranked_tid))
            }
            Self::Json { values, ty, encoding, text } => {
                text.clear();
                json::write(ty, value, *encoding, text)?;
                values.append_value(str::from_utf8(text).or(Err(ValueError::NotUtf8))?);
            }
        }
        Ok(())
    }

    fn finish(&mut self) -> ArrayRef {
        match self {
            Self::Plain(values) | Self::Unpadded(values) => with_one_nan(values.finish()),
            Self::Unbounded(values) => Arc::new(values.finish()),
            Self::Scale(values) => Arc::new(values.finish()),
            Self::Enum(values, _) | Self::Tid(values) | Self::Json { values, .. } => {
                Arc::new(values.finish())
            }
        }
    }
}

pub(super) struct Builder {
    schema: SchemaRef,
    sources: Vec<Source>,
    columns: Vec<(usize, Values)>,
    /// Only if a field needs them.
    system: Option<Box<(StringBuilder, [UInt32Builder; 2])>>,
    pub(super) quals: Quals,
    pub(super) max_rows: usize,
    wanted_rows: usize,
    steps_left: usize,
    rows: usize,
    bytes: usize,
}

impl Builder {
    pub(super) fn new(layout: &Layout, quals: Quals, max_rows: usize) -> Self {
        let columns =
            layout.sources.iter().zip(layout.schema.fields()).filter_map(|(source, field)| {
                match *source {
                    Source::Column(at, form) => {
                        Some((at, Values::new(&layout.types[at], field, form, layout.encoding)))
                    }
                    Source::System(_) => None,
                }
            });
        let columns: Vec<_> = columns.collect();
        let system = (columns.len() < layout.sources.len()).then(Box::default);
        Self {
            schema: layout.schema.clone(),
            sources: layout.sources.clone(),
            columns,
            system,
            quals,
            max_rows,
            wanted_rows: 0,
            steps_left: 0,
            rows: 0,
            bytes: 0,
        }
    }

    /// Returns false if the scan ended before the batch was full.
    pub(super) fn fill(&mut self, scan: &mut Scan, wanted_rows: usize) -> Result<bool> {
        if self.sources.is_empty() && self.quals.is_empty() {
            let wanted_rows =
                if wanted_rows == MAX_BATCH_ROWS { ROWS_PER_EMPTY_BATCH } else { wanted_rows };
            self.rows += scan.skip_rows(wanted_rows.saturating_sub(self.rows) as u64)? as usize;
            return Ok(self.rows >= wanted_rows);
        }
        (self.wanted_rows, self.steps_left) = (wanted_rows, MAX_STEPS_PER_BATCH);
        if self.system.is_none() {
            return scan.feed(self);
        }
        while self.room() > 0 {
            let (Some(row), before) = (scan.next_slot()?, self.rows) else { return Ok(false) };
            let tid = self.take_one(&row).map(|()| row.tid())?;
            if self.rows > before {
                self.push_system_columns(tid, scan);
            }
        }
        Ok(true)
    }

    fn push_system_columns(&mut self, tid: Tid, scan: &Scan) {
        let Some((tids, transactions)) = self.system.as_deref_mut() else { return };
        tids.append_value(ranked_tid(tid));
        for (values, xid) in transactions.iter_mut().zip(scan.transactions().unwrap_or_default()) {
            values.append_value(xid);
        }
    }

    pub(super) fn finish(&mut self) -> RecordBatch {
        let system = self.system.as_deref_mut().map(|(tids, [xmins, xmaxes])| -> [ArrayRef; 3] {
            [Arc::new(tids.finish()), Arc::new(xmins.finish()), Arc::new(xmaxes.finish())]
        });
        let mut columns = self.columns.iter_mut().map(|(_, values)| values.finish());
        let arrays = self.sources.iter().filter_map(|source| match source {
            Source::Column(..) => columns.next(),
            Source::System(index) => Some(system.as_ref()?[*index].clone()),
        });
        let options =
            RecordBatchOptions::new().with_row_count(Some(std::mem::take(&mut self.rows)));
        self.bytes = 0;
        RecordBatch::try_new_with_options(self.schema.clone(), arrays.collect(), &options)
            .expect("the columns fit the schema")
    }
}

impl RowSink for Builder {
    #[inline]
    fn room(&mut self) -> usize {
        self.steps_left = self.steps_left.saturating_sub(1);
        if self.steps_left == 0 || self.bytes >= self.max_rows * BYTES_PER_ROW {
            return 0;
        }
        let room = self.wanted_rows.saturating_sub(self.rows);
        // How many will pass the quals is not known, so the batch may turn out a page's worth longer.
        if room == 0 || self.quals.is_empty() { room } else { usize::MAX }
    }

    #[inline]
    fn take_many(&mut self, rows: &mut Slots<'_>) -> Result<()> {
        self.quals.retain_passing(rows);
        if rows.count() == 0 {
            return Ok(());
        }
        for (at, values) in &mut self.columns {
            let explain = |(row, cause)| cannot_hold(rows.value_error(row, *at, cause), cause);
            values.extend(rows.stored(*at)).map_err(explain)?;
        }
        (self.rows, self.bytes) = (self.rows + rows.count(), self.bytes + rows.size_bytes());
        Ok(())
    }

    #[inline(always)]
    fn take_one(&mut self, row: &Slot<'_>) -> Result<()> {
        if !self.quals.is_empty() && !self.quals.passes(row) {
            return Ok(());
        }
        for (at, values) in &mut self.columns {
            let explain = |cause| cannot_hold(row.value_error(*at, cause), cause);
            values.push(row.stored(*at)).map_err(explain)?;
        }
        (self.rows, self.bytes) = (self.rows + 1, self.bytes + row.size_bytes());
        Ok(())
    }
}

#[cold]
fn cannot_hold(error: Error, cause: ValueError) -> Error {
    if matches!(cause, ValueError::DoesNotFit(_)) {
        error.with_hint(
            "cast it to text; such a value can also be shown as it is, but not computed with or put into Parquet or Arrow",
        )
    } else {
        error
    }
}

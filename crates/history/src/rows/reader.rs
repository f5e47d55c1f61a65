//! From a spooled tuple to its values.

use std::ops::Range;

use pgsluice_access::refuse_value;
use pgsluice_base::{Error, ErrorInternals, Result, remedy};
use pgsluice_format::heap::packed_fields;
use pgsluice_format::varlena::{Form, ToastPointer};
use pgsluice_format::{Tid, Xid, compression};
use pgsluice_values::{ValueError, json};

use super::chunks::Fetcher;
use super::{JsonKey, RowChange, Shape, ShapeColumn, Source};

const SHOWN_BYTES: usize = 100;

/// A value as it lies in its tuple.
pub type Stored<'a> = Option<(Form, &'a [u8])>;

/// A row at one time.
#[derive(Clone, Copy)]
pub struct Version<'a> {
    pub shape: &'a Shape,
    /// Its place in [`Source::shapes`].
    pub shape_number: usize,
    pub tid: Tid,
    pub xmin: Xid,
    /// The transaction or subtransaction that made the change.
    pub xid: Xid,
    pub(super) packed: &'a [u8],
}

#[inline]
pub(super) fn stored_values<'a>(
    shape: &'a Shape,
    packed: &'a [u8],
    mut visit: impl FnMut(&'a ShapeColumn, Stored<'a>) -> Result<()>,
) -> Result<()> {
    if let Some(flaw) = shape.flaw {
        return Err(Error::damaged(flaw));
    } else if packed.is_empty() {
        return Err(Error::damaged(
            "the WAL has no image of its page, and the files no longer have the row",
        ));
    }
    let (fields, mut offset) = (packed_fields(packed).map_err(Error::damaged)?, 0);
    if fields.count > shape.attributes.len() {
        return Err(Error::damaged("it has more columns than its table had"));
    }
    let mut columns = shape.columns.iter().peekable();
    for (index, attribute) in shape.attributes.iter().enumerate() {
        let value = if index >= fields.count {
            attribute.missing.as_deref().map(|value| (Form::Plain, value))
        } else if fields.is_null(index) {
            None
        } else {
            let (form, range) =
                attribute.storage.locate(fields.data, &mut offset).map_err(Error::damaged)?;
            Some((form, &fields.data[range]))
        };
        if let Some(column) = columns.next_if(|column| column.number as usize == index + 1) {
            visit(column, value)?;
        }
    }
    Ok(())
}

impl<'a> Version<'a> {
    /// In the order of the shape's columns.
    #[inline]
    pub fn for_each(
        &self,
        visit: impl FnMut(&'a ShapeColumn, Stored<'a>) -> Result<()>,
    ) -> Result<()> {
        stored_values(self.shape, self.packed, visit)
    }
}

impl ShapeColumn {
    #[cold]
    pub fn refuse(&self, cause: ValueError) -> Error {
        refuse_value(cause, self.name.as_str()).in_column(&self.name)
    }
}

/// One thread's. It lives as long as the batch that it reads.
pub struct Reader<'a> {
    source: &'a Source,
    fetcher: Fetcher<'a>,
    expanded: Vec<u8>,
    /// The old row's values, each with its place in that row's JSON.
    written: Vec<(Stored<'a>, Range<usize>)>,
}

impl<'a> Reader<'a> {
    pub fn new(source: &'a Source) -> Self {
        Self { source, fetcher: source.chunks.fetcher(), expanded: Vec::new(), written: Vec::new() }
    }

    /// Out of TOAST, and decompressed.
    #[inline]
    pub fn plain<'s>(&'s mut self, value: Stored<'s>) -> Result<Option<&'s [u8]>> {
        match value {
            None => Ok(None),
            Some((Form::Plain, bytes)) => Ok(Some(bytes)),
            Some((form, bytes)) => self.expand(form, bytes).map(Some),
        }
    }

    fn expand(&mut self, form: Form, bytes: &[u8]) -> Result<&[u8]> {
        self.expanded.clear();
        match form {
            Form::External => self
                .fetcher
                .fetch(ToastPointer::parse(bytes).map_err(Error::damaged)?, &mut self.expanded)?,
            _ => compression::decompress(bytes, &mut self.expanded).map_err(Error::damaged)?,
        }
        Ok(&self.expanded)
    }

    #[inline]
    fn value_as_json(
        &mut self,
        column: &ShapeColumn,
        value: Stored<'_>,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let encoding = self.source.encoding;
        let value = self.plain(value).map_err(|error| error.in_column(&column.name))?;
        json::write(&column.ty, value, encoding, out).map_err(|cause| column.refuse(cause))
    }

    /// As `row_to_json` gives them. What an update left alone is copied, and not converted again.
    pub fn write_json(
        &mut self,
        change: &RowChange<'a>,
        [old, new]: &mut [Vec<u8>; 2],
    ) -> Result<()> {
        [&mut *old, &mut *new].into_iter().for_each(Vec::clear);
        self.written.clear();
        if let Some(version) = change.old {
            version.for_each(|column, value| {
                column.key.write(old);
                let start = old.len();
                self.value_as_json(column, value, old)?;
                self.written.push((value, start..old.len()));
                Ok(())
            })?;
            JsonKey::end_object(old);
        }
        if let Some(version) = change.new {
            let is_alike = change.old.is_some_and(|old| old.shape_number == version.shape_number);
            let mut index = 0;
            version.for_each(|column, value| {
                column.key.write(new);
                index += 1;
                match self.written.get(index - 1).filter(|(before, _)| is_alike && *before == value)
                {
                    Some((_, place)) => new.extend_from_slice(&old[place.clone()]),
                    None => self.value_as_json(column, value, new)?,
                }
                Ok(())
            })?;
            JsonKey::end_object(new);
        }
        Ok(())
    }

    /// None if the row cannot be rebuilt, which the outcome then says.
    #[inline]
    pub fn unless_lost<T>(&self, change: &RowChange<'_>, result: Result<T>) -> Result<Option<T>> {
        result.map(Some).or_else(|error| self.lose(change, error).map(|()| None))
    }

    #[cold]
    fn lose(&self, change: &RowChange<'_>, error: Error) -> Result<()> {
        let tid =
            change.old.or(change.new).map(|it| format!(" of row {}", it.tid)).unwrap_or_default();
        let (kind, xid) = (change.kind.name(), self.source.commits[change.commit].xid);
        if !error.is_loss() {
            return Err(error
                .within(format_args!("the {kind}{tid} by transaction {xid}"))
                .in_relation("table", change.table));
        }
        self.source.outcome.lock().lose_row(|| {
            let known =
                [change.new, change.old].into_iter().flatten().find_map(|it| self.glimpse(it));
            let what = format_args!(
                "the {kind}{tid}{} by transaction {xid} cannot be rebuilt",
                known.unwrap_or_default()
            );
            error.within(what).in_relation("table", change.table).with_hint(remedy![
                "give ",
                Source,
                " a backup from before it, or add older WAL with ",
                WalDir
            ])
        });
        Ok(())
    }

    /// Its first values, which mostly hold its key.
    fn glimpse(&self, version: Version<'_>) -> Option<String> {
        let mut text = Vec::new();
        let add = |column: &ShapeColumn, value: Stored<'_>| {
            if let Some((Form::Plain, bytes)) =
                value.filter(|it| text.len() + it.1.len() < SHOWN_BYTES)
            {
                column.key.write(&mut text);
                json::write(&column.ty, Some(bytes), self.source.encoding, &mut text)
                    .map_err(Error::damaged)?;
            }
            Ok(())
        };
        version.for_each(add).ok().filter(|()| !text.is_empty())?;
        Some(format!(" {}}}", String::from_utf8_lossy(&text)))
    }
}

//! A table's dead rows, in the place of its live ones.

use std::io::Write;

use pgsluice_base::{Error, ErrorInternals, Result, remedy};
use pgsluice_cluster::{Column, ColumnInternals, TableInternals};
use pgsluice_history::rows::{Batch, Reader, Source, Version, dead_rows};
use pgsluice_values::Type;

use crate::job::Job;
use crate::sink::workers::{Emit, Workers};
use crate::sink::{self, Layout, Stop};
use crate::{Export, Format};

const SYSTEM_COLUMNS: [(&str, Type); 3] =
    [("xmin", Type::UInt4), ("xmax", Type::UInt4), ("ctid", Type::Text)];

pub(crate) fn check(export: &Export, format: Format) -> Result<()> {
    if format == Format::Sql {
        Err(Error::invalid(
            "no table can have columns named xmin, xmax and ctid, so dead rows cannot be a script",
        )
        .with_hint(remedy!["use ", (Format, "csv"), ", or `pgsluice undo`"]))
    } else if export.by_index.name.is_some() {
        Err(Error::invalid("an index does not keep dead rows").with_hint(remedy![
            "leave out ",
            Index,
            " or ",
            Deleted
        ]))
    } else {
        Ok(())
    }
}

pub(crate) fn write(
    export: &Export,
    job: &Job,
    format: Format,
    out: &mut (dyn Write + Send),
) -> Result<u64, Stop> {
    let own = job.layout();
    let layout = Layout {
        names: SYSTEM_COLUMNS.iter().map(|it| it.0.into()).chain(own.names).collect(),
        types: SYSTEM_COLUMNS.map(|it| it.1).into_iter().chain(own.types).collect(),
        #[cfg(feature = "arrow")]
        schema: sink::batch::plain_schema(
            SYSTEM_COLUMNS.iter().map(|it| (it.0, &it.1)),
            own.schema.fields().iter().cloned(),
        ),
        ..own
    };
    let mut rows = dead_rows(&job.table)?;
    let source = rows.source.clone();
    let feed = Workers {
        threads: export.threads,
        next: |bytes: usize| rows.next_batch(bytes),
        produce: |batch: &Batch, emit: Emit<'_>| produce(&source, job, batch, emit),
    };
    sink::write(format, export.compression, &layout, feed, out)
}

fn produce(source: &Source, job: &Job, batch: &Batch, emit: Emit<'_>) -> Result<()> {
    let (mut reader, columns) = (Reader::new(source), &job.projection.columns);
    // Children may order their columns otherwise.
    let places = Vec::from_iter(source.shapes.iter().map(|_| std::cell::OnceCell::new()));
    for row in (0..batch.len()).flat_map(|index| batch.get(source, index).old) {
        let part = &job.table.parts()[row.shape_number];
        let blame = |error: Error| part.relation().blame(part.heap().file.locate(row.tid, error));
        let place = |column: &Column| {
            row.shape.columns.iter().position(|it| it.name == *column.identifier())
        };
        let places =
            places[row.shape_number].get_or_init(|| Vec::from_iter(columns.iter().flat_map(place)));
        let Some(own) = values(source, &mut reader, row, &blame)? else { continue };
        let (xids, ctid) = ([row.xmin.0, row.xid.0].map(u32::to_le_bytes), row.tid.to_string());
        let system = [&xids[0][..], &xids[1], ctid.as_bytes()].map(Some);
        let values =
            Vec::from_iter(system.into_iter().chain(places.iter().map(|at| own[*at].as_deref())));
        emit(&values, &|index, cause| {
            blame(row.shape.columns[places[index - SYSTEM_COLUMNS.len()]].refuse(cause))
        })?;
    }
    Ok(())
}

fn values(
    source: &Source,
    reader: &mut Reader<'_>,
    row: Version<'_>,
    blame: &dyn Fn(Error) -> Error,
) -> Result<Option<Vec<Option<Vec<u8>>>>> {
    let mut values = Vec::new();
    let read = row.for_each(|column, value| {
        let value = reader.plain(value).map(|it| it.map(<[u8]>::to_vec)).map_err(|error| {
            blame(error.in_column(&column.name)).with_hint(remedy![
                "add ",
                Salvage,
                " to get such values as nulls"
            ])
        });
        values.push(source.storage.salvage(value, "the value is null")?.flatten());
        Ok(())
    });
    let read =
        read.map_err(|error| if error.place().block.is_some() { error } else { blame(error) });
    Ok(source.storage.salvage(read, "the row is left out")?.map(|()| values))
}

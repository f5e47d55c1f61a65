//! What `ANALYZE` found, and the share of rows that it lets one expect.

use std::collections::HashMap;

use pgsluice_cluster::index::Condition;
use pgsluice_cluster::scan::ScanOptions;
use pgsluice_cluster::{Error, Result, Table};
use pgsluice_format::Scalar;
use pgsluice_format::tuple::Storage;
use pgsluice_values::Type;
use pgsluice_values::stored::Array;

use super::Tables;
use crate::scan::Keys;

const SLOTS: usize = 5;
/// A longer list is not compared with the most common values.
const MAX_COMPARED_VALUES: usize = 256;

#[derive(Default)]
pub(crate) struct ColumnStatistics {
    null_share: f64,
    /// If negative, the share of the rows.
    distinct: f64,
    common: Vec<(Vec<u8>, f64)>,
    histogram: Vec<Vec<u8>>,
    /// Of the values' order with that of the rows, from -1 to 1.
    pub(crate) correlation: f64,
}

fn items(array: Option<&[u8]>, storage: Storage) -> Result<Vec<Vec<u8>>> {
    let Some(array) = array else { return Ok(Vec::new()) };
    let elements = Array::parse(array).map_err(Error::damaged)?.elements(storage);
    elements
        .map(|item| Ok(item.map_err(Error::damaged)?.unwrap_or_default().into_owned()))
        .collect()
}

pub(super) fn read(tables: &Tables, table: &Table) -> Result<HashMap<i16, ColumnStatistics>> {
    let slots = (1..=SLOTS).flat_map(|slot| {
        ["stakind", "stanumbers", "stavalues"].map(|name| format!("{name}{slot}"))
    });
    let columns =
        ["staattnum", "stanullfrac", "stadistinct"].map(String::from).into_iter().chain(slots);
    let conditions =
        [Condition::equal("starelid", table.relation().oid), Condition::equal("stainherit", false)];
    let index =
        tables.system_table("pg_statistic")?.table.index("pg_statistic_relid_att_inh_index")?;
    let (mut scan, mut all) =
        (index.scan(conditions, ScanOptions::new().columns(columns))?, HashMap::new());
    while let Some(row) = scan.next_row()? {
        let number = row.get::<i16>(0)?.unwrap_or(0);
        let Some(column) = table.columns().iter().find(|column| column.number() == number) else {
            continue;
        };
        let float = |at: usize| row.get::<f32>(at).map(|value| f64::from(value.unwrap_or(0.0)));
        let mut found = ColumnStatistics {
            null_share: float(1)?,
            distinct: float(2)?,
            ..ColumnStatistics::default()
        };
        for at in (3..).step_by(3).take(SLOTS) {
            let numbers = items(row.stored(at + 1), Storage::fixed(4, 4))?;
            let mut numbers = numbers.iter().filter_map(|bytes| f32::read(bytes)).map(f64::from);
            match row.get::<i16>(at)? {
                Some(1) => {
                    found.common = items(row.stored(at + 2), column.storage())?
                        .into_iter()
                        .zip(numbers)
                        .collect()
                }
                Some(2) => found.histogram = items(row.stored(at + 2), column.storage())?,
                Some(3) => found.correlation = numbers.next().unwrap_or(0.0),
                _ => {}
            }
        }
        all.insert(number, found);
    }
    Ok(all)
}

impl ColumnStatistics {
    pub(crate) fn distinct_values(&self, rows: f64) -> f64 {
        if self.distinct < 0.0 { -self.distinct * rows } else { self.distinct }
    }

    pub(crate) fn share(&self, keys: &Keys, ty: &Type, rows: f64) -> f64 {
        if let Keys::OneOf(values) = keys
            && values.len() > MAX_COMPARED_VALUES
        {
            return (values.len() as f64 / self.distinct_values(rows).max(1.0)).min(1.0);
        }
        let rest =
            (1.0 - self.null_share - self.common.iter().map(|(_, share)| share).sum::<f64>())
                .max(0.0);
        let passing: Vec<f64> = self
            .common
            .iter()
            .filter(|(value, _)| keys.admits(ty, Some(value)))
            .map(|(_, share)| *share)
            .collect();
        let distinct = self.distinct_values(rows);
        let of_rest = match keys {
            Keys::Null => return self.null_share,
            Keys::OneOf(values) => {
                values.len().saturating_sub(passing.len()) as f64
                    / (distinct - self.common.len() as f64).max(1.0)
            }
            Keys::Range(..) => {
                // A range between two bounds of the histogram is taken for a small part of that bucket.
                let bounds =
                    self.histogram.iter().filter(|bound| keys.admits(ty, Some(bound))).count()
                        as f64;
                bounds.max(0.1) / self.histogram.len().max(1) as f64
            }
        };
        (passing.iter().sum::<f64>() + rest * of_rest.min(1.0)).min(1.0)
    }
}

//! What `ANALYZE` found, and the share of rows that it lets one expect.

use std::collections::HashMap;

use pgsluice_access::ScanKey;
use pgsluice_base::Result;
use pgsluice_format::Oid;
use pgsluice_format::tuple::Storage;
use pgsluice_values::Type;

use super::Catalog;
use crate::CatalogRow;

const SLOTS: usize = 5;
const STATISTIC_KIND_MCV: i16 = 1;
const STATISTIC_KIND_HISTOGRAM: i16 = 2;
const STATISTIC_KIND_CORRELATION: i16 = 3;
/// A longer list is not compared with the most common values.
const MAX_COMPARED_VALUES: usize = 256;

#[derive(Default)]
pub struct ColumnStatistics {
    null_share: f64,
    /// If negative, the share of the rows.
    distinct: f64,
    common: Vec<(Vec<u8>, f64)>,
    histogram: Vec<Vec<u8>>,
    /// Of the values' order with that of the rows, from -1 to 1.
    pub correlation: f64,
}

impl Catalog {
    /// By the numbers of the columns. Salvage has none, as it trusts no index.
    pub fn statistics(&self, table: Oid) -> Result<HashMap<i16, ColumnStatistics>> {
        if !self.storage.trusts_indexes {
            return Ok(HashMap::new());
        }
        let attributes = self.attributes(self.class(table)?)?;
        let rows =
            self.rows_about(("pg_statistic", "pg_statistic_relid_att_inh_index"), table, |row| {
                let (number, is_of_family): (i16, bool) =
                    (row.get("staattnum")?, row.get("stainherit")?);
                let column = attributes.iter().find(|it| it.number == number && !is_of_family);
                column.map(|it| Ok((number, ColumnStatistics::parse(row, it.storage)?))).transpose()
            })?;
        Ok(rows.into_iter().flatten().collect())
    }
}

impl ColumnStatistics {
    fn parse(row: &CatalogRow<'_>, storage: Storage) -> Result<Self> {
        let mut found = Self {
            null_share: row.get::<f32>("stanullfrac")?.into(),
            distinct: row.get::<f32>("stadistinct")?.into(),
            ..Self::default()
        };
        for slot in 1..=SLOTS {
            let values = || row.items(&format!("stavalues{slot}"), storage);
            let mut numbers =
                row.list::<f32>(&format!("stanumbers{slot}"))?.into_iter().map(f64::from);
            match row.get(&format!("stakind{slot}"))? {
                STATISTIC_KIND_MCV => found.common = values()?.into_iter().zip(numbers).collect(),
                STATISTIC_KIND_HISTOGRAM => found.histogram = values()?,
                STATISTIC_KIND_CORRELATION => found.correlation = numbers.next().unwrap_or(0.0),
                _ => {}
            }
        }
        Ok(found)
    }

    pub fn distinct_values(&self, rows: f64) -> f64 {
        if self.distinct < 0.0 { -self.distinct * rows } else { self.distinct }
    }

    pub fn share(&self, keys: &ScanKey, ty: &Type, rows: f64) -> f64 {
        if let ScanKey::OneOf(values) = keys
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
            ScanKey::Null => return self.null_share,
            ScanKey::OneOf(values) => {
                values.len().saturating_sub(passing.len()) as f64
                    / (distinct - self.common.len() as f64).max(1.0)
            }
            ScanKey::Range(..) => {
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

//! Columns of well-known binary, as GeoArrow and GeoParquet describe them.

use std::collections::HashMap;

use arrow::datatypes::{DataType, Field, Schema};

use crate::{Encoding, json};

const SRID_KEY: &str = "pgsluice:srid";
const DETAILS_KEY: &str = "ARROW:extension:metadata";
const SPHERICAL: &str = r#""edges":"spherical""#;
/// Longitude and latitude, which GeoParquet takes unless it is told otherwise.
const USUAL_SRID: i32 = 4326;
/// PostGIS has these from EPSG, under the same numbers.
const EPSG_CODES: std::ops::Range<i32> = 2000..32_768;

/// What a column's coordinates mean.
#[derive(Clone, Copy)]
pub struct Reference {
    pub srid: i32,
    pub is_spherical: bool,
}

impl Reference {
    pub fn of(field: &Field) -> Option<Self> {
        let srid = field.metadata().get(SRID_KEY)?.parse().ok()?;
        Some(Self { srid, is_spherical: field.metadata().get(DETAILS_KEY)?.contains(SPHERICAL) })
    }

    /// GeoParquet wants any other in full, as PROJJSON, which PostGIS does not keep.
    pub fn fits_geoparquet(self) -> bool {
        [0, USUAL_SRID].contains(&self.srid)
    }

    pub(super) fn field(self, name: &str) -> Field {
        let system = match self.srid {
            0 => None,
            code if EPSG_CODES.contains(&code) => {
                Some(format!(r#""crs":"EPSG:{code}","crs_type":"authority_code""#))
            }
            srid => Some(format!(r#""crs":"{srid}","crs_type":"srid""#)),
        };
        let details =
            Vec::from_iter(system.into_iter().chain(self.is_spherical.then(|| SPHERICAL.into())));
        Field::new(name, DataType::Binary, true).with_metadata(HashMap::from([
            ("ARROW:extension:name".into(), "geoarrow.wkb".into()),
            (DETAILS_KEY.into(), format!("{{{}}}", details.join(","))),
            (SRID_KEY.into(), self.srid.to_string()),
        ]))
    }
}

/// What a Parquet file has under the key `geo`. None without such a column.
pub fn parquet_metadata(schema: &Schema) -> Option<String> {
    let (mut primary, mut columns) = (None, Vec::new());
    for field in schema.fields() {
        let Some(Reference { srid, is_spherical }) = Reference::of(field) else { continue };
        let mut name = Vec::new();
        json::write_string(field.name().as_bytes(), Encoding::UTF8, &mut name).ok()?;
        let name = String::from_utf8_lossy(&name).into_owned();
        let system = if srid == USUAL_SRID { "" } else { r#","crs":null"# };
        let edges = if is_spherical { format!(",{SPHERICAL}") } else { String::new() };
        columns.push(format!(r#"{name}:{{"encoding":"WKB","geometry_types":[]{system}{edges}}}"#));
        primary.get_or_insert(name);
    }
    Some(format!(
        r#"{{"version":"1.1.0","primary_column":{},"columns":{{{}}}}}"#,
        primary?,
        columns.join(",")
    ))
}

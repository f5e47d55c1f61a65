//! What a record's column can be read as.

use pgsluice_base::{Error, Result};
use pgsluice_format::tuple::Storage;
use pgsluice_format::{Oid, Version, read_at};
use pgsluice_values::stored;

use super::lossless;
use crate::CatalogRow;

pub(super) trait Column: Sized {
    fn read(row: &CatalogRow<'_>, name: &str, version: Version) -> Result<Self>;
}

macro_rules! scalars {
    ($($ty:ty),*) => {$(
        impl Column for $ty {
            fn read(row: &CatalogRow<'_>, name: &str, _: Version) -> Result<Self> {
                row.get(name)
            }
        }
    )*};
}

scalars!(bool, u8, i16, i32, i64, f32, Oid);

impl Column for Vec<u8> {
    fn read(row: &CatalogRow<'_>, name: &str, _: Version) -> Result<Self> {
        row.list(name)
    }
}

impl Column for Vec<Oid> {
    fn read(row: &CatalogRow<'_>, name: &str, _: Version) -> Result<Self> {
        row.list(name)
    }
}

/// Any that is negative is the number of a system column.
impl Column for Vec<i16> {
    fn read(row: &CatalogRow<'_>, name: &str, version: Version) -> Result<Self> {
        Ok(row.list(name)?.into_iter().map(|number| version.column_number(number)).collect())
    }
}

impl<T: Column> Column for Option<T> {
    fn read(row: &CatalogRow<'_>, name: &str, version: Version) -> Result<Self> {
        row.has(name).then(|| T::read(row, name, version)).transpose()
    }
}

/// A `name` ends at its first zero. A `text` has none, and psql would end its line there.
fn text(row: &CatalogRow<'_>, bytes: &[u8]) -> Result<String> {
    let (text, mut converted) = (stored::name(bytes), Vec::new());
    if bytes[text.len()..].iter().any(|byte| *byte != 0) && bytes.len() != 64 {
        return Err(Error::damaged("a text holds a zero byte"));
    }
    row.encoding().convert(text, &mut converted).map_err(Error::unsupported)?;
    Ok(lossless::decode(converted))
}

impl Column for String {
    fn read(row: &CatalogRow<'_>, name: &str, _: Version) -> Result<Self> {
        text(row, &row.bytes(name)?)
    }
}

impl Column for Vec<String> {
    fn read(row: &CatalogRow<'_>, name: &str, _: Version) -> Result<Self> {
        let storage = Storage::from_catalog(-1, b'i').map_err(Error::damaged)?;
        row.items(name, storage)?.iter().map(|item| text(row, item)).collect()
    }
}

/// Texts in a `bytea`, each ended by a zero.
#[derive(Clone, Debug, Default)]
pub struct Terminated(pub Vec<String>);

impl Column for Terminated {
    fn read(row: &CatalogRow<'_>, name: &str, _: Version) -> Result<Self> {
        let bytes = row.bytes(name)?;
        let texts = bytes.split_inclusive(|byte| *byte == 0).map(|item| text(row, item));
        texts.collect::<Result<_>>().map(Self)
    }
}

/// A statistics target. The default is null or -1, in two bytes or four, by the version.
#[derive(Clone, Copy, Debug, Default)]
pub struct Target(pub Option<i16>);

impl Column for Target {
    fn read(row: &CatalogRow<'_>, name: &str, _: Version) -> Result<Self> {
        Ok(Self(row.optional(name)?.filter(|target| *target >= 0)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AclItem {
    /// Zero is everyone.
    pub grantee: Oid,
    pub grantor: Oid,
    /// Bits, as `ACL_INSERT` and the rest in `parsenodes.h`.
    pub privileges: u32,
    pub grantable: u32,
}

impl Column for Vec<AclItem> {
    fn read(row: &CatalogRow<'_>, name: &str, version: Version) -> Result<Self> {
        let is_wide = version.has_wide_privileges();
        let parse = |item: &Vec<u8>| {
            let word = |index: usize| read_at::<u32>(item, 4 * index, "an aclitem");
            let (privileges, grantable) =
                if is_wide { (word(2)?, word(3)?) } else { (word(2)? & 0xFFFF, word(2)? >> 16) };
            Ok(AclItem { grantee: Oid(word(0)?), grantor: Oid(word(1)?), privileges, grantable })
        };
        let storage = if is_wide { Storage::fixed(16, 8) } else { Storage::fixed(12, 4) };
        let items = row.items(name, storage)?;
        items
            .iter()
            .map(parse)
            .collect::<Result<_, pgsluice_format::Malformed>>()
            .map_err(Error::damaged)
    }
}

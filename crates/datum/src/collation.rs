//! Order and equality of text.

use std::cmp::Ordering;
use std::sync::Arc;

use pgsluice_base::Result;
use pgsluice_format::Oid;

use crate::Env;

pub const C_COLLATION: Oid = Oid(950);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provider {
    BuiltIn,
    Libc,
    Icu,
}

#[derive(Debug)]
pub struct Collation {
    pub oid: Oid,
}

impl Collation {
    pub(crate) fn open(_: &Env, oid: Oid) -> Result<Arc<Self>> {
        Ok(Arc::new(Self { oid }))
    }

    /// Only equal bytes are equal.
    pub fn is_deterministic(&self) -> bool {
        true
    }

    /// Its order is that of the bytes in UTF-8, so a text is its own key. It may warn.
    pub fn is_bytewise(&self, _: &Env) -> bool {
        true
    }

    pub fn compare(&self, _: &Env, a: &str, b: &str) -> Result<Ordering> {
        Ok(a.cmp(b))
    }

    /// Appends bytes whose order and equality are those of [`Self::compare`].
    pub fn write_key(&self, _: &Env, text: &str, out: &mut Vec<u8>) -> Result<()> {
        out.extend_from_slice(text.as_bytes());
        Ok(())
    }
}

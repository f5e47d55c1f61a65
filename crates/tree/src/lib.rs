//! Internal to pgsluice, with no stable interface: analysed expressions and queries as one typed
//! tree, and the reader of its stored form, `pg_node_tree`.
//!
//! ```text
//!  text ─► raw: tags and named fields ─► versions: as the newest would store it ─► nodes
//! ```
//!
//! Nodes have PostgreSQL's names. One that is not known fails the whole tree, by its name.

#![forbid(unsafe_code)]

mod nodes;
mod raw;
mod typed;
mod versions;

pub use nodes::*;
use pgsluice_base::{Error, Result};
use pgsluice_format::Version;
pub use typed::Stored;

/// `T` is what the column holds: an [`Expr`], a list of them, a list of [`Query`] and so on.
pub fn read<T: Stored>(text: &str, version: Version) -> Result<T> {
    let mut raw = raw::parse(text)?;
    versions::modernise(&mut raw, version)?;
    T::read(&raw)
}

/// The action of a view's rule.
pub fn read_view(text: &str, version: Version) -> Result<Query> {
    let mut raw = raw::parse(text)?;
    versions::modernise(&mut raw, version)?;
    versions::drop_old_and_new(&mut raw, version);
    let mut queries = Vec::<Query>::read(&raw)?;
    queries
        .pop()
        .filter(|_| queries.is_empty())
        .ok_or_else(|| Error::damaged("a view has no query"))
}

/// For each step of a recursion over a tree, which may be thousands of levels deep.
pub fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 4 << 20, work)
}

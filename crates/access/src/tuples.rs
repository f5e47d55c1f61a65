//! The visible tuples of a heap, in the order of its pages or through an index.

mod entries;
mod indexed;
mod sequential;

use std::sync::Arc;

use pgsluice_base::{Error, Result};
use pgsluice_format::heap::HeapTuple;
use pgsluice_format::page::Page;
use pgsluice_format::tuple::Fields;
use pgsluice_format::{Malformed, Tid};
use pgsluice_storage::{RelationFile, Storage, Transactions};

pub(crate) use self::indexed::IndexedScan;
pub use self::sequential::BlockRanges;
pub(crate) use self::sequential::SeqScan;
use super::Course;
use super::visible::Visible;
use crate::{Access, Search};

#[expect(
    clippy::large_enum_variant,
    reason = "a box would cost the plain scan a load for each row"
)]
pub enum Tuples {
    Sequential(SeqScan),
    Indexed(Box<IndexedScan>),
}

impl Tuples {
    /// All of a heap, or what a search finds in it. It reserves its pins, and one for `transactions`.
    pub fn open(
        storage: &Arc<Storage>,
        file: &Arc<RelationFile>,
        search: Option<Arc<Search>>,
        course: &Course,
    ) -> Result<(Self, Transactions)> {
        let mut pins =
            storage.pool.reserve(1 + search.as_ref().map_or(1, |_| IndexedScan::PINS))?;
        let tuples = match search {
            None => Self::Sequential(SeqScan::new(storage, file, course, None, &mut pins)),
            Some(search) => Self::Indexed(Box::new(IndexedScan::new(
                storage,
                file,
                course,
                (Access::Ordered, search),
                &mut pins,
            )?)),
        };
        Ok((tuples, Transactions::new(storage.clone(), pins.reader())))
    }

    /// From its first call on, a bad tuple costs only itself, and is in what the next call returns.
    pub fn pass_over_damage(&mut self) -> Vec<Error> {
        match self {
            Self::Sequential(scan) => scan.passed_over.replace(Vec::new()).unwrap_or_default(),
            Self::Indexed(_) => Vec::new(),
        }
    }

    #[inline]
    pub fn advance(&mut self, transactions: &mut Transactions) -> Result<Option<Tid>> {
        match self {
            Self::Sequential(scan) => scan.advance(transactions),
            Self::Indexed(scan) => scan.advance(transactions),
        }
    }

    #[inline]
    pub fn tuple(&self) -> Result<HeapTuple<'_>, Malformed> {
        match self {
            Self::Sequential(scan) => scan.tuple(),
            Self::Indexed(scan) => scan.tuple(),
        }
    }

    #[inline(always)]
    pub(crate) fn fields(&self) -> Result<Fields<'_>, Malformed> {
        match self {
            Self::Sequential(scan) => scan.tuple()?.fields(),
            Self::Indexed(scan) => scan.fields(),
        }
    }

    #[inline]
    pub(crate) fn visible(&mut self) -> &mut Visible {
        match self {
            Self::Sequential(scan) => &mut scan.visible,
            Self::Indexed(scan) => &mut scan.visible,
        }
    }

    /// The page, its tuples, and bytes that will be wanted next.
    #[inline]
    pub(crate) fn on_page(&self) -> (Page<'_>, &Visible, &[u8]) {
        match self {
            Self::Sequential(scan) => (scan.page(), &scan.visible, scan.coming_tuples()),
            Self::Indexed(scan) => (scan.page(), &scan.visible, &[]),
        }
    }
}

//! An export of one table in the order of an index.

use std::sync::Arc;

use pgsluice_access::{Direction, Search};
use pgsluice_base::{Error, Result, Setting, remedy};
use pgsluice_catalog::{Catalog, Pattern, Relation, RelationKind};
use pgsluice_cluster::{IndexInternals, Table};

#[derive(Clone, Debug, Default)]
pub(crate) struct ByIndex {
    pub(crate) name: Option<String>,
    pub(crate) start: Vec<String>,
    pub(crate) end: Vec<String>,
    pub(crate) is_backward: bool,
}

impl ByIndex {
    /// The index's table, where the user named none.
    pub(crate) fn implied_table(&self, catalog: &Catalog) -> Result<Option<Relation>> {
        let Some(name) = &self.name else { return Ok(None) };
        let mut indexes = catalog.relations()?;
        indexes
            .retain(|it| matches!(it.kind, RelationKind::Index | RelationKind::PartitionedIndex));
        catalog.served_table(catalog.matching(&indexes, &Pattern::parse(name)?, "index")?[0])
    }

    pub(crate) fn check(&self, is_one_table: bool) -> Result<()> {
        let has_details = self.is_backward || !self.start.is_empty() || !self.end.is_empty();
        match self.name {
            None if has_details => Err(Error::invalid(format!(
                "{}, {} and {} need an index",
                Setting::StartKey,
                Setting::EndKey,
                Setting::Backward
            ))
            .with_hint(remedy!["name it with ", Index])),
            Some(_) if !is_one_table => {
                Err(Error::invalid(format!("{} is for one table", Setting::Index))
                    .with_hint(remedy!["give one ", Table, " with no wildcard, or none"]))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn search(&self, table: &Table) -> Result<Option<Arc<Search>>> {
        let Some(name) = &self.name else { return Ok(None) };
        table.index(name)?.search_between(&self.start, &self.end).map(Some)
    }

    pub(crate) fn direction(&self) -> Direction {
        if self.is_backward { Direction::Backward } else { Direction::Forward }
    }
}

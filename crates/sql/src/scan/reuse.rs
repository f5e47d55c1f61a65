//! Which pages nobody will want again. A scan reads those through a small ring, which is faster than
//! filling the pool.

use std::collections::HashMap;

use datafusion::common::Result;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::logical_expr::LogicalPlan;
use pgsluice_cluster::{Table, TableInternals};
use pgsluice_format::Oid;

use super::Provider;
use crate::tables::{Opened, Tables};

/// A smaller heap takes no more of the pool than a ring would.
const MIN_PAGES: f64 = 1024.0;

/// Of the last statement of a process: how often it scans each table.
pub(crate) struct Reuse(HashMap<Oid, usize>);

impl Reuse {
    pub(crate) fn in_last_statement(plan: &LogicalPlan) -> Result<Self> {
        let (mut scans, mut recurses) = (HashMap::new(), false);
        plan.apply_with_subqueries(|node| {
            recurses |= matches!(node, LogicalPlan::RecursiveQuery(_));
            if let LogicalPlan::TableScan(scan) = node
                && let Some(provider) = Provider::of(scan)
            {
                *scans.entry(provider.root.table.relation().oid).or_default() += 1;
            }
            Ok(TreeNodeRecursion::Continue)
        })?;
        Ok(Self(if recurses { HashMap::new() } else { scans }))
    }

    /// A second scan counts only if it would have to go to the disk.
    pub(super) fn is_last(&self, tables: &Tables, root: &Table, heap: &Opened) -> bool {
        let is_in_os_cache = || {
            let segments = tables.catalog.stored_segments(heap.table.relation());
            segments.is_ok_and(|segments| {
                let mut counts = segments.iter().map(|file| file.residency(0..file.size()));
                counts.all(|count| count.is_ok_and(|it| it.cached >= it.pages - it.pages / 8))
            })
        };
        let scans = self.0.get(&root.relation().oid);
        heap.page_count() >= MIN_PAGES && scans.is_some_and(|scans| *scans == 1 || is_in_os_cache())
    }
}

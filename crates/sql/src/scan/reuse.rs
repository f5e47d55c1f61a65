//! Which pages nobody will want again. A scan reads those through a small ring, which is faster than
//! filling the pool.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use pgsluice_cluster::{Table, TableInternals};
use pgsluice_format::Oid;
use pgsluice_plan::{Kind, Plan, Rel, Subquery};
use pgsluice_tree::with_stack;

use crate::tables::{Opened, Tables};

/// A smaller heap takes no more of the pool than a ring would.
const MIN_PAGES: f64 = 1024.0;

/// Of the last statement of a process: how often it scans each table.
pub(crate) struct Reuse(HashMap<Oid, usize>);

impl Reuse {
    pub(crate) fn in_last_statement(plan: &Plan) -> Self {
        let mut reuse = Self(HashMap::new());
        reuse.count(plan, 1, &mut HashSet::new());
        reuse
    }

    fn count(&mut self, plan: &Plan, runs: usize, seen: &mut HashSet<*const Subquery>) {
        let mut inner = Vec::new();
        plan.rel.visit(&mut |rel| {
            inner.extend(rel.own_subquery().cloned());
            if let Rel::Scan(scan) = rel {
                *self.0.entry(scan.relation).or_default() += runs;
            }
        });
        plan.visit_scalars(&mut |scalar| {
            scalar.rewritten(&mut |part| {
                inner.extend(if let Kind::Subquery(subquery, _) = &part.kind {
                    Some(subquery.clone())
                } else {
                    None
                });
                (!part.has_subquery).then(|| part.clone())
            });
        });
        for subquery in inner {
            if seen.insert(Arc::as_ptr(&subquery)) {
                with_stack(|| {
                    self.count(
                        &subquery.plan,
                        if subquery.parameters.is_empty() { runs } else { 2 },
                        seen,
                    )
                });
            }
        }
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

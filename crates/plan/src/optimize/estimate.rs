//! How many rows a step gives.

use pgsluice_datum::Strategy;
use pgsluice_tree::with_stack;
use rustc_hash::FxHashMap;

use super::Optimizer;
use crate::{Column, ColumnId, JoinKind, Kind, Rel, Scalar, Scan};

const GUESSED_ROWS: f64 = 100.0;

pub trait Statistics {
    fn rows(&self, scan: &Scan) -> f64;

    /// The share of rows that pass those conditions which it can judge, and the others.
    fn share<'a>(&self, scan: &Scan, conditions: &'a [Scalar]) -> (f64, Vec<&'a Scalar>);

    fn distinct_values(&self, scan: &Scan, column: i16) -> Option<f64>;

    /// Whether an index can look its values up.
    fn is_indexed(&self, scan: &Scan, column: i16) -> bool;
}

/// Where each column of a table comes from.
#[derive(Default)]
pub(super) struct Origins<'a>(FxHashMap<ColumnId, (&'a Scan, i16)>);

impl<'a> Origins<'a> {
    pub(super) fn of(rels: impl IntoIterator<Item = &'a Rel>) -> Self {
        let (mut origins, mut renamed) = (Self::default(), Vec::<(&Column, &Column)>::new());
        let mut note = |rel: &'a Rel| match rel {
            Rel::Scan(scan) => origins.0.extend(
                scan.columns.iter().map(|(column, number)| (column.id, (&**scan, *number))),
            ),
            Rel::Extend { values, .. } | Rel::Aggregate { keys: values, .. } => {
                renamed.extend(
                    values.iter().filter_map(|(column, value)| Some((column, value.as_column()?))),
                );
            }
            _ => {}
        };
        rels.into_iter().for_each(|rel| rel.visit(&mut note));
        for (new, old) in renamed.into_iter().rev() {
            origins.0.extend(origins.0.get(&old.id).map(|origin| (new.id, *origin)));
        }
        origins
    }

    pub(super) fn get(&self, value: &Scalar) -> Option<(&'a Scan, i16)> {
        self.0.get(&value.as_column()?.id).copied()
    }
}

/// A step's rows, and those that are read to make them.
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub rows: f64,
    pub read: f64,
}

pub(super) fn guessed_share(condition: &Scalar) -> f64 {
    let shares = || condition.args.iter().map(|arg| with_stack(|| guessed_share(arg)));
    match &condition.kind {
        Kind::Compare(Strategy::Equal, _) | Kind::IsNull => 0.05,
        Kind::Compare(Strategy::NotEqual, _) => 0.95,
        Kind::In(list) => (0.05 * list.values.len() as f64).min(0.5),
        Kind::And => shares().product(),
        Kind::Or => shares().sum::<f64>().min(1.0),
        Kind::Not => (1.0 - shares().sum::<f64>()).max(0.05),
        Kind::Call(callee) if callee.name.ends_with("nlike") => 0.95,
        Kind::Call(callee) if callee.name.ends_with("like") => 0.05,
        _ => 1.0 / 3.0,
    }
}

/// One side of an equality: its distinct values, and the rows of the table that they come from.
pub(super) type Spread = (f64, f64);

/// The share of all pairs of rows that these equalities let through.
pub(super) fn share_of_pairs(keys: &[[Spread; 2]]) -> f64 {
    let each = keys.iter().map(|[a, b]| a.0.max(b.0));
    // Several columns together have no more values than the smaller table has rows.
    let most = keys.iter().map(|[a, b]| a.1.min(b.1)).chain(each.clone()).fold(1.0, f64::max);
    1.0 / each.product::<f64>().clamp(1.0, most)
}

impl Optimizer<'_> {
    /// With no statistics, each of `rows` is taken to have a value of its own.
    pub(super) fn spread(&self, origins: &Origins<'_>, value: &Scalar, rows: f64) -> Spread {
        let Some((scan, column)) = origins.get(value) else { return (rows, rows) };
        let all = self.statistics.rows(scan);
        (self.statistics.distinct_values(scan, column).unwrap_or(all), all)
    }

    pub fn estimate(&self, rel: &Rel) -> Estimate {
        self.estimate_with(rel, &Origins::of([rel]))
    }

    fn estimate_with(&self, rel: &Rel, origins: &Origins<'_>) -> Estimate {
        let inputs: Vec<_> = rel
            .inputs()
            .into_iter()
            .map(|input| with_stack(|| self.estimate_with(input, origins)))
            .collect();
        let input = inputs.first().map_or(1.0, |it| it.rows);
        let rows = match rel {
            Rel::One
            | Rel::Extend { .. }
            | Rel::Window { .. }
            | Rel::Sort { .. }
            | Rel::Lateral { .. } => input,
            Rel::Scan(scan) => self.statistics.rows(scan),
            Rel::Filter { input: below, conditions } => {
                let (share, others) = if let Rel::Scan(scan) = &**below {
                    self.statistics.share(scan, conditions)
                } else {
                    (1.0, conditions.iter().collect())
                };
                input * share * others.into_iter().map(guessed_share).product::<f64>()
            }
            Rel::Expand { rows, .. } => input * rows.len() as f64,
            Rel::Unnest { .. } | Rel::Recursive { .. } => input * GUESSED_ROWS,
            Rel::LastRound { .. } => GUESSED_ROWS,
            Rel::Shared { cte, .. } => cte.subquery.optimized[0]
                .get()
                .map_or(10.0 * GUESSED_ROWS, |plan| self.estimate(&plan.rel).rows),
            Rel::Union { .. } => inputs.iter().map(|it| it.rows).sum(),
            Rel::Limit { count, .. } => count
                .as_ref()
                .and_then(|it| it.as_constant()?.int().ok())
                .map_or(input, |count| input.min(count as f64)),
            Rel::Aggregate { keys, .. } => keys
                .iter()
                .map(|(_, key)| self.spread(origins, key, input.sqrt()).0)
                .product::<f64>()
                .min(input),
            Rel::Join { kind, conditions, .. } => {
                let other = inputs[1].rows;
                let is_key = |it: &&Scalar| matches!(it.kind, Kind::Compare(Strategy::Equal, _));
                let (keys, others): (Vec<_>, Vec<_>) = conditions.iter().partition(is_key);
                let keys: Vec<_> = keys
                    .iter()
                    .map(|it| {
                        [0, 1].map(|side| self.spread(origins, &it.args[side], input.min(other)))
                    })
                    .collect();
                let pairs = input
                    * other
                    * share_of_pairs(&keys)
                    * others.into_iter().map(guessed_share).product::<f64>();
                match kind {
                    JoinKind::Inner => pairs,
                    JoinKind::Left => pairs.max(input),
                    JoinKind::Full => pairs.max(input).max(other),
                    JoinKind::Semi => pairs.min(input),
                    JoinKind::Anti => (input - pairs).max(input / 4.0),
                }
            }
        };
        let rows = rows.clamp(1.0, 1e18);
        Estimate { rows, read: inputs.iter().map(|it| it.read).sum::<f64>().max(rows) }
    }
}

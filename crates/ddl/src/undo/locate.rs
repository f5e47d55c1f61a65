//! Finds each staged row in its table.

use pgsluice_format::Xid;

use super::{CHANGED_SINCE, Target};
use crate::quote::list;

/// No script waits for its locks while so many transactions begin.
const MAX_CONCURRENT: u32 = 100_000_000;

pub(super) fn statements(target: &Target, horizon: Xid) -> String {
    let query = if target.key.is_empty() { by_maker(target, horizon) } else { by_key(target) };
    format!("INSERT INTO {plan}\n{query};\nANALYZE {plan};\n", plan = target.plan())
}

/// Whether the row `t` has the values of one side, in the columns that are compared.
fn holds(target: &Target, side: &str) -> String {
    let is_compared =
        |(bit, _): &(usize, usize)| target.masks.values().flatten().any(|mask| mask[*bit] == b'1');
    let column = |(bit, at): (usize, usize)| {
        let (column, value) = (target.column(at), target.stored_value(side, at));
        format!(
            "\n    AND (get_bit(s.compared, {bit}) = 0 OR ROW(t.{column})::text = ROW({value})::text)"
        )
    };
    target.staged().enumerate().filter(is_compared).map(column).collect()
}

/// A deleted row has its key on both sides. A row that took another's key has a `maker`, as the
/// other may be back, and look the same.
fn by_key(target: &Target) -> String {
    let on = |side: &str| {
        let each = target.key.iter().map(|(at, equals)| {
            format!("t.{} {equals} {}", target.column(*at), target.value(side, *at))
        });
        each.collect::<Vec<_>>().join(" AND ")
    };
    let (old, new, table) = (holds(target, "s.o"), holds(target, "s.n"), target.table());
    format!(
        "SELECT s.*, t.tableoid, t.ctid, CASE
  WHEN s.preset IS NOT NULL THEN s.preset
  WHEN s.kind = 'd' THEN CASE WHEN t.ctid IS NOT NULL{old} THEN 'done' ELSE 'due' END
  WHEN t.ctid IS NOT NULL AND (s.maker = 0 OR s.maker = t.xmin::text::bigint){new} THEN 'due'
  WHEN s.kind = 'i' THEN CASE WHEN t.ctid IS NULL OR s.maker <> 0{new} THEN 'done' ELSE '{CHANGED_SINCE}' END
  WHEN EXISTS (SELECT FROM {table} t WHERE {}{old} OFFSET 0) THEN 'done'
  ELSE '{CHANGED_SINCE}' END
FROM {} s LEFT JOIN {table} t ON {}",
        on("s.o"),
        target.stage(),
        on("s.n")
    )
}

/// With no key, a row is known by its values and its `xmin`. Equal rows are paired off by number.
fn by_maker(target: &Target, horizon: Xid) -> String {
    let is_everywhere =
        |(bit, _): &(usize, usize)| target.masks.values().flatten().all(|mask| mask[*bit] == b'1');
    let columns = || target.staged().enumerate().filter(is_everywhere).map(|(_, at)| at);
    let image = |side: &str| {
        format!("ROW({})::text", list(columns().map(|at| target.stored_value(side, at))))
    };
    let own =
        format!("ROW({})::text", list(columns().map(|at| format!("t.{}", target.column(at)))));
    let (old, new, table, stage) = (image("s.o"), image("s.n"), target.table(), target.stage());
    format!(
        "SELECT s.*, t.rel, t.tid, CASE
  WHEN s.preset IS NOT NULL THEN s.preset
  WHEN t.tid IS NOT NULL THEN 'due'
  WHEN s.kind = 'i' THEN 'gone'
  WHEN b.image IS NOT NULL THEN 'done'
  WHEN s.kind = 'd' THEN 'due'
  ELSE '{CHANGED_SINCE}' END
FROM {stage} s
JOIN (SELECT s.*, row_number() OVER (PARTITION BY s.kind = 'i', s.was ORDER BY s.kind) AS nth_was,
    row_number() OVER (PARTITION BY s.maker, s.became) AS nth_became
  FROM (SELECT s.id, s.kind, s.maker, {old} AS was, {new} AS became FROM {stage} s) s) r ON r.id = s.id
LEFT JOIN (SELECT t.*, row_number() OVER (PARTITION BY t.maker, t.image) AS nth
  FROM (SELECT t.tableoid AS rel, t.ctid AS tid, t.xmin::text::bigint AS maker, {own} AS image FROM {table} t
    WHERE t.xmin::text::bigint IN (SELECT s.maker FROM {stage} s)) t) t
  ON (t.maker, t.image, t.nth) = (r.maker, r.became, r.nth_became)
LEFT JOIN (SELECT t.image, row_number() OVER (PARTITION BY t.image) AS nth
  FROM (SELECT {own} AS image FROM {table} t
    WHERE age('{horizon}'::xid) < 0 OR age(t.xmin) BETWEEN -{MAX_CONCURRENT} AND age('{horizon}'::xid)) t) b
  ON (b.image, b.nth) = (r.was, r.nth_was)"
    )
}

//! Visits the expressions of a bound tree, each before its parts.

use pgsluice_base::Result;
use pgsluice_tree::{EntrySource, Expr, FromItem, JsonExpr, Query, with_stack};

/// It is given the number of subqueries that were entered, and says whether to visit the parts.
type Visitor<'a> = dyn FnMut(&mut Expr, usize) -> Result<bool> + 'a;

pub(crate) fn walk(expr: &mut Expr, depth: usize, see: &mut Visitor<'_>) -> Result<()> {
    if !see(expr, depth)? {
        return Ok(());
    }
    with_stack(|| {
        parts(expr).into_iter().try_for_each(|part| walk(part, depth, see))?;
        if let Expr::SubLink(it) = expr {
            walk_query(&mut it.query, depth + 1, see)
        } else {
            Ok(())
        }
    })
}

pub(crate) fn walk_query(query: &mut Query, depth: usize, see: &mut Visitor<'_>) -> Result<()> {
    let mut exprs: Vec<_> = query.targets.iter_mut().map(|it| &mut it.expr).collect();
    exprs.extend([&mut query.having, &mut query.offset, &mut query.limit].into_iter().flatten());
    exprs.extend(query.windows.iter_mut().flat_map(|it| [&mut it.start, &mut it.end]).flatten());
    let mut items = Vec::new();
    if let Some(from) = &mut query.from {
        exprs.extend(&mut from.condition);
        items.extend(&mut from.items);
    }
    while let Some(item) = items.pop() {
        if let FromItem::Join(join) = item {
            exprs.extend(&mut join.condition);
            items.extend([&mut join.left, &mut join.right]);
        }
    }
    let mut queries: Vec<_> = query.ctes.iter_mut().map(|it| &mut it.query).collect();
    for entry in &mut query.range_table {
        match &mut entry.source {
            EntrySource::Relation(it) => exprs
                .extend(it.sample.iter_mut().flat_map(|it| it.args.iter_mut().chain(&mut it.seed))),
            EntrySource::Subquery(it) => queries.push(it),
            EntrySource::Functions(it) => exprs.extend(it.calls.iter_mut().map(|it| &mut it.call)),
            EntrySource::Values(rows) => exprs.extend(rows.iter_mut().flatten()),
            EntrySource::TableFunc(it) => {
                exprs.extend([&mut it.document].into_iter().chain(&mut it.passing));
                exprs.extend(it.values.iter_mut().flatten().flat_map(json_parts));
            }
            EntrySource::Join(_) | EntrySource::Cte(_) => {}
        }
    }
    exprs.into_iter().try_for_each(|it| walk(it, depth, see))?;
    queries.into_iter().try_for_each(|it| with_stack(|| walk_query(it, depth + 1, see)))
}

/// Whether `is_wanted` holds for any node.
pub(crate) fn contains(expr: &mut Expr, is_wanted: impl Fn(&Expr, usize) -> bool) -> Result<bool> {
    let mut is_found = false;
    walk(expr, 0, &mut |expr, depth| {
        is_found |= is_wanted(expr, depth);
        Ok(!is_found)
    })?;
    Ok(is_found)
}

/// Whether it uses a column of the query in which it stands.
pub(crate) fn has_local_vars(expr: &mut Expr) -> Result<bool> {
    contains(expr, |expr, depth| matches!(expr, Expr::Var(it) if it.levels_up == depth))
}

fn json_parts(json: &mut JsonExpr) -> impl Iterator<Item = &mut Expr> {
    let defaults = json.on_empty.iter_mut().chain(&mut json.on_error).flat_map(|it| &mut it.value);
    [&mut json.document, &mut json.path].into_iter().chain(&mut json.passing).chain(defaults)
}

fn parts(expr: &mut Expr) -> Vec<&mut Expr> {
    match expr {
        Expr::Aggref(it) => it
            .args
            .iter_mut()
            .map(|it| &mut it.expr)
            .chain(&mut it.direct_args)
            .chain(&mut it.filter)
            .collect(),
        Expr::Array(it) => it.elements.iter_mut().collect(),
        Expr::ArrayCoerce(it) => vec![&mut it.arg],
        Expr::Bool(it) => it.args.iter_mut().collect(),
        Expr::BooleanTest(it) => vec![&mut it.arg],
        Expr::Case(it) => {
            let arms = it.arms.iter_mut().flat_map(|it| [&mut it.condition, &mut it.result]);
            it.arg.iter_mut().chain(arms).chain([&mut it.otherwise]).collect()
        }
        Expr::Coalesce(it) => it.args.iter_mut().collect(),
        Expr::CoerceToDomain(it) => vec![&mut it.arg],
        Expr::CoerceViaIo(it) => vec![&mut it.arg],
        Expr::Collate(it) => vec![&mut it.arg],
        Expr::ConvertRowtype(it) => vec![&mut it.arg],
        Expr::Distinct(it) | Expr::NullIf(it) | Expr::Op(it) => it.args.iter_mut().collect(),
        Expr::FieldSelect(it) => vec![&mut it.arg],
        Expr::Func(it) => it.args.iter_mut().collect(),
        Expr::Grouping(it) => it.args.iter_mut().collect(),
        Expr::Json(it) => json_parts(it).collect(),
        Expr::JsonConstructor(it) => it.args.iter_mut().chain(&mut it.call).collect(),
        Expr::JsonIs(it) => vec![&mut it.arg],
        Expr::JsonValue(it) => [&mut it.raw].into_iter().chain(&mut it.formatted).collect(),
        Expr::MinMax(it) => it.args.iter_mut().collect(),
        Expr::NamedArg(it) => vec![&mut it.arg],
        Expr::NullTest(it) => vec![&mut it.arg],
        Expr::Relabel(it) => vec![&mut it.arg],
        Expr::Row(it) => it.args.iter_mut().collect(),
        Expr::RowCompare(it) => it.left.iter_mut().chain(&mut it.right).collect(),
        Expr::ScalarArrayOp(it) => it.args.iter_mut().collect(),
        Expr::SubLink(it) => it.test.iter_mut().collect(),
        Expr::Subscript(it) => {
            it.upper.iter_mut().chain(&mut it.lower).flatten().chain([&mut it.container]).collect()
        }
        Expr::Window(it) => it.args.iter_mut().chain(&mut it.filter).collect(),
        // The rest have no parts, or are never bound.
        _ => Vec::new(),
    }
}

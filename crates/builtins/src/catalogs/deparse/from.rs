//! What a query reads: tables, joins, subqueries and functions.

use pgsluice_bind::expr_type;
use pgsluice_datum::prelude::*;
use pgsluice_tree::*;

use super::aliases::Naming;
use super::expression::{looks_like_call, operation, unusual_collation};
use super::pieces::*;
use super::select::values;
use super::{HALF_STEP, Writer, function_name, malformed, numbered};
use crate::catalogs::names::Kind;
use crate::catalogs::when;

impl<'t> Writer<'t> {
    pub(super) fn naming(&mut self, entry: usize) -> Result<Naming> {
        numbered(&self.scope()?.entries, entry).cloned()
    }

    /// Without the table that the statement changes, and the two of a rule.
    pub(super) fn sources(&mut self, query: &'t Query, word: &'static str) -> Result<()> {
        let is_written = |item: &&FromItem| {
            matches!(item, FromItem::Join(_))
                || numbered(&query.range_table, item.entry()).is_ok_and(|it| it.is_in_from)
        };
        let mut items = query.from.iter().flat_map(|from| &from.items).filter(is_written);
        self.put(items.next().map(|first| (Clause(word, 2), source(query, first))))?;
        items.try_for_each(|item| {
            let text = self.aside(source(query, item))?;
            self.put(", ")?;
            self.wrap(&text, true, false)
        })
    }

    fn join(&mut self, query: &'t Query, join: &'t JoinExpr) -> Result<()> {
        let (naming, is_terse) = (self.naming(join.entry)?, self.style.is_terse);
        let word = match join.kind {
            JoinKind::Inner if join.condition.is_none() => " CROSS JOIN ",
            kind => [" JOIN ", " LEFT JOIN ", " FULL JOIN ", " RIGHT JOIN "][kind as usize],
        };
        let is_right_open = self.naming(join.right.entry())?.alias.is_none();
        let condition = with(|writer| match &join.condition {
            _ if !join.using.is_empty() => writer.put((
                " USING (",
                names(&naming.using),
                ")",
                join.using_alias.as_ref().map(|it| (" AS ", Name(&it.name))),
            )),
            Some(on) => writer.put((" ON ", operation(Hidden(on)))),
            // A natural join of tables that had no column in common.
            None => writer.put(when(join.kind != JoinKind::Inner, " ON TRUE")),
        });
        let right = enclosed(is_terse && is_right_open, source(query, &join.right));
        self.put(enclosed(
            !is_terse || naming.alias.is_some(),
            (source(query, &join.left), Clause(word, HALF_STEP), right, condition),
        ))?;
        self.put(naming.alias.as_deref().map(|alias| (" ", Name(alias), column_aliases(&naming))))
    }

    /// With what it is called, if that is not what it would be called anyway.
    pub(super) fn alias(
        &mut self,
        entry: &RangeTblEntry,
        number: usize,
        word: &'static str,
    ) -> Result<()> {
        let naming = self.naming(number)?;
        let alias = naming.alias.as_deref().unwrap_or_default();
        let is_implied = match &entry.source {
            _ if entry.alias.is_some() || naming.lists_columns => false,
            EntrySource::Relation(it) => {
                self.env.definitions.catalog.class(it.relation)?.name.as_str() == alias
            }
            EntrySource::Cte(it) => it.name == alias,
            source => matches!(source, EntrySource::TableFunc(_)),
        };
        self.put((!is_implied).then_some((word, Name(alias))))
    }

    fn entry(&mut self, entry: &'t RangeTblEntry, number: usize) -> Result<()> {
        self.put(when(entry.is_lateral, "LATERAL "))?;
        let (mut definer, mut sample) = (None, None);
        match &entry.source {
            EntrySource::Relation(it) => {
                let table = Kind::Relation.get(self.env, it.relation)?;
                let mut ctes = self
                    .scopes
                    .iter()
                    .filter_map(|scope| scope.query)
                    .flat_map(|query| &query.ctes);
                let is_bare = ctes.all(|cte| cte.name != table.name)
                    && Kind::Relation.is_visible(self.env, &table)?;
                self.put((
                    when(!it.has_children, "ONLY "),
                    Kind::Relation.spell(self.env, &table, is_bare)?,
                ))?;
                sample = it.sample.as_ref();
            }
            EntrySource::Cte(it) => self.put(Name(&it.name))?,
            EntrySource::Subquery(query) => self.put(("(", &**query, ")"))?,
            EntrySource::Values(rows) => self.put(("(", values(rows), ")"))?,
            EntrySource::TableFunc(table) => self.table_function(table)?,
            EntrySource::Functions(functions) => definer = self.functions(functions)?,
            EntrySource::Join(_) => return Err(malformed("a join is out of place")),
        }
        self.alias(entry, number, " ")?;
        let naming = self.naming(number)?;
        match definer {
            Some(call) => {
                self.put(definitions(call, naming.columns.iter().map(|(_, name)| name)))?
            }
            None => self.put(column_aliases(&naming))?,
        }
        let Some(sample) = sample else { return Ok(()) };
        let method = function_name(self.env, sample.method, &[Oid(type_oid::INTERNAL)])?;
        let seed = sample.seed.as_ref().map(|it| (" REPEATABLE (", Hidden(it), ")"));
        self.put((" TABLESAMPLE ", method, " (", commas(sample.args.iter().map(Hidden)), ")", seed))
    }

    /// Returns the call whose columns are still to be defined, after the alias.
    fn functions(&mut self, entry: &'t FunctionEntry) -> Result<Option<&'t RangeTblFunction>> {
        const UNNEST: Oid = Oid(2331);
        let unnested = entry.calls.iter().map(|it| match &it.call {
            Expr::Func(call) if call.function == UNNEST && it.names.is_empty() => {
                Some(operands(&call.args))
            }
            _ => None,
        });
        let mut definer = None;
        match (&entry.calls[..], unnested.collect::<Option<Vec<_>>>()) {
            ([only], _) if only.names.is_empty() || !entry.has_ordinality => {
                self.put(as_call(&only.call))?;
                definer = Some(only).filter(|it| !it.names.is_empty());
            }
            (_, Some(arrays)) => self.put(("UNNEST(", commas(arrays), ")"))?,
            (calls, None) => {
                let each = calls.iter().map(|it| {
                    (
                        as_call(&it.call),
                        (!it.names.is_empty()).then(|| (" AS ", definitions(it, &it.names))),
                    )
                });
                self.put(("ROWS FROM(", commas(each), ")"))?;
            }
        }
        self.put(when(entry.has_ordinality, " WITH ORDINALITY")).map(|()| definer)
    }
}

fn source<'t>(query: &'t Query, item: &'t FromItem) -> impl Piece<'t> {
    with(move |writer| match item {
        FromItem::Entry(it) => writer.entry(numbered(&query.range_table, it.entry)?, it.entry),
        FromItem::Join(join) => with_stack(|| writer.join(query, join)),
    })
}

/// `FROM` takes only what looks like a call, and a cast to its own type changes nothing.
fn as_call<'t>(expr: &'t Expr) -> impl Piece<'t> {
    with(move |writer| {
        if looks_like_call(expr) {
            return writer.put(Shown(expr));
        }
        let (ty, modifier) = expr_type(writer.env, expr)?;
        writer.put(("CAST(", Hidden(expr), " AS ", TypeName(ty, modifier), ")"))
    })
}

fn definitions<'t, 'a>(
    call: &'t RangeTblFunction,
    names: impl IntoIterator<Item = &'a String>,
) -> impl Piece<'t> {
    let types = call.types.iter().zip(&call.modifiers).zip(&call.collations);
    let each = names.into_iter().zip(types).map(|(name, ((ty, modifier), collation))| {
        (Name(name), " ", TypeName(*ty, *modifier), unusual_collation(*collation, *ty))
    });
    ("(", commas(each), ")")
}

fn column_aliases<'t>(naming: &Naming) -> impl Piece<'t> {
    let is_listed = naming.lists_columns && !naming.columns.is_empty();
    is_listed.then(|| ("(", commas(naming.columns.iter().map(|(_, name)| Name(name))), ")"))
}

//! Names of columns and of whole rows, and `*`.

use pgsluice_base::{Error, Result};
use pgsluice_catalog::RelationKind;
use pgsluice_format::Oid;
use pgsluice_format::heap::SYSTEM_COLUMNS;
use pgsluice_tree::EntrySource;

use crate::ast::{self, ExprKind, Step};
use crate::binder::{Binder, Typed, exprs};
use crate::errors::{
    AMBIGUOUS_COLUMN, BAD_COLUMN_REFERENCE, NO_COLUMN, NO_TABLE, SYNTAX, WRONG_OBJECT, error, fail,
};
use crate::nodes::anonymous_row;
use crate::scope::{Column, Item};
use crate::typing::oids::RECORD;

/// An item, and how many levels up it is.
type Found = (Item, usize);

impl Binder<'_> {
    pub(super) fn column(&mut self, name: &[String], at: usize) -> Result<Typed> {
        let (qualifier, last) = name.split_at(name.len() - 1);
        let found = if qualifier.is_empty() { None } else { self.find_item(qualifier, at)? };
        let value = match &found {
            Some((item, up)) => match self.column_of(item, *up, &last[0], at)? {
                Some(column) => Some(self.mention(&column, *up, at)),
                None => {
                    let row = self.whole_row(item, *up, at)?;
                    self.field_or_call(row, &last[0])?
                }
            },
            None if qualifier.is_empty() => match self.find_column(&last[0], usize::MAX, at)? {
                Some((column, up)) => Some(self.mention(&column, up, at)),
                None => self
                    .find_item(name, at)?
                    .map(|(item, up)| self.whole_row(&item, up, at))
                    .transpose()?,
            },
            None => None,
        };
        if let Some(value) =
            value.map_or_else(|| self.named_parameter(name, at), |it| Ok(Some(it)))?
        {
            return Ok(value);
        }
        Err(match (qualifier.last(), found) {
            (Some(_), None) => self.no_item(qualifier, at),
            (table, _) => self.no_column(table, &last[0], at),
        })
    }

    /// An argument of the function whose body this is, or a field of one.
    fn named_parameter(&mut self, name: &[String], at: usize) -> Result<Option<Typed>> {
        let Some((id, field)) = self.signature.as_ref().and_then(|it| it.find(name)) else {
            return Ok(None);
        };
        let value = self.parameter(id, at)?;
        match field {
            Some(field) => self.field_or_call(value, field),
            None => Ok(Some(value)),
        }
    }

    fn mention(&mut self, column: &Column, up: usize, at: usize) -> Typed {
        let level = self.level_at_mut(up);
        if level.place.follows_grouping() && level.open_aggregates == 0 {
            level.mentions.entry((column.entry, column.number)).or_insert(at);
        }
        column.var(up, at)
    }

    /// Looks in so many levels.
    pub fn find_column(
        &self,
        name: &str,
        levels: usize,
        at: usize,
    ) -> Result<Option<(Column, usize)>> {
        for (up, level) in self.levels().take(levels).enumerate() {
            let mut found = None;
            for item in level.visible_items().filter(|it| it.shows_columns) {
                if let Some(column) = self.column_of(item, up, name, at)? {
                    if found.replace(column).is_some() {
                        return Err(ambiguous(name, at));
                    }
                    self.check_reach(item, up, at)?;
                }
            }
            if let Some(column) = found {
                return Ok(Some((column, up)));
            }
        }
        Ok(None)
    }

    fn column_of(&self, item: &Item, up: usize, name: &str, at: usize) -> Result<Option<Column>> {
        let mut matches = item.columns.iter().filter(|it| it.name == name);
        match (matches.next(), matches.next()) {
            (Some(_), Some(_)) => Err(ambiguous(name, at)),
            (Some(column), None) => Ok(Some(column.clone())),
            _ => self.system_column(item.entry, up, name),
        }
    }

    pub(super) fn system_column(
        &self,
        entry: usize,
        up: usize,
        name: &str,
    ) -> Result<Option<Column>> {
        if let Some(index) = SYSTEM_COLUMNS.iter().position(|it| it.0 == name)
            && let EntrySource::Relation(it) = &self.level_at(up).entry(entry).source
            && let class = self.env.definitions.catalog.class(it.relation)?
            && class.kind != RelationKind::View
            && (name != "oid" || class.has_oids)
        {
            return Ok(Some(Column {
                entry,
                number: -1 - index as i16,
                ..self.new_column(name, Oid(SYSTEM_COLUMNS[index].1), -1)?
            }));
        }
        Ok(None)
    }

    fn check_reach(&self, item: &Item, up: usize, at: usize) -> Result<()> {
        if item.is_out_of_reach {
            let name = &self.level_at(up).entry(item.entry).names.name;
            let error = error(
                at,
                BAD_COLUMN_REFERENCE,
                format_args!("invalid reference to FROM-clause entry for table \"{name}\""),
            );
            return Err(error.with_hint(
                "the combining JOIN type must be INNER or LEFT for a LATERAL reference",
            ));
        }
        Ok(())
    }

    fn find_item(&self, name: &[String], at: usize) -> Result<Option<Found>> {
        let (schema, last) = self.split_name(name, at)?;
        let relation = if schema.is_some() { self.find_relation(name, at)? } else { None };
        let is_wanted = |item: &&Item| {
            item.name.as_deref() == Some(last)
                && (schema.is_none() || relation.is_some() && item.relation == relation)
        };
        for (up, level) in self.levels().enumerate() {
            let mut matches = level.visible_items().filter(is_wanted);
            if let Some(item) = matches.next() {
                if matches.next().is_some() {
                    fail!(at, "42P09", "table reference \"{last}\" is ambiguous");
                }
                return self.check_reach(item, up, at).map(|()| Some((item.clone(), up)));
            }
        }
        Ok(None)
    }

    fn no_item(&self, name: &[String], at: usize) -> Error {
        let last = &name[name.len() - 1];
        let relation = self.find_relation(name, at).ok().flatten();
        let is_relation = |source: &EntrySource| matches!(source, EntrySource::Relation(it) if Some(it.relation) == relation);
        let Some(entry) = self
            .levels()
            .flat_map(|it| &it.range_table)
            .find(|it| it.names.name == *last || is_relation(&it.source))
        else {
            return error(
                at,
                NO_TABLE,
                format_args!("missing FROM-clause entry for table \"{last}\""),
            );
        };
        let error = error(
            at,
            NO_TABLE,
            format_args!("invalid reference to FROM-clause entry for table \"{last}\""),
        );
        if entry.names.name != *last {
            error.with_hint(format!(
                "perhaps you meant to reference the table alias \"{}\"",
                entry.names.name
            ))
        } else if self
            .levels()
            .flat_map(|it| &it.items)
            .any(|it| it.is_lateral_only && it.name.as_deref() == Some(last))
        {
            error.with_hint("to reference that table, you must mark this subquery with LATERAL")
        } else {
            error.with_hint("it cannot be referenced from this part of the query")
        }
    }

    /// Its hint names the nearest miss.
    pub(super) fn no_column(&self, table: Option<&String>, name: &str, at: usize) -> Error {
        let shown = table.map_or_else(|| format!("\"{name}\""), |table| format!("{table}.{name}"));
        let error = error(at, NO_COLUMN, format_args!("column {shown} does not exist"));
        let entries = self
            .levels()
            .flat_map(|it| &it.range_table)
            .filter(|it| !matches!(it.source, EntrySource::Join(_)));
        let misses = entries
            .flat_map(|it| it.names.columns.iter().map(move |column| (&it.names.name, column)))
            .map(|(entry, column)| {
                let distance = strsim::levenshtein(&name.to_lowercase(), &column.to_lowercase());
                (distance, table.is_some_and(|it| it != entry), entry, column)
            });
        match misses.filter(|it| it.0 <= (name.len() / 2).min(3) && !it.3.is_empty()).min_by_key(|it| (it.0, it.1)) {
            Some((.., entry, column)) if column == name && table.is_none() => {
                error.with_hint(format!("table \"{entry}\" has such a column, but it cannot be referenced from this part of the query"))
            }
            Some((.., entry, column)) => error.with_hint(format!("perhaps you meant to reference the column \"{entry}.{column}\"")),
            None => error,
        }
    }

    fn whole_row(&mut self, item: &Item, up: usize, at: usize) -> Result<Typed> {
        let level = self.level_at(up);
        let ty = match &level.entry(item.entry).source {
            EntrySource::Relation(it) => match self.env.definitions.row_type_of(it.relation)? {
                Some(ty) => ty,
                None => fail!(
                    at,
                    WRONG_OBJECT,
                    "relation \"{}\" does not have a composite type",
                    level.entry(item.entry).names.name
                ),
            },
            EntrySource::Functions(it) if it.calls.len() == 1 && !it.has_ordinality => {
                match self.type_of(&it.calls[0].call)? {
                    ty if self.is_row(ty)? => ty,
                    _ => return Ok(self.mention(&item.columns[0], up, at)),
                }
            }
            // The alias of `USING` has only the merged columns.
            EntrySource::Join(_)
                if !std::rc::Rc::ptr_eq(&item.columns, &level.columns[item.entry - 1]) =>
            {
                let (args, names) =
                    item.columns.iter().map(|it| (it.var(up, at), it.name.clone())).unzip();
                return Ok(Typed { expr: anonymous_row(exprs(args), names), ty: RECORD, at });
            }
            _ => RECORD,
        };
        Ok(self.mention(
            &Column { entry: item.entry, ty, modifier: -1, ..Column::default() },
            up,
            at,
        ))
    }

    /// `name.*` where it stands for one value.
    pub(super) fn starred_row(&mut self, name: &[String], at: usize) -> Result<Typed> {
        match self.find_item(name, at)? {
            Some((item, up)) => self.whole_row(&item, up, at),
            None => self.named_parameter(name, at)?.ok_or_else(|| self.no_item(name, at)),
        }
    }

    /// The names and values that it stands for, if it ends in `*`.
    pub fn expand_star(&mut self, expr: &ast::Expr) -> Result<Option<Vec<(String, Typed)>>> {
        let at = expr.at;
        let items = match &*expr.kind {
            ExprKind::Star(name) if name.is_empty() => {
                if self.level.items.is_empty() {
                    fail!(at, SYNTAX, "SELECT * with no tables specified is not valid");
                }
                self.level
                    .items
                    .iter()
                    .filter(|it| it.shows_columns)
                    .map(|it| (it.clone(), 0))
                    .collect()
            }
            ExprKind::Star(name) => match self.find_item(name, at)? {
                Some(found) => vec![found],
                None => {
                    return self
                        .starred_row(name, at)
                        .and_then(|row| self.all_fields(&row))
                        .map(Some);
                }
            },
            ExprKind::Indirection { arg, steps } if steps.last() == Some(&Step::Star) => {
                return self
                    .indirection(arg, &steps[..steps.len() - 1])
                    .and_then(|row| self.all_fields(&row))
                    .map(Some);
            }
            _ => return Ok(None),
        };
        let columns = items.iter().flat_map(|(item, up)| {
            item.columns.iter().filter(|it| it.is_listed()).map(move |it| (it, *up))
        });
        let values: Vec<_> =
            columns.map(|(it, up)| (it.name.clone(), self.mention(it, up, at))).collect();
        self.count_nodes(values.len()).map(|()| Some(values))
    }

    pub fn expanded_exprs(&mut self, list: &[ast::Expr]) -> Result<Vec<Typed>> {
        let mut values = Vec::new();
        for expr in list {
            match self.expand_star(expr)? {
                Some(fields) => values.extend(fields.into_iter().map(|it| it.1)),
                None => values.push(self.expr(expr)?),
            }
        }
        Ok(values)
    }
}

fn ambiguous(name: &str, at: usize) -> Error {
    error(at, AMBIGUOUS_COLUMN, format_args!("column reference \"{name}\" is ambiguous"))
}

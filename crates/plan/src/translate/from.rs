//! `FROM` and `WHERE`, and the columns that they give.

use pgsluice_base::Result;
use pgsluice_catalog::records::ColumnDefault;
use pgsluice_catalog::{Generated, RelationKind};
use pgsluice_datum::{Datum, Field};
use pgsluice_format::heap::OID_COLUMN;
use pgsluice_format::{Oid, type_oid};
use pgsluice_tree::{
    self as tree, EntrySource, Expr, FromItem, FunctionEntry, JoinExpr, Query, RangeTblEntry,
    RelationEntry, Var, with_stack,
};

use super::{Entry, Translator, malformed, numbered, unsupported};
use crate::optimize::MAX_COPIED_NODES;
use crate::{Column, ColumnSet, JoinKind, Kind, Plan, Rel, Scalar, Scan, SetCall, Subquery};

const SYSTEM_COLUMNS: [(&str, i16, u32); 5] = [
    ("ctid", -1, type_oid::TID),
    ("xmin", -2, type_oid::XID),
    ("xmax", -4, type_oid::XID),
    ("tableoid", -6, type_oid::OID),
    ("oid", OID_COLUMN, type_oid::OID),
];

/// Functions and `VALUES` can take each row of `left` as their input, and so need no join.
fn graft(rel: &mut Rel, left: &mut Rel) -> bool {
    match rel {
        Rel::One => {
            std::mem::swap(rel, left);
            true
        }
        Rel::Filter { input, .. }
        | Rel::Extend { input, .. }
        | Rel::Expand { input, .. }
        | Rel::Unnest { input, .. } => graft(input, left),
        _ => false,
    }
}

/// `right` may use the columns of `left`.
fn joined(
    mut left: Rel,
    kind: JoinKind,
    mut right: Rel,
    conditions: Vec<Scalar>,
    is_lateral: bool,
) -> Rel {
    if is_lateral {
        let (plan, given) = (Plan { rel: right, outputs: Vec::new() }, left.columns());
        let is_dependent = plan.free_columns().iter().any(|column| given.contains(&column.id));
        right = plan.rel;
        if is_dependent && kind == JoinKind::Inner && graft(&mut right, &mut left) {
            return right.filtered(conditions);
        } else if is_dependent {
            let (mut ids, mut columns): (ColumnSet, Vec<Column>) = (right.columns(), Vec::new());
            right.visit(&mut |rel| {
                columns
                    .extend(rel.own_columns().into_iter().filter(|it| ids.remove(&it.id)).cloned())
            });
            let subquery = Subquery::new(Plan {
                rel: right.filtered(conditions),
                outputs: columns.iter().map(Column::scalar).collect(),
            });
            return Rel::Lateral {
                input: left.into(),
                subquery,
                columns,
                is_outer: kind == JoinKind::Left,
            };
        }
    }
    left.joined(kind, right, conditions)
}

impl<'a> Translator<'a> {
    pub(super) fn source(&mut self, query: &'a Query) -> Result<Rel> {
        let (mut rel, Some(from)) = (Rel::One, &query.from) else { return Ok(Rel::One) };
        let is_lateral = query.range_table.iter().any(|entry| entry.is_lateral);
        for item in &from.items {
            let next = self.item(query, item, false)?;
            rel = joined(rel, JoinKind::Inner, next, Vec::new(), is_lateral);
        }
        Ok(rel.filtered(self.conditions(&from.condition)?))
    }

    fn conditions(&mut self, condition: &'a Option<Expr>) -> Result<Vec<Scalar>> {
        condition.as_ref().map_or(Ok(Vec::new()), |it| Ok(self.expr(it)?.conjuncts()))
    }

    fn item(&mut self, query: &'a Query, item: &'a FromItem, is_nullable: bool) -> Result<Rel> {
        let described = numbered(&query.range_table, item.entry())?;
        let (mut rel, mut entry) = match item {
            FromItem::Join(join) => {
                (with_stack(|| self.join(query, join, is_nullable))?, Entry::default())
            }
            FromItem::Entry(_) => self.entry(described)?,
        };
        if let (Rel::Extend { input, values }, false, true) =
            (&mut rel, is_nullable, query.group.is_empty())
            && matches!(item, FromItem::Entry(_))
            && matches!(described.source, EntrySource::Subquery(_) | EntrySource::Relation(_))
        {
            // Worked out where it is used, a value fails only the rows that reach it.
            let is_cheap = |value: &Scalar| {
                !value.is_volatile && !value.has_subquery && value.size <= MAX_COPIED_NODES
            };
            let cheap: Vec<_> = values.extract_if(.., |(_, value)| is_cheap(value)).collect();
            for column in &mut entry.columns {
                if let Some((_, value)) =
                    cheap.iter().find(|(known, _)| column.as_column() == Some(known))
                {
                    *column = value.clone().changed(|node| node.is_collation_explicit = false);
                }
            }
            rel = std::mem::take(&mut **input).extended(std::mem::take(values));
        }
        if is_nullable && (described.alias.is_some() || matches!(item, FromItem::Entry(_))) {
            let marker = Column::plain("is_there", self.boolean.clone());
            rel = rel.extended(vec![(marker.clone(), self.truth(true))]);
            entry.marker = Some(marker);
        }
        self.level(0)?.entries[item.entry() - 1] = Some(entry);
        Ok(rel)
    }

    fn join(&mut self, query: &'a Query, join: &'a JoinExpr, is_nullable: bool) -> Result<Rel> {
        use tree::JoinKind::*;
        let left =
            self.item(query, &join.left, is_nullable || matches!(join.kind, Right | Full))?;
        let right =
            self.item(query, &join.right, is_nullable || matches!(join.kind, Left | Full))?;
        let (conditions, is_lateral) = (
            self.conditions(&join.condition)?,
            query.range_table.iter().any(|entry| entry.is_lateral),
        );
        Ok(match join.kind {
            Inner => joined(left, JoinKind::Inner, right, conditions, is_lateral),
            Left => joined(left, JoinKind::Left, right, conditions, is_lateral),
            Right => right.joined(JoinKind::Left, left, conditions),
            Full => left.joined(JoinKind::Full, right, conditions),
        })
    }

    fn entry(&mut self, entry: &'a RangeTblEntry) -> Result<(Rel, Entry)> {
        let name = |index: usize| entry.names.columns.get(index).cloned().unwrap_or_default();
        let (rel, columns) = match &entry.source {
            EntrySource::Relation(relation) => return self.relation_entry(relation),
            EntrySource::Functions(functions) => return self.functions(functions),
            EntrySource::Subquery(query) => self.query(query)?.into_columns(name),
            EntrySource::Cte(cte) => self.cte(cte)?,
            EntrySource::TableFunc(function) => self.table_function(function, Rel::One)?,
            EntrySource::Values(rows) => {
                let rows = rows.iter().map(|row| self.exprs(row)).collect::<Result<Vec<_>>>()?;
                let column = |index: usize| {
                    let values: Vec<_> =
                        rows.iter().filter_map(|row| row.get(index).cloned()).collect();
                    let modifier = if values.iter().all(|it| it.modifier == values[0].modifier) {
                        values[0].modifier
                    } else {
                        -1
                    };
                    let any = Scalar::new(Kind::Coalesce, self.ty(values[0].ty.oid)?, values);
                    Ok(Column::new(&name(index), any.ty.clone(), modifier, any.collation))
                };
                let columns = (0..rows.first().map_or(0, Vec::len))
                    .map(column)
                    .collect::<Result<Vec<_>>>()?;
                (Rel::Expand { input: Rel::One.into(), columns: columns.clone(), rows }, columns)
            }
            EntrySource::Join(_) => return Err(malformed("a join has no sides")),
        };
        Ok((
            rel,
            Entry { columns: columns.iter().map(Column::scalar).collect(), ..Entry::default() },
        ))
    }

    fn relation_entry(&mut self, entry: &'a RelationEntry) -> Result<(Rel, Entry)> {
        let definitions = self.env.definitions.clone();
        let (class, fields) =
            (definitions.catalog.class(entry.relation)?, definitions.fields_of(entry.relation)?);
        if class.kind == RelationKind::View {
            let (rel, columns) = self
                .nested(Vec::new())?
                .query(&definitions.view(entry.relation)?)?
                .into_columns(|at| fields.get(at).map_or("", |it| &it.name).into());
            return Ok((
                rel,
                Entry { columns: columns.iter().map(Column::scalar).collect(), ..Entry::default() },
            ));
        }
        let own: Vec<_> = fields
            .iter()
            .map(|it| Column::new(&it.name, it.ty.clone(), it.modifier, it.collation))
            .collect();
        let value = |(column, field): (&Column, &Field)| {
            if field.is_dropped {
                Scalar::constant(Datum::Null, field.ty.clone())
            } else {
                column.scalar()
            }
        };
        let system_columns = SYSTEM_COLUMNS
            .iter()
            .filter(|(_, number, _)| *number != OID_COLUMN || class.has_oids)
            .map(|(name, number, ty)| Ok((Column::plain(name, self.env.ty(*ty)?), *number)))
            .collect::<Result<Vec<_>>>()?;
        let given = Entry {
            columns: own.iter().zip(&fields).map(value).collect(),
            system_columns: system_columns.clone(),
            ..Entry::default()
        };
        let (mut stored, mut computed) = (system_columns, Vec::new());
        for (column, attribute) in own
            .into_iter()
            .zip(definitions.catalog.attributes(class)?)
            .filter(|(_, it)| !it.is_dropped)
        {
            match attribute.generated {
                Generated::Virtual => {
                    computed.push((column.clone(), self.virtual_column(entry, &column, &given)?))
                }
                _ => stored.push((column, attribute.number)),
            }
        }
        let sample = entry
            .sample
            .as_ref()
            .map(|it| self.sample(it, given.system_columns[0].0.scalar()))
            .transpose()?;
        // A partitioned table has no rows of its own.
        let is_empty = (class.kind == RelationKind::PartitionedTable && !entry.has_children)
            .then(|| self.truth(false));
        let scan =
            Scan { relation: entry.relation, has_children: entry.has_children, columns: stored };
        Ok((
            Rel::Scan(scan.into())
                .filtered(is_empty.into_iter().chain(sample).collect())
                .extended(computed),
            given,
        ))
    }

    fn virtual_column(
        &self,
        entry: &RelationEntry,
        column: &Column,
        table: &Entry,
    ) -> Result<Scalar> {
        let (definitions, catalog) = (&self.env.definitions, &self.env.definitions.catalog);
        let defaults = definitions.records::<ColumnDefault>()?;
        let stored_for = |relation: Oid| {
            let attributes = catalog.attributes(catalog.class(relation).ok()?).ok()?;
            let number = attributes.iter().find(|it| it.name.as_str() == &*column.name)?.number;
            defaults
                .iter()
                .find(|it| (it.adrelid, it.adnum) == (relation, number))
                .map(|it| &it.adbin)
        };
        let stored = stored_for(entry.relation)
            .ok_or_else(|| malformed("a generated column has no expression"))?;
        if entry.has_children
            && catalog.family(entry.relation)?.iter().any(|it| stored_for(it.oid) != Some(stored))
        {
            let what = format_args!(
                "the virtual column {}, which a child table defines in another way,",
                column.name
            );
            return Ok(Scalar::failing(unsupported(what), column.ty.clone()));
        }
        let (expr, mut inner) = (definitions.tree::<Expr>(stored)?, self.nested(Vec::new())?);
        inner.level(0)?.entries = vec![Some(table.clone())];
        let value = inner.expr(&expr);
        drop(inner);
        value
    }

    fn functions(&mut self, entry: &'a FunctionEntry) -> Result<(Rel, Entry)> {
        let (mut calls, mut fields, mut columns) = (Vec::new(), Vec::new(), Vec::new());
        for function in &entry.calls {
            let defined = function.names.iter().zip(&function.types).zip(&function.modifiers).map(
                |((name, ty), modifier)| {
                    let mut field = Field::new(name, self.ty(*ty)?);
                    field.modifier = *modifier;
                    Ok(field)
                },
            );
            let defined = defined.collect::<Result<Vec<_>>>()?;
            let row_type = (!defined.is_empty())
                .then(|| self.env.definitions.row_type(defined))
                .transpose()?;
            let call = match &function.call {
                Expr::Func(call) => self.function_in_from(call, row_type.clone())?,
                other => self.expr(other)?,
            };
            let column = Column::like("function", &call);
            match row_type.as_ref().unwrap_or(&call.ty).fields() {
                None => columns.push(column.scalar()),
                Some(all) => {
                    for (index, field) in all.iter().enumerate().take(function.column_count) {
                        let value = self.field(column.scalar(), index, field.ty.clone());
                        fields.push((
                            Column::new(
                                &field.name,
                                field.ty.clone(),
                                field.modifier,
                                field.collation,
                            ),
                            value,
                        ));
                        columns.extend(fields.last().map(|(column, _)| column.scalar()));
                    }
                }
            }
            calls.push(SetCall { call, column });
        }
        let ordinality = entry
            .has_ordinality
            .then(|| self.env.ty(type_oid::INT8))
            .transpose()?
            .map(|ty| Column::plain("ordinality", ty));
        columns.extend(ordinality.iter().map(Column::scalar));
        let whole = if let ([only], None) = (&calls[..], &ordinality) {
            Some(only.column.scalar()).filter(|it| !it.ty.is_row())
        } else {
            None
        };
        Ok((
            Rel::Unnest { input: Rel::One.into(), calls, ordinality }.extended(fields),
            Entry { columns, whole, ..Entry::default() },
        ))
    }

    /// Runs `work` as if it stood in a query further out.
    pub(super) fn further_out<T>(
        &mut self,
        levels_up: usize,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let inner = self.levels.split_off(self.levels.len().saturating_sub(levels_up).max(1));
        let result = work(self);
        self.levels.extend(inner);
        result
    }

    pub(super) fn var(&mut self, var: &Var) -> Result<Scalar> {
        let level = self.level(var.levels_up)?;
        let described =
            level.query.map(|query| numbered(&query.range_table, var.entry)).transpose()?;
        let entry = numbered(&level.entries, var.entry)?
            .as_ref()
            .ok_or_else(|| malformed("it uses a table before it is there"))?;
        let join = described.and_then(|it| {
            if let EntrySource::Join(join) = &it.source { Some(join) } else { None }
        });
        match (var.column, join) {
            (..0, _) => match entry.system_columns.iter().find(|(_, number)| *number == var.column)
            {
                Some((column, _)) => Ok(column.scalar()),
                None => Ok(Scalar::failing(
                    unsupported("the system column cmin or cmax"),
                    self.ty(var.ty)?,
                )),
            },
            (1.., None) => numbered(&entry.columns, var.column as usize).cloned(),
            (1.., Some(join)) => {
                let value = numbered(&join.values, var.column as usize)?
                    .as_ref()
                    .ok_or_else(|| malformed("it uses a dropped column"))?;
                self.further_out(var.levels_up, |this| this.expr(value))
            }
            (0, _) => {
                let Entry { mut columns, whole, marker, .. } = entry.clone();
                let mut names = described.map(|it| it.names.columns.clone()).unwrap_or_default();
                if let Some(join) = join {
                    columns = self.further_out(var.levels_up, |this| {
                        this.exprs(join.values.iter().flatten())
                    })?;
                    names.retain(|name| !name.is_empty());
                }
                let row = whole.map_or_else(|| self.row(var.ty, &names, columns), Ok)?;
                let null = row.replaced(Kind::Const(Datum::Null), Vec::new());
                Ok(marker.map_or(row.clone(), |marker| {
                    row.replaced(Kind::Case, vec![marker.scalar(), row.clone(), null])
                }))
            }
        }
    }
}

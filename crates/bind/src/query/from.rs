//! `FROM`: its list, relations and subqueries.

use pgsluice_base::{ErrorInternals, Result};
use pgsluice_catalog::RelationKind;
use pgsluice_catalog::records::Attribute;
use pgsluice_format::Oid;
use pgsluice_tree::{EntrySource, FromItem, RelationEntry, TableSampleClause, with_stack};

use super::Role;
use crate::ast::{self, Sample, Source};
use crate::binder::Binder;
use crate::errors::{NO_OBJECT, UNSUPPORTED, WRONG_OBJECT, fail};
use crate::nodes::entry_reference;
use crate::place::Place;
use crate::scope::{Item, check_conflicts};
use crate::typing::oids::{FLOAT4, FLOAT8, INT8};

impl Binder<'_> {
    pub(super) fn range(&mut self, list: &[ast::FromItem]) -> Result<Vec<FromItem>> {
        let mut nodes = Vec::new();
        for item in list {
            let (node, items) = self.table(item)?;
            check_conflicts(&self.level.items, &items, item.at)?;
            self.level
                .items
                .extend(items.into_iter().map(|it| Item { is_lateral_only: true, ..it }));
            nodes.push(node);
        }
        self.level.items.iter_mut().for_each(|it| it.is_lateral_only = false);
        Ok(nodes)
    }

    /// With all that it lets names reach. The last of those stands for the whole.
    pub(super) fn table(&mut self, from: &ast::FromItem) -> Result<(FromItem, Vec<Item>)> {
        let item = match &from.source {
            Source::Join(join) => return with_stack(|| self.join(join, from)),
            Source::Relation { name, has_children, sample } => {
                self.relation(name, *has_children, sample.as_deref(), from)?
            }
            Source::Copied { name, listed } => self.copied(name, listed, from)?,
            Source::Subquery(select) => {
                let bound = self.laterally(from.is_lateral, Place::FromSubquery, |this| {
                    this.select(select, Role::Plain)
                })?;
                let source = EntrySource::Subquery(Box::new(bound.query));
                let item = self.level.add_entry(
                    source,
                    "unnamed_subquery",
                    from.alias.as_ref(),
                    bound.columns,
                    from.at,
                )?;
                self.level.entry_mut(item.entry).is_lateral = from.is_lateral;
                Item { name: item.name.filter(|_| from.alias.is_some()), ..item }
            }
            Source::Functions(functions) => {
                self.laterally(true, Place::FromFunction, |this| this.functions(functions, from))?
            }
            Source::JsonTable(table) => {
                self.laterally(true, Place::FromFunction, |this| this.json_table(table, from))?
            }
            Source::XmlTable => fail!(from.at, UNSUPPORTED, "XMLTABLE is not supported"),
        };
        self.count_nodes(item.columns.len() / 16)?;
        Ok((entry_reference(item.entry), vec![item]))
    }

    fn laterally<T>(
        &mut self,
        is_lateral: bool,
        place: Place,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.level.is_in_lateral = is_lateral;
        let result = self.in_place(place, bind);
        self.level.is_in_lateral = false;
        result
    }

    pub fn find_relation(&self, name: &[String], at: usize) -> Result<Option<Oid>> {
        let (definitions, (schema, last)) = (&self.env.definitions, self.split_name(name, at)?);
        let schemas = match schema {
            Some(schema) => definitions.schema_named(schema)?.into_iter().collect(),
            None => self.env.search_path()?,
        };
        schemas.iter().find_map(|it| definitions.relation_named(*it, last).transpose()).transpose()
    }

    fn relation(
        &mut self,
        name: &[String],
        has_children: bool,
        sample: Option<&Sample>,
        from: &ast::FromItem,
    ) -> Result<Item> {
        let (at, (schema, last)) = (from.at, self.split_name(name, from.at)?);
        let cte = if schema.is_none() { self.cte_reference(last, at)? } else { None };
        let (mut source, columns, kind) = if let Some((source, columns)) = cte {
            (source, columns, None)
        } else if let Some(relation) = self.find_relation(name, at)? {
            let kind = self.env.definitions.catalog.class(relation)?.kind;
            if matches!(
                kind,
                RelationKind::Index | RelationKind::PartitionedIndex | RelationKind::CompositeType
            ) {
                fail!(at, WRONG_OBJECT, "cannot open relation \"{last}\"");
            }
            (
                EntrySource::Relation(RelationEntry { relation, has_children, sample: None }),
                self.columns_of(relation)?,
                Some(kind),
            )
        } else if let Some(function) =
            if schema.is_none() { self.env.outside_view(last)? } else { None }
        {
            let (source, columns) = self.function_as_view(&function, at)?;
            (source, columns, None)
        } else {
            return Err(self.env.definitions.no_relation(schema, last).at_position(at));
        };
        match (sample, &mut source, kind) {
            (None, ..) => {}
            (
                Some(sample),
                EntrySource::Relation(entry),
                Some(
                    RelationKind::Table
                    | RelationKind::MaterializedView
                    | RelationKind::PartitionedTable,
                ),
            ) => {
                entry.sample =
                    Some(self.in_place(Place::FromFunction, |this| this.sample(sample))?);
            }
            _ => fail!(
                at,
                UNSUPPORTED,
                "TABLESAMPLE clause can only be applied to tables and materialized views"
            ),
        }
        self.level.add_entry(source, last, from.alias.as_ref(), columns, at)
    }

    /// `COPY` takes only what a plain table stores, and could be given back.
    fn copied(&mut self, name: &[String], listed: &[String], from: &ast::FromItem) -> Result<Item> {
        let (at, item) = (from.at, self.relation(name, false, None, from)?);
        let (table, catalog) = (self.split_name(name, at)?.1, &self.env.definitions.catalog);
        let Some(relation) = item.relation else {
            fail!(at, WRONG_OBJECT, "cannot copy from view \"{table}\"");
        };
        let refused = match catalog.class(relation)?.kind {
            RelationKind::Table | RelationKind::MaterializedView => None,
            RelationKind::View => Some("view"),
            RelationKind::PartitionedTable => Some("partitioned table"),
            RelationKind::ForeignTable => Some("foreign table"),
            RelationKind::Sequence => Some("sequence"),
            _ => Some("non-table relation"),
        };
        if let Some(kind) = refused {
            fail!(at, WRONG_OBJECT, "cannot copy from {kind} \"{table}\"");
        }
        let attributes = self.env.definitions.records::<Attribute>()?;
        let is_generated = |name: &str| {
            attributes.all(relation).iter().any(|it| it.attname == name && it.attgenerated != 0)
        };
        for (index, name) in listed.iter().enumerate() {
            if !item.columns.iter().any(|it| it.name == *name) {
                fail!(at, "42703", "column \"{name}\" of relation \"{table}\" does not exist");
            } else if is_generated(name) {
                fail!(at, "42P10", "column \"{name}\" is a generated column");
            } else if listed[..index].contains(name) {
                fail!(at, "42701", "column \"{name}\" specified more than once");
            }
        }
        let mut columns = item.columns.to_vec();
        columns.iter_mut().for_each(|it| it.is_hidden = is_generated(&it.name));
        Ok(Item { columns: columns.into(), ..item })
    }

    fn sample(&mut self, sample: &Sample) -> Result<TableSampleClause> {
        let (at, (schemas, name)) = (sample.at, self.search(&sample.method, sample.at)?);
        let all = self.env.definitions.functions_named(name)?;
        let Some(handler) = all
            .iter()
            .find(|it| schemas.contains(&it.pronamespace) && it.prosrc.starts_with("tsm_"))
        else {
            fail!(at, NO_OBJECT, "tablesample method {name} does not exist");
        };
        let ty = match handler.prosrc.as_str() {
            "tsm_bernoulli_handler" | "tsm_system_handler" => FLOAT4,
            "tsm_system_rows_handler" => INT8,
            _ => fail!(at, UNSUPPORTED, "tablesample method {name} is not supported"),
        };
        let [arg] = &sample.args[..] else {
            fail!(
                at,
                "2202H",
                "tablesample method {name} requires 1 argument, not {}",
                sample.args.len()
            )
        };
        let args = vec![self.expr(arg).and_then(|it| self.require(it, ty, "TABLESAMPLE"))?];
        let seed = sample
            .seed
            .as_ref()
            .map(|it| self.expr(it).and_then(|it| self.require(it, FLOAT8, "REPEATABLE")))
            .transpose()?;
        Ok(TableSampleClause { method: handler.oid, args, seed })
    }
}

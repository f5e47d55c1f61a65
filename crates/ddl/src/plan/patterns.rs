//! From the names and patterns that were typed to the objects that they mean.

use std::collections::HashSet;

use pgsluice_base::{Error, Result, remedy};
use pgsluice_catalog::records::{Class, Record};
use pgsluice_catalog::{Pattern, QualifiedName, Relation};
use pgsluice_format::Oid;

use crate::Request;
use crate::graph::{Filter, Graph, Kind};
use crate::model::Model;
use crate::quote::fits;

fn relations(model: &Model, request: &Request) -> Result<Vec<Relation>> {
    let lists = [&request.tables, &request.excluded_tables, &request.excluded_rows];
    if lists.iter().all(|list| list.is_empty()) && request.renames.is_empty() {
        return Ok(Vec::new());
    }
    Ok(model.catalog.relations()?.into_iter().filter(|relation| relation.kind.has_rows()).collect())
}

/// It also renames.
pub(super) fn resolve(model: &mut Model, request: &Request) -> Result<Filter> {
    let relations = relations(model, request)?;
    let tables = |patterns: &[String]| {
        let mut found = HashSet::new();
        for text in patterns {
            let matches = model.catalog.matching(&relations, &Pattern::parse(text)?, "table")?;
            found.extend(matches.iter().flat_map(|relation| model.family(relation.oid)));
        }
        Ok::<_, Error>(found)
    };
    let mut filter = Filter {
        tables: tables(&request.tables)?,
        excluded_tables: tables(&request.excluded_tables)?,
        excluded_rows: tables(&request.excluded_rows)?,
        schemas: schemas(model, &request.schemas)?,
        excluded_schemas: schemas(model, &request.excluded_schemas)?,
        with_dependents: request.with_dependents,
        is_data_only: request.is_data_only,
    };
    let mut renamed = HashSet::new();
    for (old, new) in &request.renames {
        let (old, new) = (Pattern::parse(old)?, Pattern::parse(new)?);
        let (Some(_), Some((schema, name))) = (old.exact(), new.exact()) else {
            return Err(Error::invalid("a table is renamed by its name, and not by a pattern")
                .with_hint("put double quotes around a name that has signs"));
        };
        if !fits(name) || !schema.is_none_or(fits) {
            return Err(Error::invalid("a name may have 63 bytes at most")
                .with_hint("choose a shorter one"));
        }
        let table = model.catalog.matching(&relations, &old, "table")?[0];
        let family = model.family(table.oid);
        if !family.iter().all(|member| renamed.insert(*member)) {
            return Err(Error::invalid(format_args!("{} would be renamed twice", table.name))
                .with_hint("partitions and children are renamed with their parent"));
        }
        filter.tables.extend(family);
        model.rename(table.oid, schema, name)?;
    }
    Ok(filter)
}

fn schemas(model: &Model, patterns: &[String]) -> Result<HashSet<Oid>> {
    let mut found = HashSet::new();
    for text in patterns {
        let pattern = Pattern::parse(text)?;
        if pattern.has_schema() {
            return Err(Error::invalid(format_args!("{text} is not a schema's name"))
                .with_hint("put double quotes around a name with a dot"));
        }
        let is_users = |oid: &Oid| !model.is_passed_over(*oid) && *oid != crate::model::PG_CATALOG;
        let named = |oid: Oid| {
            Some((
                oid,
                QualifiedName {
                    schema: "public".into(),
                    name: model.catalog.schema(oid).ok()?.clone(),
                },
            ))
        };
        let all: Vec<_> =
            model.schemas.iter().map(|it| it.oid).filter(is_users).filter_map(named).collect();
        let matches: Vec<_> =
            all.iter().filter(|it| pattern.matches_in_any_schema(&it.1)).map(|it| it.0).collect();
        if matches.is_empty() {
            let there_are = pgsluice_base::list_names(all.iter().map(|it| &it.1.name));
            return Err(Error::invalid(format_args!("no schema matches {text}"))
                .with_hint(format!("there are: {there_are}")));
        }
        found.extend(matches);
    }
    Ok(found)
}

/// A table that was named outright must be one that a dump can make.
pub(super) fn check_named(model: &Model, graph: &Graph<'_>, request: &Request) -> Result<()> {
    let relations = relations(model, request)?;
    for text in request.tables.iter().chain(request.renames.iter().map(|it| &it.0)) {
        let pattern = Pattern::parse(text)?;
        let relation = model.catalog.matching(&relations, &pattern, "table")?[0];
        let maker = graph.maker((Class::CLASS, relation.oid)).map(|at| &graph.nodes[at]);
        let whose = match maker {
            _ if pattern.has_wildcards() => continue,
            Some(node)
                if node.kind == Kind::Extension
                    && graph.step(Kind::Rows, relation.oid).is_none() =>
            {
                format!("the extension {}", node.name)
            }
            Some(_) => continue,
            None => "PostgreSQL itself".into(),
        };
        return Err(Error::invalid(format_args!(
            "{} is made by {whose}, and not by a dump",
            relation.name
        ))
        .with_hint(remedy!["export with ", (Table, text), " gives its rows"]));
    }
    Ok(())
}

//! A script that loads all that can be loaded, and says what the rows did not allow.

use pgsluice_base::{Error, ErrorInternals, Result};
use pgsluice_catalog::records::{Class, Constraint, Record};
use pgsluice_cluster::{ColumnInternals, RowInternals, ScanOptions, Table, TableInternals};
use pgsluice_format::Oid;

use super::Planner;
use super::guards::execute;
use crate::graph::{Graph, Kind};
use crate::model::{Model, NONE};
use crate::quote::{dollar_quoted, string, when};
use crate::{Request, Section};

const MAX_ROWS_SHOWN: usize = 1000;

/// Statements whose failure is a warning. `key` is a table, and the columns that must be unique in it.
pub(crate) fn attempt(
    label: &str,
    statements: &str,
    fallback: Option<&str>,
    key: Option<(String, String)>,
) -> String {
    let warn = |what: &str| {
        format!(
            "GET STACKED DIAGNOSTICS line = PG_EXCEPTION_DETAIL;\n    RAISE WARNING '% {what}: %', {}, SQLERRM USING DETAIL = line;\n",
            string(label)
        )
    };
    let mut body = format!("DECLARE line text; BEGIN\n{}EXCEPTION\n", execute(statements));
    if let Some((table, columns)) = key {
        let doubled = format!(
            "SELECT line FROM (SELECT ROW(t.*)::text, pg_catalog.count(*) OVER (PARTITION BY {columns}) FROM {table} AS t \
             WHERE ({columns}) IS NOT NULL) AS counted (line, n) WHERE n > 1 LIMIT {MAX_ROWS_SHOWN}"
        );
        let show = format!(
            "FOR line IN EXECUTE {} LOOP RAISE WARNING 'doubled row: %', line; END LOOP;",
            string(&doubled)
        );
        body += &format!("WHEN unique_violation THEN\n    {}    {show}\n", warn("is left out"));
    }
    if let Some(fallback) = fallback {
        let (marked, refused) = (warn("is NOT VALID"), warn("is left out"));
        body += &format!(
            "WHEN foreign_key_violation THEN\n    {marked}    BEGIN {}    EXCEPTION WHEN OTHERS THEN {refused}    END;\n",
            execute(fallback)
        );
    }
    format!(
        "DO {};\n",
        dollar_quoted(&format!("{body}WHEN OTHERS THEN\n    {}END", warn("is left out")))
    )
}

/// Without what it would take lost catalogs to name.
pub(super) fn possible(model: &Model, request: &Request) -> Request {
    let lacks_roles = model.classes.iter().any(|class| model.roles.find(class.relowner).is_none());
    if lacks_roles {
        let damage = Error::damaged("pg_authid lacks the owners of tables");
        let _ = model.catalog.storage.assume(damage, "the dump has no owners and no privileges");
    }
    Request {
        omits_owners: request.omits_owners || lacks_roles,
        omits_privileges: request.omits_privileges || lacks_roles,
        omits_tablespaces: request.omits_tablespaces || model.tablespaces.is_empty(),
        ..request.clone()
    }
}

/// The constrained columns that have lost a value. Finding them takes a scan.
pub(super) fn nulled_columns(model: &Model, graph: &Graph<'_>) -> Result<Vec<(Oid, String)>> {
    let catalog = &model.catalog;
    let losses = || catalog.storage.ledger.as_ref().map(|ledger| ledger.count());
    let of_table = |oid: Oid| {
        let has_checks = model.constraints_on(oid, NONE).any(|it| it.contype == b'c');
        let is_domain = |ty: Oid| model.types.find(ty).is_some_and(|it| it.typtype == b'd');
        let (before, table) = (losses(), Table::open(catalog, &catalog.relation(oid)?, false)?);
        let stored = table
            .columns()
            .iter()
            .filter_map(|it| Some((it.name(), model.column(oid, it.number()).ok()?)));
        let (names, bound): (Vec<_>, Vec<_>) =
            stored.filter(|(_, it)| it.attnotnull || has_checks || is_domain(it.atttypid)).unzip();
        let (mut scan, mut has_null) =
            (table.scan(ScanOptions::new().columns(names))?, vec![false; bound.len()]);
        while !bound.is_empty()
            && let Some(row) = scan.next_row()?
        {
            has_null.iter_mut().enumerate().for_each(|(at, it)| *it |= row.stored(at).is_none());
        }
        let nulled = bound.iter().zip(has_null).filter(|it| it.1 && losses() != before);
        Ok(Vec::from_iter(nulled.map(|(it, _)| (oid, it.attname.clone()))))
    };
    let tables =
        graph.nodes.iter().filter(|node| node.kind == Kind::Rows && graph.is_chosen(node.oid));
    // A table that cannot be read fails in its own turn.
    let nulled: Vec<_> =
        tables.flat_map(|node| of_table(node.oid).unwrap_or_else(|_: Error| Vec::new())).collect();
    for (table, column) in &nulled {
        let damage = Error::damaged("it may have lost values").in_column(column);
        let consequence = "it and its domain lose NOT NULL, and the checks on it are NOT VALID";
        catalog
            .storage
            .assume(damage.in_relation("table", model.relation_name(*table)?), consequence)?;
    }
    Ok(nulled)
}

impl Planner<'_> {
    /// Of all that comes after the rows. No block may make a subscription.
    pub(super) fn make_attempts(&mut self) {
        let model = self.model;
        let key = |(class, oid): (Oid, Oid)| {
            let index = match class {
                Constraint::CLASS => {
                    model.constraints.find(oid).filter(|it| it.contype != b'f')?.conindid
                }
                Class::CLASS => oid,
                _ => return None,
            };
            let index = model
                .indexes
                .find(index)
                .filter(|it| it.indisunique && it.indexprs.is_none() && it.indpred.is_none())?;
            let columns =
                model.column_list(index.indrelid, index.indkey.get(..index.indnkeyatts as usize)?);
            let only = when(model.classes.find(index.indrelid)?.relkind != b'p', "ONLY ");
            Some(format!("{only}{}", model.relation_name(index.indrelid).ok()?)).zip(columns.ok())
        };
        let late = self
            .plan
            .entries
            .iter_mut()
            .filter(|it| it.section == Section::PostData && it.description != "SUBSCRIPTION");
        for entry in late.filter(|it| !it.create.is_empty()) {
            let owner = entry.owner.take().map(|it| it.1).unwrap_or_default();
            let statements = format!("{}{owner}", entry.create);
            entry.create =
                attempt(&entry.label(), &statements, entry.fallback.as_deref(), key(entry.address));
        }
    }
}

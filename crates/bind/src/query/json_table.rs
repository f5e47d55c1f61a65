//! `JSON_TABLE`.

use std::collections::HashSet;

use pgsluice_base::Result;
use pgsluice_tree::{
    EntrySource, Expr, JsonExpr, JsonOperation, JsonTablePath, JsonTablePathScan, JsonTablePlan,
    JsonTableSiblingJoin, JsonWrapper, TableFunc, TableFuncKind, with_stack,
};

use super::MAX_COLUMNS;
use crate::ast::{self, JsonColumn, JsonQuery, JsonRows, JsonTable};
use crate::binder::Binder;
use crate::errors::{DUPLICATE_ALIAS, SYNTAX, TOO_MANY_COLUMNS, fail};
use crate::scope::{Column, Item};
use crate::typing::oids::{INT4, JSON, JSONB, JSONPATH};
use crate::walk::has_local_vars;

/// What has been found in the table's nested lists of columns.
struct Gathered<'a> {
    table: &'a JsonTable,
    names: HashSet<String>,
    unnamed_paths: usize,
    columns: Vec<Column>,
    values: Vec<Option<JsonExpr>>,
}

impl Gathered<'_> {
    fn claim(&mut self, name: &str, at: usize) -> Result<()> {
        if !self.names.insert(name.into()) {
            fail!(at, DUPLICATE_ALIAS, "duplicate JSON_TABLE column or path name: {name}");
        }
        Ok(())
    }
}

impl Binder<'_> {
    pub(super) fn json_table(&mut self, table: &JsonTable, from: &ast::FromItem) -> Result<Item> {
        let query = JsonQuery {
            operation: JsonOperation::Table,
            path: table.rows.path.clone(),
            output: None,
            wrapper: JsonWrapper::Unspecified,
            omits_quotes: None,
            on_empty: None,
            on_error: table.on_error.clone(),
        };
        let document = self.json_query(Some(&table.document), &table.passing, &query, None)?;
        let (passing, mut document) = (document.passing.clone(), Expr::Json(Box::new(document)));
        let is_lateral = from.is_lateral || has_local_vars(&mut document)?;
        let mut found = Gathered {
            table,
            names: HashSet::new(),
            unnamed_paths: 0,
            columns: Vec::new(),
            values: Vec::new(),
        };
        let plan = Some(self.json_rows(&table.rows, &mut found)?);
        if found.columns.len() > MAX_COLUMNS {
            fail!(
                from.at,
                TOO_MANY_COLUMNS,
                "functions in FROM can return at most {MAX_COLUMNS} columns"
            );
        }
        let (names, types, modifiers) =
            found.columns.iter().map(|it| (it.name.clone(), it.ty, it.modifier)).collect();
        let function = TableFunc {
            kind: TableFuncKind::Json,
            namespaces: Vec::new(),
            namespace_names: Vec::new(),
            document,
            row_path: None,
            names,
            types,
            modifiers,
            paths: Vec::new(),
            defaults: Vec::new(),
            values: found.values,
            passing,
            not_null: Vec::new(),
            ordinality: -1,
            plan,
        };
        let item = self.level.add_entry(
            EntrySource::TableFunc(Box::new(function)),
            "json_table",
            from.alias.as_ref(),
            found.columns,
            from.at,
        )?;
        self.level.entry_mut(item.entry).is_lateral = is_lateral;
        Ok(item)
    }

    /// A path's own columns come before those of the paths within it.
    fn json_rows(&mut self, rows: &JsonRows, found: &mut Gathered<'_>) -> Result<JsonTablePlan> {
        let name =
            rows.name.clone().unwrap_or_else(|| format!("json_table_path_{}", found.unnamed_paths));
        match &rows.name {
            Some(name) => found.claim(name, rows.path.at)?,
            None => found.unnamed_paths += 1,
        }
        let first = found.columns.len();
        for column in &rows.columns {
            let JsonColumn::Named { name, query, at } = column else { continue };
            found.claim(name, *at)?;
            let value =
                query.as_ref().map(|it| self.json_column(name, it, found.table)).transpose()?;
            if value.is_none() && found.values[first..].iter().any(Option::is_none) {
                fail!(*at, SYNTAX, "only one FOR ORDINALITY column is allowed");
            }
            let (ty, modifier) =
                value.as_ref().map_or((INT4, -1), |it| (it.returning.ty, it.returning.modifier));
            found.columns.push(self.new_column(name, ty, modifier)?);
            found.values.push(value);
        }
        let (first_column, last_column) = if found.columns.len() == first {
            (-1, -1)
        } else {
            (first as i32, found.columns.len() as i32 - 1)
        };
        let mut child = None;
        for column in &rows.columns {
            let JsonColumn::Nested(nested) = column else { continue };
            let right = with_stack(|| self.json_rows(nested, found))?;
            child = Some(match child {
                Some(left) => {
                    JsonTablePlan::Siblings(Box::new(JsonTableSiblingJoin { left, right }))
                }
                None => right,
            });
        }
        let Expr::Const(value) =
            self.expr(&rows.path).and_then(|it| self.implicitly(it, JSONPATH))?.expr
        else {
            fail!(rows.path.at, SYNTAX, "a path of JSON_TABLE must be a string constant");
        };
        Ok(JsonTablePlan::Path(Box::new(JsonTablePathScan {
            path: JsonTablePath { value: *value, name },
            child,
            first_column,
            last_column,
        })))
    }

    fn json_column(
        &mut self,
        name: &str,
        query: &JsonQuery,
        table: &JsonTable,
    ) -> Result<JsonExpr> {
        let mut query = query.clone();
        if let (JsonOperation::Value, Some(output)) = (query.operation, &query.output) {
            let ty = self.base(self.type_name(&output.ty)?.0)?;
            let is_structured =
                [JSON, JSONB].contains(&ty) || self.is_row(ty)? || self.element(ty)?.is_some();
            if is_structured
                || query.omits_quotes.is_some()
                || query.wrapper != JsonWrapper::Unspecified
            {
                query.operation = JsonOperation::Query;
            }
        }
        self.json_query(None, &table.passing, &query, Some(name))
    }
}

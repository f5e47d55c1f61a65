//! Functions in `FROM`, and the columns that they give.

use pgsluice_base::Result;
use pgsluice_catalog::records::Function;
use pgsluice_tree::{CoercionForm, EntrySource, Expr, FunctionEntry, RangeTblFunction};

use super::MAX_COLUMNS;
use crate::ast::{self, Call, ColumnDefinition, ExprKind, Functions};
use crate::binder::{Binder, Typed};
use crate::errors::{DUPLICATE_COLUMN, MISMATCH, SYNTAX, TOO_MANY_COLUMNS, UNSUPPORTED, fail};
use crate::nodes::call;
use crate::scope::{Column, Item};
use crate::typing::oids::{CSTRING, INT8, RECORD, RECORD_ARRAY, VOID};
use crate::typing::{modifier_of, output_parameters};
use crate::walk::{contains, has_local_vars};

/// `unnest(a, b)` stands for one call for each array.
fn separate_unnests(expr: &ast::Expr) -> Option<Vec<ast::Expr>> {
    let ExprKind::Call(call) = &*expr.kind else { return None };
    let is_plain = call.order.is_empty() && !call.is_distinct && !call.is_variadic;
    let single = |arg: &ast::Argument| {
        let call = Call {
            name: vec!["pg_catalog".into(), "unnest".into()],
            args: vec![arg.clone()],
            ..Call::default()
        };
        ast::Expr::new(ExprKind::Call(call), expr.at)
    };
    (is_plain && call.name == ["unnest"] && call.args.len() > 1)
        .then(|| call.args.iter().map(single).collect())
}

impl Binder<'_> {
    pub(super) fn functions(
        &mut self,
        functions: &Functions,
        from: &ast::FromItem,
    ) -> Result<Item> {
        let (at, mut calls) = (from.at, Vec::new());
        for (expr, definitions) in &functions.calls {
            let unnests = separate_unnests(expr).filter(|_| definitions.is_empty());
            for expr in unnests.as_deref().unwrap_or(std::slice::from_ref(expr)) {
                calls.push((
                    self.table_function(expr)?,
                    self.column_name(expr).to_owned(),
                    &definitions[..],
                ));
            }
        }
        match &mut calls[..] {
            _ if functions.columns.is_empty() => {}
            [(.., [_, ..])] => fail!(
                at,
                SYNTAX,
                "multiple column definition lists are not allowed for the same function"
            ),
            [_] if functions.has_ordinality => {
                fail!(at, SYNTAX, "WITH ORDINALITY cannot be used with a column definition list")
            }
            [(.., definitions)] => *definitions = &functions.columns,
            _ if functions.is_rows_from => fail!(
                at,
                SYNTAX,
                "ROWS FROM() with multiple functions cannot have a column definition list"
            ),
            _ => fail!(
                at,
                SYNTAX,
                "UNNEST() with multiple arguments cannot have a column definition list"
            ),
        }
        let (name, alias) = (calls[0].1.clone(), from.alias.as_ref().filter(|_| calls.len() == 1));
        let mut entry =
            FunctionEntry { calls: Vec::new(), has_ordinality: functions.has_ordinality };
        let (mut columns, mut is_lateral) = (Vec::new(), from.is_lateral);
        for (mut value, name, definitions) in calls {
            is_lateral |= has_local_vars(&mut value.expr)?;
            entry.calls.push(self.range_function(
                value,
                alias.map_or(&name, |it| &it.name),
                definitions,
                &mut columns,
            )?);
            if columns.len() > MAX_COLUMNS {
                fail!(
                    at,
                    TOO_MANY_COLUMNS,
                    "functions in FROM can return at most {MAX_COLUMNS} columns"
                );
            }
        }
        if functions.has_ordinality {
            columns.push(self.new_column("ordinality", INT8, -1)?);
        }
        let item = self.level.add_entry(
            EntrySource::Functions(entry),
            &name,
            from.alias.as_ref(),
            columns,
            at,
        )?;
        self.level.entry_mut(item.entry).is_lateral = is_lateral;
        Ok(item)
    }

    /// For a function that stands for a relation.
    pub(super) fn function_as_view(
        &mut self,
        function: &Function,
        at: usize,
    ) -> Result<(EntrySource, Vec<Column>)> {
        let (ty, mut columns) = (function.prorettype, Vec::new());
        let expr = Expr::Func(Box::new(call(function.oid, ty, CoercionForm::Call, Vec::new())));
        let calls = vec![self.range_function(
            Typed { expr, ty, at },
            &function.proname,
            &[],
            &mut columns,
        )?];
        Ok((EntrySource::Functions(FunctionEntry { calls, has_ordinality: false }), columns))
    }

    fn table_function(&mut self, expr: &ast::Expr) -> Result<Typed> {
        let outer = self.level.set_call_at;
        let mut value = self.expr(expr)?;
        if self.level.set_call_at != outer {
            let returns_set = |it: &Expr, depth| {
                depth == 0
                    && matches!(it, Expr::Func(it) if self.env.definitions.function(it.function).is_ok_and(|it| it.proretset))
            };
            let mut is_nested = self.level.set_call_at != Some(expr.at);
            if let Expr::Func(call) = &mut value.expr {
                for arg in &mut call.args {
                    is_nested |= contains(arg, returns_set)?;
                }
            }
            if is_nested {
                fail!(
                    expr.at,
                    UNSUPPORTED,
                    "set-returning functions must appear at top level of FROM"
                );
            }
        }
        Ok(value)
    }

    /// Appends its columns. `name` is that of a single one, unless an `OUT` parameter names it.
    fn range_function(
        &mut self,
        value: Typed,
        name: &str,
        definitions: &[ColumnDefinition],
        columns: &mut Vec<Column>,
    ) -> Result<RangeTblFunction> {
        let Typed { expr, ty, at } = value;
        let defined = self.defined_columns(definitions, at)?;
        let own = match (self.fields_of(&expr)?, defined.is_empty()) {
            (Some(fields), true) => fields,
            (Some(_), false) => {
                let what = if ty == RECORD {
                    "with OUT parameters"
                } else {
                    "returning a named composite type"
                };
                fail!(at, SYNTAX, "a column definition list is redundant for a function {what}")
            }
            (None, false) if ty == RECORD => defined.clone(),
            (None, false) => fail!(
                at,
                SYNTAX,
                "a column definition list is only allowed for functions returning \"record\""
            ),
            (None, true) if ty == RECORD => fail!(
                at,
                SYNTAX,
                "a column definition list is required for functions returning \"record\""
            ),
            _ if self.type_row(ty)?.typtype == b'p' && ![VOID, CSTRING].contains(&ty) => {
                fail!(
                    at,
                    MISMATCH,
                    "function \"{name}\" in FROM has unsupported return type {}",
                    self.shown(ty)
                )
            }
            _ => {
                let function = if let Expr::Func(it) = &expr {
                    Some(self.env.definitions.function(it.function)?)
                } else {
                    None
                };
                let outputs = function.as_deref().map(output_parameters).unwrap_or_default();
                vec![self.new_column(
                    outputs.first().map(|it| it.0).filter(|it| !it.is_empty()).unwrap_or(name),
                    ty,
                    modifier_of(&expr),
                )?]
            }
        };
        let column_count = own.len();
        columns.extend(own.into_iter().map(|it| Column { entry: 0, ..it }));
        let (names, types, modifiers, collations) =
            defined.into_iter().map(|it| (it.name, it.ty, it.modifier, it.collation)).collect();
        Ok(RangeTblFunction { call: expr, column_count, names, types, modifiers, collations })
    }

    fn defined_columns(&self, definitions: &[ColumnDefinition], at: usize) -> Result<Vec<Column>> {
        const MAX_DEFINED: usize = 1600;
        if definitions.len() > MAX_DEFINED {
            fail!(
                at,
                TOO_MANY_COLUMNS,
                "column definition lists can have at most {MAX_DEFINED} entries"
            );
        }
        let mut columns: Vec<Column> = Vec::new();
        for ColumnDefinition { name, ty: written, collation } in definitions {
            let (at, (ty, modifier)) = (written.at, self.type_name(written)?);
            if columns.iter().any(|it| it.name == *name) {
                fail!(at, DUPLICATE_COLUMN, "column name \"{name}\" specified more than once");
            } else if written.is_set {
                fail!(at, "42P16", "column \"{name}\" cannot be declared SETOF");
            } else if self.type_row(ty)?.typtype == b'p' && ![RECORD, RECORD_ARRAY].contains(&ty) {
                fail!(at, "42P16", "column \"{name}\" has pseudo-type {}", self.shown(ty));
            }
            let column = self.new_column(name, ty, modifier)?;
            let collation = collation
                .as_ref()
                .map_or(Ok(column.collation), |it| self.collation_for(ty, it, at))?;
            columns.push(Column { collation, ..column });
        }
        Ok(columns)
    }
}

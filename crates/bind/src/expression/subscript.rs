//! Fields of rows, and subscripts.

use pgsluice_base::{Error, Result};
use pgsluice_datum::MAX_DIMENSIONS;
use pgsluice_format::Oid;
use pgsluice_format::catalog::{ARRAY_SUBSCRIPT_HANDLER, RAW_ARRAY_SUBSCRIPT_HANDLER};
use pgsluice_tree::{CoercionForm, Expr, FieldSelect, SubscriptingRef};

use crate::ast::{self, Step};
use crate::binder::{Binder, Typed};
use crate::errors::{
    AMBIGUOUS_COLUMN, MISMATCH, NO_COLUMN, UNSUPPORTED, WRONG_OBJECT, error, fail,
};
use crate::scope::Column;
use crate::typing::oids::{INT2VECTOR, INT4, JSONB, OIDVECTOR, RECORD, TEXT, UNKNOWN};
use crate::typing::{Context, modifier_of};

impl Binder<'_> {
    pub(super) fn indirection(&mut self, arg: &ast::Expr, steps: &[Step]) -> Result<Typed> {
        let is_subscript = |step: &Step| matches!(step, Step::Index(_) | Step::Slice(..));
        let mut value = self.expr(arg)?;
        for run in steps.chunk_by(|a, b| is_subscript(a) && is_subscript(b)) {
            value = match run {
                [Step::Star] => {
                    fail!(arg.at, UNSUPPORTED, "row expansion via \"*\" is not supported here")
                }
                [Step::Field(name)] => {
                    let ty = value.ty;
                    self.field_or_call(value, name)?
                        .ok_or_else(|| self.no_field(ty, name, arg.at))?
                }
                _ => self.subscripts(value, run)?,
            };
        }
        Ok(value)
    }

    fn no_field(&self, ty: Oid, name: &str, at: usize) -> Error {
        match (self.is_row(ty), self.shown(ty)) {
            _ if ty == RECORD => error(
                at,
                NO_COLUMN,
                format_args!("could not identify column \"{name}\" in record data type"),
            ),
            (Ok(true), ty) => {
                error(at, NO_COLUMN, format_args!("column \"{name}\" not found in data type {ty}"))
            }
            (_, ty) => error(
                at,
                WRONG_OBJECT,
                format_args!(
                    "column notation .{name} applied to type {ty}, which is not a composite type"
                ),
            ),
        }
    }

    /// The columns of the entry whose whole row it is.
    fn entry_columns(&self, row: &Expr) -> Option<(std::rc::Rc<[Column]>, usize)> {
        let Expr::Var(var) = row else { return None };
        (var.column == 0)
            .then(|| (self.level_at(var.levels_up).columns[var.entry - 1].clone(), var.levels_up))
    }

    /// Gives the row back if it has no such field.
    pub(super) fn field(&mut self, row: Typed, name: &str) -> Result<Result<Typed, Typed>> {
        if let (Some((columns, up)), Expr::Var(var)) = (self.entry_columns(&row.expr), &row.expr) {
            let mut matches = columns.iter().filter(|it| it.name == name).cloned();
            let column = matches
                .next()
                .map_or_else(|| self.system_column(var.entry, up, name), |it| Ok(Some(it)))?;
            if matches.next().is_some() {
                fail!(row.at, AMBIGUOUS_COLUMN, "column reference \"{name}\" is ambiguous");
            }
            return Ok(column.map(|it| it.var(up, row.at)).ok_or(row));
        }
        let fields = self.fields_of(&row.expr)?.unwrap_or_default();
        Ok(match fields.iter().zip(1..).find(|(it, _)| it.name == name) {
            Some((field, number)) => Ok(select_field(row, field, number)),
            None => Err(row),
        })
    }

    pub(super) fn all_fields(&mut self, row: &Typed) -> Result<Vec<(String, Typed)>> {
        if let Some((columns, up)) = self.entry_columns(&row.expr) {
            self.count_nodes(columns.len())?;
            return Ok(columns
                .iter()
                .filter(|it| it.is_listed())
                .map(|it| (it.name.clone(), it.var(up, row.at)))
                .collect());
        }
        let Some(fields) = self.fields_of(&row.expr)? else {
            if row.ty == RECORD {
                fail!(row.at, WRONG_OBJECT, "record type has not been registered");
            }
            fail!(row.at, WRONG_OBJECT, "type {} is not composite", self.shown(row.ty));
        };
        let fields = fields.iter().zip(1..).filter(|(it, _)| !it.name.is_empty());
        fields
            .map(|(it, number)| {
                Ok((it.name.clone(), select_field(self.duplicate(row)?, it, number)))
            })
            .collect()
    }

    fn subscripts(&mut self, container: Typed, steps: &[Step]) -> Result<Typed> {
        let at = container.at;
        let (mut ty, modifier) = self.base_with(container.ty, modifier_of(&container.expr))?;
        let row = self.type_row(ty)?;
        if [INT2VECTOR, OIDVECTOR].contains(&ty) {
            ty = self.array_of(row.typelem, at)?;
        }
        let handler = match row.typsubscript {
            ARRAY_SUBSCRIPT_HANDLER | RAW_ARRAY_SUBSCRIPT_HANDLER => Some("array".to_owned()),
            other => self.env.definitions.find_function(other)?.map(|it| it.prosrc.clone()),
        };
        let Some(handler) = handler else {
            fail!(
                at,
                MISMATCH,
                "cannot subscript type {} because it does not support subscripting",
                self.shown(ty)
            );
        };
        let is_slice = steps.iter().any(|it| matches!(it, Step::Slice(..)));
        let mut node = SubscriptingRef {
            ty,
            modifier: -1,
            upper: Vec::new(),
            lower: Vec::new(),
            container: container.expr,
            assigned: None,
        };
        match (handler.as_str(), steps) {
            ("array", _) => {
                self.array_subscripts(&mut node, steps, is_slice, at)?;
                (node.ty, node.modifier) = (if is_slice { ty } else { row.typelem }, modifier);
            }
            ("jsonb_subscript_handler", _) => {
                for step in steps {
                    let Step::Index(index) = step else {
                        fail!(at, MISMATCH, "jsonb subscript does not support slices")
                    };
                    node.upper.push(Some(self.jsonb_subscript(index)?));
                }
                node.ty = JSONB;
            }
            ("hstore_subscript_handler", [Step::Index(key)]) => {
                node.upper.push(Some(self.subscript(
                    key,
                    TEXT,
                    "hstore subscript must have type text",
                )?));
                node.ty = TEXT;
            }
            ("hstore_subscript_handler", _) => {
                fail!(at, UNSUPPORTED, "hstore allows only one subscript")
            }
            _ => fail!(at, UNSUPPORTED, "subscripts of type {} are not supported", self.shown(ty)),
        }
        Ok(Typed { ty: node.ty, expr: Expr::Subscript(Box::new(node)), at })
    }

    fn array_subscripts(
        &mut self,
        node: &mut SubscriptingRef,
        steps: &[Step],
        is_slice: bool,
        at: usize,
    ) -> Result<()> {
        let bound = |this: &mut Self, it: &ast::Expr| {
            this.subscript(it, INT4, "array subscript must have type integer")
        };
        for step in steps {
            if let Step::Slice(lower, upper) = step {
                node.lower.push(lower.as_ref().map(|it| bound(self, it)).transpose()?);
                node.upper.push(upper.as_ref().map(|it| bound(self, it)).transpose()?);
            } else if let Step::Index(index) = step {
                node.lower.extend(is_slice.then(|| self.integer(1).map(Some)).transpose()?);
                node.upper.push(Some(bound(self, index)?));
            }
        }
        if steps.len() > MAX_DIMENSIONS {
            fail!(
                at,
                "54000",
                "number of array dimensions ({}) exceeds the maximum allowed ({MAX_DIMENSIONS})",
                steps.len()
            );
        }
        Ok(())
    }

    fn subscript(&mut self, index: &ast::Expr, ty: Oid, refusal: &str) -> Result<Expr> {
        let value = self.expr(index)?;
        if !self.can_coerce(value.ty, ty, Context::Assignment)? {
            fail!(index.at, MISMATCH, "{refusal}");
        }
        Ok(self.coerce(value, ty, -1, Context::Assignment, CoercionForm::ImplicitCast)?.expr)
    }

    fn jsonb_subscript(&mut self, index: &ast::Expr) -> Result<Expr> {
        let value = self.expr(index)?;
        let is_number =
            value.ty != UNKNOWN && self.can_coerce(value.ty, INT4, Context::Implicit)?;
        if is_number == self.can_coerce(value.ty, TEXT, Context::Implicit)? {
            let error = error(
                index.at,
                MISMATCH,
                format_args!("subscript type {} is not supported", self.shown(value.ty)),
            );
            return Err(
                error.with_hint("a jsonb subscript must be coercible to either integer or text")
            );
        }
        Ok(self.implicitly(value, if is_number { INT4 } else { TEXT })?.expr)
    }
}

fn select_field(row: Typed, field: &Column, number: i16) -> Typed {
    let node = FieldSelect { arg: row.expr, field: number, ty: field.ty, modifier: field.modifier };
    Typed { expr: Expr::FieldSelect(Box::new(node)), ty: field.ty, at: row.at }
}

//! SQL's own syntax for JSON, as calls of kernels that take its clauses as arguments.

use pgsluice_base::Result;
use pgsluice_datum::{Datum, Field};
use pgsluice_format::type_oid;
use pgsluice_tree::*;

use super::expressions::with_modifier;
use super::{Translator, malformed, unsupported};
use crate::{Column, Rel, Scalar, SetCall};

fn siblings<'a>(plan: &'a JsonTablePlan, scans: &mut Vec<&'a JsonTablePathScan>) {
    match plan {
        JsonTablePlan::Path(scan) => scans.push(scan),
        JsonTablePlan::Siblings(join) => with_stack(|| {
            siblings(&join.left, scans);
            siblings(&join.right, scans);
        }),
    }
}

impl<'a> Translator<'a> {
    pub(super) fn document_expr(&mut self, expr: &'a Expr) -> Result<Scalar> {
        match expr {
            Expr::JsonValue(it) => self.expr(it.formatted.as_ref().unwrap_or(&it.raw)),
            Expr::JsonConstructor(it) => self.json_constructor(it),
            Expr::JsonIs(it) => {
                let args = vec![
                    self.expr(&it.arg)?,
                    self.integer(it.item as i64)?,
                    self.truth(it.has_unique_keys),
                ];
                self.kernel_call("syntax:is_json", args, self.boolean.clone(), true)
            }
            Expr::Json(it) => {
                let mut args = self.json_input(it, &it.passing)?;
                self.json_query(it, &mut args)?;
                let ty = self.ty(it.returning.ty)?;
                let collation = ty.typcollation;
                let call = self.kernel_call("syntax:json_expression", args, ty, false)?;
                Ok(call.changed(|node| {
                    (node.modifier, node.collation, node.is_collation_explicit) =
                        (it.returning.modifier, collation, false);
                }))
            }
            _ => Err(malformed("it is not of SQL/JSON")),
        }
    }

    fn integer(&self, number: i64) -> Result<Scalar> {
        Ok(Scalar::constant(Datum::Int(number), self.env.ty(type_oid::INT4)?))
    }

    fn json_constructor(&mut self, expr: &'a JsonConstructorExpr) -> Result<Scalar> {
        use JsonConstructorKind::*;
        let is_jsonb = expr.returning.format.kind == JsonFormatKind::Jsonb;
        let document = self.env.ty(if is_jsonb { type_oid::JSONB } else { type_oid::JSON })?;
        let (omits_nulls, has_unique_keys) =
            (self.truth(expr.omits_nulls), self.truth(expr.has_unique_keys));
        let mut args = self.exprs(expr.call.iter().chain(&expr.args))?;
        let made = match expr.kind {
            Array => self.kernel_call(
                "syntax:json_array",
                [vec![omits_nulls], args].concat(),
                document,
                false,
            )?,
            Object => {
                let args = [vec![omits_nulls, has_unique_keys], args].concat();
                self.kernel_call("syntax:json_object", args, document, false)?
            }
            Scalar => self.kernel_call("syntax:json_scalar", args, document, true)?,
            Parse if expr.has_unique_keys => {
                self.kernel_call("syntax:json_unique", args, document, true)?
            }
            _ => args.pop().ok_or_else(|| malformed("a JSON constructor has no argument"))?,
        };
        let ty = self.ty(expr.returning.ty)?;
        if ty.oid.0 == type_oid::BYTEA {
            // The one encoding that is allowed is that of all text here.
            return Ok(self.relabeled(self.via_text(made, self.env.ty(type_oid::TEXT)?, -1), ty));
        } else if ty.typcategory == b'S' {
            // An explicit cast would cut what is too long.
            return Ok(self.via_text(made, ty, expr.returning.modifier));
        }
        Ok(with_modifier(self.cast(made, &ty, expr.returning.modifier)?, expr.returning.modifier))
    }

    /// The document, and the variables of `PASSING`.
    fn json_input(&mut self, expr: &'a JsonExpr, passing: &'a [Expr]) -> Result<Vec<Scalar>> {
        let count = passing.len().min(expr.passing_names.len());
        let mut args = vec![self.expr(&expr.document)?, self.integer(count as i64)?];
        for (name, value) in expr.passing_names.iter().zip(passing) {
            args.extend([
                Scalar::constant(Datum::text(name), self.env.ty(type_oid::TEXT)?),
                self.expr(value)?,
            ]);
        }
        Ok(args)
    }

    fn json_query(&mut self, expr: &'a JsonExpr, args: &mut Vec<Scalar>) -> Result<()> {
        args.extend([
            self.expr(&expr.path)?,
            self.integer(expr.operation as i64)?,
            self.integer(expr.wrapper as i64)?,
            self.truth(expr.omits_quotes),
            self.integer(expr.returning.modifier.into())?,
        ]);
        for behavior in [&expr.on_empty, &expr.on_error] {
            let kind = behavior.as_ref().map_or(JsonBehaviorKind::Null, |it| it.kind);
            let default = behavior.as_ref().and_then(|it| it.value.as_ref());
            let default = match default.filter(|_| kind == JsonBehaviorKind::Default) {
                // The kernel checks the domain, and only if the default is used.
                Some(Expr::CoerceToDomain(it)) if it.ty == expr.returning.ty => {
                    self.expr(&it.arg)?
                }
                Some(default) => self.expr(default)?,
                None => Scalar::constant(Datum::Null, self.boolean.clone()),
            };
            args.extend([self.integer(kind as i64)?, default]);
        }
        Ok(())
    }

    /// `JSON_TABLE`, for each row of `input`.
    pub(super) fn table_function(
        &mut self,
        table: &'a TableFunc,
        input: Rel,
    ) -> Result<(Rel, Vec<Column>)> {
        let (Expr::Json(source), Some(JsonTablePlan::Path(scan))) = (&table.document, &table.plan)
        else {
            return Err(unsupported("XMLTABLE"));
        };
        let mut args = self.json_input(source, &table.passing)?;
        args.push(
            self.truth(
                source.on_error.as_ref().is_none_or(|it| it.kind != JsonBehaviorKind::Error),
            ),
        );
        self.json_scan(table, scan, &mut args)?;
        let field = |((name, ty), modifier): ((&String, _), &i32)| {
            let mut field = Field::new(name, self.ty(ty)?);
            field.modifier = *modifier;
            Ok(field)
        };
        let described = table.names.iter().zip(table.types.iter().copied()).zip(&table.modifiers);
        let fields = described.map(field).collect::<Result<Vec<_>>>()?;
        let call = self.kernel_call(
            "syntax:json_table",
            args,
            self.env.definitions.row_type(fields.clone())?,
            false,
        )?;
        let row = Column::like("row", &call);
        let value = |(index, field): (usize, &Field)| {
            let column =
                Column::new(&field.name, field.ty.clone(), field.modifier, field.collation);
            (column, self.field(row.scalar(), index, field.ty.clone()))
        };
        let values: Vec<_> = fields.iter().enumerate().map(value).collect();
        let columns = values.iter().map(|(column, _)| column.clone()).collect();
        let rows = Rel::Unnest {
            input: input.into(),
            calls: vec![SetCall { call, column: row }],
            ordinality: None,
        };
        Ok((rows.extended(values), columns))
    }

    fn json_scan(
        &mut self,
        table: &'a TableFunc,
        scan: &'a JsonTablePathScan,
        args: &mut Vec<Scalar>,
    ) -> Result<()> {
        let own = (0..)
            .zip(&table.values)
            .filter(|(at, _)| (scan.first_column..=scan.last_column).contains(at));
        let path = Scalar::constant(
            self.env.constant(&scan.path.value)?,
            self.env.ty(type_oid::JSONPATH)?,
        );
        args.extend([path, self.integer(own.clone().count() as i64)?]);
        for (at, query) in own {
            args.extend([self.integer(at.into())?, self.truth(query.is_none())]);
            query.iter().try_for_each(|query| self.json_query(query, args))?;
        }
        let mut children = Vec::new();
        scan.child.iter().for_each(|child| siblings(child, &mut children));
        args.push(self.integer(children.len() as i64)?);
        children.into_iter().try_for_each(|child| with_stack(|| self.json_scan(table, child, args)))
    }
}

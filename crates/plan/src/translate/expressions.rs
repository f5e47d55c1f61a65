//! Each kind of expression.

use pgsluice_base::Result;
use pgsluice_datum::{Array, Datum, Field, Purpose, Record, Ty, error};
use pgsluice_format::catalog::DEFAULT_COLLATION;
use pgsluice_format::{Oid, type_oid};
use pgsluice_tree::*;

use super::{Translator, malformed, numbered, unsupported};
use crate::scalar::common_collation;
use crate::{Column, Kind, Scalar};

pub(super) fn with_modifier(scalar: Scalar, modifier: i32) -> Scalar {
    if scalar.modifier == modifier {
        scalar
    } else {
        scalar.changed(|node| node.modifier = modifier)
    }
}

impl<'a> Translator<'a> {
    pub(super) fn exprs(
        &mut self,
        exprs: impl IntoIterator<Item = &'a Expr>,
    ) -> Result<Vec<Scalar>> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    pub(super) fn expr(&mut self, expr: &'a Expr) -> Result<Scalar> {
        self.env.check_cancelled()?;
        let held =
            self.level(0)?.keys.iter().find(|(key, _)| *key == expr).map(|(_, held)| held.clone());
        held.map_or_else(|| with_stack(|| self.any_expr(expr)), Ok)
    }

    fn any_expr(&mut self, expr: &'a Expr) -> Result<Scalar> {
        let stray = || malformed("it has a placeholder for nothing");
        Ok(match expr {
            Expr::Var(var) => self.var(var)?,
            Expr::Const(it) => {
                let scalar = match self.env.constant(it) {
                    Ok(value) => Scalar::constant(value, self.ty(it.ty)?),
                    Err(error) => Scalar::failing(error, self.ty(it.ty)?),
                };
                scalar.changed(|node| (node.modifier, node.collation) = (it.modifier, it.collation))
            }
            Expr::Param(it) if it.kind == ParamKind::SubLink => {
                numbered(&self.subquery_outputs, it.id as usize)?.clone()
            }
            Expr::Param(it) => {
                let value = self.parameters.get((it.id as usize).wrapping_sub(1));
                value.cloned().ok_or_else(|| error!("42P02", "there is no parameter ${}", it.id))?
            }
            Expr::CaseTest(_) => self.case_value.clone().ok_or_else(stray)?,
            Expr::DomainValue(_) => self.domain_value.clone().ok_or_else(stray)?,
            Expr::Func(it) => self.function_expr(it)?,
            Expr::Op(it) => {
                let args = self.exprs(&it.args)?;
                let call = self.operator(it.operator, args, self.ty(it.ty)?)?;
                self.set_aside_if_set(self.env.definitions.operator(it.operator)?.oprcode, call)?
            }
            Expr::Distinct(it) => self.is_distinct(it)?,
            Expr::NullIf(it) => self.null_if(it)?,
            Expr::ScalarArrayOp(it) => self.any_or_all(it)?,
            Expr::RowCompare(it) => self.row_comparison(it)?,
            Expr::Bool(it) => match (it.operator.as_str(), self.exprs(&it.args)?) {
                ("and", args) => self.test(Kind::And, args),
                ("or", args) => self.test(Kind::Or, args),
                (_, args) => self.not(numbered(&args, 1)?.clone()),
            },
            Expr::BooleanTest(it) => {
                use BooleanTestKind::*;
                let arg = self.expr(&it.arg)?;
                let test = match it.kind {
                    True | NotTrue => self.test(Kind::Coalesce, vec![arg, self.truth(false)]),
                    False | NotFalse => {
                        self.test(Kind::Coalesce, vec![self.not(arg), self.truth(false)])
                    }
                    Unknown | NotUnknown => self.is_null(&arg),
                };
                if matches!(it.kind, True | False | Unknown) { test } else { self.not(test) }
            }
            Expr::NullTest(it) => self.null_test(it)?,
            Expr::Case(it) => self.case(it)?,
            Expr::Coalesce(it) => {
                let args = self.exprs(&it.args)?;
                self.choice(Kind::Coalesce, self.ty(it.ty)?, args)
            }
            Expr::MinMax(it) => self.extreme(it)?,
            Expr::Relabel(it) => {
                let arg = self.expr(&it.arg)?;
                with_modifier(self.relabeled(arg, self.ty(it.ty)?), it.modifier)
            }
            Expr::Collate(it) => {
                let arg = self.expr(&it.arg)?;
                let relabeled = self.folded(arg.replaced(Kind::Relabel, vec![arg.clone()]));
                relabeled.changed(|node| {
                    (node.collation, node.is_collation_explicit) = (it.collation, true)
                })
            }
            Expr::CoerceViaIo(it) => {
                let arg = self.expr(&it.arg)?;
                self.via_text(arg, self.ty(it.ty)?, -1)
            }
            Expr::CoerceToDomain(it) => {
                let (arg, domain) = (self.expr(&it.arg)?, self.ty(it.ty)?);
                let (checked, collation) = (self.checked(arg, &domain)?, domain.typcollation);
                let overrides = collation != DEFAULT_COLLATION && !checked.is_collation_explicit;
                if overrides { checked.changed(|node| node.collation = collation) } else { checked }
            }
            Expr::ArrayCoerce(it) => {
                let (array, ty) = (self.expr(&it.arg)?, self.ty(it.ty)?);
                let converted = self.with_local(element_column(&array)?, |this, element| {
                    let each =
                        this.with_case_value(element.scalar(), |this| this.expr(&it.element))?;
                    Ok(this.node(Kind::EachElement(element.clone()), ty, vec![array, each]))
                })?;
                with_modifier(converted, it.modifier)
            }
            Expr::Array(it) => self.array(it)?,
            Expr::Subscript(it) => self.subscript(it)?,
            Expr::Row(it) => {
                let args = self.exprs(&it.args)?;
                self.row(it.ty, &it.names, args)?
            }
            Expr::FieldSelect(it) => {
                let row = self.expr(&it.arg)?;
                with_modifier(
                    self.field(row, (it.field as usize).wrapping_sub(1), self.ty(it.ty)?),
                    it.modifier,
                )
            }
            Expr::ConvertRowtype(it) => {
                let row = self.expr(&it.arg)?;
                self.folded(Scalar::computed(
                    "convert_row",
                    self.ty(it.ty)?,
                    vec![row],
                    true,
                    |call, args| {
                        let row = Record::read(call, &args[0])?;
                        let value = |wanted: &Field| {
                            row.fields()
                                .find(|(it, _)| it.name == wanted.name && !wanted.is_dropped)
                                .map(|it| it.1.clone())
                        };
                        call.row(
                            call.site
                                .result
                                .fields()
                                .unwrap_or_default()
                                .iter()
                                .map(|it| value(it).unwrap_or_default())
                                .collect(),
                        )
                    },
                ))
            }
            Expr::SqlValue(it) => self.sql_value(it)?,
            Expr::SubLink(it) => self.sub_link(it)?,
            Expr::Aggref(it) => self.aggregate_expr(it)?,
            Expr::Window(it) => self.window_expr(it)?,
            Expr::Grouping(it) => {
                let column = Column::plain("grouping", self.env.ty(type_oid::INT4)?);
                self.level(it.levels_up)?.groupings.push((column.clone(), it.labels.clone()));
                column.scalar()
            }
            Expr::NamedArg(it) => self.expr(&it.arg)?,
            Expr::Json(_) | Expr::JsonConstructor(_) | Expr::JsonIs(_) | Expr::JsonValue(_) => {
                self.document_expr(expr)?
            }
            Expr::Xml(_) => {
                Scalar::failing(unsupported("XML"), self.ty(expr.ty().unwrap_or_default())?)
            }
            Expr::Default(_) | Expr::FieldStore(_) | Expr::MergeAction(_) => {
                return Err(unsupported("an expression that writes"));
            }
        })
    }

    pub(super) fn relabeled(&self, arg: Scalar, ty: Ty) -> Scalar {
        match arg.ty.repr {
            // An anonymous row keeps what is known of its fields.
            _ if arg.ty.oid == ty.oid => arg,
            same if same == ty.repr => self.node(Kind::Relabel, ty, vec![arg]),
            other => {
                self.folded(Scalar::computed("relabel", ty, vec![arg], true, move |call, args| {
                    args[0].with_stored(other, |bytes| Datum::from_stored(&call.site.result, bytes))
                }))
            }
        }
    }

    pub(super) fn via_text(&self, arg: Scalar, ty: Ty, modifier: i32) -> Scalar {
        let name =
            format!("cast{}", if modifier < 0 { String::new() } else { format!("({modifier})") });
        let cast = Scalar::computed(name, ty, vec![arg], true, move |call, args| {
            call.input(&call.site.result, &call.output(call.argument_type(0)?, &args[0])?, modifier)
        });
        with_modifier(self.folded(cast), modifier)
    }

    pub(super) fn with_case_value<T>(
        &mut self,
        value: Scalar,
        work: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let outer = self.case_value.replace(value);
        let result = work(self);
        self.case_value = outer;
        result
    }

    /// It has its results' modifier if they agree.
    pub(super) fn choice(&self, kind: Kind, ty: Ty, args: Vec<Scalar>) -> Scalar {
        let is_result = |(index, _): &(usize, &Scalar)| {
            kind != Kind::Case || index % 2 == 1 || index + 1 == args.len()
        };
        let modifiers = args
            .iter()
            .enumerate()
            .filter(is_result)
            .map(|(_, it)| if it.ty == ty { it.modifier } else { -1 });
        let modifier = modifiers.reduce(|a, b| if a == b { a } else { -1 }).unwrap_or(-1);
        with_modifier(self.node(kind, ty, args), modifier)
    }

    fn case(&mut self, case: &'a CaseExpr) -> Result<Scalar> {
        let arms = |this: &mut Self| {
            let args = this.exprs(
                case.arms
                    .iter()
                    .flat_map(|arm| [&arm.condition, &arm.result])
                    .chain([&case.otherwise]),
            )?;
            Ok(this.choice(Kind::Case, this.ty(case.ty)?, args))
        };
        let Some(arg) = &case.arg else { return arms(self) };
        let value = self.expr(arg)?;
        self.with_value(value, |this, value| this.with_case_value(value, arms))
    }

    fn null_test(&mut self, test: &'a NullTest) -> Result<Scalar> {
        let (arg, wants_null) = (self.expr(&test.arg)?, test.kind == NullTestKind::IsNull);
        if !test.tests_fields {
            return Ok(if wants_null { self.is_null(&arg) } else { self.not(self.is_null(&arg)) });
        }
        let name = if wants_null { "all_fields_null" } else { "no_field_null" };
        Ok(self.folded(Scalar::computed(
            name,
            self.boolean.clone(),
            vec![arg],
            false,
            move |call, args| {
                Ok(Datum::Bool(match &args[0] {
                    Datum::Null => wants_null,
                    row => Record::read(call, row)?
                        .fields()
                        .all(|(_, value)| value.is_null() == wants_null),
                }))
            },
        )))
    }

    fn extreme(&mut self, expr: &'a MinMaxExpr) -> Result<Scalar> {
        let (args, is_greatest) = (self.exprs(&expr.args)?, expr.which == Extreme::Greatest);
        let collation = common_collation(&args).unwrap_or_default().0;
        let name = if is_greatest { "greatest" } else { "least" };
        Ok(self.folded(Scalar::computed(
            name,
            self.ty(expr.ty)?,
            args,
            false,
            move |call, args| {
                let mut best = &Datum::Null;
                for value in args.iter().filter(|it| !it.is_null()) {
                    let [low, high] = if is_greatest { [best, value] } else { [value, best] };
                    if best.is_null()
                        || call
                            .compare(&call.site.result, collation, Purpose::Order, low, high)?
                            .is_lt()
                    {
                        best = value;
                    }
                }
                Ok(best.clone())
            },
        )))
    }

    fn array(&mut self, expr: &'a ArrayExpr) -> Result<Scalar> {
        let (args, ty, stacks) =
            (self.exprs(&expr.elements)?, self.ty(expr.ty)?, expr.is_multidimensional);
        let element =
            ty.element().ok_or_else(|| malformed("an array is of no array type"))?.clone();
        Ok(self.folded(Scalar::computed(
            "array",
            ty,
            args,
            false,
            move |call, args| match stacks {
                true => Array::stack(call, element.clone(), args)?.to_datum(),
                false => Array::list(element.clone(), args.to_vec()).to_datum(),
            },
        )))
    }

    fn subscript(&mut self, expr: &'a SubscriptingRef) -> Result<Scalar> {
        let (container, ty) = (self.expr(&expr.container)?, self.ty(expr.ty)?);
        let (base, is_slice) = (container.ty.base().clone(), !expr.lower.is_empty());
        let mut args = vec![container];
        for (index, upper) in expr.upper.iter().enumerate() {
            for bound in expr.lower.get(index).into_iter().chain([upper]) {
                args.push(bound.as_ref().map_or(Ok(self.truth(true)), |bound| self.expr(bound))?);
            }
        }
        let kernel = match base.element() {
            Some(_) if is_slice => "slice:array".to_owned(),
            Some(_) => "subscript:array".to_owned(),
            // Such as `name` and `point`, whose elements lie side by side and count from 0.
            None if base.typlen > 0 && !is_slice && args.len() == 2 => {
                return Ok(self.folded(Scalar::computed(
                    "element",
                    ty,
                    args,
                    true,
                    move |call, args| {
                        let (element, index) = (
                            &call.site.result,
                            usize::try_from(args[1].int()?).unwrap_or(usize::MAX),
                        );
                        args[0].with_stored(base.repr, |bytes| {
                            let found = bytes.chunks(element.typlen.max(1) as usize).nth(index);
                            found
                                .map_or(Ok(Datum::Null), |bytes| Datum::from_stored(element, bytes))
                        })
                    },
                )));
            }
            None => format!("subscript:{}", base.typname),
        };
        Ok(with_modifier(self.kernel_call(&kernel, args, ty, true)?, expr.modifier))
    }

    /// `values` may have those of dropped fields, or lack them.
    pub(super) fn row(&self, ty: Oid, names: &[String], values: Vec<Scalar>) -> Result<Scalar> {
        let ty = match ty.0 {
            type_oid::RECORD => {
                let field = |(index, value): (usize, &Scalar)| {
                    let name =
                        names.get(index).cloned().unwrap_or_else(|| format!("f{}", index + 1));
                    let mut field = Field::new(name, self.ty(value.ty.oid)?);
                    (field.modifier, field.collation) = (value.modifier, value.collation);
                    Ok(field)
                };
                self.env
                    .definitions
                    .row_type(values.iter().enumerate().map(field).collect::<Result<_>>()?)?
            }
            _ => self.ty(ty)?,
        };
        Ok(self.folded(Scalar::computed("row", ty, values, false, |call, args| {
            let (fields, mut given) = (call.site.result.fields().unwrap_or_default(), args.iter());
            let live_count = fields.iter().filter(|it| !it.is_dropped).count();
            let value = |field: &Field| {
                let value =
                    (!field.is_dropped || args.len() > live_count).then(|| given.next()).flatten();
                value.filter(|_| !field.is_dropped).cloned().unwrap_or_default()
            };
            call.row(fields.iter().map(value).collect())
        })))
    }

    pub(super) fn field(&self, row: Scalar, index: usize, ty: Ty) -> Scalar {
        let known = row
            .ty
            .fields()
            .and_then(|fields| fields.get(index))
            .map(|it| (it.modifier, it.collation));
        let field = Scalar::computed(
            format!("field{}", index.wrapping_add(1)),
            ty,
            vec![row],
            true,
            move |call, args| {
                let (mut row, wanted) = (Record::read(call, &args[0])?, &call.site.result);
                match row.ty.fields().and_then(|fields| fields.get(index)) {
                    Some(field)
                        if field.is_dropped
                            || field.ty.oid == wanted.oid
                            || field.ty.is(type_oid::UNKNOWN) && wanted.is_plain_text() =>
                    {
                        Ok(row.values.swap_remove(index))
                    }
                    _ => Err(error!(
                        "42804",
                        "function return row and query-specified return row do not match"
                    )),
                }
            },
        );
        self.folded(field)
            .changed(|node| (node.modifier, node.collation) = known.unwrap_or((-1, node.collation)))
    }

    fn sql_value(&mut self, expr: &SqlValueFunction) -> Result<Scalar> {
        use SqlValueKind::*;
        let ty = self.ty(expr.ty)?;
        let text = match expr.kind {
            CurrentRole | CurrentUser | User | SessionUser => {
                Some(self.env.setting("session_authorization").to_owned())
            }
            CurrentCatalog => Some(self.env.definitions.catalog.name().to_owned()),
            CurrentSchema => {
                let first = self
                    .env
                    .listed_schemas()?
                    .first()
                    .map(|it| self.env.definitions.catalog.schema(*it))
                    .transpose()?;
                first.map(|name| name.as_str().to_owned())
            }
            _ => {
                let now = Datum::Int(self.env.transaction_start)
                    .to_constant(&*self.env.ty(type_oid::TIMESTAMPTZ)?, -1)?;
                let cast = pgsluice_bind::coerce(
                    &self.env,
                    Expr::Const(now.into()),
                    expr.ty,
                    expr.modifier,
                )?;
                return self.nested(Vec::new())?.expr(&cast);
            }
        };
        Ok(Scalar::constant(text.map(Datum::text).unwrap_or_default(), ty))
    }
}

/// For each element of this array.
pub(super) fn element_column(array: &Scalar) -> Result<Column> {
    let element = array
        .ty
        .element()
        .ok_or_else(|| unsupported(format_args!("taking {} as an array", array.ty)))?;
    Ok(Column::new("element", element.clone(), -1, array.collation))
}

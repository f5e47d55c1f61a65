//! Scalar expressions, and the parentheses between them.

use pgsluice_bind::expr_type;
use pgsluice_datum::prelude::*;
use pgsluice_ddl::trees::{Conversion, conversion, sql_value, uncast};
use pgsluice_tree::*;

use super::columns::item;
use super::pieces::*;
use super::{HALF_STEP, Outputs, Writer, malformed, numbered, operator_name, type_of};
use crate::catalogs::keywords::literal;
use crate::catalogs::{NONE, when};

/// Whether a constant is written with its type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::catalogs) enum Label {
    Never,
    IfNeeded,
    Always,
}

/// Whether the grammar takes it where it wants a function's call.
pub(in crate::catalogs) fn looks_like_call(expr: &Expr) -> bool {
    match expr {
        Expr::Func(_) => conversion(expr).is_none(),
        _ => matches!(
            expr,
            Expr::NullIf(_)
                | Expr::Coalesce(_)
                | Expr::MinMax(_)
                | Expr::SqlValue(_)
                | Expr::Xml(_)
                | Expr::Json(_)
        ),
    }
}

fn pair(args: &[Expr]) -> Result<(&Expr, &Expr)> {
    if let [left, right] = args {
        Ok((left, right))
    } else {
        Err(malformed("an operand is missing"))
    }
}

/// An operand, which gets parentheses where the style leaves out its own and it needs some.
pub(super) fn operand<'t>(expr: &'t Expr, parent: &'t Expr, shows_casts: bool) -> impl Piece<'t> {
    with(move |writer| {
        let is_enclosed = writer.style.is_terse && !writer.stands_alone(expr, parent)?;
        writer.put(enclosed(is_enclosed, with(|writer| writer.expression(expr, shows_casts))))
    })
}

/// In parentheses, unless the style leaves them to the parent.
pub(super) fn operation<'t>(piece: impl Piece<'t>) -> impl Piece<'t> {
    with(|writer| writer.put(enclosed(!writer.style.is_terse, piece)))
}

impl<'t> Writer<'t> {
    fn sign(&self, operator: Oid, left: Option<&Expr>, right: &Expr) -> Result<String> {
        let types = left.into_iter().chain([right]).map(|it| type_of(self.env, it));
        operator_name(self.env, operator, &types.collect::<Result<Vec<_>>>()?)
    }

    /// Only arithmetic has one: the higher, the tighter.
    fn precedence(&self, op: &OpExpr) -> Result<Option<u8>> {
        let [left, right] = &op.args[..] else { return Ok(None) };
        Ok(match self.sign(op.operator, Some(left), right)?.as_str() {
            "+" | "-" => Some(1),
            "*" | "/" | "%" => Some(2),
            _ => None,
        })
    }

    fn stands_alone(&self, expr: &Expr, parent: &Expr) -> Result<bool> {
        Ok(match (expr, parent) {
            (Expr::Func(_), _) => true,
            (Expr::Op(inner), Expr::Op(outer)) => {
                self.precedence(inner)?.zip(self.precedence(outer)?).is_some_and(|(own, above)| {
                    own > above
                        || own == above
                            && outer.args.first().is_some_and(|left| std::ptr::eq(left, expr))
                })
            }
            (Expr::Bool(inner), Expr::Bool(outer)) => {
                outer.operator == "or" || outer.operator == "and" && inner.operator != "or"
            }
            (
                Expr::Op(_)
                | Expr::SubLink(_)
                | Expr::NullTest(_)
                | Expr::BooleanTest(_)
                | Expr::Distinct(_)
                | Expr::JsonIs(_),
                _,
            ) => {
                matches!(parent, Expr::Bool(_))
            }
            (
                Expr::Bool(_)
                | Expr::ScalarArrayOp(_)
                | Expr::RowCompare(_)
                | Expr::Collate(_)
                | Expr::NamedArg(_)
                | Expr::CaseTest(_),
                _,
            ) => false,
            (Expr::JsonValue(it), _) => with_stack(|| self.stands_alone(&it.raw, expr))?,
            _ => conversion(expr)
                .map_or(Ok(true), |cast| with_stack(|| self.stands_alone(cast.arg, expr)))?,
        })
    }

    pub(super) fn expression(&mut self, expr: &'t Expr, shows_casts: bool) -> Result<()> {
        self.env.check_cancelled()?;
        with_stack(|| match conversion(expr) {
            Some(cast) => self.cast(expr, &cast, shows_casts),
            None => self.uncast_expression(expr, shows_casts),
        })
    }

    fn cast(&mut self, expr: &'t Expr, cast: &Conversion<'t>, shows_casts: bool) -> Result<()> {
        match (expr, cast.arg) {
            (Expr::CoerceToDomain(_), arg) if cast.is_implicit && !shows_casts => {
                return self.put(Hidden(arg));
            }
            (_, arg) if cast.is_implicit && !shows_casts => {
                return self.put(operand(arg, expr, false));
            }
            (_, Expr::Const(it)) if it.ty == cast.ty && it.modifier == -1 => {
                self.constant(it, Label::Never)?
            }
            (_, arg) => self.put(operation(operand(arg, expr, false)))?,
        }
        self.put(("::", TypeName(cast.ty, cast.modifier)))
    }

    fn uncast_expression(&mut self, expr: &'t Expr, shows_casts: bool) -> Result<()> {
        let shown = |arg: &'t Expr| operand(arg, expr, true);
        let likewise = |arg: &'t Expr| with(move |writer| writer.expression(arg, shows_casts));
        match expr {
            Expr::Var(var) => self.var(var, false),
            Expr::Const(constant) => self.constant(constant, Label::IfNeeded),
            Expr::Param(param) => self.parameter(param),
            Expr::Func(call) => self.function(expr, call),
            Expr::Aggref(call) => self.aggregate(call, None),
            Expr::Window(call) => self.window_function(call, None),
            Expr::NamedArg(it) => self.put((Name(&it.name), " => ", likewise(&it.arg))),
            Expr::Grouping(it) => self.put(("GROUPING(", operands(&it.args), ")")),
            Expr::MergeAction(_) => self.put("MERGE_ACTION()"),
            Expr::Op(it) => {
                let (right, left) =
                    it.args.split_last().ok_or_else(|| malformed("an operand is missing"))?;
                let sign = self.sign(it.operator, left.first(), right)?;
                self.put(operation((
                    left.first().map(|it| (shown(it), " ")),
                    sign,
                    " ",
                    shown(right),
                )))
            }
            Expr::Distinct(it) => {
                self.put(operation(joined(" IS DISTINCT FROM ", it.args.iter().map(shown))))
            }
            Expr::NullIf(it) => self.put(("NULLIF(", operands(&it.args), ")")),
            Expr::ScalarArrayOp(it) => self.any_or_all(expr, it),
            Expr::Bool(it) => {
                let args = it.args.iter().map(|arg| operand(arg, expr, false));
                let word = if it.operator == "or" { " OR " } else { " AND " };
                self.put(operation((when(it.operator == "not", "NOT "), joined(word, args))))
            }
            Expr::SubLink(it) => self.sublink(it),
            Expr::Subscript(it) if it.assigned.is_none() => {
                let is_enclosed = !matches!(it.container, Expr::Var(_) | Expr::FieldSelect(_));
                self.put((enclosed(is_enclosed, likewise(&it.container)), subscripts(it)))
            }
            Expr::FieldSelect(it) => {
                let is_enclosed = !matches!(it.arg, Expr::Subscript(_) | Expr::FieldSelect(_));
                self.put((
                    enclosed(is_enclosed, Shown(&it.arg)),
                    ".",
                    Name(&self.field_name(&it.arg, it.field)?),
                ))
            }
            Expr::Collate(it) => {
                self.put(operation((operand(&it.arg, expr, shows_casts), Collate(it.collation))))
            }
            Expr::Case(it) => self.case(it),
            Expr::Array(it) => self.put((
                "ARRAY[",
                operands(&it.elements),
                "]",
                it.elements.is_empty().then_some(("::", TypeName(it.ty, -1))),
            )),
            Expr::Row(it) => self.row(it),
            Expr::RowCompare(it) => {
                let sign = self.sign(
                    *numbered(&it.operators, 1)?,
                    it.left.first(),
                    numbered(&it.right, 1)?,
                )?;
                let row = |fields: &'t [Expr]| {
                    ("ROW(", commas(fields.iter().map(|it| item(it, true))), ")")
                };
                self.put(("(", row(&it.left), " ", sign, " ", row(&it.right), ")"))
            }
            Expr::Coalesce(it) => self.put(("COALESCE(", operands(&it.args), ")")),
            Expr::MinMax(it) => {
                self.put((["GREATEST(", "LEAST("][it.which as usize], operands(&it.args), ")"))
            }
            Expr::SqlValue(it) => self.put(sql_value(it)),
            Expr::NullTest(it) => {
                let is_whole_row = !it.tests_fields
                    && self.env.definitions.ty(type_of(self.env, &it.arg)?)?.is_row();
                let tests = [
                    [" IS NULL", " IS NOT NULL"],
                    [" IS NOT DISTINCT FROM NULL", " IS DISTINCT FROM NULL"],
                ];
                self.put(operation((
                    shown(&it.arg),
                    tests[usize::from(is_whole_row)][it.kind as usize],
                )))
            }
            Expr::BooleanTest(it) => {
                let tests = ["TRUE", "NOT TRUE", "FALSE", "NOT FALSE", "UNKNOWN", "NOT UNKNOWN"];
                self.put(operation((
                    operand(&it.arg, expr, false),
                    " IS ",
                    tests[it.kind as usize],
                )))
            }
            Expr::DomainValue(_) => self.put("VALUE"),
            Expr::Default(_) => self.put("DEFAULT"),
            Expr::Xml(it) => self.xml(it),
            Expr::Json(it) => self.json_query(it, shows_casts),
            Expr::JsonConstructor(it) => self.json_constructor(it),
            Expr::JsonValue(it) => {
                self.put((Hidden(&it.raw), super::documents::json_format(&it.format)))
            }
            Expr::JsonIs(it) => {
                let kind = ["", " OBJECT", " ARRAY", " SCALAR"][it.item as usize];
                self.put(operation((
                    shown(&it.arg),
                    " IS JSON",
                    kind,
                    when(it.has_unique_keys, " WITH UNIQUE KEYS"),
                )))
            }
            Expr::CaseTest(_) => self.put("CASE_TEST_EXPR"),
            _ => Err(error!(
                "0A000",
                "an assignment to a field or an element cannot be shown within an expression"
            )),
        }
    }

    pub(super) fn constant_text(&self, constant: &Const) -> Result<Option<String>> {
        let value = self.env.constant(constant)?;
        (!value.is_null())
            .then(|| self.env.output(&self.env.definitions.ty(constant.ty)?, &value))
            .transpose()
    }

    pub(in crate::catalogs) fn constant(&mut self, constant: &Const, label: Label) -> Result<()> {
        use type_oid::{BOOL, INT4, NUMERIC, UNKNOWN};
        let is_unsigned = |text: &str| text.starts_with(|first: char| first.is_ascii_digit());
        let (text, needs_type) = match (constant.ty.0, self.constant_text(constant)?) {
            (_, None) => ("NULL".into(), true),
            (BOOL, Some(text)) => ((text == "t").to_string(), false),
            (INT4, Some(text)) if is_unsigned(&text) => (text, false),
            (NUMERIC, Some(text)) if is_unsigned(&text) && text.contains('.') => {
                (text, constant.modifier >= 0)
            }
            (ty, Some(text)) => (literal(self.env, &text), ty != UNKNOWN),
        };
        if label == Label::Never {
            return self.put(text);
        }
        let ty = (needs_type || label == Label::Always)
            .then_some(("::", TypeName(constant.ty, constant.modifier)));
        self.put((text, ty, unusual_collation(constant.collation, constant.ty)))
    }

    fn any_or_all(&mut self, expr: &'t Expr, test: &'t ScalarArrayOpExpr) -> Result<()> {
        let (left, array) = pair(&test.args)?;
        let ty = self.env.definitions.ty(type_of(self.env, array)?)?;
        let sign = operator_name(
            self.env,
            test.operator,
            &[type_of(self.env, left)?, ty.element().map_or(NONE, |it| it.oid)],
        )?;
        // Alone, a subquery would be taken for a set of rows.
        let is_subquery = matches!(array, Expr::SubLink(link) if link.kind == SubLinkKind::Scalar);
        let cast = is_subquery.then_some(("::", TypeName(ty.oid, expr_type(self.env, array)?.1)));
        let word = if test.is_any { " ANY (" } else { " ALL (" };
        self.put(operation((
            operand(left, expr, true),
            " ",
            sign,
            word,
            operand(array, expr, true),
            cast,
            ")",
        )))
    }

    fn sublink(&mut self, link: &'t SubLink) -> Result<()> {
        let query = ("(", with(|writer| writer.query(&link.query, Outputs::UNSEEN)), ")");
        let Some(test) = &link.test else {
            let is_exists = link.kind == SubLinkKind::Exists;
            return self.put(enclosed(
                is_exists,
                (when(is_exists, "EXISTS "), when(link.kind == SubLinkKind::Array, "ARRAY"), query),
            ));
        };
        let mut comparisons = Vec::new();
        for part in
            if let Expr::Bool(all) = test { &all.args[..] } else { std::slice::from_ref(test) }
        {
            match part {
                Expr::Op(it) => comparisons.push((it.operator, pair(&it.args)?)),
                Expr::RowCompare(it) => comparisons
                    .extend(it.operators.iter().copied().zip(it.left.iter().zip(&it.right))),
                _ => return Err(malformed("a subquery has no comparison")),
            }
        }
        let (operator, (left, right)) = *numbered(&comparisons, 1)?;
        let words = match (link.kind, self.sign(operator, Some(left), right)?) {
            (SubLinkKind::Any, sign) if sign == "=" => "IN".into(),
            (SubLinkKind::Any, sign) => sign + " ANY",
            (SubLinkKind::All, sign) => sign + " ALL",
            (_, sign) => sign,
        };
        let left = commas(comparisons.into_iter().map(|(_, (left, _))| Shown(left)));
        self.put(("(", enclosed(!matches!(test, Expr::Op(_)), left), " ", words, " ", query, ")"))
    }

    fn case(&mut self, case: &'t CaseExpr) -> Result<()> {
        let gap = when(!self.style.breaks_lines, " ");
        self.put((Line("CASE"), Shift(HALF_STEP), case.arg.as_ref().map(|arg| (" ", Shown(arg)))))?;
        for arm in &case.arms {
            let condition = match (&case.arg, &arm.condition) {
                (Some(_), Expr::Op(test)) => match &test.args[..] {
                    [left, right] if matches!(uncast(left), Expr::CaseTest(_)) => right,
                    _ => &arm.condition,
                },
                (_, condition) => condition,
            };
            self.put((gap, Line("WHEN "), Hidden(condition), " THEN ", Shown(&arm.result)))?;
        }
        self.put((gap, Line("ELSE "), Shown(&case.otherwise), gap, Shift(-HALF_STEP), Line("END")))
    }

    /// A named type may have lost and gained fields since.
    fn row(&mut self, row: &'t RowExpr) -> Result<()> {
        let values: Vec<_> = match self.env.definitions.ty(row.ty)?.fields() {
            Some(fields) => fields
                .iter()
                .enumerate()
                .filter(|(_, it)| !it.is_dropped)
                .map(|(at, _)| row.args.get(at))
                .collect(),
            None => row.args.iter().map(Some).collect(),
        };
        let values = values
            .into_iter()
            .map(|value| (value.map(|it| item(it, true)), when(value.is_none(), "NULL")));
        let cast = (row.form == CoercionForm::ExplicitCast).then_some(("::", TypeName(row.ty, -1)));
        self.put(("ROW(", commas(values), ")", cast))
    }

    pub(in crate::catalogs) fn partition_bound(
        &mut self,
        bound: &'t PartitionBoundSpec,
    ) -> Result<()> {
        let bare = |value: &'t Const| with(move |writer| writer.constant(value, Label::Never));
        let end = |datums: &'t [PartitionRangeDatum]| {
            commas(datums.iter().map(move |it| {
                (["MINVALUE", "", "MAXVALUE"][it.kind as usize], it.value.as_ref().map(bare))
            }))
        };
        match bound.strategy {
            _ if bound.is_default => self.put("DEFAULT"),
            Some('h') => self.put(format!(
                "FOR VALUES WITH (modulus {}, remainder {})",
                bound.modulus, bound.remainder
            )),
            Some('l') => self.put(("FOR VALUES IN (", commas(bound.list.iter().map(bare)), ")")),
            Some('r') => {
                self.put(("FOR VALUES FROM (", end(&bound.lower), ") TO (", end(&bound.upper), ")"))
            }
            _ => Err(malformed("a partition has no strategy")),
        }
    }
}

/// Nothing if it is the type's own.
pub(super) fn unusual_collation<'t>(collation: Oid, ty: Oid) -> impl Piece<'t> {
    with(move |writer| {
        let is_usual =
            collation == NONE || collation == writer.env.definitions.type_row(ty)?.typcollation;
        writer.put((!is_usual).then_some(Collate(collation)))
    })
}

pub(super) fn subscripts<'t>(reference: &'t SubscriptingRef) -> impl Piece<'t> {
    let subscript = |(index, upper): (usize, &'t Option<Expr>)| {
        let lower = reference.lower.get(index).map(|lower| (lower.as_ref().map(Hidden), ":"));
        ("[", lower, upper.as_ref().map(Hidden), "]")
    };
    joined("", reference.upper.iter().enumerate().map(subscript))
}

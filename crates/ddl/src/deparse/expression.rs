//! Scalar expressions. Each comes out as something that can be an operand as it is.

use pgsluice_base::Result;
use pgsluice_format::Oid;
use pgsluice_tree::*;

use super::Casts::{self, Hidden, Shown};
use super::{Deparser, malformed, numbered};
use crate::quote::{self, identifier, try_list, when};

/// A conversion, whichever node does it.
pub struct Conversion<'a> {
    pub arg: &'a Expr,
    pub ty: Oid,
    pub modifier: i32,
    pub is_implicit: bool,
}

pub fn conversion(expr: &Expr) -> Option<Conversion<'_>> {
    let (arg, ty, modifier, form) = match expr {
        Expr::Relabel(it) => (&it.arg, it.ty, it.modifier, it.form),
        Expr::CoerceViaIo(it) => (&it.arg, it.ty, -1, it.form),
        Expr::ArrayCoerce(it) => (&it.arg, it.ty, it.modifier, it.form),
        Expr::ConvertRowtype(it) => (&it.arg, it.ty, -1, it.form),
        Expr::CoerceToDomain(it) => (&it.arg, it.ty, it.modifier, it.form),
        Expr::Func(it)
            if matches!(it.form, CoercionForm::ExplicitCast | CoercionForm::ImplicitCast) =>
        {
            // A cast to a length has that for its second argument.
            (it.args.first()?, it.ty, it.args.get(1).and_then(integer).unwrap_or(-1), it.form)
        }
        _ => return None,
    };
    Some(Conversion { arg, ty, modifier, is_implicit: form == CoercionForm::ImplicitCast })
}

pub fn integer(expr: &Expr) -> Option<i32> {
    let Expr::Const(constant) = expr else { return None };
    constant.datum.as_ref()?.first_chunk().copied().map(i32::from_le_bytes)
}

/// As it was written, before the server added casts.
pub fn uncast(mut expr: &Expr) -> &Expr {
    while let Some(cast) = conversion(expr).filter(|cast| cast.is_implicit) {
        expr = cast.arg;
    }
    expr
}

fn pair(args: &[Expr]) -> Result<[&Expr; 2]> {
    if let [left, right] = args {
        Ok([left, right])
    } else {
        Err(malformed("an operand is missing"))
    }
}

impl Deparser<'_> {
    /// Where the server converts it to the type that is needed: a default, a condition, a key.
    pub(crate) fn value(&self, expr: &Expr) -> Result<String> {
        self.expr(expr, Hidden)
    }

    pub(super) fn operand(&self, expr: &Expr) -> Result<String> {
        self.expr(expr, Shown)
    }

    pub(super) fn operands(&self, exprs: &[Expr]) -> Result<String> {
        try_list(exprs.iter().map(|expr| self.operand(expr)))
    }

    pub(super) fn expr(&self, expr: &Expr, casts: Casts) -> Result<String> {
        with_stack(|| match conversion(expr) {
            Some(cast) => self.cast(&cast, matches!(expr, Expr::ArrayCoerce(_)), casts),
            None => self.uncast_expr(expr, casts),
        })
    }

    fn cast(&self, cast: &Conversion<'_>, is_of_array: bool, casts: Casts) -> Result<String> {
        let says_its_type =
            matches!(cast.arg, Expr::Xml(it) if it.operation == XmlOperation::Serialize);
        if cast.is_implicit && (casts == Hidden || says_its_type) {
            return self.value(cast.arg);
        }
        let ty = self.model.type_name(cast.ty, cast.modifier)?;
        Ok(match uncast(cast.arg) {
            // A cast of `ARRAY[]` itself would be one of each element.
            Expr::Array(array) if is_of_array && !array.elements.is_empty() => {
                format!(
                    "({}::{})::{ty}",
                    self.value(cast.arg)?,
                    self.model.type_name(array.ty, -1)?
                )
            }
            Expr::Var(_) | Expr::Param(_) => format!("{}::{ty}", self.value(cast.arg)?),
            _ => format!("({})::{ty}", self.value(cast.arg)?),
        })
    }

    fn uncast_expr(&self, expr: &Expr, casts: Casts) -> Result<String> {
        let model = self.model;
        Ok(match expr {
            Expr::Var(var) => self.var(var)?,
            Expr::Const(constant) => self.constant(constant)?,
            Expr::Param(param) => match self.parameters.get((param.id as usize).wrapping_sub(1)) {
                _ if param.kind != ParamKind::Extern => {
                    return Err(malformed("a parameter is out of place"));
                }
                Some(name) if !name.is_empty() && self.scopes().all(|it| it.entries.is_empty()) => {
                    identifier(name)
                }
                // A column could have the same name.
                _ => format!("${}", param.id),
            },
            Expr::Func(call) => self.function(call)?,
            Expr::Aggref(call) => self.aggregate(call, None)?,
            Expr::Window(call) => self.window_function(call, None)?,
            Expr::NamedArg(it) => {
                format!("{} => {}", identifier(&it.name), self.expr(&it.arg, casts)?)
            }
            Expr::Grouping(it) => format!("GROUPING({})", self.operands(&it.args)?),
            Expr::MergeAction(_) => "MERGE_ACTION()".into(),
            Expr::Op(it) => match (&it.args[..], model.operator_sign(it.operator)?) {
                // The parser would make a negative constant of it.
                ([only @ Expr::Const(_)], sign) if sign == "-" => {
                    format!("(OPERATOR(pg_catalog.-) {})", self.operand(only)?)
                }
                ([only], sign) => format!("({sign} {})", self.operand(only)?),
                (args, sign) => self.infix(args, &sign)?,
            },
            Expr::Distinct(it) => {
                self.put_on_path(it.operator)?;
                self.infix(&it.args, "IS DISTINCT FROM")?
            }
            Expr::NullIf(it) => {
                self.put_on_path(it.operator)?;
                format!("NULLIF({})", self.operands(&it.args)?)
            }
            Expr::ScalarArrayOp(it) => self.any_or_all(it)?,
            Expr::Bool(it) => self.boolean(it)?,
            Expr::SubLink(it) => self.sublink(it)?,
            Expr::Subscript(it) => {
                format!("({}){}", self.expr(&it.container, casts)?, self.subscripts(it)?)
            }
            Expr::FieldSelect(it) => {
                format!(
                    "({}).{}",
                    self.operand(&it.arg)?,
                    identifier(&self.field_name(&it.arg, it.field)?)
                )
            }
            Expr::Collate(it) => {
                format!(
                    "({} COLLATE {})",
                    self.expr(&it.arg, casts)?,
                    model.collation_name(it.collation)?
                )
            }
            Expr::Case(it) => self.case(it)?,
            Expr::Array(it) if it.elements.is_empty() => {
                format!("ARRAY[]::{}", model.type_name(it.ty, -1)?)
            }
            Expr::Array(it) => format!("ARRAY[{}]", self.operands(&it.elements)?),
            Expr::Row(it) => self.row(it)?,
            Expr::RowCompare(it) => {
                let sign = self.shared_sign(&it.operators)?;
                format!(
                    "(ROW({}) {sign} ROW({}))",
                    self.operands(&it.left)?,
                    self.operands(&it.right)?
                )
            }
            Expr::Coalesce(it) => format!("COALESCE({})", self.operands(&it.args)?),
            Expr::MinMax(it) => format!(
                "{}({})",
                ["GREATEST", "LEAST"][it.which as usize],
                self.operands(&it.args)?
            ),
            Expr::SqlValue(it) => sql_value(it),
            Expr::NullTest(it) => self.null_test(it)?,
            Expr::BooleanTest(it) => {
                let tests = ["TRUE", "NOT TRUE", "FALSE", "NOT FALSE", "UNKNOWN", "NOT UNKNOWN"];
                format!("({} IS {})", self.value(&it.arg)?, tests[it.kind as usize])
            }
            Expr::DomainValue(_) => "VALUE".into(),
            Expr::Default(_) => "DEFAULT".into(),
            Expr::Xml(it) => self.xml(it)?,
            Expr::Json(it) => self.json_query(it, casts)?,
            Expr::JsonConstructor(it) => self.json_constructor(it)?,
            Expr::JsonIs(it) => self.json_test(it)?,
            Expr::JsonValue(it) => self.json_value(it)?,
            Expr::CaseTest(_)
            | Expr::FieldStore(_)
            | Expr::Relabel(_)
            | Expr::CoerceViaIo(_)
            | Expr::ArrayCoerce(_)
            | Expr::ConvertRowtype(_)
            | Expr::CoerceToDomain(_) => return Err(malformed("a node is out of place")),
        })
    }

    fn infix(&self, args: &[Expr], sign: &str) -> Result<String> {
        let [left, right] = pair(args)?;
        Ok(format!("({} {sign} {})", self.operand(left)?, self.operand(right)?))
    }

    /// The one name for the operators that compare two rows, field by field.
    fn shared_sign(&self, operators: &[Oid]) -> Result<String> {
        if let [only] = operators {
            return self.model.operator_sign(*only);
        }
        operators.iter().try_for_each(|operator| self.put_on_path(*operator))?;
        quote::operator(&self.model.operators.get(*numbered(operators, 1)?)?.oprname)
            .map(Into::into)
    }

    fn any_or_all(&self, test: &ScalarArrayOpExpr) -> Result<String> {
        let [left, array] = pair(&test.args)?;
        let array = match (array, uncast(array)) {
            (_, Expr::Array(_)) => self.value(array)?,
            // Alone, it would be taken for a set of rows.
            (Expr::SubLink(link), _) if link.kind == SubLinkKind::Scalar => {
                format!(
                    "{}::{}",
                    self.operand(array)?,
                    self.model.type_name(self.type_of(array)?, -1)?
                )
            }
            _ => self.operand(array)?,
        };
        let (sign, word) =
            (self.model.operator_sign(test.operator)?, if test.is_any { "ANY" } else { "ALL" });
        Ok(format!("({} {sign} {word} ({array}))", self.operand(left)?))
    }

    pub(super) fn type_of(&self, expr: &Expr) -> Result<Oid> {
        let (query, is_array) = match (expr.ty(), expr) {
            (Some(ty), _) => return Ok(ty),
            (None, Expr::SubLink(link)) => (&link.query, link.kind == SubLinkKind::Array),
            (None, Expr::Collate(it)) => return self.type_of(&it.arg),
            _ => return Err(malformed("an expression has no type")),
        };
        let ty = self
            .model
            .types
            .get(with_stack(|| self.type_of(&numbered(&query.targets, 1)?.expr))?)?;
        Ok(if is_array && ty.typarray != Oid(0) { ty.typarray } else { ty.oid })
    }

    fn boolean(&self, expr: &BoolExpr) -> Result<String> {
        let mut args = expr.args.iter().map(|arg| self.value(arg)).collect::<Result<Vec<_>>>()?;
        let word = match (expr.operator.as_str(), args.first()) {
            ("not", Some(only)) => return Ok(format!("(NOT {only})")),
            ("and", Some(_)) => " AND ",
            ("or", Some(_)) => " OR ",
            _ => return Err(malformed("a condition is empty")),
        };
        // The parser would merge the two lists, through any parentheses. This cast leaves no trace.
        if matches!(&expr.args[0], Expr::Bool(first) if first.operator == expr.operator) {
            args[0] += "::boolean";
        }
        Ok(format!("({})", args.join(word)))
    }

    fn sublink(&self, link: &SubLink) -> Result<String> {
        let query = self.nested(&link.query)?;
        let quantifier = match link.kind {
            SubLinkKind::Exists => return Ok(format!("(EXISTS {query})")),
            SubLinkKind::Array => return Ok(format!("ARRAY{query}")),
            SubLinkKind::Scalar | SubLinkKind::MultiExpr => return Ok(query),
            SubLinkKind::Any => "ANY ",
            SubLinkKind::All => "ALL ",
            SubLinkKind::RowCompare => "",
        };
        let tests = match &link.test {
            Some(Expr::Bool(all)) => &all.args[..],
            other => other.as_slice(),
        };
        let (mut operators, mut left) = (Vec::new(), Vec::new());
        for test in tests {
            match test {
                Expr::Op(test) => {
                    operators.push(test.operator);
                    left.push(pair(&test.args)?[0]);
                }
                Expr::RowCompare(test) => {
                    operators.extend(&test.operators);
                    left.extend(&test.left);
                }
                _ => return Err(malformed("a subquery has no comparison")),
            }
        }
        let is_row = link.kind == SubLinkKind::RowCompare
            || !matches!(left[..], [only] if !matches!(only, Expr::Row(_)));
        let left = try_list(left.into_iter().map(|it| self.operand(it)))?;
        let left = if is_row { format!("ROW({left})") } else { left };
        Ok(format!("({left} {} {quantifier}{query})", self.shared_sign(&operators)?))
    }

    pub(super) fn subscripts(&self, reference: &SubscriptingRef) -> Result<String> {
        let bound =
            |bound: &Option<Expr>| bound.as_ref().map_or(Ok(String::new()), |it| self.value(it));
        let subscript = |(index, upper): (usize, &Option<Expr>)| match reference.lower.get(index) {
            // To psql, a colon with a name right after it is a variable.
            Some(lower) => Ok(format!("[{} : {}]", bound(lower)?, bound(upper)?)),
            None => Ok(format!("[{}]", bound(upper)?)),
        };
        reference.upper.iter().enumerate().map(subscript).collect()
    }

    fn case(&self, case: &CaseExpr) -> Result<String> {
        let mut text = String::from("CASE");
        if let Some(arg) = &case.arg {
            text += &format!(" {}", self.operand(arg)?);
        }
        for arm in &case.arms {
            let condition = match (&case.arg, uncast(&arm.condition)) {
                (None, condition) => condition,
                (Some(_), Expr::Op(test)) => {
                    self.put_on_path(test.operator)?;
                    pair(&test.args)?[1]
                }
                _ => return Err(malformed("a CASE has no comparison")),
            };
            text +=
                &format!(" WHEN {} THEN {}", self.value(condition)?, self.operand(&arm.result)?);
        }
        Ok(format!("{text} ELSE {} END", self.operand(&case.otherwise)?))
    }

    /// A named type may have lost and gained fields since.
    fn row(&self, row: &RowExpr) -> Result<String> {
        let ty = self.model.types.get(row.ty)?;
        if ty.typtype != b'c' {
            return Ok(format!("ROW({})", self.operands(&row.args)?));
        }
        let field = |number: i16| {
            row.args.get(number as usize - 1).map_or(Ok("NULL".into()), |it| self.operand(it))
        };
        let fields = try_list(self.model.columns(ty.typrelid).map(|column| field(column.attnum)))?;
        match row.form {
            CoercionForm::ExplicitCast => {
                Ok(format!("ROW({fields})::{}", self.model.type_name(row.ty, -1)?))
            }
            _ => Ok(format!("ROW({fields})")),
        }
    }

    fn null_test(&self, test: &NullTest) -> Result<String> {
        const RECORD: Oid = Oid(2249);
        let ty = self.model.base_type(self.type_of(&test.arg)?)?;
        let (arg, is_null) = (self.operand(&test.arg)?, test.kind == NullTestKind::IsNull);
        // Of a row, `IS NULL` asks about its fields.
        Ok(match (ty.typtype == b'c' || ty.oid == RECORD) && !test.tests_fields {
            true => format!("({arg} IS{} DISTINCT FROM NULL)", when(is_null, " NOT")),
            false => format!("({arg} IS{} NULL)", when(!is_null, " NOT")),
        })
    }
}

pub fn sql_value(function: &SqlValueFunction) -> String {
    use SqlValueKind::*;
    let name = match function.kind {
        CurrentDate => "CURRENT_DATE",
        CurrentTime | CurrentTimeN => "CURRENT_TIME",
        CurrentTimestamp | CurrentTimestampN => "CURRENT_TIMESTAMP",
        LocalTime | LocalTimeN => "LOCALTIME",
        LocalTimestamp | LocalTimestampN => "LOCALTIMESTAMP",
        CurrentRole => "CURRENT_ROLE",
        CurrentUser => "CURRENT_USER",
        User => "USER",
        SessionUser => "SESSION_USER",
        CurrentCatalog => "CURRENT_CATALOG",
        CurrentSchema => "CURRENT_SCHEMA",
    };
    if function.modifier < 0 { name.into() } else { format!("{name}({})", function.modifier) }
}

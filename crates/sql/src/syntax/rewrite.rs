//! What must be changed before DataFusion plans a query, because it would lose it or refuse it.

use std::ops::ControlFlow;

use datafusion::sql::sqlparser::ast::*;

use super::names::{name_items, normalized};
use super::{parser, read_only, tokenize};
use crate::Failure;
use crate::functions::kernels::{MEAN, PADDED};
use crate::values::SYSTEM_COLUMNS;
use crate::values::literal::array_items;

/// Returns whether the query names a system column.
pub(crate) fn rewrite(query: &mut Query) -> Result<bool, Failure> {
    let mut rewriter = Rewriter::default();
    if let ControlFlow::Break(failure) = VisitMut::visit(query, &mut rewriter) {
        return Err(failure);
    }
    if rewriter.names_system_column && rewriter.has_inner_wildcard {
        return Err(Failure::unsupported(
            "ctid, xmin and xmax cannot be used with * in a subquery, a union or DISTINCT",
        )
        .with_hint("name the columns"));
    }
    Ok(rewriter.names_system_column)
}

#[derive(Default)]
struct Rewriter {
    query_depth: usize,
    names_system_column: bool,
    /// One that could not be told afterwards from naming the system columns.
    has_inner_wildcard: bool,
}

impl Rewriter {
    fn body(
        &mut self,
        body: &mut SetExpr,
        order_by: Option<&mut OrderBy>,
        is_alone: bool,
    ) -> Result<(), Failure> {
        match body {
            SetExpr::Select(select) if select.into.is_some() => {
                return Err(read_only("SELECT INTO"));
            }
            SetExpr::Select(select) => {
                let has_wildcard = select.projection.iter().any(|item| {
                    matches!(item, SelectItem::Wildcard(_) | SelectItem::QualifiedWildcard(..))
                });
                self.has_inner_wildcard |= has_wildcard
                    && (self.query_depth > 1 || !is_alone || select.distinct.is_some());
                name_items(select, order_by, self.query_depth == 1);
            }
            SetExpr::SetOperation { left, right, .. } => {
                self.body(left, order_by, false)?;
                self.body(right, None, false)?;
            }
            SetExpr::Insert(_) | SetExpr::Update(_) | SetExpr::Delete(_) | SetExpr::Merge(_) => {
                return Err(read_only("a statement that changes rows"));
            }
            _ => {}
        }
        Ok(())
    }
}

fn proceed(result: Result<(), Failure>) -> ControlFlow<Failure> {
    result.map_or_else(ControlFlow::Break, ControlFlow::Continue)
}

impl VisitorMut for Rewriter {
    type Break = Failure;

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<Failure> {
        self.query_depth += 1;
        if !query.locks.is_empty() {
            return ControlFlow::Break(read_only("SELECT FOR UPDATE"));
        }
        if let Some(fetch) = query.fetch.take_if(|fetch| !fetch.with_ties && !fetch.percent) {
            let offset =
                if let Some(LimitClause::LimitOffset { offset, .. }) = query.limit_clause.take() {
                    offset
                } else {
                    None
                };
            query.limit_clause = Some(LimitClause::LimitOffset {
                limit: Some(fetch.quantity.unwrap_or(template("1", &[]))),
                offset,
                limit_by: Vec::new(),
            });
        }
        // DataFusion drops a subquery's order unless a limit depends on it.
        if self.query_depth > 1 && query.order_by.is_some() && query.limit_clause.is_none() {
            let offset = Some(Offset { value: template("0", &[]), rows: OffsetRows::None });
            query.limit_clause =
                Some(LimitClause::LimitOffset { limit: None, offset, limit_by: Vec::new() });
        }
        proceed(self.body(&mut query.body, query.order_by.as_mut(), true))
    }

    fn post_visit_query(&mut self, _: &mut Query) -> ControlFlow<Failure> {
        self.query_depth -= 1;
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, factor: &mut TableFactor) -> ControlFlow<Failure> {
        match factor {
            TableFactor::Table { sample: Some(_), .. } => {
                return ControlFlow::Break(Failure::unsupported("TABLESAMPLE is not supported"));
            }
            // The parser takes the word for a table, and the table for its alias.
            TableFactor::Table { name, alias: Some(_), .. }
                if name.to_string().eq_ignore_ascii_case("only") =>
            {
                return ControlFlow::Break(
                    Failure::unsupported("FROM ONLY is not supported")
                        .with_hint("name the partition or the child"),
                );
            }
            // The one column of a function has the name of its alias, or else its own.
            TableFactor::Table { name, args: Some(_), alias, .. }
                if name.to_string().to_lowercase().ends_with("generate_series") =>
            {
                *name = ObjectName::from(vec![Ident::new("generate_series")]);
                let alias = alias.get_or_insert(TableAlias {
                    explicit: true,
                    name: Ident::new("generate_series"),
                    columns: Vec::new(),
                    at: None,
                });
                if alias.columns.is_empty() {
                    alias
                        .columns
                        .push(TableAliasColumnDef { name: alias.name.clone(), data_type: None });
                }
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Failure> {
        let last = match expr {
            Expr::Identifier(ident) => Some(&*ident),
            Expr::CompoundIdentifier(parts) => parts.last(),
            _ => None,
        };
        self.names_system_column |=
            last.is_some_and(|ident| SYSTEM_COLUMNS.contains(&normalized(ident).as_str()));
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Failure> {
        if let Some(other) = replacement(expr) {
            *expr = other;
        }
        ControlFlow::Continue(())
    }
}

/// `$1`, `$2` and so on in `text` stand for `parts`.
fn template(text: &str, parts: &[&Expr]) -> Expr {
    let mut expr = tokenize(text)
        .ok()
        .and_then(|tokens| parser(tokens).parse_expr().ok())
        .expect("our own SQL is valid");
    // Bottom up, so that nothing is replaced inside a part.
    let _ = visit_expressions_mut(&mut expr, |expr| {
        if let Expr::Value(ValueWithSpan { value: Value::Placeholder(name), .. }) = expr {
            *expr = parts[name[1..].parse::<usize>().expect("it is numbered") - 1].clone();
        }
        ControlFlow::<()>::Continue(())
    });
    expr
}

fn unwrapped(expr: &Expr) -> &Expr {
    if let Expr::Nested(inner) = expr { unwrapped(inner) } else { expr }
}

fn quoted(expr: &Expr) -> Option<&str> {
    if let Expr::Value(ValueWithSpan { value: Value::SingleQuotedString(text), .. }) =
        unwrapped(expr)
    {
        Some(text)
    } else {
        None
    }
}

fn replacement(expr: &mut Expr) -> Option<Expr> {
    match expr {
        Expr::Cast { expr: operand, data_type, .. } => cast(operand, data_type),
        // No decimal has room for it.
        Expr::Value(ValueWithSpan { value: Value::Number(digits, _), .. })
            if digits
                .parse::<f64>()
                .is_ok_and(|number| number != 0.0 && !(1e-70..1e70).contains(&number)) =>
        {
            Some(template("$1::float8", &[&Expr::value(Value::SingleQuotedString(digits.clone()))]))
        }
        Expr::TypedString(typed) => cast(&Expr::Value(typed.value.clone()), &typed.data_type),
        Expr::Collate { expr, collation }
            if ["\"C\"", "\"POSIX\""].contains(&collation.to_string().as_str()) =>
        {
            Some((**expr).clone())
        }
        Expr::AnyOp { left, compare_op: BinaryOperator::Eq, right, .. } => {
            in_list(left, right, false)
        }
        Expr::AllOp { left, compare_op: BinaryOperator::NotEq, right } => {
            in_list(left, right, true)
        }
        Expr::Extract { field, expr, .. } => {
            Some(template(&extraction(&field.to_string()), &[expr]))
        }
        Expr::Function(function) => call(function),
        _ => None,
    }
}

fn cast(operand: &Expr, to: &DataType) -> Option<Expr> {
    let width = |length: &Option<CharacterLength>| {
        if let Some(CharacterLength::IntegerLength { length, .. }) = length { *length } else { 1 }
    };
    match to {
        DataType::Char(length) | DataType::Character(length) => Some(template(
            &format!("{PADDED}(left($1::text, {0}), {0})", width(length)),
            &[operand],
        )),
        DataType::Varchar(length @ Some(_)) | DataType::CharacterVarying(length @ Some(_)) => {
            Some(template(&format!("left($1::text, {})", width(length)), &[operand]))
        }
        // Held as text. The literal takes its type from what it meets.
        DataType::Custom(..)
        | DataType::Uuid
        | DataType::JSON
        | DataType::JSONB
        | DataType::Regclass => quoted(operand).map(|_| operand.clone()),
        _ => None,
    }
}

/// `= ANY` of a constant array is a list, which an index can serve.
fn in_list(left: &Expr, array: &Expr, negated: bool) -> Option<Expr> {
    let array = if let Expr::Cast { expr, .. } = unwrapped(array) {
        unwrapped(expr)
    } else {
        unwrapped(array)
    };
    let list = match array {
        Expr::Array(array) => array.elem.clone(),
        _ => array_items(quoted(array)?)?
            .into_iter()
            .map(|item| Expr::value(item.map_or(Value::Null, Value::SingleQuotedString)))
            .collect(),
    };
    Some(if list.is_empty() {
        Expr::value(Value::Boolean(negated))
    } else {
        Expr::InList { expr: Box::new(left.clone()), list, negated }
    })
}

/// PostgreSQL's is a `numeric`, with the fraction of a second.
fn extraction(field: &str) -> String {
    match field.to_lowercase().replace('\'', "").as_str() {
        "second" | "seconds" => "(date_part('microsecond', $1) * 0.000001)".into(),
        "millisecond" | "milliseconds" => "(date_part('microsecond', $1) * 0.001)".into(),
        "epoch" => "date_part('epoch', $1)::text::numeric(28, 6)".into(),
        field => format!("date_part('{field}', $1)::numeric"),
    }
}

fn call(function: &mut Function) -> Option<Expr> {
    if function.name.0.len() == 2
        && function.name.0[0].as_ident().is_some_and(|schema| normalized(schema) == "pg_catalog")
    {
        function.name.0.remove(0);
    }
    let renamed = |name: &str| {
        Expr::Function(Function {
            name: ObjectName::from(vec![Ident::new(name)]),
            ..function.clone()
        })
    };
    let listed =
        if let FunctionArguments::List(list) = &function.args { &list.args[..] } else { &[] };
    let args: Vec<_> = listed
        .iter()
        .filter_map(|arg| {
            if let FunctionArg::Unnamed(FunctionArgExpr::Expr(expr)) = arg {
                Some(expr)
            } else {
                None
            }
        })
        .collect();
    Some(match (function.name.to_string().to_lowercase().as_str(), &args[..]) {
        ("avg", _) => template(&format!("{MEAN}($1, $2)"), &[&renamed("sum"), &renamed("count")]),
        ("every", _) => renamed("bool_and"),
        ("ceiling", _) => renamed("ceil"),
        ("mod", [_, _]) => template("($1 % $2)", &args),
        ("date_part", [field, of]) => template(
            &format!(
                "({})::float8",
                extraction(quoted(field).filter(|field| field.chars().all(char::is_alphabetic))?)
            ),
            &[of],
        ),
        _ => return None,
    })
}

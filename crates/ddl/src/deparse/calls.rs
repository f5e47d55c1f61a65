//! Calls of functions, aggregates and window functions, and the orders that they take.

use pgsluice_base::Result;
use pgsluice_format::Oid;
use pgsluice_format::catalog::BTREE_METHOD;
use pgsluice_tree::*;

use super::expression::uncast;
use super::{Deparser, malformed};
use crate::quote::{around, identifier, string, try_list, when};

/// A B-tree's strategies.
const LESS: i16 = 1;
const GREATER: i16 = 5;

/// SQL's own syntax for a function, by its name and its count of arguments. `$1` is the first of those,
/// and `#1` the word that it spells.
#[rustfmt::skip]
const SYNTAX: &[(&str, usize, &str)] = &[
    ("timezone", 2, "($2 AT TIME ZONE $1)"), ("timezone", 1, "($1 AT LOCAL)"),
    ("overlaps", 4, "(($1, $2) OVERLAPS ($3, $4))"), ("extract", 2, "EXTRACT(#1 FROM $2)"),
    ("is_normalized", 1, "($1 IS NORMALIZED)"), ("is_normalized", 2, "($1 IS #2 NORMALIZED)"),
    ("normalize", 1, "NORMALIZE($1)"), ("normalize", 2, "NORMALIZE($1, #2)"),
    ("pg_collation_for", 1, "COLLATION FOR ($1)"), ("overlay", 3, "OVERLAY($1 PLACING $2 FROM $3)"),
    ("overlay", 4, "OVERLAY($1 PLACING $2 FROM $3 FOR $4)"), ("position", 2, "POSITION(($2) IN ($1))"),
    ("substring", 2, "SUBSTRING($1 FROM $2)"), ("substring", 3, "SUBSTRING($1 FROM $2 FOR $3)"),
    ("btrim", 1, "TRIM(BOTH FROM $1)"), ("btrim", 2, "TRIM(BOTH $2 FROM $1)"),
    ("ltrim", 1, "TRIM(LEADING FROM $1)"), ("ltrim", 2, "TRIM(LEADING $2 FROM $1)"),
    ("rtrim", 1, "TRIM(TRAILING FROM $1)"), ("rtrim", 2, "TRIM(TRAILING $2 FROM $1)"),
    ("system_user", 0, "SYSTEM_USER"), ("xmlexists", 2, "XMLEXISTS(($1) PASSING ($2))"),
];

/// What the two JSON aggregates have in place of a name, and after their arguments.
pub(super) type JsonCall<'a> = Option<(&'a str, &'a str)>;

impl Deparser<'_> {
    pub(super) fn function(&self, call: &FuncExpr) -> Result<String> {
        let name = &self.model.functions.get(call.function)?.proname;
        let syntax =
            SYNTAX.iter().find(|(known, count, _)| known == name && *count == call.args.len());
        if let Some((.., form)) = syntax.filter(|_| call.form == CoercionForm::SqlSyntax) {
            return self.fill(form, &call.args);
        }
        let args = self.arguments(call.args.iter(), call.is_variadic, ", ")?;
        Ok(format!("{}({args})", self.model.function_name(call.function)?))
    }

    fn fill(&self, form: &str, args: &[Expr]) -> Result<String> {
        let (mut text, mut characters) = (String::new(), form.chars());
        while let Some(character) = characters.next() {
            if !matches!(character, '$' | '#') {
                text.push(character);
                continue;
            }
            let number = characters
                .next()
                .and_then(|digit| digit.to_digit(10))
                .expect("the forms are sound");
            text += &match (character, uncast(&args[number as usize - 1])) {
                ('$', arg) => self.value(arg)?,
                (_, Expr::Const(word)) => match self.model.constant_text(word)?.unwrap_or_default()
                {
                    form if ["NFC", "NFD", "NFKC", "NFKD"].contains(&form.as_str()) => form,
                    field => string(&field),
                },
                _ => return Err(malformed("a keyword is missing")),
            };
        }
        Ok(text)
    }

    fn arguments<'e>(
        &self,
        args: impl Iterator<Item = &'e Expr>,
        is_variadic: bool,
        sign: &str,
    ) -> Result<String> {
        let mut args = args.map(|arg| self.operand(arg)).collect::<Result<Vec<_>>>()?;
        if let Some(last) = args.last_mut().filter(|_| is_variadic) {
            last.insert_str(0, "VARIADIC ");
        }
        Ok(args.join(sign))
    }

    /// The name, the arguments, and what follows those and any order.
    fn call_parts<'e, 'j>(
        &self,
        function: Oid,
        args: impl Iterator<Item = &'e Expr>,
        is_variadic: bool,
        json: JsonCall<'j>,
    ) -> Result<(String, String, &'j str)> {
        Ok(match json {
            // The function that does the work takes the options as more arguments.
            Some((name, options)) => {
                let count = if name == "JSON_OBJECTAGG" { 2 } else { 1 };
                (name.into(), self.arguments(args.take(count), false, " : ")?, options)
            }
            None => {
                (self.model.function_name(function)?, self.arguments(args, is_variadic, ", ")?, "")
            }
        })
    }

    pub(super) fn aggregate(&self, call: &Aggref, json: JsonCall<'_>) -> Result<String> {
        let (order, filter) =
            (self.order(&call.order, &call.args, false)?, self.filter(&call.filter)?);
        if call.kind != 'n' {
            let (name, args) =
                (self.model.function_name(call.function)?, self.operands(&call.direct_args)?);
            return Ok(format!("{name}({args}) WITHIN GROUP (ORDER BY {order}){filter}"));
        }
        let args = call.args.iter().filter(|arg| !arg.is_junk).map(|arg| &arg.expr);
        let (name, args, options) = self.call_parts(call.function, args, call.is_variadic, json)?;
        let (distinct, star) =
            (when(!call.distinct.is_empty(), "DISTINCT "), when(call.is_star, "*"));
        Ok(format!(
            "{name}({distinct}{star}{args}{}{options}){filter}",
            around(" ORDER BY ", &order, "")
        ))
    }

    pub(super) fn window_function(&self, call: &WindowFunc, json: JsonCall<'_>) -> Result<String> {
        let (name, args, options) =
            self.call_parts(call.function, call.args.iter(), false, json)?;
        let window = self.current_query()?.windows.iter().find(|window| window.id == call.window);
        let window = window.ok_or_else(|| malformed("a window is missing"))?;
        let over = window
            .name
            .as_ref()
            .map_or_else(|| self.window(window), |name| Ok(identifier(name)))?;
        Ok(format!(
            "{name}({}{args}{options}){} OVER {over}",
            when(call.is_star, "*"),
            self.filter(&call.filter)?
        ))
    }

    fn filter(&self, filter: &Option<Expr>) -> Result<String> {
        self.clause(" FILTER (WHERE ", filter.as_ref(), ")")
    }

    pub(super) fn window(&self, window: &WindowClause) -> Result<String> {
        let targets = &self.current_query()?.targets;
        let mut parts = Vec::from_iter(window.base.as_deref().map(identifier));
        if window.base.is_none() {
            let keys =
                try_list(window.partition.iter().map(|key| self.key(key.label, targets, false)))?;
            parts.push(around("PARTITION BY ", &keys, ""));
        }
        if !window.is_order_copied {
            parts.push(around("ORDER BY ", &self.order(&window.order, targets, false)?, ""));
        }
        if window.frame & frame::NONDEFAULT != 0 {
            parts.push(self.frame(window)?);
        }
        parts.retain(|part| !part.is_empty());
        Ok(format!("({})", parts.join(" ")))
    }

    fn frame(&self, window: &WindowClause) -> Result<String> {
        let choose = |bits: u32, words: &[(u32, &'static str)], otherwise: &'static str| {
            words.iter().find(|(bit, _)| bits & bit != 0).map_or(otherwise, |(_, word)| word)
        };
        let bound = |bits: u32, offset: &Option<Expr>| {
            let words = [
                (frame::START_UNBOUNDED_PRECEDING, "UNBOUNDED PRECEDING"),
                (frame::START_UNBOUNDED_FOLLOWING, "UNBOUNDED FOLLOWING"),
                (frame::START_CURRENT_ROW, "CURRENT ROW"),
                (frame::START_OFFSET_PRECEDING, "PRECEDING"),
            ];
            Ok::<_, pgsluice_base::Error>(
                self.clause("", offset.as_ref(), " ")? + choose(bits, &words, "FOLLOWING"),
            )
        };
        let unit =
            choose(window.frame, &[(frame::RANGE, "RANGE"), (frame::ROWS, "ROWS")], "GROUPS");
        let mut bounds = bound(window.frame, &window.start)?;
        if window.frame & frame::BETWEEN != 0 {
            bounds = format!("BETWEEN {bounds} AND {}", bound(window.frame >> 1, &window.end)?);
        }
        let exclusions = [
            (frame::EXCLUDE_CURRENT_ROW, " EXCLUDE CURRENT ROW"),
            (frame::EXCLUDE_GROUP, " EXCLUDE GROUP"),
            (frame::EXCLUDE_TIES, " EXCLUDE TIES"),
        ];
        Ok(format!("{unit} {bounds}{}", choose(window.frame, &exclusions, "")))
    }

    /// What is sorted or grouped by. Only a query's own clauses may give an output by its number.
    pub(super) fn key(
        &self,
        label: u32,
        targets: &[TargetEntry],
        takes_numbers: bool,
    ) -> Result<String> {
        let target = labelled(targets, label)?;
        let text = self.operand(&target.expr)?;
        let is_plain = matches!(target.expr, Expr::Var(_))
            && text.contains('.')
            && targets.iter().filter(|other| other.expr == target.expr).count() == 1
            && self
                .current_query()
                .is_ok_and(|it| it.set_operation.is_none() && it.rows().is_none());
        Ok(match &target.expr {
            _ if !takes_numbers || is_plain => text,
            _ if !target.is_junk => target.number.to_string(),
            // A bare name would be taken for an output's.
            Expr::Var(it) if !text.contains('.') => {
                format!("{text}::{}", self.model.type_name(it.ty, it.modifier)?)
            }
            // A bare constant would be taken for such a number.
            Expr::Const(it) => format!("({text})::{}", self.model.type_name(it.ty, it.modifier)?),
            _ => text,
        })
    }

    pub(super) fn order(
        &self,
        keys: &[SortGroupClause],
        targets: &[TargetEntry],
        takes_numbers: bool,
    ) -> Result<String> {
        try_list(keys.iter().map(|key| {
            let ty = self.type_of(&labelled(targets, key.label)?.expr)?;
            let direction = match (self.strategy(key.sort_operator, ty)?, key.has_nulls_first) {
                (Some(LESS), is_first) => when(is_first, " NULLS FIRST").into(),
                (Some(GREATER), is_first) => format!(" DESC{}", when(!is_first, " NULLS LAST")),
                (_, is_first) => {
                    let nulls = if is_first { "FIRST" } else { "LAST" };
                    format!(" USING {} NULLS {nulls}", self.model.operator_sign(key.sort_operator)?)
                }
            };
            Ok(self.key(key.label, targets, takes_numbers)? + &direction)
        }))
    }

    /// The operator's place in the type's usual order, if it has one there.
    fn strategy(&self, operator: Oid, ty: Oid) -> Result<Option<i16>> {
        let (model, input) = (self.model, self.model.operators.get(operator)?.oprleft);
        let usual_class = |ty: Oid| {
            model
                .operator_classes
                .iter()
                .find(|it| it.opcmethod == BTREE_METHOD && it.opcdefault && it.opcintype == ty)
        };
        let class = usual_class(model.base_type(ty)?.oid).or_else(|| usual_class(input));
        let family = class.map(|class| class.opcfamily);
        let member = model
            .family_operators
            .iter()
            .find(|it| it.amopopr == operator && Some(it.amopfamily) == family);
        Ok(member.map(|member| member.amopstrategy))
    }
}

fn labelled(targets: &[TargetEntry], label: u32) -> Result<&TargetEntry> {
    targets.iter().find(|target| target.label == label).ok_or_else(|| malformed("a key is missing"))
}

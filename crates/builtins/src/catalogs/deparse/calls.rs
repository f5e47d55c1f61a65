//! Calls of functions, aggregates and window functions, and the orders that they take.

use pgsluice_bind::meanings;
use pgsluice_datum::prelude::*;
use pgsluice_tree::*;

use super::expression::{Label, operand};
use super::pieces::*;
use super::{Writer, malformed, numbered, operator_name, type_of};
use crate::catalogs::names::Kind;
use crate::catalogs::when;

/// SQL's own syntax for a function, by its name and its count of arguments. `$1` is the first of those,
/// `%1` the same as an operand, and `#1` the word that it spells.
#[rustfmt::skip]
const SYNTAX: &[(&str, usize, &str)] = &[
    ("timezone", 2, "(%2 AT TIME ZONE %1)"), ("timezone", 1, "(%1 AT LOCAL)"),
    ("overlaps", 4, "(($1, $2) OVERLAPS ($3, $4))"), ("extract", 2, "EXTRACT(#1 FROM $2)"),
    ("is_normalized", 1, "(%1 IS NORMALIZED)"), ("is_normalized", 2, "(%1 IS #2 NORMALIZED)"),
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
pub(super) struct JsonCall {
    pub(super) is_object: bool,
    pub(super) options: String,
}

impl<'t> Writer<'t> {
    fn syntax(&self, call: &FuncExpr) -> Result<Option<&'static str>> {
        let function = self.env.definitions.function(call.function)?;
        let (name, count) = (function.proname.as_str(), call.args.len());
        let has_pattern =
            name == "substring" && function.proargtypes.get(1) == Some(&Oid(type_oid::TEXT));
        Ok(match count {
            _ if call.form != CoercionForm::SqlSyntax => None,
            3 if has_pattern => Some("SUBSTRING($1 SIMILAR $2 ESCAPE $3)"),
            _ if has_pattern => None,
            _ => SYNTAX.iter().find(|it| (it.0, it.1) == (name, count)).map(|it| it.2),
        })
    }

    pub(super) fn function(&mut self, expr: &'t Expr, call: &'t FuncExpr) -> Result<()> {
        let Some(mut form) = self.syntax(call)? else {
            let args: Vec<_> = call.args.iter().collect();
            return self.put((
                self.called_name(call.function, &args, call.is_variadic)?,
                "(",
                arguments(args, call.is_variadic),
                ")",
            ));
        };
        while let Some(at) = form.find(['$', '%', '#']) {
            let (mark, digit) = (form.as_bytes()[at], form.as_bytes()[at + 1]);
            self.put(&form[..at])?;
            match (mark, numbered(&call.args, (digit - b'0').into())?) {
                (b'$', arg) => self.put(Hidden(arg))?,
                (b'%', arg) => self.put(operand(arg, expr, false))?,
                (_, Expr::Const(word)) => self.put(self.constant_text(word)?)?,
                _ => return Err(malformed("a keyword is missing")),
            }
            form = &form[at + 2..];
        }
        self.put(form)
    }

    fn called_name(&self, function: Oid, args: &[&Expr], is_variadic: bool) -> Result<String> {
        let own = Kind::Function.get(self.env, function)?;
        let is_keyword = self.scopes.last().is_some_and(|it| it.is_grouping)
            && ["cube", "rollup"].contains(&own.name.as_str());
        let types = args.iter().map(|arg| type_of(self.env, arg)).collect::<Result<Vec<_>>>()?;
        let names = args.iter().filter_map(|arg| {
            if let Expr::NamedArg(it) = arg { Some(it.name.as_str()) } else { None }
        });
        let found =
            meanings::function(self.env, &own.name, &types, &Vec::from_iter(names), is_variadic)?;
        Kind::Function.spell(self.env, &own, found == Some(function) && !is_keyword)
    }

    /// Up to the opening parenthesis.
    fn call_start(
        &self,
        function: Oid,
        args: &[&Expr],
        is_variadic: bool,
        json: Option<&JsonCall>,
    ) -> Result<String> {
        Ok(match json {
            Some(json) => if json.is_object { "JSON_OBJECTAGG(" } else { "JSON_ARRAYAGG(" }.into(),
            None => self.called_name(function, args, is_variadic)? + "(",
        })
    }

    pub(super) fn aggregate(&mut self, call: &'t Aggref, json: Option<JsonCall>) -> Result<()> {
        let args: Vec<_> =
            call.args.iter().filter(|arg| !arg.is_junk).map(|arg| &arg.expr).collect();
        let all: Vec<_> = call.direct_args.iter().chain(args.iter().copied()).collect();
        self.put((
            self.call_start(call.function, &all, call.is_variadic, json.as_ref())?,
            when(!call.distinct.is_empty(), "DISTINCT "),
        ))?;
        match &json {
            _ if call.kind != 'n' => {
                self.put((operands(&call.direct_args), ") WITHIN GROUP (ORDER BY "))?
            }
            Some(json) if json.is_object => {
                self.put(joined(" : ", args.into_iter().take(2).map(Shown)))?
            }
            _ => self.put((when(call.is_star, "*"), arguments(args, call.is_variadic)))?,
        }
        let word = when(call.kind == 'n' && !call.order.is_empty(), " ORDER BY ");
        self.put((
            word,
            order(&call.order, &call.args, false),
            json.map(|it| it.options),
            call_end(&call.filter),
        ))
    }

    pub(super) fn window_function(
        &mut self,
        call: &'t WindowFunc,
        json: Option<JsonCall>,
    ) -> Result<()> {
        self.put(self.call_start(
            call.function,
            &Vec::from_iter(&call.args),
            false,
            json.as_ref(),
        )?)?;
        match &json {
            Some(json) if json.is_object => {
                self.put(joined(" : ", call.args.iter().take(2).map(Hidden)))?
            }
            _ => self.put((when(call.is_star, "*"), operands(&call.args)))?,
        }
        self.put((json.map(|it| it.options), call_end(&call.filter), " OVER "))?;
        match self.current_query()?.windows.iter().find(|window| window.id == call.window) {
            Some(WindowClause { name: Some(name), .. }) => self.put(Name(name)),
            Some(window) => self.window(window),
            None => Err(malformed("a window is missing")),
        }
    }

    pub(super) fn window(&mut self, window: &'t WindowClause) -> Result<()> {
        let targets = &self.current_query()?.targets;
        let has_partition = window.base.is_none() && !window.partition.is_empty();
        let has_order = !window.is_order_copied && !window.order.is_empty();
        let has_start = window.base.is_some() || has_partition;
        let keys = commas(window.partition.iter().map(|it| key(it.label, targets)));
        self.put((
            "(",
            window.base.as_deref().map(Name),
            has_partition.then_some(("PARTITION BY ", keys)),
            has_order
                .then(|| (when(has_start, " "), "ORDER BY ", order(&window.order, targets, false))),
            (window.frame & frame::NONDEFAULT != 0)
                .then(|| (when(has_start || has_order, " "), frame(window))),
            ")",
        ))
    }

    /// What is sorted or grouped by.
    fn key(&mut self, expr: &'t Expr) -> Result<()> {
        match expr {
            // Bare, it would be taken for an output's number.
            Expr::Const(constant) => self.constant(constant, Label::Always),
            Expr::Var(var) => {
                let (name, scope) = (self.column(var)?.name, self.scope()?);
                let outputs = scope
                    .query
                    .iter()
                    .filter(|it| it.command == Command::Select)
                    .flat_map(|it| &it.targets);
                let mut others = outputs
                    .filter(|it| !it.is_junk)
                    .enumerate()
                    .filter(|(_, it)| !is_same_column(&it.expr, var));
                let is_contested = others.any(|(at, it)| {
                    scope.outputs.names.get(at).or(it.name.as_ref()) == name.as_ref()
                });
                let is_contested = is_contested && !scope.is_grouping;
                self.var(var, is_contested)
            }
            Expr::Func(_) | Expr::Aggref(_) | Expr::Window(_) | Expr::JsonConstructor(_) => {
                self.put(("(", Shown(expr), ")"))
            }
            _ => self.put(enclosed(self.style.is_terse, Shown(expr))),
        }
    }

    fn direction(&self, key: &SortGroupClause, ty: Oid) -> Result<String> {
        let nulls = if key.has_nulls_first { " NULLS FIRST" } else { " NULLS LAST" };
        Ok(match meanings::sort_operators(self.env, ty)? {
            [less, _] if less == key.sort_operator => when(key.has_nulls_first, nulls).into(),
            [_, greater] if greater == key.sort_operator => {
                format!(" DESC{}", when(!key.has_nulls_first, nulls))
            }
            _ => format!(" USING {}{nulls}", operator_name(self.env, key.sort_operator, &[ty; 2])?),
        })
    }
}

fn is_same_column(expr: &Expr, var: &Var) -> bool {
    matches!(expr, Expr::Var(it) if (it.entry, it.column, it.levels_up) == (var.entry, var.column, var.levels_up))
}

fn arguments<'t>(args: Vec<&'t Expr>, is_variadic: bool) -> impl Piece<'t> {
    let count = args.len();
    commas(
        (1..).zip(args).map(move |(number, arg)| {
            (when(is_variadic && number == count, "VARIADIC "), Shown(arg))
        }),
    )
}

fn call_end<'t>(filter: &'t Option<Expr>) -> impl Piece<'t> {
    (")", filter.as_ref().map(|it| (" FILTER (WHERE ", Hidden(it), ")")))
}

fn frame<'t>(window: &'t WindowClause) -> impl Piece<'t> {
    let choose = |bits: u32, words: &[(u32, &'static str)], otherwise: &'static str| {
        words.iter().find(|(bit, _)| bits & bit != 0).map_or(otherwise, |(_, word)| word)
    };
    let bound = |bits: u32, offset: &'t Option<Expr>| {
        let words = [
            (frame::START_UNBOUNDED_PRECEDING, "UNBOUNDED PRECEDING"),
            (frame::START_UNBOUNDED_FOLLOWING, "UNBOUNDED FOLLOWING"),
            (frame::START_CURRENT_ROW, "CURRENT ROW"),
            (frame::START_OFFSET_PRECEDING, " PRECEDING"),
        ];
        (offset.as_ref().map(Hidden), choose(bits, &words, " FOLLOWING"))
    };
    let exclusions = [
        (frame::EXCLUDE_CURRENT_ROW, " EXCLUDE CURRENT ROW"),
        (frame::EXCLUDE_GROUP, " EXCLUDE GROUP"),
        (frame::EXCLUDE_TIES, " EXCLUDE TIES"),
    ];
    let has_end = window.frame & frame::BETWEEN != 0;
    (
        choose(window.frame, &[(frame::RANGE, "RANGE "), (frame::ROWS, "ROWS ")], "GROUPS "),
        when(has_end, "BETWEEN "),
        bound(window.frame, &window.start),
        has_end.then(|| (" AND ", bound(window.frame >> 1, &window.end))),
        choose(window.frame, &exclusions, ""),
    )
}

fn labelled(targets: &[TargetEntry], label: u32) -> Result<&TargetEntry> {
    targets.iter().find(|target| target.label == label).ok_or_else(|| malformed("a key is missing"))
}

pub(super) fn key<'t>(label: u32, targets: &'t [TargetEntry]) -> impl Piece<'t> {
    with(move |writer| writer.key(&labelled(targets, label)?.expr))
}

pub(super) fn order<'t>(
    keys: &'t [SortGroupClause],
    targets: &'t [TargetEntry],
    by_numbers: bool,
) -> impl Piece<'t> {
    commas(keys.iter().map(move |key| {
        with(move |writer| {
            let target = labelled(targets, key.label)?;
            if by_numbers {
                writer.put(target.number.to_string())
            } else {
                writer.key(&target.expr)
            }?;
            writer.put(writer.direction(key, type_of(writer.env, &target.expr)?)?)
        })
    }))
}

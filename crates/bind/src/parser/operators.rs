//! Prefix, infix and postfix operators, by precedence.

use pgsluice_base::Result;
use pgsluice_tree::{BooleanTestKind, JsonItemKind, NullTestKind, SubLinkKind};

use super::Parser;
use super::call::{plain_call, sql_call};
use crate::ast::{Expr, ExprKind, Json, Name};
use crate::errors::{SYNTAX, fail};
use crate::lexer::Kind;

/// From the loosest to the tightest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Lowest,
    Or,
    And,
    Not,
    Is,
    Comparison,
    Pattern,
    Operator,
    Sum,
    Product,
    Power,
    At,
    Collate,
    Sign,
    Cast,
}

/// Where `AND` or `IN` ends an expression, it can have no operators that are words.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Grammar {
    Full,
    Restricted,
}

impl Parser<'_> {
    pub(super) fn expr(&mut self) -> Result<Expr> {
        self.above(Level::Lowest, Grammar::Full)
    }

    pub(super) fn restricted_expr(&mut self) -> Result<Expr> {
        self.above(Level::Lowest, Grammar::Restricted)
    }

    /// An expression whose operators bind tighter than `floor`.
    fn above(&mut self, floor: Level, grammar: Grammar) -> Result<Expr> {
        let outer_height = std::mem::take(&mut self.height);
        let expr = self.nested(|this| {
            let mut left = this.prefixed(grammar)?;
            this.grow()?;
            while let Some(level) = this.infix_level(grammar).filter(|it| *it > floor) {
                if let Level::And | Level::Or = level {
                    left = this.chain(left, level)?;
                } else {
                    left = this.infix(left, level, grammar)?;
                }
                this.grow()?;
            }
            Ok(left)
        });
        self.height = self.height.max(outer_height);
        expr
    }

    /// The right operand of an operator that does not associate.
    fn last_operand(&mut self, level: Level, grammar: Grammar) -> Result<Expr> {
        let operand = self.above(level, grammar)?;
        if self.infix_level(grammar) == Some(level) { Err(self.unexpected()) } else { Ok(operand) }
    }

    fn prefixed(&mut self, grammar: Grammar) -> Result<Expr> {
        let at = self.at();
        if grammar == Grammar::Full && self.take("not") {
            return Ok(Expr::new(ExprKind::Not(self.above(Level::Not, grammar)?), at));
        }
        let level = match self.word(0) {
            "+" | "-" => Level::Sign,
            _ if self.kind() == Kind::Operator || self.is("operator (") => Level::Operator,
            _ => return self.primary(),
        };
        let is_minus = self.is("-");
        let name = self.operator()?;
        let right = self.above(level, grammar)?;
        Ok(if is_minus {
            negated(right, at)
        } else {
            Expr::new(ExprKind::Operator { name, left: None, right }, at)
        })
    }

    fn infix_level(&self, grammar: Grammar) -> Option<Level> {
        let is_label = self.depth == self.target_depth
            && (matches!(self.word(1), "," | "from" | ";" | ")") || self.peek(1).kind == Kind::End);
        let is_pattern = |word| matches!(word, "between" | "in" | "like" | "ilike" | "similar");
        Some(match (self.word(0), self.word(1)) {
            ("::", _) => Level::Cast,
            ("^", _) => Level::Power,
            ("*" | "/" | "%", _) => Level::Product,
            ("+" | "-", _) => Level::Sum,
            ("<" | ">" | "=" | "<=" | ">=" | "<>", _) => Level::Comparison,
            ("operator", "(") => Level::Operator,
            _ if self.kind() == Kind::Operator => Level::Operator,
            ("is", "distinct" | "document") => Level::Is,
            ("is", "not") if matches!(self.word(2), "distinct" | "document") => Level::Is,
            _ if grammar == Grammar::Restricted => return None,
            ("isnull" | "notnull", _) => Level::Is,
            _ if is_label => return None,
            ("or", _) => Level::Or,
            ("and", _) => Level::And,
            ("is", _) => Level::Is,
            ("similar", next) if next != "to" => return None,
            (word, next) if is_pattern(word) || word == "not" && is_pattern(next) => Level::Pattern,
            ("at", "time" | "local") => Level::At,
            ("collate", _) => Level::Collate,
            _ => return None,
        })
    }

    fn chain(&mut self, left: Expr, level: Level) -> Result<Expr> {
        let at = left.at;
        let mut args = match (*left.kind, level) {
            (ExprKind::And(args), Level::And) | (ExprKind::Or(args), Level::Or) => args,
            (kind, _) => vec![Expr::new(kind, at)],
        };
        while self.infix_level(Grammar::Full) == Some(level) {
            self.next += 1;
            args.push(self.above(level, Grammar::Full)?);
        }
        Ok(Expr::new(
            if level == Level::And { ExprKind::And(args) } else { ExprKind::Or(args) },
            at,
        ))
    }

    fn infix(&mut self, left: Expr, level: Level, grammar: Grammar) -> Result<Expr> {
        let at = self.at();
        let kind = match level {
            Level::Is => return self.test(left, grammar),
            Level::Pattern => return self.pattern(left),
            Level::Cast => {
                self.next += 1;
                ExprKind::Cast { arg: left, ty: self.type_name()? }
            }
            Level::Collate => {
                self.next += 1;
                ExprKind::Collate { arg: left, name: self.dotted_name()? }
            }
            Level::At if self.take("at local") => return Ok(sql_call("timezone", vec![left], at)),
            Level::At => {
                self.expect("at time zone")?;
                return Ok(sql_call("timezone", vec![self.above(level, grammar)?, left], at));
            }
            _ => {
                let name = self.operator()?;
                if grammar == Grammar::Full && self.is_quantifier() {
                    return self.quantified(left, name, at);
                }
                let read =
                    if level == Level::Comparison { Self::last_operand } else { Self::above };
                ExprKind::Operator { name, left: Some(left), right: read(self, level, grammar)? }
            }
        };
        Ok(Expr::new(kind, at))
    }

    pub(super) fn operator(&mut self) -> Result<Name> {
        let is_wrapped = self.take("operator (");
        let mut name = Vec::new();
        while is_wrapped && self.is_name(0) {
            name.push(self.advance());
            self.expect(".")?;
        }
        let is_known = matches!(
            self.word(0),
            "+" | "-" | "*" | "/" | "%" | "^" | "<" | ">" | "=" | "<=" | ">=" | "<>"
        );
        name.push(self.advance_if(is_known || self.kind() == Kind::Operator)?);
        if is_wrapped {
            self.expect(")")?;
        }
        Ok(name)
    }

    fn is_quantifier(&self) -> bool {
        matches!(self.word(0), "any" | "some" | "all")
    }

    fn quantified(&mut self, left: Expr, name: Name, at: usize) -> Result<Expr> {
        let is_any = self.advance() != "all";
        if self.is_subquery(0) {
            let kind = if is_any { SubLinkKind::Any } else { SubLinkKind::All };
            return self.sublink(kind, Some((left, name)), at);
        }
        let right = self.parenthesized(Self::expr)?;
        Ok(Expr::new(ExprKind::Quantified { name, is_any, left, right }, at))
    }

    /// What begins with `IS`.
    fn test(&mut self, arg: Expr, grammar: Grammar) -> Result<Expr> {
        use BooleanTestKind::{False, NotFalse, NotTrue, NotUnknown, True, Unknown};
        let at = self.at();
        let word = self.advance();
        let is_negated = word == "notnull" || word == "is" && self.take("not");
        let truths = [
            ("true", [True, NotTrue]),
            ("false", [False, NotFalse]),
            ("unknown", [Unknown, NotUnknown]),
        ];
        let kind = if word != "is" || self.take("null") {
            ExprKind::NullTest(
                arg,
                if is_negated { NullTestKind::IsNotNull } else { NullTestKind::IsNull },
            )
        } else if let Some(kinds) = self.choose(&truths) {
            ExprKind::BooleanTest(arg, kinds[usize::from(is_negated)])
        } else if self.take("distinct") {
            self.expect("from")?;
            ExprKind::Distinct {
                is_negated,
                left: arg,
                right: self.last_operand(Level::Is, grammar)?,
            }
        } else if self.take("document") {
            ExprKind::Xml("is document".into())
        } else if self.take("json") {
            use JsonItemKind::{Any, Array, Object, Scalar};
            let item = self.choose(&[
                ("value", Any),
                ("array", Array),
                ("object", Object),
                ("scalar", Scalar),
            ]);
            let test = Json::Is {
                arg,
                item: item.unwrap_or(Any),
                has_unique_keys: self.has_unique_keys(),
            };
            return Ok(not_if(is_negated, Expr::new(ExprKind::Json(Box::new(test)), at)));
        } else {
            let args = [arg].into_iter().chain(self.normal_form()).collect();
            self.expect("normalized")?;
            return Ok(not_if(is_negated, sql_call("is_normalized", args, at)));
        };
        Ok(Expr::new(kind, at))
    }

    /// `BETWEEN`, `IN`, `LIKE` and its kin.
    fn pattern(&mut self, arg: Expr) -> Result<Expr> {
        let at = self.at();
        let is_negated = self.take("not");
        let word = self.advance();
        let kind = match word.as_str() {
            "between" => {
                let is_symmetric =
                    self.choose(&[("symmetric", true), ("asymmetric", false)]) == Some(true);
                let low = self.restricted_expr()?;
                self.expect("and")?;
                let high = self.last_operand(Level::Pattern, Grammar::Full)?;
                ExprKind::Between { is_negated, is_symmetric, arg, low, high }
            }
            "in" if self.is_subquery(0) => {
                let sublink = self.sublink(SubLinkKind::Any, Some((arg, vec!["=".into()])), at)?;
                return Ok(not_if(is_negated, sublink));
            }
            "in" => ExprKind::In { is_negated, arg, list: self.parenthesized_list(Self::expr)? },
            _ => {
                let (operator, escaper) = match word.as_str() {
                    "like" => ("~~", "like_escape"),
                    "ilike" => ("~~*", "like_escape"),
                    _ => self.expect("to").map(|()| ("~", "similar_to_escape"))?,
                };
                let name = vec![format!("{}{operator}", if is_negated { "!" } else { "" })];
                if word != "similar" && self.is_quantifier() {
                    return self.quantified(arg, name, at);
                }
                let pattern = self.last_operand(Level::Pattern, Grammar::Full)?;
                let right = match self
                    .after("escape", |it| it.last_operand(Level::Pattern, Grammar::Full))?
                {
                    Some(escape) => plain_call(escaper, vec![pattern, escape], at),
                    None if word == "similar" => plain_call(escaper, vec![pattern], at),
                    None => pattern,
                };
                ExprKind::Operator { name, left: Some(arg), right }
            }
        };
        Ok(Expr::new(kind, at))
    }

    /// A row, or two with `OVERLAPS` between them.
    pub(super) fn row_or_overlaps(
        &mut self,
        args: Vec<Expr>,
        is_explicit: bool,
        at: usize,
    ) -> Result<Expr> {
        let operator_at = self.at();
        if !self.take("overlaps") {
            return Ok(Expr::new(ExprKind::Row { args, is_explicit }, at));
        }
        let right_at = self.at();
        self.take("row");
        let right = self.parenthesized_list(Self::expr)?;
        for (side, len, at) in [("left", args.len(), at), ("right", right.len(), right_at)] {
            if len != 2 {
                fail!(
                    at,
                    SYNTAX,
                    "wrong number of parameters on {side} side of OVERLAPS expression"
                );
            }
        }
        Ok(sql_call("overlaps", args.into_iter().chain(right).collect(), operator_at))
    }
}

fn not_if(is_negated: bool, expr: Expr) -> Expr {
    let at = expr.at;
    if is_negated { Expr::new(ExprKind::Not(expr), at) } else { expr }
}

/// A minus sign becomes part of a number, so that the least integer has its type.
pub(super) fn negated(right: Expr, at: usize) -> Expr {
    let kind = match &*right.kind {
        ExprKind::Integer(value) => ExprKind::Integer(value.wrapping_neg()),
        ExprKind::Number(text) => ExprKind::Number(
            text.strip_prefix('-').map_or_else(|| format!("-{text}"), str::to_owned),
        ),
        _ => ExprKind::Operator { name: vec!["-".into()], left: None, right },
    };
    Expr::new(kind, at)
}

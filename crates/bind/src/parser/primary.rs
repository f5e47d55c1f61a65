//! Operands: constants, names, parentheses, arrays, `CASE` and subqueries.

use pgsluice_base::Result;
use pgsluice_tree::SubLinkKind;

use super::Parser;
use crate::ast::{Call, Expr, ExprKind, Name, Step, TypeName};
use crate::errors::{SYNTAX, UNSUPPORTED, fail};
use crate::lexer::Kind;

impl Parser<'_> {
    pub(super) fn primary(&mut self) -> Result<Expr> {
        let at = self.at();
        let kind = match self.kind() {
            Kind::Integer(_) => ExprKind::Integer(self.integer()?),
            Kind::Number => ExprKind::Number(self.advance()),
            Kind::String => ExprKind::String(self.advance()),
            Kind::Bits => ExprKind::Bits(self.advance()),
            Kind::Param(number) => {
                self.next += 1;
                return self.indirection(Expr::new(ExprKind::Param(number), at));
            }
            _ => return self.compound(at),
        };
        Ok(Expr::new(kind, at))
    }

    fn compound(&mut self, at: usize) -> Result<Expr> {
        let kind = match (self.word(0), self.word(1)) {
            ("(", _) => return self.in_parentheses(at),
            ("true" | "false", _) => ExprKind::Bool(self.advance() == "true"),
            ("null", _) => self.expect("null").map(|()| ExprKind::Null)?,
            ("default", _) => self.expect("default").map(|()| ExprKind::Default)?,
            ("case", _) => self.case()?,
            ("array", "[") => return self.expect("array").and_then(|()| self.array(at)),
            ("array", _) | ("exists", "(") => {
                let kind = if self.advance() == "array" {
                    SubLinkKind::Array
                } else {
                    SubLinkKind::Exists
                };
                return self.sublink(kind, None, at);
            }
            ("unique", "(" | "nulls") => {
                fail!(at, UNSUPPORTED, "UNIQUE predicate is not yet implemented")
            }
            ("grouping", "(") => {
                self.next += 1;
                ExprKind::Grouping(self.parenthesized_list(Self::expr)?)
            }
            ("row", "(") => {
                self.next += 1;
                let args = if self.take("( )") {
                    Vec::new()
                } else {
                    self.parenthesized_list(Self::expr)?
                };
                return self.row_or_overlaps(args, true, at);
            }
            _ if self.is_typed_constant() => return self.typed_constant(),
            _ => return self.special_call()?.map_or_else(|| self.named(at), Ok),
        };
        Ok(Expr::new(kind, at))
    }

    fn in_parentheses(&mut self, at: usize) -> Result<Expr> {
        let inner = if self.is_subquery(0) {
            self.sublink(SubLinkKind::Scalar, None, at)?
        } else {
            match <[Expr; 1]>::try_from(self.parenthesized_list(Self::expr)?) {
                Ok([inner]) => inner,
                Err(args) => return self.row_or_overlaps(args, false, at),
            }
        };
        self.indirection(inner)
    }

    pub(super) fn sublink(
        &mut self,
        kind: SubLinkKind,
        test: Option<(Expr, Name)>,
        at: usize,
    ) -> Result<Expr> {
        let query = Box::new(self.parenthesized(Self::select)?);
        Ok(Expr::new(ExprKind::SubLink { kind, test, query }, at))
    }

    /// A column, a call, or a constant after its type's name.
    fn named(&mut self, at: usize) -> Result<Expr> {
        let is_applied =
            |this: &Self, ahead| this.word(ahead) == "(" || this.peek(ahead).kind == Kind::String;
        let mut name = Vec::new();
        if self.is_function_name(0) && (is_applied(self, 1) || !self.is_name(0)) {
            name.push(self.advance());
            if !is_applied(self, 0) {
                return Err(self.unexpected());
            }
        } else {
            name.push(self.name()?);
            while self.is(".") && !self.is(". *") {
                self.next += 1;
                name.push(self.label()?);
            }
            if self.take(". *") {
                return self.refuse_steps().map(|()| Expr::new(ExprKind::Star(name), at));
            }
            if name.len() == 1 || !is_applied(self, 0) {
                return self.indirection(Expr::new(ExprKind::Column(name), at));
            }
        }
        let mut call =
            if self.is("(") { self.arguments(name)? } else { Call { name, ..Call::default() } };
        if self.kind() != Kind::String {
            self.aggregate_clauses(&mut call)?;
            return Ok(Expr::new(ExprKind::Call(call), at));
        }
        if call.args.iter().any(|it| it.name.is_some()) {
            fail!(at, SYNTAX, "type modifier cannot have parameter name");
        }
        if !call.order.is_empty() {
            fail!(at, SYNTAX, "type modifier cannot have ORDER BY");
        }
        let modifiers = call.args.into_iter().map(|it| it.value).collect();
        let ty = TypeName { name: call.name, modifiers, is_array: false, is_set: false, at };
        Ok(Expr::new(ExprKind::Cast { arg: self.string_constant()?, ty }, at))
    }

    pub(super) fn string_constant(&mut self) -> Result<Expr> {
        let at = self.at();
        Ok(Expr::new(ExprKind::String(self.string()?), at))
    }

    fn refuse_steps(&self) -> Result<()> {
        if self.is(".") || self.is("[") {
            fail!(self.at(), SYNTAX, "improper use of \"*\"");
        }
        Ok(())
    }

    fn indirection(&mut self, arg: Expr) -> Result<Expr> {
        let mut steps = Vec::new();
        loop {
            steps.push(if self.take(". *") {
                self.refuse_steps().map(|()| Step::Star)?
            } else if self.take(".") {
                Step::Field(self.label()?)
            } else if self.take("[") {
                let step = self.subscript()?;
                self.expect("]").map(|()| step)?
            } else {
                break;
            });
            self.grow()?;
        }
        let at = arg.at;
        Ok(if steps.is_empty() { arg } else { Expr::new(ExprKind::Indirection { arg, steps }, at) })
    }

    fn subscript(&mut self) -> Result<Step> {
        let lower = if self.is(":") { None } else { Some(self.expr()?) };
        match (self.take(":"), lower) {
            (false, Some(index)) => Ok(Step::Index(index)),
            (_, lower) => {
                Ok(Step::Slice(lower, if self.is("]") { None } else { Some(self.expr()?) }))
            }
        }
    }

    fn array(&mut self, at: usize) -> Result<Expr> {
        self.expect("[")?;
        let elements = match self.word(0) {
            "]" => Vec::new(),
            "[" => self.nested(|this| this.list(|this| this.array(this.at())))?,
            _ => self.list(Self::expr)?,
        };
        self.expect("]").map(|()| Expr::new(ExprKind::Array(elements), at))
    }

    fn case(&mut self) -> Result<ExprKind> {
        self.expect("case")?;
        let arg = if self.is("when") { None } else { Some(self.expr()?) };
        let mut arms = Vec::new();
        while arms.is_empty() || self.is("when") {
            self.expect("when")?;
            let condition = self.expr()?;
            self.expect("then")?;
            arms.push((condition, self.expr()?));
        }
        let otherwise = self.after("else", Self::expr)?;
        self.expect("end").map(|()| ExprKind::Case { arg, arms, otherwise })
    }
}

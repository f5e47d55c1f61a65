//! The grammar of paths.

use pgsluice_datum::prelude::*;

use super::lexer::{Lexer, Token};
use super::predicates::Pattern;
use super::steps::{COMPARISON, Chain, LAST_LEVEL, Op, Path, SIGN, Step};
use crate::documents::nested;
use crate::numbers::Numeric;

pub(super) fn parse(env: &Env, text: &str) -> Result<Path> {
    let mut lexer = Lexer::new(text);
    let token = lexer.next()?;
    if token == Token::End {
        return Err(error!("22P02", "invalid input syntax for type jsonpath: \"{text}\""));
    }
    let mut parser = Parser { env, lexer, token, filters: 0, subscripts: 0 };
    let is_lax = parser.take("lax")? || !parser.take("strict")?;
    let chain = parser.operation(0)?;
    parser.require(parser.token == Token::End)?;
    Ok(Path { is_lax, chain })
}

struct Parser<'a> {
    env: &'a Env,
    lexer: Lexer<'a>,
    token: Token<'a>,
    /// How many of each are open.
    filters: usize,
    subscripts: usize,
}

fn is_predicate(chain: &Chain) -> bool {
    matches!(&chain[..], [only] if only.op().is_predicate())
}

fn number(text: &str) -> Result<Chain> {
    Ok(Step::Number(Numeric::parse(text)?.to_stored()).into())
}

/// A sign becomes part of a number.
fn signed(op: Op, operand: Chain) -> Result<Chain> {
    Ok(match (&operand[..], op) {
        ([Step::Number(_)], Op::Plus) => operand,
        ([Step::Number(stored)], _) => {
            Step::Number(Numeric::from_stored(stored)?.neg().to_stored()).into()
        }
        _ => Step::Apply(op, vec![operand]).into(),
    })
}

impl<'a> Parser<'a> {
    fn unexpected(&self) -> Error {
        self.lexer.error("syntax error")
    }

    fn require(&self, holds: bool) -> Result<()> {
        if holds { Ok(()) } else { Err(self.unexpected()) }
    }

    fn advance(&mut self) -> Result<Token<'a>> {
        Ok(std::mem::replace(&mut self.token, self.lexer.next()?))
    }

    /// A sign or a keyword.
    fn is_at(&self, wanted: &str) -> bool {
        match &self.token {
            Token::Sign(sign) => *sign == wanted,
            Token::Word(word) => {
                wanted.starts_with(char::is_alphabetic) && word.eq_ignore_ascii_case(wanted)
            }
            _ => false,
        }
    }

    fn take(&mut self, wanted: &str) -> Result<bool> {
        if self.is_at(wanted) { self.advance().map(|_| true) } else { Ok(false) }
    }

    fn expect(&mut self, wanted: &str) -> Result<()> {
        self.require(self.is_at(wanted))?;
        self.advance().map(drop)
    }

    fn string(&mut self) -> Result<Vec<u8>> {
        let unexpected = self.unexpected();
        if let Token::String(text) = self.advance()? { Ok(text.into()) } else { Err(unexpected) }
    }

    fn integer(&mut self) -> Result<&'a str> {
        let Token::Integer(digits) = self.token else { return Err(self.unexpected()) };
        self.advance().map(|_| digits)
    }

    fn sign(&mut self) -> Result<Option<Op>> {
        Ok(if self.take("+")? { Some(Op::Plus) } else { self.take("-")?.then_some(Op::Minus) })
    }

    fn expression(&mut self, precedence: u8) -> Result<Chain> {
        let chain = self.operation(precedence)?;
        self.require(!is_predicate(&chain)).map(|()| chain)
    }

    fn predicate(&mut self, precedence: u8) -> Result<Chain> {
        let chain = self.operation(precedence)?;
        self.require(is_predicate(&chain)).map(|()| chain)
    }

    /// The operator that comes next, with its precedence.
    fn infix(&self) -> Option<(Op, u8)> {
        let spelled =
            [("<>", Op::NotEqual), ("starts", Op::StartsWith), ("like_regex", Op::LikeRegex)];
        let named = Op::ALL.iter().filter(|op| op.precedence() < SIGN).map(|op| (op.name(), *op));
        let (_, op) = spelled.into_iter().chain(named).find(|(name, _)| self.is_at(name))?;
        Some((op, if op == Op::LikeRegex { COMPARISON } else { op.precedence() }))
    }

    /// With operators of at least this precedence.
    fn operation(&mut self, least: u8) -> Result<Chain> {
        let mut left = nested(|| self.operand())?;
        while let Some((op, precedence)) = self.infix().filter(|(_, it)| *it >= least) {
            self.require(is_predicate(&left) == (precedence < COMPARISON))?;
            self.advance()?;
            let step = match op {
                Op::LikeRegex => Step::LikeRegex(left, self.pattern()?),
                Op::StartsWith => {
                    self.expect("with")?;
                    self.require(matches!(self.token, Token::String(_) | Token::Variable(_)))?;
                    Step::Apply(op, vec![left, self.primary()?])
                }
                Op::And | Op::Or => Step::Apply(op, vec![left, self.predicate(precedence + 1)?]),
                _ => Step::Apply(op, vec![left, self.expression(precedence + 1)?]),
            };
            left = step.into();
        }
        Ok(left)
    }

    fn pattern(&mut self) -> Result<Pattern> {
        let text = self.string()?;
        let letters = if self.take("flag")? { self.string()? } else { Vec::new() };
        Pattern::checked(self.env, text, &letters)
    }

    fn parenthesized(&mut self, inner: fn(&mut Self, u8) -> Result<Chain>) -> Result<Chain> {
        self.expect("(")?;
        let chain = inner(self, 0)?;
        self.expect(")").map(|()| chain)
    }

    fn delimited_predicate(&mut self) -> Result<Chain> {
        match self.take("exists")? {
            true => Ok(Step::Apply(Op::Exists, vec![self.parenthesized(Self::expression)?]).into()),
            false => self.parenthesized(Self::predicate),
        }
    }

    fn operand(&mut self) -> Result<Chain> {
        if let Some(op) = self.sign()? {
            return signed(op, self.expression(SIGN)?);
        } else if self.take("!")? {
            return Ok(Step::Apply(Op::Not, vec![self.delimited_predicate()?]).into());
        } else if self.is_at("exists") {
            return self.delimited_predicate();
        }
        let mut chain =
            if self.is_at("(") { self.parenthesized(Self::operation)? } else { self.primary()? };
        if is_predicate(&chain) && self.take("is")? {
            return self.expect("unknown").map(|()| Step::Apply(Op::IsUnknown, vec![chain]).into());
        }
        while let Some(step) = self.accessor()? {
            chain.0.push(step);
        }
        Ok(chain)
    }

    fn primary(&mut self) -> Result<Chain> {
        let plain = |op| Step::Apply(op, Vec::new()).into();
        let chain = match &self.token {
            Token::String(text) => Step::Text(Op::String, text.clone().into()).into(),
            Token::Variable(name) => Step::Text(Op::Variable, name.clone().into()).into(),
            Token::Integer(text) | Token::Decimal(text) => number(text)?,
            Token::Word(word) if word == "true" || word == "false" => {
                Step::Bool(word == "true").into()
            }
            Token::Word(word) if word == "null" => plain(Op::Null),
            Token::Sign("$") => plain(Op::Root),
            Token::Sign("@") if self.filters > 0 => plain(Op::Current),
            Token::Sign("@") => {
                return Err(error!("42601", "@ is not allowed in root expressions"));
            }
            _ if !self.is_at("last") => return Err(self.unexpected()),
            _ if self.subscripts > 0 => plain(Op::Last),
            _ => return Err(error!("42601", "LAST is allowed only in array subscripts")),
        };
        self.advance().map(|_| chain)
    }

    fn accessor(&mut self) -> Result<Option<Step>> {
        Ok(Some(if self.take(".")? {
            self.member()?
        } else if self.take("[")? {
            let step = if self.take("*")? {
                Step::Apply(Op::AnyArray, Vec::new())
            } else {
                self.subscripts()?
            };
            self.expect("]")?;
            step
        } else if self.take("?")? {
            self.filters += 1;
            let condition = self.parenthesized(Self::predicate)?;
            self.filters -= 1;
            Step::Apply(Op::Filter, vec![condition])
        } else {
            return Ok(None);
        }))
    }

    fn subscripts(&mut self) -> Result<Step> {
        let mut subscripts = Vec::new();
        self.subscripts += 1;
        while subscripts.is_empty() || self.take(",")? {
            let from = self.expression(0)?;
            subscripts.push((from, self.take("to")?.then(|| self.expression(0)).transpose()?));
        }
        self.subscripts -= 1;
        Ok(Step::Subscripts(subscripts))
    }

    fn member(&mut self) -> Result<Step> {
        let method = Op::ALL.iter().find(|op| op.is_method() && self.is_at(op.name()));
        let unexpected = self.unexpected();
        match (self.advance()?, method) {
            (_, Some(method)) if self.take("(")? => self.arguments(*method),
            (Token::Word(key) | Token::String(key), _) => Ok(Step::Text(Op::Key, key.into())),
            (Token::Sign("*"), _) => Ok(Step::Apply(Op::AnyKey, Vec::new())),
            (Token::Sign("**"), _) if self.take("{")? => {
                let first = self.level()?;
                let last = if self.take("to")? { self.level()? } else { first };
                self.expect("}").map(|()| Step::Levels(first, last))
            }
            (Token::Sign("**"), _) => Ok(Step::Levels(0, LAST_LEVEL)),
            _ => Err(unexpected),
        }
    }

    fn level(&mut self) -> Result<u32> {
        if self.take("last")? {
            return Ok(LAST_LEVEL);
        }
        Ok(self.env.input(&self.env.ty(type_oid::INT4)?, self.integer()?, -1)?.int()? as u32)
    }

    fn arguments(&mut self, method: Op) -> Result<Step> {
        let mut arguments = Vec::new();
        while !self.take(")")? {
            self.require(arguments.len() < method.slots())?;
            if !arguments.is_empty() {
                self.expect(",")?;
            }
            arguments.push(match method {
                Op::Datetime => Step::Text(Op::String, self.string()?).into(),
                Op::Decimal => signed(self.sign()?.unwrap_or(Op::Plus), number(self.integer()?)?)?,
                _ => number(self.integer()?)?,
            });
        }
        Ok(Step::Apply(method, arguments))
    }
}

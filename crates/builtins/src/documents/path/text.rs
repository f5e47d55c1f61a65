//! A path's text, with PostgreSQL's choice of parentheses.

use pgsluice_datum::prelude::*;

use super::steps::{Chain, LAST_LEVEL, Op, PRIMARY, Path, SIGN, Step};
use crate::documents::json::write_string;
use crate::documents::jsonb::Jsonb;
use crate::documents::nested;

impl Path {
    pub(super) fn to_text(&self) -> Result<Vec<u8>> {
        let mut writer = Writer(if self.is_lax { "" } else { "strict " }.into());
        writer.chain(&self.chain, true).map(|()| writer.0)
    }
}

struct Writer(Vec<u8>);

impl Writer {
    fn put(&mut self, text: &str) {
        self.0.extend(text.bytes());
    }

    /// `encloses` asks for parentheses around an operator.
    fn chain(&mut self, chain: &Chain, encloses: bool) -> Result<()> {
        for (index, step) in chain.iter().enumerate() {
            let is_enclosed = match step.op() {
                Op::Numeric => index + 1 < chain.len(),
                op => encloses && (op.precedence() < PRIMARY || op == Op::LikeRegex),
            };
            self.0.extend(is_enclosed.then_some(b'('));
            nested(|| self.step(step))?;
            self.0.extend(is_enclosed.then_some(b')'));
        }
        Ok(())
    }

    fn operand(&mut self, op: Op, operand: &Chain) -> Result<()> {
        self.chain(
            operand,
            operand.first().is_some_and(|it| it.op().precedence() <= op.precedence()),
        )
    }

    fn step(&mut self, step: &Step) -> Result<()> {
        match step {
            Step::Bool(truth) => Jsonb::Bool(*truth).write_json(&mut self.0)?,
            Step::Number(stored) => Jsonb::Number(stored.into()).write_json(&mut self.0)?,
            Step::Text(op, text) => {
                self.put(op.name());
                write_string(text, &mut self.0)?;
            }
            Step::Subscripts(subscripts) => {
                for (index, (from, to)) in subscripts.iter().enumerate() {
                    self.put(if index == 0 { "[" } else { "," });
                    self.chain(from, false)?;
                    if let Some(to) = to {
                        self.put(" to ");
                        self.chain(to, false)?;
                    }
                }
                self.put("]");
            }
            Step::Levels(0, LAST_LEVEL) => self.put(".**"),
            Step::Levels(first, last) if first == last => {
                self.put(&format!(".**{{{}}}", level(*first)))
            }
            Step::Levels(first, last) => {
                self.put(&format!(".**{{{} to {}}}", level(*first), level(*last)))
            }
            Step::LikeRegex(operand, pattern) => {
                self.operand(Op::LikeRegex, operand)?;
                self.put(" like_regex ");
                write_string(&pattern.text, &mut self.0)?;
                if pattern.flags != 0 {
                    self.put(&format!(" flag \"{}\"", pattern.letters()));
                }
            }
            Step::Apply(op, operands) => self.apply(*op, operands)?,
        }
        Ok(())
    }

    fn apply(&mut self, op: Op, operands: &[Chain]) -> Result<()> {
        let name = op.name();
        match operands {
            _ if op.is_method() => self.call(&format!(".{name}"), operands)?,
            [] => self.put(name),
            [_] if op == Op::IsUnknown => {
                self.call("", operands)?;
                self.put(" is unknown");
            }
            [operand] if op.precedence() == SIGN => {
                self.put(name);
                self.operand(op, operand)?;
            }
            [left, right] => {
                self.operand(op, left)?;
                self.put(&format!(" {name} "));
                self.operand(op, right)?;
            }
            _ => self.call(name, operands)?,
        }
        Ok(())
    }

    fn call(&mut self, name: &str, arguments: &[Chain]) -> Result<()> {
        self.put(name);
        self.put("(");
        for (index, argument) in arguments.iter().enumerate() {
            self.0.extend((index > 0).then_some(b','));
            self.chain(argument, false)?;
        }
        self.put(")");
        Ok(())
    }
}

fn level(level: u32) -> String {
    if level == LAST_LEVEL { "last".into() } else { level.to_string() }
}

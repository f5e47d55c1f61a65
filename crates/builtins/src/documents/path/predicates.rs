//! The predicates of paths. None is unknown.

use std::cmp::Ordering;
use std::sync::OnceLock;

use pgsluice_datum::prelude::*;
use pgsluice_format::catalog::DEFAULT_COLLATION;

use super::executor::{Scope, Search, recover};
use super::items::Item;
use super::steps::{Chain, Op, Step};
use super::stored::damaged;
use crate::documents::jsonb::{Jsonb, compare_numbers};
use crate::documents::{nested, utf8};
use crate::strings::{Flavor, Options, Regex};

/// In the order of their bits.
const FLAG_LETTERS: &str = "ismxq";

/// Of `like_regex`.
pub(super) struct Pattern {
    pub text: Vec<u8>,
    pub flags: u32,
    regex: OnceLock<Box<Regex>>,
}

impl Pattern {
    pub fn new(text: Vec<u8>, flags: u32) -> Self {
        Self { text, flags, regex: OnceLock::new() }
    }

    pub fn checked(env: &Env, text: Vec<u8>, letters: &[u8]) -> Result<Self> {
        let add =
            |flags: u32, letter: &u8| Some(flags | 1 << FLAG_LETTERS.find(char::from(*letter))?);
        let flags = letters.iter().try_fold(0, add);
        let flags =
            flags.ok_or_else(|| error!("42601", "invalid input syntax for type jsonpath"))?;
        let pattern = Self::new(text, flags);
        pattern.regex(env)?;
        Ok(pattern)
    }

    pub fn letters(&self) -> String {
        FLAG_LETTERS
            .char_indices()
            .filter(|(bit, _)| self.flags >> bit & 1 == 1)
            .map(|it| it.1)
            .collect()
    }

    fn regex(&self, env: &Env) -> Result<&Regex> {
        if let Some(regex) = self.regex.get() {
            return Ok(regex);
        }
        let letters = self.letters();
        let (has, is_literal) = (|letter| letters.contains(letter), letters.contains('q'));
        if has('x') && !is_literal {
            return Err(error!(
                "0A000",
                "XQuery \"x\" flag (expanded regular expressions) is not implemented"
            ));
        }
        let options = Options {
            flavor: if is_literal { Flavor::Literal } else { Flavor::Advanced },
            ignores_case: has('i'),
            is_expanded: false,
            stops_at_newline: !has('s') && !is_literal,
            anchors_at_newline: has('m') && !is_literal,
        };
        let regex =
            Regex::new(env, &*env.collation(DEFAULT_COLLATION)?, utf8(&self.text)?, options)?;
        Ok(self.regex.get_or_init(|| regex.into()))
    }

    fn matches(&self, env: &Env, text: &[u8]) -> Result<bool> {
        self.regex(env)?.is_match(env, utf8(text)?)
    }
}

fn string<'i>(item: &'i Item<'_>) -> Option<&'i [u8]> {
    if let Item::Json(Jsonb::String(text)) = item { Some(text) } else { None }
}

impl<'a> Search<'a> {
    pub(super) fn test_chain(
        &self,
        chain: Option<&'a Chain>,
        item: &Item<'a>,
        scope: Scope<'_, 'a>,
    ) -> Result<Option<bool>> {
        nested(|| self.test(chain.and_then(|it| it.first()).ok_or_else(damaged)?, item, scope))
    }

    pub(super) fn test(
        &self,
        step: &'a Step,
        item: &Item<'a>,
        mut scope: Scope<'_, 'a>,
    ) -> Result<Option<bool>> {
        scope.is_silent = true;
        let unwrapped = |chain| recover(self.operands(chain, item, scope));
        let (op, operands) = match step {
            Step::Apply(op, operands) => (*op, &operands[..]),
            Step::LikeRegex(operand, pattern) => {
                let Some(items) = unwrapped(operand)? else { return Ok(None) };
                let matches =
                    |item| string(item).map(|text| pattern.matches(self.env, text)).transpose();
                return self.any(items.iter().map(matches));
            }
            _ => return Err(damaged()),
        };
        let side = |index: usize| self.test_chain(operands.get(index), item, scope);
        Ok(match (op, operands) {
            (Op::And | Op::Or, _) => {
                let decisive = Some(op == Op::Or);
                match side(0)? {
                    left if left == decisive => left,
                    left => side(1)?
                        .and_then(|right| if Some(right) == decisive { decisive } else { left }),
                }
            }
            (Op::Not, _) => side(0)?.map(|truth| !truth),
            (Op::IsUnknown, _) => Some(side(0)?.is_none()),
            (Op::Exists, [operand]) => recover(self.yields_any(operand, item, scope))?,
            (_, [left, right]) => {
                let Some(left) = unwrapped(left)? else { return Ok(None) };
                let right = match op {
                    Op::StartsWith => recover(self.items(right, item, scope))?,
                    _ => unwrapped(right)?,
                };
                let Some(right) = right else { return Ok(None) };
                self.any(
                    left.iter().flat_map(|a| right.iter().map(move |b| self.compare(op, a, b))),
                )?
            }
            _ => return Err(damaged()),
        })
    }

    /// In a lax path a truth outweighs an unknown, and in a strict one the other way round.
    fn any(&self, truths: impl Iterator<Item = Result<Option<bool>>>) -> Result<Option<bool>> {
        let (decisive, mut answer) = (self.is_lax().then_some(true), Some(false));
        for truth in truths {
            self.env.check_cancelled()?;
            match truth? {
                truth if truth == decisive => return Ok(truth),
                Some(false) => {}
                truth => answer = truth,
            }
        }
        Ok(answer)
    }

    fn compare(&self, op: Op, a: &Item<'_>, b: &Item<'_>) -> Result<Option<bool>> {
        use Item::Json;
        let order = match (a, b) {
            _ if op == Op::StartsWith => {
                return Ok(string(a).zip(string(b)).map(|(a, b)| a.starts_with(b)));
            }
            (Json(Jsonb::Null), Json(Jsonb::Null)) => Some(Ordering::Equal),
            (Json(Jsonb::Null), _) | (_, Json(Jsonb::Null)) => return Ok(Some(op == Op::NotEqual)),
            (Json(Jsonb::Bool(a)), Json(Jsonb::Bool(b))) => Some(a.cmp(b)),
            (Json(Jsonb::Number(a)), Json(Jsonb::Number(b))) => Some(compare_numbers(a, b)?),
            (Json(Jsonb::String(a)), Json(Jsonb::String(b))) => Some(a.cmp(b)),
            (Item::Datetime(a), Item::Datetime(b)) => self.compare_datetimes(a, b)?,
            _ => None,
        };
        Ok(order.map(match op {
            Op::Equal => Ordering::is_eq,
            Op::NotEqual => Ordering::is_ne,
            Op::Less => Ordering::is_lt,
            Op::Greater => Ordering::is_gt,
            Op::LessOrEqual => Ordering::is_le,
            _ => Ordering::is_ge,
        }))
    }
}

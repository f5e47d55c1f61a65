//! Applies a path to a document. Each step hands what it yields to the steps after it.

use std::cell::Cell;

use pgsluice_datum::prelude::*;

use super::items::{DOCUMENT_STRIDE, Item, Variables};
use super::steps::{Chain, LAST_LEVEL, Op, Path, SIGN, Step};
use super::stored::damaged;
use crate::documents::jsonb::{Container, Jsonb};
use crate::documents::{is_fault_of_data, nested};

pub(in crate::documents) enum Failure {
    /// One that makes a predicate unknown, and that silence hides.
    Soft(Error),
    Hard(Error),
}

pub(super) type Outcome<T = ()> = Result<T, Failure>;

pub(in crate::documents) struct Search<'a> {
    pub env: &'a Env,
    path: &'a Path,
    root: Item<'a>,
    variables: Variables<'a>,
    pub(super) uses_zone: bool,
    is_silent: bool,
    /// The root, the variables, and what `.keyvalue()` has made.
    documents: Cell<u64>,
}

#[derive(Clone, Copy)]
pub(super) struct Scope<'s, 'a> {
    /// `@`.
    current: &'s Item<'a>,
    last_index: i64,
    /// A step that does not fit its item yields nothing, rather than fails.
    forgives: bool,
    pub is_silent: bool,
}

/// Where items go.
pub(super) enum Sink<'s, 'a> {
    All(&'s mut Vec<Item<'a>>),
    /// Whether there is one. The search ends there.
    Any(bool),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Hard(error)
    }
}

impl Failure {
    pub fn of_data(error: Error) -> Self {
        if is_fault_of_data(&error) { Self::Soft(error) } else { Self::Hard(error) }
    }
}

macro_rules! fail {
    ($($error:tt)*) => {
        Err($crate::documents::path::Failure::Soft(error!($($error)*)))
    };
}
pub(super) use fail;

/// None after a soft failure.
pub(super) fn recover<T>(outcome: Outcome<T>) -> Result<Option<T>> {
    match outcome {
        Ok(value) => Ok(Some(value)),
        Err(Failure::Soft(_)) => Ok(None),
        Err(Failure::Hard(error)) => Err(error),
    }
}

impl Sink<'_, '_> {
    pub fn is_satisfied(&self) -> bool {
        matches!(self, Self::Any(true))
    }
}

impl Scope<'_, '_> {
    fn misfit(self, error: impl FnOnce() -> Outcome) -> Outcome {
        if self.forgives { Ok(()) } else { error() }
    }
}

impl<'a> Search<'a> {
    pub fn new(
        env: &'a Env,
        path: &'a Path,
        root: Jsonb<'a>,
        variables: Variables<'a>,
        uses_zone: bool,
        is_silent: bool,
    ) -> Self {
        let count = if let Variables::Passed(passed) = variables { passed.len() as u64 } else { 1 };
        let (root, documents) = (Item::Json(root), Cell::new(1 + count));
        Self { env, path, root, variables, uses_zone, is_silent, documents }
    }

    fn scope(&self) -> Scope<'_, 'a> {
        Scope {
            current: &self.root,
            last_index: -1,
            forgives: self.is_lax(),
            is_silent: self.is_silent,
        }
    }

    pub fn collect(&self, items: &mut Vec<Item<'a>>) -> Outcome {
        self.run(&self.path.chain, &self.root, self.scope(), &mut Sink::All(items))
    }

    pub fn exists(&self) -> Outcome<bool> {
        self.yields_any(&self.path.chain, &self.root, self.scope())
    }

    /// None where a silent search has failed.
    pub fn silence<T>(&self, outcome: Outcome<T>) -> Result<Option<T>> {
        match outcome {
            Err(Failure::Soft(error)) if !self.is_silent => Err(error),
            other => recover(other),
        }
    }

    pub(super) fn is_lax(&self) -> bool {
        self.path.is_lax
    }

    /// The position of an object that belongs to no document so far.
    pub(super) fn new_document(&self) -> u64 {
        self.documents.replace(self.documents.get() + 1).wrapping_mul(DOCUMENT_STRIDE)
    }

    /// A strict path must run to its end without failure.
    pub(super) fn yields_any(
        &self,
        chain: &'a Chain,
        item: &Item<'a>,
        scope: Scope<'_, 'a>,
    ) -> Outcome<bool> {
        if !self.is_lax() {
            return Ok(!self.items(chain, item, scope)?.is_empty());
        }
        let mut sink = Sink::Any(false);
        self.run(chain, item, scope, &mut sink).map(|()| sink.is_satisfied())
    }

    pub(super) fn items(
        &self,
        chain: &'a Chain,
        item: &Item<'a>,
        scope: Scope<'_, 'a>,
    ) -> Outcome<Vec<Item<'a>>> {
        let mut items = Vec::new();
        self.run(chain, item, scope, &mut Sink::All(&mut items)).map(|()| items)
    }

    /// In a lax path, with the elements of arrays in their place.
    pub(super) fn operands(
        &self,
        chain: &'a Chain,
        item: &Item<'a>,
        scope: Scope<'_, 'a>,
    ) -> Outcome<Vec<Item<'a>>> {
        let items = self.items(chain, item, scope)?;
        if !self.is_lax() || items.iter().all(|item| item.array().is_none()) {
            return Ok(items);
        }
        let mut unwrapped = Vec::new();
        for item in items {
            match item.array() {
                Some(array) => {
                    array.values().try_for_each(|it| it.map(|it| unwrapped.push(Item::Json(it))))?
                }
                None => unwrapped.push(item),
            }
        }
        Ok(unwrapped)
    }

    pub(super) fn run(
        &self,
        steps: &'a [Step],
        item: &Item<'a>,
        scope: Scope<'_, 'a>,
        sink: &mut Sink<'_, 'a>,
    ) -> Outcome {
        let Some((step, rest)) = steps.split_first() else {
            match sink {
                Sink::All(items) => {
                    check_size(items.len() * size_of::<Item<'_>>())?;
                    items.push(item.clone());
                }
                Sink::Any(is_found) => *is_found = true,
            }
            return Ok(());
        };
        self.env.check_cancelled()?;
        let unwraps = match step.op() {
            Op::Type | Op::Size => false,
            op => {
                self.is_lax() && (op.is_method() || matches!(op, Op::Key | Op::AnyKey | Op::Filter))
            }
        };
        nested(|| match item.array().filter(|_| unwraps) {
            Some(array) => {
                each(array, sink, |element, sink| self.step(step, rest, element, scope, sink))
            }
            None => self.step(step, rest, item, scope, sink),
        })
    }

    fn step(
        &self,
        step: &'a Step,
        rest: &'a [Step],
        item: &Item<'a>,
        scope: Scope<'_, 'a>,
        sink: &mut Sink<'_, 'a>,
    ) -> Outcome {
        let next = |item: &Item<'a>, sink: &mut Sink<'_, 'a>| self.run(rest, item, scope, sink);
        let value = match (step, item) {
            (Step::Bool(truth), _) => Jsonb::Bool(*truth),
            (Step::Number(stored), _) => Jsonb::Number(stored.into()),
            (Step::Text(Op::Variable, name), _) => {
                return next(&self.variables.get(self.env, name)?, sink);
            }
            (Step::Text(Op::Key, key), Item::Json(Jsonb::Object(object))) => match object
                .find(key)?
            {
                Some(value) => value,
                None => {
                    let key = String::from_utf8_lossy(key);
                    return scope
                        .misfit(|| fail!("2203A", "JSON object does not contain key \"{key}\""));
                }
            },
            (Step::Text(Op::Key, _), _) => {
                return scope.misfit(|| {
                    fail!("2203A", "jsonpath member accessor can only be applied to an object")
                });
            }
            (Step::Text(_, text), _) => Jsonb::String(text.into()),
            (Step::Subscripts(subscripts), _) => {
                return self.subscripts(subscripts, rest, item, scope, sink);
            }
            (Step::Levels(first, last), _) => {
                return self.descend(
                    item,
                    0,
                    (*first, *last),
                    rest,
                    Scope { forgives: true, ..scope },
                    sink,
                );
            }
            (Step::Apply(Op::Null, _), _) => Jsonb::Null,
            (Step::Apply(Op::Last, _), _) => Jsonb::integer(scope.last_index),
            (Step::Apply(Op::Root, _), _) => return next(&self.root, sink),
            (Step::Apply(Op::Current, _), _) => return next(scope.current, sink),
            (Step::Apply(Op::AnyArray, _), Item::Json(Jsonb::Array(container)))
            | (Step::Apply(Op::AnyKey, _), Item::Json(Jsonb::Object(container))) => {
                return each(container, sink, next);
            }
            (Step::Apply(Op::AnyArray, _), _) if self.is_lax() => return next(item, sink),
            (Step::Apply(Op::AnyArray, _), _) => {
                return scope.misfit(|| {
                    fail!(
                        "22039",
                        "jsonpath wildcard array accessor can only be applied to an array"
                    )
                });
            }
            (Step::Apply(Op::AnyKey, _), _) => {
                return scope.misfit(|| {
                    fail!(
                        "2203C",
                        "jsonpath wildcard member accessor can only be applied to an object"
                    )
                });
            }
            (Step::Apply(Op::Size, _), _) => match item.array() {
                Some(array) => Jsonb::integer(array.len as i64),
                None if self.is_lax() => Jsonb::integer(1),
                None => {
                    return scope.misfit(|| {
                        fail!(
                            "22039",
                            "jsonpath item method .size() can only be applied to an array"
                        )
                    });
                }
            },
            (Step::Apply(Op::Filter, condition), _) => {
                let truth =
                    self.test_chain(condition.first(), item, Scope { current: item, ..scope })?;
                return if truth == Some(true) { next(item, sink) } else { Ok(()) };
            }
            (Step::Apply(Op::KeyValue, _), _) => return self.pairs(item, sink, next),
            (Step::Apply(op, arguments), _) if op.is_method() => {
                return next(&self.method(*op, arguments, item)?, sink);
            }
            (Step::Apply(op, operands), _) if op.precedence() == SIGN => {
                let operands = self.operands(operands.first().ok_or_else(damaged)?, item, scope)?;
                return self.signed(*op, &operands, rest, scope, sink);
            }
            (Step::Apply(op, operands), _) if !op.is_predicate() => {
                self.arithmetic(*op, operands, item, scope)?
            }
            _ => self.test(step, item, scope)?.map_or(Jsonb::Null, Jsonb::Bool),
        };
        next(&Item::Json(value), sink)
    }

    fn subscripts(
        &self,
        subscripts: &'a [(Chain, Option<Chain>)],
        rest: &'a [Step],
        item: &Item<'a>,
        scope: Scope<'_, 'a>,
        sink: &mut Sink<'_, 'a>,
    ) -> Outcome {
        if item.array().is_none() && !self.is_lax() {
            return scope.misfit(|| {
                fail!("22039", "jsonpath array accessor can only be applied to an array")
            });
        }
        let scope =
            Scope { last_index: item.array().map_or(0, |array| array.len as i64 - 1), ..scope };
        for (from, to) in subscripts {
            let from = self.index(from, item, scope)?;
            let to = to.as_ref().map_or(Ok(from), |to| self.index(to, item, scope))?;
            if from < 0 || from > to || to > scope.last_index {
                scope.misfit(|| fail!("22033", "jsonpath array subscript is out of bounds"))?;
            }
            for index in from.max(0)..=to.min(scope.last_index) {
                let element = item.array().map_or(Ok(None), |array| array.get(index as usize))?;
                self.run(rest, element.map(Item::Json).as_ref().unwrap_or(item), scope, sink)?;
                if sink.is_satisfied() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// `.**`. From the last level to the last means the scalars below the top.
    fn descend(
        &self,
        item: &Item<'a>,
        level: u32,
        (first, last): (u32, u32),
        rest: &'a [Step],
        scope: Scope<'_, 'a>,
        sink: &mut Sink<'_, 'a>,
    ) -> Outcome {
        let container = if let Item::Json(value) = item { value.container() } else { None };
        if level >= first
            || (first, last) == (LAST_LEVEL, LAST_LEVEL) && level > 0 && container.is_none()
        {
            match self.run(rest, item, scope, sink) {
                // PostgreSQL overlooks this one.
                Err(Failure::Soft(_)) if level == 0 && scope.is_silent && container.is_some() => {}
                other => other?,
            }
        }
        container.filter(|_| level < last).map_or(Ok(()), |container| {
            each(container, sink, |child, sink| {
                nested(|| self.descend(child, level + 1, (first, last), rest, scope, sink))
            })
        })
    }
}

fn each<'s, 'a>(
    container: &Container<'a>,
    sink: &mut Sink<'s, 'a>,
    visit: impl Fn(&Item<'a>, &mut Sink<'s, 'a>) -> Outcome,
) -> Outcome {
    let mut values = container.values();
    while let Some(value) = values.next().filter(|_| !sink.is_satisfied()) {
        visit(&Item::Json(value?), sink)?;
    }
    Ok(())
}

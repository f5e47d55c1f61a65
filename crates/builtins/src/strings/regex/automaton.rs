//! A pattern as a nondeterministic automaton, which reads forward or backward.

use std::sync::Arc;

use pgsluice_datum::prelude::*;

use super::pattern::{Assertion, Count, Look, Node, Pattern, Set};
use super::too_complex;

/// For all automata of one pattern together.
const MAX_STEPS: usize = 2_000_000;
/// Back references nest deeper than parentheses can.
const MAX_DEPTH: usize = 2000;

/// Each names the steps that come next.
#[derive(Clone)]
pub(super) enum Step {
    Accept,
    Read(Arc<Set>, u32),
    Assert(Assertion, u32),
    Look(Arc<Look>, u32),
    Fork(u32, u32),
}

pub(super) struct Automaton {
    pub steps: Vec<Step>,
    pub start: u32,
}

struct Builder<'a> {
    steps: Vec<Step>,
    is_backward: bool,
    /// What held around a group need not hold around a reference to it.
    is_in_reference: bool,
    depth: usize,
    work: &'a mut usize,
}

impl Automaton {
    pub(super) fn new(items: &[Pattern], is_backward: bool, work: &mut usize) -> Result<Self> {
        let steps = vec![Step::Accept];
        let mut builder = Builder { steps, is_backward, is_in_reference: false, depth: 0, work };
        let start = builder.sequence(items, 0)?;
        Ok(Self { steps: builder.steps, start })
    }
}

/// Each method is given the step that follows, and gives its own first.
impl Builder<'_> {
    fn push(&mut self, step: Step) -> u32 {
        self.steps.push(step);
        self.steps.len() as u32 - 1
    }

    fn sequence(&mut self, items: &[Pattern], next: u32) -> Result<u32> {
        match self.is_backward {
            true => items.iter().try_fold(next, |next, item| self.pattern(item, next)),
            false => items.iter().try_rfold(next, |next, item| self.pattern(item, next)),
        }
    }

    fn pattern(&mut self, pattern: &Pattern, next: u32) -> Result<u32> {
        (*self.work, self.depth) = (*self.work + 1, self.depth + 1);
        if *self.work > MAX_STEPS || self.depth > MAX_DEPTH {
            return Err(too_complex());
        }
        let first = pgsluice_tree::with_stack(|| self.node(&pattern.node, next));
        self.depth -= 1;
        first
    }

    fn node(&mut self, node: &Node, next: u32) -> Result<u32> {
        Ok(match node {
            Node::Set(set) => self.push(Step::Read(set.clone(), next)),
            Node::Assert(_) | Node::Look(_) if self.is_in_reference => next,
            Node::Assert(assertion) => self.push(Step::Assert(*assertion, next)),
            Node::Look(look) => self.push(Step::Look(look.clone(), next)),
            Node::Sequence(items) => self.sequence(items, next)?,
            Node::Choice(branches) => {
                let firsts = branches.iter().map(|branch| self.pattern(branch, next));
                let firsts = firsts.collect::<Result<Vec<_>>>()?.into_iter();
                firsts.reduce(|a, b| self.push(Step::Fork(a, b))).unwrap_or(next)
            }
            Node::Repeat(inner, count) => self.repeat(inner, *count, next)?,
            Node::Group(_, inner) => self.pattern(inner, next)?,
            Node::Reference(_, group) => {
                let was_in_reference = std::mem::replace(&mut self.is_in_reference, true);
                let first = self.pattern(group, next)?;
                self.is_in_reference = was_in_reference;
                first
            }
        })
    }

    fn repeat(&mut self, inner: &Pattern, Count { min, max }: Count, next: u32) -> Result<u32> {
        let (mut first, mut required) = (next, min);
        if let Some(max) = max {
            for _ in min..max {
                let once_more = self.pattern(inner, first)?;
                first = self.push(Step::Fork(once_more, next));
            }
        } else {
            let fork = self.push(Step::Accept);
            let body = self.pattern(inner, fork)?;
            self.steps[fork as usize] = Step::Fork(body, next);
            (first, required) = if min == 0 { (fork, 0) } else { (body, min - 1) };
        }
        (0..required).try_fold(first, |next, _| self.pattern(inner, next))
    }
}

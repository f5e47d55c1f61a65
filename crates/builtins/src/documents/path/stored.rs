//! A path's stored form: a header, then steps. Each has its kind, the distance to the next of its
//! chain, and those to its operands.

use std::cell::Cell;

use pgsluice_datum::prelude::*;
use pgsluice_format::varlena::HEADER_BYTES;
use pgsluice_format::{Reader, Scalar};

use super::predicates::Pattern;
use super::steps::{Chain, Op, Path, Step};
use crate::documents::nested;

const VERSION: u32 = 1;
const LAX: u32 = 1 << 31;
const WHAT: &str = "a jsonpath";

pub(super) fn damaged() -> Error {
    Error::damaged("a jsonpath is invalid")
}

impl Path {
    pub fn from_stored(bytes: &[u8], version: Version) -> Result<Self> {
        let is_lax = read::<u32>(&mut Reader::new(bytes, WHAT))? & LAX != 0;
        Ok(Self {
            is_lax,
            chain: Decoder { bytes, version, budget: Cell::new(bytes.len()) }.chain(4)?,
        })
    }

    pub(super) fn to_stored(&self, version: Version) -> Result<Vec<u8>> {
        let mut encoder = Encoder(Vec::new(), version);
        encoder.word(VERSION | if self.is_lax { LAX } else { 0 });
        encoder.chain(&self.chain).map(|()| encoder.0)
    }
}

fn read<T: Scalar>(reader: &mut Reader<'_>) -> Result<T> {
    reader.read().map_err(Error::damaged)
}

fn take(reader: &mut Reader<'_>, len: usize) -> Result<Vec<u8>> {
    reader.take(len).map(Vec::from).map_err(Error::damaged)
}

fn read_text(reader: &mut Reader<'_>) -> Result<Vec<u8>> {
    read::<u32>(reader).and_then(|len| take(reader, len as usize))
}

struct Decoder<'a> {
    bytes: &'a [u8],
    version: Version,
    /// Of steps. Damaged ones may share their operands.
    budget: Cell<usize>,
}

impl Decoder<'_> {
    fn chain(&self, mut at: usize) -> Result<Chain> {
        let mut steps = Vec::new();
        loop {
            self.budget.set(self.budget.get().checked_sub(1).ok_or_else(damaged)?);
            let op = self
                .bytes
                .get(at)
                .and_then(|code| Op::ALL.get(usize::from(self.version.path_step(*code))));
            let fields = self.bytes.get((at + 1).next_multiple_of(4)..).ok_or_else(damaged)?;
            let mut fields = Reader::new(fields, WHAT);
            let next = read::<u32>(&mut fields)? as usize;
            steps.push(nested(|| self.step(*op.ok_or_else(damaged)?, at, &mut fields))?);
            if next == 0 {
                return Ok(Chain(steps));
            }
            at += next;
        }
    }

    fn step(&self, op: Op, at: usize, fields: &mut Reader<'_>) -> Result<Step> {
        let operand = |fields: &mut Reader<'_>| match read::<u32>(fields)? {
            0 => Ok(None),
            distance => self.chain(at + distance as usize).map(Some),
        };
        Ok(match op {
            Op::Bool => Step::Bool(read::<u8>(fields)? != 0),
            Op::Numeric => {
                let len = read::<u32>(fields)? as usize >> 2;
                Step::Number(take(fields, len.saturating_sub(HEADER_BYTES))?)
            }
            Op::String | Op::Key | Op::Variable => Step::Text(op, read_text(fields)?),
            Op::IndexArray => {
                let count = read::<u32>(fields)?;
                let subscript = |_| Ok((operand(fields)?.ok_or_else(damaged)?, operand(fields)?));
                Step::Subscripts((0..count).map(subscript).collect::<Result<_>>()?)
            }
            Op::Any => Step::Levels(read(fields)?, read(fields)?),
            Op::LikeRegex => {
                let (flags, operand) = (read(fields)?, operand(fields)?.ok_or_else(damaged)?);
                Step::LikeRegex(operand, Pattern::new(read_text(fields)?, flags))
            }
            _ => {
                let operands = (0..op.slots()).filter_map(|_| operand(fields).transpose());
                Step::Apply(op, operands.collect::<Result<_>>()?)
            }
        })
    }
}

struct Encoder(Vec<u8>, Version);

impl Encoder {
    /// Gives its place.
    fn word(&mut self, word: u32) -> usize {
        self.0.extend(word.to_le_bytes());
        self.0.len() - 4
    }

    fn text(&mut self, text: &[u8]) {
        self.word(text.len() as u32);
        self.0.extend(text.iter().chain(&[0]));
    }

    /// Makes the word at `slot`, of the step at `start`, lead to what is written next.
    fn link(&mut self, start: usize, slot: usize) {
        let distance = (self.0.len() - start) as u32;
        self.0[slot..slot + 4].copy_from_slice(&distance.to_le_bytes());
    }

    fn chain(&mut self, chain: &Chain) -> Result<()> {
        let mut previous = None;
        for step in chain.iter() {
            if let Some((start, slot)) = previous {
                self.link(start, slot);
            }
            let start = self.0.len();
            let kind =
                (0..=step.op() as u8).rfind(|kind| self.1.path_step(*kind) == step.op() as u8);
            self.0.push(kind.ok_or_else(|| error!("42601", "syntax error in jsonpath input"))?);
            self.0.resize(self.0.len().next_multiple_of(4), 0);
            previous = Some((start, self.word(0)));
            for (slot, operand) in self.fields(step) {
                self.link(start, slot);
                nested(|| self.chain(operand))?;
            }
        }
        check_size(self.0.len())
    }

    /// Gives the operands that are to follow, each with its slot.
    fn fields<'a>(&mut self, step: &'a Step) -> Vec<(usize, &'a Chain)> {
        let mut operands = Vec::new();
        let mut slot = |this: &mut Self, operand: Option<&'a Chain>| {
            let place = this.word(0);
            operands.extend(operand.map(|operand| (place, operand)));
        };
        match step {
            Step::Bool(truth) => self.0.push(u8::from(*truth)),
            Step::Number(stored) => {
                self.word(((stored.len() + HEADER_BYTES) as u32) << 2);
                self.0.extend(stored);
            }
            Step::Text(_, text) => self.text(text),
            Step::Subscripts(subscripts) => {
                self.word(subscripts.len() as u32);
                for (from, to) in subscripts {
                    slot(self, Some(from));
                    slot(self, to.as_ref());
                }
            }
            Step::Levels(first, last) => _ = [self.word(*first), self.word(*last)],
            Step::LikeRegex(operand, pattern) => {
                self.word(pattern.flags);
                slot(self, Some(operand));
                self.text(&pattern.text);
            }
            Step::Apply(op, given) => {
                (0..op.slots()).for_each(|index| slot(self, given.get(index)))
            }
        }
        operands
    }
}

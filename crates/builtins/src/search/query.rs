//! `tsquery`: its stored and binary forms, and its order.

use pgsluice_datum::prelude::*;
use pgsluice_datum::{Argument, Returned, append_delimited};
use pgsluice_format::{Malformed, Reader};

use super::vector::{LAST_PLACE, MAX_TEXT_BYTES, MAX_WORD_BYTES, Position};
use crate::containers::members::Message;

const WHAT: &str = "a tsquery";
const ITEM_BYTES: usize = 12;
const OPERAND: u8 = 1;
const OPERATOR: u8 = 2;

#[derive(Clone)]
pub(super) struct Operand {
    pub word: Vec<u8>,
    /// A bit for each weight. None stands for all.
    pub weights: u8,
    pub is_prefix: bool,
}

impl Operand {
    pub fn accepts(&self, position: &Position) -> bool {
        self.weights == 0 || self.weights >> position.weight & 1 == 1
    }

    /// PostgreSQL's legacy CRC-32 shifts to the left through a table that was made for shifting to the right.
    fn checksum(&self) -> u32 {
        let table =
            |index: u32| (0..8).fold(index, |bits, _| (bits >> 1) ^ (0xEDB8_8320 * (bits & 1)));
        !self.word.iter().fold(u32::MAX, |sum, byte| table(sum >> 24 ^ u32::from(*byte)) ^ sum << 8)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operator {
    Not,
    And,
    Or,
    Phrase(u16),
}

impl Operator {
    pub fn phrase(distance: Option<u16>) -> Result<Self> {
        let allowed = distance.filter(|it| *it <= LAST_PLACE + 1).map(Self::Phrase);
        allowed.ok_or_else(|| error!("22023", "distance in phrase operator must be an integer value between zero and {} inclusive", LAST_PLACE + 1))
    }

    fn decode(code: u8, distance: u16) -> Option<Self> {
        [Self::Not, Self::And, Self::Or, Self::Phrase(distance)]
            .into_iter()
            .find(|it| it.code() == code)
    }

    fn code(self) -> u8 {
        match self {
            Self::Not => 1,
            Self::And => 2,
            Self::Or => 3,
            Self::Phrase(_) => 4,
        }
    }

    fn distance(self) -> Option<u16> {
        if let Self::Phrase(distance) = self { Some(distance) } else { None }
    }
}

#[derive(Clone)]
pub(super) enum Item {
    Operand(Operand),
    Operator(Operator),
}

/// Each operator follows its operands, so that a deep query needs no recursion. It is stored backwards.
#[derive(Clone, Default)]
pub(super) struct Query(pub Vec<Item>);

/// An item, with what was made of its operands.
pub(super) enum Node<'a, T> {
    Operand(usize, &'a Operand),
    Not(T),
    Pair(T, Operator, T),
}

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "key:tsquery" (query: Query) => query.key();
        "tsquery_cmp" (a: Query, b: Query) => a.key().cmp(&b.key()) as i32;
        "tsquerysend" (query: Query) => {
            let mut out = (query.0.len() as u32).to_be_bytes().to_vec();
            for item in query.0.into_iter().rev() {
                match item {
                    Item::Operand(it) => out.extend([OPERAND, it.weights, it.is_prefix.into()].into_iter().chain(it.word).chain([0])),
                    Item::Operator(it) => out.extend([OPERATOR, it.code()].into_iter().chain(it.distance().into_iter().flat_map(u16::to_be_bytes))),
                }
            }
            out
        };
        "tsqueryrecv" (bytes: &[u8]) => receive(bytes);
    }
}

fn receive(bytes: &[u8]) -> Result<Query> {
    let (mut message, malformed) = (Message(bytes), || error!("22P03", "malformed tsquery"));
    let items = (0..message.number(4)?).map(|_| match *message.bytes(2)? {
        [OPERAND, weights @ ..16] => Ok(Item::Operand(Operand {
            weights,
            is_prefix: message.number(1)? != 0,
            word: message.string()?.into(),
        })),
        [OPERATOR, code] => {
            let distance = if code == Operator::Phrase(0).code() { message.number(2)? } else { 0 };
            Operator::decode(code, distance as u16).map(Item::Operator).ok_or_else(malformed)
        }
        _ => Err(malformed()),
    });
    let query = Query::from_backwards(items.collect::<Result<_>>()?).ok_or_else(malformed)?;
    message.finish(query)
}

impl Query {
    /// From the operands up. None if it is empty or is no tree.
    pub fn fold<'a, T>(&'a self, mut visit: impl FnMut(Node<'a, T>) -> T) -> Option<T> {
        let mut stack = Vec::new();
        for (index, item) in self.0.iter().enumerate() {
            let node = match item {
                Item::Operand(operand) => Node::Operand(index, operand),
                Item::Operator(Operator::Not) => Node::Not(stack.pop()?),
                Item::Operator(operator) => {
                    let right = stack.pop()?;
                    Node::Pair(stack.pop()?, *operator, right)
                }
            };
            stack.push(visit(node));
        }
        stack.pop().filter(|_| stack.is_empty())
    }

    /// Each with its index among the items.
    pub fn operands(&self) -> impl DoubleEndedIterator<Item = (usize, &Operand)> {
        self.0.iter().enumerate().filter_map(|(index, item)| {
            if let Item::Operand(it) = item { Some((index, it)) } else { None }
        })
    }

    /// An empty one drops out, with the operator.
    pub fn join(mut self, operator: Operator, other: Self) -> Self {
        let has_both = !self.0.is_empty() && !other.0.is_empty();
        self.0.extend(other.0.into_iter().chain(has_both.then_some(Item::Operator(operator))));
        self
    }

    fn from_backwards(mut items: Vec<Item>) -> Option<Self> {
        items.reverse();
        Some(Self(items)).filter(|query| query.0.is_empty() || query.fold(|_| ()).is_some())
    }

    /// Weights and prefixes do not count.
    fn key(&self) -> Vec<u8> {
        let text_len = self.operands().map(|(_, it)| it.word.len() + 1).sum();
        let mut key = [self.0.len(), text_len].map(usize::to_be_bytes).concat();
        // An operator's distance counts after its operands, so it waits for the last of them.
        let mut open: Vec<(Operator, bool)> = Vec::new();
        for item in self.0.iter().rev() {
            match item {
                Item::Operator(operator) => {
                    key.extend([!OPERATOR, !operator.code()]);
                    open.push((*operator, *operator == Operator::Not));
                }
                Item::Operand(operand) => {
                    key.push(!OPERAND);
                    key.extend((operand.checksum() ^ i32::MAX as u32).to_be_bytes());
                    append_delimited(&operand.word, &mut key);
                    while let Some((closed, _)) =
                        open.pop_if(|(_, is_on_last)| std::mem::replace(is_on_last, true))
                    {
                        key.extend((!closed.distance().unwrap_or(0)).to_be_bytes());
                    }
                }
            }
        }
        key
    }

    fn parse(bytes: &[u8]) -> Result<Self, Malformed> {
        let mut items = Reader::new(bytes, WHAT);
        let count = items.read::<u32>()? as usize;
        let items = (0..count).map(|_| {
            let ([kind, code, low, high], _, place) = (
                items.read::<u32>()?.to_le_bytes(),
                items.read::<u32>()?,
                items.read::<u32>()? as usize,
            );
            let item = if kind == OPERAND {
                let word = bytes
                    .get(4 + ITEM_BYTES * count + (place >> 12)..)
                    .and_then(|it| it.get(..place & 0xFFF));
                word.map(|word| {
                    Item::Operand(Operand { word: word.into(), weights: code, is_prefix: low != 0 })
                })
            } else {
                Operator::decode(code, u16::from_le_bytes([low, high])).map(Item::Operator)
            };
            item.ok_or(Malformed::Invalid(WHAT))
        });
        Self::from_backwards(items.collect::<Result<_, _>>()?).ok_or(Malformed::Invalid(WHAT))
    }
}

impl Argument<'_> for Query {
    fn read(_: &Call<'_>, datum: &Datum) -> Result<Self> {
        Self::parse(datum.bytes()?).map_err(Error::damaged)
    }
}

impl Returned for Query {
    fn give(self, call: &Call<'_>) -> Result<Datum> {
        let (mut items, mut text) = (Vec::new(), Vec::new());
        self.fold(|node| {
            let operator = |it: Operator, left: u32| {
                [
                    u32::from(OPERATOR)
                        | u32::from(it.code()) << 8
                        | u32::from(it.distance().unwrap_or(0)) << 16,
                    left,
                    0,
                ]
            };
            let (item, below) = match node {
                Node::Operand(_, it) => {
                    let place = (text.len() << 12 | it.word.len()) as u32;
                    text.extend(it.word.iter().chain(&[0]));
                    (
                        [
                            u32::from_le_bytes([OPERAND, it.weights, it.is_prefix.into(), 0]),
                            it.checksum(),
                            place,
                        ],
                        0,
                    )
                }
                Node::Not(size) => (operator(Operator::Not, 1), size),
                Node::Pair(left, it, right) => (operator(it, right + 1), left + right),
            };
            items.push(item);
            below + 1
        });
        if self.operands().any(|(_, it)| it.word.len() > MAX_WORD_BYTES) {
            return Err(error!("54000", "word is too long in tsquery"));
        } else if text.len() > MAX_TEXT_BYTES {
            return Err(error!("54000", "tsquery is too large"));
        }
        let words = [items.len() as u32].into_iter().chain(items.into_iter().rev().flatten());
        words.flat_map(u32::to_le_bytes).chain(text).collect::<Vec<_>>().give(call)
    }
}

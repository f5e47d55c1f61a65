//! `tsvector`: its stored and binary forms, and its order.

use std::collections::BTreeMap;
use std::ops::Bound;

use pgsluice_datum::prelude::*;
use pgsluice_datum::{Argument, Returned, append_delimited};
use pgsluice_format::{Malformed, Reader};

use super::query::Operand;
use crate::containers::members::Message;

pub(super) const LAST_PLACE: u16 = (1 << 14) - 1;
pub(super) const MAX_WORD_BYTES: usize = (1 << 11) - 2;
pub(super) const MAX_TEXT_BYTES: usize = (1 << 20) - 1;
const MAX_POSITIONS: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Position {
    pub place: u16,
    /// From 0 for D to 3 for A.
    pub weight: u8,
}

impl Position {
    fn unpack(word: u16) -> Self {
        Self { place: word & LAST_PLACE, weight: (word >> 14) as u8 }
    }

    fn pack(self) -> u16 {
        self.place | u16::from(self.weight) << 14
    }
}

pub(super) fn weight_of(letter: char) -> Option<u8> {
    "DCBA".find(letter.to_ascii_uppercase()).map(|it| it as u8)
}

#[derive(Default)]
pub(super) struct Vector(pub BTreeMap<Vec<u8>, Vec<Position>>);

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "key:tsvector" (value: &Datum) => key(call, value);
        "tsvector_cmp" (a: &Datum, b: &Datum) => key(call, a)?.cmp(&key(call, b)?) as i32;
        "tsvectorsend" (vector: Vector) => {
            let mut out = (vector.0.len() as u32).to_be_bytes().to_vec();
            for (word, positions) in vector.0 {
                out.extend(word.into_iter().chain([0]));
                let numbers = [positions.len() as u16].into_iter().chain(positions.into_iter().map(Position::pack));
                out.extend(numbers.flat_map(u16::to_be_bytes));
            }
            out
        };
        "tsvectorrecv" (bytes: &[u8]) => {
            let (mut message, mut vector) = (Message(bytes), Vector::default());
            for _ in 0..message.number(4)? {
                let positions = vector.0.entry(message.string()?.into()).or_default();
                for _ in 0..message.number(2)? {
                    positions.push(Position::unpack(message.number(2)? as u16));
                }
            }
            message.finish(vector.tidied())
        };
    }
}

fn key(call: &Call<'_>, value: &Datum) -> Result<Vec<u8>> {
    let vector = Vector::read(call, value)?;
    let mut key = [value.bytes()?.len(), vector.0.len()].map(usize::to_be_bytes).concat();
    for (word, positions) in vector.0 {
        key.push(positions.is_empty().into());
        append_delimited(&word, &mut key);
        let numbers = positions.iter().map(|it| it.place << 2 | u16::from(it.weight));
        key.extend(
            [positions.len() as u16].into_iter().chain(numbers).flat_map(|it| (!it).to_be_bytes()),
        );
    }
    Ok(key)
}

impl Vector {
    /// The positions of each lexeme that the operand names, of any weight.
    pub fn find<'a>(
        &'a self,
        operand: &'a Operand,
    ) -> impl Iterator<Item = (&'a Vec<u8>, &'a Vec<Position>)> {
        let from = self.0.range::<[u8], _>((Bound::Included(&operand.word[..]), Bound::Unbounded));
        from.take_while(|(word, _)| {
            **word == operand.word || operand.is_prefix && word.starts_with(&operand.word)
        })
    }

    /// With its positions in order, each once and with its highest weight.
    pub fn tidied(mut self) -> Self {
        for positions in self.0.values_mut() {
            positions.sort_by_key(|it| it.place);
            // Nothing is looked at after the position that fills the list.
            let (mut kept, mut is_full) = (1, false);
            positions.dedup_by(|next, last| {
                if is_full {
                    return true;
                } else if next.place == last.place {
                    last.weight = last.weight.max(next.weight);
                    return true;
                }
                kept += 1;
                is_full = kept == MAX_POSITIONS || next.place == LAST_PLACE;
                false
            });
        }
        self
    }

    /// The other's places count on from its last.
    pub fn append(mut self, other: Self) -> Self {
        let offset = self.0.values().flatten().map(|it| it.place).max().unwrap_or(0);
        for (word, added) in other.0 {
            let positions = self.0.entry(word).or_default();
            for Position { place, weight } in added {
                if positions.len() < MAX_POSITIONS
                    && positions.last().is_none_or(|it| it.place < LAST_PLACE)
                {
                    positions.push(Position { place: LAST_PLACE.min(place + offset), weight });
                }
            }
        }
        self
    }

    fn parse(bytes: &[u8]) -> Result<Self, Malformed> {
        let mut entries = Reader::new(bytes, "a tsvector");
        let count = entries.read::<u32>()? as usize;
        let lexemes = (0..count).map(|_| {
            let (entry, mut lexeme) =
                (entries.read::<u32>()? as usize, Reader::new(bytes, "a tsvector"));
            lexeme.take(4 + 4 * count + (entry >> 12))?;
            let word = lexeme.take(entry >> 1 & 0x7FF)?.to_vec();
            let len = if entry & 1 == 1 { lexeme.member::<u16>()? } else { 0 };
            Ok((
                word,
                (0..len).map(|_| lexeme.read().map(Position::unpack)).collect::<Result<_, _>>()?,
            ))
        });
        lexemes.collect::<Result<_, _>>().map(Self)
    }
}

impl Argument<'_> for Vector {
    fn read(_: &Call<'_>, datum: &Datum) -> Result<Self> {
        Self::parse(datum.bytes()?).map_err(Error::damaged)
    }
}

impl Returned for Vector {
    fn give(self, call: &Call<'_>) -> Result<Datum> {
        let (mut out, mut text) = ((self.0.len() as u32).to_le_bytes().to_vec(), Vec::new());
        for (word, positions) in self.0 {
            if word.len() > MAX_WORD_BYTES {
                return Err(error!(
                    "54000",
                    "word is too long ({} bytes, max {MAX_WORD_BYTES} bytes)",
                    word.len()
                ));
            }
            out.extend(
                ((text.len() << 12 | word.len() << 1 | usize::from(!positions.is_empty())) as u32)
                    .to_le_bytes(),
            );
            text.extend(word);
            if !positions.is_empty() {
                text.resize(text.len().next_multiple_of(2), 0);
                let numbers = [positions.len() as u16]
                    .into_iter()
                    .chain(positions.into_iter().map(Position::pack));
                text.extend(numbers.flat_map(u16::to_le_bytes));
            }
        }
        if text.len() > MAX_TEXT_BYTES {
            return Err(error!(
                "54000",
                "string is too long for tsvector ({} bytes, max {MAX_TEXT_BYTES} bytes)",
                text.len()
            ));
        }
        [out, text].concat().give(call)
    }
}

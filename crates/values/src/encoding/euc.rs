//! The EUC encodings. A character is two bytes from 0xA1 on, or a shift byte and then such bytes.
//!
//! The tables are the C library's, less the codes on which PostgreSQL's differ.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use super::iconv::Iconv;

const SHIFT_2: u8 = 0x8E;
const SHIFT_3: u8 = 0x8F;
const BYTES: RangeInclusive<u32> = 0xA1..=0xFE;

/// A character's bytes, as one number.
type Code = u32;

#[derive(Debug)]
pub(super) struct Euc {
    /// In EUC_TW the shift is followed by a plane and two bytes, and elsewhere by one byte.
    shift_2_len: usize,
    /// In order. A few codes stand for a letter and its mark.
    characters: Vec<(Code, Box<str>)>,
    /// The lowest, where there are several.
    codes: HashMap<Box<str>, Code>,
}

fn bytes_of(code: Code) -> impl Iterator<Item = u8> {
    code.to_be_bytes().into_iter().skip_while(|byte| *byte == 0)
}

/// Every pair of bytes after a prefix.
fn plane(prefix: Code) -> impl Iterator<Item = Code> {
    BYTES.flat_map(move |row| BYTES.map(move |cell| prefix << 16 | row << 8 | cell))
}

impl Euc {
    /// None for another encoding, and if this machine's C library lacks it.
    pub(super) fn named(name: &str) -> Option<Self> {
        let (theirs, prefixes, left_out): (_, &[Code], &[RangeInclusive<Code>]) = match name {
            "EUC_JP" => (
                c"EUC-JP-MS",
                &[0, 0x8F],
                &[0xF5A1..=0xFEFE, 0x8F_A2B7..=0x8F_A2B7, 0x8F_F5A1..=0x8F_FEFE],
            ),
            "EUC_JIS_2004" => (c"EUC-JISX0213", &[0, 0x8F], &[]),
            "EUC_CN" => (c"EUC-CN", &[0], &[]),
            "EUC_KR" => (c"EUC-KR", &[0], &[]),
            "EUC_TW" => (c"EUC-TW", &[0, 0x8EA1, 0x8EA2], &[]),
            _ => return None,
        };
        let is_left_out = |code: &Code| {
            let is_radical =
                [0xA7A8, 0xA7AF, 0xA7B4].contains(&(code & 0xFFFF)) && code >> 16 != 0x8EA2;
            name == "EUC_TW" && is_radical || left_out.iter().any(|codes| codes.contains(code))
        };
        let kana = BYTES.map(|cell| 0x8E00 | cell).filter(|_| name.starts_with("EUC_J"));
        let all = kana.chain(prefixes.iter().copied().flat_map(plane));
        let mut iconv = Iconv::from(theirs)?;
        let character = |code: Code| match (name, code) {
            ("EUC_JIS_2004", 0xA1B1) => Some((code, "\u{203E}".into())),
            ("EUC_JIS_2004", 0xA1EF) => Some((code, "\u{A5}".into())),
            _ => Some((code, iconv.character(&Vec::from_iter(bytes_of(code)))?.into())),
        };
        let characters: Vec<(Code, Box<str>)> =
            all.filter(|code| !is_left_out(code)).filter_map(character).collect();
        let codes = characters.iter().rev().map(|(code, text)| (text.clone(), *code)).collect();
        Some(Self { shift_2_len: if name == "EUC_TW" { 4 } else { 2 }, characters, codes })
    }

    /// Fails with the first byte of a character that has no equal.
    pub(super) fn convert(&self, mut text: &[u8], out: &mut Vec<u8>) -> Result<(), u8> {
        while let Some(&first) = text.first() {
            let len = match first {
                ..0x80 => 1,
                SHIFT_2 => self.shift_2_len,
                SHIFT_3 => 3,
                _ => 2,
            };
            let (character, rest) = text.split_at_checked(len).ok_or(first)?;
            if len == 1 {
                out.push(first);
            } else {
                let code = character.iter().fold(0, |code, byte| code << 8 | Code::from(*byte));
                let at = self.characters.binary_search_by_key(&code, |it| it.0).or(Err(first))?;
                out.extend_from_slice(self.characters[at].1.as_bytes());
            }
            text = rest;
        }
        Ok(())
    }

    pub(super) fn encode(&self, mut text: &str) -> Option<Vec<u8>> {
        let mut stored = Vec::with_capacity(text.len());
        while let Some(first) = text.chars().next() {
            let one = first.len_utf8();
            let two = one + text[one..].chars().next().map_or(0, char::len_utf8);
            let known = |len: usize| Some((len, *self.codes.get(&text[..len])?));
            let (len, code) = if first.is_ascii() {
                (1, first.into())
            } else {
                known(two).or_else(|| known(one))?
            };
            stored.extend(bytes_of(code).chain((code == 0).then_some(0)));
            text = &text[len..];
        }
        Some(stored)
    }
}

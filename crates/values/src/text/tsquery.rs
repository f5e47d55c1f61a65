//! `tsquery`: a count, then items of twelve bytes, then the words. An operator's right operand
//! follows it, and it says how far on the left one is.

use pgsluice_format::{Malformed, Reader, read_at};

use super::{append_format, quote_from};
use crate::{Encoding, Result};

const WHAT: &str = "a tsquery";
const ITEM_BYTES: usize = 12;
const OPERAND: u8 = 1;
const NOT: u8 = 1;
const AND: u8 = 2;
const OR: u8 = 3;
const PHRASE: u8 = 4;

/// A long list of alternatives is as deep as it is long, so nothing here recurses.
enum Step {
    /// Operators that bind less tightly than this are put in parentheses.
    Item {
        index: usize,
        least_binding: u8,
    },
    Sign(&'static str),
    Distance(i16),
}

pub(super) fn write(bytes: &[u8], encoding: Encoding, out: &mut Vec<u8>) -> Result {
    let mut reader = Reader::new(bytes, WHAT);
    let count = reader.read::<u32>()? as usize;
    let items = reader.take(count * ITEM_BYTES)?.as_chunks::<ITEM_BYTES>().0;
    let mut steps =
        Vec::from_iter((count > 0).then_some(Step::Item { index: 0, least_binding: 0 }));
    let mut unvisited = count;
    while let Some(step) = steps.pop() {
        let (index, least_binding) = match step {
            Step::Item { index, least_binding } => (index, least_binding),
            Step::Sign(sign) => {
                out.extend(sign.bytes());
                continue;
            }
            Step::Distance(distance) => {
                append_format(out, format_args!(" <{distance}> "));
                continue;
            }
        };
        let item = items.get(index).filter(|_| unvisited > 0).ok_or(Malformed::Invalid(WHAT))?;
        unvisited -= 1;
        if item[0] == OPERAND {
            operand(item, reader.rest(), encoding, out)?;
            continue;
        }
        let (binding, sign) = match (item[1], read_at::<i16>(item, 2, WHAT)?) {
            (OR, _) => (1, Step::Sign(" | ")),
            (AND, _) => (2, Step::Sign(" & ")),
            (PHRASE, 1) => (3, Step::Sign(" <-> ")),
            (PHRASE, distance) => (3, Step::Distance(distance)),
            (NOT, _) => (4, Step::Sign("!")),
            _ => return Err(Malformed::Invalid(WHAT).into()),
        };
        if binding < least_binding {
            out.extend(b"( ");
            steps.push(Step::Sign(" )"));
        }
        // The order within a phrase counts.
        let on_the_right = binding + u8::from(item[1] == PHRASE);
        steps.extend([Step::Item { index: index + 1, least_binding: on_the_right }, sign]);
        if item[1] != NOT {
            let index = index + read_at::<u32>(item, 4, WHAT)? as usize;
            steps.push(Step::Item { index, least_binding: binding });
        }
    }
    Ok(())
}

fn operand(item: &[u8; ITEM_BYTES], words: &[u8], encoding: Encoding, out: &mut Vec<u8>) -> Result {
    let (weights, is_prefix, place) =
        (item[1], item[2] != 0, read_at::<u32>(item, 8, WHAT)? as usize);
    let (mut words, start) = (Reader::new(words, WHAT), out.len());
    words.take(place >> 12)?;
    encoding.convert(words.take(place & 0xFFF)?, out)?;
    quote_from(out, start, b'\'', |byte| matches!(byte, b'\'' | b'\\').then_some(byte));
    out.extend((weights != 0 || is_prefix).then_some(b':'));
    out.extend(is_prefix.then_some(b'*'));
    out.extend((0..4).filter(|rank| weights & 8 >> rank != 0).map(|rank| b'A' + rank));
    Ok(())
}

//! `macaddr` and `macaddr8`.

use pgsluice_datum::prelude::*;

use super::{fixed_size, invalid_input, is_space};

/// What follows each of the first five bytes, and the most digits of one.
const NOTATIONS: [([&str; 5], usize); 7] = [
    ([":"; 5], usize::MAX),
    (["-"; 5], usize::MAX),
    (["", "", ":", "", ""], 2),
    (["", "", "-", "", ""], 2),
    (["", ".", "", ".", ""], 2),
    (["", "-", "", "-", ""], 2),
    ([""; 5], 2),
];

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "macaddr_in" (text: &str) => {
            let numbers = NOTATIONS.iter().find_map(|(separators, width)| numbers(text, separators, *width));
            let bytes = numbers.ok_or_else(|| invalid_input("macaddr", text))?.into_iter().map(u8::try_from);
            Result::<Vec<_>>::from_iter(bytes.map(|byte| byte.map_err(|_| error!("22003", "invalid octet value in \"macaddr\" value: \"{text}\""))))
        };
        "macaddr8_in" (text: &str) => pairs(text).and_then(|bytes| widened(&bytes).ok()).ok_or_else(|| invalid_input("macaddr8", text));
        "macaddr_recv" | "macaddr_send" (bytes: &[u8]) => fixed_size::<6>(bytes)?.to_vec();
        "macaddr8_recv" | "macaddr8_send" | "macaddrtomacaddr8" (bytes: &[u8]) => widened(bytes);
        "macaddr8tomacaddr" (bytes: &[u8]) => match *bytes {
            [a, b, c, 0xFF, 0xFE, d, e, f] => Ok(vec![a, b, c, d, e, f]),
            _ => Err(error!("22003", "macaddr8 data out of range to convert to macaddr").with_hint(
                "Only addresses that have FF and FE as values in the 4th and 5th bytes from the left, for example \
                 xx:xx:xx:ff:fe:xx:xx:xx, are eligible to be converted from macaddr8 to macaddr.",
            )),
        };
        "macaddr_cmp" | "macaddr8_cmp" (a: &[u8], b: &[u8]) => a.cmp(b) as i32;
        "macaddr_not" | "macaddr8_not" (bytes: &[u8]) => Vec::from_iter(bytes.iter().map(|it| !it));
        "macaddr_and" | "macaddr8_and" (a: &[u8], b: &[u8]) => Vec::from_iter(a.iter().zip(b).map(|(a, b)| a & b));
        "macaddr_or" | "macaddr8_or" (a: &[u8], b: &[u8]) => Vec::from_iter(a.iter().zip(b).map(|(a, b)| a | b));
        "macaddr_trunc" | "macaddr8_trunc" (bytes: &[u8]) =>
            Vec::from_iter(bytes.iter().enumerate().map(|(index, byte)| if index < 3 { *byte } else { 0 }));
        "macaddr8_set7bit" (bytes: &[u8]) => (u64::from_be_bytes(fixed_size(bytes)?) | 2 << 56).to_be_bytes().to_vec();
    }
}

fn widened(bytes: &[u8]) -> Result<Vec<u8>> {
    match *bytes {
        [a, b, c, d, e, f] => Ok(vec![a, b, c, 0xFF, 0xFE, d, e, f]),
        _ => Ok(fixed_size::<8>(bytes)?.to_vec()),
    }
}

/// Each as C's `scanf` reads it: after any spaces, with a sign and `0x` if they fit.
fn numbers(mut text: &str, separators: &[&str], width: usize) -> Option<Vec<i32>> {
    let mut numbers = Vec::new();
    for separator in separators.iter().chain([&""]) {
        text = text.trim_start_matches(is_space);
        let field = &text[..text.floor_char_boundary(width)];
        let unsigned = field.strip_prefix(['+', '-']).unwrap_or(field);
        let digits =
            unsigned.strip_prefix("0x").or(unsigned.strip_prefix("0X")).unwrap_or(unsigned);
        let len = digits.bytes().take_while(u8::is_ascii_hexdigit).count();
        if len == 0 && digits.len() == unsigned.len() {
            return None;
        }
        let number = if len == 0 {
            0
        } else {
            u64::from_str_radix(&digits[..len], 16).unwrap_or(u64::MAX) as i32
        };
        numbers.push(if field.starts_with('-') { number.wrapping_neg() } else { number });
        text = text[field.len() - digits.len() + len..].strip_prefix(separator)?;
    }
    text.chars().all(is_space).then_some(numbers)
}

/// Any pair of digits may be followed by the one separator. A last odd character is passed over.
fn pairs(text: &str) -> Option<Vec<u8>> {
    let mut rest = text.trim_start_matches(is_space).as_bytes();
    let (mut bytes, mut separator) = (Vec::new(), None);
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    while let [high, low, after @ ..] = rest {
        if matches!(bytes.len(), 6 | 8) && rest.iter().all(|it| is_space(char::from(*it))) {
            break;
        }
        bytes.push((digit(high)? << 4 | digit(low)?) as u8);
        rest = match after {
            [own @ (b':' | b'-' | b'.'), after @ ..] => {
                (*separator.get_or_insert(*own) == *own).then_some(after)?
            }
            _ => after,
        };
    }
    Some(bytes)
}

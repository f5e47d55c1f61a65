//! The ways to write a network address, with the short forms that PostgreSQL has from BIND.

use std::ops::Range;

use super::Inet;

pub(super) fn parse(text: &str, is_cidr: bool) -> Option<Inet> {
    let (address, prefix) = text.split_once('/').map_or((text, None), |it| (it.0, Some(it.1)));
    if text.contains(':') {
        return Inet::new(
            &version_6(address, prefix.is_some())?,
            prefix.map_or(Some(128), unpadded)?,
        );
    }
    let prefix = prefix.map_or(Some(None), |digits| decimal(digits).map(Some))?;
    let mut octets = match address.strip_prefix("0x").or(address.strip_prefix("0X")) {
        Some(digits) if is_cidr => hexadecimal(digits)?,
        _ => {
            let address = address
                .strip_suffix('.')
                .filter(|_| !is_cidr && prefix.is_none())
                .unwrap_or(address);
            address.split('.').map(decimal).collect::<Option<_>>()?
        }
    };
    let given = (1..=4).contains(&octets.len()).then(|| 8 * octets.len() as u8)?;
    let prefix = match (is_cidr, prefix) {
        (false, prefix) => Some(prefix.unwrap_or(32)).filter(|bits| bits / 8 <= given / 8)?,
        (true, Some(prefix)) => prefix,
        // By the class of the network.
        (true, None) => match octets[0] {
            240.. => 32,
            224 if given == 8 => 4,
            192..224 => given.max(24),
            128..192 => given.max(16),
            _ => given,
        },
    };
    octets.resize(4, 0);
    Inet::new(&octets, prefix)
}

fn decimal(digits: &str) -> Option<u8> {
    digits.parse().ok().filter(|_| !digits.starts_with('+'))
}

fn unpadded(digits: &str) -> Option<u8> {
    decimal(digits).filter(|_| digits == "0" || !digits.starts_with('0'))
}

fn hexadecimal(digits: &str) -> Option<Vec<u8>> {
    let digits: Vec<_> = digits.chars().map(|it| it.to_digit(16)).collect::<Option<_>>()?;
    Some(digits.chunks(2).map(|pair| (pair[0] << 4 | pair.get(1).unwrap_or(&0)) as u8).collect())
}

fn version_6(text: &str, has_prefix: bool) -> Option<Vec<u8>> {
    // Before a prefix, one colon too many is overlooked, and a last number may be missing.
    let text = text.strip_suffix(':').filter(|it| has_prefix && !it.ends_with(':')).unwrap_or(text);
    let text = &if has_prefix && text.ends_with('.') { format!("{text}0") } else { text.into() };
    let Some((head, tail)) = text.split_once("::") else {
        return groups(text).filter(|octets| octets.len() == 16);
    };
    let (mut octets, tail) = (groups(head).filter(|_| !head.contains('.'))?, groups(tail)?);
    (octets.len() + tail.len() < 16).then(|| {
        octets.resize(16 - tail.len(), 0);
        [octets, tail].concat()
    })
}

/// The last may be an address of version 4, whole or not.
fn groups(text: &str) -> Option<Vec<u8>> {
    let (mut octets, mut groups) =
        (Vec::new(), text.split(':').filter(|_| !text.is_empty()).peekable());
    while let Some(group) = groups.next() {
        if group.contains('.') && groups.peek().is_none() {
            let octet = |it: &str| if it.is_empty() { Some(0) } else { unpadded(it) };
            let mut four = group.split('.').map(octet).collect::<Option<Vec<_>>>()?;
            (four.len() <= 4 && !group.ends_with('.')).then(|| four.resize(4, 0))?;
            octets.extend(four);
        } else {
            let word = u16::from_str_radix(group, 16).ok();
            octets.extend(
                word.filter(|_| group.len() <= 4 && !group.starts_with('+'))?.to_be_bytes(),
            );
        }
    }
    Some(octets)
}

/// Only as much as the prefix covers.
pub(super) fn abbreviate(network: Inet) -> String {
    let (octets, prefix) = (network.network().octets(), usize::from(network.prefix));
    let dotted = |from: usize| {
        let covered = &octets[from..prefix.div_ceil(8).max(from + 1)];
        Vec::from_iter(covered.iter().map(u8::to_string)).join(".")
    };
    if octets.len() == 4 {
        return format!("{}/{prefix}", dotted(0));
    }
    let words = octets.as_chunks().0.iter().map(|pair| u16::from_be_bytes(*pair));
    let words = Vec::from_iter(words.take(prefix.div_ceil(16).max(2)));
    let joined = |words: &[u16]| Vec::from_iter(words.iter().map(|it| format!("{it:x}"))).join(":");
    let gap = gap(&words);
    let ends_dotted = gap.start == 0
        && words.len() > gap.end.max(6)
        && match gap.end {
            5 => words[5] == 0xFFFF,
            6 => true,
            7 => octets[14] != 0 && octets[15] != 1,
            _ => false,
        };
    let tail = match gap.end {
        5 if ends_dotted => format!("ffff:{}", dotted(12)),
        6 if ends_dotted => dotted(12),
        _ if ends_dotted => return format!(":.{}/{prefix}", dotted(14)),
        end => joined(&words[end..]),
    };
    // The last word but one is never cut in half.
    let filler = if ends_dotted && prefix <= 104 { ".0" } else { "" };
    match gap.is_empty() {
        true => format!("{tail}/{prefix}"),
        false => format!("{}::{tail}{filler}/{prefix}", joined(&words[..gap.start])),
    }
}

/// The words that `::` stands for. A run of zeros that is not the longest yet is counted on into the
/// next one, as PostgreSQL does, though words that are not zero are lost by it.
fn gap(words: &[u16]) -> Range<usize> {
    let (mut longest, mut run, mut at) = (0..0, 0..0, 0);
    for same in words.chunk_by(|a, b| (*a == 0) == (*b == 0)) {
        if same[0] == 0 {
            run =
                if run.is_empty() { at..at + same.len() } else { run.start..run.end + same.len() };
            if run.len() > longest.len() {
                longest = std::mem::take(&mut run);
            }
        }
        at += same.len();
    }
    longest
}

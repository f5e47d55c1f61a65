//! `LIKE` and `ILIKE`.

use pgsluice_datum::Collation;
use pgsluice_datum::prelude::*;
use pgsluice_values::Encoding;

use super::encoding;
use super::letters::{Alphabet, collation};

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "textlike" | "namelike" (text: &Datum, pattern: &Datum) => like(call, text, pattern);
        "textnlike" | "namenlike" (text: &Datum, pattern: &Datum) => !like(call, text, pattern)?;
        "texticlike" | "nameiclike" (text: &str, pattern: &str) => ilike(call, text, pattern);
        "texticnlike" | "nameicnlike" (text: &str, pattern: &str) => !ilike(call, text, pattern)?;
        "bytealike" (bytes: &[u8], pattern: &[u8]) => matches(call, bytes, pattern, Unit::Byte);
        "byteanlike" (bytes: &[u8], pattern: &[u8]) => !matches(call, bytes, pattern, Unit::Byte)?;
        "like_escape" (pattern: &[u8], escape: &[u8]) => with_backslashes(pattern, escape, Unit::of(call));
        "like_escape_bytea" (pattern: &[u8], escape: &[u8]) => with_backslashes(pattern, escape, Unit::Byte);
    }
}

/// What `_` stands for.
#[derive(Clone, Copy)]
enum Unit {
    Byte,
    Character,
}

impl Unit {
    fn of(env: &Env) -> Self {
        if encoding::of(env) == Encoding::SQL_ASCII { Self::Byte } else { Self::Character }
    }

    fn split_first(self, text: &[u8]) -> Option<(&[u8], &[u8])> {
        let len = match (self, text.first()?) {
            (Self::Character, lead @ 0xC0..) => lead.leading_ones() as usize,
            _ => 1,
        };
        Some(text.split_at(len.min(text.len())))
    }
}

fn dangling_escape() -> Error {
    error!("22025", "LIKE pattern must not end with escape character")
}

pub(super) fn invalid_escape() -> Error {
    error!("22025", "invalid escape string")
        .with_hint("Escape string must be empty or one character.")
}

fn like(call: &Call<'_>, text: &Datum, pattern: &Datum) -> Result<bool> {
    let collation = collation(call, "LIKE")?;
    if collation.is_deterministic() {
        matches(call, text.bytes()?, pattern.bytes()?, Unit::of(call))
    } else if call.version() >= Version::V18 {
        matches_under(call, collation, text.str()?, pattern.str()?)
    } else {
        Err(error!("0A000", "nondeterministic collations are not supported for LIKE"))
    }
}

fn ilike(call: &Call<'_>, text: &str, pattern: &str) -> Result<bool> {
    let collation = collation(call, "ILIKE")?;
    if !collation.is_deterministic() {
        return Err(error!("0A000", "nondeterministic collations are not supported for ILIKE"));
    }
    let alphabet = Alphabet::new(call, collation)?;
    let (text, pattern) = (alphabet.lower(text), alphabet.lower(pattern));
    matches(call, text.as_bytes(), pattern.as_bytes(), Unit::of(call))
}

/// After a mismatch, only the last `%` needs to take more.
fn matches(env: &Env, mut text: &[u8], mut pattern: &[u8], unit: Unit) -> Result<bool> {
    let mut resumption = None;
    loop {
        (pattern, text) = match (pattern, text) {
            ([b'%'], _) | ([], []) => return Ok(true),
            ([b'%', rest @ ..], _) => *resumption.insert((rest, text)),
            (_, []) => return Ok(false),
            ([b'\\'], _) => return Err(dangling_escape()),
            ([b'_', rest @ ..], _) => (rest, unit.split_first(text).unwrap_or_default().1),
            ([b'\\', wanted, rest @ ..], [byte, tail @ ..]) if wanted == byte => (rest, tail),
            ([wanted, rest @ ..], [byte, tail @ ..]) if wanted == byte && *wanted != b'\\' => {
                (rest, tail)
            }
            _ => {
                env.check_cancelled()?;
                let Some((rest, tried)) = resumption else { return Ok(false) };
                let tail = unit.split_first(tried).unwrap_or_default().1;
                let skipped = match rest {
                    [b'_' | b'\\', ..] | [] => 0,
                    [wanted, ..] => memchr::memchr(*wanted, tail).unwrap_or(tail.len()),
                };
                *resumption.insert((rest, &tail[skipped..]))
            }
        };
    }
}

/// Each run between wildcards is compared as a whole, with parts of the text of any length.
fn matches_under(env: &Env, collation: &Collation, text: &str, mut pattern: &str) -> Result<bool> {
    let boundaries = |from| (from..=text.len()).filter(|at| text.is_char_boundary(*at));
    let mut reached = vec![0];
    while let Some(first) = pattern.chars().next() {
        if first != '%' {
            reached.retain(|at| *at < text.len());
        }
        let Some(&earliest) = reached.first() else { return Ok(false) };
        let (starts, mut len) = (std::mem::take(&mut reached).into_iter(), 1);
        match first {
            '%' => reached.extend(boundaries(earliest)),
            '_' => reached.extend(starts.filter_map(|at| boundaries(at + 1).next())),
            _ => {
                let run;
                (run, len) = first_run(pattern)?;
                for start in starts {
                    for end in boundaries(if len == pattern.len() { text.len() } else { start }) {
                        env.check_cancelled()?;
                        let order = collation.compare(env, &run, &text[start..end])?;
                        reached.extend(order.is_eq().then_some(end));
                    }
                }
                reached.sort_unstable();
                reached.dedup();
            }
        }
        pattern = &pattern[len..];
    }
    Ok(reached.contains(&text.len()))
}

/// Without its escapes, and its length with them.
fn first_run(pattern: &str) -> Result<(String, usize)> {
    let (mut run, mut characters) = (String::new(), pattern.char_indices());
    while let Some((at, character)) = characters.next() {
        run.push(match character {
            '%' | '_' => return Ok((run, at)),
            '\\' => characters.next().ok_or_else(dangling_escape)?.1,
            _ => character,
        });
    }
    Ok((run, pattern.len()))
}

/// The same pattern, with the backslash as its escape character.
fn with_backslashes(mut pattern: &[u8], escape: &[u8], unit: Unit) -> Result<Vec<u8>> {
    if unit.split_first(escape).is_some_and(|(_, rest)| !rest.is_empty()) {
        return Err(invalid_escape());
    }
    let (mut out, mut is_escaped) = (Vec::with_capacity(pattern.len()), false);
    while let Some((character, rest)) = unit.split_first(pattern) {
        let is_escape = !is_escaped && character == escape;
        out.extend_from_slice(match character {
            _ if is_escape => b"\\",
            b"\\" if !is_escaped => b"\\\\",
            _ => character,
        });
        (pattern, is_escaped) = (rest, is_escape);
    }
    Ok(out)
}

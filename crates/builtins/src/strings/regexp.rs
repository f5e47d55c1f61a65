//! The operators and functions that take a regular expression, and `SIMILAR TO`.

use std::ops::Range;
use std::sync::Arc;

use pgsluice_datum::Array;
use pgsluice_datum::prelude::*;

use super::encoding::{check_characters, length};
use super::letters::collation;
use super::like::invalid_escape;
use super::part;
use super::regex::{Flavor, Options, Regex, Spans};

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "textregexeq" | "nameregexeq" (text: &str, pattern: &Datum) => compile(call, pattern, "")?.is_match(call, text);
        "textregexne" | "nameregexne" (text: &str, pattern: &Datum) => !compile(call, pattern, "")?.is_match(call, text)?;
        "texticregexeq" | "nameicregexeq" (text: &str, pattern: &Datum) => compile(call, pattern, "i")?.is_match(call, text);
        "texticregexne" | "nameicregexne" (text: &str, pattern: &Datum) => !compile(call, pattern, "i")?.is_match(call, text)?;
        "regexp_like" | "regexp_like_no_flags" (text: &str, pattern: &Datum, flags: Option<&str>) =>
            compile(call, pattern, not_global("regexp_like", flags)?)?.is_match(call, text);
        "textregexsubstr" (text: &Datum, pattern: &Datum) => {
            let spans = compile(call, pattern, "")?.find(call, text.str()?, 0, true)?;
            cut(text, spans.and_then(|spans| spans.into_iter().take(2).next_back()?))
        };
        "regexp_match" | "regexp_match_no_flags" (text: &Datum, pattern: &Datum, flags: Option<&str>) => {
            let flags = not_global("regexp_match", flags).map_err(|it| it.with_hint("Use the regexp_matches function instead."))?;
            compile(call, pattern, flags)?.find(call, text.str()?, 0, true)?.map(|spans| captured(call, text, spans))
        };
        "regexp_count" | "regexp_count_no_start" | "regexp_count_no_flags"
            (text: &str, pattern: &Datum, start: Option<i32>, flags: Option<&str>) => {
            let (start, flags) = (parameter("start", start, 1)?, not_global("regexp_count", flags)?);
            let regex = compile(call, pattern, flags)?;
            matches(call, &regex, text, start, false).try_fold(0, |count, found| found.map(|_| count + 1))
        };
        "regexp_instr" | "regexp_instr_no_start" | "regexp_instr_no_n" | "regexp_instr_no_endoption"
            | "regexp_instr_no_flags" | "regexp_instr_no_subexpr"
            (text: &str, pattern: &Datum, start: Option<i32>, number: Option<i32>, end: Option<i32>, flags: Option<&str>, group: Option<i32>) => {
            if let Some(end @ (..0 | 2..)) = end {
                return Err(invalid_parameter("endoption", end));
            }
            let span = nth(call, text, pattern, not_global("regexp_instr", flags)?, [start, number, group])?;
            let at = span.map(|span| if end == Some(1) { span.end } else { span.start });
            at.map_or(0, |at| length(call, &text.as_bytes()[..at]) as i32 + 1)
        };
        "regexp_substr" | "regexp_substr_no_start" | "regexp_substr_no_n" | "regexp_substr_no_flags" | "regexp_substr_no_subexpr"
            (text: &Datum, pattern: &Datum, start: Option<i32>, number: Option<i32>, flags: Option<&str>, group: Option<i32>) =>
            cut(text, nth(call, text.str()?, pattern, not_global("regexp_substr", flags)?, [start, number, group])?);
        "textregexreplace" | "textregexreplace_noopt" (text: &str, pattern: &Datum, template: &str, flags: Option<&str>) =>
            replace(call, text, pattern, template, flags, [None, None]);
        "textregexreplace_extended" | "textregexreplace_extended_no_n" | "textregexreplace_extended_no_flags"
            (text: &str, pattern: &Datum, template: &str, start: Option<i32>, number: Option<i32>, flags: Option<&str>) =>
            replace(call, text, pattern, template, flags, [start, number]);
        "regexp_split_to_array" | "regexp_split_to_array_no_flags" (text: &Datum, pattern: &Datum, flags: Option<&str>) =>
            Array::list(call.ty(type_oid::TEXT)?, split(call, text, pattern, not_global("regexp_split_to_array", flags)?)?);
        "similar_escape" | "similar_to_escape_1" | "similar_to_escape_2" (pattern: Option<&str>, escape: Option<&str>) =>
            pattern.map(|pattern| from_similar(pattern, escape.unwrap_or("\\")));
    }
    set_kernels! { kernels, call;
        "regexp_matches" | "regexp_matches_no_flags" (text: &Datum, pattern: &Datum, flags: Option<&str>) =>
            all_captured(call, text, pattern, flags.unwrap_or_default())?;
        "regexp_split_to_table" | "regexp_split_to_table_no_flags" (text: &Datum, pattern: &Datum, flags: Option<&str>) =>
            split(call, text, pattern, not_global("regexp_split_to_table", flags)?)?.into_iter().map(Ok);
    }
}

fn compile(call: &Call<'_>, pattern: &Datum, flags: &str) -> Result<Arc<Regex>> {
    let mut options = Options::default();
    // As a flag, and unlike in the pattern, `e` has always given the basic flavor.
    let mut letters =
        flags.chars().filter(|it| *it != 'g').map(|it| if it == 'e' { 'b' } else { it });
    if let Some(unknown) = letters.find(|letter| !options.set(*letter)) {
        return Err(error!("22023", "invalid regular expression option: \"{unknown}\""));
    }
    let Options { flavor, ignores_case, is_expanded, stops_at_newline, anchors_at_newline } =
        options;
    let switches = [
        flavor == Flavor::Basic,
        flavor == Flavor::Literal,
        ignores_case,
        is_expanded,
        stops_at_newline,
        anchors_at_newline,
    ];
    let switches = switches.into_iter().fold(0, |bits, it| bits << 1 | i64::from(it));
    call.memo(&[pattern.clone(), Datum::Int(switches)], || {
        Regex::new(call, collation(call, "regular expression")?, pattern.str()?, options)
    })
}

fn not_global<'a>(function: &str, flags: Option<&'a str>) -> Result<&'a str> {
    match flags.unwrap_or_default() {
        flags if flags.contains('g') => {
            Err(error!("22023", "{function}() does not support the \"global\" option"))
        }
        flags => Ok(flags),
    }
}

fn invalid_parameter(name: &str, value: i32) -> Error {
    error!("22023", "invalid value for parameter \"{name}\": {value}")
}

/// How far it lies above its least value, which is also its default.
fn parameter(name: &str, value: Option<i32>, least: i32) -> Result<usize> {
    match value.unwrap_or(least) {
        value if value < least => Err(invalid_parameter(name, value)),
        value => Ok((value - least) as usize),
    }
}

fn whole(spans: &Spans) -> Range<usize> {
    spans[0].clone().unwrap_or_default()
}

/// Finds the match at `from` or later, and moves on.
fn advance(
    env: &Env,
    regex: &Regex,
    text: &str,
    from: &mut Option<usize>,
    wants_groups: bool,
) -> Result<Option<Spans>> {
    let Some(start) = from.take() else { return Ok(None) };
    Ok(regex.find(env, text, start, wants_groups)?.inspect(|spans| {
        let span = whole(spans);
        let next = span.end + usize::from(span.is_empty());
        *from = (next..=text.len()).find(|at| text.is_char_boundary(*at));
    }))
}

/// After so many characters.
fn matches(
    env: &Env,
    regex: &Regex,
    text: &str,
    skipped: usize,
    wants_groups: bool,
) -> impl Iterator<Item = Result<Spans>> {
    let refusal = check_characters(env, text).err();
    let mut from = text.char_indices().map(|(at, _)| at).chain([text.len()]).nth(skipped);
    let found = move || advance(env, regex, text, &mut from, wants_groups).transpose();
    refusal.map(Err).into_iter().chain(std::iter::from_fn(found))
}

fn nth(
    call: &Call<'_>,
    text: &str,
    pattern: &Datum,
    flags: &str,
    [start, number, group]: [Option<i32>; 3],
) -> Result<Option<Range<usize>>> {
    let (start, earlier) = (parameter("start", start, 1)?, parameter("n", number, 1)?);
    let (group, regex) = (parameter("subexpr", group, 0)?, compile(call, pattern, flags)?);
    // A pattern with no group is its own first.
    let group = if group == 1 { regex.group_count.min(1) } else { group };
    for (index, found) in matches(call, &regex, text, start, group > 0).enumerate() {
        let spans = found?;
        if index == earlier {
            return Ok(spans.into_iter().nth(group).flatten());
        }
    }
    Ok(None)
}

fn cut(text: &Datum, span: Option<Range<usize>>) -> Result<Datum> {
    span.map_or(Ok(Datum::Null), |span| part(text, &text.bytes()?[span]))
}

/// The groups, or the whole if there are none.
fn captured(env: &Env, text: &Datum, spans: Spans) -> Result<Datum> {
    let skipped = usize::from(spans.len() > 1);
    let items = spans.into_iter().skip(skipped).map(|span| cut(text, span));
    Array::list(env.ty(type_oid::TEXT)?, items.collect::<Result<_>>()?).to_datum()
}

fn all_captured(
    call: &Call<'_>,
    value: &Datum,
    pattern: &Datum,
    flags: &str,
) -> Result<impl Iterator<Item = Result<Datum>> + use<>> {
    let (regex, env) = (compile(call, pattern, flags)?, call.env.clone());
    let (value, text, mut from) = (value.clone(), value.str()?.to_owned(), Some(0));
    let rows = std::iter::from_fn(move || {
        let found = advance(&env, &regex, &text, &mut from, true).transpose()?;
        Some(found.and_then(|spans| captured(&env, &value, spans)))
    });
    Ok(rows.take(if flags.contains('g') { usize::MAX } else { 1 }))
}

/// An empty match does not split at either end, or right after another match.
fn split(call: &Call<'_>, value: &Datum, pattern: &Datum, flags: &str) -> Result<Vec<Datum>> {
    let (regex, text) = (compile(call, pattern, flags)?, value.str()?);
    let (mut fields, mut start) = (Vec::new(), 0);
    for found in matches(call, &regex, text, 0, false) {
        let span = whole(&found?);
        if span.start < text.len() && span.end > start {
            check_size(size_of_val(&fields[..]))?;
            fields.push(part(value, &text[start..span.start])?);
            start = span.end;
        }
    }
    fields.push(part(value, &text[start..])?);
    Ok(fields)
}

fn replace(
    call: &Call<'_>,
    text: &str,
    pattern: &Datum,
    template: &str,
    flags: Option<&str>,
    [start, number]: [Option<i32>; 2],
) -> Result<String> {
    let (start, flags) = (parameter("start", start, 1)?, flags.unwrap_or_default());
    // Zero is for all.
    let number = parameter("n", number.or((!flags.contains('g')).then_some(1)), 0)?;
    let (regex, mut out, mut kept) = (compile(call, pattern, flags)?, String::new(), 0);
    let found = matches(call, &regex, text, start, template.contains('\\'));
    for (index, spans) in found.take(if number == 0 { usize::MAX } else { number }).enumerate() {
        let spans = spans?;
        if index + 1 >= number {
            out += &text[kept..whole(&spans).start];
            expand(template, text, &spans, &mut out)?;
            kept = whole(&spans).end;
        }
    }
    Ok(out + &text[kept..])
}

fn expand(mut template: &str, text: &str, spans: &Spans, out: &mut String) -> Result<()> {
    let group =
        |number: u8| spans.get(usize::from(number)).cloned().flatten().map_or("", |it| &text[it]);
    while let Some((literal, rest)) = template.split_once('\\') {
        let (inserted, len) = match rest.bytes().next() {
            Some(digit @ b'1'..=b'9') => (group(digit - b'0'), 1),
            Some(b'&') => (group(0), 1),
            next => ("\\", usize::from(next == Some(b'\\'))),
        };
        check_size(out.len() + literal.len() + inserted.len())?;
        out.extend([literal, inserted]);
        template = &rest[len..];
    }
    check_size(out.len() + template.len()).map(|()| *out += template)
}

/// The regular expression for a pattern of `SIMILAR TO`. What lies between two escaped quotes is its group.
fn from_similar(pattern: &str, escape: &str) -> Result<String> {
    let escape: Option<char> =
        (!escape.is_empty()).then(|| escape.parse().map_err(|_| invalid_escape())).transpose()?;
    let (mut out, mut characters) = (String::from("^(?:"), pattern.chars());
    let mut separators = ["){1,1}?(", "){1,1}(?:"].into_iter();
    // A bracket closes nothing at the start of a set, which may begin with one caret.
    let (mut depth, mut set_start) = (0usize, 0);
    while let Some(character) = characters.next() {
        match character {
            _ if Some(character) == escape => match characters.next() {
                Some('"') if depth == 0 => {
                    out += separators.next().ok_or_else(|| {
                        error!("2200C", "SQL regular expression may not contain more than two escape-double-quote separators")
                    })?
                }
                Some(escaped) => out.extend(['\\', escaped]),
                None => {}
            },
            '\\' => out += "\\\\",
            '[' => {
                out.push('[');
                set_start = if depth == 0 { out.len() } else { set_start };
                depth += 1;
            }
            ']' if depth > 0 => {
                depth -= usize::from(!matches!(&out[set_start..], "" | "^"));
                out.push(']');
            }
            _ if depth > 0 => out.push(character),
            '%' => out += ".*",
            '_' => out.push('.'),
            '(' => out += "(?:",
            '.' | '^' | '$' => out.extend(['\\', character]),
            _ => out.push(character),
        }
    }
    Ok(out + ")$")
}

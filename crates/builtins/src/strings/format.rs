//! Joining values into one text: `concat`, `string_agg` and `format`.

use pgsluice_datum::Group;
use pgsluice_datum::prelude::*;

use super::encoding::length;
use super::quote::{quote_identifier, quote_literal};

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "text_concat" (arguments: &[Datum]) => call.variadic(arguments, 0)?.map(|values| join(call, &values, b""));
        "text_concat_ws" (arguments: &[Datum]) => match (arguments.first(), call.variadic(arguments, 1)?) {
            (Some(Datum::Bytes(separator)), Some(values)) => Some(join(call, &values, separator)),
            _ => None,
        };
        "text_format" | "text_format_nv" (arguments: &[Datum]) => match arguments.first() {
            Some(Datum::Null) | None => None,
            Some(template) => Some(format(call, template.str()?, &call.variadic(arguments, 1)?.unwrap_or_default())),
        };
    }
    aggregates! { kernels, call, group;
        "string_agg" => aggregate(group);
    }
}

fn join(env: &Env, values: &[(Ty, Datum)], separator: &[u8]) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    for (index, (ty, value)) in values.iter().filter(|it| !it.1.is_null()).enumerate() {
        out.extend_from_slice(if index > 0 { separator } else { b"" });
        env.write_output(ty, value, &mut out)?;
        check_size(out.len())?;
    }
    Ok(out)
}

fn aggregate(group: Group<'_>) -> Result<Option<Vec<u8>>> {
    let mut joined: Option<Vec<u8>> = None;
    for row in group.rows {
        let [Datum::Bytes(value), separator] = &row[..] else { continue };
        if let (Some(out), Datum::Bytes(separator)) = (&mut joined, separator) {
            out.extend_from_slice(separator);
        }
        let out = joined.get_or_insert_default();
        check_size(out.len() + value.len())?;
        out.extend_from_slice(value);
    }
    Ok(joined)
}

/// What follows a `%`. Positions count from 1, and none means the next.
#[derive(Default)]
struct Specifier {
    position: Option<usize>,
    is_left_aligned: bool,
    width: i32,
    width_position: Option<Option<usize>>,
    conversion: char,
}

fn with_percent_hint(error: Error) -> Error {
    error.with_hint("For a single \"%\" use \"%%\".")
}

fn out_of_range() -> Error {
    error!("22003", "number is out of range")
}

fn take(rest: &mut &str, character: char) -> bool {
    rest.strip_prefix(character).inspect(|after| *rest = after).is_some()
}

fn take_number(rest: &mut &str) -> Result<Option<i32>> {
    let digits;
    (digits, *rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
    (!digits.is_empty()).then(|| digits.parse().map_err(|_| out_of_range())).transpose()
}

fn position(number: i32) -> Result<usize> {
    if number == 0 {
        return Err(error!(
            "22023",
            "format specifies argument 0, but arguments are numbered from 1"
        ));
    }
    Ok(number as usize)
}

impl Specifier {
    fn read(rest: &mut &str) -> Result<Self> {
        let mut it = Self::default();
        match take_number(rest)? {
            Some(width) if !take(rest, '$') => it.width = width,
            number => {
                it.position = number.map(position).transpose()?;
                while take(rest, '-') {
                    it.is_left_aligned = true;
                }
                if take(rest, '*') {
                    let number = take_number(rest)?;
                    if number.is_some() && !rest.is_empty() && !take(rest, '$') {
                        return Err(error!(
                            "22023",
                            "width argument position must be ended by \"$\""
                        ));
                    }
                    it.width_position = Some(number.map(position).transpose()?);
                } else {
                    it.width = take_number(rest)?.unwrap_or(0);
                }
            }
        }
        it.conversion = match rest.chars().next() {
            Some(known @ ('s' | 'I' | 'L')) => Ok(known),
            Some(other) => Err(error!("22023", "unrecognized format() type specifier \"{other}\"")),
            None => Err(error!("22023", "unterminated format() type specifier")),
        }
        .map_err(with_percent_hint)?;
        *rest = &rest[1..];
        Ok(it)
    }
}

fn format(env: &Env, mut template: &str, values: &[(Ty, Datum)]) -> Result<String> {
    let (mut out, mut last) = (String::new(), 0);
    let mut shown = |position: Option<usize>| {
        last = position.unwrap_or(last + 1);
        let value = values.get(last - 1);
        let (ty, value) = value.ok_or_else(|| error!("22023", "too few arguments for format()"))?;
        (!value.is_null()).then(|| env.output(ty, value)).transpose()
    };
    while let Some((literal, rest)) = template.split_once('%') {
        out += literal;
        template = rest;
        if take(&mut template, '%') {
            out.push('%');
            continue;
        }
        let specifier = Specifier::read(&mut template)?;
        let width = match specifier.width_position.map(&mut shown).transpose()?.flatten() {
            Some(text) => env.input(&env.ty(type_oid::INT4)?, &text, -1)?.int()? as i32,
            None => specifier.width,
        };
        let text = match (specifier.conversion, shown(specifier.position)?) {
            ('I', Some(text)) => quote_identifier(env, &text),
            ('I', None) => {
                return Err(error!(
                    "22004",
                    "null values cannot be formatted as an SQL identifier"
                ));
            }
            ('L', text) => text.map_or("NULL".into(), |text| quote_literal(&text)),
            (_, text) => text.unwrap_or_default(),
        };
        let room = width.checked_abs().ok_or_else(out_of_range)? as usize;
        let lacking = room.saturating_sub(length(env, text.as_bytes()));
        check_size(out.len() + text.len() + lacking)?;
        let spaces = " ".repeat(lacking);
        out.extend(if width < 0 || specifier.is_left_aligned {
            [text, spaces]
        } else {
            [spaces, text]
        });
    }
    Ok(out + template)
}

//! Finding one text in another, to replace it or to split there.

use std::ops::Range;

use memchr::memmem;
use pgsluice_datum::prelude::*;
use pgsluice_datum::{Array, Collation};

use super::encoding::{check_characters, length};
use super::part;

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "textpos" (text: &str, wanted: &str) => match Search::new(call, wanted)?.first(text, 0, false)? {
            _ if wanted.is_empty() => 1,
            Some(found) => length(call, &text.as_bytes()[..found.start]) as i32 + 1,
            None => 0,
        };
        "text_starts_with" (text: &[u8], prefix: &[u8]) => match call.input_collation()?.is_deterministic() {
            true => Ok(text.starts_with(prefix)),
            false => Err(nondeterministic()),
        };
        "replace_text" (text: &str, old: &str, new: &str) => {
            let fields = Search::new(call, old)?.split(text)?;
            check_size(fields.iter().map(|it| it.len() + new.len()).sum::<usize>() - new.len())?;
            fields.join(new)
        };
        "split_part" (text: &Datum, separator: &str, number: i32) => {
            if number == 0 {
                return Err(error!("22023", "field position must not be zero"));
            }
            let (fields, skipped) = (Search::new(call, separator)?.split(text.str()?)?, number.unsigned_abs() as usize - 1);
            let field = if number > 0 { fields.get(skipped) } else { fields.iter().nth_back(skipped) };
            part(text, field.unwrap_or(&""))
        };
        "text_to_array" | "text_to_array_null" (text: Option<&Datum>, separator: Option<&str>, null: Option<&str>) =>
            text.map(|text| Result::Ok(Array::list(call.ty(type_oid::TEXT)?, fields(call, text, separator, null)?)));
    }
    set_kernels! { kernels, call;
        "text_to_table" | "text_to_table_null" (text: Option<&Datum>, separator: Option<&str>, null: Option<&str>) =>
            text.map_or(Ok(Vec::new()), |text| fields(call, text, separator, null))?.into_iter().map(Ok);
    }
}

fn nondeterministic() -> Error {
    error!("0A000", "nondeterministic collations are not supported for substring searches")
}

/// An empty text is found nowhere.
struct Search<'a> {
    env: &'a Env,
    collation: &'a Collation,
    wanted: &'a str,
}

impl<'a> Search<'a> {
    fn new(call: &Call<'a>, wanted: &'a str) -> Result<Self> {
        let collation = call.input_collation()?;
        if !collation.is_deterministic() && call.version() < Version::V18 {
            return Err(nondeterministic());
        }
        Ok(Self { env: call.env, collation, wanted })
    }

    /// Under a nondeterministic collation, parts of several lengths may be equal to it.
    fn first(&self, text: &str, from: usize, is_greedy: bool) -> Result<Option<Range<usize>>> {
        if self.wanted.is_empty() {
            return Ok(None);
        } else if self.collation.is_deterministic() {
            let found = memmem::find(&text.as_bytes()[from..], self.wanted.as_bytes());
            return Ok(found.map(|at| from + at..from + at + self.wanted.len()));
        }
        let boundaries = |from| (from..=text.len()).filter(|at| text.is_char_boundary(*at));
        for start in boundaries(from) {
            let mut found = None;
            for end in boundaries(start + 1) {
                self.env.check_cancelled()?;
                if self.collation.compare(self.env, &text[start..end], self.wanted)?.is_eq() {
                    found = Some(start..end);
                    if !is_greedy {
                        break;
                    }
                }
            }
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }

    /// There is at least one field.
    fn split<'t>(&self, text: &'t str) -> Result<Vec<&'t str>> {
        let (mut fields, mut start) = (Vec::new(), 0);
        while let Some(found) = self.first(text, start, true)? {
            self.env.check_cancelled()?;
            check_size(size_of_val(&fields[..]))?;
            fields.push(&text[start..found.start]);
            start = found.end;
        }
        fields.push(&text[start..]);
        Ok(fields)
    }
}

fn fields(
    call: &Call<'_>,
    value: &Datum,
    separator: Option<&str>,
    null: Option<&str>,
) -> Result<Vec<Datum>> {
    let (text, collation) = (value.str()?, call.input_collation()?);
    let fields = match separator {
        _ if text.is_empty() => Vec::new(),
        Some(separator) => Search::new(call, separator)?.split(text)?,
        None => {
            check_characters(call, text)?;
            check_size(8 * text.len())?;
            text.split_inclusive(|_| true).collect()
        }
    };
    let datum = |field: &str| {
        let is_null = match null {
            Some(null) if !collation.is_deterministic() => {
                collation.compare(call, field, null)?.is_eq()
            }
            _ => null == Some(field),
        };
        if is_null { Ok(Datum::Null) } else { part(value, field) }
    };
    fields.into_iter().map(datum).collect()
}

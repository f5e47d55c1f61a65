//! The extension `citext`, which compares text in lower case.

use pgsluice_datum::prelude::*;

use super::letters::Alphabet;
use super::text;

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "key:citext" (text: &str, is_for_order: bool) => {
            let lower = Alphabet::of_database(call)?.lower(text);
            let mut key = Vec::new();
            match is_for_order {
                true => call.input_collation()?.write_key(call, &lower, &mut key).map(|()| key)?,
                false => lower.into_bytes(),
            }
        };
        "citext/citext_eq" (a: &str, b: &str) => compare_bytes(call, a, b)? == 0;
        "citext/citext_ne" (a: &str, b: &str) => compare_bytes(call, a, b)? != 0;
        "citext/citext_cmp" (a: &str, b: &str) => compare(call, a, b);
        "citext/citext_lt" (a: &str, b: &str) => compare(call, a, b)? < 0;
        "citext/citext_le" (a: &str, b: &str) => compare(call, a, b)? <= 0;
        "citext/citext_ge" (a: &str, b: &str) => compare(call, a, b)? >= 0;
        "citext/citext_gt" (a: &str, b: &str) => compare(call, a, b)? > 0;
        "citext/citext_larger" (a: &str, b: &str) => if compare(call, a, b)? > 0 { a } else { b };
        "citext/citext_smaller" (a: &str, b: &str) => if compare(call, a, b)? < 0 { a } else { b };
        "citext/citext_pattern_cmp" (a: &str, b: &str) => compare_bytes(call, a, b);
        "citext/citext_pattern_lt" (a: &str, b: &str) => compare_bytes(call, a, b)? < 0;
        "citext/citext_pattern_le" (a: &str, b: &str) => compare_bytes(call, a, b)? <= 0;
        "citext/citext_pattern_ge" (a: &str, b: &str) => compare_bytes(call, a, b)? >= 0;
        "citext/citext_pattern_gt" (a: &str, b: &str) => compare_bytes(call, a, b)? > 0;
    }
}

/// Case is the database's, and order the call's.
fn compare(call: &Call<'_>, a: &str, b: &str) -> Result<i32> {
    let alphabet = Alphabet::of_database(call)?;
    text::compare(call, &alphabet.lower(a), &alphabet.lower(b))
}

fn compare_bytes(env: &Env, a: &str, b: &str) -> Result<i32> {
    let alphabet = Alphabet::of_database(env)?;
    text::compare_bytes(env, &alphabet.lower(a), &alphabet.lower(b))
}

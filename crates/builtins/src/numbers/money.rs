//! `money`, as a count of cents in the C locale.

use pgsluice_datum::prelude::*;

use super::input::{out_of_range, value_of};
use super::integers::divisor;
use super::{Numeric, Width, casts, floats, invalid_syntax, is_space};

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "cash_in" (text: &str) => parse(text);
        "cash_pl" (a: i64, b: i64) => fit(a.checked_add(b));
        "cash_mi" (a: i64, b: i64) => fit(a.checked_sub(b));
        "cash_mul_int2" | "cash_mul_int4" | "cash_mul_int8" | "int2_mul_cash" | "int4_mul_cash"
            | "int8_mul_cash" (a: i64, b: i64) => fit(a.checked_mul(b));
        "cash_div_int2" | "cash_div_int4" | "cash_div_int8" (a: i64, b: i64) =>
            fit(a.checked_div(divisor(b)?));
        "cash_mul_flt4" | "cash_mul_flt8" (cents: i64, x: f64) => rounded(floats::mul(cents as f64, x)?);
        "flt4_mul_cash" | "flt8_mul_cash" (x: f64, cents: i64) => rounded(floats::mul(cents as f64, x)?);
        "cash_div_flt4" | "cash_div_flt8" (cents: i64, x: f64) => rounded(floats::div(cents as f64, x)?);
        "cash_div_cash" (a: i64, b: i64) => a as f64 / divisor(b)? as f64;
        "cash_numeric" (cents: i64) => Numeric::from_scaled(cents.into(), 2);
        "numeric_cash" (dollars: Numeric) => dollars.mul(&100.into())?.to_i64();
        "int4_cash" | "int8_cash" (dollars: i64) => i64::fit(i128::from(dollars) * 100);
        "cash_words" (cents: i64) => in_words(cents);
        "check:lc_monetary" | "check:lc_numeric" (locale: &str) => match locale {
            "C" | "POSIX" | "C.UTF-8" | "C.utf8" => Ok(locale),
            _ => Err(error!("0A000", "formatting numbers and money in locale \"{locale}\" is not supported")),
        };
    }
}

fn fit(cents: Option<i64>) -> Result<i64> {
    cents.ok_or_else(|| error!("22003", "money out of range"))
}

fn rounded(cents: f64) -> Result<i64> {
    fit(casts::rounded(cents).ok())
}

fn parse(text: &str) -> Result<i64> {
    fn after_symbol(text: &str) -> &str {
        let text = text.trim_start_matches(is_space);
        text.strip_prefix('$').unwrap_or(text).trim_start_matches(is_space)
    }
    let signed = after_symbol(text);
    let amount = after_symbol(signed.strip_prefix(['-', '(', '+']).unwrap_or(signed));
    let mut rest = amount.trim_start_matches(|it: char| it.is_ascii_digit() || it == ',');
    let mut cents = value_of(&amount[..amount.len() - rest.len()], 10).saturating_mul(100);
    if let Some(fraction) = rest.strip_prefix('.') {
        rest = fraction;
        for place in 0..3 {
            rest = rest.trim_start_matches(',');
            let Some(digit) = rest.chars().next().and_then(|it| it.to_digit(10)) else { break };
            cents = cents.saturating_add([10 * digit, digit, digit / 5][place].into());
            rest = &rest[1..];
        }
        rest = rest.trim_start_matches(|it: char| it.is_ascii_digit());
    }
    let is_negative = signed.starts_with(['-', '(']) || rest.contains('-');
    let cents = i64::try_from(if is_negative { -cents } else { cents });
    let cents = cents.map_err(|_| out_of_range("money", text))?;
    let is_complete = rest.chars().all(|it| is_space(it) || ")-+$".contains(it));
    if is_complete { Ok(cents) } else { Err(invalid_syntax("money", text)) }
}

fn below_thousand(number: u64) -> String {
    const SMALL: [&str; 20] = [
        "zero",
        "one",
        "two",
        "three",
        "four",
        "five",
        "six",
        "seven",
        "eight",
        "nine",
        "ten",
        "eleven",
        "twelve",
        "thirteen",
        "fourteen",
        "fifteen",
        "sixteen",
        "seventeen",
        "eighteen",
        "nineteen",
    ];
    const TENS: [&str; 8] =
        ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"];
    match (number / 100, number % 100) {
        (0, small @ ..20) => SMALL[small as usize].into(),
        (0, tens) if tens % 10 == 0 => TENS[tens as usize / 10 - 2].into(),
        (0, rest) => format!("{} {}", below_thousand(rest - rest % 10), below_thousand(rest % 10)),
        (hundreds, 0) => format!("{} hundred", below_thousand(hundreds)),
        (hundreds, rest) => {
            let joint = if rest < 20 { " and" } else { "" };
            format!("{} hundred{joint} {}", below_thousand(hundreds), below_thousand(rest))
        }
    }
}

fn in_words(amount: i64) -> String {
    let (dollars, cents) = (amount.unsigned_abs() / 100, amount.unsigned_abs() % 100);
    let mut words = String::from(if amount < 0 { "minus " } else { "" });
    let names = ["", " thousand ", " million ", " billion ", " trillion ", " quadrillion "];
    for (power, name) in names.into_iter().enumerate().rev() {
        let group = dollars / 1000u64.pow(power as u32) % 1000;
        if group > 0 || dollars == 0 && power == 0 {
            words.extend([&below_thousand(group), name]);
        }
    }
    let plural = |count| if count == 1 { "" } else { "s" };
    words.extend([
        " dollar",
        plural(dollars),
        " and ",
        &below_thousand(cents),
        " cent",
        plural(cents),
    ]);
    words[..1].make_ascii_uppercase();
    words
}

//! The names and numbers of encodings.

use pgsluice_datum::prelude::*;
use pgsluice_values::Encoding;

const SERVER_ENCODINGS: i32 = 35;
/// Their numbers follow those of the server's.
const CLIENT_ENCODINGS: [&str; 7] =
    ["SJIS", "BIG5", "GBK", "UHC", "GB18030", "JOHAB", "SHIFT_JIS_2004"];

fn name_of(number: i32) -> Option<&'static str> {
    match number {
        ..0 => None,
        0..SERVER_ENCODINGS => Some(Encoding::name_of(number)),
        _ => CLIENT_ENCODINGS.get((number - SERVER_ENCODINGS) as usize).copied(),
    }
}

fn letters(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|it| it.to_ascii_lowercase()).collect()
}

/// Or -1.
fn number_of(name: &str) -> i32 {
    let given = letters(name);
    let given = match given.strip_prefix("windows") {
        Some(page) if !page.is_empty() => format!("win{page}"),
        _ => given,
    };
    let wanted = match given.as_str() {
        "abc" | "tcvn" | "tcvn5712" | "vscii" => "win1258",
        "alt" => "win866",
        "iso88591" => "latin1",
        "iso88592" => "latin2",
        "iso88593" => "latin3",
        "iso88594" => "latin4",
        "iso88599" => "latin5",
        "iso885910" => "latin6",
        "iso885913" => "latin7",
        "iso885914" => "latin8",
        "iso885915" => "latin9",
        "iso885916" => "latin10",
        "koi8" => "koi8r",
        "mskanji" | "shiftjis" | "win932" => "sjis",
        "unicode" => "utf8",
        "win" => "win1251",
        "win936" => "gbk",
        "win949" => "uhc",
        "win950" => "big5",
        other => other,
    };
    (0..).map_while(name_of).position(|name| letters(name) == wanted).map_or(-1, |it| it as i32)
}

pub(super) fn of_database(env: &Env) -> i32 {
    struct Number(i32);
    let number =
        env.definitions.cached(|| Ok(Number(number_of(env.definitions.catalog.database.encoding))));
    number.map_or(-1, |it| it.0)
}

fn longest_character(name: &str) -> i32 {
    match name {
        "EUC_TW" | "UTF8" | "MULE_INTERNAL" | "GB18030" => 4,
        "EUC_JP" | "EUC_CN" | "EUC_KR" | "EUC_JIS_2004" | "JOHAB" => 3,
        _ if CLIENT_ENCODINGS.contains(&name) => 2,
        _ => 1,
    }
}

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "getdatabaseencoding" () => call.definitions.catalog.database.encoding;
        "pg_client_encoding" () => call.settings.get("client_encoding").unwrap_or("UTF8");
        "PG_encoding_to_char" (number: i32) => name_of(number).unwrap_or_default();
        "PG_char_to_encoding" (name: &str) => number_of(name);
        "pg_encoding_max_length_sql" (number: i32) => name_of(number).map(longest_character);
    }
}

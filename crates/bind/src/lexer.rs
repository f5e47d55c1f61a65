//! Cuts a statement into tokens.

mod escapes;

use pgsluice_base::{Error, Result};

use crate::errors::{SYNTAX, error, too_complex};

const MAX_TOKENS: usize = 200_000;
const MAX_BRACKETS: usize = 200;
const MAX_NAME_LEN: usize = 63;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A keyword, or a name without quotes, in lower case.
    Word,
    QuotedName,
    Integer(i32),
    Number,
    String,
    Bits,
    Param(u32),
    /// Punctuation, or an operator that the grammar knows.
    Symbol,
    Operator,
    /// The text ends here, or cannot be read any further.
    End,
}

#[derive(Clone, Debug)]
pub(crate) struct Token {
    pub kind: Kind,
    pub text: String,
    pub at: usize,
    pub end: usize,
    /// The index of the token that closes this bracket.
    pub closer: Option<usize>,
}

pub(crate) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

pub(crate) fn starts_word(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || byte == b'_' || !byte.is_ascii()
}

pub(crate) fn continues_word(byte: u8) -> bool {
    starts_word(byte) || byte.is_ascii_digit() || byte == b'$'
}

/// The `$tag$` that `text` begins with.
pub(crate) fn dollar_tag(text: &[u8]) -> Option<&[u8]> {
    let rest = text.strip_prefix(b"$").filter(|it| !it.first().is_some_and(u8::is_ascii_digit))?;
    let len = rest.iter().take_while(|it| continues_word(**it) && **it != b'$').count();
    text.get(..len + 2).filter(|tag| tag.ends_with(b"$"))
}

/// An integer in any of the four bases, with its sign, and without underscores.
pub(crate) fn integer(text: &str) -> Option<i64> {
    let digits = text.trim_start_matches('-');
    let prefixed = if let [b'0', prefix, ..] = digits.as_bytes() { radix(*prefix) } else { None };
    let value =
        prefixed.map_or_else(|| digits.parse(), |it| i128::from_str_radix(&digits[2..], it));
    value.ok().and_then(|it| i64::try_from(if digits.len() < text.len() { -it } else { it }).ok())
}

fn radix(prefix: u8) -> Option<u32> {
    match prefix.to_ascii_lowercase() {
        b'x' => Some(16),
        b'o' => Some(8),
        b'b' => Some(2),
        _ => None,
    }
}

/// The last token is an end. If it comes early, the error says why, and is due only if it is reached.
pub(crate) fn tokens(text: &str) -> (Vec<Token>, Option<Error>) {
    let mut lexer = Lexer { text, start: 0, at: 0 };
    let mut tokens = Vec::new();
    let error = lexer.read_all(&mut tokens).err();
    let (at, end) = (text.len(), text.len());
    tokens.push(Token { kind: Kind::End, text: String::new(), at, end, closer: None });
    (tokens, error)
}

#[derive(Clone, Copy)]
struct Lexer<'a> {
    text: &'a str,
    /// Of the token that is being read.
    start: usize,
    at: usize,
}

impl<'a> Lexer<'a> {
    fn read_all(&mut self, tokens: &mut Vec<Token>) -> Result<()> {
        let mut open = Vec::new();
        while let Some((kind, text)) = self.token()? {
            let index = tokens.len();
            match text.as_str() {
                _ if index == MAX_TOKENS => return Err(too_complex(MAX_TOKENS, "tokens")),
                _ if kind != Kind::Symbol => {}
                "(" | "[" if open.len() == MAX_BRACKETS => {
                    return Err(too_complex(MAX_BRACKETS, "levels of brackets"));
                }
                "(" | "[" => open.push(index),
                ")" | "]" => {
                    open.pop().into_iter().for_each(|it: usize| tokens[it].closer = Some(index))
                }
                _ => {}
            }
            tokens.push(Token { kind, text, at: self.start, end: self.at, closer: None });
        }
        Ok(())
    }

    fn rest(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    fn skip_while(&mut self, is_part: impl Fn(u8) -> bool) {
        self.at += self.rest().iter().take_while(|it| is_part(**it)).count();
    }

    fn read(&self) -> &'a str {
        self.text.get(self.start..self.at).unwrap_or_default()
    }

    fn error(&self, what: &str) -> Error {
        error(self.start, SYNTAX, format_args!("{what} at or near \"{}\"", self.read()))
    }

    fn unterminated(&mut self, what: &str) -> Error {
        self.at = self.text.len();
        self.error(&format!("unterminated {what}"))
    }

    /// Passes over spaces and `--` comments.
    fn skip_space(&mut self) {
        self.skip_while(is_space);
        while self.rest().starts_with(b"--") {
            self.skip_while(|it| it != b'\n' && it != b'\r');
            self.skip_while(is_space);
        }
    }

    fn skip_blanks(&mut self) -> Result<()> {
        let mut depth = 0_usize;
        loop {
            if depth == 0 {
                self.skip_space();
                self.start = self.at;
            }
            match self.rest() {
                [b'/', b'*', ..] => (depth, self.at) = (depth + 1, self.at + 2),
                _ if depth == 0 => return Ok(()),
                [b'*', b'/', ..] => (depth, self.at) = (depth - 1, self.at + 2),
                [] => return Err(self.unterminated("/* comment")),
                _ => self.at += 1,
            }
        }
    }

    fn token(&mut self) -> Result<Option<(Kind, String)>> {
        self.skip_blanks()?;
        Ok(Some(match self.rest() {
            [] => return Ok(None),
            [b'\'', ..] => (Kind::String, self.string(0, "quoted string")?),
            [b'"', ..] => (Kind::QuotedName, truncated(self.quoted_name(0)?)),
            [b'e' | b'E', b'\'', ..] => {
                let parts = self.string_parts(1, true, "quoted string")?;
                (Kind::String, escapes::backslashes(&parts, self.start)?)
            }
            [b'b' | b'B', b'\'', ..] => {
                (Kind::Bits, format!("b{}", self.string(1, "bit string literal")?))
            }
            [b'x' | b'X', b'\'', ..] => {
                (Kind::Bits, format!("x{}", self.string(1, "hexadecimal string literal")?))
            }
            [b'n' | b'N', b'\'', ..] => {
                self.at += 1;
                (Kind::Word, "nchar".into())
            }
            [b'u' | b'U', b'&', b'\'', ..] => {
                let text = self.string(2, "quoted string")?;
                (Kind::String, escapes::unicode(&text, self.escape_character()?, self.start)?)
            }
            [b'u' | b'U', b'&', b'"', ..] => {
                let text = self.quoted_name(2)?;
                (
                    Kind::QuotedName,
                    truncated(escapes::unicode(&text, self.escape_character()?, self.start)?),
                )
            }
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => self.number()?,
            [b'$', b'0'..=b'9', ..] => self.parameter()?,
            [first, ..] if starts_word(*first) => {
                self.skip_while(continues_word);
                (Kind::Word, truncated(self.read().to_ascii_lowercase()))
            }
            [b':', b':' | b'=', ..] | [b'.', b'.', ..] => {
                self.at += 2;
                (Kind::Symbol, self.read().into())
            }
            rest => match dollar_tag(rest) {
                Some(tag) => (Kind::String, self.dollar_quoted(tag.len())?),
                None => self.operator()?,
            },
        }))
    }

    /// What lies between the mark that is next and its partner.
    fn quoted(&mut self, mark: u8, has_escapes: bool, what: &str) -> Result<&'a str> {
        self.at += 1;
        let first = self.at;
        loop {
            match self.rest() {
                [] => return Err(self.unterminated(what)),
                [b'\\', _, ..] if has_escapes => self.at += 2,
                [a, b, ..] if *a == mark && *b == mark => self.at += 2,
                [a, ..] if *a == mark => break,
                _ => self.at += 1,
            }
        }
        self.at += 1;
        Ok(&self.text[first..self.at - 1])
    }

    /// Strings with only a line's end between them are one.
    fn string_parts(
        &mut self,
        prefix: usize,
        has_escapes: bool,
        what: &str,
    ) -> Result<Vec<&'a str>> {
        self.at += prefix;
        let mut parts = Vec::new();
        loop {
            parts.push(self.quoted(b'\'', has_escapes, what)?);
            let end = self.at;
            self.skip_space();
            if !self.rest().starts_with(b"'") || !self.text[end..self.at].contains(['\n', '\r']) {
                self.at = end;
                return Ok(parts);
            }
        }
    }

    fn string(&mut self, prefix: usize, what: &str) -> Result<String> {
        Ok(self.string_parts(prefix, false, what)?.iter().map(|it| it.replace("''", "'")).collect())
    }

    fn quoted_name(&mut self, prefix: usize) -> Result<String> {
        self.at += prefix;
        match self.quoted(b'"', false, "quoted identifier")? {
            "" => Err(self.error("zero-length delimited identifier")),
            name => Ok(name.replace("\"\"", "\"")),
        }
    }

    fn dollar_quoted(&mut self, tag_len: usize) -> Result<String> {
        let (tag, rest) = self.text[self.at..].split_at(tag_len);
        let len = rest.find(tag).ok_or_else(|| self.unterminated("dollar-quoted string"))?;
        self.at += len + 2 * tag_len;
        Ok(rest[..len].into())
    }

    /// That of a `UESCAPE`, if one follows.
    fn escape_character(&mut self) -> Result<char> {
        let mut ahead = *self;
        ahead.skip_blanks()?;
        ahead.skip_while(continues_word);
        if !ahead.read().eq_ignore_ascii_case("uescape") {
            return Ok('\\');
        }
        ahead.skip_blanks()?;
        let is_unicode = matches!(ahead.rest(), [b'u' | b'U', b'&', ..]);
        let Some((Kind::String, text)) = (if is_unicode { None } else { ahead.token()? }) else {
            return Err(ahead.error("UESCAPE must be followed by a simple string literal"));
        };
        self.at = ahead.at;
        match *text.as_bytes() {
            [it] if !it.is_ascii_hexdigit() && !is_space(it) && !b"+'\"".contains(&it) => {
                Ok(it.into())
            }
            _ => Err(ahead.error("invalid Unicode escape character")),
        }
    }

    /// Digits, each of which may have an underscore before it.
    fn skip_digits(&mut self, radix: u32) {
        let is_digit = |byte: &u8| char::from(*byte).is_digit(radix);
        loop {
            match self.rest() {
                [digit, ..] if is_digit(digit) => self.at += 1,
                [b'_', digit, ..] if is_digit(digit) => self.at += 2,
                _ => return,
            }
        }
    }

    fn number(&mut self) -> Result<(Kind, String)> {
        const JUNK: &str = "trailing junk after numeric literal";
        let prefixed = if let [b'0', prefix, ..] = self.rest() { radix(*prefix) } else { None };
        if let Some(radix) = prefixed {
            self.at += 2;
            self.skip_digits(radix);
            if self.at == self.start + 2 {
                self.skip_while(continues_word);
                return Err(self.error(match radix {
                    _ if !matches!(&self.read()[2..], "" | "_") => JUNK,
                    16 => "invalid hexadecimal integer",
                    8 => "invalid octal integer",
                    _ => "invalid binary integer",
                }));
            }
        } else {
            self.skip_digits(10);
            if self.rest().starts_with(b".") && !self.rest().starts_with(b"..") {
                self.at += 1;
                if self.rest().first().is_some_and(u8::is_ascii_digit) {
                    self.skip_digits(10);
                }
            }
            if let [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] =
                self.rest()
            {
                self.at += 2;
                self.skip_digits(10);
            }
        }
        self.refuse_junk(JUNK)?;
        let text = self.read().replace('_', "");
        let small = integer(&text).and_then(|it| i32::try_from(it).ok());
        Ok((small.map_or(Kind::Number, Kind::Integer), text))
    }

    fn refuse_junk(&mut self, what: &str) -> Result<()> {
        if self.rest().first().is_some_and(|it| starts_word(*it) || it.is_ascii_digit()) {
            self.skip_while(continues_word);
            return Err(self.error(what));
        }
        Ok(())
    }

    fn parameter(&mut self) -> Result<(Kind, String)> {
        self.at += 1;
        self.skip_while(|it| it.is_ascii_digit());
        self.refuse_junk("trailing junk after parameter")?;
        let number: i32 =
            self.read()[1..].parse().map_err(|_| self.error("parameter number too large"))?;
        Ok((Kind::Param(number.unsigned_abs()), String::new()))
    }

    fn operator(&mut self) -> Result<(Kind, String)> {
        // One more byte than an operator may have is enough to tell, and keeps `+-+-...` linear.
        while self.at - self.start <= MAX_NAME_LEN
            && let [first, ..] = self.rest()
            && b"~!@#^&|`?+-*/%<>=".contains(first)
            && !matches!(self.rest(), [b'-', b'-', ..] | [b'/', b'*', ..])
        {
            self.at += 1;
        }
        if self.at == self.start {
            self.at += 1;
            return Ok((Kind::Symbol, self.read().into()));
        }
        // Only an operator that SQL could not have may end in a sign.
        if !self.read().contains(['~', '!', '@', '#', '^', '&', '|', '`', '?', '%']) {
            self.at = self.start + self.read().trim_end_matches(['+', '-']).len().max(1);
        }
        Ok(match self.read() {
            "!=" => (Kind::Symbol, "<>".into()),
            it @ ("+" | "-" | "*" | "/" | "%" | "^" | "<" | ">" | "=" | "<=" | ">=" | "<>"
            | "=>") => (Kind::Symbol, it.into()),
            it if it.len() > MAX_NAME_LEN => return Err(self.error("operator too long")),
            it => (Kind::Operator, it.into()),
        })
    }
}

fn truncated(mut name: String) -> String {
    name.truncate(name.floor_char_boundary(MAX_NAME_LEN));
    name
}

//! Cuts the text of a date, a time or an interval into tokens.

use std::borrow::Cow;

use super::{Fault, Parsed, require};
use crate::times::scanner::{Scanner, is_digit, is_space};
use crate::times::words::Word;

const MAX_TOKENS: usize = 25;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// It may have a fraction.
    Number,
    /// Numbers with colons.
    Clock,
    /// Parts joined by punctuation: a date, the name of a zone, or a time with an offset.
    Compound,
    /// A number or a clock after a sign.
    Signed,
    Word,
}

pub(super) struct Token<'a> {
    pub kind: Kind,
    /// In lower case, and all ASCII.
    pub text: Cow<'a, str>,
}

fn is_letter(letter: char) -> bool {
    letter.is_ascii_alphabetic()
}

fn from_digit(text: &mut Scanner<'_>) -> Kind {
    text.take_while(is_digit);
    if text.eat(':') {
        text.take_while(|it| is_digit(it) || ":.".contains(it));
        return Kind::Clock;
    }
    let Some(joint) = text.take_if(|it| "-/.".contains(it)) else { return Kind::Number };
    if text.take_while(is_digit).is_empty() {
        text.take_while(|it| it.is_ascii_alphanumeric() || it == joint);
    } else if text.eat(joint) {
        text.take_while(|it| is_digit(it) || it == joint);
    } else if joint == '.' {
        return Kind::Number;
    }
    Kind::Compound
}

fn from_letter(text: &mut Scanner<'_>) -> Kind {
    let word = text.take_while(is_letter);
    let goes_on = match text.peek() {
        Some('-' | '/' | '.') => true,
        Some('+' | '0'..='9') => Word::named(&word.to_ascii_lowercase()).is_none(),
        _ => false,
    };
    if !goes_on {
        return Kind::Word;
    }
    text.take_while(|it| it.is_ascii_alphanumeric() || "+-/_.:".contains(it));
    Kind::Compound
}

fn after_sign(text: &mut Scanner<'_>) -> Parsed<Kind> {
    text.take_while(is_space);
    if text.sees(is_digit) {
        text.take_while(|it| is_digit(it) || ":.-".contains(it));
        return Ok(Kind::Signed);
    }
    require(!text.take_while(is_letter).is_empty(), Fault::Syntax).map(|()| Kind::Word)
}

pub(super) fn split(whole: &str, mut room: usize) -> Parsed<Vec<Token<'_>>> {
    let (mut tokens, text) = (Vec::new(), &mut Scanner(whole));
    loop {
        text.take_while(is_space);
        let (start, Some(first)) = (*text, text.take_any()) else { return Ok(tokens) };
        require(tokens.len() < MAX_TOKENS, Fault::Syntax)?;
        let kind = match first {
            '0'..='9' => from_digit(text),
            '+' | '-' => after_sign(text)?,
            '.' => {
                text.take_while(is_digit);
                Kind::Number
            }
            _ if is_letter(first) => {
                *text = start;
                from_letter(text)
            }
            _ if first.is_ascii_punctuation() => continue,
            _ => return Err(Fault::Syntax),
        };
        let taken = text.since(start);
        let token: Cow<'_, str> =
            match taken.contains(|it: char| it.is_ascii_uppercase() || is_space(it)) {
                true => taken.replace(is_space, "").to_ascii_lowercase().into(),
                false => taken.into(),
            };
        room = room.checked_sub(token.len() + 1).ok_or(Fault::Syntax)?;
        tokens.push(Token { kind, text: token });
    }
}

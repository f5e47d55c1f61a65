//! The literals of `tsvector` and `tsquery`.

use pgsluice_datum::prelude::*;
use pgsluice_values::{Encoding, Type, Uncommon, text};

use super::query::{Item, Operand, Operator, Query};
use super::vector::{LAST_PLACE, Position, Vector, weight_of};
use crate::containers::members::{Scanner, is_space};

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "tsvectorin" (text: &str) => match vector(Scanner(text)) {
            Some(it) if it.0.values().flatten().any(|it| it.place == 0) => Err(error!("42601", "wrong position info in tsvector: \"{text}\"")),
            found => found.ok_or_else(|| malformed("tsvector", text)),
        };
        "tsqueryin" (text: &str) => query(text);
        "tsqueryout" (stored: &[u8]) => {
            let mut out = Vec::new();
            text::write(&Type::Uncommon(Uncommon::TsQuery), stored, Encoding::UTF8, &mut out).map_err(Error::damaged)?;
            out
        };
    }
}

fn malformed(ty: &str, text: &str) -> Error {
    if (text.len() - text.trim_end_matches('\\').len()) % 2 == 1 {
        return error!("42601", "there is no escaped character: \"{text}\"");
    }
    error!("42601", "syntax error in {ty}: \"{text}\"")
}

/// None if it is malformed, here and below.
fn word(rest: &mut Scanner<'_>, signs: &str) -> Option<Vec<u8>> {
    let (is_quoted, mut word) = (rest.eat('\''), String::new());
    loop {
        let is_over = match rest.peek() {
            _ if is_quoted => rest.eat('\'') && rest.peek() != Some('\''),
            next => next
                .is_none_or(|c| is_space(c) || signs.contains(c) || c == ':' && !word.is_empty()),
        };
        if is_over {
            return (!word.is_empty()).then(|| word.into());
        }
        rest.eat('\\');
        word.push(rest.next()?);
    }
}

fn vector(mut rest: Scanner<'_>) -> Option<Vector> {
    let mut vector = Vector::default();
    while rest.past_space().peek().is_some() {
        let positions = vector.0.entry(word(&mut rest, "")?).or_default();
        if rest.eat(':') {
            for text in rest.span(|c| !is_space(c)).split(',') {
                positions.push(position(Scanner(text))?);
            }
        }
    }
    Some(vector.tidied())
}

fn position(mut rest: Scanner<'_>) -> Option<Position> {
    let digits = Some(rest.span(|c| c.is_ascii_digit())).filter(|it| !it.is_empty())?;
    let mut letters = rest.filter(|c| !c.is_ascii_digit());
    let weight = letters.try_fold(0, |earlier, c| {
        weight_of(if c == '*' { 'A' } else { c }).filter(|_| earlier == 0)
    })?;
    Some(Position { place: digits.parse().map_or(LAST_PLACE, |it| LAST_PLACE.min(it)), weight })
}

fn operand(rest: &mut Scanner<'_>) -> Option<Operand> {
    let word = word(rest, "!&|()<:")?;
    let marks = if rest.eat(':') { rest.span(|c| c == '*' || weight_of(c).is_some()) } else { "" };
    let weights = marks.chars().filter_map(weight_of).fold(0, |all, weight| all | 1 << weight);
    Some(Operand { word, weights, is_prefix: marks.contains('*') })
}

fn infix(rest: &mut Scanner<'_>) -> Option<Result<Operator>> {
    match rest.next()? {
        '&' => Some(Ok(Operator::And)),
        '|' => Some(Ok(Operator::Or)),
        '<' => {
            let digits = if rest.eat('-') { "1" } else { rest.span(|c| c.is_ascii_digit()) };
            let phrase = Operator::phrase(digits.parse().ok());
            (!digits.is_empty() && (phrase.is_err() || rest.eat('>'))).then_some(phrase)
        }
        _ => None,
    }
}

fn binding(operator: Operator) -> u8 {
    match operator {
        Operator::Or => 1,
        Operator::And => 2,
        Operator::Phrase(_) => 3,
        Operator::Not => 4,
    }
}

fn query(text: &str) -> Result<Query> {
    let malformed = || malformed("tsquery", text);
    let (mut rest, mut items) = (Scanner(text), Vec::new());
    if rest.past_space().peek().is_none() {
        return Ok(Query::default());
    }
    // None stands for an open parenthesis.
    let mut waiting: Vec<Option<Operator>> = Vec::new();
    let settle = |waiting: &mut Vec<Option<Operator>>, items: &mut Vec<Item>, least: u8| {
        while let Some(done) = waiting.pop_if(|it| it.is_some_and(|it| binding(it) >= least)) {
            items.extend(done.map(Item::Operator));
        }
    };
    loop {
        let openings =
            rest.span(|c| is_space(c) || matches!(c, '!' | '(')).chars().filter(|c| !is_space(*c));
        waiting.extend(openings.map(|c| (c == '!').then_some(Operator::Not)));
        rest.peek().ok_or_else(|| error!("42601", "no operand in tsquery: \"{text}\""))?;
        items.push(Item::Operand(operand(&mut rest).ok_or_else(malformed)?));
        while rest.past_space().eat(')') {
            settle(&mut waiting, &mut items, 0);
            waiting.pop().ok_or_else(malformed)?;
        }
        if rest.peek().is_none() {
            settle(&mut waiting, &mut items, 0);
            return if waiting.is_empty() { Ok(Query(items)) } else { Err(malformed()) };
        }
        let operator = infix(&mut rest).ok_or_else(malformed)??;
        settle(&mut waiting, &mut items, binding(operator));
        waiting.push(Some(operator));
    }
}

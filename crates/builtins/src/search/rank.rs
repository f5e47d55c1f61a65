//! `ts_rank` and `ts_rank_cd`. The widths of the floats are PostgreSQL's, as they show in the last digit.

use std::collections::{BTreeMap, BTreeSet};

use pgsluice_datum::Array;
use pgsluice_datum::prelude::*;

use super::matching::matches;
use super::query::{Item, Operand, Operator, Query};
use super::vector::{LAST_PLACE, Position, Vector};

type Weights = [f32; 4];

const DEFAULT_WEIGHTS: Weights = [0.1, 0.2, 0.4, 1.0];
const BY_LOG_OF_LENGTH: i32 = 1;
const BY_LENGTH: i32 = 2;
const BY_DISTANCE_OF_COVERS: i32 = 4;
const BY_LEXEMES: i32 = 8;
const BY_LOG_OF_LEXEMES: i32 = 16;
const BY_ITSELF_PLUS_ONE: i32 = 32;

/// In place of the positions of a lexeme that has none.
static UNPLACED: [Position; 1] = [Position { place: LAST_PLACE, weight: 0 }];

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "ts_rank_tt" | "ts_rank_ttf" (vector: Vector, query: Query, flags: Option<i32>) =>
            rank(call, DEFAULT_WEIGHTS, &vector, &query, flags.unwrap_or(0));
        "ts_rank_wtt" | "ts_rank_wttf" (given: Array, vector: Vector, query: Query, flags: Option<i32>) =>
            rank(call, weights(&given)?, &vector, &query, flags.unwrap_or(0));
        "ts_rankcd_tt" | "ts_rankcd_ttf" (vector: Vector, query: Query, flags: Option<i32>) =>
            cover_density(call, DEFAULT_WEIGHTS, &vector, &query, flags.unwrap_or(0));
        "ts_rankcd_wtt" | "ts_rankcd_wttf" (given: Array, vector: Vector, query: Query, flags: Option<i32>) =>
            cover_density(call, weights(&given)?, &vector, &query, flags.unwrap_or(0));
    }
}

fn weights(given: &Array) -> Result<Weights> {
    let mut weights = DEFAULT_WEIGHTS;
    if given.dimensions.len() != 1 {
        return Err(error!("2202E", "array of weight must be one-dimensional"));
    } else if given.items.len() < weights.len() {
        return Err(error!("2202E", "array of weight is too short"));
    } else if given.items.iter().any(Datum::is_null) {
        return Err(error!("22004", "array of weight must not contain nulls"));
    }
    for (weight, item) in weights.iter_mut().zip(&given.items) {
        match item.float()? as f32 {
            large if large > 1.0 => return Err(error!("22023", "weight out of range")),
            chosen @ 0.0.. => *weight = chosen,
            _ => {}
        }
    }
    Ok(weights)
}

/// The words in the text, and the distinct ones.
fn sizes(vector: &Vector) -> (f64, f64) {
    (vector.0.values().map(|it| it.len().max(1)).sum::<usize>() as f64, vector.0.len() as f64)
}

fn log2(number: f64) -> f64 {
    number.ln() / std::f64::consts::LN_2
}

fn rank(env: &Env, weights: Weights, vector: &Vector, query: &Query, flags: i32) -> Result<f32> {
    if vector.0.is_empty() || query.0.is_empty() {
        return Ok(0.0);
    }
    let mut operands: Vec<_> = query.operands().rev().map(|(_, operand)| operand).collect();
    operands.sort_by_key(|it| &it.word);
    // Which of the two counts is left to PostgreSQL's sort, which is unstable from seven items on.
    if operands.len() >= 7
        && operands
            .windows(2)
            .any(|it| it[0].word == it[1].word && it[0].is_prefix != it[1].is_prefix)
    {
        return Err(error!(
            "0A000",
            "ts_rank is not supported for a long query that has one word both whole and as a prefix"
        ));
    }
    operands.dedup_by(|a, b| a.word == b.word);
    let rank = match query.0.last() {
        Some(Item::Operator(Operator::And | Operator::Phrase(_))) if operands.len() > 1 => {
            nearness(env, weights, vector, &operands)?
        }
        _ => frequency(weights, vector, &operands),
    };
    let (length, lexemes) = sizes(vector);
    let divisors = [
        (BY_LOG_OF_LENGTH, log2(length + 1.0)),
        (BY_LENGTH, length),
        (BY_LEXEMES, lexemes),
        (BY_LOG_OF_LEXEMES, log2(lexemes + 1.0)),
    ];
    let chosen = divisors.into_iter().filter(|(flag, _)| flags & flag != 0);
    let rank = chosen.fold(rank, |rank, (_, divisor)| (f64::from(rank) / divisor) as f32);
    Ok(if flags & BY_ITSELF_PLUS_ONE == 0 { rank } else { rank / (rank + 1.0) })
}

fn placed(positions: &[Position]) -> &[Position] {
    if positions.is_empty() { &UNPLACED } else { positions }
}

/// The nth occurrence of a lexeme counts by the inverse square of n, but its weightiest counts in full.
fn frequency(weights: Weights, vector: &Vector, operands: &[&Operand]) -> f32 {
    const SUM_OF_INVERSE_SQUARES: f64 = 1.644_934_066_85;
    let lexemes = operands.iter().flat_map(|operand| vector.find(operand));
    let total = lexemes.fold(0f32, |total, (_, positions)| {
        let full = placed(positions).iter().map(|it| weights[usize::from(it.weight)]);
        let shares = full.zip(1u32..).map(|(weight, nth)| (weight, weight / (nth as f32).powi(2)));
        let (best, its_share) =
            shares.clone().reduce(|a, b| if b.0 > a.0 { b } else { a }).unwrap_or_default();
        let sum: f32 = shares.map(|(_, share)| share).sum();
        (f64::from(total) + f64::from(best + sum - its_share) / SUM_OF_INVERSE_SQUARES) as f32
    });
    total / operands.len() as f32
}

fn closeness(distance: u16) -> f32 {
    match distance {
        1..=100 => (1.0 / (1.005 + 0.05 * (f64::from(distance) / 1.5 - 2.0).exp())) as f32,
        _ => 1e-30,
    }
}

/// Each pair of occurrences of two operands is an independent chance.
fn nearness(env: &Env, weights: Weights, vector: &Vector, operands: &[&Operand]) -> Result<f32> {
    let (mut rank, mut earlier) = (None::<f32>, Vec::<&Vec<Position>>::new());
    for operand in operands {
        let pairs = vector
            .find(operand)
            .flat_map(|(_, these)| earlier.iter().map(move |those| (these, *those)));
        for (these, those) in pairs {
            env.check_cancelled()?;
            let pairs =
                placed(these).iter().flat_map(|a| placed(those).iter().map(move |b| (a, b)));
            for (a, b) in
                pairs.filter(|(a, b)| a.place != b.place || these.is_empty() || those.is_empty())
            {
                let weight = weights[usize::from(a.weight)] * weights[usize::from(b.weight)];
                let chance = (weight * closeness(a.place.abs_diff(b.place))).sqrt();
                rank = Some(rank.map_or(chance, |it| {
                    (1.0 - (1.0 - f64::from(it)) * (1.0 - f64::from(chance))) as f32
                }));
            }
        }
        earlier.extend(vector.find(operand).last().map(|(_, positions)| positions));
    }
    Ok(rank.unwrap_or(1e-20))
}

/// A word of the text, and the indexes of the operands that name it.
type Occurrence = (Position, Vec<usize>);

fn occurrences(vector: &Vector, query: &Query) -> Vec<Occurrence> {
    let mut all = BTreeMap::<_, Vec<usize>>::new();
    for (index, operand) in query.operands() {
        for (word, positions) in vector.find(operand) {
            positions
                .iter()
                .filter(|it| operand.accepts(it))
                .for_each(|it| all.entry((*it, word)).or_default().push(index));
        }
    }
    all.into_iter().map(|((position, _), operands)| (position, operands)).collect()
}

/// How many of the words it takes for the query to match.
fn needed<'a>(
    env: &Env,
    query: &Query,
    words: impl Iterator<Item = &'a Occurrence>,
) -> Result<Option<usize>> {
    let mut seen = vec![BTreeSet::new(); query.0.len()];
    for (count, (position, operands)) in (1..).zip(words) {
        env.check_cancelled()?;
        for index in operands {
            seen[*index].insert(position.place.into());
        }
        if matches(query, |index, _| Some(seen[index].clone())) {
            return Ok(Some(count));
        }
    }
    Ok(None)
}

/// A cover is a shortest stretch of words that matches.
fn cover_density(
    env: &Env,
    weights: Weights,
    vector: &Vector,
    query: &Query,
    flags: i32,
) -> Result<f32> {
    let words = occurrences(vector, query);
    let (mut start, mut rank, mut middles) = (0, 0.0, Vec::new());
    while let Some(count) = needed(env, query, words[start..].iter())? {
        let end = start + count;
        let Some(len) = needed(env, query, words[start..end].iter().rev())? else {
            start += 1;
            continue;
        };
        let cover = &words[end - len..end];
        let (first, last) = (usize::from(cover[0].0.place), usize::from(cover[len - 1].0.place));
        let inverses: f64 =
            cover.iter().map(|(it, _)| 1.0 / f64::from(weights[usize::from(it.weight)])).sum();
        let other_words = (last - first).checked_sub(len - 1).unwrap_or((len - 1) / 2);
        rank += len as f64 / inverses / (1 + other_words) as f64;
        middles.push((first + last) as f64 / 2.0);
        start = end - len + 1;
    }
    if middles.is_empty() {
        return Ok(0.0);
    }
    let nearness: f64 = middles
        .windows(2)
        .map(|pair| pair[1] - pair[0])
        .filter(|gap| *gap > 0.0)
        .map(f64::recip)
        .sum();
    let (length, lexemes) = sizes(vector);
    let divisors = [
        (BY_LOG_OF_LENGTH, (length + 1.0).ln()),
        (BY_LENGTH, length),
        (BY_DISTANCE_OF_COVERS, if nearness > 0.0 { middles.len() as f64 / nearness } else { 1.0 }),
        (BY_LEXEMES, lexemes),
        (BY_LOG_OF_LEXEMES, log2(lexemes + 1.0)),
    ];
    let rank = divisors
        .into_iter()
        .filter(|(flag, _)| flags & flag != 0)
        .fold(rank, |rank, (_, divisor)| rank / divisor);
    Ok(if flags & BY_ITSELF_PLUS_ONE == 0 { rank } else { rank / (rank + 1.0) } as f32)
}

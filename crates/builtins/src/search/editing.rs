//! What takes a `tsvector` or a `tsquery` apart, or makes one from others.

use pgsluice_datum::prelude::*;
use pgsluice_datum::{Array, Returned};
use rustc_hash::FxHashSet;

use super::query::{Item, Node, Operator, Query};
use super::vector::{Position, Vector, weight_of};

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "tsvector_length" (vector: Vector) => vector.0.len() as i32;
        "tsvector_strip" (vector: Vector) => Vector(vector.0.into_keys().map(|word| (word, Vec::new())).collect());
        "tsvector_concat" (a: Vector, b: Vector) => a.append(b);
        "tsvector_setweight" (vector: Vector, letter: u8) => set_weight(vector, letter, |_| true);
        "tsvector_setweight_by_filter" (vector: Vector, letter: u8, chosen: Array) => {
            let chosen = lexemes(call, &chosen.items)?;
            set_weight(vector, letter, |word| chosen.contains(word))
        };
        "tsvector_delete_str" (vector: Vector, words: &[Datum]) => delete(call, vector, words);
        "tsvector_delete_arr" (vector: Vector, words: Array) => delete(call, vector, &words.items);
        "tsvector_filter" (vector: Vector, letters: Array) => filter(vector, &letters.items);
        "tsvector_to_array" (vector: Vector) =>
            Array::list(call.ty(type_oid::TEXT)?, vector.0.into_keys().map(|word| Datum::Bytes(word.into())).collect());
        "array_to_tsvector" (words: Array) => {
            let lexemes = words.items.iter().map(|word| match word {
                Datum::Bytes(word) if word.is_empty() => Err(error!("2200F", "lexeme array may not contain empty strings")),
                Datum::Bytes(word) => Ok((word.to_vec(), Vec::new())),
                _ => Err(null_lexeme()),
            });
            Vector(lexemes.collect::<Result<_>>()?)
        };
        "tsquery_numnode" (query: Query) => query.0.len() as i32;
        "tsquery_and" (a: Query, b: Query) => a.join(Operator::And, b);
        "tsquery_or" (a: Query, b: Query) => a.join(Operator::Or, b);
        "tsquery_phrase" | "tsquery_phrase_distance" (a: Query, b: Query, distance: Option<i32>) =>
            a.join(Operator::phrase(distance.unwrap_or(1).try_into().ok())?, b);
        "tsquery_not" (query: Query) => {
            let not = (!query.0.is_empty()).then_some(Item::Operator(Operator::Not));
            Query(query.0.into_iter().chain(not).collect())
        };
        "tsq_mcontains" (a: Query, b: Query) => words(&a).is_superset(&words(&b));
        "tsq_mcontained" (a: Query, b: Query) => words(&a).is_subset(&words(&b));
        "tsquerytree" (query: Query) => match indexable(&query) {
            Some(part) if part.0.is_empty() => "T".into(),
            part => call.output(call.argument_type(0)?, &part.unwrap_or_default().give(call)?)?,
        };
    }
    set_kernels! { kernels, call;
        "tsvector_unnest" (vector: Vector) => vector.0.into_iter().map(|(word, positions)| row(call, word, &positions)).collect::<Vec<_>>();
    }
}

fn null_lexeme() -> Error {
    error!("22004", "lexeme array may not contain nulls")
}

fn lexemes<'a>(env: &Env, words: &'a [Datum]) -> Result<FxHashSet<&'a [u8]>> {
    if env.version() < Version::V15 && words.iter().any(Datum::is_null) {
        return Err(null_lexeme());
    }
    Ok(words.iter().filter_map(|word| Some(&word.bytes().ok()?[..])).collect())
}

fn weight(letter: u8) -> Result<u8> {
    let letter = char::from(letter);
    weight_of(letter).ok_or_else(|| error!("22023", "unrecognized weight: \"{letter}\""))
}

fn set_weight(mut vector: Vector, letter: u8, is_chosen: impl Fn(&[u8]) -> bool) -> Result<Vector> {
    let weight = weight(letter)?;
    let chosen = vector.0.iter_mut().filter(|(word, _)| is_chosen(word));
    chosen.flat_map(|(_, positions)| positions).for_each(|it| it.weight = weight);
    Ok(vector)
}

fn delete(env: &Env, mut vector: Vector, words: &[Datum]) -> Result<Vector> {
    let words = lexemes(env, words)?;
    vector.0.retain(|word, _| !words.contains(&word[..]));
    Ok(vector)
}

fn filter(mut vector: Vector, letters: &[Datum]) -> Result<Vector> {
    let mut is_wanted = [false; 4];
    for letter in letters {
        let letter =
            letter.int().map_err(|_| error!("22004", "weight array may not contain nulls"))?;
        is_wanted[usize::from(weight(letter as u8)?)] = true;
    }
    vector.0.retain(|_, positions| {
        positions.retain(|it| is_wanted[usize::from(it.weight)]);
        !positions.is_empty()
    });
    Ok(vector)
}

fn row(call: &Call<'_>, word: Vec<u8>, positions: &[Position]) -> Result<Datum> {
    let list = |ty, item: fn(&Position) -> Datum| match positions {
        [] => Ok(Datum::Null),
        _ => Array::list(call.ty(ty)?, positions.iter().map(item).collect()).to_datum(),
    };
    let places = list(type_oid::INT2, |it| Datum::Int(it.place.into()))?;
    let weights = list(type_oid::TEXT, |it| Datum::text(char::from(b'D' - it.weight)))?;
    call.row(vec![Datum::Bytes(word.into()), places, weights])
}

fn words(query: &Query) -> FxHashSet<&[u8]> {
    query.operands().map(|(_, it)| &it.word[..]).collect()
}

/// The part that an index can look for, which is empty if any row may match.
fn indexable(query: &Query) -> Option<Query> {
    query.fold(|node: Node<'_, Query>| match node {
        Node::Operand(_, operand) => Query(vec![Item::Operand(operand.clone())]),
        Node::Not(_) => Query::default(),
        Node::Pair(left, Operator::Or, right) if left.0.is_empty() || right.0.is_empty() => {
            Query::default()
        }
        Node::Pair(left, operator, right) => left.join(operator, right),
    })
}

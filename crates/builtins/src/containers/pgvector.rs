//! The type `vector` of the extension pgvector.

use pgsluice_datum::prelude::*;
use pgsluice_datum::{Argument, Array, Returned};
use pgsluice_values::stored;

use super::members::{Message, is_space};

const MAX_DIMENSIONS: usize = 16_000;

struct Vector(Vec<f32>);

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "vector/vector_in" (text: &str, _ty: Oid, modifier: i32) => parse(text)?.fit(modifier);
        "vector/vector_typmod_in" (words: Array) => {
            let [word] = &words.items[..] else { return Err(error!("22023", "invalid type modifier")) };
            match call.input(&call.site.result, word.str()?, -1)?.int()? {
                ..1 => Err(error!("22023", "dimensions for type vector must be at least 1")),
                count if count as usize > MAX_DIMENSIONS => Err(error!("22023", "dimensions for type vector cannot exceed {MAX_DIMENSIONS}")),
                count => Ok(count),
            }
        };
        "vector/vector" (vector: Vector, modifier: i32) => vector.fit(modifier);
        "vector/vector_send" (vector: Vector) => {
            let head = ((vector.0.len() as u32) << 16).to_be_bytes();
            head.into_iter().chain(vector.0.into_iter().flat_map(f32::to_be_bytes)).collect::<Vec<_>>()
        };
        "vector/vector_recv" (bytes: &[u8], _ty: Oid, modifier: i32) => {
            let mut message = Message(bytes);
            let numbers = (0..message.number(4)? >> 16).map(|_| message.number(4).map(f32::from_bits));
            let vector = Vector(numbers.collect::<Result<_>>()?);
            message.finish(vector)?.fit(modifier)
        };
        "vector/array_to_vector" (array: Array, modifier: i32) => from_array(call, &array)?.fit(modifier);
        "vector/vector_to_float4" (vector: Vector) =>
            Array::list(call.ty(type_oid::FLOAT4)?, vector.0.into_iter().map(|it| Datum::Float(it.into())).collect());
        "key:vector" (vector: Vector) => vector.0.into_iter().flat_map(sortable).collect::<Vec<_>>();
        "vector/vector_dims" (vector: Vector) => vector.0.len() as i32;
        "vector/vector_norm" (vector: Vector) => norm(&vector.0);
        "vector/l2_distance" (a: Vector, b: Vector) => sum(&a, &b, squared_gap)?.sqrt();
        "vector/vector_l2_squared_distance" (a: Vector, b: Vector) => sum(&a, &b, squared_gap);
        "vector/inner_product" (a: Vector, b: Vector) => sum(&a, &b, f32::mul_add);
        "vector/vector_negative_inner_product" (a: Vector, b: Vector) => -sum(&a, &b, f32::mul_add)?;
        "vector/l1_distance" (a: Vector, b: Vector) => sum(&a, &b, |a, b, total| total + (a - b).abs());
        "vector/cosine_distance" (a: Vector, b: Vector) => {
            let dot = |a, b| sum(a, b, f32::mul_add);
            1.0 - (dot(&a, &b)? / (dot(&a, &a)? * dot(&b, &b)?).sqrt()).clamp(-1.0, 1.0)
        };
    }
}

impl Argument<'_> for Vector {
    fn read(_: &Call<'_>, datum: &Datum) -> Result<Self> {
        Ok(Self(stored::vector(datum.bytes()?).map_err(Error::damaged)?.collect()))
    }
}

impl Returned for Vector {
    fn give(self, call: &Call<'_>) -> Result<Datum> {
        let head = (self.0.len() as u32).to_le_bytes();
        head.into_iter()
            .chain(self.0.into_iter().flat_map(f32::to_le_bytes))
            .collect::<Vec<_>>()
            .give(call)
    }
}

impl Vector {
    fn fit(self, modifier: i32) -> Result<Self> {
        match (self.0.len(), self.0.iter().find(|it| !it.is_finite())) {
            (_, Some(odd)) if odd.is_nan() => Err(error!("22000", "NaN not allowed in vector")),
            (_, Some(_)) => Err(error!("22000", "infinite value not allowed in vector")),
            (0, _) => Err(error!("22000", "vector must have at least 1 dimension")),
            (len, _) if len > MAX_DIMENSIONS => {
                Err(error!("54000", "vector cannot have more than {MAX_DIMENSIONS} dimensions"))
            }
            (len, _) if modifier != -1 && len as i32 != modifier => {
                Err(error!("22000", "expected {modifier} dimensions, not {len}"))
            }
            _ => Ok(self),
        }
    }
}

fn parse(text: &str) -> Result<Vector> {
    let malformed = || error!("22P02", "invalid input syntax for type vector: \"{text}\"");
    let inner = text
        .trim_matches(is_space)
        .strip_prefix('[')
        .and_then(|it| it.strip_suffix(']'))
        .ok_or_else(malformed)?;
    let words = inner
        .split(',')
        .map(|word| word.trim_matches(is_space))
        .filter(|_| inner.contains(|c| !is_space(c)));
    let numbers = words.map(|word| match word.parse::<f32>().map_err(|_| malformed())? {
        large if large.is_infinite() && word.contains(|c: char| c.is_ascii_digit()) => {
            Err(error!("22003", "\"{word}\" is out of range for type vector"))
        }
        number => Ok(number),
    });
    numbers.collect::<Result<_>>().map(Vector)
}

fn from_array(env: &Env, array: &Array) -> Result<Vector> {
    if array.dimensions.len() > 1 {
        return Err(error!("22000", "array must be 1-D"));
    }
    let numbers = array.items.iter().map(|item| match item {
        Datum::Null => Err(error!("22004", "array must not contain nulls")),
        Datum::Int(number) => Ok(*number as f32),
        Datum::Float(number) => Ok(*number as f32),
        _ => Ok(env.invoke("numeric_float4", std::slice::from_ref(item))?.float()? as f32),
    });
    numbers.collect::<Result<_>>().map(Vector)
}

fn sortable(number: f32) -> [u8; 4] {
    let bits = (number + 0.0).to_bits();
    if number < 0.0 { !bits } else { bits | 1 << 31 }.to_be_bytes()
}

fn squared_gap(a: f32, b: f32, total: f32) -> f32 {
    (a - b).mul_add(a - b, total)
}

/// pgvector lets its compiler reorder sums. This is the order of GCC's code for x86-64 with FMA: eight lanes, four, then one.
fn sum(a: &Vector, b: &Vector, add: impl Fn(f32, f32, f32) -> f32) -> Result<f64> {
    if a.0.len() != b.0.len() {
        return Err(error!("22000", "different vector dimensions {} and {}", a.0.len(), b.0.len()));
    }
    let (mut lanes, mut pairs) = ([0f32; 8], a.0.iter().zip(&b.0));
    for width in [8, 4, 2, 1] {
        while width != 2 && pairs.len() >= width {
            lanes[..width]
                .iter_mut()
                .zip(&mut pairs)
                .for_each(|(lane, (a, b))| *lane = add(*a, *b, *lane));
        }
        (0..width / 2).for_each(|lane| lanes[lane] += lanes[lane + width / 2]);
    }
    Ok(lanes[0].into())
}

/// In the order of that same code.
fn norm(numbers: &[f32]) -> f64 {
    let (square, (fours, rest)) =
        (|it: f32| f64::from(it) * f64::from(it), numbers.as_chunks::<4>());
    let lane = |first: usize| {
        fours.iter().map(|it| square(it[first]) + square(it[first + 2])).sum::<f64>()
    };
    rest.iter().fold(lane(0) + lane(1), |total, it| total + square(*it)).abs().sqrt()
}

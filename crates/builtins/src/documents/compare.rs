//! `jsonb` against `jsonb`: order, containment, existence and hashes.

use pgsluice_datum::prelude::*;
use pgsluice_datum::{Array, Purpose, append_delimited};
use pgsluice_format::catalog::DEFAULT_COLLATION;

use super::jsonb::{ARRAY_FLAG, Container, Jsonb, OBJECT_FLAG, compare_numbers};
use super::nested;

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "key:jsonb" (value: Jsonb, is_ordered: bool) => {
            key(call, &value, if is_ordered { Purpose::Order } else { Purpose::Equality })
        };
        "jsonb_contains" (whole: Jsonb, part: Jsonb) => contains_document(call, &whole, &part);
        "jsonb_contained" (part: Jsonb, whole: Jsonb) => contains_document(call, &whole, &part);
        "jsonb_exists" (value: Jsonb, key: &[u8]) => exists(call, &value, key);
        "jsonb_exists_any" (value: Jsonb, keys: Array) => any(texts(&keys), |key| exists(call, &value, key));
        "jsonb_exists_all" (value: Jsonb, keys: Array) => all(texts(&keys), |key| exists(call, &value, key));
        "jsonb_hash" (value: Jsonb) => Hasher::run(call, &value, None)? as i32;
        "jsonb_hash_extended" (value: Jsonb, seed: u64) => Hasher::run(call, &value, Some(seed));
    }
}

/// Without the nulls.
pub(super) fn texts(array: &Array) -> impl Iterator<Item = Result<&[u8]>> {
    array.items.iter().filter(|item| !item.is_null()).map(|item| Ok(&item.bytes()?[..]))
}

fn any<T>(
    items: impl Iterator<Item = Result<T>>,
    mut test: impl FnMut(T) -> Result<bool>,
) -> Result<bool> {
    for item in items {
        if test(item?)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn all<T>(
    items: impl Iterator<Item = Result<T>>,
    mut test: impl FnMut(T) -> Result<bool>,
) -> Result<bool> {
    Ok(!any(items, |item| Ok(!test(item)?))?)
}

fn exists(env: &Env, value: &Jsonb<'_>, key: &[u8]) -> Result<bool> {
    match value {
        Jsonb::Object(object) => Ok(object.find(key)?.is_some()),
        _ => contains_document(env, value, &Jsonb::String(key.into())),
    }
}

/// Only at the top does an array contain a bare scalar.
fn contains_document(env: &Env, whole: &Jsonb<'_>, part: &Jsonb<'_>) -> Result<bool> {
    match whole {
        Jsonb::Array(array) if part.container().is_none() => has_element(env, array, part),
        _ => contains(env, whole, part),
    }
}

fn has_element(env: &Env, array: &Container<'_>, part: &Jsonb<'_>) -> Result<bool> {
    env.check_cancelled()?;
    any(array.values(), |element| contains(env, &element, part))
}

fn contains(env: &Env, whole: &Jsonb<'_>, part: &Jsonb<'_>) -> Result<bool> {
    match (whole, part) {
        (Jsonb::Null, Jsonb::Null) => Ok(true),
        (Jsonb::Bool(a), Jsonb::Bool(b)) => Ok(a == b),
        (Jsonb::String(a), Jsonb::String(b)) => Ok(a == b),
        (Jsonb::Number(a), Jsonb::Number(b)) => Ok(compare_numbers(a, b)?.is_eq()),
        (Jsonb::Array(whole), Jsonb::Array(part)) => {
            nested(|| all(part.values(), |element| has_element(env, whole, &element)))
        }
        (Jsonb::Object(whole), Jsonb::Object(part)) => nested(|| {
            all(part.pairs(), |(key, part)| {
                whole.find(&key)?.map_or(Ok(false), |whole| contains(env, &whole, &part))
            })
        }),
        _ => Ok(false),
    }
}

/// In the order of the kinds.
#[derive(Clone, Copy)]
enum Tag {
    Null,
    String,
    Number,
    Bool,
    Array,
    Object,
}

struct KeyWriter<'a> {
    env: &'a Env,
    purpose: Purpose,
    text: Ty,
    numeric: Ty,
    out: Vec<u8>,
}

fn key(env: &Env, value: &Jsonb<'_>, purpose: Purpose) -> Result<Vec<u8>> {
    let (text, numeric) = (env.ty(type_oid::TEXT)?, env.ty(type_oid::NUMERIC)?);
    let mut writer = KeyWriter { env, purpose, text, numeric, out: Vec::new() };
    // A bare scalar sorts as an array of one, just before a true one.
    if value.container().is_none() {
        writer.open(Tag::Array, 1, false);
    }
    writer.write(value).map(|()| writer.out)
}

impl KeyWriter<'_> {
    fn open(&mut self, tag: Tag, len: usize, is_container: bool) {
        self.out.push(tag as u8);
        self.out.extend((len as u32 * 2 + u32::from(is_container)).to_be_bytes());
    }

    fn scalar(&mut self, tag: Tag, bytes: &[u8]) -> Result<()> {
        let ty = if matches!(tag, Tag::String) { &self.text } else { &self.numeric };
        let value = Datum::Bytes(bytes.to_vec().into());
        self.out.push(tag as u8);
        append_delimited(
            &self.env.key(ty, DEFAULT_COLLATION, self.purpose, &value)?,
            &mut self.out,
        );
        Ok(())
    }

    fn write(&mut self, value: &Jsonb<'_>) -> Result<()> {
        match value {
            Jsonb::Null => self.out.push(Tag::Null as u8),
            Jsonb::Bool(truth) => self.out.extend([Tag::Bool as u8, u8::from(*truth)]),
            Jsonb::String(text) => self.scalar(Tag::String, text)?,
            Jsonb::Number(stored) => self.scalar(Tag::Number, stored)?,
            Jsonb::Array(array) => {
                self.open(Tag::Array, array.len, true);
                nested(|| array.values().try_for_each(|element| self.write(&element?)))?;
            }
            Jsonb::Object(object) => {
                self.open(Tag::Object, object.len, true);
                for pair in object.pairs() {
                    let (key, value) = pair?;
                    self.scalar(Tag::String, &key)?;
                    nested(|| self.write(&value))?;
                }
            }
        }
        Ok(())
    }
}

/// Each half of the hash is turned by itself, so the low one is the hash with no seed.
struct Hasher<'a> {
    env: &'a Env,
    seed: u64,
    hash: u64,
}

impl Hasher<'_> {
    fn run(env: &Env, value: &Jsonb<'_>, seed: Option<u64>) -> Result<u64> {
        let mut hasher = Hasher { env, seed: seed.unwrap_or(0), hash: 0 };
        match value.container() {
            Some(container) if container.len == 0 => return Ok(hasher.seed),
            Some(_) => {}
            None => hasher.open(ARRAY_FLAG),
        }
        hasher.add(value).map(|()| hasher.hash)
    }

    fn open(&mut self, flag: u32) {
        self.hash ^= u64::from(flag) << 32 | u64::from(flag);
    }

    fn add(&mut self, value: &Jsonb<'_>) -> Result<()> {
        let by =
            |kernel, value| self.env.invoke(kernel, &[value, Datum::Int(self.seed as i64)])?.int();
        let hash = match value {
            Jsonb::Array(array) => {
                self.open(ARRAY_FLAG);
                return nested(|| array.values().try_for_each(|element| self.add(&element?)));
            }
            Jsonb::Object(object) => {
                self.open(OBJECT_FLAG);
                return object.pairs().try_for_each(|pair| {
                    let (key, value) = pair?;
                    self.add(&Jsonb::String(key))?;
                    nested(|| self.add(&value))
                });
            }
            Jsonb::Null => self.seed.wrapping_add(1),
            Jsonb::Bool(truth) if self.seed == 0 => 4 >> u8::from(*truth),
            Jsonb::Bool(truth) => by("hashint4extended", Datum::Int((*truth).into()))? as u64,
            Jsonb::String(text) => {
                by("hashbyteaextended", Datum::Bytes(text.to_vec().into()))? as u64
            }
            Jsonb::Number(stored) => {
                by("hash_numeric_extended", Datum::Bytes(stored.to_vec().into()))? as u64
            }
        };
        let [high, low] =
            [self.hash >> 32, self.hash].map(|half| u64::from((half as u32).rotate_left(1)));
        self.hash = (high << 32 | low) ^ hash;
        Ok(())
    }
}

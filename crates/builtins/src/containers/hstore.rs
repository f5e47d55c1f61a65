//! The extension `hstore`: its values, and their text and binary forms.

use std::collections::BTreeMap;

use pgsluice_datum::prelude::*;
use pgsluice_datum::{Argument, Returned, append_delimited};
use pgsluice_values::stored::hstore_pairs;

use super::members::{self, Message, Scanner, is_space};

const NEW_LAYOUT: u32 = 0x8000_0000;
const IS_FIRST: u32 = 0x8000_0000;
const IS_NULL: u32 = 0x4000_0000;

/// Each value is a text or null. A shorter key comes first.
#[derive(Default)]
pub(super) struct Hstore(BTreeMap<(usize, Vec<u8>), Datum>);

/// Where a string ends, and whether it is null.
type End = (u32, bool);

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "hstore/hstore_in" (text: &str) => parse(text);
        "hstore/hstore_recv" (bytes: &[u8]) => {
            let (mut message, mut store, text) = (Message(bytes), Hstore::default(), call.ty(type_oid::TEXT)?);
            for _ in 0..message.number(4)? {
                store.add(&message.member(call, &text, -1)?, message.member(call, &text, -1)?)?;
            }
            message.finish(store)
        };
        "hstore/hstore_send" (store: Hstore) => {
            let (mut out, text) = ((store.0.len() as u32).to_be_bytes().to_vec(), call.ty(type_oid::TEXT)?);
            store.strings().try_for_each(|it| members::send(call, &text, &it, &mut out))?;
            out
        };
        "key:hstore" (store: Hstore) => store.key();
        "hstore/hstore_cmp" (a: Hstore, b: Hstore) => a.key()?.cmp(&b.key()?) as i32;
    }
}

impl Hstore {
    /// Of two with one key, the first is kept.
    pub fn add(&mut self, key: &Datum, value: Datum) -> Result<()> {
        let key =
            key.bytes().map_err(|_| error!("22004", "null value not allowed for hstore key"))?;
        self.0.entry((key.len(), key.to_vec())).or_insert(value);
        Ok(())
    }

    pub fn get(&self, key: &Datum) -> Option<&Datum> {
        let key = key.bytes().ok()?;
        self.0.get(&(key.len(), key.to_vec()))
    }

    pub fn remove(&mut self, key: &Datum) {
        if let Datum::Bytes(key) = key {
            self.0.remove(&(key.len(), key.to_vec()));
        }
    }

    pub fn pairs(self) -> impl Iterator<Item = (Datum, Datum)> {
        self.0.into_iter().map(|((_, key), value)| (Datum::Bytes(key.into()), value))
    }

    /// Keys and values in turn.
    pub fn strings(self) -> impl Iterator<Item = Datum> {
        self.pairs().flat_map(<[_; 2]>::from)
    }

    /// All the strings in one, and the end of each.
    fn layout(self) -> Result<(Vec<u8>, Vec<End>)> {
        let (mut all, mut ends) = (Vec::new(), Vec::new());
        for string in self.strings() {
            if let Datum::Bytes(bytes) = &string {
                check_size(all.len() + bytes.len())?;
                all.extend_from_slice(bytes);
            }
            ends.push((all.len() as u32, string.is_null()));
        }
        Ok((all, ends))
    }

    fn key(self) -> Result<Vec<u8>> {
        let ((all, ends), mut key) = (self.layout()?, Vec::new());
        append_delimited(&all, &mut key);
        key.extend(ends.len().to_be_bytes());
        key.extend(
            ends.into_iter()
                .flat_map(|(end, is_null)| (end << 1 | u32::from(is_null)).to_be_bytes()),
        );
        Ok(key)
    }
}

impl Argument<'_> for Hstore {
    fn read(_: &Call<'_>, datum: &Datum) -> Result<Self> {
        let whole = datum.bytes()?;
        let pairs = hstore_pairs(whole).map_err(Error::damaged)?.map(|pair| {
            let (key, value) = pair.map_err(Error::damaged)?;
            Ok((
                (key.len(), key.to_vec()),
                value.map_or(Datum::Null, |it| Datum::Bytes(whole.slice_ref(it))),
            ))
        });
        pairs.collect::<Result<_>>().map(Self)
    }
}

impl Returned for Hstore {
    fn give(self, call: &Call<'_>) -> Result<Datum> {
        let header = self.0.len() as u32 | NEW_LAYOUT;
        let (all, ends) = self.layout()?;
        let mut entries: Vec<_> = ends
            .into_iter()
            .map(|(end, is_null)| if is_null { end | IS_NULL } else { end })
            .collect();
        entries.iter_mut().take(1).for_each(|first| *first |= IS_FIRST);
        [header]
            .into_iter()
            .chain(entries)
            .flat_map(u32::to_le_bytes)
            .chain(all)
            .collect::<Vec<_>>()
            .give(call)
    }
}

fn parse(text: &str) -> Result<Hstore> {
    let (mut rest, mut store) = (Scanner(text), Hstore::default());
    while rest.past_space().peek().is_some() {
        let (key, value) =
            pair(&mut rest).ok_or_else(|| match (rest.peek(), text.len() - rest.0.len()) {
                (Some(c), position) => {
                    error!("42601", "syntax error in hstore, near \"{c}\" at position {position}")
                }
                (None, _) => error!("42601", "syntax error in hstore: unexpected end of string"),
            })?;
        store.add(&key, value)?;
    }
    Ok(store)
}

/// With the comma after it. None if it is malformed.
fn pair(rest: &mut Scanner<'_>) -> Option<(Datum, Datum)> {
    rest.peek().filter(|c| *c != '=')?;
    let key = word(rest, '=').filter(|_| rest.past_space().eat('=') && rest.eat('>'))?;
    let is_quoted = rest.past_space().peek()? == '"';
    let value = word(rest, ',').filter(|_| rest.past_space().peek().is_none() || rest.eat(','))?;
    let is_null = !is_quoted && value.eq_ignore_ascii_case("null");
    Some((Datum::text(key), if is_null { Datum::Null } else { Datum::text(value) }))
}

fn word(rest: &mut Scanner<'_>, end: char) -> Option<String> {
    let (is_quoted, mut word) = (rest.eat('"'), String::new());
    loop {
        let is_over = if is_quoted {
            rest.eat('"')
        } else {
            !word.is_empty() && rest.peek().is_none_or(|c| c == end || is_space(c))
        };
        if is_over {
            return Some(word);
        }
        rest.eat('\\');
        word.push(rest.next()?);
    }
}

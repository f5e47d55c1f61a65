//! The stored text as lists, and nodes with named fields.

use std::fmt::Display;
use std::str::FromStr;

use pgsluice_base::{Error, Result};

use crate::with_stack;

/// Beyond what a server with its usual stack can store.
const MAX_DEPTH: usize = 10_000;

#[derive(Clone, Debug)]
pub enum Raw {
    /// A null pointer or an empty list.
    Nothing,
    /// A number, a name or a string, without its escapes and quotes.
    Word(String),
    Datum(Vec<u8>),
    List(Vec<Raw>),
    Node(Node),
}

#[derive(Clone, Debug)]
pub struct Node {
    pub(crate) tag: String,
    pub(crate) fields: Vec<(String, Raw)>,
}

pub(crate) fn malformed(what: impl Display) -> Error {
    Error::damaged(format_args!("a stored expression is malformed: {what}"))
}

impl Raw {
    pub(crate) fn word(value: impl Display) -> Self {
        Self::Word(value.to_string())
    }

    pub(crate) fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }

    pub(crate) fn get(&self, field: &str) -> Option<&Self> {
        if let Self::Node(node) = self { node.get(field) } else { None }
    }

    pub(crate) fn number<T: FromStr>(&self) -> Option<T> {
        if let Self::Word(word) = self { word.parse().ok() } else { None }
    }

    pub(crate) fn items_mut(&mut self) -> &mut [Self] {
        if let Self::List(items) = self { items } else { &mut [] }
    }
}

impl Node {
    pub(crate) fn get(&self, field: &str) -> Option<&Raw> {
        self.fields.iter().find(|(name, _)| name == field).map(|(_, value)| value)
    }

    pub(crate) fn get_mut(&mut self, field: &str) -> Option<&mut Raw> {
        self.fields.iter_mut().find(|(name, _)| name == field).map(|(_, value)| value)
    }

    pub(crate) fn number(&self, field: &str) -> Option<i64> {
        self.get(field)?.number()
    }

    pub(crate) fn add(&mut self, field: &str, value: Raw) {
        self.fields.push((field.into(), value));
    }

    pub(crate) fn set(&mut self, field: &str, number: i64) {
        self.get_mut(field).into_iter().for_each(|it| *it = Raw::Word(number.to_string()));
    }
}

pub(crate) fn parse(text: &str) -> Result<Raw> {
    let mut tokens = Tokens(text);
    let first = tokens.next()?;
    let raw = tokens.value(first, 0)?;
    if tokens.0.trim().is_empty() { Ok(raw) } else { Err(malformed("it goes on after its end")) }
}

struct Tokens<'a>(&'a str);

impl<'a> Tokens<'a> {
    /// With its escapes, which tell a word from the signs that it may look like.
    fn next(&mut self) -> Result<&'a str> {
        let text = self.0.trim_start_matches([' ', '\n', '\t']);
        let (bytes, mut len) = (text.as_bytes(), 0);
        while bytes.get(len).is_some_and(|byte| !b" \n\t(){}".contains(byte)) {
            len += if bytes[len] == b'\\' { 2 } else { 1 };
        }
        let token;
        (token, self.0) =
            text.split_at_checked(len.max(1)).ok_or_else(|| malformed("it ends early"))?;
        Ok(token)
    }

    fn value(&mut self, first: &str, depth: usize) -> Result<Raw> {
        if depth > MAX_DEPTH {
            return Err(Error::unsupported(format_args!(
                "an expression has more than {MAX_DEPTH} levels"
            )));
        }
        match first {
            "<>" => Ok(Raw::Nothing),
            "(" => with_stack(|| self.list(depth + 1)),
            "{" => with_stack(|| self.node(depth + 1)),
            ")" | "}" => Err(malformed("a value is missing")),
            _ => {
                let quoted = first.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
                let (mut word, mut characters) = (String::new(), quoted.unwrap_or(first).chars());
                while let Some(character) = characters.next() {
                    word.extend(if character == '\\' {
                        characters.next()
                    } else {
                        Some(character)
                    });
                }
                Ok(Raw::Word(word))
            }
        }
    }

    fn list(&mut self, depth: usize) -> Result<Raw> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                ")" => return Ok(Raw::List(items)),
                // These mark a list of integers, OIDs or bits. Strings are in quotes.
                "i" | "o" | "b" if items.is_empty() => {}
                first => items.push(self.value(first, depth)?),
            }
        }
    }

    fn node(&mut self, depth: usize) -> Result<Raw> {
        let mut node = Node { tag: self.next()?.to_owned(), fields: Vec::new() };
        loop {
            let name = match self.next()? {
                "}" => return Ok(Raw::Node(node)),
                token => token
                    .strip_prefix(':')
                    .ok_or_else(|| malformed(format_args!("{} has a stray value", node.tag)))?,
            };
            let value = match self.next()? {
                first if name == "constvalue" && first != "<>" => self.datum()?,
                first => self.value(first, depth)?,
            };
            node.fields.push((name.to_owned(), value));
        }
    }

    /// Its bytes are signed or not, as the server's `char` was.
    fn datum(&mut self) -> Result<Raw> {
        let listed = self.0.strip_prefix(" [").and_then(|rest| rest.split_once(']'));
        let (listed, rest) = listed.ok_or_else(|| malformed("a constant has no bytes"))?;
        self.0 = rest;
        let bytes =
            listed.split_ascii_whitespace().map(|byte| byte.parse::<i16>().map(|it| it as u8));
        bytes.collect::<Result<_, _>>().map(Raw::Datum).map_err(malformed)
    }
}

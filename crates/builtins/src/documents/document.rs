//! What `json` and `jsonb` have in common, so that a function of both is written once.

use pgsluice_datum::prelude::*;

use super::json::{Escapes, Json, Parser, write_string};
use super::jsonb::{Jsonb, Text};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Null,
    Bool,
    Number,
    String,
    Array,
    Object,
}

impl Kind {
    pub fn starting_with(text: &[u8]) -> Self {
        match text.first() {
            Some(b'{') => Self::Object,
            Some(b'[') => Self::Array,
            Some(b'"') => Self::String,
            Some(b't' | b'f') => Self::Bool,
            Some(b'n') => Self::Null,
            _ => Self::Number,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool => "boolean",
            Self::Number => "number",
            Self::String => "string",
            Self::Array => "array",
            Self::Object => "object",
        }
    }

    pub fn is_scalar(self) -> bool {
        !matches!(self, Self::Array | Self::Object)
    }

    /// For a function that wants an object.
    pub fn require_object(self, function: &str) -> Result<()> {
        match self {
            Self::Object => Ok(()),
            Self::Array => Err(error!("22023", "cannot call {function} on an array")),
            _ => Err(error!("22023", "cannot call {function} on a scalar")),
        }
    }
}

pub(super) trait Document<'a>: Sized {
    fn kind(&self) -> Kind;

    /// Of an array.
    fn elements(&self) -> Result<Vec<Self>>;

    /// Of an object.
    fn members(&self) -> Result<Vec<(Text<'a>, Self)>>;

    /// A string's characters, or the JSON of anything else.
    fn unquoted(&self) -> Result<Text<'a>>;

    /// Its JSON, where a string is escaped anew.
    fn quoted(&self) -> Result<Text<'a>>;

    /// As a value of its own type.
    fn to_datum(&self) -> Result<Datum>;

    /// As `->>` gives it.
    fn to_text(&self) -> Result<Datum> {
        match self.kind() {
            Kind::Null => Ok(Datum::Null),
            _ => Ok(Datum::Bytes(self.unquoted()?.into_owned().into())),
        }
    }
}

impl<'a> Document<'a> for Json<'a> {
    fn kind(&self) -> Kind {
        Kind::starting_with(self.0)
    }

    fn elements(&self) -> Result<Vec<Self>> {
        let mut elements = Vec::new();
        Parser::whole(self.0, Escapes::Unread, |parser| {
            parser.elements(|parser| parser.value().map(|element| elements.push(element)))
        })?;
        Ok(elements)
    }

    fn members(&self) -> Result<Vec<(Text<'a>, Self)>> {
        let mut members = Vec::new();
        Parser::whole(self.0, Escapes::Read, |parser| {
            parser.members(|parser, key| parser.value().map(|value| members.push((key, value))))
        })?;
        Ok(members)
    }

    fn unquoted(&self) -> Result<Text<'a>> {
        match self.kind() {
            Kind::String => Parser::whole(self.0, Escapes::Read, Parser::string),
            _ => Ok(self.0.into()),
        }
    }

    fn quoted(&self) -> Result<Text<'a>> {
        let mut text = Vec::new();
        match self.kind() {
            Kind::String => write_string(&self.unquoted()?, &mut text).map(|()| text.into()),
            _ => Ok(self.0.into()),
        }
    }

    fn to_datum(&self) -> Result<Datum> {
        Ok(Datum::Bytes(self.0.to_vec().into()))
    }
}

impl<'a> Document<'a> for Jsonb<'a> {
    fn kind(&self) -> Kind {
        match self {
            Self::Null => Kind::Null,
            Self::Bool(_) => Kind::Bool,
            Self::Number(_) => Kind::Number,
            Self::String(_) => Kind::String,
            Self::Array(_) => Kind::Array,
            Self::Object(_) => Kind::Object,
        }
    }

    fn elements(&self) -> Result<Vec<Self>> {
        self.container().iter().flat_map(|it| it.values()).collect()
    }

    fn members(&self) -> Result<Vec<(Text<'a>, Self)>> {
        self.container().iter().flat_map(|it| it.pairs()).collect()
    }

    fn unquoted(&self) -> Result<Text<'a>> {
        if let Self::String(text) = self { Ok(text.clone()) } else { self.quoted() }
    }

    fn quoted(&self) -> Result<Text<'a>> {
        self.to_json().map(Text::from)
    }

    fn to_datum(&self) -> Result<Datum> {
        self.borrowed().into_datum()
    }
}

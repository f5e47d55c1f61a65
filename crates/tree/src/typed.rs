//! From raw values to typed ones, and the macros that declare nodes with their stored fields.

use pgsluice_base::{Error, Result};
use pgsluice_format::Oid;

use crate::raw::{Node, Raw, malformed};

/// What a stored tree, or a field of one, can be read as.
pub trait Stored: Sized {
    fn read(raw: &Raw) -> Result<Self>;
}

pub(crate) fn node(raw: &Raw) -> Result<&Node> {
    if let Raw::Node(node) = raw { Ok(node) } else { Err(malformed("a node is missing")) }
}

pub(crate) fn field<T: Stored>(node: &Node, name: &str) -> Result<T> {
    let raw = node.get(name).ok_or_else(|| unknown(format_args!("{} without {name}", node.tag)))?;
    T::read(raw)
}

pub(crate) fn unknown(what: impl std::fmt::Display) -> Error {
    Error::unsupported(format_args!("it holds a node that pgsluice does not know: {what}"))
}

macro_rules! words {
    ($($ty:ty),*) => {$(
        impl Stored for $ty {
            fn read(raw: &Raw) -> Result<Self> {
                raw.number().ok_or_else(|| malformed(concat!("a field is no ", stringify!($ty))))
            }
        }
    )*};
}

words!(bool, char, i16, i32, u32, usize, String);

impl Stored for Oid {
    fn read(raw: &Raw) -> Result<Self> {
        u32::read(raw).map(Self)
    }
}

impl Stored for Box<[u8]> {
    fn read(raw: &Raw) -> Result<Self> {
        if let Raw::Datum(bytes) = raw {
            Ok(bytes[..].into())
        } else {
            Err(malformed("a datum is missing"))
        }
    }
}

impl<T: Stored> Stored for Option<T> {
    fn read(raw: &Raw) -> Result<Self> {
        if let Raw::Nothing = raw { Ok(None) } else { T::read(raw).map(Some) }
    }
}

impl<T: Stored> Stored for Box<T> {
    fn read(raw: &Raw) -> Result<Self> {
        crate::with_stack(|| T::read(raw).map(Self::new))
    }
}

impl<T: Stored> Stored for Vec<T> {
    fn read(raw: &Raw) -> Result<Self> {
        match raw {
            Raw::Nothing => Ok(Self::new()),
            Raw::List(items) => crate::with_stack(|| items.iter().map(T::read).collect()),
            _ => Err(malformed("a list is missing")),
        }
    }
}

/// Each field with the name under which it is stored. The rest of a node's fields are not kept.
macro_rules! structs {
    ($($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $ty:ty = $stored:ident),* $(,)? })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $name { $($(#[$field_doc])* pub $field: $ty),* }

        impl $crate::Stored for $name {
            fn read(raw: &$crate::raw::Raw) -> pgsluice_base::Result<Self> {
                let node = $crate::typed::node(raw)?;
                Ok(Self { $($field: $crate::typed::field(node, stringify!($stored))?),* })
            }
        }
    )*};
}

/// Each variant with its stored number.
macro_rules! enums {
    ($($name:ident { $($variant:ident = $number:literal),* $(,)? })*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($variant),* }

        impl $crate::Stored for $name {
            fn read(raw: &$crate::raw::Raw) -> pgsluice_base::Result<Self> {
                match i32::read(raw)? {
                    $($number => Ok(Self::$variant),)*
                    other => Err($crate::typed::unknown(format_args!("{} {other}", stringify!($name)))),
                }
            }
        }
    )*};
}

/// One of several nodes, each with its stored tag.
macro_rules! choices {
    ($($(#[$doc:meta])* $name:ident { $($variant:ident($ty:ty) = $tag:ident),* $(,)? })*) => {$(
        $(#[$doc])*
        #[derive(Debug)]
        pub enum $name { $($variant(Box<$ty>)),* }

        impl Clone for $name {
            fn clone(&self) -> Self {
                $crate::with_stack(|| match self { $(Self::$variant(it) => Self::$variant(it.clone())),* })
            }
        }

        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                $crate::with_stack(|| match self {
                    $(Self::$variant(it) => matches!(other, Self::$variant(other) if it == other)),*
                })
            }
        }

        impl $crate::Stored for $name {
            fn read(raw: &$crate::raw::Raw) -> pgsluice_base::Result<Self> {
                match $crate::typed::node(raw)?.tag.as_str() {
                    $(stringify!($tag) => $crate::Stored::read(raw).map(Self::$variant),)*
                    other => Err($crate::typed::unknown(other)),
                }
            }
        }
    )*};
}

pub(crate) use {choices, enums, structs};

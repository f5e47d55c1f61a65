//! The pieces that a text is put together from. A tuple of pieces is a piece too.

use pgsluice_datum::prelude::*;
use pgsluice_tree::{Expr, Query};

use super::{Outputs, STEP, Writer};
use crate::catalogs::keywords::quote;
use crate::catalogs::names::Kind;
use crate::catalogs::type_names;

pub(in crate::catalogs) trait Piece<'t> {
    fn put(self, writer: &mut Writer<'t>) -> Result<()>;
}

/// An expression with the casts that the server added at its top.
pub(in crate::catalogs) struct Shown<'t>(pub &'t Expr);
/// One without them.
pub(in crate::catalogs) struct Hidden<'t>(pub &'t Expr);
/// An identifier.
pub(super) struct Name<'a>(pub &'a str);
pub(super) struct TypeName(pub Oid, pub i32);
pub(super) struct Collate(pub Oid);
/// Words that begin a line a step to the left, and then so many columns to the right.
pub(super) struct Clause(pub &'static str, pub i32);
/// Words that begin a line.
pub(super) struct Line(pub &'static str);
/// Changes the indentation of the lines to come.
pub(super) struct Shift(pub i32);

macro_rules! pieces {
    ($($ty:ty: |$piece:pat_param, $writer:ident| $body:expr;)*) => {$(
        impl<'t> Piece<'t> for $ty {
            fn put(self, $writer: &mut Writer<'t>) -> Result<()> {
                let $piece = self;
                $body
            }
        }
    )*};
}

pieces! {
    &str: |text, writer| check_size(writer.text.len() + text.len()).map(|()| writer.text.push_str(text));
    String: |text, writer| writer.put(text.as_str());
    Shown<'t>: |Shown(expr), writer| writer.expression(expr, true);
    Hidden<'t>: |Hidden(expr), writer| writer.expression(expr, false);
    &'t Query: |query, writer| writer.query(query, Outputs::default());
    Name<'_>: |Name(name), writer| writer.put(quote(writer.env, name));
    TypeName: |TypeName(ty, modifier), writer| writer.put(type_names::modified(writer.env, ty, modifier)?);
    Collate: |Collate(oid), writer| writer.put((" COLLATE ", Kind::Collation.name(writer.env, oid)?));
    Clause: |Clause(words, extra), writer| {
        writer.indent -= STEP;
        writer.break_line(extra);
        writer.indent += STEP;
        writer.put(words)
    };
    Line: |Line(words), writer| {
        writer.break_line(0);
        writer.put(words)
    };
    Shift: |Shift(columns), writer| {
        writer.indent += columns;
        Ok(())
    };
}

impl<'t, P: Piece<'t>> Piece<'t> for Option<P> {
    fn put(self, writer: &mut Writer<'t>) -> Result<()> {
        self.map_or(Ok(()), |piece| piece.put(writer))
    }
}

macro_rules! tuples {
    () => {};
    ($ty:ident $piece:ident $($types:ident $pieces:ident)*) => {
        impl<'t, $ty: Piece<'t>, $($types: Piece<'t>),*> Piece<'t> for ($ty, $($types),*) {
            fn put(self, writer: &mut Writer<'t>) -> Result<()> {
                let ($piece, $($pieces),*) = self;
                $piece.put(writer)$(.and_then(|()| $pieces.put(writer)))*
            }
        }

        tuples!($($types $pieces)*);
    };
}

tuples!(A a B b C c D d E e F f G g H h);

struct With<F>(F);

impl<'t, F: FnOnce(&mut Writer<'t>) -> Result<()>> Piece<'t> for With<F> {
    fn put(self, writer: &mut Writer<'t>) -> Result<()> {
        self.0(writer)
    }
}

/// Whatever `write` writes.
pub(in crate::catalogs) fn with<'t>(
    write: impl FnOnce(&mut Writer<'t>) -> Result<()>,
) -> impl Piece<'t> {
    With(write)
}

pub(super) fn joined<'t>(
    sign: &'static str,
    pieces: impl IntoIterator<Item: Piece<'t>>,
) -> impl Piece<'t> {
    with(move |writer| {
        pieces
            .into_iter()
            .enumerate()
            .try_for_each(|(index, piece)| writer.put(((index > 0).then_some(sign), piece)))
    })
}

pub(in crate::catalogs) fn commas<'t>(
    pieces: impl IntoIterator<Item: Piece<'t>>,
) -> impl Piece<'t> {
    joined(", ", pieces)
}

pub(super) fn operands<'t>(exprs: &'t [Expr]) -> impl Piece<'t> {
    commas(exprs.iter().map(Shown))
}

pub(super) fn names<'t>(names: &[String]) -> impl Piece<'t> {
    commas(names.iter().map(|name| Name(name)))
}

pub(super) fn enclosed<'t>(is_enclosed: bool, piece: impl Piece<'t>) -> impl Piece<'t> {
    (is_enclosed.then_some("("), piece, is_enclosed.then_some(")"))
}

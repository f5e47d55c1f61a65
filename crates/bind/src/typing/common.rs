//! The one type for the branches of `UNION`, `CASE` and their like.

use pgsluice_base::Result;
use pgsluice_format::Oid;

use super::Context;
use super::oids::{TEXT, UNKNOWN};
use crate::binder::{Binder, Typed, types};
use crate::errors::{CANNOT_COERCE, MISMATCH, fail};

/// The type that was chosen so far, and the index of one in another category.
struct Clash(Oid, usize);

impl Binder<'_> {
    fn choose_common(&self, types: &[Oid]) -> Result<Result<Oid, Clash>> {
        if let [first, rest @ ..] = types
            && *first != UNKNOWN
            && rest.iter().all(|it| it == first)
        {
            return Ok(Ok(*first));
        }
        let mut chosen = None;
        for (index, ty) in types.iter().enumerate().filter(|(_, it)| **it != UNKNOWN) {
            let next = self.base(*ty)?;
            let best = *chosen.get_or_insert(next);
            if best == next {
                continue;
            }
            let row = self.type_row(best)?;
            if row.typcategory != self.type_row(next)?.typcategory {
                return Ok(Err(Clash(best, index)));
            }
            if !row.typispreferred
                && self.can_coerce(best, next, Context::Implicit)?
                && !self.can_coerce(next, best, Context::Implicit)?
            {
                chosen = Some(next);
            }
        }
        Ok(Ok(chosen.unwrap_or(TEXT)))
    }

    /// None unless all can become it.
    pub fn find_common_type(&self, types: &[Oid]) -> Result<Option<Oid>> {
        let Ok(common) = self.choose_common(types)? else { return Ok(None) };
        for ty in types {
            if !self.can_coerce(*ty, common, Context::Implicit)? {
                return Ok(None);
            }
        }
        Ok(Some(common))
    }

    pub fn common_type(&self, values: &[Typed], construct: &str) -> Result<Oid> {
        self.choose_common(&types(values))?.or_else(|Clash(best, index)| {
            let (best, other) = (self.shown(best), self.shown(self.base(values[index].ty)?));
            fail!(
                values[index].at,
                MISMATCH,
                "{construct} types {best} and {other} cannot be matched"
            )
        })
    }

    pub fn coerce_to_common(&mut self, value: Typed, ty: Oid, construct: &str) -> Result<Typed> {
        if !self.can_coerce(value.ty, ty, Context::Implicit)? {
            fail!(
                value.at,
                CANNOT_COERCE,
                "{construct} could not convert type {} to {}",
                self.shown(value.ty),
                self.shown(ty)
            );
        }
        self.implicitly(value, ty)
    }

    pub fn unify(&mut self, values: Vec<Typed>, construct: &str) -> Result<(Oid, Vec<Typed>)> {
        let ty = self.common_type(&values, construct)?;
        Ok((
            ty,
            values
                .into_iter()
                .map(|it| self.coerce_to_common(it, ty, construct))
                .collect::<Result<_>>()?,
        ))
    }
}

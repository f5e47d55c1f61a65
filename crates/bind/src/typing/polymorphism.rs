//! The types that `anyelement`, `anycompatible` and their kin stand for in one call.

use pgsluice_base::Result;
use pgsluice_catalog::records::Range;
use pgsluice_format::Oid;

use super::oids::*;
use crate::binder::Binder;
use crate::errors::{MISMATCH, fail};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    Element,
    NonArray,
    Enum,
    Array,
    Range,
    Multirange,
}

/// With whether it is of the `anycompatible` family.
fn shape(ty: Oid) -> Option<(Shape, bool)> {
    Some(match ty {
        ANYELEMENT => (Shape::Element, false),
        ANYNONARRAY => (Shape::NonArray, false),
        ANYENUM => (Shape::Enum, false),
        ANYARRAY => (Shape::Array, false),
        ANYRANGE => (Shape::Range, false),
        ANYMULTIRANGE => (Shape::Multirange, false),
        ANYCOMPATIBLE => (Shape::Element, true),
        ANYCOMPATIBLENONARRAY => (Shape::NonArray, true),
        ANYCOMPATIBLEARRAY => (Shape::Array, true),
        ANYCOMPATIBLERANGE => (Shape::Range, true),
        ANYCOMPATIBLEMULTIRANGE => (Shape::Multirange, true),
        _ => return None,
    })
}

pub(crate) fn is_polymorphic(ty: Oid) -> bool {
    shape(ty).is_some()
}

/// What the arguments tell about one of the two families.
#[derive(Default)]
struct Family {
    element: Option<Oid>,
    array: Option<Oid>,
    range: Option<Oid>,
}

fn agrees(known: &mut Option<Oid>, ty: Oid) -> bool {
    *known.get_or_insert(ty) == ty
}

impl Binder<'_> {
    pub fn suits_polymorphic(&self, actual: &[Oid], declared: &[Oid]) -> Result<bool> {
        Ok(!declared.iter().any(|it| is_polymorphic(*it))
            || self.deduce(actual, declared, false)?.is_some()
                && self.deduce(actual, declared, true)?.is_some())
    }

    /// None if the arguments contradict each other.
    fn deduce(
        &self,
        actual: &[Oid],
        declared: &[Oid],
        is_compatible: bool,
    ) -> Result<Option<Family>> {
        let members = actual.iter().zip(declared).filter_map(|(ty, declared)| {
            shape(*declared).filter(|it| it.1 == is_compatible).map(|(shape, _)| (*ty, shape))
        });
        let (mut family, mut elements, mut subtype) = (Family::default(), Vec::new(), None);
        for (ty, shape) in members.clone().filter(|(ty, _)| *ty != UNKNOWN) {
            let base = self.base(ty)?;
            match shape {
                Shape::Element | Shape::NonArray | Shape::Enum => elements.push(ty),
                Shape::Array if !is_compatible && !agrees(&mut family.array, base) => {
                    return Ok(None);
                }
                // Columns of `pg_statistic` have this very type.
                Shape::Array if !is_compatible && base == ANYARRAY => {}
                Shape::Array => match self.element(base)? {
                    Some(element) => elements.push(element),
                    None => return Ok(None),
                },
                Shape::Range | Shape::Multirange => {
                    if self.type_row(base)?.typtype
                        != if shape == Shape::Range { b'r' } else { b'm' }
                    {
                        return Ok(None);
                    }
                    let row = self.env.definitions.catalog.range(base)?;
                    if !agrees(&mut family.range, row.range) {
                        return Ok(None);
                    }
                    subtype = Some(row.subtype);
                    elements.push(row.subtype);
                }
            }
        }
        if let Some(first) = elements.first() {
            family.element = match is_compatible {
                true => self
                    .find_common_type(&elements)?
                    .filter(|it| subtype.is_none_or(|subtype| subtype == *it)),
                false => Some(*first).filter(|_| elements.iter().all(|it| it == first)),
            };
            if family.element.is_none() {
                return Ok(None);
            }
        }
        for (_, shape) in members {
            if !self.allows(shape, family.element)? {
                return Ok(None);
            }
        }
        Ok(Some(family))
    }

    fn allows(&self, shape: Shape, element: Option<Oid>) -> Result<bool> {
        Ok(match (shape, element) {
            (Shape::NonArray, Some(element)) => self.base_element(element)?.is_none(),
            (Shape::Enum, Some(element)) => self.type_row(element)?.typtype == b'e',
            (shape, _) => shape != Shape::Enum,
        })
    }

    /// The types of the parameters, and then those of `results`, with none left polymorphic.
    pub fn resolve_polymorphic(
        &self,
        actual: &[Oid],
        declared: &[Oid],
        results: &[Oid],
        at: usize,
    ) -> Result<Vec<Oid>> {
        let mut resolved = [declared, results].concat();
        for is_compatible in [false, true] {
            let is_member = |ty: &Oid| shape(*ty).is_some_and(|it| it.1 == is_compatible);
            if !declared.iter().any(is_member) {
                continue;
            }
            let Some(family) = self.deduce(actual, declared, is_compatible)? else {
                let name = if is_compatible { "anycompatible" } else { "anyelement" };
                fail!(at, MISMATCH, "arguments of the {name} family are not all alike");
            };
            if family.array == Some(ANYARRAY) {
                if declared.iter().filter(|it| is_member(it)).count() > 1
                    || results.iter().any(|it| is_member(it) && *it != ANYARRAY)
                {
                    fail!(at, MISMATCH, "cannot determine element type of \"anyarray\" argument");
                }
                continue;
            }
            let Some(element) = family.element.or(is_compatible.then_some(TEXT)) else {
                fail!(
                    at,
                    MISMATCH,
                    "could not determine polymorphic type because input has type unknown"
                );
            };
            for ty in resolved.iter_mut().filter(|it| is_member(it)) {
                *ty = self.member(&family, element, *ty, at)?;
            }
        }
        Ok(resolved)
    }

    fn member(&self, family: &Family, element: Oid, declared: Oid, at: usize) -> Result<Oid> {
        match (shape(declared).map_or(Shape::Element, |it| it.0), family.range) {
            (Shape::Array, _) => family.array.map_or_else(|| self.array_of(element, at), Ok),
            (Shape::Range, Some(range)) => Ok(range),
            (Shape::Multirange, Some(range)) => {
                Ok(self.env.definitions.records::<Range>()?.get(range)?.rngmultitypid)
            }
            (Shape::Range | Shape::Multirange, None) => {
                fail!(
                    at,
                    MISMATCH,
                    "could not determine polymorphic type {} because input has type unknown",
                    self.shown(declared)
                )
            }
            (shape, _) if self.allows(shape, Some(element))? => Ok(element),
            (shape, _) => {
                let fault =
                    if shape == Shape::Enum { "is not an enum type" } else { "is an array type" };
                fail!(
                    at,
                    MISMATCH,
                    "type matched to {} {fault}: {}",
                    self.shown(declared),
                    self.shown(element)
                )
            }
        }
    }
}

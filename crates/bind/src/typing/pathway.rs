//! Whether one type can become another, and by which means.

use std::collections::HashSet;

use pgsluice_base::Result;
use pgsluice_catalog::records::{Class, Inheritance};
use pgsluice_format::Oid;

use super::is_polymorphic;
use super::oids::*;
use crate::binder::Binder;

/// Each allows the casts of those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Context {
    Implicit,
    Assignment,
    Explicit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pathway {
    Relabel,
    Function(Oid),
    ViaIo,
    EachElement,
}

impl Binder<'_> {
    pub fn pathway(&self, source: Oid, target: Oid, context: Context) -> Result<Option<Pathway>> {
        let (source, target) = (self.base(source)?, self.base(target)?);
        if source == target {
            return Ok(Some(Pathway::Relabel));
        }
        if let Some(cast) = self.env.definitions.cast(source, target)? {
            let needed = match cast.castcontext {
                b'i' => Context::Implicit,
                b'a' => Context::Assignment,
                _ => Context::Explicit,
            };
            return Ok((context >= needed).then_some(match cast.castmethod {
                b'f' => Pathway::Function(cast.castfunc),
                b'i' => Pathway::ViaIo,
                _ => Pathway::Relabel,
            }));
        }
        if ![OIDVECTOR, INT2VECTOR].contains(&target)
            && let Some((from, to)) = self.element(source)?.zip(self.element(target)?)
            && self.env.definitions.ty(source).is_ok()
            && self.pathway(from, to, context)?.is_some()
        {
            return Ok(Some(Pathway::EachElement));
        }
        let is_textual = context >= Context::Assignment && self.is_string(target)?
            || context == Context::Explicit && self.is_string(source)?;
        Ok(is_textual.then_some(Pathway::ViaIo))
    }

    /// Whether a polymorphic target suits is a matter for all arguments together.
    pub fn can_coerce(&self, source: Oid, target: Oid, context: Context) -> Result<bool> {
        if source != target && [source, target].contains(&INTERNAL) {
            return Ok(false);
        }
        Ok(source == target
            || target == ANY
            || source == UNKNOWN
            || is_polymorphic(target)
            || self.pathway(source, target, context)?.is_some()
            || source == RECORD && self.relation_of(target)?.is_some()
            || self.passes_as_record(source, target)?
            || self.is_subtype(source, target)?)
    }

    pub fn can_coerce_all(&self, sources: &[Oid], targets: &[Oid]) -> Result<bool> {
        for (source, target) in sources.iter().zip(targets) {
            if !self.can_coerce(*source, *target, Context::Implicit)? {
                return Ok(false);
            }
        }
        self.suits_polymorphic(sources, targets)
    }

    pub(super) fn passes_as_record(&self, source: Oid, target: Oid) -> Result<bool> {
        let row = match target {
            RECORD => Some(source),
            RECORD_ARRAY => self.element(source)?,
            _ => None,
        };
        row.map_or(Ok(false), |row| Ok(self.relation_of(row)?.is_some()))
    }

    /// Whether it is the row of a table that inherits from the target's, or that is of that type.
    fn is_subtype(&self, source: Oid, target: Oid) -> Result<bool> {
        let (Some(child), ancestor @ Oid(1..)) =
            (self.relation_of(source)?, self.type_row(target)?.typrelid)
        else {
            return Ok(false);
        };
        let links = self.env.definitions.records::<Inheritance>()?;
        let (mut seen, mut pending) = (HashSet::new(), vec![child]);
        while let Some(next) = pending.pop() {
            pending.extend(
                links.all(next).iter().map(|it| it.inhparent).filter(|it| seen.insert(*it)),
            );
        }
        Ok(seen.contains(&ancestor)
            || self.env.definitions.records::<Class>()?.get(child)?.reloftype == target)
    }

    /// Whether its values are the target's as they are, with no cast written.
    pub fn is_binary_coercible(&self, source: Oid, target: Oid) -> Result<bool> {
        let base = self.base(source)?;
        if is_polymorphic(target) {
            return self.suits_polymorphic(&[base], &[target]);
        }
        let cast = self.env.definitions.cast(base, target)?;
        Ok([source, base, ANY].contains(&target)
            || self.passes_as_record(base, target)?
            || cast.is_some_and(|it| (it.castmethod, it.castcontext) == (b'b', b'i')))
    }
}

//! Documents made from others: joined, with parts set or deleted, or without their nulls.

use pgsluice_datum::Array;
use pgsluice_datum::prelude::*;

use super::compare::texts;
use super::document::{Document, Kind};
use super::extract::{from_start, parse_index};
use super::json::{Escapes, Parser, write_string};
use super::jsonb::Jsonb;
use super::nested;

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "jsonb_concat" (a: Jsonb, b: Jsonb) => concatenate(a, b);
        "jsonb_delete" (value: Jsonb, key: &[u8]) => delete_keys(&value, &[key]);
        "jsonb_delete_array" (value: Jsonb, keys: Array) => {
            check_flat(&keys)?;
            delete_keys(&value, &texts(&keys).collect::<Result<Vec<_>>>()?)
        };
        "jsonb_delete_idx" (value: Jsonb, index: i32) => delete_index(&value, index);
        "jsonb_delete_path" (root: Jsonb, path: Array) => edit(root, &path, &Edit::Delete);
        "jsonb_set" (root: Jsonb, path: Array, new: Jsonb, creates: bool) => {
            edit(root, &path, &Edit::Set { new, creates })
        };
        "jsonb_insert" (root: Jsonb, path: Array, new: Jsonb, is_after: bool) => {
            edit(root, &path, &Edit::Insert { new, is_after })
        };
        "jsonb_set_lax" (root: Option<Jsonb>, path: Option<Array>, new: Option<Jsonb>, creates: Option<bool>, treatment: Option<&str>) => {
            root.zip(path).zip(creates).map(|((root, path), creates)| set_lax(root, &path, new, creates, treatment))
        };
        "jsonb_strip_nulls" (value: Jsonb, in_arrays: Option<bool>) => strip_jsonb(value, in_arrays == Some(true));
        "json_strip_nulls" (json: &[u8], in_arrays: Option<bool>) => {
            let mut out = Vec::new();
            Parser::whole(json, Escapes::Read, |parser| strip_json(parser, in_arrays == Some(true), &mut out))?;
            out
        };
    }
}

fn concatenate<'a>(a: Jsonb<'a>, b: Jsonb<'a>) -> Result<Jsonb<'a>> {
    let elements =
        |it: Jsonb<'a>| if it.kind() == Kind::Array { it.elements() } else { Ok(vec![it]) };
    match (a.kind(), b.kind()) {
        (Kind::Object, Kind::Object) => Jsonb::object([a.members()?, b.members()?].concat()),
        _ => Jsonb::array(&[elements(a)?, elements(b)?].concat()),
    }
}

fn check_flat(array: &Array) -> Result<()> {
    if array.dimensions.len() > 1 {
        return Err(error!("2202E", "wrong number of array subscripts"));
    }
    Ok(())
}

fn delete_keys(value: &Jsonb<'_>, keys: &[&[u8]]) -> Result<Jsonb<'static>> {
    match value.kind() {
        Kind::Object => {
            let mut members = value.members()?;
            members.retain(|(key, _)| !keys.contains(&&key[..]));
            Jsonb::object(members)
        }
        Kind::Array => {
            let mut elements = value.elements()?;
            elements.retain(|it| !matches!(it, Jsonb::String(text) if keys.contains(&&text[..])));
            Jsonb::array(&elements)
        }
        _ => Err(error!("22023", "cannot delete from scalar")),
    }
}

fn delete_index(value: &Jsonb<'_>, index: i32) -> Result<Jsonb<'static>> {
    match value.kind() {
        Kind::Array => {
            let mut elements = value.elements()?;
            if let Some(at) = from_start(index, elements.len()).filter(|at| *at < elements.len()) {
                elements.remove(at);
            }
            Jsonb::array(&elements)
        }
        Kind::Object => Err(error!("22023", "cannot delete from object using integer index")),
        _ => Err(error!("22023", "cannot delete from scalar")),
    }
}

/// What happens at the end of a path.
enum Edit<'a> {
    Delete,
    Set { new: Jsonb<'a>, creates: bool },
    Insert { new: Jsonb<'a>, is_after: bool },
}

fn set_lax<'a>(
    root: Jsonb<'a>,
    path: &Array,
    new: Option<Jsonb<'a>>,
    creates: bool,
    treatment: Option<&str>,
) -> Result<Jsonb<'a>> {
    match (new, treatment) {
        (Some(new), Some(_)) => edit(root, path, &Edit::Set { new, creates }),
        (_, Some("use_json_null")) => edit(root, path, &Edit::Set { new: Jsonb::Null, creates }),
        (_, Some("delete_key")) => edit(root, path, &Edit::Delete),
        (_, Some("return_target")) => Ok(root),
        (_, Some("raise_exception")) => Err(error!("22004", "JSON value must not be null")),
        _ => Err(error!(
            "22023",
            "null_value_treatment must be \"delete_key\", \"return_target\", \"use_json_null\", or \"raise_exception\""
        )),
    }
}

fn edit<'a>(root: Jsonb<'a>, path: &Array, edit: &Edit<'a>) -> Result<Jsonb<'a>> {
    check_flat(path)?;
    match (root.container(), edit) {
        (None, Edit::Delete) => Err(error!("22023", "cannot delete path in scalar")),
        (None, _) => Err(error!("22023", "cannot set path in scalar")),
        (Some(container), _) if container.len == 0 && edit.added().is_none() => Ok(root),
        _ => edit.apply(root, &path.items, 1),
    }
}

impl<'a> Edit<'a> {
    /// What goes where the path's last step finds nothing.
    fn added(&self) -> Option<Jsonb<'a>> {
        match self {
            Self::Set { new, creates: true } | Self::Insert { new, .. } => Some(new.clone()),
            _ => None,
        }
    }

    fn apply(&self, value: Jsonb<'a>, path: &[Datum], position: usize) -> Result<Jsonb<'a>> {
        let [step, rest @ ..] = path else { return Ok(value) };
        if step.is_null() {
            return Err(error!("22004", "path element at position {position} is null"));
        }
        let descend = |child: &mut Jsonb<'a>| {
            nested(|| self.apply(child.clone(), rest, position + 1)).map(|edited| *child = edited)
        };
        match value.kind() {
            Kind::Object => {
                let (mut members, key) = (value.members()?, &step.bytes()?[..]);
                match (members.iter().position(|(known, _)| *known == key), self) {
                    (Some(at), _) if !rest.is_empty() => descend(&mut members[at].1)?,
                    (None, _) if !rest.is_empty() => {}
                    (None, _) => members.extend(self.added().map(|new| (key.to_vec().into(), new))),
                    (Some(at), Self::Delete) => _ = members.remove(at),
                    (Some(at), Self::Set { new, .. }) => members[at].1 = new.clone(),
                    (Some(_), Self::Insert { .. }) => {
                        return Err(error!("22023", "cannot replace existing key")
                            .with_hint("Try using the function jsonb_set to replace key value."));
                    }
                }
                Jsonb::object(members)
            }
            Kind::Array => {
                let (mut elements, step) = (value.elements()?, step.str()?);
                let index = parse_index(step.as_bytes()).ok_or_else(|| {
                    error!(
                        "22P02",
                        "path element at position {position} is not an integer: \"{step}\""
                    )
                })?;
                match (from_start(index, elements.len()).filter(|at| *at < elements.len()), self) {
                    (Some(at), _) if !rest.is_empty() => descend(&mut elements[at])?,
                    (None, _) if !rest.is_empty() => {}
                    (None, _) if index < 0 => _ = elements.splice(..0, self.added()),
                    (None, _) => elements.extend(self.added()),
                    (Some(at), Self::Delete) => _ = elements.remove(at),
                    (Some(at), Self::Set { new, .. }) => elements[at] = new.clone(),
                    (Some(at), Self::Insert { new, is_after }) => {
                        elements.insert(at + usize::from(*is_after), new.clone());
                    }
                }
                Jsonb::array(&elements)
            }
            _ => Ok(value),
        }
    }
}

fn strip_jsonb(value: Jsonb<'_>, in_arrays: bool) -> Result<Jsonb<'_>> {
    let strip = |child| nested(|| strip_jsonb(child, in_arrays));
    match value.kind() {
        Kind::Object => {
            let kept = value.members()?.into_iter().filter(|(_, value)| !value.is_null());
            Jsonb::object(kept.map(|(key, value)| Ok((key, strip(value)?))).collect::<Result<_>>()?)
        }
        Kind::Array => {
            let kept = value.elements()?.into_iter().filter(|it| !(in_arrays && it.is_null()));
            Jsonb::array(&kept.map(strip).collect::<Result<Vec<_>>>()?)
        }
        _ => Ok(value),
    }
}

fn strip_json(parser: &mut Parser<'_>, in_arrays: bool, out: &mut Vec<u8>) -> Result<()> {
    let (kind, first_child) = (parser.kind(), out.len() + 1);
    let child = |parser: &mut Parser<'_>, key: Option<&[u8]>, out: &mut Vec<u8>| {
        if parser.kind() == Kind::Null && (in_arrays || key.is_some()) {
            return parser.value().map(drop);
        }
        out.extend((out.len() > first_child).then_some(b','));
        if let Some(key) = key {
            write_string(key, out)?;
            out.push(b':');
        }
        strip_json(parser, in_arrays, out)
    };
    match kind {
        Kind::Object => {
            out.push(b'{');
            parser.members(|parser, key| child(parser, Some(&key), out))?;
            out.push(b'}');
        }
        Kind::Array => {
            out.push(b'[');
            parser.elements(|parser| child(parser, None, out))?;
            out.push(b']');
        }
        _ => out.extend_from_slice(&parser.value()?.quoted()?),
    }
    Ok(())
}

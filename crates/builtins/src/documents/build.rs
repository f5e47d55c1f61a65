//! Arrays and objects from arguments, from arrays of text, and from the rows of a group.

use pgsluice_datum::prelude::*;
use pgsluice_datum::{Array, Group};
use rustc_hash::FxHashSet;

use super::json::write_string;
use super::jsonb::Jsonb;
use super::to_json::{is_array, to_jsonb, to_key, write_json};

type Typed<'a> = (&'a Ty, &'a Datum);

#[derive(Clone, Copy)]
pub(super) struct Builder {
    pub is_jsonb: bool,
    pub omits_nulls: bool,
    pub has_unique_keys: bool,
}

const JSON: Builder = Builder { is_jsonb: false, omits_nulls: false, has_unique_keys: false };
const JSONB: Builder = Builder { is_jsonb: true, ..JSON };

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "json_build_array" | "json_build_array_noargs" (all: &[Datum]) => call.variadic(all, 0)?.map(|all| JSON.array_of(call, &all));
        "jsonb_build_array" | "jsonb_build_array_noargs" (all: &[Datum]) => call.variadic(all, 0)?.map(|all| JSONB.array_of(call, &all));
        "json_build_object" | "json_build_object_noargs" (all: &[Datum]) => call.variadic(all, 0)?.map(|all| JSON.object_of(call, &all));
        "jsonb_build_object" | "jsonb_build_object_noargs" (all: &[Datum]) => call.variadic(all, 0)?.map(|all| JSONB.object_of(call, &all));
        "json_object" (pairs: Array) => JSON.object_of_pairs(call, &pairs);
        "jsonb_object" (pairs: Array) => JSONB.object_of_pairs(call, &pairs);
        "json_object_two_arg" (keys: Array, values: Array) => JSON.object_of_lists(call, &keys, &values);
        "jsonb_object_two_arg" (keys: Array, values: Array) => JSONB.object_of_lists(call, &keys, &values);
    }
    aggregates! { kernels, call, group;
        "json_agg" => JSON.array_of_group(call, group);
        "json_agg_strict" => JSON.strict().array_of_group(call, group);
        "jsonb_agg" => JSONB.array_of_group(call, group);
        "jsonb_agg_strict" => JSONB.strict().array_of_group(call, group);
        "json_object_agg" => JSON.object_of_group(call, group);
        "json_object_agg_strict" => JSON.strict().object_of_group(call, group);
        "json_object_agg_unique" => JSON.unique().object_of_group(call, group);
        "json_object_agg_unique_strict" => JSON.unique().strict().object_of_group(call, group);
        "jsonb_object_agg" => JSONB.object_of_group(call, group);
        "jsonb_object_agg_strict" => JSONB.strict().object_of_group(call, group);
        "jsonb_object_agg_unique" => JSONB.unique().object_of_group(call, group);
        "jsonb_object_agg_unique_strict" => JSONB.unique().strict().object_of_group(call, group);
    }
}

fn null_key() -> Error {
    error!("22004", "null value not allowed for object key")
}

fn wrong_shape() -> Error {
    error!("2202E", "wrong number of array subscripts")
}

impl Builder {
    fn strict(self) -> Self {
        Self { omits_nulls: true, ..self }
    }

    fn unique(self) -> Self {
        Self { has_unique_keys: true, ..self }
    }

    pub fn array_of(self, env: &Env, arguments: &[(Ty, Datum)]) -> Result<Datum> {
        self.array(env, arguments.iter().map(|(ty, value)| (ty, value)), false)
    }

    fn array_of_group(self, call: &Call<'_>, group: Group<'_>) -> Result<Option<Datum>> {
        let ty = call.argument_type(0)?;
        let elements = group.rows.iter().flatten().map(|value| (ty, value));
        let breaks_lines = is_array(ty) || ty.is_row();
        (!group.rows.is_empty()).then(|| self.array(call, elements, breaks_lines)).transpose()
    }

    fn array<'a>(
        self,
        env: &Env,
        elements: impl Iterator<Item = Typed<'a>>,
        breaks_lines: bool,
    ) -> Result<Datum> {
        let elements = elements.filter(|(_, value)| !(self.omits_nulls && value.is_null()));
        if self.is_jsonb {
            let convert =
                |(ty, value)| env.check_cancelled().and_then(|()| to_jsonb(env, ty, value));
            return Jsonb::array(&elements.map(convert).collect::<Result<Vec<_>>>()?)?.into_datum();
        }
        let mut out = vec![b'['];
        for (index, (ty, value)) in elements.enumerate() {
            env.check_cancelled()?;
            if index > 0 {
                out.extend(if breaks_lines && !value.is_null() { ", \n " } else { ", " }.bytes());
            }
            write_json(env, ty, value, &mut out)?;
        }
        out.push(b']');
        Ok(Datum::Bytes(out.into()))
    }

    pub fn object_of(self, env: &Env, arguments: &[(Ty, Datum)]) -> Result<Datum> {
        let (pairs, []) = arguments.as_chunks() else {
            return Err(error!("22023", "argument list must have even number of elements"));
        };
        if self.is_jsonb
            && let Some(index) = pairs.iter().position(|[key, _]| key.1.is_null())
        {
            return Err(error!("22023", "argument {}: key must not be null", 2 * index + 1));
        }
        let is_left_out =
            |value: &Datum| self.omits_nulls && !self.has_unique_keys && value.is_null();
        let pairs = pairs.iter().filter(|[_, value]| !is_left_out(&value.1));
        self.object(env, pairs.map(|pair| pair.each_ref().map(|(ty, value)| (ty, value))), "")
    }

    fn object_of_pairs(self, env: &Env, array: &Array) -> Result<Datum> {
        match array.dimensions[..] {
            [only] if only.len % 2 != 0 => {
                Err(error!("2202E", "array must have even number of elements"))
            }
            [_, columns] if columns.len != 2 => Err(error!("2202E", "array must have two columns")),
            [_, _, _, ..] => Err(wrong_shape()),
            _ => {
                let pairs = array.items.as_chunks().0.iter();
                self.object(
                    env,
                    pairs.map(|pair| pair.each_ref().map(|it| (&array.element, it))),
                    "",
                )
            }
        }
    }

    fn object_of_lists(self, env: &Env, keys: &Array, values: &Array) -> Result<Datum> {
        if keys.dimensions.len() > 1 || keys.dimensions.len() != values.dimensions.len() {
            return Err(wrong_shape());
        } else if keys.items.len() != values.items.len() {
            return Err(error!("2202E", "mismatched array dimensions"));
        }
        let pairs = keys.items.iter().zip(&values.items);
        self.object(
            env,
            pairs.map(|(key, value)| [(&keys.element, key), (&values.element, value)]),
            "",
        )
    }

    fn object_of_group(self, call: &Call<'_>, group: Group<'_>) -> Result<Option<Datum>> {
        let (key_type, value_type) = (call.argument_type(0)?, call.argument_type(1)?);
        let rows = group.rows.iter().filter_map(|row| row.first_chunk());
        if self.is_jsonb && rows.clone().any(|[key, _]| key.is_null()) {
            return Err(error!("22023", "field name must not be null"));
        }
        let pairs = rows.map(|[key, value]| [(key_type, key), (value_type, value)]);
        (!group.rows.is_empty()).then(|| self.object(call, pairs, " ")).transpose()
    }

    /// `padding` stands inside the braces of `json`.
    fn object<'a>(
        self,
        env: &Env,
        pairs: impl Iterator<Item = [Typed<'a>; 2]>,
        padding: &str,
    ) -> Result<Datum> {
        let (mut keys, mut members) = (FxHashSet::default(), Vec::new());
        let mut text = format!("{{{padding}").into_bytes();
        for [(key_type, key), (ty, value)] in pairs {
            env.check_cancelled()?;
            let is_omitted = self.omits_nulls && value.is_null();
            if key.is_null() {
                return Err(null_key());
            } else if is_omitted && !self.has_unique_keys {
                continue;
            }
            let key = to_key(env, key_type, key)?;
            if self.has_unique_keys && !keys.insert(key.clone()) {
                let key = String::from_utf8_lossy(&key);
                return Err(error!("22030", "duplicate JSON object key value: \"{key}\""));
            }
            if self.is_jsonb {
                // Here JSON's null is left out too.
                let value = Some(to_jsonb(env, ty, value)?)
                    .filter(|it| !(self.omits_nulls && it.is_null()));
                members.extend(value.map(|value| (key.into(), value)));
            } else if !is_omitted {
                text.extend(if text.len() > 1 + padding.len() { ", " } else { "" }.bytes());
                write_string(&key, &mut text)?;
                text.extend(b" : ");
                write_json(env, ty, value, &mut text)?;
            }
        }
        if self.is_jsonb {
            return Jsonb::object(members)?.into_datum();
        }
        text.extend(padding.bytes().chain(*b"}"));
        Ok(Datum::Bytes(text.into()))
    }
}

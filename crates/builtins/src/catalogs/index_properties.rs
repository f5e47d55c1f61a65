//! What an access method, an index and an index's column can do.

use pgsluice_catalog::records::{
    AccessMethod, Class, FamilyFunction, FamilyOperator, Index, OperatorClass,
};
use pgsluice_datum::prelude::*;

use super::{NONE, find, get};

const OF_METHODS: [&str; 5] =
    ["can_order", "can_unique", "can_multi_col", "can_exclude", "can_include"];
const OF_INDEXES: [&str; 4] = ["clusterable", "index_scan", "bitmap_scan", "backward_scan"];

/// By the handler's name. All have `bitmap_scan` too.
#[rustfmt::skip]
const ABILITIES: [(&str, &[&str]); 7] = [
    ("bthandler", &[
        "can_order", "can_unique", "can_multi_col", "can_exclude", "can_include", "clusterable", "index_scan",
        "backward_scan", "search_array", "search_nulls",
    ]),
    ("hashhandler", &["can_exclude", "index_scan", "backward_scan"]),
    ("gisthandler", &["can_multi_col", "can_exclude", "can_include", "clusterable", "index_scan", "search_nulls"]),
    ("spghandler", &["can_exclude", "can_include", "index_scan", "search_nulls"]),
    ("ginhandler", &["can_multi_col"]),
    ("brinhandler", &["can_multi_col", "search_nulls"]),
    ("blhandler", &["can_multi_col"]),
];

struct Method {
    handler: &'static str,
    abilities: &'static [&'static str],
}

impl Method {
    /// None unless it is one for indexes.
    fn find(env: &Env, oid: Oid) -> Result<Option<Self>> {
        let Some(row) = find::<AccessMethod>(env, oid)?.filter(|it| it.amtype == b'i') else {
            return Ok(None);
        };
        let source = &env.definitions.function(row.amhandler)?.prosrc;
        let known = ABILITIES.into_iter().find(|(handler, _)| handler == source);
        let (handler, abilities) = known.ok_or_else(|| {
            error!("0A000", "the properties of access method {} are not known", row.amname)
        })?;
        Ok(Some(Self { handler, abilities }))
    }

    fn of_index(env: &Env, oid: Oid) -> Result<Option<(Self, Index)>> {
        let Some(index) = find::<Index>(env, oid)? else { return Ok(None) };
        Ok(Self::find(env, get::<Class>(env, oid)?.relam)?.map(|method| (method, index)))
    }

    fn has(&self, ability: &str) -> bool {
        ability == "bitmap_scan" || self.abilities.contains(&ability)
    }

    fn answer(&self, properties: &[&str], property: &str) -> Option<bool> {
        properties.iter().find(|it| it.eq_ignore_ascii_case(property)).map(|it| self.has(it))
    }

    fn of_included_column(&self, property: &str) -> Option<bool> {
        match (property, self.handler) {
            ("orderable", _) | ("distance_orderable", "bthandler") => Some(false),
            ("returnable", "bthandler" | "spghandler") => Some(true),
            _ => None,
        }
    }

    fn of_key(
        &self,
        env: &Env,
        class: &OperatorClass,
        options: i16,
        property: &str,
    ) -> Result<Option<bool>> {
        let functions = env.definitions.records::<FamilyFunction>()?;
        let support = |number: i16| {
            let key = (class.opcfamily, class.opcintype, class.opcintype, number);
            functions.iter().find(|it| {
                (it.amprocfamily, it.amproclefttype, it.amprocrighttype, it.amprocnum) == key
            })
        };
        let is_ordered = self.has("can_order");
        Ok(Some(match (property, self.handler) {
            ("asc", _) => is_ordered && options & 1 == 0,
            ("desc", _) => is_ordered && options & 1 != 0,
            ("nulls_first", _) => is_ordered && options & 2 != 0,
            ("nulls_last", _) => is_ordered && options & 2 == 0,
            ("orderable", _) => is_ordered,
            ("search_array" | "search_nulls", _) => self.has(property),
            // GiST's functions 3, 8 and 9 compress a value, give a distance, and fetch a value.
            ("distance_orderable", "gisthandler") => support(8).is_some(),
            ("returnable", "gisthandler") => support(9).is_some() || support(3).is_none(),
            ("distance_orderable", "spghandler") => {
                env.definitions.records::<FamilyOperator>()?.iter().any(|it| {
                    it.amopfamily == class.opcfamily
                        && it.amopsortfamily != NONE
                        && [it.amoplefttype, it.amoprighttype].contains(&class.opcintype)
                })
            }
            ("returnable", "spghandler") => {
                let configure =
                    env.definitions.function(support(1).map_or(NONE, |it| it.amproc))?;
                if configure.probin.is_some() {
                    return Err(error!(
                        "0A000",
                        "the properties of operator class {} are not known", class.opcname
                    ));
                }
                configure.prosrc != "spg_bbox_quad_config"
            }
            ("returnable", handler) => handler == "bthandler",
            ("distance_orderable", _) => false,
            _ => return Ok(None),
        }))
    }
}

fn column_property(env: &Env, oid: Oid, column: i32, property: &str) -> Result<Option<bool>> {
    let Some((method, index)) = Method::of_index(env, oid)? else { return Ok(None) };
    let (at, property) = ((column as usize).wrapping_sub(1), property.to_ascii_lowercase());
    match index.indclass.get(at).zip(index.indoption.get(at)) {
        Some((class, options)) => method.of_key(env, &get(env, *class)?, *options, &property),
        None => Ok(index.indkey.get(at).and_then(|_| method.of_included_column(&property))),
    }
}

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "pg_indexam_has_property" (oid: Oid, property: &str) => {
            Method::find(call, oid)?.and_then(|method| method.answer(&OF_METHODS, property))
        };
        "pg_index_has_property" (oid: Oid, property: &str) => {
            Method::of_index(call, oid)?.and_then(|(method, _)| method.answer(&OF_INDEXES, property))
        };
        "pg_index_column_has_property" (oid: Oid, column: i32, property: &str) => column_property(call, oid, column, property);
    }
}

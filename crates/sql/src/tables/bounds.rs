//! The bounds of list and range partitions, by the first column of their key.

use std::collections::{HashMap, HashSet};
use std::ops::Bound;

use pgsluice_cluster::{Result, Table};
use pgsluice_format::Oid;
use pgsluice_format::catalog::{DEFAULT_COLLATION, FIRST_USER_OID};
use pgsluice_values::Type;

use super::{Tables, TextRow};
use crate::scan::{Keys, Test};

pub(super) struct Bounds {
    /// For each partitioned table: its key's first column, that one's operator class and collation.
    keys: HashMap<Oid, (i16, Oid, Oid)>,
    /// Each partition's, as the server's tree of nodes.
    trees: HashMap<Oid, String>,
}

fn first<T: std::str::FromStr>(row: &TextRow, at: usize) -> Option<T> {
    row[at].as_deref()?.split(' ').next()?.parse().ok()
}

impl Bounds {
    pub(super) fn read(tables: &Tables) -> Result<Self> {
        let keys = tables.system_rows(
            "pg_partitioned_table",
            &["partrelid", "partattrs", "partclass", "partcollation"],
        )?;
        let key = |row: &TextRow| {
            Some((Oid(first(row, 0)?), (first(row, 1)?, Oid(first(row, 2)?), Oid(first(row, 3)?))))
        };
        let trees = tables.system_rows("pg_class", &["oid", "relpartbound"])?;
        let tree = |mut row: TextRow| Some((Oid(first(&row, 0)?), row.pop()??));
        Ok(Self {
            keys: keys.iter().filter_map(key).collect(),
            trees: trees.into_iter().filter_map(tree).collect(),
        })
    }

    /// The partitions, at any level, in which no row can pass.
    pub(super) fn excluded(
        &self,
        tables: &Tables,
        root: &Table,
        tests: &[Test],
    ) -> Result<HashSet<Oid>> {
        let (database, mut excluded) = (&tables.database, HashSet::new());
        for parent in database.family(root.relation().oid)? {
            if excluded.contains(&parent.oid) {
                excluded.extend(database.children(parent.oid)?);
                continue;
            }
            let Some((number, class, collation)) = self.keys.get(&parent.oid) else { continue };
            let opened = tables.open(&parent, true)?;
            let Some(column) =
                opened.table.columns().iter().find(|column| column.number() == *number)
            else {
                continue;
            };
            let is_ordered = database.is_known_order(*class, *collation, column.ty())?;
            // The default collation takes no two different texts for equal, whatever its order.
            let knows_equality = is_ordered
                || *column.ty() == Type::Text
                    && *class < FIRST_USER_OID
                    && *collation == DEFAULT_COLLATION;
            let on_key = tests.iter().filter(|test| test.column == column.name());
            let keys: Vec<_> =
                on_key.filter_map(|test| test.keys(column.ty(), database.encoding())).collect();
            let is_ruled_out = |child: &&Oid| {
                let tree = self.trees.get(child).map_or("", String::as_str);
                keys.iter().any(|keys| {
                    let can_judge = is_ordered
                        || knows_equality
                            && !matches!(keys, Keys::Range(..))
                            && tree.contains(":strategy l");
                    can_judge && may_hold(tree, keys, column.ty()) == Some(false)
                })
            };
            excluded.extend(database.children(parent.oid)?.iter().filter(is_ruled_out));
        }
        Ok(excluded)
    }
}

/// None where the tree says nothing that is understood here.
fn may_hold(tree: &str, keys: &Keys, ty: &Type) -> Option<bool> {
    let between = |start: &str, end: &str| Some(tree.split_once(start)?.1.split_once(end)?.0);
    match between(":strategy ", " :modulus")? {
        "l :is_default false" => {
            let values = between(":listdatums", ":lowerdatums")?
                .split("{CONST")
                .skip(1)
                .map(constant)
                .collect::<Option<Vec<_>>>()?;
            Some(values.iter().any(|value| keys.admits(ty, value.as_deref())))
        }
        "r :is_default false" => {
            let [lower, upper] =
                [between(":lowerdatums", ":upperdatums")?, tree.split_once(":upperdatums")?.1];
            let edge = |datums: &str, is_included: bool| {
                let first = datums.split("{PARTITIONRANGEDATUM").nth(1)?;
                Some(match first.contains(":kind 0") {
                    true if is_included => Bound::Included(constant(first)??),
                    true => Bound::Excluded(constant(first)??),
                    false => Bound::Unbounded,
                })
            };
            // With more columns in the key, the first can equal its upper bound.
            Some(keys.overlaps(
                ty,
                &edge(lower, true)?,
                &edge(upper, upper.matches("{PARTITIONRANGEDATUM").count() > 1)?,
            ))
        }
        _ => None,
    }
}

/// The inner None is a null.
fn constant(node: &str) -> Option<Option<Vec<u8>>> {
    let field = |name: &str| node.split_once(name)?.1.split_whitespace().next();
    if field(":constisnull")? == "true" {
        return Some(None);
    }
    let listed = node.split_once('[')?.1.split_once(']')?.0.split_whitespace();
    let bytes = listed
        .map(|byte| byte.parse::<i16>().ok().map(|byte| byte as u8))
        .collect::<Option<Vec<_>>>()?;
    let value = match (field(":constlen")?.parse::<usize>(), bytes.first()?) {
        (Ok(len), _) => bytes.get(..len)?,
        (Err(_), first) if first & 3 == 0 => bytes.get(4..)?,
        (Err(_), first) if first & 1 == 1 && *first != 1 => &bytes[1..],
        _ => return None,
    };
    Some(Some(value.to_vec()))
}

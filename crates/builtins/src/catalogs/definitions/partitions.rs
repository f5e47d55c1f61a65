//! The key of a partitioned table, and the condition that a partition's bounds stand for.

use pgsluice_catalog::records::{Class, FamilyOperator, OperatorClass, PartitionKey};
use pgsluice_datum::Purpose;
use pgsluice_datum::prelude::*;
use pgsluice_tree::{BoundKind, Const, PartitionBoundSpec, PartitionRangeDatum};

use super::indexes::{Key, keys};
use crate::catalogs::deparse::{
    Hidden, Label, Shown, Style, Writer, numbered, operator_name, with,
};
use crate::catalogs::relations::{ancestors, children};
use crate::catalogs::{get, try_join, type_names, when};

/// A B-tree's strategies.
const LESS: i16 = 1;
const AT_MOST: i16 = 2;
const EQUAL: i16 = 3;
const AT_LEAST: i16 = 4;
const GREATER: i16 = 5;

pub(super) fn key(env: &Env, row: &PartitionKey) -> Result<String> {
    let keys = keys(env, row.partrelid, &row.partattrs, &row.partexprs, Style::new(None))?;
    let each = keys.iter().zip(&row.partcollation).zip(&row.partclass);
    let strategy = [(b'h', "HASH"), (b'l', "LIST")]
        .into_iter()
        .find(|it| it.0 == row.partstrat)
        .map_or("RANGE", |it| it.1);
    Ok(format!(
        "{strategy} ({})",
        try_join(
            each.map(|((key, collation), class)| key.declared(env, *collation, *class, false)),
            ", "
        )?
    ))
}

/// With those of all the partitions above it. None if it takes any row.
pub(super) fn constraint(env: &Env, partition: Class) -> Result<Option<String>> {
    let mut conditions = Vec::new();
    for pair in ancestors(env, partition.oid)?.windows(2).rev() {
        if let Some(bound) = bound_of(env, pair[0])? {
            conditions.extend(Partitioning::of(env, pair[1])?.conditions(&bound)?);
        }
    }
    Ok(combined(conditions, " AND "))
}

fn bound_of(env: &Env, partition: Oid) -> Result<Option<PartitionBoundSpec>> {
    get::<Class>(env, partition)?.relpartbound.map(|it| env.definitions.tree(&it)).transpose()
}

fn combined(mut conditions: Vec<String>, word: &str) -> Option<String> {
    if conditions.len() > 1 {
        Some(format!("({})", conditions.join(word)))
    } else {
        conditions.pop()
    }
}

/// One key of a partitioned table.
struct Part<'a> {
    env: &'a Env,
    ty: Ty,
    collation: Oid,
    class: OperatorClass,
    text: String,
    /// As the class's operators take it, and its type then.
    operand: (String, Oid),
}

impl<'a> Part<'a> {
    fn new(env: &'a Env, table: Oid, key: Key, collation: Oid, class: Oid) -> Result<Self> {
        let (class, ty) = (get::<OperatorClass>(env, class)?, env.definitions.ty(key.ty)?);
        let (text, uncast) = match &key.expr {
            Some(expr) => {
                let mut writer = Writer::on_table(env, Style::new(None), table)?;
                (writer.finish(Shown(expr))?, writer.finish(Hidden(expr))?)
            }
            None => (key.text.clone(), key.text),
        };
        let takes_any = env.definitions.type_row(class.opcintype)?.typtype == b'p';
        let operand = match key.ty != class.opcintype && !takes_any || collation != key.collation {
            true => (
                format!("({uncast})::{}", type_names::modified(env, class.opcintype, -1)?),
                class.opcintype,
            ),
            false => (text.clone(), key.ty),
        };
        Ok(Self { env, ty, collation, class, text, operand })
    }

    fn operator(&self, strategy: i16) -> Result<Oid> {
        let key = (self.class.opcfamily, self.class.opcintype, self.class.opcintype, strategy);
        let members = self.env.definitions.records::<FamilyOperator>()?;
        let member = members
            .iter()
            .find(|it| (it.amopfamily, it.amoplefttype, it.amoprighttype, it.amopstrategy) == key);
        member
            .map(|it| it.amopopr)
            .ok_or_else(|| Error::damaged("an operator class lacks an operator"))
    }

    fn null_test(&self, is_null: bool) -> String {
        match self.ty.is_row() {
            true => format!("({} IS{} DISTINCT FROM NULL)", self.text, when(is_null, " NOT")),
            false => format!("({} IS{} NULL)", self.text, when(!is_null, " NOT")),
        }
    }

    fn constant(&self, value: &Const) -> Result<String> {
        Writer::new(self.env, Style::FLAT)
            .finish(with(|writer| writer.constant(value, Label::IfNeeded)))
    }

    fn test(&self, strategy: i16, right: &str) -> Result<String> {
        let sign =
            operator_name(self.env, self.operator(strategy)?, &[self.operand.1, self.ty.oid])?;
        Ok(format!("({} {sign} {right})", self.operand.0))
    }

    /// Bytes that have the order of the values.
    fn rank(&self, value: &Const) -> Result<Vec<u8>> {
        let usual = self
            .env
            .definitions
            .comparison(self.operator(LESS)?)?
            .filter(|it| !it.ignores_collation);
        usual.ok_or_else(|| {
            error!("0A000", "the order of operator class {} is not supported", self.class.opcname)
        })?;
        self.env.key(&self.ty, self.collation, Purpose::Order, &self.env.constant(value)?)
    }
}

struct Partitioning<'a> {
    env: &'a Env,
    row: PartitionKey,
    parts: Vec<Part<'a>>,
}

impl<'a> Partitioning<'a> {
    fn of(env: &'a Env, table: Oid) -> Result<Self> {
        let row = get::<PartitionKey>(env, table)?;
        let keys = keys(env, table, &row.partattrs, &row.partexprs, Style::new(None))?;
        let each = keys.into_iter().zip(&row.partcollation).zip(&row.partclass);
        let parts = each
            .map(|((key, collation), class)| Part::new(env, table, key, *collation, *class))
            .collect::<Result<_>>()?;
        Ok(Self { env, row, parts })
    }

    /// All of them hold.
    fn conditions(&self, bound: &PartitionBoundSpec) -> Result<Vec<String>> {
        let not_nulls = self.parts.iter().map(|it| it.null_test(false));
        match self.row.partstrat {
            _ if bound.is_default => {
                Ok(Vec::from_iter(self.any_other()?.map(|it| format!("(NOT {it})"))))
            }
            b'l' => self.listed(&bound.list),
            b'r' => Ok(not_nulls.chain(self.between(bound)?).collect()),
            _ => {
                let keys = try_join(self.parts.iter().map(|it| Ok(it.text.clone())), ", ")?;
                Ok(vec![format!(
                    "satisfies_hash_partition('{}'::oid, {}, {}, {keys})",
                    self.row.partrelid, bound.modulus, bound.remainder
                )])
            }
        }
    }

    /// That a row belongs to a partition other than the default. Their bounds come in order.
    fn any_other(&self) -> Result<Option<String>> {
        let mut bounds = Vec::new();
        for child in children(self.env, self.row.partrelid)? {
            bounds.extend(bound_of(self.env, child)?.filter(|it| !it.is_default));
        }
        if self.row.partstrat == b'l' {
            let part = numbered(&self.parts, 1)?;
            let values = bounds.into_iter().flat_map(|it| it.list);
            let values = sorted(values, |it| it.datum.as_ref().map(|_| part.rank(it)).transpose())?;
            let typed: Vec<_> = values
                .into_iter()
                .map(|it| Const { collation: part.ty.typcollation, ..it })
                .collect();
            return Ok(combined(self.listed(&typed)?, " AND ").filter(|_| !typed.is_empty()));
        }
        let start = |bound: &PartitionBoundSpec| {
            let rank = |(part, it): (&Part<'_>, &PartitionRangeDatum)| {
                Ok((it.kind as u8, it.value.as_ref().map(|it| part.rank(it)).transpose()?))
            };
            self.parts.iter().zip(&bound.lower).map(rank).collect::<Result<Vec<_>>>()
        };
        let not_nulls: Vec<_> = self.parts.iter().map(|it| it.null_test(false)).collect();
        let mut ranges = Vec::new();
        for bound in sorted(bounds, start)? {
            ranges.extend(
                combined(self.between(&bound)?, " AND ")
                    .or_else(|| combined(not_nulls.clone(), " AND ")),
            );
        }
        Ok(combined(ranges, " OR ")
            .and_then(|any| combined([not_nulls, vec![any]].concat(), " AND ")))
    }

    fn listed(&self, values: &[Const]) -> Result<Vec<String>> {
        let part = numbered(&self.parts, 1)?;
        let texts = values
            .iter()
            .filter(|it| it.datum.is_some())
            .map(|it| part.constant(it))
            .collect::<Result<Vec<_>>>()?;
        let test = match texts.len() > 1 && !type_names::is_array(&part.ty) {
            true => Some(part.test(EQUAL, &format!("ANY (ARRAY[{}])", texts.join(", ")))?),
            false => combined(
                texts.iter().map(|it| part.test(EQUAL, it)).collect::<Result<_>>()?,
                " OR ",
            ),
        };
        let takes_null = texts.len() < values.len();
        let tests = [part.null_test(takes_null)].into_iter().chain(test).collect();
        Ok(if takes_null { Vec::from_iter(combined(tests, " OR ")) } else { tests })
    }

    /// The keys in which both ends agree are equal to them, and the rest lie between them.
    fn between(&self, bound: &PartitionBoundSpec) -> Result<Vec<String>> {
        let mut conditions = Vec::new();
        let leading = self
            .parts
            .iter()
            .zip(bound.lower.iter().zip(&bound.upper))
            .take(self.parts.len().saturating_sub(1));
        for (part, (lower, upper)) in leading {
            match lower.value.as_ref().zip(upper.value.as_ref()) {
                Some((a, b)) if a == b || part.rank(a)? == part.rank(b)? => {
                    conditions.push(part.test(EQUAL, &part.constant(a)?)?)
                }
                _ => break,
            }
        }
        let shared = conditions.len();
        conditions.extend(self.beyond(&bound.lower, shared, true)?);
        conditions.extend(self.beyond(&bound.upper, shared, false)?);
        Ok(conditions)
    }

    /// That a row lies on the inner side of one end, which the first key that differs decides.
    fn beyond(
        &self,
        end: &[PartitionRangeDatum],
        shared: usize,
        is_lower: bool,
    ) -> Result<Option<String>> {
        let (mut ways, mut equalities) = (Vec::new(), Vec::new());
        for (at, (part, datum)) in self.parts.iter().zip(end).enumerate().skip(shared) {
            let Some(value) = &datum.value else { break };
            let strategy = match (is_lower, end.get(at + 1).map(|it| it.kind)) {
                (true, None | Some(BoundKind::MinValue)) => AT_LEAST,
                (true, _) => GREATER,
                (false, Some(BoundKind::MaxValue)) => AT_MOST,
                (false, _) => LESS,
            };
            let value = part.constant(value)?;
            ways.extend(combined(
                [&equalities[..], &[part.test(strategy, &value)?]].concat(),
                " AND ",
            ));
            equalities.push(part.test(EQUAL, &value)?);
        }
        Ok(combined(ways, " OR "))
    }
}

fn sorted<T, K: Ord>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> Result<K>,
) -> Result<Vec<T>> {
    let mut keyed = items.into_iter().map(|it| Ok((key(&it)?, it))).collect::<Result<Vec<_>>>()?;
    keyed.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(keyed.into_iter().map(|it| it.1).collect())
}

//! Which commands a server would let change a relation's rows.

use std::sync::Arc;

use parking_lot::Mutex;
use pgsluice_catalog::records::{Class, ForeignServer, ForeignTable, ForeignWrapper, Trigger};
use pgsluice_datum::prelude::*;
use pgsluice_tree::{EntrySource, Expr, FromItem, Query, with_stack};
use rustc_hash::FxHashMap;

use super::{get, rules_under, with_row};

const UPDATE: i32 = 4;
const INSERT: i32 = 8;
const DELETE: i32 = 16;
const ALL: i32 = UPDATE | INSERT | DELETE;

/// What a relation's rules say.
struct Rewriting {
    /// The commands that they replace.
    commands: i32,
    /// Of a view that is simple enough: its table, and each of its columns that is one of the table's.
    base: Option<(Oid, Vec<(i16, i16)>)>,
}

impl Rewriting {
    /// It is kept, as `information_schema` asks again for each column.
    fn of(env: &Env, relation: Oid) -> Result<Arc<Self>> {
        let known = env.definitions.cached(|| Ok(Mutex::<FxHashMap<Oid, Arc<Self>>>::default()))?;
        if let Some(found) = known.lock().get(&relation) {
            return Ok(found.clone());
        }
        let rules = rules_under(env, "pg_rewrite_rel_rulename_index", relation)?;
        let replacing = rules.iter().filter(|it| {
            it.is_instead && it.ev_qual == "<>" && (b'2'..=b'4').contains(&it.ev_type)
        });
        let view = rules.iter().find(|it| it.ev_type == b'1' && !has_computed_rows(&it.ev_action));
        let query =
            view.map(|it| pgsluice_tree::read_view(&it.ev_action, env.version())).transpose()?;
        let commands = replacing.fold(0, |all, rule| all | 1 << (rule.ev_type - b'0'));
        let made = Arc::new(Self { commands, base: query.as_ref().and_then(base_of) });
        known.lock().insert(relation, made.clone());
        Ok(made)
    }
}

fn base_of(query: &Query) -> Option<(Oid, Vec<(i16, i16)>)> {
    let is_simple = query.distinct.is_empty()
        && query.group.is_empty()
        && query.grouping_sets.is_empty()
        && query.ctes.is_empty()
        && query.set_operation.is_none()
        && [&query.having, &query.limit, &query.offset].iter().all(|it| it.is_none());
    let [FromItem::Entry(only)] = &query.from.as_ref()?.items[..] else { return None };
    let EntrySource::Relation(table) = &query.range_table.get(only.entry.wrapping_sub(1))?.source
    else {
        return None;
    };
    let plain =
        query.targets.iter().filter(|it| !it.is_junk).filter_map(|target| match &target.expr {
            Expr::Var(var) if var.entry == only.entry && var.levels_up == 0 && var.column > 0 => {
                Some((target.number, var.column))
            }
            _ => None,
        });
    (is_simple && table.sample.is_none()).then(|| (table.relation, plain.collect()))
}

struct Question<'a> {
    env: &'a Env,
    counts_triggers: bool,
    /// The views that lead here.
    above: Vec<Oid>,
}

impl Question<'_> {
    /// `columns` are those that are to be changed. None are all.
    fn commands(&mut self, relation: Oid, columns: Option<&[i16]>) -> Result<i32> {
        let env = self.env;
        let kind = match with_row(env, relation, |it: &Class| Ok(it.relkind))? {
            Some(b'r' | b'p') => return Ok(ALL),
            Some(kind @ (b'v' | b'f')) if !self.above.contains(&relation) => kind,
            _ => return Ok(0),
        };
        let rewriting = Rewriting::of(env, relation)?;
        let commands =
            rewriting.commands | if self.counts_triggers { by_triggers(env, relation)? } else { 0 };
        let rest = match &rewriting.base {
            _ if commands == ALL => 0,
            _ if kind == b'f' => by_wrapper(env, relation)?,
            Some((table, plain)) => {
                let wanted =
                    plain.iter().filter(|(own, _)| columns.is_none_or(|all| all.contains(own)));
                self.above.push(relation);
                with_stack(|| match &wanted.map(|it| it.1).collect::<Vec<_>>()[..] {
                    [] => self.commands(*table, None).map(|it| it & DELETE),
                    below => self.commands(*table, Some(below)),
                })?
            }
            None => 0,
        };
        Ok(commands | rest)
    }
}

/// The typed tree leaves out these flags. The outermost query's come first in the stored one.
fn has_computed_rows(stored: &str) -> bool {
    let is_set =
        |flag: &&str| stored.split_once(flag).is_some_and(|(_, rest)| rest.starts_with("true"));
    [":hasAggs ", ":hasWindowFuncs ", ":hasTargetSRFs "].iter().any(is_set)
}

fn by_triggers(env: &Env, relation: Oid) -> Result<i32> {
    const INSTEAD: i16 = 64;
    let triggers = env.definitions.records::<Trigger>()?;
    let replacing = triggers.iter().filter(|it| it.tgrelid == relation && it.tgtype & INSTEAD != 0);
    let events = replacing.fold(0, |all, it| all | it.tgtype);
    Ok([(4, INSERT), (8, DELETE), (16, UPDATE)]
        .iter()
        .filter(|(event, _)| events & event != 0)
        .map(|(_, it)| it)
        .sum())
}

fn by_wrapper(env: &Env, relation: Oid) -> Result<i32> {
    let table = get::<ForeignTable>(env, relation)?;
    let server = get::<ForeignServer>(env, table.ftserver)?;
    let wrapper = get::<ForeignWrapper>(env, server.srvfdw)?;
    let Some(handler) = env.definitions.find_function(wrapper.fdwhandler)? else {
        return Err(error!("55000", "foreign-data wrapper \"{}\" has no handler", wrapper.fdwname));
    };
    match handler.prosrc.as_str() {
        "file_fdw_handler" => Ok(0),
        "postgres_fdw_handler" => {
            let option = table
                .ftoptions
                .iter()
                .chain(&server.srvoptions)
                .find_map(|it| it.strip_prefix("updatable="));
            let is_off = option.is_some_and(|it| {
                ["false", "off"].iter().any(|word| it.eq_ignore_ascii_case(word))
            });
            Ok(if is_off { 0 } else { ALL })
        }
        _ => Err(error!(
            "0A000",
            "only foreign-data wrapper \"{}\" knows whether its tables can be changed",
            wrapper.fdwname
        )),
    }
}

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "pg_relation_is_updatable" (oid: Oid, counts_triggers: bool) => {
            Question { env: call, counts_triggers, above: Vec::new() }.commands(oid, None)
        };
        "pg_column_is_updatable" (oid: Oid, column: i16, counts_triggers: bool) => {
            let mut question = Question { env: call, counts_triggers, above: Vec::new() };
            column > 0 && question.commands(oid, Some(&[column]))? | INSERT == ALL
        };
    }
}

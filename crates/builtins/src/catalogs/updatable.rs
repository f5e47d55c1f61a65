//! Which commands a server would let change a relation's rows.

use pgsluice_catalog::records::{Class, ForeignServer, ForeignTable, ForeignWrapper, Trigger};
use pgsluice_datum::prelude::*;
use pgsluice_tree::{EntrySource, Expr, FromItem, Query, with_stack};

use super::{find, get, rules_under};

const UPDATE: i32 = 4;
const INSERT: i32 = 8;
const DELETE: i32 = 16;
const ALL: i32 = UPDATE | INSERT | DELETE;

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
        let class = match find::<Class>(env, relation)? {
            Some(class) if b"rp".contains(&class.relkind) => return Ok(ALL),
            Some(class) if !self.above.contains(&relation) => class,
            _ => return Ok(0),
        };
        let rules = rules_under(env, "pg_rewrite_rel_rulename_index", relation)?;
        let replacing = rules.iter().filter(|it| {
            it.is_instead && it.ev_qual == "<>" && (b'2'..=b'4').contains(&it.ev_type)
        });
        let mut commands = replacing.fold(0, |all, rule| all | 1 << (rule.ev_type - b'0'));
        if self.counts_triggers {
            commands |= by_triggers(env, relation)?;
        }
        let rest = match (class.relkind, rules.iter().find(|it| it.ev_type == b'1')) {
            _ if commands == ALL => 0,
            (b'f', _) => by_wrapper(env, relation)?,
            (b'v', Some(rule)) if !has_computed_rows(&rule.ev_action) => {
                self.above.push(relation);
                with_stack(|| self.through_view(&env.definitions.view(relation)?, columns))?
            }
            _ => 0,
        };
        Ok(commands | rest)
    }

    fn through_view(&mut self, query: &Query, columns: Option<&[i16]>) -> Result<i32> {
        let is_simple = query.distinct.is_empty()
            && query.group.is_empty()
            && query.grouping_sets.is_empty()
            && query.ctes.is_empty()
            && query.set_operation.is_none()
            && [&query.having, &query.limit, &query.offset].iter().all(|it| it.is_none());
        let Some([FromItem::Entry(only)]) = query.from.as_ref().map(|it| &it.items[..]) else {
            return Ok(0);
        };
        let table = match query.range_table.get(only.entry.wrapping_sub(1)).map(|it| &it.source) {
            Some(EntrySource::Relation(table)) if is_simple && table.sample.is_none() => {
                table.relation
            }
            _ => return Ok(0),
        };
        if !b"rfvp".contains(&get::<Class>(self.env, table)?.relkind) {
            return Ok(0);
        }
        let wanted = query
            .targets
            .iter()
            .filter(|it| !it.is_junk && columns.is_none_or(|all| all.contains(&it.number)));
        let plain = wanted.filter_map(|target| match &target.expr {
            Expr::Var(var) if var.entry == only.entry && var.levels_up == 0 && var.column > 0 => {
                Some(var.column)
            }
            _ => None,
        });
        Ok(match &plain.collect::<Vec<_>>()[..] {
            [] => DELETE & self.commands(table, None)?,
            below => self.commands(table, Some(below))?,
        })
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

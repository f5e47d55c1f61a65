//! Turns the ordered steps into entries, and leaves out those that fail with all that needs them.

mod checks;
mod database;
mod globals;
mod grants;
mod guards;
mod patterns;
mod remarks;
mod rows;
pub(crate) mod salvage;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use pgsluice_base::{Error, ErrorInternals, ErrorKind, Result, remedy};
use pgsluice_catalog::Catalog;
use pgsluice_format::Oid;

pub use self::database::SETTINGS;
pub use self::globals::globals;
pub use self::guards::raise;
pub(crate) use self::guards::{executed, only_if};
use crate::define::{Definer, Definition};
use crate::graph::{Graph, Kind, Node, Role};
use crate::model::{Model, NONE};
use crate::quote::try_list;
use crate::{Entry, Plan, Request, Section, left_out};

/// A default server has room for 6400 locks, and an entry takes a few.
const MAX_ENTRIES_IN_TRANSACTION: usize = 1000;

pub fn plan(catalog: &Arc<Catalog>, request: &Request) -> Result<Plan> {
    plan_by_catalogs(catalog, request).map_err(|error| match error.kind() {
        ErrorKind::Damaged if catalog.storage.is_salvaging() => {
            error.with_hint("`pgsluice export --format sql` needs fewer catalogs, and gives bare tables with their rows")
        }
        _ => error,
    })
}

fn plan_by_catalogs(catalog: &Arc<Catalog>, request: &Request) -> Result<Plan> {
    let mut model = Model::read(catalog)?;
    let is_salvaging = catalog.storage.is_salvaging();
    let request = &if is_salvaging { salvage::possible(&model, request) } else { request.clone() };
    let filter = patterns::resolve(&mut model, request)?;
    if is_salvaging && request.has(Section::Data) {
        let nulled = salvage::nulled_columns(&model, &Graph::build(&model, &filter)?.0)?;
        nulled.iter().for_each(|(table, column)| model.allow_nulls(*table, column));
    }
    let (graph, order) = Graph::build(&model, &filter)?;
    patterns::check_named(&model, &graph, request)?;
    let mut planner = Planner {
        model: &model,
        graph: &graph,
        request,
        plan: Plan { notes: graph.notes.clone(), ..Plan::default() },
        outcomes: HashMap::new(),
        folded: HashSet::new(),
        grants: Vec::new(),
        section: Section::PreData,
        tablespaces: BTreeSet::new(),
    };
    planner.add_database()?;
    // A view is refreshed with its owner's rights. Nothing is to change or to see the grants.
    let last = order.iter().position(|at| graph.nodes[*at].kind >= Kind::Refresh);
    let (first, last) = order.split_at(last.unwrap_or(order.len()));
    first.iter().try_for_each(|at| planner.add(*at))?;
    planner.add_foreign_grants()?;
    planner.add_grants();
    last.iter().try_for_each(|at| planner.add(*at))?;
    planner.add_grants();
    if is_salvaging {
        planner.make_attempts();
    }
    let check = if request.is_of_cluster { String::new() } else { planner.checks() };
    let entries = &planner.plan.entries;
    // No transaction may drop a subscription.
    let fits = entries.len() <= MAX_ENTRIES_IN_TRANSACTION
        && entries.iter().all(|it| it.description != "SUBSCRIPTION");
    Ok(Plan {
        check,
        is_transaction: planner.may_harm() && fits,
        keeps_partial_rows: planner.takes_what_there_is(),
        ..planner.plan
    })
}

enum Outcome {
    /// None if it has no entry of its own.
    Made(Option<usize>),
    /// With the name of what failed first.
    Failed(String),
}

impl Outcome {
    fn entry(&self) -> Option<usize> {
        if let Self::Made(entry) = self { *entry } else { None }
    }
}

struct Planner<'a> {
    model: &'a Model,
    graph: &'a Graph<'a>,
    request: &'a Request,
    plan: Plan,
    outcomes: HashMap<usize, Outcome>,
    /// The nodes that their hosts' statements have made.
    folded: HashSet<usize>,
    grants: Vec<Entry>,
    section: Section,
    tablespaces: BTreeSet<String>,
}

impl Planner<'_> {
    /// Whether the script may take the place of a live table.
    fn may_harm(&self) -> bool {
        self.request.names_tables() || self.request.cleans
    }

    /// Not in place of a live table.
    fn takes_what_there_is(&self) -> bool {
        self.model.catalog.storage.is_salvaging() && !self.request.cleans
    }

    fn is_wanted(&self, kind: Kind) -> bool {
        let request = self.request;
        let is_unwanted = request.is_schema_only
            && (kind.section() == Section::Data || kind == Kind::Refresh)
            || request.omits_privileges && kind == Kind::DefaultAcl;
        !is_unwanted && (request.sections.is_empty() || request.sections.contains(&self.section))
    }

    fn add(&mut self, at: usize) -> Result<()> {
        let node = &self.graph.nodes[at];
        self.section = self.section.max(node.kind.section());
        if !self.is_wanted(node.kind) {
            self.outcomes.insert(at, Outcome::Made(None));
            return Ok(());
        }
        let relies = matches!(node.kind, Kind::ForeignKey | Kind::Refresh);
        // A foreign key on a table that has no rows holds whatever the other has.
        let others = node.after.iter().filter(|it| relies && !self.is_rows_of(**it, node));
        let failed =
            node.needs.iter().chain(others).find_map(|need| match self.outcomes.get(need) {
                Some(Outcome::Failed(name)) => Some((*need, name.clone())),
                _ => None,
            });
        let name = self.label(node);
        let outcome = match failed {
            Some((need, cause)) => {
                let error = Error::unsupported(format_args!("it would need {cause}"));
                self.plan.left_out.extend((node.host != Some(need)).then(|| left_out(name, error)));
                Outcome::Failed(cause)
            }
            None => match self.write(at) {
                Ok(entry) => Outcome::Made(entry),
                Err(error) if error.kind() == ErrorKind::Cancelled => return Err(error),
                // An empty table would pass for the whole one.
                Err(error)
                    if node.kind == Kind::Rows
                        && self.may_harm()
                        && !self.takes_what_there_is() =>
                {
                    let way_out = error
                        .remedy()
                        .cloned()
                        .map(|own| remedy![own, "; or "])
                        .unwrap_or(remedy![""]);
                    let table = self.model.relation_name(node.oid)?;
                    return Err(error.within(name).with_hint(remedy![
                        way_out,
                        "add ",
                        (ExcludeTableData, table)
                    ]));
                }
                Err(error) => {
                    self.plan.left_out.push(left_out(name.clone(), error));
                    Outcome::Failed(name)
                }
            },
        };
        self.outcomes.insert(at, outcome);
        Ok(())
    }

    /// Whether `at` only fills the table that a foreign key is on, and not the one that it refers to.
    fn is_rows_of(&self, at: usize, key: &Node) -> bool {
        let Some(key) =
            self.model.constraints.find(key.oid).filter(|_| key.kind == Kind::ForeignKey)
        else {
            return false;
        };
        let other = &self.graph.nodes[at];
        let mut ancestors =
            std::iter::successors(Some(other.oid), |table| self.model.parents(*table).next());
        other.kind == Kind::Rows
            && !ancestors
                .by_ref()
                .take(self.model.classes.len())
                .any(|table| table == key.confrelid)
    }

    fn label(&self, node: &Node) -> String {
        let what = match node.kind {
            Kind::Rows | Kind::Refresh => "the rows of".into(),
            Kind::SequenceValue => "the value of".into(),
            Kind::OwnedBy => "the link to the column of".into(),
            Kind::Attach | Kind::LateAttach => "the link to the parent of".into(),
            kind => words_of(&format!("{kind:?}")),
        };
        let schema = self.model.schemas.find(node.schema).filter(|_| node.kind != Kind::Schema);
        format!(
            "{what} {}{}",
            schema.map(|it| format!("{}.", it.nspname)).unwrap_or_default(),
            node.name
        )
    }

    fn definer(&self) -> Definer<'_> {
        Definer {
            model: self.model,
            graph: self.graph,
            path: Default::default(),
            inline: HashMap::new(),
        }
    }

    /// With the nodes that its statement makes too.
    fn define(&self, at: usize) -> Result<(Definition, Vec<usize>)> {
        let (definition, folded, path) = self.define_once(at)?;
        if path.is_empty() || definition.create.is_empty() {
            return Ok((definition, folded));
        }
        // With other schemas on the path, their functions could pass for built-in ones.
        self.model.qualifies_built_ins.set(true);
        let again = self.define_once(at);
        self.model.qualifies_built_ins.set(false);
        let (mut definition, schemas) =
            (again?.0, try_list(path.iter().map(|it| self.model.schema_name(*it)))?);
        definition.create =
            format!("SET search_path = {schemas};\n{}SET search_path = '';\n", definition.create);
        Ok((definition, folded))
    }

    fn define_once(&self, at: usize) -> Result<(Definition, Vec<usize>, BTreeSet<Oid>)> {
        let (node, mut definer, mut folded) = (&self.graph.nodes[at], self.definer(), Vec::new());
        if node.is_in_cycle {
            return Err(Error::unsupported("it needs, through others, itself")
                .with_hint("make it by hand, in several steps"));
        }
        for part in
            self.graph.parts(at).iter().filter(|_| matches!(node.kind, Kind::Table | Kind::Type))
        {
            let it = &self.graph.nodes[*part];
            // pg_restore can take a table without its own sequence.
            let is_met = |need: &usize| {
                *need == at
                    || matches!(self.outcomes.get(need), Some(Outcome::Made(_)))
                        && self.graph.nodes[*need].host != Some(at)
            };
            // One that fails here fails again in its own turn, and is listed then.
            if it.role == node.role
                && it.needs.iter().all(is_met)
                && let Ok(Some(clause)) = definer.clause(it)
            {
                definer.inline.insert(it.oid, clause);
                folded.push(*part);
            }
        }
        let mut definition = definer.define(node)?;
        if self.folded.contains(&at) {
            (definition.create, definition.removal) = Default::default();
        }
        Ok((definition, folded, definer.path.take()))
    }

    fn write(&mut self, at: usize) -> Result<Option<usize>> {
        let node = &self.graph.nodes[at];
        let (definition, folded) = self.define(at)?;
        let mut entry = self.entry(node, &definition)?;
        let remarks = self.remarks(node, &definition)?;
        let grants = self.grants_on(node)?;
        self.folded.extend(folded);
        let index = self.plan.entries.len();
        if node.role != Role::Chosen {
            let mut body = std::mem::take(&mut entry.create);
            body.extend(
                entry
                    .owner
                    .take()
                    .map(|owner| owner.1)
                    .into_iter()
                    .chain(remarks.into_iter().map(|it| it.create)),
            );
            if node.kind == Kind::Sequence && !self.request.is_schema_only {
                let value = self
                    .graph
                    .step(Kind::SequenceValue, node.oid)
                    .map(|at| self.definer().define(&self.graph.nodes[at]));
                body.extend(value.transpose()?.map(|it| it.create));
            }
            entry.create = self.guarded(at, &definition, &(body + &grants));
            entry.drop = self.guarded_drop(at, &definition);
            // For a `SCHEMA`, pg_restore may write a statement of its own.
            entry.description =
                if node.kind == Kind::Schema { "SCHEMA IF MISSING" } else { entry.description };
            let is_empty = entry.create.is_empty();
            self.plan.entries.extend((!is_empty).then_some(entry));
            return Ok((!is_empty).then_some(index));
        }
        let made = (!entry.create.is_empty() || entry.data.is_some()).then_some(index);
        let anchor = made.or_else(|| entry.after.first().copied());
        let attached = |description, name: String, create: String| Entry {
            description,
            name,
            create,
            schema: entry.schema.clone(),
            section: entry.section,
            after: Vec::from_iter(anchor),
            ..Entry::default()
        };
        let remarks: Vec<_> =
            remarks.into_iter().map(|it| attached(it.description, it.name, it.create)).collect();
        self.grants.extend(
            (!grants.is_empty())
                .then(|| attached("ACL", format!("{} {}", definition.noun, node.name), grants)),
        );
        self.plan.entries.extend(made.map(|_| entry));
        self.plan.entries.extend(remarks);
        Ok(made)
    }

    fn entry(&mut self, node: &Node, definition: &Definition) -> Result<Entry> {
        let model = self.model;
        let entries = |nodes: &mut dyn Iterator<Item = &usize>| {
            let made = nodes.filter_map(|at| self.outcomes.get(at)?.entry());
            let mut seen = HashSet::new();
            made.filter(|entry| seen.insert(*entry)).collect::<Vec<_>>()
        };
        let relies = matches!(node.kind, Kind::ForeignKey | Kind::Refresh);
        let after = entries(&mut node.host.iter().chain(&node.needs).chain(&node.after));
        let relies_on =
            entries(&mut node.after.iter().filter(|at| relies && !self.is_rows_of(**at, node)));
        let owner = match definition.owner {
            owner if owner == NONE || self.request.omits_owners => None,
            owner => {
                let statement = format!(
                    "ALTER {} {} OWNER TO {};\n",
                    definition.noun,
                    definition.name,
                    model.role_name(owner)?
                );
                Some((model.roles.get(owner)?.rolname.clone(), statement))
            }
        };
        Ok(Entry {
            description: definition.description,
            section: self.section,
            address: node.address.unwrap_or((NONE, node.oid)),
            schema: model
                .schemas
                .find(node.schema)
                .filter(|_| node.kind != Kind::Schema)
                .map(|it| it.nspname.clone()),
            name: self.tag(node)?,
            create: definition.create.clone() + &self.routing_mark(node)?,
            drop: definition.drop_statement(self.request.if_exists),
            owner,
            tablespace: definition.tablespace.map(|oid| self.tablespace(oid)).transpose()?,
            after,
            relies_on,
            fallback: definition.fallback.clone(),
            data: self.data(node)?,
        })
    }

    fn tablespace(&mut self, oid: Oid) -> Result<String> {
        if oid == NONE || self.request.omits_tablespaces {
            return Ok(String::new());
        }
        let name = &self.model.tablespaces.get(oid)?.spcname;
        self.tablespaces.insert(name.clone());
        Ok(name.clone())
    }

    /// What `pg_restore` finds it by.
    fn tag(&self, node: &Node) -> Result<String> {
        Ok(match node.kind {
            Kind::Function => format!(
                "{}({})",
                node.name,
                self.model.type_list(&self.model.functions.get(node.oid)?.proargtypes)?
            ),
            _ => node.name.clone(),
        })
    }
}

/// `ForeignKey` is "foreign key".
fn words_of(name: &str) -> String {
    let spaced = name.chars().flat_map(|letter| {
        letter.is_uppercase().then_some(' ').into_iter().chain(letter.to_lowercase())
    });
    spaced.skip(1).collect()
}

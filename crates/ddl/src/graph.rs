//! A database's objects as the steps that make them, with what each step needs.
//!
//! A default, a check or a partition's place is a step of its own, so that none of them can tie two
//! objects in a cycle, and none that fails takes its table along.

mod edges;
mod nodes;
mod order;
mod selection;

use std::collections::HashMap;

use pgsluice_base::Result;
use pgsluice_format::Oid;

pub(crate) use self::selection::Filter;
use crate::Section;
use crate::model::Model;

/// In the order in which they are made, as far as their needs allow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[rustfmt::skip]
pub(crate) enum Kind {
    Schema, Language, Collation, Transform, Extension, ShellType, Type, Cast, Function, AccessMethod, Operator,
    OperatorFamily, OperatorClass, FamilyOperator, FamilyFunction, Conversion, SearchParser, SearchTemplate,
    SearchDictionary, SearchConfiguration, ForeignWrapper, ForeignServer, UserMapping, DomainCheck, Sequence, Table,
    Identity, OwnedBy, Default, Check, Attach, View, ViewQuery, FunctionBody,

    Rows, SequenceValue, LargeObject, LargeObjectBytes,

    Key, Index, IndexAttach, UnprovenCheck, LateAttach, Statistics, Rule, Trigger, ForeignKey, RowSecurity, Policy,
    Publication, PublishedTable, PublishedSchema, Subscription, Refresh, DefaultAcl, EventTrigger,
}

impl Kind {
    pub(crate) fn section(self) -> Section {
        match self {
            _ if self < Self::Rows => Section::PreData,
            _ if self < Self::Key => Section::Data,
            _ => Section::PostData,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Out,
    Chosen,
    /// Something chosen needs it. It is made only where it is missing.
    Needed,
    /// It ties something chosen to something that may be missing. It is made where it can be.
    Tentative,
}

/// A catalog's OID, and that of a row in it.
pub(crate) type Address = (Oid, Oid);

pub(crate) struct Node {
    pub(crate) kind: Kind,
    pub(crate) oid: Oid,
    /// None for a step that changes an object, and makes none.
    pub(crate) address: Option<Address>,
    pub(crate) schema: Oid,
    pub(crate) name: String,
    /// What it is a part of. That comes before it among the nodes.
    pub(crate) host: Option<usize>,
    pub(crate) needs: Vec<usize>,
    /// Of those, the ones that only a view's query needs.
    query_needs: Vec<usize>,
    /// These come first if they come at all.
    pub(crate) after: Vec<usize>,
    pub(crate) role: Role,
    pub(crate) is_in_cycle: bool,
}

pub(crate) struct Graph<'a> {
    model: &'a Model,
    pub(crate) nodes: Vec<Node>,
    by_step: HashMap<(Kind, Oid), usize>,
    by_address: HashMap<Address, usize>,
    /// From each object that another's statement makes along with it, to that other.
    absorbed: HashMap<Address, Address>,
    /// For each node, those whose host it is.
    parts: Vec<Vec<usize>>,
    pub(crate) notes: Vec<String>,
}

impl<'a> Graph<'a> {
    /// With the nodes that are to be made, in their order.
    pub(crate) fn build(model: &'a Model, filter: &Filter) -> Result<(Self, Vec<usize>)> {
        let mut graph = Self {
            model,
            nodes: Vec::new(),
            by_step: HashMap::new(),
            by_address: HashMap::new(),
            absorbed: HashMap::new(),
            parts: Vec::new(),
            notes: Vec::new(),
        };
        graph.add_nodes()?;
        graph.add_edges()?;
        graph.select(filter);
        let order = graph.order();
        Ok((graph, order))
    }

    pub(crate) fn step(&self, kind: Kind, oid: Oid) -> Option<usize> {
        self.by_step.get(&(kind, oid)).copied()
    }

    pub(crate) fn parts(&self, host: usize) -> &[usize] {
        &self.parts[host]
    }

    pub(crate) fn is_chosen(&self, table: Oid) -> bool {
        self.step(Kind::Table, table).is_some_and(|at| self.nodes[at].role == Role::Chosen)
    }

    /// The node that makes an object. None for one that every database has.
    pub(crate) fn maker(&self, address: Address) -> Option<usize> {
        const MAX_STEPS: usize = 16;
        let owners =
            std::iter::successors(Some(address), |address| self.absorbed.get(address).copied());
        owners.take(MAX_STEPS).find_map(|address| self.by_address.get(&address).copied())
    }

    fn push(
        &mut self,
        kind: Kind,
        oid: Oid,
        (schema, name): (Oid, String),
        host: Option<usize>,
    ) -> usize {
        let at = self.nodes.len();
        self.by_step.insert((kind, oid), at);
        self.parts.push(Vec::new());
        host.into_iter().for_each(|host| self.parts[host].push(at));
        self.nodes.push(Node {
            kind,
            oid,
            address: None,
            schema,
            name,
            host,
            needs: Vec::from_iter(host),
            query_needs: Vec::new(),
            after: Vec::new(),
            role: Role::Out,
            is_in_cycle: false,
        });
        at
    }

    /// A step that changes its host, and has its name.
    fn push_step(&mut self, kind: Kind, oid: Oid, host: usize) -> usize {
        let name = (self.nodes[host].schema, self.nodes[host].name.clone());
        self.push(kind, oid, name, Some(host))
    }
}

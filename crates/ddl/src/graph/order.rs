//! Puts the steps in an order in which each comes after all that it needs.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use pgsluice_catalog::records::{Collation, Record, Type};

use super::{Graph, Kind, Node, Role};

impl Graph<'_> {
    pub(super) fn order(&mut self) -> Vec<usize> {
        self.split_late_views();
        loop {
            let order = self.sorted();
            let mut is_left: Vec<_> =
                self.nodes.iter().map(|node| node.role != Role::Out).collect();
            order.iter().for_each(|at| is_left[*at] = false);
            let cycles = self.cycles(&is_left);
            if cycles.is_empty() {
                return order;
            }
            cycles.iter().for_each(|cycle| self.break_cycle(cycle));
        }
    }

    fn before(&self, at: usize) -> impl Iterator<Item = usize> {
        let node = &self.nodes[at];
        node.needs
            .iter()
            .chain(&node.after)
            .copied()
            .filter(|other| self.nodes[*other].role != Role::Out)
    }

    /// Without those that are in a cycle or wait for one.
    fn sorted(&self) -> Vec<usize> {
        let key = |at: usize| {
            let node = &self.nodes[at];
            let schema = self.model.schemas.find(node.schema).map(|it| it.nspname.as_str());
            Reverse((node.kind, schema, node.name.as_str(), node.oid, at))
        };
        let wanted = (0..self.nodes.len()).filter(|at| self.nodes[*at].role != Role::Out);
        let (mut waits, mut followers) =
            (vec![0; self.nodes.len()], vec![Vec::new(); self.nodes.len()]);
        for at in wanted.clone() {
            self.before(at).for_each(|other| followers[other].push(at));
            waits[at] = self.before(at).count();
        }
        let mut ready: BinaryHeap<_> = wanted.filter(|at| waits[*at] == 0).map(key).collect();
        let mut order = Vec::new();
        while let Some(Reverse((.., at))) = ready.pop() {
            order.push(at);
            for follower in &followers[at] {
                waits[*follower] -= 1;
                ready.extend((waits[*follower] == 0).then(|| key(*follower)));
            }
        }
        order
    }

    /// Some cycles that share no node. In each, a node waits for the next.
    fn cycles(&self, is_left: &[bool]) -> Vec<Vec<usize>> {
        let (mut cycles, mut walked_from) = (Vec::new(), HashMap::new());
        for start in (0..is_left.len()).filter(|at| is_left[*at]) {
            let (mut walk, mut at) = (Vec::new(), start);
            while !walked_from.contains_key(&at) {
                walked_from.insert(at, (start, walk.len()));
                walk.push(at);
                at = self
                    .before(at)
                    .find(|other| is_left[*other])
                    .expect("it would have been sorted");
            }
            if walked_from[&at].0 == start {
                cycles.push(walk.split_off(walked_from[&at].1));
            }
        }
        cycles
    }

    fn break_cycle(&mut self, cycle: &[usize]) {
        let mut edges = cycle.iter().copied().zip(cycle.iter().copied().cycle().skip(1));
        if let Some((view, _)) = edges.clone().find(|(at, next)| {
            self.nodes[*at].query_needs.contains(next) && self.is_plain_view(*at)
        }) {
            self.split_view(view);
        } else if let Some((function, _)) =
            edges.clone().find(|(at, next)| self.body_needs(*at).contains(next))
        {
            self.split(function, Kind::FunctionBody, self.body_needs(function));
        } else if let Some((at, next)) =
            edges.find(|(at, next)| !self.nodes[*at].needs.contains(next))
        {
            self.nodes[at].after.retain(|other| *other != next);
            if self.nodes[at].kind == Kind::Rows && self.nodes[next].kind == Kind::Rows {
                let [one, other] = [at, next]
                    .map(|at| self.model.relation_name(self.nodes[at].oid).unwrap_or_default());
                self.notes.push(format!("{one} and {other} refer to each other, so their rows may load only with those foreign keys dropped"));
            }
        } else {
            let node = &mut self.nodes[cycle[0]];
            (node.is_in_cycle, node.needs, node.after) = (true, Vec::new(), Vec::new());
        }
    }

    fn is_plain_view(&self, at: usize) -> bool {
        self.model.classes.find(self.nodes[at].oid).is_some_and(|it| it.relkind == b'v')
    }

    /// A view that groups by a primary key waits for that. What is made of its rows must not.
    fn split_late_views(&mut self) {
        let kind_of = |at: &usize| self.nodes[*at].kind;
        let is_early = |node: &&Node| {
            matches!(node.kind, Kind::Table | Kind::Type | Kind::Function)
                && node.role == Role::Chosen
        };
        let is_at_stake = self
            .nodes
            .iter()
            .filter(is_early)
            .any(|node| node.needs.iter().any(|it| kind_of(it) == Kind::View));
        let is_late = |at: &usize| {
            self.nodes[*at].role == Role::Chosen
                && self.nodes[*at].query_needs.iter().any(|it| kind_of(it) == Kind::Key)
        };
        let late: Vec<_> = (0..self.nodes.len())
            .filter(|at| is_at_stake && is_late(at) && self.is_plain_view(*at))
            .collect();
        late.into_iter().for_each(|view| self.split_view(view));
    }

    /// The view is first made with its columns alone.
    fn split_view(&mut self, view: usize) {
        let types = self
            .model
            .columns(self.nodes[view].oid)
            .flat_map(|it| [(Type::CLASS, it.atttypid), (Collation::CLASS, it.attcollation)]);
        let of_columns: Vec<_> = types.filter_map(|address| self.maker(address)).collect();
        let mut moved = std::mem::take(&mut self.nodes[view].query_needs);
        moved.retain(|need| !of_columns.contains(need));
        self.split(view, Kind::ViewQuery, moved);
    }

    /// What a function needs only for a body that is stored as a tree.
    fn body_needs(&self, at: usize) -> Vec<usize> {
        let node = &self.nodes[at];
        let Some(function) = self
            .model
            .functions
            .find(node.oid)
            .filter(|it| node.kind == Kind::Function && it.prosqlbody.is_some())
        else {
            return Vec::new();
        };
        let types = function
            .proargtypes
            .iter()
            .chain(&function.proallargtypes)
            .chain([&function.prorettype]);
        let of_signature: Vec<_> = types.filter_map(|ty| self.maker((Type::CLASS, *ty))).collect();
        let is_used = |need: &usize| {
            matches!(
                self.nodes[*need].kind,
                Kind::Function | Kind::Table | Kind::View | Kind::Key | Kind::Operator
            )
        };
        node.needs
            .iter()
            .copied()
            .filter(|need| is_used(need) && !of_signature.contains(need))
            .collect()
    }

    /// Leaves these needs to a second step.
    fn split(&mut self, at: usize, kind: Kind, moved: Vec<usize>) {
        let step = self.push_step(kind, self.nodes[at].oid, at);
        self.nodes[at].needs.retain(|need| !moved.contains(need));
        self.nodes[step].needs.extend(moved);
        self.nodes[step].role = self.nodes[at].role;
    }
}

//! Relational steps.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, OnceLock};

use pgsluice_datum::SortOrder;
use pgsluice_format::Oid;
use pgsluice_tree::with_stack;

use crate::window::Window;
use crate::{Aggregate, Column, ColumnSet, Kind, Scalar, SubqueryUse};

/// Rows, and what is taken from each.
#[derive(Clone)]
pub struct Plan {
    pub rel: Rel,
    pub outputs: Vec<Scalar>,
}

#[derive(Clone, Default)]
pub enum Rel {
    /// One row with no columns.
    #[default]
    One,
    Scan(Box<Scan>),
    Filter {
        input: Box<Rel>,
        conditions: Vec<Scalar>,
    },
    Extend {
        input: Box<Rel>,
        values: Vec<(Column, Scalar)>,
    },
    /// Each row once for each list of values. Over `One` it is `VALUES`.
    Expand {
        input: Box<Rel>,
        columns: Vec<Column>,
        rows: Vec<Vec<Scalar>>,
    },
    /// Each row once for each row of the longest of the sets.
    Unnest {
        input: Box<Rel>,
        calls: Vec<SetCall>,
        ordinality: Option<Column>,
    },
    Join {
        kind: JoinKind,
        left: Box<Rel>,
        right: Box<Rel>,
        conditions: Vec<Scalar>,
    },
    /// Each row with the rows of a subquery over its columns.
    Lateral {
        input: Box<Rel>,
        subquery: Arc<Subquery>,
        columns: Vec<Column>,
        is_outer: bool,
    },
    /// It has only these columns. A key may keep the number of the column that it is.
    Aggregate {
        input: Box<Rel>,
        keys: Vec<(Column, Scalar)>,
        aggregates: Vec<(Column, Aggregate)>,
    },
    Window {
        input: Box<Rel>,
        window: Arc<Window>,
    },
    Sort {
        input: Box<Rel>,
        keys: Vec<SortKey>,
    },
    /// Neither uses the input's columns.
    Limit {
        input: Box<Rel>,
        offset: Option<Scalar>,
        count: Option<Scalar>,
    },
    Union {
        inputs: Vec<Plan>,
        columns: Vec<Column>,
    },
    /// `next` reads the rows of the round before it, whose number it gets as `round`.
    Recursive {
        first: Box<Plan>,
        next: Arc<Subquery>,
        round: Column,
        columns: Vec<Column>,
        is_distinct: bool,
    },
    LastRound {
        round: Column,
        columns: Vec<Column>,
    },
    /// The rows of a `WITH` query, made once however often they are read.
    Shared {
        cte: Arc<Cte>,
        columns: Vec<Column>,
    },
}

#[derive(Clone)]
pub struct Scan {
    pub relation: Oid,
    pub has_children: bool,
    /// Each with its `attnum`.
    pub columns: Vec<(Column, i16)>,
}

/// The last two give the left side's rows alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinKind {
    Inner,
    Left,
    Full,
    Semi,
    Anti,
}

#[derive(Clone)]
pub struct SetCall {
    /// Any but a set-returning call gives one row.
    pub call: Scalar,
    pub column: Column,
}

#[derive(Clone, PartialEq)]
pub struct SortKey {
    pub value: Scalar,
    pub order: SortOrder,
}

pub struct Subquery {
    pub plan: Plan,
    pub parameters: Vec<Column>,
    pub is_volatile: bool,
    /// Kept by whoever runs it: for each of the optimiser's modes.
    pub optimized: [OnceLock<Plan>; 3],
}

pub struct Cte {
    pub subquery: Arc<Subquery>,
    pub(crate) reads: AtomicUsize,
    pub(crate) is_materialized: bool,
}

impl Subquery {
    pub fn new(plan: Plan) -> Arc<Self> {
        let (parameters, mut is_volatile) = (plan.free_columns(), false);
        plan.visit_scalars(&mut |scalar| is_volatile |= scalar.is_volatile);
        plan.rel
            .visit(&mut |rel| is_volatile |= rel.own_subquery().is_some_and(|it| it.is_volatile));
        Arc::new(Self { plan, parameters, is_volatile, optimized: Default::default() })
    }

    /// The same rows, of which other things are taken.
    pub fn with_outputs(&self, outputs: Vec<Scalar>) -> Arc<Self> {
        Self::new(Plan { rel: self.plan.rel.clone(), outputs })
    }

    pub(crate) fn used_as(
        self: Arc<Self>,
        usage: SubqueryUse,
        ty: pgsluice_datum::Ty,
        test: Option<Scalar>,
    ) -> Scalar {
        let args = self.parameters.iter().map(Column::scalar).chain(test).collect();
        let first = self.plan.outputs.first().filter(|_| ty.typcollation != Oid(0));
        let collation = first.map_or(ty.typcollation, |it| it.collation);
        let modifier =
            self.plan.outputs.first().filter(|it| it.ty == ty).map_or(-1, |it| it.modifier);
        Scalar::new(Kind::Subquery(self, usage), ty, args)
            .changed(|node| (node.collation, node.modifier) = (collation, modifier))
    }
}

impl Plan {
    pub fn visit_scalars(&self, see: &mut dyn FnMut(&Scalar)) {
        self.outputs.iter().for_each(&mut *see);
        self.rel.visit(&mut |rel| rel.own_scalars().into_iter().for_each(&mut *see));
    }

    /// Those that it uses and does not make.
    pub fn free_columns(&self) -> Vec<Column> {
        let mut used = BTreeMap::new();
        self.visit_scalars(&mut |scalar| {
            scalar.visit_columns(&mut |it| _ = used.entry(it.id).or_insert_with(|| it.clone()))
        });
        self.rel.visit(&mut |rel| {
            let round = if let Rel::LastRound { round, .. } = rel { Some(round) } else { None };
            let parameters = rel.own_subquery().into_iter().flat_map(|it| &it.parameters);
            used.extend(parameters.chain(round).map(|it| (it.id, it.clone())));
        });
        self.rel.visit(&mut |rel| {
            let passed_on = |id| matches!(rel, Rel::Aggregate { keys, .. } if keys.iter().any(|(_, key)| key.as_column().is_some_and(|it| it.id == id)));
            rel.own_columns().iter().filter(|it| !passed_on(it.id)).for_each(|it| _ = used.remove(&it.id));
            if let Rel::Recursive { round, .. } = rel {
                used.remove(&round.id);
            }
        });
        used.into_values().collect()
    }

    /// The same rows, with columns that hold the outputs.
    pub(crate) fn into_columns(self, name: impl Fn(usize) -> String) -> (Rel, Vec<Column>) {
        let (mut values, mut own) = (Vec::new(), None);
        let mut column = |(index, output): (usize, Scalar)| match &output.kind {
            // One of an outer query would not turn null under an outer join, and one that comes twice
            // could not be grouped by apart.
            Kind::Column(column)
                if column.collation == output.collation
                    && own.get_or_insert_with(|| self.rel.columns()).remove(&column.id) =>
            {
                column.clone()
            }
            _ => {
                let column = Column::like(&name(index), &output);
                values.push((column.clone(), output));
                column
            }
        };
        let columns = self.outputs.into_iter().enumerate().map(&mut column).collect();
        (self.rel.extended(values), columns)
    }
}

impl Rel {
    pub fn inputs(&self) -> Vec<&Self> {
        match self {
            Self::One | Self::Scan(_) | Self::LastRound { .. } | Self::Shared { .. } => Vec::new(),
            Self::Filter { input, .. }
            | Self::Extend { input, .. }
            | Self::Expand { input, .. }
            | Self::Unnest { input, .. }
            | Self::Lateral { input, .. }
            | Self::Aggregate { input, .. }
            | Self::Window { input, .. }
            | Self::Sort { input, .. }
            | Self::Limit { input, .. } => vec![input],
            Self::Join { left, right, .. } => vec![left, right],
            Self::Union { inputs, .. } => inputs.iter().map(|it| &it.rel).collect(),
            Self::Recursive { first, .. } => vec![&first.rel],
        }
    }

    /// It and all below it, but not its subqueries.
    pub fn visit<'a>(&'a self, see: &mut dyn FnMut(&'a Self)) {
        let mut waiting = vec![self];
        while let Some(rel) = waiting.pop() {
            see(rel);
            waiting.extend(rel.inputs());
        }
    }

    pub fn own_subquery(&self) -> Option<&Arc<Subquery>> {
        match self {
            Self::Lateral { subquery, .. } | Self::Recursive { next: subquery, .. } => {
                Some(subquery)
            }
            Self::Shared { cte, .. } => Some(&cte.subquery),
            _ => None,
        }
    }

    pub fn own_scalars(&self) -> Vec<&Scalar> {
        match self {
            Self::One
            | Self::Scan(_)
            | Self::Lateral { .. }
            | Self::LastRound { .. }
            | Self::Shared { .. } => Vec::new(),
            Self::Filter { conditions, .. } | Self::Join { conditions, .. } => {
                conditions.iter().collect()
            }
            Self::Extend { values, .. } => values.iter().map(|(_, value)| value).collect(),
            Self::Expand { rows, .. } => rows.iter().flatten().collect(),
            Self::Unnest { calls, .. } => calls.iter().map(|it| &it.call).collect(),
            Self::Aggregate { keys, aggregates, .. } => keys
                .iter()
                .map(|(_, key)| key)
                .chain(aggregates.iter().flat_map(|(_, it)| it.scalars()))
                .collect(),
            Self::Window { window, .. } => window.scalars().collect(),
            Self::Sort { keys, .. } => keys.iter().map(|key| &key.value).collect(),
            Self::Limit { offset, count, .. } => offset.iter().chain(count).collect(),
            Self::Union { inputs, .. } => inputs.iter().flat_map(|it| &it.outputs).collect(),
            Self::Recursive { first, .. } => first.outputs.iter().collect(),
        }
    }

    /// Those that this step adds.
    pub fn own_columns(&self) -> Vec<&Column> {
        match self {
            Self::One
            | Self::Filter { .. }
            | Self::Join { .. }
            | Self::Sort { .. }
            | Self::Limit { .. } => Vec::new(),
            Self::Scan(scan) => scan.columns.iter().map(|(column, _)| column).collect(),
            Self::Extend { values, .. } => values.iter().map(|(column, _)| column).collect(),
            Self::Unnest { calls, ordinality, .. } => {
                calls.iter().map(|it| &it.column).chain(ordinality).collect()
            }
            Self::Aggregate { keys, aggregates, .. } => {
                keys.iter().map(|it| &it.0).chain(aggregates.iter().map(|it| &it.0)).collect()
            }
            Self::Window { window, .. } => window.calls.iter().map(|(column, _)| column).collect(),
            Self::Expand { columns, .. }
            | Self::Lateral { columns, .. }
            | Self::Union { columns, .. }
            | Self::Recursive { columns, .. }
            | Self::LastRound { columns, .. }
            | Self::Shared { columns, .. } => columns.iter().collect(),
        }
    }

    /// All that it gives.
    pub fn columns(&self) -> ColumnSet {
        let mut set = ColumnSet::new();
        self.add_columns_to(&mut set);
        set
    }

    fn add_columns_to(&self, set: &mut ColumnSet) {
        set.extend(self.own_columns().iter().map(|column| column.id));
        with_stack(|| match self {
            Self::Aggregate { .. } | Self::Union { .. } | Self::Recursive { .. } => {}
            Self::Join { kind: JoinKind::Semi | JoinKind::Anti, left, .. } => {
                left.add_columns_to(set)
            }
            _ => self.inputs().iter().for_each(|input| input.add_columns_to(set)),
        });
    }

    pub fn filtered(self, mut conditions: Vec<Scalar>) -> Self {
        match self {
            _ if conditions.is_empty() => self,
            Self::Filter { input, conditions: mut earlier } => {
                earlier.append(&mut conditions);
                Self::Filter { input, conditions: earlier }
            }
            _ => Self::Filter { input: self.into(), conditions },
        }
    }

    pub fn extended(self, values: Vec<(Column, Scalar)>) -> Self {
        if values.is_empty() { self } else { Self::Extend { input: self.into(), values } }
    }

    pub(crate) fn sorted(self, keys: Vec<SortKey>) -> Self {
        if keys.is_empty() { self } else { Self::Sort { input: self.into(), keys } }
    }

    pub(crate) fn joined(self, kind: JoinKind, right: Self, conditions: Vec<Scalar>) -> Self {
        match self {
            Self::One if kind == JoinKind::Inner => right.filtered(conditions),
            _ => Self::Join { kind, left: self.into(), right: right.into(), conditions },
        }
    }
}

//! Queries as they are written.

use pgsluice_tree::{Alias, GroupingSetKind, JoinKind, Materialize, SetOperator};

use super::{Expr, JsonTable, Name, TypeName, Window};

#[derive(Clone, Debug, PartialEq)]
pub struct Select {
    pub with: Option<With>,
    pub body: Body,
    pub order: Vec<SortBy>,
    pub offset: Option<Expr>,
    pub limit: Option<Expr>,
    pub has_ties: bool,
    /// As `FOR UPDATE`.
    pub lock: Option<&'static str>,
    pub at: usize,
}

impl Select {
    pub(crate) fn new(body: Body, at: usize) -> Self {
        let (with, order, offset, limit, lock) = (None, Vec::new(), None, None, None);
        Self { with, body, order, offset, limit, has_ties: false, lock, at }
    }

    pub(crate) fn of(targets: Vec<Expr>, from: FromItem, at: usize) -> Self {
        let targets = targets.into_iter().map(|expr| Target { expr, name: None }).collect();
        let simple = Simple { targets, from: vec![from], ..Simple::default() };
        Self::new(Body::Simple(Box::new(simple)), at)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Body {
    Simple(Box<Simple>),
    Values(Vec<Vec<Expr>>),
    SetOperation(Box<SetOperation>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct SetOperation {
    pub operator: SetOperator,
    pub is_all: bool,
    pub left: Select,
    pub right: Select,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Simple {
    /// It is empty without `ON`.
    pub distinct: Option<Vec<Expr>>,
    pub targets: Vec<Target>,
    pub from: Vec<FromItem>,
    pub condition: Option<Expr>,
    pub group: Vec<GroupItem>,
    pub has_distinct_groups: bool,
    pub having: Option<Expr>,
    pub windows: Vec<Window>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub expr: Expr,
    pub name: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum GroupItem {
    Expr(Expr),
    Set { kind: GroupingSetKind, items: Vec<GroupItem>, at: usize },
}

#[derive(Clone, Debug, PartialEq)]
pub struct SortBy {
    pub expr: Expr,
    pub order: SortOrder,
    pub has_nulls_first: Option<bool>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SortOrder {
    Ascending,
    Descending,
    Using(Name),
}

#[derive(Clone, Debug, PartialEq)]
pub struct With {
    pub is_recursive: bool,
    pub ctes: Vec<Cte>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Cte {
    pub name: String,
    pub columns: Vec<String>,
    pub materialize: Materialize,
    pub query: Select,
    pub search: Option<pgsluice_tree::CteSearchClause>,
    pub cycle: Option<Cycle>,
    pub at: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Cycle {
    pub columns: Vec<String>,
    pub mark: String,
    pub marked: Expr,
    pub unmarked: Expr,
    pub path: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FromItem {
    pub source: Source,
    pub alias: Option<Alias>,
    pub is_lateral: bool,
    pub at: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Relation {
        name: Name,
        has_children: bool,
        sample: Option<Box<Sample>>,
    },
    /// The table of a `COPY`, and the columns that it lists.
    Copied {
        name: Name,
        listed: Vec<String>,
    },
    Subquery(Box<Select>),
    Functions(Functions),
    Join(Box<Join>),
    JsonTable(Box<JsonTable>),
    XmlTable,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    pub method: Name,
    pub args: Vec<Expr>,
    pub seed: Option<Expr>,
    pub at: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Functions {
    pub calls: Vec<(Expr, Vec<ColumnDefinition>)>,
    /// Those that follow the alias.
    pub columns: Vec<ColumnDefinition>,
    pub is_rows_from: bool,
    pub has_ordinality: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ColumnDefinition {
    pub name: String,
    pub ty: TypeName,
    pub collation: Option<Name>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Join {
    pub kind: JoinKind,
    pub left: FromItem,
    pub right: FromItem,
    pub condition: JoinCondition,
}

#[derive(Clone, Debug, PartialEq)]
pub enum JoinCondition {
    Cross,
    Natural,
    Using { columns: Vec<String>, alias: Option<String> },
    On(Expr),
}

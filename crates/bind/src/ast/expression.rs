//! Expressions and type names as they are written.

use pgsluice_tree::{
    BooleanTestKind, Extreme, NullTestKind, SqlValueKind, SubLinkKind, with_stack,
};

use super::{Json, Select, SortBy};

/// The parts of a name with dots.
pub type Name = Vec<String>;

/// Two are equal wherever they stand.
#[derive(Debug)]
pub struct Expr {
    pub kind: Box<ExprKind>,
    pub at: usize,
}

impl Clone for Expr {
    fn clone(&self) -> Self {
        Self { kind: with_stack(|| self.kind.clone()), at: self.at }
    }
}

impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        with_stack(|| self.kind == other.kind)
    }
}

impl Expr {
    pub(crate) fn new(kind: ExprKind, at: usize) -> Self {
        Self { kind: Box::new(kind), at }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    Null,
    Bool(bool),
    Integer(i32),
    /// Any other number, in decimal or with its prefix.
    Number(String),
    String(String),
    /// It begins with `b` or `x`.
    Bits(String),
    Param(u32),
    Column(Name),
    /// All columns of what is named, or of everything.
    Star(Name),
    Indirection {
        arg: Expr,
        steps: Vec<Step>,
    },
    Operator {
        name: Name,
        left: Option<Expr>,
        right: Expr,
    },
    /// `ANY` or `ALL` of an array.
    Quantified {
        name: Name,
        is_any: bool,
        left: Expr,
        right: Expr,
    },
    Distinct {
        is_negated: bool,
        left: Expr,
        right: Expr,
    },
    NullIf(Expr, Expr),
    In {
        is_negated: bool,
        arg: Expr,
        list: Vec<Expr>,
    },
    Between {
        is_negated: bool,
        is_symmetric: bool,
        arg: Expr,
        low: Expr,
        high: Expr,
    },
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Not(Expr),
    Call(Call),
    Cast {
        arg: Expr,
        ty: TypeName,
    },
    Collate {
        arg: Expr,
        name: Name,
    },
    /// The test is what stands to its left, and an operator.
    SubLink {
        kind: SubLinkKind,
        test: Option<(Expr, Name)>,
        query: Box<Select>,
    },
    Case {
        arg: Option<Expr>,
        arms: Vec<(Expr, Expr)>,
        otherwise: Option<Expr>,
    },
    Array(Vec<Expr>),
    Row {
        args: Vec<Expr>,
        is_explicit: bool,
    },
    Coalesce(Vec<Expr>),
    MinMax(Extreme, Vec<Expr>),
    /// With its precision.
    SqlValue(SqlValueKind, Option<i32>),
    NullTest(Expr, NullTestKind),
    BooleanTest(Expr, BooleanTestKind),
    Grouping(Vec<Expr>),
    Default,
    MergeAction,
    /// Only its keyword is kept.
    Xml(String),
    Json(Box<Json>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Field(String),
    Star,
    Index(Expr),
    Slice(Option<Expr>, Option<Expr>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Call {
    pub name: Name,
    pub args: Vec<Argument>,
    pub order: Vec<SortBy>,
    pub filter: Option<Expr>,
    pub over: Option<Box<Window>>,
    pub is_star: bool,
    pub is_distinct: bool,
    pub is_variadic: bool,
    pub is_within_group: bool,
    /// It was written in a syntax of its own, as `EXTRACT` is.
    pub is_sql_syntax: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Argument {
    pub name: Option<String>,
    pub value: Expr,
}

impl From<Expr> for Argument {
    fn from(value: Expr) -> Self {
        Self { name: None, value }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Window {
    /// What a `WINDOW` clause defines, or what `OVER` names without parentheses.
    pub name: Option<String>,
    pub base: Option<String>,
    pub partition: Vec<Expr>,
    pub order: Vec<SortBy>,
    /// The bits in [`pgsluice_tree::frame`].
    pub frame: u32,
    pub start: Option<Expr>,
    pub end: Option<Expr>,
    pub at: usize,
}

#[derive(Clone, Debug)]
pub struct TypeName {
    pub name: Name,
    pub modifiers: Vec<Expr>,
    pub is_array: bool,
    pub is_set: bool,
    pub at: usize,
}

impl PartialEq for TypeName {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, &self.modifiers, self.is_array)
            == (&other.name, &other.modifiers, other.is_array)
    }
}

/// The bits of an interval's first modifier.
pub(crate) mod interval_fields {
    pub const MONTH: i32 = 1 << 1;
    pub const YEAR: i32 = 1 << 2;
    pub const DAY: i32 = 1 << 3;
    pub const HOUR: i32 = 1 << 10;
    pub const MINUTE: i32 = 1 << 11;
    pub const SECOND: i32 = 1 << 12;
    pub const ALL: i32 = 0x7FFF;
}

impl Call {
    pub(crate) fn function_name(&self, version: pgsluice_format::Version) -> &str {
        match self.name.last().map_or("", String::as_str) {
            "extract" if self.is_sql_syntax && !version.has_extract_function() => "date_part",
            "similar_to_escape" if self.name.len() == 2 && !version.has_similar_to_escape() => {
                "similar_escape"
            }
            name => name,
        }
    }
}

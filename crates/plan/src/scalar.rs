//! Expressions. Each has its type and its collation.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use pgsluice_base::{Error, Result};
use pgsluice_datum::{Body, Call, Datum, Env, Purpose, Site, Strategy, Ty};
use pgsluice_format::Oid;
use pgsluice_format::catalog::DEFAULT_COLLATION;
use pgsluice_tree::with_stack;
use rustc_hash::FxHashSet;

use crate::Subquery;

/// Below this they are bound within one expression, and numbered by how deep they lie.
const FIRST_COLUMN_ID: u64 = 1 << 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ColumnId(pub(crate) u64);

pub type ColumnSet = BTreeSet<ColumnId>;

#[derive(Clone, Debug)]
pub struct Column {
    pub id: ColumnId,
    /// For plans that are shown.
    pub name: Arc<str>,
    pub ty: Ty,
    pub modifier: i32,
    pub collation: Oid,
}

impl Column {
    pub fn new(name: &str, ty: Ty, modifier: i32, collation: Oid) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(FIRST_COLUMN_ID);
        Self {
            id: ColumnId(NEXT.fetch_add(1, Ordering::Relaxed)),
            name: name.into(),
            ty,
            modifier,
            collation,
        }
    }

    pub fn plain(name: &str, ty: Ty) -> Self {
        let collation = ty.typcollation;
        Self::new(name, ty, -1, collation)
    }

    /// A new one, to hold that value.
    pub fn like(name: &str, value: &Scalar) -> Self {
        Self::new(name, value.ty.clone(), value.modifier, value.collation)
    }

    pub fn scalar(&self) -> Scalar {
        Scalar::new(Kind::Column(self.clone()), self.ty.clone(), Vec::new())
            .changed(|node| (node.modifier, node.collation) = (self.modifier, self.collation))
    }
}

impl PartialEq for Column {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

/// A function at one place in a statement.
pub struct Callee {
    /// The kernel's. Two of one name, type and arguments give the same.
    pub name: String,
    pub body: Body,
    pub site: Site,
    pub is_strict: bool,
    pub is_volatile: bool,
}

/// The constants of an `IN`.
pub struct List {
    /// Without nulls. Integers are in order.
    pub values: Vec<Datum>,
    pub keys: FxHashSet<Vec<u8>>,
    pub has_null: bool,
    pub collation: Oid,
}

impl List {
    pub(crate) fn new(env: &Env, ty: &Ty, collation: Oid, mut values: Vec<Datum>) -> Result<Self> {
        let has_null = values.iter().any(Datum::is_null);
        values.retain(|value| !value.is_null());
        values.sort_by_key(|value| if let Datum::Int(number) = value { *number } else { 0 });
        let keys = values
            .iter()
            .map(|value| env.key(ty, collation, Purpose::Equality, value))
            .collect::<Result<_>>()?;
        Ok(Self { values, keys, has_null, collation })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum SubqueryUse {
    Exists,
    /// Of its only row.
    Value,
    /// Of its first row, as a function's.
    FirstValue,
    /// It stands for a function that returns a set.
    Set,
    /// Its values as an array.
    Array,
    /// The last argument is a test, which knows each row by these columns.
    Any(Vec<Column>),
}

#[derive(Clone)]
pub enum Kind {
    Const(Datum),
    Column(Column),
    Call(Arc<Callee>),
    /// By keys, under a collation. Both are of one type, or both integers, floats or texts.
    Compare(Strategy, Oid),
    And,
    Or,
    Not,
    IsNull,
    In(Arc<List>),
    /// Conditions and results in turn, then what is left.
    Case,
    Coalesce,
    /// The same datum, of another type.
    Relabel,
    /// The second argument knows the first as this column.
    Let(Column),
    /// Whether the second argument holds for any element of the first, which it knows as this column.
    AnyElement(Column),
    /// Likewise, the array of what it gives for each.
    EachElement(Column),
    /// The arguments are the values of its parameters.
    Subquery(Arc<Subquery>, SubqueryUse),
}

impl PartialEq for Kind {
    fn eq(&self, other: &Self) -> bool {
        use Kind::*;
        match (self, other) {
            (Const(a), Const(b)) => a == b,
            (Column(a), Column(b))
            | (Let(a), Let(b))
            | (AnyElement(a), AnyElement(b))
            | (EachElement(a), EachElement(b)) => a == b,
            (Call(a), Call(b)) => {
                Arc::ptr_eq(a, b)
                    || a.name == b.name
                        && !a.is_volatile
                        && a.site.is_variadic == b.site.is_variadic
            }
            (Compare(a, x), Compare(b, y)) => (a, x) == (b, y),
            (In(a), In(b)) => {
                (&a.values, a.has_null, a.collation) == (&b.values, b.has_null, b.collation)
            }
            (Subquery(a, x), Subquery(b, y)) => Arc::ptr_eq(a, b) && x == y,
            (And, And)
            | (Or, Or)
            | (Not, Not)
            | (IsNull, IsNull)
            | (Case, Case)
            | (Coalesce, Coalesce)
            | (Relabel, Relabel) => true,
            _ => false,
        }
    }
}

#[derive(Clone)]
pub struct Node {
    pub kind: Kind,
    pub args: Vec<Scalar>,
    pub ty: Ty,
    pub modifier: i32,
    /// Zero for a type that has none, and where those of the arguments conflict.
    pub collation: Oid,
    pub(crate) is_collation_explicit: bool,
    pub is_volatile: bool,
    pub has_subquery: bool,
    /// The count of its nodes.
    pub size: usize,
}

#[derive(Clone)]
pub struct Scalar(Arc<Node>);

/// The collation that these give to what is made of them, and whether it is explicit.
pub(crate) fn common_collation<'a>(
    args: impl IntoIterator<Item = &'a Scalar> + Clone,
) -> Option<(Oid, bool)> {
    let collatable =
        args.into_iter().filter(|arg| arg.ty.typcollation != Oid(0) || arg.is_collation_explicit);
    let common = collatable.map(|arg| (arg.collation, arg.is_collation_explicit));
    common.reduce(|a, b| match (a, b) {
        ((_, true), _) | (_, (DEFAULT_COLLATION, false)) => a,
        (_, (_, true)) | ((DEFAULT_COLLATION, _), _) => b,
        _ if a == b => a,
        _ => (Oid(0), false),
    })
}

impl Scalar {
    pub fn new(kind: Kind, ty: Ty, args: Vec<Self>) -> Self {
        let derived = common_collation(&args).filter(|_| ty.typcollation != Oid(0));
        let (collation, is_collation_explicit) = derived.unwrap_or((ty.typcollation, false));
        let node = Node {
            kind,
            args,
            ty,
            modifier: -1,
            collation,
            is_collation_explicit,
            is_volatile: false,
            has_subquery: false,
            size: 0,
        };
        Self::summed_up(node)
    }

    fn summed_up(mut node: Node) -> Self {
        node.is_volatile = node.args.iter().any(|arg| arg.is_volatile)
            || match &node.kind {
                Kind::Call(callee) => callee.is_volatile,
                Kind::Subquery(subquery, _) => subquery.is_volatile,
                _ => false,
            };
        node.has_subquery =
            matches!(node.kind, Kind::Subquery(..)) || node.args.iter().any(|arg| arg.has_subquery);
        node.size = node.args.iter().fold(1, |sum, arg| sum.saturating_add(arg.size));
        Self(Arc::new(node))
    }

    pub(crate) fn changed(self, change: impl FnOnce(&mut Node)) -> Self {
        let mut node = Arc::unwrap_or_clone(self.0);
        change(&mut node);
        Self::summed_up(node)
    }

    /// Something else in its place, with its type and collation.
    pub(crate) fn replaced(&self, kind: Kind, args: Vec<Self>) -> Self {
        let Node { ref ty, modifier, collation, is_collation_explicit, .. } = *self.0;
        let ty = ty.clone();
        Self::summed_up(Node {
            kind,
            args,
            ty,
            modifier,
            collation,
            is_collation_explicit,
            is_volatile: false,
            has_subquery: false,
            size: 0,
        })
    }

    pub fn constant(value: Datum, ty: Ty) -> Self {
        Self::new(Kind::Const(value), ty, Vec::new())
    }

    /// A call of a function that has no row in `pg_proc`.
    pub fn computed(
        name: impl Into<String>,
        ty: Ty,
        args: Vec<Self>,
        is_strict: bool,
        body: impl Fn(&Call<'_>, &[Datum]) -> Result<Datum> + Send + Sync + 'static,
    ) -> Self {
        let site = Site::new(args.iter().map(|arg| arg.ty.clone()).collect(), ty.clone(), None);
        let callee = Callee {
            name: name.into(),
            body: Body::Scalar(Arc::new(body)),
            site,
            is_strict,
            is_volatile: false,
        };
        Self::new(Kind::Call(callee.into()), ty, args)
    }

    pub fn failing(error: Error, ty: Ty) -> Self {
        Self::computed(format!("fail: {error}"), ty, Vec::new(), false, move |_, _| {
            Err(error.clone())
        })
    }

    pub fn as_constant(&self) -> Option<&Datum> {
        if let Kind::Const(value) = &self.kind { Some(value) } else { None }
    }

    /// It may be under another type's name.
    pub fn as_column(&self) -> Option<&Column> {
        match &self.kind {
            Kind::Column(column) => Some(column),
            Kind::Relabel => self.args[0].as_column(),
            _ => None,
        }
    }

    /// Those that it uses and does not bind itself.
    pub fn visit_columns(&self, see: &mut dyn FnMut(&Column)) {
        let bound = match &self.kind {
            Kind::Column(column) => return see(column),
            Kind::Let(column) | Kind::AnyElement(column) | Kind::EachElement(column) => {
                std::slice::from_ref(column)
            }
            Kind::Subquery(_, SubqueryUse::Any(columns)) => columns,
            _ => &[],
        };
        with_stack(|| match self.args.split_last() {
            Some((last, others)) if !bound.is_empty() => {
                others.iter().for_each(|arg| arg.visit_columns(see));
                last.visit_columns(&mut |column| {
                    if !bound.contains(column) {
                        see(column);
                    }
                });
            }
            _ => self.args.iter().for_each(|arg| arg.visit_columns(see)),
        });
    }

    pub fn add_columns_to(&self, set: &mut ColumnSet) {
        self.visit_columns(&mut |column| _ = set.insert(column.id));
    }

    pub fn columns(&self) -> ColumnSet {
        let mut set = ColumnSet::new();
        self.add_columns_to(&mut set);
        set
    }

    /// From the top down. What `replace` gives is not looked into.
    pub fn rewritten(&self, replace: &mut dyn FnMut(&Self) -> Option<Self>) -> Self {
        if let Some(replacement) = replace(self) {
            return replacement;
        }
        self.with_args(with_stack(|| self.args.iter().map(|arg| arg.rewritten(replace)).collect()))
    }

    /// A constant in its place.
    pub fn with_value(&self, value: Datum) -> Self {
        self.replaced(Kind::Const(value), Vec::new())
    }

    pub fn with_args(&self, args: Vec<Self>) -> Self {
        let is_same = args.len() == self.args.len()
            && args.iter().zip(&self.args).all(|(a, b)| Arc::ptr_eq(&a.0, &b.0));
        if is_same { self.clone() } else { self.replaced(self.kind.clone(), args) }
    }

    /// Another value in the place of this column's, under its collation.
    pub(crate) fn standing_for(&self, other: &Self) -> Self {
        if (self.collation, &self.ty) == (other.collation, &other.ty) {
            self.clone()
        } else {
            other.replaced(Kind::Relabel, vec![self.clone()])
        }
    }

    /// The terms of an `AND`, or else itself.
    pub fn conjuncts(&self) -> Vec<Self> {
        match &self.kind {
            Kind::And => self.args.iter().flat_map(Self::conjuncts).collect(),
            Kind::Const(Datum::Bool(true)) => Vec::new(),
            _ => vec![self.clone()],
        }
    }

    /// `And`, `Or` or `Not` of at least one condition.
    pub fn logical(kind: Kind, mut conditions: Vec<Self>) -> Self {
        match conditions.len() {
            1 if kind != Kind::Not => conditions.remove(0),
            _ => Self::new(kind, conditions[0].ty.base().clone(), conditions),
        }
    }

    pub(crate) fn negated(self) -> Self {
        if self.kind == Kind::Not {
            self.args[0].clone()
        } else {
            Self::logical(Kind::Not, vec![self])
        }
    }
}

impl std::ops::Deref for Scalar {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.0
    }
}

impl PartialEq for Scalar {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
            || (self.size, &self.ty, self.collation) == (other.size, &other.ty, other.collation)
                && self.kind == other.kind
                && with_stack(|| self.args == other.args)
    }
}

/// For plans that are shown.
impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, separator) = match &self.kind {
            Kind::Const(Datum::Null) => return f.write_str("NULL"),
            Kind::Const(Datum::Bool(truth)) => return write!(f, "{truth}"),
            Kind::Const(Datum::Int(number)) if self.ty.typcategory == b'N' => {
                return write!(f, "{number}");
            }
            Kind::Const(Datum::Float(number)) => return write!(f, "{number}"),
            Kind::Const(text) if self.ty.typcategory == b'S' => {
                return write!(f, "'{}'", text.str().unwrap_or_default());
            }
            Kind::Const(_) => return write!(f, "<{}>", self.ty),
            Kind::Column(column) => return f.write_str(&column.name),
            Kind::Relabel => return self.args[0].fmt(f),
            Kind::In(list) => {
                return write!(f, "{} IN <{} values>", self.args[0], list.values.len());
            }
            Kind::Call(callee) => (&callee.name[..], ", "),
            Kind::Compare(strategy, _) => {
                ("", [" < ", " <= ", " = ", " >= ", " > ", " <> "][*strategy as usize])
            }
            Kind::And => ("", " AND "),
            Kind::Or => ("", " OR "),
            Kind::Not => ("NOT ", ""),
            Kind::IsNull => ("is_null", ""),
            Kind::Case => ("case", ", "),
            Kind::Coalesce => ("coalesce", ", "),
            Kind::Let(_) => ("with", ", "),
            Kind::AnyElement(_) => ("any", ", "),
            Kind::EachElement(_) => ("each", ", "),
            Kind::Subquery(..) => ("SubPlan", ", "),
        };
        write!(f, "{name}(")?;
        for (index, arg) in self.args.iter().enumerate() {
            with_stack(|| write!(f, "{}{arg}", if index > 0 { separator } else { "" }))?;
        }
        f.write_str(")")
    }
}

impl fmt::Debug for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

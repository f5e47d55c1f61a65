//! Makes the nodes that many places need.

use pgsluice_base::Result;
use pgsluice_datum::Datum;
use pgsluice_format::Oid;
use pgsluice_tree::{
    BoolExpr, CoercionForm, Command, Const, Expr, FromExpr, FromItem, FuncExpr, LimitKind,
    Overriding, Placeholder, Query, RangeTblRef, RelabelType, RowExpr,
};

use crate::binder::{Binder, Typed};
use crate::scope::Column;
use crate::typing::oids::{BOOL, INT4, RECORD};

impl Binder<'_> {
    pub fn constant(&self, value: Datum, ty: Oid, at: usize) -> Result<Typed> {
        let constant = value.to_constant(&*self.env.definitions.ty(ty)?, -1)?;
        Ok(Typed { expr: Expr::Const(Box::new(constant)), ty, at })
    }

    pub fn integer(&self, value: i32) -> Result<Expr> {
        Ok(self.constant(Datum::Int(value.into()), INT4, 0)?.expr)
    }

    pub fn null(&self, ty: Oid, at: usize) -> Result<Typed> {
        let row = self.type_row(ty)?;
        let constant = Const {
            ty,
            modifier: -1,
            collation: row.typcollation,
            len: row.typlen,
            datum: None,
            is_utf8: true,
        };
        Ok(Typed { expr: Expr::Const(Box::new(constant)), ty, at })
    }

    /// With the collation of its type.
    pub fn new_column(&self, name: &str, ty: Oid, modifier: i32) -> Result<Column> {
        Ok(Column {
            name: name.into(),
            ty,
            modifier,
            collation: self.type_row(ty)?.typcollation,
            ..Column::default()
        })
    }
}

pub(crate) fn condition(expr: Expr, at: usize) -> Typed {
    Typed { expr, ty: BOOL, at }
}

/// `and` or `or`. One operand stands for itself.
pub(crate) fn junction(operator: &str, args: Vec<Expr>) -> Expr {
    match <[Expr; 1]>::try_from(args) {
        Ok([only]) => only,
        Err(args) => Expr::Bool(Box::new(BoolExpr { operator: operator.into(), args })),
    }
}

pub(crate) fn not(arg: Expr) -> Expr {
    Expr::Bool(Box::new(BoolExpr { operator: "not".into(), args: vec![arg] }))
}

pub(crate) fn call(function: Oid, ty: Oid, form: CoercionForm, args: Vec<Expr>) -> FuncExpr {
    FuncExpr { function, ty, is_variadic: false, form, input_collation: Oid(0), args }
}

pub(crate) fn relabel(arg: Expr, ty: Oid, modifier: i32, form: CoercionForm) -> Expr {
    Expr::Relabel(Box::new(RelabelType { arg, ty, modifier, form }))
}

pub(crate) fn placeholder(ty: Oid, modifier: i32, at: usize) -> Typed {
    Typed { expr: Expr::CaseTest(Box::new(Placeholder { ty, modifier })), ty, at }
}

pub(crate) fn anonymous_row(args: Vec<Expr>, names: Vec<String>) -> Expr {
    Expr::Row(Box::new(RowExpr { args, ty: RECORD, form: CoercionForm::ImplicitCast, names }))
}

pub(crate) fn entry_reference(entry: usize) -> FromItem {
    FromItem::Entry(Box::new(RangeTblRef { entry }))
}

/// With nothing but this `FROM`.
pub(crate) fn select_from(items: Vec<FromItem>) -> Query {
    Query {
        command: Command::Select,
        utility: None,
        result_entry: 0,
        is_return: false,
        is_recursive: false,
        ctes: Vec::new(),
        range_table: Vec::new(),
        from: Some(FromExpr { items, condition: None }),
        targets: Vec::new(),
        overriding: Overriding::Nothing,
        on_conflict: None,
        merge_actions: Vec::new(),
        merge_condition: None,
        returning: Vec::new(),
        old_alias: None,
        new_alias: None,
        group: Vec::new(),
        has_distinct_groups: false,
        grouping_sets: Vec::new(),
        having: None,
        windows: Vec::new(),
        distinct: Vec::new(),
        is_distinct_on: false,
        order: Vec::new(),
        offset: None,
        limit: None,
        limit_kind: LimitKind::Count,
        locks: Vec::new(),
        set_operation: None,
    }
}

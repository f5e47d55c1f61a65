//! The list of what a query computes, and how other clauses refer to its entries.

use pgsluice_base::Result;
use pgsluice_tree::{CoercionForm, Expr, TargetEntry};

use crate::ast::{self, ExprKind};
use crate::binder::{Binder, Typed};
use crate::errors::{AMBIGUOUS_COLUMN, BAD_COLUMN_REFERENCE, SYNTAX, TOO_MANY_COLUMNS, fail};
use crate::place::Place;
use crate::scope::Column;
use crate::typing::modifier_of;
use crate::typing::oids::{RECORD, UNKNOWN};
use crate::walk::contains;

pub(crate) const MAX_COLUMNS: usize = 1664;

pub(super) struct Target {
    pub value: Typed,
    pub name: Option<String>,
    pub label: u32,
    pub is_junk: bool,
}

#[derive(Default)]
pub(crate) struct Targets {
    pub(super) list: Vec<Target>,
    labels: u32,
}

impl Targets {
    pub fn len(&self) -> usize {
        self.list.len()
    }

    pub fn push(&mut self, value: Typed, name: Option<String>, is_junk: bool) -> Result<()> {
        if self.len() == MAX_COLUMNS {
            fail!(
                value.at,
                TOO_MANY_COLUMNS,
                "target lists can have at most {MAX_COLUMNS} entries"
            );
        }
        self.list.push(Target { value, name, label: 0, is_junk });
        Ok(())
    }

    pub fn push_columns(&mut self, columns: &[Column], at: usize) -> Result<()> {
        columns.iter().try_for_each(|it| self.push(it.var(0, at), Some(it.name.clone()), false))
    }

    /// It gets one when it is first asked for.
    pub(super) fn label(&mut self, index: usize) -> u32 {
        let target = &mut self.list[index];
        if target.label == 0 {
            self.labels += 1;
            target.label = self.labels;
        }
        target.label
    }

    pub fn into_entries(self) -> Vec<TargetEntry> {
        let entry = |(Target { value, name, label, is_junk }, number)| TargetEntry {
            expr: value.expr,
            number,
            name,
            label,
            is_junk,
        };
        self.list.into_iter().zip(1..).map(entry).collect()
    }
}

fn without_implicit_casts(mut expr: &Expr) -> &Expr {
    use CoercionForm::ImplicitCast;
    loop {
        expr = match expr {
            Expr::Func(it) if it.form == ImplicitCast && !it.args.is_empty() => &it.args[0],
            Expr::Relabel(it) if it.form == ImplicitCast => &it.arg,
            Expr::CoerceViaIo(it) if it.form == ImplicitCast => &it.arg,
            Expr::ArrayCoerce(it) if it.form == ImplicitCast => &it.arg,
            Expr::ConvertRowtype(it) if it.form == ImplicitCast => &it.arg,
            Expr::CoerceToDomain(it) if it.form == ImplicitCast => &it.arg,
            _ => return expr,
        }
    }
}

impl Binder<'_> {
    pub(super) fn target_list(
        &mut self,
        list: &[ast::Target],
        targets: &mut Targets,
    ) -> Result<()> {
        for target in list {
            if let Some(fields) = self.expand_star(&target.expr)? {
                fields
                    .into_iter()
                    .try_for_each(|(name, value)| targets.push(value, Some(name), false))?;
            } else {
                let value = self.expr(&target.expr)?;
                targets.push(
                    value,
                    Some(
                        target
                            .name
                            .clone()
                            .unwrap_or_else(|| self.column_name(&target.expr).into()),
                    ),
                    false,
                )?;
            }
        }
        Ok(())
    }

    pub(super) fn make_known(&mut self, target: &mut Target) -> Result<()> {
        if target.value.ty == UNKNOWN {
            target.value = self.known(target.value.clone())?;
        }
        Ok(())
    }

    pub(super) fn result_columns(
        &mut self,
        targets: &mut Targets,
        makes_known: bool,
    ) -> Result<Vec<Column>> {
        let mut columns = Vec::new();
        for target in targets.list.iter_mut().filter(|it| !it.is_junk) {
            if makes_known {
                self.make_known(target)?;
            }
            let Typed { expr, ty, .. } = &target.value;
            let fields = if *ty == RECORD { self.fields_of(expr)?.map(Into::into) } else { None };
            columns.push(Column {
                fields,
                ..self.new_column(
                    target.name.as_deref().unwrap_or_default(),
                    *ty,
                    modifier_of(expr),
                )?
            });
        }
        Ok(columns)
    }

    /// The index of the target that computes it. A hidden one is added if there is none.
    pub fn target_for_expr(
        &mut self,
        targets: &mut Targets,
        expr: &ast::Expr,
        place: Place,
    ) -> Result<usize> {
        let value = self.expr_in(place, expr)?;
        if let Some(index) =
            targets.list.iter().position(|it| *without_implicit_casts(&it.value.expr) == value.expr)
        {
            return Ok(index);
        }
        targets.push(value, None, true).map(|()| targets.len() - 1)
    }

    /// Outside windows, a result column may be meant by its name or its number.
    pub(super) fn target_for(
        &mut self,
        targets: &mut Targets,
        expr: &ast::Expr,
        place: Place,
    ) -> Result<usize> {
        let (at, clause) = (expr.at, place.name());
        let shown = targets.list.iter().enumerate().filter(|(_, it)| !it.is_junk);
        let index = match &*expr.kind {
            _ if matches!(place, Place::WindowPartition | Place::WindowOrder) => None,
            ExprKind::Column(name)
                if name.len() == 1
                    && (place != Place::GroupBy
                        || self.find_column(&name[0], 1, at)?.is_none()) =>
            {
                let mut matches = shown.filter(|(_, it)| it.name.as_ref() == name.first());
                let first = matches.next();
                if first.is_some_and(|(_, first)| {
                    matches.any(|(_, it)| it.value.expr != first.value.expr)
                }) {
                    fail!(at, AMBIGUOUS_COLUMN, "{clause} \"{}\" is ambiguous", name[0]);
                }
                first.map(|it| it.0)
            }
            ExprKind::Integer(number) => {
                match usize::try_from(*number).ok().filter(|it| (1..=shown.count()).contains(it)) {
                    Some(number) => Some(number - 1),
                    None => fail!(
                        at,
                        BAD_COLUMN_REFERENCE,
                        "{clause} position {number} is not in select list"
                    ),
                }
            }
            ExprKind::Null
            | ExprKind::Bool(_)
            | ExprKind::Number(_)
            | ExprKind::String(_)
            | ExprKind::Bits(_) => {
                fail!(at, SYNTAX, "non-integer constant in {clause}")
            }
            _ => None,
        };
        let Some(index) = index else { return self.target_for_expr(targets, expr, place) };
        if place == Place::GroupBy {
            let Typed { expr, at, .. } = &mut targets.list[index].value;
            let aggregates = |expr: &Expr, depth| {
                matches!(expr, Expr::Aggref(it) if it.levels_up == depth)
                    || matches!(expr, Expr::Grouping(it) if it.levels_up == depth)
            };
            if contains(expr, aggregates)? {
                place.check_aggregate("aggregate functions", *at)?;
            } else if contains(expr, |expr, depth| depth == 0 && matches!(expr, Expr::Window(_)))? {
                place.check_window_function(*at)?;
            }
        }
        Ok(index)
    }
}

//! Finds the function that a call means, with variadic, named and default arguments.

use std::sync::Arc;

use pgsluice_base::{Error, Result};
use pgsluice_catalog::records::Function;
use pgsluice_datum::Datum;
use pgsluice_format::Oid;
use pgsluice_tree::Expr;

use crate::ast::Call;
use crate::binder::{Binder, Typed, types};
use crate::typing::oids::{TEXT, UNKNOWN};
use crate::typing::{Choice, Context, Pathway, input_names};

/// A function as one call would use it.
pub(super) struct Candidate {
    pub function: Arc<Function>,
    /// The index of the parameter that each argument is for.
    pub positions: Vec<usize>,
    /// What each argument must become.
    pub declared: Vec<Oid>,
    /// How many arguments its variadic parameter gathers.
    pub gathered: usize,
    /// Another in its schema takes the same arguments.
    has_twin: bool,
}

pub(super) enum Meaning {
    Function(Candidate),
    Cast(Oid),
}

impl Candidate {
    /// `names` are those of the last arguments.
    fn new(function: &Arc<Function>, count: usize, names: &[&str], spreads: bool) -> Option<Self> {
        let parameters = &function.proargtypes;
        let is_spread = spreads && function.provariadic != Oid(0) && count >= parameters.len();
        if is_spread && !names.is_empty() || !is_spread && count > parameters.len() {
            return None;
        }
        let last = parameters.len().saturating_sub(1);
        let mut positions: Vec<_> = (0..count - names.len()).map(|it| it.min(last)).collect();
        for name in names {
            positions.push(
                input_names(function)
                    .iter()
                    .position(|it| it == name)
                    .filter(|it| !positions.contains(it))?,
            );
        }
        let required = parameters.len().saturating_sub(function.pronargdefaults as usize);
        let type_at = |it: &usize| {
            if is_spread && *it == last {
                Some(function.provariadic)
            } else {
                parameters.get(*it).copied()
            }
        };
        let declared = positions.iter().map(type_at).collect::<Option<_>>()?;
        let gathered = if is_spread { count - last } else { 0 };
        (0..required).all(|it| positions.contains(&it)).then(|| Self {
            function: function.clone(),
            positions,
            declared,
            gathered,
            has_twin: false,
        })
    }
}

impl Binder<'_> {
    pub fn function_called(
        &self,
        call: &Call,
        args: &[Typed],
        names: &[&str],
    ) -> Result<Option<Oid>> {
        Ok(match self.find_function(call, args, names, 0)? {
            Choice::One(Meaning::Function(found)) => Some(found.function.oid),
            _ => None,
        })
    }

    pub(super) fn find_function(
        &self,
        call: &Call,
        args: &[Typed],
        names: &[&str],
        at: usize,
    ) -> Result<Choice<Meaning>> {
        let (actual, (schemas, name)) = (types(args), self.search(&call.name, at)?);
        let all = self.env.definitions.functions_named(name)?;
        let candidate = |function| Candidate::new(function, args.len(), names, !call.is_variadic);
        let mut candidates: Vec<Candidate> = Vec::new();
        for next in schemas
            .iter()
            .flat_map(|schema| all.iter().filter(move |it| it.pronamespace == *schema))
            .filter_map(candidate)
        {
            match candidates.iter_mut().find(|it| it.declared == next.declared) {
                None => candidates.push(next),
                Some(rival) if rival.function.pronamespace != next.function.pronamespace => {}
                Some(rival) if (rival.gathered > 0) == (next.gathered > 0) => rival.has_twin = true,
                Some(rival) if rival.gathered > 0 => *rival = next,
                Some(_) => {}
            }
        }
        let mut index = candidates.iter().position(|it| it.declared == actual);
        if let ([arg], [], None) = (args, names, index)
            && let Some(ty) = self.cast_named(&call.name, arg, at)?
        {
            return Ok(Choice::One(Meaning::Cast(ty)));
        }
        if all.is_empty() && call.name.len() == 1 {
            let literal = match args.first() {
                Some(Typed { expr: Expr::Const(it), ty: UNKNOWN | TEXT, .. }) => {
                    self.env.constant(it)?
                }
                _ => Datum::Null,
            };
            let outside = self.env.outside_function(name, &actual, literal.str().ok())?;
            let outside =
                outside.and_then(|it| Candidate::new(&it, args.len(), names, !call.is_variadic));
            candidates.extend(outside);
        }
        if index.is_none() {
            match self.best_match(
                &actual,
                &candidates.iter().map(|it| &it.declared[..]).collect::<Vec<_>>(),
            )? {
                Choice::Nothing => return Ok(Choice::Nothing),
                Choice::One(best) => index = Some(best),
                Choice::Ambiguous => {}
            }
        }
        Ok(match index.map(|it| candidates.swap_remove(it)).filter(|it| !it.has_twin) {
            // `VARIADIC` marks the last argument, which must be for the last parameter.
            Some(found)
                if call.is_variadic && found.positions.last() != Some(&(args.len() - 1)) =>
            {
                Choice::Nothing
            }
            Some(found) => Choice::One(Meaning::Function(found)),
            None => Choice::Ambiguous,
        })
    }

    /// The type that has the function's name, if a cast to it needs no function.
    fn cast_named(&self, name: &[String], arg: &Typed, at: usize) -> Result<Option<Oid>> {
        let Some(ty) = self.find_type(name, at)? else { return Ok(None) };
        let row = self.type_row(ty)?;
        let is_cast = match self.pathway(arg.ty, ty, Context::Explicit)? {
            _ if !row.typisdefined || row.typrelid != Oid(0) => false,
            _ if arg.ty == UNKNOWN && matches!(arg.expr, Expr::Const(_)) => true,
            Some(Pathway::Relabel) => true,
            Some(Pathway::ViaIo) => !(self.is_row(arg.ty)? && self.is_string(ty)?),
            _ => false,
        };
        Ok(is_cast.then_some(ty))
    }

    /// The defaults of the parameters that are not at these positions, each with its own.
    pub(super) fn defaults(
        &self,
        function: &Function,
        positions: &[usize],
    ) -> Result<Vec<(usize, Typed)>> {
        let count = function.proargtypes.len();
        let Some(stored) = function.proargdefaults.as_ref().filter(|_| positions.len() < count)
        else {
            return Ok(Vec::new());
        };
        let defaults: Vec<Expr> = self.env.definitions.tree(stored)?;
        let missing = (count.saturating_sub(defaults.len())..)
            .zip(defaults)
            .filter(|(it, _)| !positions.contains(it));
        missing.map(|(position, default)| Ok((position, self.typed(default, 0)?))).collect()
    }

    /// One for each parameter.
    fn ordered_arguments(&self, function: &Function, args: &[Expr]) -> Result<Vec<Typed>> {
        let names = input_names(function);
        let placed = args.iter().enumerate().map(|(index, arg)| match arg {
            Expr::NamedArg(named) => Ok((
                names.iter().position(|it| *it == named.name).unwrap_or(index),
                self.typed(named.arg.clone(), 0)?,
            )),
            _ => Ok((index, self.typed(arg.clone(), 0)?)),
        });
        let mut placed = placed.collect::<Result<Vec<_>>>()?;
        placed.extend(self.defaults(function, &placed.iter().map(|it| it.0).collect::<Vec<_>>())?);
        placed.sort_by_key(|it| it.0);
        if placed.len() < function.proargtypes.len() {
            return Err(Error::damaged(format_args!(
                "a call of {} lacks an argument",
                function.proname
            )));
        }
        Ok(placed.into_iter().map(|it| it.1).collect())
    }

    pub fn argument_types(&self, function: &Function, args: &[Expr]) -> Result<Vec<Oid>> {
        Ok(types(&self.ordered_arguments(function, args)?))
    }

    pub fn complete_arguments(&mut self, function: &Function, args: &[Expr]) -> Result<Vec<Expr>> {
        let args = self.ordered_arguments(function, args)?;
        let declared = self.resolve_polymorphic(&types(&args), &function.proargtypes, &[], 0)?;
        self.coerce_arguments(args, &declared)
    }
}

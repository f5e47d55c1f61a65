//! The text of a function in `LANGUAGE sql`.

use pgsluice_base::{Error, ErrorInternals, Result};
use pgsluice_catalog::records::Function;
use pgsluice_datum::Env;
use pgsluice_format::Oid;
use pgsluice_tree::{CoercionForm, EntrySource, Query};

use crate::ast::Statement;
use crate::binder::{Binder, Typed};
use crate::nodes::{entry_reference, select_from};
use crate::query::{Bound, Role, Targets};
use crate::scope::Column;
use crate::typing::oids::{INT4, RECORD, VOID};
use crate::typing::{Context, input_names};
use crate::{parse, split};

pub(crate) struct Signature {
    function: String,
    parameters: Vec<String>,
}

impl Signature {
    /// The number of the parameter that a name means, and a field of it.
    pub fn find<'a>(&self, name: &'a [String]) -> Option<(u32, Option<&'a str>)> {
        let find = |name: &'a [String]| {
            let index = self.parameters.iter().position(|it| Some(it) == name.first())?;
            (name.len() <= 2).then(|| (index as u32 + 1, name.get(1).map(String::as_str)))
        };
        name.strip_prefix(std::slice::from_ref(&self.function))
            .and_then(find)
            .or_else(|| find(name))
    }
}

/// Its result is one column of the type `result`, or else one for each field of that.
pub fn function_body(
    env: &Env,
    function: &Function,
    argument_types: &[Oid],
    result: Oid,
) -> Result<Query> {
    let name = &function.proname;
    let statements = split(&function.prosrc);
    let only = if let [range] = &statements[..] {
        Some(parse(&function.prosrc[range.clone()])?)
    } else {
        None
    };
    let Some(Statement::Query(select)) = only else {
        return Err(Error::unsupported(format_args!(
            "function {name} is not supported, as its body is not one SELECT"
        )));
    };
    let mut binder = Binder::new(env);
    binder.parameters = argument_types.to_vec();
    binder.signature = Some(Signature {
        function: name.clone(),
        parameters: input_names(function).into_iter().map(Into::into).collect(),
    });
    let bound = binder.select(&select, Role::Plain)?;
    let fields = match result {
        RECORD => binder.output_columns(function, argument_types)?,
        _ => binder.fields_of_type(result)?,
    };
    let is_whole = matches!(&bound.columns[..], [only] if binder.can_coerce(only.ty, result, Context::Assignment)?);
    match fields {
        _ if result == VOID || result == RECORD && is_whole => Ok(bound.query),
        None if result == RECORD => Ok(bound.query),
        Some(fields) if !is_whole => binder.returning(bound, &fields, result),
        _ => binder.returning(bound, &[binder.new_column(name, result, -1)?], result),
    }
}

impl Binder<'_> {
    fn returning(&mut self, bound: Bound, wanted: &[Column], result: Oid) -> Result<Query> {
        let Bound { mut query, columns } = bound;
        let mismatch = Error::coded(
            "42P13",
            format_args!(
                "return type mismatch in function declared to return {}",
                self.shown(result)
            ),
        );
        let live = wanted.iter().filter(|it| !it.name.is_empty());
        if live.clone().count() != columns.len() {
            return Err(mismatch);
        }
        if wanted.len() == columns.len()
            && live
                .zip(&columns)
                .all(|(a, b)| a.ty == b.ty && [-1, b.modifier].contains(&a.modifier))
        {
            return Ok(query);
        }
        // A cast must not change what is sorted, grouped or compared.
        let values: Vec<Typed> =
            if query.set_operation.is_some() || query.targets.iter().any(|it| it.label != 0) {
                let item = self.level.add_entry(
                    EntrySource::Subquery(Box::new(query)),
                    "*SELECT*",
                    None,
                    columns,
                    0,
                )?;
                query = Query {
                    range_table: std::mem::take(&mut self.level.range_table),
                    ..select_from(vec![entry_reference(item.entry)])
                };
                item.columns.iter().map(|it| it.var(0, 0)).collect()
            } else {
                query.targets.drain(..).map(|it| self.typed(it.expr, 0)).collect::<Result<_>>()?
            };
        let (mut values, mut targets) = (values.into_iter(), Targets::default());
        for column in wanted {
            let value = match if column.name.is_empty() { None } else { values.next() } {
                None => self.null(INT4, 0)?,
                Some(value) if !self.can_coerce(value.ty, column.ty, Context::Assignment)? => {
                    return Err(mismatch);
                }
                Some(value) => self.coerce(
                    value,
                    column.ty,
                    column.modifier,
                    Context::Assignment,
                    CoercionForm::ImplicitCast,
                )?,
            };
            targets.push(value, Some(column.name.clone()), false)?;
        }
        Ok(Query { targets: targets.into_entries(), ..query })
    }
}

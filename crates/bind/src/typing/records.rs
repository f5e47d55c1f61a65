//! The fields of composite types, and of anonymous records where they can be told.

use pgsluice_base::Result;
use pgsluice_catalog::records::Function;
use pgsluice_format::Oid;
use pgsluice_tree::Expr;

use super::modifier_of;
use super::oids::RECORD;
use crate::binder::Binder;
use crate::scope::Column;

/// The name, which may be empty, the mode and the type of each.
fn parameters(function: &Function) -> impl Iterator<Item = (&str, u8, Oid)> {
    let types = if function.proallargtypes.is_empty() {
        &function.proargtypes
    } else {
        &function.proallargtypes
    };
    types.iter().enumerate().map(|(index, ty)| {
        (
            function.proargnames.get(index).map_or("", String::as_str),
            function.proargmodes.get(index).copied().unwrap_or(b'i'),
            *ty,
        )
    })
}

pub(crate) fn input_names(function: &Function) -> Vec<&str> {
    parameters(function).filter(|it| b"ibv".contains(&it.1)).map(|it| it.0).collect()
}

pub(crate) fn output_parameters(function: &Function) -> Vec<(&str, Oid)> {
    parameters(function).filter(|it| b"obt".contains(&it.1)).map(|it| (it.0, it.2)).collect()
}

impl Binder<'_> {
    pub fn columns_of(&self, relation: Oid) -> Result<Vec<Column>> {
        let catalog = &self.env.definitions.catalog;
        let columns = catalog.attributes(catalog.class(relation)?)?.iter().map(|it| Column {
            name: if it.is_dropped { String::new() } else { it.name.as_str().into() },
            ty: it.type_oid,
            modifier: it.modifier,
            collation: it.collation,
            ..Column::default()
        });
        Ok(columns.collect())
    }

    pub fn fields_of_type(&self, ty: Oid) -> Result<Option<Vec<Column>>> {
        self.relation_of(ty)?.map(|it| self.columns_of(it)).transpose()
    }

    /// None unless it is a row whose fields are known before it is computed.
    pub fn fields_of(&self, expr: &Expr) -> Result<Option<Vec<Column>>> {
        let ty = self.type_of(expr)?;
        if ty != RECORD {
            return self.fields_of_type(ty);
        }
        let (function, args) = match expr {
            Expr::Func(it) => (it.function, &it.args),
            Expr::Op(it) => (self.env.definitions.operator(it.operator)?.oprcode, &it.args),
            Expr::Row(row) => {
                let fields =
                    row.args.iter().zip(&row.names).map(|(arg, name)| {
                        self.new_column(name, self.type_of(arg)?, modifier_of(arg))
                    });
                return fields.collect::<Result<_>>().map(Some);
            }
            Expr::Var(var) => {
                let columns = &self.level_at(var.levels_up).columns[var.entry - 1];
                return Ok(match usize::try_from(var.column - 1) {
                    Ok(index) => columns[index].fields.as_deref().map(<[_]>::to_vec),
                    Err(_) => Some(columns.to_vec()),
                });
            }
            _ => return Ok(None),
        };
        let function = self.env.definitions.function(function)?;
        let actual = match output_parameters(&function).iter().any(|it| super::is_polymorphic(it.1))
        {
            true => self.argument_types(&function, args)?,
            false => Vec::new(),
        };
        self.output_columns(&function, &actual)
    }

    /// Of a function that has several `OUT` parameters.
    pub fn output_columns(
        &self,
        function: &Function,
        actual: &[Oid],
    ) -> Result<Option<Vec<Column>>> {
        let (names, declared): (Vec<_>, Vec<_>) = output_parameters(function).into_iter().unzip();
        if names.len() < 2 {
            return Ok(None);
        }
        let count = actual.len().min(function.proargtypes.len());
        let types =
            self.resolve_polymorphic(actual, &function.proargtypes[..count], &declared, 0)?;
        let columns =
            names.iter().zip(&types[count..]).zip(1..).map(|((name, ty), number)| match *name {
                "" => self.new_column(&format!("column{number}"), *ty, -1),
                name => self.new_column(name, *ty, -1),
            });
        columns.collect::<Result<_>>().map(Some)
    }
}

//! Types of every kind, and the casts and transforms between them.

use pgsluice_base::{Error, Result};
use pgsluice_catalog::records::*;

use super::{Definer, Definition, Parameters, Removal, lines};
use crate::model::NONE;
use crate::quote::{identifier, string, try_list, when, word};

pub(super) const STORAGES: &[(u8, &str)] =
    &[(b'p', "PLAIN"), (b'e', "EXTERNAL"), (b'm', "MAIN"), (b'x', "EXTENDED")];

impl Definer<'_> {
    pub(super) fn shell_type(&self, ty: &Type) -> Result<Definition> {
        let made =
            Definition::created("TYPE", self.model.qualified(ty.typnamespace, &ty.typname)?, "");
        Ok(match ty.typisdefined {
            true => Definition::step("SHELL TYPE", made.create),
            false => made.owned_by(ty.typowner),
        })
    }

    pub(super) fn ty(&self, ty: &Type) -> Result<Definition> {
        let (model, name) = (self.model, self.model.qualified(ty.typnamespace, &ty.typname)?);
        let rest = match ty.typtype {
            b'd' => return self.domain(ty, name),
            b'b' => self.base_parameters(ty)?,
            b'r' => format!(" AS RANGE{}", self.range_parameters(model.ranges.get(ty.oid)?)?),
            b'e' => format!(
                " AS ENUM{}",
                lines(&Vec::from_iter(
                    model.labels.all(ty.oid).iter().map(|it| string(&it.enumlabel))
                ))
            ),
            b'c' => format!(
                " AS{}",
                lines(
                    &model
                        .columns(ty.typrelid)
                        .map(|it| self.typed_name(it))
                        .collect::<Result<Vec<_>>>()?
                )
            ),
            other => {
                return Err(Error::unsupported(format_args!(
                    "its typtype is {:?}, which is not known",
                    char::from(other)
                )));
            }
        };
        let mut made = Definition::created("TYPE", name, &rest).owned_by(ty.typowner);
        made.companions = self.column_companions(ty.typrelid, &made.name);
        if !model.has_shell(ty.oid)? {
            return Ok(made.found_by("to_regtype"));
        }
        // It and its functions need each other.
        Ok(Definition {
            removal: Removal::Statement(format!("DROP TYPE IF EXISTS {} CASCADE;\n", made.name)),
            ..made
        })
    }

    /// A column's name, type and collation.
    pub(super) fn typed_name(&self, column: &Attribute) -> Result<String> {
        let (ty, collate) = (
            self.model.type_name(column.atttypid, column.atttypmod)?,
            self.model.collate_clause(column.attcollation, column.atttypid)?,
        );
        Ok(format!("{} {ty}{collate}", identifier(&column.attname)))
    }

    fn domain(&self, ty: &Type, name: String) -> Result<Definition> {
        let model = self.model;
        let mut rest = format!(" AS {}", model.type_name(ty.typbasetype, ty.typtypmod)?);
        rest += &model.collate_clause(ty.typcollation, ty.typbasetype)?;
        match &ty.typdefaultbin {
            Some(default) => rest += &format!(" DEFAULT {}", self.expression(default, NONE)?),
            None => {
                rest.extend(ty.typdefault.iter().map(|text| format!(" DEFAULT {}", string(text))))
            }
        }
        let constraints = model.constraints_on(NONE, ty.oid);
        let not_null = constraints.clone().find(|it| it.contype == b'n');
        rest.extend(not_null.map(|it| format!(" CONSTRAINT {}", identifier(&it.conname))));
        rest += when(ty.typnotnull, " NOT NULL");
        rest.extend(
            constraints.filter_map(|it| Some(format!("\n    {}", self.inline.get(&it.oid)?))),
        );
        let mut made =
            Definition::created("DOMAIN", name, &rest).owned_by(ty.typowner).found_by("to_regtype");
        // It would take the default of a domain that it is built on.
        if ty.typdefault.is_none() && model.types.get(ty.typbasetype)?.typdefault.is_some() {
            made.create += &format!("ALTER DOMAIN {} DROP DEFAULT;\n", made.name);
        }
        let named = |it: &Constraint| {
            format!("CONSTRAINT {} ON DOMAIN {}", identifier(&it.conname), made.name)
        };
        made.companions =
            Vec::from_iter(not_null.map(|it| ((Constraint::CLASS, it.oid), 0, named(it))));
        Ok(made)
    }

    fn range_parameters(&self, range: &Range) -> Result<String> {
        let (model, mut parameters) = (self.model, Parameters::default());
        parameters.add("subtype", model.type_name(range.rngsubtype, -1)?);
        if range.rngmultitypid != NONE {
            parameters.add("multirange_type_name", model.type_name(range.rngmultitypid, -1)?);
        }
        if !model.operator_classes.get(range.rngsubopc)?.opcdefault {
            parameters.add("subtype_opclass", model.class_name(range.rngsubopc)?);
        }
        if !model.collate_clause(range.rngcollation, range.rngsubtype)?.is_empty() {
            parameters.add("collation", model.collation_name(range.rngcollation)?);
        }
        Ok(parameters
            .functions(
                model,
                &[("canonical", range.rngcanonical), ("subtype_diff", range.rngsubdiff)],
            )?
            .finish())
    }

    fn base_parameters(&self, ty: &Type) -> Result<String> {
        let (model, mut parameters) = (self.model, Parameters::default());
        parameters.add(
            "INTERNALLENGTH",
            if ty.typlen == -1 { "variable".into() } else { ty.typlen.to_string() },
        );
        let subscript = if model.version.has_subscript_handlers() { ty.typsubscript } else { NONE };
        #[rustfmt::skip]
        parameters.functions(model, &[
            ("INPUT", ty.typinput), ("OUTPUT", ty.typoutput), ("RECEIVE", ty.typreceive), ("SEND", ty.typsend),
            ("TYPMOD_IN", ty.typmodin), ("TYPMOD_OUT", ty.typmodout), ("ANALYZE", ty.typanalyze), ("SUBSCRIPT", subscript),
        ])?;
        if ty.typelem != NONE {
            parameters.add("ELEMENT", model.type_name(ty.typelem, -1)?);
        }
        let alignments = [(b'c', "char"), (b's', "int2"), (b'i', "int4"), (b'd', "double")];
        parameters
            .add("ALIGNMENT", word(ty.typalign, &alignments, "typalign")?)
            .add("STORAGE", word(ty.typstorage, STORAGES, "typstorage")?);
        for (name, letter) in [("CATEGORY", ty.typcategory), ("DELIMITER", ty.typdelim)] {
            parameters.text(name, Some(&char::from(letter).to_string()).filter(|_| letter != 0));
        }
        parameters
            .text("DEFAULT", ty.typdefault.as_ref())
            .flag("COLLATABLE = true", ty.typcollation != NONE);
        Ok(parameters
            .flag("PREFERRED = true", ty.typispreferred)
            .flag("PASSEDBYVALUE", ty.typbyval)
            .finish())
    }

    pub(super) fn cast(&self, cast: &Cast) -> Result<Definition> {
        let model = self.model;
        let name = format!(
            "({} AS {})",
            model.type_name(cast.castsource, -1)?,
            model.type_name(cast.casttarget, -1)?
        );
        let method = match cast.castmethod {
            b'f' => format!("WITH FUNCTION {}", model.procedure_name(cast.castfunc)?),
            other => {
                word(other, &[(b'b', "WITHOUT FUNCTION"), (b'i', "WITH INOUT")], "castmethod")?
                    .into()
            }
        };
        let context = word(
            cast.castcontext,
            &[(b'e', ""), (b'a', " AS ASSIGNMENT"), (b'i', " AS IMPLICIT")],
            "castcontext",
        )?;
        Ok(Definition::created("CAST", name, &format!(" {method}{context}")))
    }

    pub(super) fn transform(&self, it: &Transform) -> Result<Definition> {
        let model = self.model;
        let name = format!(
            "FOR {} LANGUAGE {}",
            model.type_name(it.trftype, -1)?,
            model.language_name(it.trflang)?
        );
        let ways = [("FROM", it.trffromsql), ("TO", it.trftosql)]
            .into_iter()
            .filter(|(_, oid)| *oid != NONE);
        let ways = try_list(ways.map(|(way, oid)| {
            Ok(format!("{way} SQL WITH FUNCTION {}", model.procedure_name(oid)?))
        }))?;
        Ok(Definition::created("TRANSFORM", name, &format!(" ({ways})")))
    }
}

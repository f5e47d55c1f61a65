//! Objects by name, as a script with an empty search path must write them.

use pgsluice_base::{Error, Result};
use pgsluice_format::catalog::FIRST_USER_OID;
use pgsluice_format::heap::system_column_name;
use pgsluice_format::{Oid, type_oid};

use super::{Model, NONE, PG_CATALOG};
use crate::quote::{self, identifier, identifiers, try_list};
use crate::type_names;

/// Extensions' functions that show a modifier as the plain number that it is.
const PLAIN_MODIFIERS: [&str; 1] = ["vector_typmod_out"];

pub(crate) fn gone(what: &str, version: u32) -> Error {
    Error::unsupported(format_args!(
        "it uses {what}, which PostgreSQL {version} has done away with"
    ))
}

macro_rules! qualified_names {
    ($($method:ident: $records:ident, $schema:ident, $name:ident;)*) => {$(
        pub(crate) fn $method(&self, oid: Oid) -> Result<String> {
            let it = self.$records.get(oid)?;
            self.qualified(it.$schema, &it.$name)
        }
    )*};
}

impl Model {
    qualified_names! {
        relation_name: classes, relnamespace, relname;
        collation_name: collations, collnamespace, collname;
        class_name: operator_classes, opcnamespace, opcname;
        family_name: families, opfnamespace, opfname;
        configuration_name: configurations, cfgnamespace, cfgname;
        dictionary_name: dictionaries, dictnamespace, dictname;
        parser_name: parsers, prsnamespace, prsname;
        template_name: templates, tmplnamespace, tmplname;
    }

    pub(crate) fn schema_name(&self, oid: Oid) -> Result<String> {
        Ok(identifier(&self.schemas.get(oid)?.nspname))
    }

    pub(crate) fn qualified(&self, schema: Oid, name: &str) -> Result<String> {
        Ok(format!("{}.{}", self.schema_name(schema)?, identifier(name)))
    }

    fn as_found(&self, schema: Oid, name: &str) -> Result<String> {
        if self.is_found_alone(schema) {
            Ok(identifier(name))
        } else {
            self.qualified(schema, name)
        }
    }

    fn is_found_alone(&self, schema: Oid) -> bool {
        schema == PG_CATALOG && !self.qualifies_built_ins.get()
    }

    pub(crate) fn method_name(&self, oid: Oid) -> Result<String> {
        Ok(identifier(&self.methods.get(oid)?.amname))
    }

    pub(crate) fn language_name(&self, oid: Oid) -> Result<String> {
        Ok(identifier(&self.languages.get(oid)?.lanname))
    }

    /// It is noted, so that the script can ask for it before it does anything.
    pub(crate) fn role_name(&self, oid: Oid) -> Result<String> {
        if oid == NONE {
            return Ok("PUBLIC".into());
        }
        let name = &self.roles.get(oid)?.rolname;
        self.named_roles.borrow_mut().insert(name.clone());
        Ok(identifier(name))
    }

    /// Without quotes.
    pub(crate) fn column_name(&self, relation: Oid, number: i16) -> Result<&str> {
        match system_column_name(number) {
            Some("oid") if relation >= FIRST_USER_OID => Err(gone("the system column oid", 12)),
            Some(name) => Ok(name),
            None => Ok(&self.column(relation, number)?.attname),
        }
    }

    pub(crate) fn column_list(&self, relation: Oid, numbers: &[i16]) -> Result<String> {
        let names = numbers.iter().map(|number| self.column_name(relation, *number));
        Ok(identifiers(names.collect::<Result<Vec<_>>>()?))
    }

    pub(crate) fn function_name(&self, oid: Oid) -> Result<String> {
        let function = self.functions.get(oid)?;
        self.as_found(function.pronamespace, &function.proname)
    }

    /// With the types of its inputs, as `regprocedure` has it.
    pub(crate) fn procedure_name(&self, oid: Oid) -> Result<String> {
        Ok(format!(
            "{}({})",
            self.function_name(oid)?,
            self.type_list(&self.functions.get(oid)?.proargtypes)?
        ))
    }

    /// As `ALTER`, `DROP` and `GRANT` want it. Without modes, a procedure's list could mean its inputs or all.
    pub(crate) fn routine_name(&self, oid: Oid) -> Result<String> {
        let function = self.functions.get(oid)?;
        if function.prokind != b'p' {
            return self.procedure_name(oid);
        }
        let inputs =
            function.proargtypes.iter().map(|ty| Ok(format!("IN {}", self.type_name(*ty, -1)?)));
        Ok(format!("{}({})", self.function_name(oid)?, try_list(inputs)?))
    }

    pub(crate) fn operator_name(&self, oid: Oid) -> Result<String> {
        let operator = self.operators.get(oid)?;
        if operator.oprright == NONE {
            return Err(gone("a postfix operator", 14));
        }
        Ok(format!(
            "{}.{}",
            self.schema_name(operator.oprnamespace)?,
            quote::operator(&operator.oprname)?
        ))
    }

    /// As it stands between its operands.
    pub(crate) fn operator_sign(&self, oid: Oid) -> Result<String> {
        match self.operators.get(oid)? {
            operator if self.is_found_alone(operator.oprnamespace) && operator.oprright != NONE => {
                quote::operator(&operator.oprname).map(Into::into)
            }
            _ => Ok(format!("OPERATOR({})", self.operator_name(oid)?)),
        }
    }

    pub(crate) fn operator_signature(&self, oid: Oid) -> Result<String> {
        let operator = self.operators.get(oid)?;
        let side = |ty: Oid| if ty == NONE { Ok("NONE".into()) } else { self.type_name(ty, -1) };
        Ok(format!(
            "{} ({}, {})",
            self.operator_name(oid)?,
            side(operator.oprleft)?,
            side(operator.oprright)?
        ))
    }

    pub(crate) fn type_list(&self, types: &[Oid]) -> Result<String> {
        try_list(types.iter().map(|ty| self.type_name(*ty, -1)))
    }

    pub(crate) fn type_name(&self, oid: Oid, modifier: i32) -> Result<String> {
        let ty = self.types.get(oid)?;
        match self.types.find(ty.typelem).filter(|element| element.typarray == oid) {
            Some(element) => Ok(self.element_name(element.oid, modifier)? + "[]"),
            None => self.element_name(oid, modifier),
        }
    }

    fn element_name(&self, oid: Oid, modifier: i32) -> Result<String> {
        let ty = self.types.get(oid)?;
        match ty.typname.as_str() {
            _ if ty.typnamespace != PG_CATALOG => {}
            name @ ("abstime" | "reltime" | "tinterval") => {
                return Err(gone(&format!("the type {name}"), 12));
            }
            "opaque" => return Err(gone("the type opaque", 13)),
            _ => {}
        }
        match type_names::standard_name(oid, &ty.typname, modifier, self.version) {
            // Without quotes it would have a length of one.
            Some(_) if oid.0 == type_oid::BIT && modifier < 0 => return Ok("\"bit\"".into()),
            Some(name) => return Ok(name),
            None => {}
        }
        let name = self.as_found(ty.typnamespace, &ty.typname)?;
        if modifier < 0 {
            return Ok(name);
        }
        let Some(shows) = self.functions.find(ty.typmodout) else {
            return Ok(format!("{name}({modifier})"));
        };
        match shows.prosrc.as_str() {
            source if PLAIN_MODIFIERS.contains(&source) => Ok(format!("{name}({modifier})")),
            "varchartypmodout" | "bpchartypmodout" => Ok(format!("{name}({})", modifier - 4)),
            "numerictypmodout" => {
                let (precision, scale) =
                    pgsluice_values::Type::numeric_modifier(modifier).unwrap_or_default();
                Ok(format!("{name}({precision},{scale})"))
            }
            "postgis_typmod_out" => Ok(name + &type_names::postgis_modifier(modifier)?),
            _ => Err(Error::unsupported(format_args!(
                "only the function {} can spell the modifier of the type {name}",
                shows.proname
            ))),
        }
    }

    /// Nothing for the collation that the type has anyway.
    pub(crate) fn collate_clause(&self, collation: Oid, ty: Oid) -> Result<String> {
        if collation == NONE || collation == self.types.get(ty)?.typcollation {
            return Ok(String::new());
        }
        Ok(format!(" COLLATE {}", self.collation_name(collation)?))
    }
}

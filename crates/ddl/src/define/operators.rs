//! Operators, and the classes and families that give them to indexes.

use pgsluice_base::Result;
use pgsluice_catalog::records::*;
use pgsluice_format::Oid;

use super::{Definer, Definition, Parameters};
use crate::model::NONE;
use crate::quote::when;

impl Definer<'_> {
    pub(super) fn operator(&self, it: &Operator) -> Result<Definition> {
        if it.oprright == NONE {
            return Err(crate::model::gone("the postfix form", 14));
        }
        let (model, mut parameters) = (self.model, Parameters::default());
        parameters.functions(
            model,
            &[("FUNCTION", it.oprcode), ("RESTRICT", it.oprrest), ("JOIN", it.oprjoin)],
        )?;
        for (word, ty) in [("LEFTARG", it.oprleft), ("RIGHTARG", it.oprright)]
            .into_iter()
            .filter(|it| it.1 != NONE)
        {
            parameters.add(word, model.type_name(ty, -1)?);
        }
        for (word, other) in [("COMMUTATOR", it.oprcom), ("NEGATOR", it.oprnegate)] {
            if model.operators.find(other).is_some() {
                parameters.add(word, format_args!("OPERATOR({})", model.operator_name(other)?));
            }
        }
        let parameters =
            parameters.flag("MERGES", it.oprcanmerge).flag("HASHES", it.oprcanhash).finish();
        let create = format!("CREATE OPERATOR {}{parameters};\n", model.operator_name(it.oid)?);
        Ok(Definition::object("OPERATOR", model.operator_signature(it.oid)?, create)
            .owned_by(it.oprowner))
    }

    fn family_with_method(&self, oid: Oid) -> Result<String> {
        Ok(format!(
            "{} USING {}",
            self.model.family_name(oid)?,
            self.model.method_name(self.model.families.get(oid)?.opfmethod)?
        ))
    }

    pub(super) fn family(&self, family: &OperatorFamily) -> Result<Definition> {
        Ok(Definition::created("OPERATOR FAMILY", self.family_with_method(family.oid)?, "")
            .owned_by(family.opfowner))
    }

    pub(super) fn operator_class(&self, class: &OperatorClass) -> Result<Definition> {
        let model = self.model;
        let is_own = |catalog: Oid, member: Oid| {
            let mut links = model.dependencies.all(member).iter();
            links.any(|it| {
                (it.classid, it.refclassid, it.refobjid)
                    == (catalog, OperatorClass::CLASS, class.oid)
            })
        };
        let operators = model
            .family_operators
            .iter()
            .filter(|it| it.amopfamily == class.opcfamily && is_own(FamilyOperator::CLASS, it.oid));
        let functions = model.family_functions.iter().filter(|it| {
            it.amprocfamily == class.opcfamily && is_own(FamilyFunction::CLASS, it.oid)
        });
        let members = operators
            .map(|it| self.operator_member(it))
            .chain(functions.map(|it| self.function_member(it)));
        let mut members = members.collect::<Result<Vec<_>>>()?;
        // The list may not be empty.
        if class.opckeytype != NONE || members.is_empty() {
            let ty = if class.opckeytype == NONE { class.opcintype } else { class.opckeytype };
            members.push(format!("STORAGE {}", model.type_name(ty, -1)?));
        }
        let (name, method, ty) = (
            model.class_name(class.oid)?,
            model.method_name(class.opcmethod)?,
            model.type_name(class.opcintype, -1)?,
        );
        let (default, family, members) = (
            when(class.opcdefault, " DEFAULT"),
            model.family_name(class.opcfamily)?,
            members.join(",\n    "),
        );
        let create = format!(
            "CREATE OPERATOR CLASS {name}{default} FOR TYPE {ty} USING {method} FAMILY {family} AS\n    {members};\n"
        );
        Ok(Definition::object("OPERATOR CLASS", format!("{name} USING {method}"), create)
            .owned_by(class.opcowner))
    }

    fn operator_member(&self, it: &FamilyOperator) -> Result<String> {
        let mut text =
            format!("OPERATOR {} {}", it.amopstrategy, self.model.operator_signature(it.amopopr)?);
        if it.amopsortfamily != NONE {
            text += &format!(" FOR ORDER BY {}", self.model.family_name(it.amopsortfamily)?);
        }
        Ok(text)
    }

    fn function_member(&self, it: &FamilyFunction) -> Result<String> {
        let types = self.model.type_list(&[it.amproclefttype, it.amprocrighttype])?;
        Ok(format!("FUNCTION {} ({types}) {}", it.amprocnum, self.model.procedure_name(it.amproc)?))
    }

    pub(super) fn family_operator(&self, it: &FamilyOperator) -> Result<Definition> {
        self.addition(it.amopfamily, &self.operator_member(it)?)
    }

    pub(super) fn family_function(&self, it: &FamilyFunction) -> Result<Definition> {
        self.addition(it.amprocfamily, &self.function_member(it)?)
    }

    fn addition(&self, family: Oid, member: &str) -> Result<Definition> {
        let create =
            format!("ALTER OPERATOR FAMILY {} ADD {member};\n", self.family_with_method(family)?);
        Ok(Definition::step("OPERATOR FAMILY MEMBER", create))
    }
}

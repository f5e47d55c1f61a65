//! Functions, procedures and aggregates.

use pgsluice_base::{Error, Result};
use pgsluice_catalog::records::*;
use pgsluice_tree::{Body, Expr};

use super::{Definer, Definition, Parameters, Removal};
use crate::graph::Kind;
use crate::model::NONE;
use crate::plan::only_if;
use crate::quote::{around, dollar_quoted, identifier, list, string, try_list, when, word};
use crate::settings::set_clause;

const PARALLEL: &[(u8, &str)] = &[(b's', "SAFE"), (b'r', "RESTRICTED"), (b'u', "UNSAFE")];
const MODIFY: &[(u8, &str)] = &[(b'r', "READ_ONLY"), (b's', "SHAREABLE"), (b'w', "READ_WRITE")];
const DEFAULT_COST: f32 = 100.0;
const DEFAULT_ROWS: f32 = 1000.0;

struct Argument {
    mode: u8,
    name: String,
    /// With its mode, name and type.
    text: String,
}

impl Argument {
    fn is_input(&self) -> bool {
        b"ibv".contains(&self.mode)
    }
}

impl Definer<'_> {
    /// One whose body needs the function itself, or something that does, is first made without it.
    pub(super) fn function(&self, it: &Function) -> Result<Definition> {
        let is_split = self.graph.step(Kind::FunctionBody, it.oid).is_some();
        let itself = [Function::CLASS, Function::CLASS, it.oid];
        let is_recursive = self
            .model
            .dependencies
            .all(it.oid)
            .iter()
            .any(|it| [it.classid, it.refclassid, it.refobjid] == itself);
        let mut made = self.routine(it, "CREATE", !is_split && !is_recursive)?;
        if is_recursive && !is_split {
            made.create += &self.function_body(it)?.create;
        }
        Ok(made)
    }

    pub(super) fn function_body(&self, it: &Function) -> Result<Definition> {
        let made = self.routine(it, "CREATE OR REPLACE", true)?;
        let empty = self.routine(it, "CREATE OR REPLACE", false)?.create;
        let removal =
            Removal::Statement(only_if(made.probe.as_deref().unwrap_or_default(), &empty));
        Ok(Definition { removal, ..Definition::step("FUNCTION BODY", made.create) })
    }

    fn routine(&self, it: &Function, verb: &str, has_body: bool) -> Result<Definition> {
        let (model, mut arguments) = (self.model, self.arguments(it)?);
        let noun = word(
            it.prokind,
            &[(b'f', "FUNCTION"), (b'w', "FUNCTION"), (b'p', "PROCEDURE"), (b'a', "AGGREGATE")],
            "prokind",
        )?;
        let (name, signature) =
            (model.qualified(it.pronamespace, &it.proname)?, model.procedure_name(it.oid)?);
        let rest = if it.prokind == b'a' {
            self.aggregate(it, &arguments)?
        } else {
            let defaults: Vec<Expr> =
                it.proargdefaults.as_deref().map_or(Ok(Vec::new()), |tree| model.tree(tree))?;
            for (argument, default) in
                arguments.iter_mut().filter(|it| it.is_input()).rev().zip(defaults.iter().rev())
            {
                argument.text += &format!(" DEFAULT {}", self.deparser().value(default)?);
            }
            format!(
                "{}\n    {}{}",
                self.head(it, &arguments)?,
                self.traits(it)?,
                if has_body { self.body(it, &arguments)? } else { self.stand_in_body(it)? }
            )
        };
        let made = Definition::object(noun, signature, format!("{verb} {noun} {name}{rest};\n"));
        let is_of_rows = it.prokind == b'a' && arguments.is_empty();
        let name = if is_of_rows { format!("{name}(*)") } else { model.routine_name(it.oid)? };
        Ok(Definition { name, ..made.owned_by(it.proowner).found_by("to_regprocedure") })
    }

    /// A server may run it, to check a generated column.
    fn stand_in_body(&self, it: &Function) -> Result<String> {
        Ok(format!(
            " AS {}",
            string(&format!("SELECT NULL::{}", self.model.type_name(it.prorettype, -1)?))
        ))
    }

    fn arguments(&self, it: &Function) -> Result<Vec<Argument>> {
        let types = if it.proallargtypes.is_empty() { &it.proargtypes } else { &it.proallargtypes };
        let argument = |(index, ty): (usize, &pgsluice_format::Oid)| {
            let (mode, name) = (
                it.proargmodes.get(index).copied().unwrap_or(b'i'),
                it.proargnames.get(index).cloned().unwrap_or_default(),
            );
            let modes =
                [(b'i', ""), (b't', ""), (b'o', "OUT "), (b'b', "INOUT "), (b'v', "VARIADIC ")];
            let label = if name.is_empty() { String::new() } else { identifier(&name) + " " };
            let text = format!(
                "{}{label}{}",
                word(mode, &modes, "proargmodes")?,
                self.model.type_name(*ty, -1)?
            );
            Ok(Argument { mode, name, text })
        };
        types.iter().enumerate().map(argument).collect()
    }

    fn head(&self, it: &Function, arguments: &[Argument]) -> Result<String> {
        let of_table = |is: bool| {
            list(arguments.iter().filter(|it| (it.mode == b't') == is).map(|it| it.text.clone()))
        };
        let result = match of_table(true) {
            _ if it.prokind == b'p' => String::new(),
            columns if !columns.is_empty() => format!(" RETURNS TABLE({columns})"),
            _ => format!(
                " RETURNS {}{}",
                when(it.proretset, "SETOF "),
                self.model.type_name(it.prorettype, -1)?
            ),
        };
        Ok(format!("({}){result}", of_table(false)))
    }

    fn traits(&self, it: &Function) -> Result<String> {
        let model = self.model;
        let language = model.language_name(it.prolang)?;
        let mut text = format!("LANGUAGE {language}");
        let transforms = try_list(
            it.protrftypes.iter().map(|ty| Ok(format!("FOR TYPE {}", model.type_name(*ty, -1)?))),
        )?;
        text += &around(" TRANSFORM ", &transforms, "");
        text += word(
            it.provolatile,
            &[(b'i', " IMMUTABLE"), (b's', " STABLE"), (b'v', "")],
            "provolatile",
        )?;
        let flags = [
            (it.prokind == b'w', " WINDOW"),
            (it.proisstrict, " STRICT"),
            (it.prosecdef, " SECURITY DEFINER"),
            (it.proleakproof, " LEAKPROOF"),
        ];
        text.extend(flags.map(|(is_set, words)| when(is_set, words)));
        if it.procost
            != if ["c", "internal"].contains(&language.as_str()) { 1.0 } else { DEFAULT_COST }
        {
            text += &format!(" COST {:?}", it.procost);
        }
        if it.proretset && it.prorows != DEFAULT_ROWS {
            text += &format!(" ROWS {:?}", it.prorows);
        }
        text += &self.handlers(&[("SUPPORT", it.prosupport)])?;
        if it.proparallel != b'u' {
            text += &format!(" PARALLEL {}", word(it.proparallel, PARALLEL, "proparallel")?);
        }
        text.extend(it.proconfig.iter().map(|setting| format!("\n    {}", set_clause(setting))));
        Ok(text)
    }

    fn body(&self, it: &Function, arguments: &[Argument]) -> Result<String> {
        let Some(tree) = &it.prosqlbody else {
            return Ok(match &it.probin {
                Some(library) => format!("\n    AS {}, {}", string(library), string(&it.prosrc)),
                None => format!("\n    AS {}", dollar_quoted(&it.prosrc)),
            });
        };
        let names: Vec<_> =
            arguments.iter().filter(|it| it.is_input()).map(|it| it.name.clone()).collect();
        let deparser = self.deparser().with_parameters(&names);
        Ok(match self.model.tree(tree)? {
            Body::Return(query) => format!("\n    {}", deparser.query(&query)?),
            Body::Atomic(queries) => {
                let statements =
                    queries.iter().map(|query| Ok(format!("    {};\n", deparser.query(query)?)));
                format!("\nBEGIN ATOMIC\n{}END", statements.collect::<Result<String>>()?)
            }
        })
    }

    fn aggregate(&self, function: &Function, arguments: &[Argument]) -> Result<String> {
        let (model, mut parameters) = (self.model, Parameters::default());
        let it = model.aggregates.get(function.oid)?;
        let is_retyped = |name: &str| ["array_append", "array_cat", "array_remove"].contains(&name);
        if let Some(step) =
            model.functions.find(it.aggtransfn).filter(|step| is_retyped(&step.prosrc))
            && step.prorettype == it.aggtranstype
            && !model.version.has_compatible_array_functions()
        {
            return Err(crate::model::gone(&format!("{} on anyarray", step.proname), 14)
                .with_hint("make it again with anycompatiblearray"));
        }
        let listed = |arguments: &[Argument]| list(arguments.iter().map(|it| it.text.clone()));
        let head = match arguments.split_at_checked(it.aggnumdirectargs as usize) {
            _ if arguments.is_empty() => "*".into(),
            _ if it.aggkind == b'n' => listed(arguments),
            // One variadic argument stands for both sides.
            Some((direct, [])) => {
                format!("{} ORDER BY {}", listed(direct), listed(&direct[direct.len() - 1..]))
            }
            Some((direct, ordered)) => format!("{} ORDER BY {}", listed(direct), listed(ordered)),
            None => return Err(Error::damaged("it has more direct arguments than arguments")),
        };
        #[rustfmt::skip]
        parameters.functions(model, &[
            ("SFUNC", it.aggtransfn), ("FINALFUNC", it.aggfinalfn), ("COMBINEFUNC", it.aggcombinefn),
            ("SERIALFUNC", it.aggserialfn), ("DESERIALFUNC", it.aggdeserialfn), ("MSFUNC", it.aggmtransfn),
            ("MINVFUNC", it.aggminvtransfn), ("MFINALFUNC", it.aggmfinalfn),
        ])?;
        let states = [
            (
                "",
                it.aggtranstype,
                it.aggtransspace,
                &it.agginitval,
                it.aggfinalextra,
                it.aggfinalmodify,
            ),
            (
                "M",
                it.aggmtranstype,
                it.aggmtransspace,
                &it.aggminitval,
                it.aggmfinalextra,
                it.aggmfinalmodify,
            ),
        ];
        for (prefix, ty, space, initial, has_extra, modify) in
            states.into_iter().filter(|state| state.1 != NONE)
        {
            parameters
                .add(&format!("{prefix}STYPE"), model.type_name(ty, -1)?)
                .flag(&format!("{prefix}SSPACE = {space}"), space != 0);
            parameters
                .text(&format!("{prefix}INITCOND"), initial.as_ref())
                .flag(&format!("{prefix}FINALFUNC_EXTRA"), has_extra);
            parameters
                .add(&format!("{prefix}FINALFUNC_MODIFY"), word(modify, MODIFY, "aggfinalmodify")?);
        }
        if it.aggsortop != NONE {
            parameters
                .add("SORTOP", format_args!("OPERATOR({})", model.operator_name(it.aggsortop)?));
        }
        parameters
            .flag("HYPOTHETICAL", it.aggkind == b'h')
            .add("PARALLEL", word(function.proparallel, PARALLEL, "proparallel")?);
        Ok(format!("({head}){}", parameters.finish()))
    }
}

//! Text search: parsers, templates, dictionaries and configurations.

use pgsluice_base::{Error, Result};
use pgsluice_catalog::records::*;

use super::{Definer, Definition, Parameters};
use crate::plan::executed;
use crate::quote::{around, identifier, try_list};

/// Those of the built-in parser, which counts from 1.
#[rustfmt::skip]
const TOKEN_TYPES: [&str; 23] = [
    "asciiword", "word", "numword", "email", "url", "host", "sfloat", "version", "hword_numpart", "hword_part",
    "hword_asciipart", "blank", "tag", "protocol", "numhword", "asciihword", "hword", "url_path", "file", "float",
    "int", "uint", "entity",
];

impl Definer<'_> {
    pub(super) fn parser(&self, it: &SearchParser) -> Result<Definition> {
        let functions = [
            ("START", it.prsstart),
            ("GETTOKEN", it.prstoken),
            ("END", it.prsend),
            ("HEADLINE", it.prsheadline),
            ("LEXTYPES", it.prslextype),
        ];
        let rest = Parameters::default().functions(self.model, &functions)?.finish();
        Ok(Definition::created("TEXT SEARCH PARSER", self.model.parser_name(it.oid)?, &rest))
    }

    pub(super) fn template(&self, it: &SearchTemplate) -> Result<Definition> {
        let rest = Parameters::default()
            .functions(self.model, &[("INIT", it.tmplinit), ("LEXIZE", it.tmpllexize)])?
            .finish();
        Ok(Definition::created("TEXT SEARCH TEMPLATE", self.model.template_name(it.oid)?, &rest))
    }

    pub(super) fn dictionary(&self, it: &SearchDictionary) -> Result<Definition> {
        let options = around(", ", it.dictinitoption.as_deref().unwrap_or_default(), "");
        let rest = format!(" (TEMPLATE = {}{options})", self.model.template_name(it.dicttemplate)?);
        let made = Definition::created(
            "TEXT SEARCH DICTIONARY",
            self.model.dictionary_name(it.oid)?,
            &rest,
        );
        // The options are stored as SQL, which psql must not get to read.
        Ok(Definition { create: executed(&made.create), ..made.owned_by(it.dictowner) })
    }

    pub(super) fn configuration(&self, it: &SearchConfiguration) -> Result<Definition> {
        let model = self.model;
        let rest = format!(" (PARSER = {})", model.parser_name(it.cfgparser)?);
        let mut made = Definition::created(
            "TEXT SEARCH CONFIGURATION",
            model.configuration_name(it.oid)?,
            &rest,
        );
        let lists_types = model.functions.get(model.parsers.get(it.cfgparser)?.prslextype)?;
        for mappings in model.mappings.all(it.oid).chunk_by(|a, b| a.maptokentype == b.maptokentype)
        {
            let token = TOKEN_TYPES
                .get((mappings[0].maptokentype as usize).wrapping_sub(1))
                .filter(|_| lists_types.prosrc == "prsd_lextype");
            let token = token.ok_or_else(|| {
                Error::unsupported(format_args!(
                    "only the function {} can name its parser's tokens",
                    lists_types.proname
                ))
            })?;
            let dictionaries =
                try_list(mappings.iter().map(|it| model.dictionary_name(it.mapdict)))?;
            made.create += &format!(
                "ALTER TEXT SEARCH CONFIGURATION {} ADD MAPPING FOR {} WITH {dictionaries};\n",
                made.name,
                identifier(token)
            );
        }
        Ok(made.owned_by(it.cfgowner))
    }
}

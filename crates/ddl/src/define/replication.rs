//! Publications and subscriptions.

use pgsluice_base::Result;
use pgsluice_catalog::records::*;

use super::{Definer, Definition, Parameters};
use crate::quote::{around, identifier, identifiers, list, string, when, word};

impl Definer<'_> {
    pub(super) fn publication(&self, it: &Publication) -> Result<Definition> {
        let actions = [
            ("insert", it.pubinsert),
            ("update", it.pubupdate),
            ("delete", it.pubdelete),
            ("truncate", it.pubtruncate),
        ];
        let mut parameters = Parameters::default();
        parameters
            .text("publish", Some(&list(actions.iter().filter(|it| it.1).map(|it| it.0.into()))));
        parameters.flag("publish_via_partition_root = true", it.pubviaroot);
        parameters.flag("publish_generated_columns = stored", it.pubgencols == Some(b's'));
        let rest =
            format!("{} WITH{}", when(it.puballtables, " FOR ALL TABLES"), parameters.finish());
        Ok(Definition::created("PUBLICATION", identifier(&it.pubname), &rest).owned_by(it.pubowner))
    }

    pub(super) fn published_table(&self, it: &PublishedTable) -> Result<Definition> {
        let (model, publication) =
            (self.model, identifier(&self.model.publications.get(it.prpubid)?.pubname));
        let (table, columns) = (
            model.relation_name(it.prrelid)?,
            around(" (", &model.column_list(it.prrelid, &it.prattrs)?, ")"),
        );
        let filter =
            it.prqual.as_ref().map(|tree| self.expression(tree, it.prrelid)).transpose()?;
        let filter = around(" WHERE (", &filter.unwrap_or_default(), ")");
        Ok(Definition::step(
            "PUBLICATION TABLE",
            format!("ALTER PUBLICATION {publication} ADD TABLE ONLY {table}{columns}{filter};\n"),
        ))
    }

    pub(super) fn published_schema(&self, it: &PublishedSchema) -> Result<Definition> {
        let (publication, schema) = (
            identifier(&self.model.publications.get(it.pnpubid)?.pubname),
            self.model.schema_name(it.pnnspid)?,
        );
        Ok(Definition::step(
            "PUBLICATION TABLES IN SCHEMA",
            format!("ALTER PUBLICATION {publication} ADD TABLES IN SCHEMA {schema};\n"),
        ))
    }

    /// It is made disabled, and does not connect.
    pub(super) fn subscription(&self, it: &Subscription) -> Result<Definition> {
        let mut parameters = Parameters::default();
        parameters
            .add("connect", false)
            .add("slot_name", it.subslotname.as_deref().map_or("NONE".into(), string));
        // It was a flag before it was a letter.
        let streaming = [(0, "off"), (1, "on"), (b'f', "off"), (b't', "on"), (b'p', "parallel")];
        parameters
            .add("streaming", word(it.substream, &streaming, "substream")?)
            .add("binary", it.subbinary);
        parameters.flag("two_phase = true", it.subtwophasestate.is_some_and(|state| state != b'd'));
        parameters.flag("disable_on_error = true", it.subdisableonerr == Some(true));
        parameters.flag("password_required = false", it.subpasswordrequired == Some(false));
        parameters
            .flag("run_as_owner = true", it.subrunasowner == Some(true))
            .flag("failover = true", it.subfailover == Some(true));
        parameters
            .text("synchronous_commit", Some(&it.subsynccommit))
            .text("origin", it.suborigin.as_ref());
        let (connection, publications) =
            (string(&it.subconninfo), identifiers(&it.subpublications));
        let rest = format!(
            " CONNECTION {connection} PUBLICATION {publications} WITH{}",
            parameters.finish()
        );
        Ok(Definition::created("SUBSCRIPTION", identifier(&it.subname), &rest)
            .owned_by(it.subowner))
    }
}

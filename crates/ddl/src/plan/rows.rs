//! Where a table's rows come from, and how they get into the new one.

use pgsluice_base::{ErrorInternals, Result};
use pgsluice_catalog::records::LargeObject;
use pgsluice_catalog::records::Record;
use pgsluice_cluster::{Table, TableInternals};
use pgsluice_format::Oid;

use super::Planner;
use crate::graph::{Kind, Node};
use crate::quote::{around, identifiers, string, when};
use crate::{Data, Rows};

const STAGE: &str = "pg_temp.pgsluice_stage";

impl Planner<'_> {
    fn open(&self, oid: Oid) -> Result<Table> {
        let catalog = &self.model.catalog;
        Table::open(catalog, &catalog.relation(oid)?, false)
    }

    pub(super) fn data(&self, node: &Node) -> Result<Option<Data>> {
        Ok(match node.kind {
            Kind::Rows => Some(Data::Rows(self.rows(node)?.into())),
            Kind::LargeObjectBytes => Some(Data::LargeObjects(self.open(LargeObject::CLASS)?)),
            _ => None,
        })
    }

    fn root_of(&self, node: &Node) -> Result<Option<Oid>> {
        Ok(self
            .graph
            .routing_root(node.oid)?
            .filter(|root| self.request.is_data_only || self.graph.is_chosen(*root)))
    }

    /// Without these words, `pg_restore` empties a partition before it loads it, with others' rows in it.
    pub(super) fn routing_mark(&self, node: &Node) -> Result<String> {
        Ok(when(
            node.kind == Kind::Rows && self.root_of(node)?.is_some(),
            "-- load via partition root \n",
        )
        .into())
    }

    fn rows(&self, node: &Node) -> Result<Rows> {
        let model = self.model;
        let given = model.columns(node.oid).filter(|column| column.attgenerated == 0);
        let types = given
            .clone()
            .map(|it| model.value_type(it.atttypid).map_err(|error| error.in_column(&it.attname)));
        let root = self.root_of(node)?;
        let extension = node
            .host
            .map(|host| &self.graph.nodes[host])
            .filter(|host| host.kind == Kind::Extension);
        let names = identifiers(given.clone().map(|it| &it.attname));
        let mut rows = Rows {
            types: types.collect::<Result<_>>()?,
            table: self.open(node.oid)?,
            target: model.relation_name(root.unwrap_or(node.oid))?,
            columns: around(" (", &names, ")"),
            overrides_identity: given.clone().any(|it| it.attidentity == b'a'),
            may_truncate: root.is_none() && extension.is_none() && !self.request.is_data_only,
            staging: None,
        };
        // The extension makes some rows itself. A condition, stored as SQL, tells the others from them.
        if let Some(extension) = extension.map(|it| model.extensions.get(it.oid)).transpose()?
            && let Some((_, condition)) = extension
                .extconfig
                .iter()
                .zip(&extension.extcondition)
                .find(|it| *it.0 == node.oid && !it.1.is_empty())
        {
            let (target, alias) =
                (std::mem::replace(&mut rows.target, STAGE.into()), identifiers([&node.name]));
            let overriding =
                when(std::mem::take(&mut rows.overrides_identity), " OVERRIDING SYSTEM VALUE");
            let insert = format!(
                "INSERT INTO {target}{}{overriding} SELECT {names} FROM {STAGE} AS {alias} {condition}",
                rows.columns
            );
            // pg_restore knows no dollar quotes among rows.
            let moving = string(&format!("BEGIN EXECUTE {}; END", string(&insert)));
            rows.staging = Some((
                format!("CREATE TABLE {STAGE} AS SELECT * FROM {target} LIMIT 0;\n"),
                format!("DO {moving};\nDROP TABLE {STAGE};\n"),
            ));
        }
        Ok(rows)
    }
}

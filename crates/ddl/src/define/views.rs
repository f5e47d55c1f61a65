//! Views, materialized views and rules.

use pgsluice_base::{Error, Result};
use pgsluice_catalog::records::*;
use pgsluice_tree::{Expr, Query};

use super::{Definer, Definition, Removal};
use crate::graph::{Kind, Node};
use crate::quote::{around, identifier, identifiers, string, try_list, when, word};

const ON_SELECT: u8 = b'1';

/// How `ALTER TABLE` sets when a trigger or a rule fires.
pub(super) const FIRING: &[(u8, &str)] =
    &[(b'O', ""), (b'D', "DISABLE"), (b'R', "ENABLE REPLICA"), (b'A', "ENABLE ALWAYS")];

impl Definer<'_> {
    pub(super) fn view(&self, class: &Class) -> Result<Definition> {
        let name = self.model.relation_name(class.oid)?;
        if class.relkind == b'm' {
            let (query, settings) = (self.query_of(class)?, self.settings(class, &name)?);
            return self.relation(
                class,
                "MATERIALIZED VIEW",
                format!("CREATE MATERIALIZED VIEW {name}{query}\n    WITH NO DATA;\n{settings}"),
            );
        }
        let create = |query: &str| format!("CREATE VIEW {name}{query};\n");
        if self.graph.step(Kind::ViewQuery, class.oid).is_some() {
            return self.relation(class, "VIEW", create(&self.stand_in(class)?));
        }
        let query = self.query_of(class)?;
        let is_whole_name = |(at, _): (usize, &str)| {
            !query[at + name.len()..]
                .starts_with(|next: char| next.is_alphanumeric() || next == '_')
        };
        let statements = match query.match_indices(&name).any(is_whole_name) {
            true => {
                format!("{}CREATE OR REPLACE VIEW {name}{query};\n", create(&self.stand_in(class)?))
            }
            false => create(&query),
        };
        self.relation(class, "VIEW", statements)
    }

    /// For a view whose query needs the view, or something that does.
    fn stand_in(&self, class: &Class) -> Result<String> {
        let model = self.model;
        let column = |it: &Attribute| {
            let (ty, collate) = (
                model.type_name(it.atttypid, it.atttypmod)?,
                model.collate_clause(it.attcollation, it.atttypid)?,
            );
            Ok(format!("NULL::{ty}{collate} AS {}", identifier(&it.attname)))
        };
        Ok(format!(" AS\n    SELECT {}", try_list(model.columns(class.oid).map(column))?))
    }

    pub(super) fn view_query(&self, class: &Class) -> Result<Definition> {
        let name = self.model.relation_name(class.oid)?;
        let replace = |query: String| format!("CREATE OR REPLACE VIEW {name}{query};\n");
        let removal = Removal::Statement(crate::plan::only_if(
            &format!("pg_catalog.to_regclass({}) IS NOT NULL", string(&name)),
            &replace(self.stand_in(class)?),
        ));
        Ok(Definition { removal, ..Definition::step("VIEW QUERY", replace(self.query_of(class)?)) })
    }

    /// All that follows the view's name.
    fn query_of(&self, class: &Class) -> Result<String> {
        let model = self.model;
        let rule = model
            .rules_on(class.oid)
            .find(|it| it.ev_type == ON_SELECT)
            .ok_or_else(|| Error::damaged("it has no query"))?;
        let query = pgsluice_tree::read_view(&rule.ev_action, model.version)?;
        let names = model.columns(class.oid).map(|it| it.attname.as_str());
        let outputs = query
            .targets
            .iter()
            .filter(|it| !it.is_junk)
            .map(|it| it.name.as_deref().unwrap_or_default());
        // Neither of the last two writes its own names.
        let needs_names =
            !names.clone().eq(outputs) || query.rows().is_some() || query.set_operation.is_some();
        let columns = around(" (", when(needs_names, &identifiers(names)), ")");
        Ok(format!(
            "{columns}{} AS\n    {}",
            self.storage_clauses(class)?,
            self.deparser().query(&query)?
        ))
    }

    pub(super) fn refresh(&self, node: &Node) -> Result<Definition> {
        let name = self.model.relation_name(node.oid)?;
        if let Some(empty) =
            node.after.iter().map(|at| &self.graph.nodes[*at]).find(|it| it.kind == Kind::View)
        {
            let other = self.model.relation_name(empty.oid)?;
            return Err(Error::unsupported(format_args!(
                "its rows come from {other}, which is not populated"
            ))
            .with_hint("export gives the rows that it holds"));
        }
        let probe = format!(
            "(SELECT relispopulated FROM pg_catalog.pg_class WHERE oid = pg_catalog.to_regclass({}))",
            string(&name)
        );
        Ok(Definition {
            probe: Some(probe),
            ..Definition::step(
                "MATERIALIZED VIEW DATA",
                format!("REFRESH MATERIALIZED VIEW {name};\n"),
            )
        })
    }

    pub(super) fn rule(&self, rule: &Rule) -> Result<Definition> {
        let (model, deparser) = (self.model, self.deparser());
        let (name, table) = (identifier(&rule.rulename), model.relation_name(rule.ev_class)?);
        let event =
            word(rule.ev_type, &[(b'2', "UPDATE"), (b'3', "INSERT"), (b'4', "DELETE")], "ev_type")?;
        let condition = model
            .tree::<Option<Expr>>(&rule.ev_qual)?
            .map(|expr| deparser.on_change(rule.ev_class, |it| it.value(&expr)));
        let condition = around("\n    WHERE ", &condition.transpose()?.unwrap_or_default(), "");
        let actions = model
            .tree::<Vec<Query>>(&rule.ev_action)?
            .iter()
            .map(|it| deparser.query(it))
            .collect::<Result<Vec<_>>>()?;
        let actions = if let [only] = &actions[..] {
            only.clone()
        } else {
            format!("({})", actions.join(";\n    "))
        };
        let mut create = format!(
            "CREATE RULE {name} AS ON {event} TO {table}{condition} DO{}\n    {actions};\n",
            when(rule.is_instead, " INSTEAD")
        );
        create += &around(
            &format!("ALTER TABLE ONLY {table} "),
            word(rule.ev_enabled, FIRING, "ev_enabled")?,
            &format!(" RULE {name};\n"),
        );
        let made = Definition::object("RULE", format!("{name} ON {table}"), create);
        Ok(made.found_in(["pg_rewrite", "ev_class", "rulename"], &table, &rule.rulename))
    }
}

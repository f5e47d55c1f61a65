//! What any object may carry: comments, security labels, and ties to extensions.

use pgsluice_base::Result;
use pgsluice_catalog::records::{Record, Schema};

use super::Planner;
use crate::Entry;
use crate::define::Definition;
use crate::graph::{Address, Node};
use crate::model::Model;
use crate::quote::{identifier, string};

const COMMENT_ON_PUBLIC: &str = "standard public schema";

fn comment(target: &str, text: Option<&str>) -> Entry {
    let create = format!("COMMENT ON {target} IS {};\n", text.map_or("NULL".into(), string));
    Entry { description: "COMMENT", name: target.into(), create, ..Entry::default() }
}

fn label(target: &str, provider: &str, text: &str) -> Entry {
    let create =
        format!("SECURITY LABEL FOR {} ON {target} IS {};\n", identifier(provider), string(text));
    Entry { description: "SECURITY LABEL", name: target.into(), create, ..Entry::default() }
}

/// On a database, a role or a tablespace.
pub(super) fn shared_remarks(model: &Model, (class, oid): Address, target: &str) -> Vec<Entry> {
    let comments = model.shared_descriptions.all(oid).iter().filter(|it| it.classoid == class);
    let labels = model.shared_security_labels.all(oid).iter().filter(|it| it.classoid == class);
    let comments = comments.map(|it| comment(target, Some(&it.description)));
    comments.chain(labels.map(|it| label(target, &it.provider, &it.label))).collect()
}

impl Planner<'_> {
    pub(super) fn remarks(&self, node: &Node, definition: &Definition) -> Result<Vec<Entry>> {
        let (model, mut entries) = (self.model, Vec::new());
        let own = node
            .address
            .filter(|_| !definition.noun.is_empty())
            .map(|address| (address, 0, format!("{} {}", definition.noun, definition.name)));
        for ((class, oid), column, target) in own.iter().chain(&definition.companions) {
            let place = (*class, i32::from(*column));
            let text = model
                .descriptions
                .all(*oid)
                .iter()
                .find(|it| (it.classoid, it.objsubid) == place)
                .map(|it| it.description.as_str());
            let first =
                (*class == Schema::CLASS && node.name == "public").then_some(COMMENT_ON_PUBLIC);
            entries.extend((text != first).then(|| comment(target, text)));
            let labels = model
                .security_labels
                .all(*oid)
                .iter()
                .filter(|it| (it.classoid, it.objsubid) == place);
            entries.extend(labels.map(|it| label(target, &it.provider, &it.label)));
            for tie in model
                .dependencies
                .all(*oid)
                .iter()
                .filter(|it| (it.classid, 0) == place && it.deptype == b'x')
            {
                let create = format!(
                    "ALTER {target} DEPENDS ON EXTENSION {};\n",
                    identifier(&model.extensions.get(tie.refobjid)?.extname)
                );
                entries.push(Entry {
                    description: "DEPENDENCY",
                    name: target.clone(),
                    create,
                    ..Entry::default()
                });
            }
        }
        Ok(entries)
    }
}

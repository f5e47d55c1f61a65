//! Which tables an export is about.

use std::collections::{BTreeMap, HashSet};

use pgsluice_base::{Error, Result, Setting, list_names, remedy};
use pgsluice_catalog::{Catalog, Pattern, Relation, RelationKind};
use pgsluice_format::Oid;

use crate::{Export, Format};

pub(crate) struct Selection {
    /// Each with whether its children's rows go into the same output.
    pub(crate) tables: Vec<(Relation, bool)>,
    /// The user typed one plain name, and so expects one file.
    pub(crate) is_one_name: bool,
    pub(crate) notes: Vec<String>,
    seen: HashSet<Oid>,
    excluded: HashSet<Oid>,
    left_out: BTreeMap<&'static str, Vec<String>>,
}

impl Selection {
    pub(crate) fn new(export: &Export, format: Format) -> Result<Self> {
        let catalog = &export.catalog;
        let mut relations = catalog.relations()?;
        relations.retain(|relation| relation.kind.has_rows());
        let patterns =
            export.included.iter().map(|text| Pattern::parse(text)).collect::<Result<Vec<_>>>()?;
        let mut selection = Self {
            tables: Vec::new(),
            is_one_name: matches!(&patterns[..], [only] if !only.has_wildcards()),
            notes: Vec::new(),
            seen: HashSet::new(),
            excluded: HashSet::new(),
            left_out: BTreeMap::new(),
        };
        for text in &export.excluded {
            for relation in catalog.matching(&relations, &Pattern::parse(text)?, "table")? {
                selection
                    .excluded
                    .extend(catalog.family(relation.oid)?.iter().map(|member| member.oid));
            }
        }
        // Names come first, so that a pattern does not repeat the rows that they cover.
        for pattern in patterns.iter().filter(|pattern| !pattern.has_wildcards()) {
            selection.add_named(catalog, catalog.matching(&relations, pattern, "table")?[0])?;
        }
        for pattern in patterns.iter().filter(|pattern| pattern.has_wildcards()) {
            selection.add_leaves(catalog, catalog.matching(&relations, pattern, "table")?)?;
        }
        if patterns.is_empty()
            && let Some(table) = export.by_index.implied_table(catalog)?
        {
            selection.add_named(catalog, &table)?;
            selection.is_one_name = true;
        }
        export.by_index.check(selection.is_one_name)?;
        if patterns.is_empty() && !selection.is_one_name {
            selection.add_leaves(
                catalog,
                relations.iter().filter(|relation| !relation.name.is_system()),
            )?;
            if let count @ 1.. = catalog.large_object_count()? {
                selection.notes.push(format!(
                    "left out: large objects ({count}); {} pg_largeobject exports their bytes",
                    Setting::Table
                ));
            }
        } else if format == Format::Sql {
            selection.add_owned_sequences(catalog)?;
        }
        let notes = selection
            .left_out
            .iter()
            .map(|(what, names)| format!("left out: {what}: {}", list_names(names)));
        selection.notes.extend(notes);
        Ok(selection)
    }

    fn add_named(&mut self, catalog: &Catalog, relation: &Relation) -> Result<()> {
        let family = catalog.family(relation.oid)?;
        if let Some(member) = family.iter().find(|member| self.excluded.contains(&member.oid)) {
            return Err(Error::invalid(format_args!(
                "{} is both asked for and excluded",
                member.name
            ))
            .with_hint(remedy![
                "a name means all its rows; a pattern such as ",
                (Table, format!("{}*", relation.name)),
                " takes its parts one by one"
            ]));
        }
        if self.tables.iter().all(|(chosen, _)| chosen.oid != relation.oid) {
            self.tables.push((relation.clone(), true));
        }
        self.seen.extend(family.iter().map(|member| member.oid));
        Ok(())
    }

    /// Each row once, under the table that stores it.
    fn add_leaves<'a>(
        &mut self,
        catalog: &Catalog,
        roots: impl IntoIterator<Item = &'a Relation>,
    ) -> Result<()> {
        let families =
            roots.into_iter().map(|root| catalog.family(root.oid)).collect::<Result<Vec<_>>>()?;
        let children: HashSet<_> = families
            .iter()
            .flat_map(|family| family.iter().skip(1))
            .map(|child| child.oid)
            .collect();
        for relation in families.into_iter().flatten() {
            if self.excluded.contains(&relation.oid) || !self.seen.insert(relation.oid) {
                continue;
            }
            let what = match relation.kind {
                RelationKind::PartitionedTable => continue,
                RelationKind::View => "views",
                // As a partition or a child it holds rows of a table that was asked for, and must fail.
                RelationKind::ForeignTable if !children.contains(&relation.oid) => "foreign tables",
                RelationKind::MaterializedView if !relation.is_populated => {
                    "materialized views that are not populated"
                }
                _ => {
                    self.tables.push((relation, false));
                    continue;
                }
            };
            self.left_out.entry(what).or_default().push(relation.name.to_string());
        }
        Ok(())
    }

    fn add_owned_sequences(&mut self, catalog: &Catalog) -> Result<()> {
        for (owner, owned) in catalog.owned_relations()? {
            if self.seen.contains(&owner) {
                let owned = catalog.relation(owned)?;
                self.add_leaves(
                    catalog,
                    Some(&owned).filter(|owned| owned.kind == RelationKind::Sequence),
                )?;
            }
        }
        Ok(())
    }
}

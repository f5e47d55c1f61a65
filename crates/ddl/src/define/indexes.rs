//! Indexes, and the other lists of keys: a table's partitioning, and statistics.

use pgsluice_base::{Error, Result};
use pgsluice_catalog::records::*;
use pgsluice_format::Oid;
use pgsluice_format::catalog::DEFAULT_COLLATION;
use pgsluice_format::type_oid::{TEXT, VARCHAR};
use pgsluice_tree::Expr;

use super::{Definer, Definition, Removal};
use crate::model::NONE;
use crate::quote::{around, identifier, list, options, when, word};

/// The bits in `indoption`.
const DESCENDING: i16 = 1;
const NULLS_FIRST: i16 = 2;

/// What both an index and a partitioning store of their keys.
struct Keys<'a> {
    table: Oid,
    /// Zero is the next of the expressions.
    columns: &'a [i16],
    expressions: &'a Tree,
    collations: &'a [Oid],
    classes: &'a [Oid],
    /// The relation whose columns have the classes' options.
    index: Oid,
}

impl Definer<'_> {
    fn expressions(&self, tree: &Tree, table: Oid) -> Result<Vec<(String, Option<Oid>)>> {
        let exprs: Vec<Expr> =
            tree.as_deref().map_or(Ok(Vec::new()), |tree| self.model.tree(tree))?;
        self.deparser().on_table(table, |it| {
            exprs.iter().map(|expr| Ok((format!("({})", it.value(expr)?), expr.ty()))).collect()
        })
    }

    fn keys(&self, keys: &Keys<'_>) -> Result<Vec<String>> {
        let (model, mut expressions) =
            (self.model, self.expressions(keys.expressions, keys.table)?.into_iter());
        let has_other_collations = model
            .columns(keys.table)
            .any(|it| ![NONE, DEFAULT_COLLATION].contains(&it.attcollation));
        let has_other_collations = has_other_collations || model.has_collated_domains;
        let key = |(index, ((number, collation), class)): (usize, ((&i16, &Oid), &Oid))| {
            let (mut text, ty, is_its_collation) = if *number == 0 {
                let (text, ty) =
                    expressions.next().ok_or_else(|| Error::damaged("a key has no expression"))?;
                let is_usual = *collation == DEFAULT_COLLATION
                    && !has_other_collations
                    && !text.contains(" COLLATE ")
                    && ty
                        .and_then(|ty| model.types.find(ty))
                        .is_some_and(|ty| ty.typcollation == DEFAULT_COLLATION);
                (text, ty, is_usual)
            } else {
                model.column_name(keys.table, *number)?;
                let column = model.column(keys.table, *number)?;
                (
                    identifier(&column.attname),
                    Some(column.atttypid),
                    column.attcollation == *collation,
                )
            };
            if *collation != NONE && !is_its_collation {
                text += &format!(" COLLATE {}", model.collation_name(*collation)?);
            }
            let settings = model
                .attributes
                .all(keys.index)
                .get(index)
                .map(|it| options(&it.attoptions, "", " = "))
                .unwrap_or_default();
            if !settings.is_empty() || !self.is_usual_class(*class, ty)? {
                text += &format!(" {}{}", model.class_name(*class)?, around(" (", &settings, ")"));
            }
            Ok(text)
        };
        keys.columns.iter().zip(keys.collations).zip(keys.classes).enumerate().map(key).collect()
    }

    /// Only where that is plain to see. Naming the usual one does no harm.
    fn is_usual_class(&self, class: Oid, ty: Option<Oid>) -> Result<bool> {
        let (class, Some(ty)) = (self.model.operator_classes.get(class)?, ty) else {
            return Ok(false);
        };
        let ty = self.model.base_type(ty)?;
        let is_for_enums = ty.typtype == b'e' && class.opcname == "enum_ops";
        Ok(class.opcdefault
            && (class.opcintype == ty.oid
                || (class.opcintype.0, ty.oid.0) == (TEXT, VARCHAR)
                || is_for_enums))
    }

    pub(super) fn partition_key(&self, key: &PartitionKey) -> Result<String> {
        let strategy =
            word(key.partstrat, &[(b'r', "RANGE"), (b'l', "LIST"), (b'h', "HASH")], "partstrat")?;
        let keys = Keys {
            table: key.partrelid,
            columns: &key.partattrs,
            expressions: &key.partexprs,
            collations: &key.partcollation,
            classes: &key.partclass,
            index: NONE,
        };
        Ok(format!("{strategy} ({})", list(self.keys(&keys)?)))
    }

    pub(super) fn index_keys(&self, index: &Index) -> Result<Vec<String>> {
        let keys = Keys {
            table: index.indrelid,
            columns: &index.indkey,
            expressions: &index.indexprs,
            collations: &index.indcollation,
            classes: &index.indclass,
            index: index.indexrelid,
        };
        let order = |option: &i16| match (option & DESCENDING != 0, option & NULLS_FIRST != 0) {
            (false, is_first) => when(is_first, " NULLS FIRST"),
            (true, true) => " DESC",
            (true, false) => " DESC NULLS LAST",
        };
        Ok(self
            .keys(&keys)?
            .into_iter()
            .zip(&index.indoption)
            .map(|(key, option)| key + order(option))
            .collect())
    }

    /// `INCLUDE` and `WITH`. An index has `NULLS NOT DISTINCT` between them, and a constraint elsewhere.
    pub(super) fn index_storage(&self, index: &Index, with_nulls: bool) -> Result<String> {
        let included = self.model.column_list(
            index.indrelid,
            index.indkey.get(index.indnkeyatts as usize..).unwrap_or_default(),
        )?;
        let nulls =
            when(with_nulls && index.indnullsnotdistinct == Some(true), " NULLS NOT DISTINCT");
        let settings = options(&self.model.classes.get(index.indexrelid)?.reloptions, "", " = ");
        Ok(around(" INCLUDE (", &included, ")") + nulls + &around(" WITH (", &settings, ")"))
    }

    pub(super) fn predicate(&self, index: &Index) -> Result<String> {
        index.indpred.as_ref().map_or(Ok(String::new()), |tree| {
            Ok(format!(" WHERE ({})", self.expression(tree, index.indrelid)?))
        })
    }

    pub(super) fn index_settings(&self, index: &Index) -> Result<String> {
        let (model, mut text) = (self.model, String::new());
        let (table, own) = (
            model.relation_name(index.indrelid)?,
            identifier(&model.classes.get(index.indexrelid)?.relname),
        );
        for (is_set, action) in [
            (index.indisclustered, "CLUSTER ON"),
            (index.indisreplident, "REPLICA IDENTITY USING INDEX"),
        ] {
            text.extend(is_set.then(|| format!("ALTER TABLE ONLY {table} {action} {own};\n")));
        }
        for column in model.columns(index.indexrelid) {
            let Some(target) = column.attstattarget.0 else { continue };
            text += &format!(
                "ALTER INDEX {} ALTER COLUMN {} SET STATISTICS {target};\n",
                model.relation_name(index.indexrelid)?,
                column.attnum
            );
        }
        Ok(text)
    }

    pub(super) fn index(&self, index: &Index) -> Result<Definition> {
        let (model, class) = (self.model, self.model.classes.get(index.indexrelid)?);
        let create = format!(
            "CREATE {}INDEX {} ON {}{} USING {} ({}){}{};\n{}",
            when(index.indisunique, "UNIQUE "),
            identifier(&class.relname),
            when(class.relkind == b'I', "ONLY "),
            model.relation_name(index.indrelid)?,
            model.method_name(class.relam)?,
            list(self.index_keys(index)?),
            self.index_storage(index, true)?,
            self.predicate(index)?,
            self.index_settings(index)?,
        );
        let made = Definition::object("INDEX", model.relation_name(class.oid)?, create)
            .found_by("to_regclass");
        let removal =
            if model.parents(class.oid).next().is_some() { Removal::None } else { Removal::Drop };
        Ok(Definition { tablespace: Some(class.reltablespace), removal, ..made })
    }

    pub(super) fn attach_index(&self, index: Oid) -> Result<Definition> {
        let (model, parent) = (self.model, self.model.parents(index).next().unwrap_or_default());
        Ok(Definition::step(
            "INDEX ATTACH",
            format!(
                "ALTER INDEX {} ATTACH PARTITION {};\n",
                model.relation_name(parent)?,
                model.relation_name(index)?
            ),
        ))
    }

    pub(super) fn statistics(&self, it: &Statistics) -> Result<Definition> {
        let model = self.model;
        let kinds = it.stxkind.iter().filter(|kind| **kind != b'e');
        let kinds = kinds.map(|kind| {
            word(*kind, &[(b'd', "ndistinct"), (b'f', "dependencies"), (b'm', "mcv")], "stxkind")
                .map(Into::into)
        });
        let columns = Some(model.column_list(it.stxrelid, &it.stxkeys)?)
            .filter(|columns| !columns.is_empty());
        let keys = list(
            columns
                .into_iter()
                .chain(self.expressions(&it.stxexprs, it.stxrelid)?.into_iter().map(|it| it.0)),
        );
        let rest = format!(
            "{} ON {keys} FROM {}",
            around(" (", &crate::quote::try_list(kinds)?, ")"),
            model.relation_name(it.stxrelid)?
        );
        let mut made = Definition::created(
            "STATISTICS",
            model.qualified(it.stxnamespace, &it.stxname)?,
            &rest,
        );
        made.create.extend(
            it.stxstattarget
                .0
                .map(|target| format!("ALTER STATISTICS {} SET STATISTICS {target};\n", made.name)),
        );
        Ok(made.owned_by(it.stxowner))
    }
}

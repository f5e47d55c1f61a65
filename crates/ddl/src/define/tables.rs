//! Tables and their columns.
//!
//! A child by inheritance names only the columns and constraints that are its own, unless it is made alone.

use pgsluice_base::Result;
use pgsluice_catalog::records::*;
use pgsluice_format::Oid;
use pgsluice_format::catalog::HEAP_METHOD;

use super::foreign::options_clause;
use super::types::STORAGES;
use super::{Definer, Definition, Removal, lines};
use crate::model::{Model, NONE};
use crate::quote::{around, identifier, list, options, string, try_list, when, word};

impl Definer<'_> {
    pub(super) fn table(&self, class: &Class) -> Result<Definition> {
        let (model, name) = (self.model, self.model.relation_name(class.oid)?);
        let noun = if class.relkind == b'f' { "FOREIGN TABLE" } else { "TABLE" };
        let mut rest = lines(&self.elements(class)?);
        rest += &around(
            "\nINHERITS (",
            &try_list(self.inherited_from(class).map(|it| model.relation_name(it)))?,
            ")",
        );
        if let Some(key) = model.partition_keys.find(class.oid) {
            rest += &format!("\nPARTITION BY {}", self.partition_key(key)?);
        }
        if let Some(foreign) = model.foreign_tables.find(class.oid) {
            rest += &format!(
                "\nSERVER {}{}",
                identifier(&model.servers.get(foreign.ftserver)?.srvname),
                options_clause(&foreign.ftoptions)
            );
        }
        let unlogged = when(class.relpersistence == b'u', "UNLOGGED ");
        let mut create =
            format!("CREATE {unlogged}{noun} {name}{rest}{};\n", self.storage_clauses(class)?);
        create += &self.settings(class, &name)?;
        if class.reloftype != NONE {
            create +=
                &format!("ALTER TABLE ONLY {name} OF {};\n", model.type_name(class.reloftype, -1)?);
        }
        let mut made = self.relation(class, noun, create)?;
        let named = |it: &Constraint| {
            (
                (Constraint::CLASS, it.oid),
                0,
                format!("CONSTRAINT {} ON {name}", identifier(&it.conname)),
            )
        };
        made.companions.extend(self.own_not_nulls(class).map(named));
        Ok(made)
    }

    pub(super) fn relation(
        &self,
        class: &Class,
        noun: &'static str,
        create: String,
    ) -> Result<Definition> {
        let made = Definition::object(noun, self.model.relation_name(class.oid)?, create);
        let (companions, tablespace) = (
            self.column_companions(class.oid, &made.name),
            b"rpm".contains(&class.relkind).then_some(class.reltablespace),
        );
        let made = Definition { companions, tablespace, ..made }
            .owned_by(class.relowner)
            .found_by("to_regclass");
        // A partition goes with its parent, which may come first.
        Ok(if class.relispartition {
            Definition { removal: Removal::Statement(made.drop_statement(true)), ..made }
        } else {
            made
        })
    }

    pub(super) fn column_companions(
        &self,
        relation: Oid,
        name: &str,
    ) -> Vec<((Oid, Oid), i16, String)> {
        let is_noted = !self.model.descriptions.all(relation).is_empty()
            || !self.model.security_labels.all(relation).is_empty();
        let columns = self.model.columns(relation).filter(|_| is_noted);
        columns
            .map(|it| {
                (
                    (Class::CLASS, relation),
                    it.attnum,
                    format!("COLUMN {name}.{}", identifier(&it.attname)),
                )
            })
            .collect()
    }

    /// `USING` and `WITH`.
    pub(super) fn storage_clauses(&self, class: &Class) -> Result<String> {
        let is_usual = class.relam == NONE || class.relam == HEAP_METHOD && class.relkind != b'p';
        let method = if is_usual {
            String::new()
        } else {
            format!("\nUSING {}", self.model.method_name(class.relam)?)
        };
        let toast = self
            .model
            .classes
            .find(class.reltoastrelid)
            .map(|toast| options(&toast.reloptions, "toast.", " = "));
        let all = [options(&class.reloptions, "", " = ")]
            .into_iter()
            .chain(toast)
            .filter(|it| !it.is_empty());
        Ok(method + &around("\nWITH (", &list(all), ")"))
    }

    fn inherited_from(&self, class: &Class) -> impl Iterator<Item = Oid> + Clone {
        let is_alone = self.model.is_made_alone(class.oid);
        self.model.parents(class.oid).filter(move |_| !is_alone)
    }

    /// The same column in each table that this one inherits from.
    fn forebears<'a>(
        &'a self,
        class: &'a Class,
        column: &'a Attribute,
    ) -> impl Iterator<Item = &'a Attribute> + Clone {
        forebears(self.model, self.inherited_from(class), column)
    }

    fn is_written(&self, class: &Class, column: &Attribute) -> bool {
        column.attislocal || self.forebears(class, column).next().is_none()
    }

    /// From version 18 on, `NOT NULL` is a constraint with a name.
    fn own_not_nulls<'a>(&'a self, class: &'a Class) -> impl Iterator<Item = &'a Constraint> {
        self.model.constraints_on(class.oid, NONE).filter(|it| {
            it.contype == b'n'
                && it.convalidated
                && (it.conislocal || self.model.is_made_alone(class.oid))
        })
    }

    fn elements(&self, class: &Class) -> Result<Vec<String>> {
        let (model, mut elements) = (self.model, Vec::new());
        let mut not_nulls: Vec<_> = self.own_not_nulls(class).collect();
        for column in model.columns(class.oid).filter(|column| self.is_written(class, column)) {
            let mut text = self.typed_name(column)?;
            match model.default_of(column) {
                Some(_) if self.takes_parents_expression(class, column) => {}
                Some(default) if column.attgenerated != 0 => {
                    let kind = word(
                        column.attgenerated,
                        &[(b's', "STORED"), (b'v', "VIRTUAL")],
                        "attgenerated",
                    )?;
                    text += &format!(
                        " GENERATED ALWAYS AS ({}) {kind}",
                        self.expression(&default.adbin, class.oid)?
                    );
                }
                Some(default) => {
                    text.extend(self.inline.get(&default.oid).map(|clause| format!(" {clause}")))
                }
                None => {}
            }
            match not_nulls
                .iter()
                .position(|it| it.conkey == [column.attnum])
                .map(|at| not_nulls.remove(at))
            {
                Some(it) => {
                    text += &format!(
                        " CONSTRAINT {} NOT NULL{}",
                        identifier(&it.conname),
                        when(it.connoinherit, " NO INHERIT")
                    )
                }
                None => {
                    text += when(
                        column.attnotnull && !model.version.names_not_null_constraints(),
                        " NOT NULL",
                    )
                }
            }
            elements.push(text);
        }
        for of_inherited in not_nulls {
            elements.push(self.check_clause(of_inherited)?);
        }
        elements.extend(
            model
                .constraints_on(class.oid, NONE)
                .filter_map(|it| self.inline.get(&it.oid).cloned()),
        );
        Ok(elements)
    }

    fn takes_parents_expression(&self, class: &Class, column: &Attribute) -> bool {
        !self.model.version.lets_children_generate()
            && self.forebears(class, column).any(|it| it.attgenerated != 0)
    }

    /// What `CREATE` cannot say, or would take from a parent.
    pub(super) fn settings(&self, class: &Class, name: &str) -> Result<String> {
        let (model, mut text, parents) = (self.model, String::new(), self.inherited_from(class));
        for column in model.columns(class.oid) {
            let (forebears, mut actions) = (forebears(model, parents.clone(), column), Vec::new());
            let is_passed_down = |has: fn(&Attribute) -> bool| forebears.clone().any(has);
            let was_not_null = is_passed_down(|it| it.attnotnull)
                || self.is_written(class, column) && column.attnotnull;
            if column.attnotnull != was_not_null && !model.version.names_not_null_constraints() {
                actions
                    .push(format!("{} NOT NULL", if column.attnotnull { "SET" } else { "DROP" }));
            }
            if !column.atthasdef && is_passed_down(|it| it.atthasdef) {
                actions.push(
                    if is_passed_down(|it| it.attgenerated != 0) {
                        "DROP EXPRESSION"
                    } else {
                        "DROP DEFAULT"
                    }
                    .into(),
                );
            }
            if let Some(own) = self.own_expression(class, column)? {
                actions.push(format!("SET EXPRESSION AS ({own})"));
            }
            actions.extend(column.attstattarget.0.map(|target| format!("SET STATISTICS {target}")));
            let usual = model.types.get(column.atttypid)?.typstorage;
            if column.attstorage != usual || forebears.clone().any(|it| it.attstorage != usual) {
                actions.push(format!(
                    "SET STORAGE {}",
                    word(column.attstorage, STORAGES, "attstorage")?
                ));
            }
            if column.attcompression != 0 || is_passed_down(|it| it.attcompression != 0) {
                let methods = [(0, "default"), (b'p', "pglz"), (b'l', "lz4")];
                actions.push(format!(
                    "SET COMPRESSION {}",
                    word(column.attcompression, &methods, "attcompression")?
                ));
            }
            actions.extend([
                around("SET (", &options(&column.attoptions, "", " = "), ")"),
                options_clause(&column.attfdwoptions),
            ]);
            for action in actions.iter().filter(|action| !action.is_empty()) {
                text += &format!(
                    "ALTER TABLE ONLY {name} ALTER COLUMN {} {};\n",
                    identifier(&column.attname),
                    action.trim_start()
                );
            }
        }
        let identities = [(b'd', ""), (b'i', ""), (b'n', "NOTHING"), (b'f', "FULL")];
        let identity =
            when(class.relkind != b'f', word(class.relreplident, &identities, "relreplident")?);
        Ok(text + &around(&format!("ALTER TABLE ONLY {name} REPLICA IDENTITY "), identity, ";\n"))
    }

    /// Of a generated column that is only inherited, where it is not the parent's.
    fn own_expression(&self, class: &Class, column: &Attribute) -> Result<Option<String>> {
        let expression = |it: &Attribute| {
            self.model
                .default_of(it)
                .map(|default| self.expression(&default.adbin, it.attrelid))
                .transpose()
        };
        let Some(forebear) = self
            .forebears(class, column)
            .next()
            .filter(|_| column.attgenerated != 0 && !column.attislocal)
        else {
            return Ok(None);
        };
        let (own, inherited) = (expression(column)?, expression(forebear)?);
        Ok(own.filter(|own| Some(own) != inherited.as_ref()))
    }

    /// A parent's default waits for the children, so that they do not take it for theirs.
    pub(super) fn default_clause(&self, default: &ColumnDefault) -> Result<Option<String>> {
        let (class, column) = (
            self.model.classes.get(default.adrelid)?,
            self.model.column(default.adrelid, default.adnum)?,
        );
        let is_parent = class.relkind != b'p' && !self.model.children(class.oid).is_empty();
        let fits = b"rpf".contains(&class.relkind) && !is_parent && self.is_written(class, column);
        fits.then(|| Ok(format!("DEFAULT {}", self.expression(&default.adbin, class.oid)?)))
            .transpose()
    }

    pub(super) fn default(&self, default: &ColumnDefault) -> Result<Definition> {
        let (table, column) = (
            self.model.relation_name(default.adrelid)?,
            self.model.column_name(default.adrelid, default.adnum)?,
        );
        let probe = format!(
            "EXISTS (SELECT FROM pg_catalog.pg_attribute WHERE attrelid = pg_catalog.to_regclass({}) AND attname = {} AND atthasdef)",
            string(&table),
            string(column)
        );
        let (column, value) =
            (identifier(column), self.expression(&default.adbin, default.adrelid)?);
        let create =
            format!("ALTER TABLE ONLY {table} ALTER COLUMN {column} SET DEFAULT {value};\n");
        Ok(Definition {
            removal: Removal::Default(table, column),
            probe: Some(probe),
            ..Definition::step("DEFAULT", create)
        })
    }

    pub(super) fn row_security(&self, class: &Class) -> Result<Definition> {
        let name = self.model.relation_name(class.oid)?;
        let actions = [("ENABLE", class.relrowsecurity), ("FORCE", class.relforcerowsecurity)]
            .into_iter()
            .filter(|it| it.1);
        Ok(Definition::step(
            "ROW SECURITY",
            actions
                .map(|(word, _)| format!("ALTER TABLE ONLY {name} {word} ROW LEVEL SECURITY;\n"))
                .collect(),
        ))
    }
}

fn forebears<'a>(
    model: &'a Model,
    parents: impl Iterator<Item = Oid> + Clone,
    column: &'a Attribute,
) -> impl Iterator<Item = &'a Attribute> + Clone {
    parents.filter_map(|parent| model.columns(parent).find(|it| it.attname == column.attname))
}

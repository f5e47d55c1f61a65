//! Sequences: on their own, owned by a column, and behind an identity.

use pgsluice_base::{Error, Result};
use pgsluice_catalog::records::Class;
use pgsluice_cluster::{ScanOptions, Table, TableInternals};
use pgsluice_format::Oid;

use super::{Definer, Definition, Removal};
use crate::quote::{identifier, string, when, word};

/// The last value, and whether it has been given out.
pub fn sequence_position(sequence: &Table) -> Result<(i64, bool)> {
    let mut scan = sequence.scan(ScanOptions::new().columns(["last_value", "is_called"]))?;
    let values =
        scan.next_row()?.map(|row| Ok::<_, Error>(row.get(0)?.zip(row.get(1)?))).transpose()?;
    values.flatten().ok_or_else(|| {
        Error::damaged(format_args!("sequence {} has no value", sequence.relation().name))
    })
}

impl Definer<'_> {
    fn sequence_options(&self, oid: Oid) -> Result<String> {
        let it = self.model.sequences.get(oid)?;
        let (start, step, least, most, cache) =
            (it.seqstart, it.seqincrement, it.seqmin, it.seqmax, it.seqcache);
        let cycle = when(it.seqcycle, " CYCLE");
        Ok(format!(
            "START WITH {start} INCREMENT BY {step} MINVALUE {least} MAXVALUE {most} CACHE {cache}{cycle}"
        ))
    }

    pub(super) fn sequence(&self, class: &Class) -> Result<Definition> {
        let (name, ty) = (
            self.model.relation_name(class.oid)?,
            self.model.type_name(self.model.sequences.get(class.oid)?.seqtypid, -1)?,
        );
        let unlogged = when(class.relpersistence == b'u', "UNLOGGED ");
        let create = format!(
            "CREATE {unlogged}SEQUENCE {name} AS {ty}\n    {};\n",
            self.sequence_options(class.oid)?
        );
        let made = Definition::object("SEQUENCE", name, create)
            .owned_by(class.relowner)
            .found_by("to_regclass");
        // One that a table owns has gone with it by then.
        Ok(Definition { removal: Removal::Statement(made.drop_statement(true)), ..made })
    }

    fn owner_of(
        &self,
        sequence: &Class,
    ) -> Result<(&Class, &pgsluice_catalog::records::Attribute)> {
        let (table, column, _) = self
            .model
            .owning_column(sequence.oid)
            .ok_or_else(|| Error::damaged("it has no column"))?;
        Ok((self.model.classes.get(table)?, self.model.column(table, column)?))
    }

    pub(super) fn identity(&self, class: &Class) -> Result<Definition> {
        let (model, (table, column)) = (self.model, self.owner_of(class)?);
        let (name, options) = (model.relation_name(class.oid)?, self.sequence_options(class.oid)?);
        let way =
            word(column.attidentity, &[(b'a', "ALWAYS"), (b'd', "BY DEFAULT")], "attidentity")?;
        let (ty, target) =
            (model.sequences.get(class.oid)?.seqtypid, model.relation_name(table.oid)?);
        // Its limits may not fit the column's type.
        let (first, later) = match ty == column.atttypid {
            true => (format!("\n    {options}"), String::new()),
            false => (
                String::new(),
                format!(
                    "ALTER SEQUENCE {name} AS {} {options} RESTART;\n",
                    model.type_name(ty, -1)?
                ),
            ),
        };
        let column = identifier(&column.attname);
        let mut create = format!(
            "ALTER TABLE {target} ALTER COLUMN {column} ADD GENERATED {way} AS IDENTITY (\n    SEQUENCE NAME {name}{first}\n);\n{later}"
        );
        if class.relpersistence != table.relpersistence && model.version.has_unlogged_sequences() {
            create += &format!(
                "ALTER SEQUENCE {name} SET {}LOGGED;\n",
                when(class.relpersistence == b'u', "UN")
            );
        }
        Ok(Definition {
            removal: Removal::None,
            ..Definition::object("SEQUENCE", name, create).found_by("to_regclass")
        })
    }

    pub(super) fn owned_by(&self, class: &Class) -> Result<Definition> {
        let (table, column) = self.owner_of(class)?;
        let (name, table) =
            (self.model.relation_name(class.oid)?, self.model.relation_name(table.oid)?);
        Ok(Definition::step(
            "SEQUENCE OWNED BY",
            format!("ALTER SEQUENCE {name} OWNED BY {table}.{};\n", identifier(&column.attname)),
        ))
    }

    pub(super) fn sequence_value(&self, class: &Class) -> Result<Definition> {
        let catalog = &self.model.catalog;
        let (value, is_called) =
            sequence_position(&Table::open(catalog, &catalog.relation(class.oid)?, false)?)?;
        let name = string(&self.model.relation_name(class.oid)?);
        Ok(Definition::step(
            "SEQUENCE SET",
            format!("SELECT pg_catalog.setval({name}, {value}, {is_called});\n"),
        ))
    }
}

//! The grants that take an object from the privileges that it is made with to those that it has.

use pgsluice_base::{Error, Result};
use pgsluice_catalog::records::*;
use pgsluice_format::Oid;

use crate::graph::Address;
use crate::model::{Model, NONE};
use crate::quote::{identifier, list, when};

/// In the order of their bits.
#[rustfmt::skip]
const PRIVILEGES: [&str; 15] = [
    "INSERT", "SELECT", "UPDATE", "DELETE", "TRUNCATE", "REFERENCES", "TRIGGER", "EXECUTE", "USAGE", "CREATE",
    "TEMPORARY", "CONNECT", "SET", "ALTER SYSTEM", "MAINTAIN",
];
const SELECT: u32 = 1 << 1;
const UPDATE: u32 = 1 << 2;
const OF_TABLES: u32 = 0x7F;
const EXECUTE: u32 = 1 << 7;
const USAGE: u32 = 1 << 8;
const CREATE: u32 = 1 << 9;
const TEMPORARY: u32 = 1 << 10;
const CONNECT: u32 = 1 << 11;
const OF_PARAMETERS: u32 = 3 << 12;
const MAINTAIN: u32 = 1 << 14;

/// What `GRANT ... ON` calls it.
#[derive(Clone, Copy)]
pub(crate) enum Securable {
    Table,
    Column,
    Sequence,
    Routine,
    Type,
    Schema,
    Language,
    Wrapper,
    Server,
    LargeObject,
    Database,
    Tablespace,
    Parameter,
}

pub(crate) struct Grants<'a> {
    pub(crate) kind: Securable,
    pub(crate) name: String,
    pub(crate) owner: Oid,
    pub(crate) acl: &'a Acl,
}

impl Model {
    /// Its word, what its owner may do at first, and what everyone may.
    fn rights(&self, kind: Securable) -> (&'static str, u32, u32) {
        match kind {
            Securable::Table => (
                "TABLE",
                OF_TABLES | if self.version.has_maintain_privilege() { MAINTAIN } else { 0 },
                0,
            ),
            Securable::Column => ("TABLE", 0, 0),
            Securable::Sequence => ("SEQUENCE", SELECT | UPDATE | USAGE, 0),
            Securable::Routine => ("ROUTINE", EXECUTE, EXECUTE),
            Securable::Type => ("TYPE", USAGE, USAGE),
            Securable::Schema => ("SCHEMA", USAGE | CREATE, 0),
            Securable::Language => ("LANGUAGE", USAGE, USAGE),
            Securable::Wrapper => ("FOREIGN DATA WRAPPER", USAGE, 0),
            Securable::Server => ("FOREIGN SERVER", USAGE, 0),
            Securable::LargeObject => ("LARGE OBJECT", SELECT | UPDATE, 0),
            Securable::Database => ("DATABASE", CREATE | TEMPORARY | CONNECT, TEMPORARY | CONNECT),
            Securable::Tablespace => ("TABLESPACE", CREATE, 0),
            Securable::Parameter => ("PARAMETER", OF_PARAMETERS, 0),
        }
    }

    fn first_acl(&self, kind: Securable, owner: Oid) -> Vec<AclItem> {
        let (_, own, everyones) = self.rights(kind);
        let item =
            |(grantee, privileges)| AclItem { grantee, grantor: owner, privileges, grantable: 0 };
        [(NONE, everyones), (owner, own)].into_iter().filter(|it| it.1 != 0).map(item).collect()
    }

    /// The addresses of all that has other privileges than it would be made with today.
    pub(crate) fn objects_with_privileges(&self) -> Vec<Address> {
        fn of<T: Record>(records: &[T], has: impl Fn(&T) -> bool) -> Vec<Address> {
            records.iter().filter(|it| has(it)).map(|it| (T::CLASS, it.key())).collect()
        }
        let has_columns = |class: &Class| self.columns(class.oid).any(|it| it.attacl.is_some());
        [
            of(&self.schemas, |it| it.nspacl.is_some()),
            of(&self.classes, |it| {
                (it.relacl.is_some() || has_columns(it)) && !self.is_passed_over(it.relnamespace)
            }),
            of(&self.functions, |it| it.proacl.is_some() && !self.is_passed_over(it.pronamespace)),
            of(&self.types, |it| it.typacl.is_some() && !self.is_passed_over(it.typnamespace)),
            of(&self.languages, |it| it.lanacl.is_some()),
            of(&self.wrappers, |it| it.fdwacl.is_some()),
            of(&self.servers, |it| it.srvacl.is_some()),
        ]
        .concat()
    }

    /// `is_made` says that the script makes it, and so neither `initdb` nor an extension does.
    pub(crate) fn privileges(&self, (class, oid): Address, is_made: bool) -> Result<String> {
        use Securable as Kind;
        let (kind, owner, acl) = match class {
            Class::CLASS => self.classes.get(oid).map(|it| {
                (
                    if it.relkind == b'S' { Kind::Sequence } else { Kind::Table },
                    it.relowner,
                    &it.relacl,
                )
            }),
            Function::CLASS => {
                self.functions.get(oid).map(|it| (Kind::Routine, it.proowner, &it.proacl))
            }
            Type::CLASS => self.types.get(oid).map(|it| (Kind::Type, it.typowner, &it.typacl)),
            Schema::CLASS => {
                self.schemas.get(oid).map(|it| (Kind::Schema, it.nspowner, &it.nspacl))
            }
            Language::CLASS => {
                self.languages.get(oid).map(|it| (Kind::Language, it.lanowner, &it.lanacl))
            }
            ForeignWrapper::CLASS => {
                self.wrappers.get(oid).map(|it| (Kind::Wrapper, it.fdwowner, &it.fdwacl))
            }
            ForeignServer::CLASS => {
                self.servers.get(oid).map(|it| (Kind::Server, it.srvowner, &it.srvacl))
            }
            LargeObject::CLASS => {
                self.large_objects.get(oid).map(|it| (Kind::LargeObject, it.lomowner, &it.lomacl))
            }
            _ => return Ok(String::new()),
        }?;
        let columns = self
            .columns(if class == Class::CLASS { oid } else { NONE })
            .filter(|it| it.attacl.is_some());
        let is_public = class == Schema::CLASS && self.schemas.get(oid)?.nspname == "public";
        if acl.is_none() && !is_public && columns.clone().next().is_none() {
            return Ok(String::new());
        }
        let initial = |column: i16| {
            let found = self
                .initial_acls
                .all(oid)
                .iter()
                .find(|it| (it.classoid, it.objsubid) == (class, column.into()));
            found.filter(|_| !is_made).map(|it| it.initprivs.clone())
        };
        let name = self.securable_name((class, oid))?;
        let first = if is_public { Some(self.first_acl_of_public(owner)) } else { initial(0) };
        let mut text =
            self.grants(&Grants { kind, name: name.clone(), owner, acl }, first, "", "")?;
        // Whatever was revoked on the table is gone from its columns too.
        for column in columns {
            let grants =
                Grants { kind: Kind::Column, name: name.clone(), owner, acl: &column.attacl };
            let first = initial(column.attnum).filter(|_| !text.contains("REVOKE"));
            text +=
                &self.grants(&grants, first, "", &format!(" ({})", identifier(&column.attname)))?;
        }
        Ok(text)
    }

    pub(crate) fn securable_name(&self, (class, oid): Address) -> Result<String> {
        match class {
            Class::CLASS => self.relation_name(oid),
            Function::CLASS => self.routine_name(oid),
            Type::CLASS => {
                self.types.get(oid).and_then(|it| self.qualified(it.typnamespace, &it.typname))
            }
            Schema::CLASS => self.schema_name(oid),
            Language::CLASS => self.language_name(oid),
            ForeignWrapper::CLASS => Ok(identifier(&self.wrappers.get(oid)?.fdwname)),
            ForeignServer::CLASS => Ok(identifier(&self.servers.get(oid)?.srvname)),
            _ => Ok(oid.to_string()),
        }
    }

    fn first_acl_of_public(&self, owner: Oid) -> Vec<AclItem> {
        let privileges = if self.version.guards_public_schema() { USAGE } else { USAGE | CREATE };
        [
            self.first_acl(Securable::Schema, owner),
            vec![AclItem { grantee: NONE, grantor: owner, privileges, grantable: 0 }],
        ]
        .concat()
    }

    /// The statements that set them, and those that undo that.
    pub(crate) fn default_privileges(&self, it: &DefaultAcl) -> Result<[String; 2]> {
        let (kind, objects) = match it.defaclobjtype {
            b'r' => (Securable::Table, "TABLES"),
            b'S' => (Securable::Sequence, "SEQUENCES"),
            b'f' => (Securable::Routine, "FUNCTIONS"),
            b'T' => (Securable::Type, "TYPES"),
            b'n' => (Securable::Schema, "SCHEMAS"),
            b'L' => (Securable::LargeObject, "LARGE OBJECTS"),
            _ => return Err(Error::unsupported("they are for a kind of object that is not known")),
        };
        let mut prefix =
            format!("ALTER DEFAULT PRIVILEGES FOR ROLE {} ", self.role_name(it.defaclrole)?);
        if it.defaclnamespace != NONE {
            prefix += &format!("IN SCHEMA {} ", self.schema_name(it.defaclnamespace)?);
        }
        // Those of a schema are added to the others, and so start from nothing.
        let (first, last) =
            ((it.defaclnamespace != NONE).then(Vec::new), Some(it.defaclacl.clone()));
        let change = |from: &Acl, acl: &Acl| {
            self.grants(
                &Grants { kind, name: objects.into(), owner: it.defaclrole, acl },
                from.clone(),
                &prefix,
                "",
            )
        };
        Ok([change(&first, &last)?, change(&last, &first)?])
    }

    /// `first` is what it starts with, if that is not the usual.
    pub(crate) fn grants(
        &self,
        it: &Grants<'_>,
        first: Option<Vec<AclItem>>,
        prefix: &str,
        column: &str,
    ) -> Result<String> {
        let ((word, all, _), usual) = (self.rights(it.kind), self.first_acl(it.kind, it.owner));
        let (first, last) = (first.as_ref().unwrap_or(&usual), it.acl.as_ref().unwrap_or(&usual));
        let on = if prefix.is_empty() {
            format!("ON {word} {}", it.name)
        } else {
            format!("ON {}", it.name)
        };
        let mut text = String::new();
        for gone in first.iter().filter(|item| !last.contains(item)) {
            text += &format!(
                "{prefix}REVOKE ALL{column} {on} FROM {};\n",
                self.role_name(gone.grantee)?
            );
        }
        for item in
            in_granting_order(last.iter().filter(|item| !first.contains(item)).collect(), it.owner)
        {
            let mut statements = String::new();
            for (bits, is_grantable) in
                [(item.privileges & !item.grantable, false), (item.grantable, true)]
                    .into_iter()
                    .filter(|it| it.0 != 0)
            {
                if bits >> PRIVILEGES.len() != 0 {
                    return Err(Error::unsupported("it has a privilege that is not known"));
                }
                let each = PRIVILEGES
                    .iter()
                    .enumerate()
                    .filter(|(bit, _)| bits >> bit & 1 == 1)
                    .map(|(_, name)| format!("{name}{column}"));
                let (what, option) = (
                    if bits == all { "ALL".into() } else { list(each) },
                    when(is_grantable, " WITH GRANT OPTION"),
                );
                statements += &format!(
                    "{prefix}GRANT {what} {on} TO {}{option};\n",
                    self.role_name(item.grantee)?
                );
            }
            text += &match item.grantor == it.owner {
                true => statements,
                false => format!(
                    "SET ROLE {};\n{statements}RESET ROLE;\n",
                    self.role_name(item.grantor)?
                ),
            };
        }
        Ok(text)
    }
}

/// As they are stored, except that none comes before its grantor has the right to grant it.
fn in_granting_order(mut waiting: Vec<&AclItem>, owner: Oid) -> Vec<&AclItem> {
    let mut done: Vec<&AclItem> = Vec::new();
    while !waiting.is_empty() {
        let held = |role: Oid| {
            done.iter().filter(|it| it.grantee == role).fold(0, |bits, it| bits | it.grantable)
        };
        let next = waiting
            .iter()
            .position(|it| it.grantor == owner || it.privileges & !held(it.grantor) == 0);
        done.push(waiting.remove(next.unwrap_or(0)));
    }
    done
}

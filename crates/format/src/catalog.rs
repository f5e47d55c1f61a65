//! The columns, in each major version, of the catalogs that are read without `pg_attribute`.

use crate::Oid;
use crate::Version::{self, *};
use crate::tuple::Storage;

/// OIDs from here on were made after `initdb`.
pub const FIRST_USER_OID: Oid = Oid(16384);
pub const SYSTEM_SCHEMA: Oid = Oid(11);
pub const TOAST_SCHEMA: Oid = Oid(99);
pub const PUBLIC_SCHEMA: Oid = Oid(2200);
pub const HEAP_HANDLER: Oid = Oid(3);
pub const BTREE_HANDLER: Oid = Oid(330);
pub const DEFAULT_COLLATION: Oid = Oid(100);
pub const C_COLLATION: Oid = Oid(950);
pub const BTREE_METHOD: Oid = Oid(403);
pub const HEAP_METHOD: Oid = Oid(2);
pub const ARRAY_SUBSCRIPT_HANDLER: Oid = Oid(6179);
pub const RAW_ARRAY_SUBSCRIPT_HANDLER: Oid = Oid(6180);

/// What a column would hold in a version that lacks it. `other` gives the first bytes of another
/// column of the row.
pub fn stand_in(column: &str, other: impl Fn(&str) -> Option<u32>) -> Option<u32> {
    let letter = |is: bool, yes: u8, no: u8| u32::from(if is { yes } else { no });
    Some(match column {
        "attcompression" | "attgenerated" | "atthasmissing" | "attidentity" | "conparentid"
        | "inhdetachpending" | "prosupport" | "pubtruncate" | "pubviaroot" | "relispartition"
        | "rngmultitypid" | "subbinary" | "substream" | "tgparentid" => 0,
        "collisdeterministic" | "polpermissive" => 1,
        "indnkeyatts" => other("indnatts")?,
        "collprovider" => letter(other("oid")? == DEFAULT_COLLATION.0, b'd', b'c'),
        "aggfinalmodify" | "aggmfinalmodify" => {
            letter(other("aggkind")? == b'n'.into(), b'r', b'w')
        }
        "prokind" if other("proisagg")? != 0 => b'a'.into(),
        "prokind" => letter(other("proiswindow")? != 0, b'w', b'f'),
        "typsubscript" if other("typelem")? == 0 => 0,
        "typsubscript" if other("typlen")? as i16 == -1 => ARRAY_SUBSCRIPT_HANDLER.0,
        "typsubscript" => RAW_ARRAY_SUBSCRIPT_HANDLER.0,
        _ => return None,
    })
}

/// In 9.6 a sequence holds its own settings. These are their columns there, and in `pg_sequence`.
#[rustfmt::skip]
pub const SEQUENCE_SETTINGS: [(&str, &str); 6] = [
    ("start_value", "seqstart"), ("increment_by", "seqincrement"), ("max_value", "seqmax"),
    ("min_value", "seqmin"), ("cache_value", "seqcache"), ("is_cycled", "seqcycle"),
];

pub struct Catalog {
    pub name: &'static str,
    pub oid: Oid,
    columns: &'static [Column],
}

impl Catalog {
    /// In the order in which they are stored. Those after the last that we use are left out.
    pub fn columns(&self, version: Version) -> impl Iterator<Item = (&'static str, Storage)> {
        let exists = move |column: &&Column| (column.since..=column.until).contains(&version);
        self.columns.iter().filter(exists).map(|column| (column.name, column.storage))
    }
}

struct Column {
    name: &'static str,
    storage: Storage,
    since: Version,
    until: Version,
}

impl Column {
    const fn since(self, since: Version) -> Self {
        Self { since, ..self }
    }

    const fn until(self, until: Version) -> Self {
        Self { until, ..self }
    }
}

const fn column(name: &'static str, storage: Storage) -> Column {
    Column { name, storage, since: V9_6, until: V18 }
}

/// `bool` or `"char"`.
const fn byte(name: &'static str) -> Column {
    column(name, Storage::fixed(1, 1))
}

const fn short(name: &'static str) -> Column {
    column(name, Storage::fixed(2, 2))
}

/// `oid`, `int4`, `float4` or `xid`.
const fn word(name: &'static str) -> Column {
    column(name, Storage::fixed(4, 4))
}

const fn name(name: &'static str) -> Column {
    column(name, Storage::fixed(64, 1))
}

const fn varlena(name: &'static str) -> Column {
    column(name, Storage::varlena(4))
}

/// Before, it was in the header.
const OID: Column = word("oid").since(V12);

#[rustfmt::skip]
pub const PG_DATABASE: Catalog = Catalog { name: "pg_database", oid: Oid(1262), columns: &[
    OID, name("datname"), word("datdba"), word("encoding"),
    name("datcollate").until(V14), name("datctype").until(V14), byte("datlocprovider").since(V15),
    byte("datistemplate"), byte("datallowconn"), byte("dathasloginevt").since(V17), word("datconnlimit"),
    word("datlastsysoid").until(V14), word("datfrozenxid"), word("datminmxid"), word("dattablespace"),
    varlena("datcollate").since(V15),
]};

#[rustfmt::skip]
pub const PG_TABLESPACE: Catalog = Catalog { name: "pg_tablespace", oid: Oid(1213), columns: &[
    OID, name("spcname"),
]};

#[rustfmt::skip]
pub const PG_NAMESPACE: Catalog = Catalog { name: "pg_namespace", oid: Oid(2615), columns: &[
    OID, name("nspname"),
]};

#[rustfmt::skip]
pub const PG_CLASS: Catalog = Catalog { name: "pg_class", oid: Oid(1259), columns: &[
    OID, name("relname"), word("relnamespace"), word("reltype"), word("reloftype"), word("relowner"),
    word("relam"), word("relfilenode"), word("reltablespace"), word("relpages"), word("reltuples"),
    word("relallvisible"), word("relallfrozen").since(V18), word("reltoastrelid"), byte("relhasindex"),
    byte("relisshared"), byte("relpersistence"), byte("relkind"), short("relnatts"), short("relchecks"),
    byte("relhasoids").until(V11), byte("relhaspkey").until(V10),
    byte("relhasrules"), byte("relhastriggers"), byte("relhassubclass"), byte("relrowsecurity"),
    byte("relforcerowsecurity"), byte("relispopulated"), byte("relreplident"), byte("relispartition").since(V10),
    word("relrewrite").since(V11), word("relfrozenxid"), word("relminmxid"), varlena("relacl").until(V15),
    column("relacl", Storage::varlena(8)).since(V16), varlena("reloptions"),
]};

#[rustfmt::skip]
pub const PG_ATTRIBUTE: Catalog = Catalog { name: "pg_attribute", oid: Oid(1249), columns: &[
    word("attrelid"), name("attname"), word("atttypid"), word("attstattarget").until(V15), short("attlen"),
    short("attnum"), word("attndims").until(V15), word("attcacheoff").until(V17), word("atttypmod"),
    short("attndims").since(V16), byte("attbyval"), byte("attstorage").until(V13), byte("attalign"),
    byte("attstorage").since(V14), byte("attcompression").since(V14), byte("attnotnull"), byte("atthasdef"),
    byte("atthasmissing").since(V11), byte("attidentity").since(V10),
    byte("attgenerated").since(V12), byte("attisdropped"), byte("attislocal"), word("attinhcount").until(V15),
    short("attinhcount").since(V16), short("attstattarget").since(V16).until(V16), word("attcollation"),
    short("attstattarget").since(V17), varlena("attacl").until(V15),
    column("attacl", Storage::varlena(8)).since(V16), varlena("attoptions"), varlena("attfdwoptions"),
    column("attmissingval", Storage::varlena(8)).since(V11),
]};

#[rustfmt::skip]
pub const PG_TYPE: Catalog = Catalog { name: "pg_type", oid: Oid(1247), columns: &[
    OID, name("typname"), word("typnamespace"), word("typowner"), short("typlen"), byte("typbyval"),
    byte("typtype"), byte("typcategory"), byte("typispreferred"), byte("typisdefined"), byte("typdelim"),
    word("typrelid"), word("typsubscript").since(V14), word("typelem"), word("typarray"), word("typinput"),
    word("typoutput"), word("typreceive"), word("typsend"), word("typmodin"), word("typmodout"),
    word("typanalyze"), byte("typalign"), byte("typstorage"), byte("typnotnull"), word("typbasetype"),
    word("typtypmod"),
]};

#[rustfmt::skip]
pub const PG_ENUM: Catalog = Catalog { name: "pg_enum", oid: Oid(3501), columns: &[
    OID, word("enumtypid"), word("enumsortorder"), name("enumlabel"),
]};

#[rustfmt::skip]
pub const PG_RANGE: Catalog = Catalog { name: "pg_range", oid: Oid(3541), columns: &[
    word("rngtypid"), word("rngsubtype"), word("rngmultitypid").since(V14), word("rngcollation"),
]};

#[rustfmt::skip]
pub const PG_INHERITS: Catalog = Catalog { name: "pg_inherits", oid: Oid(2611), columns: &[
    word("inhrelid"), word("inhparent"), word("inhseqno"), byte("inhdetachpending").since(V14),
]};

#[rustfmt::skip]
pub const PG_INDEX: Catalog = Catalog { name: "pg_index", oid: Oid(2610), columns: &[
    word("indexrelid"), word("indrelid"), short("indnatts"), short("indnkeyatts").since(V11), byte("indisunique"),
    byte("indnullsnotdistinct").since(V15), byte("indisprimary"), byte("indisexclusion"), byte("indimmediate"),
    byte("indisclustered"), byte("indisvalid"), byte("indcheckxmin"), byte("indisready"), byte("indislive"),
    byte("indisreplident"), varlena("indkey"), varlena("indcollation"), varlena("indclass"),
    varlena("indoption"), varlena("indexprs"), varlena("indpred"),
]};

#[rustfmt::skip]
pub const PG_AM: Catalog = Catalog { name: "pg_am", oid: Oid(2601), columns: &[
    OID, name("amname"), word("amhandler"),
]};

#[rustfmt::skip]
pub const PG_OPCLASS: Catalog = Catalog { name: "pg_opclass", oid: Oid(2616), columns: &[
    OID, word("opcmethod"), name("opcname"),
]};

#[rustfmt::skip]
pub const PG_COLLATION: Catalog = Catalog { name: "pg_collation", oid: Oid(3456), columns: &[
    OID, name("collname"), word("collnamespace"), word("collowner"), byte("collprovider").since(V10),
    byte("collisdeterministic").since(V12), word("collencoding"), name("collcollate").until(V14),
    varlena("collcollate").since(V15),
]};

#[rustfmt::skip]
pub const PG_EXTENSION: Catalog = Catalog { name: "pg_extension", oid: Oid(3079), columns: &[
    OID, name("extname"), word("extowner"), word("extnamespace"), byte("extrelocatable"),
    varlena("extversion"),
]};

// The rest are read only for what the WAL did to them, when `pg_attribute` may be gone.

#[rustfmt::skip]
pub const PG_CONSTRAINT: Catalog = Catalog { name: "pg_constraint", oid: Oid(2606), columns: &[
    OID, name("conname"), word("connamespace"), byte("contype"), byte("condeferrable"),
    byte("condeferred"), byte("conenforced").since(V18), byte("convalidated"), word("conrelid"),
    word("contypid"),
]};

#[rustfmt::skip]
pub const PG_SEQUENCE: Catalog = Catalog { name: "pg_sequence", oid: Oid(2224), columns: &[
    word("seqrelid"),
]};

#[rustfmt::skip]
pub const PG_PROC: Catalog = Catalog { name: "pg_proc", oid: Oid(1255), columns: &[
    OID, name("proname"), word("pronamespace"),
]};

#[rustfmt::skip]
pub const PG_AUTHID: Catalog = Catalog { name: "pg_authid", oid: Oid(1260), columns: &[
    OID, name("rolname"),
]};

#[rustfmt::skip]
pub const PG_ATTRDEF: Catalog = Catalog { name: "pg_attrdef", oid: Oid(2604), columns: &[
    OID, word("adrelid"), short("adnum"),
]};

#[rustfmt::skip]
pub const PG_TRIGGER: Catalog = Catalog { name: "pg_trigger", oid: Oid(2620), columns: &[
    OID, word("tgrelid"), word("tgparentid").since(V13), name("tgname"), word("tgfoid"), short("tgtype"),
    byte("tgenabled"), byte("tgisinternal"),
]};

#[rustfmt::skip]
pub const PG_POLICY: Catalog = Catalog { name: "pg_policy", oid: Oid(3256), columns: &[
    OID, name("polname"), word("polrelid"),
]};

#[rustfmt::skip]
pub const PG_REWRITE: Catalog = Catalog { name: "pg_rewrite", oid: Oid(2618), columns: &[
    OID, name("rulename"), word("ev_class"),
]};

#[rustfmt::skip]
pub const PG_PUBLICATION: Catalog = Catalog { name: "pg_publication", oid: Oid(6104), columns: &[
    OID, name("pubname"),
]};

#[rustfmt::skip]
pub const PG_EVENT_TRIGGER: Catalog = Catalog { name: "pg_event_trigger", oid: Oid(3466), columns: &[
    OID, name("evtname"),
]};

#[rustfmt::skip]
pub const PG_FOREIGN_SERVER: Catalog = Catalog { name: "pg_foreign_server", oid: Oid(1417), columns: &[
    OID, name("srvname"),
]};

#[rustfmt::skip]
pub const ALL: [&Catalog; 24] = [
    &PG_DATABASE, &PG_TABLESPACE, &PG_NAMESPACE, &PG_CLASS, &PG_ATTRIBUTE, &PG_TYPE, &PG_ENUM,
    &PG_RANGE, &PG_INHERITS, &PG_INDEX, &PG_AM, &PG_OPCLASS, &PG_COLLATION, &PG_CONSTRAINT,
    &PG_SEQUENCE, &PG_EXTENSION, &PG_AUTHID, &PG_ATTRDEF, &PG_TRIGGER, &PG_POLICY, &PG_REWRITE,
    &PG_PUBLICATION, &PG_EVENT_TRIGGER, &PG_FOREIGN_SERVER,
];

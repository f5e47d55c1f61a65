//! The OIDs of built-in types, which are the same in every version, by their names in `pg_type`.

macro_rules! types {
    ($($name:ident = $oid:literal, array $array:literal;)*) => {
        $(pub const $name: u32 = $oid;)*

        /// Each type's name, its OID, and that of its array or else 0.
        pub const ALL: &[(&str, u32, u32)] = &[$((stringify!($name), $oid, $array)),*];
    };
}

types! {
    BOOL = 16, array 1000;
    BYTEA = 17, array 1001;
    CHAR = 18, array 1002;
    NAME = 19, array 1003;
    INT8 = 20, array 1016;
    INT2 = 21, array 1005;
    INT2VECTOR = 22, array 1006;
    INT4 = 23, array 1007;
    REGPROC = 24, array 1008;
    TEXT = 25, array 1009;
    OID = 26, array 1028;
    TID = 27, array 1010;
    XID = 28, array 1011;
    CID = 29, array 1012;
    OIDVECTOR = 30, array 1013;
    JSON = 114, array 199;
    XML = 142, array 143;
    PG_NODE_TREE = 194, array 0;
    POINT = 600, array 1017;
    LSEG = 601, array 1018;
    PATH = 602, array 1019;
    BOX = 603, array 1020;
    POLYGON = 604, array 1027;
    LINE = 628, array 629;
    CIDR = 650, array 651;
    FLOAT4 = 700, array 1021;
    FLOAT8 = 701, array 1022;
    UNKNOWN = 705, array 0;
    CIRCLE = 718, array 719;
    MACADDR8 = 774, array 775;
    MONEY = 790, array 791;
    MACADDR = 829, array 1040;
    INET = 869, array 1041;
    BPCHAR = 1042, array 1014;
    VARCHAR = 1043, array 1015;
    DATE = 1082, array 1182;
    TIME = 1083, array 1183;
    TIMESTAMP = 1114, array 1115;
    TIMESTAMPTZ = 1184, array 1185;
    INTERVAL = 1186, array 1187;
    TIMETZ = 1266, array 1270;
    BIT = 1560, array 1561;
    VARBIT = 1562, array 1563;
    NUMERIC = 1700, array 1231;
    REFCURSOR = 1790, array 2201;
    REGCLASS = 2205, array 2210;
    REGTYPE = 2206, array 2211;
    RECORD = 2249, array 2287;
    CSTRING = 2275, array 1263;
    VOID = 2278, array 0;
    INTERNAL = 2281, array 0;
    UUID = 2950, array 2951;
    PG_LSN = 3220, array 3221;
    TSVECTOR = 3614, array 3643;
    JSONB = 3802, array 3807;
    JSONPATH = 4072, array 4073;
    XID8 = 5069, array 271;
}

/// The types that a server shows by the standard's names.
#[rustfmt::skip]
pub const STANDARD_NAMES: [(u32, &str); 17] = [
    (BOOL, "boolean"), (INT2, "smallint"), (INT4, "integer"), (INT8, "bigint"), (FLOAT4, "real"),
    (FLOAT8, "double precision"), (NUMERIC, "numeric"), (BPCHAR, "character"), (VARCHAR, "character varying"),
    (BIT, "bit"), (VARBIT, "bit varying"), (TIME, "time without time zone"), (TIMETZ, "time with time zone"),
    (TIMESTAMP, "timestamp without time zone"), (TIMESTAMPTZ, "timestamp with time zone"),
    (INTERVAL, "interval"), (JSON, "json"),
];

/// For where `pg_type` is lost. None for a type that no column of a user's has.
pub fn storage(oid: u32) -> Option<crate::tuple::Storage> {
    use crate::tuple::Storage;
    Some(match oid {
        BOOL | CHAR => Storage::fixed(1, 1),
        INT2 => Storage::fixed(2, 2),
        INT4 | OID | XID | CID | FLOAT4 | DATE => Storage::fixed(4, 4),
        INT8 | FLOAT8 | MONEY | TIME | TIMESTAMP | TIMESTAMPTZ | PG_LSN | XID8 => {
            Storage::fixed(8, 8)
        }
        TID => Storage::fixed(6, 2),
        MACADDR => Storage::fixed(6, 4),
        MACADDR8 => Storage::fixed(8, 4),
        TIMETZ => Storage::fixed(12, 8),
        UUID => Storage::fixed(16, 1),
        INTERVAL | POINT => Storage::fixed(16, 8),
        LINE | CIRCLE => Storage::fixed(24, 8),
        LSEG | BOX => Storage::fixed(32, 8),
        NAME => Storage::fixed(64, 1),
        PATH | POLYGON => Storage::varlena(8),
        BYTEA | TEXT | BPCHAR | VARCHAR | NUMERIC | JSON | JSONB | XML | INET | CIDR | BIT
        | VARBIT | TSVECTOR => Storage::varlena(4),
        _ => return None,
    })
}

pub fn array_of(element: u32) -> Option<u32> {
    ALL.iter().find(|(_, oid, array)| *oid == element && *array != 0).map(|(.., array)| *array)
}

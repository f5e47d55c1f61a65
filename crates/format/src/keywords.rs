//! The words that a name must be quoted for.

use crate::Version;

/// Every keyword that some version reserves in some place, or that may begin a window, in order.
/// To psql, `begin` opens a body.
#[rustfmt::skip]
pub const KEYWORDS: &[&str] = &[
    "all", "analyse", "analyze", "and", "any", "array", "as", "asc", "asymmetric", "authorization", "begin",
    "between", "bigint", "binary", "bit", "boolean", "both", "case", "cast", "char", "character", "check",
    "coalesce", "collate", "collation", "column", "concurrently", "constraint", "create", "cross",
    "current_catalog", "current_date", "current_role", "current_schema", "current_time", "current_timestamp",
    "current_user", "dec", "decimal", "default", "deferrable", "desc", "distinct", "do", "else", "end", "except",
    "exists", "extract", "false", "fetch", "float", "for", "foreign", "freeze", "from", "full", "grant",
    "greatest", "group", "grouping", "groups", "having", "ilike", "in", "initially", "inner", "inout", "int", "integer",
    "intersect", "interval", "into", "is", "isnull", "join", "json", "json_array", "json_arrayagg", "json_exists",
    "json_object", "json_objectagg", "json_query", "json_scalar", "json_serialize", "json_table", "json_value",
    "lateral", "leading", "least", "left", "like", "limit", "localtime", "localtimestamp", "merge_action",
    "national", "natural", "nchar", "none", "normalize", "not", "notnull", "null", "nullif", "numeric", "offset",
    "on", "only", "or", "order", "out", "outer", "overlaps", "overlay", "partition", "placing", "position", "precision",
    "primary", "range", "real", "references", "returning", "right", "row", "rows", "select", "session_user", "setof", "similar",
    "smallint", "some", "substring", "symmetric", "system_user", "table", "tablesample", "then", "time",
    "timestamp", "to", "trailing", "treat", "trim", "true", "union", "unique", "user", "using", "values",
    "varchar", "variadic", "verbose", "when", "where", "window", "with", "xmlattributes", "xmlconcat",
    "xmlelement", "xmlexists", "xmlforest", "xmlnamespaces", "xmlparse", "xmlpi", "xmlroot", "xmlserialize",
    "xmltable",
];

/// Whether this version's `quote_ident` quotes the word.
pub fn is_keyword(word: &str, version: Version) -> bool {
    KEYWORDS.binary_search(&word).is_ok()
        && match word {
            "begin" | "groups" | "partition" | "range" | "rows" => false,
            "json_array" | "json_arrayagg" | "json_object" | "json_objectagg" | "system_user" => {
                version >= Version::V16
            }
            "xmlnamespaces" | "xmltable" => version >= Version::V10,
            "normalize" => version >= Version::V13,
            _ => version >= Version::V17 || !word.starts_with("json") && word != "merge_action",
        }
}

/// As this version's `quote_ident` gives it.
pub fn quoted(name: &[u8], version: Version) -> Vec<u8> {
    let is_plain = name.first().is_some_and(|first| !first.is_ascii_digit())
        && name.iter().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
        && !str::from_utf8(name).is_ok_and(|word| is_keyword(word, version));
    let doubled = Vec::from_iter(name.split(|byte| *byte == b'"')).join(&b"\"\""[..]);
    if is_plain { doubled } else { [b"\"", &doubled[..], b"\""].concat() }
}

#[cfg(test)]
mod tests {
    #[test]
    fn keywords_are_in_order() {
        assert!(super::KEYWORDS.is_sorted());
    }
}

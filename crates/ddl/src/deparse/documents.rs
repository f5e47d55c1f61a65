//! SQL's own syntax for XML and JSON.

use pgsluice_base::Result;
use pgsluice_format::type_oid::JSONB;
use pgsluice_tree::*;

use super::expression::integer;
use super::{Casts, Deparser, malformed, numbered};
use crate::quote::{around, identifier, list, try_list, when};

impl Deparser<'_> {
    pub(super) fn xml(&self, xml: &XmlExpr) -> Result<String> {
        let arg = |number: usize| numbered(&xml.args, number);
        let named = xml.named_args.iter().zip(&xml.arg_names);
        let named = try_list(named.map(|(value, name)| {
            Ok(format!("{} AS {}", self.operand(value)?, quoted_xml_name(name)))
        }))?;
        let (name, option) = (
            quoted_xml_name(xml.name.as_deref().unwrap_or_default()),
            ["DOCUMENT", "CONTENT"][xml.option as usize],
        );
        let all = || self.operands(&xml.args);
        Ok(match xml.operation {
            XmlOperation::Concat => format!("XMLCONCAT({})", all()?),
            XmlOperation::Forest => format!("XMLFOREST({named})"),
            XmlOperation::Element => {
                format!(
                    "XMLELEMENT(NAME {name}{}{})",
                    around(", XMLATTRIBUTES(", &named, ")"),
                    around(", ", &all()?, "")
                )
            }
            XmlOperation::Pi => format!("XMLPI(NAME {name}{})", around(", ", &all()?, "")),
            XmlOperation::IsDocument => format!("({} IS DOCUMENT)", self.value(arg(1)?)?),
            XmlOperation::Parse => {
                let spaces = if integer(arg(2)?) == Some(0) { "STRIP" } else { "PRESERVE" };
                format!("XMLPARSE({option} {} {spaces} WHITESPACE)", self.operand(arg(1)?)?)
            }
            XmlOperation::Root => {
                let version = match arg(2)? {
                    Expr::Const(it) if it.datum.is_none() => "NO VALUE".into(),
                    version => self.value(version)?,
                };
                let standalone =
                    integer(arg(3)?).and_then(|it| ["YES", "NO", "NO VALUE"].get(it as usize));
                let standalone = around(", STANDALONE ", standalone.unwrap_or(&""), "");
                format!("XMLROOT({}, VERSION {version}{standalone})", self.operand(arg(1)?)?)
            }
            XmlOperation::Serialize => {
                let ty = self.model.type_name(xml.ty, xml.modifier)?;
                format!("XMLSERIALIZE({option} {} AS {ty}{})", all()?, when(xml.indents, " INDENT"))
            }
        })
    }

    pub(super) fn table_function(&self, table: &TableFunc) -> Result<String> {
        let Expr::Json(document) = &table.document else { return self.xml_table(table) };
        let plan = table.plan.as_ref().filter(|_| table.kind == TableFuncKind::Json);
        let Some(JsonTablePlan::Path(root)) = plan else { return self.xml_table(table) };
        let (source, passing) = (
            self.json_source(document, Casts::Shown)?,
            self.passing(&document.passing_names, &table.passing)?,
        );
        let fails = document.on_error.as_ref().is_some_and(|it| it.kind == JsonBehaviorKind::Error);
        let (path, columns) = (self.json_table_path(root)?, self.json_columns(table, root)?);
        Ok(format!(
            "JSON_TABLE({source}, {path}{passing} COLUMNS ({columns}){})",
            when(fails, " ERROR ON ERROR")
        ))
    }

    /// Columns count from 0 here.
    fn table_column(&self, table: &TableFunc, index: usize, is_ordinality: bool) -> Result<String> {
        let name = identifier(numbered(&table.names, index + 1)?);
        if is_ordinality {
            return Ok(name + " FOR ORDINALITY");
        }
        let ty = self.model.type_name(
            *numbered(&table.types, index + 1)?,
            *numbered(&table.modifiers, index + 1)?,
        )?;
        Ok(format!("{name} {ty}"))
    }

    fn xml_table(&self, table: &TableFunc) -> Result<String> {
        let namespaces =
            table.namespaces.iter().zip(&table.namespace_names).map(|(uri, name)| match name {
                Some(name) => Ok(format!("{} AS {}", self.operand(uri)?, identifier(name))),
                None => Ok(format!("DEFAULT {}", self.operand(uri)?)),
            });
        let option = |word: &str, value: Option<&Option<Expr>>| match value {
            Some(Some(value)) => {
                Ok::<_, pgsluice_base::Error>(format!(" {word} ({})", self.operand(value)?))
            }
            _ => Ok(String::new()),
        };
        let column = |index: usize| {
            let start = self.table_column(table, index, index as i32 == table.ordinality)?;
            let (default, path) = (
                option("DEFAULT", table.defaults.get(index))?,
                option("PATH", table.paths.get(index))?,
            );
            Ok(format!(
                "{start}{default}{path}{}",
                when(table.not_null.contains(&index), " NOT NULL")
            ))
        };
        let rows = self.operand(
            table.row_path.as_ref().ok_or_else(|| malformed("an XMLTABLE has no path"))?,
        )?;
        let (namespaces, columns) =
            (try_list(namespaces)?, try_list((0..table.names.len()).map(column))?);
        let (namespaces, document) =
            (around("XMLNAMESPACES (", &namespaces, "), "), self.operand(&table.document)?);
        Ok(format!("XMLTABLE({namespaces}({rows}) PASSING ({document}) COLUMNS {columns})"))
    }

    fn json_table_path(&self, scan: &JsonTablePathScan) -> Result<String> {
        Ok(format!("{} AS {}", self.bare_constant(&scan.path.value)?, identifier(&scan.path.name)))
    }

    fn json_columns(&self, table: &TableFunc, scan: &JsonTablePathScan) -> Result<String> {
        let column = |index: usize| {
            let value = numbered(&table.values, index + 1)?.as_ref();
            let start = self.table_column(table, index, value.is_none())?;
            let Some(value) = value else { return Ok(start) };
            let kind = match value.operation {
                JsonOperation::Exists => " EXISTS".into(),
                // It is implied for any type that is no string, and may not be written.
                JsonOperation::Query
                    if self.model.base_type(value.returning.ty)?.typcategory == b'S' =>
                {
                    json_format(&value.returning.format)
                }
                _ => String::new(),
            };
            let Expr::Const(path) = &value.path else {
                return Err(malformed("a column's path is no constant"));
            };
            Ok(format!(
                "{start}{kind} PATH {}{}",
                self.bare_constant(path)?,
                self.json_options(value)?
            ))
        };
        let own =
            (scan.first_column..=scan.last_column).filter_map(|index| usize::try_from(index).ok());
        try_list(
            own.map(column).chain(scan.child.iter().map(|child| self.nested_paths(table, child))),
        )
    }

    fn nested_paths(&self, table: &TableFunc, plan: &JsonTablePlan) -> Result<String> {
        with_stack(|| match plan {
            JsonTablePlan::Path(scan) => Ok(format!(
                "NESTED PATH {} COLUMNS ({})",
                self.json_table_path(scan)?,
                self.json_columns(table, scan)?
            )),
            JsonTablePlan::Siblings(it) => {
                try_list([&it.left, &it.right].map(|side| self.nested_paths(table, side)))
            }
        })
    }

    pub(super) fn json_query(&self, query: &JsonExpr, casts: Casts) -> Result<String> {
        let (name, returning) = match query.operation {
            JsonOperation::Exists => ("JSON_EXISTS", String::new()),
            JsonOperation::Query => ("JSON_QUERY", self.json_returning(&query.returning)?),
            JsonOperation::Value => (
                "JSON_VALUE",
                format!(
                    " RETURNING {}",
                    self.model.type_name(query.returning.ty, query.returning.modifier)?
                ),
            ),
            JsonOperation::Table => return Err(malformed("a JSON_TABLE is out of place")),
        };
        let (source, path) = (self.json_source(query, casts)?, self.expr(&query.path, casts)?);
        let passing = self.passing(&query.passing_names, &query.passing)?;
        Ok(format!("{name}({source}, {path}{passing}{returning}{})", self.json_options(query)?))
    }

    fn json_source(&self, query: &JsonExpr, casts: Casts) -> Result<String> {
        let has_format = matches!(query.document, Expr::JsonValue(_));
        Ok(self.expr(&query.document, casts)? + when(!has_format, &json_format(&query.format)))
    }

    fn passing(&self, names: &[String], values: &[Expr]) -> Result<String> {
        let each = values
            .iter()
            .zip(names)
            .map(|(value, name)| Ok(format!("{} AS {}", self.value(value)?, identifier(name))));
        Ok(around(" PASSING ", &try_list(each)?, ""))
    }

    fn json_options(&self, query: &JsonExpr) -> Result<String> {
        let wrappers = [
            " WITHOUT WRAPPER",
            " WITHOUT WRAPPER",
            " WITH CONDITIONAL WRAPPER",
            " WITH UNCONDITIONAL WRAPPER",
        ];
        let mut text = String::new();
        if query.operation == JsonOperation::Query {
            text = format!(
                "{}{}",
                wrappers[query.wrapper as usize],
                when(query.omits_quotes, " OMIT QUOTES")
            );
        }
        for (behavior, event) in [(&query.on_empty, "EMPTY"), (&query.on_error, "ERROR")] {
            let Some(behavior) = behavior else { continue };
            let words = [
                "NULL",
                "ERROR",
                "EMPTY",
                "TRUE",
                "FALSE",
                "UNKNOWN",
                "EMPTY ARRAY",
                "EMPTY OBJECT",
                "DEFAULT",
            ];
            let value =
                behavior.value.as_ref().filter(|_| behavior.kind == JsonBehaviorKind::Default);
            text += &format!(
                " {}{} ON {event}",
                words[behavior.kind as usize],
                self.clause(" ", value, "")?
            );
        }
        Ok(text)
    }

    fn json_returning(&self, returning: &JsonReturning) -> Result<String> {
        let format = &returning.format;
        let is_usual = format.encoding == JsonEncoding::Default
            && (format.kind == JsonFormatKind::Json) != (returning.ty.0 == JSONB);
        let ty = self.model.type_name(returning.ty, returning.modifier)?;
        Ok(format!(" RETURNING {ty}{}", when(!is_usual, &json_format(format))))
    }

    pub(super) fn json_constructor(&self, it: &JsonConstructorExpr) -> Result<String> {
        use JsonConstructorKind::*;
        let nulls = match it.kind {
            Object | ObjectAgg => when(it.omits_nulls, " ABSENT ON NULL"),
            Array | ArrayAgg => when(!it.omits_nulls, " NULL ON NULL"),
            _ => "",
        };
        let returning = if matches!(it.kind, Parse | Scalar) {
            String::new()
        } else {
            self.json_returning(&it.returning)?
        };
        let options =
            format!("{nulls}{}{returning}", when(it.has_unique_keys, " WITH UNIQUE KEYS"));
        let names = [
            "JSON_OBJECT",
            "JSON_ARRAY",
            "JSON_OBJECTAGG",
            "JSON_ARRAYAGG",
            "JSON",
            "JSON_SCALAR",
            "JSON_SERIALIZE",
        ];
        let name = names[it.kind as usize];
        let args = match (it.kind, &it.call) {
            (ObjectAgg | ArrayAgg, Some(Expr::Aggref(call))) => {
                return self.aggregate(call, Some((name, &options)));
            }
            (ObjectAgg | ArrayAgg, Some(Expr::Window(call))) => {
                return self.window_function(call, Some((name, &options)));
            }
            (ObjectAgg | ArrayAgg, _) => return Err(malformed("an aggregate is missing")),
            (Object, _) => {
                let args =
                    it.args.iter().map(|arg| self.operand(arg)).collect::<Result<Vec<_>>>()?;
                list(args.chunks(2).map(|pair| pair.join(" : ")))
            }
            _ => self.operands(&it.args)?,
        };
        Ok(format!("{name}({args}{options})"))
    }

    pub(super) fn json_test(&self, test: &JsonIsPredicate) -> Result<String> {
        let (item, keys) = (
            ["", " OBJECT", " ARRAY", " SCALAR"][test.item as usize],
            when(test.has_unique_keys, " WITH UNIQUE KEYS"),
        );
        Ok(format!("({} IS JSON{item}{keys})", self.operand(&test.arg)?))
    }

    pub(super) fn json_value(&self, value: &JsonValueExpr) -> Result<String> {
        Ok(self.value(&value.raw)? + &json_format(&value.format))
    }
}

fn json_format(format: &JsonFormat) -> String {
    let encoding =
        ["", " ENCODING UTF8", " ENCODING UTF16", " ENCODING UTF32"][format.encoding as usize];
    if format.kind == JsonFormatKind::Json {
        format!(" FORMAT JSON{encoding}")
    } else {
        String::new()
    }
}

/// It is stored with `_xHHHH_` for each character that XML does not take in a name.
pub fn xml_name(stored: &str) -> String {
    let (mut name, mut rest) = (String::new(), stored);
    while let Some(first) = rest.chars().next() {
        let digits = rest.strip_prefix("_x").and_then(|after| after.get(..5)?.strip_suffix('_'));
        let escaped = digits
            .and_then(|digits| char::from_u32(u32::from_str_radix(digits, 16).ok()?))
            .filter(|it| *it != '\0');
        name.push(escaped.unwrap_or(first));
        rest = &rest[if escaped.is_some() { "_xHHHH_".len() } else { first.len_utf8() }..];
    }
    name
}

fn quoted_xml_name(stored: &str) -> String {
    identifier(&xml_name(stored))
}

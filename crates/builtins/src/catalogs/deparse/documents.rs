//! SQL's own syntax for XML and JSON.

use pgsluice_datum::prelude::*;
use pgsluice_ddl::trees::{integer, xml_name};
use pgsluice_tree::*;

use super::calls::JsonCall;
use super::expression::Label;
use super::pieces::*;
use super::{HALF_STEP, Writer, malformed, numbered};
use crate::catalogs::{NONE, when};

impl<'t> Writer<'t> {
    pub(super) fn xml(&mut self, xml: &'t XmlExpr) -> Result<()> {
        let arg = |number: usize| numbered(&xml.args, number);
        let option = ["DOCUMENT ", "CONTENT "][xml.option as usize];
        let named = commas(
            xml.named_args
                .iter()
                .zip(&xml.arg_names)
                .map(|(value, name)| (Shown(value), " AS ", unescaped(name))),
        );
        match xml.operation {
            XmlOperation::Concat => self.put(("XMLCONCAT(", operands(&xml.args), ")")),
            XmlOperation::Forest => self.put(("XMLFOREST(", named, ")")),
            XmlOperation::Element | XmlOperation::Pi => self.put((
                if xml.operation == XmlOperation::Pi { "XMLPI(NAME " } else { "XMLELEMENT(NAME " },
                xml.name.as_deref().map(unescaped),
                (!xml.named_args.is_empty()).then_some((", XMLATTRIBUTES(", named, ")")),
                when(!xml.args.is_empty(), ", "),
                operands(&xml.args),
                ")",
            )),
            XmlOperation::Parse => {
                let spaces = if integer(arg(2)?) == Some(0) { " STRIP" } else { " PRESERVE" };
                self.put(("XMLPARSE(", option, Shown(arg(1)?), spaces, " WHITESPACE)"))
            }
            XmlOperation::Root => {
                let version =
                    Some(arg(2)?).filter(|it| !matches!(it, Expr::Const(it) if it.datum.is_none()));
                let standalone =
                    integer(arg(3)?).and_then(|it| ["YES", "NO", "NO VALUE"].get(it as usize));
                let version = (version.map(Hidden), when(version.is_none(), "NO VALUE"));
                self.put((
                    "XMLROOT(",
                    Shown(arg(1)?),
                    ", VERSION ",
                    version,
                    standalone.map(|it| (", STANDALONE ", *it)),
                    ")",
                ))
            }
            XmlOperation::Serialize => {
                let indent = when(
                    self.env.version() >= Version::V16,
                    if xml.indents { " INDENT" } else { " NO INDENT" },
                );
                self.put((
                    "XMLSERIALIZE(",
                    option,
                    operands(&xml.args),
                    " AS ",
                    TypeName(xml.ty, xml.modifier),
                    indent,
                    ")",
                ))
            }
            XmlOperation::IsDocument => {
                self.put((enclosed(self.style.is_terse, Hidden(arg(1)?)), " IS DOCUMENT"))
            }
        }
    }

    pub(super) fn json_constructor(&mut self, json: &'t JsonConstructorExpr) -> Result<()> {
        use JsonConstructorKind::*;
        let nulls = match (json.kind, json.omits_nulls) {
            (Object | ObjectAgg, true) => " ABSENT ON NULL",
            (Array | ArrayAgg, false) => " NULL ON NULL",
            _ => "",
        };
        let result =
            (!matches!(json.kind, Parse | Scalar)).then(|| returning(&json.returning, true));
        let options =
            self.aside((nulls, when(json.has_unique_keys, " WITH UNIQUE KEYS"), result))?;
        let is_object = matches!(json.kind, Object | ObjectAgg);
        let name = match (json.kind, &json.call) {
            (Object, _) => "JSON_OBJECT(",
            (Array, _) => "JSON_ARRAY(",
            (Parse, _) => "JSON(",
            (Scalar, _) => "JSON_SCALAR(",
            (Serialize, _) => "JSON_SERIALIZE(",
            (_, Some(Expr::Aggref(call))) => {
                return self.aggregate(call, Some(JsonCall { is_object, options }));
            }
            (_, Some(Expr::Window(call))) => {
                return self.window_function(call, Some(JsonCall { is_object, options }));
            }
            _ => return Err(malformed("an aggregate is missing")),
        };
        let members = json
            .args
            .chunks(1 + usize::from(is_object))
            .map(|member| joined(" : ", member.iter().map(Shown)));
        self.put((name, commas(members), options, ")"))
    }

    pub(super) fn json_query(&mut self, json: &'t JsonExpr, shows_casts: bool) -> Result<()> {
        let likewise = |arg: &'t Expr| with(move |writer| writer.expression(arg, shows_casts));
        let name =
            ["JSON_EXISTS(", "JSON_QUERY(", "JSON_VALUE(", "JSON_TABLE("][json.operation as usize];
        let passing = json
            .passing
            .iter()
            .zip(&json.passing_names)
            .map(|(value, name)| (likewise(value), " AS ", Name(name)));
        let is_plain_test =
            json.operation == JsonOperation::Exists && json.returning.ty.0 == type_oid::BOOL;
        self.put((
            (name, likewise(&json.document), ", ", path(&json.path, shows_casts)),
            (when(!json.passing.is_empty(), " PASSING "), commas(passing)),
            (!is_plain_test)
                .then(|| returning(&json.returning, json.operation == JsonOperation::Query)),
            (options(json), ")"),
        ))
    }

    pub(super) fn table_function(&mut self, table: &'t TableFunc) -> Result<()> {
        match (&table.document, &table.plan) {
            (Expr::Json(json), Some(JsonTablePlan::Path(root))) => {
                self.json_table(table, json, root)
            }
            _ => self.xml_table(table),
        }
    }

    fn xml_table(&mut self, table: &'t TableFunc) -> Result<()> {
        let namespaces = table.namespaces.iter().zip(&table.namespace_names).map(|(uri, name)| {
            (
                when(name.is_none(), "DEFAULT "),
                Shown(uri),
                name.as_deref().map(|it| (" AS ", Name(it))),
            )
        });
        let namespaces =
            (!table.namespaces.is_empty()).then(|| ("XMLNAMESPACES (", commas(namespaces), "), "));
        self.put((
            "XMLTABLE(",
            namespaces,
            "(",
            table.row_path.as_ref().map(Shown),
            ") PASSING (",
            Shown(&table.document),
            ")",
        ))?;
        for (at, (path, default)) in table.paths.iter().zip(&table.defaults).enumerate() {
            let is_ordinality = table.ordinality == at as i32;
            self.put((
                if at == 0 { " COLUMNS " } else { ", " },
                column(table, at, is_ordinality)?,
            ))?;
            self.put((!is_ordinality).then(|| {
                let part = |word: &'static str, value: &'t Option<Expr>| {
                    value.as_ref().map(|it| (word, Shown(it), ")"))
                };
                (
                    part(" DEFAULT (", default),
                    part(" PATH (", path),
                    when(table.not_null.contains(&at), " NOT NULL"),
                )
            }))?;
        }
        self.put(")")
    }

    fn json_table(
        &mut self,
        table: &'t TableFunc,
        json: &'t JsonExpr,
        root: &'t JsonTablePathScan,
    ) -> Result<()> {
        self.put((
            "JSON_TABLE(",
            Shift(HALF_STEP),
            Line(""),
            Shown(&json.document),
            ", ",
            named_path(&root.path),
        ))?;
        if !json.passing.is_empty() {
            let each = json
                .passing
                .iter()
                .zip(&json.passing_names)
                .map(|(value, name)| (Line(""), Hidden(value), " AS ", Name(name)));
            self.put((" ", Line("PASSING "), Shift(HALF_STEP), commas(each), Shift(-HALF_STEP)))?;
        }
        self.json_columns(table, root)?;
        self.put((
            behavior(&json.on_error, JsonBehaviorKind::EmptyArray, " ON ERROR"),
            Shift(-HALF_STEP),
            Line(")"),
        ))
    }

    fn json_columns(&mut self, table: &'t TableFunc, scan: &'t JsonTablePathScan) -> Result<()> {
        self.put((" ", Line("COLUMNS ("), Shift(HALF_STEP)))?;
        let own = (0..).zip(&table.values).filter(|(at, _)| {
            (scan.first_column..=scan.last_column).contains(at) && scan.first_column >= 0
        });
        for (at, value) in own {
            self.put((
                when(at > scan.first_column, ", "),
                Line(""),
                column(table, at as usize, value.is_none())?,
            ))?;
            let Some(value) = value else { continue };
            let is_string = self
                .env
                .definitions
                .type_row(*numbered(&table.types, at as usize + 1)?)?
                .typcategory
                == b'S';
            let kind = match (value.operation, value.format.kind) {
                (JsonOperation::Exists, _) => " EXISTS",
                (JsonOperation::Query, JsonFormatKind::Jsonb) if is_string => " FORMAT JSONB",
                (JsonOperation::Query, _) if is_string => " FORMAT JSON",
                _ => "",
            };
            self.put((kind, " PATH ", path(&value.path, true), options(value)))?;
        }
        let (mut plans, mut has_before) = (Vec::from_iter(&scan.child), scan.first_column >= 0);
        while let Some(plan) = plans.pop() {
            match plan {
                JsonTablePlan::Siblings(both) => plans.extend([&both.right, &both.left]),
                JsonTablePlan::Path(nested) => {
                    let comma = when(std::mem::replace(&mut has_before, true), ",");
                    self.put((comma, " ", Line("NESTED PATH "), named_path(&nested.path)))?;
                    with_stack(|| self.json_columns(table, nested))?;
                }
            }
        }
        self.put((Shift(-HALF_STEP), Line(")")))
    }
}

fn unescaped<'t>(name: &str) -> impl Piece<'t> {
    with(move |writer| writer.put(Name(&xml_name(name))))
}

fn column<'t>(table: &'t TableFunc, at: usize, is_ordinality: bool) -> Result<impl Piece<'t>> {
    let ty = TypeName(*numbered(&table.types, at + 1)?, *numbered(&table.modifiers, at + 1)?);
    let name = Name(numbered::<String>(&table.names, at + 1)?);
    Ok((name, " ", when(is_ordinality, "FOR ORDINALITY"), (!is_ordinality).then_some(ty)))
}

fn path<'t>(path: &'t Expr, shows_casts: bool) -> impl Piece<'t> {
    with(move |writer| match path {
        Expr::Const(constant) => writer.constant(constant, Label::Never),
        _ => writer.expression(path, shows_casts),
    })
}

fn named_path<'t>(path: &'t JsonTablePath) -> impl Piece<'t> {
    (with(|writer| writer.constant(&path.value, Label::Never)), " AS ", Name(&path.name))
}

pub(super) fn json_format<'t>(format: &JsonFormat) -> impl Piece<'t> + use<'t> {
    let encoding =
        ["", " ENCODING UTF8", " ENCODING UTF16", " ENCODING UTF32"][format.encoding as usize];
    (
        ["", " FORMAT JSON", " FORMAT JSONB"][format.kind as usize],
        when(format.kind != JsonFormatKind::Default, encoding),
    )
}

fn returning<'t>(result: &'t JsonReturning, implies_format: bool) -> impl Piece<'t> {
    let usual =
        if result.ty.0 == type_oid::JSONB { JsonFormatKind::Jsonb } else { JsonFormatKind::Json };
    let format =
        (!implies_format || result.format.kind != usual).then(|| json_format(&result.format));
    (result.ty != NONE).then_some((" RETURNING ", TypeName(result.ty, result.modifier), format))
}

fn behavior<'t>(
    given: &'t Option<JsonBehavior>,
    usual: JsonBehaviorKind,
    event: &'static str,
) -> impl Piece<'t> {
    const WORDS: [&str; 9] = [
        "NULL",
        "ERROR",
        "EMPTY",
        "TRUE",
        "FALSE",
        "UNKNOWN",
        "EMPTY ARRAY",
        "EMPTY OBJECT",
        "DEFAULT ",
    ];
    given.as_ref().filter(|it| it.kind != usual).map(|it| {
        let value = it.value.as_ref().filter(|_| it.kind == JsonBehaviorKind::Default);
        (" ", WORDS[it.kind as usize], value.map(Hidden), event)
    })
}

fn options<'t>(json: &'t JsonExpr) -> impl Piece<'t> {
    let wrapper =
        [" WITHOUT", " WITHOUT", " WITH CONDITIONAL", " WITH UNCONDITIONAL"][json.wrapper as usize];
    let quotes = if json.omits_quotes { " OMIT QUOTES" } else { " KEEP QUOTES" };
    let usual = if json.operation == JsonOperation::Exists {
        JsonBehaviorKind::False
    } else {
        JsonBehaviorKind::Null
    };
    (
        (json.operation == JsonOperation::Query).then_some((wrapper, " WRAPPER", quotes)),
        behavior(&json.on_empty, usual, " ON EMPTY"),
        behavior(&json.on_error, usual, " ON ERROR"),
    )
}

//! The statements that make each step.

mod constraints;
mod foreign;
mod functions;
mod indexes;
mod kinship;
mod operators;
mod replication;
mod schemas;
mod search;
mod sequences;
mod tables;
mod triggers;
mod types;
mod views;

use std::collections::HashMap;

use pgsluice_base::Result;
use pgsluice_format::Oid;

pub use self::sequences::sequence_position;
use crate::deparse::{Deparser, Path};
use crate::graph::{Graph, Kind, Node};
use crate::model::{Model, NONE};
use crate::quote::{string, when};

pub(crate) struct Definer<'a> {
    pub(crate) model: &'a Model,
    pub(crate) graph: &'a Graph<'a>,
    pub(crate) path: Path,
    /// The defaults and checks that go into their table's or domain's own statement, as clauses.
    pub(crate) inline: HashMap<Oid, String>,
}

#[derive(Default)]
pub(crate) struct Definition {
    /// What `pg_restore` calls it.
    pub(crate) description: &'static str,
    pub(crate) create: String,
    /// These two name it for `COMMENT ON`, `ALTER` and `DROP`.
    pub(crate) noun: &'static str,
    pub(crate) name: String,
    pub(crate) owner: Oid,
    pub(crate) removal: Removal,
    /// Zero is the database's. None for what has no files.
    pub(crate) tablespace: Option<Oid>,
    /// Other objects that the statements make and that may have comments: address, column and name.
    pub(crate) companions: Vec<((Oid, Oid), i16, String)>,
    /// A condition that holds if it is there already.
    pub(crate) probe: Option<String>,
    /// What to try if the rows that are there do not allow it.
    pub(crate) fallback: Option<String>,
}

#[derive(Default)]
pub(crate) enum Removal {
    /// It goes with what it belongs to.
    #[default]
    None,
    Drop,
    /// The noun and name of its table or domain, and its own name.
    Constraint(&'static str, String, String),
    /// The table and the column.
    Default(String, String),
    Statement(String),
}

impl Definition {
    fn object(noun: &'static str, name: String, create: String) -> Self {
        Self { description: noun, noun, name, create, removal: Removal::Drop, ..Self::default() }
    }

    /// `CREATE noun name rest;`
    fn created(noun: &'static str, name: String, rest: &str) -> Self {
        let create = format!("CREATE {noun} {name}{rest};\n");
        Self::object(noun, name, create)
    }

    fn step(description: &'static str, create: String) -> Self {
        Self { description, create, ..Self::default() }
    }

    fn owned_by(self, owner: Oid) -> Self {
        Self { owner, ..self }
    }

    /// By one of the functions such as `to_regclass`.
    fn found_by(self, function: &str) -> Self {
        Self {
            probe: Some(format!("pg_catalog.{function}({}) IS NOT NULL", string(&self.name))),
            ..self
        }
    }

    /// By its table's and its own name, in these columns of a catalog.
    fn found_in(
        self,
        [catalog, table_column, name_column]: [&str; 3],
        table: &str,
        name: &str,
    ) -> Self {
        let (table, name) = (string(table), string(name));
        let condition =
            format!("{table_column} = pg_catalog.to_regclass({table}) AND {name_column} = {name}");
        Self {
            probe: Some(format!("EXISTS (SELECT FROM pg_catalog.{catalog} WHERE {condition})")),
            ..self
        }
    }

    pub(crate) fn drop_statement(&self, if_exists: bool) -> String {
        let guard = when(if_exists, " IF EXISTS");
        match &self.removal {
            Removal::None => String::new(),
            Removal::Drop => format!("DROP {}{guard} {};\n", self.noun, self.name),
            Removal::Constraint(noun, whole, name) => {
                format!(
                    "ALTER {noun}{} {whole} DROP CONSTRAINT{guard} {name};\n",
                    when(*noun == "TABLE", guard)
                )
            }
            Removal::Default(table, column) => {
                format!("ALTER TABLE{guard} ONLY {table} ALTER COLUMN {column} DROP DEFAULT;\n")
            }
            Removal::Statement(statement) => statement.clone(),
        }
    }
}

/// Options in parentheses, one on each line. Those without a value are left out.
#[derive(Default)]
struct Parameters(Vec<String>);

impl Parameters {
    fn add(&mut self, name: &str, value: impl std::fmt::Display) -> &mut Self {
        self.flag(&format!("{name} = {value}"), true)
    }

    fn flag(&mut self, words: &str, is_set: bool) -> &mut Self {
        self.0.extend(is_set.then(|| words.into()));
        self
    }

    fn text(&mut self, name: &str, value: Option<&String>) -> &mut Self {
        self.0.extend(value.map(|value| format!("{name} = {}", string(value))));
        self
    }

    fn functions(&mut self, model: &Model, functions: &[(&str, Oid)]) -> Result<&mut Self> {
        for (name, oid) in functions.iter().filter(|(_, oid)| *oid != NONE) {
            self.add(name, model.function_name(*oid)?);
        }
        Ok(self)
    }

    fn finish(&self) -> String {
        lines(&self.0)
    }
}

fn lines(items: &[String]) -> String {
    if items.is_empty() { " ()".into() } else { format!(" (\n    {}\n)", items.join(",\n    ")) }
}

impl Definer<'_> {
    fn deparser(&self) -> Deparser<'_> {
        Deparser::new(self.model, &self.path)
    }

    /// A stored expression over a table's columns, or over none.
    fn expression(&self, tree: &str, table: Oid) -> Result<String> {
        let (expr, deparser) = (self.model.tree(tree)?, self.deparser());
        if table == NONE {
            deparser.value(&expr)
        } else {
            deparser.on_table(table, |it| it.value(&expr))
        }
    }

    /// The same step as a clause of its host's statement, if it can be one.
    pub(crate) fn clause(&self, node: &Node) -> Result<Option<String>> {
        match node.kind {
            Kind::Default => self.default_clause(self.model.defaults.get(node.oid)?),
            Kind::Check | Kind::DomainCheck => {
                self.check_clause(self.model.constraints.get(node.oid)?).map(Some)
            }
            _ => Ok(None),
        }
    }

    pub(crate) fn define(&self, node: &Node) -> Result<Definition> {
        let (model, oid) = (self.model, node.oid);
        let class = || model.classes.get(oid);
        match node.kind {
            Kind::Schema => self.schema(model.schemas.get(oid)?),
            Kind::Extension => self.extension(model.extensions.get(oid)?),
            Kind::Language => self.language(model.languages.get(oid)?),
            Kind::Collation => self.collation(model.collations.get(oid)?),
            Kind::Conversion => self.conversion(model.conversions.get(oid)?),
            Kind::Transform => self.transform(model.transforms.get(oid)?),
            Kind::ShellType => self.shell_type(model.types.get(oid)?),
            Kind::Type => self.ty(model.types.get(oid)?),
            Kind::Cast => self.cast(model.casts.get(oid)?),
            Kind::Function => self.function(model.functions.get(oid)?),
            Kind::FunctionBody => self.function_body(model.functions.get(oid)?),
            Kind::AccessMethod => self.access_method(model.methods.get(oid)?),
            Kind::Operator => self.operator(model.operators.get(oid)?),
            Kind::OperatorFamily => self.family(model.families.get(oid)?),
            Kind::OperatorClass => self.operator_class(model.operator_classes.get(oid)?),
            Kind::FamilyOperator => self.family_operator(model.family_operators.get(oid)?),
            Kind::FamilyFunction => self.family_function(model.family_functions.get(oid)?),
            Kind::SearchParser => self.parser(model.parsers.get(oid)?),
            Kind::SearchTemplate => self.template(model.templates.get(oid)?),
            Kind::SearchDictionary => self.dictionary(model.dictionaries.get(oid)?),
            Kind::SearchConfiguration => self.configuration(model.configurations.get(oid)?),
            Kind::ForeignWrapper => self.wrapper(model.wrappers.get(oid)?),
            Kind::ForeignServer => self.server(model.servers.get(oid)?),
            Kind::UserMapping => self.user_mapping(model.user_mappings.get(oid)?),
            Kind::Sequence => self.sequence(class()?),
            Kind::Identity => self.identity(class()?),
            Kind::OwnedBy => self.owned_by(class()?),
            Kind::SequenceValue => self.sequence_value(class()?),
            Kind::Table => self.table(class()?),
            Kind::Default => self.default(model.defaults.get(oid)?),
            Kind::Attach | Kind::LateAttach => self.attach(class()?),
            Kind::RowSecurity => self.row_security(class()?),
            Kind::View => self.view(class()?),
            Kind::ViewQuery => self.view_query(class()?),
            Kind::Refresh => self.refresh(node),
            Kind::Rows => Ok(Definition::step("TABLE DATA", String::new())),
            Kind::LargeObjectBytes => Ok(Definition::step("BLOB DATA", String::new())),
            Kind::LargeObject => Ok(schemas::large_object(model.large_objects.get(oid)?)),
            Kind::DomainCheck
            | Kind::Check
            | Kind::UnprovenCheck
            | Kind::Key
            | Kind::ForeignKey => self.constraint(model.constraints.get(oid)?),
            Kind::Index => self.index(model.indexes.get(oid)?),
            Kind::IndexAttach => self.attach_index(oid),
            Kind::Statistics => self.statistics(model.statistics.get(oid)?),
            Kind::Rule => self.rule(model.rules.get(oid)?),
            Kind::Trigger => self.trigger(model.triggers.get(oid)?),
            Kind::Policy => self.policy(model.policies.get(oid)?),
            Kind::EventTrigger => self.event_trigger(model.event_triggers.get(oid)?),
            Kind::Publication => self.publication(model.publications.get(oid)?),
            Kind::PublishedTable => self.published_table(model.published_tables.get(oid)?),
            Kind::PublishedSchema => self.published_schema(model.published_schemas.get(oid)?),
            Kind::Subscription => self.subscription(model.subscriptions.get(oid)?),
            Kind::DefaultAcl => self.default_privileges(model.default_acls.get(oid)?),
        }
    }
}

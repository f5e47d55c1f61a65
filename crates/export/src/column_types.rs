//! The Arrow types that a user picks for columns: `--as-text` and `--as-decimal`.

use pgsluice_base::{Error, Result, Setting};
use pgsluice_catalog::{Pattern, QualifiedName};
use pgsluice_cluster::{Column, ColumnInternals, RowInternals, ScanOptions, TableInternals};
use pgsluice_values::columnar::{self, Mapping};
use pgsluice_values::stored::postgis;
use pgsluice_values::{Type, Uncommon};

use crate::job::Job;
use crate::{Export, Summary, unfit};

/// As a column's name, it stands for those that need text, too.
const AUTO: &str = "auto";
const MAX_PRECISION: u8 = arrow::datatypes::DECIMAL128_MAX_PRECISION;

struct Rule {
    /// As it was typed.
    option: String,
    columns: Pattern,
    /// Precision and scale. None is text.
    decimal: Option<(u8, u8)>,
    may_match_nothing: bool,
}

impl Rule {
    fn all(export: &Export) -> Result<Vec<Self>> {
        let texts = export.text_columns.iter().map(|name| {
            Ok(Self {
                option: format!("{} {name}", Setting::AsText),
                columns: Pattern::parse(name)?,
                decimal: None,
                may_match_nothing: name == AUTO,
            })
        });
        let decimals = export.decimal_columns.iter().map(|(name, precision, scale)| {
            let option = format!("{} {name}={precision},{scale}", Setting::AsDecimal);
            if !(1..=MAX_PRECISION).contains(precision) || scale > precision {
                return Err(Error::invalid(format_args!("{option} is no decimal type")).with_hint(
                    format!("give a precision from 1 to {MAX_PRECISION}, and a scale up to that"),
                ));
            }
            let (columns, decimal) = (Pattern::parse(name)?, Some((*precision, *scale)));
            Ok(Self { option, columns, decimal, may_match_nothing: false })
        });
        texts.chain(decimals).collect()
    }

    fn mapping(&self) -> Mapping {
        Mapping { as_text: self.decimal.is_none(), decimal: self.decimal, ..Mapping::default() }
    }

    fn applies(&self, job: &Job, column: &Column) -> bool {
        // A table and its column are matched as a schema and its table would be.
        let name = QualifiedName {
            schema: job.table.relation().name.name.clone(),
            name: column.identifier().clone(),
        };
        let field = |mapping: Mapping| columnar::field("", column.ty(), mapping);
        self.columns.matches_in_any_schema(&name)
            && (self.decimal.is_none() || field(self.mapping()) != field(Mapping::default()))
    }

    /// A name counts before a pattern, and a column of one table before that of any.
    fn rank(&self) -> (bool, bool) {
        (!self.columns.has_wildcards(), self.columns.has_schema())
    }
}

/// Sets each job's mappings. With `auto` that takes a scan of the columns that may not fit.
pub(crate) fn choose(
    export: &Export,
    jobs: &mut [Job],
    intervals_as_structs: bool,
    summary: &mut Summary,
) -> Result<()> {
    let rules = Rule::all(export)?;
    for rule in rules.iter().filter(|rule| !rule.may_match_nothing && summary.is_complete()) {
        let has_one = |job: &Job| job.projection.columns.iter().any(|it| rule.applies(job, it));
        if !jobs.iter().any(has_one) {
            let which =
                if rule.decimal.is_some() { " of a numeric that would be text" } else { "" };
            return Err(Error::invalid(format_args!("{} matches no column{which}", rule.option))
                .with_hint("write column or table.column"));
        }
    }
    for job in jobs.iter_mut() {
        let of = |column: &Column| {
            Ok(Mapping {
                intervals_as_structs,
                srid: first_srid(job, column),
                ..mapping(&rules, job, column)?
            })
        };
        job.mappings = job.projection.columns.iter().map(of).collect::<Result<_>>()?;
    }
    if export.text_columns.iter().any(|name| name == AUTO) {
        summary.notes.extend(unfit::make_text(export, jobs)?);
    }
    Ok(())
}

/// Of a column of geometries that declares none. A fault shows when the table is written.
fn first_srid(job: &Job, column: &Column) -> Option<i32> {
    let Type::Uncommon(Uncommon::Geometry { declared_srid: None, .. }) = column.ty() else {
        return None;
    };
    let mut scan = job.table.scan(ScanOptions::new().columns([column.name()])).ok()?;
    while let Some(row) = scan.next_row().ok()? {
        if let Some(bytes) = row.stored(0) {
            return postgis::srid(bytes).ok();
        }
    }
    Some(0)
}

fn mapping(rules: &[Rule], job: &Job, column: &Column) -> Result<Mapping> {
    let applying = || rules.iter().filter(|rule| rule.applies(job, column));
    let Some(best) = applying().max_by_key(|rule| rule.rank()) else {
        return Ok(Mapping::default());
    };
    match applying().find(|rule| rule.rank() == best.rank() && rule.decimal != best.decimal) {
        None => Ok(best.mapping()),
        Some(rival) => Err(Error::invalid(format_args!(
            "{} and {} both match column {} of {}",
            rival.option,
            best.option,
            column.identifier(),
            job.table.relation().name
        ))
        .with_hint("leave one out, or name the column as table.column")),
    }
}

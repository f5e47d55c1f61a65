//! The SQL functions that are pgsluice's own.

mod caches;
pub(crate) mod casts;
mod function;
pub(crate) mod kernels;

use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef};
use datafusion::arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::execution::SessionStateBuilder;
use datafusion::logical_expr::{ScalarUDF, Volatility};
use parking_lot::Mutex;

pub(crate) use self::caches::{POOL_VIEW, pool_view};
use self::function::Function;
use crate::settings::Settings;
use crate::tables::Tables;
use crate::values::text;
use crate::{Engine, Failure};

pub(crate) const TABLE_FUNCTIONS: [&str; 4] =
    [caches::CACHESTAT, "generate_series", "range", "unnest"];

/// What functions can see of their session.
pub(crate) struct Context {
    pub(crate) engine: Arc<Engine>,
    pub(crate) tables: Arc<Tables>,
    pub(crate) settings: Mutex<Arc<Settings>>,
}

impl Context {
    pub(crate) fn settings(&self) -> Arc<Settings> {
        self.settings.lock().clone()
    }
}

/// One call's arguments, as text. A null is the same as leaving one out.
struct Arguments(Vec<Option<String>>);

impl Arguments {
    fn text(&self, at: usize) -> Option<&str> {
        self.0.get(at)?.as_deref()
    }

    fn required(&self, at: usize, what: &str) -> Result<&str, Failure> {
        self.text(at).ok_or_else(|| Failure::new("22023", format_args!("{what} cannot be null")))
    }

    fn number<T: std::str::FromStr>(&self, at: usize, what: &str) -> Result<Option<T>, Failure> {
        self.text(at)
            .map(|text| {
                text.parse()
                    .map_err(|_| Failure::new("22023", format_args!("{what} cannot be {text}")))
            })
            .transpose()
    }
}

type Body = fn(&Context, &Arguments) -> Result<ScalarValue, Failure>;

/// For functions that are called a few times, and may take long.
fn row_by_row(context: &Arc<Context>, name: &str, result: DataType, body: Body) -> Arc<ScalarUDF> {
    let (context, result_type) = (context.clone(), result.clone());
    Arc::new(Function::udf(name, result, Volatility::Volatile, move |args: &[ArrayRef]| {
        let call = |row: usize| {
            let texts = args
                .iter()
                .map(|arg| arg.is_valid(row).then(|| text::string(arg, row)).transpose());
            body(&context, &Arguments(texts.collect::<Result<_, _>>()?))
        };
        let values = tokio::task::block_in_place(|| {
            (0..args.first().map_or(1, Array::len)).map(call).collect::<Result<Vec<_>, _>>()
        })?;
        Ok(if values.is_empty() {
            datafusion::arrow::array::new_empty_array(&result_type)
        } else {
            ScalarValue::iter_to_array(values).map_err(Failure::from)?
        })
    }))
}

pub(crate) fn register(
    mut state: SessionStateBuilder,
    context: &Arc<Context>,
) -> SessionStateBuilder {
    let texts: [(&str, Body); 9] = [
        ("version", |context, _| {
            Ok(format!(
                "PostgreSQL {} (pgsluice {})",
                context.engine.cluster.version(),
                env!("CARGO_PKG_VERSION")
            )
            .into())
        }),
        ("current_database", |context, _| Ok(context.tables.catalog.name().into())),
        ("current_catalog", |context, _| Ok(context.tables.catalog.name().into())),
        ("current_schema", |context, _| {
            Ok(ScalarValue::Utf8(context.settings().search_path().get(1).cloned()))
        }),
        ("current_user", |context, _| Ok(context.settings().show("session_authorization")?.into())),
        ("session_user", |context, _| Ok(context.settings().show("session_authorization")?.into())),
        ("current_setting", |context, args| {
            Ok(context.settings().show(args.required(0, "the setting")?)?.into())
        }),
        ("pg_size_pretty", |_, args| {
            Ok(ScalarValue::Utf8(args.number(0, "the size")?.map(pretty_size)))
        }),
        ("vm_relation_fadvise", caches::fadvise),
    ];
    let numbers: [(&str, Body); 4] = [
        ("pgsluice_pinned_pages", caches::pinned_pages),
        ("pg_prewarm", caches::prewarm),
        ("autoprewarm_dump_now", caches::dump_now),
        ("pg_relation_size", caches::relation_size),
    ];
    let scalars = state.scalar_functions().get_or_insert_default();
    scalars.extend(texts.map(|(name, body)| row_by_row(context, name, DataType::Utf8, body)));
    scalars.extend(numbers.map(|(name, body)| row_by_row(context, name, DataType::Int64, body)));
    scalars.extend([kernels::mean(), kernels::padded()].map(Arc::new));
    state
        .table_functions()
        .get_or_insert_default()
        .insert(caches::CACHESTAT.into(), caches::cachestat(context));
    state
}

/// Moves to the next unit at 10,240 of the last.
pub(crate) fn pretty_size(bytes: i64) -> String {
    if bytes.unsigned_abs() < 10 * 1024 {
        return format!("{bytes} bytes");
    }
    let halves = |power: usize| bytes / (1 << (10 * power + 9));
    let power = (0..4).find(|power| halves(*power).abs() < 20 * 1024 - 1).unwrap_or(4);
    format!("{} {}", (halves(power) + bytes.signum()) / 2, ["kB", "MB", "GB", "TB", "PB"][power])
}

//! DataFusion's functions, under the names that `pg_proc` lacks.

use std::sync::{Arc, LazyLock};

use datafusion::arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{Field, Schema};
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::logical_expr::simplify::SimplifyContext;
use datafusion::logical_expr::type_coercion::functions::fields_with_udf;
use datafusion::logical_expr::{AggregateUDF, ScalarUDF, Volatility, col};
use datafusion::optimizer::simplify_expressions::ExprSimplifier;
use datafusion::physical_expr::aggregate::AggregateExprBuilder;
use datafusion::physical_expr::expressions::{Column, lit};
use pgsluice_base::Result;
use pgsluice_datum::{Body, Call, Datum, Env, Group, Rows, Ty, check_size, error};
use pgsluice_format::{Oid, type_oid};
use pgsluice_values::Type;

use super::Definition;
use super::arrow::{array_for, datums_of, field_for, type_of};
use crate::Failure;

/// These make a list as long as their numbers say, before anyone can refuse it.
const LENGTHENING: [&str; 2] = ["array_repeat", "array_resize"];
/// They would undo what the binder has settled.
const ABOUT_TYPES: [&str; 5] =
    ["arrow_cast", "arrow_try_cast", "arrow_typeof", "arrow_metadata", "arrow_field"];

static LIBRARY: LazyLock<SessionState> = LazyLock::new(|| {
    let mut state = SessionStateBuilder::new().with_default_features().build();
    state.config_mut().options_mut().execution.time_zone = Some("UTC".into());
    state
});

struct Inputs {
    types: Vec<(Ty, (Field, Option<Type>))>,
    schema: Arc<Schema>,
}

impl Inputs {
    fn new(env: &Env, types: &[Oid]) -> Result<Self> {
        let input = |oid: &Oid| {
            env.definitions.ty(*oid).and_then(|ty| Ok((ty.clone(), field_for(env, &ty)?)))
        };
        let types = types.iter().map(input).collect::<Result<Vec<_>>>()?;
        let fields = types
            .iter()
            .enumerate()
            .map(|(index, (_, (field, _)))| field.clone().with_name(format!("a{index}")));
        Ok(Self { schema: Schema::new(fields.collect::<Vec<_>>()).into(), types })
    }

    fn arrays(&self, env: &Env, rows: &[impl AsRef<[Datum]>]) -> Result<Vec<ArrayRef>> {
        self.types
            .iter()
            .enumerate()
            .map(|(index, (ty, form))| {
                array_for(env, ty, form, rows.iter().map(|row| &row.as_ref()[index]))
            })
            .collect()
    }
}

fn only(env: &Env, array: &ArrayRef) -> Result<Datum> {
    Ok(datums_of(env, array)?.pop().unwrap_or_default())
}

fn scalar(env: &Env, function: &ScalarUDF, inputs: Inputs) -> Result<Definition, Failure> {
    let schema = Arc::new(DFSchema::try_from(inputs.schema.clone())?);
    let simplifier = ExprSimplifier::new(
        SimplifyContext::builder().with_schema(schema.clone()).with_current_time().build(),
    );
    let call =
        function.call(inputs.schema.fields().iter().map(|field| col(field.name())).collect());
    let expr = datafusion::execution::SessionState::create_physical_expr(
        &LIBRARY,
        simplifier.simplify(simplifier.coerce(call, &schema)?)?,
        &schema,
    )?;
    let (result, lengthens) = (
        type_of(env, &expr.data_type(&inputs.schema)?)?.oid,
        LENGTHENING.contains(&function.name()),
    );
    let body = move |call: &Call<'_>, args: &[Datum]| {
        if let (true, [first, Datum::Int(count), rest @ ..]) = (lengthens, args) {
            check_size(
                (*count.max(&0) as usize).saturating_mul(rest.first().unwrap_or(first).size()),
            )?;
        }
        let run = || {
            let batch = RecordBatch::try_new_with_options(
                inputs.schema.clone(),
                inputs.arrays(call, &[args])?,
                &RecordBatchOptions::new().with_row_count(Some(1)),
            )?;
            Ok::<_, Failure>(expr.evaluate(&batch)?.into_array(1)?)
        };
        only(call, &run()?)
    };
    Ok(Definition {
        result,
        columns: Vec::new(),
        body: Body::Scalar(Arc::new(body)),
        is_volatile: function.signature().volatility == Volatility::Volatile,
    })
}

fn aggregate(
    env: &Env,
    function: Arc<AggregateUDF>,
    inputs: Inputs,
) -> Result<Definition, Failure> {
    let fields = fields_with_udf(inputs.schema.fields(), &*function)?;
    let result = type_of(env, function.return_field(&fields)?.data_type())?.oid;
    let run = move |call: &Call<'_>, group: Group<'_>| {
        let arrays = inputs
            .arrays(call, group.rows)?
            .into_iter()
            .zip(&fields)
            .map(|(array, field)| cast(&array, field.data_type()));
        let arrays = arrays.collect::<Result<Vec<_>, _>>()?;
        // Some want their further arguments as constants, such as a percentile.
        let arg = |(index, array): (usize, &ArrayRef)| match group.rows {
            [first, rest @ ..]
                if index > 0 && rest.iter().all(|row| row[index] == first[index]) =>
            {
                ScalarValue::try_from_array(array, 0).map(lit)
            }
            _ => Ok(Arc::new(Column::new("", index)) as _),
        };
        let args = arrays.iter().enumerate().map(arg).collect::<Result<_, _>>()?;
        let expr = AggregateExprBuilder::new(function.clone(), args)
            .schema(Schema::new(fields.clone()).into())
            .alias("")
            .build()?;
        let mut accumulator = match expr.create_accumulator() {
            Err(_) if group.rows.is_empty() => return Ok(Datum::Null),
            other => other?,
        };
        accumulator.update_batch(&arrays)?;
        Ok::<_, Failure>(only(call, &accumulator.evaluate()?.to_array()?)?)
    };
    Ok(Definition {
        result,
        columns: Vec::new(),
        body: Body::Aggregate(Arc::new(move |call, group| Ok(run(call, group)?))),
        is_volatile: false,
    })
}

/// `range` as a table: like `generate_series`, from 0 and without its end.
fn range(_: &Call<'_>, args: &[Datum]) -> Result<Rows> {
    let (start, end, step) = match *args {
        [Datum::Int(end)] => (0, end, 1),
        [Datum::Int(start), Datum::Int(end)] => (start, end, 1),
        [_, _, Datum::Int(0)] => return Err(error!("22023", "step size cannot equal zero")),
        [Datum::Int(start), Datum::Int(end), Datum::Int(step)] => (start, end, step),
        _ => (0, 0, 1),
    };
    let numbers = std::iter::successors(Some(start), move |number| number.checked_add(step));
    Ok(Box::new(
        numbers
            .take_while(move |number| end.cmp(number) == step.cmp(&0))
            .map(|number| Ok(Datum::Int(number))),
    ))
}

pub(super) fn definition(env: &Env, name: &str, types: &[Oid]) -> Result<Option<Definition>> {
    let is_integer = |ty: &Oid| [type_oid::INT2, type_oid::INT4, type_oid::INT8].contains(&ty.0);
    if name == "range" {
        let definition = Definition {
            result: Oid(type_oid::INT8),
            columns: vec![("value", type_oid::INT8)],
            body: Body::Set(Arc::new(range)),
            is_volatile: false,
        };
        return Ok(
            ((1..=3).contains(&types.len()) && types.iter().all(is_integer)).then_some(definition)
        );
    }
    let attempt = |inputs: Inputs| match (
        LIBRARY.scalar_functions().get(name),
        LIBRARY.aggregate_functions().get(name),
    ) {
        _ if ABOUT_TYPES.contains(&name) => Err(Failure::unsupported(format_args!(
            "function {name} is not supported: values have PostgreSQL's types"
        ))
        .with_hint("use a cast, or pg_typeof")),
        (Some(function), _) => scalar(env, function, inputs).map(Some),
        (_, Some(function)) => aggregate(env, function.clone(), inputs).map(Some),
        _ => Ok(None),
    };
    match attempt(Inputs::new(env, types)?) {
        Err(failure) if failure.0.sqlstate() == "0A000" && ABOUT_TYPES.contains(&name) => {
            Err(failure.into())
        }
        // It does not take these types, which the binder says in PostgreSQL's words.
        other => Ok(other.ok().flatten()),
    }
}

//! A closure over arrays as one of DataFusion's functions.

use std::hash::{Hash, Hasher};

use datafusion::arrow::array::ArrayRef;
use datafusion::arrow::datatypes::DataType;
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::TypeSignature::{Nullary, VariadicAny};
use datafusion::logical_expr::{
    ColumnarValue, Expr, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};

use crate::error::external;
use crate::values::text::usual;

pub(super) type Outcome = pgsluice_base::Result<ArrayRef>;
type Body = dyn Fn(&[ArrayRef]) -> Outcome + Send + Sync;

/// Two with one name and type do the same.
pub(super) struct Function {
    name: String,
    result: std::result::Result<DataType, fn(&[DataType]) -> DataType>,
    signature: Signature,
    body: Box<Body>,
}

impl Function {
    pub(super) fn udf(
        name: impl Into<String>,
        result: DataType,
        volatility: Volatility,
        body: impl Fn(&[ArrayRef]) -> Outcome + Send + Sync + 'static,
    ) -> ScalarUDF {
        Self {
            name: name.into(),
            result: Ok(result),
            signature: Signature::one_of(vec![VariadicAny, Nullary], volatility),
            body: Box::new(body),
        }
        .into()
    }

    /// Of two arguments, whose types decide that of its result.
    pub(super) fn generic_udf(
        name: &str,
        result: fn(&[DataType]) -> DataType,
        body: impl Fn(&[ArrayRef]) -> Outcome + Send + Sync + 'static,
    ) -> ScalarUDF {
        let signature = Signature::any(2, Volatility::Immutable);
        Self { name: name.into(), result: Err(result), signature, body: Box::new(body) }.into()
    }
}

impl std::fmt::Debug for Function {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)
    }
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.result.as_ref().ok() == other.result.as_ref().ok()
    }
}

impl Eq for Function {}

impl Hash for Function {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl ScalarUDFImpl for Function {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, args: &[DataType]) -> Result<DataType> {
        Ok(self.result.clone().unwrap_or_else(|of| of(args)))
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let is_constant = call.args.iter().all(|arg| matches!(arg, ColumnarValue::Scalar(_)));
        let args = ColumnarValue::values_to_arrays(&call.args)?
            .iter()
            .map(usual)
            .collect::<std::result::Result<Vec<_>, _>>()
            .map_err(external)?;
        let result = (self.body)(&args).map_err(external)?;
        Ok(if is_constant {
            ColumnarValue::Scalar(ScalarValue::try_from_array(&result, 0)?)
        } else {
            ColumnarValue::Array(result)
        })
    }
}

pub(super) fn call(
    name: impl Into<String>,
    result: DataType,
    args: Vec<Expr>,
    body: impl Fn(&[ArrayRef]) -> Outcome + Send + Sync + 'static,
) -> Expr {
    Function::udf(name, result, Volatility::Immutable, body).call(args)
}

//! What a bare name would mean, for those who write SQL that is to be read again.

use pgsluice_base::Result;
use pgsluice_catalog::records::OperatorClass;
use pgsluice_datum::Env;
use pgsluice_format::Oid;

use crate::ast::Call;
use crate::binder::Binder;
use crate::errors::{AMBIGUOUS_FUNCTION, NO_FUNCTION};
use crate::nodes::placeholder;

/// None unless the call finds just one. `names` are those of the last arguments.
pub fn function(
    env: &Env,
    name: &str,
    types: &[Oid],
    names: &[&str],
    is_variadic: bool,
) -> Result<Option<Oid>> {
    let call = Call { name: vec![name.into()], is_variadic, ..Call::default() };
    let args: Vec<_> = types.iter().map(|ty| placeholder(*ty, -1, 0)).collect();
    Binder::new(env).function_called(&call, &args, names)
}

/// Likewise, with one operand or two.
pub fn operator(env: &Env, name: &str, types: &[Oid]) -> Result<Option<Oid>> {
    match Binder::new(env).find_operator(&[name.into()], types, 0) {
        Err(error) if [NO_FUNCTION, AMBIGUOUS_FUNCTION].contains(&error.sqlstate()) => Ok(None),
        found => found.map(|it| Some(it.oid)),
    }
}

/// The operator class that an access method takes for a type, unless it is told another.
pub fn default_class(env: &Env, ty: Oid, method: Oid) -> Result<Option<OperatorClass>> {
    let binder = Binder::new(env);
    binder.default_class(binder.base(ty)?, method)
}

/// The operators by which a type is sorted upwards and downwards. Zeros if it has no order.
pub fn sort_operators(env: &Env, ty: Oid) -> Result<[Oid; 2]> {
    Binder::new(env).default_operators(ty).map(|it| [it.less, it.greater])
}

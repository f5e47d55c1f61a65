//! Booleans, integers, floats, `numeric`, money, identifiers and geometry.

mod aggregates;
mod binary;
mod casts;
mod decimal;
mod float_aggregates;
mod floats;
mod geometry;
mod hashes;
mod identifiers;
mod input;
mod integers;
mod money;
mod numeric;
mod numeric_functions;
mod ordering;
mod powers;
mod random;
mod series;
mod sizes;
mod snapshots;
mod template;
mod to_char;
mod to_number;
mod trigonometry;
mod whole;

use pgsluice_datum::prelude::*;

pub(crate) use self::numeric::Numeric;

pub(crate) fn register(kernels: &mut Kernels) {
    aggregates::register(kernels);
    binary::register(kernels);
    casts::register(kernels);
    float_aggregates::register(kernels);
    floats::register(kernels);
    geometry::register(kernels);
    hashes::register(kernels);
    identifiers::register(kernels);
    input::register(kernels);
    integers::register(kernels);
    money::register(kernels);
    numeric_functions::register(kernels);
    ordering::register(kernels);
    powers::register(kernels);
    random::register(kernels);
    series::register(kernels);
    sizes::register(kernels);
    snapshots::register(kernels);
    to_char::register(kernels);
    to_number::register(kernels);
    trigonometry::register(kernels);
}

fn division_by_zero() -> Error {
    error!("22012", "division by zero")
}

fn invalid_syntax(ty: &str, text: &str) -> Error {
    error!("22P02", "invalid input syntax for type {ty}: \"{text}\"")
}

/// As C's `isspace`.
fn is_space(character: char) -> bool {
    matches!(character, ' ' | '\t'..='\r')
}

/// `smallint`, `integer` or `bigint`.
trait Width: TryFrom<i64> + TryFrom<i128> {
    const NAME: &str;

    #[cold]
    fn out_of_range() -> Error {
        error!("22003", "{} out of range", Self::NAME)
    }

    #[inline]
    fn fit(number: impl TryInto<Self>) -> Result<Self> {
        number.try_into().map_err(|_| Self::out_of_range())
    }
}

impl Width for i16 {
    const NAME: &str = "smallint";
}

impl Width for i32 {
    const NAME: &str = "integer";
}

impl Width for i64 {
    const NAME: &str = "bigint";
}

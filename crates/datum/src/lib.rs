//! Internal to pgsluice, with no stable interface: values while a query runs, their types, the
//! look-ups in the catalogs, and what a built-in function is given.
//!
//! 1. A [`Datum`] does not know its type. One that is not passed by value is its stored bytes, with
//!    no varlena header, and with all its text in UTF-8.
//! 2. Equality and order are those of keys, which [`Env::write_key`] makes.
//! 3. A function runs only if [`Kernels`] has its `prosrc`.

mod array;
mod collation;
mod datum;
mod definitions;
mod env;
mod forms;
mod kernel;
mod key;
mod range;
mod record;
mod settings;
mod types;

pub use array::{Array, Dimension, MAX_DIMENSIONS};
pub use collation::{C_COLLATION, CharacterClass, Collation, HostLocale, Letters};
pub use datum::{Datum, MAX_VALUE_BYTES, check_size};
pub use definitions::{Comparison, Definitions, PG_CATALOG, Strategy};
pub use env::{Env, Host};
pub use kernel::{Argument, Body, Call, Group, Kernels, Returned, Rows, Site, SortOrder};
pub use key::{Purpose, append_delimited};
pub use range::{Bound, Multirange, Range};
pub use record::Record;
pub use settings::Settings;
pub use types::{Field, Repr, Shape, SqlType, Ty};

/// What a file of kernels needs.
pub mod prelude {
    pub use pgsluice_base::{Error, ErrorInternals, Result};
    pub use pgsluice_format::{Oid, Version, type_oid};

    pub use crate::{
        Call, Datum, Env, Kernels, Ty, aggregates, check_size, error, kernels, set_kernels,
    };
}

#[doc(hidden)]
pub use pgsluice_base as base;

/// `error!("22023", "format {arguments}")`.
#[macro_export]
macro_rules! error {
    ($sqlstate:literal, $($message:tt)*) => {
        <$crate::base::Error as $crate::base::ErrorInternals>::coded($sqlstate, format_args!($($message)*))
    };
}

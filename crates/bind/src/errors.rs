//! Errors that point into the statement.

use std::fmt::Display;

use pgsluice_base::{Error, ErrorInternals};

pub(crate) const SYNTAX: &str = "42601";
pub(crate) const UNSUPPORTED: &str = "0A000";
pub(crate) const GROUPING: &str = "42803";
pub(crate) const WINDOWING: &str = "42P20";
pub(crate) const BAD_RECURSION: &str = "42P19";
pub(crate) const BAD_COLUMN_REFERENCE: &str = "42P10";
pub(crate) const WRONG_OBJECT: &str = "42809";
pub(crate) const MISMATCH: &str = "42804";
pub(crate) const CANNOT_COERCE: &str = "42846";
pub(crate) const BAD_VALUE: &str = "22023";
pub(crate) const NO_COLUMN: &str = "42703";
pub(crate) const NO_FUNCTION: &str = "42883";
pub(crate) const NO_OBJECT: &str = "42704";
pub(crate) const NO_TABLE: &str = "42P01";
pub(crate) const AMBIGUOUS_COLUMN: &str = "42702";
pub(crate) const AMBIGUOUS_FUNCTION: &str = "42725";
pub(crate) const DUPLICATE_ALIAS: &str = "42712";
pub(crate) const DUPLICATE_COLUMN: &str = "42701";
pub(crate) const TOO_MANY_COLUMNS: &str = "54011";

pub(crate) fn error(at: usize, sqlstate: &'static str, message: impl Display) -> Error {
    Error::coded(sqlstate, message).at_position(at)
}

pub(crate) fn too_complex(limit: usize, what: &str) -> Error {
    let message = format!("the statement is too complex: it has more than {limit} {what}");
    Error::coded("54001", message)
}

/// Returns an error with a position, a SQLSTATE and a message.
macro_rules! fail {
    ($at:expr, $sqlstate:expr, $($message:tt)+) => {
        return Err($crate::errors::error($at, $sqlstate, format!($($message)+)))
    };
}

pub(crate) use fail;

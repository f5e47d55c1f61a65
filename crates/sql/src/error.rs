//! A statement's failure, with its SQLSTATE.

use std::fmt::Display;

use datafusion::arrow::error::ArrowError;
use datafusion::error::DataFusionError;
use pgsluice_cluster::{Error, ErrorKind};

#[derive(Clone, Debug)]
pub struct Failure {
    pub code: &'static str,
    pub error: Error,
}

pub(crate) const OUT_OF_MEMORY: &str = "53200";

impl Failure {
    pub fn new(code: &'static str, message: impl Display) -> Self {
        Self { code, error: Error::invalid(message) }
    }

    pub fn with_hint(self, hint: impl Display) -> Self {
        Self { error: self.error.with_hint(hint), ..self }
    }

    pub fn unsupported(message: impl Display) -> Self {
        Self::new("0A000", message)
    }

    pub(crate) fn out_of_range(what: &str) -> Self {
        Self::new("22003", format_args!("{what} out of range"))
    }

    pub(crate) fn division_by_zero() -> Self {
        Self::new("22012", "division by zero")
    }

    fn no_scratch(cause: &std::io::Error) -> Self {
        let error = Error::io("cannot write scratch data", cause);
        let hint = match cause.kind() {
            std::io::ErrorKind::FileTooLarge => {
                "raise ulimit -f or --memory-limit, or give --temp-dir a file system that takes larger files"
            }
            _ => "give --temp-dir a writable folder with more room",
        };
        error.with_hint(hint).into()
    }

    pub fn cancelled() -> Self {
        let error = Error::new(ErrorKind::Cancelled, "canceling statement due to user request");
        Self { code: "57014", error }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let code = match error.kind() {
            ErrorKind::Damaged => "XX001",
            ErrorKind::Unsupported => "0A000",
            ErrorKind::Cancelled => return Self::cancelled(),
            ErrorKind::Io => "58030",
            _ => "22023",
        };
        Self { code, error }
    }
}

impl From<Failure> for DataFusionError {
    fn from(failure: Failure) -> Self {
        Self::External(Box::new(failure))
    }
}

/// For `map_err`, where DataFusion is the caller.
pub(crate) fn external(error: Error) -> DataFusionError {
    Failure::from(error).into()
}

impl From<DataFusionError> for Failure {
    fn from(error: DataFusionError) -> Self {
        match error.find_root() {
            DataFusionError::External(cause) => {
                cause.downcast_ref::<Self>().cloned().unwrap_or_else(|| Self::new("XX000", cause))
            }
            DataFusionError::ArrowError(cause, _) => match &**cause {
                ArrowError::IoError(_, cause) => Self::no_scratch(cause),
                ArrowError::DivideByZero => Self::division_by_zero(),
                ArrowError::ArithmeticOverflow(_) => Self::out_of_range("value"),
                ArrowError::ComputeError(message) if message.contains("overflow") => {
                    Self::out_of_range("value")
                }
                ArrowError::CastError(message) if message.starts_with("Can't cast value") => {
                    Self::out_of_range("value")
                }
                ArrowError::CastError(message) | ArrowError::ParseError(message) => {
                    Self::new("22P02", message)
                }
                other => Self::new("22000", other),
            },
            DataFusionError::ResourcesExhausted(_) => {
                Self::new(OUT_OF_MEMORY, "the query needs more memory than it may have")
                    .with_hint("raise --memory-limit")
            }
            DataFusionError::SchemaError(cause, _) => {
                Self::new("42703", cause.to_string().replace('\n', " "))
            }
            DataFusionError::SQL(cause, _) => Self::new("42601", cause),
            DataFusionError::NotImplemented(message) => Self::unsupported(message),
            DataFusionError::Plan(message) => Self::new("42000", message),
            DataFusionError::Execution(message) => Self::new("22000", message),
            DataFusionError::IoError(cause) => Self::no_scratch(cause),
            other => Self::new("XX000", other.strip_backtrace()),
        }
    }
}

impl From<ArrowError> for Failure {
    fn from(error: ArrowError) -> Self {
        DataFusionError::from(error).into()
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.error.fmt(f)
    }
}

impl std::error::Error for Failure {}

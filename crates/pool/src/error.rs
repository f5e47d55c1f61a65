//! What can go wrong in the pool.

use std::io;

use easy_ext::ext;

/// What the caller can do about an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An option or a request cannot be met as given. Change it.
    InvalidInput,
    /// The system failed to deliver. Trying again may help.
    Io,
    /// A page failed its check, or its file is too short. The stored data is at fault.
    Damaged,
    /// The caller's work was cancelled while it waited.
    Cancelled,
}

/// A failure of the pool or of a stream. One about a page names its file and block.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(Box<Cause>);

#[derive(Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[error("{0}")]
    Invalid(String),
    #[error("interrupted")]
    Interrupted,
    #[error("{action}: {error}")]
    System { action: String, error: io::Error },
    #[error("cannot read block {block} in {file}: {error}")]
    Read { file: String, block: u32, error: std::sync::Arc<io::Error> },
    #[error("block {block} lies past the end of {file}")]
    PastEnd { file: String, block: u32 },
    #[error("block {block} in {file}: {error}")]
    Check { file: String, block: u32, error: CheckError },
}

impl Error {
    /// The class of the failure.
    pub fn kind(&self) -> ErrorKind {
        match *self.0 {
            Cause::Invalid(_) => ErrorKind::InvalidInput,
            Cause::Interrupted => ErrorKind::Cancelled,
            Cause::System { .. } | Cause::Read { .. } => ErrorKind::Io,
            Cause::PastEnd { .. } | Cause::Check { .. } => ErrorKind::Damaged,
        }
    }

    /// The block that could not be delivered, if the failure is about one.
    pub fn block(&self) -> Option<u32> {
        match *self.0 {
            Cause::Invalid(_) | Cause::Interrupted | Cause::System { .. } => None,
            Cause::Read { block, .. }
            | Cause::PastEnd { block, .. }
            | Cause::Check { block, .. } => Some(block),
        }
    }
}

#[ext(PoolErrorInternals)]
pub impl Error {
    fn unreadable_file(&self) -> Option<(&str, &io::Error)> {
        match &*self.0 {
            Cause::Read { file, error, .. } => Some((file, error)),
            _ => None,
        }
    }

    fn file(&self) -> Option<&str> {
        match &*self.0 {
            Cause::Invalid(_) | Cause::Interrupted | Cause::System { .. } => None,
            Cause::Read { file, .. } | Cause::PastEnd { file, .. } | Cause::Check { file, .. } => {
                Some(file)
            }
        }
    }
}

impl Cause {
    pub(crate) fn into_error(self) -> Error {
        Error(Box::new(self))
    }
}

/// Why a page failed its check.
pub type CheckError = Box<dyn std::error::Error + Send + Sync>;

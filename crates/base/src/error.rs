//! The one error type: what happened, where, and what to do about it.

mod internals;
mod place;

use std::fmt::{self, Display};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use pgsluice_pool::PoolErrorInternals;

pub use self::internals::ErrorInternals;
pub use self::place::Place;
use crate::{Remedy, remedy, setting};

/// The result of anything that can fail with an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What the caller can do about an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A path, name or option is wrong. Change it.
    InvalidInput,
    /// The data is sound, and cannot be read or written exactly in the way that was asked.
    Unsupported,
    /// The stored data is damaged or incomplete.
    Damaged,
    /// The system failed to read or write.
    Io,
    /// The caller asked to stop.
    Cancelled,
}

/// A failure. One about data names the relation, the file and the block.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    place: Place,
    /// With its words on the command line.
    remedy: Option<(Remedy, String)>,
    io_kind: Option<io::ErrorKind>,
    sqlstate: Option<&'static str>,
    /// In a statement's text, in bytes.
    position: Option<usize>,
    needs_earlier_backup: bool,
}

impl Error {
    /// The class of the failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Where it happened.
    pub fn place(&self) -> &Place {
        &self.0.place
    }

    /// The way out, if one is known.
    pub fn remedy(&self) -> Option<&Remedy> {
        self.0.remedy.as_ref().map(|(remedy, _)| remedy)
    }

    /// The [`remedy`](Self::remedy) in the words of the command line.
    pub fn hint(&self) -> Option<&str> {
        self.0.remedy.as_ref().map(|(_, hint)| hint.as_str())
    }

    /// PostgreSQL's code for such a failure, as `22012` for a division by zero.
    pub fn sqlstate(&self) -> &'static str {
        self.0.sqlstate.unwrap_or(match self.kind() {
            ErrorKind::InvalidInput => "22023",
            ErrorKind::Unsupported => "0A000",
            ErrorKind::Damaged => "XX001",
            ErrorKind::Io => "58030",
            ErrorKind::Cancelled => "57014",
        })
    }

    /// The system's reason, where it gave one.
    pub fn io_kind(&self) -> Option<io::ErrorKind> {
        self.0.io_kind
    }
    /// A failure of your own, for code that returns this type.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        let (message, place) = (message.to_string(), Place::default());
        let this = Self(Box::new(Details {
            kind,
            message,
            place,
            remedy: None,
            io_kind: None,
            sqlstate: None,
            position: None,
            needs_earlier_backup: false,
        }));
        if kind != ErrorKind::Damaged {
            return this;
        }
        this.with_hint(remedy![
            "the files are damaged or incomplete; take the copy again, or add ",
            Salvage,
            " to get out what can be got"
        ])
    }

    /// Of the kind [`ErrorKind::InvalidInput`].
    pub fn invalid(message: impl Display) -> Self {
        Self::new(ErrorKind::InvalidInput, message)
    }

    /// Of the kind [`ErrorKind::Unsupported`].
    pub fn unsupported(message: impl Display) -> Self {
        Self::new(ErrorKind::Unsupported, message)
    }

    /// Of the kind [`ErrorKind::Damaged`].
    pub fn damaged(message: impl Display) -> Self {
        Self::new(ErrorKind::Damaged, message)
    }

    /// Of the kind [`ErrorKind::Io`]: what could not be done, and the system's reason.
    pub fn io(action: impl Display, error: &io::Error) -> Self {
        let mut this = Self::new(ErrorKind::Io, format_args!("{action}: {error}"));
        this.0.io_kind = Some(error.kind());
        this
    }

    /// A failure to write rows or a report.
    pub fn writing_output(error: io::Error) -> Self {
        let this = Self::io("cannot write the output", &error);
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                this.with_hint("make room, or write to another disk")
            }
            io::ErrorKind::FileTooLarge => {
                this.with_hint("raise ulimit -f, or write to a file system that takes larger files")
            }
            _ => this,
        }
    }

    /// A failure to read a file. A refusal names the owner of the nearest part of the path that can be seen.
    pub fn reading(path: &Path, error: &io::Error) -> Self {
        // A file that is replayed or unpacked as it is read has more to say than the system.
        if let Some(ours) = error.get_ref().and_then(|inner| inner.downcast_ref::<Self>()) {
            return ours.clone();
        }
        let this = Self::io(format_args!("cannot read {}", path.display()), error).at_file(path);
        match path.ancestors().find_map(|path| path.metadata().ok()) {
            Some(metadata) if error.kind() == io::ErrorKind::PermissionDenied => {
                let owner = user_name(metadata.uid());
                this.with_hint(format!(
                    "the files belong to {owner}; run as that user: sudo -u {owner} pgsluice ..."
                ))
            }
            _ => this,
        }
    }

    /// Replaces the remedy.
    #[must_use]
    pub fn with_hint(mut self, remedy: impl Into<Remedy>) -> Self {
        let remedy = remedy.into();
        let hint = remedy.worded(setting::as_typed);
        self.0.remedy = Some((remedy, hint));
        self
    }
}

/// In the form that `sudo -u` takes.
fn user_name(uid: u32) -> String {
    let users = std::fs::read_to_string("/etc/passwd").unwrap_or_default();
    let name = users.lines().find_map(|line| {
        let mut fields = line.split(':');
        fields.next().filter(|_| fields.nth(1).is_some_and(|id| id.parse() == Ok(uid)))
    });
    name.map_or_else(|| format!("'#{uid}'"), str::to_owned)
}

impl From<pgsluice_pool::Error> for Error {
    #[cold]
    fn from(error: pgsluice_pool::Error) -> Self {
        let placed = |this: Self| match error.file().zip(error.block()) {
            Some((file, block)) => this.at_block(file, block, None),
            None => this,
        };
        if let Some((file, cause)) = error.unreadable_file() {
            let place = error.block().map(|block| format!("block {block}")).unwrap_or_default();
            return placed(Self::reading(Path::new(file), cause).within(place));
        }
        let kind = match error.kind() {
            pgsluice_pool::ErrorKind::InvalidInput => ErrorKind::InvalidInput,
            pgsluice_pool::ErrorKind::Damaged => ErrorKind::Damaged,
            pgsluice_pool::ErrorKind::Cancelled => ErrorKind::Cancelled,
            _ => ErrorKind::Io,
        };
        placed(Self::new(kind, &error))
    }
}

/// [`Error::reading`] takes it out again.
impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        Self::other(error)
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}

//! The one error type: what happened, where, and what to do about it.

use std::fmt::{self, Display};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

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
    hint: Option<String>,
    io_kind: Option<io::ErrorKind>,
    /// The block, and the row in it.
    position: Option<(u32, Option<u16>)>,
}

const DAMAGE_HINT: &str = "the files are damaged or incomplete; take the copy again, or add --salvage to get out what can be got";

impl Error {
    /// The class of the failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The way out, in the words of the command line, if one is known.
    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }

    /// The system's reason, where it gave one.
    pub fn io_kind(&self) -> Option<io::ErrorKind> {
        self.0.io_kind
    }
}

#[doc(hidden)]
impl Error {
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        let hint = (kind == ErrorKind::Damaged).then(|| DAMAGE_HINT.to_owned());
        Self(Box::new(Details {
            kind,
            message: message.to_string(),
            hint,
            io_kind: None,
            position: None,
        }))
    }

    pub fn invalid(message: impl Display) -> Self {
        Self::new(ErrorKind::InvalidInput, message)
    }

    pub fn unsupported(message: impl Display) -> Self {
        Self::new(ErrorKind::Unsupported, message)
    }

    pub fn damaged(message: impl Display) -> Self {
        Self::new(ErrorKind::Damaged, message)
    }

    pub fn io(action: impl Display, error: &io::Error) -> Self {
        let mut this = Self::new(ErrorKind::Io, format_args!("{action}: {error}"));
        this.0.io_kind = Some(error.kind());
        this
    }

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

    /// A refusal names the owner of the nearest part of the path that can be seen.
    pub fn reading(path: &Path, error: &io::Error) -> Self {
        // A file that is replayed or unpacked as it is read has more to say than the system.
        if let Some(ours) = error.get_ref().and_then(|inner| inner.downcast_ref::<Self>()) {
            return ours.clone();
        }
        let this = Self::io(format_args!("cannot read {}", path.display()), error);
        match path.ancestors().find_map(|path| path.metadata().ok()) {
            Some(metadata) if error.kind() == io::ErrorKind::PermissionDenied => {
                let owner = user_name(metadata.uid());
                this.with_hint(format_args!(
                    "the files belong to {owner}; run as that user: sudo -u {owner} pgsluice ..."
                ))
            }
            _ => this,
        }
    }

    #[must_use]
    pub fn with_hint(mut self, hint: impl Display) -> Self {
        self.0.hint = Some(hint.to_string());
        self
    }

    #[must_use]
    pub fn at(mut self, block: u32, offset: Option<u16>) -> Self {
        self.0.position = Some((block, offset));
        self
    }

    pub fn position(&self) -> Option<(u32, Option<u16>)> {
        self.0.position
    }

    /// Damage, or a disk that cannot read. A refusal or a lack of room is no fault of the data.
    pub fn is_loss(&self) -> bool {
        use io::ErrorKind::{FileTooLarge, PermissionDenied, QuotaExceeded, StorageFull};
        self.kind() == ErrorKind::Damaged
            || self.position().is_some()
                && self.io_kind().is_some_and(|kind| {
                    ![FileTooLarge, PermissionDenied, QuotaExceeded, StorageFull].contains(&kind)
                })
    }

    /// Says where it happened, in front of what is said already.
    #[must_use]
    #[cold]
    pub fn within(mut self, place: impl Display) -> Self {
        self.0.message = format!("{place}: {}", self.0.message);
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
        let placed =
            |this: Self| error.block().into_iter().fold(this, |this, block| this.at(block, None));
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

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}

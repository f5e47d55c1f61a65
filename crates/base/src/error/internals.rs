//! How the engine builds its errors.
//!
//! Methods that begin with `in_` name a place in the message too, and those with `at_` only record
//! it. A place that is known already stays, as it was said from nearer by.

use std::fmt::Display;
use std::path::Path;

use easy_ext::ext;
use pgsluice_format::Lsn;

use super::{Error, ErrorKind};

#[ext(ErrorInternals)]
pub impl Error {
    /// What a statement fails with, where PostgreSQL has a code for just that.
    fn coded(sqlstate: &'static str, message: impl Display) -> Error {
        let kind =
            if sqlstate == "0A000" { ErrorKind::Unsupported } else { ErrorKind::InvalidInput };
        Error::new(kind, message).with_sqlstate(sqlstate)
    }

    fn out_of_range(what: &str) -> Error {
        Error::coded("22003", format_args!("{what} out of range"))
    }

    fn division_by_zero() -> Error {
        Error::coded("22012", "division by zero")
    }

    fn with_sqlstate(mut self, sqlstate: &'static str) -> Error {
        self.0.sqlstate = Some(sqlstate);
        self
    }

    fn at_position(mut self, byte: usize) -> Error {
        self.0.position.get_or_insert(byte);
        self
    }

    /// For an error in another text than the statement's.
    fn without_position(mut self) -> Error {
        self.0.position = None;
        self
    }

    fn position(&self) -> Option<usize> {
        self.0.position
    }

    fn needing_earlier_backup(mut self) -> Error {
        self.0.needs_earlier_backup = true;
        self
    }

    fn needs_earlier_backup(&self) -> bool {
        self.0.needs_earlier_backup
    }

    /// Damage, or a disk that cannot read. A refusal or a lack of room is no fault of the data.
    fn is_loss(&self) -> bool {
        use std::io::ErrorKind::{FileTooLarge, PermissionDenied, QuotaExceeded, StorageFull};
        self.kind() == ErrorKind::Damaged
            || self.place().block.is_some()
                && self.io_kind().is_some_and(|kind| {
                    ![FileTooLarge, PermissionDenied, QuotaExceeded, StorageFull].contains(&kind)
                })
    }

    /// Says where it happened, in front of what is said already.
    fn within(mut self, place: impl Display) -> Error {
        self.0.message = format!("{place}: {}", self.0.message);
        self
    }

    /// Says more, after what is said already.
    fn followed_by(mut self, more: impl Display) -> Error {
        self.0.message += &more.to_string();
        self
    }

    fn in_database(self, name: impl Display) -> Error {
        self.at_database(&name).within(format_args!("database {name}"))
    }

    fn in_relation(self, kind: impl Display, name: impl Display) -> Error {
        self.at_relation(&name).within(format_args!("{kind} {name}"))
    }

    fn in_column(self, name: impl Display) -> Error {
        self.at_column(&name).within(format_args!("column {name}"))
    }

    fn in_file(self, path: impl AsRef<Path>) -> Error {
        self.at_file(&path).within(path.as_ref().display())
    }

    fn at_database(mut self, name: impl Display) -> Error {
        self.0.place.database.get_or_insert_with(|| name.to_string());
        self
    }

    fn at_relation(mut self, name: impl Display) -> Error {
        self.0.place.relation.get_or_insert_with(|| name.to_string());
        self
    }

    fn at_column(mut self, name: impl Display) -> Error {
        self.0.place.column.get_or_insert_with(|| name.to_string());
        self
    }

    fn at_file(mut self, path: impl AsRef<Path>) -> Error {
        self.0.place.file.get_or_insert_with(|| path.as_ref().to_owned());
        self
    }

    /// It replaces any other: a fault in TOAST is one of the row that points there.
    fn at_block(mut self, file: impl AsRef<Path>, block: u32, offset: Option<u16>) -> Error {
        let place = &mut self.0.place;
        (place.file, place.block, place.offset) = (Some(file.as_ref().into()), Some(block), offset);
        self
    }

    fn at_lsn(mut self, lsn: Lsn) -> Error {
        self.0.place.lsn.get_or_insert(lsn);
        self
    }
}

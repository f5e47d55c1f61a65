//! What the WAL must hold before the files mean anything. PostgreSQL decides this in
//! `InitWalRecovery` and `CheckRecoveryConsistency`.

use pgsluice_base::{Error, Result};
use pgsluice_format::Lsn;
use pgsluice_format::backup_label::BackupLabel;
use pgsluice_format::control::{Control, State};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    /// The record that ends the backup which started there.
    BackupEnd(Lsn),
    /// The same, or else the end of the cluster's own WAL: an exclusive backup leaves its label in
    /// the data directory, where a snapshot or a crash may catch it.
    BackupEndOrOwnEnd(Lsn),
    /// A standby's pages are no newer than this.
    Position(Lsn),
    /// A crashed primary's pages may be as new as the last record that it wrote.
    OwnEnd,
    /// It was stopped cleanly.
    Nothing,
}

impl Need {
    pub(super) fn of(control: &Control, label: Option<&BackupLabel>) -> Result<Self> {
        let is_in_recovery =
            matches!(control.state, State::ShutDownInRecovery | State::InArchiveRecovery);
        let position = Self::Position(control.min_recovery_point.max(control.backup_end));
        let awaits_backup_end = control.backup_start != Lsn(0) && control.backup_end == Lsn(0);
        Ok(match label {
            Some(label) if label.is_from_standby && !is_in_recovery => {
                return Err(Error::damaged(format_args!(
                    "backup_label is from a standby, but pg_control says \"{}\", so the two do not belong together",
                    control.state
                )));
            }
            Some(label) if label.is_from_standby => position,
            Some(label) if label.is_exclusive => Self::BackupEndOrOwnEnd(label.start),
            Some(label) => Self::BackupEnd(label.start),
            // A server that started without an exclusive backup's end keeps its start for good.
            None if awaits_backup_end && (control.backup_end_required || is_in_recovery) => {
                Self::BackupEnd(control.backup_start)
            }
            None if is_in_recovery => position,
            None if control.state == State::ShutDown => Self::Nothing,
            None => Self::OwnEnd,
        })
    }
}

//! Internal to pgsluice, with no stable interface: a cluster's pages, and which of its transactions
//! committed, as of one position in the WAL. It knows nothing of columns or names.

#![forbid(unsafe_code)]

mod losses;
mod options;
mod storage;
mod visibility;

pub use losses::{Ledger, Loss, LossInternals, Losses, Subject};
pub use options::{OpenOptions, OpenOptionsInternals, Replayed};
pub use storage::{
    Condition, Files, RelationFile, Storage, StoredFork, Witnesses, find, first_all_visible,
};
pub use visibility::{Transactions, visible_version};

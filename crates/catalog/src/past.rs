//! The catalogs' dead rows as well as the live ones: what was defined when, and by whom.

mod catalogs;
mod definitions;
pub mod objects;
mod timeline;
mod vanished;
mod versions;

pub use self::catalogs::{PastCatalogs, PastClass, drop_began_after_copy};
pub use self::definitions::{Change, Changed, PastDefinitions};
pub use self::timeline::{Dated, PastTable, Timeline, at};
pub use self::vanished::Vanished;
pub use self::versions::RowVersion;

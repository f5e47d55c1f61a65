//! Internal to pgsluice, with no stable interface: definitions as SQL.
//!
//! ```text
//!  catalogs ─► model ─► graph: steps, selected and ordered ─► plan: entries ─► a script or an archive
//!                │                                             ▲
//!                └─► deparse: stored trees ─► define: statements
//! ```
//!
//! 1. Whatever comes from a cluster is written through `quote`, and so stays text for psql too.
//! 2. A code, a node or a type that is not known fails its step by name. What needs that step is left
//!    out with it, and all of them are listed.

#![forbid(unsafe_code)]

pub mod bare;
mod define;
mod deparse;
mod entry;
mod graph;
mod model;
mod plan;
mod privileges;
mod quote;
mod settings;
mod type_names;
pub mod undo;

pub use define::sequence_position;
pub use entry::{Data, Entry, LeftOut, Plan, Request, Rows, Section, left_out};
pub use plan::{SETTINGS, globals, plan, raise};
pub use quote::string;
pub use settings::setting_values;
pub use type_names::{display_name, postgis_modifier, standard_name};

/// What any deparser needs to know about a tree.
pub mod trees {
    pub use crate::deparse::columns::{origin, record_fields};
    pub use crate::deparse::documents::xml_name;
    pub use crate::deparse::expression::{Conversion, conversion, integer, sql_value, uncast};
    pub use crate::quote::unique;
}

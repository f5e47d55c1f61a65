//! Internal to pgsluice, with no stable interface: expressions and aggregates on Arrow arrays.
//!
//! 1. A type has one [`carrier`], but for `numeric`: it is a decimal where its scale is known and its
//!    digits fit, and else its stored bytes.
//! 2. Arrow compares [`Key`]s, which are often the values themselves.
//! 3. A loop over whole arrays gives up at anything unusual, such as an overflow or NaN. The kernel
//!    then takes the rows that count one by one, and so has the last word.

#![forbid(unsafe_code)]

mod carrier;
mod groups;
mod key;
mod vector;

pub use carrier::{Reader, Strings, array_of, carrier, converted, rows_of};
pub use groups::{Groups, groups_for};
pub use key::Key;
pub use vector::{Batch, Layout};

//! One module for each command.

pub mod export;
pub mod info;
pub mod ls;

//! Internal to pgsluice, with no stable interface: PostgreSQL's built-ins on Arrow arrays. Their
//! arguments have the usual types of `pgsluice_values::carrier`.

#![forbid(unsafe_code)]

pub mod arithmetic;
pub mod casts;
pub mod strings;

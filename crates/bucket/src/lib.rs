//! Internal to pgsluice, with no stable interface: object storage as named, read-only files.
//!
//! ```text
//!  store: names, from listings ──► object: ranges ──► pieces in memory ──► cache on disk
//!                                                                     └──► client: requests
//! ```
//!
//! A read is one request, so it is the read stream that sets their size and depth. Advice that a
//! range will be needed waits for the next read. Neighbours are then joined, and all are sent at once.

#![forbid(unsafe_code)]

mod cache;
mod client;
mod connect;
mod failure;
mod object;
mod s3_settings;
mod store;

pub use connect::{Options, connect};

//! Internal to pgsluice, with no stable interface: PostgreSQL's built-in functions, each under its
//! `prosrc`. The statements in `tests/data` compare them with a server.

#![forbid(unsafe_code)]

mod catalogs;
mod containers;
mod documents;
mod numbers;
mod search;
mod strings;
mod times;

use std::sync::{Arc, LazyLock};

use pgsluice_datum::Kernels;

pub fn kernels() -> Arc<Kernels> {
    static ALL: LazyLock<Arc<Kernels>> = LazyLock::new(|| {
        let mut kernels = Kernels::default();
        catalogs::register(&mut kernels);
        containers::register(&mut kernels);
        documents::register(&mut kernels);
        numbers::register(&mut kernels);
        search::register(&mut kernels);
        strings::register(&mut kernels);
        times::register(&mut kernels);
        kernels.into()
    });
    ALL.clone()
}

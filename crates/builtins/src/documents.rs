//! `json`, `jsonb`, `jsonpath` and SQL/JSON.

mod build;
mod compare;
mod document;
mod edit;
mod extract;
mod forms;
mod json;
mod jsonb;
mod path;
mod populate;
mod query;
mod syntax;
mod to_json;

use std::cell::Cell;

use pgsluice_datum::prelude::*;

const MAX_DEPTH: usize = 20_000;

pub(crate) fn register(kernels: &mut Kernels) {
    build::register(kernels);
    compare::register(kernels);
    edit::register(kernels);
    extract::register(kernels);
    forms::register(kernels);
    path::register(kernels);
    populate::register(kernels);
    query::register(kernels);
    syntax::register(kernels);
    to_json::register(kernels);
}

/// Around each step of a recursion.
fn nested<T, E: From<Error>>(work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    thread_local!(static DEPTH: Cell<usize> = const { Cell::new(0) });
    let depth = DEPTH.get();
    if depth >= MAX_DEPTH {
        return Err(error!("54001", "stack depth limit exceeded").into());
    }
    DEPTH.set(depth + 1);
    let outcome = pgsluice_tree::with_stack(work);
    DEPTH.set(depth);
    outcome
}

fn utf8(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes)
        .map_err(|_| error!("22021", "invalid byte sequence for encoding \"UTF8\""))
}

/// None where the data is at fault. What is unsupported, damaged or cancelled stays an error.
fn attempt<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if is_fault_of_data(&error) => Ok(None),
        other => other.map(Some),
    }
}

fn is_fault_of_data(error: &Error) -> bool {
    ["22", "23", "42"].iter().any(|class| error.sqlstate().starts_with(class))
}

//! Text, bytes and bits, the patterns that match them, and identifiers and addresses.

mod bytea;
mod encoding;
mod types;

use pgsluice_datum::prelude::*;

pub(crate) fn register(kernels: &mut Kernels) {
    bytea::register(kernels);
    types::register(kernels);
}

/// What `isspace` takes under the C locale.
fn is_space(character: char) -> bool {
    matches!(character, ' ' | '\t'..='\r')
}

fn invalid_input(ty: &str, text: &str) -> Error {
    error!("22P02", "invalid input syntax for type {ty}: \"{text}\"")
}

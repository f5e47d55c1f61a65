//! Text search over `tsvector` and `tsquery`. Parsers and dictionaries are not here.

mod editing;
mod matching;
mod query;
mod rank;
mod syntax;
mod vector;

pub(crate) fn register(kernels: &mut pgsluice_datum::Kernels) {
    editing::register(kernels);
    matching::register(kernels);
    query::register(kernels);
    rank::register(kernels);
    syntax::register(kernels);
    vector::register(kernels);
}

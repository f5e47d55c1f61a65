//! Values that hold other values: arrays, rows, enums, ranges, `hstore` and `vector`.

mod array_forms;
mod array_search;
mod arrays;
mod enums;
mod hstore;
mod hstore_functions;
pub(crate) mod members;
mod ordered_sets;
mod pgvector;
mod range_forms;
mod ranges;
mod rows;
mod spans;
mod subscripts;

pub(crate) fn register(kernels: &mut pgsluice_datum::Kernels) {
    array_forms::register(kernels);
    array_search::register(kernels);
    arrays::register(kernels);
    enums::register(kernels);
    hstore::register(kernels);
    hstore_functions::register(kernels);
    ordered_sets::register(kernels);
    pgvector::register(kernels);
    range_forms::register(kernels);
    ranges::register(kernels);
    rows::register(kernels);
    subscripts::register(kernels);
}

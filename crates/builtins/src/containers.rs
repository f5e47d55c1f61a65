//! Values that hold other values: arrays, rows, enums, ranges, `hstore` and `vector`.

mod array_forms;
mod array_search;
mod arrays;
mod enums;
mod members;
mod ordered_sets;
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
    ordered_sets::register(kernels);
    range_forms::register(kernels);
    ranges::register(kernels);
    rows::register(kernels);
    subscripts::register(kernels);
}

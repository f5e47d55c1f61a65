//! Values that hold other values: arrays, rows, enums, ranges and `hstore`.

mod array_forms;
mod enums;
mod members;
mod rows;
mod subscripts;

pub(crate) fn register(kernels: &mut pgsluice_datum::Kernels) {
    array_forms::register(kernels);
    enums::register(kernels);
    rows::register(kernels);
    subscripts::register(kernels);
}

//! .

pub(crate) fn register(_: &mut pgsluice_datum::Kernels) {}

//! Dates, times, timestamps and intervals.
//!
//! Days, seconds and microseconds count from the year 2000. An offset is in seconds east of
//! Greenwich. Years are astronomical: 1 BC is the year 0.

mod aggregate;
mod arithmetic;
mod at_zone;
mod binary;
mod calendar;
mod casts;
mod compare;
mod extract;
mod input;
mod interval;
mod make;
mod modifiers;
mod now;
mod output;
mod scanner;
mod session;
mod template;
mod truncate;
mod values;
mod words;
mod zone;

pub(crate) use self::output::xsd;
pub(crate) use self::template::parse_by_template;

pub(crate) fn register(kernels: &mut pgsluice_datum::Kernels) {
    aggregate::register(kernels);
    arithmetic::register(kernels);
    at_zone::register(kernels);
    binary::register(kernels);
    casts::register(kernels);
    compare::register(kernels);
    extract::register(kernels);
    input::register(kernels);
    interval::register(kernels);
    make::register(kernels);
    modifiers::register(kernels);
    now::register(kernels);
    output::register(kernels);
    session::register(kernels);
    template::register(kernels);
    truncate::register(kernels);
}

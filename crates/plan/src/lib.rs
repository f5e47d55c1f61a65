//! Internal to pgsluice, with no stable interface: an analysed query as relational steps.
//!
//! ```text
//!  tree::Query ─► translate: views, functions and collations resolved ─► Plan ─► optimize
//!                                                                          └─► evaluate, direct
//! ```
//!
//! 1. Every column of a statement has a number of its own. A step keeps its input's columns and may
//!    add some; whoever runs it drops those that nothing needs.
//! 2. A column that a subquery uses and does not make is its parameter.
//! 3. What has no kernel becomes a call that fails by name, so it fails only a row that reaches it.

#![forbid(unsafe_code)]

mod aggregate;
pub mod direct;
mod evaluate;
mod optimize;
mod rel;
mod scalar;
mod translate;
pub mod window;

pub use aggregate::{Accumulator, Aggregate, Method, compare_rows};
pub use evaluate::{Evaluator, NoRow, Row, Runner, Table};
pub use optimize::{Estimate, Mode, Optimizer, Statistics};
pub use rel::{Cte, JoinKind, Plan, Rel, Scan, SetCall, SortKey, Subquery};
pub use scalar::{Callee, Column, ColumnId, ColumnSet, Kind, List, Scalar, SubqueryUse};
pub use translate::{check_domain, evaluate_constant, translate};

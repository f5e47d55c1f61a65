//! SQL's own syntax for JSON.

use pgsluice_base::Result;
use pgsluice_tree::{Expr, TableFunc};

use super::{Translator, unsupported};
use crate::{Column, Rel, Scalar};

impl<'a> Translator<'a> {
    pub(super) fn document_expr(&mut self, _: &'a Expr) -> Result<Scalar> {
        Err(unsupported("SQL/JSON"))
    }

    /// `JSON_TABLE`, for each row of `input`.
    pub(super) fn table_function(
        &mut self,
        _: &'a TableFunc,
        _input: Rel,
    ) -> Result<(Rel, Vec<Column>)> {
        Err(unsupported("a table function"))
    }
}

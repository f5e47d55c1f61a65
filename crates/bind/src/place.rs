//! The clause in which an expression stands, and what is allowed there.

use pgsluice_base::Result;

use crate::errors::{GROUPING, UNSUPPORTED, WINDOWING, fail};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Place {
    #[default]
    FromSubquery,
    FromFunction,
    JoinCondition,
    Where,
    GroupBy,
    Having,
    Filter,
    WindowPartition,
    WindowOrder,
    FrameRange,
    FrameRows,
    FrameGroups,
    Target,
    DistinctOn,
    OrderBy,
    Limit,
    Offset,
    Values,
    CycleMark,
    Execute,
}

impl Place {
    pub fn name(self) -> &'static str {
        match self {
            Self::FromSubquery => "FROM clause of their own query level",
            Self::FromFunction => "functions in FROM",
            Self::JoinCondition => "JOIN conditions",
            Self::Where => "WHERE",
            Self::GroupBy => "GROUP BY",
            Self::Having => "HAVING",
            Self::Filter => "FILTER",
            Self::WindowPartition => "window PARTITION BY",
            Self::WindowOrder => "window ORDER BY",
            Self::FrameRange => "window RANGE",
            Self::FrameRows => "window ROWS",
            Self::FrameGroups => "window GROUPS",
            Self::Target => "SELECT",
            Self::DistinctOn => "DISTINCT ON",
            Self::OrderBy => "ORDER BY",
            Self::Limit => "LIMIT",
            Self::Offset => "OFFSET",
            Self::Values => "VALUES",
            Self::CycleMark => "CYCLE",
            Self::Execute => "EXECUTE parameters",
        }
    }

    fn is_output(self) -> bool {
        matches!(self, Self::Target | Self::DistinctOn | Self::OrderBy)
    }

    fn is_window_key(self) -> bool {
        matches!(self, Self::WindowPartition | Self::WindowOrder)
    }

    fn name_for_calls(self) -> &'static str {
        let is_frame = matches!(self, Self::FrameRange | Self::FrameRows | Self::FrameGroups);
        if is_frame || self.is_window_key() { "window definitions" } else { self.name() }
    }

    /// Whether it is computed after rows are grouped.
    pub fn follows_grouping(self) -> bool {
        self.is_output() || self.is_window_key() || self == Self::Having
    }

    pub fn check_aggregate(self, what: &str, at: usize) -> Result<()> {
        if !self.follows_grouping() {
            fail!(at, GROUPING, "{what} are not allowed in {}", self.name());
        }
        Ok(())
    }

    pub fn check_window_function(self, at: usize) -> Result<()> {
        if !self.is_output() {
            fail!(at, WINDOWING, "window functions are not allowed in {}", self.name_for_calls());
        }
        Ok(())
    }

    pub fn check_set_function(self, at: usize) -> Result<()> {
        if !self.is_output()
            && !self.is_window_key()
            && !matches!(self, Self::FromFunction | Self::GroupBy)
        {
            fail!(
                at,
                UNSUPPORTED,
                "set-returning functions are not allowed in {}",
                self.name_for_calls()
            );
        }
        Ok(())
    }
}

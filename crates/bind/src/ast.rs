//! Statements as they are written. Each `at` is an offset in bytes into the statement's text.

mod expression;
mod json;
mod select;

pub use self::expression::*;
pub use self::json::*;
pub use self::select::*;

#[derive(Clone, Debug, PartialEq)]
pub enum Statement {
    Query(Select),
    Explain {
        analyzes: bool,
        statement: Box<Statement>,
    },
    /// No values mean `DEFAULT`.
    Set {
        name: String,
        values: Option<Vec<String>>,
        is_local: bool,
    },
    /// `is_default` is for `SET SESSION CHARACTERISTICS`.
    SetTransaction {
        modes: TransactionModes,
        is_default: bool,
    },
    /// In these and others, no name means `ALL`.
    Reset(Option<String>),
    Show(Option<String>),
    Begin {
        tag: &'static str,
        modes: TransactionModes,
    },
    Commit {
        chains: bool,
    },
    Rollback {
        chains: bool,
    },
    Savepoint(String),
    Release(String),
    RollbackTo(String),
    /// `scrolls` is `SCROLL` or `NO SCROLL`, if either is written.
    Declare {
        name: String,
        is_binary: bool,
        scrolls: Option<bool>,
        is_held: bool,
        query: Select,
    },
    Fetch {
        name: String,
        direction: Direction,
        is_move: bool,
    },
    Close(Option<String>),
    Prepare {
        name: String,
        types: Vec<TypeName>,
        statement: Box<Statement>,
    },
    Execute {
        name: String,
        args: Vec<Expr>,
    },
    Deallocate(Option<String>),
    /// `ALL`, `PLANS`, `SEQUENCES` or `TEMP`.
    Discard(&'static str),
    /// Options have the names of the newer syntax.
    CopyTo {
        query: Select,
        options: Vec<(String, Vec<String>)>,
    },
    Listen,
    Unlisten,
    Lock,
    /// With its verb in capitals.
    Write(String),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TransactionModes {
    /// As `SHOW transaction_isolation` says it.
    pub isolation: Option<&'static str>,
    pub is_read_only: Option<bool>,
    pub is_deferrable: Option<bool>,
}

/// Of `FETCH`. `ALL` is `i64::MAX`, and a count may be negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Forward(i64),
    Backward(i64),
    Absolute(i64),
    Relative(i64),
}

//! A path as a tree: a chain of steps, whose operands are chains again.

use std::ops::Deref;

use super::predicates::Pattern;

pub(in crate::documents) struct Path {
    pub(super) is_lax: bool,
    pub(super) chain: Chain,
}

/// Each step is applied to all that the one before it gives.
pub(super) struct Chain(pub Vec<Step>);

pub(super) enum Step {
    Bool(bool),
    /// A stored `numeric`.
    Number(Vec<u8>),
    /// A string, a key or a variable.
    Text(Op, Vec<u8>),
    /// Each is one index, or a range.
    Subscripts(Vec<(Chain, Option<Chain>)>),
    /// `.**`, from one level to another.
    Levels(u32, u32),
    LikeRegex(Chain, Pattern),
    /// Any other, with its operands or arguments.
    Apply(Op, Vec<Chain>),
}

pub(super) const LAST_LEVEL: u32 = u32::MAX;

macro_rules! ops {
    ($($op:ident $name:literal $slots:literal),* $(,)?) => {
        /// In the order of `JsonPathItemType`.
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub(super) enum Op { $($op),* }

        impl Op {
            pub const ALL: &[Self] = &[$(Self::$op),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$op => $name),* }
            }

            /// For how many operands a stored [`Step::Apply`] has room.
            pub fn slots(self) -> usize {
                match self { $(Self::$op => $slots),* }
            }
        }
    };
}

ops! {
    Null "null" 0, String "" 0, Numeric "" 0, Bool "" 0, And "&&" 2, Or "||" 2, Not "!" 1,
    IsUnknown "is unknown" 1, Equal "==" 2, NotEqual "!=" 2, Less "<" 2, Greater ">" 2,
    LessOrEqual "<=" 2, GreaterOrEqual ">=" 2, Add "+" 2, Sub "-" 2, Mul "*" 2, Div "/" 2, Mod "%" 2,
    Plus "+" 1, Minus "-" 1, AnyArray "[*]" 0, AnyKey ".*" 0, IndexArray "" 0, Any ".**" 0, Key "." 0,
    Current "@" 0, Root "$" 0, Variable "$" 0, Filter "?" 1, Exists "exists " 1, Type "type" 0,
    Size "size" 0, Abs "abs" 0, Floor "floor" 0, Ceiling "ceiling" 0, Double "double" 0,
    Datetime "datetime" 1, KeyValue "keyvalue" 0, Subscript "" 0, Last "last" 0,
    StartsWith "starts with" 2, LikeRegex "like_regex" 0, Bigint "bigint" 0, Boolean "boolean" 0,
    Date "date" 0, Decimal "decimal" 2, Integer "integer" 0, Number "number" 0,
    StringMethod "string" 0, Time "time" 1, TimeTz "time_tz" 1, Timestamp "timestamp" 1,
    TimestampTz "timestamp_tz" 1,
}

pub(super) const COMPARISON: u8 = 2;
pub(super) const SIGN: u8 = 5;
pub(super) const PRIMARY: u8 = 6;

impl Op {
    pub fn is_method(self) -> bool {
        (Self::Type as u8..=Self::KeyValue as u8).contains(&(self as u8))
            || self as u8 >= Self::Bigint as u8
    }

    pub fn is_predicate(self) -> bool {
        use Op::*;
        self.precedence() <= COMPARISON || matches!(self, Not | IsUnknown | Exists | LikeRegex)
    }

    pub fn precedence(self) -> u8 {
        use Op::*;
        match self {
            Or => 0,
            And => 1,
            Equal | NotEqual | Less | Greater | LessOrEqual | GreaterOrEqual | StartsWith => {
                COMPARISON
            }
            Add | Sub => 3,
            Mul | Div | Mod => 4,
            Plus | Minus => SIGN,
            _ => PRIMARY,
        }
    }
}

impl Step {
    pub fn op(&self) -> Op {
        match self {
            Self::Bool(_) => Op::Bool,
            Self::Number(_) => Op::Numeric,
            Self::Subscripts(_) => Op::IndexArray,
            Self::Levels(..) => Op::Any,
            Self::LikeRegex(..) => Op::LikeRegex,
            Self::Text(op, _) | Self::Apply(op, _) => *op,
        }
    }
}

impl From<Step> for Chain {
    fn from(step: Step) -> Self {
        Self(vec![step])
    }
}

impl Deref for Chain {
    type Target = [Step];

    fn deref(&self) -> &[Step] {
        &self.0
    }
}

impl Drop for Chain {
    fn drop(&mut self) {
        pgsluice_tree::with_stack(|| self.0.clear());
    }
}

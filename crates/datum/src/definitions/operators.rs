//! What operators mean, by the B-tree families that they are in.

use pgsluice_base::Result;
use pgsluice_catalog::records::{FamilyOperator, OperatorClass};
use pgsluice_format::catalog::{BTREE_METHOD, FIRST_USER_OID};
use pgsluice_format::{Oid, type_oid};

use super::Definitions;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Strategy {
    Less,
    LessOrEqual,
    Equal,
    GreaterOrEqual,
    Greater,
    NotEqual,
}

impl Strategy {
    pub fn accepts(self, order: std::cmp::Ordering) -> bool {
        match self {
            Self::Less => order.is_lt(),
            Self::LessOrEqual => order.is_le(),
            Self::Equal => order.is_eq(),
            Self::GreaterOrEqual => order.is_ge(),
            Self::Greater => order.is_gt(),
            Self::NotEqual => order.is_ne(),
        }
    }

    /// For the operands the other way round.
    pub fn commuted(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::LessOrEqual => Self::GreaterOrEqual,
            Self::GreaterOrEqual => Self::LessOrEqual,
            Self::Greater => Self::Less,
            same => same,
        }
    }

    pub fn is_about_order(self) -> bool {
        !matches!(self, Self::Equal | Self::NotEqual)
    }
}

/// An operator that does no more than compare keys.
#[derive(Clone, Copy, Debug)]
pub struct Comparison {
    pub strategy: Strategy,
    /// It is one of `~<~` and its like, which go by bytes under any collation.
    pub ignores_collation: bool,
}

impl Definitions {
    /// None for an operator with a meaning of its own, as in a class that a user made.
    pub fn comparison(&self, operator: Oid) -> Result<Option<Comparison>> {
        use Strategy::*;
        let row = self.operator(operator)?;
        let strategy = match row.oprname.trim_matches(['~', '#']) {
            "<" => Less,
            "<=" => LessOrEqual,
            "=" => Equal,
            ">=" => GreaterOrEqual,
            ">" => Greater,
            "<>" => NotEqual,
            _ => return Ok(None),
        };
        let member = if strategy == NotEqual { row.oprnegate } else { operator };
        let ignores_collation = row.oprname.starts_with('~');
        let is_text = [type_oid::TEXT, type_oid::BPCHAR].contains(&row.oprleft.0);
        let (classes, members) =
            (self.records::<OperatorClass>()?, self.records::<FamilyOperator>()?);
        let is_member = members
            .iter()
            .filter(|it| it.amopopr == member && it.amopmethod == BTREE_METHOD)
            .any(|it| {
                classes
                    .iter()
                    .any(|class| class.opcfamily == it.amopfamily && (class.opcdefault || is_text))
            });
        let is_built_in = || {
            Ok::<_, pgsluice_base::Error>(
                operator < FIRST_USER_OID
                    || !ignores_collation && {
                        let function = self.function(row.oprcode)?;
                        let library =
                            function.probin.as_deref().and_then(|path| path.rsplit('/').next());
                        matches!(library, Some("citext" | "hstore" | "vector"))
                            && row.oprleft == row.oprright
                    },
            )
        };
        // These have hash classes alone.
        const ACLITEM: u32 = 1033;
        let is_plain = [type_oid::XID, type_oid::CID, ACLITEM].contains(&row.oprleft.0)
            && row.oprleft == row.oprright;
        Ok(((is_member || is_plain) && is_built_in()?)
            .then_some(Comparison { strategy, ignores_collation }))
    }
}

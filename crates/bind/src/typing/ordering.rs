//! The operators by which a type is sorted and grouped.

use pgsluice_base::Result;
use pgsluice_catalog::records::{FamilyFunction, FamilyOperator, OperatorClass};
use pgsluice_format::Oid;
use pgsluice_format::catalog::BTREE_METHOD;

use super::oids::{ANYARRAY, RECORD};
use crate::binder::Binder;
use crate::errors::{NO_FUNCTION, UNSUPPORTED, error, fail};

const HASH_METHOD: Oid = Oid(405);
const HASH_EQUAL: i16 = 1;
const LESS: i16 = 1;
const EQUAL: i16 = 3;
const GREATER: i16 = 5;
const IN_RANGE_SUPPORT: i16 = 3;

/// Each is zero if the type lacks it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SortOperators {
    pub less: Oid,
    pub equal: Oid,
    pub greater: Oid,
}

impl Binder<'_> {
    /// Fails unless it has equality, and an order too if that is needed.
    pub fn operators_for(
        &mut self,
        ty: Oid,
        needs_order: bool,
        at: usize,
    ) -> Result<SortOperators> {
        let operators = self.default_operators(ty)?;
        if needs_order && operators.less == Oid(0) {
            let message =
                format!("could not identify an ordering operator for type {}", self.shown(ty));
            return Err(error(at, NO_FUNCTION, message)
                .with_hint("use an explicit ordering operator or modify the query"));
        } else if operators.equal == Oid(0) {
            fail!(
                at,
                NO_FUNCTION,
                "could not identify an equality operator for type {}",
                self.shown(ty)
            );
        }
        Ok(operators)
    }

    pub fn default_operators(&mut self, ty: Oid) -> Result<SortOperators> {
        if let Some(known) = self.sort_operators.get(&ty) {
            return Ok(*known);
        }
        let base = self.env.definitions.ty(ty)?.base().oid;
        let (mut operators, mut input) = (SortOperators::default(), Oid(0));
        if let Some(class) = self.default_class(base, BTREE_METHOD)? {
            let member = |strategy| self.family_member(class.opcfamily, class.opcintype, strategy);
            operators = SortOperators {
                less: member(LESS)?,
                equal: member(EQUAL)?,
                greater: member(GREATER)?,
            };
            input = class.opcintype;
        } else if let Some(class) = self.default_class(base, HASH_METHOD)? {
            operators.equal = self.family_member(class.opcfamily, class.opcintype, HASH_EQUAL)?;
        }
        let parts = match input {
            ANYARRAY => self.element(base)?.into_iter().collect(),
            RECORD => self
                .fields_of_type(base)?
                .into_iter()
                .flatten()
                .filter(|it| !it.name.is_empty())
                .map(|it| it.ty)
                .collect(),
            _ => Vec::new(),
        };
        for part in parts {
            match self.default_operators(part)? {
                SortOperators { equal: Oid(0), .. } => operators = SortOperators::default(),
                SortOperators { less: Oid(0), .. } => {
                    (operators.less, operators.greater) = (Oid(0), Oid(0))
                }
                _ => {}
            }
        }
        self.sort_operators.insert(ty, operators);
        Ok(operators)
    }

    pub fn default_class(&self, ty: Oid, method: Oid) -> Result<Option<OperatorClass>> {
        let classes = self.env.definitions.records::<OperatorClass>()?;
        let defaults = classes.iter().filter(|it| it.opcdefault && it.opcmethod == method);
        if let Some(exact) = defaults.clone().find(|it| it.opcintype == ty) {
            return Ok(Some(exact.clone()));
        }
        let (mut fitting, mut preferred) = (Vec::new(), Vec::new());
        for class in defaults {
            if self.is_binary_coercible(ty, class.opcintype)? {
                let row = self.type_row(class.opcintype)?;
                let is_preferred =
                    row.typispreferred && row.typcategory == self.type_row(ty)?.typcategory;
                if is_preferred { preferred.push(class) } else { fitting.push(class) }
            }
        }
        Ok(if let ([only], _) | ([], [only]) = (&preferred[..], &fitting[..]) {
            Some((*only).clone())
        } else {
            None
        })
    }

    fn family_member(&self, family: Oid, input: Oid, strategy: i16) -> Result<Oid> {
        let members = self.env.definitions.records::<FamilyOperator>()?;
        let found = members.iter().find(|it| {
            (it.amopfamily, it.amoplefttype, it.amoprighttype, it.amopstrategy)
                == (family, input, input, strategy)
        });
        Ok(found.map_or(Oid(0), |it| it.amopopr))
    }

    /// Its places in B-tree families.
    fn memberships(&self, operator: Oid) -> Result<Vec<FamilyOperator>> {
        let members = self.env.definitions.records::<FamilyOperator>()?;
        Ok(members
            .iter()
            .filter(|it| it.amopopr == operator && it.amopmethod == BTREE_METHOD)
            .cloned()
            .collect())
    }

    fn ordering_membership(&self, operator: Oid) -> Result<Option<FamilyOperator>> {
        let orders = |it: &FamilyOperator| {
            [LESS, GREATER].contains(&it.amopstrategy) && it.amoplefttype == it.amoprighttype
        };
        Ok(self.memberships(operator)?.into_iter().find(orders))
    }

    /// The equality that goes with an operator that orders, and whether that descends.
    pub fn equality_for(&self, operator: Oid) -> Result<Option<(Oid, bool)>> {
        let Some(it) = self.ordering_membership(operator)? else { return Ok(None) };
        Ok(Some((
            self.family_member(it.amopfamily, it.amoplefttype, EQUAL)?,
            it.amopstrategy == GREATER,
        )))
    }

    /// How comparisons of two rows' fields are joined: by `and`, by `or`, or in order if by neither.
    /// None if the operators have no meaning in common.
    pub fn row_junction(&self, operators: &[Oid]) -> Result<Option<Option<&'static str>>> {
        const NOT_EQUAL: i16 = 6;
        let mut common: Vec<_> = (LESS..=NOT_EQUAL).collect();
        for operator in operators {
            let mut meanings: Vec<_> =
                self.memberships(*operator)?.iter().map(|it| it.amopstrategy).collect();
            let negator = self.env.definitions.operator(*operator)?.oprnegate;
            if meanings.is_empty()
                && self.memberships(negator)?.iter().any(|it| it.amopstrategy == EQUAL)
            {
                meanings.push(NOT_EQUAL);
            }
            common.retain(|it| meanings.contains(it));
        }
        Ok(common.first().map(|it| match *it {
            EQUAL => Some("and"),
            NOT_EQUAL => Some("or"),
            _ => None,
        }))
    }

    /// The function that tells whether a row is within an offset of another, and the offset's type.
    pub fn in_range_function(
        &self,
        sort_operator: Oid,
        offset: Oid,
        at: usize,
    ) -> Result<(Oid, Oid)> {
        let (family, input) = self
            .ordering_membership(sort_operator)?
            .map(|it| (it.amopfamily, it.amoplefttype))
            .unwrap_or_default();
        let functions = self.env.definitions.records::<FamilyFunction>()?;
        let all: Vec<_> = functions
            .iter()
            .filter(|it| {
                (it.amprocfamily, it.amproclefttype, it.amprocnum)
                    == (family, input, IN_RANGE_SUPPORT)
            })
            .collect();
        let mut fitting = Vec::new();
        for function in &all {
            if self.can_coerce_all(&[offset], &[function.amprocrighttype])? {
                fitting.push((function.amproc, function.amprocrighttype));
            }
        }
        let preferred = if offset == super::oids::UNKNOWN { input } else { offset };
        let subject = "RANGE with offset PRECEDING/FOLLOWING";
        let (column, offset) = (self.shown(input), self.shown(offset));
        match (fitting.iter().find(|it| it.1 == preferred), &fitting[..]) {
            (Some(found), _) | (_, [found]) => Ok(*found),
            _ if all.is_empty() => {
                fail!(at, UNSUPPORTED, "{subject} is not supported for column type {column}")
            }
            (_, []) => fail!(
                at,
                UNSUPPORTED,
                "{subject} is not supported for column type {column} and offset type {offset}"
            ),
            _ => fail!(
                at,
                UNSUPPORTED,
                "{subject} has multiple interpretations for column type {column} and offset type {offset}"
            ),
        }
    }
}

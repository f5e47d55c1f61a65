//! The constraints of domains.

use pgsluice_base::Result;
use pgsluice_catalog::records::Constraint;
use pgsluice_datum::{Datum, Env, Shape, Ty, error};
use pgsluice_tree::Expr;

use super::Translator;
use crate::direct::Tableless;
use crate::{Evaluator, Kind, NoRow, Scalar};

pub fn check_domain(env: &Env, domain: &Ty, value: &Datum) -> Result<()> {
    let value = Scalar::constant(value.clone(), domain.base().clone());
    let checked = Translator::new(env, Vec::new())?.checked(value, domain)?;
    Evaluator { env, runner: &Tableless(env) }.value(&checked, &NoRow).map(drop)
}

impl Translator<'_> {
    /// The value as one of `domain`, which may be any type.
    pub(super) fn checked(&mut self, value: Scalar, domain: &Ty) -> Result<Scalar> {
        let below = |ty: &&Ty| {
            if let Shape::Domain(below) = &ty.shape { Some(below.clone()) } else { None }
        };
        let mut layers: Vec<_> =
            std::iter::successors(Some(domain.clone()), |ty| below(&ty)).collect();
        layers.pop();
        if layers.is_empty() {
            return Ok(value);
        }
        let all = self.env.definitions.records::<Constraint>()?;
        self.with_value(value, |this, value| {
            let mut arms = Vec::new();
            if layers.iter().any(|it| it.typnotnull) {
                let error = error!("23502", "domain {domain} does not allow null values");
                arms.extend([this.is_null(&value), Scalar::failing(error, domain.clone())]);
            }
            for layer in layers.iter().rev() {
                let mut checks: Vec<_> = all
                    .iter()
                    .filter(|it| it.contypid == layer.oid && it.contype == b'c')
                    .collect();
                checks.sort_by_key(|it| &it.conname);
                for check in checks {
                    let expr: Expr =
                        this.env.definitions.tree(check.conbin.as_deref().unwrap_or_default())?;
                    let mut inner = this.nested(Vec::new())?;
                    inner.domain_value = Some(value.clone());
                    let error = error!(
                        "23514",
                        "value for domain {domain} violates check constraint \"{}\"", check.conname
                    );
                    arms.extend([
                        this.not(inner.expr(&expr)?),
                        Scalar::failing(error, domain.clone()),
                    ]);
                }
            }
            let value = this.relabeled(value, domain.clone());
            Ok(if arms.is_empty() {
                value
            } else {
                value.replaced(Kind::Case, [arms, vec![value.clone()]].concat())
            })
        })
    }
}

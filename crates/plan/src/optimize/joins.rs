//! The order of inner joins. Of the connected pairs, the one that gives the fewest rows is next.

use std::collections::BTreeMap;
use std::mem::take;

use pgsluice_base::Result;
use pgsluice_datum::Strategy;
use rustc_hash::FxHashMap;

use super::Optimizer;
use super::estimate::{Origins, Spread, guessed_share, share_of_pairs};
use crate::{ColumnId, JoinKind, Kind, Rel, Scalar, SubqueryUse};

/// A condition on more than one of the joined.
struct Link {
    condition: Scalar,
    members: Vec<usize>,
    key: Option<[Spread; 2]>,
}

fn equated_columns(condition: &Scalar) -> Option<[ColumnId; 2]> {
    let (Kind::Compare(Strategy::Equal, _), [a, b]) = (&condition.kind, &condition.args[..]) else {
        return None;
    };
    Some([a.as_column()?.id, b.as_column()?.id])
}

/// From `a = b` and `a = 1`, that `b = 1`.
pub(super) fn implied_constants(conditions: &[Scalar]) -> Vec<Scalar> {
    let is_fixed = |it: &&Scalar| {
        matches!(it.kind, Kind::Compare(Strategy::Equal, _))
            && it.args[0].as_column().is_some()
            && it.args[1].as_constant().is_some()
    };
    let mut known: Vec<_> = conditions.iter().filter(is_fixed).cloned().collect();
    let (given, mut next) = (known.len(), 0);
    while let Some(fixed) = known.get(next).cloned().filter(|_| known.len() < given + 100) {
        for equality in
            conditions.iter().filter(|it| it.kind == fixed.kind && equated_columns(it).is_some())
        {
            let other = (0..2)
                .find(|side| equality.args[*side] == fixed.args[0])
                .map(|side| &equality.args[1 - side]);
            let implied =
                other.map(|other| fixed.with_args(vec![other.clone(), fixed.args[1].clone()]));
            known.extend(implied.filter(|it| !known.contains(it)));
        }
        next += 1;
    }
    known.split_off(given)
}

fn gather(rel: Rel, members: &mut Vec<Rel>, conditions: &mut Vec<Scalar>) {
    match rel {
        Rel::Join { kind: JoinKind::Inner, left, right, conditions: own } => {
            [left, right]
                .into_iter()
                .for_each(|side| pgsluice_tree::with_stack(|| gather(*side, members, conditions)));
            conditions.extend(own.into_iter().flat_map(super::factored));
        }
        Rel::Filter { input, conditions: own } if own.iter().all(|it| !it.is_volatile) => {
            gather(*input, members, conditions);
            conditions.extend(own.into_iter().flat_map(super::factored));
        }
        other => members.push(other),
    }
}

/// A subquery that runs for each row waits until the joins have thinned the rows out.
pub(super) fn waits(condition: &Scalar) -> bool {
    let is_list = matches!(&condition.kind, Kind::Subquery(subquery, SubqueryUse::Any(_)) if subquery.parameters.is_empty());
    fn is_correlated(scalar: &Scalar) -> bool {
        scalar.has_subquery
            && (matches!(&scalar.kind, Kind::Subquery(it, _) if !it.parameters.is_empty())
                || scalar.args.iter().any(is_correlated))
    }
    condition.is_volatile || !is_list && is_correlated(condition)
}

impl Optimizer<'_> {
    pub(super) fn inner_joins(&self, rel: Rel, mut above: Vec<Scalar>) -> Result<Rel> {
        let (mut members, mut conditions) = (Vec::new(), Vec::new());
        gather(rel, &mut members, &mut conditions);
        conditions.append(&mut above);
        conditions.extend(implied_constants(&conditions));
        let owners: FxHashMap<_, _> = members
            .iter()
            .enumerate()
            .flat_map(|(at, rel)| rel.columns().into_iter().map(move |id| (id, at)))
            .collect();
        let members_of = |condition: &Scalar| {
            let mut found: Vec<usize> =
                condition.columns().iter().filter_map(|id| owners.get(id).copied()).collect();
            found.sort_unstable();
            found.dedup();
            found
        };
        let (mut own, mut links) = (vec![Vec::new(); members.len()], Vec::new());
        for condition in conditions {
            match &members_of(&condition)[..] {
                _ if waits(&condition) => above.push(condition),
                [] => own[0].push(condition),
                [only] => own[*only].push(condition),
                several => {
                    // An `OR` may demand something of one table in each of its branches.
                    for member in several
                        .iter()
                        .filter(|_| condition.kind == Kind::Or && !condition.has_subquery)
                    {
                        let demands = condition.args.iter().map(|branch| {
                            let terms: Vec<_> = branch
                                .conjuncts()
                                .into_iter()
                                .filter(|it| members_of(it) == [*member])
                                .collect();
                            (!terms.is_empty()).then(|| Scalar::logical(Kind::And, terms))
                        });
                        own[*member].extend(
                            demands
                                .collect::<Option<_>>()
                                .map(|all| Scalar::logical(Kind::Or, all)),
                        );
                    }
                    links.push(Link { condition, members: several.to_vec(), key: None });
                }
            }
        }
        let members = members
            .into_iter()
            .zip(own)
            .map(|(rel, own)| self.pushed(rel, own))
            .collect::<Result<Vec<_>>>()?;
        let (origins, rows) = (
            Origins::of(&members),
            members.iter().map(|rel| self.estimate(rel).rows).collect::<Vec<_>>(),
        );
        for link in links
            .iter_mut()
            .filter(|link| matches!(link.condition.kind, Kind::Compare(Strategy::Equal, _)))
        {
            let fewest = link.members.iter().map(|member| rows[*member]).fold(f64::MAX, f64::min);
            link.key =
                Some([0, 1].map(|side| self.spread(&origins, &link.condition.args[side], fewest)));
        }
        self.filter(self.ordered(members, rows, links)?, above)
    }

    fn ordered(
        &self,
        mut members: Vec<Rel>,
        mut rows: Vec<f64>,
        mut links: Vec<Link>,
    ) -> Result<Rel> {
        let mut left: Vec<usize> = (0..members.len()).collect();
        while left.len() > 1 {
            self.evaluator.env.check_cancelled()?;
            let mut pairs = BTreeMap::<(usize, usize), (Vec<[Spread; 2]>, f64)>::new();
            for link in &links {
                let [a, b] = link.members[..] else { continue };
                let (keys, share) = pairs.entry((a, b)).or_insert((Vec::new(), 1.0));
                keys.extend(link.key);
                *share *= if link.key.is_some() { 1.0 } else { guessed_share(&link.condition) };
            }
            let results = pairs.iter().map(|(&(a, b), (keys, share))| {
                (keys.is_empty(), rows[a] * rows[b] * share_of_pairs(keys) * share, a, b)
            });
            let (_, count, a, b) = results
                .min_by(|x, y| x.0.cmp(&y.0).then(x.1.total_cmp(&y.1)))
                .unwrap_or_else(|| {
                    left.sort_by(|a, b| rows[*a].total_cmp(&rows[*b]));
                    (
                        true,
                        rows[left[0]] * rows[left[1]],
                        left[0].min(left[1]),
                        left[0].max(left[1]),
                    )
                });
            for link in &mut links {
                link.members
                    .iter_mut()
                    .filter(|member| **member == b)
                    .for_each(|member| *member = a);
                link.members.sort_unstable();
                link.members.dedup();
            }
            let conditions = links
                .extract_if(.., |link| link.members.len() == 1)
                .map(|link| link.condition)
                .collect();
            members[a] = Rel::Join {
                kind: JoinKind::Inner,
                left: take(&mut members[a]).into(),
                right: take(&mut members[b]).into(),
                conditions,
            };
            rows[a] = count.clamp(1.0, 1e18);
            left.retain(|member| *member != b);
        }
        Ok(take(&mut members[left[0]]))
    }
}

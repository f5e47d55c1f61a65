//! The rows that later work stands in the way of, through a unique index or a foreign key.

use pgsluice_base::{Error, Result};
use pgsluice_catalog::records::Constraint;
use pgsluice_format::Oid;

use super::{DELETED, INSERTED, Target, Undoer};
use crate::quote::identifier;

fn all(conditions: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(conditions).join(" AND ")
}

/// Whether the planned row `alias` is an update of one of these columns.
fn updates(alias: &str, columns: &[usize]) -> String {
    let each = columns.iter().map(|at| format!("{alias}.o{at} IS DISTINCT FROM {alias}.n{at}"));
    format!("{alias}.kind = 'u' AND ({})", each.collect::<Vec<_>>().join(" OR "))
}

fn check(target: &Target, rows: &str, is_in_the_way: &str, reason: &str) -> String {
    let plan = target.plan();
    format!(
        "UPDATE {plan} s SET state = '{reason}' WHERE s.state = 'due' AND ({rows})\n    AND {is_in_the_way}"
    )
}

/// The columns on one side of a constraint.
pub(super) struct Side<'a> {
    table: String,
    names: Vec<String>,
    /// Of the same family.
    pub(super) targets: Vec<&'a Target>,
    /// Empty if there is no such target.
    pub(super) columns: Vec<usize>,
}

impl Side<'_> {
    /// Whether a row with the values is there, and stays as it is. `equal` gets a position and a value.
    fn keeps(&self, equal: impl Fn(usize, String) -> String) -> String {
        let equal =
            self.names.iter().enumerate().map(|(index, name)| equal(index, format!("x.{name}")));
        let stays = self.targets.iter().map(|target| {
            format!(
                "NOT EXISTS (SELECT FROM {} v WHERE v.rel = x.tableoid AND v.tid = x.ctid AND v.state = 'due' AND (v.kind = 'i' OR {}))",
                target.plan(),
                updates("v", &self.columns)
            )
        });
        format!("EXISTS (SELECT FROM {} x WHERE {})", self.table, all(equal.chain(stays)))
    }

    /// For each target, whether the script gives a row those values.
    fn restores(&self, equal: impl Fn(usize, String) -> String) -> Vec<String> {
        let of = |target: &&Target| {
            let equal = self
                .columns
                .iter()
                .enumerate()
                .map(|(index, at)| equal(index, target.value("p.o", *at)));
            format!(
                "EXISTS (SELECT FROM {} p WHERE p.state = 'due' AND p.kind <> 'i' AND {})",
                target.plan(),
                all(equal)
            )
        };
        self.targets.iter().map(of).collect()
    }
}

impl Undoer {
    pub(super) fn side<'a>(
        &self,
        targets: &'a [Target],
        table: Oid,
        numbers: &[i16],
    ) -> Result<Side<'a>> {
        let targets =
            Vec::from_iter(targets.iter().filter(|it| Some(it.family.root) == self.root_of(table)));
        let place = |target: &Target, number: &i16| {
            let place = self.place_of(&target.family, table, *number);
            place.ok_or_else(|| Error::damaged("a foreign key names a column that is not there"))
        };
        let names =
            numbers.iter().map(|number| self.model.column_name(table, *number).map(identifier));
        Ok(Side {
            table: self.table(table)?,
            names: names.collect::<Result<_>>()?,
            columns: targets
                .first()
                .iter()
                .flat_map(|it| numbers.iter().map(|n| place(it, n)))
                .collect::<Result<_>>()?,
            targets,
        })
    }

    /// Each is an `UPDATE` of a plan.
    pub(super) fn conflict_checks(&self, targets: &[Target]) -> Result<Vec<String>> {
        let mut checks = Vec::new();
        for target in targets {
            for key in self.unique_keys(&target.family, target.oid)? {
                let columns = Vec::from_iter(key.iter().map(|(at, _)| *at));
                let names = columns.iter().map(|at| target.column(*at)).collect();
                let side = Side { table: target.table(), names, targets: vec![target], columns };
                let is_taken = side.keeps(|index, it| {
                    format!("{it} {} {}", key[index].1, target.value("s.o", key[index].0))
                });
                let rows = format!("s.kind = 'd' OR {}", updates("s", &side.columns));
                let check = || check(target, &rows, &is_taken, "a later row has its unique value");
                checks.extend(target.restores(&side.columns).then(check));
            }
        }
        for key in self.foreign_keys() {
            let child = self.side(targets, key.conrelid, &key.conkey)?;
            let parent = self.side(targets, key.confrelid, &key.confkey)?;
            checks.extend(self.orphan_checks(key, &child, &parent)?);
            checks.extend(self.reference_checks(key, &child, &parent)?);
        }
        Ok(checks)
    }

    fn signs(&self, operators: &[Oid], count: usize) -> Result<Vec<String>> {
        if operators.len() != count {
            return Err(Error::damaged("a foreign key lacks an operator"));
        }
        operators.iter().map(|operator| self.model.operator_sign(*operator)).collect()
    }

    fn orphan_checks(
        &self,
        key: &Constraint,
        child: &Side<'_>,
        parent: &Side<'_>,
    ) -> Result<Vec<String>> {
        let signs = self.signs(&key.conpfeqop, key.conkey.len())?;
        let of = |target: &&Target| {
            let equal = |index: usize, it: String| {
                format!("{it} {} {}", signs[index], target.value("s.o", child.columns[index]))
            };
            let given = child.columns.iter().map(|at| format!("s.o{at} IS NOT NULL"));
            // A row that has taken its parent's key since is not its parent.
            let kept_out = parent.targets.iter().filter(|it| it.has(DELETED)).map(|it| {
                let same = parent.columns.iter().enumerate().map(|(index, at)| equal(index, it.value("p.o", *at)));
                format!(" AND NOT EXISTS (SELECT FROM {} p WHERE p.kind = 'd' AND p.state NOT IN ('due', 'done') AND {})", it.plan(), all(same))
            });
            let parents = [format!("({}{})", parent.keeps(equal), String::from_iter(kept_out))]
                .into_iter()
                .chain(parent.restores(equal));
            let is_orphan = all(given.chain(parents.map(|it| format!("NOT {it}"))));
            let rows = format!("s.kind = 'd' OR {}", updates("s", &child.columns));
            check(target, &rows, &is_orphan, "the row that it refers to is gone")
        };
        let is_bound = |it: &&&Target| {
            it.restores(&child.columns) && self.ancestry(it.oid).any(|it| it == key.conrelid)
        };
        Ok(child.targets.iter().filter(is_bound).map(of).collect())
    }

    /// Left to itself, a cascade would take the later rows along.
    fn reference_checks(
        &self,
        key: &Constraint,
        child: &Side<'_>,
        parent: &Side<'_>,
    ) -> Result<Vec<String>> {
        let count = key.conkey.len();
        let (signs, own_signs) =
            (self.signs(&key.conpfeqop, count)?, self.signs(&key.conppeqop, count)?);
        let mut checks = Vec::new();
        for target in &parent.targets {
            let may_delete =
                target.family.is_partitioned && self.model.version.deletes_moved_rows();
            let is_followed = key.confupdtype == b'c' && !may_delete;
            let cases = [
                (target.has(INSERTED), "s.kind = 'i'".to_owned(), key.confdeltype),
                (
                    target.changes(&parent.columns) && !is_followed,
                    updates("s", &parent.columns),
                    key.confupdtype,
                ),
            ];
            for (_, rows, action) in cases.into_iter().filter(|case| case.0) {
                let equal = |signs: &[String], index: usize, it: String| {
                    format!("{} {} {it}", target.value("s.n", parent.columns[index]), signs[index])
                };
                let mut reasons = vec![child.keeps(|index, it| equal(&signs, index, it))];
                if action == b'a' {
                    let heirs = parent.restores(|index, it| equal(&own_signs, index, it));
                    reasons[0].extend(heirs.iter().map(|heir| format!(" AND NOT {heir}")));
                } else if action != b'c' || rows == "s.kind = 'i'" {
                    reasons.extend(child.restores(|index, it| equal(&signs, index, it)));
                }
                checks.extend(
                    reasons.iter().map(|it| check(target, &rows, it, "other rows refer to it")),
                );
            }
        }
        Ok(checks)
    }
}

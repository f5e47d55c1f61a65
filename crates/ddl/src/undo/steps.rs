//! The statements that change the tables.
//!
//! A unique index judges each row at once, so deletes come first and inserts last, and updates go in
//! the reverse of the order in which it once accepted them. Rows that traded values by way of a third
//! one go back by that *waypoint*.

use pgsluice_base::Result;

use super::{DELETED, INSERTED, Target, UPDATED, Undoer};
use crate::quote::{around, list, when};

const IS_PLANNED: &str = "t.tableoid = s.rel AND t.ctid = s.tid";

fn needs_order(target: &Target) -> bool {
    target.changes(&Vec::from_iter(target.unique()))
}

/// `order` is a column of the plan, and picks the rows that have a value in it.
fn update(target: &Target, settings: impl Iterator<Item = String>, order: &str) -> String {
    let rows = format!(
        "FROM {} s WHERE s.state = 'due' AND s.kind = 'u' AND s.{order} IS NOT NULL",
        target.plan()
    );
    // With sequential scans off, the join can only be a loop over the plan, in this order.
    let sorting = if needs_order(target) {
        format!(" ORDER BY s.{order} DESC OFFSET 0")
    } else {
        String::new()
    };
    format!(
        "UPDATE {} t SET {}\n  FROM (SELECT * {rows}{sorting}) s WHERE {IS_PLANNED}",
        target.table(),
        list(settings)
    )
}

fn restoring(target: &Target, at: usize) -> String {
    let column = target.column(at);
    format!(
        "\n    {column} = CASE WHEN s.o{at} IS DISTINCT FROM s.n{at} THEN {} ELSE t.{column} END",
        target.value("s.o", at)
    )
}

/// An update before the main statement. It and its cascades move rows, so the plans follow them.
fn ahead(targets: &[Target], target: &Target, update: String) -> String {
    let follow = |other: &Target| {
        format!(
            "UPDATE {} s SET tid = currtid2(s.rel::regclass::text, s.tid) WHERE s.state = 'due' AND s.kind <> 'd';\n",
            other.plan()
        )
    };
    format!(
        "WITH u AS ({update} RETURNING s.id, t.tableoid AS rel, t.ctid AS tid)\n\
        UPDATE {} s SET rel = u.rel, tid = u.tid FROM u WHERE u.id = s.id;\n{}",
        target.plan(),
        targets.iter().map(follow).collect::<String>()
    )
}

fn changed_unique(target: &Target) -> impl Iterator<Item = usize> + Clone {
    target.changed().filter(|at| target.family.columns[*at].is_unique)
}

fn inserts(target: &Target) -> impl Iterator<Item = String> {
    let overriding = when(target.family.has_identity, " OVERRIDING SYSTEM VALUE");
    target.masks.get(&DELETED).into_iter().flatten().map(move |mask| {
        let columns = target.staged().zip(mask).filter(|(_, bit)| **bit == b'1').map(|(at, _)| at);
        format!(
            "INSERT INTO {}{}{overriding}\n  SELECT {}\n  FROM {} s WHERE s.state = 'due' AND s.kind = 'd' AND s.compared = B'{}' ORDER BY s.place",
            target.name,
            around(" (", &list(columns.clone().map(|at| target.column(at))), ")"),
            list(columns.map(|at| target.value("s.o", at))),
            target.plan(),
            String::from_utf8_lossy(mask)
        )
    })
}

fn main_statement(targets: &[Target]) -> String {
    let deletes = targets.iter().rev().filter(|it| it.has(INSERTED)).map(|it| {
        format!(
            "DELETE FROM {} t USING {} s WHERE s.state = 'due' AND s.kind = 'i' AND {IS_PLANNED}",
            it.table(),
            it.plan()
        )
    });
    let updated = targets.iter().filter(|it| it.has(UPDATED));
    let updates = updated.map(|it| update(it, it.changed().map(|at| restoring(it, at)), "place"));
    let parts = Vec::from_iter(deletes.chain(updates).chain(targets.iter().flat_map(inserts)));
    let named = parts
        .iter()
        .enumerate()
        .map(|(number, part)| format!("\nc{number} AS ({part} RETURNING 1)"));
    // Each part runs when its rows are counted.
    let counts = (0..parts.len()).map(|number| format!("(SELECT count(*) FROM c{number})"));
    format!(
        "WITH{}\nSELECT {} INTO pgsluice_changed;
IF pgsluice_changed <> pgsluice_due THEN
  RAISE 'only % of % rows took the change; nothing was changed', pgsluice_changed, pgsluice_due
    USING HINT = 'A cascade has moved the others to other partitions, or a trigger has held them back. For that, add --disable-triggers to pgsluice undo.';
END IF;\n",
        list(named),
        counts.collect::<Vec<_>>().join(" + ")
    )
}

impl Undoer {
    /// Those whose keys go back first, parents before their children, so that `ON UPDATE CASCADE`
    /// does as it did, and touches no row that is back already.
    fn leaders<'a>(&self, targets: &'a [Target]) -> Result<Vec<&'a Target>> {
        let (mut waiting, mut links) = (Vec::<&Target>::new(), Vec::new());
        for key in self.foreign_keys().filter(|key| key.confupdtype == b'c') {
            let parent = self.side(targets, key.confrelid, &key.confkey)?;
            let leads =
                |it: &&&Target| it.changes(&parent.columns) && changed_unique(it).count() > 0;
            for target in parent.targets.iter().filter(leads) {
                waiting.extend(waiting.iter().all(|it| it.oid != target.oid).then_some(target));
                let child = self.root_of(key.conrelid).filter(|it| *it != target.family.root);
                links.extend(child.map(|child| (target.oid, child)));
            }
        }
        let mut leaders = Vec::new();
        while !waiting.is_empty() {
            let follows = |child: &Target| {
                waiting.iter().any(|parent| links.contains(&(parent.oid, child.family.root)))
            };
            let next = waiting.iter().position(|it| !follows(it)).unwrap_or(0);
            leaders.push(waiting.remove(next));
        }
        Ok(leaders)
    }

    pub(super) fn steps(&self, targets: &[Target]) -> Result<String> {
        // All that was done to the rows has cancelled out.
        if targets.iter().all(|target| target.masks.is_empty()) {
            return Ok("NULL;\n".into());
        }
        let lead = |it: &Target| {
            ahead(targets, it, update(it, changed_unique(it).map(|at| restoring(it, at)), "place"))
        };
        let steps = self.leaders(targets)?.into_iter().map(lead).collect::<String>()
            + &main_statement(targets);
        let park = |it: &Target| {
            let columns =
                it.unique().filter(|at| !it.family.columns[*at].is_generated && it.is_changed[*at]);
            let settings = columns.map(|at| format!("{} = {}", it.column(at), it.value("s.w", at)));
            ahead(targets, it, update(it, settings, "parking"))
        };
        let parked = targets.iter().filter(|it| it.has_waypoints && changed_unique(it).count() > 0);
        let parking: String = parked.map(park).collect();
        let ordering = when(targets.iter().any(needs_order), "SET LOCAL enable_seqscan = off;\n");
        Ok(match parking.is_empty() {
            true => format!("{ordering}{steps}"),
            false => format!(
                "{ordering}BEGIN\n{steps}EXCEPTION WHEN unique_violation OR exclusion_violation THEN\n{parking}{steps}END;\n"
            ),
        })
    }
}

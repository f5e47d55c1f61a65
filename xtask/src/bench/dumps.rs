//! `pgsluice dump` against `pg_dump` on a running server that has its pages. Both write to `/dev/null`.

use anyhow::{Result, ensure};
use pgsluice_testkit::{Server, run as output_of, scratch_folder};

use super::caches::crowd;
use super::lab::{DATABASE, Lab};
use super::measure::{alternate, timed_command};
use super::memory::peak;
use super::peers::Peer;
use super::report::{Report, Target};

const PEER: &str = "`pg_dump`";

/// The count and CRC of the lines that are rows, and the count of tables that are made.
fn contents(script: &[u8]) -> (usize, u32, usize) {
    let lines = script.split(|byte| *byte == b'\n');
    let rows = lines.clone().filter(|line| line.contains(&b'\t'));
    let tables = lines.filter(|line| line.starts_with(b"CREATE TABLE")).count();
    (rows.clone().count(), rows.fold(0, crc32c::crc32c_append), tables)
}

pub fn run(lab: &Lab, report: &mut Report) -> Result<()> {
    lab.need("orders")?;
    let (many, folder) = (crowd(lab)?, scratch_folder());
    let twin_of_many = folder.path().join("twin");
    lab.link(many.data(), &twin_of_many)?;
    let works: [(_, Server, _, &[&str], _); 2] = [
        (
            "`dump` of `orders`, warm, all cores",
            lab.server(),
            lab.twin(),
            &["-t", "orders"],
            (5.0, 10.0),
        ),
        ("`dump -s` of 10,000 tables, warm", many, twin_of_many, &["-s"], (2.0, 5.0)),
    ];
    for (work, server, twin, options, (must, goal)) in works {
        // pg_dump locks every table in one transaction.
        let mut peer = Peer::on(server, &["max_locks_per_transaction=256"]);
        if options.contains(&"orders") {
            peer.session.run("select pg_prewarm('orders')");
        }
        let ours = || {
            let mut command = lab.pgsluice(&twin, "dump");
            command.args(options);
            command
        };
        let theirs = || {
            let mut command = peer.server.client("pg_dump");
            command.args(options).arg(DATABASE);
            command
        };
        let [one, other] = [ours(), theirs()].map(|mut command| contents(&output_of(&mut command)));
        ensure!(one == other, "the dumps differ: {one:?} and {other:?}");
        let [ours, theirs] = alternate(
            lab.runs,
            [&mut || timed_command(&mut ours()), &mut || timed_command(&mut theirs())],
        )?;
        report.ratio(Some(Target { row: 23, must, goal }), work, &ours, PEER, &theirs);
        let what = if options.contains(&"orders") {
            "`dump` of the whole database"
        } else {
            "`dump` of 10,000 tables"
        };
        report.memory(
            &format!("{what} into a stalled pipe"),
            &peak(&mut lab.pgsluice(&twin, "dump"), true)?,
        );
    }
    Ok(())
}

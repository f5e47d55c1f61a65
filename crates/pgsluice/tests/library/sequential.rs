use std::ops::Bound::{Excluded, Included, Unbounded};

use crate::*;

const TABLES: &str = "
    create table t (id int, filler text) with (fillfactor = 10);
    alter table t alter filler set storage external;
    insert into t select n, repeat(md5(n::text), case when n % 10 = 0 then 100 else 2 end) from generate_series(1, 3000) n;
    delete from t where id % 7 = 0 or id between 1000 and 1200;
    create table parted (like t) partition by range (id);
    create table p1 partition of parted for values from (0) to (40);
    create table p2 partition of parted for values from (40) to (41);
    create table p3 partition of parted for values from (41) to (100);
    insert into parted select * from t where id < 100 and id <> 40";

#[test]
fn a_scan_moves_as_a_scrollable_cursor_does() {
    let twins = Twins::new(TABLES);
    let mut session = twins.server.session("postgres");
    for (name, seed) in [("t", 1), ("parted", 2), ("parted", 3)] {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut scan = twins.table(name, 16).scan(ScanOptions::new()).unwrap();
        session.run(&format!("declare c scroll cursor with hold for table {name}"));
        for _ in 0..200 {
            if rng.u8(..30) == 0 {
                session.run("move absolute 0 in c");
                scan.rescan().unwrap();
            }
            let (direction, count) = (
                if rng.u8(..5) < 3 { Direction::Forward } else { Direction::Backward },
                [1, 2, 30, 900][rng.usize(..4)],
            );
            scan.set_direction(direction).unwrap();
            let ours: Vec<_> = std::iter::from_fn(|| next_line(&mut scan)).take(count).collect();
            assert!(
                ours.join("\n") == session.run(&format!("fetch {direction:?} {count} from c")),
                "{name}, seed {seed}"
            );
        }
        session.run("close c");
    }
}

#[test]
fn only_leaves_out_the_children() {
    let twins = Twins::new(
        "create table t as select 1 as n; create table child () inherits (t); insert into child values (2), (3)",
    );
    let database = twins.cluster(16).database("postgres").unwrap();
    for (table, name) in [(database.table("t"), "t"), (database.table_only("t"), "only t")] {
        let count = table.unwrap().scan(ScanOptions::new()).unwrap().count_rows().unwrap();
        assert_eq!(count.to_string(), twins.server.sql(&format!("select count(*) from {name}")));
    }
}

#[test]
fn tid_ranges_give_the_servers_rows_in_both_directions() {
    let twins = Twins::new(TABLES);
    let (table, mut rng) = (twins.table("t", 64), fastrand::Rng::with_seed(0));
    let mut session = twins.server.session("postgres");
    for _ in 0..100 {
        let mut bound = |operator: &str| {
            let tid = Tid::new(
                [rng.u32(..450), 0, u32::MAX][rng.usize(..10).saturating_sub(7)],
                [rng.u16(..10), u16::MAX][rng.usize(..8) / 7],
            );
            match rng.u8(..5) {
                0 => (Unbounded, "true".to_owned()),
                1 | 2 => (Included(tid), format!("ctid {operator}= '{tid}'")),
                _ => (Excluded(tid), format!("ctid {operator} '{tid}'")),
            }
        };
        let ((start, after), (end, before)) = (bound(">"), bound("<"));
        for (direction, order) in [(Direction::Forward, "asc"), (Direction::Backward, "desc")] {
            let options =
                ScanOptions::new().columns(["id", "id"]).tids((start, end)).direction(direction);
            let theirs = session.run(&format!(
                "select id, id from t where {after} and {before} order by ctid {order}"
            ));
            assert_eq!(
                table.scan(options.clone()).unwrap().count_rows().unwrap() as usize,
                theirs.lines().count()
            );
            assert_eq!(lines(table.scan(options).unwrap()), theirs, "{after} and {before}");
        }
    }
}

#[test]
fn parallel_workers_give_each_row_once_on_any_pool() {
    let twins = Twins::new(TABLES);
    for (name, pool_pages) in [("t", 16), ("t", 4096), ("parted", 16)] {
        let parallel = twins.table(name, pool_pages).parallel_scan(ScanOptions::new()).unwrap();
        let shares: Vec<_> = std::thread::scope(|scope| {
            let workers: Vec<_> =
                (0..6).map(|_| scope.spawn(|| lines(parallel.worker()))).collect();
            workers.into_iter().map(|worker| worker.join().unwrap()).collect()
        });
        let mut ours: Vec<_> = shares.iter().flat_map(|share| share.lines()).collect();
        ours.sort_by_key(|line| line.split_once('|').unwrap().0.parse::<i32>().unwrap());
        assert!(ours.join("\n") == twins.server.sql(&format!("table {name} order by id")));
        assert_eq!(parallel.worker().rescan().unwrap_err().kind(), ErrorKind::InvalidInput);
    }
}

#[test]
fn a_first_row_costs_one_page_and_a_second_scan_none() {
    let twins = Twins::new(TABLES);
    let table = twins.table("t", 4096);
    let mut scan = table.scan(ScanOptions::new()).unwrap();
    let row = scan.next_row().unwrap().unwrap();
    assert_eq!((row.tid(), row.get::<i32>(0).unwrap()), (Tid::new(0, 1), Some(1)));
    assert!(row.get::<i64>(0).unwrap_err().to_string().contains("column id cannot be read as i64"));
    assert_eq!(scan.stats().table.read_bytes, 8192);

    let rows = 1 + scan.count_rows().unwrap();
    assert_eq!(rows.to_string(), twins.server.sql("select count(*) from t"));
    let mut again = table.scan(ScanOptions::new()).unwrap();
    assert_eq!((again.count_rows().unwrap(), again.stats().table.reads), (rows, 0));
}

#[cfg(feature = "arrow")]
#[test]
fn batches_hold_every_row() {
    use arrow::array::AsArray;
    let twins = Twins::new(
        "create table t as select n, 'infinity'::date as d from generate_series(1, 20000) n",
    );
    let scan = || twins.table("t", 64).scan(ScanOptions::new()).unwrap();
    let mut unfit = Batches::new(scan()).unwrap();
    assert!(
        unfit.next().unwrap().unwrap_err().to_string().contains("row (0,1)")
            && unfit.next().is_none()
    );

    let batches: Vec<_> = Batches::as_text(scan(), ["d"]).unwrap().map(Result::unwrap).collect();
    let numbers = batches.iter().flat_map(|batch| {
        batch.column(0).as_primitive::<arrow::datatypes::Int32Type>().values().to_vec()
    });
    assert!(numbers.eq(1..=20000) && batches.len() == 3);
    assert_eq!(batches[2].column(1).as_string::<i32>().value(0), "infinity");
}

//! The pool as a cache: the mode `buffer`, and autoprewarm.

use std::time::Duration;

use pgsluice::cache::{Advice, Autoprewarm, HotSet, Mode, Prewarm, Selection};
use pgsluice::pool::PoolOptions;
use pgsluice::{Cluster, ErrorKind, OpenOptions, ScanOptions};
use pgsluice_testkit::{Postgres, Server};

fn server() -> Server {
    let mut server = Server::new(&Postgres::newest());
    server.sql("create table a (n int, body text) with (fillfactor = 10); insert into a select n, repeat('x', 500) from generate_series(1, 600) n; create table b (like a) with (fillfactor = 10); insert into b table a; vacuum freeze");
    server.stop();
    server
}

fn open(server: &Server, pages: u64) -> Cluster {
    Cluster::open(
        server.data(),
        OpenOptions::new().pool(PoolOptions::new().size_bytes(pages * 8192)),
    )
    .unwrap()
}

fn misses_of_a_scan(cluster: &Cluster, table: &str) -> u64 {
    let table = cluster.database("postgres").unwrap().table(table).unwrap();
    let before = cluster.pool().stats().misses;
    let mut scan = table.scan(ScanOptions::new()).unwrap();
    while scan.next_row().unwrap().is_some() {}
    drop(scan);
    cluster.pool().stats().misses - before
}

fn load(cluster: &Cluster, table: &str) -> u64 {
    let selection = Selection::new(cluster).database("postgres").relation(table).blocks(..);
    Prewarm::new(selection).mode(Mode::Buffer).run().unwrap().resident_bytes.unwrap() / 8192
}

#[test]
fn a_pool_comes_back_as_it_was_closed() {
    let server = server();
    let (cluster, file) = (open(&server, 4096), server.scratch().join("hot"));
    let keeper = Autoprewarm::start(&cluster, &file, Duration::ZERO).unwrap();
    assert_eq!(load(&cluster, "a"), 600);
    keeper.close().unwrap();

    let cluster = open(&server, 4096);
    let keeper = Autoprewarm::start(&cluster, &file, Duration::from_millis(5)).unwrap();
    assert!(!keeper.wait_until_loaded().unwrap().reached_budget);
    assert_eq!([misses_of_a_scan(&cluster, "a"), misses_of_a_scan(&cluster, "b")], [0, 600]);
    while HotSet::read(&file).unwrap().block_count() < 1200 {
        std::thread::sleep(Duration::from_millis(5));
    }
    drop(keeper);

    let small = open(&server, 900);
    assert_eq!(load(&small, "b"), 600);
    let keeper = Autoprewarm::start(&small, &file, Duration::ZERO).unwrap();
    assert!(keeper.wait_until_loaded().unwrap().reached_budget);
    let held = HotSet::of_pool(&small);
    let of_b = Selection::new(&small).database("postgres").relation("b").blocks(..).only(held);
    assert_eq!(Prewarm::new(of_b).run().unwrap().selected_blocks, 600);

    let refused = Autoprewarm::start(&small, server.scratch().join("log"), Duration::ZERO);
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::InvalidInput);
}

#[test]
fn advice_reaches_the_kernel_and_unreplayed_tables_are_refused() {
    let mut server = server();
    server.start();
    let cluster = Cluster::open(server.data(), OpenOptions::new().files_as_found(true)).unwrap();
    assert!(cluster.database("postgres").unwrap().table("a").is_err());
    let selection = Selection::new(&cluster).relation("a").blocks(8..16);
    let cached = || selection.status(None).unwrap().cached_bytes().unwrap();
    Selection::new(&cluster).relation("a").evict().unwrap();
    for advice in [Advice::Normal, Advice::Sequential, Advice::Random, Advice::NoReuse] {
        selection.advise(advice).unwrap();
    }
    assert_eq!(cached(), 0);
    selection.advise(Advice::WillNeed).unwrap();
    while cached() < 8 * 8192 {}
    while cached() > 0 {
        selection.advise(Advice::DontNeed).unwrap();
    }
}

/// `cache save` wrote it for the 168 kB of the sample's `orders`, in version 1 of the format.
#[test]
fn a_released_hot_set_file_stays_readable() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/library/version_1.hot");
    assert_eq!(HotSet::read(path).unwrap().block_count(), 21);
}

//! The library's scans, judged by a real server.

mod caches;
mod catalogs;
mod commands;
mod errors;
mod exports;
mod indexes;
mod sequential;

use pgsluice::pool::PoolOptions;
use pgsluice::*;
use pgsluice_testkit::{Postgres, Server};

/// A running server, and a database opened on a copy of its files.
struct Twins {
    server: Server,
    copy: Server,
}

impl Twins {
    fn of(mut server: Server) -> Self {
        server.stop();
        let copy = server.copy();
        server.start();
        Self { server, copy }
    }

    fn new(script: &str) -> Self {
        let server = Server::new(&Postgres::newest());
        server.sql(script);
        Self::of(server)
    }

    fn cluster(&self, pool_pages: u64) -> Cluster {
        Cluster::open(
            self.copy.data(),
            OpenOptions::new().pool(PoolOptions::new().size_bytes(pool_pages * 8192)),
        )
        .unwrap()
    }

    fn table(&self, name: &str, pool_pages: u64) -> Table {
        self.cluster(pool_pages).database("postgres").unwrap().table(name).unwrap()
    }
}

/// As psql prints it.
fn next_line(scan: &mut Scan) -> Option<String> {
    let count = scan.columns().len();
    let row = scan.next_row().unwrap()?;
    Some(
        (0..count)
            .map(|column| row.get::<String>(column).unwrap().unwrap_or_default())
            .collect::<Vec<_>>()
            .join("|"),
    )
}

fn lines(mut scan: Scan) -> String {
    std::iter::from_fn(|| next_line(&mut scan)).collect::<Vec<_>>().join("\n")
}

//! The sample: a cluster that real PostgreSQL wrote, cut down to the files that pgsluice reads.

use std::fs;

use anyhow::{Context, Result};
use pgsluice_format::catalog::FIRST_USER_OID;
use pgsluice_testkit::{Postgres, Server};

const FIXED_FILES: [&str; 6] = [
    "PG_VERSION",
    "global/pg_control",
    "global/pg_filenode.map",
    "pg_xact/0000",
    "pg_multixact/offsets/0000",
    "pg_multixact/members/0000",
];

pub fn make() -> Result<()> {
    let sample = crate::workspace().join("sample");
    let mut server =
        Server::new(&Postgres::of_version(18).context("the sample is made by PostgreSQL 18")?);
    server.sql("create database shop");
    // The collations name this machine's locales. With the rest, they are most of the catalogs' bulk.
    server.bytes(
        "shop",
        "delete from pg_collation where oid > 10000; drop schema information_schema cascade;
        delete from pg_description where objoid <> 2200; delete from pg_rewrite; vacuum full",
    );
    server.bytes("shop", fs::read(sample.join("shop.sql"))?);

    let listing = format!(
        "with catalogs as (select oid, reltoastrelid from pg_class where oid < {FIRST_USER_OID} and relkind = 'r' and relname !~ '^pg_(statistic|shdepend)$')
         select pg_relation_filepath(oid) || fork from pg_class, unnest(array['', '_vm']) fork
         where (oid >= {FIRST_USER_OID} or oid in (select unnest(array[oid, reltoastrelid]) from catalogs)
             or oid in (select indexrelid from pg_index where indrelid in (select reltoastrelid from catalogs) and pg_relation_size(indrelid) > 0)) and pg_relation_filepath(oid) is not null;
         select 'base/' || oid || '/pg_filenode.map' from pg_database where datname = 'shop'"
    );
    let paths = String::from_utf8(server.bytes("shop", listing))?;
    let expected = server.bytes("shop", "copy orders to stdout (format csv, header)");
    server.stop();

    let cluster = sample.join("cluster");
    if cluster.exists() {
        fs::remove_dir_all(&cluster)?;
    }
    let mut bytes = 0;
    for path in paths.lines().chain(FIXED_FILES).filter(|path| server.data().join(path).exists()) {
        let (contents, target) = (fs::read(server.data().join(path))?, cluster.join(path));
        fs::create_dir_all(target.parent().context("it is in the cluster")?)?;
        fs::write(target, &contents)?;
        bytes += contents.len();
    }
    fs::write(sample.join("orders.csv"), expected)?;
    println!("wrote {} kB to {}", bytes / 1024, cluster.display());
    Ok(())
}

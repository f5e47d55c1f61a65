//! Tables whose rows an extension keeps elsewhere.
//!
//! Neither conda-forge nor Debian 12 has TimescaleDB or Citus. Their catalogs are modelled on a real
//! server, with the columns and types that their sources give them.

use pgsluice::{Cluster, ErrorKind, OpenOptions};

use crate::*;

/// The first chunk is compressed, and has had a row added since.
const HYPERTABLES: &str = "
create schema _timescaledb_catalog; create schema _timescaledb_internal;
set search_path = _timescaledb_internal, public;
create table public.metrics (n int); create table public.fresh (n int); create table public.plain as select 1 as n;
create table _hyper_1_1_chunk () inherits (metrics); insert into _hyper_1_1_chunk values (1);
create table _hyper_1_2_chunk () inherits (metrics); insert into _hyper_1_2_chunk values (2);
create table _hyper_2_3_chunk () inherits (fresh); insert into _hyper_2_3_chunk values (3);";

/// From 2.5 to 2.28. Status 4 is frozen, and 9 is partly compressed.
const CHUNKS_BY_NAME: &str = "
create table _timescaledb_catalog.chunk (id int, hypertable_id int, schema_name name, table_name name,
    compressed_chunk_id int, dropped bool, status int);
insert into _timescaledb_catalog.chunk values
    (1, 1, '_timescaledb_internal', '_hyper_1_1_chunk', null, false, 0),
    (2, 1, '_timescaledb_internal', '_hyper_1_2_chunk', null, false, 4),
    (3, 2, '_timescaledb_internal', '_hyper_2_3_chunk', 8, false, 1),
    (4, 2, '_timescaledb_internal', '_hyper_2_4_chunk', null, true, 1);
update _timescaledb_catalog.chunk set compressed_chunk_id = 7, status = 9 where id = 1;
update _timescaledb_catalog.chunk set compressed_chunk_id = null, status = 0 where id = 3";

/// From 2.29 on.
const CHUNKS_BY_OID: &str = "
create table _timescaledb_catalog.chunk (id int, relid regclass, hypertable_id int, status int,
    osm_chunk bool, creation_time timestamptz);
insert into _timescaledb_catalog.chunk values (1, '_hyper_1_1_chunk', 1, 9, false, now()),
    (2, '_hyper_1_2_chunk', 1, 4, false, now()), (3, '_hyper_2_3_chunk', 2, 0, false, now())";

#[track_caller]
fn assert_refused(server: &Server, table: &str, phrases: &[&str]) {
    pgsluice(server.data(), &format!("export -t {table}")).ends(2, phrases);
    if cfg!(feature = "sql") {
        pgsluice_with(server.data(), "query -c", &[format!("select count(*) from {table}")])
            .ends(2, phrases);
    }
    let database = Cluster::open(server.data(), OpenOptions::new()).unwrap().database("postgres");
    assert_eq!(database.unwrap().table(table).unwrap_err().kind(), ErrorKind::Unsupported);
}

#[track_caller]
fn assert_rows(server: &Server, table: &str, rows: &str) {
    assert_eq!(pgsluice(server.data(), &format!("export --format copy -t {table}")).text(), rows);
}

#[test]
fn compressed_chunks_and_their_hypertables_are_refused() {
    for catalog in [CHUNKS_BY_NAME, CHUNKS_BY_OID] {
        let server = stopped(&format!("{HYPERTABLES}{catalog}"));
        let chunk = "_timescaledb_internal._hyper_1_1_chunk";
        assert_refused(&server, "metrics", &["compressed 1 of its chunks", chunk]);
        assert_refused(&server, chunk, &["a chunk of public.metrics", "decompress_chunk"]);
        assert_rows(&server, "_timescaledb_internal._hyper_1_2_chunk", "2\n");
        assert_rows(&server, "fresh", "3\n");
        for options in ["", "-t metr*", "--format sql"] {
            let out = scratch_folder();
            pgsluice_with(
                server.data(),
                &format!("export {options} -o"),
                &[out.path().join("all")],
            )
            .ends(1, &[&format!("{chunk}: it is a chunk of public.metrics")]);
        }
    }
}

#[test]
fn a_catalog_of_chunks_that_cannot_be_read_stops_only_what_may_be_a_chunk() {
    let server =
        stopped(&format!("{HYPERTABLES} create table _timescaledb_catalog.chunk (id int)"));
    assert_refused(&server, "fresh", &["cannot tell from table _timescaledb_catalog.chunk"]);
    assert_rows(&server, "plain", "1\n");

    let mut server = Server::new(&Postgres::newest());
    server.sql(&format!("{HYPERTABLES}{CHUNKS_BY_OID}"));
    let file = server.file_of("_timescaledb_catalog.chunk");
    server.stop();
    std::fs::remove_file(file).unwrap();
    pgsluice(server.data(), "export -t metrics").ends(1, &["cannot tell", "is missing"]);
    pgsluice(server.data(), "export -t metrics --salvage").ends(1, &["may lack them"]);
    assert_rows(&server, "plain", "1\n");
}

#[test]
fn tables_that_citus_keeps_in_shards_are_refused() {
    let server = stopped(
        r#"create table spread as select 1 as n; create table spread_102008 as select 2 as n;
           create table copied (n int); create table parted (n int) partition by list (n);
           create table pg_dist_partition (logicalrelid regclass, partmethod "char", partkey text,
               colocationid int, repmodel "char");
           insert into pg_dist_partition values ('spread', 'h', '', 1, 's'), ('copied', 'n', null, 2, 't'),
               ('parted', 'h', '', 1, 's');
           alter table pg_dist_partition set schema pg_catalog"#,
    );
    for table in ["spread", "copied", "parted"] {
        assert_refused(&server, table, &["Citus keeps its rows in shards"]);
    }
    assert_rows(&server, "public.spread_[0-9]+", "2\n");
    pgsluice_with(server.data(), "export -o", &[server.scratch().join("all")])
        .ends(1, &["2 tables failed: public.copied, public.spread"]);
}

/// As TimescaleDB's tiered chunks are, and Citus's columnar tables or those of pg_tde.
#[test]
fn foreign_children_and_other_access_methods_are_refused() {
    let server = stopped(
        "create foreign data wrapper far; create server far foreign data wrapper far;
         create table tiered (n int); create foreign table osm_chunk () inherits (tiered) server far;
         create function handler(internal) returns table_am_handler as 'heap_tableam_handler' language internal;
         create access method columnar type table handler handler;
         create table parted (n int) partition by list (n);
         create table packed partition of parted default using columnar",
    );
    assert_refused(&server, "tiered", &["public.osm_chunk", "rows are elsewhere"]);
    assert_refused(&server, "parted", &["public.packed", "stored by columnar"]);
    pgsluice_with(server.data(), "export -o", &[server.scratch().join("all")])
        .ends(1, &["2 tables failed: public.osm_chunk, public.packed"]);
}

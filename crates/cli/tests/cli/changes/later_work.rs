//! What `undo` makes of the work that followed a mistake.

use crate::*;

#[test]
fn a_child_does_not_go_to_another_parent_nor_a_row_into_a_reloaded_table() {
    let mut server = replay::logging_server(&Postgres::newest(), &[]);
    server.sql(
        "create table people (name text primary key, n int); insert into people values ('bob', 1), ('eve', 1);
         create table notes (id int primary key, name text references people on delete cascade); insert into notes values (1, 'bob'), (2, 'eve');
         create table loaded as select 1 as n; checkpoint",
    );
    let [people, loaded] = ["people", "loaded"].map(|table| {
        server.sql(&format!("begin; delete from {table}; select txid_current(); commit"))
    });
    server.sql("insert into people values ('bob', 2); truncate loaded");
    server.crash();
    pgsluice(server.data(), &format!("undo --xid {loaded}"))
        .ends(1, &["public.loaded was truncated since"]);
    pgsluice(server.data(), "diff -t people").ends(2, &["only one state"]);
    let script = pgsluice(server.data(), &format!("undo --xid {people} --skip-conflicts")).bytes();
    server.start();
    server.bytes("postgres", script);
    assert_eq!(server.sql("table notes"), "2|eve");
}

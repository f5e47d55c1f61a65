//! A salvaged script loads all that can be loaded.

use crate::verify::{TABLES, toast_file};
use crate::*;

#[test]
fn a_doubled_key_a_lost_value_and_a_lost_table_cost_only_themselves() {
    let mut server = Server::new(&Postgres::newest());
    server.sql(&format!(
        "{TABLES} create table lost as select 1 as n; create table child (n int references plain); insert into child values (1);
         create domain required as text not null; alter table wide add check (t is not null), add u required default 'x';
         create table sound (n int primary key); insert into sound values (1);
         update pg_index set indisready = false where indrelid = 'plain'::regclass"
    ));
    server.sql("insert into plain values (5, 'again'); update pg_index set indisready = true where indrelid = 'plain'::regclass");
    let (lost, chunks) = (server.file_of("lost"), toast_file(&server, false));
    let counts = "select count(*) from plain union all select count(*) from wide union all select count(*) from child";
    let theirs = server.sql(counts);
    server.stop();
    std::fs::remove_file(lost).unwrap();
    patch(&chunks, |bytes| bytes[5000] ^= 1);
    for command in ["export --format sql", "dump", "dump -t *"] {
        let file = server.scratch().join("script.sql");
        let output = if command.starts_with("dump") { "-f" } else { "-o" };
        pgsluice_with(server.data(), &format!("{command} --salvage --force {output}"), &[&file])
            .ends(1, &["public.lost"]);
        let target = Server::new(&server.postgres);
        let script = std::fs::File::open(&file).unwrap();
        Ran::of(target.psql("postgres").stdin(script))
            .ends(0, &["doubled row: (5,again)", "doubled row: (5,\"row 5\")"]);
        assert_eq!(target.sql(counts), theirs, "{command}");
        assert_eq!(
            target.sql("select to_regclass('sound_pkey'), to_regclass('plain_pkey')"),
            "sound_pkey|"
        );
    }
}

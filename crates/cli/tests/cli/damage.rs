//! Real clusters with checksums off, flipped, zeroed and cut at random: an answer or an error, and nothing else.

use pgsluice_testkit::seeds;

use crate::replay::{logging_server, segments_in};
use crate::*;

fn harm(random: &mut fastrand::Rng, bytes: &mut Vec<u8>) {
    for _ in 0..random.usize(1..20) {
        if bytes.is_empty() {
            return;
        }
        // Headers and line pointers are at the start of a page, and tuples at its end.
        let page = random.usize(..bytes.len()) / 8192 * 8192;
        let within = [random.usize(..200), random.usize(..8192), 8191 - random.usize(..600)]
            [random.usize(..3)];
        let at = (page + within) % bytes.len();
        let run = at..bytes.len().min(at + random.usize(1..9));
        match random.u8(..60) {
            0 => bytes.truncate(if random.bool() { page } else { at }),
            1..12 => bytes[run].fill(0),
            12..24 => bytes[run].fill(0xFF),
            _ => bytes[at] ^= 1 << random.u8(..8),
        }
    }
}

fn survives(server: &Server, files: &[PathBuf], commands: &[&str], default_seeds: u64) {
    let mut refusals = 0;
    for seed in seeds(0..default_seeds) {
        let mut random = fastrand::Rng::with_seed(seed);
        let file = &files[random.usize(..files.len())];
        let before = std::fs::read(file).unwrap();
        patch(file, |bytes| harm(&mut random, bytes));
        for words in commands {
            let mut limited = Command::new("sh");
            limited.args([
                "-c",
                r#"ulimit -d 1000000; exec timeout 120 "$@" >/dev/null"#,
                "sh",
                env!("CARGO_BIN_EXE_pgsluice"),
            ]);
            let ran = Ran::of(
                limited
                    .args(words.split(' '))
                    .args(["--pool-size=16MB", "-j2", "-dpostgres", "-D"])
                    .arg(server.data()),
            );
            assert!(
                matches!(ran.status, Some(0..=2)) && !ran.stderr.contains("panicked"),
                "seed {seed}, {words}, {}: {}",
                file.display(),
                ran.stderr
            );
            refusals += u64::from(ran.status != Some(0));
        }
        std::fs::write(file, before).unwrap();
    }
    assert!(refusals > 0);
}

fn unchecked(mut server: Server) -> Server {
    server.stop();
    pgsluice_testkit::run(
        server.postgres.command("pg_checksums").args(["--disable", "--no-sync"]).arg(server.data()),
    );
    server.start();
    server
}

#[test]
fn no_bytes_in_a_table_or_a_catalog_crash_a_command() {
    let mut server = unchecked(Server::new(&Postgres::newest()));
    server.sql(&format!(
        "{} drop schema \"Other\" cascade; drop table events; delete from items where id > 2000; vacuum full items; {}
        create table packed as select n, repeat(md5(n::text), 99 * n) as t, jsonb_build_array(n, repeat('x', 3000), '[[{{}}]]'::jsonb) as j,
            to_tsvector('a b c ' || n) as v, nummultirange(numrange(1, n)) as r, array[(null::kinds), (n, 'k')::kinds] as k from generate_series(1, 60) n",
        sql::SETUP,
        verify::TABLES
    ));
    let listing = "select pg_relation_filepath(oid) from pg_class where pg_relation_size(oid) > 0 and
        (oid >= 16384 or relname in ('pg_class', 'pg_attribute', 'pg_type', 'pg_index', 'pg_enum', 'pg_database', 'pg_range'))";
    let listing = server.sql(listing) + "\nglobal/pg_control\nglobal/pg_filenode.map\npg_xact/0000";
    let files: Vec<_> = listing.lines().map(|path| server.data().join(path)).collect();
    server.stop();
    let parquet = format!(
        "export --salvage --force --format=parquet -o{}",
        server.scratch().join("out").display()
    );
    let commands = [
        "export --format=sql",
        &parquet,
        "export -titems --index=items_kind --backward",
        "verify -t* --indexes",
        r#"query -cselect*from"items"where"made">date'2020-02-02' -cselect*from"plain""#,
    ];
    survives(&server, &files, &commands, 40);
}

#[test]
fn no_bytes_under_replay_crash_a_command() {
    let mut server = unchecked(logging_server(&Postgres::newest(), &[]));
    server.sql(&format!("{} checkpoint", verify::TABLES));
    server.sql("alter system set full_page_writes = off; select pg_reload_conf(); checkpoint");
    server.sql("update plain set n = -n where n % 3 = 0; delete from plain where n % 5 = 0; vacuum plain; insert into wide select * from wide");
    let mut files = ["plain", "plain_pkey", "wide"].map(|name| server.file_of(name)).to_vec();
    server.crash();
    files.extend(segments_in(&server.data().join("pg_wal")).into_iter().rev().take(2));
    survives(
        &server,
        &files,
        &["export --format=sql", "export -tplain --index=plain_pkey", "verify -tplain --indexes"],
        25,
    );
}

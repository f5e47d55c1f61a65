//! What only versions before 14 have, and the way from them to the newest.

use crate::dump::{OBJECTS, printed};
use crate::serve::Served;
use crate::verify::assert_sound;
use crate::*;

/// A version, what it lacks, and what to put in its place, so that the other statements load.
/// The first are what `pg_dump` gets wrong.
#[rustfmt::skip]
const STAND_INS: &[(u32, &str, &str)] = &[
    (13, " maxvalue 100000", ""), (13, "alter domain shop.tip drop default;", ""),
    (13, "create or replace view shop.itself as table shop.itself;", ""),
    (13, "alter table only tight alter b set storage main;", ""),
    (13, "heir (a int default 3, ", "heir ("),
    (13, r#""rows""#, "w"), (12, "(array[s]::varchar[])::text[]", "array[s]::text[]"),
    (13, "taste vector(3)", "taste text"), (13, "cost 5 return $1 < 1e6", "cost 5 as 'select $1 < 1e6'"),
    (13, "alter tags set compression pglz, ", ""), (13, "create trusted language pl2 handler plpgsql_call_handler;", ""),
    (13, "(mcv) on customer, status, (total * 2)", "(ndistinct) on customer, status"), (13, "(function =", "(procedure ="),
    (13, "pg_snapshot", "txid_snapshot"), (13, ", j['k'] u", ""), (13, "group by distinct", "group by"),
    (12, ", normalize(s, nfkd) k, s is nfc normalized l", ""), (12, "with ties", "only"),
    (11, "generated always as (upper(left(mail::text, 1))) stored", ""), (11, "way jsonpath", "way text"),
    (11, ", deterministic = false", ""), (10, "include (note) ", ""), (10, " exclude ties", ""),
    (9, "generated always as identity (start 100 increment 5)", "default 100"), (9, "tickets as int", "tickets"),
    (9, "shop.hstore", "text"), (9, "ltree", "text"), (9, "citext", "text"), (9, "as restrictive ", ""),
];

fn server_with(postgres: &Postgres, script: &str) -> Server {
    let lacking = STAND_INS.iter().filter(|(version, ..)| postgres.version <= *version);
    let server = Server::new(postgres);
    server.sql_as_far_as_known(
        &lacking.fold(script.to_owned(), |script, (_, new, old)| script.replace(new, old)),
    );
    server
}

/// The newest version has done away with these.
const BYGONES: &str =
    "create table with_oids (n int) with oids; insert into with_oids values (7), (8);
    create view uses_oid as select oid from with_oids;";

/// The newest `pg_dump`, which is what one would upgrade with.
fn described(server: &Server, database: &str) -> Vec<u8> {
    let mut pg_dump = Postgres::newest().command("pg_dump");
    printed(pg_dump.env("PGHOST", server.scratch()).args([
        "-O",
        "-x",
        "--no-subscriptions",
        database,
    ]))
}

fn a_dump_loads_into_the_newest_as_its_own_pg_dump_does(postgres: &Postgres) {
    for script in [
        OBJECTS,
        include_str!("data/dump/trees.sql"),
        include_str!("data/sql/application_setup.sql"),
    ] {
        let mut source = server_with(postgres, script);
        let [theirs, ours] = [(); 2].map(|()| Server::new(&Postgres::newest()));
        let roles =
            source.sql("select format('create role %I;', rolname) from pg_roles where oid > 16000");
        theirs
            .bytes("postgres", [roles.as_bytes(), b"\n", &described(&source, "postgres")].concat());
        source.stop();
        let dump = pgsluice(source.data(), "dump -d postgres -O -x").bytes();
        ours.bytes("postgres", [roles.as_bytes(), b"\n", &dump].concat());
        let files = [ours, theirs].map(|server| {
            let file = tempfile::NamedTempFile::new().unwrap();
            // Some expressions change on their first way through `pg_dump`.
            server.sql("create database again");
            server.bytes("again", described(&server, "postgres"));
            std::fs::write(&file, described(&server, "again")).unwrap();
            file
        });
        pgsluice_testkit::run(Command::new("diff").args(files.iter().map(|file| file.path())));
    }
}

fn an_applications_queries_are_answered(postgres: &Postgres) {
    let mut server = server_with(postgres, include_str!("data/sql/application_setup.sql"));
    let lines =
        include_str!("data/sql/application.sql").lines().filter(|line| !line.starts_with("--"));
    // 9.6 pairs two sets in another way, and its early releases have faults in the others.
    let odd =
        ["unnest(tags), generate_series", "grouping sets (x", "select from customers intersect"];
    let lines =
        lines.filter(|line| postgres.version > 9 || !odd.iter().any(|it| line.contains(it)));
    let sorted = |client: &mut pgsluice_testkit::Client, sql: &str| {
        let mut answer = client.query(sql);
        answer.rows.sort();
        answer
    };
    let mut client = server.connect("postgres");
    let answered =
        lines.map(|sql| (sql, sorted(&mut client, sql))).filter(|(_, it)| it.error.is_none());
    // Before version 12 a server rounds its floats.
    let is_exact = |answer: &pgsluice_testkit::Answer| {
        postgres.version >= 12 || answer.columns.iter().all(|(_, ty)| ![700, 701].contains(ty))
    };
    let answered: Vec<_> = answered.filter(|(_, answer)| is_exact(answer)).collect();
    assert!(answered.len() > 100, "{}", answered.len());
    drop(client);
    server.stop();
    let served = Served::start(&server, "-j2");
    let mut client = served.connect();
    assert_eq!(client.query("set TimeZone = GMT").error, None);
    let differences = answered.iter().filter_map(|(sql, theirs)| {
        let ours = sorted(&mut client, sql);
        (!ours.agrees_with(theirs)).then(|| format!("{sql}\n{}", ours.difference(theirs)))
    });
    let differences = Vec::from_iter(differences).join("\n");
    assert!(differences.is_empty(), "{differences}");
}

on_old_versions!(
    a_dump_loads_into_the_newest_as_its_own_pg_dump_does,
    an_applications_queries_are_answered
);

#[test]
fn the_oids_of_rows_can_be_selected_and_their_loss_is_named() {
    let Some(postgres) = Postgres::of_version(11) else { return };
    let mut server = Server::new(&postgres);
    server.sql(BYGONES);
    let theirs = server.bytes("postgres", "select oid, n from with_oids; table uses_oid");
    server.stop();
    let ours =
        sql::query(server.data(), "", "select oid, n from with_oids; table uses_oid").bytes();
    assert_same(&ours, &theirs, "the OIDs");
    pgsluice(server.data(), "export -t with_oids").ends(0, &["the system column oid"]);
    pgsluice(server.data(), "dump").ends(1, &["view public.uses_oid", "done away with"]);
}

#[test]
fn pages_and_indexes_from_9_6_are_read_after_a_chain_of_upgrades() {
    let Some(oldest) = Postgres::of_version(9) else { return };
    let mut server = Server::new(&oldest);
    server.sql(&format!(
        "{} create index twice on plain ((n % 50)); create index names on plain (t)",
        verify::TABLES
    ));
    rows::leave_every_kind_of_transaction(&server);
    server.sql("rollback prepared 'left'");
    for version in [11, 13, 18] {
        let Some(postgres) = Postgres::of_version(version) else { return };
        server.stop();
        server = server.upgraded_to(&postgres);
        // The old trees split and lose pages, in their old format, with the new version's records.
        server.sql(&format!(
            "insert into plain select n, md5(n::text) from generate_series({version}0000, {version}3000) n;
             delete from plain where n between {version}0500 and {version}2500; vacuum plain; update plain set t = t || '!' where n % 9 = 0"
        ));
        server.crash();
        let crashed = server.copy();
        server.start();
        Judgement::of(&server, "postgres").check(crashed.data(), "");
        assert_sound(crashed.data(), "-d postgres --indexes");
        let theirs = server.bytes(
            "postgres",
            "copy (select * from plain where t >= 'a' and t <= 'row 2' order by t) to stdout",
        );
        let ours = pgsluice_with(
            crashed.data(),
            "export --format copy --index names --start-key a --end-key",
            &["row 2"],
        );
        assert_same(&ours.bytes(), &theirs, "the index");
    }
}

#[test]
fn what_the_newest_has_done_away_with_costs_only_itself() {
    let Some(postgres) = Postgres::of_version(9) else { return };
    let mut server = Server::new(&postgres);
    server.sql(&format!(
        "{BYGONES} create index on with_oids (oid); create table literal as select 'abc' as x; create table clock (t abstime);
         create aggregate gather(anyelement) (sfunc = array_append, stype = anyarray);
         create operator ### (procedure = int4um, leftarg = int)"
    ));
    server.stop();
    let phrases = [
        "the system column oid",
        "the type abstime",
        "array_append on anyarray",
        "the postfix form",
    ];
    let ran = pgsluice(server.data(), "dump").ends(1, &phrases);
    assert!(!ran.stderr.contains("damaged"), "{}", ran.stderr);
    let target = Server::new(&Postgres::newest());
    target.bytes("postgres", ran.stdout);
    assert_eq!(
        target.sql("select x, pg_typeof(x) from literal; table with_oids"),
        "abc|text\n7\n8"
    );
}

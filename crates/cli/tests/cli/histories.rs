//! Seeded random histories: overlapping transactions, schema changes and vacuum.

use fastrand::Rng;
use pgsluice_testkit::{Session, seeds};

use crate::*;

const TABLES: [&str; 3] = ["plain", "parted", "small_pages"];
const SETUP: &str = "
    create function noise(bytes int) returns text language sql volatile
        as $$ select left((select string_agg(md5(random()::text), '') from generate_series(0, bytes / 32)), bytes) $$;
    create table plain (id int primary key, n int, t text);
    create table small_pages (like plain including all) with (fillfactor = 30);
    create index on small_pages (n);
    select current_setting('server_version_num')::int < 110000 as is_before_hashes \\gset
    \\if :is_before_hashes
    create table parted (like plain including all); create table parted_0 () inherits (parted);
    \\else
    create table parted (like plain including all) partition by hash (id);
    create table parted_0 partition of parted for values with (modulus 2, remainder 0);
    create table parted_1 partition of parted for values with (modulus 2, remainder 1);
    \\endif";
const COLUMNS: [&str; 6] = [
    "int2 default 7",
    "text default 'added'",
    "float8",
    "numeric default 1.50",
    "timestamptz default '2001-02-03'",
    "bool[] default '{t}'",
];

pub struct History {
    rng: Rng,
    sessions: Vec<Session>,
    succeeded: usize,
}

impl History {
    pub fn begin(server: &Server, seed: u64) -> Self {
        server.sql(SETUP);
        let open = |_| {
            let mut session = server.session("postgres");
            session.run("set lock_timeout = '1ms'");
            session.run(&format!("select setseed({seed} % 1000 / 1000.0)"));
            session
        };
        Self { rng: Rng::with_seed(seed), sessions: (0..4).map(open).collect(), succeeded: 0 }
    }

    /// Many statements fail, on a lock or out of place. That too is history.
    pub fn run(&mut self, steps: usize) {
        for _ in 0..steps {
            let (statement, index) = (self.statement(), self.rng.usize(..self.sessions.len()));
            let session = &mut self.sessions[index];
            if session.try_run(&statement).is_ok() {
                self.succeeded += 1;
            } else if self.rng.bool() || session.try_run("rollback to point").is_err() {
                let _ = session.try_run("rollback");
            }
        }
        assert!(self.succeeded > steps / 3, "the history is mostly errors");
    }

    fn statement(&mut self) -> String {
        let rng = &mut self.rng;
        let (table, column, name) =
            (TABLES[rng.usize(..3)], format!("c{}", rng.u8(..4)), rng.u8(..3));
        let first = rng.u32(..2000);
        let last = first + [0, 5, 200][rng.usize(..3)];
        let rows = format!("id between {first} and {last}");
        let text = match rng.u8(..10) {
            0 => "case when random() < 0.1 then noise(9000) end",
            1 => "repeat(noise(20), 300)",
            _ => "noise((random() * 150)::int)",
        };
        match rng.u8(..100) {
            0..20 => {
                let conflict =
                    if rng.bool() { "do nothing" } else { "(id) do update set t = excluded.t" };
                format!(
                    "insert into {table} (id, n, t) select g, g % 50, {text} from generate_series({first}, {last}) g on conflict {conflict}"
                )
            }
            20..30 => format!("update {table} set n = n + 1 where {rows}"),
            30..36 => format!("update {table} set t = {text} where {rows}"),
            36..38 => format!("update {table} set id = id + 2001 where {rows}"),
            38..44 => format!("delete from {table} where {rows}"),
            44..56 => {
                let mode =
                    ["key share", "key share", "share", "no key update", "update"][rng.usize(..5)];
                format!(
                    "select from {table} where id between {} and {} for {mode} skip locked",
                    first / 2,
                    last * 2
                )
            }
            56..66 => "begin".into(),
            66..76 => "commit".into(),
            76..78 => "rollback".into(),
            78..82 => "savepoint point".into(),
            82..84 => "rollback to point".into(),
            84 => format!("prepare transaction 'p{name}'"),
            85..89 => {
                format!("{} prepared 'p{name}'", if rng.bool() { "commit" } else { "rollback" })
            }
            89..92 => format!("vacuum {} {table}", ["", "freeze", "full"][rng.usize(..3)]),
            92 => {
                format!("vacuum {} pg_class, pg_attribute", ["", "freeze", "full"][rng.usize(..3)])
            }
            93..96 => {
                format!("alter table {table} add {column} {}", COLUMNS[rng.usize(..COLUMNS.len())])
            }
            96 => format!("alter table {table} drop {column}"),
            97 => format!("alter table {table} alter {column} type text"),
            98 => format!("create table copy_{name} as select * from {table} where {rows}"),
            _ => [format!("drop table copy_{name}"), format!("truncate {table}")][rng.usize(..2)]
                .clone(),
        }
    }
}

/// A prepared transaction may hold a lock that would keep the judge from reading.
pub fn release_exclusive_locks(server: &Server) {
    server.sql(
        "select distinct format('rollback prepared %L', gid) from pg_prepared_xacts
         join pg_locks own on own.transactionid = transaction
         join pg_locks held using (virtualtransaction) where held.mode = 'AccessExclusiveLock' and held.locktype = 'relation' \\gexec",
    );
}

fn a_random_history_exports_as_the_server_reads_it(postgres: &Postgres) {
    for seed in seeds(0..2).map(|seed| seed * 100 + u64::from(postgres.version)) {
        println!("seed {seed}");
        let mut server = Server::new(postgres);
        History::begin(&server, seed).run(900);
        release_exclusive_locks(&server);
        Judgement::stop_and_check(&mut server);
    }
}

on_old_versions_too!(a_random_history_exports_as_the_server_reads_it);

//! Seeded transactions on a few tables of different kinds.

use pgsluice_testkit::Server;

const TABLES: &str = "
    create type mood as enum ('sad', 'fine', 'glad');
    create function long(n int) returns text language sql immutable
        return (select string_agg(md5(n || '.' || m), '') from generate_series(1, 1 + n % 5 * n % 7 * 40) m);
    create table people (id int primary key, name text unique, mood mood, note text, seen json, pay numeric(9, 2))
        with (fillfactor = 80);
    create table pets (id int generated always as identity primary key,
        owner int references people on delete cascade on update cascade, legs int,
        shoes int generated always as (legs / 2) stored, at point);
    create table bare (id int, tags text[]);
    create table parts (id int, zone int, note text, primary key (id, zone)) partition by list (zone);
    create table parts_0 partition of parts for values in (0);
    create table parts_1 (note text, zone int not null, id int not null);
    alter table parts attach partition parts_1 for values in (1);
    alter table people replica identity full; alter table pets replica identity full;
    alter table bare replica identity full; alter table parts_0 replica identity full;
    alter table parts_1 replica identity full";

const AUDIT: &str = r#"
    create table audit (id serial, xid bigint, "table" text, kind text, old json, new json);
    create function audit() returns trigger language plpgsql as $$ begin
        insert into audit values (default, txid_current(), tg_table_name, lower(tg_op), row_to_json(old), row_to_json(new));
        return null;
    end $$;
    select format('create trigger audit after insert or update or delete on %s for each row execute function audit()', t)
    from unnest('{people,pets,bare,parts}'::text[]) t \gexec
    create trigger emptied after truncate on bare execute function audit()"#;

/// `#` is a number that is new, and `@` one from 0 to 6.
const WRITES: [&str; 15] = [
    "insert into people (id, name, mood, note, seen, pay) select n, 'p' || n, 'fine', long(n), json_build_array(n), n / 7.0 from generate_series(#, # + 25) n",
    "insert into people (id, name) select n, 'p' || n from generate_series(# - 110, # + 3, 4) n on conflict (id) do update set mood = 'glad'",
    "insert into pets (owner, legs, at) select id, @, point(id, 0.1) from people where id % 7 = @ order by id",
    "copy bare (id, tags) from stdin;\n@\t{a,\"b\\tc\"}\n@\t\\N\n@\t\\N\n\\.\nselect",
    "insert into parts select n, n % 2, long(n) from generate_series(#, # + 9) n",
    "update people set pay = pay + 1, mood = 'sad' where id % 7 = @",
    "update people set note = long(id + @), seen = null where id % 11 = @",
    "update people set id = -id where id % 13 = @",
    "update pets set legs = legs + 1 where id % 3 = @",
    "update bare set tags = tags || 'é'::text where id = @",
    "update parts set zone = 1 - zone where id % 7 = @",
    "update parts set note = 'short' where id % 9 = @",
    "delete from people where id % 17 = @",
    "delete from bare where id = @; delete from parts where id % 8 = @",
    "select from people where id % 7 = @ for update",
];

const DEFINITIONS: [&str; 7] = [
    "alter table people add column c# int default @",
    "alter table bare add column c# text; update bare set c# = 'x'; alter table bare drop column c#",
    "alter table pets add column c# int; update pets set c# = id where id % 7 = @; alter table pets rename c# to d#",
    "alter table people alter pay type numeric(12, @)",
    "alter table pets add column c# float8 default random()",
    "cluster people using people_pkey",
    "truncate bare",
];

const CHORES: [&str; 5] = [
    "checkpoint",
    "vacuum",
    "vacuum (freeze) people",
    "vacuum full parts",
    "vacuum full pg_attribute, pg_class",
];

pub struct Workload {
    random: fastrand::Rng,
    next: u32,
    /// It also changes definitions.
    is_audited: bool,
}

impl Workload {
    pub fn new(server: &Server, seed: u64, is_audited: bool) -> Self {
        server.sql(&format!("{TABLES}; {}", if is_audited { AUDIT } else { "" }));
        let mut this = Self { random: fastrand::Rng::with_seed(seed), next: 0, is_audited };
        server.sql(&WRITES[..5].iter().map(|it| this.fill_in(it) + ";\n").collect::<String>());
        this
    }

    fn fill_in(&mut self, statement: &str) -> String {
        self.next += 100;
        statement
            .replace('#', &self.next.to_string())
            .replace('@', &self.random.u32(..7).to_string())
    }

    fn one_of(&mut self, statements: &[&str]) -> String {
        let statement = self.random.choice(statements).unwrap();
        self.fill_in(statement)
    }

    pub fn statements(&mut self) -> String {
        let step = |_| match self.random.u32(..12) {
            0 => format!("savepoint s; {}; rollback to s", self.one_of(&WRITES)),
            1 => format!("savepoint s; {}; release s", self.one_of(&WRITES)),
            2 if self.is_audited => self.one_of(&DEFINITIONS),
            _ => self.one_of(&WRITES),
        };
        Vec::from_iter((0..4).map(step)).join(";\n")
    }

    pub fn run(&mut self, server: &Server, transactions: usize) {
        let transaction = |_| {
            match self.random.u32(..10) {
            0 => format!("begin; {}; rollback;\n", self.statements()),
            1 => format!("begin; {}; prepare transaction 'p'; checkpoint; commit prepared 'p';\n", self.statements()),
            // The lock makes the updater one of a multixact, and commits after it.
            2 => self.fill_in(
                "begin; select from people for key share; insert into bare (id) values (#); prepare transaction 'p';
                update people set mood = 'glad' where id % 7 = @; commit prepared 'p';\n",
            ),
            3 => self.one_of(&CHORES) + ";\n",
            _ => format!("begin; {}; commit;\n", self.statements()),
        }
        };
        server.sql(&(0..transactions).map(transaction).collect::<String>());
    }
}

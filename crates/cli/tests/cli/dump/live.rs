//! One table, into the live database and into an empty one.

use super::*;
use crate::backups::commits;
use crate::replay::logging_server;

const SHOP: &str = "
    create role clerk; create extension citext; create schema kinds;
    create type kinds.status as enum ('new', 'paid'); create sequence tickets; select setval('tickets', 40);
    create domain kinds.amount as int check (value >= 0); comment on domain kinds.amount is 'cents';
    create function stamp() returns trigger language plpgsql as 'begin new.mail = ''late''; return new; end';
    create table customers (id int primary key); insert into customers values (1), (2);
    create table orders (
        id int generated always as identity primary key, serial serial, customer int references customers, parent int references orders,
        status kinds.status default 'new', total kinds.amount check (total < 99), ticket int default nextval('tickets'), mail citext unique);
    insert into orders (customer, total) values (1, 5), (2, 6); alter table orders owner to clerk; grant select on orders to public;
    create index by_status on orders (status) where total > 0; create statistics pairs on status, total from orders;
    create trigger stamp before insert on orders for each row execute function stamp();
    create table lines (order_id int references orders on delete cascade, n int default nextval('orders_serial_seq')); insert into lines values (1, 1);
    create policy seen on lines using (order_id in (select id from orders));
    create view sales as select o.id, o.total from orders o join customers c on c.id = customer group by o.id; grant select on sales to clerk;
    create materialized view sums as select sum(total) from sales; create index on sums (sum);
    create function doubled(orders) returns int language sql return $1.total * 2;
    create publication feed for table orders;
    create table events (id int primary key, who int references customers, check (id > 0)) partition by range (id); create index on events (who);
    create table events_1 partition of events for values from (1) to (10); insert into events values (1, 1);
    create trigger stamp after update on events for each row execute function stamp();";

/// What psql said.
fn load(server: &Server, database: &str, script: &[u8]) -> String {
    let file = server.scratch().join("load.sql");
    std::fs::write(&file, script).unwrap();
    Ran::of(server.psql(database).arg("-f").arg(file)).ends(0, &[]).stderr
}

on_every_version!(a_table_that_was_dropped_with_cascade_is_put_back);

fn a_table_that_was_dropped_with_cascade_is_put_back(postgres: &Postgres) {
    let live = logging_server(postgres, &[]);
    live.sql(SHOP);
    let backup = live.base_backup("");
    let before = described(&live, "postgres", "");
    live.sql("drop table orders cascade; select pg_switch_wal()");
    let wal = format!("--wal-dir {}", live.data().join("pg_wal").display());
    let xid = commits(backup.data(), &format!("{wal} -t orders")).last().unwrap()["xid"].clone();
    let dump = |words: &str| {
        pgsluice(backup.data(), &format!("dump {wal} --before-xid {xid} {words}")).bytes()
    };
    assert_eq!(load(&live, "postgres", &dump("-t orders --dependents")), "");
    assert_same(&described(&live, "postgres", ""), &before, "the database");

    load(&live, "postgres", &dump("-t orders --dependents -c"));
    assert_same(
        &described(&live, "postgres", ""),
        &before,
        "the database, after the table was replaced",
    );

    live.sql("drop table events_1");
    assert_eq!(load(&live, "postgres", &dump("-t events_1")), "");
    assert_same(
        &described(&live, "postgres", ""),
        &before,
        "the database, with its partition back",
    );
}

#[test]
fn a_table_loads_into_an_empty_database_with_what_it_needs() {
    let (source, target) = (stopped(SHOP), Server::new(&Postgres::newest()));
    let script = pgsluice(source.data(), "dump -t orders -t events_1").bytes();
    assert!(
        target
            .try_script("postgres", &script)
            .unwrap_err()
            .contains("this server lacks roles: clerk")
    );
    target.sql("create role clerk");
    let warnings = load(&target, "postgres", &script);
    assert!(
        warnings.contains("foreign key public.orders orders_customer_fkey is left out"),
        "{warnings}"
    );
    assert_eq!(
        target.sql(
            "insert into orders (total) values (1) returning id, serial, status, ticket, mail"
        ),
        "3|3|new|43|late"
    );
    assert!(target.try_script("postgres", b"select (-1)::kinds.amount").is_err());
    assert_eq!(
        target.sql("table events_1; select to_regclass('customers'), to_regclass('events')"),
        "1|1\n|"
    );
}

#[test]
fn a_renamed_table_loads_beside_the_live_one() {
    let mut live = stopped(SHOP);
    let script =
        pgsluice(live.data(), "dump --rename orders=orders_before --rename events_1=old.events_1")
            .bytes();
    let whole = pgsluice(live.data(), "dump --rename events=\"Before\"").bytes();
    pgsluice(live.data(), "dump --rename orders=lines")
        .ends(2, &["there is a public.lines already"]);
    live.start();
    live.sql("alter domain kinds.amount drop constraint amount_check; delete from orders where id = 2; delete from customers where id = 2");
    let before = described(&live, "postgres", "");
    assert!(load(&live, "postgres", &script).contains("orders_before_customer_fkey is NOT VALID"));
    load(&live, "postgres", &whole);
    assert_eq!(live.sql("select count(*) from orders_before; table old.events_1; table \"Before_1\"; table events"), "2\n1|1\n1|1\n1|1");
    let indexes = "select string_agg(indexname, ' ' order by indexname) from pg_indexes where tablename = 'orders_before'";
    assert_eq!(
        live.sql(indexes),
        "orders_before_by_status orders_before_mail_key orders_before_pkey"
    );
    assert!(
        live.try_script("postgres", b"insert into old.events_1 values (2, 7)")
            .unwrap_err()
            .contains("foreign key")
    );
    live.sql("drop table orders_before, \"Before\"; drop schema old cascade");
    assert_same(&described(&live, "postgres", ""), &before, "the rest of the database");
}

#[test]
fn a_table_that_fails_to_load_leaves_nothing_behind() {
    let source = stopped(SHOP);
    let target =
        with(&source.postgres, "create schema kinds; create type kinds.status as enum ('other')");
    let before = described(&target, "postgres", "");
    assert!(
        target
            .try_script("postgres", &pgsluice(source.data(), "dump -O -x -t orders").bytes())
            .is_err()
    );
    assert_same(&described(&target, "postgres", ""), &before, "the database");
}

#[test]
fn a_live_database_that_has_moved_on_is_not_harmed() {
    let mut live = stopped(
        "create role anon; alter default privileges grant all on tables to anon;
        create function helper(int) returns int language sql immutable as 'select $1'; create table members (org int);
        create function norm(int) returns int language sql immutable as 'select public.Helper ($1)';
        create table secrets (id serial primary key); revoke all on secrets from anon; create index on secrets (norm(id)); insert into secrets default values;
        create view pairs as select id, org from secrets, members; create table docs (org int); create policy r on docs as restrictive using (org in (table members));
        create table ev (id int primary key) partition by list (id); create table ev_1 partition of ev for values in (1);
        create table notes (id int references ev)",
    );
    let dumps =
        ["-t secrets", "-t secrets -c --dependents", "-t docs", "-t ev_1 --dependents", "-t pairs"];
    let [secrets, replacing, docs, partition, view] =
        dumps.map(|words| pgsluice(live.data(), &format!("dump {words}")).bytes());
    live.start();
    let refusal = |script: &[u8]| live.try_script("postgres", script).unwrap_err();
    assert!(refusal(&secrets).contains("these are there already"));

    let before = described(&live, "postgres", "");
    live.sql("drop table ev_1 cascade");
    load(&live, "postgres", &partition);
    load(&live, "postgres", &replacing);
    assert_same(&described(&live, "postgres", ""), &before, "the database");

    live.sql("drop table docs; drop table ev_1 cascade; alter table ev add late int; alter table members rename org to team");
    let before = described(&live, "postgres", "");
    assert!(
        refusal(&replacing).contains("members.org")
            && refusal(&docs).contains("members.org")
            && refusal(&partition).contains("late")
    );
    assert_same(
        &described(&live, "postgres", ""),
        &before,
        "the database, after scripts that failed",
    );

    live.sql("create database one; create database other");
    load(&live, "one", &secrets);
    assert!(
        load(&live, "other", &view)
            .contains("table public.secrets was missing, and is made with no rows")
    );
}

#[test]
fn a_view_gives_the_rows_that_it_gave() {
    let source = with(
        &Postgres::newest(),
        "create extension citext; create table a (id int, x int, c citext, list int[]); create table b (id int);
        insert into a values (1, 9, 'A', '{1,2}'), (2, 3, 'b', null); insert into b values (1);
        create view hidden as select a.x from a full join b using (id) order by id limit 1; alter view hidden rename x to id;
        create view json as select to_json(q) from (select * from a join b on a.id = b.id) q;
        create view sizes as select cardinality(list) from a where c is not distinct from 'a';
        create function cardinality(int[]) returns int return 42",
    );
    let rows = "table hidden; table json; table sizes";
    let theirs = source.sql(rows);
    assert_eq!(assert_round_trip(source).1.sql(rows), theirs);
}

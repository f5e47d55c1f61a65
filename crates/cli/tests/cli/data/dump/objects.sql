-- Every kind of object, in the states that years of migrations leave.
select current_setting('server_version_num')::int / 10000 as major \gset
select :major >= 15 as from15, :major >= 16 as from16, :major >= 17 as from17, :major >= 18 as from18 \gset
create role keeper login connection limit 7 valid until '2040-01-02 03:04 UTC' password 'secret';
create role clerk noinherit; create role guest; create role "Odd Role" createdb;
grant keeper to clerk with admin option; grant pg_read_all_data to guest;
set role clerk; grant keeper to guest; reset role;
comment on role clerk is 'at the counter';
alter role clerk set search_path = shop, "Two Words", '$user'; alter role all set work_mem = '5MB';
alter database postgres set timezone = 'Asia/Tokyo'; alter role guest in database postgres set app.tenant = 'it''s';
create database other owner keeper template template0 encoding 'LATIN1' connection limit 9;
comment on database other is 'in Latin'; revoke connect on database other from public; grant create on database other to clerk;

create schema shop authorization keeper; comment on schema shop is 'for sale';
grant usage on schema shop to clerk, guest; revoke all on schema public from public;
create extension citext; create extension hstore with schema shop; create extension ltree; create extension btree_gist;
create extension pg_trgm; create extension vector; create extension file_fdw;
revoke execute on function public.show_trgm(text) from public; grant execute on function pg_read_file(text) to keeper;

create type shop.status as enum ('new', 'paid'); alter type shop.status add value 'held' before 'paid';
create collation shop.plain from "C";
select exists (select from pg_collation where collprovider = 'i' and collname = 'und-x-icu') as has_icu \gset
\if :has_icu
create collation shop.blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
\else
create collation shop.blind (locale = 'POSIX');
\endif
create function shop.is_sane(numeric) returns boolean language sql immutable strict parallel safe cost 5 return $1 < 1e6;
create domain shop.amount as numeric(12, 2) default 0 not null constraint positive check (value >= 0) check (shop.is_sane(value));
create domain shop.tip as shop.amount; alter domain shop.tip drop default;
alter domain shop.tip add constraint small check (value < 100) not valid; comment on constraint positive on domain shop.amount is 'no debts';
create type shop.address as (street text collate shop.plain, gone int, zip varchar(9)); alter type shop.address drop attribute gone;
comment on column shop.address.zip is 'postal'; revoke usage on type shop.address from public;
create type shop.span as range (subtype = float8, subtype_diff = float8mi, multirange_type_name = shop.spans);
create type shop.unfinished;
create type shop.code;
create function shop.code_in(cstring) returns shop.code language internal immutable strict as 'textin';
create function shop.code_out(shop.code) returns cstring language internal immutable strict as 'textout';
create type shop.code (input = shop.code_in, output = shop.code_out, like = text, category = 'S', default = 'none');
create cast (shop.code as text) without function as implicit;

create sequence shop.tickets as int start 10 increment -2 minvalue -99 maxvalue 10 cache 3 cycle; select nextval('shop.tickets');
create table shop.customers (
    id int generated always as identity (start 100 increment 5) primary key, gone text, mail citext unique deferrable,
    home shop.address, tags shop.hstore, path ltree, code shop.code, taste vector(3), name text collate shop.blind,
    initial text generated always as (upper(left(mail::text, 1))) stored, kind regtype, wish tsquery, way jsonpath,
    seen pg_snapshot, allowed aclitem
) with (fillfactor = 80, toast.autovacuum_enabled = off);
alter table shop.customers drop gone, alter name set storage external, alter name set statistics 7, alter mail set (n_distinct = -1),
    alter tags set compression pglz, replica identity full, owner to keeper;
insert into shop.customers (mail, home, tags, path, code, taste, kind, wish, way, seen, allowed) values
    ('A@b', '(Main,123)', 'a=>1', 'top.of.tree', 'x', '[1,2,3]', 'shop.status[]', '(a:*AB | !b) <2> (c <-> d) & ''it''''s''',
     'strict $.a[1, 2 to last].** ? (@.b like_regex "x" flag "i" && !(exists(@.c)) || (-@.d + 1.5) * 2 > $n).size()', '10:20:12,15', 'clerk=r*w/keeper');
create table shop.orders (
    id bigserial primary key, customer int not null references shop.customers on update cascade on delete restrict deferrable initially deferred,
    status shop.status default 'new', total shop.amount, ticket int default nextval('shop.tickets'), placed timestamptz default now(),
    note varchar(20) default 'none' check (note in ('none', 'gift')), during tstzrange, parent bigint references shop.orders match full,
    exclude using gist (customer with =, during with &&) where (status <> 'held'), unique (ticket) include (note) with (fillfactor = 70)
);
insert into shop.orders (customer, total, placed) select 100, n, '2020-01-01' from generate_series(1, 9) n;
alter table shop.orders add constraint big check (total > 5) not valid, cluster on orders_pkey;
create unique index by_note on shop.orders (id desc nulls last, lower(note) collate "C" text_pattern_ops) where total > 1;
alter index shop.by_note alter 2 set statistics 50; comment on index shop.by_note is 'fast';
create index on shop.orders using brin (placed timestamptz_minmax_multi_ops (values_per_range = 16)) with (pages_per_range = 4);
create index on shop.orders using hash (status); create index on shop.orders using spgist (during);
create index on shop.customers using gin ((mail::text) gin_trgm_ops, tags); create index on shop.customers using ivfflat (taste vector_l2_ops) with (lists = 1);
create statistics shop.pairs (mcv) on customer, status, (total * 2) from shop.orders; alter statistics shop.pairs set statistics 20;
grant select, update (note) on shop.orders to clerk with grant option; set role clerk; grant select on shop.orders to guest; reset role;
revoke truncate on shop.orders from postgres; grant usage on shop.orders_id_seq to clerk;
alter table shop.orders enable row level security, force row level security;
create policy own on shop.orders as restrictive for update to clerk, guest
    using (exists (select from shop.customers c where c.id = customer and mail is not distinct from current_user::citext)) with check (total < 9);
create function shop.touch() returns trigger language plpgsql security definer set search_path = shop, pg_temp as $x$ begin raise '$$ no'; end $x$;
create trigger touch before update of note, total or insert on shop.orders for each row when (new.total > 0) execute function shop.touch('it''s', 2);
create trigger sums after update on shop.orders referencing old table as was new table as now execute function shop.touch();
create constraint trigger late after delete on shop.orders from shop.customers initially deferred for each row execute function shop.touch();
alter table shop.orders disable trigger sums, enable always trigger touch; comment on trigger touch on shop.orders is 'loud';

create table shop.events (id int, day date not null, kind text default 'k' check (kind <> ''), who int references shop.customers, primary key (id, day))
    partition by range (day);
create table shop.events_old (kind text constraint events_kind_check check (kind <> ''), who int, day date not null, id int not null);
alter table shop.events attach partition shop.events_old for values from (minvalue) to ('2020-01-01');
create table shop.events_rest partition of shop.events default partition by list (id);
create unlogged table shop.events_one partition of shop.events_rest for values in (1, -1, null);
create index on shop.events (kind); create index on only shop.events (who);
insert into shop.events (id, day) values (2, '2019-01-01'), (1, '2021-01-01');
create trigger stamp after insert on shop.events for each row execute function shop.touch(); alter table shop.events_old disable trigger stamp;
create table shop.mentions (id int, day date, foreign key (id, day) references shop.events); insert into shop.mentions values (2, '2019-01-01');
create table shop.by_status (s shop.status) partition by hash (s);
create table shop.by_status_0 partition of shop.by_status for values with (modulus 1, remainder 0);
insert into shop.by_status values ('paid');

create table base (a int not null default 1, b text check (b <> 'x')); create table mixin (a int default 2, c int);
create table heir (a int default 3, own int not null) inherits (base, mixin); create table plain_heir () inherits (base);
alter table only plain_heir alter a drop default, alter b set not null;
alter table base add late int default 4; insert into heir (own) values (5); create table typed of shop.address (zip not null);
create table tight (b text); create table torn () inherits (base, tight); alter table only tight alter b set storage main;
create table no_columns (); insert into no_columns default values;

create view shop.totals with (security_barrier) as select c.*, sum(total) from shop.customers c join shop.orders on c.id = customer group by c.id;
create view shop.gifts as select id, note from shop.orders where note = 'gift' with local check option; alter view shop.gifts alter note set default 'gift';
create view shop.circle as select 1 as n; create function shop.next(shop.circle) returns int language sql return $1.n + 1;
create or replace view shop.circle as select shop.next(null) as n;
create view shop.itself as select 1 as n; create or replace view shop.itself as table shop.itself;
create table shop.kept_totals (total shop.totals); create function shop.down(n int) returns int return 0;
create or replace function shop.down(n int) returns int return case when n > 0 then shop.down(n - 1) end;
create function shop.peek() returns int immutable return 1; create table shop.peeking (n int, m int generated always as (shop.peek()) stored);
create or replace function shop.peek() returns int immutable return (select max(n) from shop.peeking);
create table shop.narrow (id smallint generated always as identity, t text); alter sequence shop.narrow_id_seq as bigint maxvalue 100000;
create domain shop.bytewise as text collate "C"; create index on shop.narrow ((t::shop.bytewise) collate "default");
create materialized view shop.daily as select placed::date - placed::date as days, count(*) from shop.orders group by 1; create unique index on shop.daily (days);
create materialized view shop.again as select * from shop.daily; create materialized view shop.unfilled as select 1 with no data;
alter table shop.again replica identity full; comment on trigger stamp on shop.events_old is 'a copy';
create rule keep as on delete to shop.gifts do also (notify gone, 'one'; insert into base (a) select old.id);
create rule never as on insert to mixin do instead nothing; alter table mixin enable replica rule never;

create procedure shop.pay(n int, inout said text default 'ok') language sql begin atomic update shop.orders set total = n where id = n returning said; end;
create function shop.many(variadic n int[] default '{}') returns table (a int, "B" text) language sql stable rows 3 as 'select 1, null';
create aggregate shop.product(numeric) (sfunc = numeric_mul, stype = numeric, initcond = '1', msfunc = numeric_mul, minvfunc = numeric_div, mstype = numeric, minitcond = '1');
create aggregate shop.tally(*) (sfunc = int8inc, stype = int8, initcond = '0'); grant execute on function shop.tally() to guest;
create aggregate shop.place(variadic "any" order by variadic "any") (sfunc = ordered_set_transition_multi, stype = internal, finalfunc = rank_final, finalfunc_extra, hypothetical);
create operator shop.<<< (function = int4lt, leftarg = int, rightarg = int, commutator = operator(shop.>>>), restrict = scalarltsel);
create operator shop.>>> (function = int4gt, leftarg = int, rightarg = int, commutator = operator(shop.<<<));
create operator shop.=== (function = int4eq, leftarg = int, rightarg = int, hashes); create operator shop.@- (function = int4um, rightarg = int);
create operator class shop.few for type int using btree as operator 1 shop.<<<, operator 3 shop.===, function 1 btint4cmp(int, int);
alter operator family shop.few using btree add operator 1 < (int, bigint), function 1 (int, bigint) btint48cmp(int, bigint);
create index on base (a shop.few); create access method other_heap type table handler heap_tableam_handler;
create trusted language pl2 handler plpgsql_call_handler; create conversion shop.latin for 'LATIN1' to 'UTF8' from iso8859_1_to_utf8;
create text search dictionary shop.stems (template = snowball, language = 'english', stopwords = 'english');
create text search configuration shop.words (parser = default); alter text search configuration shop.words add mapping for word, int with shop.stems, simple;
create index on base using gin (to_tsvector('shop.words', b)); alter index base_a_idx depends on extension citext;
create foreign data wrapper nowhere options (a 'b'); create server far type 't' version '1' foreign data wrapper nowhere; grant usage on foreign server far to clerk;
create user mapping for clerk server far options ("user" 'it''s'); create foreign table remote (n int options (name 'N') not null) server far options (t 'T');
create publication some_tables for table shop.orders, only base with (publish = 'insert, delete'); create publication every_table for all tables;
create subscription feed connection 'dbname=nowhere' publication a, "B" with (connect = false, slot_name = none, binary);
select lo_from_bytea(70001, convert_to(repeat('abc', 3000), 'UTF8')), lo_put(70001, 20000, '\x00ff'), lo_create(70002);
comment on large object 70001 is 'with a hole'; grant select on large object 70001 to guest; alter large object 70002 owner to clerk;
alter default privileges for role keeper in schema shop grant select on tables to guest;
alter default privileges for role keeper revoke execute on functions from public;

\if :from15
create unlogged sequence loose; alter sequence shop.customers_id_seq set unlogged; grant set on parameter log_statement to clerk;
create table nulls (a int, b int, unique nulls not distinct (a, b), foreign key (a, b) references nulls (a, b) on delete set null (b));
create publication parts for table nulls (a) where (a > 1); create publication schemas for tables in schema shop;
\endif
\if :from17
create table numbered (n int generated by default as identity, m int) partition by list (m); create table numbered_1 partition of numbered default;
insert into numbered default values; grant maintain on numbered to clerk;
\endif
\if :from18
create table periods (id int, during daterange, twice int generated always as (id * 2) virtual, primary key (id, during without overlaps));
create table stays (id int constraint known not null no inherit, during daterange, foreign key (id, period during) references periods, check (id > 0) not enforced);
alter table stays add constraint dated not null during not valid; comment on constraint known on stays is 'always';
insert into periods values (1, '[2020-01-01,2021-01-01)'); alter default privileges grant select on large objects to guest;
\endif
create function shop.watch() returns event_trigger language plpgsql as 'begin raise ''no more grants''; end';
create event trigger watch on ddl_command_start when tag in ('GRANT', 'REVOKE') execute function shop.watch();

\connect other
set client_encoding = 'UTF8';
create table "größe" (wert text default 'ÄÖÜ'); insert into "größe" values ('é'); comment on table "größe" is 'ß';

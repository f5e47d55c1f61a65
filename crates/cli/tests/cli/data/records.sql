-- Brings about every kind of WAL record that replay applies, and some that it skips.
create tablespace inside location '';
create sequence counter;
select setval('counter', 1000), nextval('counter');
create unlogged table fleeting as select generate_series(1, 100) as n;
alter table fleeting add primary key (n);

-- Wide keys make a deep tree. Emptying most of it removes branches and moves the fast root down;
-- filling it again splits that root.
create table deep (k text primary key, n int) tablespace inside;
create function wide_key(n int) returns text language sql
    as $$ select lpad(n::text, 6, '0') || (select string_agg(md5(n || '/' || i), '') from generate_series(1, 30) i) $$;
insert into deep select wide_key(n * 7919 % 1500), n from generate_series(1, 1500) n;
delete from deep where k < wide_key(1498);
vacuum deep;
vacuum deep;
insert into deep select wide_key(n), n from generate_series(2000, 2100) n;

-- Equal keys make posting lists, and rows that fill holes land in the middle of them.
create table repeated (id int, k int, v int default 0, note text default 'a prefix, and a suffix');
create index repeated_k on repeated (k);
create index on repeated (id);
insert into repeated select n, n % 7 from generate_series(1, 20000) n;
delete from repeated where id % 3 = 0 or id between 5000 and 5900;
vacuum repeated;
insert into repeated select n, n % 7 from generate_series(20001, 28000) n;
select 'update repeated set id = id + 100000 where id % 2 = 0 and k < 2' from generate_series(1, 6) \gexec
select 'update repeated set v = v + 1 where k = 3' from generate_series(1, 4) \gexec
vacuum freeze repeated;
select count(*) from (select from repeated where k = 5 for share) locked;
update repeated set v = -1 where id < 50;

-- A scan marks the entries of dead rows, and an insert then removes them.
create table killed as select generate_series(1, 700) as k;
create index on killed (k);
delete from killed;
set enable_seqscan = off; set enable_bitmapscan = off; select count(*) from killed where k > 0; reset all;
insert into killed select generate_series(1, 700);

create table copied (n int primary key, t text) with (fillfactor = 70);
copy copied (n) from program 'seq 3000';
copy copied (n) from program 'seq 3001 3010';
insert into copied values (1, 'lost'), (5000, 'won') on conflict do nothing;
begin;
create table frozen (n int);
copy frozen from program 'seq 1000' (freeze);
commit;
delete from frozen where n > 300;
vacuum frozen;
insert into frozen select generate_series(1, 400);

create table others (n int, p point, a int[]);
create index on others using hash (n);
create index on others using gist (p);
create index on others using spgist (p);
create index on others using gin (a);
create index on others using brin (n);
insert into others select n, point(n, n), array[n] from generate_series(1, 500) n;
select pg_logical_emit_message(true, 'a', 'b');

begin; insert into copied values (6000); prepare transaction 'kept'; commit prepared 'kept';
begin; insert into copied values (6001); prepare transaction 'undone'; rollback prepared 'undone';
begin; insert into copied values (6002); prepare transaction 'open';
vacuum full pg_class;

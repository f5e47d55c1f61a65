-- Tables whose columns, files and catalogs have changed since their rows were written.
create table evolving (a int2, gone_fixed int8, b text, gone_varying numeric, c float8);
insert into evolving values (1, 2, 'three', 4.5, 6), (null, null, null, null, null);
alter table evolving drop gone_fixed, drop gone_varying, add no_default int, add d text default 'old rows', add e int8[] default '{1,NULL}';
insert into evolving (a, d) values (2, null);
alter table evolving alter d set default 'new rows', add f interval default '1 day', add g name default 'a name';
insert into evolving (a) values (3);
begin; alter table evolving add never int default 1; alter table evolving rename to never; rollback;

create table no_columns (gone int);
insert into no_columns values (1), (2);
alter table no_columns drop gone;
create table "\" ("\." text, "a,b" int, "Line
break" int);
alter table "\" rename to odd_columns;
create table one_column ("\." text);
insert into one_column values ('\.'), (''), (null);
select format('create table widest (%s)', string_agg(format('c%s int2', n), ', ')) from generate_series(1, 1600) n \gexec
insert into widest (c1, c9, c1600) values (1, 9, 1600);

create table parted (id int, region text, note text) partition by range (id);
create table parted_low partition of parted for values from (0) to (10) partition by list (region);
create table parted_high (gone int, note text, region text, id int);
alter table parted_high drop gone;
create schema elsewhere;
create table elsewhere.low_east partition of parted_low for values in ('east');
create table low_other partition of parted_low default;
-- A server goes by partition bounds and we go level by level, so the higher level is the lower range.
alter table parted attach partition parted_high for values from (-10) to (0);
insert into parted select n, (array['east', 'west'])[1 + abs(n) % 2], 'note ' || n from generate_series(-5, 9) n;

create table parent (id int, name text);
create table child_a (extra date) inherits (parent);
create table child_b (own text, name text, id int);
alter table child_b inherit parent;
create table grandchild () inherits (child_a, child_b);
insert into parent values (1, 'p');
insert into child_a values (2, 'a', '2020-01-01');
insert into child_b values ('own', 'b', 3);
insert into grandchild (id, name) values (4, 'g');
alter table parent add later int default 7;

create table generating (a int, twice int generated always as (a * 2) stored, z text);
insert into generating (a, z) values (21, 'z');
create unlogged table unlogged as select generate_series(1, 3) as n;
create materialized view summary as select count(*) from parted;
create materialized view never_filled as select 1 as n with no data;
create view a_view as select 1 as n;
create sequence used; select nextval('used'), nextval('used');
create sequence unused start 42;
create temporary table fleeting () inherits (parent);
select lo_create(0);

create table rewritten as select n, repeat('x', n) as t from generate_series(1, 500) n;
truncate rewritten;
insert into rewritten select n, repeat('y', n) from generate_series(1, 400) n;
create index rewritten_n on rewritten (n desc);
cluster rewritten using rewritten_n;
delete from rewritten where n < 200;
vacuum rewritten;
vacuum full pg_class, pg_attribute, pg_type, pg_namespace, pg_database, pg_inherits;
begin; drop table parent cascade; create table uncommitted (n int); rollback;

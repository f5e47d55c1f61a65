-- The tables that the .slt files beside this one read.
select setseed(0.25);
create type mood as enum ('sad', 'fine', 'glad');
alter type mood add value 'awful' before 'sad';
create table edges (
    id int primary key, small smallint, big bigint, r real, d float8, n numeric, p numeric(10, 2),
    t text, c char(5), v varchar(8), m mood, day date, at timestamp, atz timestamptz, span interval,
    u uuid, b bool, bytes bytea, list int[], doc jsonb, net inet
);
insert into edges values
 (1, 32767, 9223372036854775807, 'NaN', 'NaN', 1.5, 10.10, 'a', 'ab', 'ab ', 'glad', '2024-02-29', '2024-02-29 12:00:00.5',
  '2024-02-29 12:00+02', '1 day 2 hours', '00000000-0000-0000-0000-000000000001', true, '\x00ff', '{1,2}', '{"a": 1}', '10.0.0.1'),
 (2, -32768, -9223372036854775808, '-0', '-0', 100000000000000000000.25, -0.05, 'B', 'ab  ', 'ab', 'sad', '1999-12-31', '1999-12-31 23:59:59',
  '1999-12-31 23:59:59+00', '-1 mon', 'ffffffff-0000-0000-0000-000000000001', false, '', '{}', '[]', '::1'),
 (3, 0, 0, 0, 0, 0, 0, '', '', '', 'awful', '2000-01-01', '2000-01-01', '2000-01-01 00:00+00', '0', null, true, null, '{null}', 'null', null),
 (4, 7, 7, 'Infinity', '-Infinity', -7.125, 7.77, 'é', 'é', 'é', 'fine', '2030-06-15', '2030-06-15 01:02:03', '2030-06-15 01:02:03+00',
  '3 years', '80000000-0000-0000-0000-000000000001', null, 'abc', '{3}', '"x"', '10.0.0.0/8');
insert into edges (id) values (2147483647);
create table items (id int primary key, kind int not null, price numeric(8, 2), label text, made date);
insert into items
select n, n * 7 % 50, round((random() * 100)::numeric, 2), case when n % 11 > 0 then 'item ' || n % 300 end, date '2020-01-01' + n % 1000
from generate_series(1, 30000) n;
create index items_kind on items (kind, made);
create index items_label on items (label desc);
create table kinds (kind int primary key, name text);
insert into kinds select n, 'kind ' || n from generate_series(0, 39) n;
create table events (at date, n int) partition by range (at);
create table events_old partition of events for values from (minvalue) to ('2021-01-01');
create table events_new partition of events for values from ('2021-01-01') to ('2022-01-01');
create table events_rest partition of events default;
insert into events select made, id from items;
insert into events values (null, 0);
create schema "Other";
create table "Other"."Mixed Case" ("A b" int, query tsquery);
insert into "Other"."Mixed Case" values (1, 'a & b');
vacuum analyze;
delete from items where id % 97 = 0;
update items set price = price + 1 where id % 89 = 0;

create extension citext;
create type status as enum ('new', 'paid', 'shipped');
alter type status add value 'draft' before 'new';
create table customers (id int primary key, boss int, name text not null, email citext, country char(3), tags text[], profile jsonb, gone int);
insert into customers
select i, nullif(i / 3, 0), (array['ACME', 'Acorn', 'Émile', 'zed'])[1 + i % 4] || i, 'User' || i % 30 || '@Mail.org',
       (array['US', 'DE', 'FRA', null])[1 + i % 7 % 4], (array['a', 'b', 'c'])[1:i % 4],
       jsonb_build_object('tier', i % 3, 'phones', jsonb_build_array(i, i * 2))
from generate_series(1, 40) i;
alter table customers drop column gone, add column credit numeric(8, 2) default 12.5;
create table orders (id bigint primary key, customer int references customers, status status, total numeric(12, 2), created_at timestamptz);
insert into orders
select i, nullif(i * 7 % 35, 0), (enum_range(null::status))[1 + i % 5], nullif(i * 37 % 101, 0) * 1.25,
       timestamptz '2024-01-01 02:00Z' + i * interval '29 hours'
from generate_series(1, 300) i;
create index on orders (customer);
create index on orders (created_at);
create table events (id int, kind int, took interval, cost numeric, price numeric(10, 3)) with (fillfactor = 10);
insert into events
select i, i % 7, make_interval(0, i % 3, 0, i % 40, 0, 0, i * 0.25), round(i / 7.0, i % 5), nullif(i % 1000, 5) / 8.0
from generate_series(1, 15000) i;
create table notes (id int, body varchar(20));
create table urgent_notes (level int) inherits (notes);
insert into notes values (1, 'plain'), (2, null), (null, null);
insert into urgent_notes values (3, 'fire', 9);
create table codes (code text, n int) partition by list (code bpchar_ops);
create table codes_a partition of codes for values in ('a');
create table codes_rest partition of codes default;
insert into codes values ('a', 1), ('a ', 2), ('b', 3), (null, 4);
create table visits (day date, customer int) partition by range (day);
create table visits_old partition of visits for values from (minvalue) to ('2024-03-10');
create table visits_new (customer int, day date) partition by hash (customer);
create table visits_even partition of visits_new for values with (modulus 2, remainder 0);
create table visits_odd partition of visits_new for values with (modulus 2, remainder 1);
alter table visits attach partition visits_new for values from ('2024-03-10') to (maxvalue);
insert into visits select date '2024-03-01' + i % 20, i % 11 from generate_series(1, 100) i;
create view sales as select o.*, c.name, c.country from orders o left join customers c on c.id = o.customer where status <> 'draft';
create view summary as select country, status, grouping(country, status) as level, sum(total) as total, count(*) from sales group by rollup (country, status);
create view ranked as with spent as (select customer, sum(total) as total from sales group by 1) select *, rank() over (order by total desc nulls last) from spent;
create view idle as select id from customers except all select customer from orders;
create recursive view chain (id, depth, path) as select id, 0, array[id] from customers where boss is null union all select c.id, depth + 1, path || c.id from customers c join chain on c.boss = chain.id;
create view latest as select distinct on (customer) * from orders order by customer, created_at desc;
create materialized view monthly as select date_trunc('month', created_at) as month, sum(total) from orders group by 1;
create function with_tax(net numeric, rate numeric default 0.2) returns numeric immutable language sql return round(net * (1 + rate), 2);
create function spent(int) returns numeric stable strict language sql as 'select sum(total) from orders where customer = $1';
create function orders_of(who int) returns setof orders stable language sql as 'select * from orders where customer = who';
create function label(customers) returns text stable language sql as $$ select $1.name || '/' || coalesce($1.country, '?') $$;
create function extremes(who int, out low numeric, out high numeric) stable language sql begin atomic select min(total), max(total) from orders where customer = who; end;
create function either(anyelement, anyelement) returns anyelement immutable language sql as 'select coalesce($1, $2)';
analyze;

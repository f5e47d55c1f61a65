create extension citext;
create role clerk;
create role owner_of_shop login createdb connection limit 5 valid until '2040-01-01 UTC' in role clerk;
create schema archive authorization owner_of_shop;
grant usage on schema archive to clerk;
comment on schema archive is 'Old things';

create type status as enum ('new', 'paid', 'sent');
create domain money_amount as numeric(10, 2) not null default 0 check (value >= 0);
create type address as (street text, zip varchar(10), floor int2);
comment on type status is 'Where an order is';
create sequence ticket start 100 increment 5 maxvalue 10000 cycle;

create table customers (
    id int generated always as identity primary key,
    email citext not null unique,
    name varchar(40) collate "C" not null check (name <> ''),
    country char(2) default 'NZ',
    home address,
    tags text[] default '{}',
    profile jsonb,
    token uuid,
    born date,
    photo bytea,
    is_active bool not null default true
) with (fillfactor = 90);
create index customers_name on customers (lower(name) text_pattern_ops desc) include (country);
create index customers_profile on customers using gin (profile);
comment on table customers is 'People who buy';
comment on column customers.email is 'Never shown';

create table orders (
    id bigserial primary key,
    customer int not null references customers on delete cascade deferrable,
    state status not null default 'new',
    total money_amount,
    tax numeric generated always as (total * 0.15) stored,
    ticket int default nextval('ticket'),
    weight float8,
    placed timestamptz(3) not null default now(),
    wait interval,
    constraint plausible check (weight > 0 and state in ('new', 'paid', 'sent'))
);
create unique index orders_open on orders (customer, placed desc nulls last) where state = 'new';
create statistics orders_stats on customer, state from orders;
alter table orders enable row level security;
create policy own on orders for select to clerk using (customer = 1);

create table events (at date not null, kind text, amount real, primary key (at, kind))
    partition by range (at);
create table events_2024 partition of events for values from ('2024-01-01') to ('2025-01-01');
create table archive.events_rest partition of events default;

create view spending as
    select c.id, c.name, count(*) as orders, sum(o.total) as spent
    from customers c left join orders o on o.customer = c.id where c.is_active group by c.id;

create function touch() returns trigger language plpgsql as $$ begin return new; end $$;
create trigger touched before insert or update of state on orders
    for each row when (new.total > 0) execute function touch();
create function gross(net numeric, rate numeric default 0.15) returns numeric
    language sql immutable return net * (1 + rate);
create function orders_of(variadic ids int[]) returns table (id bigint, total numeric)
    language sql stable as 'select id, total from orders where customer = any(ids)';
comment on function gross is 'With tax';

grant select, insert on orders to clerk with grant option;
grant select (name), update (name) on customers to clerk;
alter default privileges in schema archive grant select on tables to clerk;

insert into customers (email, name, home, tags, profile, token, born, photo, is_active)
select 'User' || n || '@example.org', 'Zoë "' || n || '", Jr', (n || ' High St', '0' || n, null)::address,
    array['a b', null, n::text], nullif(jsonb_build_object('n', n % 7, 'likes', array[n % 3]), '{"n": 0, "likes": [0]}'),
    md5(n::text)::uuid, date '1970-01-01' + n * 400, decode(md5(n::text), 'hex'), n % 5 > 0
from generate_series(1, 25) n;
insert into orders (customer, state, total, weight, placed, wait)
select n % 20 + 1, (enum_range(null::status))[n % 3 + 1], n * 1.25, nullif(n % 9, 0) / 8.0,
    timestamptz '2024-03-01 UTC' + n * interval '7 hours 1.5 seconds', n * interval '50 minutes'
from generate_series(1, 120) n;
insert into events select date '2024-12-20' + n, E'line\n' || n % 3, n / 4.0 from generate_series(1, 30) n;
create materialized view totals as select state, sum(total) from orders group by state;
vacuum analyze;

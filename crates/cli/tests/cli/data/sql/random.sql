-- Tables for the seeded queries. `facts` has plain pages, and pages with each kind of row that is not.
select setseed(0.5);
select format('create table facts (id int primary key, small smallint, key int, big bigint, day date,
    at timestamptz, code char(4), word text, price numeric(12, 2), note text, gone text, %s, far int)',
    string_agg('spare' || n || ' smallint', ', ')) from generate_series(1, 25) n \gexec
create function maybe(value anyelement) returns anyelement language sql
    as 'select case when random() < 0.9 then value end';
insert into facts (id, small, key, big, day, at, code, word, price, note, gone, spare23, far)
select n, maybe(n % 90 - 40), maybe((random() * 3000)::int), maybe((n % 500 - 100) * 5000000000),
    maybe(case when n % 997 = 0 then '-infinity' else date '1999-10-01' + n % 200 end),
    maybe(timestamptz '1999-12-31 00:00+00' + n % 100 * interval '1 hour'),
    maybe((array['a', 'ab', 'abcd', '', ' a', 'é'])[1 + n % 6]),
    maybe((array['a', 'a ', 'ab', '', 'é'])[1 + n % 5]),
    maybe(round((random() - 0.3)::numeric * 10::numeric ^ (n % 11), 2)),
    case when n % 2003 = 0 then repeat('long', 2000)
         when n % 3001 = 0 then (select string_agg(md5(n::text || m), '') from generate_series(1, 200) m)
         else repeat('x', n % 170) end,
    maybe(repeat('y', n % 140)), maybe(1), maybe(n % 7)
from generate_series(1, 24000) n;
alter table facts drop gone, add late int default 5, add later int;
insert into facts (id, key, small, late, later) select n, n % 3000, 1, n % 9, n % 4 from generate_series(24001, 26000) n;
create index on facts (key);
create index on facts (small, key);
create table things as
select n as id, maybe(n * 3) as key, maybe((n - 100) * 5000000000) as big, maybe(n % 50)::smallint as small
from generate_series(1, 1200) n;
vacuum analyze;
delete from facts where id % 97 = 0;
update facts set price = 0 where id % 89 = 0;

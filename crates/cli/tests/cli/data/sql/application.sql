-- Views
select * from sales
select * from summary
select * from summary where country is null and level < 3
select * from summary where status = 'paid'
select * from ranked where rank <= 5
select * from ranked where customer = 7
select * from idle
select * from chain order by path
select * from latest where status = 'paid'
select * from monthly order by month
select c.name, r.rank, l.total from customers c left join ranked r on r.customer = c.id left join latest l using (customer)
-- LATERAL and subqueries
select c.id, o.* from customers c, lateral (select id, total from orders where customer = c.id order by total desc, id limit 2) o
select c.id, s.* from customers c left join lateral (select count(*), sum(total), c.name from orders where customer = c.id having count(*) < 9) s on true
select c.id, t.* from customers c left join unnest(tags) with ordinality t (tag, n) on n > 1
select id, p.value, profile ->> 'tier' from customers, jsonb_array_elements(profile -> 'phones') p where profile @> '{"tier": 1}'
select id, unnest(tags), generate_series(1, 2) from customers
select id, (select count(*) from orders where customer = c.id), array(select id from orders where customer = c.id order by total, id) from customers c
select id from orders o where total > (select avg(total) from orders where customer = o.customer)
select id from customers c where exists (select from orders o where customer = c.id and exists (select from visits where customer = c.boss and day > o.created_at)) or id > 38
select id from customers where id not in (select customer from orders)
select country, (select count(*) from sales s where s.country = c.country), (select max(c.id)) from customers c group by country
select (select id from orders where customer = c.id) from customers c
select id, case when id > 35 then (select 1 / count(*) from orders where customer = c.id - 35) end from customers c
select id, case when total <> 1.25 then 10 / (total - 1.25) end from orders
select d::date, count(o.id) from generate_series(timestamptz '2024-03-01', '2024-03-20', '1 day') d left join orders o on created_at >= d and created_at < d + '1 day' group by 1 order by 1
select c.id, json_agg(json_build_object('id', o.id, 'at', created_at) order by o.id) filter (where o.id < 50), c.name from customers c left join orders o on customer = c.id group by c.id
-- Recursion
with recursive up as (select id, boss from customers where id = 40 union select c.id, c.boss from customers c, up where c.id = up.boss) select * from up
with recursive n(i) as (select 1 union all select i + 1 from n) select * from n limit 5
select id, (with recursive up(n) as (select c.boss union all select boss from customers, up where id = n) select count(n) from up) from customers c
-- Aggregates and windows
select distinct on (country) country, name from customers order by country desc, id
select status, count(*) filter (where total > 50), avg(total) filter (where customer < 5), bool_and(total > 2), stddev(total) from orders group by 1 order by 1
select status, percentile_cont(0.5) within group (order by total), percentile_disc(array[0.1, 0.9]) within group (order by created_at), mode() within group (order by id) from orders group by 1
select status, count(distinct customer), count(distinct total), sum(distinct total), string_agg(distinct country, ',' order by country) from sales group by 1
select count(*), sum(total), grouping(status) from orders where id < 0 group by grouping sets ((), (status), ())
select count(distinct email), count(distinct email::text) from customers
select id, sum(total) over (partition by customer order by created_at range '60 days' preceding), ntile(7) over (order by id), avg(total) filter (where status = 'paid') over (order by id rows 9 preceding) from orders
select status, sum(total) / sum(sum(total)) over () from orders group by 1
select sum(took), avg(took), sum(cost), avg(cost), sum(price), avg(price), avg(id), variance(cost) from events
select kind, sum(took), avg(took), sum(cost), avg(cost), avg(price), count(distinct price), count(distinct cost) from events group by 1
select id, cost from events order by cost desc, id limit 3 offset 9000
select md5(string_agg(id::text, ',')) from (select id from events order by price, id) e
select array_agg(id) from (select id from events where id % 500 = 0 order by cost desc) e
-- SQL functions
select id, with_tax(total), with_tax(rate => 0.07, net => total), either(status, 'new') from orders
select id, spent(boss), c.label, (extremes(id)).* from customers c
select c.id, o.id, o.status from customers c left join orders_of(c.id) o on o.total > 100
select orders_of(7)
-- Inheritance, samples and partitions
select * from only notes
select tableoid::regclass, n, * from notes n
select count(*), sum(id) from events tablesample system (10) repeatable (42)
select count(*), sum(id) from events tablesample bernoulli (2.5) repeatable (7) where kind = 1
select * from codes where code = 'a '
select * from codes where code in ('a ', 'b') or code is null
select * from codes where code <> 'a'
select * from codes where code::bpchar = 'a'
select tableoid::regclass, v, * from visits v where day between '2024-03-09' and '2024-03-10'
select * from visits where customer = 3::bigint and day < timestamp '2024-03-10 00:00:01'
-- Whole rows
select c.id, o, o is null, to_jsonb(o) from customers c left join orders o on customer = c.id and total > 120
select c.id, n, n is null, count(n) over () from customers c left join only notes n on c.id = coalesce(n.id, 4)
select c, s, row_to_json(s) from customers c full join (select 1 as one, customer from latest) s on customer = c.id
select j from (notes left join urgent_notes using (id)) j
-- What a planner is tempted to rewrite
select c.id, s.* from customers c left join (select customer, 1 k, coalesce(total,0) t, total is null n from orders where id<9) s on s.customer=c.id
select c.id, (select count(*)+1 from orders where customer=c.id group by customer) from customers c
select c.id, (select coalesce(sum(total),-1) from orders where customer=c.boss having count(*)<>9) from customers c
select c.id, exists(select count(*) from orders where customer=c.id) from customers c
select id from customers c where exists(select 1 from orders where customer=c.id offset 8)
select id from customers c where exists(select 1 from orders where customer=c.id limit 0)
select id from customers c where 0 in (select count(*) from orders where customer=c.id)
select id from customers c where not exists(select 1 from orders where c.id>5)
select id from customers c where boss not in (select customer from orders where false)
select id from customers c where (boss in (select customer from orders where id<5)) is not true
select c.id,o.id from customers c left join orders o on c.id>38 and o.id in (select id from notes where id<c.id)
select c.id,o.id from customers c full join (select * from orders where id<4) o on false
select c.id,o.id from customers c left join orders o on o.customer=c.id where coalesce(o.total,0)=0
select c.id,o.id from customers c left join orders o on o.customer=c.id where concat(o.id,'x')='x'
select c.id,o.id from customers c left join orders o on o.customer=c.id where (o.id>5 and o.id<9) is not false
select c.id,o.id from customers c left join orders o on o.customer=c.id where o.id <> all('{}'::int8[]) and c.id>33
select c.id,o.id from customers c left join orders o on o.customer=c.id where not (o.id>0 and c.id<38)
select * from (select id, row_number() over (order by id desc) r from customers) s where id<4
select * from (select id from customers order by id limit 5) s where id>2
select * from (select id, generate_series(1,id) g from customers) s where g=39
select count(*) from (select generate_series(1,id) from customers) s
select count(distinct r) from (select random() r from customers) s where r=r
select count(*) from (select random() r from customers) s where r<>r
select count(distinct (select random() where c.id>0)) from customers c
select count(distinct (select random() where c.id%2>=0)) from customers c
select count(distinct r) from customers c, lateral (select random()+c.id%2 r) l
select count(*) from customers where random()=random()
with m as (select random() r) select a.r=b.r from m a, m b
select 1 from customers having false
select 1 from customers where false group by ()
select count(*) from customers where false group by 1+1, true::int
select country, count(*) from customers group by rollup(country) having country is null
select coalesce(country,'x'), 5 k, count(*) from customers group by grouping sets ((1),(2),(1,2),(1))
select x, count(*) from (select 1 x from customers) s group by rollup(x)
select x,y, count(*) from (select boss x, boss y from customers) s group by grouping sets (x,y)
select sum(id) filter (where false), array_agg(id) filter (where false), count(null), max(null::int), sum(10/(id-1)) filter (where id>1) from customers
select sum(id*30744573456182586) , avg(id*30744573456182586) from orders
select id*2147483647 from customers
select id/(id-1) from customers where id>1
select id from customers where id<>1 and 10/(id-1)>2
select id, coalesce(id, 1/(id-id)), id=id or 1/(id-id)=1 from customers
select total*total*total*total*total*total*total*total*total*total*total*total*total*total*total*total*total*total*total*total from orders
select total/3, total%7, total*1.000, total+0.001, -total, total::int, total::float8, total::numeric(4,1), round(total,1), round(total,-1), abs(total) from orders
select id, case when id%2=0 then total else 0 end, coalesce(total,0), greatest(total,50), nullif(total,1.250) from orders
select sum(case when id%2=0 then total else 0 end), sum(coalesce(total,0)), sum(total*id), sum(total) filter (where false) from orders group by customer
select id from orders where total=1.251 or total > 124.999 or total in (2.5,3.751)
select id from orders where id < 2.5 or id=7.0 or id = 8.5::float8
select id from orders where id in (1,2,null) or customer not in (1,null)
select id from orders where customer = 5000000000
select id from orders where customer < 5000000000 and id<3
select total from orders where id<3 union all select 1 union all select 2.12345
select id from orders order by id limit null offset 298
select id from orders order by id limit (select 2) offset (select count(*) from notes)
select c.id, l.id from customers c, lateral (select id from orders order by id limit c.id%3) l
select id, nth_value(total,2) over w, last_value(total) over w, lag(total,-1) over w, lag(total,id::int%3,0) over w, percent_rank() over w, array_agg(id) over w from orders window w as (partition by customer order by id rows between 1 following and 3 following)
select id, sum(total) over (order by total range between 1.25 preceding and 0.001 following exclude current row), count(*) over () from orders
select id, string_agg(name,',') over (order by id rows between unbounded preceding and 2 preceding) from customers
select name from customers where name like 'A_%' escape '' or name not ilike '%E%' or country like 'US' or country like 'DE_'
select country||'|', length(country), country::text, country='US  ', country='US '::text, country in ('US ','DE') from customers
select from customers intersect select from orders
select distinct null, 1 from customers
select * from rows from (generate_series(1,3), unnest(array['a'])) with ordinality
select * from notes natural full join (select 3.0 id) s
select * from customers c where row(c.*) is not null
select (select array_agg(c.id+o.id order by o.id) from orders o where o.id<3) from customers c
select id from customers c where id = any(array(select customer from orders where id<c.id))
select id from customers c where (boss,id) > all (select customer,id from orders where id<3)
select id from customers c where (boss,id) = (select id/3,id from orders where id=7)
select * from (values (1,'a'),(2.5,null)) v, lateral (values (column1),(column1+1)) w(z)
-- Catalogs
select table_name, column_name, ordinal_position, data_type, udt_name, is_nullable, column_default, character_maximum_length, numeric_precision, numeric_scale from information_schema.columns where table_schema = 'public'
select table_name, table_type from information_schema.tables where table_schema = 'public'
-- What another dialect reads in another way
select name from customers where name similar to 'AC_%' and email ~ 'mail'
select id from customers where array_length(tags, 1) is null
select '3'::jsonb || '4'::jsonb, -2^2, 7 / 2
select customer from orders except all select id from customers
select name from customers where name >= 'M' order by name
-- Time zones
select to_char(created_at, 'YYYY-MM'), sum(total) from orders group by 1 order by 1
select id, created_at at time zone 'Asia/Kolkata' from orders
set TimeZone = 'Australia/Lord_Howe'
select created_at, to_char(created_at, 'Dy DD Mon HH24:MI TZ OF'), created_at::date, date_trunc('week', created_at), created_at + '6 months' from orders
select id from orders where created_at >= '2024-04-07' and created_at < date '2024-04-12'
select * from visits where day >= timestamptz '2024-03-09 13:00Z' and day < timestamptz '2024-03-10 13:00Z'
select count(*) from only visits
select x, (select count(*) from orders o where o.id % 7 = x) from (values (5), (1), (9), (3)) v(x) order by x
select x, exists (select from orders o where o.id % 7 = x) from (values (5), (1), (9), (3)) v(x) order by x desc limit 3
select * from (values (1), (2)) l(a) full join (values (1), (2), (3)) r(b) on a = b and a = 1 order by 1, 2
select unnest(a) + 1, count(*) from (values (array[1, 2]), (array[2])) v(a) group by unnest(a) order by 1
select x is not null from (values (1)) v(x) group by grouping sets (x, x is null) order by 1
select a, percentile_disc(a / 10.0) within group (order by b), rank(a) within group (order by b) from (values (1, 1), (2, 5)) v(a, b) group by rollup (a) order by 1
select a, case when a <> 0 then (select count(*) from orders where id = 10 / a) end from (values (1), (0)) v(a) order by 1
select x, (select sum(10 / (id % 5)) from orders where id % 5 = x) from (values (1), (2)) v(x) order by 1
select case when b <> 0 then r end from (select a / b r, b from (values (1, 0), (4, 2)) v(a, b)) s order by 1
select count(*) from orders where (id, id % 3) not in (select id + 1, nullif(id % 4, 0) from orders)
select distinct on (a) a, generate_series(1, 2) from (values (1), (1), (2)) v(a) order by a
select sum(s), max(m) from (select sum(id) over (order by id rows between current row and unbounded following) s, max(id % 97) over (order by id rows between 40 preceding and 3 following) m from events) w
select x, s.total from (values (1), (2), (-1)) v(x) left join lateral (select o.id + x as total from orders o where o.id = x) s on true order by 1
with recursive walk(n) as (select 1 union all select n % 3 + 1 from walk) cycle n set is_back using path select * from walk
with recursive walk(n) as (select 1 union all select n * 2 + k from walk, (values (0), (1)) v(k) where n < 4) search depth first by n set way select * from walk order by way
with recursive walk(n) as (select 1 union all select n * 2 + k from walk, (values (0), (1)) v(k) where n < 4) search breadth first by n set way select * from walk order by way
select (select count(distinct r) from (select (with c as (select random() r where x > 0) select r from c) from (values (1), (1), (1)) v(x)) s)

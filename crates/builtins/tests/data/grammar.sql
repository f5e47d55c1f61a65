-- Precedence
select -2^2, 2^3^2, - 2 * 3, 2 + 3 * 4 % 5, 10 - 2 - 3, @ -5 + 2, 2 * @ 3 - 7, 1 << 2 + 1, 6 & 3 | 8, ~ 1 + 1
select not true and false, not (true and false), true or true and false, not 1 = 2, true = not false and false
select 1 is distinct from 2 and false, 1 = 1 is true, 1 isnull, 1 notnull, null is null is null, 1 < 2 is not unknown
select 1 between 0 and 2 and false, 1 + 1 between 1 and 1 + 1, 2 not between symmetric 3 and 1, true between 1 < 2 and true
select 'a' || 'b' like 'a' || '%', 'a%' like 'a!%' escape '!', 'A' not ilike 'a', 'ab' similar to '(a|b)+', 'a' like 'a' = true
select 1 in (1, 2) in (true), 1 = any (array[1]) = true, 'ab' like any (array['a%']), 'ab' not like all ('{x,y}')
select 1 operator(pg_catalog.+) 2 * 3, 2 operator(*) 3 + 4, operator(pg_catalog.-) 1 + 2, 1=-1, 1<-1, 2*-3, 1 != 2
select timestamp '2020-01-01' at time zone 'UTC' at time zone 'Asia/Tokyo' + interval '1 day', 'a' || 'b' collate "C"
select -1::text
select 1 = 1 = true
select 1 < 2 < 3
select 'a' like 'a' like 'a'
select 1 is distinct from 2 is null
select 1 between 0 and 2 between true and true
select 1 +
select (1
select 1)
select 1 2
select from where
-- Numbers
select 2147483647, 2147483648, -2147483648, -2147483649, 9223372036854775807, 9223372036854775808, -9223372036854775808, - -1, -(2147483648)
select 0x1F, 0o17, 0b101, 0X_ff, 1_000_000, 1_0.0_1, 1e3, 1.e-2, .5, 5., 1e1_0, 0xFFFFFFFF, -0x80000000, 0xFFFFFFFFFFFFFFFFF, 007
select 1x
select 0x
select 0b12
select 1__0
select 1_
select 1e+
select 1._5
select $1x
-- Strings and names
select 'it''s', E'a\tb\\\'\101\x41\u00e9\U0001F600\q', E'\ud83d\ude00', $$a'b$$, $x$ $$ $x$, N'ab ', B'0101', X'aF', ''
select U&'d\0061t\+000061\\', U&'d!0061!!' uescape '!', 1 as U&"\0061b", 2 as "A ""b""", 3 as ÄB, 4 as a$1
select 1 /* a /* nested */ comment */ + /**/ 2, 3 +/* c */4, 5 -- rest
select 1 as a234567890123456789012345678901234567890123456789012345678901234567890, 2 as "éééééééééééééééééééééééééééééééééé"
select E'\xff'
select E'\0'
select E'\u12'
select E'\ud83d'
select U&'\12'
select U&'a' uescape '+'
select 'a' 'b'
select 1 as ""
select B'2'
select 1 name, 2 select, 3 and, 4 is, 5 "from", 6 as from, 7 between, 8 collate, 9 not
select 1 year
select "int", "time", "values", "row" from (values (1, 2, 3, 4)) v (int, time, values, row) where int < time and (values) < row
-- Names of types
select 1::int, 1::smallint, 1::bigint, 1::real, 1::float, 1::float(24), 1::float(25), 1::double precision, 1::dec(5, 2), 1::numeric(3), 1::boolean
select 'abc'::char, char 'abc', 'abc'::character varying(2), national character(2) 'abc', 'abc'::"char", 5::bit, bit '101', bit varying(2) '101'
select time(1) with time zone '01:02:03.45+02', timestamp(0) without time zone '2020-01-01 00:00:00.6', pg_catalog.date '2020-01-02', "numeric"(4, 1) '1.25'
select interval '1' year, interval '1-2' year to month, interval '1 2:03:04.567' day to second(1), interval(1) '1.26 s', '90'::interval minute, interval '1:30' minute to second
select '{1}'::int[], '{1}'::int array, '{{1}}'::int[3][3], '{abc}'::varchar(2) array[4], array[1.26]::numeric(2, 1)[], cast(array[] as text[])
select 1::nothing
select 1::nowhere.int4
select 1::int4(3)
select 1::float(54)
select 'a'::varchar(0)
select 1::numeric(1001)
select 1::numeric(1 + 1)
select true::date
-- Names of columns
select 1::text, 1::text::int, abs(1)::text, (select 1 as a), (select 1)::text, exists (select), array(select 1), array[1], row(1), (1, 2), true
select case when true then 1 end, case when true then 1 else abs(1) end, (case when true then 1 end)::text, coalesce(1), nullif(1, 2), least(1), (array[1])[1], (row(1)).f1
select trim(' a'), trim(leading from ' a'), trim(trailing 'x' from 'ax'), trim(both 'x' from 'xax'), trim('xa', 'x'), position('b' in 'ab'), extract(year from date '2020-01-01')
select substring('abcd' from 2 for 2), substring('abcd' for 2), substring('abcd' for 2 from 3), substring('abcd', 3), substring('abc' similar 'a#"b#"c' escape '#'), overlay('abc' placing 'x' from 2 for 2)
select normalize('a', nfkd), 'a' is not nfc normalized, (date '2020-01-01', date '2020-02-01') overlaps (date '2020-01-15', interval '1 day'), treat(1.5 as int4)
-- Resolution
select 1 + 1.0, 1 + 1::int8, 1::int2 + 1::real, '1' + 1, 'a' || 1, 'a' || 'b', array[1] || 2, array[1] || 2.5, '{1}' || array[2], 2 ^ 2, |/ 4, '1' = '1'
select round(4, 2), round('4.5'), substr('abc'::varchar, 2), length('a'::name), int4('1'), text(1), float8(1), "varchar"('a'::text), (1).abs, ('a'::text).upper.length
select concat(1, 'a', null), concat(variadic array[1, 2]), jsonb_extract_path('{"a":{"b":1}}', 'a', 'b'), jsonb_extract_path('{"a":1}', variadic '{a}'), num_nulls(1, null)
select make_interval(days => 2), make_interval(1, secs := 3), make_interval(), jsonb_set('[1]', '{0}', '2'), make_date(day => 3, year => 2020, month => 2)
select array_append('{1}', 2), array_append(null, 'a'), array_cat(array[1], array[2::int8]), int4range(1, 5) @> 2, lower(multirange(numrange(1, 2))), array_position(array[1.5], 1)
select coalesce(1, 2.5), coalesce(null, null), greatest(1, 2::int8, '3'), case when false then 'a'::varchar else 'b'::char end, array[1, 2.5], array['a', null], nullif(1, 2.5)
select case 1 when 1.0 then 'a' end, case 'a' when 'a' then 1 end, array[[1], [2.5]], array[array[1], '{2}'], 1 in (1.0, '2'), 1 not in (2, null), 'a' in ('a')
select 1::information_schema.cardinal_number + 1, coalesce(1::information_schema.cardinal_number, 2), 'YES'::information_schema.yes_or_no = 'YES'
select '1' + '1'
select 1 + true
select - 'a'::text
select nothing(1)
select abs(1, 2)
select nowhere.abs(1)
select a.b.c.d(1)
select to_char('1', '9')
select array_length('{1}', 1)
select array_append(array[1], 'a'::text)
select make_interval(days => 1, 2)
select make_interval(days => 1, days => 2)
select make_interval(1, years => 2)
select concat(variadic 1)
select coalesce(1, true)
select coalesce(1, 'a')
select coalesce(date '2020-01-01', time '01:00')
select case when 1 then 2 end
select 1 and true
select array[]
select 1 = any (1)
select 1 + any (array[1])
select 1 collate "C"
select 'a' collate nothing
select default
-- Rows and subscripts
select (1, 2) < (1, 3), (1, null) = (2, 2), (1, 2) <> (1, 2.0), row(1) >= row(1), (1, 2) in ((1, 2), (3, 4)), (1, null) is distinct from (1, null), (1, null) is null, row() is not null
select (row(1, 'a'::text)).*, f2(row(1, 2)), (pg_options_to_table('{a=b}')).option_value
select (array[1, 2, 3])[2], (array[1, 2, 3])[2:], (array[1, 2, 3])[:1.6], (array[[1, 2], [3, 4]])[2][1:1], ('{"a":[5]}'::jsonb)['a'][0], ('1 2'::int2vector)[0], (point '(1,2)')[1]
select (1, 2) = (1, 2, 3)
select row() = row()
select (1, 2) + (1, 2)
select (row(1)).f2
select (1).nothing
select (1).*
select (1)[1]
select (array[1])[true]
select ('{}'::jsonb)[1:2]
select ('{}'::jsonb)[1.5]
-- Scopes
select a, v.b, v.*, v, (v).a, b(v), row(v.*, 3) from (values (1, 'x')) v (a, b)
select * from generate_series(1, 2)
select g, g.g from generate_series(1, 2) g
select * from json_each('{"a":1}') e (k)
select * from json_to_record('{"a":1}') as (a int, b text)
select *
select nothing
select v.a
select v.c from (values (1)) v (a)
select a from (values (1, 2)) v (a, a)
select * from (values (1)) v (a, b)
select * from (values (1)) v, (values (1)) v
select * from (values (1)) v (a), (select a) w
select * from (values (1)) v (a) right join lateral (select a) w on true
select v.a from ((values (1)) v (a) cross join (values (1)) w (b)) j
select * from (values (1)) v (a) join (values (1)) w (b) using (a)
select * from (values (1)) v (a) join (values (true)) w (a) using (a)
select * from nothing
select * from json_to_record('{}')
select * from abs(1) as (a int)
select * from json_each('{}') as (a text, b json)
select * from abs(generate_series(1, 2))
values (1), (1, 2)
values (1), (true)
select (select 1, 2)
select 1 in (select 1, 2)
-- Clauses
select 1 order by 2
select 1 order by 'a'
select 1 as a, 2 as a order by a
select point '(1,2)' order by 1
select 1 order by 1 using =
select distinct '1'::json
select distinct a from (values (1, 2)) v (a, b) order by b
select distinct on (a) a from (values (1, 2)) v (a, b) order by b
select a from (values (1)) v (a) limit a
select 1 limit true
select 1 limit 1, 2
select 1 fetch first row with ties
(select 1 limit 1) limit 1
select 1 union select 1, 2
select 1 union select true
select 1 union select 'a'
select null union select null union select 1
select 1 as a union select 2 order by a + 1
select '1'::json union select '1'
-- Aggregates, windows and sets
select a, count(*) from (values (1)) v (a)
select b from (values (1, 2)) v (a, b) group by a
select a + 2 from (values (1)) v (a) group by a + 1
select (select b) from (values (1, 2)) v (a, b) group by a
select grouping(b) from (values (1, 2)) v (a, b) group by rollup (a)
select count(*) group by 1
select 1 where count(*) > 0
select 1 from (values (1)) v (a) where (select sum(a)) > 0
select sum(count(*))
select sum(rank() over ())
select sum(generate_series(1, 2))
select count()
select abs(distinct 1)
select abs(1) over ()
select sum(1) within group (order by 1)
select percentile_cont(0.5, 0.5)
select rank(1, 2) within group (order by 1)
select array_agg(distinct a order by b) from (values (1, 2)) v (a, b)
select rank()
select rank() over w
select 1 where rank() over () = 1
select sum(rank() over ()) over ()
select count(distinct 1) over ()
select rank() over (order by rank() over ())
select 1 window w as (), w as ()
select rank() over (w order by 1) window w as (order by 2)
select rank() over (rows unbounded following)
select rank() over (rows between current row and 1 preceding)
select rank() over (groups 1 preceding)
select rank() over (range 1 preceding)
select rank() over (order by 'a'::text range 1 preceding)
select 1 where generate_series(1, 2) = 1
select coalesce(generate_series(1, 2))
select case when true then generate_series(1, 2) end
values (generate_series(1, 2))
-- WITH
with a as (select 1), a as (select 2) select 1
with a (x, y) as (select 1) select 1
with a as (select * from b), b as (select 1) select 1
with recursive a as (select * from a) select 1
with recursive a as (select * from a union select 1) select 1
with recursive a (n) as (select 1 union select a.n from a, a b) select 1
with recursive a (n) as (select 1 union select (select n from a)) select 1
with recursive a (n) as (select 1 union select n from (select 1) b left join a on true) select 1
with recursive a (n) as (select 1 union select max(n) from a) select 1
with recursive a (n) as (select 1 union select n + 0.5 from a) select 1
with recursive a (n) as (select 1 union select n from a limit 1) select 1
with recursive a as (select 1 union select * from b), b as (select 1 union select * from a) select 1
with a (n) as (select 1) search depth first by n set s select 1
with recursive a (n) as (select 1 union select n from a) cycle m set c using p select 1
-- SQL/JSON
select json_object('a': 1, 'b' value '[1]' format json), json_object('{a,1}'), json_object(returning jsonb), json_array(1, null, '2'::jsonb), json('1'), json_scalar('a'), json_serialize('1'), '1' is not json array
select json_exists('[1]', '$[0]'), json_value('[1]', '$[$i]' passing 1 as i returning int default 7 on empty), json_query('[1]', '$[*]' with wrapper)
select json_object('a': 1 format json)
select json_array(select 1, 2)
select json_serialize('1' returning int)
select 1 is json
select json_value('1', '$' empty on error)
select json_query('1', '$' with wrapper omit quotes)
select json_value('1', 1)
select * from json_table('1', '$' columns (a int, a int))

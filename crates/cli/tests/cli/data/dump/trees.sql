-- Every node of a stored tree.
select current_setting('server_version_num')::int / 10000 as major \gset
select :major >= 15 as from15, :major >= 16 as from16, :major >= 17 as from17, :major >= 18 as from18 \gset
create extension citext;
create type pair as (x int, y text[]);
create domain small as int check (value between 1 and 9 and value <> 5);
create table t (id int primary key, n numeric(8, 2), s varchar(9), c citext, a int[], p pair, d timestamptz, j jsonb, x xml, b bool, ps pair[]);
create table u (id bigint, gone int, s text, c citext);
create table child () inherits (u);
create function outs(a int, b int default 2, out one int, out text) language sql as 'select 1, null';

create table w (gone int, id int, s text); create view over_dropped as select k, m from w x (g, k, m); alter table w drop gone;
create view constants as select 1 a, -1 b, 1.50 c, 1e30 d, 3000000000 e, 1.5::float4 f, 'it''s \' g, null::date h, true i, B'101' j, '{1,null}'::int[] k,
    '1'::interval year l, 'ab'::char(3) m, '(1,{a})'::pair n, 't'::regclass o, '\x00'::bytea p, '[1,2)'::int4range q, 'NaN'::numeric r, 'c'::"char" s, '1'::bit t;
create view operations as select id + n * -id - -(4::int) a, s || c b, c is distinct from 'x' c, nullif(c, 'y') d, s in ('a', 'b') e, id <> all (a) f, id between 1 and 2 and not b or b g,
    b is not true h, p is null i, p is not distinct from null j, (id, s) < (1, 'z') k, coalesce(id, n) l, greatest(id, 2.5) m, s collate "C" n, s similar to 'a' o,
    case c when 'a' then 1 else 2.5 end p, case when b then s end q, a[1] r, a[id:][:id] s, (p).y[1] t, j['k'] u, row(1, null)::pair v, array[]::int[] w,
    array[[id], [2]] x, a::text[] y, id::small z, id::text::varchar(2) aa, id = any ((select a)::int[]) ab, t ac, t.ctid ad, (array[s]::varchar[])::text[] ae from t;
create view calls as select outs(b => 1, a => id)::text a, (outs(1)).column2 b, concat(variadic a) c, d at time zone 'UTC' d, extract(year from d) e, (d, d) overlaps (d, d) f,
    substring(s from 2 for 1) g, trim(leading 'x' from s) h, position('a' in s) i, overlay(s placing 'b' from 1) j, normalize(s, nfkd) k, s is nfc normalized l,
    collation for (s) m, current_timestamp(2) n, current_user o, localtime p, "left"(s, 1) q from t;
create view groups as select id, count(*) filter (where b), string_agg(distinct s, ',' order by s desc), percentile_cont(0.5) within group (order by n), grouping(id, b),
    (select max(u.id) from u where u.id = t.id + 1) from t group by distinct grouping sets ((), rollup (id, (b, s)), cube (id + 1)) having sum(n) > 1 order by 2 using >, max(d) nulls first;
create view windows as select distinct on (id % 2) rank() over w, sum(n) over (w rows between 1 preceding and unbounded following exclude ties),
    count(*) filter (where b) over (order by d range between interval '1 day' preceding and current row), lag(id) over (order by id groups 2 preceding)
    from t window w as (partition by s order by c desc) order by id % 2 offset 1 fetch first 2 rows with ties;
create view subqueries as select exists (select) a, array(select id from u) b, (id, c) in (select id, c from u) c, id > all (select id from t) d, (id, n) <= (select 1, 2) e
    from t where id in (select t.id from u) limit all for no key update of t skip locked;
create view sets (one) as (select id from t order by 1 limit 2) union all (select 1 except select id from u) intersect values (3) order by 1;
create view listed (a, b) as values (1, 'a'), (2.5, null) order by 1;
create view recursion as with recursive walk (n, m) as (select 1, 2 union all select n + 1, m from walk) search breadth first by n set place cycle n, m set seen to 'y' default 'n' using way,
    kept as materialized (select row(1, 'a') r) select n, seen, (r).f1 from walk w, kept;
create view sources as select f.one, g, r.k, r.z, o, l.id from only u tablesample system (5) repeatable (1), outs(1) f, generate_series(1, 2) g, jsonb_to_record('{}') as e(k int, l text collate "C"),
    rows from (unnest('{1}'::int[]), jsonb_to_record('{}') as (z int)) with ordinality r(k, z, o), lateral (select u.id, e.k as k2) l, cast(1 as bigint) c, coalesce(1) d;
create view joins as select id, t.s, c, j.k, j.q from t full join u using (id, c),
    (u u2 (k, g, q) left join child on true cross join (select 1 as one) x) j (k, g, q, c2, k2, g2, s2, c3);
create view natural_join as select both_ids.id, x.s from (select id, s from u) x natural left join child join t using (id) as both_ids;
create view parents as select child::u, (select count(*) from child inner_one where inner_one.s = child.s) from child;
create view documents as select xmlelement(name "a b", xmlattributes(id as n), s, xmlforest(n as "_x")) a, xmlconcat(x, x) b, xmlparse(content s preserve whitespace) c,
    xmlpi(name p, s) d, xmlroot(x, version no value, standalone yes) e, xmlserialize(document x as varchar(9)) f, x is document g, xmlexists('/a' passing x) h, r.*
    from t, xmltable(xmlnamespaces('u' as n), '/n:a' passing x columns place for ordinality, v int path '@v' default 1 not null) r;

create rule changes as on update to u where new.id <> old.id do also (
    insert into t (id, a[1], p.x, ps[1].y[2]) values (new.id, 1, 2, 'a'), (2, 3, 4, 'b');
    update t mine set (n, s) = (select 1, old.s), a[1:2] = '{1,2}', b = default from child where mine.id = child.id;
    delete from only t using child c where t.id = new.id);
create function writes(k int, text) returns setof int language sql begin atomic
    insert into t default values;
    with gone as (delete from child returning *) insert into t as mine (id, s) overriding system value select id, $2 from gone
        on conflict (id) where b do update set s = excluded.s || mine.s where mine.id = k;
    insert into t (id) values (k) on conflict on constraint t_pkey do nothing returning case when k > 1 then id end;
end;
create function twice_over() returns void language sql begin atomic
    with first as (insert into t (id) values (1) on conflict (id) do update set n = excluded.n) insert into t (id) values (2) on conflict (id) do update set n = excluded.n;
end;
create view framed as select rank() over ("rows" order by id) from t window "rows" as ();
create function nothing() returns void language sql begin atomic end;

\if :from15
create procedure merges() language sql begin atomic
    merge into t using u on t.id = u.id when matched and u.s > '' then update set s = u.s when matched then delete when not matched then insert (id) values (u.id);
end;
\endif
\if :from16
create view constructors as select json_object('a' : id, s : j absent on null with unique keys returning jsonb) a, json_array(id, s format json null on null) b,
    json_array(select id from u) c, s is json object with unique keys d, json_objectagg(s : id) over () e, (select json_arrayagg(id order by id returning text) from u) f, system_user g from t;
\endif
\if :from17
create view paths as select json_exists(j, '$.a' passing id as n false on error) a, json_value(j, '$.a' returning int default 1 on empty) b, json_query(s, '$' with conditional wrapper) c,
    json(s) d, json_scalar(id) e, json_serialize(j returning bytea) f, d at local g, r.*
    from t, json_table(j, '$[*]' as top columns (place for ordinality, v int path '$.v', w text format json omit quotes, there bool exists, nested '$.k[*]' columns (k int[]), nested '$.l' columns (l text)) error on error) r;
create function merged() returns setof text language sql begin atomic
    merge into t using u on false when not matched by source then do nothing returning merge_action();
end;
\endif
\if :from18
create function before() returns int language sql begin atomic update t set id = 1 returning with (old as was) was.id + new.id; end;
\endif

-- The views must go on meaning the same.
alter table u add n int, add one int; alter table u rename c to renamed; alter table t rename s to renamed_too;
alter table child rename to inner_one; alter view operations rename a to first;

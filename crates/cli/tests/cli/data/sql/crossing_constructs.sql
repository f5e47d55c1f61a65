-- $X and $Y are tables (id, a, b) of one type, and $Z one of a related type. $V and $W are values,
-- $T is the type and $U any other. same(...) is what equal values have in common.
select id, a, b, a = b, a <> b, a < b, a <= b, a > b, a >= b, a is distinct from b, a is null, a is not null from $X x
select id from $X x where a $OP $V
select id from $X x where $V $OP a or b = $W
select id from $X x where a = $V
select id from $X x where a $NOT between $V and $W
select id from $X x where a between symmetric $V and $W and b is not null
select id from $X x where not (a $OP b)
select id from $X x where a $NOT in ($V, $W)
select id, a $NOT in ($V, b, null), a in ($V, $W, $V, $W) from $X x
select id from $X x where a $OP $ANY (array[$V::$T, $W::$T])
select id, (a, id) $OP (b, 9), (a, b) is not distinct from ($V, $W), row(a, b) is null from $X x
select id, a::text, a::text::$T = a, to_jsonb(a), row(a, b), format('%L', a) from $X x
select id, a::$U from $X x where id % 7 = $N
select id, case a when $V then 1 when b then 2 else 3 end, case when a $OP b then a else $W end from $X x
select id, coalesce(a, b, $V), nullif(a, b), same(greatest(a, b)), same(least(a, b, $V)) from $X x
select id, case when x.id % 2 = 0 then x.a else z.b end, coalesce(x.a, z.a) from $X x join $Z z using (id)
select id from $X x where a $NOT in (select b from $Y y where id % 5 = $N)
select id from $X x where a $NOT in (select b from $Z z where b is not null and id % 3 = 0)
select id, a $NOT in (select b from $Y y where id % 7 = $N) from $X x
select id from $X x where (a, b) $NOT in (select b, a from $Y y where id % 3 = 1)
select id, a $OP $ANY (select b from $Z z where id % 7 = $N) from $X x
select id from $X x where a $NOT in (select b from $Y y where y.id between x.id and x.id + 3)
select id from $X x where $NOT exists (select from $Z z where z.b = x.a and z.id <> x.id)
select id from $X x where $NOT exists (select from $Y y where y.a $OP x.b and y.id < 6)
select id, (select count(*) from $Y y where y.a = x.a), (select max(y.id) from $Y y where y.b $OP x.a) from $X x
select id, (select x.a from $Y y where y.id = 1), (select y.id from $Y y where y.a >= x.b order by y.a, y.id limit 1) from $X x
select same(a) from (select a from $X x $SET select b from $Y y where id % 3 = 0) s
select count(*) from (select a, id % 2 from $X x $SET select b, id % 3 from $Z z) s
select a from $X x union all select b from $Z z union all select null
select x.id, y.id, y.a from $X x $JOIN $Y y on x.a = y.b and y.id % 2 = 0
select x.id, z.id from $X x $JOIN $Z z on x.a = z.a
select x.id, z.id from (select * from $X x where id = 1 + $N) x join $Z z on x.b = z.a
select x.id, y.id from $X x $JOIN $Y y on x.a = y.a and x.b = y.b
select x.id, y.id from $X x left join $Y y on x.a is not distinct from y.b
select x.id, z.id from $X x left join $Z z on x.a $OP z.b and z.id < 5
select x.id, y.id, same(a) from $X x $JOIN $Y y using (a)
select x.id, y.id, y.a from $X x join $Y y on x.a = y.a where x.a = $V
select x.id, l.id from $X x left join lateral (select id from $Y y where y.a $OP x.a order by y.a $ORDER, id limit 2) l on true
select same(a), count(*), min(id) from $X x group by a
select count(*), sum(id), grouping(a, b) from $X x group by cube (a, b)
select array_agg(id order by id) from $X x group by a, b having a $OP $V
select same(a) from (select distinct a from $X x) s
select distinct on (a) id, a from $X x order by a $ORDER, id desc
select id % 3, count(a), count(distinct a), count(distinct b), count(distinct (a, b)) from $X x group by 1
select same(min(a)), same(max(b)) from $X x
select id % 5, same(min(a)), same(max(a) filter (where a <> $V)) from $X x group by 1
select id % 7, sum(a), avg(a) from $X x group by 1
select sum(a), count(*) from $X x where a $OP $V and id < 4
select array_agg(id order by a $ORDER, id), json_agg(a order by id), string_agg(a::text, ',' order by b, id) from $X x
select id % 2, array_agg(a order by id) from $X x group by 1
select same(percentile_disc(0.4) within group (order by a)), rank($V) within group (order by a $ORDER) from $X x
select id, a from $X x order by a $ORDER, id
select id from $X x order by a $ORDER, b $ORDER, id limit 5 offset $N
select same(a) from $X x order by x.a $ORDER limit 1 + $N
select count(*) from (select from $X x order by a $ORDER fetch first 4 rows with ties) s
select id, rank() over w, dense_rank() over w, cume_dist() over w, count(*) over w from $X x window w as (order by a $ORDER)
select id, row_number() over w, lag(b) over w, lead(b, 2, a) over w, first_value(b) over w from $X x window w as (partition by a order by id)
select id, sum(id) over (order by a $ORDER groups between 1 preceding and 1 following exclude ties) from $X x
select id, same(max(a) over (order by id rows between 2 preceding and current row)) from $X x
select id, sum(a) over (order by id rows between 1 preceding and current row) from $X x
select id, count(*) over (order by a $ORDER range between $OFFSET preceding and $OFFSET following) from $X x
with recursive r(v) as (select a from $X x where id < 3 union select y.b from r join $Y y on y.a = r.v) select same(v) from r
with m as materialized (select * from $X x) select p.id, q.a from m p join m q on p.a = q.b

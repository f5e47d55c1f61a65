-- Input and output
select '{}'::int[], ' { 1 , 2 } '::int[], '{{1,2},{3,NULL}}'::int[], '[0:1][-1:0]={{1,2},{3,4}}'::int[], '[2] = {7,8}'::int[], '{{},{}}'::int[]
select '{a b , " c ","",null,"null",nu\ll,x\ ,"q\"\\", é }'::text[], '{"{",",","}"}'::text[], '{abc}'::varchar(3)[], '{1.25}'::numeric(3,1)[]
select '{(1,2),(0,0);(3,3),(2,2)}'::box[], '{"(1,\"a b\")",NULL}'::pair[], '{ok,sad}'::mood[], '{1,2}'::positive[]
select '{0}'::positive[]
select '{1,}'::int[]
select '{,1}'::int[]
select '{1} x'::int[]
select '{{1},2}'::int[]
select '{1,{2}}'::int[]
select '{{1},{2,3}}'::int[]
select '{{},{1}}'::int[]
select '{{{}},{}}'::int[]
select '{"a"b}'::text[]
select '{a"b"}'::text[]
select '{a'::text[]
select '[1:3]={1,2}'::int[]
select '[1:1]={{1}}'::int[]
select '[1:1][1:1]={1}'::int[]
select '[2:1]={}'::int[]
select '[1:]={1}'::int[]
select '[2147483647:2147483647]={1}'::int[]
select '[99999999999]={1}'::int[]
select '{{{{{{{1}}}}}}}'::int[]
select array_send('[0:1]={1,NULL}'::int[]), array_send('{}'::text[]), array_send('{{a},{bc}}'::text[])
select ' 1  2 '::int2vector, ''::oidvector, '23 25'::oidvector::oid[], ('5 6'::int2vector)[0], int2vectorsend('1 2'), oidvectorsend('')
select array_length(''::oidvector, 1), array_upper(''::oidvector, 1), array_dims(''::int2vector), cardinality(''::oidvector)
select '1 x'::int2vector
-- Subscripts
select a[0][2], a[1][3], a[2][2], a[1], a[0:0], a[:][3:], a[1:9][:2], a[5:6], a[1:0], a[:][:][:], a[1][2:3] from (values ('[0:1][2:4]={{1,2,3},{4,5,6}}'::int[]), ('{}'), ('{7,8}'), (null)) v(a)
select array_ndims(a), array_dims(a), array_lower(a, 1), array_upper(a, 2), array_length(a, 1), array_length(a, 0), cardinality(a) from (values ('[0:1][2:4]={{1,2,3},{4,5,6}}'::int[]), ('{}'), ('{7}')) v(a)
select unnest('{{1,NULL},{3,4}}'::int[]), generate_subscripts('[3:4]={1,2}'::int[], 1), generate_subscripts('{{1,2,3}}'::int[], 2, true), generate_subscripts('{1}'::int[], 2)
-- Making arrays
select a || 9, 9 || a, a || a, a || null::int[], array_append(a, null), array_cat('{}', a) from (values ('[0:1]={1,2}'::int[]), ('{}'), (null)) v(a)
select '{{1,2}}'::int[] || '{3,4}'::int[], '{3,4}'::int[] || '[5:5][1:2]={{1,2}}'::int[], '{{1}}'::int[] || '{{2},{3}}'::int[]
select '{{1,2}}'::int[] || '{3}'::int[]
select '{{1}}'::int[] || 2
select array_prepend(1, '[-2147483648:-2147483648]={1}'::int[])
select array_append('[2147483646:2147483646]={1}'::int[], 1)
select array_fill(7, '{2,2}'), array_fill(null::text, '{2}', '{-1}'), array_fill(1, '{0}'), array_fill(1, '{}')
select array_fill(1, null)
select array_fill(1, '{1,NULL}')
select array_fill(1, '{-1}')
select array_fill(1, '{1}', '{1,2}')
select array_fill(1, '{100000,100000}')
select trim_array('[3:5]={1,2,3}'::int[], 1), trim_array('[1:2][0:0]={{1},{2}}'::int[], 1), trim_array('{1}'::int[], 1), trim_array('{}'::int[], 0)
select trim_array('{1}'::int[], 2)
select array_reverse(a), array_sort(a), array_sort(a, true), array_sort(a, true, false), array_sort(a, false, true), array_sort(array_shuffle(a)), array_dims(array_sample(a, 2)) from (values ('[0:3]={3,NULL,1,2}'::int[]), ('{{2,1},{1,NULL},{1,5}}')) v(a)
select array_sample('{1}'::int[], 2)
select array_to_string(a, ', '), array_to_string(a, '', '*'), array_to_string(a, null), array_to_string(a, '-', null) from (values ('{{NULL,t},{f,NULL}}'::bool[]), ('{}'), (null)) v(a)
-- Searching
select a @> b, a <@ b, a && b, btarraycmp(a, b) from (values ('{1,2.0}'::numeric[], '{{2},{2.00}}'::numeric[]), ('{NULL}', '{NULL}'), ('{}', '{}'), ('{1}', '{1,3}')) v(a, b)
select array_position(a, x), array_position(a, x, 2), array_positions(a, x), array_remove(a, x), array_replace(a, x, 'z') from (values ('[0:3]={a,NULL,a,b}'::text[], 'a'), ('{a,NULL}', null), ('{}', 'a'), (null, 'a'), ('{a}', 'a')) v(a, x)
select array_position('{{1}}'::int[], 1)
select array_position('{1}'::int[], 1, null)
select array_remove('{{1}}'::int[], 1)
select width_bucket(x, '{1,3,NaN}'::float8[]), width_bucket(x::text, '{1,2}'::text[]), width_bucket(x, '{}') from (values (0::float8), (3), ('NaN')) v(x)
select width_bucket(1, '{1,NULL}'::int[])
select width_bucket(1, '{{1}}'::int[])
-- Aggregates
select array_agg(x), array_agg(array[x, 1]), array_agg(x) filter (where false), array_agg(row(x, 'a')) from (values (1), (null), (3)) v(x)
select array_agg(x order by x desc) from (values (1), (null), (3)) v(x)
select array_agg(x) from (values ('{1}'::int[]), ('{1,2}')) v(x)
select array_agg('{}'::int[])
select array_agg(null::int[])
select percentile_disc(0.5) within group (order by x), percentile_disc('{{0,1},{NULL,0.3}}'::float8[]) within group (order by x desc), percentile_cont(0.3) within group (order by x), percentile_cont('{0,0.9}'::float8[]) within group (order by x * interval '1 day'), mode() within group (order by x), mode() within group (order by x desc) from (values (5), (1), (null), (null), (null), (5), (1), (8)) v(x)
select percentile_cont(0.5) within group (order by x), percentile_disc('{2}'::float8[]) within group (order by x), mode() within group (order by x), rank(1) within group (order by x), percent_rank(1) within group (order by x), cume_dist(1) within group (order by x) from generate_series(1, 0) x
select percentile_cont(1.5) within group (order by 1)
select rank(5) within group (order by x), dense_rank(5) within group (order by x nulls first), percent_rank(5) within group (order by x desc), cume_dist(5, 'a') within group (order by x, y), rank(null) within group (order by x) from (values (5, 'b'), (1, 'a'), (null, 'a'), (5, 'a'), (1, 'c'), (8, 'a')) v(x, y)

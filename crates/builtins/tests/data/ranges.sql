-- Input and output
select ' EMPTY '::int4range, '(1,5]'::int4range, '(1,2)'::int8range, '[,]'::numrange, '[1.0,1.00]'::numrange, '[1,1)'::numrange, '["1",\2)'::numrange, '(-infinity,infinity]'::daterange, '(2020-01-01,2020-02-01]'::daterange, '[2020-01-01,)'::tsrange
select '[2,1]'::int4range
select '[1,2,3]'::int4range
select '[1]'::int4range
select '[1,2] x'::int4range
select '[1,2147483647]'::int4range
select '[1,9223372036854775807]'::int8range
select '[2020-01-01,5874897-12-31]'::daterange
select '{}'::int4multirange, ' { [5,6] , empty, (0,2), [2,3) } '::int4multirange, '{[1.0,2),[1.00,2.0],(3,)}'::nummultirange
select '{[1,2),}'::int4multirange
select '{[1,2) [3,4)}'::int4multirange
select '{} x'::int4multirange
select range_send('[1,2)'::int4range), range_send('empty'::int4range), range_send('(,1.5]'::numrange), multirange_send('{[1,2),[4,)}'::int4multirange)
set timezone = 'Asia/Tokyo'
select '[2020-01-01 00:00+00,)'::tstzrange, '{[2020-01-01,2020-01-02]}'::tstzmultirange
-- Constructors
select int4range(1, 3), int4range(null, 3, '[]'), numrange(1, 1, '()'), int4multirange(), multirange(int4range(1, 2)), int4multirange('[4,5)', '[1,4)'), int4multirange(variadic '{}'::int4range[])
select int4range(1, 2, '[[')
select int4range(1, 2, null)
select int4multirange('[1,2)', null)
select int4multirange(variadic '{{"[1,2)"}}'::int4range[])
select int4range_canonical('[1,2]'), int8range_canonical('empty'), daterange_canonical('(,)'), int4range_subdiff(1, 3), int8range_subdiff(5, 3), numrange_subdiff(1.5, 1), daterange_subdiff('2020-01-01', '2019-01-01'), tsrange_subdiff('2020-01-01', '2019-01-01'), tstzrange_subdiff('2020-01-01', '2019-01-01')
select lower(r), upper(r), isempty(r), lower_inc(r), upper_inc(r), lower_inf(r), upper_inf(r), r @> 2.0, 1.0 <@ r from unnest('{empty,"(1,2]","[1,)","(,2)"}'::numrange[]) r
select lower(r), upper(r), isempty(r), lower_inc(r), upper_inc(r), lower_inf(r), upper_inf(r), r @> 2.0, 1.0 <@ r, range_merge(r) from unnest('{"{}","{[0,1),(1,2]}","{(,0),[2,)}"}'::nummultirange[]) r
select unnest('{[1,2),[4,)}'::int4multirange)
select numrange(1, 2) + numrange(2, 3), numrange(1.0, 2) + numrange(1.00, 2.0), numrange(1, 2) + 'empty', numrange(1, 3) - numrange(2, 4), numrange(1, 3, '[]') - numrange(0, 3), numrange(1, 2) - numrange(0, 4)
select numrange(1, 2) + numrange(2, 3, '()')
select numrange(1, 4) - numrange(2, 3)
select range_agg(r), range_agg(multirange(r)), range_intersect_agg(r), range_intersect_agg(multirange(r)), range_agg(r) filter (where r is null) from (values (int4range(1, 5)), (null), ('[3,9)')) v(r)
-- Each operator, on every pair
select a @> b, a <@ b, a && b, a << b, a >> b, a &< b, a &> b, a -|- b, a * b, range_merge(a, b), range_cmp(a, b) from (values ('empty'::numrange, 'empty'::numrange), ('empty', '[1,2)'), ('empty', '[2.0,3]'), ('empty', '(2,5)'), ('empty', '(,2.00]'), ('empty', '[1.0,5)'), ('[1,2)', 'empty'), ('[1,2)', '[1,2)'), ('[1,2)', '[2.0,3]'), ('[1,2)', '(2,5)'), ('[1,2)', '(,2.00]'), ('[1,2)', '[1.0,5)'), ('[2.0,3]', 'empty'), ('[2.0,3]', '[1,2)'), ('[2.0,3]', '[2.0,3]'), ('[2.0,3]', '(2,5)'), ('[2.0,3]', '(,2.00]'), ('[2.0,3]', '[1.0,5)'), ('(2,5)', 'empty'), ('(2,5)', '[1,2)'), ('(2,5)', '[2.0,3]'), ('(2,5)', '(2,5)'), ('(2,5)', '(,2.00]'), ('(2,5)', '[1.0,5)'), ('(,2.00]', 'empty'), ('(,2.00]', '[1,2)'), ('(,2.00]', '[2.0,3]'), ('(,2.00]', '(2,5)'), ('(,2.00]', '(,2.00]'), ('(,2.00]', '[1.0,5)'), ('[1.0,5)', 'empty'), ('[1.0,5)', '[1,2)'), ('[1.0,5)', '[2.0,3]'), ('[1.0,5)', '(2,5)'), ('[1.0,5)', '(,2.00]'), ('[1.0,5)', '[1.0,5)')) v(a, b)
select a @> b, a <@ b, a && b, a << b, a >> b, a &< b, a &> b, a -|- b from (values ('empty'::numrange, '{}'::nummultirange), ('empty', '{[1,2),(3,4]}'), ('empty', '{[2.0,3],(4,)}'), ('empty', '{(,1),[5,6)}'), ('empty', '{[1.0,5)}'), ('[1,2)', '{}'), ('[1,2)', '{[1,2),(3,4]}'), ('[1,2)', '{[2.0,3],(4,)}'), ('[1,2)', '{(,1),[5,6)}'), ('[1,2)', '{[1.0,5)}'), ('[2.0,3]', '{}'), ('[2.0,3]', '{[1,2),(3,4]}'), ('[2.0,3]', '{[2.0,3],(4,)}'), ('[2.0,3]', '{(,1),[5,6)}'), ('[2.0,3]', '{[1.0,5)}'), ('(2,5)', '{}'), ('(2,5)', '{[1,2),(3,4]}'), ('(2,5)', '{[2.0,3],(4,)}'), ('(2,5)', '{(,1),[5,6)}'), ('(2,5)', '{[1.0,5)}'), ('(,2.00]', '{}'), ('(,2.00]', '{[1,2),(3,4]}'), ('(,2.00]', '{[2.0,3],(4,)}'), ('(,2.00]', '{(,1),[5,6)}'), ('(,2.00]', '{[1.0,5)}'), ('[1.0,5)', '{}'), ('[1.0,5)', '{[1,2),(3,4]}'), ('[1.0,5)', '{[2.0,3],(4,)}'), ('[1.0,5)', '{(,1),[5,6)}'), ('[1.0,5)', '{[1.0,5)}')) v(a, b)
select a @> b, a <@ b, a && b, a << b, a >> b, a &< b, a &> b, a -|- b from (values ('{}'::nummultirange, 'empty'::numrange), ('{}', '[1,2)'), ('{}', '[2.0,3]'), ('{}', '(2,5)'), ('{}', '(,2.00]'), ('{}', '[1.0,5)'), ('{[1,2),(3,4]}', 'empty'), ('{[1,2),(3,4]}', '[1,2)'), ('{[1,2),(3,4]}', '[2.0,3]'), ('{[1,2),(3,4]}', '(2,5)'), ('{[1,2),(3,4]}', '(,2.00]'), ('{[1,2),(3,4]}', '[1.0,5)'), ('{[2.0,3],(4,)}', 'empty'), ('{[2.0,3],(4,)}', '[1,2)'), ('{[2.0,3],(4,)}', '[2.0,3]'), ('{[2.0,3],(4,)}', '(2,5)'), ('{[2.0,3],(4,)}', '(,2.00]'), ('{[2.0,3],(4,)}', '[1.0,5)'), ('{(,1),[5,6)}', 'empty'), ('{(,1),[5,6)}', '[1,2)'), ('{(,1),[5,6)}', '[2.0,3]'), ('{(,1),[5,6)}', '(2,5)'), ('{(,1),[5,6)}', '(,2.00]'), ('{(,1),[5,6)}', '[1.0,5)'), ('{[1.0,5)}', 'empty'), ('{[1.0,5)}', '[1,2)'), ('{[1.0,5)}', '[2.0,3]'), ('{[1.0,5)}', '(2,5)'), ('{[1.0,5)}', '(,2.00]'), ('{[1.0,5)}', '[1.0,5)')) v(a, b)
select a @> b, a <@ b, a && b, a << b, a >> b, a &< b, a &> b, a -|- b, a * b, a + b, a - b, multirange_cmp(a, b) from (values ('{}'::nummultirange, '{}'::nummultirange), ('{}', '{[1,2),(3,4]}'), ('{}', '{[2.0,3],(4,)}'), ('{}', '{(,1),[5,6)}'), ('{}', '{[1.0,5)}'), ('{[1,2),(3,4]}', '{}'), ('{[1,2),(3,4]}', '{[1,2),(3,4]}'), ('{[1,2),(3,4]}', '{[2.0,3],(4,)}'), ('{[1,2),(3,4]}', '{(,1),[5,6)}'), ('{[1,2),(3,4]}', '{[1.0,5)}'), ('{[2.0,3],(4,)}', '{}'), ('{[2.0,3],(4,)}', '{[1,2),(3,4]}'), ('{[2.0,3],(4,)}', '{[2.0,3],(4,)}'), ('{[2.0,3],(4,)}', '{(,1),[5,6)}'), ('{[2.0,3],(4,)}', '{[1.0,5)}'), ('{(,1),[5,6)}', '{}'), ('{(,1),[5,6)}', '{[1,2),(3,4]}'), ('{(,1),[5,6)}', '{[2.0,3],(4,)}'), ('{(,1),[5,6)}', '{(,1),[5,6)}'), ('{(,1),[5,6)}', '{[1.0,5)}'), ('{[1.0,5)}', '{}'), ('{[1.0,5)}', '{[1,2),(3,4]}'), ('{[1.0,5)}', '{[2.0,3],(4,)}'), ('{[1.0,5)}', '{(,1),[5,6)}'), ('{[1.0,5)}', '{[1.0,5)}')) v(a, b)

-- Input and output
select ' {"k" : [1, 2.50, -0, 1e3], "k": "\u00e9\ud83d\ude00"} '::json, '"\u0000"'::json, '"\ud800"'::json, json_out('[ ]'), json_send('[1]')
select ' {"kk" : [1, 2.50, -0, 1e3, 1E-3, 123456789012345678901234], "k": 1, "k": "\u00e9\ud83d\ude00\/\b\u0001"} '::jsonb, jsonb_out('[ ]'), jsonb_send('[1]')
select ''::json
select '01'::json
select '1.'::json
select '[1,]'::json
select '{"a" 1}'::json
select '{"a":1,}'::jsonb
select 'nullx'::json
select '"\q"'::json
select '"\u12"'::json
select E'"a\nb"'::json
select '"\u0000"'::jsonb
select '"\ud800x"'::jsonb
select '"\udc00"'::jsonb
select '1e999999'::jsonb
select repeat('[', 100000)::json
select length((repeat('[', 3000) || repeat(']', 3000))::jsonb::text)
select jsonb_pretty('{"a":[1,{"b":[]},{}],"c":"x"}'), jsonb_pretty('[]'), jsonb_pretty('7')
select 'true'::jsonb::bool, '1.5'::jsonb::int2, '-2.5'::jsonb::int4, '9e10'::jsonb::int8, '0.1'::jsonb::float4, '0.1'::jsonb::float8, '1.10'::jsonb::numeric, 'null'::jsonb::int, 'null'::jsonb::bool
select '"1"'::jsonb::int
select '[true]'::jsonb::bool
select '1e10'::jsonb::int
-- Parts
select j -> 'a', j ->> 'a', j -> 0, j ->> -1, j -> -9, j #> '{a,1}', j #>> '{a,-1,b}', j #> '{}', j #>> '{}', j #> '{a,null}', j #> '{" 1"}', json_typeof(j) from (values ('{"a": [1, {"b": "x\ny"}]}'::json), (' [ "p" , null ] '), (' 7 '), (' "s"'), (' null'), ('{"a":[0,5],"a":null}'), ('{"z":[1,2,3],"a":[1,{"b":2}]}')) v(j)
select j -> 'a', j ->> 'a', j -> 0, j ->> -1, j -> -9, j #> '{a,1}', j #>> '{a,-1,b}', j #> '{}', j #>> '{}', j #> '{a,null}', j #> '{" 1"}', jsonb_typeof(j), j['a'][1], j[0], j['-1'], j[null::text] from (values ('{"a": [1, {"b": "x\ny"}], "0": false}'::jsonb), ('["p", null]'), ('7'), ('"s"'), ('null'), ('true')) v(j)
select '{"a":"\u0000","b":1}'::json -> 'b'
select j -> '77', j -> '1', j -> '100', j ? '101' from (select jsonb_object_agg(i, repeat('x', i % 5)) from generate_series(1, 100) i) v(j)
select j -> 31, j -> 32, j -> 65, j -> -1, jsonb_array_length(j), json_array_length(j::json) from (select jsonb_agg(i * 1.5) from generate_series(1, 70) i) v(j)
select json_array_length('{}')
select jsonb_array_length('1')
select json_object_keys('{"b":1,"a":{"c":2},"b":3}'), jsonb_object_keys('{"bb":1,"c":{"c":2},"bb":3}')
select json_object_keys('[]')
select jsonb_object_keys('1')
select json_each(j::json), json_each_text(j::json), jsonb_each(j::jsonb), jsonb_each_text(j::jsonb) from (values ('{"n":null, "s":"\u0041", "o": { "x":1.0 }}')) v(j)
select json_array_elements(j::json), json_array_elements_text(j::json), jsonb_array_elements(j::jsonb), jsonb_array_elements_text(j::jsonb) from (values (' [null, "\u0041", [ 1 ], true]')) v(j)
select json_each('[]')
select jsonb_each_text('1')
select json_array_elements('{}')
select jsonb_array_elements('1')
-- Comparison
select a, b, a < b, a = b, a @> b, a <@ b from (values ('[]'::jsonb, 'null'::jsonb), ('[1]', '1'), ('1.0', '1'), ('"a"', '1'), ('true', '9'), ('{}', '[1,2]'), ('[1,2]', '[9]'), ('{"b":1}', '{"aa":1}'), ('[[1,2]]', '[1]'), ('[[1,2],3]', '[[2],3,3]'), ('{"a":[1]}', '{"a":1}'), ('{"a":{"b":1,"c":2}}', '{"a":{"c":2.0}}'), ('[[]]', '[null]')) v(a, b)
select j ? 'a', j ?| '{x,a,null}', j ?& '{a,null}', j ?& '{}', j ?| '{}' from (values ('{"a":null}'::jsonb), ('["a"]'), ('"a"'), ('[["a"]]'), ('{"b":"a"}')) v(j)
select jsonb_hash(j), jsonb_hash_extended(j, 0), jsonb_hash_extended(j, 7) from (values ('{"a":[1.50,true,null,"s",{}]}'::jsonb), ('[]'), ('false')) v(j)
-- Changes
select a || b from (values ('{"a":1,"b":2}'::jsonb, '{"a":3}'::jsonb), ('[1]', '{}'), ('{}', '[]'), ('[]', '1'), ('1', '"x"'), ('[1]', '[[2]]')) v(a, b)
select '{"a":1,"b":2}'::jsonb - 'a', '["a",1,"a"]'::jsonb - 'a', '{"a":1,"b":2,"c":3}'::jsonb - '{a,null,c}'::text[], '[1,2,3]'::jsonb - -1, '[1]'::jsonb - 4, '[1]'::jsonb - -4
select '1'::jsonb - 'a'
select '{}'::jsonb - 0
select '{}'::jsonb - '{{a}}'::text[]
select p, j #- p, jsonb_set(j, p, '0'), jsonb_set(j, p, '[0]', false) from (values ('{a}'::text[]), ('{z}'), ('{z,y}'), ('{a,0}'), ('{a,-1}'), ('{a,9}'), ('{a,-9}'), ('{a,1,b}'), ('{a,0,b}'), ('{e,-1}'), ('{}')) v(p), lateral (select '{"a":[1,{"b":2}],"e":[]}'::jsonb) d(j)
select jsonb_insert('[1,2]', '{1}', '0'), jsonb_insert('[1,2]', '{1}', '0', true), jsonb_insert('[1,2]', '{-5}', '0', true), jsonb_insert('{}', '{a}', '0')
select jsonb_insert('{"a":1}', '{a}', '0')
select jsonb_set('[1]', '{x}', '0')
select jsonb_set('{"a":1}', '{a,null}', '0')
select jsonb_set('1', '{a}', '0')
select '1'::jsonb #- '{a}'
select jsonb_set_lax('{"a":1}', '{a}', null, true, t), jsonb_set_lax('{"a":1}', '{b}', '2'), jsonb_set_lax(null, '{b}', '2') from (values ('delete_key'), ('return_target'), ('use_json_null')) v(t)
select jsonb_set_lax('{}', '{a}', null, true, 'raise_exception')
select jsonb_set_lax('{}', '{a}', '1', true, null)
select json_strip_nulls(j::json), json_strip_nulls(j::json, true), jsonb_strip_nulls(j::jsonb), jsonb_strip_nulls(j::jsonb, true) from (values ('{"a":null, "b":[null, {"c":null}, "\u0041", 1e2], "d":null}'), (' null')) v(j)
-- From other types
set timezone = 'Asia/Kolkata'
select to_json(r), to_jsonb(r), row_to_json(r, true) from (select 1 i, 1.50 n, 'nan'::float8 f, '-inf'::numeric m, 1e100::float8 e, true b, null::int z, E'a"\n' t, date '2020-01-02 BC' d, timestamp '2020-01-02 03:04:05.6' s, timestamptz '2020-01-02 03:04Z' tz, '[ 1 ]'::json j, '{"a":1}'::jsonb jb, array[[1,2],[3,null]] a, row(1, 'x') w, interval '1 day' v) r
select array_to_json('{}'::int[]), array_to_json('{{1,2},{3,4}}'::int[], true), array_to_json(array[row(1)]), row_to_json(row()), to_jsonb('x'::text), to_json('1 2'::int2vector)
select json_build_array(), jsonb_build_array(), json_build_object(), jsonb_build_object(), json_build_array(1, 'a', null, '{1}'::int[]), jsonb_build_array(variadic '{a,null}'::text[]), json_build_array(variadic null::int[])
select json_build_object('a', 1, 2.5, null, true, row(1), date '2020-01-01', 'x'), jsonb_build_object('b', 1, 'a', 2, 'b', 3), json_build_object(variadic '{{1,2},{3,4}}'::int[])
select json_build_object('a')
select json_build_object(null, 1)
select jsonb_build_object(null, 1)
select jsonb_build_object('{1}'::int[], 1)
select json_object('{}'), json_object('{a,1,b,null}'), jsonb_object('{{b,1},{a,2}}'), json_object('{a,b}', '{1,null}'), jsonb_object('{}', '{}')
select json_object('{a}')
select jsonb_object('{{a,b,c}}')
select json_object('{a}', '{1,2}')
select jsonb_object('{null}', '{1}')
select json_agg(x), json_agg_strict(x), jsonb_agg(x), jsonb_agg_strict(x), json_agg(row(x)), json_agg(a), json_agg(x) filter (where false) from (values (null, '{1}'::int[]), (1, null), (2, '{}')) v(x, a)
select json_object_agg(k, x), json_object_agg_strict(k, x), jsonb_object_agg(k, x), jsonb_object_agg_strict(k, x) from (values ('b', 1), ('a', null), ('b', 2), ('b', null)) v(k, x)
select json_object_agg_unique(k, x), json_object_agg_unique_strict(k, x), jsonb_object_agg_unique(k, x), jsonb_object_agg_unique_strict(k, x) from (values (2, null), (1, 1)) v(k, x)
select json_object_agg_unique_strict(k, x) from (values (2, null), (2, 1)) v(k, x)
select jsonb_object_agg(null::text, 1)
select json_object_agg(null::text, 1)
-- To other types
select * from json_to_record('{"a":"12", "b":[[1,2],[3,null]], "c":"{x}", "d": "\u0041", "e":[ 1 ], "f":1.239, "a":13, "h":[[],[]]}') t(a int, b int[], c text[], d json, e text, f numeric(4,2), g date, h int[])
select * from jsonb_to_record('{"a":"12", "b":[[1,2],[3,null]], "c":true, "d": "\u0041", "e":[ 1 ], "f":null, "g":[{"x":1},[2]]}') t(a int, b int[], c text, d jsonb, e json, f jsonb, g jsonb[])
select * from json_to_recordset('[{"a":1},{"b":"x"}]') t(a int, b char(2))
select * from jsonb_to_recordset('[{"a":1},{"b":"x"}]') t(a int, b text)
select * from jsonb_to_recordset(null) t(a int)
select * from jsonb_to_record('{"a":[[1],2]}') t(a int[])
select * from json_to_record('{"a":[[1],[2,3]]}') t(a int[])
select * from json_to_record('{"a":1}') t(a int[])
select * from json_to_record('[]') t(a int)
select * from json_to_recordset('[1]') t(a int)
select * from jsonb_to_recordset('{}') t(a int)
select json_populate_record(row(1, row(2, 3)), '{"f1":5}'), jsonb_populate_record(null::pg_am, '{"amname":"x","oid":3}'), jsonb_populate_record(row(1), null), jsonb_populate_record_valid(row(1), '{"f1":"x"}'), jsonb_populate_record_valid(row(1), '{"f1":2}')
select json_populate_recordset(row(1, 2), '[{"f1":5},{"f2":null}]'), jsonb_populate_recordset(row(1, 2), '[{}]')
select json_populate_record(null::record, '{}')
select jsonb_populate_record(1, '{}')
select * from jsonb_to_record('{"a":-1}') t(a information_schema.cardinal_number)

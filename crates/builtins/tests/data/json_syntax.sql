-- Constructors
select json_object(), json_object('a': 1, 'b' value null, 2: '[1]' format json), json_object('b': null, 'a': 'null'::jsonb absent on null with unique keys), json_object('a': 1 returning bytea), json_object('a': 1 returning varchar(20))
select json_object('a': 1, 'a': null absent on null with unique keys)
select json_object('a': 1 returning varchar(2))
select json_array(), json_array(1, null, 'x'), json_array(1, null null on null returning jsonb), json_array('[1]'::json returning text)
select json_arrayagg(x), json_arrayagg(x null on null returning jsonb), json_objectagg(k: x absent on null returning text) from (values ('a', 1), ('b', null)) v(k, x)
select json(' [1] '), json('{"a":{"a":1}}' with unique keys), json('\x31'::bytea format json), json_scalar(1.50), json_scalar('x'), json_scalar(null::int), json_serialize('{ "a": 1 }'), json_serialize('[1]' returning bytea)
select json('[{"a":1,"\u0061":2}]' with unique keys)
select t is json, t is json object, t is json array, t is not json scalar, t is json with unique keys from (values (' {"a":1,"a":2}'), ('[]'), ('1'), ('{'), (''), (null)) v(t)
select '{}'::jsonb is json object, '1'::jsonb is json array, '1'::json is json scalar, '\x5b5d'::bytea is json array
-- Queries
select json_exists(j, '$.a'), json_exists(j, 'strict $.b'), json_exists(j, 'strict $.b' true on error), json_exists(j, 'strict $.b' unknown on error), json_exists(j, '$.a ? (@ > $x)' passing 0.5 as x) from (values (null), ('{"a":1}'::jsonb)) v(j)
select json_exists('1', 'strict $.a' error on error)
select json_value(j, '$'), json_value(j, '$' returning int default -1 on error), json_value(j, '$' returning jsonb), json_value(j, '$.a' default 'none' on empty), json_value(j, '$' returning char(3)), json_value(j, '$' returning information_schema.cardinal_number) from (values (null), ('true'::jsonb), ('"12"'), ('-4'), ('1.25'), ('null'), ('[1]')) v(j)
select json_value('[1,2]', '$[*]' error on error)
select json_value('[1,2]', '$' error on error)
select json_value('1', '$.a' error on empty)
select json_value('"x"', '$' returning int error on error)
select json_value('1', '$.a' returning information_schema.cardinal_number default -1 on empty)
select json_value('1', '$d' passing date '2020-02-03' as d), json_query('1', '$d' passing timestamptz '2020-02-03 04:05+02' as d), json_query('1', '$j.a' passing '{"a":[1]}'::json as j), json_value('1', '$f' passing 0.1::float4 as f), json_query('1', '$n' passing null::int as n)
select json_query(j, '$[*]'), json_query(j, '$[*]' with wrapper), json_query(j, '$[*]' with conditional wrapper), json_query(j, '$' returning text omit quotes), json_query(j, '$' omit quotes empty object on error), json_query(j, '$[5]' returning json empty array on empty), json_query(j, '$' returning int[]), json_query(j, '$' returning text) from (values ('[1,2]'::jsonb), ('["a"]'), ('"{3}"'), ('[]'), ('null')) v(j)
select json_query('[1,2]', '$[*]' error on error)
select json_query('{"amname":"x"}', '$' returning pg_am)
-- Tables
select * from json_table('[{"a":1,"b":[1,2],"c":["x"]},{"a":"z"},{"c":["y","w"]}]', '$[*]' columns (n for ordinality, a int default 0 on error, has_b int exists path '$.b', b jsonb, nested '$.b[*]' columns (m for ordinality, e int path '$'), nested '$.c[*] ? (@ != "w")' columns (f text path '$')) ) t
select * from json_table('[{"a":[{"b":[1,2]},{"b":[]}]}]', '$[*]' passing 1 as low columns (nested '$.a[*]' columns (n for ordinality, nested '$.b[*] ? (@ > $low)' columns (b text format json path '$' with wrapper)))) t
select * from json_table('1', 'strict $.a' columns (a int)) t
select * from json_table('1', 'strict $.a' columns (a int) error on error) t
select * from json_table(null::jsonb, '$' columns (a int)) t

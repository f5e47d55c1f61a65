-- Input and output
select p::jsonpath from (values ('strict $.a[*].*'), ('LAX $."b c".**{2 to last}.**{3}.**.**{last}'), ('$[1, 2 to last - 1, $x]'), ('1 + 2 * -3 - (4 - 5) % +$a'), ('-(-$.a)'), ('(1).type()'), ('(1 + 2).abs() * 3'), ('$ ? (@ <> 1 && !(@ < 2) || (@ >= 3) is unknown && exists(@.x))'), ('$ like_regex "^a\\d" flag "qmi"'), ('$ ? (@ starts with $"p q")'), ('0x1_F + 0o17 + 0b11 + 1_000.5e-2 + .5 + 1.'), ('"\u{1F600}\ud83d\ude00\x41\v\q"'), ('$.a\u0062.type.true /* c */ .size()'), ('$.decimal(+4,-2).time(3).datetime("HH24").Timestamp_TZ().date()'), ('null == true'), ('($ > 1).type()')) v(p)
select jsonpath_out('$.a'), jsonpath_send('$.a')
select ''::jsonpath
select '@'::jsonpath
select 'last'::jsonpath
select '$ ? (1)'::jsonpath
select '1 < 2 < 3'::jsonpath
select '1 && 2'::jsonpath
select '1a'::jsonpath
select '1.type()'::jsonpath
select '1__0'::jsonpath
select 'TRUE'::jsonpath
select '"a'::jsonpath
select '"\u0000"'::jsonpath
select '"\ud800"'::jsonpath
select '"\u12"'::jsonpath
select '$.decimal(1,2,3)'::jsonpath
select '$.time(-1)'::jsonpath
select '$ like_regex "("'::jsonpath
select '$ like_regex "a" flag "z"'::jsonpath
select '$ like_regex "a" flag "x"'::jsonpath
-- Accessors and predicates
select p, jsonb_path_query_array(j, p::jsonpath, '{"v":2}', true), jsonb_path_query_first(j, p::jsonpath, '{"v":2}', true), jsonb_path_exists(j, p::jsonpath, '{"v":2}', true), jsonb_path_match(j, p::jsonpath, '{"v":2}', true) from (values ('$.a.b'), ('strict $.a.b'), ('strict $.a[*].b'), ('$.*'), ('$.s[0]'), ('$.n[last, 0 to 1.9, 7]'), ('strict $.n[0, 7]'), ('$.**'), ('$.**{2}'), ('$.**{last}'), ('strict $.**.b'), ('$.**.abs()'), ('$.n ? (@ > $v)'), ('$.n > 2'), ('strict $.n > 2'), ('$.*[*] == 1'), ('strict $.a[*].b == 1'), ('$.z != 1'), ('$.z < 1'), ('($.s > 1) is unknown'), ('$.s > 1 || 1 == 1'), ('$.s > 1 && 1 == 1'), ('!($.s starts with "Ab")'), ('exists($.q)'), ('strict exists($.q)'), ('-$.n'), ('-$.*'), ('$.n[0] / 3 + $.n[1] % 2 * 1.5 - 1'), ('1 / 0'), ('$.n + 1'), ('$.*.size()'), ('$.*.type()'), ('$.a.keyvalue()'), ('$.keyvalue().value ? (@.type() == "object").keyvalue()')) v(p), lateral (select '{"a":[{"b":1},{"c":-2}],"n":[1,2,3],"s":"Abc","z":null}'::jsonb) d(j)
select jsonb_path_query_array('["ab","AB","x\nab","a\nb","a.b",1]', ('$ ? (@ like_regex ' || p || ')')::jsonpath) from (values ('"^ab"'), ('"^ab" flag "i"'), ('"^ab" flag "m"'), ('"a.b"'), ('"a.b" flag "s"'), ('"A.b" flag "qi"'), ('"(?i)^ab"')) v(p)
select '[1]'::jsonb @? '$[0]', '[1]'::jsonb @? 'strict $[1]', '[1]'::jsonb @@ '$[0] == 1', '[1]'::jsonb @@ '$[0]', jsonb_path_query('[1,2]', '$[*]'), jsonb_path_query('1', '$o.keyvalue()', '{"o":{"k":1}}')
select jsonb_path_query('1', 'strict $.a')
select jsonb_path_query('1', 'strict $.*')
select jsonb_path_query('1', 'strict $[*]')
select jsonb_path_query('[]', 'strict $[0]')
select jsonb_path_query('[]', '$["a"]')
select jsonb_path_query('[]', '$[1e10]')
select jsonb_path_query('1', '$ / 0')
select jsonb_path_query('"a"', '$ + 1')
select jsonb_path_query('"a"', '-$')
select jsonb_path_query('1', '$x', silent => true)
select jsonb_path_query('1', '$', '[]')
select jsonb_path_match('1', '$')
-- Methods
select m, jsonb_path_query_array(j::jsonb, ('$.' || m)::jsonpath, silent => true) from (values ('-1.55'), ('"12"'), ('" 1.5e1 "'), ('"nan"'), ('"yes"'), ('true'), ('null'), ('[0, 3e9]'), ('1e400'), ('{}')) v(j), lateral unnest('{abs(),floor(),ceiling(),double(),number(),decimal(),"decimal(2,1)","decimal(3,-1)",integer(),bigint(),boolean(),string()}'::text[]) m order by j collate "C", m collate "C"
select jsonb_path_query('"x"', '$.double()')
select jsonb_path_query('1', '$.decimal(0)', silent => true)
select jsonb_path_query('1', '$.keyvalue()')
set timezone = 'America/New_York'
select j, m, jsonb_path_query_array_tz(to_jsonb(j), ('$.' || m)::jsonpath, silent => true), jsonb_path_query_first_tz(to_jsonb(j), ('$.' || m || '.type()')::jsonpath, silent => true) from (values ('2021-07-04'), ('10:20:30.456'), ('10:20:30+05:30'), ('2021-07-04 23:20:30.5'), ('2021-01-04T01:20:30.789-08'), ('soon')) v(j), lateral unnest('{datetime(),date(),time(1),time_tz(),timestamp(0),timestamp_tz(2),datetime().string()}'::text[]) m order by j collate "C", m collate "C"
select jsonb_path_query('"04/07/21 5 -3"', '$.datetime("DD/MM/YY HH24 TZH")'), jsonb_path_query('"5:06"', '$.datetime("HH24:MI")')
select jsonb_path_query('"04/07"', '$.datetime("DD-MM")')
select jsonb_path_query('"soon"', '$.datetime()')
select jsonb_path_query('"2021-07-04"', '$.timestamp_tz()', silent => true)
select jsonb_path_query_tz('["2021-07-04","2021-07-04 00:00:00","2021-07-04 04:00:00Z","2021-07-04 00:00:00Z","04:00:00"]', '$[*].datetime() ? (@ == "2021-07-04".datetime())')
select jsonb_path_exists_tz('"04:00:00"', '$ ? (@.time() < "23:00:00-05".time_tz())'), jsonb_path_match_tz('"1000000-01-01"', '$.datetime() > "2020-01-01 00:00:00Z".datetime()')
select jsonb_path_match('"04:00:00"', '$.time() < "23:00:00-05".time_tz()')

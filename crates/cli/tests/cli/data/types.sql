-- A table for each type, with its edge values. Those named t_* fit their Arrow type; those named u_*
-- hold a value that does not. Each type is also put inside an array, a domain and a composite.
select setseed(0.1);
select current_setting('server_version_num')::int / 10000 as major \gset
create extension citext;
create extension hstore;

create function make(name text, type text, literals text[]) returns void language plpgsql as $$
begin
    execute format('create table %I (v %s)', name, type);
    execute format('insert into %I select literal::%s from unnest($1 || null::text) literal', name, type) using literals;
end $$;

select make('t_bool', 'bool', '{t,f}');
select make('t_int2', 'int2', '{0,1,-1,32767,-32768}');
select make('t_int4', 'int4', '{0,9,10,99999999,100000000,2147483647,-2147483648}');
select make('t_int8', 'int8', '{0,9223372036854775807,-9223372036854775808}');
select make('t_oid', 'oid', '{0,4294967295}');
select make('t_xid', 'xid', '{0,4294967295}');
select make('t_xid8', 'xid8', '{0,18446744073709551615}');
select make('t_tid', 'tid', '{"(0,0)","(4294967295,65535)","(65536,1)"}');
select make('t_lsn', 'pg_lsn', '{0/0,FFFFFFFF/FFFFFFFF,16/B374D848}');

-- Short decimals at every exponent meet the cases that lie halfway between two floats.
select make('t_float8', 'float8', '{0,-0,NaN,Infinity,-Infinity,1e23,5e-324,1.7976931348623157e308,2.2250738585072014e-308,
    0.0001,0.00009999999999999999,999999999999999.9,1e15,123456789012345678,0.1,-1.5,100}');
insert into t_float8 select 2::float8 ^ n from generate_series(-1074, 1023) n;
insert into t_float8 select (digits || 'e' || power)::float8 from generate_series(1, 99) digits, generate_series(-8, 45) power;
insert into t_float8 select ((random() * 10 ^ (1 + n % 17))::int8 || 'e' || n % 31)::float8 from generate_series(1, 20000) n;
insert into t_float8 select (random() - 0.5) * 10 ^ (n % 600 - 300) from generate_series(1, 3000) n;
insert into t_float8 select round(((random() - 0.5) * 10 ^ (n % 17 - 3))::numeric, n % 7) from generate_series(1, 20000) n;
select make('t_float4', 'float4', '{0,-0,NaN,Infinity,-Infinity,1e-45,3.4028235e38,0.0001,999999.9,1e6,16777216,0.1,100}');
insert into t_float4 select 2::float8 ^ n from generate_series(-149, 127) n;
insert into t_float4 select ((random() * 10 ^ (1 + n % 9))::int8 || 'e' || n % 23 - 8)::float4 from generate_series(1, 20000) n;

select make('t_numeric', 'numeric', '{0,0.000,-0.0001,1e-70,1e300,-1e-300,9999.9999,10000,0.00001,NaN,
    123456789012345678901234567890.123456789012345678901234567890,1e131071,1e-16383}');
insert into t_numeric values ('Infinity'), ('-Infinity');
insert into t_numeric select round((random() - 0.5)::numeric * 10::numeric ^ (n % 23 - 9), n % 13) from generate_series(1, 2000) n;
select make('t_decimal', 'numeric(12,2)', '{0,0.01,-0.01,9999999999.99,-9999999999.99,10000,0.5}');
select make('t_decimal38', 'numeric(38,9)', '{0,0.000000001,99999999999999999999999999999.999999999,-99999999999999999999999999999.999999999}');
select make('t_decimal_whole', 'numeric(38)', '{0,99999999999999999999999999999999999999,-10000}');
select make('t_decimal_wide', 'numeric(60,30)', '{0,123456789012345678901234567890.123456789012345678901234567891,NaN}');
select make('u_decimal', 'numeric(5,2)', '{1,NaN}');
select :major >= 15 as newer \gset
\if :newer
select make('t_decimal_rounded', 'numeric(3,-4)', '{0,9990000,-10000}');
select make('t_decimal_tiny', 'numeric(2,7)', '{0,0.0000099,-0.0000001}');
select make('t_char_high', '"char"', array['\377', '\200']);
\endif
select make('t_money', 'money', '{0,0.05,-0.05,999.99,1000,-1234567.89,92233720368547758.07,-92233720368547758.08}');

create table awkward as select array['', ' ', 'plain', 'a,b', 'say "hi"', 'back\slash', '\.', '\N', 'NULL', 'null', 'it''s', '{x}', '(y)',
    '[z]', 'a;b', E'line\nbreak', E'carriage\rreturn', E'\t\b\f\x0b', E'\x1f\x7f', 'grüße, 世界 🦀', 'exactly sixteen,', ',leading and long enough',
    repeat('x', 126), repeat('y', 127), repeat('"', 300)] as texts;
select texts from awkward \gset
select make('t_text', 'text', :'texts');
select make('t_varchar', 'varchar(300)', :'texts');
select make('t_bpchar', 'char(12)', :'texts');
select make('t_name', 'name', :'texts');
select make('t_citext', 'citext', :'texts');
select make('t_char', '"char"', array['', 'a', ',', '"', '\', E'\n']);
select make('t_bytea', 'bytea', array['', '\x00', '\xdeadbeef', '\x' || repeat('0123456789abcdef', 5)]);
select make('t_bit', 'bit(9)', '{000000000,101010101}');
select make('t_varbit', 'varbit(70)', '{"",1,0,10000000,100000001}');

select make('t_date', 'date', '{2000-01-01,1999-12-31,2024-02-29,1900-03-01,0001-01-01,0001-12-31 BC,4714-11-24 BC,9999-12-31,10000-01-01,5874897-12-31}');
insert into t_date select date '0500-01-01 BC' + n * 367 from generate_series(1, 3000) n;
select make('u_date', 'date', '{2000-01-01,infinity,-infinity}');
select make('t_time', 'time', '{00:00,23:59:59.999999,12:00:00.5,01:02:03.000001,01:02:03.12}');
select make('u_time', 'time(3)', '{24:00}');
select make('t_timetz', 'timetz', '{00:00+00,24:00-15:59:59,12:00:00.25+05:30,01:00+00:00:01,01:00-00:30}');
select make('t_timestamp', 'timestamp', '{2000-01-01,1999-12-31 23:59:59.999999,1970-01-01 00:00:00.1,4714-11-24 00:00 BC,0001-01-01 12:00:00.5 BC,294246-12-31 23:59:59.999999}');
select make('u_timestamp', 'timestamp(6)', '{294276-12-31 23:59:59.999999,infinity,-infinity}');
select make('t_timestamptz', 'timestamptz', '{2024-03-31 02:30+02,0001-01-01 00:00+01,1969-12-31 23:59:59.000001+00,20000-01-01 00:00+00}');
select make('u_timestamptz', 'timestamptz', '{infinity,-infinity}');
select make('t_interval', 'interval', '{0,1 year,-1 year,1 mon,11 mons,-1 day,1 day,2 days,-00:00:00.000001,100:00:00,-12345:06:07.8,
    1 year -1 day +1 hour,-1 mon +1 day -1 sec,-1 year -2 mons +3 days 04:05:06,178000000 years,2147483647 days}');
select make('t_interval_fields', 'interval day to second(2)', '{1 day 01:02:03.456}');
select make('t_interval_month', 'interval year to month', '{14 mons}');
select :major >= 17 as newer \gset
\if :newer
select make('u_interval', 'interval', '{infinity,-infinity,2562047788:00:54.775807}');
\endif

select make('t_uuid', 'uuid', '{00000000-0000-0000-0000-000000000000,ffffffff-ffff-ffff-ffff-ffffffffffff,a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11}');
select array['null', 'true', '0', '-1.50e3', '""', '"a\"b\\c\n\u001fé"', '[]', '{}', '[[], {}, [null]]', E'{ "b" : 1,\n "aa": [1, 2.0, "x"], "": {"k": false} }',
    '["odd", 1, "x", {"a": "abc", "b": 1e-20}]', (select json_object_agg('key' || n, n * 1.5)::text from generate_series(1, 100) n),
    repeat('[', 3000) || repeat(']', 3000)] as documents \gset
select make('t_json', 'json', :'documents');
select make('t_jsonb', 'jsonb', :'documents');
select make('t_xml', 'xml', array['', 'text', '<a b="c,d">e</a>', E'\n<a/>', E'<?xml version="1.0"?>\n<a/>', '<?xml version=''1.0'' encoding="UTF-8" ?><a/>',
    E'<?xml version="1.1"?>\n<a/>', '<?xml  version = "1.0" encoding="latin1" standalone=''yes''?><a/>', '<?xml-stylesheet href="x"?><a/>']);

select make('t_inet', 'inet', '{0.0.0.0,192.168.1.5/24,255.255.255.255,::,::1,::2,1::,::1.2.3.4,::ffff:1.2.3.4,::0.1.0.0,::0.0.1.0,::ffff:0:0,::fffe:1.2.3.4,
    1:0:2:3:4:5:6:7,1:0:0:2:0:0:3:4,1:0:0:2:0:0:0:4,2001:db8::1/64,::/0}');
select make('t_cidr', 'cidr', '{0.0.0.0/0,10.0.0.0/8,10.1.2.3/32,2001:db8::/32,::1/128,::ffff:1.2.3.0/120}');
select make('t_macaddr', 'macaddr', '{00:00:00:00:00:00,08:00:2b:01:02:ff}');
select make('t_macaddr8', 'macaddr8', '{08:00:2b:01:02:03:04:ff}');

select make('t_point', 'point', '{"(0,0)","(1.5,-1e23)","(NaN,Infinity)"}');
select make('t_line', 'line', '{"{1,-2.5,3}"}');
select make('t_lseg', 'lseg', '{"[(0,1),(2.5,3)]"}');
select make('t_box', 'box', '{"(0,1),(2.5,3)","(-1,-1),(1,1)"}');
select make('t_path', 'path', '{"[(0,1),(2,3),(4,5)]","((0,1))"}');
select make('t_polygon', 'polygon', '{"((0,0),(0,1),(1.25,1))"}');
select make('t_circle', 'circle', '{"<(1,2),3.5>"}');
select make('t_tsvector', 'tsvector', array['', 'a', 'odd:1 even:2A,3B,4C,16383 none', $$'it''s' 'back\\slash':7 'grüße'$$]);
select make('t_hstore', 'hstore', array['', 'a=>1', 'b=>NULL, ""=>"", "q\"uote"=>"back\\slash", "grüße"=>"a,b"']);
select count(*) > 0 as has_vector from pg_available_extensions where name = 'vector' \gset
\if :has_vector
create extension vector;
select make('t_vector', 'vector(3)', '{"[0,-0,1]","[1e-10,1.5,3.4e38]","[100000,1000000,0.00001]"}');
\endif

create type mood as enum ('sad', 'so, so', '');
alter type mood add value 'NULL' before 'sad';
alter type mood rename value 'sad' to 'it''s "grüße"';
select make('t_enum', 'mood', enum_range(null::mood)::text[]);

select make('t_ints', 'int[]', array['{}', '{1}', '{NULL}', '{1,NULL,3,4,5,6,7,8,NULL,10}']);
select make('u_matrix', 'int[]', array['{{1,2},{3,NULL}}', '{{{1},{2}},{{3},{4}},{{5},{6}}}', '{{{{{{1}}}}}}']);
select make('u_shifted', 'text[]', array['[0:1]={a,b}', '[-3:-2][1:1]={{a},{"b c"}}']);

select make('t_int4range', 'int4range', '{empty,"(,)","[1,5)","(,3]","[-7,)"}');
select make('t_numrange', 'numrange', '{"[1.5,1.5]","(0.001,1e40)","[-Infinity,NaN]"}');
select make('t_tstzrange', 'tstzrange', '{"[2020-01-01,2021-01-01 12:00)","(,2000-01-01]"}');
select make('u_daterange', 'daterange', '{"[2020-01-01,infinity)"}');
create type textrange as range (subtype = text, collation = "C");
select make('t_textrange', 'textrange', array['["",a)', '("a,b","q""\\")', '[(,z]', format('[a,%s]', repeat('b', 200))]);
create type timetzrange as range (subtype = timetz);
select make('t_timetzmultirange', 'timetzmultirange', array['{[01:00+00,02:00+00),[03:00+00,)}']);
select make('t_int8multirange', 'int8multirange', array['{}', '{(,)}', '{(,0),[1,2),[3,4),[5,6),[7,8),[9,)}']);
select make('t_nummultirange', 'nummultirange', array['{[1,2.5],(3.25,4)}']);
select make('t_textmultirange', 'textmultirange', array['{[a,b],[cc,ddd),(e,)}', format('{[a,%s],[c,d]}', repeat('b', 200))]);

create type changing as (a int2, dropped text, b float8);
select make('t_composite', 'changing', array['(,,)', '(1,"gone",2.5)']);
alter type changing drop attribute dropped, add attribute later text;
insert into t_composite values ((2, 3, 'now, "here"')), ((3, null, ''));
create table inner_row (a int, b text);
insert into inner_row values (1, repeat('compressed ', 1000));
create table t_row as select inner_row as v from inner_row;
create type nothing as ();
select make('t_nothing', 'nothing', array['()']);

-- Before 11 a domain has no array.
select format('create domain %s_domain as %s', relname, type),
       case when :major >= 11 then format('create type %s_pair as (flag bool, v %s, vs %1$s_domain[])', relname, type) end,
       case when :major >= 11 then format('create table %s_nested as select v::%1$s_domain as domain,
           (true, v, array[v::%1$s_domain, null::%1$s_domain])::%1$s_pair as pair from %1$s limit 30', relname) end,
       case when typcategory <> 'A' then format('create table %s_array as select array_agg(v) as v from (select v from %1$s limit 30) s', relname) end
from (select relname, format_type(atttypid, atttypmod) as type, typcategory
      from pg_class join pg_attribute on attrelid = pg_class.oid join pg_type on pg_type.oid = atttypid
      where relname ~ '^t_' and relkind = 'r' and attname = 'v' order by 1) tables
\gexec
drop table awkward;

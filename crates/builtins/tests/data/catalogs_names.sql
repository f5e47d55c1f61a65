-- Types
select format_type(t, m) from unnest('{16,17,18,19,20,21,22,23,25,30,114,700,701,1042,1043,1014,1015,1007,1560,1562,1561,1700,1083,1114,1184,1266,1186,2249,0,1}'::oid[]) t, (values (null), (-1)) v(m) order by t, m
select format_type(1042, 14), format_type(1015, 9), format_type(1043, 3), format_type(1042, 2), format_type(1700, 655366), format_type(1700, 329730), format_type(1560, 3), format_type(1562, 7)
select format_type(1083, 2), format_type(1114, 0), format_type(1185, 3), format_type(1266, 6), format_type(1186, 2147418114), format_type(1186, 470286339), format_type(1186, 458751), format_type(25, 7), format_type(23, 7), format_type(null, 1)
select format_type('mood'::regtype, null), format_type('pair[]'::regtype, -1), format_type('information_schema.sql_identifier'::regtype, null), oidvectortypes('23 1007 25'), oidvectortypes('')
select pg_typeof(1), pg_typeof(null), pg_typeof('a'), pg_typeof(1::positive), pg_typeof(array[1.5]), pg_typeof(row(1)), pg_basetype('positive'), pg_basetype('text'), pg_basetype(1)
select collation for ('a'), collation for ('a'::text), collation for ('a' collate "C"), collation for ('a'::name)
select collation for (1)
-- References
select 'pg_class'::regclass, ' PG_CATALOG . "pg_class" '::regclass::oid, 'information_schema.tables'::regclass, '-'::regclass, '1'::regclass, '1259'::regclass, 'pg_type'::text::regclass, 'pg_type'::varchar::regclass
select 'now'::regproc, 'pg_catalog.now'::regproc, 1397::regproc, 0::regproc, 'abs( int4 )'::regprocedure, 'now()'::regprocedure, 'round(numeric(3, 1), integer)'::regprocedure, 1::regprocedure
select '||/'::regoper, 551::regoper, 0::regoper, '+(int,int)'::regoperator, 'pg_catalog.-(none, int8)'::regoperator, 0::regoperator
select 'int'::regtype, 'character varying(3)[]'::regtype, '"char"'::regtype, 'timestamp(2) with time zone'::regtype, 'public.mood'::regtype, 0::regtype, 1::regtype
select 'pg_catalog'::regnamespace, '"public"'::regnamespace, 1::regnamespace, 'PG_MONITOR'::regrole, 1::regrole, '"C"'::regcollation, 'pg_catalog."POSIX"'::regcollation, 'english'::regconfig, 'pg_catalog.simple'::regdictionary
select to_regclass(n), to_regproc(n), to_regoper(n), to_regcollation(n), to_regnamespace(n), to_regrole(n) from unnest(array['pg_class', 'now', 'abs', '||/', '+', '"C"', 'public', 'pg_monitor', 'no.such', 'a b', '"a', '', '-', '11', '99999999999']) n
select to_regprocedure(n), to_regoperator(n) from unnest(array['abs(int)', 'abs(nosuch)', 'abs', 'abs(int', 'abs(int,)', 'abs(int[)', '+(int,int)', '+(int)', '+(int,int,int)', 'no.abs(int)']) n
select to_regtype(n), to_regtypemod(n) from unnest(array['int', 'varchar(5)', 'numeric(7,2)[]', 'bit', 'nosuch', 'no.such', 'interval day to second(2)']) n
select regclasssend('pg_class'), regprocsend('now'), regproceduresend('now()'), regopersend('||/'), regoperatorsend('+(int,int)'), regcollationsend('"C"'), regconfigsend('simple'), regdictionarysend('simple'), regtypesend('int'), regnamespacesend('pg_catalog'), regrolesend('pg_monitor')
select 'nosuch'::regclass
select 'no.such'::regclass
select 'no.such'::text::regclass
select 'a.b.c.d'::regclass
select 'elsewhere.public.t'::regclass
select 'a b'::regclass
select '99999999999'::regclass
select 'abs'::regproc
select 'nosuch'::regproc
select 'abs'::regprocedure
select 'abs(text)'::regprocedure
select '+'::regoper
select '+(int)'::regoperator
select 'nosuch'::regtype
select to_regtype('int int')
select 'nosuch'::regnamespace
select 'a.b'::regrole
select 'nosuch'::regrole
select 'nosuch'::regcollation
select 'nosuch'::regconfig
select 'nosuch'::regdictionary
-- Input
select pg_input_is_valid(v, t) from (values ('1', 'int'), ('x', 'int'), ('abcd', 'varchar(3)'), ('0', 'positive'), ('ok', 'mood'), ('{1,', 'int[]'), ('nosuch', 'regclass'), ('{', 'json')) c(v, t)
select pg_input_error_info(v, t) from (values ('1', 'int'), ('x', 'int'), ('99999', 'int2'), ('abcd', 'varchar(3)'), ('meh', 'mood'), ('+(int)', 'regoperator')) c(v, t)
select pg_input_is_valid('1', 'nosuch')
select pg_input_is_valid('a.b.c.d', 'regclass')
-- The session
select current_database() = current_catalog, current_user, session_user, system_user, getpgusername(), current_schema(), current_schemas(true), current_schemas(false)
select pg_advisory_unlock_all()
select name from pg_available_extensions() where name = 'plpgsql'
select version() like 'PostgreSQL %', pg_backend_pid() > 0, pg_is_in_recovery(), pg_jit_available() is null, pg_trigger_depth(), pg_my_temp_schema(), pg_is_other_temp_schema(11), pg_is_other_temp_schema(1)
select current_setting('SEARCH_path'), current_setting('bytea_output', false), current_setting('no.such', true)
select current_setting('no.such')
select name, setting, unit, current_setting(name) from pg_show_all_settings() where name in ('search_path', 'session_authorization', 'block_size', 'data_checksums', 'segment_size', 'wal_segment_size', 'max_function_args', 'max_identifier_length', 'max_index_keys')
select * from pg_get_keywords()
-- Objects
select pg_describe_object(c::regclass, o, s) from (values ('pg_class', 1259, 0), ('pg_class', 1259, 2), ('pg_class', 1259, 99), ('pg_class', 2662, 0), ('pg_class', 1, 0), ('pg_proc', 1397, 0), ('pg_type', 1007, 0), ('pg_operator', 551, 0), ('pg_collation', 950, 0), ('pg_language', 14, 0), ('pg_opclass', 1978, 0), ('pg_opfamily', 1976, 0), ('pg_am', 403, 0), ('pg_namespace', 11, 0), ('pg_authid', 3373, 0), ('pg_database', 1, 0), ('pg_tablespace', 1663, 0), ('pg_ts_config', 3748, 0), ('-', 0, 0)) v(c, o, s)
select pg_describe_object(c::regclass, o, 0) from unnest('{pg_cast,pg_amop,pg_amproc,pg_constraint,pg_conversion}'::text[]) c, generate_series(10000, 10900, 150) o order by c, o
-- The search path
select pg_table_is_visible(o), pg_type_is_visible(o), pg_function_is_visible(o), pg_operator_is_visible(o), pg_collation_is_visible(o), pg_conversion_is_visible(o), pg_opclass_is_visible(o), pg_opfamily_is_visible(o), pg_statistics_obj_is_visible(o), pg_ts_config_is_visible(o), pg_ts_dict_is_visible(o), pg_ts_parser_is_visible(o), pg_ts_template_is_visible(o) from unnest('{1,23,551,950,1259,1397,1976,1978,3722,3727,3748,3765,4402}'::oid[]) o
select pg_table_is_visible('information_schema.tables'::regclass), pg_type_is_visible('mood'::regtype)
set search_path = 'information_schema'
select pg_table_is_visible('tables'::regclass), 'tables'::regclass, 'public.mood[]'::regtype, '_pg_expandarray'::regproc, 'public.citext_eq(public.citext, public.citext)'::regprocedure, 'public.=(public.citext, public.citext)'::regoperator, current_schemas(true)
set search_path = 'nosuch'
select current_schema(), current_schemas(false)

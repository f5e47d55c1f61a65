-- The type
select 'pg_monitor=r*w/postgres'::aclitem, ' group "pg_monitor" =arwdDxtXUCTcsAm/ postgres '::aclitem, '=/postgres'::aclitem, 'user postgres=a*'::aclitem, '{=r/postgres}'::aclitem[]
select makeaclitem(0, 10, 'select', false), makeaclitem(1, 2, 'Insert , TEMP,alter system', true), makeaclitem(0, 10, 'usage', false) = '=U/postgres', '=U/postgres'::aclitem = '=U*/postgres'
select array['=r/postgres'::aclitem] = array['=r/postgres'::aclitem]
select count(distinct i) from unnest('{=r/postgres,=w/postgres,=r/postgres}'::aclitem[]) i
select acldefault(k, 10) from unnest('{c,r,s,d,f,l,L,n,p,t,F,S,T}'::"char"[]) k
select acldefault('z', 10)
select * from aclexplode('{=r/postgres,pg_monitor=a*wm/postgres}')
select * from aclexplode('{}')
select * from aclexplode('{NULL}')
select '{=r*w/postgres}'::aclitem[] @> i from unnest('{=r/postgres,=rw/postgres,=w*/postgres,=a/postgres,postgres=r/postgres}'::aclitem[]) i
select makeaclitem(0, 10, 'fly', false)
select 'nosuch=r/postgres'::aclitem
select '=z/postgres'::aclitem
select '=r/'::aclitem
select '=r/postgres x'::aclitem
select 'team postgres=r'::aclitem
select 'group =r'::aclitem
select 'group postgres'::aclitem
-- Roles
select pg_get_userbyid(10), pg_get_userbyid(3373), pg_get_userbyid(1)
select p, pg_has_role('pg_monitor', p), pg_has_role(3373::oid, p), pg_has_role('pg_monitor', 'pg_read_all_stats', p), pg_has_role('pg_read_all_stats', 3373::oid, p), pg_has_role(3373::oid, 'pg_monitor', p), pg_has_role(1::oid, 3373::oid, p) from unnest(array['usage', 'MEMBER', 'set', 'member with admin option', 'usage with grant option, set']) p
select pg_has_role('nosuch', 'usage')
select pg_has_role('public', 'pg_monitor', 'usage')
select pg_has_role('pg_monitor', 'select')
-- Privileges
select r, p, has_table_privilege('pg_authid', p), has_table_privilege(1259::oid, p), has_table_privilege(r, 'pg_authid', p), has_table_privilege(r, 1259::oid, p), has_table_privilege(r::text::regrole::oid, 'pg_authid', p), has_table_privilege(r::text::regrole::oid, 1259::oid, p), has_table_privilege(r, 2::oid, p), has_table_privilege('public', 'pg_authid', p) from unnest('{postgres,pg_monitor,pg_read_all_data,pg_write_all_data,pg_maintain,pg_database_owner}'::name[]) r, unnest('{select,insert,maintain,select with grant option}'::text[]) p order by 1, 2
select has_table_privilege('nosuch', 'select')
select r, p, has_any_column_privilege('pg_subscription', p), has_any_column_privilege(1260::oid, p), has_any_column_privilege(r, 'pg_subscription', p), has_any_column_privilege(r, 1260::oid, p), has_any_column_privilege(r::text::regrole::oid, 'pg_subscription', p), has_any_column_privilege(r::text::regrole::oid, 1260::oid, p), has_any_column_privilege(r, 2::oid, p), has_any_column_privilege('public', 'pg_subscription', p) from unnest('{postgres,pg_monitor,pg_read_all_data,pg_write_all_data,pg_maintain,pg_database_owner}'::name[]) r, unnest('{select,update}'::text[]) p order by 1, 2
select has_any_column_privilege('nosuch', 'select')
select r, p, has_database_privilege('template0', p), has_database_privilege(1::oid, p), has_database_privilege(r, 'template0', p), has_database_privilege(r, 1::oid, p), has_database_privilege(r::text::regrole::oid, 'template0', p), has_database_privilege(r::text::regrole::oid, 1::oid, p), has_database_privilege(r, 2::oid, p), has_database_privilege('public', 'template0', p) from unnest('{postgres,pg_monitor,pg_read_all_data,pg_write_all_data,pg_maintain,pg_database_owner}'::name[]) r, unnest('{connect,temp,create}'::text[]) p order by 1, 2
select has_database_privilege('nosuch', 'connect')
select r, p, has_function_privilege('pg_ls_waldir()', p), has_function_privilege(1397::oid, p), has_function_privilege(r, 'pg_ls_waldir()', p), has_function_privilege(r, 1397::oid, p), has_function_privilege(r::text::regrole::oid, 'pg_ls_waldir()', p), has_function_privilege(r::text::regrole::oid, 1397::oid, p), has_function_privilege(r, 2::oid, p), has_function_privilege('public', 'pg_ls_waldir()', p) from unnest('{postgres,pg_monitor,pg_read_all_data,pg_write_all_data,pg_maintain,pg_database_owner}'::name[]) r, unnest('{execute,execute with grant option}'::text[]) p order by 1, 2
select has_function_privilege('nosuch()', 'execute')
select r, p, has_language_privilege('sql', p), has_language_privilege(13::oid, p), has_language_privilege(r, 'sql', p), has_language_privilege(r, 13::oid, p), has_language_privilege(r::text::regrole::oid, 'sql', p), has_language_privilege(r::text::regrole::oid, 13::oid, p), has_language_privilege(r, 2::oid, p), has_language_privilege('public', 'sql', p) from unnest('{postgres,pg_monitor,pg_read_all_data,pg_write_all_data,pg_maintain,pg_database_owner}'::name[]) r, unnest('{usage}'::text[]) p order by 1, 2
select has_language_privilege('nosuch', 'usage')
select r, p, has_schema_privilege('public', p), has_schema_privilege(99::oid, p), has_schema_privilege(r, 'public', p), has_schema_privilege(r, 99::oid, p), has_schema_privilege(r::text::regrole::oid, 'public', p), has_schema_privilege(r::text::regrole::oid, 99::oid, p), has_schema_privilege(r, 2::oid, p), has_schema_privilege('public', 'public', p) from unnest('{postgres,pg_monitor,pg_read_all_data,pg_write_all_data,pg_maintain,pg_database_owner}'::name[]) r, unnest('{usage,create}'::text[]) p order by 1, 2
select has_schema_privilege('nosuch', 'usage')
select r, p, has_tablespace_privilege('pg_default', p), has_tablespace_privilege(1664::oid, p), has_tablespace_privilege(r, 'pg_default', p), has_tablespace_privilege(r, 1664::oid, p), has_tablespace_privilege(r::text::regrole::oid, 'pg_default', p), has_tablespace_privilege(r::text::regrole::oid, 1664::oid, p), has_tablespace_privilege(r, 2::oid, p), has_tablespace_privilege('public', 'pg_default', p) from unnest('{postgres,pg_monitor,pg_read_all_data,pg_write_all_data,pg_maintain,pg_database_owner}'::name[]) r, unnest('{create}'::text[]) p order by 1, 2
select has_tablespace_privilege('nosuch', 'create')
select r, p, has_type_privilege('positive', p), has_type_privilege(1007::oid, p), has_type_privilege(r, 'positive', p), has_type_privilege(r, 1007::oid, p), has_type_privilege(r::text::regrole::oid, 'positive', p), has_type_privilege(r::text::regrole::oid, 1007::oid, p), has_type_privilege(r, 2::oid, p), has_type_privilege('public', 'positive', p) from unnest('{postgres,pg_monitor,pg_read_all_data,pg_write_all_data,pg_maintain,pg_database_owner}'::name[]) r, unnest('{usage,usage with grant option}'::text[]) p order by 1, 2
select has_type_privilege('nosuch', 'usage')
select has_sequence_privilege(2::oid, 'usage'), has_sequence_privilege('pg_monitor', 2::oid, 'usage'), has_sequence_privilege(3373::oid, 2::oid, 'usage')
select has_sequence_privilege('pg_class', 'usage')
select has_sequence_privilege('pg_monitor', 'pg_class', 'usage')
select has_sequence_privilege(3373::oid, 'pg_class', 'usage')
select has_server_privilege(2::oid, 'usage'), has_server_privilege('pg_monitor', 2::oid, 'usage'), has_server_privilege(3373::oid, 2::oid, 'usage')
select has_server_privilege('nosuch', 'usage')
select has_server_privilege('pg_monitor', 'nosuch', 'usage')
select has_server_privilege(3373::oid, 'nosuch', 'usage')
select has_foreign_data_wrapper_privilege(2::oid, 'usage'), has_foreign_data_wrapper_privilege('pg_monitor', 2::oid, 'usage'), has_foreign_data_wrapper_privilege(3373::oid, 2::oid, 'usage')
select has_foreign_data_wrapper_privilege('nosuch', 'usage')
select has_foreign_data_wrapper_privilege('pg_monitor', 'nosuch', 'usage')
select has_foreign_data_wrapper_privilege(3373::oid, 'nosuch', 'usage')
select r, p, has_column_privilege('pg_subscription', 'subconninfo', p), has_column_privilege('pg_subscription', 4::int2, p), has_column_privilege(6100::oid, 'subconninfo', p), has_column_privilege(6100::oid, 4::int2, p), has_column_privilege(r, 'pg_subscription', 'subconninfo', p), has_column_privilege(r, 'pg_subscription', 4::int2, p), has_column_privilege(r, 6100::oid, 'subconninfo', p), has_column_privilege(r, 6100::oid, 4::int2, p), has_column_privilege(r::text::regrole::oid, 'pg_subscription', 'subconninfo', p), has_column_privilege(r::text::regrole::oid, 'pg_subscription', 4::int2, p), has_column_privilege(r::text::regrole::oid, 6100::oid, 'subconninfo', p), has_column_privilege(r::text::regrole::oid, 6100::oid, 4::int2, p) from unnest('{postgres,pg_monitor,pg_read_all_data,pg_write_all_data,pg_maintain,pg_database_owner}'::name[]) r, unnest('{select,update}'::text[]) p order by 1, 2
select has_column_privilege('pg_class', n, 'select'), has_column_privilege('pg_monitor', 'pg_class', n, 'select'), has_column_privilege(2::oid, n, 'select') from unnest('{-9,-1,0,1,99}'::int2[]) n
select has_column_privilege('pg_class', 'nosuch', 'select')
select has_column_privilege('pg_class', 'oid', 'delete')
select has_largeobject_privilege(2::oid, 'select'), has_largeobject_privilege('pg_monitor', 2::oid, 'update'), has_largeobject_privilege(3373::oid, 2::oid, 'select')
select has_parameter_privilege('work_mem', 'set'), has_parameter_privilege('pg_monitor', 'work_mem', 'alter system'), has_parameter_privilege(3373::oid, 'no.such', 'set')
select has_table_privilege('pg_monitor', 'pg_class', 'insert , SELECT'), has_table_privilege(1::oid, 'pg_class', 'select')
select has_table_privilege('pg_class', 'usage')
select has_table_privilege('nosuch', 'pg_class', 'select')

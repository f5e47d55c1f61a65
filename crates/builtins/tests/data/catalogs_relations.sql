select pg_relation_filenode(o), pg_relation_is_publishable(o), pg_partition_root(o), row_security_active(o), pg_relation_is_updatable(o, true), pg_column_is_updatable(o, 1::int2, false) from unnest(array['pg_am', 'pg_authid', 'pg_am_oid_index', 'pg_roles', 'pg_settings', 'pg_shadow', 'pg_user', 'pg_locks', '1']::regclass[]) o
select pg_relation_filepath('pg_authid'), pg_relation_filepath('pg_am') like 'base/%/2601', pg_relation_filepath('pg_roles'), pg_filenode_relation(0, 2601), pg_filenode_relation(1664, 1260), pg_filenode_relation(0, 1)
select pg_column_is_updatable('pg_am', 0::int2, true), row_security_active('pg_am'), pg_get_replica_identity_index('pg_am')
select row_security_active('nosuch')
select * from pg_partition_tree('pg_class')
select * from pg_partition_ancestors('pg_class')
select pg_tablespace_location(0), pg_tablespace_location(1663), pg_tablespace_location(1664)
select pg_tablespace_location(1)
select pg_get_serial_sequence('pg_class', 'oid'), pg_get_serial_sequence('pg_catalog.pg_class', 'ctid')
select pg_get_serial_sequence('pg_class', 'OID')
select pg_get_serial_sequence('nosuch', 'a')
select pg_sequence_parameters(1259)
select * from pg_options_to_table(array['a=1', 'b', 'c=x=y', '='])
select * from pg_options_to_table('{}')
-- Sizes
select pg_relation_size(o), pg_relation_size(o, 'fsm'), pg_relation_size(o, 'vm'), pg_relation_size(o, 'init'), pg_table_size(o), pg_indexes_size(o), pg_total_relation_size(o) from unnest(array['pg_am', 'pg_ts_dict', 'pg_am_oid_index', 'pg_roles', '1']::regclass[]) o
select pg_relation_size('pg_am', 'spoon')
select pg_database_size('template0'), pg_database_size(4::oid)
select pg_database_size('nosuch')
select pg_database_size(2::oid)
-- Indexes
select a, p, pg_indexam_has_property(a, p) from unnest('{1,2,403,405,783,2742,3580,4000}'::oid[]) a, unnest('{can_order,CAN_UNIQUE,can_multi_col,can_exclude,can_include,asc,nosuch}'::text[]) p order by 1, 2
select p, pg_index_has_property('pg_am_oid_index', p), pg_index_has_property('pg_am', p), pg_index_column_has_property('pg_am_oid_index', 1, p), pg_index_column_has_property('pg_am_oid_index', 2, p), pg_index_column_has_property('pg_am_oid_index', 0, p) from unnest('{asc,desc,nulls_first,nulls_last,orderable,distance_orderable,returnable,search_array,search_nulls,clusterable,index_scan,bitmap_scan,backward_scan,can_order}'::text[]) p
select pg_get_replica_identity_index('pg_am_oid_index')
select pg_sequence_last_value('pg_am')

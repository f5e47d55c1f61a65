select pg_get_viewdef(v), pg_get_viewdef(v, true), pg_get_viewdef(v::regclass::oid), pg_get_viewdef(v::regclass::oid, false), pg_get_viewdef(v::regclass::oid, 70), pg_get_viewdef(v::regclass::oid, -1) from unnest('{pg_roles,pg_stats_ext,pg_seclabels,pg_publication_tables,pg_policies,pg_statio_all_tables,information_schema.columns,information_schema.element_types,information_schema.triggers,information_schema.key_column_usage,pg_class}'::text[]) v
select pg_get_viewdef('nosuch')
select pg_get_ruledef(o), pg_get_ruledef(o, true) from generate_series(12000, 12130) o
select pg_get_constraintdef(o), pg_get_constraintdef(o, true) from generate_series(10000, 14000) o where pg_get_constraintdef(o) is not null
select pg_get_indexdef(i), pg_get_indexdef(i, 0, true), pg_get_indexdef(i, 2, false), pg_get_indexdef(i, 9, false), pg_get_indexdef(i, -1, false) from unnest(array['pg_class_relname_nsp_index', 'pg_depend_reference_index', 'pg_seclabel_object_index', 'pg_class']::regclass[]) i
select pg_get_functiondef(f), pg_get_function_sqlbody(f) from unnest(array['now', 'col_description', 'ts_debug(text)'::regprocedure, 'ts_debug(regconfig, text)'::regprocedure, 'information_schema._pg_char_max_length', 'information_schema._pg_index_position', 'information_schema._pg_expandarray', 'make_interval', 'row_number', 'citext_eq', 'pg_get_keywords', '1']::regproc[]) f
select pg_get_function_arguments(f), pg_get_function_identity_arguments(f), pg_get_function_result(f), pg_get_function_arg_default(f, 1), pg_get_function_arg_default(f, 4), pg_get_function_arg_default(f, 0) from unnest(array['now()', 'jsonb_set(jsonb, text[], jsonb, bool)', 'make_interval(int, int, int, int, int, int, float8)', 'json_each(json)', 'concat("any")', 'rank("any")', 'mode(anyelement)', 'percentile_disc(float8, anyelement)', 'count()', '1']::regprocedure[]) f
select pg_get_functiondef('count()'::regprocedure)
select pg_get_expr(null, 0), pg_get_expr(null, 0, true), pg_get_triggerdef(1), pg_get_triggerdef(1, true), pg_get_partkeydef(1259), pg_get_partition_constraintdef(1259), pg_get_partition_constraintdef(1)
select pg_get_statisticsobjdef(1), pg_get_statisticsobjdef_columns(1), pg_get_statisticsobjdef_expressions(1)
set search_path = 'information_schema'
select pg_get_viewdef('columns', true), pg_get_functiondef('public.citext_eq'::regproc)
select pg_node_tree_send(null)

select ''::hstore, ' bb => 1 , a=>NULL, "c d"=>"null",e\ =>"q\"\\", a=>2, ""=>, ,'::hstore, 'a=>b=c'::hstore, hstore_send('a=>1,b=>null')
select 'a'::hstore
select 'a=>'::hstore
select 'a= >b'::hstore
select '=>b'::hstore
select 'a=>b c'::hstore
select 'a=>"b'::hstore
select h -> 'a', h['b'], h ? 'b', defined(h, 'b'), h ?| '{x,a,NULL}', h ?& '{a,NULL}', h ?& '{}', h @> 'b=>null', h <@ 'a=>1', h -> '{{a},{x}}'::text[], slice(h, '{a,x,NULL}') from (values ('a=>1,b=>null,aa=>t'::hstore), ('')) v(h)
select h - 'a'::text, h - '{a,b,NULL}'::text[], h - 'a=>2,b=>null'::hstore, h || 'a=>2,c=>3', akeys(h), avals(h), %% h, %# h from (values ('a=>1,b=>null,aa=>t'::hstore), ('')) v(h)
select skeys('b=>1,a=>null'), svals('b=>1,a=>null'), each('b=>1,a=>null')
select hstore('a', null), hstore(null, 'a'), hstore('{a,1,b,NULL}'::text[]), hstore('{{a,1},{b,2}}'::text[]), hstore('{a,b}'::text[], null), hstore('{a}'::text[], '{1}'), hstore('{}'::text[])
select hstore('{a}'::text[])
select hstore('{{a,b,c}}'::text[])
select hstore('{NULL,1}'::text[])
select hstore('{a}'::text[], '{1,2}')
select hstore('(1,)'::pair), hstore(null::pair), hstore(row(true, 'x')), populate_record(null::pair, 'a=>3,z=>1'), '(1,x)'::pair #= 'b=>null', populate_record('(1,x)'::pair, null)
select populate_record(1, 'a=>1')
select hstore_to_json(h), hstore_to_jsonb(h), hstore_to_json_loose(h), hstore_to_jsonb_loose(h) from (values ('a=>t,b=>f,c=>null,d=>-1.50e+2,e=>01,f=>1.,"g\""=>"x\\"'::hstore), ('')) v(h)
select a = b, hstore_cmp(a, b) from (values ('a=>1,b=>2'::hstore, 'b=>2,a=>1'::hstore), ('', 'a=>1'), ('a=>""', 'a=>null'), ('ab=>c', 'a=>bc'), ('a=>b,c=>d', 'ab=>cd')) v(a, b)

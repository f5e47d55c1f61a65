-- tsvector
select ''::tsvector, ' b:3,1A,3c a ''x y'':2 \: :z b:7* ''it''''s''x é:99999'::tsvector, tsvectorsend('a:1A,2 bc')
select 'a:0'::tsvector
select 'a:'::tsvector
select 'a:1AB'::tsvector
select '''a'::tsvector
select ''''''::tsvector
select 'a\'::tsvector
select repeat('x', 2047)::tsvector
select length(v), strip(v), v || 'a:1B z c:2', setweight(v, 'b'), setweight(v, 'A', '{a,NULL}'), ts_delete(v, 'a'), ts_delete(v, '{a,c,x}'::text[]), ts_filter(v, '{a,C}'), tsvector_to_array(v) from (values ('a:1,4A bb:2C c'::tsvector), (''), ('a:16383')) t(v)
select * from unnest('a:1,4A c'::tsvector)
select array_to_tsvector('{b,a,b}')
select array_to_tsvector('{""}')
select array_to_tsvector('{NULL}')
select setweight('a', 'x')
select ts_filter('a', '{x}')
select a = b, a < b, sign(tsvector_cmp(a, b)) from (values ('a b'::tsvector, 'b a'::tsvector), ('a:1', 'a:2'), ('a:1A', 'a:1'), ('a', 'b'), ('abcdef', 'a b'), ('a:1', 'abcdef')) v(a, b)
-- tsquery
select q, numnode(q), querytree(q), !! q, q && 'x|y', q || '', q <-> 'x<->y', tsquery_phrase('x', q, 3), tsquerysend(q), q @> 'b&a', q <@ 'a|b|c' from unnest('{"","a:*Ab","!a & (b | c)","a <2> (b <-> !!c)","a|!b","(a&b)<0>''c d'' | a & (b & c)"}'::tsquery[]) q
select 'a b'::tsquery
select 'a &'::tsquery
select '(a'::tsquery
select 'a)'::tsquery
select '()'::tsquery
select 'a <x> b'::tsquery
select 'a <16385> b'::tsquery
select tsquery_phrase('a', 'b', -1)
select a = b, a < b, sign(tsquery_cmp(a, b)) from (values ('a:A'::tsquery, 'a'::tsquery), ('a', 'b'), ('b', 'c'), ('cat', 'dog'), ('a&b', 'a|b'), ('a<2>b', 'a<->b'), ('a<2>b', 'c<->b'), ('a<2>b', 'b<->b'), ('!a', 'a&b'), ('', 'a')) v(a, b)
-- Matching and ranking
select 'a:1A,5,9B ab:1,7 b:2,6C,200 c:3,10'::tsvector @@ q, q @@ 'a:1A,5,9B ab:1,7 b:2,6C,200 c:3,10'::tsvector, ts_rank('a:1A,5,9B ab:1,7 b:2,6C,200 c:3,10'::tsvector, q), ts_rank('a:1A,5,9B ab:1,7 b:2,6C,200 c:3,10'::tsvector, q, 63), ts_rank_cd('a:1A,5,9B ab:1,7 b:2,6C,200 c:3,10'::tsvector, q), ts_rank_cd('a:1A,5,9B ab:1,7 b:2,6C,200 c:3,10'::tsvector, q, 63) from unnest('{"",a,a:B,a:*,x,!x,a&c,a&x,x|c,a<->b,b<->a,a<2>c,a<0>a,a<->!b,!a<->b,!a<->!b,(a|b)<->c,(a&ab)<->b,a<->(b<->c),(a<->b|x)<->c,!(a<->b)<->c,a:*<->b,a:*&b&c,(!a|b)<->c,a&!c}'::tsquery[]) q
select 'a ab:3 b:4 c'::tsvector @@ q, q @@ 'a ab:3 b:4 c'::tsvector, ts_rank('a ab:3 b:4 c'::tsvector, q), ts_rank('a ab:3 b:4 c'::tsvector, q, 63), ts_rank_cd('a ab:3 b:4 c'::tsvector, q), ts_rank_cd('a ab:3 b:4 c'::tsvector, q, 63) from unnest('{"",a,a:B,a:*,x,!x,a&c,a&x,x|c,a<->b,b<->a,a<2>c,a<0>a,a<->!b,!a<->b,!a<->!b,(a|b)<->c,(a&ab)<->b,a<->(b<->c),(a<->b|x)<->c,!(a<->b)<->c,a:*<->b,a:*&b&c,(!a|b)<->c,a&!c}'::tsquery[]) q
select ''::tsvector @@ q, q @@ ''::tsvector, ts_rank(''::tsvector, q), ts_rank(''::tsvector, q, 63), ts_rank_cd(''::tsvector, q), ts_rank_cd(''::tsvector, q, 63) from unnest('{"",a,a:B,a:*,x,!x,a&c,a&x,x|c,a<->b,b<->a,a<2>c,a<0>a,a<->!b,!a<->b,!a<->!b,(a|b)<->c,(a&ab)<->b,a<->(b<->c),(a<->b|x)<->c,!(a<->b)<->c,a:*<->b,a:*&b&c,(!a|b)<->c,a&!c}'::tsquery[]) q
select ts_rank(w, v, q), ts_rank(w, v, q, 2), ts_rank_cd(w, v, q), ts_rank_cd(w, v, q, 4) from (values ('{0.3,-1,0,0.9}'::real[], 'a:1A,5C,9B b:2,7'::tsvector, 'a&b'::tsquery)) t(w, v, q)
select ts_rank('{1,1,1}', 'a'::tsvector, 'a')
select ts_rank('{1,1,1,2}', 'a'::tsvector, 'a')

select lower(x collate "C"), upper(x collate "C"), initcap(x collate "POSIX"), lower(x), upper(x), initcap(x) from (values ('Éa bÇ_dE 1st o''neil'), ('')) v(x)
select lower(x collate "C.utf8"), upper(x collate "C.utf8"), initcap(x collate "C.utf8") from (values ('Éa bÇ_dE 1st ßİǆ ΑΣ')) v(x)
select lower(x collate "und-x-icu"), upper(x collate "und-x-icu"), initcap(x collate "und-x-icu"), lower(x collate "tr-x-icu"), upper(x collate "tr-x-icu"), initcap(x collate "nl-x-icu") from (values ('Éa bÇ_dE 1st o''neil a.b c-d 1.a ''x'' _y'), ('ßİIi ǆa ΑΣ ΑΣΑ ﬁn ijs'), ('a:b a@b a,b 漢a 가a กa')) v(x)
select lower(x collate pg_c_utf8), upper(x collate pg_c_utf8), initcap(x collate pg_c_utf8), upper(x collate ucs_basic) from (values ('Éa bÇ_dE 1st ١a ßİ ǆa ΑΣ ΑΣΑ ﬁn')) v(x)
select lower(x collate pg_unicode_fast), upper(x collate pg_unicode_fast), initcap(x collate pg_unicode_fast) from (values ('Éa bÇ_dE 1st ١a ßİa ǆa ΑΣ ΑΣΑ ﬁn')) v(x)
select casefold(x collate "C"), casefold(x collate "C.utf8"), casefold(x collate pg_c_utf8), casefold(x collate pg_unicode_fast), casefold(x collate "und-x-icu"), casefold(x collate "tr-x-icu") from (values ('AÉẞßςİI')) v(x)
select lower(a || b) from (values ('a' collate "C", 'b' collate "POSIX")) v(a, b)
select string_agg(x, ' ' order by x collate "C"), string_agg(x, ' ' order by x collate "C.utf8"), string_agg(x, ' ' order by x collate "und-x-icu"), string_agg(x, ' ' order by x collate "sv-x-icu"), string_agg(x, ' ' order by x collate "cs-x-icu"), string_agg(x, ' ' order by x collate "fr-CA-x-icu"), string_agg(x, ' ' order by x collate "en-US-x-icu") from unnest(array['a', 'A', 'ä', U&'a\0308', 'z', 'ch', 'h', 'côte', 'coté', '_b', 'a b', 'ab', '10', '9', '', 'я']) x
select 'a' < 'B' collate "und-x-icu", 'a' < 'B' collate "C", 'ä' = U&'a\0308' collate "und-x-icu", 'É' ilike 'é' collate "und-x-icu", sign(bttextcmp('a' collate "und-x-icu", 'B')), text_larger('a' collate "und-x-icu", 'B')
select c, x ~ ('[[:' || c || ':]]') collate "C", x ~ ('[[:' || c || ':]]') collate "C.utf8", x ~ ('[[:' || c || ':]]') collate "und-x-icu" from (values ('alpha', 'é'), ('upper', 'É'), ('lower', 'é'), ('digit', '١'), ('alnum', '١'), ('punct', '+'), ('punct', '¿'), ('space', U&'\00A0'), ('graph', '€'), ('print', U&'\200B'), ('word', 'é')) v(c, x)
select c, x ~ ('[[:' || c || ':]]') collate pg_c_utf8, x ~ ('[[:' || c || ':]]') collate pg_unicode_fast from (values ('alpha', 'é'), ('upper', 'É'), ('lower', 'é'), ('digit', '١'), ('alnum', '١'), ('punct', '+'), ('punct', '¿'), ('space', U&'\00A0'), ('graph', '€'), ('print', U&'\200B'), ('word', 'é')) v(c, x)
select 'É' ~* 'é' collate "C", 'É' ~* 'é' collate "und-x-icu", 'É' ~* '[à-ï]' collate "C.utf8"
-- Nondeterministic
select 'a' = 'A' collate caseless, 'a' < 'A' collate caseless, 'a' = 'b' collate caseless, 'a '::char(3) = 'A' collate caseless, array['a' collate caseless] = array['A']
select count(distinct x collate caseless) from unnest(array['a', 'A', 'b']) x
select strpos(x, 'B'), replace(x, 'B', '-'), split_part(x, 'B', 2), string_to_array(x, 'B', 'A') from (values ('abCBd' collate caseless), (''), ('x')) v(x)
select t like p collate caseless from (values ('ABC', 'abc'), ('ABC', 'a%'), ('ABC', '%b_'), ('ABC', '_c'), ('A%', 'a\%'), (U&'a\0308b', 'Ä_'), ('', '%'), ('', 'a'), ('ab', '\A%'), ('abab', '%AB'), ('a\b', 'A\\B')) v(t, p)
select 'a' ilike 'a' collate caseless
select 'a' ~ 'a' collate caseless
select starts_with('a' collate caseless, 'a')
-- citext
select a = b, a <> b, a < b, a <= b, a >= b, a > b, a ~<~ b, a ~<=~ b, a ~>=~ b, a ~>~ b, sign(citext_cmp(a, b)), sign(citext_pattern_cmp(a, b)), citext_larger(a, b), citext_smaller(a, b), citext_eq(a, b), citext_ne(a, b), citext_lt(a, b), citext_le(a, b), citext_ge(a, b), citext_gt(a, b), a like b, a ~ b from (values ('a'::citext, 'A'::citext), ('a', 'B'), ('Z', '_')) v(a, b)
select count(distinct x), string_agg(x, '' order by x, x::text), min(x), max(x), string_agg(x, '' order by x collate "und-x-icu", x::text) from unnest(array['b', 'B', 'a', 'C', '~']::citext[]) x
select replace('aBc'::citext, 'b', 'x'), strpos('aBc'::citext, 'b'), split_part('aBc'::citext, 'b', 2), regexp_match('aBc'::citext, 'b'::citext)

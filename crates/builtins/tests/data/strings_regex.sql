select t ~ p, t !~ p, t ~* p, t !~* p, t::name ~ p, t::name !~ p, t::name ~* p, t::name !~* p, regexp_like(t, p), regexp_like(t, p, 'i'), substring(t from p) from (values ('aBc', 'b'), ('abc', '^a(.)'), ('', ''), ('añb', '^...$'), ('a', '(x)?a')) v(t, p)
-- Which match, and which groups
select p, regexp_match(t, p) from (values ('abcd', 'a|ab'), ('abcd', '(a|ab)(c|bcd)(d*)'), ('xy1234z', 'y*?([0-9]{1,3})'), ('ab12cd', '(.*?)(\d+)(.*)'), ('ab12cd', '(?:(.*?)(\d+)(.*)){1,1}'), ('aaa', '(a*)+'), ('aaa', '(a*)*'), ('b', '(a*)*'), ('b', '(a*?)*'), ('aaa', '(a+?)*'), ('ab', '(?:(a)|(b))*'), ('aaaa', '(a{1,3}){0,2}'), ('ab', '(a){0}b'), ('abab', 'a.*?b(.*)'), ('aab', 'a*(a*?)b'), ('éñé', '(é|ñ){2}')) v(t, p)
select p, regexp_match(t, p) from (values ('abcabc', '(.+)\1'), ('ab ab ac', '^(\w+)( \1)+'), ('aaaaa', '(aa)\1*'), ('b', '(a)?\1*b'), ('aA', '(?i)(a)\1'), ('abba', '((.)\2)+'), ('aa', '(^a)\1'), ('xaabb', '(?:(.)\1){2}'), ('abc', '(.)\1'), ('xy', '(z*)$|^\1'), ('aaaa', '(a+?)\1$')) v(t, p)
select p, regexp_instr(t, p), regexp_substr(t, p) from (values ('ab ac', 'a(?=c)'), ('ab ac', 'a(?!b).'), ('ab cb', '(?<=c)b'), ('ab cb', '(?<!a)b'), ('aab', '(?<=^a+)b'), ('abc', '(?=a(?=b(?<=ab)))'), ('cat at', '\mat\M'), ('cat at', '\Yat\y'), ('a b', '[[:<:]]b[[:>:]]'), ('ab', '\Aab\Z'), ('ab', '(?=(a))a')) v(t, p)
-- Syntax
select p, regexp_substr(t, p) from (values (']-a', '[]-]+'), ('a]b', '[^]a]'), ('+,-', '[+--]+'), ('a-~', '[[.hyphen.][=a=][.tilde.]]+'), ('a1 _', '[\d\W]+'), (e'\t \x01fg', '[[:blank:][:cntrl:][:xdigit:]]+'), ('éa', '[[:ascii:]]'), ('A\é', '\x41\B\u00e9'), (e'A\n\x01\x1b', '\101\n\cA\e'), ('é', '\U000000e9'), ('a{,2}', 'a{,2}'), ('aaa', 'a{2,}?'), ('ab', 'a(?#note)b'), ('a.b', '***=a.b'), ('ab', '***:(?x) a b # c'), ('aa+', '(?b)\(a\)\1+'), ('*aa^$', '(?b)^*a\{2\}^$$'), ('a b', '(?b)\<b\>'), ('d)', '(?e)\d)'), ('a*', '(?q)a*'), ('B', '(?i)[[:lower:]]'), (' 0', '\400')) v(t, p)
select f, regexp_replace(e'a\nB', '^b|a$', '-', f || 'gi'), regexp_replace(e'a\nb', 'a.b|[^x]b', '-', f) from unnest(array['', 'm', 'n', 'p', 's', 'w', 'x', 't', 'c', 'b', 'e', 'q']) f
select 'a' ~ '('
select 'a' ~ ')'
select 'a' ~ '[a'
select 'a' ~ '*a'
select 'a' ~ 'a**'
select 'a' ~ '^*'
select 'a' ~ 'a{2,1}'
select 'a' ~ 'a{256}'
select 'a' ~ 'a{1'
select 'a' ~ '\'
select 'a' ~ '\q'
select 'a' ~ '\1'
select 'a' ~ '(a)(?=\1)'
select 'a' ~ '[b-a]'
select 'a' ~ '[a-c-e]'
select 'a' ~ '[[:nothing:]]'
select 'a' ~ '[[.nothing.]]'
select 'a' ~ '(?z)a'
select 'a' ~ '(((a{255}){255}){255}){255}'
select regexp_like('a', 'a', 'z')
select regexp_like('a', 'a', 'qx')
select regexp_like('a', 'a', 'g')
select repeat('a', 5000) ~ '^(a|aa)*b', regexp_match(repeat('a', 300), '^(a|aa)*$'), repeat('ab', 2000) ~ '(a|b)*a(a|b){12}c'
-- Functions
select regexp_count('añaña', 'a'), regexp_count('añaña', 'a', 2), regexp_count('añaña', 'A', 1, 'i'), regexp_count('añ', ''), regexp_count('añ', '', 3), regexp_count('añ', '', 4), regexp_count('aa', '^a', 2)
select regexp_instr('añbañc', 'añ(.)'), regexp_instr('añbañc', 'a', 2), regexp_instr('añbañc', 'a', 1, 2), regexp_instr('añbañc', 'añ', 1, 2, 1), regexp_instr('añb', 'B', 1, 1, 0, 'i'), regexp_instr('añb', 'añ(.)', 1, 1, 0, '', 1), regexp_instr('añb', 'b', 1, 1, 0, '', 1), regexp_instr('añb', '(b)', 1, 1, 0, '', 2), regexp_instr('a', 'a', 1, 2)
select regexp_substr('añbañc', 'añ.'), regexp_substr('añbañc', 'añ.', 2), regexp_substr('añbañc', 'añ.', 1, 2), regexp_substr('aB', 'b', 1, 1, 'i'), regexp_substr('ab', '(x)?(b)', 1, 1, '', 2), regexp_substr('ab', '(x)?(b)', 1, 1, '', 1)
select regexp_count('a', 'a', 0)
select regexp_instr('a', 'a', 1, 1, 2)
select regexp_substr('a', 'a', 1, 0)
select regexp_replace('añbañ', '(a)(ñ)', '\2\1\&\\\3\x\0\'), regexp_replace('añb', 'x*', '-', 'g'), regexp_replace('baab', 'a*', '-', 'g'), regexp_replace('aaa', 'a', 'é', 2), regexp_replace('aaa', 'a', 'é', 1, 3), regexp_replace('aaa', 'A', 'é', 2, 0, 'i'), regexp_replace('aaa', 'a', 'é', 1, 2, 'g'), regexp_replace('a', 'a', 'b', 9), regexp_replace('a', 'a', 'b', 1, 9)
select regexp_replace('a', 'a', 'b', 1, -1)
select regexp_match('aB', 'b', 'i'), regexp_match('a', 'b')
select regexp_match('a', 'a', 'g')
select regexp_matches('a1 b c3', '([a-z])(\d)?', 'g')
select regexp_matches('añ', '', 'g')
select regexp_matches('aa', 'a')
select regexp_split_to_array(t, p), regexp_split_to_array(t, p, 'i') from (values (' a  bñ ', '\s*'), (' a b ', ' '), ('añb', ''), ('', 'a'), ('aXb', 'x')) v(t, p)
select regexp_split_to_table('a,b,', ',')
select regexp_split_to_table('aXb', 'x', 'i')
select p, t similar to p, similar_to_escape(p), similar_to_escape(p, '#'), similar_to_escape(p, ''), similar_escape(p, null) from (values ('abc', 'a_%'), ('abc', '(a|b)+c?'), ('a.', 'a.'), ('%', '[%_]'), (']', '[]%]%'), ('a', '[^]_]_'), ('a', '[[:alpha:]_]%'), ('a%', 'a\%'), ('^$', '^$#'), ('a', '[^^]_')) v(t, p)
select substring('abcde' similar 'a%#"c_#"%' escape '#'), substring('abc' similar 'aé"%' escape 'é'), substring('abc' similar 'a%' escape '#')
select substring('abc' similar '#"a#"b#"c' escape '#')
select 'a' similar to 'a' escape 'xy'

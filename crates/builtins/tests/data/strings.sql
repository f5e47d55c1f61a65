-- The character types
select 'é'::text, 'ab  '::varchar(3), 'é'::char(3), 'abcdef'::char(2), 'äöü'::varchar(2), 'x'::name, 'a'::bpchar, 'a'::cstring, ''::void, 'abc'
select varcharin('ab   ', 0, 7), bpcharin('ab', 0, 8), bpcharin('abé  ', 0, 7), unknownout(unknownin('a')), cstring_out(cstring_in('a')), void_out(void_in(''))
select varcharin('abcd', 0, 7)
select bpcharin('abcd', 0, 7)
select pg_catalog.varchar('abcd'::varchar, 7, false)
select textout('a'), varcharout('a'), bpcharout('a '), nameout('a'), charout('a'), byteaout('a')
select repeat('é', 40)::name, repeat('x', 70)::name::text, 'a  '::char(3)::name, 'a'::name::char(3), 'a '::char(4)::text || '|', 'a'::name::varchar
select nameconcatoid('a', 12), nameconcatoid(repeat('é', 40)::name, 4000000000)
select x::"char", x::"char"::text, x::"char"::int from (values ('a'), (''), ('é'), ('\101'), ('\377'), ('\9'), ('abc')) v(x)
select 'a'::"char"::char(2), 65::"char", (-1)::"char", '\001'::"char"::int, 'b'::char(2)::"char"
select 128::"char"
select textsend('é'), varcharsend('a'), bpcharsend('a '), namesend('a'), charsend('a'), byteasend('a'), void_send(''), cstring_send('a'), unknownsend('a')
-- Measuring and cutting
select length(x), octet_length(x), bit_length(x), length(x::char(8)), octet_length(x::char(8)), reverse(x), ascii(x), x || x from (values (''), ('añb '), ('😀')) v(x)
select substr('añbçd', s), substr('añbçd', s, 2), substr('añbçd', s, 0), substr('añbçd', s, 2147483647), left('añbçd', s), right('añbçd', s) from (values (-2147483647), (-6), (-1), (0), (1), (2), (5), (6), (2147483647)) v(s)
select left('abc', -2147483648), right('abc', -2147483648)
select substr('abc', 1, -1)
select overlay('añbçd' placing 'é' from s), overlay('añbçd' placing 'xy' from s for 0), overlay('añbçd' placing '' from s for -2), overlay('añbçd' placing 'x' from s for 9) from (values (1), (3), (9)) v(s)
select overlay('abc' placing 'x' from 0)
select overlay('abc' placing 'x' from 2147483647 for 1)
select lpad('añb', n, 'xé'), rpad('añb', n, 'xé'), lpad('añb', n, ''), rpad('añb', n), lpad('', n), repeat('é', n) from (values (-1), (0), (2), (3), (6)) v(n)
select lpad('a', 2147483647, 'b')
select repeat('ab', 2147483647)
select btrim(x), ltrim(x), rtrim(x), btrim(x, 'é '), ltrim(x, ' é'), rtrim(x, ' é'), btrim(x, '') from (values ('  éaé b é '), (' '), ('')) v(x)
select translate('añbña', 'ñab', 'éx'), translate('abc', 'aa', 'xy'), translate('', 'a', 'b'), translate('abc', '', 'x'), chr(65), chr(233), chr(1114111)
select chr(0)
select chr(55296)
select chr(1114112)
select to_hex(255), to_hex(-1), to_hex(-1::int8), to_hex(0)
select to_bin(5), to_bin(-1), to_bin(-2::int8), to_oct(8), to_oct(-1), to_oct(-1::int8)
-- Comparing
select sign(bttextcmp(a, b)), sign(bpcharcmp(a::bpchar, b::bpchar)), sign(btnamecmp(a::name, b::name)), sign(btnametextcmp(a::name, b)), sign(bttextnamecmp(a, b::name)), text_larger(a, b), text_smaller(a, b), bpchar_larger(a::bpchar, b::bpchar), bpchar_smaller(a::bpchar, b::bpchar) from (values ('a', 'c'), ('a ', 'a'), ('é', 'z'), ('', '')) v(a, b)
select a ~<~ b, a ~<=~ b, a ~>=~ b, a ~>~ b, sign(bttext_pattern_cmp(a, b)) from (values ('a', 'B'), ('a', 'a '), ('a', 'a')) v(a, b)
select a ~<~ b, a ~<=~ b, a ~>=~ b, a ~>~ b, sign(btbpchar_pattern_cmp(a, b)) from (values ('a'::bpchar, 'B'::bpchar), ('a', 'a '), ('a', 'b')) v(a, b)
-- Searching
select strpos(a, b), starts_with(a, b), a ^@ b, replace(a, b, 'é'), string_to_array(a, b), string_to_array(a, b, ''), split_part(a, b, 1), split_part(a, b, 2), split_part(a, b, -1), split_part(a, b, -2), split_part(a, b, -2147483648) from (values ('ñ,b,,', ','), ('aaa', 'aa'), ('abc', ''), ('', ''), ('', 'a'), ('abc', 'x'), ('añb', null), (null, 'a')) v(a, b)
select split_part('a', ',', 0)
select string_to_table('a|*||b', '|', '*')
select string_to_table('añb', null)
select string_to_table(null, ',')
select t like p, t not like p, t ilike p, t not ilike p, t::name like p, t::name not like p, t::name ilike p, t::name not ilike p from (values ('abc', 'a%'), ('aBc', '_b_'), ('é', '_'), ('é', '__'), ('', '%%'), ('', '_'), ('a%', 'a\%'), ('ab', 'a\%'), ('a\', 'a\\'), ('abab', '%ab'), ('aéaéb', '%é_'), ('abc', '%_%_%_%_'), ('a', 'a\'), ('xa_', '%\_'), ('É', 'é')) v(t, p)
select 'ab' like 'a\'
select like_escape('a#%\##', '#'), like_escape('a\%', ''), like_escape('a\%', '\'), like_escape('é\é_', 'é'), 'a%' like 'a#%' escape '#', 'a '::char(3) like 'a'
select 'a' like 'a' escape 'xy'
-- Joining and quoting
select string_agg(x, ',' order by x desc) from (values ('a'), (null), ('b')) v(x)
select concat(1, null, 'a', true, 1.50, 'b'::char(3)), concat(null), concat_ws(',', 1, null, ''), concat_ws(null, 1), concat(variadic array[1, null, 2]), concat_ws('-', variadic array['a', 'b']), concat(variadic null::int[]), 1 || 'a'::text, 'a'::text || true
select string_agg(x, s), string_agg(x::bytea, s::bytea), string_agg(null::text, s) from (values (null, '1'), ('a', '2'), ('b', null), ('', '4'), ('c', '5')) v(x, s)
select format('%s %I %L %%', 'a', 'B c', 'it''s\'), format('%s|%L', null, null), format('%2$s %s %1$s', 1, 2, 3), format('%5s|%-5s|%*s|%*s|%1$*3$s|%-*3$s', 'é', 'b', 3, 'c', -3, 'd'), format('plain'), format(null), format('%s%s', variadic array[1, 2]), format('a', variadic null::int[]), format('%*s|%0s', null, 'a', 'b')
select format('%s')
select format('%')
select format('%1', 1)
select format('%d', 1)
select format('%0$s', 1)
select format('%I', null)
select format('%*1s', 1)
select format('%99999999999s', 1)
select format('%*s', 'x', 1)
select quote_ident(x), quote_literal(x), quote_nullable(x) from (values ('a_1'), ('1a'), ('A'), (''), ('a"b'), ('select'), ('int'), ('begin'), ('rows'), ('json'), ('system_user'), ('merge_action'), ('é'), ('a$'), ('a\''b'), (null)) v(x)
select quote_literal(1), quote_nullable(null::int)
select parse_ident(' Ab . "C""d" .É$1 '), parse_ident('f(int)', false), parse_ident('""""')
select parse_ident('f(int)')
select parse_ident('a.')
select parse_ident('""')
select parse_ident('"a')
select parse_ident('1a', false)
-- Unicode and encodings
select normalize(x), normalize(x, nfd), normalize(x, nfkc), normalize(x, nfkd), x is normalized, x is nfkd normalized from (values (U&'a\0308'), ('äﬁ'), ('')) v(x)
select "normalize"('a', 'x')
select unistr('\0061\+01F600\u00e9\U0001F600\\\D83D\DE00x')
select unistr('\D83Dx')
select unistr('\DE00')
select unistr('\12')
select unistr('\0000')
select unistr('\+110000')
select unicode_version(), unicode_assigned('aé'), unicode_assigned(U&'\+10FFFF'), unicode_assigned(U&'\E000'), unicode_assigned(U&'\1C89'), unicode_assigned(U&'\A7CE')
select convert_to('é', 'UTF8'), convert_to('é', 'iso-8859-1'), convert_to('я', 'Windows-1251'), convert_from('\xe9', 'latin1'), convert_from('\xc3a9', 'sql_ascii'), convert('\x80', 'win1252', 'unicode'), length('\xc3a9', 'utf8'), length('\xc3a9', 'latin2')
select convert_to('я', 'latin1')
select convert_from('\xc3', 'utf8')
select convert_from('\x00', 'latin1')
select convert_from('\x81', 'win1252')
select convert_to('a', 'nothing')
select n, pg_encoding_to_char(n), pg_char_to_encoding(pg_encoding_to_char(n)), pg_encoding_max_length(n) from generate_series(-1, 42) n
select getdatabaseencoding(), pg_client_encoding(), pg_char_to_encoding('Shift_JIS')
select to_ascii('aéñЀ', 'latin1'), to_ascii('éŠ', 9), to_ascii('é€', 'win1250'), to_ascii('é¼', 'latin9')
select to_ascii('a')
select to_ascii('a', 99)
-- Bytes
select '\x 00 Ff'::bytea, 'a\\\001é'::bytea, ''::bytea, '\x01'::bytea || 'a'
select '\x0'::bytea
select '\x0 0'::bytea
select '\400'::bytea
select encode(x, 'hex'), encode(x, 'BASE64'), encode(x, 'escape'), decode(encode(x, 'base64'), 'base64'), decode(encode(x, 'escape'), 'escape'), decode(encode(x, 'hex'), 'hex') from (values (''::bytea), ('\x005c7f80ff01'), (repeat('a', 56)::bytea), (repeat('a', 57)::bytea), (repeat('a', 58)::bytea)) v(x)
select decode('YQ==YWJj', 'base64'), decode('YW I=', 'base64'), decode('YR=a', 'base64')
select decode('YQ', 'base64')
select decode('Y===', 'base64')
select decode('Y*==', 'base64')
select encode('a', 'rot13')
select length(x), substr(x, 2), substr(x, 0, 3), substr(x, 9, 1), position('\x02' in x), position('' in x), overlay(x placing 'ab' from 2), overlay(x placing 'a' from 2 for 0), btrim(x, '\x0001'), ltrim(x, '\x00'), rtrim(x, '\x0100'), bit_count(x), sign(byteacmp(x, '\x00')), x like '\x5f25', x not like '_', x like '#_%'::bytea escape '#'::bytea from (values ('\x0001020100'::bytea), (''), ('\x00'), ('\x5fc3')) v(x)
select get_byte('\x01ff', 1), get_bit('\x0102'::bytea, 9), set_byte('\x0102', 1, 511), set_bit('\x0102'::bytea, 0, 0), set_bit('\x0102'::bytea, 15, 1)
select get_byte('', 0)
select get_bit('\x01'::bytea, -1)
select set_bit('\x01'::bytea, 0, 2)
select reverse('\x0102'::bytea), bytea_larger('a', 'b'), bytea_smaller('a', 'b'), '\xffff'::bytea::int2, '\xff'::bytea::int4, ''::bytea::int8, (-2)::int2::bytea, 1::bytea, 1::int8::bytea, crc32('abc'), crc32c('abc')
select '\x010203'::bytea::int2
select md5('é'), md5(''::bytea), sha224('a'), sha256('a'), sha384('a'), sha512('a')
set bytea_output = 'Escape'
select '\x005c617f80'::bytea, array['\x01'::bytea]

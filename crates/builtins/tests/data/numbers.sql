-- Booleans
select x::bool, x::bool::text, x::bool::int from (values ('t'), (' YES '), ('on'), ('1'), ('fal'), ('n'), ('of'), ('0')) v(x)
select 'o'::bool
select ''::bool
select 'truer'::bool
select 0::bool, (-3)::bool, btboolcmp(true, false), btboolcmp(false, true)

-- The text of integers
select x::int2, x::int4, x::int8 from (values ('0'), (' -12 '), ('+7'), ('1_000'), ('0x7F_f'), ('-0o17'), ('0B101'), ('0x_1'), ('-32768')) v(x)
select '-2147483648'::int4, '-0x80000000'::int4, '-9223372036854775808'::int8, '9223372036854775807'::int8
select '32768'::int2
select '2147483648'::int4
select '-9223372036854775809'::int8
select '99999999999x'::int4
select '1__0'::int4
select '_1'::int4
select '1_'::int4
select '0x'::int4
select '- 1'::int4
select '1.0'::int4
select ''::int8
select x::oid, x::xid, x::cid, x::xid8 from (values ('0'), (' 42 '), ('-1'), ('4294967295'), ('0x1f'), ('017')) v(x)
select '4294967296'::oid
select '-2147483649'::oid
select '1x'::oid
select '18446744073709551616'::xid8

-- Arithmetic on integers
select a::int2 + b::int2, a::int2 - b::int2, a::int2 * b::int2, a::int2 / b::int2, a::int2 % b::int2 from (values (17, 5), (-17, 5), (17, -5), (0, 1)) v(a, b)
select a + b, a - b, a * b, a / b, a % b, a::int8 + b::int8, a::int8 - b::int8, a::int8 * b::int8, a::int8 / b::int8, a::int8 % b::int8 from (values (17, 5), (-17, 5), (17, -5)) v(a, b)
select s + i, s - i, s * i, s / i, i + s, i - s, i * s, i / s from (values (7::int2, -100000)) v(s, i)
select s + l, s - l, s * l, s / l, l + s, l - s, l * s, l / s, i + l, i - l, i * l, i / l, l + i, l - i, l * i, l / i from (values (7::int2, -300, 5000000000)) v(s, i, l)
select +s, -s, @s, ~s, +i, -i, abs(i), ~i, +l, -l, abs(l), ~l, int4inc(i), int8inc(l), int8dec(l), int8dec_any(l, 1) from (values (-7::int2, -300, -5000000000)) v(s, i, l)
select s & 6::int2, s | 6::int2, s # 6::int2, i & 6, i | 6, i # 6, l & 6::int8, l | 6::int8, l # 6::int8 from (values (-7::int2, 300, -5000000003)) v(s, i, l)
select (-7)::int2 << n, (-7)::int2 >> n, 7 << n, -7 >> n, 7::int8 << n, (-7)::int8 >> n from (values (0), (1), (15), (16), (31), (32), (63), (64), (-1)) v(n)
select gcd(a, b), lcm(a, b), gcd(a::int8, b::int8), lcm(a::int8, b::int8) from (values (0, 0), (0, -4), (12, -18), (-35, -49)) v(a, b)
select '-9223372036854775808'::int8 % -1, '-2147483648'::int4 % -1, gcd('-2147483648'::int4, 6)
select 32767::int2 + 1::int2
select 200::int2 * 200::int2
select -('-32768'::int2)
select 2147483647 + 1
select '-2147483648'::int4 / -1
select abs('-2147483648'::int4)
select 9223372036854775807 * 2
select '-9223372036854775808'::int8 / -1
select gcd('-9223372036854775808'::int8, 0::int8)
select lcm(2147483647, 2)
select 1 / 0
select 1::int8 % 0

-- Casts
select 5::int2::int4, 5::int2::int8, 5::int4::int2, 5::int4::int8, 5::int8::int2, 5::int8::int4, 4294967295::oid::int8
select 40000::int2
select 3000000000::int4
select (-1)::int8::oid
select x::int2, x::int4, x::int8, x::float4::int2, x::float4::int4, x::float4::int8 from (values (0.5::float8), (1.5), (2.5), (-2.5), (-0.4)) v(x)
select 3::int2::float4, 3::int2::float8, 16777217::float4, 16777217::float8, 9007199254740993::float4, 9007199254740993::float8, 0.1::float4::float8
select '9223372036854775807'::float8::int8
select 'nan'::float8::int4
select '1e39'::float8::float4
select '1e-50'::float8::float4

-- Order
select booleq(true, false), boolne(true, false)
select int2eq(a, '2'), int2ne(a, '2'), int2lt(a, '2'), int2le(a, '2'), int2gt(a, '2'), int2ge(a, '2') from (values (1::int2), ('2'), ('3')) v(a)
select int4eq(a, '2'), int4ne(a, '2'), int4lt(a, '2'), int4le(a, '2'), int4gt(a, '2'), int4ge(a, '2') from (values (1::int4), ('2'), ('3')) v(a)
select int8eq(a, '2'), int8ne(a, '2'), int8lt(a, '2'), int8le(a, '2'), int8gt(a, '2'), int8ge(a, '2') from (values (1::int8), ('2'), ('3')) v(a)
select oideq(a, '2'), oidne(a, '2'), oidlt(a, '2'), oidle(a, '2'), oidgt(a, '2'), oidge(a, '2') from (values (1::oid), ('2'), ('3')) v(a)
select btint2cmp(1::int2, 9::int2), btint4cmp(9, 1), btint8cmp(1, 1), btint24cmp(1::int2, 2), btint42cmp(1, 2::int2), btint28cmp(3::int2, 2), btint82cmp(3, 2::int2), btint48cmp(1, 2), btint84cmp(2, 1), btoidcmp(4294967295, 1)
select int2larger(1::int2, 2::int2), int2smaller(1::int2, 2::int2), int4larger(1, 2), int4smaller(1, 2), int8larger(1, 2), int8smaller(1, 2), oidlarger(4294967295, 2), oidsmaller(4294967295, 2)
select in_range(5::int2, 3::int2, 2::int2, s, l), in_range(5::int2, 3::int2, 1, s, l), in_range(5::int2, 3::int2, 9::int8, s, l), in_range(5, 7, 2::int2, s, l), in_range(5, 2147483647, 9, s, l), in_range(5, 3, 9223372036854775807, s, l), in_range(5::int8, -9223372036854775807, 9::int8, s, l) from (values (true, true), (true, false), (false, true), (false, false)) v(s, l)
select in_range(1, 1, -1, true, true)

-- Series
select generate_series(1, 3), generate_series(9, 1, -4), generate_series(2, 1)
select generate_series(9223372036854775806, 9223372036854775807), generate_series(2147483640, 2147483647, 5), generate_series(1::int8, 6, 2)
select generate_series(1, 3, 0)
select generate_series(0.5, 3), generate_series(1, -1, -0.75)
select generate_series('nan'::numeric, 1)
select generate_series(1.0, 2, 'inf')

-- Random numbers
select random() between 0 and 1, random_normal(3, 0), random(4, 4), random(5000000000, 5000000001) / 2, random(1.5, 1.50), scale(random(0.001, 1e40)), random(-2.5, -1) between -2.5 and -1
select random(2, 1)
select random(0, 'inf'::numeric)

-- Identifiers
select '5'::xid = '5'::xid, '5'::xid <> '6'::xid, '5'::xid = 5, '5'::cid = '6'::cid, '4294967301'::xid8::xid
select xid8cmp(a, b), xid8_larger(a, b), xid8_smaller(a, b) from (values ('-1'::xid8, '1'::xid8)) v(a, b)
select x::tid from (values ('(0,0)'), ('(4294967295,65535)'), ('(-1, 2)'), (' (70000,3) ')) v(x)
select bttidcmp(a, b), tidlarger(a, b), tidsmaller(a, b) from (values ('(65536,1)'::tid, '(2,9)'::tid)) v(a, b)
select '(1,65536)'::tid
select '(4294967296,1)'::tid
select '1,1'::tid
select a - b, a + 10, a - 1.5, 3 + b, pg_lsn_cmp(a, b), pg_lsn_larger(a, b), pg_lsn_smaller(a, b), pg_lsn(4294967297) from (values ('FFFFFFFF/a0'::pg_lsn, '0/1'::pg_lsn)) v(a, b)
select '0/123456789'::pg_lsn
select ' 0/1'::pg_lsn
select '0/1'::pg_lsn - 2
select '0/1'::pg_lsn + 'nan'::numeric
select s, pg_snapshot_xmin(s), pg_snapshot_xmax(s), pg_snapshot_xip(s), pg_snapshot_send(s), pg_visible_in_snapshot('14', s), pg_visible_in_snapshot('15', s) from (values ('10:20:14,14,17,'::pg_snapshot), ('3:5000000000:3')) v(s)
select '7:7:'::txid_snapshot, txid_visible_in_snapshot(7, '7:7:')
select '10:20:20'::pg_snapshot
select '10:20:15,14'::pg_snapshot
select '0:20:'::pg_snapshot
select '10:20'::pg_snapshot

-- Money
select x::money, x::money::numeric, cash_words(x::money) from (values ('1'), ('$1,234.567'), ('(12.344)'), ('- $ .01'), ('7-'), (''), ('1000000'), ('310120.2'), ('-92233720368547758.08')) v(x)
select '92233720368547758.075'::money
select '1 2'::money
select m + m, m - '1'::money, m * 2::int2, m * 2, m * 2::int8, 2::int2 * m, 2 * m, 2::int8 * m, m / 7::int2, m / 7, m / 7::int8, m / '3'::money from (values ('-10.01'::money)) v(m)
select m * 0.5::float4, m * 0.5::float8, 1.5::float4 * m, 1.5::float8 * m, m / 2::float4, m / 3::float8, cash_cmp(m, '0'), cashlarger(m, '0'), cashsmaller(m, '0') from (values ('-10.01'::money)) v(m)
select 5::money, 5000000000::money, 1.005::money
select '92233720368547758.07'::money + '0.01'
select '1'::money * 'nan'::float8
select '1'::money / 0
select 92233720368547759::money

-- Sizes
select pg_size_pretty(x), pg_size_pretty(-x), pg_size_pretty(x + 0.5) from (values (0::int8), (10239), (10240), (10485247), (10485248), (10736893952), (11258449312612352), (9223372036854775807)) v(x)
select pg_size_pretty('nan'::numeric), pg_size_pretty('-inf'::numeric), pg_size_pretty(1e30)
select pg_size_bytes(x) from (values ('1'), (' 1.5 kb '), ('-.5MB'), ('1e3 GB'), ('2 B'), ('3.bytes'), ('1PB')) v(x)
select pg_size_bytes('1 EB')
select pg_size_bytes('.kB')
select pg_size_bytes('9000 PB')

-- Hashes
select hashint2((-2)::int2), hashint2extended((-2)::int2, -77), hashint4(-2), hashint4extended(-2, -77), hashoid(4294967295), hashoidextended(4294967295, -77), hashxid('7'), hashxidextended('7', -77), hashcid('7'), hashcidextended('7', -77), hashdate('1999-01-02'), hashdateextended('1999-01-02', -77), hashbool(true), hashboolextended(true, -77)
select hashint8(-5000000000), hashint8extended(-5000000000, -77), hashxid8('-1'), hashxid8extended('-1', -77), pg_lsn_hash('1/2'), pg_lsn_hash_extended('1/2', -77), time_hash('12:00'), time_hash_extended('12:00', -77), timestamp_hash('2020-01-01'), timestamp_hash_extended('2020-01-01', -77), timestamptz_hash('1990-01-01 00:00+03'), timestamptz_hash_extended('1990-01-01 00:00+03', -77), timetz_hash('12:00+02'), timetz_hash_extended('12:00+02', -77)
select hashfloat4(0.1::float4), hashfloat4extended(0.1::float4, -77), hashfloat8('-0'), hashfloat8extended('-0', -77), hashfloat8('-nan'), hashfloat8extended('-nan', -77), hash_numeric(-0.0012), hash_numeric_extended(-0.0012, -77), hash_numeric(0), hash_numeric_extended(0, -77), hash_numeric('inf'), hash_numeric_extended('inf', -77)
select hashbytea(''), hashbyteaextended('', -77), uuid_hash('00010203-0405-0607-0809-0a0b0c0d0e0f'), uuid_hash_extended('00010203-0405-0607-0809-0a0b0c0d0e0f', -77), hashtid('(70000,2)'), hashtidextended('(70000,2)', -77), hashoidvector('1 2 3'), hashoidvectorextended('1 2 3', -77), hashtext('é, and twenty-three....'), hashtextextended('é, and twenty-three....', -77), hashname('eleven char'), hashnameextended('eleven char', -77), hashbpchar('ab  '), hashbpcharextended('ab  ', -77)

-- The binary form
select boolsend(true), int2send(-2::int2), int4send(-2), int8send(-2), oidsend(4294967295), xidsend('7'), cidsend('7'), xid8send('7'), pg_lsn_send('1/2'), cash_send('1'), tidsend('(65537,3)'), float4send(1.5), float8send(-0.1)
select numeric_send(x::numeric) from (values ('0.00'), ('-12345.678'), ('1e-9'), ('1e300'), ('nan'), ('inf'), ('-inf')) v(x)
set lc_monetary = 'POSIX'
set lc_numeric = 'C'
select 1234.5::money

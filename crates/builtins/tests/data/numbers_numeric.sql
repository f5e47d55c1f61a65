-- Text and modifiers
select x::numeric from (values ('0'), ('-0.00'), (' 1_000.500_1 '), ('.5'), ('5.'), ('1.20e1'), ('12e-5'), ('1E+50'), ('0e20'), ('1e-70'), ('1e300'), ('-0xff'), ('0o7_7'), ('0b11'), ('0xffffffffffffffffffffffffffffffffff'), ('nan'), ('+Inf'), ('-infinity')) v(x)
select '-nan'::numeric
select '.'::numeric
select '1e'::numeric
select '1_.5'::numeric
select '1._5'::numeric
select '0x1.5'::numeric
select '1e131072'::numeric
select '1e-16384'::numeric
select length(9e131071::text), length(1e-16383::text), numeric_in('1e-20000', 0, 327686)
select x::numeric(5, 2), x::numeric(3), x::numeric(2, -2), (x / 1e6)::numeric(2, 5) from (values (0), (1.005), (-950.5), ('nan')) v(x)
select numerictypmodin('{5}'), numerictypmodin('{5,-2}')
select numerictypmodin('{1001}')
select 999.995::numeric(5, 2)
select 'inf'::numeric(5, 2)

-- Arithmetic
select a + b, a - b, a * b, a / b, a % b, div(a, b), gcd(a, b), lcm(a, b) from (values (1::numeric, 3::numeric), (0, 7.00), (-10.25, 0.004), (99999999, 9999), (1e-20, -3e20), (170141183460469231731687303715884105727, 1.5), (1e50, 7e-30)) v(a, b)
select a + b, a - b, a * b, a / b, a % b, div(a, b), gcd(a, b) from (values ('inf'::numeric, 'inf'::numeric), ('inf', '-inf'), ('-inf', -2), (0, 'inf'), (1.5, '-inf'), ('nan', 0)) v(a, b)
select 1.0 / 0
select 'inf'::numeric % 0
select 9e131071 + 9e131071
select scale(1e-16000 * 1e-16000), 1e-1200 / 3 = 0
select +x, -x, @x, sign(x), ceil(x), floor(x), round(x), trunc(x), round(x, 2), trunc(x, 2), round(x, -1), trunc(x, -1), scale(x), min_scale(x), trim_scale(x), numeric_inc(x) from (values (0.000), (-0.5), (15.4950), (-100), (1e40 + 0.125), ('nan'), ('-inf')) v(x)
select round(5.5, -2147483648), scale(round(5.5, 2147483647)), trunc(5.5, -200000)
select factorial(0), factorial(20), factorial(40)
select factorial(-1)
select factorial(32178)

-- Casts
select x::int2, x::int4, x::int8, x::float4, x::float8 from (values (0.5), (-2.5), (32767.4), (0.1234567890123456789012345)) v(x)
select 1::int2::numeric, (-9223372036854775807)::numeric, 'inf'::numeric::float4, 'nan'::numeric::float8
select x::numeric, x::float4::numeric from (values (0::float8), ('-0'), (100), (-1.23456789012345678), (1e20), (1.5e-10), ('nan'), ('-inf')) v(x)
select 32767.5::int2
select 1e50::int8
select 1e400::float8
select 'nan'::numeric::int4

-- Roots, logarithms and powers
select sqrt(x), ln(x), log(x), log(2, x) from (values (1::numeric), (2), (0.5), (1000), (1.0000001), (0.9), (123456789.987654321), (1e-30), (7e100), ('inf'), ('nan')) v(x)
select exp(x) from (values (0::numeric), (1), (-1), (0.000001), (100.5), (-100), (-7000), ('-inf'), ('inf')) v(x)
select a ^ b from (values (2::numeric, 10::numeric), (2, -24), (0.5, 24), (-1.5, 3), (0, 0), (0, 2), (0, 0.5), (100, 0.5), (1.000001, 1000000), (1.0000000001, 10000000001), (-1, 10000000001), (12.3, -4.56), (10, -2000), (0.1, 3000.5)) v(a, b)
select a ^ b from (values ('nan'::numeric, 0::numeric), (1, 'nan'), (-1, 'nan'), (-1, 'inf'), (0.5, '-inf'), (0, 'inf'), ('-inf', 3), ('-inf', -3), ('-inf', 2), ('inf', 0)) v(a, b)
select log('inf', 2.0), log(0.5, 'inf'), log('inf'::numeric, 'inf'), sqrt(0.0)
select sqrt(-1.0)
select ln(0.0)
select log(-2.0, 2.0)
select log(1.0, 2.0)
select exp(6000.0)
select 0.0 ^ -1
select (-2.0) ^ 0.5
select 10.0 ^ 131072
select 10.0 ^ 3000.5

-- Order
select numeric_cmp(a, b), numeric_larger(a, b), numeric_smaller(a, b) from (values (1.0, 1.00), ('nan', 'inf'), (-1e50, 2)) v(a, b)
select in_range(x, b, o, true, true), in_range(x, b, o, true, false), in_range(x, b, o, false, true), in_range(x, b, o, false, false) from (values (1.0, 2.0, 1.0), ('nan', 1, 1), (1, 'nan', 1), ('nan', 'nan', 0), (1, 'inf', 'inf'), ('nan', '-inf', 'inf'), ('inf', 0, 'inf')) v(x, b, o)
select in_range(1.0, 1.0, -0.1, true, true)
select width_bucket(x, 0, 10, 4), width_bucket(x, 10, 0, 4) from (values (-1.0), (0), (2.5), (9.999), (10), ('-inf')) v(x)
select width_bucket(1.0, 0, 2, 0)
select width_bucket('nan', 0.0, 2, 1)

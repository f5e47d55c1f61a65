-- Text
select x::float4, x::float8 from (values ('1'), (' -1.5e3 '), ('.5'), ('5.'), ('-0'), ('1e-40'), ('0e999'), ('0x1.8p1'), ('NaN'), ('+inf'), ('-Infinity'), ('1.17549435e-38'), ('1e23')) v(x)
select '1e39'::float4
select '1e-46'::float4
select '1e309'::float8
select '1e-400'::float8
select '1e'::float8
select '1_0'::float8
select 'infinit'::float8
select ''::float4

-- Arithmetic
select a + b, a - b, a * b, a / b, +a, -a, @a from (values (0.1::float8, 3::float8), ('inf', 'inf'), ('nan', 0), (0, -1), (1, '-inf')) v(a, b)
select a + a, a - a, a * a, a / a, +a, -a, abs(a), a + b, a - b, a * b, a / b, b + a, b - a, b * a, b / a from (values (-0.1::float4, 3::float8)) v(a, b)
select 3e38::float4 + 3e38::float4
select 1e-30::float4 * 1e-30::float4
select 1e308::float8 * 10
select 1e-308::float8 / 1e100
select 'inf'::float8 / 0
select round(x), ceil(x), floor(x), trunc(x), sign(x) from (values (2.5::float8), (-0.5), (3.5), ('-0'), ('nan'), ('-inf')) v(x)
select sqrt(x), ln(x), log(x), exp(-x) from (values (2::float8), (64), (0.001), ('inf'), ('nan')) v(x)
select a ^ b from (values (2::float8, 0.5::float8), (-2, 3), (0, 0), ('nan', 0), (1, 'nan'), (-1, 'inf'), (0.5, '-inf'), ('-inf', -3), ('-inf', 2), (-2, 'nan'), (2, -1074)) v(a, b)
select sqrt(-1::float8)
select ln(0::float8)
select log(-1::float8)
select exp(710::float8)
select exp(-746::float8)
select 0::float8 ^ -1
select (-8)::float8 ^ 0.5
select 10::float8 ^ 309
select 10::float8 ^ -400

-- Trigonometry
select pi(), degrees(x), radians(x), sin(x), cos(x), tan(x), cot(x), asin(x), acos(x), atan(x), atan2(x, -2) from (values (0::float8), (0.3), (-1), ('nan')) v(x)
select sind(x), cosd(x), tand(x), cotd(x) from (values (0::float8), ('-0'), (17), (30), (45), (60), (90), (135), (180), (-180), (200), (270), (-270), (360), (-1000), ('nan')) v(x)
select asind(x), acosd(x), atand(x), atan2d(x, -1) from (values (0::float8), ('-0'), (0.2), (0.5), (-0.5), (0.8), (1), (-1), ('nan')) v(x)
select sinh(x), cosh(x), tanh(x), asinh(-x), acosh(x + 1), atanh(tanh(x)) from (values (0::float8), (1e-10), (0.3), (1), (5), (1e10), ('inf'), ('nan')) v(x)
select sin('inf')
select cosd('-inf')
select asin(1.1)
select acosh(0.9)
select atanh(-2)

-- Order
select btfloat8cmp(a, b), btfloat4cmp(a::float4, b::float4), btfloat48cmp(a::float4, b), btfloat84cmp(a, b::float4), float8larger(a, b), float8smaller(a, b), float4larger(a::float4, b::float4), float4smaller(a::float4, b::float4) from (values (0.1::float8, 0.1::float8), ('nan', 'inf'), (0, '-0')) v(a, b)
select in_range(x, b, o, true, true), in_range(x, b, o, true, false), in_range(x::float4, b::float4, o, false, true), in_range(x, b, o, false, false) from (values (1::float8, 2::float8, 1::float8), ('nan', 1, 1), (1, 'nan', 1), ('nan', 'nan', 0), (1, 'inf', 'inf'), ('nan', '-inf', 'inf'), ('inf', 0, 'inf')) v(x, b, o)
select in_range(1::float8, 1, 'nan', true, true)
select width_bucket(x, 0, 10, 4), width_bucket(x, 10, 0, 4), width_bucket(x, -1e308, 1e308, 7) from (values (-1::float8), (0), (2.5), (9.999), (10), ('inf')) v(x)
select width_bucket(1::float8, 2, 2, 1)
select width_bucket(1::float8, 0, 'inf', 1)
select width_bucket(3::float8, 0, 2, 2147483647)

-- Fewer digits. The last digit of these functions is the C library's.
set extra_float_digits = '-2'
select cbrt(x), erf(x), erfc(x), gamma(x), lgamma(x) from (values (0.5::float8), (-1.5), (5), ('inf'), ('nan')) v(x)
select gamma(0)
select gamma(-2)
select gamma(172)
select gamma(-200.5)
select lgamma(-1)
select x::float4, x::float8 from (values ('0'), ('-0'), ('0.1'), ('0.0001'), ('0.00001234567'), ('9999.5'), ('1234567890123.4'), ('1e13'), ('nan'), ('-inf')) v(x)
set extra_float_digits = '-15'
select 25::float8, 0.15::float4, point(1.26, 350)

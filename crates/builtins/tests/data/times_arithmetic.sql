set timezone = 'America/New_York'
-- Casts
select x::date, x::time, x::timetz, x::timestamp, x::timestamp::date, x::timestamp::time, x::timestamp::timestamptz, x::date::timestamp, x::date::timestamptz, isfinite(x), isfinite(x::date) from (values ('2021-11-07 05:30+00'::timestamptz), ('2021-11-07 06:30+00'), ('1999-12-31 23:59:59.5'), ('0100-01-01 BC'), ('infinity'), ('-infinity')) v(x)
select date '2020-01-01' + time '24:00', date '2020-01-01' + timetz '1:00+05', date 'infinity' + time '1:00', timetz '1:00+05'::time, (time '12:00'::timetz)::time, time '1:02'::interval, interval '1 day -25:00'::time
select date '300000-01-01'::timestamp
select interval 'infinity'::time
-- Sums and differences
select timestamp '2020-01-31 12:00' + x, timestamp '2020-03-31' - x, timestamptz '2021-03-13 02:30' + x, timestamptz '2021-11-08 01:30' - x, date '2020-02-29' + x, date '2020-02-29' - x, isfinite(x), -x from (values ('1 mon'::interval), ('1 day'), ('24 hours'), ('-1 year 1 day -1 s'), ('3000 years'), ('infinity')) v(x)
select time '23:00' + x, time '1:00' - x, timetz '23:00+02' + x, timetz '1:00-02' - x from (values ('1 hour'::interval), ('1 day 49:30'), ('-0.5 s')) v(x)
select a - b, b - a, age(a, b), age(b, a), age(a::timestamp, b::timestamp) from (values ('2021-03-01'::timestamptz, '2021-01-31 12:00'::timestamptz), ('2021-03-15', '2021-03-13'), ('2020-02-29 1:00', '1957-08-30 2:00:00.5'), ('2021-11-07 01:10-05', '2021-11-07 01:50-04'), ('infinity', '2020-01-01')) v(a, b)
select date '2020-02-28' + 2, date '2020-03-01' - 366, date 'infinity' + 1, date '2020-03-01' - date '0001-01-01 BC', time '1:00' - time '23:30'
select date_add('2021-03-27 12:00+00', '1 day', 'Europe/London'), date_subtract('2021-03-28 12:00+00', '1 day', 'Europe/London'), date_add('2021-03-27 12:00+00', '1 mon', 'EST')
select date '5874897-12-31' + 1
select date 'infinity' - date '2020-01-01'
select timestamp '294276-12-31' + interval '1 day'
select timestamp 'infinity' + interval '-infinity'
select timestamp 'infinity' - timestamp 'infinity'
select timestamp '294276-12-31' - timestamp '4000-01-01 BC'
select time '1:00' + interval 'infinity'
select time '1:00' - interval 'infinity'
-- Intervals
select x + '1 mon 1 s', x - '1 day', x * 0.37, -2.5 * x, x / 7, x / -0.3, justify_hours(x), justify_days(x), justify_interval(x) from (values ('1 mon'::interval), ('5 mons 17 days 50:00:01'), ('-1 mon 45 days -30:00'), ('1 mon -1 s'), ('-35 days 1 hour'), ('0'), ('-infinity')) v(x)
select interval '-1 s' * 'infinity', interval '1 year' / 'infinity'
select interval '1 s' / 0
select interval '0' * 'infinity'
select interval 'infinity' * 0
select interval '1 day' * 'nan'
select interval '2 days' * 2e9
select -interval '-2147483648 days'
select interval '2147483647 days' + '1 day'
select justify_hours('2147483647 days 24:00')
select sum(x), avg(x) from (values ('1 mon'::interval), ('2 days'), ('1 s')) v(x)
select sum(x), avg(x) from (values ('1 mon'::interval), ('infinity')) v(x)
select sum(x) from (values ('-infinity'::interval), ('infinity')) v(x)
select sum(x), avg(x) from (values (null::interval)) v(x)
-- Comparisons
select a = b, a <> b, a < b, a <= b, a > b, a >= b, date_cmp_timestamp(a, b), b = a, b <> a, b < a, b <= a, b > a, b >= a, timestamp_cmp_date(b, a) from (values ('2020-01-01'::date, '2020-01-01'::timestamp), ('2020-01-01', '2020-01-01 00:01'), ('infinity', 'infinity'), ('-infinity', '2020-01-01'), ('300000-01-01', '2020-01-01'), ('300000-01-01', 'infinity')) v(a, b)
select a = b, a <> b, a < b, a <= b, a > b, a >= b, date_cmp_timestamptz(a, b), b = a, b <> a, b < a, b <= a, b > a, b >= a, timestamptz_cmp_date(b, a) from (values ('2020-01-01'::date, '2020-01-01'::timestamptz), ('2020-01-01', '2020-01-01 00:01'), ('infinity', 'infinity'), ('-infinity', '2020-01-01'), ('300000-01-01', '2020-01-01'), ('300000-01-01', 'infinity')) v(a, b)
select a = b, a <> b, a < b, a <= b, a > b, a >= b, timestamp_cmp_timestamptz(a, b), b = a, b <> a, b < a, b <= a, b > a, b >= a, timestamptz_cmp_timestamp(b, a) from (values ('2020-01-01'::timestamp, '2020-01-01'::timestamptz), ('2020-01-01', '2020-01-01 00:01'), ('infinity', 'infinity'), ('-infinity', '2020-01-01'), ('294276-12-31 23:00', '294276-12-31 23:59+00')) v(a, b)
select date_cmp(a, b), date_larger(a, b), date_smaller(a, b) from (values ('2020-01-01'::date, 'infinity'::date)) v(a, b)
select time_cmp(a, b), time_larger(a, b), time_smaller(a, b) from (values ('2:00'::time, '1:00'::time)) v(a, b)
select timestamp_cmp(a, b), timestamp_larger(a, b), timestamp_smaller(a, b) from (values ('2020-01-01'::timestamp, '2020-01-01'::timestamp)) v(a, b)
select timetz_cmp(a, b), timetz_larger(a, b), timetz_smaller(a, b) from (values ('2:00+01'::timetz, '1:00+00'::timetz), ('1:00+00', '3:00+01')) v(a, b)
select interval_cmp(a, b), interval_larger(a, b), interval_smaller(a, b) from (values ('1 mon'::interval, '30 days'::interval), ('1 day', '25:00'), ('infinity', '1 s')) v(a, b)
select (a, b) overlaps (c, d) from (values ('1:00'::time, '3:00'::time, '2:00'::time, '4:00'::time), ('2:00', '1:00', '2:00', '3:00'), ('1:00', '1:00', '1:00', '1:00'), ('1:00', null, '1:00', '2:00'), (null, '2:00', '1:00', '3:00'), ('4:00', null, '1:00', '3:00'), (null, null, '1:00', '2:00')) v(a, b, c, d)
select (a, b) overlaps (c, d) from (values ('1:00'::timetz, '3:00'::timetz, '2:00'::timetz, '4:00'::timetz), ('2:00', '1:00', '2:00', '3:00'), ('1:00', '1:00', '1:00', '1:00'), ('1:00', null, '1:00', '2:00'), (null, '2:00', '1:00', '3:00'), ('4:00', null, '1:00', '3:00'), (null, null, '1:00', '2:00')) v(a, b, c, d)
select (timestamp '2020-01-01', timestamp '2020-02-01') overlaps (timestamp '2020-01-31', timestamp 'infinity')
select in_range(a, b, interval '1 day', true, true), in_range(a, b, interval '1 day', true, false), in_range(a, b, interval '1 day', false, true), in_range(a, b, interval '1 day', false, false), in_range(a, b, interval 'infinity', true, true), in_range(a, b, interval 'infinity', true, false), in_range(a, b, interval 'infinity', false, true), in_range(a, b, interval 'infinity', false, false) from (values ('2021-03-15'::date, '2021-03-14'::date), ('2021-03-12', '2021-03-14'), ('2021-03-12', 'infinity')) v(a, b)
select in_range(a, b, interval '1 day', true, true), in_range(a, b, interval '1 day', true, false), in_range(a, b, interval '1 day', false, true), in_range(a, b, interval '1 day', false, false), in_range(a, b, interval 'infinity', true, true), in_range(a, b, interval 'infinity', true, false), in_range(a, b, interval 'infinity', false, true), in_range(a, b, interval 'infinity', false, false) from (values ('2021-03-15'::timestamp, '2021-03-14'::timestamp), ('2021-03-12', '2021-03-14'), ('2021-03-12', 'infinity')) v(a, b)
select in_range(a, b, interval '1 day', true, true), in_range(a, b, interval '1 day', true, false), in_range(a, b, interval '1 day', false, true), in_range(a, b, interval '1 day', false, false), in_range(a, b, interval 'infinity', true, true), in_range(a, b, interval 'infinity', true, false), in_range(a, b, interval 'infinity', false, true), in_range(a, b, interval 'infinity', false, false) from (values ('2021-03-15'::timestamptz, '2021-03-14'::timestamptz), ('2021-03-12', '2021-03-14'), ('2021-03-12', 'infinity')) v(a, b)
select in_range(a, b, interval '1 hour', true, true), in_range(a, b, interval '1 hour', true, false), in_range(a, b, interval '1 hour', false, true), in_range(a, b, interval '1 hour', false, false), in_range(a, b, interval 'infinity', true, true), in_range(a, b, interval 'infinity', true, false), in_range(a, b, interval 'infinity', false, true), in_range(a, b, interval 'infinity', false, false) from (values ('1:00'::time, '2:00'::time), ('23:30', '0:30')) v(a, b)
select in_range(a, b, interval '1 hour', true, true), in_range(a, b, interval '1 hour', true, false), in_range(a, b, interval '1 hour', false, true), in_range(a, b, interval '1 hour', false, false), in_range(a, b, interval 'infinity', true, true), in_range(a, b, interval 'infinity', true, false), in_range(a, b, interval 'infinity', false, true), in_range(a, b, interval 'infinity', false, false) from (values ('1:00'::timetz, '2:00'::timetz), ('23:30', '0:30')) v(a, b)
select in_range(a, b, interval '1 hour', true, true), in_range(a, b, interval '1 hour', true, false), in_range(a, b, interval '1 hour', false, true), in_range(a, b, interval '1 hour', false, false), in_range(a, b, interval 'infinity', true, true), in_range(a, b, interval 'infinity', true, false), in_range(a, b, interval 'infinity', false, true), in_range(a, b, interval 'infinity', false, false) from (values ('1:00'::interval, '2:00'::interval), ('23:30', '0:30')) v(a, b)
select in_range(time '1:00', time '1:00', interval '-1 s', true, true)
-- Series
select generate_series(timestamp '2020-01-31', '2020-05-01', '1 mon')
select generate_series(timestamptz '2021-03-15', '2021-03-13', '-1 day')
select generate_series(timestamptz '2021-03-27 12:00+00', '2021-03-30', '1 day', 'Europe/Lisbon')
select generate_series(timestamp '2020-01-31', '2020-05-01', '1 mon -30 days')
select generate_series(timestamp '2020-01-31', '2020-05-01', 'infinity')
-- Zones
select x, timestamp '2021-07-01 12:00' at time zone x, timestamptz '2021-01-01 12:00+00' at time zone x, timestamptz '9999-12-31' at time zone x, timestamp '200021-07-01' at time zone x, timestamp '1500-07-01' at time zone x from (values ('UTC'), ('pst'), ('MSK'), ('LMT'), ('Australia/Sydney'), ('europe/dublin'), ('+5:30'), ('<+03>-3'), ('X-10Y,M10.1.0,M4.1.0/3'), ('ABC5DEF'), ('Africa/Cairo')) v(x)
select timestamp '2021-07-01' at time zone interval '-3:30', timestamptz '2021-07-01' at time zone interval '1 s', timetz '1:00+02' at time zone interval '-8:00', timetz '23:00+00' at time zone 'Asia/Tokyo', timestamp 'infinity' at time zone 'none'
select timestamp '2021-07-01' at local, timestamptz '2021-07-01' at local, timetz '1:00+02' at local = timetz '1:00+02' at time zone 'America/New_York'
select timestamp '2021-07-01' at time zone 'Mars/Olympus'
select timestamp '2021-07-01' at time zone interval '1 day'
select timestamp '2021-07-01' at time zone interval 'infinity'
select * from pg_timezone_names() where name = 'Asia/Kolkata'
select count(*), sum(utc_offset), count(*) filter (where is_dst) from pg_timezone_abbrevs_abbrevs() where abbrev not in ('CLT', 'EAST', 'EASST', 'LHDT', 'PYT')
select count(*), sum(utc_offset), min(abbrev) from pg_timezone_abbrevs_zone()
select now() <= statement_timestamp(), statement_timestamp() <= clock_timestamp(), timeofday()::timestamptz >= now(), pg_sleep(0.001), pg_sleep(-1), pg_sleep('nan')

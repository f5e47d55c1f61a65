-- Dates and timestamps
select x, x::date, x::timestamp, x::timestamptz from (values ('2024-02-29'), ('2024-2-9 3:4'), ('20240229'), ('240229'), ('2024.060'), ('2024-366'), ('2023 366'), ('2/29/24'), ('2/28/69'), ('2/28/70'), ('02.28.2023'), ('29-Feb-2024'), ('Feb-29-24'), ('2024-feb-29'), ('29feb2024')) v(x)
select x, x::date, x::timestamp, x::timestamptz from (values ('March 5, 2021'), ('5 march 21'), ('2021 Mar 5'), ('Fri Mar 5 10:11:12.5 2021 PST'), ('sept 3 1999 at 4:05 pm'), ('on 3 Sep 1999 12:00 am'), ('0044-03-15 BC'), ('March 15, 44 BC'), ('0099-01-01 AD')) v(x)
select x, x::date, x::timestamp, x::timestamptz from (values ('2021-03-05T10:11:12Z'), ('20210305T101112'), ('20210305 101112.25+0530'), ('20210305T1011-03'), ('2021-03-05 t 10:11'), ('20210305 101112-07'), ('2021-03-05 24:00'), ('2016-12-31 23:59:60'), ('2021-03-05 11:12.5')) v(x)
select x, x::date, x::timestamp, x::timestamptz from (values ('J2460000'), ('J2460000.75'), ('julian 2460000 10:00'), ('J2460000-05'), ('J0'), ('epoch'), ('infinity'), ('+infinity'), ('-infinity'), (' - Infinity '), ('2021-03-05 allballs'), ('2021-03-05 1:2:3.9999996')) v(x)
select x, x::timestamptz from (values ('2021-07-01 12:00 europe/berlin'), ('2021-03-28 02:30 Europe/Berlin'), ('2021-10-31 02:30 Europe/Berlin'), ('2021-07-01 Japan'), ('2021-07-01 CEST'), ('2021-07-01 cet dst'), ('2012-07-01 MSK'), ('2016-07-01 MSK'), ('1800-01-01 America/Chicago'), ('2021-07-01 12:00 abc5def'), ('2021-07-01 12:00 utc+3'), ('2021-07-01 12:00 +15:59:59'), ('2021-07-01 12:00 - 8'), ('30000-07-01 America/Denver'), ('2021-07-01 Etc/GMT-4')) v(x)
select '4714-11-24 BC'::date, '5874897-12-31'::date, '4714-11-24 BC'::timestamp, '294276-12-31 23:59:59.999999'::timestamptz
select 'today'::date - 'yesterday'::date, 'tomorrow 01:00'::timestamp - 'today'::timestamp, 'now'::timestamptz = now(), 'now'::time = now()::time
select '2021-03-05 1:2:3.456789'::timestamp(2), '1969-03-05 1:2:3.5'::timestamptz(0), 'infinity'::timestamp(1), '23:59:59.9'::time(0), '1:2:3.45+01'::timetz(1)
select ''::date
select '2023-02-29'::date
select '2023-13-01'::date
select '0000-01-01'::date
select '4714-11-23 BC'::date
select '5874898-01-01'::date
select '2023-01'::date
select '10:00'::date
select 'feb feb 1 2020'::date
select 'monday 2020-01-01'::date
select 'today epoch'::date
select '2020-01-01 é'::date
select '99999999999-01-01'::date
select '294277-01-01'::timestamptz
select '2020-01-01 24:00:01'::timestamptz
select '2020-01-01 13:00 pm'::timestamptz
select '2020-01-01 +16'::timestamptz
select '2020-01-01 Mars/Olympus'::timestamptz
select '2020-01-01 nowhere'::timestamptz
select '2020-01-01 dst'::timestamptz
select '2020-01-01 10:00 11:00'::timestamptz
select '2020-01-01 t'::timestamptz
select 'y2020m1d1'::timestamptz
-- Times
select x, x::time, x::timetz from (values ('7:08'), ('070809'), ('0708'), ('T070809.5'), ('7:08 pm'), ('12:30 am'), ('24:00'), ('23:59:60'), ('allballs'), ('07:08:09-03:30'), ('070809-03'), ('07:08 NZDT'), ('07:08 z'), ('2021-07-01 07:08 America/Lima'), ('2021-07-01 07:08 Europe/Rome'), ('07:08 Etc/GMT+2'), ('08:09.5')) v(x)
select '7'::timetz
select '25:00'::timetz
select '10:60'::timetz
select '10:00 Europe/Rome'::timetz
select 'today'::timetz
select 'jan 10:00'::timetz
select '2021-02-30 10:00'::timetz
-- Intervals
select x, x::interval from (values ('1 y 2 mons 3 d 4 h 5 m 6 s'), ('@ 3 days 2 hours ago'), ('1.75 years'), ('1.3 months'), ('2.5 weeks'), ('-0.7 days'), ('1 millennium 2 c 3 decades'), ('5 ms 7.5 us'), ('3-4'), ('-3-4 +5 -6:07:08.9'), ('5 6:07'), ('5 6 hours'), ('100:00'), ('1:2.5'), ('42'), ('.5'), ('2 days -3'), ('3d4h'), ('01:00 1.5 days'), ('infinity'), ('-infinity'), ('2147483647 days'), ('-9223372036854775808 us')) v(x)
select x, x::interval from (values ('P1Y2M3W4DT5H6M7.5S'), ('P-1.5Y'), ('PT36H'), ('P0002-03-04T05:06:07'), ('P00020304T050607'), ('P2-3'), ('P2'), ('PT5:6'), ('PT'), ('P1e2D'), ('P.5M')) v(x)
select interval '7' year, interval '7' month, interval '7' day, interval '7' hour, interval '7' minute, interval '7.77' second(1), interval '7 8' day to hour, interval '7:08' minute to second, interval '7:08' hour to minute, interval(2) '-1.005 s'
select x::interval year, x::interval year to month, x::interval day, x::interval day to hour, x::interval day to minute, x::interval hour to second(0), x::interval(3) from (values ('27 mons 3 days 4:05:06.5678'::interval), ('-27 mons -3 days -4:05:06.5678'), ('infinity')) v(x)
select ''::interval
select 'day'::interval
select '1 day 2 days'::interval
select '1 day hour'::interval
select '1 ago 2 s'::interval
select '3-12'::interval
select '2147483648 days'::interval
select '178956971 years'::interval
select '1 quarter'::interval
select '1:00 2 hours'::interval
select '1.5 s 3 ms'::interval
select '1 infinity'::interval
select 'P'::interval
select 'P1H'::interval
select 'PT1D'::interval
select 'P1Y2'::interval
select 'P1e16D'::interval
select 'p1d'::interval
-- Modifiers and binary forms
select timetypmodin('{3}'), timetztypmodin('{0}'), timestamptypmodin('{6}'), timestamptztypmodin('{9}'), intervaltypmodin('{32767}'), intervaltypmodin('{6}'), intervaltypmodin('{4096,2}')
select timetypmodout(3), timetztypmodout(-1), timestamptypmodout(-1), timestamptztypmodout(2), intervaltypmodout(-1), intervaltypmodout(458751), intervaltypmodout(268435458)
select timetypmodin('{-1}')
select timetypmodin('{1,2}')
select intervaltypmodin('{5}')
select pg_catalog.timestamp('2020-01-01'::timestamp, 7)
select date_send('1999-01-02'), time_send('1:2:3'), timetz_send('1:2:3+04'), timestamp_send('infinity'), timestamptz_send('2020-01-01'), interval_send('1 mon -2 days 3 s')
-- The order of fields
set datestyle = 'dmy'
select x::date from (values ('1/2/03'), ('1 2 2003'), ('feb 1 03'), ('2003-02-01'), ('13.02.2003')) v(x)
set datestyle = 'ymd'
select x::date from (values ('1/2/03'), ('03 feb 1'), ('1 feb 2003'), ('feb 03 1')) v(x)
select '1/2/2003'::date
set intervalstyle = 'sql_standard'
select x::interval from (values ('-1 2:03:04'), ('-1 +2:03:04'), ('-1-2 3 4:05'), ('-1 day 2.5 hours')) v(x)

-- Each style, in several zones
set timezone = 'UTC'
set datestyle = 'iso'
select x::date, x::timestamp, x::timestamptz, to_json(x::timestamptz) from (values ('2021-07-04 05:06:07.08'), ('2021-01-04 15:00'), ('0044-03-15 12:00 BC'), ('12345-07-08 00:00'), ('1850-01-01'), ('infinity')) v(x)
select current_setting('timezone'), current_setting('datestyle')
set timezone = 'america/st_johns'
set datestyle = 'iso'
select x::date, x::timestamp, x::timestamptz, to_json(x::timestamptz) from (values ('2021-07-04 05:06:07.08'), ('2021-01-04 15:00'), ('0044-03-15 12:00 BC'), ('12345-07-08 00:00'), ('1850-01-01'), ('infinity')) v(x)
select current_setting('timezone'), current_setting('datestyle')
set timezone = 'Asia/Kolkata'
set datestyle = 'sql, mdy'
select x::date, x::timestamp, x::timestamptz, to_json(x::timestamptz) from (values ('2021-07-04 05:06:07.08'), ('2021-01-04 15:00'), ('0044-03-15 12:00 BC'), ('12345-07-08 00:00'), ('1850-01-01'), ('infinity')) v(x)
select current_setting('timezone'), current_setting('datestyle')
set timezone = 'Europe/Paris'
set datestyle = 'sql, dmy'
select x::date, x::timestamp, x::timestamptz, to_json(x::timestamptz) from (values ('2021-07-04 05:06:07.08'), ('2021-01-04 15:00'), ('0044-03-15 12:00 BC'), ('12345-07-08 00:00'), ('1850-01-01'), ('infinity')) v(x)
select current_setting('timezone'), current_setting('datestyle')
set timezone = '-3.5'
set datestyle = 'german'
select x::date, x::timestamp, x::timestamptz, to_json(x::timestamptz) from (values ('2021-07-04 05:06:07.08'), ('2021-01-04 15:00'), ('0044-03-15 12:00 BC'), ('12345-07-08 00:00'), ('1850-01-01'), ('infinity')) v(x)
select current_setting('timezone'), current_setting('datestyle')
set timezone = 'Australia/Lord_Howe'
set datestyle = 'postgres'
select x::date, x::timestamp, x::timestamptz, to_json(x::timestamptz) from (values ('2021-07-04 05:06:07.08'), ('2021-01-04 15:00'), ('0044-03-15 12:00 BC'), ('12345-07-08 00:00'), ('1850-01-01'), ('infinity')) v(x)
select current_setting('timezone'), current_setting('datestyle')
set timezone = 'AAA3BBB,J60/1,300/-2'
set datestyle = 'us'
select x::date, x::timestamp, x::timestamptz, to_json(x::timestamptz) from (values ('2021-07-04 05:06:07.08'), ('2021-01-04 15:00'), ('0044-03-15 12:00 BC'), ('12345-07-08 00:00'), ('1850-01-01'), ('infinity')) v(x)
select current_setting('timezone'), current_setting('datestyle')
set intervalstyle = 'postgres'
select x from (values ('0'::interval), ('1 year'), ('-14 mons'), ('1 day'), ('-1 day -1 s'), ('3 days -4:05:06.7'), ('1 mon -1 day 1 s'), ('-1 mon 1 day -0.5 s'), ('-0.25 s'), ('1 y 2 mons 3 days 104:05:06'), ('-1 hour'), ('-infinity'), ('-2147483648 days'), ('-9223372036854775808 us')) v(x)
set intervalstyle = 'postgres_verbose'
select x from (values ('0'::interval), ('1 year'), ('-14 mons'), ('1 day'), ('-1 day -1 s'), ('3 days -4:05:06.7'), ('1 mon -1 day 1 s'), ('-1 mon 1 day -0.5 s'), ('-0.25 s'), ('1 y 2 mons 3 days 104:05:06'), ('-1 hour'), ('-infinity'), ('-2147483648 days'), ('-9223372036854775808 us')) v(x)
set intervalstyle = 'SQL_standard'
select x from (values ('0'::interval), ('1 year'), ('-14 mons'), ('1 day'), ('-1 day -1 s'), ('3 days -4:05:06.7'), ('1 mon -1 day 1 s'), ('-1 mon 1 day -0.5 s'), ('-0.25 s'), ('1 y 2 mons 3 days 104:05:06'), ('-1 hour'), ('-infinity'), ('-2147483648 days'), ('-9223372036854775808 us')) v(x)
set intervalstyle = 'iso_8601'
select x from (values ('0'::interval), ('1 year'), ('-14 mons'), ('1 day'), ('-1 day -1 s'), ('3 days -4:05:06.7'), ('1 mon -1 day 1 s'), ('-1 mon 1 day -0.5 s'), ('-0.25 s'), ('1 y 2 mons 3 days 104:05:06'), ('-1 hour'), ('-infinity'), ('-2147483648 days'), ('-9223372036854775808 us')) v(x)
select to_json(date '0044-03-15 BC'), to_json(time '1:2:3.5'), to_json(timetz '1:2:3+04'), to_json(timetz '1:2:3-04:00:05'), to_json(timestamp '2020-01-02 3:4')

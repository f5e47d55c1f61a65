-- Tables that live in TOAST. :scale 1 gives 60,000 values of 10 kB, and 100 values of 8 MB.
create table documents (id int, body text) with (autovacuum_enabled = false);
alter table documents alter body set storage external;
insert into documents select n, repeat(md5(n::text), 320) from generate_series(1, (60000 * :scale)::int) n;
create table giants (id int, body text) with (autovacuum_enabled = false);
insert into giants select n, repeat(md5(n::text), 262144) from generate_series(1, (100 * :scale)::int) n;
vacuum (freeze, analyze) documents, giants;

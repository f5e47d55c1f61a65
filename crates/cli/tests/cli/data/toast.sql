-- Large values in every form: compressed or not, inline or out of line, by each method that the server has.
select setseed(0.2);
create function noise(bytes int) returns text language sql volatile
    as $$ select left((select string_agg(md5(random()::text), '') from generate_series(0, bytes / 32)), bytes) $$;
create function words(count int) returns text language sql volatile
    as $$ (select string_agg(left(md5((random() * 50)::int::text), 3 + n % 29), ' ') from generate_series(1, count) n) $$;

create table large (id int, squeezed text, skipped text, plain bytea, document jsonb, list text[]);
alter table large alter plain set storage external;
create function fill() returns void language sql as $$
    insert into large
    select n, case n % 4 when 0 then repeat('ab', n * n) when 1 then words(n * 30) when 2 then noise(n * 100) end,
           noise(3000), noise(1990 + n * 499 % 6000)::bytea, jsonb_build_array(words(n * 10), n), array[words(n * 5), null]
    from generate_series(1, 120) n
$$;
select fill();
select count(*) > 0 as has_lz4 from pg_settings where name = 'default_toast_compression' and 'lz4' = any(enumvals) \gset
\if :has_lz4
set default_toast_compression = lz4;
select fill();
\endif
-- Chunks then fill the holes, and lie in no order.
delete from large where id % 3 = 0;
vacuum large;
select fill();
insert into large values (0, words(200000), null, noise(1996 * 1000)::bytea);
begin;
select fill();
rollback;
alter table large drop skipped, add added text default 'short', add added_long text default repeat('compressed default ', 2000);
insert into large (id, added) values (-1, noise(5000));

-- Vectors that are kept out of TOAST, as for searching them: each fills most of a page.
-- :scale 1 gives 100,000 pages (780 MiB).
create table embeddings (id bigint, tenant int, made timestamptz, embedding real[] storage plain)
    with (autovacuum_enabled = false);
insert into embeddings
select n, n % 100, '2030-01-01'::timestamptz + n * interval '1 s', array_fill(n::real, '{1536}')
from generate_series(1, (100000 * :scale)::int) n;

use pgsluice_cluster::DatabaseInternals;

use crate::*;

/// Hashes do not compress, so these go to TOAST. The repeated text is only compressed.
#[test]
fn any_catalog_is_read_by_its_columns_names_and_through_toast() {
    let twins = Twins::new(
        "select format('create function f%s() returns text language sql as %L', n, 'select ' || quote_literal(body))
         from generate_series(1, 40) n, lateral (
           select case when n % 3 = 0 then repeat('x', n * 500) else string_agg(md5((n * m)::text), '') end
           from generate_series(1, n * 20) m) as made(body) \\gexec
         create role reader connection limit 7",
    );
    let toasted = "select count(distinct chunk_id) > 20 from pg_toast.pg_toast_1255";
    assert_eq!(twins.server.sql(toasted), "t");
    let database = twins.cluster(16).database("postgres").unwrap();
    let bodies = database.catalog().rows("pg_proc", |row| {
        Ok(format!("{}|{}", row.get::<Oid>("oid")?, row.name("prosrc")?.as_str()))
    });
    let theirs = twins.server.sql("select oid, prosrc from pg_proc order by ctid");
    assert!(bodies.unwrap().join("\n") == theirs);
    let limits = database.catalog().rows("pg_authid", |row| {
        Ok(format!("{}|{}", row.name("rolname")?.as_str(), row.get::<i32>("rolconnlimit")?))
    });
    let theirs = twins.server.sql("select rolname, rolconnlimit from pg_authid order by ctid");
    assert_eq!(limits.unwrap().join("\n"), theirs);
}

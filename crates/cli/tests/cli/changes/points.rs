//! A table at two points: `diff`, `table_at` and `table_changes`.

use super::*;

#[test]
fn two_points_differ_as_the_server_says() {
    let server = logging_server(&Postgres::newest(), &[]);
    let mut workload = Workload::new(&server, 7, false);
    let backup = server.base_backup("");
    let mut point = |name: &str| {
        workload.run(&server, 25);
        server.sql(&format!(
            "create table people_{name} as table people; create table bare_{name} as table bare"
        ));
        (server.sql("select clock_timestamp()"), snapshot(&server))
    };
    let [(first, old), (second, new), _] = ["old", "new", "last"].map(&mut point);
    let wal = format!("--wal-dir {}", wal_of(&server).display());
    let diff = |table: &str| {
        let words = format!("diff -t {table} --format copy {wal}");
        pgsluice_with(backup.data(), &words, &["--from-time", &first, "--to-time", &second]).bytes()
    };
    let differences = "select case when o.id is null then 'insert' when n.id is null then 'delete' else 'update' end,
        row_to_json(o), row_to_json(n) from OLD o full join NEW n using (id) where o::text is distinct from n::text order by id";
    let theirs = differences.replace("OLD", "people_old").replace("NEW", "people_new");
    let copied = server.bytes("postgres", format!("copy ({theirs}) to stdout"));
    assert!(copied.len() > 1000);
    assert_same(&diff("people"), &copied, "the differences");
    let against = format!("diff -t people --format copy --against {}", new.data().display());
    assert_same(&pgsluice(old.data(), &against).bytes(), &copied, "the differences of two sources");
    let count = "select count(*) from ((table bare_old except all table bare_new) union all (table bare_new except all table bare_old)) d";
    assert_eq!(
        diff("bare").iter().filter(|byte| **byte == b'\n').count().to_string(),
        server.sql(count)
    );
    pgsluice(old.data(), &format!("{against} --key mood")).ends(2, &["two rows have the same key"]);

    let query = |sql: &str| pgsluice_with(backup.data(), &format!("query {wal} -Atc"), &[sql]);
    let ours = differences
        .replace("OLD", &format!("table_at('people', '{first}')"))
        .replace("NEW", &format!("table_at('people', timestamptz '{second}')"));
    assert_same(&query(&ours).bytes(), &server.bytes("postgres", theirs), "the join of two points");

    let id = server.sql("select min(id) from parts");
    let xid = commit(
        &server,
        &format!(
            "update parts set note = 'first' where id = {id}; update parts set zone = 1 - zone, note = 'then' where id = {id}"
        ),
    );
    server.sql("alter table parts rename note to remark; alter table parts alter id type bigint; select pg_switch_wal()");
    let followed = format!(
        "select kind, (new).id, (new).remark, (old).zone <> (new).zone from table_changes('parts', '{second}') where xid = {xid} order by lsn, step"
    );
    assert_eq!(query(&followed).text(), format!("update|{id}|first|f\nupdate|{id}|then|t\n"));
    assert_eq!(
        query(&format!("select count(*) from table_at('parts', {xid}) where remark = 'then'"))
            .text(),
        "0\n"
    );
    query("select * from table_at('people', '2001-01-01')")
        .ends(2, &["lies before the files are consistent"]);
    query("select * from table_changes(current_user::text)").ends(2, &["a table's name in quotes"]);
}

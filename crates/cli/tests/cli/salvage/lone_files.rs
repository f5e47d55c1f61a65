//! A table's file, read without catalogs.

use std::fs;

use crate::verify::toast_file;
use crate::*;

const COLUMNS: &str = r#"id BIGSERIAL primary key, - smallint, "Note, long" text not null default 'a,b', price numeric (8, 2), at timestamp(3) with time zone, tags varchar(9)[]"#;

fn export(file: &Path, more: &[&str]) -> Ran {
    let mut command = Command::new(env!("CARGO_BIN_EXE_pgsluice"));
    Ran::of(command.env_remove("PGDATA").args(["export", "--file"]).arg(file).args(more))
}

#[test]
fn a_file_gives_its_rows_by_a_list_of_columns_or_an_older_table() {
    let mut server = Server::new(&Postgres::newest());
    server.sql(&format!(
        "create table wide ({}); alter table wide drop gone",
        COLUMNS.replace("- ", "gone ")
    ));
    let older = server.base_backup("");
    server.sql(
        "insert into wide select n, (select string_agg(md5(i::text), '') from generate_series(0, n * 9) i), n / 3.0, now(), '{a,b}' from generate_series(1, 50) n;
         delete from wide where id = 7; begin; insert into wide values (0); rollback",
    );
    let (file, toast) = (server.file_of("wide"), toast_file(&server, false));
    let theirs = server.bytes("postgres", "copy wide to stdout (format csv, header)");
    server.stop();
    fs::remove_file(file.with_file_name("1259")).unwrap();
    let lost =
        pgsluice(server.data(), "export --salvage -t wide").ends(1, &["1259 is missing", "--file"]);
    assert!(!lost.stderr.contains("--salvage"));

    let (listed, like) =
        (["--columns", COLUMNS], ["--like", older.data().to_str().unwrap(), "-t", "wide"]);
    assert_same(&export(&file, &listed).bytes(), &theirs, "by a list");
    assert_same(&export(&file, &like).bytes(), &theirs, "by a table");
    let pasted = format!("CREATE TABLE public.wide ( -- it's, pasted\r\n{COLUMNS}\r\n);\r\n");
    assert_same(&export(&file, &["--columns", &pasted]).bytes(), &theirs, "by a statement");
    let within = file.strip_prefix(server.data()).unwrap();
    let within = export(within, &[&["-D", server.data().to_str().unwrap()], &listed[..]].concat());
    assert_same(&within.bytes(), &theirs, "within the source");
    export(&file, &["--columns", "id int8, note text"])
        .ends(2, &["it has 6 columns, and 2 were given"]);
    export(&file, &["--columns", &COLUMNS.replace("BIGSERIAL", "int")]).ends(2, &["do not fit"]);
    export(&file, &["--columns", "id mood"]).ends(2, &["mood", "--like"]);

    let [found, found_toast] = ["#101", "#102"].map(|name| server.scratch().join(name));
    fs::rename(&file, &found).unwrap();
    fs::rename(&toast, &found_toast).unwrap();
    export(&found, &listed).ends(1, &["--toast-file", "#101", "the value is null"]);
    let with_toast = |more: &[&str]| {
        export(&found, &[more, &["--toast-file", found_toast.to_str().unwrap()]].concat()).stdout
    };
    assert_same(&with_toast(&listed), &theirs, "from elsewhere");
    let script = with_toast(&[&like[..], &["--format", "sql"]].concat());
    let target = Server::new(&server.postgres);
    target.bytes("postgres", script);
    assert_same(
        &target.bytes("postgres", "copy wide to stdout (format csv, header)"),
        &theirs,
        "loaded",
    );
}

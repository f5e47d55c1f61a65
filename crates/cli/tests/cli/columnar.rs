#![cfg(feature = "arrow")]

use pgsluice_testkit::{python, run};

use crate::*;

/// Prints the tables whose rows differ from those that were read back.
const COMPARE: &str = "
select format($$select %L where array(select t::text from %1$I t order by 1) is distinct from array(select t::text from back_%1$s t order by 1)$$, substr(relname, 6)),
       format('drop table %I', relname)
from pg_class where relname ~ '^back_' and relkind = 'r'
\\gexec";

/// Returns the Arrow types that the reader saw.
fn assert_reads_back(server: &Server, reader: &str, folder: &Path) -> String {
    let script = run(python().args(["-c", include_str!("data/read_back.py"), reader]).arg(folder));
    let types = String::from_utf8(server.bytes("postgres", script)).unwrap();
    assert_eq!(types.lines().count(), names_in(folder).len());
    assert_eq!(server.sql(COMPARE), "", "{reader} reads other values");
    types
}

#[test]
fn pyarrow_and_duckdb_read_back_equal_values() {
    let mut server = types::server_with_every_type(&Postgres::newest());
    // The reader's script writes every list as an array with commas, which these are not.
    server.sql(
        "select format('drop table %I', relname) from pg_class
         where relname ~ '(multirange|_vector|_box)_(nested|array)$' and relkind = 'r' \\gexec",
    );
    server.sql(include_str!("data/toast.sql"));
    server.stop();
    let source = server.copy();
    server.start();
    for (format, readers) in [("parquet", &["pyarrow", "duckdb"][..]), ("arrow", &["pyarrow"])] {
        let folder = scratch_folder();
        pgsluice_with(
            source.data(),
            &format!("export -t t_* -t large --format {format} -o"),
            &[folder.path()],
        )
        .ends(0, &[]);
        pgsluice_with(
            source.data(),
            &format!("export -t u_* --as-text v --format {format} -o"),
            &[folder.path()],
        )
        .ends(0, &[]);
        let types: Vec<_> = readers
            .iter()
            .map(|reader| assert_reads_back(&server, reader, folder.path()))
            .collect();
        for expected in [
            "t_decimal: decimal128(12, 2)",
            "t_timestamptz: timestamp[us, tz=UTC]",
            "t_uuid: extension<arrow.uuid>",
            "t_jsonb: extension<arrow.json>",
            "t_ints: list<item: int32>",
            "t_composite: struct<a: int16, b: double, later: string>",
            "t_numeric: string",
        ] {
            assert!(
                types[0].lines().any(|line| line == expected),
                "{expected} is not in {}",
                types[0]
            );
        }
    }

    let folder = scratch_folder();
    let unfit = pgsluice_with(source.data(), "export -t u_* --format parquet -o", &[folder.path()]);
    let unfit = unfit.ends(
        1,
        &[
            "public.u_decimal: row (0,2)",
            "column v",
            "cannot hold NaN",
            "--as-text v",
            "several dimensions",
        ],
    );
    assert_eq!(names_in(folder.path()), [""; 0], "{}", unfit.stderr);
}

#[test]
fn row_groups_from_many_threads_keep_the_order() {
    let mut server = stopped(
        "create table many as select n, repeat('x', 1500) as filler from generate_series(1, 50000) n",
    );
    let folder = scratch_folder();
    pgsluice_with(
        server.data(),
        "export -t many -j 3 -o",
        &[folder.path().join("public.many.parquet")],
    )
    .ends(0, &["50,000 rows"]);
    let groups =
        "import sys, pyarrow.parquet as pq; print(pq.read_metadata(sys.argv[1]).num_row_groups)";
    assert_eq!(
        run(python().args(["-c", groups]).arg(folder.path().join("public.many.parquet"))),
        b"3\n"
    );
    server.start();
    assert_reads_back(&server, "pyarrow", folder.path());
}

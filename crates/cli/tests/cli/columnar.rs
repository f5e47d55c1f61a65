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

/// Prints the files of the second folder whose fields or values differ from those in the first.
#[cfg(feature = "sql")]
const DIFFERING_FILES: &str = "
import pathlib, sys, pyarrow as pa, pyarrow.parquet as pq
def read(path):
    table = pq.read_table(path) if path.suffix == '.parquet' else pa.ipc.open_file(path).read_all()
    return str(table.schema), [column.combine_chunks().to_string(window=10**6, container_window=10**6) for column in table.columns]
for path in sorted(pathlib.Path(sys.argv[2]).iterdir()):
    exported, queried = read(pathlib.Path(sys.argv[1], path.name)), read(path)
    if exported != queried:
        print(path.name, exported[0], queried[0])";

#[test]
#[cfg(feature = "sql")]
fn a_query_writes_every_type_as_an_export_does() {
    let mut server = types::server_with_every_type(&Postgres::newest());
    let tables = server.sql("select relname from pg_class where relname ~ '^t_' and relkind = 'r'");
    server.stop();
    let cluster = pgsluice::Cluster::open(server.data(), Default::default()).unwrap();
    let mut sql =
        pgsluice::sql::Connection::open(&cluster, "postgres", Default::default()).unwrap();
    for format in [pgsluice::export::Format::Parquet, pgsluice::export::Format::Arrow] {
        let [exported, queried] = [scratch_folder(), scratch_folder()];
        let words = format!("export -t t_* --format {format} -o");
        pgsluice_with(server.data(), &words, &[exported.path()]).ends(0, &[]);
        for table in tables.lines() {
            let select = pgsluice::sql::Command::split(&format!("select * from {table}")).unwrap();
            let file =
                std::fs::File::create(queried.path().join(format!("public.{table}.{format}")));
            sql.run_as(&select[0], format)
                .expect(table)
                .unwrap()
                .to_writer(file.unwrap())
                .expect(table);
        }
        assert_eq!(names_in(queried.path()), names_in(exported.path()));
        let differing =
            run(python().args(["-c", DIFFERING_FILES]).args([exported.path(), queried.path()]));
        assert_eq!(String::from_utf8(differing).unwrap(), "");
    }
}

#[test]
#[cfg(feature = "sql")]
fn computed_columns_get_types_and_names_that_readers_take() {
    let mut server = stopped(
        "create table t as select 1 as id, 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid as key,
           '{\"a\": 1}'::jsonb as doc, interval '1 month 2 s' as span, 'infinity'::date as day",
    );
    let query =
        |words: &str, sql: &str| pgsluice_with(server.data(), &format!("query {words} -c"), &[sql]);
    let file = server.scratch().join("result.parquet");
    let ran = query(
        "--format parquet --compression zstd",
        "select a.id, b.id, 7::int as id_1, a.key, a.doc, a.span from t a, t b group by 1, 2, 4, 5, 6",
    );
    std::fs::write(&file, ran.ends(0, &["this one is \"id_2\""]).stdout).unwrap();
    assert_eq!(
        describe(&file),
        "int32; int32; int32; extension<arrow.uuid>; extension<arrow.json>; \
         struct<months: int32, days: int32, microseconds: int64>; ZSTD"
    );
    let script = "import sys, pyarrow.parquet as pq; r = pq.read_table(sys.argv[1]).to_pylist()[0]; print(*r, r['key'], r['doc'], *r['span'].values())";
    assert_eq!(
        String::from_utf8(run(python().args(["-c", script]).arg(&file))).unwrap(),
        "id id_2 id_1 key doc span a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11 {\"a\": 1} 1 0 2000000\n"
    );
    let unfit = query("--format arrow", "select max(day) as last, array_agg(day) as days from t");
    assert_eq!(
        unfit.ends(2, &["column last", "column days", "infinite", "cast it to text"]).stdout,
        b""
    );
    query("--format parquet", "select time '24:00' as late").ends(2, &["column late", "24:00"]);
    query("--format parquet", "select array[interval '1 day'] as spans").ends(0, &[]);
    let described = query("--format csv --compression zstd", "\\d t").stdout;
    assert!(zstd::decode_all(&described[..]).unwrap().starts_with(b"Column,"));
    query("--compression zstd", "select 1").ends(2, &["give --format"]);
    query("--format csv --compression snappy", "select 1").ends(2, &["snappy is for parquet"]);
    let packed = query("--format csv --compression zstd", "select * from t").bytes();
    server.start();
    let theirs = server.bytes("postgres", "copy t to stdout (format csv, header)");
    assert_same(&zstd::decode_all(&packed[..]).unwrap(), &theirs, "the unpacked CSV");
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

/// One line: the columns' Arrow types, and how the first is compressed.
fn describe(file: &Path) -> String {
    let script = "import sys, pyarrow.parquet as pq; f = pq.ParquetFile(sys.argv[1]); \
        print(*f.schema_arrow.types, f.metadata.row_group(0).column(0).compression, sep='; ')";
    String::from_utf8(run(python().args(["-c", script]).arg(file))).unwrap().trim().to_owned()
}

#[test]
fn all_unfit_columns_are_named_at_once_and_auto_makes_them_text() {
    let mut server = stopped(
        "create table good as select 1 as n;
         create table odd (a date, fine date, b numeric(5, 2), c int[]);
         insert into odd values ('infinity', '2030-01-01', 1, '{1}');
         insert into odd select '2030-01-01', '2030-01-01', 1, '{1}' from generate_series(1, 70000);
         insert into odd values (null, null, 'NaN', null), (null, null, null, '{{1}}')",
    );
    let folder = scratch_folder();
    let export = |words: &str| {
        pgsluice_with(
            server.data(),
            &format!("export --format parquet {words} -o"),
            &[folder.path()],
        )
    };
    export("").ends(
        1,
        &[
            "3 columns do not fit: a (an infinite date), b (NaN), c (an array of several dimensions)",
            "--as-text a --as-text b --as-text c, or --as-text auto",
            "name them with -t",
        ],
    );
    export("-t odd --as-text auto --compression zstd")
        .ends(0, &["public.odd.a, public.odd.b, public.odd.c"]);
    let types =
        ["odd", "good"].map(|name| describe(&folder.path().join(format!("public.{name}.parquet"))));
    assert_eq!(types, ["string; date32[day]; string; string; ZSTD", "int32; SNAPPY"]);
    pgsluice(server.data(), "export -t odd --format arrow --as-text auto")
        .ends(0, &["public.odd.c"]);
    export("--compression gzip").ends(2, &["zstd, snappy or none"]);
    server.start();
    assert_reads_back(&server, "duckdb", folder.path());
}

#[test]
fn a_plain_numeric_becomes_a_decimal_only_if_every_value_fits() {
    let mut server = stopped(
        "create table t (price numeric, list numeric[], own numeric(4, 1), other numeric);
         insert into t values (123.45, '{1.500}', 1, 0.001), (-0.10, '{}', 2, 1e40), (null, null, null, null)",
    );
    let folder = scratch_folder();
    let file = folder.path().join("public.t.parquet");
    let export =
        |words: &str| pgsluice_with(server.data(), &format!("export -t t {words} -o"), &[&file]);
    for (words, status, cause) in [
        ("price=9,1", 1, "give --as-decimal more digits"),
        ("price=4,2", 1, "column price"),
        ("other=38,3", 1, "row (0,2)"),
        ("own=9,2", 2, "matches no column"),
        ("price=39,2", 2, "from 1 to 38"),
        ("price=2,3", 2, "no decimal type"),
        ("price", 2, "price=12,2"),
        ("price=9,2 --as-text price", 2, "both match"),
        ("price=9,2 --format csv", 2, "is for parquet and arrow"),
    ] {
        export(&format!("--as-decimal {words}")).ends(status, &[cause]);
    }
    export("--as-decimal *=9,3 --as-decimal price=5,2 --as-text auto --compression none")
        .ends(0, &["do not fit: public.t.other\n"]);
    assert_eq!(
        describe(&file),
        "decimal128(5, 2); list<item: decimal128(9, 3)>; decimal128(4, 1); string; UNCOMPRESSED"
    );
    server.start();
    assert_reads_back(&server, "pyarrow", folder.path());
}

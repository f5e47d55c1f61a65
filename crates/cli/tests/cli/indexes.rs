//! `export --index`, and indexes that are damaged or in mid-change.

use crate::*;

const SETUP: &str = "
    create table t (id int, day date, n int, body text);
    insert into t select id, case when id % 50 > 0 then date '2024-01-01' + id % 40 end, id % 7 - 3,
                         case when id % 500 = 0 then (select string_agg(md5(id || '/' || g), '') from generate_series(1, 400) g) end
    from generate_series(1, 5000) id;
    create index by_day on t (day, n, id);
    create index by_id on t (id desc) with (fillfactor = 10)";

#[test]
fn keys_and_direction_give_the_servers_rows() {
    let mut server = Server::new(&Postgres::newest());
    server.sql(SETUP);
    let cases = [
        ("-t t --index by_day", "order by day, n, id"),
        ("--index by_day --start-key 2024-02-01", "where day >= '2024-02-01' order by day, n, id"),
        (
            "--index public.by_day --start-key 2024-01-05 --start-key -1 --end-key 2024-01-07 --backward",
            "where (day, n) >= ('2024-01-05', -1) and day <= '2024-01-07' order by day desc, n desc, id desc",
        ),
        ("--index by_id --start-key 3000 --end-key 10", "where id between 10 and 3000 order by id desc"),
        ("--index by_id --start-key -5", "where false"),
    ]
    .map(|(options, rest)| {
        (options, server.bytes("postgres", format!("copy (select * from t {rest}) to stdout (format csv, header)")))
    });
    server.stop();
    for (options, theirs) in cases {
        let ours = pgsluice(server.data(), &format!("export --pool-size 128kB {options}")).bytes();
        assert_same(&ours, &theirs, options);
    }
    for (options, phrase) in [
        ("--index by_dya", "did you mean public.by_day"),
        ("-t t --index nothing", "it has: by_day, by_id"),
        ("-t t --backward", "--index"),
        ("-t t* --index by_id", "one table"),
        ("--index by_day --start-key 2024-02-30", "as in 2024-01-31"),
        ("--index by_id --start-key 1 --end-key 2", "swap them"),
        ("--index by_id --start-key 1 --start-key 2", "more values"),
    ] {
        pgsluice(server.data(), &format!("export {options}")).ends(2, &[phrase]);
    }
}

#[test]
fn a_damaged_index_is_named_and_never_hangs() {
    const LEFT: usize = 8192 - 16;
    const RIGHT: usize = LEFT + 4;
    let mut server = Server::init(&Postgres::newest(), false, &[]);
    server.start();
    server.sql(SETUP);
    let (file, table) = (server.file_of("by_id"), server.file_of("t"));
    server.stop();
    let sound = std::fs::read(&file).unwrap();
    let damaged = |words: &[(usize, usize, u32)], options: &str, phrase: &str| {
        patch(&file, |bytes| {
            bytes.clone_from(&sound);
            for (block, at, word) in words {
                bytes[block * 8192 + at..][..4].copy_from_slice(&word.to_le_bytes());
            }
        });
        pgsluice(server.data(), &format!("export --index by_id {options}"))
            .ends(1, &["index public.by_id", phrase]);
    };
    damaged(&[(10, RIGHT, 100_000)], "", "no such page");
    damaged(&[(10, RIGHT, 6)], "", "link");
    damaged(&[(10, RIGHT, 20)], "", "link");
    damaged(&[(10, LEFT, 10)], "--backward", "link");
    damaged(&[(10, RIGHT, 1), (1, LEFT, 10)], "", "circle");
    damaged(&[(0, 24, 0)], "", "meta page");
    patch(&table, |bytes| bytes.truncate(8192));
    damaged(&[], "", "past the end of its table");
}

/// A crash between the two records of a split leaves a leaf that no parent names.
#[test]
fn a_leaf_with_no_downlink_is_found_by_its_sibling() {
    let mut server = Server::init(&Postgres::newest(), false, &[]);
    server.start();
    server.sql(&format!("{SETUP}; create extension pageinspect"));
    let root: usize = server.sql("select root from bt_metap('by_id')").parse().unwrap();
    let file = server.file_of("by_id");
    server.stop();
    patch(&file, |bytes| {
        let page = &mut bytes[root * 8192..][..8192];
        let lower = usize::from(u16::from_le_bytes([page[12], page[13]]));
        page.copy_within(24 + 4 * 12..lower, 24 + 4 * 10);
        page[12..14].copy_from_slice(&(lower as u16 - 8).to_le_bytes());
    });
    let mut judge = server.copy();
    judge.start();
    for first in (4450..4650).step_by(19) {
        for (option, order) in [("", "desc"), ("--backward", "asc")] {
            let last = first - 100;
            let query = format!(
                "select * from t where id + 0 between {last} and {first} order by id + 0 {order}"
            );
            let options = format!(
                "export --format copy --index by_id --start-key {first} --end-key {last} {option}"
            );
            assert_same(
                &pgsluice(server.data(), &options).bytes(),
                &judge.bytes("postgres", format!("copy ({query}) to stdout")),
                &options,
            );
        }
    }
}

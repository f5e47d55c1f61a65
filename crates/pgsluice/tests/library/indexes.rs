use std::ops::Bound::{self, Excluded, Included, Unbounded};

use fastrand::Rng;
use pgsluice_access::Access;
use pgsluice_cluster::IndexInternals;
use pgsluice_testkit::{on_old_versions_too, seeds};

use crate::*;

/// A type, and its value for a number `n` from 0 to 59.
const KEYS: [(&str, &str); 22] = [
    ("bool", "n % 2 = 0"),
    ("int2", "(n - 30) * 1000"),
    ("int4", "n % 7 - 3"),
    ("int8", "(n - 30) * 300000000000000000"),
    ("oid", "n * 70000000::int8"),
    ("float4", "coalesce(('{NaN,Infinity,-Infinity,-0,0}'::float4[])[n], (n - 30) / 7.0)"),
    (
        "float8",
        "coalesce(('{NaN,Infinity,-Infinity,-0,0}'::float8[])[n], (n - 30) * 10 ^ (n * 9 - 270))",
    ),
    (
        "numeric",
        "coalesce(('{NaN,Infinity,-Infinity,0.00,1.0,1.00}'::numeric[])[n], (n - 30) * 10.0 ^ (n % 23 - 11))",
    ),
    ("text", "repeat(chr(n * 7 % 26 + 97 + n % 3 * 100), n % 9 * n % 5 * 300 + n % 4)"),
    ("varchar(80)", "repeat('a', n % 5) || repeat(' ', n % 3) || left(md5(n::text), n % 4)"),
    ("char(6)", "repeat('a', n % 4) || repeat(E'\\t', n % 2)"),
    ("name", "left(md5(n::text), n % 6)"),
    ("bytea", "decode(left(md5(n::text), n % 4 * 2), 'hex')"),
    ("uuid", "md5(n::text)"),
    (
        "date",
        "coalesce(('{infinity,-infinity,0001-12-31 BC,2000-02-29}'::date[])[n], date '2000-01-01' + (n - 10) * n * 9001)",
    ),
    ("time", "coalesce(('{24:00,00:00}'::time[])[n], time '00:00' + n * interval '1234.5067 s')"),
    (
        "timetz",
        "format('%s:30:01.5%s', n % 5 + 8, (array['+01', '-01', '+00', '+05:30:07'])[n % 4 + 1])",
    ),
    (
        "timestamp",
        "coalesce(('{infinity,-infinity}'::timestamp[])[n], timestamp '2000-01-01' + (n - 12) * interval '301 years 7.000123 s')",
    ),
    ("timestamptz", "timestamptz '1999-12-31 23:00+00' + (n - 30) * interval '181.25 s'"),
    (
        "interval",
        "make_interval(0, n % 3 * 7 - 7, 0, n % 4 * 30 - 30, n % 5 * 24 - 48, 0, n % 2 * 0.5)",
    ),
    ("mood", "(enum_range(null::mood))[n % 4 + 1]"),
    ("positive", "n + 1"),
];

struct Shape {
    name: String,
    types: Vec<&'static str>,
    /// Whether each key column is descending, and has its nulls first.
    orders: Vec<(bool, bool)>,
}

impl Shape {
    /// A table with dead rows, HOT chains, posting lists and deleted pages, partly all-visible.
    fn make(server: &Server, rng: &mut Rng, first_key: usize) -> Self {
        let keys: Vec<_> = [KEYS[first_key]]
            .into_iter()
            .chain((0..rng.usize(..3)).map(|_| KEYS[rng.usize(..KEYS.len())]))
            .collect();
        let orders: Vec<_> = keys.iter().map(|_| (rng.bool(), rng.bool())).collect();
        let each =
            |f: &dyn Fn(usize) -> String| (0..keys.len()).map(f).collect::<Vec<_>>().join(",");
        let (name, rows) = (format!("t{first_key}"), [300, 6000][rng.usize(..2)]);
        let columns = each(&|at| format!("k{at} {}", keys[at].0));
        let values = each(&|at| {
            let (ty, mut value) = (keys[at].0, keys[at].1.to_owned());
            if ty == "numeric" && server.postgres.is_old() {
                value = value.replace("Infinity", "1e999");
            }
            format!(
                "(select ({value})::{ty} from (select (random() * 59 + id * 0)::int as n) r where n <> 17)"
            )
        });
        let index = each(&|at| {
            let (descends, nulls_first) = orders[at];
            let nulls = if nulls_first { "first" } else { "last" };
            format!("k{at} {} nulls {nulls}", if descends { "desc" } else { "asc" })
        });
        let include = if rng.bool() && server.postgres.version >= 11 { "include (id)" } else { "" };
        let insert =
            format!("insert into {name} select id, 0, {values} from generate_series(1, {rows}) id");
        server.sql(&format!(
            "select setseed({});
             create table {name} (id int, hot int, {columns}) with (fillfactor = 70);
             create index {name}_index on {name} ({index}) {include} with (fillfactor = 10);
             {insert};
             delete from {name} where id % 11 = 0 or id in (select id from {name} order by k0 offset {rows} / 3 limit {rows} / 5);
             update {name} set hot = 1 where id % 13 = 0;
             vacuum {name};
             update {name} set hot = hot + 1 where id < {rows} / 3 and id % 5 = 0;
             update {name} set hot = hot + 1 where id < {rows} / 3 and id % 15 = 0;
             update {name} set k0 = null where id < {rows} / 4 and id % 17 = 0;
             begin; update {name} set hot = -1 where id < {rows} / 2 and id % 3 = 0; {insert}; rollback;
             delete from {name} where id < {rows} / 4 and id % 7 = 0;
             set enable_seqscan = off; set enable_bitmapscan = off;
             select count(hot) from {name} where k0 is null",
            rng.f64(),
        ));
        Self { name, types: keys.iter().map(|key| key.0).collect(), orders }
    }

    fn condition(&self, rng: &mut Rng, at: usize, known: &[String]) -> (Condition, String) {
        let column = format!("k{at}");
        let pick = |rng: &mut Rng| known[rng.usize(..known.len())].clone();
        let literal = |key: &String| format!("'{key}'::{}", self.types[at]);
        match rng.u8(..10) {
            0 => (Condition::is_null(&column), format!("{column} is null")),
            1 => (Condition::is_not_null(&column), format!("{column} is not null")),
            2..6 => {
                let keys: Vec<_> = (0..[1, 1, 3, 40][rng.usize(..4)]).map(|_| pick(rng)).collect();
                let list = keys.iter().map(literal).collect::<Vec<_>>().join(",");
                (Condition::one_of(&column, keys), format!("{column} in ({list})"))
            }
            _ => {
                let mut bound = |sign: char| -> (Bound<String>, String) {
                    let key = pick(rng);
                    match (rng.u8(..3), literal(&key)) {
                        (0, _) => (Unbounded, format!("{column} is not null")),
                        (1, sql) => (Included(key), format!("{column} {sign}= {sql}")),
                        (_, sql) => (Excluded(key), format!("{column} {sign} {sql}")),
                    }
                };
                let ((low, above), (high, below)) = (bound('>'), bound('<'));
                (Condition::range::<String>(&column, (low, high)), format!("{above} and {below}"))
            }
        }
    }

    fn order_by(&self, direction: Direction) -> String {
        let flips = direction == Direction::Backward;
        let terms = self.orders.iter().enumerate().map(|(at, (descends, nulls_first))| {
            let way = if *descends != flips { "desc" } else { "asc" };
            format!("k{at} {way} nulls {}", if *nulls_first != flips { "first" } else { "last" })
        });
        terms.collect::<Vec<_>>().join(",")
    }
}

fn random_searches_give_the_servers_rows_in_its_order(postgres: &Postgres) {
    for seed in seeds(0..1).map(|seed| seed * 100 + u64::from(postgres.version)) {
        let (server, mut rng) = (Server::new(postgres), Rng::with_seed(seed));
        server.sql(
            "create type mood as enum ('sad', 'glad'); create domain positive as int check (value > 0);
             alter type mood add value 'so so' before 'glad'; alter type mood add value 'awful' before 'sad'",
        );
        let shapes: Vec<_> = (0..KEYS.len()).map(|at| Shape::make(&server, &mut rng, at)).collect();
        let twins = Twins::of(server);
        let mut session = twins.server.session("postgres");
        for shape in shapes {
            let table = twins.table(&shape.name, [16, 2000][rng.usize(..2)]);
            let index = table.index(&format!("{}_index", shape.name)).unwrap();
            let keys: Vec<_> = (0..shape.types.len()).map(|at| format!("k{at}")).collect();
            let known: Vec<Vec<_>> = (keys.iter())
                .map(|key| {
                    format!(
                        "select distinct format('>%s', {key}) from {} where {key} is not null",
                        shape.name
                    )
                })
                .map(|query| session.run(&query).lines().map(|line| line[1..].to_owned()).collect())
                .collect();
            for _ in 0..12 {
                let (conditions, mut tests): (Vec<_>, Vec<_>) = (0..rng.usize(..4))
                    .map(|count| {
                        let at =
                            if rng.bool() { count % keys.len() } else { rng.usize(..keys.len()) };
                        shape.condition(&mut rng, at, &known[at])
                    })
                    .unzip();
                tests.push("true".into());
                let direction = [Direction::Forward, Direction::Backward][rng.usize(..2)];
                let from = format!("from {} where {}", shape.name, tests.join(" and "));
                let options = ScanOptions::new().direction(direction).reads_everything(rng.bool());
                let what = format!(
                    "seed {seed}, {:?} {:?}, {direction:?}: {from}",
                    shape.types, shape.orders
                );

                // The order of equal keys shows only when the server really walks the index.
                session.run(
                    "set enable_seqscan = off; set enable_bitmapscan = off; set enable_sort = off",
                );
                if postgres.version >= 13 {
                    session.run("set enable_incremental_sort = off");
                }
                let rows = format!("select id, hot {from} order by {}", shape.order_by(direction));
                let plan = session.run(&format!("explain {rows}"));
                let ours = index.scan(conditions.clone(), options.clone().columns(["id", "hot"]));
                let (ours, theirs) = (lines(ours.unwrap()), session.run(&rows));
                let walks_back = plan.contains("Index Scan Backward");
                if !plan.contains("Sort") && walks_back == (direction == Direction::Backward) {
                    assert!(ours == theirs, "{what}");
                }
                let only =
                    index.index_only_scan(conditions.clone(), options.clone().columns(&keys));
                let from_table = index.scan(conditions.clone(), options.clone().columns(&keys));
                assert!(lines(only.unwrap()) == lines(from_table.unwrap()), "index-only, {what}");

                session.run("reset all");
                let by_block = if direction == Direction::Forward { "asc" } else { "desc" };
                let blocks = format!("select (ctid::text::point)[0] {from} order by 1 {by_block}");
                let search = index.search(conditions).unwrap();
                let access = Access::Bitmap { max_tids: [500, 1 << 20][rng.usize(..2)] };
                let mut bitmap =
                    index.scan_by(access, search, options.columns(["id", "hot"])).unwrap();
                let our_blocks = std::iter::from_fn(|| {
                    Some(bitmap.next_row().unwrap()?.tid().block.to_string())
                });
                assert!(our_blocks.eq(session.run(&blocks).lines()), "bitmap, {what}");
                bitmap.rescan().unwrap();
                assert!(
                    sorted(&lines(bitmap)) == sorted(&theirs) && sorted(&ours) == sorted(&theirs),
                    "{what}"
                );
            }
        }
    }
}

on_old_versions_too!(random_searches_give_the_servers_rows_in_its_order);

fn sorted(text: &str) -> Vec<&str> {
    let mut lines: Vec<_> = text.lines().collect();
    lines.sort();
    lines
}

const NEARBY: &str = "
    create table t (a int, b text) with (fillfactor = 20);
    insert into t select n / 32, md5(n::text) from generate_series(0, 59999) n order by n + 8 * random();
    create index t_a on t (a) with (deduplicate_items = off);
    vacuum t";

#[test]
fn a_short_scan_reads_little_and_a_long_one_combines() {
    let twins = Twins::new(NEARBY);
    let pages: u64 =
        twins.server.sql("select relpages from pg_class where relname = 't'").parse().unwrap();
    for direction in [Direction::Forward, Direction::Backward] {
        let index = twins.table("t", 8192).index("t_a").unwrap();
        let options = ScanOptions::new().direction(direction);
        let mut scan = index.scan([Condition::range("a", 5..)], options.clone()).unwrap();
        scan.next_row().unwrap().unwrap();
        assert!(scan.stats().table.read_bytes <= 2 * 8192 && scan.stats().index.reads <= 4);
        assert_eq!(1 + scan.count_rows().unwrap(), 60000 - 5 * 32);
        let stats = scan.stats();
        assert!(stats.table.misses <= pages && stats.table.reads < pages / 8, "{stats:?}");
        assert!(
            stats.index.reads < stats.index.misses / 3 && stats.index_searches == 1,
            "{stats:?}"
        );

        let mut only = index.index_only_scan([], options.columns(["a"])).unwrap();
        assert_eq!(only.count_rows().unwrap(), 60000);
        assert_eq!(only.stats().table, pool::Stats::default());
    }
}

#[test]
fn two_threads_read_each_page_about_once() {
    let twins = Twins::new(NEARBY);
    let table = twins.table("t", 16384);
    let (index, start) = (table.index("t_a").unwrap(), std::sync::Barrier::new(2));
    let pages: u64 =
        twins.server.sql("select relpages from pg_class where relname = 't'").parse().unwrap();
    let read_all = |mut scan: Scan| {
        start.wait();
        assert_eq!(scan.count_rows().unwrap(), 60000);
        scan.stats().table.read_bytes / 8192
    };
    let read = std::thread::scope(|scope| {
        let other = scope.spawn(|| read_all(table.scan(ScanOptions::new()).unwrap()));
        read_all(index.scan([], ScanOptions::new()).unwrap()) + other.join().unwrap()
    });
    assert!((pages..pages + pages / 50).contains(&read), "{read} of {pages}");
}

#[test]
fn an_index_that_cannot_answer_exactly_says_why() {
    let twins = Twins::new(
        "create extension citext; create collation english (provider = icu, locale = 'en');
         create table t (n int, s text, e text collate english, c citext);
         insert into t values (-1, 'b', 'B', 'B'), (1, 'a', 'a', 'a'), (1, null, null, null);
         create index partial on t (n) where n > 0; create index hashed on t using hash (n);
         create index lowered on t (lower(s)); create index unsigned on t (n oid_ops);
         create index collated on t (e); create index patterned on t (e text_pattern_ops);
         create index folded on t (c);
         create table parted (n int primary key) partition by list (n);
         \\set ON_ERROR_STOP off
         create unique index concurrently broken on t (n)",
    );
    let table = twins.table("t", 64);
    let search = |name: &str, column: &str| {
        table
            .index(name)?
            .scan([Condition::range(column, "1"..)], ScanOptions::new().columns(["e"]))
    };
    for (name, column, why) in [
        ("partial", "n", "it is partial"),
        ("hashed", "n", "a hash index"),
        ("broken", "n", "not valid"),
        ("unsigned", "n", "operator class oid_ops"),
        ("collated", "e", "collation english"),
        ("folded", "c", "operator class citext_ops"),
    ] {
        let error = search(name, column).unwrap_err();
        let message = error.to_string();
        assert!(
            message.contains(why) && message.contains(&format!("index public.{name}")),
            "{error}"
        );
        assert_eq!(error.kind(), ErrorKind::Unsupported);
    }
    assert!(search("lowered", "s").unwrap_err().to_string().contains("no key column"));
    assert!(
        twins
            .table("parted", 64)
            .index("parted_pkey")
            .unwrap_err()
            .to_string()
            .contains("partitions")
    );
    assert_eq!(
        lines(search("patterned", "e").unwrap()),
        twins.server.sql("select e from t where e ~>=~ '1' order by e using ~<~")
    );
    // Its order needs no comparing to be followed.
    let whole = table
        .index("collated")
        .unwrap()
        .scan([Condition::is_not_null("e")], ScanOptions::new().columns(["e"]));
    assert_eq!(
        lines(whole.unwrap()),
        twins.server.sql("select e from t where e is not null order by e")
    );
}

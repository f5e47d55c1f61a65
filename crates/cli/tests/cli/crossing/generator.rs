//! Crosses types with constructs, in statements whose answers SQL leaves no choice in.

use fastrand::Rng;

const TYPES: &str = include_str!("../data/sql/crossing_types.txt");
const CONSTRUCTS: &str = include_str!("../data/sql/crossing_constructs.sql");
const DEFINITIONS: &str = "
    create extension citext;
    create extension hstore;
    create collation caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
    create type mood as enum ('sad', 'ok', 'happy');
    alter type mood add value 'awful' before 'sad';
    alter type mood add value 'fine' after 'ok';
    create type pair as (n numeric, m mood);
    create domain positive as numeric check (value > 0);
    create domain email as citext;";
const RELATED: [&str; 7] = [
    "small int big real double price amount free positive",
    "text varchar padded bpchar name citext english caseless email",
    "day stamp instant",
    "time zoned",
    "inet cidr",
    "bit bits",
    "int oid",
];
const CHOICES: [(&str, &[&str]); 8] = [
    ("$OP", &["=", "<>", "<", "<=", ">", ">="]),
    ("$NOT", &["", "not"]),
    ("$ANY", &["any", "all"]),
    ("$SET", &["union", "intersect", "intersect all", "except", "except all"]),
    ("$JOIN", &["join", "left join", "right join", "full join"]),
    ("$ORDER", &["", "desc", "nulls first", "desc nulls last"]),
    ("$OFFSET", &["'1'", "1", "interval '1 day'"]),
    ("$N", &["0", "1", "2", "3", "4"]),
];

struct Type {
    name: &'static str,
    column: &'static str,
    common_to_equals: &'static str,
    literals: Vec<String>,
}

impl Type {
    fn without_collation(&self) -> &str {
        self.column.split(" collate ").next().unwrap()
    }

    fn table(&self, random: &mut Rng) -> String {
        if random.bool() {
            format!("plain_{}", self.name)
        } else {
            format!("(select * from indexed_{} where id > 0)", self.name)
        }
    }

    fn is_related_to(&self, other: &Self) -> bool {
        let has_both =
            |names: &&str| [self, other].iter().all(|it| names.split(' ').any(|n| n == it.name));
        self.name == other.name || RELATED.iter().any(has_both)
    }
}

fn types() -> Vec<Type> {
    let parse = |line: &'static str| {
        let mut fields = line.split(" ; ");
        let [name, column, common_to_equals] = [(); 3].map(|()| fields.next().unwrap());
        let literals = fields.map(|value| format!("E'{value}'")).collect();
        Type { name, column, common_to_equals, literals }
    };
    TYPES.lines().filter(|line| !line.starts_with('#')).map(parse).collect()
}

/// The indexed tables have enough rows of nulls for a look-up to beat a scan.
pub fn setup() -> String {
    let mut random = Rng::with_seed(0);
    let tables = types().into_iter().map(|Type { name, column, mut literals, .. }| {
        literals.push("null".into());
        let rows = literals.iter().cycle().zip(1..=24);
        let rows: Vec<_> = rows
            .map(|(a, id)| format!("({id}, {a}, {})", random.choice(&literals).unwrap()))
            .collect();
        format!(
            "create table plain_{name} (id int, a {column}, b {column});
            insert into plain_{name} values {};
            create table indexed_{name} (like plain_{name}) with (fillfactor = 10);
            insert into indexed_{name} table plain_{name};
            insert into indexed_{name} (id) select 0 from generate_series(1, 1000);
            create index on indexed_{name} (a);
            create index on indexed_{name} (b desc, a);\n",
            rows.join(", ")
        )
    });
    format!("{DEFINITIONS}\n{}analyze;", tables.collect::<String>())
}

fn fill(mut sql: String, mark: &str, mut choose: impl FnMut() -> String) -> String {
    while sql.contains(mark) {
        sql = sql.replacen(mark, &choose(), 1);
    }
    sql
}

fn reduce_equals(mut sql: String, common_to_equals: &str) -> String {
    while let Some((before, rest)) = sql.split_once("same(") {
        let mut depth = 1;
        let end = rest.find(|letter| {
            depth += i32::from(letter == '(') - i32::from(letter == ')');
            depth == 0
        });
        let (argument, after) = rest.split_at(end.unwrap());
        sql = format!("{before}{}{}", common_to_equals.replace('@', argument), &after[1..]);
    }
    sql
}

fn statement(construct: &str, of: &Type, all: &[Type], random: &mut Rng) -> String {
    let related: Vec<_> = all.iter().filter(|other| of.is_related_to(other)).collect();
    let related = random.choice(related).unwrap();
    let target = if random.bool() { related } else { random.choice(all).unwrap() };
    let mut sql = construct
        .replace("$T", of.without_collation())
        .replace("$U", target.without_collation())
        .replace("$X", &of.table(random))
        .replace("$Y", &of.table(random))
        .replace("$Z", &related.table(random));
    for (mark, choices) in CHOICES {
        sql = fill(sql, mark, || random.choice(choices).unwrap().to_string());
    }
    for mark in ["$V", "$W"] {
        sql = fill(sql, mark, || random.choice(&of.literals).unwrap().clone());
    }
    reduce_equals(sql, of.common_to_equals)
}

/// Every type in every construct, shuffled.
pub fn statements(seed: u64) -> Vec<String> {
    let (types, mut random, mut all) = (types(), Rng::with_seed(seed), Vec::new());
    for construct in CONSTRUCTS.lines().filter(|line| !line.starts_with("--")) {
        all.extend(types.iter().map(|of| statement(construct, of, &types, &mut random)));
    }
    random.shuffle(&mut all);
    all
}

/// Whether the statement itself, not just a part of it, has ORDER BY.
pub fn is_ordered(sql: &str) -> bool {
    sql.match_indices("order by")
        .any(|(at, _)| sql[..at].matches('(').count() == sql[..at].matches(')').count())
}

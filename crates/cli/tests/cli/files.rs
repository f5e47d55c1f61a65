//! Where a cluster's files are, and what copies do to them.

use std::fs;

use pgsluice_testkit::{copy_folder, give_to_server};

use crate::*;

fn tablespaces_are_followed_only_where_that_is_safe(postgres: &Postgres) {
    let mut server = Server::new(postgres);
    let space = server.scratch().join("fast space");
    fs::create_dir(&space).unwrap();
    give_to_server(&space);
    server.sql(&format!(
        "create tablespace fast location '{}';
         create table near as select 1 as n;
         create table far tablespace fast as select 2 as n, (select string_agg(md5(n::text), '') from generate_series(1, 500) n) as t;
         create database moved tablespace fast",
        space.display()
    ));
    server.bytes(
        "moved",
        "create table t as select 3 as n; create table back tablespace pg_default as select 4 as n",
    );
    let oid = server.sql("select oid from pg_tablespace where spcname = 'fast'");
    let judgements = ["postgres", "moved"].map(|database| Judgement::of(&server, database));
    server.stop();
    judgements.iter().for_each(|judgement| judgement.check(server.data(), ""));

    let copy = server.copy();
    pgsluice(copy.data(), "export -d postgres -t near").ends(0, &[]);
    let to_paste = format!("--tablespace '{oid}={}'", space.display());
    pgsluice(copy.data(), "export -d postgres -t far")
        .ends(2, &["public.far", "outside the data directory", &to_paste]);
    pgsluice(copy.data(), "ls -d postgres").ends(1, &[&to_paste]);

    let moved = copy.scratch().join("space");
    copy_folder(&space, &moved);
    let far = judgements[0].file("public.far.csv");
    for old in [&oid, "fast", space.to_str().unwrap()] {
        let option = format!("{old}={}", moved.display());
        assert_eq!(
            pgsluice_with(copy.data(), "export -d postgres -t far --tablespace", &[option]).bytes(),
            far
        );
    }
    pgsluice(copy.data(), "ls -d moved --tablespace slow=/")
        .ends(2, &["no tablespace", "fast (OID"]);
    pgsluice(copy.data(), "ls -d moved --tablespace fast=/")
        .ends(2, &["not a tablespace of this cluster"]);
    fs::remove_dir_all(&space).unwrap();
    pgsluice(copy.data(), "ls -d moved")
        .ends(2, &["it was at", "fast space", &format!("--tablespace {oid}=PATH")]);
}

on_every_version!(tablespaces_are_followed_only_where_that_is_safe);

/// Rewrites a stopped cluster as a server built with another segment size would have written it.
fn resegment(data: &Path, pages: u32) {
    patch(&data.join("global/pg_control"), |control| {
        let crc_at = (200..400)
            .find(|at| crc32c::crc32c(&control[..*at]).to_le_bytes() == control[*at..at + 4])
            .unwrap();
        let sizes = [8192u32.to_le_bytes(), 131_072u32.to_le_bytes()].concat();
        let at = control.windows(8).position(|window| window == sizes).unwrap() + 4;
        control[at..at + 4].copy_from_slice(&pages.to_le_bytes());
        let crc = crc32c::crc32c(&control[..crc_at]);
        control[crc_at..crc_at + 4].copy_from_slice(&crc.to_le_bytes());
    });
    let databases =
        names_in(&data.join("base")).into_iter().map(|name| data.join("base").join(name));
    for folder in databases.chain([data.join("global")]) {
        for name in
            names_in(&folder).iter().filter(|name| name.starts_with(|c: char| c.is_ascii_digit()))
        {
            for (index, segment) in
                fs::read(folder.join(name)).unwrap().chunks(pages as usize * 8192).enumerate()
            {
                fs::write(
                    folder.join(if index == 0 { name.clone() } else { format!("{name}.{index}") }),
                    segment,
                )
                .unwrap();
            }
        }
    }
}

#[test]
fn segments_of_another_size_are_read_and_lost_ones_are_noticed() {
    let mut server = Server::new(&Postgres::newest());
    server.sql("create table t as select n, repeat('x', 1000) as t from generate_series(1, 7 * 42) n; vacuum t");
    let file = server.file_of("t");
    let segment = |index: u32| file.with_extension(index.to_string());
    let [around_short, around_lost] = [21, 20].map(|first_lost| {
        let kept = format!("ctid < '({first_lost},0)' or ctid between '(30,0)' and '(40,0)'");
        server.bytes("postgres", format!("copy (select * from t where {kept}) to stdout"))
    });
    let judgement = Judgement::stop_and_check(&mut server);
    let salvage =
        || pgsluice(server.data(), "export -t t --format copy --salvage").ends(1, &[".2 "]);
    resegment(server.data(), 10);
    // Truncation leaves empty segments, and a crash can leave pages of zeros.
    fs::write(segment(5), "").unwrap();
    patch(&segment(4), |bytes| bytes.extend([0; 8192]));
    judgement.check(server.data(), "");

    patch(&segment(4), |bytes| bytes.truncate(8192 + 100));
    pgsluice(server.data(), "export -t t")
        .ends(1, &["public.t", ".4 has 8292 bytes", "middle of a page"]);
    fs::remove_file(segment(4)).unwrap();
    pgsluice(server.data(), "export -t t").ends(0, &["warning: t has 40 pages, but had 42"]);
    patch(&segment(2), |bytes| bytes.truncate(8192));
    pgsluice(server.data(), "export -t t").ends(1, &[".2 has 8192 bytes", "another follows it"]);
    assert_same(&salvage().stdout, &around_short, "a short segment");
    fs::remove_file(segment(2)).unwrap();
    pgsluice(server.data(), "export -t t").ends(1, &[".2 is missing"]);
    assert_same(&salvage().stdout, &around_lost, "a lost segment");
    fs::remove_file(&file).unwrap();
    pgsluice(server.data(), "export -t t").ends(1, &["public.t", "is missing"]);
}

#[test]
fn a_copy_may_lack_empty_folders_and_checksums_and_hold_strays() {
    let mut server = Server::init(&Postgres::newest(), false, &["--wal-segsize=1"]);
    server.start();
    server.sql("create table t as select 1 as n");
    let pid_file = fs::read(server.data().join("postmaster.pid")).unwrap();
    let judgement = Judgement::stop_and_check(&mut server);
    pgsluice_testkit::run(
        Command::new("find").arg(server.data()).args(["-type", "d", "-empty", "-delete"]),
    );
    for folder in ["lost+found", "base/lost+found"] {
        fs::create_dir(server.data().join(folder)).unwrap();
    }
    fs::write(server.data().join("postmaster.pid"), pid_file).unwrap();
    judgement.check(server.data(), "");
}

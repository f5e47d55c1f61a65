//! Portals that are fetched from a few rows at a time, as JDBC's `setFetchSize` does.

use std::io::Write;
use std::os::unix::net::UnixStream;

use super::*;
use crate::hosts::signals::eventually;

/// libpq cannot leave a portal suspended, so this speaks the protocol itself.
struct Client(BufReader<UnixStream>);

impl Client {
    fn begin(served: &Served) -> Self {
        let path = served.folder.join(format!(".s.PGSQL.{}", served.port));
        let socket = UnixStream::connect(path).unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        let mut client = Self(BufReader::new(socket));
        client.send("", b"\0\x03\0\0user\0postgres\0\0");
        client.rows();
        client.send("Q", b"begin\0");
        client.rows();
        client
    }

    fn send(&mut self, kind: &str, body: &[u8]) {
        let length = (body.len() as u32 + 4).to_be_bytes();
        self.0.get_mut().write_all(&[kind.as_bytes(), &length, body].concat()).unwrap();
    }

    /// The only column of each, until the server is ready again.
    fn rows(&mut self) -> Vec<String> {
        let mut rows = Vec::new();
        loop {
            let mut head = [0; 5];
            self.0.read_exact(&mut head).unwrap();
            let mut body = vec![0; u32::from_be_bytes(head[1..].try_into().unwrap()) as usize - 4];
            self.0.read_exact(&mut body).unwrap();
            match head[0] {
                b'D' => rows.push(String::from_utf8(body.split_off(6)).unwrap()),
                b'E' => panic!("{}", body.escape_ascii()),
                b'Z' => return rows,
                _ => {}
            }
        }
    }

    fn open(&mut self, portal: usize, sql: &str) {
        self.send("P", format!("\0{sql}\0\0\0").as_bytes());
        self.send("B", format!("{portal}\0\0\0\0\0\0\0\0").as_bytes());
    }

    fn fetch(&mut self, portal: usize, count: u32) -> Vec<String> {
        self.send("E", &[format!("{portal}\0").as_bytes(), &count.to_be_bytes()].concat());
        self.send("S", b"");
        self.rows()
    }
}

#[test]
fn suspended_portals_hold_no_pin_and_lose_no_row() {
    let mut server = Server::new(&Postgres::newest());
    server.sql(
        "create table l (id int primary key, body text);
        alter table l alter body set storage external;
        insert into l select n, repeat(md5(n::text), case when n % 50 = 0 then 100 else 4 end)
        from generate_series(1, 12000) n;
        vacuum analyze l;
        update l set body = 'unhinted' where id % 700 = 0",
    );
    let queries = [
        "select id || md5(body) from l",
        "select id || md5(body) from l order by id desc",
        "select id from l order by id",
        "select md5(body) from l where id between 2000 and 2900",
    ];
    let mut judge = server.base_backup("");
    server.stop();
    judge.start();
    let arranged = |sql: &str, mut rows: Vec<String>| {
        if !sql.contains("order by") {
            rows.sort();
        }
        rows
    };
    let theirs =
        queries.map(|sql| arranged(sql, judge.sql(sql).lines().map(String::from).collect()));

    for pool in ["2MB", "128kB"] {
        let served = Served::start(&server, &format!("--pool-size {pool} -j2"));
        let no_pin = || (served.sql("select pgsluice_pinned_pages()") == "0\n").then_some(());
        let mut client = Client::begin(&served);
        let mut ours: Vec<_> = (0..80)
            .map(|portal| {
                client.open(portal, queries[portal % 4]);
                client.fetch(portal, 5)
            })
            .collect();
        assert_eq!(served.sql("select count(*) from l"), format!("{}\n", theirs[0].len()));
        eventually("a pool with no pin", no_pin);
        for count in [300, 5000, 0] {
            (0..20).for_each(|portal| ours[portal].extend(client.fetch(portal, count)));
        }
        for (portal, rows) in ours.into_iter().enumerate().take(20) {
            let sql = queries[portal % 4];
            assert!(arranged(sql, rows) == theirs[portal % 4], "{pool}: {sql}");
        }
        client.fetch(79, 300);
        drop(client);
        eventually("a pool with no pin", no_pin);
    }
}

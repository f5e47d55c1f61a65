//! A client of the wire protocol that hides nothing: columns' types, SQLSTATEs, and single messages.

use std::io::{BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;

pub struct Client(BufReader<UnixStream>);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Answer {
    /// Each with the OID of its type.
    pub columns: Vec<(String, u32)>,
    pub rows: Vec<Vec<Option<String>>>,
    /// Its SQLSTATE and its message.
    pub error: Option<(String, String)>,
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

fn take<'a>(bytes: &mut &'a [u8], len: usize) -> &'a [u8] {
    bytes.split_off(..len).expect("the message is whole")
}

fn word(bytes: &mut &[u8]) -> i32 {
    i32::from_be_bytes(take(bytes, 4).try_into().expect("there are four"))
}

impl Client {
    pub fn connect(socket: &Path, database: &str) -> Self {
        let mut client =
            Self(BufReader::new(UnixStream::connect(socket).expect("a server listens")));
        client.send(b"", format!("\0\x03\0\0user\0postgres\0database\0{database}\0\0").as_bytes());
        assert_eq!(client.answer().error, None);
        client
    }

    pub fn send(&mut self, tag: &[u8], body: &[u8]) {
        let message = [tag, &(body.len() as u32 + 4).to_be_bytes(), body].concat();
        self.0.get_mut().write_all(&message).expect("the server is there");
    }

    pub fn receive(&mut self) -> (u8, Vec<u8>) {
        let mut head = [0; 5];
        self.0.read_exact(&mut head).expect("the server answers");
        let mut body = vec![0; word(&mut &head[1..]) as usize - 4];
        self.0.read_exact(&mut body).expect("the message is whole");
        (head[0], body)
    }

    pub fn query(&mut self, sql: &str) -> Answer {
        self.send(b"Q", format!("{sql}\0").as_bytes());
        self.answer()
    }

    /// All until the server is ready again. After an error, the rows before it do not count.
    pub fn answer(&mut self) -> Answer {
        let mut answer = Answer::default();
        loop {
            let (tag, body) = self.receive();
            let mut rest = body.get(2..).unwrap_or_default();
            match tag {
                b'Z' if answer.error.is_some() => {
                    return Answer { error: answer.error, ..Answer::default() };
                }
                b'Z' => return answer,
                b'T' => {
                    while let Some(len) = rest.iter().position(|byte| *byte == 0) {
                        let name = text(take(&mut rest, len));
                        answer.columns.push((name, word(&mut &take(&mut rest, 19)[7..]) as u32));
                    }
                }
                b'D' => {
                    let value = || {
                        (!rest.is_empty()).then(|| {
                            usize::try_from(word(&mut rest))
                                .ok()
                                .map(|len| text(take(&mut rest, len)))
                        })
                    };
                    answer.rows.push(std::iter::from_fn(value).collect());
                }
                b'E' => {
                    let field = |code: u8| {
                        body.split(|byte| *byte == 0)
                            .find_map(|it| it.strip_prefix(&[code]))
                            .map(text)
                            .unwrap_or_default()
                    };
                    answer.error = Some((field(b'C'), field(b'M')));
                }
                _ => {}
            }
        }
    }
}

impl Answer {
    /// Errors agree by their SQLSTATE.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other]
            .map(|it| (&it.columns, &it.rows, it.error.as_ref().map(|(code, _)| code)));
        ours == theirs
    }

    /// Where two that do not agree first differ.
    pub fn difference(&self, server: &Self) -> String {
        let first = self
            .rows
            .iter()
            .flatten()
            .zip(server.rows.iter().flatten())
            .enumerate()
            .find(|(_, (a, b))| a != b);
        let [ours, theirs] = match first {
            _ if self.error.is_some() || server.error.is_some() => {
                [self, server].map(|it| format!("{:?} {:?}", it.error, it.rows.first()))
            }
            _ if self.columns != server.columns => {
                [self, server].map(|it| format!("{:?}", it.columns))
            }
            Some((at, (a, b))) => [a, b].map(|it| {
                format!(
                    "row {}, column {}: {it:?}",
                    at / self.columns.len() + 1,
                    at % self.columns.len() + 1
                )
            }),
            None => [self, server].map(|it| format!("{} rows", it.rows.len())),
        };
        format!("    ours: {ours:.600}\n  server: {theirs:.600}")
    }
}

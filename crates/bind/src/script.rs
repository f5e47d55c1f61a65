//! Scripts, as psql reads them: where statements end, and which variables they use.

use std::collections::VecDeque;
use std::ops::Range;

use crate::lexer::{continues_word, dollar_tag, is_space, starts_word};

/// What a piece of text began, and did not end.
#[derive(Clone, Debug, Default, PartialEq)]
enum Open {
    #[default]
    Nothing,
    Quote {
        mark: u8,
        has_escapes: bool,
    },
    Dollars(Vec<u8>),
    Comments(usize),
}

enum Piece {
    Blank,
    /// A byte outside words, quotes and comments.
    Mark(u8),
    Other,
}

impl Open {
    /// The piece that `text` begins with, and its length, which is not 0.
    fn step(&mut self, text: &[u8]) -> (Piece, usize) {
        let run = |is_part: fn(u8) -> bool| text.iter().take_while(|it| is_part(**it)).count();
        let (open, piece, len) = match (&*self, text) {
            (Self::Quote { has_escapes: true, .. }, [b'\\', _, ..]) => return (Piece::Other, 2),
            (Self::Quote { mark, .. }, [a, b, ..]) if a == mark && b == mark => {
                return (Piece::Other, 2);
            }
            (Self::Quote { mark, .. }, [a, ..]) if a == mark => (Self::Nothing, Piece::Other, 1),
            (Self::Dollars(tag), _) if text.starts_with(tag) => {
                (Self::Nothing, Piece::Other, tag.len())
            }
            (Self::Quote { .. } | Self::Dollars(_), _) => return (Piece::Other, 1),
            (Self::Comments(1), [b'*', b'/', ..]) => (Self::Nothing, Piece::Blank, 2),
            (Self::Comments(depth), [b'*', b'/', ..]) => {
                (Self::Comments(depth - 1), Piece::Blank, 2)
            }
            (Self::Comments(depth), [b'/', b'*', ..]) => {
                (Self::Comments(depth + 1), Piece::Blank, 2)
            }
            (Self::Comments(_), _) | (_, []) => return (Piece::Blank, 1),
            (_, [b'/', b'*', ..]) => (Self::Comments(1), Piece::Blank, 2),
            (_, [b'-', b'-', ..]) => return (Piece::Blank, run(|it| it != b'\n' && it != b'\r')),
            (_, [b'e' | b'E', b'\'', ..]) => {
                (Self::Quote { mark: b'\'', has_escapes: true }, Piece::Other, 2)
            }
            (_, &[mark @ (b'\'' | b'"'), ..]) => {
                (Self::Quote { mark, has_escapes: false }, Piece::Other, 1)
            }
            (_, [b':', b':', ..]) => return (Piece::Other, 2),
            (_, &[first, ..]) if is_space(first) => return (Piece::Blank, 1),
            (_, &[first, ..]) if starts_word(first) => return (Piece::Other, run(continues_word)),
            (_, &[first, ..]) => match dollar_tag(text) {
                Some(tag) => (Self::Dollars(tag.to_vec()), Piece::Other, tag.len()),
                None => return (Piece::Mark(first), 1),
            },
        };
        *self = open;
        (piece, len)
    }
}

/// Finds statements in a text that may grow at its end.
#[derive(Debug, Default)]
struct Scanner {
    open: Open,
    parentheses: usize,
    at: usize,
    lines: usize,
    /// The offset and the line at which the pending statement begins.
    start: Option<(usize, usize)>,
    /// Of the last piece that is not blank.
    end: usize,
}

impl Scanner {
    fn next(&mut self, text: &str) -> Option<(Range<usize>, usize)> {
        while let Some(rest @ [_, ..]) = text.as_bytes().get(self.at..) {
            let (piece, len) = self.open.step(rest);
            let here = (self.at, self.lines + 1);
            self.lines += rest.iter().take(len).filter(|it| **it == b'\n').count();
            self.at += len;
            match piece {
                Piece::Blank => {
                    // A comment that never ends is a statement, so that it is reported.
                    if self.open != Open::Nothing {
                        self.start.get_or_insert(here);
                    } else if self.start.is_some_and(|(start, _)| self.end <= start) {
                        self.start = None;
                    }
                    continue;
                }
                Piece::Mark(b';') if self.parentheses == 0 => match self.start.take() {
                    Some((start, line)) => return Some((start..self.end, line)),
                    None => continue,
                },
                Piece::Mark(b'(') => self.parentheses += 1,
                Piece::Mark(b')') => self.parentheses = self.parentheses.saturating_sub(1),
                _ => {}
            }
            self.start.get_or_insert(here);
            self.end = self.at;
        }
        None
    }

    fn rest(&self, text: &str) -> Option<(Range<usize>, usize)> {
        match (self.start, &self.open) {
            (Some((start, line)), Open::Comments(_)) => Some((start..text.len(), line)),
            (start, _) => start.map(|(start, line)| (start..self.end, line)),
        }
    }
}

/// Cuts a script into statements as its lines arrive.
#[derive(Debug, Default)]
pub struct Splitter {
    text: String,
    scanner: Scanner,
    finished: VecDeque<(String, usize)>,
}

impl Splitter {
    /// Takes whole lines, each with its line end.
    pub fn push(&mut self, text: &str) {
        self.text += text;
        while let Some((range, line)) = self.scanner.next(&self.text) {
            self.finished.push_back((self.text[range].to_owned(), line));
        }
        let scanner = &mut self.scanner;
        let done = scanner.start.map_or(scanner.at, |(start, _)| start);
        if done > 0 {
            self.text.drain(..done);
            scanner.start = scanner.start.map(|(_, line)| (0, line));
            (scanner.at, scanner.end) = (scanner.at - done, scanner.end.saturating_sub(done));
        }
    }

    /// A statement without its semicolon, and the line on which it starts, from 1.
    pub fn next_statement(&mut self) -> Option<(String, usize)> {
        self.finished.pop_front()
    }

    /// Takes what no semicolon has ended.
    pub fn finish(&mut self) -> Option<(String, usize)> {
        let text = std::mem::take(&mut self.text);
        let rest = self.scanner.rest(&text);
        self.scanner = Scanner { lines: self.scanner.lines, ..Scanner::default() };
        rest.map(|(range, line)| (text[range].to_owned(), line))
    }

    /// Whether no statement or comment is under way.
    pub fn is_blank(&self) -> bool {
        self.scanner.start.is_none()
    }
}

/// The statements of a whole text.
pub fn split(text: &str) -> Vec<Range<usize>> {
    let mut scanner = Scanner::default();
    let mut found: Vec<_> = std::iter::from_fn(|| scanner.next(text)).collect();
    found.extend(scanner.rest(text));
    found.into_iter().map(|(range, _)| range).collect()
}

/// Replaces `:name`, `:'name'` and `:"name"`. One that has no value stays.
pub fn substitute(text: &str, lookup: impl Fn(&str) -> Option<String>) -> String {
    let (mut open, mut result, mut copied, mut at) = (Open::Nothing, String::new(), 0, 0);
    while let Some(rest @ [_, ..]) = text.as_bytes().get(at..) {
        let (piece, len) = open.step(rest);
        at += len;
        if let Piece::Mark(b':') = piece
            && let Some((value, len)) = variable(&text[at..], &lookup)
        {
            result.extend([&text[copied..at - 1], &value]);
            at += len;
            copied = at;
        }
    }
    result + &text[copied..]
}

/// The value of the variable that `text` begins with, and the length of what it replaces.
fn variable(text: &str, lookup: impl Fn(&str) -> Option<String>) -> Option<(String, usize)> {
    let quote = text.chars().next().filter(|it| ['\'', '"'].contains(it));
    let text = &text[usize::from(quote.is_some())..];
    let len = text.bytes().take_while(|it| continues_word(*it) && *it != b'$').count();
    if len == 0 || quote.is_some_and(|quote| !text[len..].starts_with(quote)) {
        return None;
    }
    let value = lookup(&text[..len])?;
    Some(match quote {
        None => (value, len),
        Some('"') => (format!("\"{}\"", value.replace('"', "\"\"")), len + 2),
        Some(_) => (format!("'{}'", value.replace('\'', "''")), len + 2),
    })
}

//! Scripts and statements, as a user may type them.

#![no_main]

use pgsluice_bind::{Splitter, parse, split, substitute};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let _ = (parse(text), substitute(text, |name| Some(name.repeat(2))));
    let mut splitter = Splitter::default();
    text.split_inclusive('\n').for_each(|line| splitter.push(line));
    let mut by_lines: Vec<_> = std::iter::from_fn(|| splitter.next_statement()).collect();
    by_lines.extend(splitter.finish());
    let at_once = split(text).into_iter().map(|range| &text[range]);
    assert!(at_once.eq(by_lines.iter().map(|(statement, _)| statement)));
});

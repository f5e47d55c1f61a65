//! Names as a message shows them.

use std::fmt::Display;

/// As it must be typed at a shell.
pub fn shell_word(word: impl Display) -> String {
    let word = word.to_string();
    let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || "=/._-".contains(c));
    if is_plain { word } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

/// "a, b, c", cut short if there are very many.
pub fn list_names(names: impl IntoIterator<Item = impl Display>) -> String {
    const MOST: usize = 20;
    let mut names = names.into_iter();
    let shown =
        names.by_ref().take(MOST).map(|name| name.to_string()).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

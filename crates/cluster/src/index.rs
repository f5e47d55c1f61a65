//! B-tree indexes.

pub(crate) mod tree;

/// Whether a collation orders text by its bytes. All of the built-in provider's do. The C library's
/// `C.UTF-8` does so only in some versions, which the files do not tell apart.
pub(crate) fn sorts_bytewise(provider: u8, locale: &str) -> bool {
    provider == b'b' || provider == b'c' && matches!(locale, "C" | "POSIX")
}

//! The locales of this machine's C library.

use std::cmp::Ordering;
use std::ffi::{CString, c_char, c_int};

use libc::locale_t;

unsafe extern "C" {
    fn strcoll_l(a: *const c_char, b: *const c_char, locale: locale_t) -> c_int;
    fn strxfrm_l(key: *mut c_char, text: *const c_char, room: usize, locale: locale_t) -> usize;
    fn towupper_l(character: u32, locale: locale_t) -> u32;
    fn towlower_l(character: u32, locale: locale_t) -> u32;
    fn iswalnum_l(character: u32, locale: locale_t) -> c_int;
    fn iswalpha_l(character: u32, locale: locale_t) -> c_int;
    fn iswdigit_l(character: u32, locale: locale_t) -> c_int;
    fn iswgraph_l(character: u32, locale: locale_t) -> c_int;
    fn iswlower_l(character: u32, locale: locale_t) -> c_int;
    fn iswprint_l(character: u32, locale: locale_t) -> c_int;
    fn iswpunct_l(character: u32, locale: locale_t) -> c_int;
    fn iswspace_l(character: u32, locale: locale_t) -> c_int;
    fn iswupper_l(character: u32, locale: locale_t) -> c_int;
}

/// Those that depend on the locale.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CharacterClass {
    Alnum,
    Alpha,
    Digit,
    Graph,
    Lower,
    Print,
    Punct,
    Space,
    Upper,
}

/// It holds a locale that is not null, and frees it.
pub struct HostLocale(locale_t);

// SAFETY: a locale object is not changed after it is made, and belongs to no thread.
unsafe impl Send for HostLocale {}
// SAFETY: as above.
unsafe impl Sync for HostLocale {}

impl HostLocale {
    pub(super) fn for_order(name: &str) -> Option<Self> {
        Self::load(libc::LC_COLLATE_MASK | libc::LC_CTYPE_MASK, name)
    }

    pub(super) fn for_letters(name: &str) -> Option<Self> {
        Self::load(libc::LC_CTYPE_MASK, name)
    }

    fn load(mask: c_int, name: &str) -> Option<Self> {
        // musl makes up a locale for any name. An empty name would mean the environment's, and one
        // with a slash a file.
        if cfg!(target_env = "musl") || name.is_empty() || name.contains('/') {
            return None;
        }
        let name = CString::new(name).ok()?;
        // SAFETY: the name ends with a zero, and a null base is allowed.
        let locale = unsafe { libc::newlocale(mask, name.as_ptr(), std::ptr::null_mut()) };
        (!locale.is_null()).then(|| Self(locale))
    }

    pub(super) fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        let both = [a, &[0], b, &[0]].concat();
        let (a, b) = both.split_at(a.len() + 1);
        // SAFETY: each text ends with a zero, and the locale is alive.
        unsafe { strcoll_l(a.as_ptr().cast(), b.as_ptr().cast(), self.0) }.cmp(&0)
    }

    pub(super) fn write_key(&self, text: &[u8], out: &mut Vec<u8>) {
        let (text, start) = ([text, &[0]].concat(), out.len());
        let mut room = 8 * text.len();
        loop {
            out.resize(start + room, 0);
            let key = out[start..].as_mut_ptr().cast();
            // SAFETY: `key` has `room` bytes, the text ends with a zero, and the locale is alive.
            let len = unsafe { strxfrm_l(key, text.as_ptr().cast(), room, self.0) };
            if len < room {
                return out.truncate(start + len);
            }
            room = len + 1;
        }
    }

    pub fn upper(&self, character: char) -> char {
        // SAFETY: any character may be given, and the locale is alive.
        char::from_u32(unsafe { towupper_l(character.into(), self.0) }).unwrap_or(character)
    }

    pub fn lower(&self, character: char) -> char {
        // SAFETY: any character may be given, and the locale is alive.
        char::from_u32(unsafe { towlower_l(character.into(), self.0) }).unwrap_or(character)
    }

    pub fn is(&self, class: CharacterClass, character: char) -> bool {
        let test = match class {
            CharacterClass::Alnum => iswalnum_l,
            CharacterClass::Alpha => iswalpha_l,
            CharacterClass::Digit => iswdigit_l,
            CharacterClass::Graph => iswgraph_l,
            CharacterClass::Lower => iswlower_l,
            CharacterClass::Print => iswprint_l,
            CharacterClass::Punct => iswpunct_l,
            CharacterClass::Space => iswspace_l,
            CharacterClass::Upper => iswupper_l,
        };
        // SAFETY: any character may be given, and the locale is alive.
        unsafe { test(character.into(), self.0) != 0 }
    }
}

impl Drop for HostLocale {
    fn drop(&mut self) {
        // SAFETY: it came from `newlocale`, and nothing else holds it.
        unsafe { libc::freelocale(self.0) };
    }
}

/// As PostgreSQL would record it for a collation.
#[cfg(target_env = "gnu")]
pub(super) fn version() -> String {
    // SAFETY: the function gives a static string that ends with a zero.
    unsafe { std::ffi::CStr::from_ptr(libc::gnu_get_libc_version()) }.to_string_lossy().into()
}

#[cfg(not(target_env = "gnu"))]
pub(super) fn version() -> String {
    "none".into()
}

//! The C library's conversions to UTF-8.

use std::ffi::CStr;

pub(super) struct Iconv(libc::iconv_t);

impl Iconv {
    /// None if this machine lacks it.
    pub(super) fn from(encoding: &CStr) -> Option<Self> {
        // SAFETY: both names end with a zero.
        let handle = unsafe { libc::iconv_open(c"UTF-8".as_ptr(), encoding.as_ptr()) };
        (handle as isize != -1).then(|| Self(handle))
    }

    /// None for a code that has no exact equal.
    pub(super) fn character(&mut self, code: &[u8]) -> Option<String> {
        let (mut input, mut output) = (code.to_vec(), [0u8; 16]);
        let (mut from, mut to) = (input.as_mut_ptr().cast(), output.as_mut_ptr().cast());
        let (mut unread, mut room) = (input.len(), output.len());
        // SAFETY: the handle is open, and each pointer comes with the length of its buffer.
        let inexact = unsafe { libc::iconv(self.0, &mut from, &mut unread, &mut to, &mut room) };
        String::from_utf8(output[..output.len() - room].into()).ok().filter(|_| inexact == 0)
    }
}

impl Drop for Iconv {
    fn drop(&mut self) {
        // SAFETY: it is open, and not used again.
        unsafe { libc::iconv_close(self.0) };
    }
}

//! Bytes that must have a given SHA-1.

use std::io::{self, Read};

use pgsluice_source::Input;
use sha1::{Digest, Sha1};

/// It fails in place of its end, if they do not.
pub(super) struct Checked {
    input: Input,
    hasher: Sha1,
    expected: String,
}

impl Checked {
    pub(super) fn wrap(input: Input, checksum: Option<&str>) -> Input {
        match checksum {
            Some(checksum) => {
                Box::new(Self { input, hasher: Sha1::new(), expected: checksum.into() })
            }
            None => input,
        }
    }
}

impl Read for Checked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        self.hasher.update(&buffer[..count]);
        if count == 0
            && !buffer.is_empty()
            && hex::encode(self.hasher.clone().finalize()) != self.expected
        {
            return Err(io::Error::other("it does not match its checksum"));
        }
        Ok(count)
    }
}

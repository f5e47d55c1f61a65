//! AES-256-CBC under a salted passphrase, as `openssl enc -md sha1` writes it.

use std::io::{self, Read};
use std::sync::Arc;

use aes::cipher::{Array, BlockModeDecrypt, KeyIvInit};
use pgsluice_source::Input;
use sha1::{Digest, Sha1};

pub(super) const MAGIC: &[u8] = b"Salted__";
const SALT_BYTES: usize = 8;
const BLOCK_BYTES: usize = 16;
const CHUNK_BYTES: usize = 64 << 10;

type Decryptor = cbc::Decryptor<aes::Aes256>;

#[derive(Clone)]
pub(super) struct Cipher(Arc<[u8]>);

struct Decrypted {
    cipher: Cipher,
    input: Input,
    is_raw: bool,
    decryptor: Option<Decryptor>,
    /// Up to `ready` it is to be given out. A block after that may yet turn out to be padding.
    plain: Vec<u8>,
    given: usize,
    ready: usize,
    has_ended: bool,
}

impl Cipher {
    pub(super) fn new(passphrase: &[u8]) -> Self {
        Self(passphrase.into())
    }

    /// The raw form leaves out the mark before the salt.
    pub(super) fn decrypt(&self, input: Input, is_raw: bool) -> Input {
        let (cipher, plain) = (self.clone(), Vec::new());
        Box::new(Decrypted {
            cipher,
            input,
            is_raw,
            decryptor: None,
            plain,
            given: 0,
            ready: 0,
            has_ended: false,
        })
    }

    fn start(&self, input: &mut Input, is_raw: bool) -> io::Result<Decryptor> {
        let mark = if is_raw { &[] } else { MAGIC };
        let mut header = vec![0; mark.len() + SALT_BYTES];
        input.read_exact(&mut header)?;
        let salt =
            header.strip_prefix(mark).ok_or_else(|| io::Error::other("it is not encrypted"))?;
        let (mut derived, mut digest) = (Vec::new(), Vec::new());
        while derived.len() < 48 {
            digest = Sha1::digest([&digest, &*self.0, salt].concat()).to_vec();
            derived.extend(&digest);
        }
        Ok(Decryptor::new_from_slices(&derived[..32], &derived[32..48])
            .expect("the lengths are right"))
    }
}

impl Decrypted {
    fn refill(&mut self) -> io::Result<()> {
        let decryptor = match &mut self.decryptor {
            Some(decryptor) => decryptor,
            none => none.insert(self.cipher.start(&mut self.input, self.is_raw)?),
        };
        self.plain.drain(..self.ready);
        let start = self.plain.len();
        (self.given, self.ready) = (0, 0);
        let count = (&mut self.input).take(CHUNK_BYTES as u64).read_to_end(&mut self.plain)?;
        let (blocks, rest) = Array::slice_as_chunks_mut(&mut self.plain[start..]);
        decryptor.decrypt_blocks(blocks);
        let is_whole = rest.is_empty();
        let held_back = match self.plain.last().map(|byte| usize::from(*byte)) {
            _ if count == CHUNK_BYTES => BLOCK_BYTES,
            Some(padding @ 1..=BLOCK_BYTES) if is_whole => padding,
            _ => return Err(io::Error::other("it cannot be decrypted")),
        };
        (self.ready, self.has_ended) = (self.plain.len() - held_back, count < CHUNK_BYTES);
        Ok(())
    }
}

impl Read for Decrypted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.given == self.ready && !self.has_ended {
            self.refill()?;
        }
        (&self.plain[self.given..self.ready]).read(buffer).inspect(|count| self.given += count)
    }
}

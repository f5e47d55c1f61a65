//! The hash functions of scalar types, which queries use to sample rows or to share them out.
//!
//! Each has a form with a seed and 64 bits. Without a seed it gives the low half of that.

use pgsluice_datum::prelude::*;
use pgsluice_datum::{Argument, Returned};
use pgsluice_format::read_at;

use super::Numeric;

const VECTOR_HEADER_BYTES: usize = 20;

pub(super) fn register(kernels: &mut Kernels) {
    kernels! { kernels, call;
        "hashint2" | "hashint2extended" | "hashint4" | "hashint4extended" | "hashoid" | "hashoidextended"
            | "hashxid" | "hashxidextended" | "hashcid" | "hashcidextended" | "hashdate" | "hashdateextended"
            (x: i32, hasher: Hasher) => hasher.bytes(&x.to_le_bytes());
        "hashbool" | "hashboolextended" (truth: bool, hasher: Hasher) => hasher.integer(truth.into());
        "hashint8" | "hashint8extended" | "hashxid8" | "hashxid8extended" | "pg_lsn_hash"
            | "pg_lsn_hash_extended" | "time_hash" | "time_hash_extended" | "timestamp_hash"
            | "timestamp_hash_extended" | "timestamptz_hash" | "timestamptz_hash_extended"
            (x: i64, hasher: Hasher) => hasher.integer(x);
        "timetz_hash" | "timetz_hash_extended" (stored: &[u8], hasher: Hasher) => {
            let time = read_at(stored, 0, "a time").map_err(Error::damaged)?;
            hasher.integer(time).xor(hasher.bytes(&stored[size_of::<i64>()..]).bits)
        };
        "hashfloat4" | "hashfloat4extended" | "hashfloat8" | "hashfloat8extended" (x: f64, hasher: Hasher) =>
            if x == 0.0 { hasher } else { hasher.bytes(&if x.is_nan() { f64::NAN } else { x }.to_le_bytes()) };
        "hash_numeric" | "hash_numeric_extended" (x: Numeric, hasher: Hasher) => hasher.numeric(&x);
        "hashbytea" | "hashbyteaextended" | "uuid_hash" | "uuid_hash_extended" | "hashtid" | "hashtidextended"
            (stored: &[u8], hasher: Hasher) => hasher.bytes(stored);
        "hashoidvector" | "hashoidvectorextended" (stored: &[u8], hasher: Hasher) =>
            hasher.bytes(stored.get(VECTOR_HEADER_BYTES..).unwrap_or_default());
        "hashtext" | "hashtextextended" | "hashname" | "hashnameextended" (text: &str, hasher: Hasher) =>
            hasher.text(call, text);
        "hashbpchar" | "hashbpcharextended" (text: &str, hasher: Hasher) =>
            hasher.text(call, text.trim_end_matches(' '));
    }
}

/// The seed, and then the hash.
#[derive(Clone, Copy)]
struct Hasher {
    bits: u64,
    is_wide: bool,
}

impl Hasher {
    /// Bob Jenkins's lookup3, with PostgreSQL's first state and last block.
    fn bytes(self, bytes: &[u8]) -> Self {
        let mut state = [(bytes.len() as u32).wrapping_add(0x9E37_79B9 + 3_923_095); 3];
        let seed = [(self.bits >> 32) as u32, self.bits as u32, 0];
        let (blocks, rest) = bytes.as_chunks();
        for block in (self.bits != 0).then_some(seed).into_iter().chain(blocks.iter().map(words)) {
            absorb(&mut state, block);
            for (step, bits) in [4, 6, 8, 16, 19, 4].into_iter().enumerate() {
                let [target, next, source] = [0, 1, 2].map(|offset| (step + offset) % 3);
                state[target] =
                    state[target].wrapping_sub(state[source]) ^ state[source].rotate_left(bits);
                state[source] = state[source].wrapping_add(state[next]);
            }
        }
        let [a, b, c] = words(&std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0)));
        absorb(&mut state, [a, b, c << 8]);
        for (step, bits) in [14, 11, 25, 16, 4, 14, 24].into_iter().enumerate() {
            let (target, source) = ((step + 2) % 3, (step + 1) % 3);
            state[target] =
                (state[target] ^ state[source]).wrapping_sub(state[source].rotate_left(bits));
        }
        Self { bits: u64::from(state[1]) << 32 | u64::from(state[2]), ..self }
    }

    fn xor(self, bits: u64) -> Self {
        Self { bits: self.bits ^ bits, ..self }
    }

    /// One that fits 32 bits hashes as an `integer` does.
    fn integer(self, x: i64) -> Self {
        self.bytes(&((x ^ x >> 32 ^ x >> 63) as i32).to_le_bytes())
    }

    fn numeric(self, x: &Numeric) -> Self {
        match x.finite().map(|it| it.groups()) {
            None => self,
            Some((groups, _)) if groups.is_empty() => {
                Self { bits: self.bits.wrapping_sub(1), ..self }
            }
            Some((groups, weight)) => {
                let digits: Vec<_> = groups.into_iter().flat_map(u16::to_le_bytes).collect();
                self.bytes(&digits).xor(i64::from(weight) as u64)
            }
        }
    }

    /// In the database's encoding.
    fn text(self, call: &Call<'_>, text: &str) -> Result<Self> {
        let stored = call.definitions.catalog.encoding.encode(text);
        match (call.input_collation()?.is_deterministic(), stored) {
            (true, Some(stored)) => Ok(self.bytes(&stored)),
            (true, None) => {
                Err(error!("22P05", "the text has no equivalent in the database's encoding"))
            }
            _ => Err(error!(
                "0A000",
                "hashing text under a nondeterministic collation is not supported"
            )),
        }
    }
}

fn words(block: &[u8; 12]) -> [u32; 3] {
    std::array::from_fn(|at| u32::from_le_bytes(block.as_chunks().0[at]))
}

fn absorb(state: &mut [u32; 3], block: [u32; 3]) {
    state.iter_mut().zip(block).for_each(|(sum, word)| *sum = sum.wrapping_add(word));
}

impl Argument<'_> for Hasher {
    fn read(call: &Call<'_>, seed: &Datum) -> Result<Self> {
        let seed = Option::<u64>::read(call, seed)?;
        Ok(Self { bits: seed.unwrap_or(0), is_wide: seed.is_some() })
    }
}

impl Returned for Hasher {
    fn give(self, call: &Call<'_>) -> Result<Datum> {
        if self.is_wide { self.bits.give(call) } else { (self.bits as i32).give(call) }
    }
}

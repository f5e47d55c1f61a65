//! Values of variable length, and their pointers into TOAST.

use crate::{Malformed, Oid, Reader, read_at};

const WHAT: &str = "a value of variable length";
/// The header that a value has when it is neither short nor in TOAST.
pub const HEADER_BYTES: usize = 4;
const ON_DISK_TAG: u8 = 18;
const POINTER_BYTES: usize = 18;
/// Sizes take 30 bits; the two above them name the method of compression.
pub(crate) const SIZE_MASK: u32 = 0x3FFF_FFFF;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Plain,
    /// The contents are for [`crate::compression::decompress`].
    Compressed,
    /// The contents are a [`ToastPointer`].
    External,
}

#[derive(Clone, Copy, Debug)]
pub struct Header {
    pub form: Form,
    pub header_len: usize,
    /// With the header. Known to lie within the bytes that were given.
    pub total_len: usize,
}

impl Header {
    #[inline]
    pub fn parse(bytes: &[u8]) -> Result<Self, Malformed> {
        let first: u8 = read_at(bytes, 0, WHAT)?;
        let header = if first & 1 == 0 {
            let form = if first & 2 == 0 { Form::Plain } else { Form::Compressed };
            let total_len = (read_at::<u32>(bytes, 0, WHAT)? >> 2) as usize;
            Malformed::unless(total_len >= HEADER_BYTES, "the length of a value")?;
            Self { form, header_len: HEADER_BYTES, total_len }
        } else if first != 1 {
            Self { form: Form::Plain, header_len: 1, total_len: usize::from(first >> 1) }
        } else {
            Malformed::unless(read_at::<u8>(bytes, 1, WHAT)? == ON_DISK_TAG, "a TOAST pointer")?;
            Self { form: Form::External, header_len: 2, total_len: POINTER_BYTES }
        };
        if header.total_len <= bytes.len() { Ok(header) } else { Err(Malformed::Truncated(WHAT)) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ToastPointer {
    pub raw_bytes: usize,
    /// The size of all chunks together.
    pub stored_bytes: usize,
    pub value: Oid,
    pub relation: Oid,
}

impl ToastPointer {
    pub fn parse(bytes: &[u8]) -> Result<Self, Malformed> {
        let mut reader = Reader::new(bytes, "a TOAST pointer");
        let with_header = reader.read::<u32>()? as usize;
        let stored_bytes = (reader.read::<u32>()? & SIZE_MASK) as usize;
        let is_sane = (stored_bytes + HEADER_BYTES..=SIZE_MASK as usize).contains(&with_header);
        Malformed::unless(is_sane, "a TOAST pointer")?;
        Ok(Self {
            raw_bytes: with_header - HEADER_BYTES,
            stored_bytes,
            value: reader.read()?,
            relation: reader.read()?,
        })
    }

    pub fn is_compressed(&self) -> bool {
        self.stored_bytes < self.raw_bytes
    }
}

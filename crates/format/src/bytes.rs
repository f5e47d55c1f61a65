//! Checked little-endian reads from unaligned bytes.

use crate::Malformed;

/// A value with a fixed size on disk.
pub trait Scalar: Sized {
    const SIZE: usize;

    /// Reads from the start of `bytes`, if there are enough.
    fn read(bytes: &[u8]) -> Option<Self>;
}

macro_rules! scalars {
    ($($number:ty),*) => {$(
        impl Scalar for $number {
            const SIZE: usize = size_of::<Self>();

            #[inline]
            fn read(bytes: &[u8]) -> Option<Self> {
                bytes.first_chunk().copied().map(Self::from_le_bytes)
            }
        }
    )*};
}

scalars!(u8, u16, u32, u64, i8, i16, i32, i64, f32, f64);

impl Scalar for bool {
    const SIZE: usize = 1;

    #[inline]
    fn read(bytes: &[u8]) -> Option<Self> {
        bytes.first().map(|byte| *byte != 0)
    }
}

impl<const N: usize> Scalar for [u8; N] {
    const SIZE: usize = N;

    #[inline]
    fn read(bytes: &[u8]) -> Option<Self> {
        bytes.first_chunk().copied()
    }
}

#[inline]
pub fn read_at<T: Scalar>(bytes: &[u8], offset: usize, what: &'static str) -> Result<T, Malformed> {
    bytes.get(offset..).and_then(T::read).ok_or(Malformed::Truncated(what))
}

/// Reads one thing after another from a structure that has a name.
#[derive(Clone, Copy, Debug)]
pub struct Reader<'a> {
    bytes: &'a [u8],
    position: usize,
    what: &'static str,
}

impl<'a> Reader<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8], what: &'static str) -> Self {
        Self { bytes, position: 0, what }
    }

    #[inline]
    pub fn read<T: Scalar>(&mut self) -> Result<T, Malformed> {
        let value = read_at(self.bytes, self.position, self.what)?;
        self.position += T::SIZE;
        Ok(value)
    }

    /// Reads the next member of a C struct, passing the padding before it.
    #[inline]
    pub fn member<T: Scalar>(&mut self) -> Result<T, Malformed> {
        self.align(align_of::<T>());
        self.read()
    }

    #[inline]
    pub fn take(&mut self, len: usize) -> Result<&'a [u8], Malformed> {
        let taken = self.rest().get(..len).ok_or(Malformed::Truncated(self.what))?;
        self.position += len;
        Ok(taken)
    }

    #[inline]
    pub fn align(&mut self, alignment: usize) {
        self.position = self.position.next_multiple_of(alignment);
    }

    #[inline]
    pub fn position(&self) -> usize {
        self.position
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.bytes.get(self.position..).unwrap_or_default()
    }
}

//! The ways in which bytes can fail to be what they should.

/// Says what is wrong. The caller adds where: the relation, the file, the block or the LSN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Malformed {
    #[error("the checksum is {stored} but the contents give {computed}")]
    Checksum { stored: u32, computed: u32 },
    /// The bytes end inside the named thing.
    #[error("{0} is cut short")]
    Truncated(&'static str),
    /// The named thing has a value that PostgreSQL never writes.
    #[error("{0} is invalid")]
    Invalid(&'static str),
}

impl Malformed {
    #[inline]
    pub fn unless(is_valid: bool, what: &'static str) -> Result<(), Self> {
        if is_valid { Ok(()) } else { Err(Self::Invalid(what)) }
    }

    pub(crate) fn check_crc(stored: u32, computed: u32) -> Result<(), Self> {
        if stored == computed { Ok(()) } else { Err(Self::Checksum { stored, computed }) }
    }
}

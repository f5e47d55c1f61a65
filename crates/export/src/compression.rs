//! How an export is compressed.

use std::fmt;
use std::io::Write;

use pgsluice_base::{Error, Result, remedy};

use crate::Format;

/// A way to compress. Parquet compresses its columns so, and other formats the whole output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Compression {
    /// None at all.
    None,
    /// For Parquet only, and its default.
    Snappy,
    /// For all formats but Parquet.
    Gzip,
    /// For all formats.
    Zstd,
}

impl Compression {
    /// Every way.
    pub const ALL: &[Self] = &[Self::None, Self::Snappy, Self::Gzip, Self::Zstd];

    /// Fails unless it is for this format.
    pub fn check(self, format: Format) -> Result<()> {
        match (format, self) {
            (Format::Parquet, Self::Gzip) => {
                Err(Error::unsupported("Parquet's columns cannot be compressed with gzip")
                    .with_hint(remedy!["give ", (Compression, "zstd"), ", snappy or none"]))
            }
            (_, Self::Snappy) if format != Format::Parquet => {
                Err(Error::invalid(format_args!("snappy is for parquet, not {format}"))
                    .with_hint(remedy!["give ", (Compression, "zstd"), " or gzip"]))
            }
            _ => Ok(()),
        }
    }

    /// What ends the name of a file that is compressed as a whole.
    pub(crate) fn suffix(self) -> &'static str {
        match self {
            Self::Gzip => ".gz",
            Self::Zstd => ".zst",
            Self::None | Self::Snappy => "",
        }
    }

    /// Has `write` fill one compressed stream.
    pub(crate) fn around<T>(
        self,
        out: &mut (dyn Write + Send),
        write: impl FnOnce(&mut (dyn Write + Send)) -> Result<T>,
    ) -> Result<T> {
        match self {
            Self::None | Self::Snappy => write(out),
            Self::Gzip => {
                let mut encoder =
                    flate2::write::GzEncoder::new(out, flate2::Compression::default());
                let written = write(&mut encoder)?;
                encoder.finish().map(|_| written).map_err(Error::writing_output)
            }
            Self::Zstd => {
                let mut encoder = zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL)
                    .map_err(Error::writing_output)?;
                encoder.include_checksum(true).map_err(Error::writing_output)?;
                let written = write(&mut encoder)?;
                encoder.finish().map(|_| written).map_err(Error::writing_output)
            }
        }
    }
}

impl fmt::Display for Compression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["none", "snappy", "gzip", "zstd"][*self as usize])
    }
}

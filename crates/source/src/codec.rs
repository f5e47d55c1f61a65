//! Compressed files, known by their first bytes.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::Arc;

use pgsluice_io::File;

use crate::Progress;
use crate::section::FileReader;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Codec {
    Gzip,
    Lz4,
    Zstd,
}

pub(crate) const EXTENSIONS: [&str; 4] = [".gz", ".lz4", ".zst", ".zstd"];

/// The window of `zstd --long=31`.
const MAX_ZSTD_WINDOW_LOG: u32 = 31;

impl Codec {
    pub(crate) fn of(file: &Arc<dyn File>) -> io::Result<Option<Self>> {
        let mut start = Vec::new();
        FileReader { file: file.clone(), position: 0 }.take(4).read_to_end(&mut start)?;
        Ok(match start[..] {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            [0x04, 0x22, 0x4d, 0x18] => Some(Self::Lz4),
            [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => Some(Self::Zstd),
            _ => None,
        })
    }

    /// `progress` advances by the compressed bytes.
    pub(crate) fn unpack(
        self,
        file: &Arc<dyn File>,
        progress: Progress,
    ) -> io::Result<Box<dyn Read + Send>> {
        let input = BufReader::with_capacity(
            128 << 10,
            Watched(FileReader { file: file.clone(), position: 0 }, progress),
        );
        Ok(match self {
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
            Self::Lz4 => Box::new(Lz4Frames(lz4_flex::frame::FrameDecoder::new(input))),
            Self::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(input)?;
                decoder.window_log_max(MAX_ZSTD_WINDOW_LOG)?;
                Box::new(decoder)
            }
        })
    }
}

struct Watched(FileReader, Progress);

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1.check().map_err(io::Error::other)?;
        self.0.read(buffer).inspect(|count| self.1.advance(*count as u64))
    }
}

/// The library ends with each frame, and a file may hold several.
struct Lz4Frames<R: BufRead>(lz4_flex::frame::FrameDecoder<R>);

impl<R: BufRead> Read for Lz4Frames<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.0.read(buffer)?;
            if count > 0 || buffer.is_empty() || self.0.get_mut().fill_buf()?.is_empty() {
                return Ok(count);
            }
        }
    }
}

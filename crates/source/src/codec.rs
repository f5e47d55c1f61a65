//! Compressed files, known by their first bytes.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::Arc;

use pgsluice_base::{Error, Progress, ProgressInternals};
use pgsluice_io::File;

use crate::section::FileReader;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Codec {
    Bzip2,
    Gzip,
    Lz4,
    Xz,
    Zstd,
}

const EXTENSIONS: [&str; 6] = [".bz2", ".gz", ".lz4", ".xz", ".zst", ".zstd"];

/// The window of `zstd --long=31`.
const MAX_WINDOW_LOG: u32 = 31;

type Input = BufReader<Watched>;

pub(crate) fn without_extension(name: &str) -> &str {
    EXTENSIONS.iter().find_map(|extension| name.strip_suffix(extension)).unwrap_or(name)
}

/// Whether the bytes are at fault, and not the system or the one who asked.
pub(crate) fn is_damage(error: &io::Error) -> bool {
    error.raw_os_error().is_none() && !error.get_ref().is_some_and(|inner| inner.is::<Error>())
}

impl Codec {
    pub(crate) fn of(file: &Arc<dyn File>) -> io::Result<Option<Self>> {
        let mut start = Vec::new();
        FileReader::new(file.clone()).take(6).read_to_end(&mut start)?;
        Ok(match start[..] {
            // A tar file starts with a name, which may start like this but hardly goes on like it.
            [b'B', b'Z', b'h', b'1'..=b'9', 0x31, 0x41] => Some(Self::Bzip2),
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            [0x04, 0x22, 0x4d, 0x18, ..] => Some(Self::Lz4),
            [0xfd, b'7', b'z', b'X', b'Z', 0] => Some(Self::Xz),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            _ => None,
        })
    }

    /// `progress` advances by the compressed bytes.
    pub(crate) fn unpack(
        self,
        file: &Arc<dyn File>,
        progress: Progress,
    ) -> io::Result<Box<dyn Read + Send>> {
        let input =
            BufReader::with_capacity(128 << 10, Watched(FileReader::new(file.clone()), progress));
        Ok(Box::new(Streams { codec: self, current: Some(Stream::new(self, input)?) }))
    }
}

struct Watched(FileReader, Progress);

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1.check().map_err(io::Error::other)?;
        self.0.read(buffer).inspect(|count| self.1.advance(*count as u64))
    }
}

/// One compressed stream, which reads no further than its own end.
enum Stream {
    Bzip2(bzip2::bufread::BzDecoder<Input>),
    Gzip(flate2::bufread::GzDecoder<Input>),
    Lz4(lz4_flex::frame::FrameDecoder<Input>),
    Xz(liblzma::bufread::XzDecoder<Input>),
    Zstd(zstd::Decoder<'static, Input>),
}

impl Stream {
    fn new(codec: Codec, input: Input) -> io::Result<Self> {
        Ok(match codec {
            Codec::Bzip2 => Self::Bzip2(bzip2::bufread::BzDecoder::new(input)),
            Codec::Gzip => Self::Gzip(flate2::bufread::GzDecoder::new(input)),
            Codec::Lz4 => Self::Lz4(lz4_flex::frame::FrameDecoder::new(input)),
            Codec::Xz => {
                let state = liblzma::stream::Stream::new_stream_decoder(1 << MAX_WINDOW_LOG, 0)?;
                Self::Xz(liblzma::bufread::XzDecoder::new_stream(input, state))
            }
            Codec::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(input)?.single_frame();
                decoder.window_log_max(MAX_WINDOW_LOG)?;
                Self::Zstd(decoder)
            }
        })
    }

    fn output(&mut self) -> &mut dyn Read {
        match self {
            Self::Bzip2(decoder) => decoder,
            Self::Gzip(decoder) => decoder,
            Self::Lz4(decoder) => decoder,
            Self::Xz(decoder) => decoder,
            Self::Zstd(decoder) => decoder,
        }
    }

    fn into_input(self) -> Input {
        match self {
            Self::Bzip2(decoder) => decoder.into_inner(),
            Self::Gzip(decoder) => decoder.into_inner(),
            Self::Lz4(decoder) => decoder.into_inner(),
            Self::Xz(decoder) => decoder.into_inner(),
            Self::Zstd(decoder) => decoder.finish(),
        }
    }
}

/// Parallel compressors write many streams, and a tar program that writes to a pipe or a tape pads
/// the last with zeros.
struct Streams {
    codec: Codec,
    current: Option<Stream>,
}

impl Read for Streams {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(stream) = &mut self.current {
            let count = stream.output().read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            let mut input = self.current.take().expect("it was just read").into_input();
            if skip_zeros(&mut input)? {
                self.current = Some(Stream::new(self.codec, input)?);
            }
        }
        Ok(0)
    }
}

/// Returns whether anything follows them.
pub(crate) fn skip_zeros(input: &mut impl BufRead) -> io::Result<bool> {
    loop {
        let bytes = input.fill_buf()?;
        let (len, zeros) = (bytes.len(), bytes.iter().take_while(|byte| **byte == 0).count());
        input.consume(zeros);
        if zeros < len || len == 0 {
            return Ok(len > 0);
        }
    }
}

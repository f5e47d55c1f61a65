//! Compressed files, known by their first bytes.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use pgsluice_base::{Error, Progress, ProgressInternals};
use pgsluice_io::File;

use crate::FileReader;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codec {
    Brotli,
    Bzip2,
    Gzip,
    Lz4,
    Lzma,
    Snappy,
    Xz,
    Zlib,
    Zstd,
}

const BUFFER_BYTES: usize = 128 << 10;

/// The window of `zstd --long=31`.
const MAX_WINDOW_LOG: u32 = 31;

type Input = BufReader<crate::Input>;

pub(crate) fn without_extension(name: &str) -> &str {
    let split = name.rsplit_once('.').filter(|(_, extension)| Codec::named(extension).is_some());
    split.map_or(name, |(stem, _)| stem)
}

/// Whether the bytes are at fault, and not the system or the one who asked.
pub fn is_damage(error: &io::Error) -> bool {
    error.raw_os_error().is_none() && !error.get_ref().is_some_and(|inner| inner.is::<Error>())
}

/// A failure to unpack or decode the file of this name.
pub fn damaged(name: &str, error: &io::Error) -> Error {
    if !is_damage(error) {
        return Error::reading(Path::new(name), error);
    }
    Error::damaged(format_args!("{name} is cut off or damaged: {error}"))
}

impl Codec {
    /// By the extension that it gives a file.
    pub fn named(extension: &str) -> Option<Self> {
        Some(match extension {
            "br" => Self::Brotli,
            "bz2" => Self::Bzip2,
            "gz" => Self::Gzip,
            "lz4" => Self::Lz4,
            "lzma" => Self::Lzma,
            "snappy" => Self::Snappy,
            "xz" => Self::Xz,
            "zst" | "zstd" => Self::Zstd,
            _ => return None,
        })
    }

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
            [0xff, 6, 0, 0, b's', b'N'] => Some(Self::Snappy),
            // These two have no mark of their own.
            _ if file.name().ends_with(".br") => Some(Self::Brotli),
            _ if file.name().ends_with(".lzma") => Some(Self::Lzma),
            _ => None,
        })
    }

    /// `progress` advances by the compressed bytes.
    pub(crate) fn unpack(
        self,
        file: &Arc<dyn File>,
        progress: Progress,
    ) -> io::Result<Box<dyn Read + Send>> {
        self.decode(Box::new(Watched(FileReader::new(file.clone()), progress)))
    }

    pub fn decode(self, input: crate::Input) -> io::Result<crate::Input> {
        let input = BufReader::with_capacity(BUFFER_BYTES, input);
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
    /// No other stream can follow it.
    Last(crate::Input),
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
            Codec::Brotli => {
                Self::Last(Box::new(brotli_decompressor::Decompressor::new(input, BUFFER_BYTES)))
            }
            Codec::Lzma => {
                let state = liblzma::stream::Stream::new_lzma_decoder(1 << MAX_WINDOW_LOG)?;
                Self::Last(Box::new(liblzma::bufread::XzDecoder::new_stream(input, state)))
            }
            Codec::Snappy => Self::Last(Box::new(snap::read::FrameDecoder::new(input))),
            Codec::Zlib => Self::Last(Box::new(flate2::bufread::ZlibDecoder::new(input))),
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
            Self::Last(decoder) => decoder,
        }
    }

    fn into_input(self) -> Option<Input> {
        Some(match self {
            Self::Bzip2(decoder) => decoder.into_inner(),
            Self::Gzip(decoder) => decoder.into_inner(),
            Self::Lz4(decoder) => decoder.into_inner(),
            Self::Xz(decoder) => decoder.into_inner(),
            Self::Zstd(decoder) => decoder.finish(),
            Self::Last(_) => return None,
        })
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
            if let Some(mut input) = self.current.take().and_then(Stream::into_input)
                && skip_zeros(&mut input)?
            {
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

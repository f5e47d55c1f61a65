//! What kind of file an export writes: by its options, else by the name of its output.

use std::fmt;
use std::path::Path;

use pgsluice_base::{Error, Result, Setting, remedy};

use crate::{Compression, Format};

/// Extensions that promise a compression or an archive that we do not write.
const OTHER_PACKINGS: [&str; 10] =
    ["7z", "br", "bz2", "lz4", "lzma", "snappy", "tar", "tgz", "xz", "zip"];

#[derive(Clone, Copy)]
pub(crate) struct FileType {
    pub(crate) format: Format,
    /// Of the whole file.
    pub(crate) compression: Compression,
}

/// What the end of a name says, as in `.csv.gz`.
#[derive(Default)]
struct Extensions {
    /// In lower case, and without that of the compression.
    last: Option<String>,
    compression: Option<Compression>,
}

impl Extensions {
    fn of(path: &Path) -> Self {
        let last = |path: &Path| Some(path.extension()?.to_string_lossy().to_ascii_lowercase());
        let compression = match last(path).as_deref() {
            Some("gz" | "gzip") => Compression::Gzip,
            Some("zst" | "zstd") => Compression::Zstd,
            _ => return Self { last: last(path), compression: None },
        };
        Self { last: last(&path.with_extension("")), compression: Some(compression) }
    }

    fn format(&self) -> Option<Format> {
        Format::of_extension(self.last.as_deref()?)
    }
}

impl FileType {
    pub(crate) fn new(
        format: Option<Format>,
        compression: Option<Compression>,
        path: Option<&Path>,
    ) -> Result<Self> {
        let named = path.map(Extensions::of).unwrap_or_default();
        let format = format.or(named.format()).unwrap_or_default();
        compression.map_or(Ok(()), |it| it.check(format))?;
        let compression = match (format, compression, named.compression) {
            (Format::Parquet, _, named) => named,
            (_, Some(asked), Some(named)) if asked != named => {
                return Err(Error::invalid(format_args!(
                    "the name of the output says {named}, and {} says {asked}",
                    Setting::Compression
                ))
                .with_hint(remedy![
                    "leave out ",
                    Compression,
                    ", or change the name"
                ]));
            }
            (_, asked, named) => asked.or(named),
        };
        Ok(Self { format, compression: compression.unwrap_or(Compression::None) })
    }

    /// Whether a file of this name could come from an export.
    pub(crate) fn is_known(name: &Path) -> bool {
        Extensions::of(name).format().is_some()
    }

    /// Warns if the name promises something else than the output will hold.
    pub(crate) fn compare_with_name(self, path: &Path, is_format_given: bool) {
        let named = Extensions::of(path);
        let extension = named.last.as_deref().unwrap_or_default();
        let unknown = |advice: &str| format!("the extension .{extension} is not known; {advice}");
        let complaint = match named.format() {
            Some(format) if format != self.format => format!("its extension means {format}"),
            None if OTHER_PACKINGS.contains(&extension) => unknown("only .gz and .zst compress"),
            None if !extension.is_empty() && !is_format_given => unknown(&format!(
                "{} {}",
                Setting::Format,
                match extension {
                    "json" => "jsonl writes a JSON object on each line",
                    "tsv" | "tab" => "copy writes tabs between the values",
                    _ => "chooses the format",
                }
            )),
            _ if named.compression.is_none() && self.compression != Compression::None => {
                format!("its name does not end in {}", self.compression.suffix())
            }
            _ => return,
        };
        tracing::warn!("{} gets {self}, though {complaint}", path.display());
    }
}

impl fmt::Display for FileType {
    /// As the extension of its files.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.format, self.compression.suffix())
    }
}

//! The geometric types, all of which are lists of `float8`.

use pgsluice_format::{Malformed, Reader, read_at};

use super::float;

const WHAT: &str = "a geometric value";
const POINT_BYTES: usize = 16;

type Result = std::result::Result<(), Malformed>;

fn floats(bytes: &[u8]) -> impl Iterator<Item = f64> {
    bytes.as_chunks().0.iter().copied().map(f64::from_le_bytes)
}

pub(super) fn points(
    bytes: &[u8],
    count: u32,
    [open, close]: [&str; 2],
    out: &mut Vec<u8>,
) -> Result {
    out.extend_from_slice(open.as_bytes());
    for (index, point) in
        Reader::new(bytes, WHAT).take(count as usize * POINT_BYTES)?.chunks(POINT_BYTES).enumerate()
    {
        out.extend((index > 0).then_some(b','));
        float::list(floats(point), ["(", ")"], out);
    }
    out.extend_from_slice(close.as_bytes());
    Ok(())
}

pub(super) fn line(bytes: &[u8], out: &mut Vec<u8>) -> Result {
    float::list(floats(Reader::new(bytes, WHAT).take(3 * 8)?), ["{", "}"], out);
    Ok(())
}

pub(super) fn path(bytes: &[u8], out: &mut Vec<u8>) -> Result {
    let mut reader = Reader::new(bytes, WHAT);
    let (count, is_closed, _padding): (u32, u32, u32) =
        (reader.read()?, reader.read()?, reader.read()?);
    points(reader.rest(), count, if is_closed != 0 { ["(", ")"] } else { ["[", "]"] }, out)
}

pub(super) fn polygon(bytes: &[u8], out: &mut Vec<u8>) -> Result {
    let mut reader = Reader::new(bytes, WHAT);
    let count = reader.read()?;
    let _bounding_box = reader.take(2 * POINT_BYTES)?;
    points(reader.rest(), count, ["(", ")"], out)
}

pub(super) fn circle(bytes: &[u8], out: &mut Vec<u8>) -> Result {
    points(bytes, 1, ["<", ","], out)?;
    float::write(read_at::<f64>(bytes, POINT_BYTES, WHAT)?, out);
    out.push(b'>');
    Ok(())
}

//! PostGIS's `geometry` and `geography`, as extended well-known binary in hexadecimal.
//!
//! A stored one has three bytes of SRID and one of flags, perhaps more flags and a bounding box, and then
//! the shape: its kind, a count, and that many points, rings or shapes.

use pgsluice_format::{Malformed, Reader};

use super::binary::hex;

type Result<T = ()> = std::result::Result<T, Malformed>;

const WHAT: &str = "a geometry";
const MAX_DEPTH: usize = 200;

const HAS_Z: u8 = 0x01;
const HAS_M: u8 = 0x02;
const HAS_BOX: u8 = 0x04;
const IS_GEODETIC: u8 = 0x08;
/// In the form from before PostGIS 3, the lower bit means something else.
const HAS_MORE_FLAGS: u8 = 0x50;

const POINT: u32 = 1;
const LINE: u32 = 2;
const POLYGON: u32 = 3;
const ARC: u32 = 8;
const POLYHEDRAL_SURFACE: u32 = 13;
const TRIANGLE: u32 = 14;
const TIN: u32 = 15;

const LITTLE_ENDIAN: u8 = 1;
const WKB_Z: u32 = 1 << 31;
const WKB_M: u32 = 1 << 30;
const WKB_SRID: u32 = 1 << 29;

pub(super) fn write(bytes: &[u8], out: &mut Vec<u8>) -> Result {
    let mut stored = Reader::new(bytes, WHAT);
    let [high, middle, low, flags] = stored.read()?;
    let has = |bits: u8| flags & bits == bits;
    let dimensions = 2 + usize::from(has(HAS_Z)) + usize::from(has(HAS_M));
    let box_bytes = 8 * if has(IS_GEODETIC) { 3 } else { dimensions };
    stored.take(8 * usize::from(has(HAS_MORE_FLAGS)) + box_bytes * usize::from(has(HAS_BOX)))?;
    let marks = WKB_Z * u32::from(has(HAS_Z)) + WKB_M * u32::from(has(HAS_M));
    let mut shapes = Shapes { stored, dimensions, marks, out };
    shapes.write(i32::from_be_bytes([0, high, middle, low]) << 11 >> 11, 0)
}

struct Shapes<'a> {
    stored: Reader<'a>,
    dimensions: usize,
    marks: u32,
    out: &'a mut Vec<u8>,
}

impl Shapes<'_> {
    fn number(&mut self, number: u32) {
        hex(&number.to_le_bytes(), self.out);
    }

    fn points(&mut self, count: u32) -> Result {
        self.stored.take(count as usize * self.dimensions * 8).map(|points| hex(points, self.out))
    }

    fn counted_points(&mut self, count: u32) -> Result {
        self.number(count);
        self.points(count)
    }

    fn write(&mut self, srid: i32, depth: usize) -> Result {
        let (kind, count): (u32, u32) = (self.stored.read()?, self.stored.read()?);
        Malformed::unless((POINT..=TIN).contains(&kind) && depth < MAX_DEPTH, WHAT)?;
        let code = match kind {
            POLYHEDRAL_SURFACE => 15,
            TIN => 16,
            TRIANGLE => 17,
            same => same,
        };
        hex(&[LITTLE_ENDIAN], self.out);
        self.number(code | self.marks | if srid == 0 { 0 } else { WKB_SRID });
        if srid != 0 {
            self.number(srid as u32);
        }
        match kind {
            POINT if count == 0 => {
                (0..self.dimensions).for_each(|_| hex(&f64::NAN.to_le_bytes(), self.out))
            }
            POINT => self.points(1)?,
            LINE | ARC => self.counted_points(count)?,
            TRIANGLE if count > 0 => {
                self.number(1);
                self.counted_points(count)?;
            }
            POLYGON => {
                self.number(count);
                // The rings' sizes come first, padded to an even count.
                let sizes =
                    self.stored.take((count as usize).next_multiple_of(2) * 4)?.as_chunks().0;
                sizes[..count as usize]
                    .iter()
                    .try_for_each(|size| self.counted_points(u32::from_le_bytes(*size)))?;
            }
            _ => {
                self.number(count);
                (0..count).try_for_each(|_| self.write(0, depth + 1))?;
            }
        }
        Ok(())
    }
}

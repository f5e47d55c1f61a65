//! PostGIS's `geometry` and `geography`, as well-known binary.
//!
//! A stored one has three bytes of SRID and one of flags, perhaps more flags and a bounding box, and then
//! the shape: its kind, a count, and that many points, rings or shapes.

use pgsluice_format::{Malformed, Reader};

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

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// PostGIS's own, which has the SRID.
    Extended,
    Iso,
}

/// Zero is none.
pub fn srid(bytes: &[u8]) -> Result<i32> {
    let [high, middle, low] = Reader::new(bytes, WHAT).read()?;
    Ok(i32::from_be_bytes([0, high, middle, low]) << 11 >> 11)
}

pub fn write(bytes: &[u8], dialect: Dialect, out: &mut Vec<u8>) -> Result {
    let mut stored = Reader::new(bytes, WHAT);
    let [_, _, _, flags] = stored.read()?;
    let has = |bits: u8| flags & bits == bits;
    let dimensions = 2 + usize::from(has(HAS_Z)) + usize::from(has(HAS_M));
    let box_bytes = 8 * if has(IS_GEODETIC) { 3 } else { dimensions };
    stored.take(8 * usize::from(has(HAS_MORE_FLAGS)) + box_bytes * usize::from(has(HAS_BOX)))?;
    let (srid, [z, m]) = match dialect {
        Dialect::Extended => (srid(bytes)?, [WKB_Z, WKB_M]),
        Dialect::Iso => (0, [1000, 2000]),
    };
    let marks = z * u32::from(has(HAS_Z)) + m * u32::from(has(HAS_M));
    Shapes { stored, dimensions, marks, out }.write(srid, 0)
}

struct Shapes<'a> {
    stored: Reader<'a>,
    dimensions: usize,
    marks: u32,
    out: &'a mut Vec<u8>,
}

impl Shapes<'_> {
    fn number(&mut self, number: u32) {
        self.out.extend(number.to_le_bytes());
    }

    fn points(&mut self, count: u32) -> Result {
        self.stored.take(count as usize * self.dimensions * 8).map(|points| self.out.extend(points))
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
        self.out.push(LITTLE_ENDIAN);
        self.number(code + self.marks + if srid == 0 { 0 } else { WKB_SRID });
        if srid != 0 {
            self.number(srid as u32);
        }
        match kind {
            POINT if count == 0 => {
                (0..self.dimensions).for_each(|_| self.out.extend(f64::NAN.to_le_bytes()))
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

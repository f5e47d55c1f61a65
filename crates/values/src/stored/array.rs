//! Arrays: dimensions, lower bounds, a null bitmap if there are nulls, then the elements.

use std::borrow::Cow;

use pgsluice_format::tuple::{Fields, Storage};
use pgsluice_format::varlena::HEADER_BYTES;
use pgsluice_format::{MAX_ALIGN, Malformed, Oid, Reader};

use super::{Result, inner_value};

const WHAT: &str = "an array";
const MAX_DIMENSIONS: usize = 6;

pub struct Array<'a> {
    dimension_count: usize,
    lengths: [u32; MAX_DIMENSIONS],
    lower_bounds: [i32; MAX_DIMENSIONS],
    elements: Fields<'a>,
}

impl<'a> Array<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let mut reader = Reader::new(bytes, WHAT);
        let dimension_count = reader.read::<u32>()? as usize;
        let (data_offset, _element_type): (u32, Oid) = (reader.read()?, reader.read()?);
        Malformed::unless(dimension_count <= MAX_DIMENSIONS, WHAT)?;
        let (mut lengths, mut lower_bounds) = ([0; MAX_DIMENSIONS], [0; MAX_DIMENSIONS]);
        let mut count = usize::from(dimension_count > 0);
        for length in &mut lengths[..dimension_count] {
            *length = reader.read()?;
            count = count.saturating_mul(*length as usize);
        }
        for bound in &mut lower_bounds[..dimension_count] {
            *bound = reader.read()?;
        }
        let null_bitmap = reader.take(if data_offset == 0 { 0 } else { count.div_ceil(8) })?;
        // Offsets count the varlena header.
        let data_start = (reader.position() + HEADER_BYTES).next_multiple_of(MAX_ALIGN);
        Malformed::unless(data_offset == 0 || data_offset as usize == data_start, WHAT)?;
        let data = bytes.get(data_start - HEADER_BYTES..).unwrap_or_default();
        Malformed::unless(count <= data.len() + 8 * null_bitmap.len(), WHAT)?;
        let dimension_count = if count == 0 { 0 } else { dimension_count };
        Ok(Self {
            dimension_count,
            lengths,
            lower_bounds,
            elements: Fields { null_bitmap, count, data },
        })
    }

    /// One for each dimension, and none if the array is empty.
    pub fn lengths(&self) -> &[u32] {
        &self.lengths[..self.dimension_count]
    }

    pub fn lower_bounds(&self) -> &[i32] {
        &self.lower_bounds[..self.dimension_count]
    }

    /// The last dimension runs fastest.
    pub fn elements(
        &self,
        storage: Storage,
    ) -> impl Iterator<Item = Result<Option<Cow<'a, [u8]>>>> + use<'a> {
        let (elements, mut offset) = (self.elements, 0);
        (0..elements.count).map(move |index| {
            if elements.is_null(index) {
                return Ok(None);
            }
            offset = storage.align(offset);
            inner_value(storage, elements.data, &mut offset).map(Some)
        })
    }
}

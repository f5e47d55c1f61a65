//! Finds the wanted values in a tuple, and brings them to their plain form.

use pgsluice_base::{Error, ErrorInternals, Result};
use pgsluice_format::tuple::{Fields, Length, Storage};
use pgsluice_format::varlena::{Form, ToastPointer};
use pgsluice_format::{Malformed, compression};

use super::attribute::StoredAttribute;
use super::toast::ToastReader;

/// Room for more than this is given back after the row that needed it.
const KEPT_SCRATCH_BYTES: usize = 1 << 20;

/// Where a value of the current row is.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    Null,
    Tuple { start: u32, end: u32 },
    Scratch { start: usize, end: usize },
}

struct Step {
    storage: Storage,
    is_wanted: bool,
    /// The value where the tuple is older than the column.
    missing: Place,
}

pub(crate) struct Decoder {
    /// One for each attribute up to the last that is wanted.
    steps: Vec<Step>,
    attribute_count: usize,
    /// For each wanted column, its step.
    pub(crate) outputs: Vec<usize>,
    pub(crate) places: Vec<Place>,
    /// The missing values, then those of the current row that had to be fetched or decompressed.
    pub(crate) scratch: Vec<u8>,
    missing_bytes: usize,
    /// If present, a value that cannot be fetched goes here, with its step, and is null.
    pub(crate) lost: Option<Vec<(usize, Error)>>,
}

impl Decoder {
    pub(crate) fn new(attributes: &[StoredAttribute], outputs: Vec<usize>) -> Self {
        let mut scratch = Vec::new();
        let mut step = |attribute: &StoredAttribute| {
            let missing = attribute.missing.as_ref().map_or(Place::Null, |value| {
                scratch.extend_from_slice(value);
                Place::Scratch { start: scratch.len() - value.len(), end: scratch.len() }
            });
            Step { storage: attribute.storage, is_wanted: false, missing }
        };
        let step_count = outputs.iter().max().map_or(0, |last| last + 1);
        let mut steps: Vec<_> = attributes[..step_count].iter().map(&mut step).collect();
        outputs.iter().for_each(|output| steps[*output].is_wanted = true);
        Self {
            steps,
            attribute_count: attributes.len(),
            outputs,
            places: vec![Place::Null; step_count],
            missing_bytes: scratch.len(),
            scratch,
            lost: None,
        }
    }

    pub(crate) fn may_need_toast(&self) -> bool {
        self.steps.iter().any(|step| step.is_wanted && step.storage.length == Length::Varlena)
    }

    #[inline]
    pub(crate) fn forget_row(&mut self) {
        if self.scratch.len() > self.missing_bytes {
            self.scratch.truncate(self.missing_bytes);
            self.scratch.shrink_to(KEPT_SCRATCH_BYTES);
        }
    }

    #[inline(always)]
    pub(crate) fn decode(
        &mut self,
        fields: Fields<'_>,
        mut toast: Option<&mut ToastReader>,
    ) -> Result<()> {
        if fields.count > self.attribute_count {
            return Err(Error::damaged("it has more columns than its table"));
        }
        self.forget_row();
        let mut offset = 0;
        for (index, (step, place)) in self.steps.iter().zip(&mut self.places).enumerate() {
            *place = if index >= fields.count {
                step.missing
            } else if fields.is_null(index) {
                Place::Null
            } else {
                match step.storage.locate(fields.data, &mut offset).map_err(Error::damaged)? {
                    (form @ (Form::Compressed | Form::External), range) if step.is_wanted => {
                        match (
                            expand(
                                form,
                                &fields.data[range],
                                toast.as_deref_mut(),
                                &mut self.scratch,
                            ),
                            &mut self.lost,
                        ) {
                            (Err(error), Some(lost)) => {
                                lost.push((index, error));
                                Place::Null
                            }
                            (place, _) => place?,
                        }
                    }
                    (_, range) => Place::Tuple { start: range.start as u32, end: range.end as u32 },
                }
            };
        }
        Ok(())
    }

    /// Visits the wanted values that are in TOAST, in the order in which `decode` will fetch them.
    pub(crate) fn toast_pointers(
        &self,
        fields: Fields<'_>,
        mut visit: impl FnMut(ToastPointer),
    ) -> Result<(), Malformed> {
        let mut offset = 0;
        for (_, step) in self
            .steps
            .iter()
            .enumerate()
            .take(fields.count)
            .filter(|(index, _)| !fields.is_null(*index))
        {
            if let (Form::External, range) = step.storage.locate(fields.data, &mut offset)?
                && step.is_wanted
            {
                visit(ToastPointer::parse(&fields.data[range])?);
            }
        }
        Ok(())
    }
}

#[inline(never)]
fn expand(
    form: Form,
    stored: &[u8],
    toast: Option<&mut ToastReader>,
    scratch: &mut Vec<u8>,
) -> Result<Place> {
    let start = scratch.len();
    if form == Form::Compressed {
        compression::decompress(stored, scratch).map_err(Error::damaged)?;
    } else {
        let pointer = ToastPointer::parse(stored).map_err(Error::damaged)?;
        let fetched = toast
            .ok_or_else(|| Error::damaged("the TOAST table is empty"))
            .and_then(|toast| toast.fetch(pointer, scratch));
        fetched.map_err(|error| error.within(format_args!("TOAST value {}", pointer.value)))?;
    }
    Ok(Place::Scratch { start, end: scratch.len() })
}

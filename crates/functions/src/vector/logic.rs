//! `AND`, `OR`, `CASE` and their like. Each part is worked out only for the rows that reach it.

use arrow::array::{Array, ArrayRef, BooleanArray, new_null_array};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::interleave;
use pgsluice_base::Result;
use pgsluice_plan::{Kind, Scalar};
use pgsluice_values::carrier::arrow_error;

use super::{Batch, Mask, Values};
use crate::carrier::{array_of, carrier, converted};

pub(super) fn where_is(truth: bool, truths: &BooleanArray) -> BooleanBuffer {
    let matching = if truth { truths.values().clone() } else { !truths.values() };
    truths.nulls().map_or(matching.clone(), |nulls| &matching & nulls.inner())
}

impl Batch<'_> {
    fn all(&self, mask: Mask<'_>) -> BooleanBuffer {
        mask.cloned().unwrap_or_else(|| BooleanBuffer::new_set(self.len))
    }

    fn not_null(&self, values: &Values) -> BooleanBuffer {
        match values {
            Values::Constant(value) if value.is_null() => BooleanBuffer::new_unset(self.len),
            Values::Constant(_) => self.all(None),
            Values::Array(array) => self.all(array.nulls().map(NullBuffer::inner)),
        }
    }

    pub(super) fn logical(&self, scalar: &Scalar, mask: Mask<'_>) -> Result<BooleanArray> {
        let decisive = match scalar.kind {
            Kind::IsNull => {
                return Ok((!&self.not_null(&self.values(&scalar.args[0], mask)?)).into());
            }
            Kind::Not => {
                let (values, nulls) = self.truths(&scalar.args[0], mask)?.into_parts();
                return Ok(BooleanArray::new(!&values, nulls));
            }
            _ => scalar.kind == Kind::Or,
        };
        let (mut open, mut known) = (self.all(mask), self.all(None));
        for arg in &scalar.args {
            let truths = self.truths(arg, Some(&open))?;
            open = &open & &!&where_is(decisive, &truths);
            known = truths.nulls().map_or(known.clone(), |nulls| &known & nulls.inner());
        }
        let decided = !&open;
        let nulls = Some(NullBuffer::new(&known | &decided)).filter(|nulls| nulls.null_count() > 0);
        Ok(BooleanArray::new(if decisive { decided } else { open }, nulls))
    }

    pub(super) fn choice(&self, scalar: &Scalar, mask: Mask<'_>) -> Result<ArrayRef> {
        let (mut open, mut parts, mut args) = (self.all(mask), Vec::new(), scalar.args.iter());
        while let Some(first) = args.next() {
            let (values, rows) = match (&scalar.kind, args.as_slice()) {
                (_, []) => (self.values(first, Some(&open))?, open.clone()),
                (Kind::Case, [result, ..]) => {
                    let rows = &open & &where_is(true, &self.truths(first, Some(&open))?);
                    args.next();
                    (self.values(result, Some(&rows))?, rows)
                }
                _ => {
                    let values = self.values(first, Some(&open))?;
                    let rows = &open & &self.not_null(&values);
                    (values, rows)
                }
            };
            open = &open & &!&rows;
            parts.extend((rows.count_set_bits() > 0).then_some((values, rows)));
        }
        let carrier = self.layout.carrier_of(scalar);
        let fits = |(values, _): &(Values, _)| !matches!(values, Values::Array(array) if array.data_type().is_decimal() != carrier.is_decimal());
        let carrier =
            if parts.iter().all(fits) { carrier.clone() } else { self::carrier(&scalar.ty, -1) };
        let (mut arrays, mut picks) = (vec![new_null_array(&carrier, 1)], vec![(0, 0); self.len]);
        for (values, rows) in parts {
            let is_constant = matches!(values, Values::Constant(_));
            rows.set_indices()
                .for_each(|row| picks[row] = (arrays.len(), if is_constant { 0 } else { row }));
            arrays.push(match values {
                Values::Constant(value) => array_of(&carrier, std::iter::once(Ok(value)))?,
                Values::Array(array) => converted(&array, &carrier)?,
            });
        }
        interleave(&arrays.iter().map(AsRef::as_ref).collect::<Vec<_>>(), &picks)
            .map_err(|error| arrow_error(&error))
    }
}

//! The best match among functions or operators of one name, where none matches exactly.

use pgsluice_base::Result;
use pgsluice_format::Oid;

use super::STRING_CATEGORY;
use super::oids::UNKNOWN;
use crate::binder::Binder;

pub(crate) enum Choice<T> {
    Nothing,
    One(T),
    Ambiguous,
}

/// A candidate's index, and the types of its parameters.
type Candidate<'a> = (usize, &'a [Oid]);

impl Binder<'_> {
    /// The index of the best of these lists of parameters.
    pub fn best_match(&self, actual: &[Oid], signatures: &[&[Oid]]) -> Result<Choice<usize>> {
        let mut candidates = self.accepting(actual, signatures.iter().copied().enumerate())?;
        if candidates.is_empty() {
            return Ok(Choice::Nothing);
        }
        let actual = actual.iter().map(|it| self.base(*it)).collect::<Result<Vec<_>>>()?;
        keep_best(&mut candidates, &actual, |given, wanted| Ok(given == wanted))?;
        keep_best(&mut candidates, &actual, |given, wanted| {
            let row = self.type_row(wanted)?;
            Ok(given == wanted
                || row.typispreferred && row.typcategory == self.type_row(given)?.typcategory)
        })?;
        if candidates.len() > 1 && actual.contains(&UNKNOWN) {
            self.narrow_by_category(&mut candidates, &actual)?;
            let mut known = actual.iter().filter(|it| **it != UNKNOWN);
            if let Some(only) =
                known.next().filter(|first| candidates.len() > 1 && known.all(|it| it == *first))
            {
                candidates = self.accepting(&vec![*only; actual.len()], candidates)?;
            }
        }
        Ok(if let [(index, _)] = candidates[..] { Choice::One(index) } else { Choice::Ambiguous })
    }

    fn accepting<'c>(
        &self,
        actual: &[Oid],
        candidates: impl IntoIterator<Item = Candidate<'c>>,
    ) -> Result<Vec<Candidate<'c>>> {
        let accepted =
            candidates.into_iter().map(|it| Ok(self.can_coerce_all(actual, it.1)?.then_some(it)));
        accepted.filter_map(Result::transpose).collect()
    }

    /// Gives each unknown argument a category: that of strings if any takes one, or else the only one.
    fn narrow_by_category(
        &self,
        candidates: &mut Vec<Candidate<'_>>,
        actual: &[Oid],
    ) -> Result<()> {
        let mut is_kept = vec![true; candidates.len()];
        for position in (0..actual.len()).filter(|it| actual[*it] == UNKNOWN) {
            let rows = candidates
                .iter()
                .map(|it| self.type_row(it.1[position]))
                .collect::<Result<Vec<_>>>()?;
            let category = match rows[0].typcategory {
                _ if rows.iter().any(|it| it.typcategory == STRING_CATEGORY) => STRING_CATEGORY,
                first if rows.iter().all(|it| it.typcategory == first) => first,
                _ => return Ok(()),
            };
            let has_preferred =
                rows.iter().any(|it| it.typcategory == category && it.typispreferred);
            for (is_kept, row) in is_kept.iter_mut().zip(rows) {
                *is_kept &= row.typcategory == category && (row.typispreferred || !has_preferred);
            }
        }
        if is_kept.contains(&true) {
            *candidates =
                candidates.iter().zip(is_kept).filter(|it| it.1).map(|it| *it.0).collect();
        }
        Ok(())
    }
}

/// Keeps those for which the most known arguments score.
fn keep_best(
    candidates: &mut Vec<Candidate<'_>>,
    actual: &[Oid],
    scores: impl Fn(Oid, Oid) -> Result<bool>,
) -> Result<()> {
    let score = |candidate: &Candidate<'_>| {
        let known = actual.iter().zip(candidate.1).filter(|(given, _)| **given != UNKNOWN);
        known.map(|(given, wanted)| scores(*given, *wanted).map(usize::from)).sum::<Result<usize>>()
    };
    let totals = candidates.iter().map(score).collect::<Result<Vec<_>>>()?;
    let best = totals.iter().max();
    *candidates =
        candidates.iter().zip(&totals).filter(|it| Some(it.1) == best).map(|it| *it.0).collect();
    Ok(())
}

//! `TABLESAMPLE`. A hash of a row's place and the seed decides, so `REPEATABLE` picks a server's rows.

use pgsluice_base::Result;
use pgsluice_datum::{Datum, error};
use pgsluice_format::type_oid;
use pgsluice_tree::TableSampleClause;

use super::{Translator, unsupported};
use crate::Scalar;

/// Bob Jenkins's lookup3 with PostgreSQL's first state, for up to three words.
fn hash(words: &[u32]) -> u32 {
    let mut state = [0x9E37_79B9 + 4 * words.len() as u32 + 3_923_095; 3];
    let absorb = |state: &mut [u32; 3]| {
        state.iter_mut().zip(words).for_each(|(sum, word)| *sum = sum.wrapping_add(*word))
    };
    absorb(&mut state);
    if words.len() == 3 {
        for (step, bits) in [4, 6, 8, 16, 19, 4].into_iter().enumerate() {
            let [target, next, source] = [0, 1, 2].map(|offset| (step + offset) % 3);
            state[target] =
                state[target].wrapping_sub(state[source]) ^ state[source].rotate_left(bits);
            state[source] = state[source].wrapping_add(state[next]);
        }
    }
    for (step, bits) in [14, 11, 25, 16, 4, 14, 24].into_iter().enumerate() {
        let (target, source) = ((step + 2) % 3, (step + 1) % 3);
        state[target] =
            (state[target] ^ state[source]).wrapping_sub(state[source].rotate_left(bits));
    }
    state[2]
}

impl<'a> Translator<'a> {
    /// Whether the row at `tid` is in the sample.
    pub(super) fn sample(&mut self, clause: &'a TableSampleClause, tid: Scalar) -> Result<Scalar> {
        let method = self.env.definitions.function(clause.method)?;
        let picks_rows = match method.prosrc.as_str() {
            "tsm_bernoulli_handler" => true,
            "tsm_system_handler" => false,
            _ => return Err(unsupported(format_args!("TABLESAMPLE {}", method.proname))),
        };
        let seed = match &clause.seed {
            Some(seed) => self.expr(seed)?,
            None => Scalar::constant(Datum::Float(fastrand::f64()), self.env.ty(type_oid::FLOAT8)?),
        };
        let args = [vec![tid, seed], self.exprs(&clause.args)?].concat();
        Ok(Scalar::computed(
            format!("sample_{}", method.proname),
            self.boolean.clone(),
            args,
            false,
            move |_, args| {
                let seed = match args[1] {
                    Datum::Float(0.0) => 0,
                    Datum::Float(seed) => {
                        hash(&[seed.to_bits() as u32, (seed.to_bits() >> 32) as u32])
                    }
                    _ => {
                        return Err(error!(
                            "2202G",
                            "TABLESAMPLE REPEATABLE parameter cannot be null"
                        ));
                    }
                };
                let Some(Datum::Float(percent @ 0.0..=100.0)) = args.get(2) else {
                    return Err(error!("2202H", "sample percentage must be between 0 and 100"));
                };
                let half = |at: usize| {
                    Ok::<_, pgsluice_base::Error>(
                        args[0]
                            .bytes()?
                            .as_chunks()
                            .0
                            .get(at)
                            .map_or(0, |it| u32::from(u16::from_le_bytes(*it))),
                    )
                };
                let (block, offset) = (half(0)? << 16 | half(1)?, half(2)?);
                let hash =
                    if picks_rows { hash(&[block, offset, seed]) } else { hash(&[block, seed]) };
                Ok(Datum::Bool(
                    f64::from(hash) < (4_294_967_296.0 * percent / 100.0).round_ties_even(),
                ))
            },
        ))
    }
}

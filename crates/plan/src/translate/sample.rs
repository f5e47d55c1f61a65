//! `TABLESAMPLE`. A hash of a row's place and the seed decides, so `REPEATABLE` picks a server's rows.

use pgsluice_base::Result;
use pgsluice_datum::{Call, Datum, error};
use pgsluice_format::type_oid;
use pgsluice_tree::TableSampleClause;

use super::{Translator, unsupported};
use crate::Scalar;

fn hash(call: &Call<'_>, words: &[u32]) -> Result<u32> {
    let bytes = Datum::Bytes(words.iter().flat_map(|word| word.to_le_bytes()).collect());
    Ok(call.invoke("hashbytea", &[bytes])?.int()? as u32)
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
            move |call, args| {
                let seed = match args[1] {
                    Datum::Float(0.0) => 0,
                    Datum::Float(seed) => {
                        hash(call, &[seed.to_bits() as u32, (seed.to_bits() >> 32) as u32])?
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
                let hash = if picks_rows {
                    hash(call, &[block, offset, seed])?
                } else {
                    hash(call, &[block, seed])?
                };
                Ok(Datum::Bool(
                    f64::from(hash) < (4_294_967_296.0 * percent / 100.0).round_ties_even(),
                ))
            },
        ))
    }
}

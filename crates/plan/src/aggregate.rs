//! Aggregates, and what one group's rows add up to.

use std::cmp::Ordering;
use std::sync::Arc;

use pgsluice_base::Result;
use pgsluice_datum::{Body, Call, Datum, Env, Group, Purpose, SortOrder, Ty, error};

use crate::evaluate::With;
use crate::{Column, Evaluator, NoRow, Row, Scalar, SortKey};

#[derive(Clone)]
pub struct Aggregate {
    /// In `pg_catalog` the function's, else empty.
    pub name: String,
    pub method: Method,
    pub ty: Ty,
    /// They are the same for all rows of a group.
    pub direct: Vec<Scalar>,
    pub args: Vec<Scalar>,
    pub filter: Option<Scalar>,
    pub order: Vec<SortKey>,
    /// Then `order` has all the arguments.
    pub is_distinct: bool,
}

#[derive(Clone)]
pub enum Method {
    /// The rows in which no argument is null.
    Count,
    /// The first value that is not null.
    First,
    /// The value that sorts first.
    Extreme(SortOrder),
    Fold(Arc<Fold>),
    /// A kernel that takes the whole group.
    Whole(Arc<crate::Callee>),
}

/// By the functions in `pg_aggregate`. They know the state, then the other arguments, as `slots`.
pub struct Fold {
    pub(crate) slots: Vec<Column>,
    pub(crate) start: Datum,
    pub(crate) step: Scalar,
    pub(crate) is_strict: bool,
    /// With its own two slots, and whether it is strict.
    pub(crate) combine: Option<([Column; 2], Scalar, bool)>,
    pub(crate) end: Scalar,
}

impl Aggregate {
    pub fn simple(method: Method, ty: Ty, args: Vec<Scalar>) -> Self {
        let (name, direct, order) = Default::default();
        Self { name, method, ty, direct, args, filter: None, order, is_distinct: false }
    }

    /// What an accumulator takes of each row.
    pub fn inputs(&self) -> impl Iterator<Item = &Scalar> + Clone {
        self.args.iter().chain(self.order.iter().map(|key| &key.value)).chain(&self.direct)
    }

    pub fn scalars(&self) -> impl Iterator<Item = &Scalar> {
        self.inputs().chain(&self.filter)
    }

    pub fn mapped(&self, change: &mut dyn FnMut(&Scalar) -> Scalar) -> Self {
        let mut mapped = self.clone();
        let keys = mapped.order.iter_mut().map(|key| &mut key.value);
        mapped
            .args
            .iter_mut()
            .chain(keys)
            .chain(&mut mapped.direct)
            .chain(&mut mapped.filter)
            .for_each(|it| *it = change(it));
        mapped
    }

    /// Whether the order of the rows changes the result by no more than rounding.
    pub fn can_combine(&self) -> bool {
        self.order.is_empty()
            && match &self.method {
                Method::Fold(fold) => fold.combine.is_some(),
                Method::Whole(_) => false,
                _ => true,
            }
    }

    /// Over no rows.
    pub fn of_nothing(&self, evaluator: Evaluator<'_>) -> Result<Datum> {
        Accumulator::new(self).finish(evaluator, self)
    }
}

/// By lists of values that belong to `keys`.
pub fn compare_rows(env: &Env, keys: &[SortKey], a: &[Datum], b: &[Datum]) -> Result<Ordering> {
    for ((key, a), b) in keys.iter().zip(a).zip(b) {
        let order = compare(env, &key.value.ty, key.order, a, b)?;
        if order.is_ne() {
            return Ok(order);
        }
    }
    Ok(Ordering::Equal)
}

fn compare(env: &Env, ty: &Ty, by: SortOrder, a: &Datum, b: &Datum) -> Result<Ordering> {
    let (order, is_reversed) = match a.is_null() || b.is_null() {
        true => (a.is_null().cmp(&b.is_null()), by.has_nulls_first),
        false => (env.compare(ty, by.collation, Purpose::Order, a, b)?, by.is_descending),
    };
    Ok(if is_reversed { order.reverse() } else { order })
}

/// Bytes that sort as [`compare_rows`] does.
pub(crate) fn row_key(env: &Env, keys: &[SortKey], values: &[Datum]) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for (SortKey { value: scalar, order }, value) in keys.iter().zip(values) {
        let start = bytes.len();
        env.write_member_key(&scalar.ty, order.collation, Purpose::Order, value, &mut bytes)?;
        bytes[start] = if value.is_null() && order.has_nulls_first { 0 } else { bytes[start] };
        bytes[start + 1..]
            .iter_mut()
            .filter(|_| order.is_descending)
            .for_each(|byte| *byte = !*byte);
    }
    Ok(bytes)
}

#[derive(Clone)]
pub struct Accumulator {
    state: Datum,
    /// A strict fold with no first state takes its first value for that.
    has_state: bool,
    /// Where they cannot be taken as they come.
    rows: Vec<Vec<Datum>>,
    row_bytes: usize,
}

impl Accumulator {
    pub fn new(aggregate: &Aggregate) -> Self {
        let state = match &aggregate.method {
            Method::Count => Datum::Int(0),
            Method::Fold(fold) => fold.start.clone(),
            _ => Datum::Null,
        };
        Self { has_state: !state.is_null(), state, rows: Vec::new(), row_bytes: 0 }
    }

    pub fn size(&self) -> usize {
        size_of::<Self>() + self.state.size() + self.row_bytes
    }

    /// No further row can change it.
    #[inline]
    pub fn is_final(&self, aggregate: &Aggregate) -> bool {
        self.has_state && matches!(aggregate.method, Method::First)
    }

    pub fn add_row(
        &mut self,
        evaluator: Evaluator<'_>,
        aggregate: &Aggregate,
        row: &dyn Row,
    ) -> Result<()> {
        if aggregate.filter.as_ref().map_or(Ok(true), |filter| evaluator.holds(filter, row))? {
            self.add(evaluator, aggregate, &evaluator.values(aggregate.inputs(), row)?)?;
        }
        Ok(())
    }

    /// The values of [`Aggregate::inputs`], for a row that has passed the filter.
    pub fn add(
        &mut self,
        evaluator: Evaluator<'_>,
        aggregate: &Aggregate,
        inputs: &[Datum],
    ) -> Result<()> {
        if aggregate.can_combine() {
            return self.step(evaluator, aggregate, inputs);
        }
        self.row_bytes += size_of::<Vec<Datum>>() + inputs.iter().map(Datum::size).sum::<usize>();
        self.rows.push(inputs.iter().map(Datum::detached).collect());
        Ok(())
    }

    /// Takes a row at once, for a caller that gives them in their order. Not for [`Method::Whole`].
    pub(crate) fn step(
        &mut self,
        evaluator: Evaluator<'_>,
        aggregate: &Aggregate,
        args: &[Datum],
    ) -> Result<()> {
        let has_null = args.iter().any(Datum::is_null);
        let next = match &aggregate.method {
            Method::Fold(fold) if !fold.is_strict || !has_null && !self.state.is_null() => {
                let state = With(&fold.slots[..1], std::slice::from_ref(&self.state), &NoRow);
                evaluator.value(&fold.step, &With(&fold.slots[1..], args, &state))?
            }
            Method::Whole(_) => {
                return Err(error!("0A000", "aggregate {} is not supported here", aggregate.name));
            }
            _ if has_null => return Ok(()),
            Method::Count => Datum::Int(self.state.int()? + 1),
            _ if !self.has_state => args.first().map(Datum::detached).unwrap_or_default(),
            // Of equal values the server keeps the last, but for `char(n)`.
            Method::Extreme(order) => {
                match compare(evaluator.env, &aggregate.ty, *order, &args[0], &self.state)? {
                    Ordering::Greater => return Ok(()),
                    Ordering::Equal if aggregate.ty.is(pgsluice_format::type_oid::BPCHAR) => {
                        return Ok(());
                    }
                    _ => args[0].detached(),
                }
            }
            Method::First | Method::Fold(_) => return Ok(()),
        };
        (self.state, self.has_state) = (next, true);
        Ok(())
    }

    /// Appends what [`Self::merge`] takes.
    pub fn save(&self, out: &mut Vec<u8>) {
        out.push(self.has_state.into());
        for value in [&self.state].into_iter().chain(self.rows.iter().flatten()) {
            let (tag, word, bytes): (u8, u64, &[u8]) = match value {
                Datum::Null => (0, 0, &[]),
                Datum::Bool(truth) => (1, (*truth).into(), &[]),
                Datum::Int(number) => (2, *number as u64, &[]),
                Datum::Float(number) => (3, number.to_bits(), &[]),
                Datum::Bytes(bytes) => (4, bytes.len() as u64, bytes),
            };
            out.push(tag);
            out.extend(word.to_le_bytes());
            out.extend_from_slice(bytes);
        }
        // Rows with no inputs leave no other trace.
        out.extend((self.rows.len() as u64).to_le_bytes());
    }

    pub fn merge(
        &mut self,
        evaluator: Evaluator<'_>,
        aggregate: &Aggregate,
        saved: &[u8],
    ) -> Result<()> {
        let Some(([has_state, rest @ ..], row_count)) = saved.split_last_chunk::<8>() else {
            return Ok(());
        };
        let mut rest = rest;
        let mut values = std::iter::from_fn(|| {
            let ([tag, word @ ..], after) = rest.split_first_chunk::<9>()?;
            let word = u64::from_le_bytes(*word);
            let bytes;
            (bytes, rest) = after.split_at_checked(if *tag == 4 { word as usize } else { 0 })?;
            Some(match tag {
                0 => Datum::Null,
                1 => Datum::Bool(word != 0),
                2 => Datum::Int(word as i64),
                3 => Datum::Float(f64::from_bits(word)),
                _ => Datum::Bytes(bytes.to_vec().into()),
            })
        });
        let (state, width) = (values.next().unwrap_or_default(), aggregate.inputs().count());
        for _ in 0..u64::from_le_bytes(*row_count) {
            self.add(evaluator, aggregate, &values.by_ref().take(width).collect::<Vec<_>>())?;
        }
        self.absorb(
            evaluator,
            aggregate,
            &Self { state, has_state: *has_state != 0, rows: Vec::new(), row_bytes: 0 },
        )
    }

    /// Takes in the state of later rows.
    pub(crate) fn absorb(
        &mut self,
        evaluator: Evaluator<'_>,
        aggregate: &Aggregate,
        later: &Self,
    ) -> Result<()> {
        let state = later.state.clone();
        match &aggregate.method {
            _ if !later.has_state || !aggregate.can_combine() => {}
            Method::Count => self.state = Datum::Int(self.state.int()? + state.int()?),
            Method::Fold(_) if !self.has_state => (self.state, self.has_state) = (state, true),
            Method::Fold(fold) => {
                if let Some((slots, combine, _)) =
                    fold.combine.as_ref().filter(|(.., is_strict)| !is_strict || !state.is_null())
                {
                    self.state = evaluator
                        .value(combine, &With(slots, &[self.state.clone(), state], &NoRow))?;
                }
            }
            _ => self.step(evaluator, aggregate, &[state])?,
        }
        Ok(())
    }

    pub fn finish(&self, evaluator: Evaluator<'_>, aggregate: &Aggregate) -> Result<Datum> {
        if aggregate.can_combine() {
            return self.result(evaluator, aggregate);
        }
        let (env, (arg_count, key_count)) =
            (evaluator.env, (aggregate.args.len(), aggregate.order.len()));
        let keyed = self.rows.iter().map(|row| {
            env.check_cancelled()?;
            Ok((row_key(env, &aggregate.order, &row[arg_count..])?, &row[..arg_count]))
        });
        let mut rows = keyed.collect::<Result<Vec<_>>>()?;
        rows.sort_by(|a, b| a.0.cmp(&b.0));
        rows.dedup_by(|a, b| aggregate.is_distinct && a.0 == b.0);
        let Method::Whole(callee) = &aggregate.method else {
            let mut folded = Self::new(aggregate);
            rows.iter().try_for_each(|(_, args)| folded.step(evaluator, aggregate, args))?;
            return folded.result(evaluator, aggregate);
        };
        let direct = match self.rows.first() {
            Some(row) => row[arg_count + key_count..].to_vec(),
            None => aggregate
                .direct
                .iter()
                .map(|it| {
                    if it.columns().is_empty() {
                        evaluator.value(it, &NoRow)
                    } else {
                        Ok(Datum::Null)
                    }
                })
                .collect::<Result<_>>()?,
        };
        let rows: Vec<_> = rows.into_iter().map(|(_, args)| args.to_vec()).collect();
        let order: Vec<_> = aggregate.order.iter().map(|key| key.order).collect();
        match &callee.body {
            Body::Aggregate(body) => body(
                &Call { env, site: &callee.site },
                Group { direct: &direct, rows: &rows, order: &order },
            ),
            _ => evaluator.call(callee, &[]),
        }
    }

    /// Of the rows given to [`Self::step`].
    pub(crate) fn result(&self, evaluator: Evaluator<'_>, aggregate: &Aggregate) -> Result<Datum> {
        match &aggregate.method {
            Method::Fold(fold) => evaluator
                .value(&fold.end, &With(&fold.slots, std::slice::from_ref(&self.state), &NoRow)),
            _ => Ok(self.state.clone()),
        }
    }
}

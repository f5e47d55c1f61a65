//! Window functions, over one partition whose rows are in order.

use std::ops::Range;

use pgsluice_base::Result;
use pgsluice_datum::{Datum, Env, Repr, error};
use pgsluice_tree::frame::*;

use crate::evaluate::With;
use crate::{
    Accumulator, Aggregate, Column, Evaluator, Method, NoRow, Scalar, SortKey, compare_rows,
};

#[derive(Clone)]
pub struct Window {
    pub partition: Vec<SortKey>,
    pub order: Vec<SortKey>,
    /// The bits in `tree::frame`.
    pub(crate) frame: u32,
    /// Of its start and its end.
    pub(crate) offsets: [Option<Offset>; 2],
    pub calls: Vec<(Column, WindowCall)>,
}

#[derive(Clone)]
pub(crate) struct Offset {
    pub(crate) value: Scalar,
    /// Of a `RANGE`: its `in_range`, which knows its five arguments as these.
    pub(crate) test: Option<(Vec<Column>, Scalar)>,
}

#[derive(Clone)]
pub enum WindowCall {
    Aggregate(Box<Aggregate>),
    Special(Special, Vec<Scalar>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Special {
    RowNumber,
    Rank,
    DenseRank,
    PercentRank,
    CumeDist,
    Ntile,
    Lag,
    Lead,
    FirstValue,
    LastValue,
    NthValue,
}

impl WindowCall {
    fn scalars(&self) -> Vec<&Scalar> {
        match self {
            Self::Aggregate(aggregate) => aggregate.args.iter().chain(&aggregate.filter).collect(),
            Self::Special(_, args) => args.iter().collect(),
        }
    }
}

impl Window {
    /// With the default frame.
    pub(crate) fn new(
        partition: Vec<SortKey>,
        order: Vec<SortKey>,
        calls: Vec<(Column, WindowCall)>,
    ) -> Self {
        let frame = RANGE | START_UNBOUNDED_PRECEDING | START_CURRENT_ROW << 1;
        Self { partition, order, frame, offsets: [None, None], calls }
    }

    /// What [`Self::compute`] takes of each row.
    pub fn inputs(&self) -> impl Iterator<Item = &Scalar> {
        self.order
            .iter()
            .map(|key| &key.value)
            .chain(self.calls.iter().flat_map(|(_, call)| call.scalars()))
    }

    pub fn scalars(&self) -> impl Iterator<Item = &Scalar> {
        let offsets = self.offsets.iter().flatten().map(|offset| &offset.value);
        self.partition.iter().map(|key| &key.value).chain(self.inputs()).chain(offsets)
    }

    pub fn mapped(&self, change: &mut dyn FnMut(&Scalar) -> Scalar) -> Self {
        let mut mapped = self.clone();
        mapped
            .partition
            .iter_mut()
            .chain(&mut mapped.order)
            .for_each(|key| key.value = change(&key.value));
        mapped.offsets.iter_mut().flatten().for_each(|offset| offset.value = change(&offset.value));
        for (_, call) in &mut mapped.calls {
            match call {
                WindowCall::Aggregate(aggregate) => **aggregate = aggregate.mapped(change),
                WindowCall::Special(_, args) => args.iter_mut().for_each(|arg| *arg = change(arg)),
            }
        }
        mapped
    }

    /// None unless all its calls only number the rows, and so need none but the last.
    pub fn numbering(&self) -> Option<Numbering> {
        let is_number = |call: &WindowCall| {
            matches!(
                call,
                WindowCall::Special(Special::RowNumber | Special::Rank | Special::DenseRank, _)
            )
        };
        self.calls.iter().all(|(_, call)| is_number(call)).then(Numbering::default)
    }

    /// For each call, its value in each row.
    pub fn compute(
        &self,
        evaluator: Evaluator<'_>,
        rows: &[Vec<Datum>],
    ) -> Result<Vec<Vec<Datum>>> {
        let partition = Partition::new(self, evaluator, rows)?;
        let mut first_input = self.order.len();
        let values = self.calls.iter().map(|(_, call)| {
            let inputs = first_input..first_input + call.scalars().len();
            first_input = inputs.end;
            match call {
                WindowCall::Aggregate(aggregate) => partition.aggregate(aggregate, inputs),
                WindowCall::Special(special, _) => (0..rows.len())
                    .map(|row| partition.special(*special, row, inputs.clone()))
                    .collect(),
            }
        });
        values.collect()
    }
}

#[derive(Default)]
pub struct Numbering {
    last: Option<Vec<Datum>>,
    /// The number, the rank and the dense rank.
    numbers: [i64; 3],
}

impl Numbering {
    /// The value of each call for the next row.
    pub fn next<'a>(
        &mut self,
        window: &'a Window,
        env: &Env,
        row: Vec<Datum>,
    ) -> Result<impl Iterator<Item = Datum> + use<'a>> {
        let is_peer = self.last.as_ref().map_or(Ok(false), |last| {
            compare_rows(env, &window.order, last, &row).map(|it| it.is_eq())
        })?;
        let [number, rank, dense] = self.numbers;
        let numbers =
            if is_peer { [number + 1, rank, dense] } else { [number + 1, number + 1, dense + 1] };
        (self.last, self.numbers) = (Some(row), numbers);
        Ok(window.calls.iter().map(move |(_, call)| {
            if let WindowCall::Special(special, _) = call {
                Datum::Int(numbers[*special as usize])
            } else {
                Datum::Null
            }
        }))
    }
}

struct Partition<'a> {
    window: &'a Window,
    evaluator: Evaluator<'a>,
    rows: &'a [Vec<Datum>],
    /// Where each group of peers starts, and where the last ends.
    group_starts: Vec<usize>,
    group_of: Vec<usize>,
    offsets: [Datum; 2],
}

impl<'a> Partition<'a> {
    fn new(window: &'a Window, evaluator: Evaluator<'a>, rows: &'a [Vec<Datum>]) -> Result<Self> {
        let (mut group_starts, mut group_of) = (Vec::new(), Vec::with_capacity(rows.len()));
        for at in 0..rows.len() {
            if at == 0
                || compare_rows(evaluator.env, &window.order, &rows[at - 1], &rows[at])?.is_ne()
            {
                group_starts.push(at);
            }
            group_of.push(group_starts.len() - 1);
        }
        group_starts.push(rows.len());
        let offset = |side: usize, name: &str| {
            let Some(offset) = &window.offsets[side] else { return Ok(Datum::Null) };
            match evaluator.value(&offset.value, &NoRow)? {
                Datum::Null => Err(error!("22004", "frame {name} offset must not be null")),
                Datum::Int(..0) if offset.test.is_none() => {
                    Err(error!("22013", "frame {name} offset must not be negative"))
                }
                value => Ok(value),
            }
        };
        Ok(Self {
            window,
            evaluator,
            rows,
            group_starts,
            group_of,
            offsets: [offset(0, "starting")?, offset(1, "ending")?],
        })
    }

    fn peers(&self, row: usize) -> Range<usize> {
        self.group_starts[self.group_of[row]]..self.group_starts[self.group_of[row] + 1]
    }

    /// The first row of the frame, for side 0, or the first after it.
    fn edge(&self, row: usize, side: usize) -> Result<usize> {
        let frame = self.window.frame;
        let has = |start_bit: u32| frame & start_bit << side != 0;
        if has(START_UNBOUNDED_PRECEDING) || has(START_UNBOUNDED_FOLLOWING) {
            return Ok(if has(START_UNBOUNDED_PRECEDING) { 0 } else { self.rows.len() });
        }
        let precedes = has(START_OFFSET_PRECEDING);
        let distance = match &self.window.offsets[side] {
            Some(Offset { test: Some(test), .. }) if !self.rows[row][0].is_null() => {
                return self.range_edge(row, side, precedes, test);
            }
            Some(Offset { test: None, .. }) => self.offsets[side].int()? as usize,
            _ => 0,
        };
        let moved = |from: usize| {
            if precedes {
                (from + side).saturating_sub(distance)
            } else {
                (from + side).saturating_add(distance)
            }
        };
        Ok(match frame & ROWS != 0 {
            true => moved(row).min(self.rows.len()),
            false => self.group_starts[moved(self.group_of[row]).min(self.group_starts.len() - 1)],
        })
    }

    fn range_edge(
        &self,
        row: usize,
        side: usize,
        precedes: bool,
        (slots, test): &(Vec<Column>, Scalar),
    ) -> Result<usize> {
        let order = self.window.order[0].order;
        let (subtracts, is_less) =
            (precedes != order.is_descending, (side == 1) != order.is_descending);
        let (mut low, mut high) = (0, self.rows.len());
        while low < high {
            let middle = low.midpoint(high);
            let lies_before = match &self.rows[middle][0] {
                Datum::Null => order.has_nulls_first,
                value => {
                    let arguments = [
                        value.clone(),
                        self.rows[row][0].clone(),
                        self.offsets[side].clone(),
                        Datum::Bool(subtracts),
                        Datum::Bool(is_less),
                    ];
                    self.evaluator.holds(test, &With(slots, &arguments, &NoRow))? == (side == 1)
                }
            };
            (low, high) = if lies_before { (middle + 1, high) } else { (low, middle) };
        }
        Ok(low)
    }

    /// What is excluded may part it in three.
    fn frame(&self, row: usize) -> Result<[Range<usize>; 3]> {
        let (start, end, frame) = (self.edge(row, 0)?, self.edge(row, 1)?, self.window.frame);
        let hole = match frame & (EXCLUDE_CURRENT_ROW | EXCLUDE_GROUP | EXCLUDE_TIES) {
            0 => return Ok([start..end.max(start), 0..0, 0..0]),
            EXCLUDE_CURRENT_ROW => row..row + 1,
            _ => self.peers(row),
        };
        let keeps_itself = frame & EXCLUDE_TIES != 0 && (start..end).contains(&row);
        Ok([
            start..end.min(hole.start).max(start),
            row..row + usize::from(keeps_itself),
            start.max(hole.end)..end,
        ])
    }

    fn aggregate(&self, aggregate: &Aggregate, inputs: Range<usize>) -> Result<Vec<Datum>> {
        let slides = self.window.frame
            & (START_UNBOUNDED_PRECEDING | EXCLUDE_CURRENT_ROW | EXCLUDE_GROUP | EXCLUDE_TIES)
            == 0;
        // Floats are added in the server's order as long as that takes no great time.
        let has_floats =
            aggregate.args.iter().any(|arg| matches!(arg.ty.repr, Repr::F32 | Repr::F64));
        let middle = self.frame(self.rows.len() / 2)?[0].len();
        if slides && aggregate.can_combine() && middle > if has_floats { 1000 } else { 8 } {
            return self.sliding(aggregate, inputs);
        }
        let (evaluator, is_whole) = (self.evaluator, matches!(aggregate.method, Method::Whole(_)));
        let (mut accumulator, mut taken) = (Accumulator::new(aggregate), None::<[Range<usize>; 3]>);
        let mut results = Vec::<Datum>::with_capacity(self.rows.len());
        for row in 0..self.rows.len() {
            evaluator.env.check_cancelled()?;
            let (frame, mut skipped) = (self.frame(row)?, 0);
            match &taken {
                Some(taken) if *taken == frame => {
                    results.push(results[row - 1].clone());
                    continue;
                }
                // A frame that only grows keeps what it has added up.
                Some([before, middle, after])
                    if middle.is_empty()
                        && after.is_empty()
                        && before.start == frame[0].start
                        && before.end <= frame[0].end =>
                {
                    skipped = before.len();
                }
                _ => accumulator = Accumulator::new(aggregate),
            }
            for member in frame.clone().into_iter().flatten().skip(skipped) {
                let (args, filter) =
                    self.rows[member][inputs.clone()].split_at(aggregate.args.len());
                match filter {
                    [Datum::Null | Datum::Bool(false)] => {}
                    _ if is_whole => accumulator.add(evaluator, aggregate, args)?,
                    _ => accumulator.step(evaluator, aggregate, args)?,
                }
            }
            results.push(if is_whole {
                accumulator.finish(evaluator, aggregate)?
            } else {
                accumulator.result(evaluator, aggregate)?
            });
            taken = Some(frame);
        }
        Ok(results)
    }

    /// A frame is a tail of the rows before a pivot, each of which is added up once, and the rows after it.
    fn sliding(&self, aggregate: &Aggregate, inputs: Range<usize>) -> Result<Vec<Datum>> {
        let (evaluator, fresh) = (self.evaluator, Accumulator::new(aggregate));
        let add = |sum: &mut Accumulator, row: usize| match self.rows[row][inputs.clone()]
            .split_at(aggregate.args.len())
        {
            (_, [Datum::Null | Datum::Bool(false)]) => Ok(()),
            (args, _) => sum.step(evaluator, aggregate, args),
        };
        let (mut tails, mut head, mut covered) = (vec![fresh.clone()], fresh.clone(), 0..0);
        let result = |row: usize| {
            evaluator.env.check_cancelled()?;
            let [frame, ..] = self.frame(row)?;
            if frame.start > covered.start
                || covered.start - frame.start >= tails.len()
                || frame.end < covered.end
            {
                (tails, head, covered) = (vec![fresh.clone()], fresh.clone(), frame.end..frame.end);
                for member in frame.clone().rev() {
                    let mut tail = fresh.clone();
                    add(&mut tail, member)?;
                    tail.absorb(evaluator, aggregate, &tails[tails.len() - 1])?;
                    tails.push(tail);
                }
            }
            (covered.end..frame.end).try_for_each(|member| add(&mut head, member))?;
            covered.end = frame.end;
            let mut sum = tails[covered.start - frame.start].clone();
            sum.absorb(evaluator, aggregate, &head)?;
            sum.result(evaluator, aggregate)
        };
        (0..self.rows.len()).map(result).collect()
    }

    fn special(&self, special: Special, row: usize, inputs: Range<usize>) -> Result<Datum> {
        let (args, count) = (&self.rows[row][inputs.clone()], self.rows.len());
        let value_in = |row: Option<usize>| {
            row.and_then(|row| self.rows.get(row)).map(|row| row[inputs.start].clone())
        };
        let number = |from_zero: usize| Datum::Int(from_zero as i64 + 1);
        Ok(match special {
            Special::RowNumber => number(row),
            Special::Rank => number(self.peers(row).start),
            Special::DenseRank => number(self.group_of[row]),
            Special::PercentRank => {
                Datum::Float(self.peers(row).start as f64 / (count - 1).max(1) as f64)
            }
            Special::CumeDist => Datum::Float(self.peers(row).end as f64 / count as f64),
            Special::Ntile => match self.rows[0][inputs.start] {
                Datum::Int(..=0) => {
                    return Err(error!("22014", "argument of ntile must be greater than zero"));
                }
                Datum::Int(buckets) => {
                    let (size, larger) = (count / buckets as usize, count % buckets as usize);
                    number(if row < larger * (size + 1) {
                        row / (size + 1)
                    } else {
                        (row - larger) / size
                    })
                }
                _ => Datum::Null,
            },
            _ if args.get(1).is_some_and(Datum::is_null) => Datum::Null,
            Special::Lag | Special::Lead => {
                let distance = args.get(1).map_or(Ok(1), Datum::int)? as isize;
                let other = row.checked_add_signed(if special == Special::Lag {
                    -distance
                } else {
                    distance
                });
                value_in(other).or_else(|| args.get(2).cloned()).unwrap_or_default()
            }
            Special::FirstValue => {
                value_in(self.frame(row)?.into_iter().flatten().next()).unwrap_or_default()
            }
            Special::LastValue => {
                value_in(self.frame(row)?.into_iter().flatten().next_back()).unwrap_or_default()
            }
            Special::NthValue => match args[1].int()? {
                ..=0 => {
                    return Err(error!("22016", "argument of nth_value must be greater than zero"));
                }
                nth => value_in(self.frame(row)?.into_iter().flatten().nth(nth as usize - 1))
                    .unwrap_or_default(),
            },
        })
    }
}

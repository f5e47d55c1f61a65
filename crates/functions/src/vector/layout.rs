//! Which columns a batch has, and which carrier an expression over them gets.

use arrow::datatypes::DataType;
use pgsluice_format::type_oid;
use pgsluice_plan::{ColumnId, Kind, Scalar};
use pgsluice_tree::with_stack;
use pgsluice_values::stored::Numeric;
use rustc_hash::FxHashMap;

use crate::carrier::{MAX_DIGITS, carrier};

#[derive(Clone, Debug, Default)]
pub struct Layout(FxHashMap<ColumnId, (usize, DataType)>);

/// At most so many digits before the point, and just so many after.
#[derive(Clone, Copy)]
pub(crate) struct Digits {
    pub(crate) whole: u32,
    pub(crate) scale: u32,
}

impl Digits {
    pub(crate) fn carrier(self) -> DataType {
        match self.whole.saturating_add(self.scale) {
            all @ ..=MAX_DIGITS => DataType::Decimal128(all.max(1) as u8, self.scale as i8),
            _ => DataType::Binary,
        }
    }

    fn of(carrier: &DataType) -> Option<Self> {
        let (whole, scale) = match *carrier {
            DataType::Int16 => (5, 0),
            DataType::Int32 => (10, 0),
            DataType::Int64 => (19, 0),
            DataType::Decimal128(all, scale) => (u32::from(all) - scale as u32, scale as u32),
            _ => return None,
        };
        Some(Self { whole, scale })
    }
}

impl Layout {
    pub fn new(columns: impl IntoIterator<Item = (ColumnId, DataType)>) -> Self {
        Self(
            columns
                .into_iter()
                .enumerate()
                .map(|(place, (id, carrier))| (id, (place, carrier)))
                .collect(),
        )
    }

    pub fn place_of(&self, column: ColumnId) -> Option<usize> {
        self.0.get(&column).map(|(place, _)| *place)
    }

    pub fn carrier_of(&self, scalar: &Scalar) -> DataType {
        let known = scalar
            .as_column()
            .and_then(|column| self.0.get(&column.id))
            .map(|(_, carrier)| carrier.clone());
        let decimal =
            || self.digits(scalar).filter(|_| scalar.ty.is(type_oid::NUMERIC)).map(Digits::carrier);
        known.or_else(decimal).unwrap_or_else(|| carrier(&scalar.ty, -1))
    }

    /// Of an integer or a `numeric`.
    pub(crate) fn digits(&self, scalar: &Scalar) -> Option<Digits> {
        let arg = |index: usize| with_stack(|| self.digits(scalar.args.get(index)?));
        match &scalar.kind {
            _ if !scalar.ty.is(type_oid::NUMERIC) => Digits::of(&carrier(&scalar.ty, -1)),
            Kind::Column(column) => Digits::of(&self.0.get(&column.id)?.1),
            Kind::Const(value) => match Numeric::parse(value.bytes().ok()?).ok()? {
                Numeric::Finite(number) => {
                    let whole = 4 * number.weight
                        + number
                            .digit(number.weight)
                            .checked_ilog10()
                            .map_or(0, |log| log as i32 + 1);
                    Some(Digits { whole: whole.max(0) as u32, scale: number.scale.into() })
                }
                _ => None,
            },
            Kind::Relabel => arg(0),
            Kind::Call(callee) => match callee.name.as_str() {
                "numeric_uminus" | "numeric_abs" | "int2_numeric" | "int4_numeric"
                | "int8_numeric" => arg(0),
                "numeric_add" | "numeric_sub" => arg(0).zip(arg(1)).map(|(a, b)| Digits {
                    whole: a.whole.max(b.whole) + 1,
                    scale: a.scale.max(b.scale),
                }),
                "numeric_mul" => arg(0).zip(arg(1)).map(|(a, b)| Digits {
                    whole: a.whole.saturating_add(b.whole),
                    scale: a.scale + b.scale,
                }),
                _ => Digits::of(&carrier(&scalar.ty, scalar.modifier)),
            }
            .filter(|digits| digits.scale <= MAX_DIGITS && digits.whole < 1000),
            Kind::Case | Kind::Coalesce => {
                let results = scalar.args.iter().filter(|arg| {
                    arg.ty.is(type_oid::NUMERIC)
                        && !arg.as_constant().is_some_and(|it| it.is_null())
                });
                let all = results.map(|result| with_stack(|| self.digits(result)));
                all.reduce(|a, b| {
                    a.zip(b)
                        .filter(|(a, b)| a.scale == b.scale)
                        .map(|(a, b)| Digits { whole: a.whole.max(b.whole), ..a })
                })?
            }
            _ => None,
        }
    }
}

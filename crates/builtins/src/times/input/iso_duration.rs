//! An interval in the forms of ISO 8601: `P1Y2M3DT4H`, `P0001-02-03T04:05:06`, `P00010203T040506`.

use pgsluice_datum::prelude::*;

use super::quantities::{Quantity, Sum};
use super::{Fault, Parsed, require};
use crate::times::scanner::{Scanner, is_digit};
use crate::times::words::Unit;

/// What stands before a `T`, or after one.
struct Half {
    designators: &'static [(char, Unit)],
    /// Those of the forms with no designators.
    units: [Unit; 3],
    separator: char,
    packed_digits: usize,
    packed_fraction: Unit,
}

const DATE: Half = Half {
    designators: &[('Y', Unit::Year), ('M', Unit::Month), ('W', Unit::Week), ('D', Unit::Day)],
    units: [Unit::Year, Unit::Month, Unit::Day],
    separator: '-',
    packed_digits: 8,
    packed_fraction: Unit::Day,
};

const TIME: Half = Half {
    designators: &[('H', Unit::Hour), ('M', Unit::Minute), ('S', Unit::Second)],
    units: [Unit::Hour, Unit::Minute, Unit::Second],
    separator: ':',
    packed_digits: 6,
    packed_fraction: Unit::Microsecond,
};

fn quantity(text: &mut Scanner<'_>) -> Parsed<Quantity> {
    let start = *text;
    if text.eat('-') && (text.eat_in_any_case("inf") || text.eat_in_any_case("nan")) {
        return Err(Fault::Field);
    }
    text.take_while(is_digit);
    if text.eat('.') {
        text.take_while(is_digit);
    }
    let is_zero = !text.since(start).contains(|it| matches!(it, '1'..='9'));
    if text.eat_in_any_case("e") {
        text.integer();
    }
    let number: f64 = text.since(start).parse().map_err(|_| Fault::Syntax)?;
    require(is_zero || number.is_normal(), Fault::Syntax)?;
    require(number.abs() <= 1e15, Fault::Field)?;
    Ok(Quantity { whole: number as i64, fraction: number.fract() })
}

impl Half {
    fn read(&self, env: &Env, part: &str, is_last: bool, sum: &mut Sum) -> Parsed {
        let (text, mut is_first) = (&mut Scanner(part), true);
        while !text.is_done() {
            let number = quantity(text)?;
            let Some((_, unit)) = self.designators.iter().find(|(letter, _)| text.eat(*letter))
            else {
                // Only a date in such a form may have a `T` after it.
                require(is_first && (is_last || self.separator == DATE.separator), Fault::Syntax)?;
                let digits = Scanner(part.trim_start_matches('-')).take_while(is_digit).len();
                return match text.is_done() && digits == self.packed_digits {
                    true => self.packed(env, number, sum),
                    false => self.separated(env, number, text, sum),
                };
            };
            sum.add(env, number, *unit)?;
            is_first = false;
        }
        Ok(())
    }

    fn packed(&self, env: &Env, Quantity { whole, fraction }: Quantity, sum: &mut Sum) -> Parsed {
        for (whole, unit) in
            [whole / 10_000, whole / 100 % 100, whole % 100].into_iter().zip(self.units)
        {
            sum.add(env, Quantity { whole, fraction: 0.0 }, unit)?;
        }
        sum.add(env, Quantity { whole: 0, fraction }, self.packed_fraction)
    }

    fn separated(
        &self,
        env: &Env,
        first: Quantity,
        text: &mut Scanner<'_>,
        sum: &mut Sum,
    ) -> Parsed {
        require(text.peek().is_none_or(|next| next == self.separator), Fault::Syntax)?;
        sum.add(env, first, self.units[0])?;
        for unit in &self.units[1..] {
            if text.eat(self.separator) {
                sum.add(env, quantity(text)?, *unit)?;
            }
        }
        require(text.is_done(), Fault::Syntax)
    }
}

pub(super) fn parse(env: &Env, text: &str) -> Parsed<Sum> {
    let body = text.strip_prefix('P').filter(|body| !body.is_empty()).ok_or(Fault::Syntax)?;
    let (mut sum, mut half, mut parts) = (Sum::default(), &DATE, body.split('T').peekable());
    while let Some(part) = parts.next() {
        half.read(env, part, parts.peek().is_none(), &mut sum)?;
        half = &TIME;
    }
    Ok(sum)
}

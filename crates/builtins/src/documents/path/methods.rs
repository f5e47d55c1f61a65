//! The arithmetic of paths, and the methods of their items.

use pgsluice_datum::Array;
use pgsluice_datum::prelude::*;

use super::executor::{Failure, Outcome, Scope, Search, Sink, fail};
use super::items::Item;
use super::steps::{Chain, Op, Step};
use super::stored::damaged;
use crate::documents::document::{Document, Kind};
use crate::documents::jsonb::Jsonb;
use crate::documents::{attempt, utf8};
use crate::numbers::Numeric;

fn single_number(items: &[Item<'_>]) -> Result<Option<Numeric>> {
    if let [only] = items { only.number() } else { Ok(None) }
}

/// Rounded. None beyond an `integer`.
fn to_i32(number: &Numeric) -> Option<i32> {
    number.to_i64().ok()?.try_into().ok()
}

pub(super) fn integer_argument(argument: &Chain) -> Result<Option<i32>> {
    let [Step::Number(stored)] = &argument[..] else { return Err(damaged()) };
    Ok(to_i32(&Numeric::from_stored(stored)?))
}

fn misapplied<T>(op: Op, wanted: &str) -> Outcome<T> {
    fail!("22036", "jsonpath item method .{}() can only be applied to {wanted}", op.name())
}

impl<'a> Search<'a> {
    pub(super) fn index(
        &self,
        chain: &'a Chain,
        item: &Item<'a>,
        scope: Scope<'_, 'a>,
    ) -> Outcome<i64> {
        let Some(number) = single_number(&self.items(chain, item, scope)?)? else {
            return fail!("22033", "jsonpath array subscript is not a single numeric value");
        };
        match to_i32(&number.trunc(0)?) {
            Some(index) => Ok(index.into()),
            None => fail!("22033", "jsonpath array subscript is out of integer range"),
        }
    }

    pub(super) fn arithmetic(
        &self,
        op: Op,
        operands: &'a [Chain],
        item: &Item<'a>,
        scope: Scope<'_, 'a>,
    ) -> Outcome<Jsonb<'a>> {
        let [left, right] = operands else { return Err(damaged().into()) };
        let (left, right) = (self.operands(left, item, scope)?, self.operands(right, item, scope)?);
        let number = |items, side| match single_number(items)? {
            Some(number) => Ok(number),
            None => fail!(
                "22038",
                "{side} operand of jsonpath operator {} is not a single numeric value",
                op.name()
            ),
        };
        let work = match op {
            Op::Add => Numeric::add,
            Op::Sub => Numeric::sub,
            Op::Mul => Numeric::mul,
            Op::Div => Numeric::div,
            _ => Numeric::rem,
        };
        Ok(Jsonb::numeric(
            &work(&number(&left, "left")?, &number(&right, "right")?).map_err(Failure::of_data)?,
        ))
    }

    pub(super) fn signed(
        &self,
        op: Op,
        operands: &[Item<'a>],
        rest: &'a [Step],
        scope: Scope<'_, 'a>,
        sink: &mut Sink<'_, 'a>,
    ) -> Outcome {
        for operand in operands {
            let number = match operand.number()? {
                _ if sink.is_satisfied() => break,
                Some(number) if op == Op::Minus => number.neg(),
                Some(number) => number,
                None if rest.is_empty() && matches!(sink, Sink::Any(_)) => continue,
                None => {
                    return fail!(
                        "2203B",
                        "operand of unary jsonpath operator {} is not a numeric value",
                        op.name()
                    );
                }
            };
            self.run(rest, &Item::Json(Jsonb::numeric(&number)), scope, sink)?;
        }
        Ok(())
    }

    /// `.keyvalue()`.
    pub(super) fn pairs<'s>(
        &self,
        item: &Item<'a>,
        sink: &mut Sink<'s, 'a>,
        next: impl Fn(&Item<'a>, &mut Sink<'s, 'a>) -> Outcome,
    ) -> Outcome {
        let Item::Json(Jsonb::Object(object)) = item else {
            return fail!(
                "2203C",
                "jsonpath item method .keyvalue() can only be applied to an object"
            );
        };
        let mut pairs = object.pairs();
        while let Some((key, value)) = pairs.next().filter(|_| !sink.is_satisfied()).transpose()? {
            let members = [
                ("id", Jsonb::integer(object.position as i64)),
                ("key", Jsonb::String(key)),
                ("value", value),
            ];
            let pair =
                Jsonb::object(members.map(|(name, value)| (name.as_bytes().into(), value)).into())?;
            next(&Item::Json(pair.at(self.new_document())), sink)?;
        }
        Ok(())
    }

    /// One that gives one item for one.
    pub(super) fn method(&self, op: Op, arguments: &[Chain], item: &Item<'a>) -> Outcome<Item<'a>> {
        use Op::*;
        let kind = if let Item::Json(value) = item { Some(value.kind()) } else { None };
        Ok(Item::Json(match (op, item) {
            (Datetime | Date | Time | TimeTz | Timestamp | TimestampTz, _) => {
                return self.datetime(op, arguments.first(), item).map(Item::Datetime);
            }
            (Type, Item::Json(value)) => Jsonb::String(value.kind().name().as_bytes().into()),
            (Type, Item::Datetime(datetime)) => {
                Jsonb::string(self.env.ty(datetime.ty)?.to_string())
            }
            (Abs | Floor | Ceiling, _) => Jsonb::numeric(&match (op, item.number()?) {
                (_, None) => return misapplied(op, "a numeric value"),
                (Abs, Some(number)) => number.abs(),
                (Floor, Some(number)) => number.floor()?,
                (_, Some(number)) => number.ceil()?,
            }),
            (StringMethod, _) if matches!(kind, Some(Kind::Null | Kind::Array | Kind::Object)) => {
                return misapplied(op, "a boolean, string, numeric, or datetime value");
            }
            (StringMethod, _) => Jsonb::String(item.clone().into_jsonb(self.env)?.unquoted()?),
            (Boolean, Item::Json(Jsonb::Bool(truth))) => Jsonb::Bool(*truth),
            (_, Item::Json(value @ (Jsonb::Number(_) | Jsonb::String(_)))) => {
                self.convert(op, arguments, value)?
            }
            (Boolean, _) => return misapplied(op, "a boolean, string, or numeric value"),
            _ => return misapplied(op, "a string or numeric value"),
        }))
    }

    /// A number or a string to a boolean or some type of number.
    fn convert(&self, op: Op, arguments: &[Chain], value: &Jsonb<'a>) -> Outcome<Jsonb<'a>> {
        use type_oid::*;
        let (text, name) = (value.unquoted()?, op.name());
        let (text, is_number) = (utf8(&text)?, value.kind() == Kind::Number);
        let ty = self.env.ty(match op {
            Op::Boolean => BOOL,
            Op::Integer => INT4,
            Op::Bigint => INT8,
            Op::Double => FLOAT8,
            _ => NUMERIC,
        })?;
        let valid = |converted: Result<Datum>| match attempt(converted)? {
            Some(converted) => Ok(converted),
            None => fail!(
                "22036",
                "argument \"{text}\" of jsonpath item method .{name}() is invalid for type {ty}"
            ),
        };
        let read = |ty: &Ty, text: &str| valid(self.env.input(ty, text, -1));
        let number = match op {
            Op::Boolean if is_number => {
                return Ok(Jsonb::Bool(read(&self.env.ty(INT4)?, text)?.int()? != 0));
            }
            // Unlike the type, the method allows no space.
            Op::Boolean => {
                return Ok(Jsonb::Bool(
                    read(&ty, if text.trim() == text { text } else { "" })?.bool()?,
                ));
            }
            Op::Integer | Op::Bigint if is_number => {
                return Ok(Jsonb::integer(
                    read(&ty, &Numeric::parse(text)?.round(0)?.to_string())?.int()?,
                ));
            }
            Op::Integer | Op::Bigint => return Ok(Jsonb::integer(read(&ty, text)?.int()?)),
            Op::Double if is_number => return read(&ty, text).map(|_| value.clone()),
            Op::Double => Numeric::from_f64(read(&ty, text)?.float()?),
            _ => Numeric::from_stored(read(&ty, text)?.bytes()?)?,
        };
        if !number.is_finite() {
            return fail!(
                "22036",
                "NaN or Infinity is not allowed for jsonpath item method .{name}()"
            );
        } else if arguments.is_empty() {
            return Ok(Jsonb::numeric(&number));
        }
        let fitted = valid(self.env.input(&ty, text, self.modifier(arguments)?))?;
        Ok(Jsonb::Number(fitted.bytes()?.to_vec().into()))
    }

    /// Of `.decimal(precision, scale)`.
    fn modifier(&self, arguments: &[Chain]) -> Outcome<i32> {
        let mut words = Vec::new();
        for (argument, what) in arguments.iter().zip(["precision", "scale"]) {
            let Some(number) = integer_argument(argument)? else {
                return fail!(
                    "22036",
                    "{what} of jsonpath item method .decimal() is out of range for type integer"
                );
            };
            words.push(Datum::text(number.to_string()));
        }
        let words = Array::list(self.env.ty(type_oid::CSTRING)?, words).to_datum()?;
        Ok(self.env.invoke("numerictypmodin", &[words]).map_err(Failure::of_data)?.int()? as i32)
    }
}

//! Evaluates expressions. Integers are computed in 64 bits, whatever their types.

use anyhow::{Context, Result, bail, ensure};
use forebode_engine::program::declarations::{Kind, TypeRef};

use super::{Expression, Number, Parts, Place, Scene, Value};

impl Scene<'_> {
    pub fn evaluate(&self, expression: &Expression) -> Result<Value> {
        let value = match expression {
            &Expression::Number(number) => self.computed(number),
            Expression::Name(name) => self.lookup(name)?,
            Expression::Printed(number) => {
                let index = number.unwrap_or(self.printed.len()).wrapping_sub(1);
                self.printed.get(index).context("no such value has been printed")?.clone()
            }
            Expression::Member(object, name) => self.member(&self.evaluate(object)?, name)?,
            Expression::Index(all, index) => {
                self.index(&self.evaluate(all)?, self.operand(index)?.as_integer())?
            }
            Expression::Unary(operator, operand) => self.unary(*operator, operand)?,
            Expression::Binary(operator, left, right) => self.binary(operator, left, right)?,
            Expression::Cast(ty, operand) => self.cast(*ty, self.operand(operand)?)?,
        };
        if matches!(value.place, Place::OptimisedOut) { Ok(value) } else { self.referent(value) }
    }

    pub fn operand(&self, expression: &Expression) -> Result<Number> {
        self.number(&self.decayed(self.evaluate(expression)?))
    }

    fn computed(&self, number: Number) -> Value {
        match number {
            Number::Float(number) => {
                Value::integer(self.types.built_in("double"), number.to_bits().into())
            }
            Number::Integer(number) => {
                let name = if number > i64::MAX.into() { "unsigned long" } else { "long" };
                Value::integer(self.types.built_in(name), number)
            }
        }
    }

    fn truth(&self, holds: bool) -> Value {
        Value::integer(self.types.built_in("bool"), holds.into())
    }

    /// An array stands for a pointer to its first element.
    fn decayed(&self, value: Value) -> Value {
        match (&self.types.resolve(value.ty).kind, &value.place) {
            (&Kind::Array(element, _), &Place::Memory(address)) => {
                Value::integer(self.types.pointer_to(element), address.into())
            }
            _ => value,
        }
    }

    fn index(&self, all: &Value, index: i128) -> Result<Value> {
        let is_array = matches!(self.types.resolve(all.ty).kind, Kind::Array(..));
        let first = match self.parts(all)? {
            // Going past the end of an array is how one looks at an overflow.
            Parts::Elements(first, _) if is_array && matches!(first.place, Place::Memory(_)) => {
                first
            }
            Parts::Elements(first, length) | Parts::Text(first, length) => {
                ensure!((0..length.into()).contains(&index), "it has only {length} elements");
                first
            }
            _ => self.target(all)?,
        };
        Ok(self.element(&first, index))
    }

    fn unary(&self, operator: char, operand: &Expression) -> Result<Value> {
        Ok(match operator {
            '*' => {
                let target = self.target(&self.evaluate(operand)?)?;
                let is_void = matches!(self.types.resolve(target.ty).kind, Kind::Void);
                ensure!(!is_void, "it points to `void`; cast it first, as in `*(int *)p`");
                target
            }
            '&' => match self.evaluate(operand)? {
                Value { ty, place: Place::Memory(address), bits: None } => {
                    Value::integer(self.types.pointer_to(ty), address.into())
                }
                Value { place: Place::Slots(..), .. } => {
                    bail!("it has no address, since the program never takes one")
                }
                _ => bail!("it has no address"),
            },
            '!' => self.truth(!self.operand(operand)?.is_true()),
            _ => self.computed(match (operator, self.operand(operand)?) {
                ('-', Number::Float(number)) => Number::Float(-number),
                ('-', Number::Integer(number)) => Number::Integer(number.wrapping_neg()),
                (_, number) => Number::Integer(!number.as_integer()),
            }),
        })
    }

    fn binary(&self, operator: &str, left: &Expression, right: &Expression) -> Result<Value> {
        let holds = |side| Ok::<_, anyhow::Error>(self.operand(side)?.is_true());
        match operator {
            "&&" => return Ok(self.truth(holds(left)? && holds(right)?)),
            "||" => return Ok(self.truth(holds(left)? || holds(right)?)),
            "@" => {
                let Value { ty, place: place @ Place::Memory(_), .. } = self.evaluate(left)? else {
                    bail!("`@` needs a value in memory on its left");
                };
                let count = u64::try_from(self.operand(right)?.as_integer()).ok();
                let count = count.context("`@` needs a count on its right")?;
                return Ok(Value::new(self.types.array_of(ty, count), place));
            }
            _ => {}
        }
        let (left, right) =
            (self.decayed(self.evaluate(left)?), self.decayed(self.evaluate(right)?));
        let (a, b) = (self.number(&left)?, self.number(&right)?);
        let stride = |value: &Value| match self.types.resolve(value.ty).kind {
            Kind::Pointer(target) => Some(i128::from(self.types.size(target).max(1))),
            _ => None,
        };
        let (x, y) = (a.as_integer(), b.as_integer());
        let moved = |pointer: &Value, from: i128, by: i128, size: i128| {
            Value::integer(pointer.ty, from.wrapping_add(by.wrapping_mul(size)))
        };
        Ok(match (operator, stride(&left), stride(&right)) {
            ("+", Some(size), None) => moved(&left, x, y, size),
            ("+", None, Some(size)) => moved(&right, y, x, size),
            ("-", Some(size), None) => moved(&left, x, y, -size),
            ("-", Some(size), Some(_)) => self.computed(Number::Integer((x - y) / size)),
            _ => match compare(operator, a, b) {
                Some(holds) => self.truth(holds),
                None => self.computed(arithmetic(operator, a, b)?),
            },
        })
    }

    fn cast(&self, ty: TypeRef, number: Number) -> Result<Value> {
        let target = self.types.resolve(ty);
        let bits = match (&target.kind, target.size) {
            (Kind::Float, 4) => (number.as_float() as f32).to_bits().into(),
            (Kind::Float, 8) => number.as_float().to_bits().into(),
            (Kind::Boolean, _) => number.is_true().into(),
            (Kind::Integer { .. } | Kind::Character { .. } | Kind::Enumeration(_), _)
            | (Kind::Pointer(_), _) => number.as_integer(),
            _ => bail!("nothing can be cast to `{}`", self.types.name(ty)),
        };
        Ok(Value::integer(ty, bits))
    }
}

/// `None` if `operator` is no comparison.
fn compare(operator: &str, a: Number, b: Number) -> Option<bool> {
    let order = match (a, b) {
        (Number::Integer(a), Number::Integer(b)) => Some(a.cmp(&b)),
        _ => a.as_float().partial_cmp(&b.as_float()),
    };
    Some(match operator {
        "==" => order.is_some_and(|order| order.is_eq()),
        "!=" => order.is_none_or(|order| order.is_ne()),
        "<" => order.is_some_and(|order| order.is_lt()),
        "<=" => order.is_some_and(|order| order.is_le()),
        ">" => order.is_some_and(|order| order.is_gt()),
        ">=" => order.is_some_and(|order| order.is_ge()),
        _ => return None,
    })
}

fn arithmetic(operator: &str, a: Number, b: Number) -> Result<Number> {
    let (Number::Integer(a), Number::Integer(b)) = (a, b) else {
        let (a, b) = (a.as_float(), b.as_float());
        return Ok(Number::Float(match operator {
            "+" => a + b,
            "-" => a - b,
            "*" => a * b,
            "/" => a / b,
            _ => bail!("`{operator}` needs integers"),
        }));
    };
    let shift = || u32::try_from(b).ok().filter(|&by| by < 64).context("the shift is out of range");
    Ok(Number::Integer(match operator {
        "+" => a.wrapping_add(b),
        "-" => a.wrapping_sub(b),
        "*" => a.wrapping_mul(b),
        "/" => a.checked_div(b).context("division by zero")?,
        "%" => a.checked_rem(b).context("division by zero")?,
        "<<" => a << shift()?,
        ">>" => a >> shift()?,
        "&" => a & b,
        "|" => a | b,
        _ => a ^ b,
    }))
}

//! Values of the program at one moment, by their source types.

mod evaluate;
mod names;
mod parse;
mod parts;
mod show;
mod types;

use std::ops::Range;

use anyhow::{Context, Result, bail};
use forebode_engine::consistency::Deviation;
use forebode_engine::number::{Conversion, FloatFormat, Number as Format};
use forebode_engine::program::declarations::{Kind, TypeRef};
use forebode_engine::program::{FunctionId, Slot};
use forebode_engine::{Program, ThreadId};

use crate::Run;
use crate::stack::Frame;
pub use names::Variables;
pub use parse::Expression;
pub use parts::Parts;
pub use show::{Style, quote};
pub use types::Types;

/// Names a value. Nothing is read until it is shown or used.
#[derive(Clone, Debug)]
pub struct Value {
    pub ty: TypeRef,
    pub place: Place,
    /// Of a bit-field: its first bit and its width.
    bits: Option<(u8, u8)>,
}

#[derive(Clone, Debug)]
pub enum Place {
    Memory(u64),
    /// A local whose address the program never takes. It is this many bytes into a frame's slots.
    Slots(Activation, u64),
    Computed(Vec<u8>),
    /// A local that was split, with the place of each range of its bytes that is known.
    Pieces(Vec<(Range<u64>, Place)>),
    OptimisedOut,
}

/// A frame, for as long as it lives.
#[derive(Clone, Copy, Debug)]
pub struct Activation {
    pub thread: ThreadId,
    pub depth: usize,
    pub function: FunctionId,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer(i128),
    Float(f64),
}

/// What names are looked up in, and values read from.
#[derive(Clone, Copy)]
pub struct Scene<'s> {
    pub run: &'s Run,
    pub types: &'s Types,
    pub thread: ThreadId,
    pub frame: Option<Frame<'s>>,
    /// What `$1`, `$2` and so on stand for.
    pub printed: &'s [Value],
    /// Reads whose values are shown in place of what memory holds.
    pub stale: &'s [Deviation],
}

impl Value {
    pub fn new(ty: TypeRef, place: Place) -> Value {
        Value { ty, place, bits: None }
    }

    fn integer(ty: TypeRef, number: i128) -> Value {
        Value::new(ty, Place::Computed(number.to_le_bytes().to_vec()))
    }
}

impl Place {
    pub fn in_slot(frame: &Frame<'_>, slot: Slot) -> Place {
        let (thread, depth, function) = (frame.thread, frame.depth(), frame.function);
        Place::Slots(Activation { thread, depth, function }, 8 * u64::from(slot.0))
    }

    fn plus(&self, bytes: u64) -> Place {
        match self {
            Place::Memory(address) => Place::Memory(address.wrapping_add(bytes)),
            Place::Slots(frame, offset) => Place::Slots(*frame, offset.wrapping_add(bytes)),
            Place::Computed(all) => {
                Place::Computed(all.get(bytes as usize..).unwrap_or_default().to_vec())
            }
            Place::Pieces(all) => {
                let rest = all.iter().filter(|(own, _)| own.end > bytes).map(|(own, place)| {
                    let place = place.plus(bytes.saturating_sub(own.start));
                    (own.start.saturating_sub(bytes)..own.end - bytes, place)
                });
                Place::Pieces(rest.collect())
            }
            Place::OptimisedOut => Place::OptimisedOut,
        }
    }
}

impl Number {
    pub fn is_true(self) -> bool {
        self.as_float() != 0.0
    }

    fn as_float(self) -> f64 {
        match self {
            Number::Integer(number) => number as f64,
            Number::Float(number) => number,
        }
    }

    fn as_integer(self) -> i128 {
        match self {
            Number::Integer(number) => number,
            Number::Float(number) => number as i128,
        }
    }
}

impl<'s> Scene<'s> {
    /// More than this is not read at once, whatever a damaged length or a large `@` says.
    const MAX_READ: u64 = 1 << 26;

    fn program(&self) -> &'s Program {
        self.run.program()
    }

    /// How many bytes hold the value.
    pub fn extent(&self, value: &Value) -> u64 {
        match value.bits {
            Some((first, width)) => (u64::from(first) + u64::from(width)).div_ceil(8),
            None => self.types.size(value.ty),
        }
    }

    fn read(&self, place: &Place, size: u64) -> Result<Vec<u8>> {
        if size > Self::MAX_READ {
            bail!("{size} bytes are too many to read");
        }
        let size = size as usize;
        match *place {
            Place::Memory(address) => {
                let mut bytes = vec![0; size];
                let read = self.run.memory_for(self.thread, address).read(address, &mut bytes);
                self.stale.iter().for_each(|own| _ = own.overlay(address, &mut bytes));
                read.map(|()| bytes).with_context(|| self.why_unreadable(address))
            }
            Place::Slots(Activation { thread, depth, function }, offset) => {
                let is_there = self.run.frame_at(thread, depth).is_some_and(|f| f.0 == function);
                let byte = |at: u64| {
                    let slot = u32::try_from(at / 8).ok().filter(|_| is_there)?;
                    Some(
                        self.run.slot_at(thread, depth, Slot(slot))?.to_le_bytes()[at as usize % 8],
                    )
                };
                let bytes = (offset..=u64::MAX).take(size).map(byte).collect::<Option<_>>();
                bytes.context("its frame is gone")
            }
            Place::Computed(ref bytes) => {
                Ok(bytes.get(..size).context("that lies outside the value")?.to_vec())
            }
            Place::Pieces(ref pieces) => {
                let mut bytes = Vec::new();
                while let done = bytes.len() as u64
                    && bytes.len() < size
                {
                    let piece = pieces.iter().find(|(own, _)| own.contains(&done));
                    let (own, place) = piece.context("optimised out")?;
                    let length = own.end.min(size as u64) - done;
                    bytes.extend(self.read(&place.plus(done - own.start), length)?);
                }
                Ok(bytes)
            }
            Place::OptimisedOut => bail!("optimised out"),
        }
    }

    fn why_unreadable(&self, address: u64) -> String {
        let (memory, start) = (
            self.run.memory_for(self.thread, address),
            format!("cannot access memory at {address:#x}"),
        );
        let Some(object) = memory.object_at(address) else { return start };
        let described = object.describe(self.program());
        match memory.live_object_at(address) {
            None => format!("{start}: {described} has been freed"),
            Some(_) => format!("{start}, at offset {} of {described}", address - object.base),
        }
    }

    /// The value as it is now, whatever happens to its place.
    pub fn capture(&self, value: &Value) -> Result<Vec<u8>> {
        match value.bits {
            Some(_) => Ok(self.raw(value)?.0.to_le_bytes().to_vec()),
            None => self.read(&value.place, self.extent(value)),
        }
    }

    /// A place that keeps what the value is now.
    pub fn snapshot(&self, value: &Value) -> Place {
        let kept = |bytes: Result<Vec<u8>>| bytes.map_or(Place::OptimisedOut, Place::Computed);
        let keep = |(own, place): &(Range<u64>, Place)| {
            (own.clone(), kept(self.read(place, own.end - own.start)))
        };
        match &value.place {
            Place::Pieces(all) if value.bits.is_none() => {
                Place::Pieces(all.iter().map(keep).collect())
            }
            _ => kept(self.capture(value)),
        }
    }

    /// The bits of a scalar, and how many it has.
    fn raw(&self, value: &Value) -> Result<(u128, u32)> {
        let size = self.extent(value);
        if !(1..=16).contains(&size) {
            bail!("a value of the type `{}` is not a number", self.types.name(value.ty));
        }
        let bytes = self.read(&value.place, size)?;
        let word = bytes.iter().rfold(0, |word, &byte| word << 8 | u128::from(byte));
        let (first, width) = value.bits.unwrap_or((0, 8 * size as u8));
        let width = u32::from(width).clamp(1, 128);
        Ok((word >> first & u128::MAX >> (128 - width), width))
    }

    pub fn number(&self, value: &Value) -> Result<Number> {
        let ty = self.types.resolve(value.ty);
        let is_signed = match &ty.kind {
            Kind::Integer { is_signed } | Kind::Character { is_signed } => *is_signed,
            Kind::Enumeration(all) => all.iter().any(|(_, number)| *number < 0),
            Kind::Boolean | Kind::Pointer(_) | Kind::Reference(_) => false,
            Kind::Float => {
                let from = Format::Float(match ty.size {
                    2 if ty.name == "__bf16" => FloatFormat::Brain,
                    2 => FloatFormat::Half,
                    4 => FloatFormat::Single,
                    8 => return Ok(Number::Float(f64::from_bits(self.raw(value)?.0 as u64))),
                    _ if ty.name == "long double" => FloatFormat::X87,
                    _ => FloatFormat::Quad,
                });
                let padding = if ty.name == "long double" { 48 } else { 0 };
                let widen = Conversion { from, to: Format::Float(FloatFormat::Double) };
                let bits = widen.apply(self.raw(value)?.0 & u128::MAX >> padding);
                return Ok(Number::Float(f64::from_bits(bits as u64)));
            }
            Kind::Record(_) if ty.name.starts_with("atomic<") => {
                let of_bool = |_| self.member(&self.member(value, "_M_base")?, "_M_i");
                return self.number(&self.member(value, "_M_i").or_else(of_bool)?);
            }
            _ => bail!("a value of the type `{}` is not a number", self.types.name(value.ty)),
        };
        let (bits, width) = self.raw(value)?;
        let unused = if is_signed { 128 - width } else { 0 };
        Ok(Number::Integer((bits << unused) as i128 >> unused))
    }

    fn word(&self, value: &Value) -> Result<u64> {
        Ok(self.number(value)?.as_integer() as u64)
    }

    fn word_at(&self, place: &Place) -> Result<u64> {
        self.word(&Value::new(self.types.built_in("unsigned long"), place.clone()))
    }
}

//! Instructions that only rearrange lanes.

use iced_x86::Mnemonic as M;

use super::{Lifter, ints};
use crate::ir::{Type, Value};

impl Lifter<'_, '_> {
    pub(super) fn shuffle(&self) -> Option<()> {
        use M::*;
        let mnemonic = self.instruction.mnemonic();
        let chosen = |lane: u32| self.selector() >> (2 * (lane % 4)) & 3;
        match mnemonic {
            Punpcklqdq | Unpcklpd => self.choose_halves(0, 0),
            Punpckhqdq | Unpckhpd => self.choose_halves(1, 1),
            Shufpd => self.choose_halves(self.selector() & 1, self.selector() >> 1 & 1),
            Punpcklbw | Punpckhbw => self.interleave(8, mnemonic == Punpckhbw),
            Punpcklwd | Punpckhwd => self.interleave(16, mnemonic == Punpckhwd),
            Punpckldq | Unpcklps => self.interleave(32, false),
            Punpckhdq | Unpckhps => self.interleave(32, true),
            Shufps => self.rearrange(32, |lane| chosen(lane) + lane / 2 * 4),
            Pshufd => self.permute(32, chosen),
            Pshuflw => self.permute(16, |lane| if lane < 4 { chosen(lane) } else { lane }),
            Pshufhw => self.permute(16, |lane| if lane < 4 { lane } else { 4 + chosen(lane) }),
            Movsldup => self.permute(32, |lane| lane & !1),
            Movshdup => self.permute(32, |lane| lane | 1),
            Psrldq => self.slide(&self.halves(0)?, 8 * self.selector() as i32),
            Pslldq => self.slide(&self.halves(0)?, -8 * self.selector() as i32),
            Palignr => self.slide(
                [self.halves(1)?, self.halves(0)?].as_flattened(),
                8 * self.selector() as i32,
            ),
            Pshufb => self.x86_intrinsic("ssse3.pshuf.b.128", ints(8), ints(8)),
            _ => None,
        }
    }

    fn choose_halves(&self, first: u32, second: u32) -> Option<()> {
        self.set_halves(0, [self.half(0, first as usize)?, self.halves(1)?[second as usize]])
    }

    fn interleave(&self, bits: u32, is_high: bool) -> Option<()> {
        let count = 128 / bits;
        self.rearrange(bits, |lane| {
            lane / 2 + lane % 2 * count + if is_high { count / 2 } else { 0 }
        })
    }

    /// Takes each lane from the destination or, with a higher number, from the source.
    fn rearrange(&self, bits: u32, source: impl Fn(u32) -> u32) -> Option<()> {
        let (a, b) = (self.lanes(0, ints(bits))?, self.lanes(1, ints(bits))?);
        self.set_lanes(self.pick(a, b, (0..128 / bits).map(source)))
    }

    fn permute(&self, bits: u32, source: impl Fn(u32) -> u32) -> Option<()> {
        let a = self.lanes(1, ints(bits))?;
        self.set_lanes(self.pick(a, a, (0..128 / bits).map(source)))
    }

    /// The 128 bits from `start` of a number with these `words`, around which there are zeros.
    fn slide(&self, words: &[Value], start: i32) -> Option<()> {
        let word = |index: i32| {
            let found = usize::try_from(index).ok().and_then(|index| words.get(index));
            found.copied().unwrap_or(Value::zero(Type::Int(64)))
        };
        let (first, by) = (start.div_euclid(64), start.rem_euclid(64) as u64);
        let half = |index: i32| match by {
            0 => word(index),
            _ => {
                let upper = self.with("shl", word(index + 1), 64 - by);
                self.binary("or", self.with("lshr", word(index), by), upper)
            }
        };
        self.set_halves(0, [half(first), half(first + 1)])
    }
}

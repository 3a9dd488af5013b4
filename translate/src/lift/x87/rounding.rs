//! The x87's control and status words.
//!
//! Compilers change the rounding only around a conversion to an integer. So the control word is a
//! local of each function, and a run stops if anything else would depend on a changed one.

use iced_x86::Mnemonic as M;

use super::Lifter;
use crate::ir::{Type, Value};

/// The variable that holds the control word.
pub(crate) const CONTROL: Value = Value::named(Type::Pointer, "%control");
/// Rounding to nearest in full precision, with exceptions masked.
pub(crate) const DEFAULT_CONTROL: u64 = 0x037f;
const SETTINGS: u64 = 0x0f3f;
const SHORT: Type = Type::Int(16);

impl Lifter<'_, '_> {
    pub(super) fn x87_control(&self) -> Option<()> {
        match self.instruction.mnemonic() {
            M::Fnstcw | M::Fstcw => self.set(0, self.load_own(SHORT, CONTROL)),
            M::Fldcw => Some(self.store_own(self.get(0)?, CONTROL)),
            M::Fxam => Some(self.recent.status.set(Some(self.examine(self.st(0))))),
            M::Fnstsw if self.follows_examination() => self.set(0, self.recent.status.take()?),
            _ => None,
        }
    }

    /// Other instructions change the status word too, which is not followed.
    fn follows_examination(&self) -> bool {
        let image = self.function.image;
        image.decode(self.instruction.ip().wrapping_sub(2)).mnemonic() == M::Fxam
    }

    /// The condition bits that say the sign and the class of a number.
    fn examine(&self, number: Value) -> Value {
        let bits = self.view(number, Type::Int(80));
        let (high, fraction) = (self.field(bits, 64, 16), self.resize(bits, 64));
        let (exponent, class) = (self.with("and", high, 0x7fff), |own| Value::constant(SHORT, own));
        let is_bare = self.is("eq", self.with("shl", fraction, 1), 0);
        let greatest = self.select(is_bare, class(0x0500), class(0x0100));
        let least = self.select(self.is("eq", fraction, 0), class(0x4000), class(0x4400));
        let other = self.select(self.is("eq", exponent, 0), least, class(0x0400));
        let class = self.select(self.is("eq", exponent, 0x7fff), greatest, other);
        self.deposit(class, self.field(high, 15, 1), 9)
    }

    pub(in crate::lift) fn check_rounding(&self) {
        if self.function.frame.sets_rounding {
            let settings = self.with("and", self.load_own(SHORT, CONTROL), SETTINGS);
            self.stop_if(
                self.is("ne", settings, DEFAULT_CONTROL & SETTINGS),
                "computing in a floating-point mode other than the default",
            );
        }
    }

    /// To a whole number, as the control word says.
    pub(super) fn rounded(&self, number: Value) -> Value {
        let nearest = self.intrinsic("rint", &[number]);
        if !self.function.frame.sets_rounding {
            return nearest;
        }
        let mode = self.field(self.load_own(SHORT, CONTROL), 10, 2);
        (1..).zip(["floor", "ceil", "trunc"]).fold(nearest, |others, (own, name)| {
            self.select(self.is("eq", mode, own), self.intrinsic(name, &[number]), others)
        })
    }
}

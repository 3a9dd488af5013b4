//! The processor's state, cut into the pieces that are followed one by one.

use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

use iced_x86::Register as Named;

use crate::ir::{BOOL, EXTENDED, Type, WORD};

/// A general register, half of a vector register, a flag or a place on the x87 stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Register(pub u8);

pub(crate) const RAX: Register = Register(0);
pub(crate) const RCX: Register = Register(1);
pub(crate) const RDX: Register = Register(2);
pub(crate) const RBX: Register = Register(3);
pub(crate) const RSP: Register = Register(4);
pub(crate) const RBP: Register = Register(5);
pub(crate) const RSI: Register = Register(6);
pub(crate) const RDI: Register = Register(7);
pub(crate) const R8: Register = Register(8);
pub(crate) const R9: Register = Register(9);
pub(crate) const R10: Register = Register(10);
const FIRST_VECTOR: u8 = 16;
pub(crate) const CARRY: Register = Register(48);
pub(crate) const PARITY: Register = Register(49);
pub(crate) const ADJUST: Register = Register(50);
pub(crate) const ZERO: Register = Register(51);
pub(crate) const SIGN: Register = Register(52);
pub(crate) const OVERFLOW: Register = Register(53);
const FIRST_X87: u8 = 54;
/// No real register: the address of the arguments that the caller left on its stack.
pub(crate) const ARGUMENTS: Register = Register(62);
pub(crate) const COUNT: usize = 63;

pub(crate) const INTEGER_ARGUMENTS: [Register; 6] = [RDI, RSI, RDX, RCX, R8, R9];
pub(crate) const VECTOR_ARGUMENTS: usize = 8;
pub(crate) const FLAGS: [Register; 6] = [CARRY, PARITY, ADJUST, ZERO, SIGN, OVERFLOW];

impl Register {
    /// The general register that `named` is, or is part of.
    pub fn of(named: Named) -> Option<Register> {
        named.is_gpr().then(|| Register(named.full_register().number() as u8))
    }

    /// The low half and the high half.
    pub const fn vector(number: usize) -> [Register; 2] {
        let low = FIRST_VECTOR + 2 * number as u8;
        [Register(low), Register(low + 1)]
    }

    /// Counted from the top of the stack.
    pub const fn x87(number: usize) -> Register {
        Register(FIRST_X87 + (number % 8) as u8)
    }

    /// What it was before the top of the x87 stack had moved by `turn`.
    pub fn turned(self, turn: usize) -> Register {
        match Set::X87.has(self) {
            true => Register::x87(usize::from(self.0 - FIRST_X87) + turn),
            false => self,
        }
    }

    pub fn index(self) -> usize {
        self.0.into()
    }

    pub fn ty(self) -> Type {
        match self {
            _ if Set::FLAGS.has(self) => BOOL,
            _ if Set::X87.has(self) => EXTENDED,
            _ => WORD,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Set(u64);

impl Set {
    pub const NONE: Set = Set(0);
    pub const FLAGS: Set = Set::of(&FLAGS);
    pub const X87: Set = Set(0xff << FIRST_X87);
    /// By the System V ABI: `rbx`, `rbp` and `r12` to `r15`.
    pub const CALLEE_SAVED: Set = Set(0xf028);
    pub const CALLER_SAVED: Set = Set((1 << ARGUMENTS.0) - 1 - Set::CALLEE_SAVED.0 - (1 << RSP.0));
    pub const RESULTS: Set = {
        let ([low, high], [second, _]) = (Register::vector(0), Register::vector(1));
        Set::of(&[RAX, RDX, low, high, second, Register::x87(0), Register::x87(1)])
    };
    /// With `rax` for the number of vectors, and `r10` for the frame of an enclosing function.
    pub const PARAMETERS: Set =
        Set(Set::of(&INTEGER_ARGUMENTS).0 | Set::of(&[RAX, R10]).0 | 0xffff << FIRST_VECTOR);
    /// The high halves of the vector arguments after the second, which few calls have.
    pub const RARE_PARAMETERS: Set = Set(0xaaa0 << FIRST_VECTOR);

    pub const fn of(registers: &[Register]) -> Set {
        match registers {
            [] => Set::NONE,
            [first, rest @ ..] => Set(1 << first.0 | Set::of(rest).0),
        }
    }

    pub const fn with(self, register: Register) -> Set {
        Set(self.0 | 1 << register.0)
    }

    pub fn has(self, register: Register) -> bool {
        self.0 >> register.0 & 1 != 0
    }

    pub fn iter(self) -> impl Iterator<Item = Register> + Clone {
        let rest = |&bits: &u64| Some(bits & bits.wrapping_sub(1));
        let all = std::iter::successors(Some(self.0), rest).take_while(|&bits| bits != 0);
        all.map(|bits| Register(bits.trailing_zeros() as u8))
    }

    /// As [`Register::turned`].
    pub fn turned(self, turn: usize) -> Set {
        let stack = ((self.0 >> FIRST_X87) as u8).rotate_left(turn as u32);
        Set((self - Set::X87).0 | u64::from(stack) << FIRST_X87)
    }
}

impl From<Register> for Set {
    fn from(register: Register) -> Set {
        Set(1 << register.0)
    }
}

impl FromIterator<Register> for Set {
    fn from_iter<I: IntoIterator<Item = Register>>(registers: I) -> Set {
        registers.into_iter().fold(Set::NONE, |set, register| set | register)
    }
}

impl<T: Into<Set>> BitOr<T> for Set {
    type Output = Set;

    fn bitor(self, other: T) -> Set {
        Set(self.0 | other.into().0)
    }
}

impl<T: Into<Set>> BitOrAssign<T> for Set {
    fn bitor_assign(&mut self, other: T) {
        *self = *self | other;
    }
}

impl<T: Into<Set>> BitAnd<T> for Set {
    type Output = Set;

    fn bitand(self, other: T) -> Set {
        Set(self.0 & other.into().0)
    }
}

impl<T: Into<Set>> Sub<T> for Set {
    type Output = Set;

    fn sub(self, other: T) -> Set {
        Set(self.0 & !other.into().0)
    }
}

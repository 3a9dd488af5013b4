//! The common operations again, in the form that runs fastest: one variant for each operator and
//! width, with masks worked out. Each site has one entry, so a thread can change between this code
//! and the general one anywhere.

use super::{Address, Callee, Function, FunctionId, Instruction, Op, Program, Site, Slot};
use crate::compiled::{Compiled, Compiling};
use crate::number::{
    BitOp, Conversion, FloatFormat, FloatOp, FloatPredicate, IntOp, Predicate, mask,
};

/// A slot that its function is known to have.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Register(u16);

impl Register {
    #[inline(always)]
    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// Work and steps in one word, so that one addition counts both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub(crate) struct Weight(u64);

impl Weight {
    /// No function weighs more, so adding one to as much again cannot carry into the work.
    pub const MAX_WORK: u64 = 1 << 30;

    pub fn of(instruction: &Instruction) -> Weight {
        Weight(u64::from(instruction.work) << 32 | u64::from(instruction.steps))
    }

    /// Adding these adds the weights.
    pub fn bits(self) -> u64 {
        self.0
    }

    /// The greatest that has this much work.
    #[inline(always)]
    pub fn up_to(work: u64) -> Weight {
        Weight(work.min(Self::MAX_WORK) << 32 | u64::from(u32::MAX))
    }

    #[inline(always)]
    pub fn plus(self, other: Weight) -> Weight {
        Weight(self.0 + other.0)
    }

    #[inline(always)]
    pub fn steps(self) -> u64 {
        self.0 & u64::from(u32::MAX)
    }

    #[inline(always)]
    pub fn work(self) -> u64 {
        self.0 >> 32
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry {
    pub op: Quick,
    pub weight: Weight,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Operands {
    pub dst: Register,
    pub a: Register,
    pub b: Register,
}

/// `value` is loaded from or stored at `base + index * scale + offset`.
#[derive(Clone, Copy, Debug)]
#[repr(C, packed(2))]
pub(crate) struct Located {
    pub value: Register,
    pub base: Register,
    pub index: Register,
    pub scale: u32,
    pub offset: i32,
}

/// `unused` is how many bits of a word lie above the operands.
#[derive(Clone, Copy, Debug)]
#[repr(u8)]
pub(crate) enum Quick {
    /// Left to the general code.
    General,
    Move(Register, Register),
    /// A move and the next, which keeps its own entry.
    MoveTwice([(Register, Register); 2]),
    MoveAndJump(Register, Register, Site),
    Add(Operands, u64),
    Sub(Operands, u64),
    Mul(Operands, u64),
    And(Operands),
    Or(Operands),
    Xor(Operands),
    ShiftLeft {
        count_mask: u8,
        of: Operands,
        mask: u64,
    },
    ShiftRight {
        count_mask: u8,
        of: Operands,
    },
    Binary(IntOp, u8, Operands),
    Bits(BitOp, u8, Register, Register),
    SignExtend {
        unused: u8,
        dst: Register,
        src: Register,
        mask: u64,
    },
    Equal {
        is_negated: bool,
        of: Operands,
    },
    Below {
        is_negated: bool,
        of: Operands,
        sign: u64,
    },
    Select(Register, Operands),
    AddDoubles(Operands),
    SubDoubles(Operands),
    MulDoubles(Operands),
    DivideDoubles(Operands),
    Float(FloatOp, FloatFormat, Operands),
    FloatCompare(FloatPredicate, FloatFormat, Operands),
    Convert(Conversion, Register, Register),
    Address(Located),
    /// Extends the `int` in `of.b` into `wide`, and then takes the address that it indexes.
    ExtendAndAddress {
        wide: Register,
        of: Operands,
        scale: u32,
    },
    Load1(Located),
    Load2(Located),
    Load4(Located),
    Load8(Located),
    Store1(Located),
    Store2(Located),
    Store4(Located),
    Store8(Located),
    /// Goes on only if the first is below the second.
    ExpectBelow(Register, Register),
    /// Likewise, unless it is zero.
    ExpectZero(Register),
    Jump(Site),
    IfEqual {
        a: Register,
        b: Register,
        then: Site,
        otherwise: Site,
    },
    IfBelow {
        a: Register,
        b: Register,
        then: Site,
        otherwise: Site,
    },
    IfLess {
        unused: u8,
        a: Register,
        b: Register,
        then: Site,
        otherwise: Site,
    },
    /// Its cases are those of the general code.
    Switch(Register),
    /// Likewise its callee and arguments.
    Call,
    /// Of one word, or of zero if the function has no result.
    Return(Register),
}

#[derive(Debug)]
pub(crate) struct Code {
    entries: Vec<Entry>,
    /// For each function, its sites and how many slots it needs. One that fails the check has no sites.
    checked: Vec<(std::ops::Range<u32>, u32)>,
    pub compiled: Compiled,
}

impl Program {
    #[inline]
    pub(crate) fn quick_code(&self) -> &Code {
        self.quick
            .0
            .get_or_init(|| Code::of(self, Compiling::from_environment().unwrap_or_default()))
    }

    /// Overrides [`Compiling::from_environment`].
    ///
    /// # Panics
    ///
    /// If the program has run already.
    pub fn compile_when(&self, when: Compiling) {
        assert!(self.quick.0.set(Code::of(self, when)).is_ok(), "the program has run already");
    }
}

/// A program's [`Code`], once it has run.
#[derive(Debug, Default)]
pub struct Quickened(std::sync::OnceLock<Code>);

impl Code {
    fn of(program: &Program, when: Compiling) -> Code {
        let mut entries = Vec::with_capacity(program.code.len());
        let check = |function: &Function| {
            let sites = function.code.start as usize..function.code.end as usize;
            let code = program.code.get(sites.clone()).filter(|_| sites.start >= entries.len());
            let Some(code) = code.filter(|code| is_closed(function, code)) else {
                return (0..0, 0);
            };
            entries.resize(sites.start, Entry { op: Quick::General, weight: Weight::default() });
            entries.extend(code.iter().map(|instruction| entry(function, instruction)));
            fuse(&mut entries[sites]);
            (function.code.clone(), function.slots)
        };
        let checked = program.functions.iter().map(check).collect();
        Code { checked, entries, compiled: Compiled::new(program, when) }
    }

    /// All entries, if a frame of `function` that has so many `slots` may run them from `site`.
    #[inline(always)]
    pub fn entries_for(&self, function: FunctionId, site: Site, slots: usize) -> Option<&[Entry]> {
        let (sites, needed) = self.checked.get(function.index())?;
        (sites.contains(&site.0) && slots >= *needed as usize).then_some(&self.entries)
    }
}

/// Whether control can leave the function only by a call, a return or a trap, and its weight fits.
fn is_closed(function: &Function, code: &[Instruction]) -> bool {
    let is_own = |site: &Site| function.code.contains(&site.0);
    let stays = |(instruction, next): (&Instruction, u32)| match &instruction.op {
        Op::Jump { to } => is_own(to),
        Op::Branch { then, otherwise, .. } => is_own(then) && is_own(otherwise),
        Op::Switch(switch) => is_own(&switch.default) && switch.cases.iter().all(|c| is_own(&c.1)),
        Op::Call(_) | Op::Return { .. } | Op::Trap(_) => true,
        _ => is_own(&Site(next)),
    };
    let weight: u64 = code.iter().map(|each| u64::from(each.work.max(each.steps))).sum();
    weight <= Weight::MAX_WORK && code.iter().zip(function.code.start + 1..).all(stays)
}

fn entry(function: &Function, instruction: &Instruction) -> Entry {
    let Instruction { ref op, steps, work } = *instruction;
    // Fuel bounds the work alone, so it must bound the steps too.
    let op = Translator { function }.translate(op).filter(|_| steps <= work);
    Entry { op: op.unwrap_or(Quick::General), weight: Weight::of(instruction) }
}

/// Phis make runs of moves that end in a jump, and unoptimised code extends every index. No thread
/// can pause inside such a pair.
fn fuse(entries: &mut [Entry]) {
    for next in 1..entries.len() {
        let op = match (entries[next - 1].op, entries[next].op) {
            (Quick::Move(dst, src), Quick::Move(to, from)) => {
                Quick::MoveTwice([(dst, src), (to, from)])
            }
            (Quick::Move(dst, src), Quick::Jump(target)) => Quick::MoveAndJump(dst, src, target),
            (
                Quick::SignExtend { unused: 32, dst: wide, src, mask: u64::MAX },
                Quick::Address(at),
            ) if { at.index }.0 == wide.0 && { at.offset } == 0 => {
                let of = Operands { dst: at.value, a: at.base, b: src };
                Quick::ExtendAndAddress { wide, of, scale: at.scale }
            }
            _ => continue,
        };
        entries[next - 1] =
            Entry { op, weight: entries[next - 1].weight.plus(entries[next].weight) };
    }
}

struct Translator<'a> {
    function: &'a Function,
}

impl Translator<'_> {
    fn register(&self, slot: Slot) -> Option<Register> {
        slot.0.try_into().ok().filter(|_| slot.0 < self.function.slots).map(Register)
    }

    fn operands(&self, dst: Slot, a: Slot, b: Slot) -> Option<Operands> {
        Some(Operands { dst: self.register(dst)?, a: self.register(a)?, b: self.register(b)? })
    }

    fn located(&self, value: Slot, at: Address) -> Option<Located> {
        let Operands { dst: value, a: base, b: index } = self.operands(value, at.base, at.index)?;
        Some(Located { value, base, index, scale: at.scale, offset: at.offset })
    }

    fn translate(&self, op: &Op) -> Option<Quick> {
        let by_size = |size: u8, forms: [fn(Located) -> Quick; 4]| {
            forms.get(size.trailing_zeros() as usize).copied().filter(|_| size.is_power_of_two())
        };
        Some(match *op {
            Op::Move { dst, src } => Quick::Move(self.register(dst)?, self.register(src)?),
            Op::CheckWritten { flag, .. } => {
                Quick::ExpectBelow(self.register(Slot::ZERO)?, self.register(flag)?)
            }
            Op::CheckAligned { remainder } => Quick::ExpectZero(self.register(remainder)?),
            Op::CheckIndex { index, length, .. } => {
                Quick::ExpectBelow(self.register(index)?, self.register(length)?)
            }
            Op::Add { bits, dst, a, b } => integer(IntOp::Add, bits, self.operands(dst, a, b)?),
            Op::Binary { op, bits, dst, a, b } => integer(op, bits, self.operands(dst, a, b)?),
            Op::Bits { op, bits, dst, src } => {
                Quick::Bits(op, bits, self.register(dst)?, self.register(src)?)
            }
            Op::SignExtend { from, to, dst, src } => {
                let (dst, src) = (self.register(dst)?, self.register(src)?);
                Quick::SignExtend { unused: 64 - from, dst, src, mask: mask(to) }
            }
            Op::Compare { predicate, bits, dst, a, b } => {
                let (strict, is_negated, a, b) = strict_form(predicate, a, b);
                let of = self.operands(dst, a, b)?;
                let sign = u64::from(strict.is_signed()) << (bits - 1);
                match strict {
                    Predicate::Equal => Quick::Equal { is_negated, of },
                    _ => Quick::Below { is_negated, of, sign },
                }
            }
            Op::Select { dst, condition, then, otherwise } => {
                Quick::Select(self.register(condition)?, self.operands(dst, then, otherwise)?)
            }
            Op::Float { op, format, dst, a, b } if format.words() == 1 => {
                let of = self.operands(dst, a, b)?;
                match (op, format) {
                    (FloatOp::Add, FloatFormat::Double) => Quick::AddDoubles(of),
                    (FloatOp::Sub, FloatFormat::Double) => Quick::SubDoubles(of),
                    (FloatOp::Mul, FloatFormat::Double) => Quick::MulDoubles(of),
                    (FloatOp::Div, FloatFormat::Double) => Quick::DivideDoubles(of),
                    _ => Quick::Float(op, format, of),
                }
            }
            Op::FloatCompare { predicate, format, dst, a, b } if format.words() == 1 => {
                Quick::FloatCompare(predicate, format, self.operands(dst, a, b)?)
            }
            Op::Convert { conversion, dst, src }
                if conversion.from.words() == 1 && conversion.to.words() == 1 =>
            {
                Quick::Convert(conversion, self.register(dst)?, self.register(src)?)
            }
            Op::Address { dst, at } => Quick::Address(self.located(dst, at)?),
            Op::Load { size, dst, at } => {
                let forms = [Quick::Load1, Quick::Load2, Quick::Load4, Quick::Load8];
                by_size(size, forms)?(self.located(dst, at)?)
            }
            Op::Store { size, src, at } => {
                let forms = [Quick::Store1, Quick::Store2, Quick::Store4, Quick::Store8];
                by_size(size, forms)?(self.located(src, at)?)
            }
            Op::Jump { to } => Quick::Jump(to),
            Op::Branch { predicate, bits, a, b, then, otherwise } => {
                let (strict, is_negated, a, b) = strict_form(predicate, a, b);
                let (then, otherwise) =
                    if is_negated { (otherwise, then) } else { (then, otherwise) };
                let (a, b) = (self.register(a)?, self.register(b)?);
                match strict {
                    Predicate::Equal => Quick::IfEqual { a, b, then, otherwise },
                    Predicate::Below => Quick::IfBelow { a, b, then, otherwise },
                    _ => Quick::IfLess { unused: 64 - bits, a, b, then, otherwise },
                }
            }
            Op::Switch(ref switch) => Quick::Switch(self.register(switch.value)?),
            Op::Call(ref call) if !matches!(call.callee, Callee::External(_)) => Quick::Call,
            Op::Return { words: 0, .. } => Quick::Return(self.register(Slot::ZERO)?),
            Op::Return { value, words: 1 } => Quick::Return(self.register(value)?),
            _ => return None,
        })
    }
}

fn integer(op: IntOp, bits: u8, of: Operands) -> Quick {
    let (mask, count_mask) = (mask(bits), IntOp::count_mask(bits) as u8);
    match op {
        IntOp::Add => Quick::Add(of, mask),
        IntOp::Sub => Quick::Sub(of, mask),
        IntOp::Mul => Quick::Mul(of, mask),
        IntOp::And => Quick::And(of),
        IntOp::Or => Quick::Or(of),
        IntOp::Xor => Quick::Xor(of),
        IntOp::ShiftLeft => Quick::ShiftLeft { count_mask, of, mask },
        IntOp::LogicalShiftRight => Quick::ShiftRight { count_mask, of },
        _ => Quick::Binary(op, bits, of),
    }
}

/// The same comparison by `Equal`, `Below` or `Less`, and whether that must be negated.
fn strict_form(predicate: Predicate, a: Slot, b: Slot) -> (Predicate, bool, Slot, Slot) {
    match predicate {
        Predicate::NotEqual => (Predicate::Equal, true, a, b),
        Predicate::BelowOrEqual => (Predicate::Below, true, b, a),
        Predicate::LessOrEqual => (Predicate::Less, true, b, a),
        strict => (strict, false, a, b),
    }
}

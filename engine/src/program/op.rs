//! The instruction set.

use serde::{Deserialize, Serialize};

use super::{ExternalId, FunctionId, Site, Slot};
use crate::number::{BitOp, Conversion, FloatFormat, FloatOp, FloatPredicate, IntOp, Predicate};

/// An operation, with the weight of the bitcode that was folded into it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Instruction {
    pub op: Op,
    /// Loads, stores, atomics and calls. Traces count these, so they outlive any one lowering.
    pub steps: u32,
    /// All IR instructions. Budgets count these.
    pub work: u32,
}

/// `base + index * scale + offset`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Address {
    pub base: Slot,
    pub index: Slot,
    pub scale: u32,
    pub offset: i32,
}

impl Address {
    pub fn of(base: Slot) -> Address {
        Address { base, index: Slot::ZERO, scale: 0, offset: 0 }
    }

    #[inline(always)]
    pub(crate) fn resolve(&self, slots: &[u64]) -> u64 {
        let scaled = slots[self.index.index()].wrapping_mul(u64::from(self.scale));
        slots[self.base.index()].wrapping_add(scaled).wrapping_add_signed(i64::from(self.offset))
    }
}

/// Integer operations here are at most 64 `bits` wide; [`Op::Wide`] has the rest. Vectors and
/// aggregates are rows of slots, and lowering spells out their operations lane by lane.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[repr(u8)]
pub enum Op {
    Nop,
    Move {
        dst: Slot,
        src: Slot,
    },
    Add {
        bits: u8,
        dst: Slot,
        a: Slot,
        b: Slot,
    },
    Binary {
        op: IntOp,
        bits: u8,
        dst: Slot,
        a: Slot,
        b: Slot,
    },
    Bits {
        op: BitOp,
        bits: u8,
        dst: Slot,
        src: Slot,
    },
    Compare {
        predicate: Predicate,
        bits: u8,
        dst: Slot,
        a: Slot,
        b: Slot,
    },
    Select {
        dst: Slot,
        condition: Slot,
        then: Slot,
        otherwise: Slot,
    },
    SignExtend {
        from: u8,
        to: u8,
        dst: Slot,
        src: Slot,
    },
    Wide(Box<Wide>),
    Float {
        op: FloatOp,
        format: FloatFormat,
        dst: Slot,
        a: Slot,
        b: Slot,
    },
    FloatCompare {
        predicate: FloatPredicate,
        format: FloatFormat,
        dst: Slot,
        a: Slot,
        b: Slot,
    },
    Convert {
        conversion: Conversion,
        dst: Slot,
        src: Slot,
    },

    Address {
        dst: Slot,
        at: Address,
    },
    ThreadLocal {
        dst: Slot,
        offset: u64,
    },
    Load {
        size: u8,
        dst: Slot,
        at: Address,
    },
    Store {
        size: u8,
        src: Slot,
        at: Address,
    },
    LoadWide {
        size: u32,
        dst: Slot,
        address: Slot,
    },
    StoreWide {
        size: u32,
        src: Slot,
        address: Slot,
    },
    Atomic(Box<Atomic>),
    Fence(MemoryOrder),

    Alloca {
        dst: Slot,
        size: Slot,
        align: u32,
    },
    StackSave {
        dst: Slot,
    },
    StackRestore {
        mark: Slot,
    },
    VaStart {
        list: Slot,
    },
    /// The block of the local in memory at this address begins, or ends, which counts as a write.
    BeginScope {
        local: Slot,
    },
    EndScope {
        local: Slot,
    },
    /// Comes before a read of a local in slots, which is unwritten while `flag` is zero.
    CheckWritten {
        flag: Slot,
        local: Slot,
        words: u32,
    },
    /// Comes before an access to an array that has more of its object after it.
    CheckIndex {
        index: Slot,
        length: Slot,
    },

    Jump {
        to: Site,
    },
    Branch {
        predicate: Predicate,
        bits: u8,
        a: Slot,
        b: Slot,
        then: Site,
        otherwise: Site,
    },
    Switch(Box<Switch>),
    Call(Box<CallSite>),
    Return {
        value: Slot,
        words: u32,
    },
    Trap(Box<Trap>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Wide {
    pub kind: WideKind,
    /// The width of the operands.
    pub bits: u32,
    pub dst: Slot,
    pub a: Slot,
    pub b: Slot,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum WideKind {
    Binary(IntOp),
    Bits(BitOp),
    Compare(Predicate),
    SignExtend { to: u32 },
}

impl Wide {
    pub fn result_bits(&self) -> u32 {
        match self.kind {
            WideKind::Binary(_) | WideKind::Bits(_) => self.bits,
            WideKind::Compare(_) => 1,
            WideKind::SignExtend { to } => to,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum MemoryOrder {
    Relaxed,
    Acquire,
    Release,
    AcquireRelease,
    Sequential,
}

impl MemoryOrder {
    pub fn acquires(self) -> bool {
        matches!(self, Self::Acquire | Self::AcquireRelease | Self::Sequential)
    }

    pub fn releases(self) -> bool {
        matches!(self, Self::Release | Self::AcquireRelease | Self::Sequential)
    }
}

/// An atomic access of at most 16 bytes. All kinds but `Store` put the old value in `dst`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Atomic {
    pub kind: AtomicKind,
    pub order: MemoryOrder,
    pub size: u8,
    pub dst: Slot,
    pub address: Slot,
    pub operand: Slot,
}

impl Atomic {
    pub fn words(&self) -> u32 {
        u32::from(self.size).div_ceil(8)
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum AtomicKind {
    Load,
    Store,
    Update(Update),
    /// Whether it succeeded goes in the slot after the old value.
    CompareExchange {
        expected: Slot,
        failure: MemoryOrder,
        /// It may fail though it reads the expected value.
        is_weak: bool,
    },
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Update {
    Exchange,
    Int(IntOp),
    Nand,
    /// Keeps the old value if `predicate(old, operand)` is `keep`: the minima and maxima.
    KeepIf {
        predicate: Predicate,
        keep: bool,
    },
    Float(FloatOp, FloatFormat),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Switch {
    pub value: Slot,
    pub bits: u8,
    /// Sorted by value.
    pub cases: Vec<(u64, Site)>,
    pub default: Site,
}

impl Switch {
    pub(crate) fn target(&self, value: u64) -> Site {
        // Most cases are numbered without gaps.
        let first = self.cases.first().map_or(0, |case| case.0);
        match self.cases.get(value.wrapping_sub(first) as usize) {
            Some(&(case, target)) if case == value => target,
            _ => (self.cases.binary_search_by_key(&value, |case| case.0))
                .map_or(self.default, |index| self.cases[index].1),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Callee {
    Function(FunctionId),
    External(ExternalId),
    Pointer(Slot),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CallSite {
    pub callee: Callee,
    /// One slot for each word of each argument.
    pub arguments: Vec<Slot>,
    /// How the arguments past the fixed ones are laid out for `va_arg`.
    pub variadic: Vec<VariadicArgument>,
    /// The offsets in that layout of the integer and vector registers that follow the fixed ones.
    pub first_free_registers: [u8; 2],
    pub result: Slot,
    pub result_words: u32,
    /// The width of a one-word result, to which the environment's answer is cut.
    pub result_bits: u8,
    /// Where an exception that leaves the callee goes.
    pub landing: Option<Box<LandingPad>>,
}

impl CallSite {
    /// A call with no variadic arguments, no result and no landing pad.
    pub fn new(callee: Callee, arguments: Vec<Slot>) -> CallSite {
        let (variadic, result, landing) = (Vec::new(), Slot::ZERO, None);
        let (first_free_registers, result_words, result_bits) = ([0; 2], 0, 64);
        CallSite {
            callee,
            arguments,
            variadic,
            first_free_registers,
            result,
            result_words,
            result_bits,
            landing,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LandingPad {
    pub target: Site,
    /// Gets the exception, and the slot after it gets the selector.
    pub payload: Slot,
    pub clauses: Vec<Clause>,
    /// Whether it is entered, with the selector zero, even if no clause applies.
    pub is_cleanup: bool,
}

/// A `catch` applies if its one type matches, and a filter if none of its types does.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Clause {
    /// The addresses of type descriptions. Null matches every exception.
    pub types: Vec<u64>,
    pub is_filter: bool,
    pub selector: i32,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct VariadicArgument {
    /// Where it starts in [`CallSite::arguments`].
    pub first: u32,
    pub size: u32,
    /// Where it goes in the callee's area, which starts with the saved registers.
    pub offset: u32,
    /// The argument is a pointer to the bytes to pass.
    pub is_indirect: bool,
}

impl VariadicArgument {
    pub const INTEGERS_END: u32 = 6 * 8;
    pub const VECTORS_END: u32 = Self::INTEGERS_END + 8 * 16;
    pub const STACK_START: u32 = Self::VECTORS_END + 16;
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Trap {
    Unreachable,
    Abort,
    /// Bitcode that could not be lowered. It is an error only if it runs.
    Unsupported(String),
}

impl Op {
    /// Calls `visit` on each slot that this reads.
    pub fn for_each_use(&self, mut visit: impl FnMut(Slot)) {
        let mut spans = |firsts: &[Slot], words: u32| {
            firsts.iter().flat_map(|first| first.span(words)).for_each(&mut visit);
        };
        match *self {
            Op::Nop | Op::ThreadLocal { .. } | Op::Fence(_) | Op::StackSave { .. } => {}
            Op::Jump { .. } | Op::Trap(_) => {}
            Op::Move { src, .. } | Op::Bits { src, .. } | Op::SignExtend { src, .. } => {
                spans(&[src], 1);
            }
            Op::Add { a, b, .. }
            | Op::Binary { a, b, .. }
            | Op::Compare { a, b, .. }
            | Op::Branch { a, b, .. } => spans(&[a, b], 1),
            Op::Select { condition, then, otherwise, .. } => {
                spans(&[condition, then, otherwise], 1);
            }
            Op::Wide(ref wide) => spans(&[wide.a, wide.b], wide.bits.div_ceil(64)),
            Op::Float { format, a, b, .. } | Op::FloatCompare { format, a, b, .. } => {
                spans(&[a, b], format.words());
            }
            Op::Convert { conversion, src, .. } => spans(&[src], conversion.from.words()),
            Op::Address { at, .. } | Op::Load { at, .. } => spans(&[at.base, at.index], 1),
            Op::Store { src, at, .. } => spans(&[src, at.base, at.index], 1),
            Op::LoadWide { address, .. } => spans(&[address], 1),
            Op::StoreWide { size, src, address } => {
                spans(&[src], size.div_ceil(8));
                spans(&[address], 1);
            }
            Op::Atomic(ref atomic) => {
                spans(&[atomic.address], 1);
                match atomic.kind {
                    AtomicKind::Load => {}
                    AtomicKind::CompareExchange { expected, .. } => {
                        spans(&[atomic.operand, expected], atomic.words());
                    }
                    _ => spans(&[atomic.operand], atomic.words()),
                }
            }
            Op::Alloca { size: slot, .. }
            | Op::StackRestore { mark: slot }
            | Op::BeginScope { local: slot }
            | Op::EndScope { local: slot }
            | Op::CheckWritten { flag: slot, .. }
            | Op::VaStart { list: slot } => spans(&[slot], 1),
            Op::CheckIndex { index, length } => spans(&[index, length], 1),
            Op::Switch(ref switch) => spans(&[switch.value], 1),
            Op::Call(ref call) => {
                if let Callee::Pointer(pointer) = call.callee {
                    spans(&[pointer], 1);
                }
                spans(&call.arguments, 1);
            }
            Op::Return { value, words } => spans(&[value], words),
        }
    }

    /// The first slot that this writes, and how many it writes.
    #[inline]
    pub fn definition(&self) -> (Slot, u32) {
        match *self {
            Op::Move { dst, .. }
            | Op::Add { dst, .. }
            | Op::Binary { dst, .. }
            | Op::Bits { dst, .. }
            | Op::Compare { dst, .. }
            | Op::Select { dst, .. }
            | Op::SignExtend { dst, .. }
            | Op::FloatCompare { dst, .. }
            | Op::Address { dst, .. }
            | Op::ThreadLocal { dst, .. }
            | Op::Load { dst, .. }
            | Op::Alloca { dst, .. }
            | Op::StackSave { dst } => (dst, 1),
            Op::Wide(ref wide) => (wide.dst, wide.result_bits().div_ceil(64)),
            Op::Float { format, dst, .. } => (dst, format.words()),
            Op::Convert { conversion, dst, .. } => (dst, conversion.to.words()),
            Op::LoadWide { size, dst, .. } => (dst, size.div_ceil(8)),
            Op::Atomic(ref atomic) => match atomic.kind {
                AtomicKind::Store => (Slot::ZERO, 0),
                AtomicKind::CompareExchange { .. } => (atomic.dst, atomic.words() + 1),
                _ => (atomic.dst, atomic.words()),
            },
            Op::Call(ref call) => (call.result, call.result_words),
            _ => (Slot::ZERO, 0),
        }
    }

    /// Whether this does nothing but compute its result.
    pub fn is_pure(&self) -> bool {
        match self {
            Op::Binary { op, .. } => !op.divides(),
            Op::Move { .. }
            | Op::Add { .. }
            | Op::Bits { .. }
            | Op::Compare { .. }
            | Op::Select { .. }
            | Op::SignExtend { .. }
            | Op::Float { .. }
            | Op::FloatCompare { .. }
            | Op::Convert { .. }
            | Op::Address { .. } => true,
            _ => false,
        }
    }

    /// Where control can go from here, or `None` if it only goes on to `next`.
    pub fn targets(&self, next: Site) -> Option<Vec<Site>> {
        match self {
            Op::Call(call) => call.landing.as_ref().map(|pad| vec![next, pad.target]),
            Op::Jump { to } => Some(vec![*to]),
            Op::Branch { then, otherwise, .. } => Some(vec![*then, *otherwise]),
            Op::Switch(switch) => {
                Some(switch.cases.iter().map(|case| case.1).chain([switch.default]).collect())
            }
            Op::Return { .. } | Op::Trap(_) => Some(Vec::new()),
            _ => None,
        }
    }
}

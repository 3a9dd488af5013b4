//! The instruction set.

use serde::{Deserialize, Serialize};

use super::{ExternalId, FunctionId, Site, Slot};
use crate::number::wide::WideKind;
use crate::number::{BitOp, Conversion, FloatFormat, FloatOp, FloatPredicate, IntOp, Predicate};

/// An operation, with the weight of the bitcode that was folded into it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Instruction {
    /// What it does. The folded instructions need nothing done.
    pub op: Op,
    /// Loads, stores, atomics and calls. Traces count these, so they outlive any one lowering.
    pub steps: u32,
    /// All IR instructions. Budgets count these.
    pub work: u32,
}

/// `base + index * scale + offset`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Address {
    /// Holds the pointer.
    pub base: Slot,
    /// [`Slot::ZERO`] if there is none.
    pub index: Slot,
    /// The size of an element, in bytes.
    pub scale: u32,
    /// In bytes. The whole sum wraps.
    pub offset: i32,
}

impl Address {
    /// Just what the slot holds.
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
///
/// Fields have the same meaning in all variants. `dst` gets the result, and `a`, `b` and `src` hold
/// the operands, zero-extended from `bits`. Memory is reached `at` an [`Address`], or at the `address`
/// that a slot holds. Sizes are in bytes.
#[expect(missing_docs, reason = "the fields are explained once, for all variants")]
#[derive(Clone, Debug, Serialize, Deserialize)]
#[repr(u8)]
pub enum Op {
    /// Only carries the weight of instructions that were folded away.
    Nop,
    /// Copies one word.
    Move { dst: Slot, src: Slot },
    /// The commonest case of [`Op::Binary`].
    Add { bits: u8, dst: Slot, a: Slot, b: Slot },
    /// `a op b`. A division that the processor traps on is a violation.
    Binary { op: IntOp, bits: u8, dst: Slot, a: Slot, b: Slot },
    /// Counts or rearranges the bits of `src`.
    Bits { op: BitOp, bits: u8, dst: Slot, src: Slot },
    /// One if the predicate holds of `a` and `b`, and zero if not.
    Compare { predicate: Predicate, bits: u8, dst: Slot, a: Slot, b: Slot },
    /// Copies `then` if `condition` is not zero, and else `otherwise`.
    Select { dst: Slot, condition: Slot, then: Slot, otherwise: Slot },
    /// Widens from so many bits to so many. Extending with zeros needs no operation.
    SignExtend { from: u8, to: u8, dst: Slot, src: Slot },
    /// Arithmetic on integers of more than 64 bits.
    Wide(Box<Wide>),
    /// `a op b`, on floats of one or two slots.
    Float { op: FloatOp, format: FloatFormat, dst: Slot, a: Slot, b: Slot },
    /// As [`Op::Compare`], for floats.
    FloatCompare { predicate: FloatPredicate, format: FloatFormat, dst: Slot, a: Slot, b: Slot },
    /// Between two floats, or a float and an integer.
    Convert { conversion: Conversion, dst: Slot, src: Slot },

    /// Computes an address, and does not access it.
    Address { dst: Slot, at: Address },
    /// The address so many bytes into this thread's block of thread-locals.
    ThreadLocal { dst: Slot, offset: u64 },
    /// A plain read of at most 8 bytes, which are zero-extended.
    Load { size: u8, dst: Slot, at: Address },
    /// A plain write of the low `size` bytes, at most 8.
    Store { size: u8, src: Slot, at: Address },
    /// A plain read of `size` bytes into a row of slots, as one access.
    LoadWide { size: u32, dst: Slot, address: Slot },
    /// A plain write of `size` bytes from a row of slots, as one access.
    StoreWide { size: u32, src: Slot, address: Slot },
    /// An atomic load, store or read-modify-write.
    Atomic(Box<Atomic>),
    /// Between threads. One that only orders a thread with its signal handlers is dropped.
    Fence(MemoryOrder),

    /// Makes a local in memory, which ends with its frame, and gives its address. `size` holds a
    /// count of bytes, and `align` is one. Unless it `is_zeroed`, it is unwritten.
    Alloca { dst: Slot, size: Slot, align: u32, is_zeroed: bool },
    /// Gives a mark: how many locals the thread has in memory.
    StackSave { dst: Slot },
    /// Ends the locals that were made since the mark, as at the end of a variable-length array's
    /// block.
    StackRestore { mark: Slot },
    /// Sets up the `va_list` that `list` points to, at the first variadic argument.
    VaStart { list: Slot },
    /// The block of the local in memory at this address begins, which leaves it unwritten.
    BeginScope { local: Slot },
    /// That block ends, which counts as a write to all of the local.
    EndScope { local: Slot },
    /// Comes before a read of a local in slots, which is unwritten while `flag` is zero.
    CheckWritten { flag: Slot, local: Slot, words: u32 },
    /// Comes before an access to an array that has more of its object after it. A pointer
    /// does not know the array's elements, so its index `is_in_bytes`.
    CheckIndex { index: Slot, length: Slot, is_in_bytes: bool },
    /// Comes before an access that faults unless `remainder`, that of its address by 16, is zero.
    CheckAligned { remainder: Slot },

    /// Goes on at another site of the same function, as all jumps must.
    Jump { to: Site },
    /// A comparison and the jump that depends on it.
    Branch { predicate: Predicate, bits: u8, a: Slot, b: Slot, then: Site, otherwise: Site },
    /// A jump by a table.
    Switch(Box<Switch>),
    /// Of a function or of the environment. The frame stays at this site until it returns.
    Call(Box<CallSite>),
    /// Ends the frame and its locals, and passes on so many slots from `value`.
    Return { value: Slot, words: u32 },
    /// Fails the thread.
    Trap(Box<Trap>),
}

/// An operation on integers that each take a row of slots, least significant first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Wide {
    /// Also decides the width of the result.
    pub kind: WideKind,
    /// The width of the operands.
    pub bits: u32,
    /// The first slot of the result.
    pub dst: Slot,
    /// The first slot of the left operand, or of the only one.
    pub a: Slot,
    /// The first slot of the right operand, if there is one.
    pub b: Slot,
}

impl Wide {
    /// One for a comparison, and else the width of the integer that it gives.
    pub fn result_bits(&self) -> u32 {
        match self.kind {
            WideKind::Binary(_) | WideKind::Bits(_) => self.bits,
            WideKind::Compare(_) => 1,
            WideKind::SignExtend { to } => to,
        }
    }
}

/// C's `memory_order`. Compilers turn `consume` into `Acquire`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum MemoryOrder {
    /// Atomic, but it orders nothing without a fence.
    Relaxed,
    /// What follows is ordered after the release that this reads from.
    Acquire,
    /// What came before is ordered before an acquire that reads from this.
    Release,
    /// Both, for a read-modify-write or a fence.
    AcquireRelease,
    /// Both, and all such events of a run agree on one order: `seq_cst`.
    Sequential,
}

impl MemoryOrder {
    /// Whether it is at least [`MemoryOrder::Acquire`].
    pub fn acquires(self) -> bool {
        matches!(self, Self::Acquire | Self::AcquireRelease | Self::Sequential)
    }

    /// Whether it is at least [`MemoryOrder::Release`].
    pub fn releases(self) -> bool {
        matches!(self, Self::Release | Self::AcquireRelease | Self::Sequential)
    }
}

/// An atomic access of at most 16 bytes. All kinds but `Store` put the old value in `dst`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Atomic {
    /// What it makes of the old value and the operand.
    pub kind: AtomicKind,
    /// For a compare-and-swap, that of success.
    pub order: MemoryOrder,
    /// In bytes.
    pub size: u8,
    /// The first slot of the result.
    pub dst: Slot,
    /// Holds the pointer.
    pub address: Slot,
    /// The first slot of the value to store or to combine. A load ignores it.
    pub operand: Slot,
}

impl Atomic {
    /// How many slots a value of its size takes.
    pub fn words(&self) -> u32 {
        u32::from(self.size).div_ceil(8)
    }
}

/// What an [`Atomic`] does, all in one step.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum AtomicKind {
    /// Only reads.
    Load,
    /// Writes the operand, and reads nothing.
    Store,
    /// A read-modify-write that always writes.
    Update(Update),
    /// Whether it succeeded goes in the slot after the old value.
    CompareExchange {
        /// The operand is written only if the old value equals this.
        expected: Slot,
        /// The order of the read if nothing is written.
        failure: MemoryOrder,
        /// It may fail though it reads the expected value.
        is_weak: bool,
    },
}

/// How a read-modify-write computes the new value.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Update {
    /// It is the operand.
    Exchange,
    /// `old op operand`
    Int(IntOp),
    /// `!(old & operand)`
    Nand,
    /// Keeps the old value if `predicate(old, operand)` is `keep`: the minima and maxima.
    KeepIf {
        /// Signed or unsigned, as the minimum is.
        predicate: Predicate,
        /// Swapping this turns a minimum into a maximum.
        keep: bool,
    },
    /// `old op operand`, on floats.
    Float(FloatOp, FloatFormat),
}

/// The table of an [`Op::Switch`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Switch {
    /// Holds the number to look up, zero-extended as the cases are.
    pub value: Slot,
    /// The width of that number.
    pub bits: u8,
    /// Sorted by value.
    pub cases: Vec<(u64, Site)>,
    /// Where any other value leads.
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

/// What a call enters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Callee {
    /// Code of the program, which gets a frame.
    Function(FunctionId),
    /// The environment, which gets a [`Call`](crate::Call).
    External(ExternalId),
    /// Either of those, by the address that this slot holds.
    Pointer(Slot),
}

/// The operands of an [`Op::Call`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CallSite {
    /// It need not have the signature that the call assumes.
    pub callee: Callee,
    /// One slot for each word of each argument.
    pub arguments: Vec<Slot>,
    /// How the arguments past the fixed ones are laid out for `va_arg`.
    pub variadic: Vec<VariadicArgument>,
    /// The offsets in that layout of the integer and vector registers that follow the fixed ones.
    pub first_free_registers: [u8; 2],
    /// The first slot that gets the result.
    pub result: Slot,
    /// Zero if there is none.
    pub result_words: u32,
    /// The width of a one-word result, to which the environment's answer is cut.
    pub result_bits: u8,
    /// For a library call, the start and size of each array within a structure that it is given.
    pub members: Vec<[Slot; 2]>,
    /// Where an exception that leaves the callee goes.
    pub landing: Option<Box<LandingPad>>,
}

impl CallSite {
    /// A call with no variadic arguments, no result and no landing pad.
    pub fn new(callee: Callee, arguments: Vec<Slot>) -> CallSite {
        let (variadic, result, landing) = (Vec::new(), Slot::ZERO, None);
        let (first_free_registers, result_words, result_bits) = ([0; 2], 0, 64);
        CallSite {
            members: Vec::new(),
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

/// Where a call goes on if an exception passes through it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LandingPad {
    /// In the function of the call.
    pub target: Site,
    /// Gets the exception, and the slot after it gets the selector.
    pub payload: Slot,
    /// In the order in which they are tried.
    pub clauses: Vec<Clause>,
    /// Whether it is entered, with the selector zero, even if no clause applies.
    pub is_cleanup: bool,
}

/// A `catch` applies if its one type matches, and a filter if none of its types does.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Clause {
    /// The addresses of type descriptions. Null matches every exception.
    pub types: Vec<u64>,
    /// A filter stands for an exception specification, such as `throw()`.
    pub is_filter: bool,
    /// What the pad gets if this is the clause that applies.
    pub selector: i32,
}

/// How one argument past the fixed ones gets to where `va_arg` looks for it, by the System V ABI.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct VariadicArgument {
    /// Where it starts in [`CallSite::arguments`].
    pub first: u32,
    /// In bytes.
    pub size: u32,
    /// Where it goes in the callee's area, which starts with the saved registers.
    pub offset: u32,
    /// The argument is a pointer to the bytes to pass.
    pub is_indirect: bool,
}

impl VariadicArgument {
    /// The offset in the area at which the six integer registers end.
    pub const INTEGERS_END: u32 = 6 * 8;
    /// And that at which the eight vector registers end.
    pub const VECTORS_END: u32 = Self::INTEGERS_END + 8 * 16;
    /// Where the arguments begin that a native call would pass on the stack.
    pub const STACK_START: u32 = Self::VECTORS_END + 16;
}

/// Why a thread cannot get past an [`Op::Trap`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Trap {
    /// LLVM's `unreachable`.
    Unreachable,
    /// The same after a call that exits. It keeps these pointers live, so that their blocks are not lost.
    AfterExit(Vec<Slot>),
    /// An instruction that stops a native process, such as `__builtin_trap`.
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
            Op::Trap(ref trap) if let Trap::AfterExit(locals) = &**trap => spans(locals, 1),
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
            | Op::CheckAligned { remainder: slot }
            | Op::VaStart { list: slot } => spans(&[slot], 1),
            Op::CheckIndex { index, length, .. } => spans(&[index, length], 1),
            Op::Switch(ref switch) => spans(&[switch.value], 1),
            Op::Call(ref call) => {
                if let Callee::Pointer(pointer) = call.callee {
                    spans(&[pointer], 1);
                }
                spans(&call.arguments, 1);
                spans(call.members.as_flattened(), 1);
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

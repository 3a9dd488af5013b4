//! What is known before an instruction on every path to it: above all, which registers point where
//! in the frame.

use iced_x86::{Code, Instruction, InstructionInfo, Mnemonic, OpAccess, OpKind, Register as Named};

use crate::image::Image;
use crate::registers::{RBP, RSP, Register, Set};

/// Larger frames are not followed.
const MAX_OFFSET: i64 = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fact {
    Unknown,
    /// What this callee-saved register held when the function was called.
    Incoming(Register),
    /// So far from the return address.
    Frame(i32),
    /// It began as the `Frame` of `origin`, and was `first` after its steps in the first round.
    Stepped {
        origin: i32,
        first: i32,
    },
    /// An address of the image.
    Address(u32),
    /// Probably an entry of the table of offsets at this address, plus that address.
    Case(u32),
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Facts {
    registers: [Fact; 16],
    /// Where in the frame each callee-saved register's incoming value is, or zero.
    saved: [i32; 16],
    /// A bit for each word from the stack pointer up that was written since the last call.
    fresh: u64,
}

impl Fact {
    /// Of a pointer into the stack: the offset that it was made from, and the first that it has here.
    pub fn steps(self) -> Option<(i32, i32)> {
        match self {
            Fact::Frame(offset) => Some((offset, offset)),
            Fact::Stepped { origin, first } => Some((origin, first)),
            _ => None,
        }
    }

    fn stepped(self, by: i64) -> Option<Fact> {
        let (origin, first) = self.steps()?;
        Some(Fact::Stepped { origin, first: first.checked_add(by.try_into().ok()?)? })
    }
}

fn in_frame(offset: i64) -> Fact {
    if offset.abs_diff(0) < MAX_OFFSET as u64 { Fact::Frame(offset as i32) } else { Fact::Unknown }
}

pub(crate) fn writes(access: OpAccess) -> bool {
    use OpAccess::*;
    matches!(access, Write | CondWrite | ReadWrite | ReadCondWrite)
}

/// The register that is this operand, if that is a whole general one.
pub(crate) fn whole_register(instruction: &Instruction, operand: u32) -> Option<Register> {
    let is_register =
        operand < instruction.op_count() && instruction.op_kind(operand) == OpKind::Register;
    let named = is_register.then(|| instruction.op_register(operand))?;
    Register::of(named).filter(|_| named.is_gpr64())
}

impl Facts {
    pub fn at_entry() -> Facts {
        let mut registers = [Fact::Unknown; 16];
        Set::CALLEE_SAVED.iter().for_each(|own| registers[own.index()] = Fact::Incoming(own));
        registers[RSP.index()] = Fact::Frame(0);
        Facts { registers, saved: [0; 16], fresh: 0 }
    }

    pub fn of(&self, register: Register) -> Fact {
        self.registers[register.index()]
    }

    pub fn offset_in(&self, register: Register) -> Option<i64> {
        match self.of(register) {
            Fact::Frame(offset) => Some(offset.into()),
            _ => None,
        }
    }

    pub fn stack_pointer(&self) -> Option<i64> {
        self.offset_in(RSP)
    }

    /// Where in the frame the memory operand is, leaving out any index.
    pub fn operand_offset(&self, instruction: &Instruction) -> Option<i64> {
        let base = instruction.memory_base();
        (base.is_gpr64() && instruction.segment_prefix() != Named::FS).then_some(())?;
        let offset = self.offset_in(Register::of(base)?)?;
        Some(offset.wrapping_add(instruction.memory_displacement64() as i64))
    }

    /// The same, if it has no index.
    pub fn exact_offset(&self, instruction: &Instruction) -> Option<i64> {
        self.operand_offset(instruction).filter(|_| instruction.memory_index() == Named::None)
    }

    /// The address of the image that the memory operand is, if that is known.
    pub fn operand_address(&self, instruction: &Instruction) -> Option<u64> {
        if instruction.is_ip_rel_memory_operand() {
            return Some(instruction.ip_rel_memory_address());
        }
        let Fact::Address(base) = self.of(Register::of(instruction.memory_base())?) else {
            return None;
        };
        let address = u64::from(base).wrapping_add(instruction.memory_displacement64());
        (instruction.memory_index() == Named::None).then_some(address)
    }

    /// The callee-saved register whose incoming value the instruction puts in the frame, and where.
    pub fn saved_by(&self, instruction: &Instruction) -> Option<(Register, i64)> {
        let (operand, offset) = match instruction.mnemonic() {
            Mnemonic::Push => (0, self.stack_pointer()? - 8),
            Mnemonic::Mov if instruction.op0_kind() == OpKind::Memory => {
                (1, self.exact_offset(instruction)?)
            }
            _ => return None,
        };
        let register = whole_register(instruction, operand)?;
        let is_own = (-MAX_OFFSET..0).contains(&offset);
        (self.of(register) == Fact::Incoming(register) && is_own).then_some((register, offset))
    }

    /// The callee-saved register whose incoming value is at this place in the frame.
    pub fn saved_at(&self, offset: i64) -> Option<Register> {
        Set::CALLEE_SAVED
            .iter()
            .find(|own| offset != 0 && i64::from(self.saved[own.index()]) == offset)
    }

    /// How many words a call here may take from the stack. One may be left out for alignment.
    pub fn fresh_words(&self) -> u32 {
        let gaps = !self.fresh & !(self.fresh >> 1);
        if self.fresh & 1 == 0 { 0 } else { gaps.trailing_zeros() }
    }

    /// Keeps what `other` also knows. Returns whether that changed anything.
    pub fn meet(&mut self, other: &Facts) -> bool {
        let before = self.clone();
        for index in 0..16 {
            let (own, other_fact) = (self.registers[index], other.registers[index]);
            self.registers[index] = match (own.steps(), other_fact.steps()) {
                _ if own == other_fact => own,
                (Some((origin, first)), Some((same, _))) if origin == same => {
                    Fact::Stepped { origin, first }
                }
                _ => Fact::Unknown,
            };
            if self.saved[index] != other.saved[index] {
                self.saved[index] = 0;
            }
        }
        self.fresh |= other.fresh;
        *self != before
    }

    /// The operands of `comparison`, if that is one and ends at `end`, have turned out equal. A loop
    /// that touches each page of a large frame ends so, and the stack pointer is then known again.
    pub fn note_equal(&mut self, comparison: &Instruction, end: u64) {
        if comparison.mnemonic() == Mnemonic::Cmp
            && comparison.next_ip() == end
            && let (Some(RSP), Some(limit)) =
                (whole_register(comparison, 0), whole_register(comparison, 1))
            && let Fact::Frame(_) = self.of(limit)
        {
            self.registers[RSP.index()] = self.of(limit);
        }
    }

    /// After a call that may change these registers and pops so many bytes.
    pub fn after_call(&self, changed: Set, popped: u64) -> Facts {
        let mut after = Facts { fresh: 0, ..self.clone() };
        for register in changed.iter().take_while(|own| own.index() < 16) {
            after.registers[register.index()] = Fact::Unknown;
        }
        let moved = self.stack_pointer().map(|own| own.saturating_add_unsigned(popped));
        after.registers[RSP.index()] = moved.map_or(Fact::Unknown, in_frame);
        after
    }

    /// After any instruction but a call.
    pub fn after(&self, image: &Image, instruction: &Instruction, info: &InstructionInfo) -> Facts {
        let mut after = self.clone();
        for used in info.used_registers().iter().filter(|used| writes(used.access())) {
            if let Some(register) = Register::of(used.register()) {
                after.registers[register.index()] = Fact::Unknown;
            }
        }
        let pushed = i64::from(instruction.stack_pointer_increment());
        let top = match instruction.mnemonic() {
            Mnemonic::Leave => self.offset_in(RBP).map(|frame| frame + 8),
            _ => self.stack_pointer().filter(|_| pushed != 0).map(|own| own + pushed),
        };
        if let Some(top) = top {
            after.registers[RSP.index()] = in_frame(top);
        }
        if let Some((register, fact)) = self.result(image, instruction) {
            after.registers[register.index()] = fact;
        }
        after.fresh = match self.stack_pointer().zip(after.stack_pointer()).map(|(a, b)| a - b) {
            Some(lowered @ 0..512) => self.fresh << (lowered / 8),
            Some(lowered @ -511..0) => self.fresh >> (-lowered / 8),
            None if pushed == -8 => self.fresh << 1,
            None => self.fresh,
            _ => 0,
        };
        if pushed < 0 {
            after.fresh |= 1;
            after.note_store(top, 8);
        } else if instruction.op0_kind() == OpKind::Memory && writes(info.op0_access()) {
            after.note_store(
                self.exact_offset(instruction),
                instruction.memory_size().size() as i64,
            );
        }
        if let Some((register, offset)) = self.saved_by(instruction) {
            after.saved[register.index()] = offset as i32;
            after.fresh &= !u64::from(pushed < 0);
        }
        after
    }

    fn note_store(&mut self, offset: Option<i64>, size: i64) {
        let Some(start) = offset.filter(|own| (-MAX_OFFSET..MAX_OFFSET).contains(own)) else {
            return;
        };
        let is_hit = |saved: i32| (start - 7..start + size).contains(&saved.into());
        self.saved.iter_mut().filter(|saved| is_hit(**saved)).for_each(|saved| *saved = 0);
        if let Some(top) = self.stack_pointer() {
            let words = (start - top).div_euclid(8)..=(start + size - 1 - top).div_euclid(8);
            words.filter(|word| (0..64).contains(word)).for_each(|word| self.fresh |= 1 << word);
        }
    }

    /// What the instruction leaves in its destination.
    fn result(&self, image: &Image, instruction: &Instruction) -> Option<(Register, Fact)> {
        let restored = |offset: Option<i64>| {
            offset.and_then(|own| self.saved_at(own)).map_or(Fact::Unknown, Fact::Incoming)
        };
        if instruction.mnemonic() == Mnemonic::Leave {
            return Some((RBP, restored(self.offset_in(RBP))));
        }
        if instruction.code() == Code::Mov_r32_imm32
            && image.may_be_address(instruction.immediate(1))
        {
            let address = Fact::Address(instruction.immediate32());
            return Some((Register::of(instruction.op0_register())?, address));
        }
        let to = whole_register(instruction, 0)?;
        let from = whole_register(instruction, 1).map(|from| self.of(from));
        let address = |own: u64| u32::try_from(own).map_or(Fact::Unknown, Fact::Address);
        let moved = |sign: i64| {
            let by = (instruction.try_immediate(1).ok()? as i64).wrapping_mul(sign);
            if to == RSP {
                Some(in_frame(self.stack_pointer()?.wrapping_add(by)))
            } else {
                self.of(to).stepped(by)
            }
        };
        let fact = match (instruction.mnemonic(), from) {
            (Mnemonic::Pop, _) => restored(self.stack_pointer()),
            (Mnemonic::Mov, Some(fact)) => fact,
            (Mnemonic::Mov, _) if instruction.op1_kind() == OpKind::Memory => {
                match image.callee_in_table(instruction) {
                    // The entry stands for what it points to.
                    Some(_) => address(instruction.ip_rel_memory_address()),
                    None => restored(self.exact_offset(instruction)),
                }
            }
            (Mnemonic::Lea, _) if instruction.is_ip_rel_memory_operand() => {
                address(instruction.ip_rel_memory_address())
            }
            (Mnemonic::Lea, _) => in_frame(self.exact_offset(instruction)?),
            (Mnemonic::Add, Some(other)) => match (self.of(to), other) {
                (Fact::Address(table), _) | (_, Fact::Address(table)) => Fact::Case(table),
                // Unoptimised code adds the frame pointer to an index.
                (_, Fact::Frame(_)) if to != RSP => other.stepped(0)?,
                _ => return None,
            },
            (Mnemonic::Add, _) => moved(1)?,
            (Mnemonic::Sub, _) => moved(-1)?,
            _ => return None,
        };
        Some((to, fact))
    }
}

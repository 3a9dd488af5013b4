//! Reads and writes registers, immediates and memory.

use iced_x86::{Code, Mnemonic, OpKind, Register as Named};

use super::Lifter;
use super::bounds;
use super::sides;
use crate::block::TOP;
use crate::image::{Reference, Slot};
use crate::ir::{Type, Value, WORD, effect, value};
use crate::registers::{ARGUMENTS, Register};

/// Where the stack protector's value is, from the thread pointer.
const CANARY_OFFSET: u64 = 0x28;
const CANARY: u64 = 0x5f0e_b0de_ca7a_9100;

#[derive(Clone, Copy)]
pub(super) enum Place {
    /// So far from the return address.
    Frame(i64),
    /// An address of the image.
    Fixed(u64),
    Pointer(Value),
}

impl Lifter<'_, '_> {
    pub(super) fn is_memory(&self, operand: u32) -> bool {
        self.instruction.op_kind(operand) == OpKind::Memory
    }

    pub(super) fn bits_of(&self, operand: u32) -> u32 {
        8 * match self.instruction.op_kind(operand) {
            OpKind::Register => self.instruction.op_register(operand).size(),
            _ => self.instruction.memory_size().size(),
        } as u32
    }

    /// Whether the first two operands are one register.
    pub(super) fn has_one_operand_twice(&self) -> bool {
        let own = self.instruction;
        own.op_count() == 2
            && (own.op0_kind(), own.op1_kind()) == (OpKind::Register, OpKind::Register)
            && own.op0_register() == own.op1_register()
    }

    /// So many low bits of a general register.
    pub(super) fn low(&self, register: Register, bits: u32) -> Value {
        self.resize(self.read_narrow(register), bits)
    }

    /// Writing 32 bits clears those above, and writing fewer keeps them.
    pub(super) fn set_low(&self, register: Register, value: Value) {
        match value.bits() {
            32.. => self.write(register, value),
            _ => self.write(register, self.deposit(self.read(register), value, 0)),
        }
    }

    pub(super) fn general(&self, named: Named) -> Option<Value> {
        let register = Register::of(named)?;
        Some(match named {
            Named::AH | Named::CH | Named::DH | Named::BH => self.field(self.read(register), 8, 8),
            _ => self.low(register, 8 * named.size() as u32),
        })
    }

    pub(super) fn set_general(&self, named: Named, value: Value) -> Option<()> {
        let register = Register::of(named)?;
        match named {
            Named::AH | Named::CH | Named::DH | Named::BH => {
                self.write(register, self.deposit(self.read(register), value, 8));
            }
            _ => self.set_low(register, value),
        }
        Some(())
    }

    /// An integer operand. An immediate is as wide as the first operand.
    pub(super) fn get(&self, operand: u32) -> Option<Value> {
        match self.instruction.op_kind(operand) {
            OpKind::Register => self.general(self.instruction.op_register(operand)),
            OpKind::Memory => {
                let ty = Type::Int(self.bits_of(operand));
                self.thread_header(ty).or_else(|| load_shared(self, self.operand_place()?, ty))
            }
            _ => {
                let immediate = self.instruction.try_immediate(operand).ok()?;
                let bits = if operand == 0 { 64 } else { self.bits_of(0) };
                let pointer = (bits == 64).then(|| self.pointer_in(immediate)).flatten();
                Some(pointer.unwrap_or(Value::constant(Type::Int(bits), immediate)))
            }
        }
    }

    /// What a number in the code of an executable at a fixed address points to, if that lies elsewhere.
    pub(super) fn pointer_in(&self, number: u64) -> Option<Value> {
        Some(self.to_word(self.address_of(self.function.image.meaning_of(number)?)))
    }

    /// Such code puts an address into a register by way of its low half, which is too narrow for ours.
    pub(super) fn move_of_address(&self) -> Option<()> {
        let own = self.instruction;
        (own.code() == Code::Mov_r32_imm32).then_some(())?;
        Some(self.write(Register::of(own.op0_register())?, self.pointer_in(own.immediate(1))?))
    }

    pub(super) fn set(&self, operand: u32, value: Value) -> Option<()> {
        match self.instruction.op_kind(operand) {
            OpKind::Register => self.set_general(self.instruction.op_register(operand), value),
            _ => self.store_at(self.operand_place()?, value),
        }
    }

    /// Replaces the first operand with a function of it. The address is worked out only once.
    pub(super) fn update(&self, change: impl FnOnce(Value) -> Option<Value>) -> Option<()> {
        if !self.is_memory(0) {
            return self.set(0, change(self.get(0)?)?);
        }
        let place = self.operand_place()?;
        self.store_at(place, change(self.load_at(place, Type::Int(self.bits_of(0)))?)?)
    }

    fn is_absolute(&self) -> bool {
        let own = self.instruction;
        own.memory_base() == Named::None && own.memory_index() == Named::None
    }

    /// The two words of glibc's header of a thread that compilers read.
    fn thread_header(&self, ty: Type) -> Option<Value> {
        let own = self.instruction;
        (own.segment_prefix() == Named::FS && self.is_absolute() && ty == WORD).then_some(())?;
        match own.memory_displacement64() {
            0 => Some(self.thread_pointer()),
            CANARY_OFFSET => Some(Value::word(CANARY)),
            _ => None,
        }
    }

    /// Each image has its own, which is as good, since code only adds distances to it.
    fn thread_pointer(&self) -> Value {
        let end = Reference::ThreadLocal(self.function.image.thread_locals.range.end);
        self.to_word(self.address_of(end))
    }

    /// How far a thread-local lies from the thread pointer.
    pub(super) fn distance_to(&self, variable: Reference) -> Value {
        self.binary("sub", self.to_word(self.address_of(variable)), self.thread_pointer())
    }

    pub(super) fn address_of(&self, reference: Reference) -> Value {
        self.locate(self.function.linker.address(self.function.id, reference))
    }

    pub(super) fn locate(&self, (symbol, offset): (String, i64)) -> Value {
        value!(self, Type::Pointer, "getelementptr i8, ptr {symbol}, i64 {offset}")
    }

    pub(super) fn operand_place(&self) -> Option<Place> {
        let own = self.instruction;
        let displacement = own.memory_displacement64() as i64;
        if own.is_ip_rel_memory_operand() {
            return Some(Place::Fixed(own.ip_rel_memory_address()));
        }
        let in_frame = self.facts.operand_offset(own).map(Place::Frame);
        let (mut base, mut displacement) = match (in_frame, Register::of(own.memory_base())) {
            (Some(place), _) if own.memory_index() == Named::None => return Some(place),
            (Some(Place::Frame(offset @ 8..)), _) if own.mnemonic() != Mnemonic::Lea => {
                (sides::indexed_from_above(self, offset)?, offset)
            }
            (Some(place), _) => (self.to_word(self.pointer_to(place)), 0),
            (None, Some(base)) => (sides::reaching(self, base, displacement), displacement),
            (None, None) => (Value::word(0), displacement),
        };
        if let Some(variable) = self.pointer_in(displacement as u64) {
            (base, displacement) = (self.binary("add", base, variable), 0);
        }
        if own.segment_prefix() == Named::FS && own.mnemonic() != Mnemonic::Lea {
            (!self.is_absolute() || displacement < 0).then_some(())?;
            base = self.binary("add", self.thread_pointer(), base);
        }
        let (base, scale) = (self.to_pointer(base), own.memory_index_scale());
        let pointer = match Register::of(own.memory_index()).map(|own| self.read(own)) {
            None => self.advance(base, displacement),
            Some(index) => value!(
                self,
                Type::Pointer,
                "getelementptr [{scale} x i8], {base:#}, {index:#}, i64 {displacement}"
            ),
        };
        bounds::check(self, pointer);
        Some(Place::Pointer(pointer))
    }

    pub(super) fn beyond(&self, place: Place, bytes: i64) -> Place {
        match place {
            Place::Frame(offset) => Place::Frame(offset.wrapping_add(bytes)),
            Place::Fixed(address) => Place::Fixed(address.wrapping_add_signed(bytes)),
            Place::Pointer(pointer) => Place::Pointer(self.advance(pointer, bytes)),
        }
    }

    pub(super) fn pointer_to(&self, place: Place) -> Value {
        match place {
            Place::Frame(offset) => match self.function.frame.among_arguments(offset) {
                Some(offset) => self.advance(self.to_pointer(self.read(ARGUMENTS)), offset),
                None => self.advance(TOP, offset),
            },
            Place::Fixed(address) => self.address_of(self.function.image.reference_to(address)),
            Place::Pointer(pointer) => pointer,
        }
    }

    pub(super) fn load_at(&self, place: Place, ty: Type) -> Option<Value> {
        match place {
            Place::Frame(0) if ty == WORD => return Some(return_address(self)),
            Place::Frame(offset @ ..0) if offset >= self.function.frame.end => {
                return Some(Value::zero(ty));
            }
            Place::Frame(offset @ ..0) => {
                let saved = self.facts.saved_at(offset).filter(|_| ty == WORD);
                return Some(match saved.filter(|&own| self.function.frame.preserved.has(own)) {
                    // It was never stored. Only the caller has a use for it, and has kept it.
                    Some(_) => Value::word(0),
                    None => self.load_own(ty, self.pointer_to(place)),
                });
            }
            Place::Fixed(address) if let Some(known) = self.unchanging(address, ty) => {
                return known;
            }
            _ => {}
        }
        let pointer = self.pointer_to(place);
        Some(value!(self, ty, "load volatile {ty}, {pointer:#}, align 1"))
    }

    /// A constant of the image, or an entry of its global offset table.
    fn unchanging(&self, address: u64, ty: Type) -> Option<Option<Value>> {
        let image = self.function.image;
        let word = match image.slots.get(&address) {
            None if matches!(ty, Type::Int(..=64)) => {
                let word = image.constant_at(address, ty.bits() as usize / 8)?;
                return Some(Some(Value::constant(ty, word)));
            }
            None | Some(Slot::Pointer(_)) => return None,
            Some(&Slot::Address(own)) => self.to_word(self.address_of(own)),
            Some(&Slot::ThreadOffset(own)) => self.distance_to(own),
            Some(Slot::ThreadIndex(_) | Slot::ThreadDescriptor(_)) => return Some(None),
        };
        Some((ty == WORD).then_some(word))
    }

    pub(super) fn store_at(&self, place: Place, value: Value) -> Option<()> {
        let pointer = self.pointer_to(place);
        match place {
            // Changing the return address would change where control goes.
            Place::Frame(0..8) => return None,
            Place::Frame(..0) => self.store_own(value, pointer),
            _ => effect!(self, "store volatile {value:#}, {pointer:#}, align 1"),
        }
        Some(())
    }
}

/// Loads an integer operand that the instruction does not also write.
fn load_shared(lifter: &Lifter<'_, '_>, place: Place, ty: Type) -> Option<Value> {
    let (image, own) = (lifter.function.image, lifter.instruction);
    let is_in_table = image.callee_in_table(own).is_some();
    let acquires = !matches!(place, Place::Frame(_))
        && !is_in_table
        && lifter.function.locks.acquires(image, own, lifter.facts);
    if acquires { Some(load_acquiring(lifter, place, ty)) } else { lifter.load_at(place, ty) }
}

fn load_acquiring(lifter: &Lifter<'_, '_>, place: Place, ty: Type) -> Value {
    let (at, size) = (lifter.pointer_to(place), ty.bits() / 8);
    value!(lifter, ty, "load atomic volatile {ty}, {at:#} acquire, align {size}")
}

fn return_address(lifter: &Lifter<'_, '_>) -> Value {
    let level = Value::zero(Type::Int(32));
    lifter.to_word(lifter.call(Type::Pointer, "llvm.returnaddress", &[level]))
}

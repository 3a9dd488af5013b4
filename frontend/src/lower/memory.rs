//! Allocas, address arithmetic, loads, stores and atomics.

use forebode_engine::number::{FloatOp, IntOp, Predicate};
use forebode_engine::program::{Address, Atomic, AtomicKind, MemoryOrder, Op, Slot, Update};

use super::constants::Displacement;
use super::emit::is_packed;
use super::function::FunctionLowering;
use super::shape::{self, Lanes};
use super::{Lowered, checks, unsupported};
use crate::llvm::{AtomicOp, AtomicOrdering, Opcode, Type, Value};

/// `None` for an access that is not atomic.
fn order_of(ordering: AtomicOrdering) -> Option<MemoryOrder> {
    use AtomicOrdering::*;
    Some(match ordering {
        LLVMAtomicOrderingNotAtomic => return None,
        LLVMAtomicOrderingUnordered | LLVMAtomicOrderingMonotonic => MemoryOrder::Relaxed,
        LLVMAtomicOrderingAcquire => MemoryOrder::Acquire,
        LLVMAtomicOrderingRelease => MemoryOrder::Release,
        LLVMAtomicOrderingAcquireRelease => MemoryOrder::AcquireRelease,
        LLVMAtomicOrderingSequentiallyConsistent => MemoryOrder::Sequential,
    })
}

fn update_of(instruction: Value) -> Lowered<Update> {
    use AtomicOp::*;
    let float = |op| Ok(Update::Float(op, Lanes::of(instruction.ty())?.format()?));
    Ok(match instruction.atomic_op() {
        LLVMAtomicRMWBinOpXchg => Update::Exchange,
        LLVMAtomicRMWBinOpAdd => Update::Int(IntOp::Add),
        LLVMAtomicRMWBinOpSub => Update::Int(IntOp::Sub),
        LLVMAtomicRMWBinOpAnd => Update::Int(IntOp::And),
        LLVMAtomicRMWBinOpOr => Update::Int(IntOp::Or),
        LLVMAtomicRMWBinOpXor => Update::Int(IntOp::Xor),
        LLVMAtomicRMWBinOpNand => Update::Nand,
        LLVMAtomicRMWBinOpMax => Update::KeepIf { predicate: Predicate::Less, keep: false },
        LLVMAtomicRMWBinOpMin => Update::KeepIf { predicate: Predicate::Less, keep: true },
        LLVMAtomicRMWBinOpUMax => Update::KeepIf { predicate: Predicate::Below, keep: false },
        LLVMAtomicRMWBinOpUMin => Update::KeepIf { predicate: Predicate::Below, keep: true },
        LLVMAtomicRMWBinOpFAdd => float(FloatOp::Add)?,
        LLVMAtomicRMWBinOpFSub => float(FloatOp::Sub)?,
        LLVMAtomicRMWBinOpFMax => float(FloatOp::Max)?,
        LLVMAtomicRMWBinOpFMin => float(FloatOp::Min)?,
        _ => return unsupported(format!("the instruction `{}`", instruction.printed().trim())),
    })
}

impl FunctionLowering<'_> {
    pub fn alloca(&mut self, instruction: Value) -> Lowered {
        if self.locals.contains_key(&instruction) {
            return Ok(());
        }
        let stride = self.module.stride(instruction.allocated_type());
        let size = match instruction.operand(0).as_integer() {
            Some(count) => self.out.constant(&[stride.saturating_mul(count as u64)]),
            None => {
                let [count] = self.operands(instruction)?;
                self.out.binary_with(IntOp::Mul, 64, count, stride as i64)
            }
        };
        let dst = self.result(instruction);
        self.out.emit(Op::Alloca { dst, size, align: instruction.alignment(), is_zeroed: false });
        Ok(())
    }

    pub fn element_pointer(&mut self, instruction: Value) -> Lowered {
        super::bounds::before_access(self, instruction)?;
        let displacement = Displacement::of(self.module, instruction)?;
        let lanes = Lanes::of(instruction.ty())?.count;
        let addresses = (0..lanes).map(|lane| self.lane_address(instruction, &displacement, lane));
        let addresses: Vec<Address> = addresses.collect::<Lowered<_>>()?;
        let is_only_accessed = || {
            instruction.users().all(|user| {
                let is_access = user.opcode() == Opcode::LLVMLoad
                    || (user.opcode() == Opcode::LLVMStore && user.operand(0) != instruction);
                is_access && self.on_same_line(user, instruction)
            })
        };
        if lanes == 1 && self.is_short_lived(instruction) && is_only_accessed() {
            self.defer_address(instruction, addresses[0]);
            return Ok(());
        }
        let dst = self.result(instruction);
        dst.span(lanes).zip(addresses).for_each(|(dst, at)| self.out.emit(Op::Address { dst, at }));
        Ok(())
    }

    /// Emits code for what one [`Address`] cannot express. Its slots last until the block ends.
    fn lane_address(
        &mut self,
        gep: Value,
        displacement: &Displacement,
        lane: u32,
    ) -> Lowered<Address> {
        let mut at = Address::of(self.lane_of(gep.operand(0), lane)?.0);
        let offset = i32::try_from(displacement.constant as i64);
        let mut terms = Vec::new();
        for &(index, stride) in &displacement.scaled {
            let (mut index, bits) = self.lane_of(index, lane)?;
            if bits < 64 {
                let narrow = std::mem::replace(&mut index, self.out.block_temporary(1));
                self.out.resize_to(index, narrow, bits, 64, true);
            }
            terms.push((index, stride));
        }
        if offset.is_err() {
            terms.push((self.out.constant(&[displacement.constant]), 1));
        }
        for (index, stride) in terms {
            if at.index != Slot::ZERO {
                let dst = self.out.block_temporary(1);
                self.out.emit(Op::Address { dst, at });
                at = Address::of(dst);
            }
            (at.index, at.scale) =
                u32::try_from(stride).map(|scale| (index, scale)).unwrap_or_else(|_| {
                    let (scaled, stride) =
                        (self.out.block_temporary(1), self.out.constant(&[stride]));
                    self.out.binary_to(scaled, IntOp::Mul, 64, index, stride);
                    (scaled, 1)
                });
        }
        Ok(Address { offset: offset.unwrap_or(0), ..at })
    }

    /// The slot and width of one lane of a vector, or of a scalar that serves for all lanes.
    pub fn lane_of(&mut self, value: Value, lane: u32) -> Lowered<(Slot, u32)> {
        let lanes = Lanes::of(value.ty())?;
        Ok((self.operand(value)?.plus(lane % lanes.count * lanes.words()), lanes.bits))
    }

    pub fn check_alignment(&mut self, instruction: Value) -> Lowered {
        for pointer in checks::aligned_pointers(self.module, instruction) {
            let address = self.pointer(pointer)?;
            let remainder =
                self.out.binary_with(IntOp::And, 64, address, checks::VECTOR as i64 - 1);
            self.out.emit(Op::CheckAligned { remainder });
        }
        Ok(())
    }

    pub fn access(&mut self, instruction: Value) -> Lowered {
        let operand = |index| instruction.operand(index);
        let opcode = instruction.opcode();
        if opcode == Opcode::LLVMAtomicCmpXchg {
            let [expected, new] = [self.operand(operand(1))?, self.operand(operand(2))?];
            let [order, failure] = [instruction.success_ordering(), instruction.failure_ordering()]
                .map(|ordering| order_of(ordering).unwrap_or(MemoryOrder::Relaxed));
            let kind =
                AtomicKind::CompareExchange { expected, failure, is_weak: instruction.is_weak() };
            return self.atomic(instruction, kind, order, operand(0), (new, operand(1).ty()));
        }
        self.out.has_barrier |= opcode == Opcode::LLVMFence;
        match (opcode, order_of(instruction.ordering())) {
            (Opcode::LLVMLoad, None) => self.load(instruction),
            (_, None) => self.store(operand(0), operand(1), instruction.is_volatile()),
            (Opcode::LLVMFence, Some(_)) if instruction.is_single_threaded() => Ok(()),
            (Opcode::LLVMFence, Some(order)) => {
                self.out.emit(Op::Fence(order));
                Ok(())
            }
            (Opcode::LLVMLoad, Some(order)) => self.atomic(
                instruction,
                AtomicKind::Load,
                order,
                operand(0),
                (Slot::ZERO, instruction.ty()),
            ),
            (Opcode::LLVMStore, Some(order)) => {
                let stored = (self.operand(operand(0))?, operand(0).ty());
                self.atomic(instruction, AtomicKind::Store, order, operand(1), stored)
            }
            (_, Some(order)) => {
                let (kind, value) =
                    (AtomicKind::Update(update_of(instruction)?), self.operand(operand(1))?);
                self.atomic(instruction, kind, order, operand(0), (value, instruction.ty()))
            }
        }
    }

    fn atomic(
        &mut self,
        instruction: Value,
        kind: AtomicKind,
        order: MemoryOrder,
        pointer: Value,
        (operand, ty): (Slot, Type),
    ) -> Lowered {
        let size = self.module.store_size(ty);
        if size > 16 || Lanes::of(ty)?.count > 1 {
            return unsupported(format!("an atomic access of the type `{ty}`"));
        }
        let address = self.pointer(pointer)?;
        let dst = self.result(instruction);
        self.out.emit(Op::Atomic(Box::new(Atomic {
            kind,
            order,
            size: size as u8,
            dst,
            address,
            operand,
        })));
        Ok(())
    }

    fn address(&mut self, pointer: Value) -> Lowered<Address> {
        match self.addresses.get(&pointer) {
            Some(&at) => Ok(at),
            None => self.operand(pointer).map(Address::of),
        }
    }

    /// An address in one slot.
    pub fn pointer(&mut self, pointer: Value) -> Lowered<Slot> {
        let Some(&at) = self.addresses.get(&pointer) else { return self.operand(pointer) };
        let dst = self.out.scratch(1);
        self.out.emit(Op::Address { dst, at });
        Ok(dst)
    }

    fn load(&mut self, instruction: Value) -> Lowered {
        let (pointer, ty) = (instruction.operand(0), instruction.ty());
        if let Some(&local) = self.locals.get(&pointer) {
            if self.doubtful_loads.contains(&instruction) {
                let (flag, words) = (self.written_flags[&pointer], shape::words(ty));
                self.out.emit(Op::CheckWritten { flag, local, words });
            }
            self.alias(instruction, local);
            return Ok(());
        }
        let (size, fields) = (self.module.store_size(ty) as u32, shape::fields(self.module, ty));
        let is_exact = is_packed(&fields) && fields.iter().map(|f| f.bits).sum::<u32>() == 8 * size;
        let at =
            if size <= 8 { self.address(pointer)? } else { Address::of(self.pointer(pointer)?) };
        let result = self.result(instruction);
        let dst = if is_exact { result } else { self.out.scratch(size.div_ceil(8)) };
        self.out.volatile_accesses.extend(instruction.is_volatile().then_some(self.out.code.len()));
        match size {
            0 => {}
            1..=8 => self.out.emit(Op::Load { size: size as u8, dst, at }),
            _ => self.out.emit(Op::LoadWide { size, dst, address: at.base }),
        }
        if !is_exact {
            self.out.unpack_to(result, dst, &fields);
        }
        Ok(())
    }

    fn store(&mut self, value: Value, pointer: Value, is_volatile: bool) -> Lowered {
        let (src, ty) = (self.operand(value)?, value.ty());
        if let Some(&local) = self.locals.get(&pointer) {
            if local != src {
                self.evict(local, shape::words(ty));
                self.out.copy(local, src, shape::words(ty));
            }
            if let Some(&flag) = self.written_flags.get(&pointer) {
                let one = self.out.constant(&[1]);
                self.out.copy(flag, one, 1);
            }
            return Ok(());
        }
        let (size, fields) = (self.module.store_size(ty) as u32, shape::fields(self.module, ty));
        let src = self.out.pack(src, &fields, size.div_ceil(8));
        let op = match size {
            0 => return Ok(()),
            1..=8 => Op::Store { size: size as u8, src, at: self.address(pointer)? },
            _ => Op::StoreWide { size, src, address: self.pointer(pointer)? },
        };
        self.out.volatile_accesses.extend(is_volatile.then_some(self.out.code.len()));
        self.out.emit(op);
        Ok(())
    }
}

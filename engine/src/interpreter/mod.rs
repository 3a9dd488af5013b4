//! Runs one thread until it pauses or calls the environment.
//!
//! This is the general code, which takes one instruction at a time and says what each means.
//! `quick` does the same for the stretches in which nothing of note happens.

mod atomic;
mod frames;
mod quick;
mod unwritten;
mod variadic;

use crate::access::{Access, AccessKind, Actor};
use crate::bus::Bus;
use crate::environment::Manner;
use crate::fault::{Fault, ViolationKind};
use crate::memory::Object;
use crate::memory::layout::{heap_of, split_at_pages};
use crate::number::{IntOp, mask, sign_extend, wide};
use crate::observer::{Observer, SyncEvent};
use crate::position::{Position, ThreadId};
use crate::program::quick::Code;
use crate::program::{Callee, ExternalId, Instruction, Op, Site, Slot, Trap, Wide, WideKind};
use crate::stretch::Landmarks;
use crate::stride::{Pause, Stride};
use crate::symbolic::{Bytes, Tracker};
use crate::thread::Thread;

pub(crate) enum Exit {
    Pause(Pause),
    /// The thread is at a call of this external, whose weight has not been counted.
    External(ExternalId),
    /// The thread is at one of the interpreter's [`Landmarks`].
    Landmark,
}

pub(crate) struct Interpreter<'a, O: ?Sized> {
    pub bus: Bus<'a, O>,
    pub code: &'a Code,
    pub thread: &'a mut Thread,
    pub id: ThreadId,
    pub stride: &'a Stride<'a>,
    /// IR instructions run in this turn.
    pub work: &'a mut u64,
    pub manner: Manner,
    pub landmarks: Landmarks<'a>,
}

impl<O: Observer + ?Sized> Interpreter<'_, O> {
    pub fn run(&mut self) -> Result<Exit, Fault> {
        if self.bus.shadow.is_some() || self.bus.observer.is_stepping() {
            return self.run_slowly();
        }
        if self.stride.can_pause_at_access() || !self.landmarks.is_empty() {
            self.run_as::<true>()
        } else {
            self.run_as::<false>()
        }
    }

    fn run_slowly(&mut self) -> Result<Exit, Fault> {
        loop {
            let (depth, steps) = (self.thread.frames.len(), self.thread.steps);
            if self.bus.observer.halts_before(self.thread.top().site, depth, steps) {
                return Ok(Exit::Pause(Pause::OutOfFuel));
            }
            if let Some(exit) = self.run_one()? {
                return Ok(exit);
            }
        }
    }

    #[inline(never)]
    fn run_as<const GUARDED: bool>(&mut self) -> Result<Exit, Fault> {
        loop {
            let stop = match self.thread.has_unwritten_slots() {
                true => quick::Stop::BeforeOther,
                false => self.run_quickly::<GUARDED>(),
            };
            match stop {
                quick::Stop::OutOfFuel => return Ok(Exit::Pause(Pause::OutOfFuel)),
                quick::Stop::AtAnchor => return Ok(Exit::Landmark),
                quick::Stop::BeforeOther => {}
            }
            if let Some(exit) = self.run_one()? {
                return Ok(exit);
            }
        }
    }

    #[inline(always)]
    fn run_one(&mut self) -> Result<Option<Exit>, Fault> {
        let instruction = &self.bus.program.code[self.site().index()];
        let pause = |pause| Ok(Some(Exit::Pause(pause)));
        if self.landmarks.is_recording_over(self.bus.program, self.thread) {
            return Ok(Some(Exit::Landmark));
        }
        match instruction.op {
            Op::Call(ref call) => {
                self.bus.observer.call(self.site());
                let function = match self.resolve(call.callee) {
                    Some(Callee::External(external)) => return Ok(Some(Exit::External(external))),
                    Some(Callee::Function(function)) => Some(function),
                    _ => None,
                };
                if *self.work > self.stride.fuel {
                    return pause(Pause::OutOfFuel);
                }
                if self.thread.steps + u64::from(instruction.steps) > self.stride.limit.step {
                    return pause(Pause::BeforeAction);
                }
                if self.is_at_anchor() {
                    return Ok(Some(Exit::Landmark));
                }
                self.count(instruction);
                self.call(function.ok_or_else(|| self.bad_callee(call.callee))?, call)?;
            }
            Op::Return { value, words } => {
                if self.must_pause_before(instruction) {
                    return pause(Pause::BeforeAction);
                }
                self.count(instruction);
                if words > 0 && self.thread.has_unwritten_slots() {
                    self.return_unwritten(value)?;
                }
                self.return_from_frame(value, words);
            }
            _ => return self.run_in_frame(instruction),
        }
        Ok(None)
    }

    #[inline(never)]
    fn run_in_frame(&mut self, instruction: &Instruction) -> Result<Option<Exit>, Fault> {
        if self.must_pause_before(instruction) {
            return Ok(Some(Exit::Pause(Pause::BeforeAction)));
        }
        self.count(instruction);
        let site = self.site();
        let target = match self.thread.has_unwritten_slots() {
            true => self.execute_with_unwritten(&instruction.op)?,
            false => self.execute(&instruction.op)?,
        };
        let target = target.unwrap_or(Site(site.0 + 1));
        self.thread.top_mut().site = target;
        Ok(match target <= site {
            true if *self.work > self.stride.fuel => Some(Exit::Pause(Pause::OutOfFuel)),
            true if self.is_at_anchor() => Some(Exit::Landmark),
            _ => None,
        })
    }

    #[inline(always)]
    fn is_at_anchor(&self) -> bool {
        self.landmarks.is_anchor(self.site(), self.thread.frames.len())
    }

    fn count(&mut self, instruction: &Instruction) {
        self.thread.steps += u64::from(instruction.steps);
        *self.work += u64::from(instruction.work);
    }

    #[inline(always)]
    fn must_pause_before(&self, instruction: &Instruction) -> bool {
        let watch = self.stride.watch;
        let start = Position { step: self.thread.steps + u64::from(instruction.steps), part: 0 };
        let (position, is_watched) = match instruction.op {
            Op::Atomic(_) | Op::Fence(_) => (start, watch.covers_synchronisation()),
            Op::Load { at, .. } | Op::Store { at, .. } => {
                let address = at.resolve(&self.thread.slots[self.thread.locate(Slot::ZERO)..]);
                (start, self.thread.is_watched(watch, [address], self.bus.memory))
            }
            Op::LoadWide { address, .. }
            | Op::StoreWide { address, .. }
            | Op::EndScope { local: address } => {
                (start, self.thread.is_watched(watch, [self.get(address)], self.bus.memory))
            }
            _ if self.expiring_objects(&instruction.op).is_empty() => return false,
            _ => {
                let locals = self.expiring_objects(&instruction.op).iter().map(|local| local.base);
                let is_watched = self.thread.is_watched(watch, locals, self.bus.memory);
                (start.max(self.thread.last_part).plus_parts(1), is_watched)
            }
        };
        position > self.stride.limit || (is_watched && *self.work > 0)
    }

    /// Returns where it jumps to, if it does.
    #[inline(always)]
    fn execute(&mut self, op: &Op) -> Result<Option<Site>, Fault> {
        let (first, site) = (self.thread.locate(Slot::ZERO), self.site());
        if let Some(shadow) = self.bus.shadow.as_deref_mut() {
            let (slots, terms) = (&self.thread.slots[first..], &mut self.thread.terms[first..]);
            Tracker { slots, terms, shadow, memory: self.bus.memory, site }.track(op);
        }
        let actor = self.actor();
        let slots = &mut self.thread.slots[first..];
        let access = |kind, address, size: u8| Access { actor, kind, address, size: size.into() };
        match *op {
            Op::Jump { to } => return Ok(Some(to)),
            Op::Branch { predicate, bits, a, b, then, otherwise } => {
                let holds = predicate.holds(bits, slots[a.index()], slots[b.index()]);
                return Ok(Some(if holds { then } else { otherwise }));
            }
            Op::Switch(ref switch) => return Ok(Some(switch.target(slots[switch.value.index()]))),
            Op::Load { size, dst, at } => {
                let access = access(AccessKind::Read, at.resolve(slots), size);
                self.load(dst, access)?;
            }
            Op::Store { size, src, at } => {
                let access = access(AccessKind::Write, at.resolve(slots), size);
                self.store(self.get(src), access)?;
            }
            Op::Wide(ref op) => self.compute_wide(op)?,
            Op::ThreadLocal { dst, offset } => {
                self.set(dst, heap_of(self.thread.locals_region).start + offset);
            }
            Op::LoadWide { size, dst, address } => self.load_wide(dst, self.get(address), size)?,
            Op::StoreWide { size, src, address } => {
                self.store_wide(src, self.get(address), size)?
            }
            Op::Atomic(ref atomic) => self.atomic(atomic)?,
            Op::Fence(order) => self.bus.synchronise(actor, SyncEvent::Fence(order)),
            Op::Alloca { dst, size, align, is_zeroed } => {
                let size = self.get(size);
                let address = self.allocate_local(size, align.into())?;
                if is_zeroed {
                    self.bus.poke(address, &vec![0; size as usize].into())?;
                }
                self.set(dst, address);
            }
            Op::StackSave { dst } => self.set(dst, self.thread.objects.len() as u64),
            Op::StackRestore { .. } => self.expire(self.expiring_objects(op).len()),
            Op::VaStart { list } => self.start_variadic(self.get(list))?,
            Op::BeginScope { local } => self.set_scope(self.get(local), true),
            Op::EndScope { local } => self.set_scope(self.get(local), false),
            Op::CheckWritten { flag, local, words } if slots[flag.index()] == 0 => {
                local.span(words).for_each(|slot| self.thread.set_unwritten_bits(slot, u64::MAX));
            }
            Op::CheckIndex { index, length, is_in_bytes }
                if slots[index.index()] >= slots[length.index()] =>
            {
                let (index, length) = (self.get(index) as i64, self.get(length));
                let detail = || match is_in_bytes {
                    true => {
                        format!("offset {index} of a {length}-byte array within a larger object")
                    }
                    false => {
                        format!("index {index} of an array of {length} within a larger object")
                    }
                };
                self.bus.lapses.note(
                    self.bus.program,
                    ViolationKind::OutOfBounds,
                    actor,
                    detail,
                )?;
            }
            Op::CheckAligned { remainder } if slots[remainder.index()] != 0 => {
                let detail =
                    || "the address of an aligned vector is not a multiple of 16".to_owned();
                self.bus.lapses.note(
                    self.bus.program,
                    ViolationKind::MisalignedAccess,
                    actor,
                    detail,
                )?;
            }
            Op::CheckWritten { .. } | Op::CheckIndex { .. } | Op::CheckAligned { .. } => {}
            Op::Trap(ref trap) => return Err(trap_fault(trap)),
            _ => compute(op, slots)?,
        }
        Ok(None)
    }

    #[inline(always)]
    fn load(&mut self, dst: Slot, access: Access) -> Result<(), Fault> {
        let Some(word) = self.bus.memory.load(access.address, access.size as u8) else {
            return self.load_past_end(dst, access);
        };
        self.set(dst, word);
        self.load_unwritten(dst, &self.bus.memory.unwritten_bits(access.address, access.size));
        if self.is_modelled(access)
            && let Some(stale) = self.bus.stale_value(access)
        {
            self.thread.set(dst, stale.into());
        }
        self.bus.observer.access(access, self.bus.memory);
        self.bus.check_scope(access)
    }

    fn compute_wide(&mut self, op: &Wide) -> Result<(), Fault> {
        let count = op.bits.div_ceil(64) as usize;
        let words = |slot: Slot| &self.thread.slots[self.thread.locate(slot)..][..count];
        match (wide::apply(op.kind, op.bits, words(op.a), words(op.b)), op.kind) {
            (None, WideKind::Binary(op)) => Err(division_fault(op, true)),
            (result, _) => {
                self.set_words(op.dst, op.result_bits().div_ceil(64), result.unwrap_or_default());
                Ok(())
            }
        }
    }

    fn load_wide(&mut self, dst: Slot, address: u64, size: u32) -> Result<(), Fault> {
        let actor = self.actor();
        let access = Access { actor, kind: AccessKind::Read, address, size: size.into() };
        if !self.bus.memory.contains(address, access.size) {
            return self.load_past_end(dst, access);
        }
        let mut bytes = self.bus.read(actor, access.kind, address, access.size)?;
        self.load_unwritten(dst, &self.bus.memory.unwritten_bits(address, access.size));
        self.bus.age(actor, address, &mut bytes, self.stride.watch.covers(actor.site));
        let words = bytes.data.chunks(8).map(|word| Bytes::from(word).to_value().word);
        self.set_words(dst, size.div_ceil(8), words);
        Ok(())
    }

    fn store_wide(&mut self, src: Slot, address: u64, size: u32) -> Result<(), Fault> {
        let actor = self.actor();
        let words = src.span(size.div_ceil(8)).map(|slot| self.get(slot));
        let bytes: Vec<u8> = words.flat_map(u64::to_le_bytes).take(size as usize).collect();
        self.bus.buffer(actor, address, &bytes, self.stride.watch.covers(actor.site));
        self.overwrite(AccessKind::Write, address, &bytes)
    }

    /// What lies beyond the object may be anything.
    #[cold]
    fn load_past_end(&mut self, dst: Slot, access: Access) -> Result<(), Fault> {
        if self.manner.fails_over_reads {
            return Err(self.bus.refuse(access));
        }
        let bytes = self.bus.over_read(access)?.data;
        let mut unwritten = self.bus.memory.unwritten_bits(access.address, bytes.len() as u64);
        unwritten.resize(bytes.len(), 0);
        unwritten.resize(access.size as usize, u8::MAX);
        let words = bytes.chunks(8).map(|word| Bytes::from(word).to_value().word);
        self.set_words(dst, access.size.div_ceil(8) as u32, words);
        self.load_unwritten(dst, &unwritten);
        Ok(())
    }

    fn set_scope(&mut self, local: u64, is_in_scope: bool) {
        let Some(Object { base, size, .. }) = self.bus.memory.live_object_at(local) else { return };
        split_at_pages(base, size).for_each(|page| self.bus.memory.set_scope(page.0, is_in_scope));
        if is_in_scope {
            self.bus.observer.poked(base, size);
        } else {
            let access =
                Access { actor: self.actor(), kind: AccessKind::Write, address: base, size };
            self.bus.observer.access(access, self.bus.memory);
        }
    }

    #[inline(always)]
    fn store(&mut self, word: u64, access: Access) -> Result<(), Fault> {
        let word =
            if self.is_modelled(access) { self.bus.value_to_keep(access, word) } else { word };
        let stored = self.bus.memory.store(access.address, access.size as u8, word);
        stored.ok_or_else(|| self.bus.refuse(access))?;
        self.bus.observer.access(access, self.bus.memory);
        self.bus.check_scope(access)
    }

    /// Whether a weak memory model has a say in a plain access. The quick loop makes no watched one.
    fn is_modelled(&self, access: Access) -> bool {
        self.bus.relaxed.is_some()
            && self.thread.is_watched(self.stride.watch, [access.address], self.bus.memory)
    }

    /// Writes bytes whose terms the tracker has already seen to.
    fn overwrite(&mut self, kind: AccessKind, address: u64, bytes: &[u8]) -> Result<(), Fault> {
        let access = Access { actor: self.actor(), kind, address, size: bytes.len() as u64 };
        self.bus.announce(access)?;
        self.bus.memory.write(address, bytes).ok_or_else(|| self.bus.refuse(access))
    }

    fn actor(&self) -> Actor {
        Actor { thread: self.id, step: self.thread.steps, site: self.thread.site() }
    }

    fn get(&self, slot: Slot) -> u64 {
        self.thread.slots[self.thread.locate(slot)]
    }

    fn set(&mut self, slot: Slot, word: u64) {
        let index = self.thread.locate(slot);
        self.thread.slots[index] = word;
    }

    /// Pads `words` with zeros.
    fn set_words(&mut self, first: Slot, count: u32, words: impl IntoIterator<Item = u64>) {
        let words = words.into_iter().chain(std::iter::repeat(0));
        first.span(count).zip(words).for_each(|(slot, word)| self.set(slot, word));
    }

    fn site(&self) -> Site {
        self.thread.top().site
    }
}

/// The operations that need nothing but the frame's slots.
#[inline(always)]
fn compute(op: &Op, slots: &mut [u64]) -> Result<(), Fault> {
    let get = |slot: Slot| slots[slot.index()];
    let (dst, word) = match *op {
        Op::Move { dst, src } => (dst, get(src)),
        Op::Add { bits, dst, a, b } => (dst, get(a).wrapping_add(get(b)) & mask(bits)),
        Op::Binary { op, bits, dst, a, b } => {
            (dst, op.apply(bits, get(a), get(b)).ok_or_else(|| division_fault(op, get(b) == 0))?)
        }
        Op::Bits { op, bits, dst, src } => (dst, op.apply(bits, get(src))),
        Op::Compare { predicate, bits, dst, a, b } => {
            (dst, predicate.holds(bits, get(a), get(b)).into())
        }
        Op::Select { dst, condition, then, otherwise } => {
            (dst, get(if get(condition) != 0 { then } else { otherwise }))
        }
        Op::SignExtend { from, to, dst, src } => {
            (dst, sign_extend(get(src), from) as u64 & mask(to))
        }
        Op::Address { dst, at } => (dst, at.resolve(slots)),
        Op::FloatCompare { predicate, format, dst, a, b } => {
            let [a, b] = [a, b].map(|slot| get_double_word(slots, slot, format.words()));
            (dst, predicate.holds(format, a, b).into())
        }
        Op::Float { op, format, dst, a, b } => {
            let [a, b] = [a, b].map(|slot| get_double_word(slots, slot, format.words()));
            set_double_word(slots, dst, format.words(), op.apply(format, a, b));
            return Ok(());
        }
        Op::Convert { conversion, dst, src } => {
            let value = get_double_word(slots, src, conversion.from.words());
            set_double_word(slots, dst, conversion.to.words(), conversion.apply(value));
            return Ok(());
        }
        _ => return Ok(()),
    };
    slots[dst.index()] = word;
    Ok(())
}

#[inline(always)]
fn get_double_word(slots: &[u64], first: Slot, words: u32) -> u128 {
    let high = if words == 2 { slots[first.index() + 1] } else { 0 };
    u128::from(high) << 64 | u128::from(slots[first.index()])
}

#[inline(always)]
fn set_double_word(slots: &mut [u64], first: Slot, words: u32, value: u128) {
    slots[first.index()] = value as u64;
    if words == 2 {
        slots[first.index() + 1] = (value >> 64) as u64;
    }
}

#[cold]
fn division_fault(op: IntOp, is_by_zero: bool) -> Fault {
    let is_remainder = matches!(op, IntOp::SignedRem | IntOp::UnsignedRem);
    let operation = if is_remainder { "a remainder" } else { "a division" };
    if is_by_zero {
        ViolationKind::DivisionByZero.with(format!("the divisor of {operation} is zero"))
    } else {
        ViolationKind::DivisionOverflow.with(format!("{operation} of the least integer by -1"))
    }
}

#[cold]
fn trap_fault(trap: &Trap) -> Fault {
    match trap {
        Trap::Unreachable | Trap::AfterExit(_) => {
            ViolationKind::Unreachable.with("code marked unreachable is reached")
        }
        Trap::Abort => ViolationKind::Abort.with("a trap instruction is executed"),
        Trap::Unsupported(what) => Fault::unsupported(format!("{what} is not supported")),
    }
}

/// The access that a thread at this instruction is about to make, if it is a plain load or store.
pub(crate) fn plain_access(
    instruction: &Instruction,
    thread: &Thread,
    id: ThreadId,
) -> Option<Access> {
    let (kind, size, at) = match instruction.op {
        Op::Load { size, at, .. } => (AccessKind::Read, size, at),
        Op::Store { size, at, .. } => (AccessKind::Write, size, at),
        _ => return None,
    };
    let step = thread.steps + u64::from(instruction.steps);
    let address = at.resolve(&thread.slots[thread.locate(Slot::ZERO)..]);
    Some(Access {
        actor: Actor { thread: id, step, site: thread.site() },
        kind,
        address,
        size: size.into(),
    })
}

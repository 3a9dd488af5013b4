//! A function that is being lowered: where its values are, and the code that it has so far.

use std::cell::Cell;

use forebode_engine::program::{Address, Callee, Function, Op, Place, Site, Slot, Variable};
use forebode_translate::names;
use rustc_hash::{FxHashMap, FxHashSet};

use super::checks::Bounds;
use super::declarations::Records;
use super::emit::Emitter;
use super::usage::{Usage, returns_twice};
use super::{Lowered, Lowering, constants, ownership, shape, unsupported};
use crate::library::LIBRARY_ATTRIBUTE;
use crate::llvm::{Block, Flow, Module, Opcode, Value};

/// A native frame holds a return address and a frame pointer, and is aligned to this.
const FRAME_OVERHEAD: u64 = 16;

pub(super) struct FunctionLowering<'a> {
    pub shared: &'a mut Lowering,
    pub module: Module,
    pub out: Emitter,
    /// It was translated from machine code, or is a bridge to such code.
    pub is_machine_code: bool,
    usage: Usage,
    slots: FxHashMap<Value, Slot>,
    /// The slots of the allocas that are promoted.
    pub locals: FxHashMap<Value, Slot>,
    /// For those that may be read unwritten, a slot that is zero until they are written.
    pub written_flags: FxHashMap<Value, Slot>,
    /// The loads that may find them so.
    pub doubtful_loads: FxHashSet<Value>,
    /// The first slots of the locals and parameters that hold [`Bounds`].
    pub held_bounds: FxHashMap<Value, Slot>,
    /// How many slots the parameters take, with their bounds.
    parameters: u32,
    /// For the other allocas, whether their addresses can escape, once that has been asked.
    pub escapes: FxHashMap<Value, bool>,
    /// Address arithmetic that is left to the loads and stores that use it.
    pub addresses: FxHashMap<Value, Address>,
    /// The values of this block that have no slots of their own, but refer to others'.
    borrowers: Vec<Value>,
    /// The place in its block of the instruction being lowered.
    place: usize,
    /// Jumps name a label until `finish`: a block's number, or a later one for an edge.
    pub labels: Vec<usize>,
    pub block_labels: FxHashMap<Block, Site>,
    /// Where all its landing pads get their exceptions.
    pub payload: Option<Slot>,
    /// Once that has been asked for.
    pub flow: Option<Flow>,
    /// Only for a debugger.
    records: Option<Records>,
}

impl<'a> FunctionLowering<'a> {
    pub fn new(
        shared: &'a mut Lowering,
        function: Value,
        usage: Usage,
        doubtful_loads: FxHashSet<Value>,
    ) -> Self {
        let module = shared.module;
        let blocks: Vec<Block> = function.blocks().collect();
        let mut lowering = FunctionLowering {
            records: shared.declarations.is_some().then(|| Records::of(module, function)),
            shared,
            module,
            out: Emitter::default(),
            is_machine_code: function.has_function_attribute(names::MACHINE),
            usage,
            slots: FxHashMap::default(),
            locals: FxHashMap::default(),
            written_flags: FxHashMap::default(),
            doubtful_loads,
            held_bounds: FxHashMap::default(),
            parameters: 0,
            escapes: FxHashMap::default(),
            addresses: FxHashMap::default(),
            borrowers: Vec::new(),
            place: 0,
            payload: None,
            flow: None,
            labels: vec![0; blocks.len()],
            block_labels: blocks.iter().copied().zip((0..).map(Site)).collect(),
        };
        lowering.assign_slots(function);
        lowering
    }

    fn assign_slots(&mut self, function: Value) {
        self.records.iter().for_each(|records| self.usage.keep(records.values()));
        let pointers = &self.shared.member_checks;
        self.usage.keep(pointers.array_starts(function).into_iter());
        let next = Cell::new(Slot::FIRST_PARAMETER);
        let take = |words| next.replace(next.get().plus(words));
        let with_slots = |value: Value| (value, take(shape::words(value.ty())));
        self.slots.extend(function.parameters().map(with_slots));
        for parameter in pointers.parameters(function) {
            self.held_bounds.insert(parameter, take(Bounds::WORDS));
        }
        self.parameters = next.get().0 - Slot::FIRST_PARAMETER.0;
        self.slots.extend(self.usage.lasting.iter().copied().map(with_slots));
        self.out.first_preset = next.get().0;
        for local in pointers.locals(function) {
            self.held_bounds.insert(local, self.out.local(Bounds::WORDS));
        }
        for &alloca in &self.usage.promoted {
            self.locals.insert(alloca, self.out.local(shape::words(alloca.allocated_type())));
        }
        let doubtful = FxHashSet::from_iter(self.doubtful_loads.iter().map(|load| load.operand(0)));
        for &alloca in self.usage.promoted.iter().filter(|alloca| doubtful.contains(alloca)) {
            self.written_flags.insert(alloca, self.out.local(1));
        }
    }

    pub fn begin_block(&mut self, number: usize) {
        self.labels[number] = self.out.code.len();
        self.out.block_pool.reset();
        self.borrowers.clear();
    }

    pub fn begin_instruction(&mut self, place: usize, instruction: Value) {
        self.place = place;
        if let Some(records) = &mut self.records {
            records.note_start(instruction, self.out.code.len());
        }
        self.out.scratch_pool.reset();
        let location = self.module.location_of(instruction);
        self.out.location = location.map(|location| self.shared.debug.location_id(location));
        self.out.work += 1;
        self.out.is_step = false;
    }

    /// The first slot of an operand.
    pub fn operand(&mut self, value: Value) -> Lowered<Slot> {
        if let Some(&slot) = self.slots.get(&value) {
            return Ok(slot);
        }
        if !value.is_constant() || shape::words(value.ty()) > shape::MAX_WORDS {
            return unsupported(format!("the operand `{}`", value.printed().trim()));
        }
        let words = self.shared.constant_words(value)?;
        if let (true, &[offset]) = (constants::is_thread_local(value), words.as_slice()) {
            let dst = self.out.block_temporary(1);
            self.out.emit(Op::ThreadLocal { dst, offset });
            return Ok(dst);
        }
        let slot = self.out.constant(&words);
        self.slots.insert(value, slot);
        Ok(slot)
    }

    /// The first `N` operands of an instruction.
    pub fn operands<const N: usize>(&mut self, instruction: Value) -> Lowered<[Slot; N]> {
        let mut slots = [Slot::ZERO; N];
        for (index, slot) in (0..).zip(&mut slots) {
            *slot = self.operand(instruction.operand(index))?;
        }
        Ok(slots)
    }

    /// Where an instruction's result goes. Call this after `operand`, and write it last: a word
    /// that is stored straight into a local is computed in that local's slot.
    pub fn result(&mut self, instruction: Value) -> Slot {
        if let Some(&slot) = self.slots.get(&instruction) {
            return slot;
        }
        let words = shape::words(instruction.ty());
        let store = instruction.next().filter(|next| {
            words == 1 && next.opcode() == Opcode::LLVMStore && next.operand(0) == instruction
        });
        let slot = match store.and_then(|store| self.locals.get(&store.operand(1)).copied()) {
            Some(local) => {
                self.evict(local, 1);
                self.borrowers.push(instruction);
                local
            }
            None => self.out.block_temporary(words),
        };
        self.slots.insert(instruction, slot);
        slot
    }

    /// Whether only the instruction's own block uses it.
    pub fn is_short_lived(&self, instruction: Value) -> bool {
        !self.slots.contains_key(&instruction)
    }

    /// Makes the result of an instruction what `slot` holds, with no code if that can be.
    pub fn alias(&mut self, instruction: Value, slot: Slot) {
        match self.slots.get(&instruction) {
            Some(&own) => self.out.copy(own, slot, shape::words(instruction.ty())),
            None => {
                self.slots.insert(instruction, slot);
                self.borrowers.push(instruction);
            }
        }
    }

    pub fn defer_address(&mut self, instruction: Value, address: Address) {
        self.addresses.insert(instruction, address);
        self.borrowers.push(instruction);
    }

    /// Before a local is overwritten, gives the values that still refer to it slots of their own.
    pub fn evict(&mut self, local: Slot, words: u32) {
        let is_doomed = |slot: Slot| (local..local.plus(words)).contains(&slot);
        let (last_use, place) = (&self.usage.last_use, self.place);
        self.borrowers.retain(|value| last_use.get(value).is_some_and(|&last| last > place));
        for &value in &self.borrowers {
            if let Some(at) = self.addresses.get_mut(&value) {
                if is_doomed(at.base) || is_doomed(at.index) {
                    let dst = self.out.block_temporary(1);
                    self.out.emit(Op::Address { dst, at: *at });
                    *at = Address::of(dst);
                }
            } else if let Some(slot) = self.slots.get_mut(&value).filter(|slot| is_doomed(**slot)) {
                let words = shape::words(value.ty());
                let own = self.out.block_temporary(words);
                self.out.copy(own, std::mem::replace(slot, own), words);
            }
        }
    }

    pub fn on_same_line(&self, a: Value, b: Value) -> bool {
        let line = |value| self.module.location_of(value).map(|location| location.position().0);
        line(a) == line(b)
    }

    fn variables(&mut self) -> Vec<Variable> {
        let mut variables = Vec::new();
        for record in &self.usage.records {
            let place = match (self.locals.get(&record.value), self.slots.get(&record.value)) {
                (Some(&slot), _) if record.is_indirect => Place::Memory(slot),
                _ if record.is_indirect => continue,
                (Some(&slot), _) => Place::Value(slot),
                (_, Some(&slot)) if record.is_address => Place::Memory(slot),
                (_, Some(&slot)) => Place::Value(slot),
                _ => continue,
            };
            let ty = record.variable.variable_type().and_then(|ty| self.shared.debug.type_id(ty));
            variables.push(Variable { name: record.variable.variable_name(), ty, place });
        }
        variables
    }

    fn frame_bytes(&self, function: Value) -> u64 {
        let locals = self.usage.promoted.iter().map(|own| self.module.stride(own.allocated_type()));
        let native = native_frame_bytes(function);
        native.unwrap_or(FRAME_OVERHEAD + locals.sum::<u64>()).next_multiple_of(FRAME_OVERHEAD)
    }

    fn is_library(&self, function: Value) -> bool {
        let info = &self.shared.debug.info;
        let locations = self.out.locations.iter().flat_map(|&innermost| info.chain(innermost));
        let subprogram = self.module.subprogram_of(function);
        let has_own_lines = subprogram.map(|subprogram| {
            let (path, directory) = subprogram.file();
            !ownership::is_library_file(&path, &directory)
                || locations.into_iter().any(|location| !info.file_of(location).is_library)
        });
        ownership::is_library_function(function, has_own_lines)
    }

    /// Turns labels into sites, for code that is to lie at `start`. Returns the calls that can
    /// return twice.
    fn resolve_labels(&mut self, start: usize) -> Vec<Site> {
        let resolve = |label: &mut Site| *label = Site((start + self.labels[label.index()]) as u32);
        let mut reentries = Vec::new();
        for (site, instruction) in (start as u32..).zip(&mut self.out.code) {
            match &mut instruction.op {
                Op::Call(call) => {
                    call.landing.iter_mut().for_each(|pad| resolve(&mut pad.target));
                    if let Callee::External(id) = call.callee
                        && returns_twice(&self.shared.program.externals[id.index()])
                    {
                        reentries.push(Site(site));
                    }
                }
                Op::Jump { to } => resolve(to),
                Op::Branch { then, otherwise, .. } => {
                    [then, otherwise].into_iter().for_each(resolve)
                }
                Op::Switch(switch) => {
                    switch.cases.iter_mut().for_each(|case| resolve(&mut case.1));
                    resolve(&mut switch.default);
                }
                _ => {}
            }
        }
        reentries
    }

    pub fn finish(mut self, function: Value) -> Function {
        let is_library = self.is_library(function);
        let subprogram = self.module.subprogram_of(function);
        let variables = if is_library { Vec::new() } else { self.variables() };
        let result_type =
            subprogram.and_then(|found| self.shared.debug.type_id(found.result_type()?));
        let start = self.shared.program.code.len();
        let reentries = self.resolve_labels(start);
        self.shared.program.code.append(&mut self.out.code);
        self.shared.debug.info.location_of.append(&mut self.out.locations);
        if let Some(records) = self.records.as_ref().filter(|_| !is_library) {
            let code = start as u32..self.shared.program.code.len() as u32;
            self.shared.declare_locals(function, records, code, |value| {
                let promoted = self.locals.get(&value).map(|&slot| (slot, true));
                promoted.or_else(|| Some((*self.slots.get(&value)?, false)))
            });
        }
        let frame_bytes = self.frame_bytes(function);
        let code = start as u32..self.shared.program.code.len() as u32;
        let placed =
            |own: &std::ops::Range<usize>| (start + own.start) as u32..(start + own.end) as u32;
        let unsanitized = match function.has_keyword_attribute("disable_sanitizer_instrumentation")
        {
            true => vec![code.clone()],
            false => self.out.assembly.iter().map(placed).collect(),
        };
        Function {
            name: names::shown(&function.name()).to_owned(),
            code,
            parameters: self.parameters,
            slots: self.out.first_preset + self.out.preset.len() as u32,
            preset: self.out.preset,
            frame_bytes,
            is_variadic: function.value_type().is_variadic(),
            is_library,
            is_machine_code: self.is_machine_code,
            is_foreign: !is_library && function.has_function_attribute(names::FOREIGN),
            result_type,
            reentries,
            volatile_accesses: self
                .out
                .volatile_accesses
                .iter()
                .map(|at| Site((start + at) as u32))
                .collect(),
            has_barrier: self.out.has_barrier,
            unsanitized,
            is_of_runtime: function.has_function_attribute(LIBRARY_ATTRIBUTE),
            module: self.module.image_of(function),
            variables,
            ..Function::default()
        }
    }
}

/// What a translated function takes of the stack, if none of its frame is left in memory.
fn native_frame_bytes(function: Value) -> Option<u64> {
    let bytes = function.number_in_attribute(names::FRAME_BYTES)?;
    function.instructions().all(|own| own.opcode() != Opcode::LLVMAlloca).then_some(bytes)
}

//! Accesses that miss a write, as a weak memory model allows and an x86-64 will not arrange.
//!
//! Such an access is turned to scratch memory that holds what it is to see. So a read is stale, and
//! a write is lost, as one that is overtaken is.

use std::collections::BTreeMap;
use std::ops::Range;

use forebode_engine::consistency::Deviation;
use forebode_engine::memory::Memory;
use forebode_engine::{Access, Position, ThreadId};
use rustc_hash::FxHashMap;

use super::{Mode, Recorder};
use crate::reproducer::plan::{Binding, Op, Twin};

const WORD: u64 = 8;

pub struct Deviations {
    /// By thread and step.
    all: BTreeMap<(ThreadId, u64), Vec<Deviation>>,
    /// For each word that a stale read sees, the stores to it so far.
    histories: FxHashMap<u64, Vec<Store>>,
}

/// A stale pointer may point to an object that the library has never seen. But it was in its place
/// natively too, so the plan saves what each store overwrites.
struct Store {
    overwritten: Binding,
    /// What the interpreter had there, if that is known.
    previous: Option<u64>,
    /// The same for the next store.
    written: Option<u64>,
}

impl Deviations {
    pub fn new(deviations: &[Deviation]) -> Deviations {
        let mut all: BTreeMap<_, Vec<Deviation>> = BTreeMap::new();
        for &own in deviations {
            all.entry((own.thread, own.step)).or_default().push(own);
        }
        let words = deviations.iter().filter(|own| own.size == WORD && own.value.is_some());
        Deviations { all, histories: words.map(|read| (read.address, Vec::new())).collect() }
    }

    pub fn at(&self, thread: ThreadId, step: u64) -> &[Deviation] {
        self.all.get(&(thread, step)).map_or(&[], Vec::as_slice)
    }

    /// If no store wrote it, it was there before the first.
    fn saved(&self, address: u64, value: u64) -> Option<Twin> {
        let stores = self.histories.get(&address)?;
        let next = stores.iter().rfind(|store| store.previous == Some(value));
        let first = stores.first().filter(|store| store.previous.is_none());
        next.or(first).map(|store| store.overwritten.into())
    }
}

impl Recorder {
    /// The access is none of an injected call.
    pub(super) fn note_access(&mut self, access: Access, memory: &Memory) {
        let step = access.actor.step;
        if !self.plan.has_deviations || self.thread().left_library.step == step {
            return;
        }
        if !self.deviations.at(self.current, step).is_empty() {
            let scratch = self.plan.new_binding();
            self.reach_access(step, memory);
            self.plan.add(Op::Divert).binding(scratch).number(access.size);
            self.write_stale_bytes(step, access.address..access.end(), scratch.into(), memory);
            self.plan.add(Op::Continue);
        } else if access.kind.writes() && access.size == WORD {
            self.save_overwritten(access, memory);
        }
    }

    fn save_overwritten(&mut self, access: Access, memory: &Memory) {
        let Some(stores) = self.deviations.histories.get_mut(&access.address) else { return };
        let (overwritten, word) =
            (self.plan.new_binding(), memory.load(access.address, WORD as u8));
        // An atomic write is announced before it is made, and a plain one after.
        let (previous, written) = match access.kind.is_atomic() {
            true => (word, None),
            false => (stores.last().and_then(|last| last.written), word),
        };
        stores.push(Store { overwritten, previous, written });
        self.reach_access(access.actor.step, memory);
        self.plan.add(Op::BindOverwritten).binding(overwritten).add(Op::Continue);
    }

    /// The caller must let the thread continue.
    fn reach_access(&mut self, step: u64, memory: &Memory) {
        self.advance_copy(Position::END, memory);
        self.run_to(Op::AtAccess, step);
        self.thread().mode = Mode::Running;
    }

    /// The bytes of `source` have been copied to `to`. Makes old those that this step reads so.
    pub(super) fn write_stale_bytes(
        &mut self,
        step: u64,
        source: Range<u64>,
        to: Twin,
        memory: &Memory,
    ) {
        for Deviation { address, size, value, .. } in
            self.deviations.at(self.current, step).to_vec()
        {
            let Some(value) = value else { continue };
            let (start, end) = (address.max(source.start), (address + size).min(source.end));
            let bytes = value.to_le_bytes();
            for at in (start..end).step_by(WORD as usize) {
                let piece = &bytes[(at - address) as usize..][..(end - at).min(WORD) as usize];
                let to = to.plus(at - source.start);
                match piece.try_into().map(u64::from_le_bytes) {
                    Ok(word) if self.twins(memory).could_be_pointer(word) => {
                        let saved = self.deviations.saved(at, word);
                        let pointer = saved.unwrap_or_else(|| self.twins(memory).translate(word));
                        self.plan.add(Op::WritePointer).twin(to).twin(pointer)
                    }
                    _ => self.plan.add(Op::Write).twin(to).text(piece),
                };
            }
        }
    }
}

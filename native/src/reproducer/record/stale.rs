//! Loads that see an old value, as a weak memory model allows and an x86-64 will not arrange.

use forebode_engine::memory::Memory;
use forebode_engine::{Access, Position, ThreadId};
use rustc_hash::FxHashMap;

use super::{Mode, Recorder};
use crate::reproducer::plan::{Binding, Op, Twin};

const WORD: u64 = 8;

/// A load, by its thread and step, and the bytes that it saw.
#[derive(Clone, Debug)]
pub struct StaleRead {
    pub thread: ThreadId,
    pub step: u64,
    pub address: u64,
    pub value: Vec<u8>,
}

pub struct StaleReads {
    unmet: FxHashMap<(ThreadId, u64), StaleRead>,
    /// For each word that a stale read sees, the stores to it so far.
    histories: FxHashMap<u64, Vec<Store>>,
}

/// A stale pointer may point to an object that the library has never seen. But it was in its place
/// natively too, so the plan saves what each store overwrites.
struct Store {
    overwritten: Binding,
    written: Option<u64>,
}

impl StaleReads {
    pub fn new(reads: &[StaleRead]) -> StaleReads {
        let words = reads.iter().filter(|read| read.value.len() as u64 == WORD);
        StaleReads {
            unmet: reads.iter().map(|read| ((read.thread, read.step), read.clone())).collect(),
            histories: words.map(|read| (read.address, Vec::new())).collect(),
        }
    }

    pub fn first_unmet(&self) -> Option<String> {
        let (thread, step) = self.unmet.keys().min()?;
        Some(format!(
            "step {step} of thread {thread} is to read a stale value, but is no such load"
        ))
    }

    /// If no store wrote it, it was there before the first.
    fn saved(&self, address: u64, value: u64) -> Option<Twin> {
        let stores = self.histories.get(&address)?;
        let writer = stores.windows(2).rfind(|pair| pair[0].written == Some(value));
        writer.map(|pair| &pair[1]).or(stores.first()).map(|next| next.overwritten.into())
    }
}

impl Recorder {
    /// The access is over, and is none of an injected call.
    pub(super) fn note_access(&mut self, access: Access, memory: &Memory) {
        let step = access.actor.step;
        if !self.plan.has_stale_reads || self.thread().left_library.step == step {
            return;
        }
        if !access.kind.writes() {
            let read = self.stale.unmet.remove(&(access.actor.thread, step));
            return read.into_iter().for_each(|read| self.substitute(&read, memory));
        }
        if access.size == WORD && self.stale.histories.contains_key(&access.address) {
            let overwritten = self.plan.new_binding();
            self.reach_access(step, memory);
            self.plan.add(Op::BindOverwritten).binding(overwritten).add(Op::Continue);
            let store = Store { overwritten, written: memory.load(access.address, WORD as u8) };
            self.stale.histories.entry(access.address).or_default().push(store);
        }
    }

    /// The caller must let the thread continue.
    fn reach_access(&mut self, step: u64, memory: &Memory) {
        self.advance_copy(Position::END, memory);
        self.run_to(Op::AtAccess, step);
        self.thread().mode = Mode::Running;
    }

    fn substitute(&mut self, read: &StaleRead, memory: &Memory) {
        self.reach_access(read.step, memory);
        let mut words = Vec::new();
        for (address, bytes) in (read.address..).step_by(WORD as usize).zip(read.value.chunks(8)) {
            let word = bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
            let is_pointer = self.twins(memory).could_be_pointer(word);
            let saved = self.stale.saved(address, word).filter(|_| is_pointer);
            words.push(saved.unwrap_or_else(|| self.twins(memory).translate(word)));
        }
        self.plan.add(Op::Substitute).twins(&words).add(Op::Continue);
    }
}

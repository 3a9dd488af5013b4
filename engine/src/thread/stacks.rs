//! The stacks between which a thread switches, as coroutines do.
//!
//! The one that runs is in the thread's own fields, so it costs nothing that there are others. Each
//! of those is parked in a [`Thread`] that has only a stack. All begin with the thread's root frame.

use std::sync::Arc;

use super::Thread;
use crate::program::Program;

/// The environment numbers stacks as it likes. The one that a thread begins with is 0.
#[derive(Clone, Debug, Default)]
pub(crate) struct Stacks {
    pub current: u64,
    parked: im::OrdMap<u64, Arc<Thread>>,
    /// Of all that are parked.
    digest: u64,
}

impl Stacks {
    pub fn parked(&self) -> impl Iterator<Item = &Thread> {
        self.parked.values().map(Arc::as_ref)
    }

    /// `None` if the thread has only ever had one.
    pub fn fingerprint(&self) -> Option<(u64, u64)> {
        (!self.parked.is_empty()).then_some((self.current, self.digest))
    }

    fn toggle_in_digest(&mut self, program: &Program, number: u64, stack: &Thread) {
        self.digest ^= crate::fingerprint_of((number, stack.fingerprint(program)));
    }
}

impl Thread {
    pub fn stack_numbered(&self, number: u64) -> Option<&Thread> {
        match number == self.stacks.current {
            true => Some(self),
            false => self.stacks.parked.get(&number).map(Arc::as_ref),
        }
    }

    /// Makes room for a term beside each slot, and forgets any that there were.
    pub fn begin_terms(&mut self) {
        self.terms = vec![None; self.slots.len()];
        for number in Vec::from_iter(self.stacks.parked.keys().copied()) {
            Arc::make_mut(&mut self.stacks.parked[&number]).begin_terms();
        }
    }

    /// A stack that is new has only the root frame.
    pub fn switch_stack(&mut self, program: &Program, number: u64) {
        if number == self.stacks.current {
            return;
        }
        let mut other = match self.stacks.parked.remove(&number) {
            Some(parked) => {
                self.stacks.toggle_in_digest(program, number, &parked);
                Arc::unwrap_or_clone(parked)
            }
            None => self.copy_of_root(program),
        };
        self.swap_stacks(&mut other);
        let left = std::mem::replace(&mut self.stacks.current, number);
        self.stacks.toggle_in_digest(program, left, &other);
        self.stacks.parked.insert(left, Arc::new(other));
    }

    fn copy_of_root(&self, program: &Program) -> Thread {
        let slots = program.function(self.frames[0].function).slots as usize;
        Thread {
            frames: self.frames[..1].to_vec(),
            slots: self.slots[..slots].to_vec(),
            terms: self.terms.iter().take(slots).cloned().collect(),
            pending: self.pending.iter().filter(|call| call.depth == 1).cloned().collect(),
            ..Thread::new(self.region, 0)
        }
    }

    fn swap_stacks(&mut self, other: &mut Thread) {
        use std::mem::swap;
        swap(&mut self.frames, &mut other.frames);
        swap(&mut self.slots, &mut other.slots);
        swap(&mut self.terms, &mut other.terms);
        swap(&mut self.unwritten, &mut other.unwritten);
        swap(&mut self.objects, &mut other.objects);
        swap(&mut self.pending, &mut other.pending);
        swap(&mut self.stack_left, &mut other.stack_left);
        other.fingerprint = Default::default();
    }
}

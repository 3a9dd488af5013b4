//! Which thread holds which locks, for reports and for finding deadlock cycles.

use forebode_engine::{Call, HeldLock, ThreadId};

use crate::digest_map::DigestMap;

/// A thread that holds nothing has no entry, so that unlocking restores the state exactly.
#[derive(Clone, Default, Hash)]
pub(crate) struct Locks(DigestMap<ThreadId, Vec<HeldLock>>);

impl Locks {
    pub fn held_by(&self, thread: ThreadId) -> &[HeldLock] {
        self.0.get(&thread).map_or(&[], Vec::as_slice)
    }

    pub fn holders(&self, address: u64) -> impl Iterator<Item = ThreadId> {
        let holds = move |locks: &[HeldLock]| locks.iter().any(|lock| lock.address == address);
        self.0.iter().filter(move |(_, locks)| holds(locks)).map(|(&thread, _)| thread)
    }

    pub fn note_taken(&mut self, call: &Call<'_>, address: u64) {
        let lock = HeldLock { address, taken_at: call.site() };
        if self.0.update(&call.thread(), |locks| locks.push(lock)).is_none() {
            self.0.insert(call.thread(), vec![lock]);
        }
    }

    /// Most locks can be released by a thread that did not take them.
    pub fn note_released(&mut self, call: &Call<'_>, address: u64) {
        if !self.take_from(call.thread(), address) {
            self.take_from_any(address);
        }
    }

    /// For a lock that is initialised again while it is held.
    pub fn forget(&mut self, address: u64) {
        while self.take_from_any(address) {}
    }

    fn take_from_any(&mut self, address: u64) -> bool {
        let holder = self.holders(address).next();
        holder.is_some_and(|holder| self.take_from(holder, address))
    }

    fn take_from(&mut self, thread: ThreadId, address: u64) -> bool {
        let locks = self.held_by(thread);
        match locks.iter().rposition(|lock| lock.address == address) {
            None => return false,
            Some(_) if locks.len() == 1 => _ = self.0.remove(&thread),
            Some(index) => _ = self.0.update(&thread, |locks| locks.remove(index)),
        }
        true
    }
}

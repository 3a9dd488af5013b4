//! Which thread holds which locks, for reports and for finding deadlock cycles.

use forebode_engine::{Call, HeldLock, ThreadId, unshare};
use triomphe::Arc;

/// Few are held at once, so a list is fastest. It is by thread, and then oldest first.
#[derive(Clone, Default, Hash)]
pub(crate) struct Locks(Arc<Vec<(ThreadId, HeldLock)>>);

impl Locks {
    pub fn held_by(&self, thread: ThreadId) -> impl Iterator<Item = HeldLock> {
        self.0.iter().filter(move |held| held.0 == thread).map(|held| held.1)
    }

    pub fn holders(&self, address: u64) -> impl Iterator<Item = ThreadId> {
        let by_thread = self.0.chunk_by(|a, b| a.0 == b.0);
        by_thread.filter_map(move |own| Some(own.iter().find(|held| held.1.address == address)?.0))
    }

    pub fn is_held(&self, address: u64) -> bool {
        self.holders(address).next().is_some()
    }

    pub fn is_held_by(&self, thread: ThreadId, address: u64) -> bool {
        self.held_by(thread).any(|lock| lock.address == address)
    }

    pub fn note_taken(&mut self, call: &Call<'_>, address: u64) {
        let argument = (call.argument_count() > 1 && call.value(1).word == address).into();
        let (thread, lock) = (call.thread(), HeldLock { address, taken_at: call.site(), argument });
        let place = self.0.partition_point(|held| held.0 <= thread);
        unshare(&mut self.0).insert(place, (thread, lock));
    }

    /// Most locks can be released by a thread that did not take them.
    pub fn note_released(&mut self, call: &Call<'_>, address: u64) {
        if !self.take_from(call.thread(), address) {
            self.take_from_any(address);
        }
    }

    /// Those of a child process, whose one `thread` holds the copies of the caller's.
    pub fn for_child(&self, call: &Call<'_>, thread: ThreadId) -> Locks {
        let copied =
            self.held_by(call.thread()).filter(|own| !call.memory().is_shared(own.address));
        Locks(Arc::new(copied.map(|lock| (thread, lock)).collect()))
    }

    /// Moves the locks at these addresses to another process's list.
    pub fn move_to(&mut self, other: &mut Locks, is_moved: impl Fn(u64) -> bool) {
        let other = unshare(&mut other.0);
        other.extend(unshare(&mut self.0).extract_if(.., |held| is_moved(held.1.address)));
        other.sort_by_key(|held| held.0);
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
        let place = self.0.iter().rposition(|held| held.0 == thread && held.1.address == address);
        place.map(|place| unshare(&mut self.0).remove(place)).is_some()
    }
}

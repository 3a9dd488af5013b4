//! Happens-before, with C11's release sequences and fences as in tsan11, section 3.
//!
//! We depart from the paper in following C++20: only read-modify-writes continue a release
//! sequence, and a later store by the releasing thread does not. Each location therefore needs one
//! clock, not the paper's vector of them.
//!
//! And when a relaxed store carries a release fence to an acquirer, we count that store as ordered
//! before the acquirer too. The letter of the standard does not, which would make every reference
//! count that is dropped behind a fence race with the final `free`.

use forebode_engine::{Actor, Chunked, Switch, SyncEvent, SyncKey, ThreadId, unshare};
use triomphe::Arc;

use crate::Model;
use crate::page_filter::PageFilter;
use crate::vector_clock::{Components, VectorClock};

/// The channel of an atomic location, apart from any that the environment uses.
const ATOMIC: u8 = u8::MAX;
/// The size of the widest atomic instruction.
const WIDEST: u64 = 16;

/// The vector clocks of one run: of its threads, and of the locks and atomics that they release.
///
/// A clone shares them until one changes.
#[derive(Clone, Debug)]
pub struct HappensBefore {
    threads: Chunked<Arc<ThreadClocks>>,
    released: im::OrdMap<SyncKey, Arc<Released>>,
    /// Has the pages of all those keys, in any process.
    pages: PageFilter,
    /// How many threads nobody has joined.
    unjoined: usize,
    can_miss_writes: bool,
}

/// What was released in a process that is not running.
#[derive(Clone, Debug, Default)]
pub struct Releases(im::OrdMap<SyncKey, Arc<Released>>);

#[derive(Clone, Debug)]
pub(crate) struct Released {
    clock: VectorClock,
    /// A thread that has seen all of it. Most locks are next taken by their last holder.
    known_to: Option<ThreadId>,
    /// Of the widest atomic access that has released it, or zero.
    size: u8,
}

#[derive(Clone, Debug, Default)]
struct ThreadClocks {
    /// Its own component is the step of its last release.
    seen: VectorClock,
    /// What a relaxed store releases: `seen` at the last release fence.
    fence_release: VectorClock,
    /// What an acquire fence acquires: all that relaxed loads have read from.
    fence_acquire: VectorClock,
    is_joined: bool,
}

impl Default for HappensBefore {
    fn default() -> HappensBefore {
        HappensBefore::under(Model::Sc)
    }
}

/// What is ordered before the next action of one thread.
#[derive(Clone, Copy)]
pub struct Past<'a> {
    thread: ThreadId,
    seen: Components<'a>,
    /// Its later steps are alike to all other threads: none is ordered before any of theirs yet.
    pub last_release: u64,
    /// Whether a write that is not part of it may go unseen, as under weak memory.
    pub can_miss_writes: bool,
}

impl Past<'_> {
    /// Whether that step of that thread is ordered before the action. All of its own thread's are.
    #[inline(always)]
    pub fn has(self, thread: ThreadId, step: u64) -> bool {
        thread == self.thread || step <= self.seen.get(thread)
    }

    /// For a step that is an atomic access, and may be there though `has` denies it.
    #[inline(always)]
    pub fn has_atomic(self, thread: ThreadId, step: u64) -> bool {
        step <= self.seen.get_atomic(thread)
    }
}

impl HappensBefore {
    /// For a run that has only its main thread. The order is the same under every model, which only
    /// sets [`Past::can_miss_writes`].
    pub fn under(model: Model) -> HappensBefore {
        let (mut threads, released) = (Chunked::default(), im::OrdMap::new());
        threads.push(Arc::default());
        HappensBefore {
            threads,
            released,
            pages: PageFilter::default(),
            unjoined: 1,
            can_miss_writes: model != Model::Sc,
        }
    }

    /// Panics for a thread whose `Spawn` has not been applied.
    #[inline(always)]
    pub fn past_of(&self, thread: ThreadId) -> Past<'_> {
        let seen = self.threads[thread.index()].seen.components();
        Past { thread, seen, last_release: seen.get(thread), can_miss_writes: self.can_miss_writes }
    }

    /// Whether only one thread is left, so that all it does is ordered with everything else.
    #[inline(always)]
    pub fn is_sequential(&self) -> bool {
        self.unjoined == 1
    }

    /// Takes in one event. It must be given all of them, in the order of the run.
    pub fn apply(&mut self, actor: Actor, event: SyncEvent) {
        let thread = actor.thread;
        match event {
            SyncEvent::Spawn(_) => {
                let seen = self.publish(actor).clone();
                self.threads.push(Arc::new(ThreadClocks { seen, ..ThreadClocks::default() }));
                self.unjoined += 1;
            }
            SyncEvent::Join(other) => {
                let finished = self.clocks(other);
                finished.seen.set(other, u64::MAX);
                let (seen, was_joined) = (finished.seen.clone(), finished.is_joined);
                finished.is_joined = true;
                self.unjoined -= usize::from(!was_joined);
                self.clocks(thread).seen.join(&seen);
            }
            SyncEvent::Acquire(key) => self.acquire(thread, key, true),
            SyncEvent::Release(key) => self.release(actor, key, true, 0),
            SyncEvent::Reset(key) => _ = self.released.remove(&key),
            SyncEvent::AtomicLoad(address, order, size) => {
                self.acquire(thread, SyncKey(address, ATOMIC), order.acquires());
                for key in self.overlapping(address, size) {
                    self.acquire(thread, key, order.acquires());
                }
            }
            SyncEvent::AtomicStore(address, order, size) => {
                self.released.remove(&SyncKey(address, ATOMIC));
                self.release(actor, SyncKey(address, ATOMIC), order.releases(), size);
            }
            SyncEvent::AtomicUpdate(address, order, size) => {
                self.release(actor, SyncKey(address, ATOMIC), order.releases(), size);
            }
            SyncEvent::Fence(order) => {
                let clocks = self.clocks(thread);
                if order.acquires() {
                    clocks.seen.join(&clocks.fence_acquire);
                }
                if order.releases() {
                    clocks.seen.set(thread, actor.step);
                    clocks.fence_release = clocks.seen.clone();
                }
            }
        }
    }

    /// Drops the clocks of the locks and atomics in memory that is gone.
    pub fn forget(&mut self, start: u64, end: u64) {
        while self.pages.may_have_any(&(start..end))
            && let Some((&key, _)) = self.released.get_next(&SyncKey(start, 0))
            && key.0 < end
        {
            self.released.remove(&key);
        }
    }

    /// The clocks of the present process's locks and atomics.
    pub fn releases(&self) -> Releases {
        Releases(self.released.clone())
    }

    /// Exchanges the clocks of one process's locks and atomics for those of another.
    pub fn switch_space(&mut self, other: &mut Releases, switch: Switch<'_>) {
        for addresses in switch.common_addresses() {
            while let Some((&key, _)) = self.released.get_next(&SyncKey(addresses.start, 0))
                && key.0 < addresses.end
            {
                other.0.extend(self.released.remove_with_key(&key));
            }
        }
        std::mem::swap(&mut self.released, &mut other.0);
    }

    /// What an acquiring load of this atomic would get.
    pub(crate) fn released_at(&self, address: u64) -> Option<Arc<Released>> {
        self.released.get(&SyncKey(address, ATOMIC)).cloned()
    }

    pub(crate) fn set_released_at(&mut self, address: u64, clock: Option<Arc<Released>>) {
        self.pages.add(address);
        match clock {
            Some(clock) => self.released.insert(SyncKey(address, ATOMIC), clock),
            None => self.released.remove(&SyncKey(address, ATOMIC)),
        };
    }

    /// The atomics that start elsewhere and share bytes with this one, as the halves of a ticket lock
    /// do with its whole. All lie in one aligned unit of the widest size.
    fn overlapping(&self, address: u64, size: u8) -> Vec<SyncKey> {
        let (mut next, end) = (SyncKey(address & !(WIDEST - 1), 0), address + u64::from(size));
        let mut keys = Vec::new();
        while let Some((&key, released)) = self.released.get_next(&next).filter(|own| own.0.0 < end)
        {
            let overlaps = released.size > 0 && key.0 + u64::from(released.size) > address;
            keys.extend((overlaps && key.0 != address).then_some(key));
            next = if key.1 == ATOMIC { SyncKey(key.0 + 1, 0) } else { SyncKey(key.0, ATOMIC) };
        }
        keys
    }

    fn clocks(&mut self, thread: ThreadId) -> &mut ThreadClocks {
        unshare(&mut self.threads[thread.index()])
    }

    fn publish(&mut self, actor: Actor) -> &VectorClock {
        let seen = &mut self.clocks(actor.thread).seen;
        seen.set(actor.thread, actor.step);
        seen
    }

    /// An acquire that is not `at_once` waits for a fence.
    fn acquire(&mut self, thread: ThreadId, key: SyncKey, at_once: bool) {
        if let Some(released) = self.released.get(&key).filter(|r| r.known_to != Some(thread)) {
            let clocks = unshare(&mut self.threads[thread.index()]);
            if at_once { &mut clocks.seen } else { &mut clocks.fence_acquire }
                .join(&released.clock);
        }
    }

    /// A release that is not `up_to_now` covers what came before the last release fence.
    fn release(&mut self, actor: Actor, key: SyncKey, up_to_now: bool, size: u8) {
        if up_to_now {
            self.publish(actor);
        } else if !self.threads[actor.thread.index()].fence_release.is_empty() {
            self.clocks(actor.thread).fence_release.set_atomic(actor.thread, actor.step);
        }
        let clocks = &self.threads[actor.thread.index()];
        let clock = if up_to_now { &clocks.seen } else { &clocks.fence_release };
        if let Some(released) = self.released.get_mut(&key) {
            let released = unshare(released);
            released.size = released.size.max(size);
            let had_news = released.clock.join(clock);
            released.known_to = (up_to_now && !had_news).then_some(actor.thread);
        } else if !clock.is_empty() {
            let released = Released {
                clock: clock.clone(),
                known_to: up_to_now.then_some(actor.thread),
                size,
            };
            self.pages.add(key.0);
            self.released.insert(key, Arc::new(released));
        }
    }
}

//! RC11's condition on sequentially consistent accesses and fences: the order `psc` between them has
//! no cycle (Lahav and others, "Repairing sequential consistency in C/C++11").
//!
//! An access that follows the newest write has no edge out of it, and closes no cycle. So events are
//! only logged, and the order is worked out when one is to deviate.

use std::ops::Range;
use std::sync::Arc;

use forebode_engine::program::MemoryOrder;
use forebode_engine::{ThreadId, fingerprint_of};

use super::Tag;
use super::view::{Tick, View};
use crate::history::Histories;

/// A longer log makes the model settle.
pub(crate) const MAX_EVENTS: usize = 256;

/// The place of an access in the coherence order of its location. Writes have the even ones, with
/// room between them, and the reads of a write come directly after it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank(u64);

impl Rank {
    const GAP: u64 = 1 << 20;

    pub fn of_read(self) -> Rank {
        Rank(self.0 + 1)
    }

    /// For a write between this one and the `next`, if there is room.
    pub fn before(self, next: Option<Rank>) -> Option<Rank> {
        let rank = next.map_or(self.0 + Self::GAP, |next| self.0.midpoint(next.0) & !1);
        (rank > self.0).then_some(Rank(rank))
    }

    fn is_write(self) -> bool {
        self.0.is_multiple_of(2)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Event {
    thread: ThreadId,
    /// What happens before it, itself included.
    view: View,
    /// `None` for a fence.
    access: Option<(u64, Rank)>,
    is_sequential: bool,
    /// The thread's view at its last event elsewhere, and the tick of its next one.
    approach: View,
    departure: Option<Tick>,
}

/// The sequentially consistent events, and the accesses that such a fence happens before.
#[derive(Clone, Debug, Default)]
pub(super) struct Log {
    threads: Vec<Arc<ThreadLog>>,
}

#[derive(Clone, Debug, Default)]
struct ThreadLog {
    events: Vec<Event>,
    first_fence: Option<Tick>,
    /// Of the thread's last event.
    address: Option<u64>,
    approach: View,
}

impl Event {
    fn address(&self) -> Option<u64> {
        self.access.map(|access| access.0)
    }

    fn is_fence(&self) -> bool {
        self.access.is_none()
    }
}

impl Log {
    fn own(&self, thread: ThreadId) -> &[Event] {
        self.threads.get(thread.index()).map_or(&[], |own| &own.events)
    }

    fn edit(&mut self, thread: ThreadId) -> &mut ThreadLog {
        self.threads.resize_with(self.threads.len().max(thread.index() + 1), Arc::default);
        Arc::make_mut(&mut self.threads[thread.index()])
    }

    pub fn is_full(&self) -> bool {
        self.threads.iter().map(|own| own.events.len()).sum::<usize>() > MAX_EVENTS
    }

    /// Whether an event at `address` is the thread's first elsewhere since a logged access.
    pub fn is_departure(&self, thread: ThreadId, address: Option<u64>) -> bool {
        let last = self.own(thread).iter().rfind(|event| event.is_sequential);
        last.is_some_and(|last| last.departure.is_none() && last.address() != address)
    }

    pub fn depart(&mut self, thread: ThreadId, tick: Tick) {
        let open = self.edit(thread).events.iter_mut().filter(|event| event.departure.is_none());
        open.for_each(|event| event.departure = Some(tick));
    }

    /// `seen` is the thread's view before its event at `address`.
    pub fn approach(&mut self, thread: ThreadId, address: Option<u64>, seen: View) {
        if self.threads.get(thread.index()).and_then(|own| own.address) != address {
            let own = self.edit(thread);
            (own.address, own.approach) = (address, seen);
        }
    }

    pub fn has_sequential(&self, thread: ThreadId, access: (u64, Rank)) -> bool {
        self.own(thread).iter().rev().any(|own| own.is_sequential && own.access == Some(access))
    }

    pub fn has_fence_at(&self, thread: ThreadId, view: &View) -> bool {
        self.own(thread)
            .iter()
            .rfind(|event| event.is_fence())
            .is_some_and(|last| last.view == *view)
    }

    pub fn event(
        &self,
        thread: ThreadId,
        view: View,
        access: Option<(u64, Rank)>,
        order: MemoryOrder,
    ) -> Event {
        let is_sequential = order == MemoryOrder::Sequential;
        let has_path = is_sequential && access.is_some();
        let own = self.threads.get(thread.index()).filter(|_| has_path);
        let approach = own.map(|own| own.approach.clone()).unwrap_or_default();
        Event { thread, view, access, is_sequential, approach, departure: (!has_path).then_some(0) }
    }

    fn is_relevant(&self, event: &Event) -> bool {
        let follows_fence = |(index, own): (u32, &Arc<ThreadLog>)| {
            own.first_fence.is_some_and(|tick| event.view.has(ThreadId(index), tick))
        };
        event.is_sequential || (0..).zip(&self.threads).any(follows_fence)
    }

    /// The rounds of a wait loop after the second add no order, and are left out.
    pub fn add(&mut self, event: Event) {
        if !self.is_relevant(&event) {
            return;
        }
        let own = self.own(event.thread);
        let is_same =
            |old: &&Event| (old.access, old.is_sequential) == (event.access, event.is_sequential);
        let knows_as_much = |old: &&Event| {
            let mut view = old.view.clone();
            view.set(event.thread, event.view.get(event.thread));
            view == event.view && !old.access.is_some_and(|(_, rank)| rank.is_write())
        };
        let rounds = own.iter().rev().take_while(knows_as_much).filter(is_same).count();
        let repeats_last = own.last().is_some_and(|last| is_same(&last) && last.view == event.view);
        let is_new_fence = event.is_fence() && !self.has_fence_at(event.thread, &event.view);
        if is_new_fence || rounds < 2 && !repeats_last {
            let own = self.edit(event.thread);
            if event.is_fence() {
                own.first_fence.get_or_insert(event.view.get(event.thread));
            }
            own.events.push(event);
        }
    }

    /// The histories at these addresses end, and a later one has ranks of its own. Their accesses
    /// keep their order among each other, at an address that no object has.
    pub fn forget(&mut self, addresses: Range<u64>) {
        const RETIRED: u64 = 1 << 63;
        let is_gone = |event: &Event| event.address().is_some_and(|own| addresses.contains(&own));
        for own in self.threads.iter_mut().filter(|own| own.events.iter().any(is_gone)) {
            let gone = Arc::make_mut(own).events.iter_mut().filter(|event| is_gone(event));
            gone.flat_map(|event| &mut event.access).for_each(|access| access.0 |= RETIRED);
        }
    }

    /// Whether `psc` would have no cycle through the edges that `event` adds.
    pub fn admits(&self, event: Event, histories: &Histories<Tag>) -> bool {
        if !self.is_relevant(&event) {
            return true;
        }
        let logged = self.threads.iter().flat_map(|own| &own.events);
        let events: Vec<&Event> = logged.chain([&event]).collect();
        let order = Order { events: &events, histories };
        let (new, nodes) =
            (events.len() - 1, (0..events.len()).filter(|&at| events[at].is_sequential));
        let is_source =
            |node: usize| node == new || events[node].is_fence() && order.happens_before(node, new);

        // Each source has an edge to each of these, so any path back to one is a cycle.
        let (mut reached, mut others): (Vec<usize>, Vec<usize>) =
            nodes.partition(|&node| order.is_coherent(new, node, false));
        let mut unchecked = reached.clone();
        while let Some(from) = unchecked.pop() {
            if is_source(from) {
                return false;
            }
            unchecked.extend(others.extract_if(.., |&mut to| order.has_edge(from, to)));
        }
        // Fences alone have edges to the fences that only a read of a later write precedes.
        reached = others.extract_if(.., |&mut node| order.is_coherent(new, node, true)).collect();
        while let Some(from) = reached.pop() {
            if from != new && is_source(from) {
                return false;
            }
            reached.extend(others.extract_if(.., |&mut to| order.has_edge(from, to)));
        }
        true
    }

    /// Ranks are left out: the histories have them, as the order of their writes.
    pub fn fingerprint(&self) -> u64 {
        let events = self.threads.iter().flat_map(|own| &own.events);
        events.fold(0, |hash, event| {
            let Event { thread, view, is_sequential, approach, departure, .. } = event;
            fingerprint_of((
                hash,
                thread,
                view,
                event.address(),
                is_sequential,
                approach,
                departure,
            ))
        })
    }
}

/// `psc`, between events that are known by their indices. Those of one thread are in program order.
struct Order<'a> {
    events: &'a [&'a Event],
    histories: &'a Histories<Tag>,
}

impl Order<'_> {
    fn happens_before(&self, first: usize, second: usize) -> bool {
        let (a, b) = (self.events[first], self.events[second]);
        if a.thread == b.thread {
            first < second
        } else {
            b.view.has(a.thread, a.view.get(a.thread))
        }
    }

    /// Whether an access is coherence-ordered before the sequential event `to`: before it if that is
    /// a write, and before a write that happens before it if it is a fence. Between two fences a read
    /// `counts_reads` as well.
    fn is_coherent(&self, access: usize, to: usize, counts_reads: bool) -> bool {
        let Some((address, rank)) = self.events[access].access else { return false };
        let to = self.events[to];
        if let Some((other, later)) = to.access {
            return other == address && later.is_write() && rank < later;
        }
        self.histories.at(address).iter().any(|write| {
            let Tag { rank: own, made, read, .. } = &write.tag;
            rank < *own && to.view.has_any(made)
                || counts_reads && rank < own.of_read() && to.view.has_any(read)
        })
    }

    fn has_edge(&self, from: usize, to: usize) -> bool {
        let (a, b) = (self.events[from], self.events[to]);
        if a.is_fence() {
            let is_path = |at| self.happens_before(from, at) && self.is_coherent(at, to, true);
            return self.happens_before(from, to) || (0..self.events.len()).any(is_path);
        }
        let is_direct = a.thread == b.thread || b.is_fence() || a.address() == b.address();
        is_direct && self.happens_before(from, to)
            || a.thread != b.thread
                && a.departure.is_some_and(|tick| b.approach.has(a.thread, tick))
            || self.is_coherent(from, to, false)
    }
}

//! The events that must have happened before both accesses of a race can be next, and which of
//! them are causal (Definition 2.2): the reads that steer them, and the writes that those see.

use fixedbitset::FixedBitSet;
use forebode_engine::ThreadId;

use super::{Closing, Failure, spend};
use crate::predict::trace::{Action, EventId, Section, SectionId, Trace};

pub(super) struct Needs<'a> {
    pub trace: &'a Trace,
    /// All events before this one happen first, in their order.
    pub from: EventId,
    /// Whether something was chosen that not every reordering has, so that a failure proves nothing.
    pub has_assumed: bool,
    race: [EventId; 2],
    closing: Closing,
    /// For each thread, the end of its needed events.
    ends: Vec<EventId>,
    /// By the distance from `from`.
    causal: FixedBitSet,
}

impl<'a> Needs<'a> {
    pub fn new(trace: &'a Trace, race: [EventId; 2], from: EventId, closing: Closing) -> Self {
        let mut ends = vec![from; trace.threads().len()];
        race.iter().for_each(|&access| ends[trace[access].thread.index()] = access);
        Needs { trace, from, has_assumed: false, race, closing, ends, causal: FixedBitSet::new() }
    }

    pub fn contains(&self, event: EventId) -> bool {
        event < self.ends[self.trace[event].thread.index()]
    }

    pub fn is_causal(&self, event: EventId) -> bool {
        self.causal.contains((event - self.from) as usize)
    }

    pub fn end(&self) -> EventId {
        self.ends.iter().copied().max().unwrap_or(0)
    }

    /// The needed events from `from` on, in the order of the trace.
    pub fn events(&self) -> impl Iterator<Item = EventId> {
        (self.from..self.end()).filter(|&event| self.contains(event))
    }

    pub fn last_of(&self, thread: ThreadId) -> Option<EventId> {
        self.last_before(thread, self.ends[thread.index()])
    }

    fn last_before(&self, thread: ThreadId, end: EventId) -> Option<EventId> {
        let events = self.trace.events_of(thread);
        events[..events.partition_point(|&event| event < end)].last().copied()
    }

    /// Those that threads are in when the race is reached.
    pub fn open_sections(&self) -> impl Iterator<Item = &'a Section> {
        self.sections_after(|thread| self.last_of(thread))
    }

    /// Those that threads are in at `from`.
    pub fn inherited_sections(&self) -> impl Iterator<Item = &'a Section> {
        self.sections_after(|thread| self.last_before(thread, self.from))
    }

    fn sections_after(
        &self,
        last: impl Fn(ThreadId) -> Option<EventId>,
    ) -> impl Iterator<Item = &'a Section> {
        let trace = self.trace;
        trace.threads().filter_map(last).flat_map(|last| trace.open(trace[last].held))
    }

    /// Whether a needed section took the lock after this one in the trace.
    pub fn is_overtaken(&self, section: &Section) -> bool {
        let (later, end) = (&self.trace.sections()[section.id as usize + 1..], self.end());
        let mut later = later.iter().take_while(|other| other.acquire < end);
        later.any(|other| other.hold.excludes(section.hold) && self.contains(other.acquire))
    }

    pub fn release_of(&self, section: &Section) -> Option<EventId> {
        section.release.filter(|&release| self.contains(release))
    }

    pub fn can_close(&self, section: &Section) -> bool {
        section.release.is_some_and(|release| self.can_add(release))
    }

    pub fn close(&mut self, section: SectionId) -> Result<(), Failure> {
        self.add(self.trace.section(section).release.ok_or(Failure::Contradiction)?)
    }

    fn can_add(&self, event: EventId) -> bool {
        let thread = self.trace[event].thread;
        self.race.iter().all(|&access| event < access || self.trace[access].thread != thread)
    }

    fn add(&mut self, event: EventId) -> Result<(), Failure> {
        if !self.contains(event) {
            self.can_add(event).then_some(()).ok_or(Failure::Contradiction)?;
            self.ends[self.trace[event].thread.index()] = event + 1;
        }
        Ok(())
    }

    fn make_causal(&mut self, event: EventId) {
        if let Some(distance) = event.checked_sub(self.from) {
            self.causal.grow_and_insert(distance as usize);
        }
    }

    /// Adds all that the needed events need in turn.
    pub fn complete(&mut self, budget: &mut u64) -> Result<(), Failure> {
        loop {
            self.sweep(budget)?;
            // The first sweep starts from the two accesses alone, so it assumes nothing.
            self.has_assumed |= self.from > 0 || self.closing == Closing::AsRecorded;
            let open: Vec<&Section> = self.open_sections().collect();
            let must_close = |section: &&&Section| match self.closing {
                _ if !self.can_close(section) => false,
                Closing::AsRecorded if self.is_overtaken(section) => true,
                _ => open.iter().any(|it| it.hold.excludes(section.hold) && !self.can_close(it)),
            };
            let closed: Vec<SectionId> = open.iter().filter(must_close).map(|it| it.id).collect();
            if closed.is_empty() {
                return Ok(());
            }
            closed.into_iter().try_for_each(|section| self.close(section))?;
        }
    }

    /// An event needs only earlier ones, so one pass backwards finds them all.
    fn sweep(&mut self, budget: &mut u64) -> Result<(), Failure> {
        let trace = self.trace;
        let mut is_next_write_causal = vec![false; self.ends.len()];
        for id in (self.from..self.end()).rev() {
            spend(budget, 1)?;
            let event = &trace[id];
            match event.action {
                _ if !self.contains(id) => {}
                Action::Await(post) => self.add(post)?,
                Action::Branch(read) => self.make_causal(read),
                Action::Flow(read) if is_next_write_causal[event.thread.index()] => {
                    self.make_causal(read);
                }
                Action::Write(_) => is_next_write_causal[event.thread.index()] = self.is_causal(id),
                Action::Read(_) if self.is_causal(id) => {
                    let Some(writer) = event.writer() else { continue };
                    self.add(writer)?;
                    self.make_causal(writer);
                    if trace[writer].thread != event.thread {
                        let mut rivals = trace.rivals(trace[writer].held, event.held);
                        rivals.try_for_each(|section| self.close(section.id))?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }
}

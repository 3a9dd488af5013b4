//! The execution model of section 2.1, with shared locks and with order that no reordering undoes.
//!
//! Dependences are events here, in place of the paper's `brDepsOn`: a branch names its read.

use std::ops::Index;

use forebode_engine::ThreadId;
use smallvec::SmallVec;

/// A place in the trace, which also serves as a time in vector clocks.
pub type EventId = u32;
pub(super) type SectionId = u32;

/// Variables and locks are numbered densely, from zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Of this variable. It sees the last write before it in the trace.
    Read(u32),
    /// To this variable.
    Write(u32),
    /// Begins a critical section.
    Acquire(Hold),
    /// Ends the thread's section on this lock.
    Release(u32),
    /// What the thread does from here on depends on the value of this read.
    Branch(EventId),
    /// The value of the thread's next write depends on that of this read.
    Flow(EventId),
    /// What another thread may wait for: a spawn, the end of a thread, a signal, a message.
    Post,
    /// The thread cannot go on before this `Post`.
    Await(EventId),
}

/// A lock, and how it is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hold {
    /// Its number in the trace.
    pub lock: u32,
    /// True for a read lock.
    pub is_shared: bool,
}

impl Hold {
    /// Whether two threads cannot hold these at once.
    pub fn excludes(self, other: Hold) -> bool {
        self.lock == other.lock && !(self.is_shared && other.is_shared)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Event {
    pub thread: ThreadId,
    pub action: Action,
    /// What the thread holds once this is done.
    pub(super) held: Held,
    /// A read's last writer, or the section that a release ends.
    link: u32,
}

const NONE: u32 = u32::MAX;

impl Event {
    /// Of a read. `None` if it sees the initial value.
    pub(super) fn writer(&self) -> Option<EventId> {
        (self.link != NONE).then_some(self.link)
    }

    /// Of a release.
    pub(super) fn ended_section(&self) -> SectionId {
        self.link
    }
}

/// A critical section.
#[derive(Clone, Copy, Debug)]
pub(super) struct Section {
    pub id: SectionId,
    pub thread: ThreadId,
    pub hold: Hold,
    pub acquire: EventId,
    pub release: Option<EventId>,
}

/// A list of open sections, innermost first. Events share its tails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Held(u32);

/// The events of a run in their order, as the relations and the search for reorderings read them.
#[derive(Debug, Default)]
pub struct Trace {
    events: Vec<Event>,
    by_thread: Vec<Vec<EventId>>,
    sections: Vec<Section>,
    held_lists: Vec<(SectionId, Held)>,
    last_writes: Vec<EventId>,
    locks: usize,
}

impl Index<EventId> for Trace {
    type Output = Event;

    fn index(&self, id: EventId) -> &Event {
        &self.events[id as usize]
    }
}

impl Trace {
    /// # Panics
    /// If the thread releases a lock that it does not hold.
    pub fn push(&mut self, thread: ThreadId, action: Action) -> EventId {
        let id = self.end();
        if self.by_thread.len() <= thread.index() {
            self.by_thread.resize(thread.index() + 1, Vec::new());
        }
        let mut held = self.events_of(thread).last().map_or(Held(NONE), |&last| self[last].held);
        let mut link = NONE;
        match action {
            Action::Read(variable) => link = *self.last_write(variable),
            Action::Write(variable) => *self.last_write(variable) = id,
            Action::Acquire(hold) => {
                let section = self.sections.len() as SectionId;
                self.sections.push(Section {
                    id: section,
                    thread,
                    hold,
                    acquire: id,
                    release: None,
                });
                self.locks = self.locks.max(hold.lock as usize + 1);
                held = self.with(held, section);
            }
            Action::Release(lock) => {
                (link, held) = self.without(held, lock);
                self.sections[link as usize].release = Some(id);
            }
            _ => {}
        }
        self.events.push(Event { thread, action, held, link });
        self.by_thread[thread.index()].push(id);
        id
    }

    fn last_write(&mut self, variable: u32) -> &mut EventId {
        if self.last_writes.len() <= variable as usize {
            self.last_writes.resize(variable as usize + 1, NONE);
        }
        &mut self.last_writes[variable as usize]
    }

    fn with(&mut self, held: Held, section: SectionId) -> Held {
        self.held_lists.push((section, held));
        Held(self.held_lists.len() as u32 - 1)
    }

    fn without(&mut self, mut held: Held, lock: u32) -> (SectionId, Held) {
        let mut inner = SmallVec::<[SectionId; 4]>::new();
        loop {
            let (section, rest) = self.held_lists[held.0 as usize];
            if self.section(section).hold.lock == lock {
                return (section, inner.iter().rfold(rest, |held, &open| self.with(held, open)));
            }
            inner.push(section);
            held = rest;
        }
    }

    /// The id that the next event gets.
    pub fn end(&self) -> EventId {
        self.events.len() as EventId
    }

    pub(super) fn threads(&self) -> impl ExactSizeIterator<Item = ThreadId> + use<> {
        (0..self.by_thread.len() as u32).map(ThreadId)
    }

    pub(super) fn variables(&self) -> usize {
        self.last_writes.len()
    }

    pub(super) fn locks(&self) -> usize {
        self.locks
    }

    pub(super) fn events_of(&self, thread: ThreadId) -> &[EventId] {
        &self.by_thread[thread.index()]
    }

    /// All of them, in the order of their acquires.
    pub(super) fn sections(&self) -> &[Section] {
        &self.sections
    }

    pub(super) fn section(&self, id: SectionId) -> &Section {
        &self.sections[id as usize]
    }

    pub(super) fn open(&self, mut held: Held) -> impl Iterator<Item = &Section> {
        std::iter::from_fn(move || {
            let (section, rest) = *self.held_lists.get(held.0 as usize)?;
            held = rest;
            Some(self.section(section))
        })
    }

    /// The sections of `held` that cannot be open while those of `other` are.
    pub(super) fn rivals(&self, held: Held, other: Held) -> impl Iterator<Item = &Section> {
        self.open(held).filter(move |own| self.open(other).any(|it| it.hold.excludes(own.hold)))
    }
}

//! The events of each thread in one run.

use std::collections::BTreeMap;

use forebode_engine::memory::Memory;
use forebode_engine::schedule::{Random, Scheduler};
use forebode_engine::trace::Decisions;
use forebode_engine::{
    Access, Action, Actor, Attention, Batch, Environment, Known, Observer, SyncEvent, SyncKey,
    ThreadId,
};
use rand::RngExt;
use smallvec::SmallVec;

use crate::run::{Name, Place};
use crate::{Lab, Onlooker, Pace, Walk};

/// Only so many moves of a run are looked at.
const MAX_MOVES: u64 = 200_000;
/// What a thread shares comes soon after an event. The rest of its move is private work.
const ACCESSES_PER_MOVE: usize = 32;

/// A thread, and the number of one of its events.
pub(super) type Moment = (ThreadId, usize);

/// What a thread does from one event to its next.
pub(super) struct Event {
    name: Name,
    pub place: Place,
    /// How many steps the thread has made before it, and how many moves all threads have.
    pub step: u64,
    pub time: u64,
    /// The locks that it holds before it.
    pub locks: Vec<u64>,
    /// The first few locks and objects that it uses.
    pub objects: SmallVec<[u64; 3]>,
}

/// A few events of one thread.
#[derive(Clone, Copy)]
pub(super) struct Window {
    /// Where it opens in the timeline's own run.
    pub thread: ThreadId,
    pub step: u64,
    /// In another run it opens when the thread of this name is at this place, and has been so often before.
    pub name: Name,
    pub place: Place,
    pub visits: usize,
    /// How many steps it has, and how many of those come before its moment.
    pub length: u64,
    pub lead: u64,
}

pub(super) struct Timeline {
    pub events: BTreeMap<ThreadId, Vec<Event>>,
    pub decisions: Decisions,
}

impl Timeline {
    /// Makes a run in which the threads keep abreast, so that each has others beside it all along.
    /// `on_access` is shown the first accesses of each event, with the value that each has left.
    pub fn record(
        lab: &mut Lab<'_>,
        mut on_access: impl FnMut(Moment, Place, Access, Option<u64>),
    ) -> Timeline {
        let start = lab.scenario.start.observed_by(Opening::default());
        let mut scheduler = Random::new(lab.rng.random(), 2);
        let mut walk = Walk::at(Pace::EveryEvent, lab, start);
        walk.is_brisk = true;
        let mut all = BTreeMap::<ThreadId, Vec<Event>>::new();
        while walk.moves() < MAX_MOVES
            && let Some(thread) = walk.choose(&mut scheduler).map(|own| own.thread)
        {
            let (run, events) = (&walk.run, all.entry(thread).or_default());
            if !run.is_in_call(thread) || events.is_empty() {
                events.push(Event {
                    name: run.thread_name(thread),
                    place: Place::of(run, thread),
                    step: run.position(thread).step,
                    time: walk.moves(),
                    locks: run
                        .environment
                        .locks_held(thread)
                        .iter()
                        .map(|own| own.address)
                        .collect(),
                    objects: SmallVec::new(),
                });
            }
            let index = events.len() - 1;
            let event = &mut events[index];
            walk.run.observer.objects = std::mem::take(&mut event.objects);
            scheduler.moved(thread, &walk.make(lab, thread.into()));
            let Opening { objects, accesses } = std::mem::take(&mut walk.run.observer);
            event.objects = objects;
            for access in accesses {
                let value = walk.run.memory().load(access.address, access.size.min(8) as u8);
                on_access((thread, index), event.place, access, value);
            }
        }
        lab.note_outcome(&walk.run);
        Timeline { events: all, decisions: walk.run.decisions() }
    }

    /// Each event that another of its thread follows, with that one.
    pub fn legs(&self) -> impl Iterator<Item = (Moment, &Event, &Event)> {
        self.events.iter().flat_map(|(&thread, events)| {
            events
                .windows(2)
                .enumerate()
                .map(move |(index, own)| ((thread, index), &own[0], &own[1]))
        })
    }

    /// What a thread uses in an event and the two beside it.
    pub fn objects_near(&self, (thread, index): Moment) -> impl Iterator<Item = u64> {
        let near = self.events[&thread].iter().skip(index.saturating_sub(1)).take(3);
        near.flat_map(|event| event.objects.iter().copied())
    }

    /// The next event of each other thread at the time of this one.
    pub fn beside(&self, (thread, index): Moment) -> impl Iterator<Item = Moment> {
        let time = self.events[&thread][index].time;
        self.events.iter().filter(move |own| *own.0 != thread).filter_map(
            move |(&other, events)| {
                let next = events.partition_point(|own| own.time < time);
                (1..events.len()).contains(&next).then_some((other, next))
            },
        )
    }

    /// So many events before and after a moment. It opens where the thread holds no lock, so that the
    /// others can get to theirs.
    pub fn window(&self, (thread, index): Moment, reach: usize) -> Window {
        let events = &self.events[&thread];
        let is_unlocked = |own: &Event| own.locks.is_empty();
        let first =
            events[..=index.saturating_sub(reach)].iter().rposition(is_unlocked).unwrap_or(0);
        let Event { name, place, step, .. } = events[first];
        let visits = events[..first].iter().filter(|own| own.place == place).count();
        let length = events[(index + reach).min(events.len() - 1)].step + 1 - step;
        Window { thread, step, name, place, visits, length, lead: events[index].step - step }
    }
}

/// The beginning of one move.
#[derive(Clone, Default)]
struct Opening {
    objects: SmallVec<[u64; 3]>,
    accesses: Vec<Access>,
}

impl Opening {
    fn add_object(&mut self, address: u64) {
        if self.objects.len() < self.objects.inline_size() && !self.objects.contains(&address) {
            self.objects.push(address);
        }
    }
}

impl Onlooker for Opening {}

impl Observer for Opening {
    fn attention(&self) -> Attention {
        Attention::Batched
    }

    fn batch(&mut self, batch: Batch<'_>, memory: &Memory, _: Known<'_>) {
        for action in batch.actions().take(ACCESSES_PER_MOVE - self.accesses.len()) {
            if let Action::Access(access) = action {
                self.access(access, memory);
            }
        }
    }

    fn access(&mut self, access: Access, memory: &Memory) {
        if self.accesses.len() < ACCESSES_PER_MOVE {
            self.accesses.push(access);
            memory.object_at(access.address).into_iter().for_each(|own| self.add_object(own.base));
        }
    }

    fn synchronise(&mut self, _: Actor, event: SyncEvent) {
        if let SyncEvent::Acquire(SyncKey(address, _)) | SyncEvent::Release(SyncKey(address, _)) =
            event
        {
            self.add_object(address);
        }
    }
}

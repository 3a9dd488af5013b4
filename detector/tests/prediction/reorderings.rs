//! Every predictable trace (Definition 2.3), by executing events in all orders.

use std::collections::HashSet;

use forebode_detector::predict::{Action, EventId, Trace};

use crate::Pairs;
use crate::definitions::{conflict, last_writer};
use crate::generate::{THREADS, VARIABLES};

/// Sets of events are bits.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct State {
    done: u64,
    /// The acquires whose releases are still to come.
    open: u64,
    /// The reads and writes that had another value than in the trace.
    changed: u64,
    is_next_write_changed: [bool; THREADS],
    writers: [Option<EventId>; VARIABLES],
}

fn has(set: u64, event: EventId) -> bool {
    set >> event & 1 != 0
}

impl State {
    pub fn is_next(&self, trace: &Trace, id: EventId) -> bool {
        let is_waiting = |other| trace[other].thread == trace[id].thread && !has(self.done, other);
        (0..=id).find(|&other| is_waiting(other)) == Some(id)
    }

    /// `None` if the event cannot happen now.
    pub fn after(mut self, trace: &Trace, id: EventId) -> Option<State> {
        self.is_next(trace, id).then_some(())?;
        let thread = trace[id].thread;
        let mut holds = (0..trace.end()).filter_map(|other| match trace[other].action {
            Action::Acquire(hold) if has(self.open, other) => Some((other, hold)),
            _ => None,
        });
        match trace[id].action {
            Action::Acquire(hold) if holds.any(|(_, other)| other.excludes(hold)) => return None,
            Action::Acquire(_) => self.open |= 1 << id,
            Action::Release(lock) => {
                let (own, _) =
                    holds.find(|&(it, hold)| hold.lock == lock && trace[it].thread == thread)?;
                self.open ^= 1 << own;
            }
            Action::Read(variable) => {
                let writer = self.writers[variable as usize];
                let is_changed = writer != last_writer(trace, id)
                    || writer.is_some_and(|it| has(self.changed, it));
                self.changed |= u64::from(is_changed) << id;
            }
            Action::Write(variable) => {
                self.writers[variable as usize] = Some(id);
                let is_changed = std::mem::take(&mut self.is_next_write_changed[thread.index()]);
                self.changed |= u64::from(is_changed) << id;
            }
            Action::Flow(read) => {
                self.is_next_write_changed[thread.index()] |= has(self.changed, read)
            }
            Action::Branch(read) if has(self.changed, read) => return None,
            Action::Await(post) if !has(self.done, post) => return None,
            _ => {}
        }
        self.done |= 1 << id;
        Some(self)
    }
}

/// The conflicting accesses that are both next in some state.
pub fn races(trace: &Trace) -> Pairs {
    let (mut todo, mut seen, mut races) = (vec![State::default()], HashSet::new(), Pairs::new());
    while let Some(state) = todo.pop() {
        let next_of = |thread| {
            (0..trace.end()).find(|&id| trace[id].thread.index() == thread && !has(state.done, id))
        };
        let next: Vec<EventId> = (0..THREADS).filter_map(next_of).collect();
        for &a in &next {
            races.extend(next.iter().filter(|&&b| a < b && conflict(trace, a, b)).map(|&b| [a, b]));
            todo.extend(state.after(trace, a).filter(|&state| seen.insert(state)));
        }
    }
    races
}

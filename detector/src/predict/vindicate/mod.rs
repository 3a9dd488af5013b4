//! Algorithm 3: looks for a reordering of the trace after which two accesses are both next.
//!
//! We depart from it in what keeps long traces cheap. The trace is first left as it is up to the
//! earlier access, so that the work grows with the distance between the two. A graph is built only
//! if critical sections must change places, and only of the events that the race needs. And the
//! reordering is built forwards, which keeps it close to the recorded run.

mod arrange;
mod constraints;
mod needs;

use constraints::Constraints;
use needs::Needs;

use super::trace::{EventId, Trace};

/// Whether a predicted race can be brought about by reordering its trace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Vindication {
    /// It can, as far as the trace tells. Only running it proves that.
    Witness(Witness),
    /// No reordering of this trace has the race.
    Refuted,
    /// The greedy search got stuck, or the budget ran out.
    Unknown,
}

/// What leads up to a race: all events before `from` as they were, and then those of `order`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Witness {
    /// The first event that may have moved.
    pub from: EventId,
    /// Those from there on that the race needs. The two accesses come next.
    pub order: Vec<EventId>,
}

/// Why an attempt failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Failure {
    /// The constraints contradict each other.
    Contradiction,
    GaveUp,
}

/// What becomes of a section that another thread is still in when the race is reached.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Closing {
    /// It ends if the recorded order of its lock says so.
    AsRecorded,
    /// It ends only if it must.
    Reluctant,
}

/// `race` is in the order of the trace. `budget` is lowered by about the events that are visited.
pub fn vindicate(trace: &Trace, race: [EventId; 2], budget: &mut u64) -> Vindication {
    let outermost = trace.open(trace[race[0]].held).last();
    let near = outermost.map_or(race[0], |section| section.acquire);
    let attempts =
        [(near, Closing::AsRecorded), (near, Closing::Reluctant), (0, Closing::Reluctant)];
    for (from, closing) in attempts {
        let mut needs = Needs::new(trace, race, from, closing);
        match attempt(&mut needs, budget) {
            Ok(order) => return Vindication::Witness(Witness { from, order }),
            Err(Failure::Contradiction) if !needs.has_assumed => return Vindication::Refuted,
            Err(_) => {}
        }
    }
    Vindication::Unknown
}

fn attempt(needs: &mut Needs<'_>, budget: &mut u64) -> Result<Vec<EventId>, Failure> {
    loop {
        needs.complete(budget)?;
        if needs.open_sections().all(|section| !needs.is_overtaken(section)) {
            return Ok(needs.events().collect());
        }
        let mut constraints = Constraints::new(needs, budget)?;
        let unfinished = constraints.saturate(budget);
        if unfinished == Ok(None) {
            return arrange::arrange(&constraints).ok_or(Failure::GaveUp);
        }
        needs.has_assumed |= constraints.are_open_sections_last;
        if let Some(section) = unfinished? {
            needs.close(section)?;
        }
    }
}

fn spend(budget: &mut u64, work: usize) -> Result<(), Failure> {
    *budget = budget.checked_sub(work as u64).ok_or(Failure::GaveUp)?;
    Ok(())
}

//! The control (step 6): can the other order reach an outcome too? If so, the race is not its cause.
//!
//! Guided runs come first, since they find most outcomes at once. Only the last search, which is
//! depth first over all schedules, can show that there is none to find.

use forebode_engine::schedule::FORK_WORK;
use rustc_hash::FxHashSet;

use super::guide::{Guide, Likeness};
use super::witness::{Recorder, Witness};
use crate::graph::{for_each_successor, state_key};
use crate::lab::{Lab, Run, natural};
use crate::outcome::Outcome;
use crate::scenario::random_scheduler;

/// Guided runs are much alike, so a few are enough.
const GUIDED_ATTEMPTS: usize = 7;
const RANDOM_ATTEMPTS: usize = 64;
/// How many untried states of a long program are kept, as each holds what its move has changed.
const MAX_PENDING: usize = 512;

pub(super) enum Control {
    Found(Box<Witness>),
    Exhausted,
    OutOfWork,
}

#[derive(Clone, Copy)]
pub(super) enum Goal<'a> {
    /// The outcome of this run.
    Like(&'a Witness),
    AnyFinish,
}

impl Goal<'_> {
    fn is_met_by(self, outcome: Outcome) -> bool {
        match self {
            Goal::Like(witness) => outcome == witness.outcome,
            Goal::AnyFinish => outcome.is_finished(),
        }
    }

    fn rules_out(self, run: &Run) -> bool {
        let Goal::Like(witness) = self else { return false };
        witness.outcome.is_finished() && !run.output().is_prefix_of(witness.end.output())
    }
}

pub(super) fn search(lab: &mut Lab<'_>, start: &Run, goal: Goal<'_>) -> Control {
    let (begun, budget) = (lab.notes.work, lab.scenario.budget.control());
    let mut start = start.clone();
    let mut wants_output = None;
    if let Goal::Like(witness) = goal {
        start.imitate_clock(&witness.end);
        wants_output = witness.outcome.is_finished().then_some(witness);
    }
    for attempt in 0..RANDOM_ATTEMPTS {
        let found = match wants_output {
            Some(_) if attempt >= GUIDED_ATTEMPTS => break,
            Some(witness) => guided(lab, &start, witness, attempt),
            None if attempt == 0
                && let Goal::Like(witness) = goal =>
            {
                Some(witness.follow(lab, &start).0)
            }
            None => {
                let mut scheduler = random_scheduler(&mut lab.rng, lab.scenario.moves);
                Some(Witness::play(lab, &start, &[], &mut *scheduler))
            }
        };
        if let Some(found) = found.filter(|found| goal.is_met_by(found.outcome)) {
            return Control::Found(Box::new(found));
        }
        if lab.has_passed(begun + budget * 3 / 4) {
            break;
        }
    }
    // It forks at every move, so in a long run it might not even get to the first end.
    let moves = if let Goal::Like(witness) = goal { witness.steps.len() as u64 } else { 0 };
    if !lab.scenario.budget.is_short() && lab.notes.work + moves * FORK_WORK > begun + budget {
        return Control::OutOfWork;
    }
    depth_first(lab, start, goal, begun + budget)
}

fn guided(lab: &mut Lab<'_>, start: &Run, witness: &Witness, attempt: usize) -> Option<Witness> {
    let mut recorder = Recorder::new(lab, start);
    let mut guide = Guide::new(&mut recorder, &witness.steps, attempt);
    if attempt.is_multiple_of(2) {
        if guide.write_in_order(&witness.steps).is_none() {
            lab.conclude(&mut recorder.run, &recorder.driver);
            return None;
        }
    } else {
        guide.keep_close(&witness.steps, Likeness::BOTH[attempt / 2 % 2], true);
    }
    Some(recorder.finish(lab, &mut natural()))
}

fn depth_first(lab: &mut Lab<'_>, start: Run, goal: Goal<'_>, max_work: u64) -> Control {
    let mut seen = FxHashSet::default();
    let mut stack = vec![(start, 0)];
    let mut is_complete = true;
    while let Some((mut run, depth)) = stack.pop() {
        if stack.len() > MAX_PENDING && !lab.scenario.budget.is_short() {
            stack.drain(..MAX_PENDING / 2);
            is_complete = false;
        }
        let first = stack.len();
        let mut is_dead_end = true;
        if run.ending().is_none() {
            let expanded = for_each_successor(lab, &run, |lab, step, mut next| {
                is_complete &= lab.take_races(&mut next).iter().all(|race| lab.is_watched(race));
                let is_new = next.ending().is_some() || seen.insert(state_key(&next));
                is_dead_end &= !is_new;
                if is_new && !goal.rules_out(&next) {
                    // The witness's own move is tried first.
                    let led = if let Goal::Like(witness) = goal {
                        witness.steps.get(depth)
                    } else {
                        None
                    };
                    let is_led = led.is_some_and(|led| led.step.made.thread == step.made.thread);
                    stack.insert(if is_led { stack.len() } else { first }, (next, depth + 1));
                }
                (!lab.has_passed(max_work)).then_some(())
            });
            if expanded.is_none() {
                return Control::OutOfWork;
            }
        }
        // A hang has no last state, so it shows only as a state that leads nowhere new.
        let wants_hang =
            matches!(goal, Goal::Like(w) if w.outcome.failure().is_some_and(|f| f.kind.is_hang()));
        if run.ending().is_some() || (is_dead_end && wants_hang) {
            lab.take_races(&mut run);
            let found = Witness::play(lab, &run, &[], &mut natural());
            is_complete &= found.outcome != Outcome::Unknown;
            if goal.is_met_by(found.outcome) {
                return Control::Found(Box::new(found));
            }
        }
    }
    if is_complete { Control::Exhausted } else { Control::OutOfWork }
}

//! The control (step 6): can the other order reach an outcome too? If so, the race is not its cause.
//!
//! Guided runs come first, since they find most outcomes at once. Only the last search, which is
//! depth first over all schedules, can show that there is none to find.

use forebode_engine::{Environment, Pause, ThreadId};
use rustc_hash::FxHashSet;

use super::witness::{Recorder, Witness, amount_of_output, can_move};
use crate::graph::{for_each_successor, state_key};
use crate::lab::{Lab, Run, natural};
use crate::outcome::Outcome;
use crate::scenario::random_scheduler;

/// How many moves the next writer makes before others get a turn, in case it is polling.
const WRITER_PATIENCE: u32 = 2000;
/// How many moves another thread makes before the writer tries again.
const HELPER_MOVES: u32 = 12;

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
        start.repeat_clock_readings(&witness.end.clock_readings());
        wants_output = witness.outcome.is_finished().then_some(witness);
    }
    for attempt in 0..64 {
        let found = match wants_output {
            Some(_) if attempt >= 8 => break,
            Some(witness) => write_in_the_same_order(lab, &start, witness, attempt),
            None => {
                let mut scheduler = random_scheduler(&mut lab.rng, lab.scenario.moves);
                Some(Witness::play(lab, &start, &[], &mut *scheduler))
            }
        };
        if let Some(found) = found.filter(|found| goal.is_met_by(found.outcome)) {
            return Control::Found(Box::new(found));
        }
        if lab.notes.work >= begun + budget / 2 {
            break;
        }
    }
    depth_first(lab, start, goal, begun + budget)
}

/// Runs only the thread that wrote next in the witness, and others just enough to let it go on.
fn write_in_the_same_order(
    lab: &mut Lab<'_>,
    start: &Run,
    witness: &Witness,
    attempt: usize,
) -> Option<Witness> {
    let mut recorder = Recorder::new(lab, start);
    let mut helpers = attempt..;
    let followed = witness.steps.iter().try_for_each(|&(step, amount)| {
        let (writer, mut streak) = (step.made.thread, 0);
        while amount_of_output(&recorder.run) < amount {
            let is_lost = recorder.driver.is_out_of_work() || recorder.run.ending().is_some();
            (!is_lost).then_some(())?;
            let has_moved = can_move(&recorder.run, writer);
            streak += 1;
            let is_stuck = !has_moved || {
                let own = recorder.make(writer.into());
                let is_waiting = matches!(own.pause, Pause::Blocked | Pause::Yielded);
                is_waiting || own.repeats && streak % 8 == 0 || streak % WRITER_PATIENCE == 0
            };
            if is_stuck && amount_of_output(&recorder.run) < amount {
                let others: Vec<ThreadId> =
                    recorder.run.enabled().filter(|&t| t != writer).collect();
                let turn = helpers.next()?;
                let mut in_turn =
                    (0..others.len()).map(|index| others[(turn + index) % others.len()]);
                (in_turn.any(|helper| help(&mut recorder, helper)) || has_moved).then_some(())?;
            }
        }
        (!Goal::Like(witness).rules_out(&recorder.run)).then_some(())
    });
    if followed.is_none() {
        lab.conclude(&mut recorder.run, &recorder.driver);
        return None;
    }
    Some(recorder.finish(lab, &mut natural()))
}

/// Moves a thread a little, but neither through output nor into a lock that it takes for output.
/// Returns whether it got anywhere.
fn help(recorder: &mut Recorder<'_>, helper: ThreadId) -> bool {
    let locks = |run: &Run| run.environment.locks_held(helper).len();
    let (amount, held) = (amount_of_output(&recorder.run), locks(&recorder.run));
    let (mut safe, mut has_helped) = (recorder.run.clone(), false);
    for moves in 1.. {
        let pause = recorder.make(helper.into()).pause;
        if amount_of_output(&recorder.run) > amount || matches!(pause, Pause::Ended | Pause::Doomed)
        {
            recorder.run = safe;
            break;
        }
        let is_done = matches!(pause, Pause::Blocked | Pause::Finished | Pause::Yielded);
        if is_done || moves >= WRITER_PATIENCE || locks(&recorder.run) <= held {
            (safe, has_helped) = (recorder.run.clone(), true);
            if is_done || moves >= HELPER_MOVES {
                break;
            }
        }
    }
    has_helped
}

fn depth_first(lab: &mut Lab<'_>, start: Run, goal: Goal<'_>, max_work: u64) -> Control {
    let mut seen = FxHashSet::default();
    let mut stack = vec![(start, 0)];
    let mut is_complete = true;
    while let Some((mut run, depth)) = stack.pop() {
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
                    let is_led = led.is_some_and(|(led, _)| led.made.thread == step.made.thread);
                    stack.insert(if is_led { stack.len() } else { first }, (next, depth + 1));
                }
                (lab.notes.work < max_work).then_some(())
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

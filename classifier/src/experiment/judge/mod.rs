//! Runs the other order beside a witness, and decides what their difference, if any, proves.

mod lapses;

use std::collections::BTreeSet;

use forebode_engine::{Ending, JITTER, Lapse};
use forebode_posix_model::Habit;
use forebode_search::{Lab, Outcome, Run};

use super::bystander::is_bystander;
use super::control::{self, Control, Goal};
use super::fork::Fork;
use super::recorder::Kinship;
use super::rejoin::can_rejoin;
use super::witness::Witness;
use super::{Basis, Case, Harm, Order, Pair, timing, waits};
use crate::evidence::Record;

/// The outcomes that each order of one fork is known to reach.
#[derive(Default)]
pub(super) struct Pools {
    pub reached: [BTreeSet<Outcome>; 2],
    /// And the lapses.
    pub lapses: [BTreeSet<Lapse>; 2],
    /// Whether there are no others.
    pub is_complete: bool,
    /// The graph has shown that the next pair goes in step to where only the follower hangs.
    pub has_hanging_twin: bool,
    /// Fingerprints of the sampled runs that have led a pair.
    pub leaders: BTreeSet<u64>,
}

impl Pools {
    fn add(&mut self, runs: &[Witness; 2]) {
        // The graph has merged states that differ only in time, and given each the other's outcomes.
        if self.is_complete && super::look::have_drifted(runs.each_ref().map(|run| &run.end)) {
            self.reached = Default::default();
        }
        for (reached, run) in self.reached.iter_mut().zip(runs) {
            // A state stands for runs with any readings of the clock, so then its outcomes are a guess.
            let is_new = reached.insert(run.outcome);
            self.is_complete &= !is_new && !run.end.has_read_clock();
        }
    }
}

/// Compares runs of the two orders of one fork, and enters what they show in the race's findings.
pub(super) struct Judge<'j, 'a, 'c> {
    pub lab: &'j mut Lab<'a>,
    pub case: &'j mut Case<'c>,
    pub fork: &'j Fork,
    pub pools: &'j mut Pools,
}

impl Judge<'_, '_, '_> {
    /// `leader` is a run of `order`.
    pub fn compare(&mut self, order: Order, leader: Witness) {
        if leader.outcome == Outcome::Unknown && self.lab.scenario.is_given() {
            return self.doubt(&[leader], false);
        }
        let fork = self.fork;
        let (follower, kinship) = leader.follow(self.lab, fork.run(order.other()));
        let key = fork.witness_key(leader.schedule_key());
        let mut runs = order.arrange(leader, follower);
        timing::even_out(self.lab, (&mut runs, order), &fork.runs);
        let [primary, alternate] = [runs[0].outcome, runs[1].outcome];
        self.pools.add(&runs);
        let (race, have_same_lapses) =
            (self.case.race, |a: &Witness, b: &Witness| a.end.lapses().eq(b.end.lapses()));
        // What is not due to a wait is judged where threads can be starved, and so take any order.
        let is_only_shifted = self.lab.scenario.world().has_habit(Habit::WakesPromptly)
            && !waits::differ(
                fork,
                &runs,
                self.pools.reached[0].is_disjoint(&self.pools.reached[1]),
            );
        if primary.is_finished()
            && alternate.is_finished()
            && !is_only_shifted
            && (have_same_lapses(&runs[0], &runs[1])
                || !is_bystander(self.lab, race, fork, &runs, have_same_lapses))
        {
            lapses::compare(self, &runs, kinship == Kinship::Twin && primary == alternate);
        }
        let is_witness = if primary == Outcome::Unknown || alternate == Outcome::Unknown {
            // A twin that has got past the other's failure need not come to its end.
            let length = |order: Order| runs[order as usize].steps.len();
            let failing = failing_order(&runs)
                .filter(|&order| length(order) < length(order.other()))
                .filter(|_| fork.fails_unlike || kinship == Kinship::FailingTwin);
            return match failing {
                Some(order) => self.blame(runs.each_ref(), Some(order), Basis::Twin),
                None => self.doubt(&runs, primary == alternate),
            };
        } else if primary != alternate
            && is_bystander(self.lab, race, fork, &runs, |a, b| a.outcome == b.outcome)
        {
            true
        } else {
            !self.blame_twin(&runs, order, kinship) && (is_only_shifted || self.is_explained(&runs))
        };
        if is_witness && (primary.is_finished() || alternate.is_finished()) {
            self.case.add_witness(self.lab, key);
        }
        if is_witness && primary == alternate && self.case.wants_pair(self.lab, fork, primary) {
            self.case.keep_pair(pair_of(fork, runs.each_ref()), primary);
        }
    }

    /// Returns whether the two are twins that end differently. The leader is of `order`.
    fn blame_twin(&mut self, runs: &[Witness; 2], order: Order, kinship: Kinship) -> bool {
        if runs.iter().any(|run| run.outcome == Outcome::Excluded) {
            return false;
        }
        let (failing, is_alike) = (failing_order(runs), runs[0].outcome == runs[1].outcome);
        // What is written before a failure is no part of an outcome, but it can part twins.
        if failing.is_some()
            && kinship == Kinship::Twin
            && runs[0].end.output().contradicts(runs[1].end.output())
        {
            self.blame(runs.each_ref(), None, Basis::Twin);
        }
        let fails_unlike = self.fork.fails_unlike || kinship == Kinship::FailingTwin;
        let failure_of = |order: Order| runs[order as usize].outcome.failure();
        let is_twin = match failing {
            // A twin that has got past the failure may meet the same one later, in another thread.
            Some(_) if is_alike => {
                fails_unlike
                    && runs[0].steps.len() != runs[1].steps.len()
                    && runs[0].last_thread() != runs[1].last_thread()
            }
            Some(_) => {
                let hangs = failure_of(order.other()).is_some_and(|own| own.kind.is_hang());
                fails_unlike || self.pools.has_hanging_twin && hangs
            }
            None => !is_alike && kinship == Kinship::Twin,
        };
        if is_twin {
            let is_sudden =
                |order: &Order| failure_of(*order).is_some_and(|own| !own.kind.is_hang());
            let sudden = Order::BOTH.into_iter().filter(is_sudden);
            let shortest = sudden.min_by_key(|&order| runs[order as usize].steps.len());
            self.blame(runs.each_ref(), shortest.or(failing), Basis::Twin);
        }
        is_twin
    }

    /// Whether each order can reach the outcome of the other's run. If not, the race is blamed.
    fn is_explained(&mut self, runs: &[Witness; 2]) -> bool {
        let suspects =
            failing_order(runs).map_or(Order::BOTH, |failing| [failing, failing.other()]);
        let control = |suspect: Order| {
            let [witness, other] = suspect.arrange(&runs[0], &runs[1]);
            self.control(suspect, witness, other)
        };
        suspects.map(control) == [true; 2]
    }

    /// Looks for the outcome of `witness`, a run of `order`, in the other order, of which `other` is
    /// a run. Returns whether it was found.
    fn control(&mut self, order: Order, witness: &Witness, other: &Witness) -> bool {
        let (start, pools) = (self.fork.run(order.other()), &mut *self.pools);
        if witness.outcome == Outcome::Excluded
            || pools.reached[order.other() as usize].contains(&witness.outcome)
        {
            return true;
        }
        let is_between_finishes = witness.outcome.is_finished() && other.outcome.is_finished();
        let is_known = self.case.findings.harm(witness.outcome.failure()).is_some();
        let lenient = with_room_to_starve(start, witness);
        let (start, is_complete) =
            (lenient.as_ref().unwrap_or(start), pools.is_complete && lenient.is_none());
        if (is_known || is_between_finishes && self.case.findings.is_violated()) && !is_complete {
            return false;
        }
        let search = |lab: &mut Lab<'_>, goal| match control::search(lab, start, goal) {
            Control::Found(found) => Ok(*found),
            Control::Exhausted => Err(Basis::ExhaustiveSearch),
            Control::OutOfWork if is_complete => Err(Basis::ExhaustiveSearch),
            Control::OutOfWork => Err(Basis::BoundedSearch),
        };
        let searched = if is_complete {
            Err(Basis::ExhaustiveSearch)
        } else {
            search(self.lab, Goal::Like(witness))
        };
        let starts = [self.fork.run(order), start];
        let has_rejoined =
            matches!(searched, Err(Basis::BoundedSearch)) && can_rejoin(self.lab, witness, starts);
        let Some(basis) = searched.err().filter(|_| !has_rejoined) else {
            pools.reached[order.other() as usize].insert(witness.outcome);
            return true;
        };
        if !witness.outcome.is_finished() {
            self.blame(order.arrange(witness, other), Some(order), basis);
        } else if is_between_finishes {
            self.blame(order.arrange(witness, other), None, basis);
        } else {
            // The other run failed. Either that order finishes differently, or it never does.
            match search(self.lab, Goal::AnyFinish) {
                Ok(found) if found.outcome == witness.outcome => return true,
                Ok(found) => self.blame(order.arrange(witness, &found), None, basis),
                Err(_) if other.outcome == Outcome::Excluded => {}
                Err(basis) => self.blame(order.arrange(witness, other), Some(order.other()), basis),
            }
        }
        false
    }

    pub fn blame(&mut self, runs: [&Witness; 2], failing: Option<Order>, basis: Basis) {
        let violation =
            failing.and_then(|order| Some((runs[order as usize].outcome.failure()?, order)));
        self.case.findings.add_harm(Harm { violation, basis, pair: pair_of(self.fork, runs) });
    }

    /// An input that we made up is simply no witness if both orders leave what we can run.
    pub fn doubt(&mut self, runs: &[Witness], is_in_both: bool) {
        for run in runs {
            if let Some(Ending::Unknown { reason, is_limit }) = run.end.ending()
                && (!is_in_both || self.lab.scenario.is_given())
            {
                let advice = if *is_limit {
                    "; it may loop for ever, or need a higher --effort"
                } else {
                    ""
                };
                self.case.findings.doubt.get_or_insert_with(|| {
                    format!("a run could not be taken to its end: {reason}{advice}")
                });
            }
        }
    }
}

/// Where a thread has been starved for nearly as long as it may be, one more round of a wait is past
/// that bound. A machine has none, so the control then starts with a wider one.
fn with_room_to_starve(start: &Run, witness: &Witness) -> Option<Run> {
    let bound = start.starvation_bound;
    (bound > JITTER && witness.end.starvation() > bound / 2).then(|| {
        let mut start = start.clone();
        start.starvation_bound = bound.saturating_mul(2);
        start
    })
}

pub(super) fn failing_order(runs: &[Witness; 2]) -> Option<Order> {
    Order::BOTH.into_iter().find(|&order| runs[order as usize].outcome.failure().is_some())
}

pub(super) fn pair_of(fork: &Fork, runs: [&Witness; 2]) -> Pair {
    Pair { sides: fork.sides.clone(), records: runs.map(|run| Record::of(&run.end)) }
}

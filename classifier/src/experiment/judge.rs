//! Runs the other order beside a witness, and decides what their difference, if any, proves.

use std::collections::BTreeSet;

use forebode_engine::{Ending, fingerprint_of};

use super::control::{self, Control, Goal};
use super::fork::Fork;
use super::witness::{Kinship, Witness};
use super::{Basis, Experiment, Findings, Harm, Order, Pair};
use crate::lab::Record;
use crate::outcome::Outcome;

/// The outcomes that each order of one fork is known to reach.
#[derive(Default)]
pub(super) struct Pools {
    pub reached: [BTreeSet<Outcome>; 2],
    /// Whether there are no others.
    pub is_complete: bool,
    /// The graph has shown that the next pair goes in step to where only the follower hangs.
    pub has_hanging_twin: bool,
    /// Fingerprints of the sampled runs that have led a pair.
    pub leaders: BTreeSet<u64>,
}

impl Experiment<'_> {
    /// `leader` is a run of `order`.
    pub(super) fn judge(&mut self, fork: &Fork, order: Order, leader: Witness, pools: &mut Pools) {
        if leader.outcome == Outcome::Unknown && self.lab.scenario.number == 0 {
            return self.doubt(&[leader], false);
        }
        let (follower, kinship) = leader.follow(&mut self.lab, fork.run(order.other()));
        // Equal states are one witness, however they are continued.
        let key = if fork.leaves_equal_states() {
            fork.key
        } else {
            fingerprint_of((fork.key, leader.schedule_key()))
        };
        let runs = order.arrange(leader, follower);
        let [primary, alternate] = [runs[0].outcome, runs[1].outcome];
        // A state stands for runs with any readings of the clock, so then its outcomes are a guess.
        pools.is_complete &= Order::BOTH.iter().all(|&order| {
            let run = &runs[order as usize];
            !run.end.has_read_clock() && pools.reached[order as usize].contains(&run.outcome)
        });
        pools.reached[0].insert(primary);
        pools.reached[1].insert(alternate);

        if primary == Outcome::Unknown || alternate == Outcome::Unknown {
            return self.doubt(&runs, primary == alternate);
        }
        if primary != alternate && self.is_bystander(fork, &runs) {
            if primary.is_finished() || alternate.is_finished() {
                self.add_witness(key);
            }
            return;
        }
        let failing = failing_order(&runs);
        let has_both = primary != Outcome::Excluded && alternate != Outcome::Excluded;
        // What is written before a failure is no part of an outcome, but it can part twins.
        if failing.is_some()
            && has_both
            && kinship == Kinship::Twin
            && runs[0].end.output().contradicts(runs[1].end.output())
        {
            self.blame(fork, runs.each_ref(), None, Basis::Twin);
        }
        // A twin that has got past the failure may meet the same one later, in another thread.
        let has_escaped = (fork.fails_unlike || kinship == Kinship::FailingTwin)
            && runs[0].steps.len() != runs[1].steps.len()
            && runs[0].last_thread() != runs[1].last_thread();
        if primary == alternate && !has_escaped {
            if primary.is_finished() {
                self.add_witness(key);
            }
            return self.keep_pair(fork, runs.each_ref());
        }
        let hangs =
            runs[order.other() as usize].outcome.failure().is_some_and(|f| f.kind.is_hang());
        let is_twin = match failing {
            _ if !has_both => false,
            Some(_) => {
                fork.fails_unlike
                    || kinship == Kinship::FailingTwin
                    || pools.has_hanging_twin && hangs
            }
            None => kinship == Kinship::Twin,
        };
        if is_twin {
            let is_sudden = |order: &Order| {
                runs[*order as usize].outcome.failure().is_some_and(|f| !f.kind.is_hang())
            };
            let shortest = Order::BOTH
                .into_iter()
                .filter(is_sudden)
                .min_by_key(|&o| runs[o as usize].steps.len());
            return self.blame(fork, [&runs[0], &runs[1]], shortest.or(failing), Basis::Twin);
        }

        let mut is_explained = true;
        for suspect in failing.map_or(Order::BOTH, |failing| [failing, failing.other()]) {
            let [witness, other] = suspect.arrange(&runs[0], &runs[1]);
            is_explained &= self.control(fork, suspect, witness, other, pools);
        }
        if is_explained && (primary.is_finished() || alternate.is_finished()) {
            self.add_witness(key);
        }
    }

    /// As the paper does, for comparison: any difference between two runs is put down to the race.
    pub(super) fn judge_without_control(&mut self, fork: &Fork, runs: [Witness; 2]) {
        if runs.iter().any(|run| run.outcome == Outcome::Unknown) {
            self.doubt(&runs, false);
        } else if runs[0].outcome != runs[1].outcome {
            self.blame(fork, runs.each_ref(), failing_order(&runs), Basis::ExhaustiveSearch);
        } else if runs[0].outcome.is_finished() {
            self.add_witness(fingerprint_of((fork.key, runs[1].schedule_key())));
            self.keep_pair(fork, runs.each_ref());
        }
    }

    /// Looks for the outcome of `witness`, a run of `order`, in the other order, of which `other` is
    /// a run. Returns whether it was found.
    fn control(
        &mut self,
        fork: &Fork,
        order: Order,
        witness: &Witness,
        other: &Witness,
        pools: &mut Pools,
    ) -> bool {
        let start = fork.run(order.other());
        if witness.outcome == Outcome::Excluded
            || pools.reached[order.other() as usize].contains(&witness.outcome)
        {
            return true;
        }
        let is_between_finishes = witness.outcome.is_finished() && other.outcome.is_finished();
        let is_known = self.findings.harm(witness.outcome.failure()).is_some();
        if (is_known || is_between_finishes && self.findings.is_violated()) && !pools.is_complete {
            return false;
        }
        let mut search = |goal| match control::search(&mut self.lab, start, goal) {
            Control::Found(found) => Ok(*found),
            Control::Exhausted => Err(Basis::ExhaustiveSearch),
            Control::OutOfWork if pools.is_complete => Err(Basis::ExhaustiveSearch),
            Control::OutOfWork => Err(Basis::BoundedSearch),
        };
        let searched = if pools.is_complete {
            Err(Basis::ExhaustiveSearch)
        } else {
            search(Goal::Like(witness))
        };
        let Err(basis) = searched else {
            pools.reached[order.other() as usize].insert(witness.outcome);
            return true;
        };
        if !witness.outcome.is_finished() {
            self.blame(fork, order.arrange(witness, other), Some(order), basis);
        } else if is_between_finishes {
            self.blame(fork, order.arrange(witness, other), None, basis);
        } else {
            // The other run failed. Either that order finishes differently, or it never does.
            match search(Goal::AnyFinish) {
                Ok(found) if found.outcome == witness.outcome => return true,
                Ok(found) => self.blame(fork, order.arrange(witness, &found), None, basis),
                Err(_) if other.outcome == Outcome::Excluded => {}
                Err(basis) => {
                    self.blame(fork, order.arrange(witness, other), Some(order.other()), basis)
                }
            }
        }
        false
    }

    fn blame(&mut self, fork: &Fork, runs: [&Witness; 2], failing: Option<Order>, basis: Basis) {
        let violation =
            failing.and_then(|order| Some((runs[order as usize].outcome.failure()?, order)));
        self.findings.add_harm(Harm { violation, basis, pair: pair_of(fork, runs) });
    }

    pub(super) fn add_witness(&mut self, key: u64) {
        let input = self.lab.scenario.number;
        self.findings.witnesses.insert(fingerprint_of((input, key)));
        self.findings.inputs.insert(input);
    }

    fn keep_pair(&mut self, fork: &Fork, runs: [&Witness; 2]) {
        let positions = |sides: &[super::Side; 2]| [sides[0].position, sides[1].position];
        let Findings { pairs, unfinished_pairs, .. } = &mut self.findings;
        let pairs = if runs[0].outcome.is_finished() { pairs } else { unfinished_pairs };
        if pairs.len() < self.lab.scenario.budget.pairs()
            && pairs.iter().all(|pair| positions(&pair.sides) != positions(&fork.sides))
        {
            pairs.push(pair_of(fork, runs));
        }
    }

    /// An input that we made up is simply no witness if both orders leave what we can run.
    fn doubt(&mut self, runs: &[Witness], is_in_both: bool) {
        for run in runs {
            if let Some(Ending::Unknown { reason, is_limit }) = run.end.ending()
                && (!is_in_both || self.lab.scenario.number == 0)
            {
                let advice = if *is_limit {
                    "; it may loop for ever, or need a higher --effort"
                } else {
                    ""
                };
                self.findings.doubt.get_or_insert_with(|| {
                    format!("a run could not be taken to its end: {reason}{advice}")
                });
            }
        }
    }
}

fn failing_order(runs: &[Witness; 2]) -> Option<Order> {
    Order::BOTH.into_iter().find(|&order| runs[order as usize].outcome.failure().is_some())
}

fn pair_of(fork: &Fork, runs: [&Witness; 2]) -> Pair {
    Pair { sides: fork.sides.clone(), records: runs.map(|run| Record::of(&run.end)) }
}

//! The experiment on one race with one input: poise it, fork, continue both orders, and control.
//!
//! Portend+ (Algorithm 1 and section 4.4) compares the recorded run with randomly rescheduled
//! alternates, which blames a race for whatever else the new schedule stirs up. Here the two runs
//! start from one state, and the second keeps to the schedule of the first.

mod control;
mod enumerate;
mod findings;
mod fork;
mod guide;
mod judge;
mod locate;
mod ordering;
mod poise;
mod sample;
mod witness;

use std::collections::BTreeSet;

pub(crate) use findings::{Basis, Findings, Harm, Pair};
pub(crate) use fork::{Conflict, Order, Side, conflicts};
pub(crate) use locate::describe_lead;
pub(crate) use ordering::Ordering;

use crate::catalog::{Lead, RaceKey};
use crate::graph::Graph;
use crate::lab::Lab;
use crate::outcome::Failure;

pub(crate) struct Experiment<'a> {
    pub lab: Lab<'a>,
    pub race: RaceKey,
    pub leads: &'a [Lead],
    pub max_work: u64,
    pub alternates: usize,
    pub may_enumerate: bool,
    /// Violations that some run has met and no race explains yet. The search for harm goes on while
    /// this race might.
    pub unexplained: &'a BTreeSet<Failure>,
    pub findings: Findings,
}

impl Experiment<'_> {
    /// `whole` is the graph of all schedules of the program, if that was cheap.
    pub fn run(&mut self, whole: Option<&Graph>) {
        match whole {
            Some(graph) => self.compare_all_forks(graph),
            None => {
                self.findings.is_sampled = true;
                self.compare_sampled_forks();
            }
        }
        if self.findings.forks == 0 && !self.race.is_with_frame_end {
            self.explain_ordering(whole.is_some());
        }
    }

    fn is_out_of_work(&self) -> bool {
        self.lab.notes.work >= self.max_work
    }

    /// Whether nothing that could still be found would change the report.
    fn is_settled(&self) -> bool {
        let has_all = self.unexplained.iter().all(|&failure| self.findings.explains(failure));
        self.findings.is_certainly_violated()
            && (has_all || self.lab.notes.work >= self.max_work / 3)
    }
}

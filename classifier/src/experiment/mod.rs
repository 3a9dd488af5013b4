//! The experiment on one race with one input: poise it, fork, continue both orders, and control.
//!
//! Portend+ (Algorithm 1 and section 4.4) compares the recorded run with randomly rescheduled
//! alternates, which blames a race for whatever else the new schedule stirs up. Here the two runs
//! start from one state, and the second keeps to the schedule of the first.

mod baselines;
mod bystander;
mod control;
mod describe;
mod enumerate;
mod findings;
mod fork;
mod guide;
mod hoisting;
mod judge;
mod locate;
mod ordering;
mod poise;
mod sample;
mod scout;
mod stale;
mod waiting;
mod witness;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use describe::describe_leads;
pub(crate) use findings::{Basis, Findings, Harm, Pair};
pub(crate) use fork::{Conflict, Order, Side, conflicts};
pub(crate) use locate::{reads_before, suspects};
pub(crate) use ordering::Ordering;

use crate::Settings;
use crate::catalog::{Lead, RaceKey};
use crate::graph::Graph;
use crate::lab::{Lab, Record};
use crate::outcome::Failure;

/// How many instances of a race are checked for being ordered by nothing but a long sleep, if runs
/// are cheap.
const SLEEP_CHECKS: usize = 3;

pub(crate) struct Experiment<'a> {
    pub lab: Lab<'a>,
    pub findings: Findings,
    race: RaceKey,
    leads: &'a [Lead],
    settings: &'a Settings,
    max_work: u64,
    fresh_runs: usize,
    /// The pairs of stacks that have been forked.
    forked: BTreeSet<[u64; 2]>,
    /// Whether holding a thread at the first lead has given a fork.
    has_poised_first_lead: bool,
    /// Violations that some run has met and no race explains yet. The search for harm goes on while
    /// this race might.
    unexplained: &'a BTreeMap<Failure, Record>,
}

impl<'a> Experiment<'a> {
    pub fn new(
        lab: Lab<'a>,
        race: RaceKey,
        leads: &'a [Lead],
        unexplained: &'a BTreeMap<Failure, Record>,
    ) -> Experiment<'a> {
        let max_work = lab.scenario.budget.experiment(lab.scenario.leads.len());
        let settings = &lab.scenario.settings;
        Experiment {
            lab,
            findings: Findings::default(),
            race,
            leads,
            settings,
            max_work,
            fresh_runs: 0,
            forked: BTreeSet::new(),
            has_poised_first_lead: false,
            unexplained,
        }
    }

    /// `whole` is the graph of all schedules of the program, if that was cheap.
    pub fn run(&mut self, whole: Option<&Graph>) {
        if !self.settings.is_stopped() {
            self.compare_orders(whole);
        }
        self.drop_unfinished_work();
    }

    /// Once the analysis is stopped, only proofs of harm stand. What is missing for another input
    /// only makes the bounds of a harmless verdict narrower.
    fn drop_unfinished_work(&mut self) {
        if self.settings.is_stopped() {
            let mut harms = std::mem::take(&mut self.findings).harms;
            harms.retain(|harm| harm.basis > Basis::BoundedSearch);
            let doubt = (self.lab.scenario.number == 0)
                .then(|| "the analysis was stopped before this race was decided".to_owned());
            self.findings = Findings { harms, doubt, ..Findings::default() };
        }
    }

    fn compare_orders(&mut self, whole: Option<&Graph>) {
        match whole {
            _ if self.settings.ablation.has_one_fork => self.compare_as_predecessors_do(),
            Some(graph) => {
                self.compare_all_forks(graph);
                self.compare_all_stale_forks(graph);
            }
            None => {
                self.findings.is_sampled = true;
                self.compare_sampled_forks();
            }
        }
        if self.race.is_with_frame_end
            || !self.findings.harms.is_empty()
            || self.settings.is_stopped()
        {
            return;
        }
        tracing::debug!(work = self.lab.notes.work, "compared");
        let bound = self.settings.starvation_bound;
        let leads = if self.lab.scenario.duration > bound { self.leads } else { &[] };
        let checks = match self.lab.scenario.budget.is_short() {
            true => SLEEP_CHECKS,
            false => usize::from(!self.has_poised_first_lead),
        };
        if leads.iter().take(checks).any(|lead| self.is_kept_apart_by_sleep(lead)) {
            self.findings.doubt = Some(format!(
                "only a sleep of more than {bound:?} keeps the accesses apart, and a sleep orders nothing; \
                 raise --max-starvation to try the other order"
            ));
        } else if self.findings.forks == 0 {
            self.explain_ordering(whole.is_some());
        }
    }

    fn is_out_of_work(&self) -> bool {
        self.lab.has_passed(self.max_work)
    }

    /// Whether nothing that could still be found would change the report.
    fn is_settled(&self) -> bool {
        let has_all = self.unexplained.keys().all(|&failure| self.findings.explains(failure));
        self.findings.is_certainly_violated()
            && (has_all || self.lab.notes.work >= self.max_work / 3)
    }
}

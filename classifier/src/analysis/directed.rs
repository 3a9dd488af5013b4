//! The analysis for `triage`: all that `check` does, and then a search that is directed at the
//! logged races which that has not met.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use forebode_posix_model::World;
use forebode_triage::logs::Log;
use rand::RngExt;
use rayon::prelude::*;

use super::Analysis;
use crate::budget::Budget;
use crate::catalog::RaceKey;
use crate::outcome::Outcome;
use crate::paths::{Aim, InputSearch};
use crate::report::Report;
use crate::scenario::{self, Recording, Scenario};
use crate::triage::{Answers, Claim, Pursuit, claims, matches, probe, survey};
use crate::{Error, Progress};

type Case<'a> = (&'a Claim<'a>, Pursuit);

impl Analysis<'_> {
    pub fn triage(
        mut self,
        mut given: Scenario,
        log: &Log,
        out: &Path,
        progress: Progress<'_>,
    ) -> Result<Report, Error> {
        let program = self.subject.program();
        let claims = claims(program, log);
        let mut cases: Vec<Case> = claims.iter().map(|claim| (claim, Pursuit::new())).collect();
        self.predict_if_cheap(&mut given);
        self.examine_all(&mut given, progress);

        // What is known of the races so far stands.
        given.leads.clear();
        self.pursue(&mut given, &mut cases);
        if !given.leads.is_empty() {
            self.examine_all(&mut given, progress);
        }
        if given.has_input() {
            self.pursue_other_inputs(&given, &mut cases);
        }
        let is_stopped = self.settings.is_stopped();
        let survey = survey(&given, &self.watched);
        let answers =
            Answers::new(program, &mut self.results, cases.into_iter(), &survey, is_stopped);
        Ok(answers.apply(log, self.conclude(&given, out)?))
    }

    fn open<'c, 'a>(&self, cases: &'c mut [Case<'a>]) -> Vec<&'c mut Case<'a>> {
        let is_open = |claim: &Claim<'_>| {
            claim.has_place() && matches(claim, self.subject.program(), &self.results).is_empty()
        };
        cases.iter_mut().filter(|case| !self.settings.is_stopped() && is_open(case.0)).collect()
    }

    /// Adds leads to the scenario for the races that steered runs of it have.
    fn pursue(&mut self, scenario: &mut Scenario, cases: &mut [Case<'_>]) {
        let open = self.open(cases);
        tracing::info!(entries = open.len(), "steering runs at the entries that are left");
        let max_work = scenario.budget.experiment(open.len());
        let seeded: Vec<_> = open.into_iter().map(|case| (case, self.rng.random())).collect();
        let search = |((claim, pursuit), seed): (&mut Case<'_>, u64)| {
            pursuit.search(claim, scenario, &self.watched, (seed, max_work))
        };
        for notes in seeded.into_par_iter().map(search).collect::<Vec<_>>() {
            self.absorb(scenario, notes);
        }
    }

    /// Asks first for the branches in the functions of the logged stacks.
    fn pursue_other_inputs(&mut self, given: &Scenario, cases: &mut [Case<'_>]) {
        let open: Vec<&Claim> = self.open(cases).into_iter().map(|case| case.0).collect();
        if open.is_empty() {
            return;
        }
        let program = self.subject.program();
        let code = |site| program.function_at(site).code.clone();
        let mut search = InputSearch::default();
        search.favoured = Claim::way_there(&open, program).into_iter().map(code).collect();
        search.favoured.dedup();
        search.study(given, &self.watched, std::slice::from_ref(&self.richest.1));

        let (begun, budget) = (self.results.work, given.budget.other_inputs());
        let mut paths = 1;
        while paths < self.settings.paths
            && !self.open(cases).is_empty()
            && let Some(world) =
                search.next_world(Aim::Harm, budget.saturating_sub(self.results.work - begun))
        {
            paths += usize::from(self.pursue_input(&mut search, given, world, cases));
        }
        self.results.work += search.work();
    }

    /// Returns whether the input gets to any open claim.
    fn pursue_input(
        &mut self,
        search: &mut InputSearch,
        given: &Scenario,
        world: World,
        cases: &mut [Case<'_>],
    ) -> bool {
        let (world, settings) = (Arc::new(world), self.settings);
        let start = scenario::start(self.subject.program(), world, settings);
        let first =
            Recording::natural(start.clone(), &self.watched, given.budget.one_run() / 4, settings);
        let natural = first.record.clone();
        if first.outcome == Outcome::Unknown {
            self.results.work += first.work;
            return false;
        }
        let mut is_promising = false;
        for (claim, pursuit) in self.open(cases) {
            is_promising |= probe(&start, &natural, (claim, pursuit), &mut self.results.work);
        }
        let known: BTreeSet<RaceKey> = self.results.races.keys().copied().collect();
        let failures = self.results.failures.clone();
        let budget = Budget::new(first.work, settings).for_other_input();
        let mut scenario = self.record(start, first, budget);
        if is_promising {
            self.pursue(&mut scenario, cases);
        }
        scenario.leads.retain(|race, _| !known.contains(race));
        if scenario.leads.is_empty() {
            // We were only looking for races, and a program need not survive every input.
            self.results.failures = failures;
        } else {
            self.examine_all(&mut scenario, &|_, _| {});
        }
        search.study(&scenario, &self.watched, &[natural]);
        is_promising
    }
}

//! Gives each input that the search finds the whole experiment (step 5).

use std::sync::Arc;

use forebode_posix_model::{Posix, World};

use super::Analysis;
use crate::budget::Budget;
use crate::lab::Record;
use crate::outcome::Outcome;
use crate::paths::{Aim, InputSearch};
use crate::scenario::{self, Recording, Scenario};

impl Analysis<'_> {
    /// `pairs` are those of the `given` input.
    pub(super) fn try_other_inputs(&mut self, given: &Scenario, pairs: Vec<[Record; 2]>) {
        if self.aim(given).is_none() {
            return;
        }
        let mut search = InputSearch::until(&self.settings.stop);
        self.study(&mut search, given, pairs, &self.richest.1);
        let (begun, budget) = (self.results.work, given.budget.other_inputs());
        let mut paths = 1;
        while paths < self.settings.paths
            && let Some(aim) = self.aim(given)
            && let Some(world) =
                search.next_world(aim, budget.saturating_sub(self.results.work - begun))
        {
            let failures = self.results.failures.clone();
            let has_races = self.try_input(&mut search, given, world);
            // We were only looking for races, and a program need not survive every input.
            if aim == Aim::NewCode && !has_races {
                self.results.failures = failures;
            }
            paths += usize::from(has_races);
        }
        self.results.work += search.work();
    }

    /// `None` if there is nothing to look for.
    fn aim(&self, given: &Scenario) -> Option<Aim> {
        let mut races = self.results.races.iter();
        let is_open = races
            .any(|(key, race)| !key.is_with_frame_end && !race.findings.is_certainly_violated());
        let is_asked_for = self.settings.symbolic.is_some() || Posix::can_mark(given.program());
        let aim = if is_open || is_asked_for { Aim::Harm } else { Aim::NewCode };
        let is_worthwhile = aim == Aim::Harm || given.budget.is_short();
        (is_worthwhile && !self.settings.is_stopped()).then_some(aim)
    }

    /// Returns whether the input reaches a race.
    fn try_input(&mut self, search: &mut InputSearch, given: &Scenario, world: World) -> bool {
        let (world, settings) = (Arc::new(world), self.settings);
        let start = scenario::start(self.subject.program(), world, settings);
        let first =
            Recording::natural(start.clone(), &self.watched, given.budget.one_run() / 4, settings);
        if first.outcome == Outcome::Unknown {
            self.results.work += first.work;
            return false;
        }
        let natural = first.record.clone();
        let budget = Budget::new(first.work, settings).for_other_input();
        let mut scenario = self.record(start, first, budget);
        let pairs = self.investigate(&mut scenario, &|_, _| {});
        let (input, races) = (natural.world.input(), scenario.leads.len());
        tracing::info!(races, "tried another input");
        tracing::debug!(input = %input.escape_ascii());
        self.study(search, &scenario, pairs, &natural);
        races > 0
    }

    /// Replays as many of the pairs symbolically as their share of the budget allows.
    fn study(
        &self,
        search: &mut InputSearch,
        scenario: &Scenario,
        pairs: Vec<[Record; 2]>,
        natural: &Record,
    ) {
        let max_work = search.work() + scenario.budget.other_inputs() / 4;
        if pairs.is_empty() || scenario.budget.is_short() {
            search.study(scenario, &self.watched, std::slice::from_ref(natural));
        }
        for pair in pairs {
            if search.work() < max_work && !self.settings.is_stopped() {
                search.study(scenario, &self.watched, &pair);
            }
        }
    }
}

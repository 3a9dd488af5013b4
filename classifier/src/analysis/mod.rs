//! The whole analysis: record, experiment on each race, and do the same for other inputs.
//!
//! Tasks run in parallel, but each has its own seed and their results are merged in a fixed order,
//! so the number of jobs changes nothing.

mod investigate;
mod record;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use forebode_engine::SiteSet;
use forebode_engine::trace::{Decisions, Replayer};
use forebode_posix_model::World;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use crate::budget::Budget;
use crate::catalog::RaceKey;
use crate::evidence::Trace;
use crate::experiment::{Findings, Side};
use crate::lab::Record;
use crate::outcome::{Failure, Outcome};
use crate::paths::InputSearch;
use crate::report::{self, Report};
use crate::scenario::{self, Recording, Scenario};
use crate::{Error, Progress, Settings, Subject};

/// All that is known of one race.
#[derive(Default)]
pub(crate) struct Entry {
    /// In the recorded runs.
    pub instances: u64,
    /// From the run in which it was first seen, if no fork describes it.
    pub sides: Option<[Side; 2]>,
    pub findings: Findings,
}

/// What the report is made from.
#[derive(Default)]
pub(crate) struct Results {
    pub races: BTreeMap<RaceKey, Entry>,
    pub failures: BTreeMap<Failure, Record>,
    /// Why recorded runs did not reach their end.
    pub problems: BTreeSet<String>,
    pub work: u64,
    pub runs: u64,
    pub inputs: usize,
}

pub(crate) struct Analysis<'a> {
    subject: &'a Subject,
    settings: &'a Settings,
    rng: Xoshiro256PlusPlus,
    watched: SiteSet,
    results: Results,
    /// The recorded run that had the most races, and how many.
    richest: (usize, Record),
    /// Whether all schedules of the given input could be tried.
    is_small: bool,
    started: Instant,
}

impl<'a> Analysis<'a> {
    /// Records the runs of the given input. `saved` takes the place of the natural one.
    pub fn new(
        subject: &'a Subject,
        world: World,
        settings: &'a Settings,
        saved: Option<Decisions>,
    ) -> Result<(Self, Scenario), Error> {
        let (started, world) = (Instant::now(), Arc::new(world));
        let start = scenario::start(subject.program(), world.clone(), settings);
        let (mut run, mut replayed) = (start.clone(), 0);
        if let Some(saved) = &saved {
            replayed = Replayer::new(saved, &mut run).finish(&mut run)?;
        }
        let mut first = Recording::natural(run, SiteSet::empty(), settings.max_instructions);
        first.work += replayed;
        tracing::info!(work = first.work, moves = first.moves, "recorded the first run");

        let mut analysis = Analysis {
            subject,
            settings,
            rng: Xoshiro256PlusPlus::seed_from_u64(settings.seed),
            watched: SiteSet::default(),
            results: Results::default(),
            richest: (0, Record { world, decisions: first.decisions.clone() }),
            is_small: settings.enumerate,
            started,
        };
        let budget = Budget::new(first.work, settings);
        let given = analysis.record(start, first, budget);
        Ok((analysis, given))
    }

    /// The races of the recorded runs, with no verdicts.
    pub fn list(mut self, given: &Scenario) -> Result<(Report, Trace), Error> {
        self.describe_races(given);
        let trace = Trace::record(self.subject, &self.richest.1, None)?.0;
        Ok((report::build(self.subject, &self.results, None, self.started)?, trace))
    }

    pub fn classify(
        mut self,
        mut given: Scenario,
        out: &Path,
        progress: Progress<'_>,
    ) -> Result<Report, Error> {
        let pairs = self.investigate(&mut given, progress);
        if !given.world().input().is_empty() && self.has_open_races() && self.settings.paths > 1 {
            let mut search = InputSearch::default();
            study(&mut search, &given, pairs, &self.richest.1);
            self.try_other_inputs(&mut search, &given);
        }
        report::build(self.subject, &self.results, Some((out, given.world())), self.started)
    }

    fn has_open_races(&self) -> bool {
        self.results
            .races
            .iter()
            .any(|(key, race)| !key.is_with_frame_end && !race.findings.is_certainly_violated())
    }

    fn try_other_inputs(&mut self, search: &mut InputSearch, given: &Scenario) {
        let (begun, budget) = (self.results.work, given.budget.other_inputs());
        let mut paths = 1;
        while paths < self.settings.paths
            && self.has_open_races()
            && let Some(input) = search.next_input(budget.saturating_sub(self.results.work - begun))
        {
            let world = Arc::new(given.world().with_input(&input));
            let start = scenario::start(self.subject.program(), world.clone(), self.settings);
            let first =
                Recording::natural(start.clone(), &self.watched, given.budget.one_run() / 4);
            if first.outcome == Outcome::Unknown {
                self.results.work += first.work;
                continue;
            }
            let natural = Record { world, decisions: first.decisions.clone() };
            let budget = Budget::new(first.work, self.settings).for_other_input();
            let mut scenario = self.record(start, first, budget);
            let pairs = self.investigate(&mut scenario, &|_, _| {});
            tracing::info!(input = %input.escape_ascii(), races = scenario.leads.len(), "tried another input");
            paths += usize::from(!scenario.leads.is_empty());
            study(search, &scenario, pairs, &natural);
        }
        self.results.work += search.work();
    }
}

/// Replays as many of the pairs symbolically as their share of the budget allows.
fn study(search: &mut InputSearch, scenario: &Scenario, pairs: Vec<[Record; 2]>, natural: &Record) {
    let max_work = search.work() + scenario.budget.other_inputs() / 4;
    if pairs.is_empty() {
        search.study(&scenario.start, std::slice::from_ref(natural));
    }
    for pair in pairs {
        if search.work() < max_work {
            search.study(&scenario.start, &pair);
        }
    }
}

//! The whole analysis: record, experiment on each race, and do the same for other inputs.
//!
//! Tasks run in parallel, but each has its own seed and their results are merged in a fixed order,
//! so the number of jobs changes nothing.

mod directed;
mod failures;
mod investigate;
mod lost_updates;
mod other_inputs;
mod part;
mod predict;
mod record;
mod urgency;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use forebode_engine::SiteSet;
use forebode_engine::trace::{Decisions, Replayer};
use forebode_posix_model::{SourceLine, World};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use crate::budget::Budget;
use crate::catalog::RaceKey;
use crate::evidence::Trace;
use crate::experiment::{Findings, Side};
use crate::lab::Record;
use crate::outcome::Failure;
use crate::prediction::Forecast;
use crate::report::{self, Classified, Report};
use crate::scenario::{self, Recording, Scenario};
use crate::{Error, Progress, Relation, Settings, Subject};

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
    pub dropped_locks: Vec<SourceLine>,
    /// Those on which no recorded run took one.
    pub unused_drops: Vec<SourceLine>,
    pub forecast: Option<(Relation, Forecast)>,
    pub has_real_run: bool,
    pub memory_model: crate::Model,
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
    /// The most that trying all schedules has cost, or `None` if the given input has too many.
    graph_work: Option<u64>,
    /// The races that another [`crate::Part`] classifies.
    foreign: BTreeSet<RaceKey>,
    started: Instant,
}

impl<'a> Analysis<'a> {
    /// Records the runs of the given input. `saved` takes the place of the natural one.
    pub fn new(
        subject: &'a Subject,
        mut world: World,
        settings: &'a Settings,
        saved: Option<Decisions>,
    ) -> Result<(Self, Scenario), Error> {
        if let Some(sources) = &settings.symbolic {
            world.choose_input(sources).map_err(Error::NoSuchInput)?;
        }
        let (started, world) = (Instant::now(), Arc::new(world));
        let start = scenario::start(subject.program(), world.clone(), settings);
        let (mut run, mut replayed) = (start.clone(), 0);
        if let Some(saved) = &saved {
            match Replayer::new(saved, &mut run).until(&settings.stop).finish(&mut run) {
                Err(_) if settings.is_stopped() => {}
                work => replayed = work?,
            }
        }
        tracing::info!("recording the first run");
        let mut first =
            Recording::natural(run, SiteSet::empty(), settings.max_instructions, settings);
        first.work += replayed;
        tracing::info!(work = first.work, moves = first.moves, "it has ended");

        let mut analysis = Analysis {
            subject,
            settings,
            rng: Xoshiro256PlusPlus::seed_from_u64(settings.seed),
            watched: SiteSet::default(),
            results: Results {
                dropped_locks: world.dropped_locks.clone(),
                unused_drops: world.dropped_locks.clone(),
                memory_model: settings.memory_model,
                ..Results::default()
            },
            richest: (0, first.record.clone()),
            graph_work: settings.enumerate.then_some(0),
            foreign: BTreeSet::new(),
            started,
        };
        let budget = Budget::new(first.work, settings);
        let mut given = analysis.record(start, first, budget);
        analysis.predict_as_asked(&mut given);
        Ok((analysis, given))
    }

    /// The races of the recorded runs, with no verdicts.
    pub fn list(mut self, given: &Scenario) -> Result<(Report, Trace), Error> {
        self.describe_races(given);
        self.note_gaps();
        let trace = report::trace_of(self.subject, &self.richest.1, self.settings)?;
        Ok((report::build(self.subject, &self.results, None, self.started)?, trace))
    }

    pub fn classify(
        mut self,
        mut given: Scenario,
        out: &Path,
        progress: Progress<'_>,
    ) -> Result<Report, Error> {
        self.predict_if_cheap(&mut given);
        self.share_out(&given);
        self.examine_all(&mut given, progress);
        self.conclude(&given, out)
    }

    fn examine_all(&mut self, given: &mut Scenario, progress: Progress<'_>) {
        let pairs = self.investigate(given, progress);
        self.settle_predictions();
        if given.has_input() && self.settings.paths > 1 {
            self.try_other_inputs(given, pairs);
        }
    }

    fn conclude(mut self, given: &Scenario, out: &Path) -> Result<Report, Error> {
        self.note_gaps();
        self.forget_foreign_races();
        let classified = Classified { out, given: given.world(), settings: self.settings };
        report::build(self.subject, &self.results, Some(classified), self.started)
    }

    /// Says where the analysis has not done what it was asked to.
    fn note_gaps(&mut self) {
        let Results { problems, unused_drops, has_real_run, .. } = &mut self.results;
        if self.settings.is_stopped() {
            problems.insert(crate::settings::STOPPED.to_owned());
            return;
        }
        problems.extend(
            unused_drops
                .iter()
                .map(|line| format!("no run took a lock at {line}, so none was dropped")),
        );
        if !*has_real_run {
            problems.insert("an assumption of the program was false in every run".to_owned());
        }
    }
}

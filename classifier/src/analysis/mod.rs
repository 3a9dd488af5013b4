//! The whole analysis: survey, experiment on each race, and do the same for other inputs.

mod causes;
mod directed;
mod failures;
mod former;
mod habits;
mod handlers;
mod investigate;
mod moves;
mod other_inputs;
mod part;
mod plain;
mod schedules;
mod shorter;
mod shrink;
mod urgency;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Instant;

use forebode_engine::trace::Decisions;
use forebode_posix_model::{SourceLine, World};
use forebode_search::{
    Campaign, Failure, Forecast, Purpose, RaceKey, Scenario, predict, rendezvous, survey,
};

pub(crate) use directed::triage;
use investigate::{describe_races, investigate};
use part::Share;

use crate::evidence::Trace;
use crate::experiment::Findings;
use crate::report::{self, Basis, Classified, Report};
use crate::results::Results;
use crate::{Error, Progress, Relation, Settings, Subject};

/// The most recorded runs that are used for prediction if none is asked for.
const PREDICTED_RUNS: usize = 4;
/// Prediction that is asked for gets so many times its allowance.
const ASKED_PREDICTION: u64 = 400;

/// What the experiments have found with one input.
type Found = BTreeMap<RaceKey, Findings>;

pub(crate) struct Analysis<'a> {
    subject: &'a Subject,
    settings: &'a Settings,
    campaign: Campaign,
    results: Results,
    /// Whether all schedules of the given input could be tried.
    is_enumerable: bool,
    /// Whether scenes are worth trying: they are, unless those of the given input have proved too large.
    tries_scenes: bool,
    /// Whether the schedules of the given input, or of one that races, could be listed as a whole or
    /// round by round. Another input then costs little, so the small values of its numbers are part of the plan.
    has_listed: bool,
    /// Whether any run has kept all of the program's assumptions.
    has_real_run: bool,
    /// The lines whose locks are to be dropped, and on which no recorded run took one.
    unused_drops: Vec<SourceLine>,
    share: Share,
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
        let (started, dropped_locks) = (Instant::now(), world.dropped_locks.clone());
        let mut campaign = Campaign::new(settings.setup(subject), settings.seed);
        let mut given = survey::begin(&mut campaign, world, saved.as_ref(), settings.schedules)?;
        let mut analysis = Analysis {
            subject,
            settings,
            campaign,
            is_enumerable: settings.enumerate,
            tries_scenes: settings.enumerate && !settings.ablation.has_one_fork,
            has_listed: false,
            has_real_run: false,
            unused_drops: dropped_locks.clone(),
            results: Results {
                dropped_locks,
                memory_model: settings.memory_model,
                ..Results::default()
            },
            share: Share::default(),
            started,
        };
        if let Some(relation) = settings.detector.filter(|&it| it != Relation::Hb) {
            analysis.predict(&mut given, relation);
        }
        Ok((analysis, given))
    }

    /// The races of the surveyed runs, with no verdicts.
    pub fn list(mut self, mut given: Scenario) -> Result<(Report, Trace), Error> {
        self.widen_survey(&mut given);
        handlers::list(&mut self, &mut given);
        self.take_in(&given);
        describe_races(&mut self, &mut given);
        moves::forget_atomics(self.subject, &mut self.results, false);
        self.close_books();
        let trace = report::trace_of(self.subject, given.richest(), self.settings)?;
        Ok((report::build(self.subject, &self.results, None, self.started)?, trace))
    }

    pub fn classify(
        mut self,
        mut given: Scenario,
        out: &Path,
        progress: Progress<'_>,
    ) -> Result<Report, Error> {
        former::examine_with_steering(&mut self, &mut given, progress);
        moves::forget_atomics(self.subject, &mut self.results, true);
        self.conclude(&mut given, out)
    }

    fn examine_given(&mut self, given: &mut Scenario, progress: Progress<'_>) {
        if self.settings.detector.is_none() && !given.has_one_thread {
            self.predict(given, Relation::Wdp);
        }
        let listing = schedules::explore(self, given);
        if let (true, Some((_, forecast))) = (self.is_enumerable, &mut self.results.forecast) {
            // Once all schedules are tried, every race that the input has is known.
            forecast.refute_the_unconfirmed();
        }
        self.results.basis =
            Some(if self.is_enumerable { Basis::Exhaustive } else { Basis::Sampled });
        self.share = Share::of(self.settings.part, given);
        let pairs = investigate(self, given, listing, progress);
        habits::try_all(self, given, &given.leads.keys().copied().collect());
        other_inputs::try_all(self, given, pairs);
        plain::simplify_evidence(self, given);
    }

    fn widen_survey(&mut self, scenario: &mut Scenario) {
        if self.settings.schedules.is_none() && !scenario.has_one_thread {
            // Its plan is the recorded runs, so the end of its allowance leaves nothing undone.
            _ = survey::widen(&mut self.campaign, scenario);
            if self.campaign.problems.is_empty() && !self.settings.is_stopped() {
                rendezvous::meet_at_rare_moments(&mut self.campaign, scenario);
            }
        }
    }

    /// One run at a time: a trace can be large, and a race that one confirms is known to the next.
    fn predict(&mut self, given: &mut Scenario, relation: Relation) {
        let (is_asked_for, bounds) = (self.settings.detector.is_some(), given.bounds);
        let (runs, factor) = match is_asked_for {
            true => (usize::MAX, ASKED_PREDICTION),
            false => ((bounds.runs(Purpose::Prediction) / 2).clamp(1, PREDICTED_RUNS), 1),
        };
        let allowance = bounds.allowance(Purpose::Prediction).saturating_mul(factor);
        let mut forecast = Forecast::default();
        for decisions in given.recorded.clone().iter().take(runs) {
            if !self.settings.is_stopped() {
                let task = |lab: &mut forebode_search::Lab<'_>| {
                    predict(lab, decisions, relation, allowance)
                };
                forecast.merge(self.campaign.alone(given, task));
            }
        }
        if forecast.is_cut_off && is_asked_for {
            let name = relation.name();
            self.results.problems.insert(format!(
                "a run is too long for {name}, which has seen only its beginning; try a smaller input"
            ));
        }
        self.results.forecast = Some((relation, forecast));
    }

    /// Gives each race of an input an entry.
    fn take_in(&mut self, scenario: &Scenario) {
        for race in scenario.leads.keys() {
            let entry = self.results.races.entry(*race).or_default();
            if let Some(&instances) = scenario.instances.get(race).filter(|_| scenario.is_given()) {
                entry.instances = instances;
            }
        }
        self.has_real_run |= !scenario.endings.is_empty();
        self.unused_drops.retain(|line| scenario.unused_drops.contains(line));
    }

    /// The violations that were first met with this input, and that no race explains.
    fn unexplained_failures(&self, scenario: &Scenario) -> BTreeSet<Failure> {
        let harms = self.results.races.values().flat_map(|race| &race.findings.harms);
        let explained: BTreeSet<Failure> = harms.filter_map(|harm| harm.failure()).collect();
        let failures = self.campaign.failures.iter();
        let own = failures.filter(|(_, record)| scenario.has_made(record));
        own.map(|(&failure, _)| failure).filter(|failure| !explained.contains(failure)).collect()
    }

    /// A program need not survive every input. A failure that no schedule escapes is none of our business.
    fn forgive_certain_failure(&mut self, scenario: &Scenario) {
        if scenario.endings.len() == 1 {
            for failure in self.unexplained_failures(scenario) {
                self.campaign.failures.remove(&failure);
            }
        }
    }

    fn conclude(mut self, given: &mut Scenario, out: &Path) -> Result<Report, Error> {
        shorter::shorten_evidence(&mut self, given);
        failures::explain(&mut self, given);
        self.close_books();
        self.share.forget_foreign_races(&mut self.results);
        let classified = Classified { out, given: given.world(), settings: self.settings };
        report::build(self.subject, &self.results, Some(classified), self.started)
    }

    /// Brings the results up to date, and says where the analysis has not done what it was asked to.
    fn close_books(&mut self) {
        let (results, campaign) = (&mut self.results, &self.campaign);
        self.subject.remember(campaign.stretches.branch());
        (results.work, results.runs, results.inputs) =
            (campaign.cost, campaign.runs, campaign.inputs.len());
        results.failures = campaign.failures.clone();
        results.problems.extend(campaign.problems.iter().cloned());
        if self.settings.is_stopped() {
            results.problems.insert(crate::settings::STOPPED.to_owned());
            return;
        }
        let unused = |line| format!("no run took a lock at {line}, so none was dropped");
        results.problems.extend(self.unused_drops.iter().map(unused));
        if !self.has_real_run && campaign.problems.is_empty() {
            results
                .problems
                .insert("an assumption of the program was false in every run".to_owned());
        }
    }
}

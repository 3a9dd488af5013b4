//! Runs the experiments on the races of one input, until no new ones turn up.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use forebode_search::{Graph, Lead, Purpose, RaceKey, Scenario, describe_leads};

use super::schedules::Listing;
use super::urgency::{Group, groups};
use super::{Analysis, Found, causes, handlers};
use crate::Progress;
use crate::evidence::Record;
use crate::experiment::{Basis, Brief, Findings, Harm, examine, inert_races};
use crate::report;
use crate::results::Entry;

/// How often experiments are taken up again because new races have made more schedules.
const MAX_REOPENINGS: usize = 3;
/// Failures are traced back after so many groups, and then after twice as many each time, so that
/// an analysis that is stopped early has explained most.
const FIRST_BATCH: usize = 16;
/// Memory that is inert is looked at with this fraction of the allowance.
const INERT_SHARE: u64 = 16;
/// All races whose orders leave no trace share so many allowances. Each new race makes every run
/// longer, so with one each their cost would grow with the square of their number.
const SPARE_ALLOWANCES: u64 = 2;

/// The two orders of a race, for the search for other inputs to learn from.
pub(super) type Lesson = (RaceKey, [Record; 2]);

/// Examines each race of one input. Returns the pairs of runs to learn from.
pub(super) fn investigate(
    analysis: &mut Analysis<'_>,
    scenario: &mut Scenario,
    Listing { graph, found: in_scenes, has_each_round }: Listing,
    progress: Progress<'_>,
) -> Vec<Lesson> {
    let allowance = scenario.bounds.allowance(Purpose::Inputs);
    let share = if scenario.bounds.is_cheap() { 12 } else { 3 };
    // An input that we made up is tried on the most urgent races, if all would cost too much,
    // and in any case on those that only it has.
    let max_cost =
        if scenario.is_given() { u64::MAX } else { analysis.campaign.cost + share * allowance };
    let is_sampled = !graph.as_ref().is_some_and(Graph::has_all_schedules)
        && !analysis.settings.ablation.has_one_fork;
    let decided = decided_by_scenes(analysis, scenario, &in_scenes, has_each_round);
    let found = decided
        .iter()
        .map(|race| (*race, in_scenes.get(race).cloned().unwrap_or_default()))
        .collect();
    // What has been listed, as a whole or round by round, needs no larger sample.
    let is_unlisted = scenario.is_given() && graph.is_none() && !has_each_round;
    let suspicion = if is_unlisted { scenario.bounds.allowance(Purpose::Suspicion) } else { 0 };
    let mut own =
        Investigation { analysis, graph, suspicion, found, traced: BTreeSet::new(), progress };
    let undecided = |scenario: &Scenario| {
        Vec::from_iter(scenario.leads.keys().copied().filter(|race| !decided.contains(race)))
    };
    let (mut todo, mut reopenings) = (undecided(scenario), 0);
    let (mut conflicts, mut in_handlers) = (BTreeSet::new(), Vec::new());
    while !todo.is_empty() || conflicts.len() < scenario.handler_conflicts.len() {
        let watched = own.analysis.campaign.watched.clone();
        own.examine_all(scenario, todo, (is_sampled, max_cost));
        if conflicts.len() < scenario.handler_conflicts.len() {
            in_handlers.extend(handlers::examine(own.analysis, scenario, &mut conflicts));
            // It has too few events now.
            own.graph = None;
        }
        // With more events there are more schedules, so what rested on not finding one is open again.
        let is_stale = watched != own.analysis.campaign.watched
            && reopenings < MAX_REOPENINGS
            && !scenario.setup.is_stopped();
        reopenings += usize::from(is_stale);
        let is_cheap = scenario.bounds.is_cheap();
        let is_due = |race: &RaceKey| {
            own.found.get_mut(race).is_none_or(|findings| {
                let is_reopened = is_stale && (is_cheap || findings.forks == 0);
                is_reopened.then(|| findings.reopen()).is_some()
            })
        };
        todo = undecided(scenario).into_iter().filter(is_due).collect();
        own.analysis.share.skip_foreign_races(&mut todo, &own.found, &own.analysis.campaign);
        todo.retain(|race| own.can_afford(race, max_cost));
    }
    for (race, findings) in
        in_scenes.into_iter().filter(|own| !decided.contains(&own.0)).chain(in_handlers)
    {
        own.found.entry(race).or_default().merge(findings);
    }
    if is_sampled {
        causes::trace_harms(own.analysis, scenario, &mut own.found);
        causes::trace_failures(own.analysis, scenario, &mut own.found, &mut own.traced);
    }
    own.conclude(scenario)
}

/// The races that need no sampling: those that a scene has shown to be violated and, for an input
/// that we made up, those that have been sampled with another and have had each round tried with this.
/// The harm of a habit often takes two rounds, as when a block of one comes back in the next.
fn decided_by_scenes(
    analysis: &Analysis<'_>,
    scenario: &Scenario,
    in_scenes: &Found,
    has_each_round: bool,
) -> BTreeSet<RaceKey> {
    let is_only_new_input =
        has_each_round && !scenario.is_given() && scenario.world().habit.is_none();
    let is_decided = |race: &RaceKey| {
        let (own, known) = (in_scenes.get(race), analysis.results.races.get(race));
        let is_sampled = known.is_some_and(|Entry { findings, .. }| {
            (findings.forks > 0 || own.is_none_or(|own| own.forks == 0))
                && !findings.harms.iter().any(Harm::is_harsh)
        });
        own.is_some_and(Findings::is_certainly_violated) || is_only_new_input && is_sampled
    };
    scenario.leads.keys().copied().filter(is_decided).collect()
}

struct Investigation<'i, 'a> {
    analysis: &'i mut Analysis<'a>,
    graph: Option<Graph>,
    /// As [`Brief::for_suspect`].
    suspicion: u64,
    found: Found,
    /// The failures that have been traced back to the races of their runs.
    traced: BTreeSet<forebode_search::Failure>,
    progress: Progress<'i>,
}

impl Investigation<'_, '_> {
    fn can_afford(&self, race: &RaceKey, max_cost: u64) -> bool {
        self.analysis.campaign.cost < max_cost
            || !self.analysis.results.races.contains_key(race) && !self.found.contains_key(race)
    }

    fn examine_all(
        &mut self,
        scenario: &mut Scenario,
        mut races: Vec<RaceKey>,
        (is_sampled, max_cost): (bool, u64),
    ) {
        let Analysis { share, campaign, .. } = &mut *self.analysis;
        share.skip_foreign_races(&mut races, &self.found, campaign);
        let inert = match is_sampled {
            true => campaign.alone(scenario, |lab| inert_races(lab, &races)),
            false => BTreeSet::new(),
        };
        // Memory that is inert both with and without a habit needs no second experiment.
        if scenario.world().habit.is_some() && !scenario.bounds.is_cheap() {
            let known = &self.analysis.results.races;
            let was_inert = |race: &RaceKey| {
                known
                    .get(race)
                    .is_some_and(|own| own.findings.coverage == Some(report::Basis::Inert))
            };
            let settled = races.extract_if(.., |race| inert.contains(race) && was_inert(race));
            settled.for_each(|race| _ = self.found.entry(race).or_default());
        }
        let mut todo = groups(scenario, races, &inert);
        let mut size = if scenario.is_given() { FIRST_BATCH } else { 2 };
        loop {
            todo.retain_mut(|group| {
                group.races.retain(|race| self.can_afford(race, max_cost));
                !group.races.is_empty()
            });
            if todo.is_empty() {
                break;
            }
            let batch = todo.drain(..size.min(todo.len())).collect();
            self.examine(scenario, batch);
            if is_sampled && !todo.is_empty() {
                causes::trace_failures(self.analysis, scenario, &mut self.found, &mut self.traced);
            }
            // Jobs stand idle at the end of each batch.
            let has_reason_to_pause =
                !self.analysis.campaign.failures.is_empty() || max_cost < u64::MAX;
            size = size.saturating_mul(if has_reason_to_pause { 2 } else { 8 });
        }
    }

    fn examine(&mut self, scenario: &mut Scenario, mut batch: Vec<Group>) {
        let mut unexplained = self.analysis.unexplained_failures(scenario);
        unexplained
            .retain(|&failure| !self.found.values().any(|findings| findings.explains(failure)));
        let Analysis { settings, campaign, results, .. } = &mut *self.analysis;
        for group in batch.iter_mut().filter(|_| unexplained.is_empty()) {
            // Another input has settled these.
            let is_settled = |race: &RaceKey| {
                results.races.get(race).is_some_and(|Entry { findings, .. }| {
                    findings.is_certainly_violated()
                        && (scenario.start.is_relaxed() || findings.harms[0].stale_run().is_none())
                })
            };
            group
                .races
                .iter()
                .filter(|race| is_settled(race))
                .for_each(|race| _ = self.found.entry(*race).or_default());
            group.races.retain(|race| !is_settled(race));
        }
        batch.retain(|group| !group.races.is_empty());

        let (total, count) =
            (scenario.leads.len(), batch.iter().map(|own| own.races.len()).sum::<usize>());
        let finished = AtomicUsize::new(self.found.len().min(total - count));
        let whole = scenario.bounds.allowance(Purpose::Experiment);
        let watched = campaign.watched.clone();
        let done = campaign.in_parallel(scenario, &batch, |lab, group| {
            let &Group { ref races, rivals, peers, is_inert } = group;
            let allowance = whole / rivals.isqrt() as u64 / if is_inert { INERT_SHARE } else { 1 };
            let is_new = |race| !results.races.contains_key(race);
            let brief = Brief {
                settings,
                graph: self.graph.as_ref(),
                unexplained: &unexplained,
                allowance,
                spare: allowance.min(SPARE_ALLOWANCES * whole / peers as u64),
                for_suspect: if is_inert { 0 } else { self.suspicion },
                is_inert,
                is_first: lab.scenario.is_given() || races.iter().any(is_new),
            };
            let findings = examine(lab, races, &brief);
            tracing::debug!(first = ?races[0].sides, races = races.len(), cost = lab.notes.cost, "experimented");
            (self.progress)(finished.fetch_add(races.len(), Ordering::Relaxed) + races.len(), total);
            findings
        });
        // Its moves end at the events that there were.
        self.graph.take_if(|_| watched != campaign.watched);
        let races = batch.iter().flat_map(|group| &group.races);
        for (race, findings) in races.zip(done.into_iter().flatten()) {
            self.found.entry(*race).or_default().merge(findings);
        }
    }

    /// Enters what was found in the results, and returns the pairs of runs, the first of each race first.
    fn conclude(self, scenario: &mut Scenario) -> Vec<Lesson> {
        let (analysis, mut pairs) = (self.analysis, Vec::new());
        analysis.take_in(scenario);
        for (race, mut findings) in self.found {
            // A habit can cause a failure by itself, so without proof that stands under `failures`.
            if scenario.world().habit.is_some() {
                findings
                    .harms
                    .retain(|harm| harm.violation.is_none() || harm.basis > Basis::BoundedSearch);
            }
            let harmful = findings.harms.iter().map(|harm| &harm.pair);
            let ranked = findings.pairs.iter().chain(harmful).enumerate();
            let ranked = ranked.chain(findings.unfinished_pairs.iter().enumerate());
            let own: Vec<_> =
                ranked.map(|(rank, pair)| (rank, (race, pair.records.clone()))).collect();
            let entry = analysis.results.races.entry(race).or_default();
            entry.findings.merge(findings);
            // One is enough as evidence.
            entry.findings.pairs.truncate(1);
            entry.findings.unfinished_pairs.clear();
            if !entry.findings.is_certainly_violated() && !race.is_with_frame_end {
                pairs.extend(own);
            }
        }
        describe_races(analysis, scenario);
        causes::note_occasional_lapses(analysis, scenario);
        pairs.sort_by_key(|(rank, _)| *rank);
        pairs.into_iter().map(|(_, pair)| pair).collect()
    }
}

/// Replays to the accesses of the races that no fork describes.
pub(super) fn describe_races(analysis: &mut Analysis<'_>, scenario: &mut Scenario) {
    for attempt in 0.. {
        let undescribed = analysis.results.races.iter().filter(|(key, race)| {
            (!key.is_with_frame_end || race.findings.doubt.is_some()) && race.sides().is_none()
        });
        let mut by_run = Vec::<(Vec<RaceKey>, Vec<Lead>)>::new();
        let mut places = BTreeMap::new();
        for (key, _) in undescribed {
            if let Some(lead) = scenario.leads.get(key).and_then(|leads| leads.get(attempt)) {
                let place = *places.entry(Arc::as_ptr(&lead.decisions)).or_insert(by_run.len());
                by_run.resize_with(by_run.len().max(place + 1), Default::default);
                by_run[place].extend([(*key, lead.clone())]);
            }
        }
        if by_run.is_empty() {
            return;
        }
        let described = analysis.campaign.in_parallel(scenario, by_run, |lab, (keys, leads)| {
            keys.into_iter().zip(describe_leads(lab, &Vec::from_iter(&leads)))
        });
        for (key, sides) in described.into_iter().flatten() {
            analysis.results.races.entry(key).or_default().sides = sides;
        }
    }
}

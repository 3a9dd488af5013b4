//! Finds the races that a recorded run hides behind the order of its critical sections.
//!
//! The detector's paper stops at a reordered trace. We run it: a candidate counts only once
//! happens-before has seen it in a real execution, and from then on it is a race like any other.

mod rehearsal;

use std::collections::BTreeMap;

use forebode_detector::predict::{
    Candidate, LockChannels, Observed, Recorder, Relation, Script, Vindication, vindicate,
};
use forebode_engine::trace::{Decisions, Replayer};
use forebode_engine::{Machine, Observer, SiteSet, Watch};
use forebode_posix_model::{MUTEX_CHANNEL, Posix, RWLOCK_CHANNELS, SPIN_LOCK_CHANNEL};

use crate::{Lab, RaceKey, Rerun};
use rehearsal::Rehearsal;

const CHANNELS: LockChannels = LockChannels {
    exclusive: &[MUTEX_CHANNEL, SPIN_LOCK_CHANNEL],
    after_writers: RWLOCK_CHANNELS[0],
    after_readers: RWLOCK_CHANNELS[1],
};
/// Where the turns of a replay end. A script can depart from the run at the start of any.
const TURNS: Watch<'static> = Watch::Sites(SiteSet::empty());
/// How many instances of a candidate are tried, as in the paper's evaluation.
const MAX_INSTANCES: usize = 10;
/// What recording and analysing an event costs, in IR instructions.
const EVENT_WORK: u64 = 16;

/// What became of a candidate, the least conclusive first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    /// No instance that was tried is a race in any reordering of its run, or no schedule has it.
    Refuted,
    /// A reordering may have the race, but none was found and followed within the allowance.
    Unconfirmed,
    /// A real run has had the race.
    Confirmed,
}

/// What prediction made of its candidates: the pairs of accesses that might race in a reordered
/// run.
#[derive(Default)]
pub struct Forecast {
    /// Of the candidates that were not known to be races.
    pub fates: BTreeMap<RaceKey, Fate>,
    /// How many recorded runs were analysed.
    pub runs: u64,
    /// Whether a run was too long to be analysed to its end.
    pub is_cut_off: bool,
}

impl Forecast {
    /// Adds the forecast from other runs. Each candidate keeps its more conclusive fate.
    pub fn merge(&mut self, other: Forecast) {
        other.fates.into_iter().for_each(|(race, fate)| self.note(race, fate));
        self.runs += other.runs;
        self.is_cut_off |= other.is_cut_off;
    }

    /// Settles the open candidates, once every schedule has been tried and none had them.
    pub fn refute_the_unconfirmed(&mut self) {
        let unconfirmed = self.fates.values_mut().filter(|fate| **fate == Fate::Unconfirmed);
        unconfirmed.for_each(|fate| *fate = Fate::Refuted);
    }

    fn note(&mut self, race: RaceKey, fate: Fate) {
        let known = self.fates.entry(race).or_insert(fate);
        *known = fate.max(*known);
    }

    fn is_confirmed(&self, race: RaceKey) -> bool {
        self.fates.get(&race) == Some(&Fate::Confirmed)
    }
}

/// Replays the rest of a run as for prediction. Returns its trace and the cost of the replay.
pub fn observe<O: Observer>(start: &Machine<Posix, O>, decisions: &Decisions) -> (Observed, u64) {
    let mut run = start.observed_by(Recorder::new(start.program().clone(), CHANNELS));
    let (mut replayer, mut work) = (Replayer::new(decisions, &mut run), 0);
    while let Ok(Some(thread)) = replayer.next_thread(&run)
        && run.observer.begin_turn(thread)
        && let Ok(Some(progress)) = replayer.advance(&mut run, Watch::Nothing)
    {
        work += progress.work;
    }
    (run.observer.finish(), work)
}

/// The confirmed races become leads in the lab's notes. `max_cost` is for trying the candidates.
pub fn predict(
    lab: &mut Lab<'_>,
    decisions: &Decisions,
    relation: Relation,
    max_cost: u64,
) -> Forecast {
    let scenario = lab.scenario;
    let recorder = Recorder::new(scenario.setup.program.clone(), CHANNELS);
    let mut rerun = Rerun::of(scenario.origin(recorder), decisions);
    while let Some(thread) = rerun.next_thread(lab)
        && rerun.run.observer.begin_turn(thread)
        && rerun.advance(lab, TURNS).is_some()
    {}
    let observed = rerun.run.observer.finish();
    lab.notes.cost += u64::from(observed.trace.end()) * EVENT_WORK;
    lab.notes.runs += 1;
    let keyed = |candidate: Candidate| (RaceKey::of(scenario.program(), candidate.pair), candidate);
    let mut candidates: Vec<_> = observed.candidates(relation).into_iter().map(keyed).collect();
    candidates.retain(|(race, _)| !race.is_with_frame_end && !scenario.leads.contains_key(race));
    tracing::info!(events = observed.trace.end(), candidates = candidates.len(), "predicted");

    let forecast = Forecast { runs: 1, is_cut_off: !observed.is_whole, ..Forecast::default() };
    let (left_to_vindicate, max_cost) = (max_cost / 2, lab.notes.cost.saturating_add(max_cost));
    let mut trial =
        Trial { lab, decisions, observed: &observed, max_cost, left_to_vindicate, forecast };
    for round in 0..MAX_INSTANCES {
        let scripts = trial.vindicate(&candidates, round);
        trial.rehearse(scripts);
    }
    trial.forecast
}

/// Tries the candidates of one run.
struct Trial<'a, 'b> {
    lab: &'a mut Lab<'b>,
    decisions: &'a Decisions,
    observed: &'a Observed,
    max_cost: u64,
    /// The rest of the budget is kept for running what has been vindicated.
    left_to_vindicate: u64,
    forecast: Forecast,
}

impl Trial<'_, '_> {
    /// Of one instance of each candidate that is not confirmed yet.
    fn vindicate(
        &mut self,
        candidates: &[(RaceKey, Candidate)],
        round: usize,
    ) -> Vec<(RaceKey, Script)> {
        let mut scripts = Vec::new();
        for (race, candidate) in candidates {
            let Some(&instance) = candidate.instances.get(round) else { continue };
            if self.forecast.is_confirmed(*race) {
                continue;
            }
            // No one instance may use up what the others need.
            let granted =
                if self.lab.has_passed(self.max_cost) { 0 } else { self.left_to_vindicate / 4 };
            let mut left = granted;
            let vindication = vindicate(&self.observed.trace, instance, &mut left);
            self.lab.notes.cost += granted - left;
            self.left_to_vindicate -= granted - left;
            let is_refuted = vindication == Vindication::Refuted;
            self.forecast.note(*race, if is_refuted { Fate::Refuted } else { Fate::Unconfirmed });
            if let Vindication::Witness(witness) = vindication {
                scripts.push((*race, self.observed.script(&witness, instance)));
            }
        }
        scripts
    }

    /// One replay serves all scripts: each forks from it where it departs from the recorded run.
    fn rehearse(&mut self, mut scripts: Vec<(RaceKey, Script)>) {
        scripts.sort_by_key(|(_, script)| script.turns);
        let scenario = self.lab.scenario;
        let mut rerun = Rerun::of(scenario.setup.start(scenario.world().clone()), self.decisions);
        let mut turns = 0;
        for (race, script) in &scripts {
            if self.forecast.is_confirmed(*race) {
                continue;
            }
            while turns < script.turns && !self.lab.has_passed(self.max_cost) {
                if rerun.advance(self.lab, TURNS).is_none() {
                    return;
                }
                turns += 1;
            }
            if self.lab.has_passed(self.max_cost) {
                return;
            }
            let run = &mut rerun.run;
            run.observer.take_sightings();
            let rehearsal =
                Rehearsal::new(self.lab, run, &self.observed.spawns, script, self.max_cost);
            for seen in rehearsal.perform() {
                let seen = RaceKey::of(run.program(), seen.pair());
                self.forecast.fates.entry(seen).and_modify(|fate| *fate = Fate::Confirmed);
            }
            tracing::debug!(?race.sides, is_confirmed = self.forecast.is_confirmed(*race), "rehearsed");
        }
    }
}

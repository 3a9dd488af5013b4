//! What all searches of one analysis share, and how tasks run beside each other.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use forebode_detector::SitePair;
use forebode_engine::{SiteSet, Stretches};
use forebode_evidence::Record;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

use crate::{Failure, Lab, Lead, Notes, Scenario, Setup};

/// The state of one analysis, across all its inputs. Only [`Lab`]s make runs, and what they find is
/// collected here.
pub struct Campaign {
    /// The program, and the settings that every run has.
    pub setup: Arc<Setup>,
    /// The accesses of all races that are known. They are events.
    pub watched: SiteSet,
    /// The long computations between two events that some run has made, and that later runs can
    /// skip.
    pub stretches: Stretches,
    /// The first run that had each.
    pub failures: BTreeMap<Failure, Record>,
    /// Why a plan was not carried out.
    pub problems: BTreeSet<String>,
    /// As [`Notes::fading`].
    fading: BTreeSet<u64>,
    /// What all tasks so far have cost, in the unit of [`crate::Bounds`].
    pub cost: u64,
    /// How many runs those tasks have made.
    pub runs: u64,
    /// How many scenarios have been surveyed, and the keys of their inputs.
    pub(crate) scenarios: usize,
    /// The [`Scenario::input_key`] of each input that has been surveyed.
    pub inputs: BTreeSet<u64>,
    pub(crate) rng: Xoshiro256PlusPlus,
}

impl Campaign {
    /// One that has made no run. All its random choices follow from `seed`.
    pub fn new(setup: Setup, seed: u64) -> Campaign {
        Campaign {
            stretches: Stretches::until(setup.stop.clone()),
            setup: Arc::new(setup),
            watched: SiteSet::default(),
            failures: BTreeMap::new(),
            problems: BTreeSet::new(),
            fading: BTreeSet::new(),
            cost: 0,
            runs: 0,
            scenarios: 0,
            inputs: BTreeSet::new(),
            rng: Xoshiro256PlusPlus::seed_from_u64(seed),
        }
    }

    /// Does one task, and takes in what its runs have met.
    pub fn alone<T>(&mut self, scenario: &mut Scenario, task: impl FnOnce(&mut Lab<'_>) -> T) -> T {
        let seed = self.rng.random();
        let mut lab = self.lab(scenario, seed);
        let result = task(&mut lab);
        let notes = lab.into_notes();
        self.absorb(scenario, notes);
        result
    }

    /// The same for each item, in parallel. No task sees what another meets. They are begun in
    /// their order, and the results are in it.
    pub fn in_parallel<I: Send, T: Send>(
        &mut self,
        scenario: &mut Scenario,
        items: impl IntoIterator<Item = I>,
        task: impl Fn(&mut Lab<'_>, I) -> T + Sync,
    ) -> Vec<T> {
        let seeded: Vec<(I, u64)> = items.into_iter().map(|it| (it, self.rng.random())).collect();
        let work = |(index, (item, seed))| {
            let mut lab = self.lab(scenario, seed);
            (index, (task(&mut lab, item), lab.into_notes()))
        };
        // Unlike a split range, a queue is taken in order.
        let done: BTreeMap<usize, _> =
            seeded.into_iter().enumerate().par_bridge().map(work).collect();
        let absorb = |(result, notes)| {
            self.absorb(scenario, notes);
            result
        };
        done.into_values().map(absorb).collect()
    }

    fn lab<'a>(&'a self, scenario: &'a Scenario, seed: u64) -> Lab<'a> {
        let mut lab = Lab::new(scenario, &self.watched, &self.stretches, seed);
        lab.notes.fading.clone_from(&self.fading);
        lab
    }

    pub(crate) fn add_lead(&mut self, scenario: &mut Scenario, lead: Lead) {
        self.watch(lead.instance.pair());
        scenario.add_lead(lead);
    }

    /// Makes these accesses events.
    pub fn watch(&mut self, pair: SitePair) {
        pair.sides.iter().for_each(|side| self.watched.insert(side.0, pair.origin));
    }

    fn absorb(&mut self, scenario: &mut Scenario, notes: Notes) {
        notes.leads.into_iter().for_each(|lead| self.add_lead(scenario, lead));
        for (pair, lead) in notes.handler_conflicts {
            scenario.handler_conflicts.entry(pair).or_insert(lead);
        }
        for (failure, record) in notes.failures {
            if self.failures.get(&failure).is_none_or(|known| record.is_plainer_than(known)) {
                self.failures.insert(failure, record);
            }
        }
        scenario.endings.extend(notes.endings);
        scenario.lapses.merge(notes.lapses);
        self.problems.extend(notes.problems);
        self.fading.extend(notes.fading);
        self.stretches.absorb(notes.stretches);
        self.cost += notes.cost;
        self.runs += notes.runs;
    }
}

//! How runs are set up, and what is known of one input.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use forebode_detector::{Detector, SitePair};
use forebode_engine::trace::Decisions;
use forebode_engine::{JITTER, Machine, Program, Time, fingerprint_of};
use forebode_evidence::{Patience, Record};
use forebode_posix_model::{Habit, Posix, SourceLine, World};
use forebode_smcm::Model;

use crate::coverage::Coverage;
use crate::lapses::Lapses;
use crate::{Bounds, Failure, Ignored, Lead, RaceKey, Run, RunSize};

/// The most leads that are kept for one race.
const MAX_LEADS: usize = 12;

/// What all runs of one analysis have in common.
pub struct Setup {
    /// The code that is run, with the library's parts linked in.
    pub program: Arc<Program>,
    /// Each run starts with a copy.
    pub detector: Detector,
    /// Decides which writes a read may see.
    pub memory_model: Model,
    /// Output that is left out of every [`crate::Outcome`].
    pub ignored: Ignored,
    /// How much virtual time may pass while a thread that could run does not.
    pub starvation_bound: Time,
    /// A run is given up once it has had more threads, finished ones included.
    pub max_threads: usize,
    /// No run gets more.
    pub max_instructions: u64,
    /// Multiplies every allowance.
    pub effort: u64,
    /// Set from outside to end all searches early.
    pub stop: Arc<AtomicBool>,
    /// For what a report needs even after a stop.
    pub patience: Patience,
    /// Is shown each run that a search is done with, the natural one first.
    pub on_run: Box<dyn Fn(&Run) + Send + Sync>,
}

impl Setup {
    /// A run that has not made its first move.
    pub fn start(&self, world: Arc<World>) -> Run {
        let longest_wait = if world.has_habit(Habit::WakesPromptly) { JITTER } else { Time::MAX };
        let environment = Posix::new(&self.program, world);
        let mut run = Machine::new(self.program.clone(), environment, self.detector.clone());
        if !self.ignored.is_empty() {
            run.filter_output(Arc::new(self.ignored.clone()));
        }
        run.starvation_bound = self.starvation_bound.min(longest_wait);
        run.max_threads = self.max_threads;
        self.memory_model.plug_in().into_iter().for_each(|model| run.relax(model));
        run
    }

    /// Whether [`Setup::stop`] has been set.
    pub fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }
}

/// One input of the program.
pub struct Scenario {
    /// Zero for the input that the user gave.
    pub number: usize,
    /// Equal for scenarios that differ only in how the system behaves.
    pub input_key: u64,
    /// The same for all scenarios of a campaign.
    pub setup: Arc<Setup>,
    /// All runs are alike up to here, since there has been only one thread.
    pub start: Run,
    /// How far searches go, which depends on how large this input's runs are.
    pub bounds: Bounds,
    /// Whether its first run has had no second thread, so that there is no other schedule to try.
    pub has_one_thread: bool,
    /// The virtual time of the longest recorded run.
    pub duration: Time,
    /// The races that have been met with this input, by their sites and by their places in the source.
    pub pairs: BTreeSet<SitePair>,
    /// A few runs that have each race, from which an experiment can find its way back to it.
    pub leads: BTreeMap<RaceKey, Vec<Lead>>,
    /// Accesses of a signal handler and of its own thread, which race if the signal can come between.
    pub handler_conflicts: BTreeMap<SitePair, Lead>,
    /// How often the recorded runs had each.
    pub instances: BTreeMap<RaceKey, u64>,
    /// The first is the natural one.
    pub recorded: Vec<Arc<Decisions>>,
    /// The recorded run that had the most races, and how many.
    pub richest: Option<(usize, Record)>,
    /// How its runs have ended. `None` stands for those that finished.
    pub endings: BTreeSet<Option<Failure>>,
    /// The faults that its finished runs carried on after, such as leaks.
    pub lapses: Lapses,
    /// The lines whose locks are to be dropped, and on which no recorded run took one.
    pub unused_drops: Vec<SourceLine>,
    pub(crate) coverage: Coverage,
}

impl Scenario {
    /// Whether this is a run of its input, so that it can be repeated here.
    pub fn has_made(&self, record: &Record) -> bool {
        Arc::ptr_eq(&record.world, self.world())
    }

    /// One of which no run is recorded yet. Its runs are expected to be of this size.
    pub(crate) fn new(number: usize, setup: Arc<Setup>, world: World, run: RunSize) -> Scenario {
        let mut bounds = Bounds::new(setup.effort, setup.max_instructions, run);
        bounds.is_invented = number > 0;
        Scenario {
            number,
            input_key: fingerprint_of(world.input()),
            unused_drops: world.dropped_locks.clone(),
            start: setup.start(Arc::new(world)),
            bounds,
            setup,
            has_one_thread: false,
            duration: Time::ZERO,
            pairs: BTreeSet::new(),
            leads: BTreeMap::new(),
            handler_conflicts: BTreeMap::new(),
            instances: BTreeMap::new(),
            recorded: Vec::new(),
            richest: None,
            endings: BTreeSet::new(),
            lapses: Lapses::default(),
            coverage: Coverage::default(),
        }
    }

    /// A run that has not made its first move, for an observer that must see the start-up too.
    pub fn origin<O>(&self, observer: O) -> Machine<Posix, O> {
        self.setup.start(self.world().clone()).observed_by(observer)
    }

    /// The names of the threads that have shared nothing but the output with the racing ones.
    pub fn bystanders(&self) -> BTreeSet<u32> {
        self.coverage.usage.bystanders()
    }

    /// The code that all scenarios run.
    pub fn program(&self) -> &Program {
        self.start.program()
    }

    /// The input itself, and how the system behaves towards the program.
    pub fn world(&self) -> &Arc<World> {
        self.start.environment.world()
    }

    /// Whether this is the first scenario, which has the user's own input.
    pub fn is_given(&self) -> bool {
        self.number == 0
    }

    /// Whether there is anything that a search for other inputs could vary.
    pub fn has_input(&self) -> bool {
        Posix::can_mark(self.program()) || !self.world().input().is_empty()
    }

    /// The recorded run that had the most races.
    pub fn richest(&self) -> &Record {
        &self.richest.as_ref().expect("a survey records a run before it gives out a scenario").1
    }

    pub(crate) fn add_lead(&mut self, lead: Lead) {
        let pair = lead.instance.pair();
        self.pairs.insert(pair);
        let leads = self.leads.entry(RaceKey::of(self.start.program(), pair)).or_default();
        leads.extend((leads.len() < MAX_LEADS).then_some(lead));
    }
}

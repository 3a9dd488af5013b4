//! One input of the program, and the runs that are recorded with it (step 1 of the experiment).

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use forebode_detector::{Detector, Sightings, SitePair};
use forebode_engine::schedule::{Driver, MOVE_WORK, Priority, Random, Scheduler};
use forebode_engine::trace::Decisions;
use forebode_engine::{Ending, Machine, Program, SiteSet, Stride, Time, Watch};
use forebode_posix_model::{MUTEX_CHANNEL, Posix, SourceLine, World};
use rand::{Rng, RngExt};

use crate::Settings;
use crate::budget::Budget;
use crate::catalog::{Lead, RaceKey};
use crate::lab::{Record, Run, natural};
use crate::outcome::Outcome;

/// The most leads that are kept for one race.
const MAX_LEADS: usize = 12;
/// About how often a random schedule may change threads, each time making its trace longer.
const MAX_SWITCHES: u64 = 50_000;
/// For how much work the natural run pauses wherever another thread could go on.
const CLOSELY_WATCHED: u64 = 2_000_000;

pub(crate) struct Scenario {
    /// Zero for the input that the user gave.
    pub number: usize,
    pub settings: Settings,
    pub start: Run,
    pub budget: Budget,
    /// About how many moves a run has.
    pub moves: u64,
    /// The same for one that ends where all threads sleep.
    pub brisk_moves: u64,
    /// The virtual time of the longest recorded run.
    pub duration: Time,
    /// The races that have been met with this input.
    pub pairs: BTreeSet<SitePair>,
    pub leads: BTreeMap<RaceKey, Vec<Lead>>,
    /// The recorded runs, the natural one first.
    pub recorded: Vec<Arc<Decisions>>,
}

pub(crate) struct Recording {
    pub record: Record,
    pub sightings: Sightings,
    pub outcome: Outcome,
    /// Why the outcome is unknown, if it is.
    pub problem: Option<String>,
    pub has_hit_limit: bool,
    pub has_too_many_threads: bool,
    /// The lines whose locks are to be dropped, and which took none.
    pub unused_drops: Vec<SourceLine>,
    pub duration: Time,
    pub work: u64,
    pub moves: u64,
}

pub(crate) fn start(program: &Arc<Program>, world: Arc<World>, settings: &Settings) -> Run {
    let mut detector =
        Detector::under(settings.memory_model).noting(settings.ledger.reached.clone());
    if settings.ablation.is_blind_to_mutexes {
        detector = detector.blind_to(MUTEX_CHANNEL);
    }
    let mut run = Machine::new(program.clone(), Posix::new(program, world), detector);
    if !settings.ignored.is_empty() {
        run.filter_output(Arc::new(settings.ignored.clone()));
    }
    run.starvation_bound = settings.starvation_bound;
    run.max_threads = settings.max_threads;
    settings.memory_model.plug_in().into_iter().for_each(|model| run.relax(model));
    run
}

/// A random scheduler for a run of about `moves` moves.
pub(crate) fn random_scheduler(rng: &mut impl Rng, moves: u64) -> Box<dyn Scheduler + Send> {
    if rng.random() {
        Box::new(Priority::new(rng.random(), rng.random_range(0..=3), moves))
    } else {
        let longest = (moves / 8).clamp(4, 1 << 16).ilog2();
        let streak = (1 << rng.random_range(0..=longest)).max(moves / MAX_SWITCHES);
        Box::new(Random::new(rng.random(), streak.try_into().unwrap_or(u32::MAX)))
    }
}

impl Recording {
    pub fn driver<'a>(watched: &'a SiteSet, max_work: u64, settings: &'a Settings) -> Driver<'a> {
        Driver::new(Stride::new(Watch::Contested(watched)), max_work).until(&settings.stop)
    }

    /// Takes `run` to its end.
    pub fn make(
        mut run: Run,
        mut driver: Driver<'_>,
        scheduler: &mut dyn Scheduler,
        settings: &Settings,
    ) -> Recording {
        driver.finish(&mut run, scheduler);
        Recording::of(run, &driver, settings)
    }

    fn of(mut run: Run, driver: &Driver<'_>, settings: &Settings) -> Recording {
        settings.ledger.enter(&run);
        Recording {
            record: Record::of(&run),
            sightings: run.observer.take_sightings(),
            outcome: Outcome::of(&run, &settings.ignored),
            unused_drops: run.environment.unused_drops().cloned().collect(),
            problem: match run.ending() {
                Some(Ending::Unknown { reason, .. }) if !settings.is_stopped() => {
                    Some(reason.clone())
                }
                _ => None,
            },
            has_hit_limit: driver.is_out_of_work(),
            has_too_many_threads: run.threads().count() > run.max_threads,
            duration: run.now(),
            work: driver.work,
            moves: driver.moves,
        }
    }

    /// Threads take long turns here, so a long run does without most pauses.
    pub fn natural(
        mut run: Run,
        watched: &SiteSet,
        max_work: u64,
        settings: &Settings,
    ) -> Recording {
        let (mut driver, mut scheduler) =
            (Recording::driver(watched, max_work, settings), natural());
        while (driver.work < CLOSELY_WATCHED || !run.program().invariants.is_empty())
            && let Some(next) = driver.choose(&mut run, &mut scheduler)
        {
            scheduler.moved(next.thread, &driver.make(&mut run, next));
        }
        driver.stop_watching();
        let passed_before = driver.points_passed;
        driver.finish(&mut run, &mut scheduler);
        // Other schedules will make those moves, and are budgeted by this one.
        let saved = driver.points_passed - passed_before;
        let (moves, work) = (driver.moves + saved, driver.work + saved * MOVE_WORK);
        Recording { moves, work, ..Recording::of(run, &driver, settings) }
    }
}

impl Scenario {
    /// One of which no run is recorded yet.
    pub fn new(number: usize, start: Run, budget: Budget, settings: &Settings) -> Scenario {
        Scenario {
            number,
            settings: settings.clone(),
            start,
            budget,
            moves: 0,
            brisk_moves: 0,
            duration: Time::ZERO,
            pairs: BTreeSet::new(),
            leads: BTreeMap::new(),
            recorded: Vec::new(),
        }
    }

    /// Whether runs are dear, and may be so because time passes in them.
    pub fn has_idle_time(&self) -> bool {
        !self.budget.is_short() && !self.duration.is_zero()
    }

    pub fn program(&self) -> &Program {
        self.start.program()
    }

    pub fn world(&self) -> &Arc<World> {
        self.start.environment.world()
    }

    pub fn has_input(&self) -> bool {
        Posix::can_mark(self.program()) || !self.world().input().is_empty()
    }

    pub fn add_lead(&mut self, lead: Lead) {
        let pair = lead.instance.pair();
        self.pairs.insert(pair);
        let leads = self.leads.entry(RaceKey::of(self.start.program(), pair)).or_default();
        leads.extend((leads.len() < MAX_LEADS).then_some(lead));
    }
}

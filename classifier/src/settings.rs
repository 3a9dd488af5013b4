//! The dials of an analysis.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use forebode_detector::Detector;
use forebode_evidence::report::{Report, SourceFrame};
use forebode_posix_model::{MUTEX_CHANNEL, Source};
use forebode_search::Setup;

use crate::ledger::Ledger;
use crate::{Ablation, Error, Ignored, Model, Part, Relation, Subject};

/// The problem of a report once [`Settings::stop`] is set.
pub(crate) const STOPPED: &str = "it was stopped early, by its budget, its memory or an interrupt";

/// How an analysis is made. Start from [`Settings::default`], which has the defaults of `forebode
/// check`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// How many runs are recorded for detection. By default, runs go on until they show nothing new.
    pub schedules: Option<usize>,
    /// By default `detect` uses happens-before, and the others add WDP if runs are cheap.
    pub detector: Option<Relation>,
    /// The most inputs that reach a race, the given one included: the paper's Mp.
    pub paths: usize,
    /// The most schedules under which each fork is continued: the paper's Ma.
    pub alternates: usize,
    /// Decides every random choice, so the same seed gives the same report.
    pub seed: u64,
    /// Zero for all cores. The results do not depend on it.
    pub jobs: usize,
    /// Multiplies every allowance.
    pub effort: u64,
    /// A run is given up after this many IR instructions.
    pub max_instructions: u64,
    /// A run is given up once it has had more threads.
    pub max_threads: usize,
    /// How much virtual time may pass while a thread that could run does not.
    pub starvation_bound: Duration,
    /// Whether to try all schedules where that is cheap. Otherwise they are only ever sampled.
    pub enumerate: bool,
    /// What may be varied. By default it is the arguments, stdin and what clients send.
    pub symbolic: Option<Vec<Source>>,
    /// Output that does not count when two runs are compared.
    pub ignored: Ignored,
    /// Decides which writes a read may see. By default it is x86's.
    pub memory_model: Model,
    /// Runs are first steered towards these pairs of stacks, at which an earlier version came to harm.
    /// Each comes with the name of its variable, which is empty for a failure.
    pub former_harms: Vec<(String, [Vec<SourceFrame>; 2])>,
    /// Classify only this part of the races; other analyses take the other parts.
    #[doc(hidden)]
    pub part: Option<Part>,
    /// Once this is set, the analysis reports what it has so far.
    pub stop: Arc<AtomicBool>,
    #[doc(hidden)]
    pub ablation: Ablation,
    /// Where the runs are entered. Each analysis puts a new one into its own copy of the settings.
    pub(crate) ledger: Arc<Ledger>,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            schedules: None,
            detector: None,
            paths: 128,
            alternates: 128,
            seed: 1,
            jobs: 0,
            effort: 1,
            max_instructions: 1_000_000_000,
            max_threads: forebode_engine::DEFAULT_MAX_THREADS,
            starvation_bound: forebode_engine::DEFAULT_STARVATION_BOUND,
            enumerate: true,
            symbolic: None,
            ignored: Ignored::default(),
            memory_model: Model::Tso,
            former_harms: Vec::new(),
            part: None,
            stop: Arc::default(),
            ablation: Ablation::default(),
            ledger: Arc::default(),
        }
    }
}

impl Settings {
    /// Of each job's thread, in bytes.
    #[doc(hidden)]
    pub const STACK_SIZE: usize = 16 << 20;

    pub(crate) fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    /// For the runs of one analysis.
    pub(crate) fn setup(&self, subject: &Subject) -> Setup {
        let ledger = self.ledger.clone();
        let mut detector = Detector::under(self.memory_model).noting(ledger.reached.clone());
        if self.ablation.is_blind_to_mutexes {
            detector = detector.blind_to(MUTEX_CHANNEL);
        }
        Setup {
            program: subject.program().clone(),
            detector,
            memory_model: self.memory_model,
            ignored: self.ignored.clone(),
            starvation_bound: self.starvation_bound,
            max_threads: self.max_threads,
            max_instructions: self.max_instructions,
            effort: self.effort,
            stop: self.stop.clone(),
            patience: crate::evidence::Patience::until(&self.stop),
            on_run: Box::new(move |run| ledger.enter(run)),
        }
    }

    /// Does an analysis with a new ledger in its settings, and returns the problems that the ledger has.
    pub(crate) fn with_problems<T>(
        &self,
        subject: &Subject,
        analyse: impl FnOnce(&Settings) -> Result<T, Error>,
    ) -> Result<(T, Vec<String>), Error> {
        let settings = self.with_new_ledger(subject);
        Ok((analyse(&settings)?, settings.ledger.problems(subject)))
    }

    /// The same, in the pool, for an analysis whose report the ledger completes.
    pub(crate) fn with_report<T: Send>(
        &self,
        subject: &Subject,
        analyse: impl FnOnce(&Settings) -> Result<(Report, T), Error> + Send,
    ) -> Result<(Report, T), Error> {
        let settings = self.with_new_ledger(subject);
        let (mut report, rest) = settings.in_pool(|| analyse(&settings))??;
        settings.ledger.complete(&mut report, subject);
        Ok((report, rest))
    }

    fn with_new_ledger(&self, subject: &Subject) -> Settings {
        Settings { ledger: Arc::new(Ledger::new(subject)), ..self.clone() }
    }

    pub(crate) fn in_pool<T: Send>(&self, job: impl FnOnce() -> T + Send) -> Result<T, Error> {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(self.jobs)
            .stack_size(Self::STACK_SIZE)
            .build();
        Ok(pool.map_err(|error| Error::Workers(error.to_string()))?.install(job))
    }
}

//! How far each search goes.
//!
//! A search has a *plan*, which it always carries out, and an *allowance* for what it tries beyond
//! that. Only a run's limits, something unsupported or a stop can cut a plan short, and the caller
//! is then told. So a long program gets a smaller sample than a short one, but never a smaller plan.
//!
//! Allowances are in *cost*, which does not depend on the machine. Its unit is one IR instruction
//! between two events that are close together. A move, a copy of a run and a library call have fixed prices,
//! a stretch that is known costs what applying it does, and a new one costs a fraction of its length.

use forebode_engine::{Progress, Stride};

const MILLION: u64 = 1_000_000;

/// What an allowance is for.
#[derive(Clone, Copy, Debug)]
pub enum Purpose {
    /// Random runs that are kept, for prediction and triage to go over again.
    Recording,
    /// Further runs that look for races and failures.
    Survey,
    /// Letting threads poll for one that is held, in case they give up.
    Standoffs,
    /// Letting held threads go in each state that the others pass through.
    Sweeps,
    /// Having threads meet in their unusual rounds.
    Rendezvous,
    /// Trying every schedule of the whole program.
    Enumeration,
    /// Trying every schedule of each of its scenes.
    Scenes,
    /// Trying the races that one run predicts.
    Prediction,
    /// The races on one object.
    Experiment,
    /// More forks and continuations of a race whose order has been seen to influence a thread.
    Suspicion,
    /// One search of the other order for an outcome.
    Control,
    /// Finding the races that lead to one harmful run.
    Tracing,
    /// Finding other inputs, and all that is done with them.
    Inputs,
}

impl Purpose {
    /// The least allowance, and how many runs it pays for if that is more.
    fn allowance(self) -> (u64, u64) {
        match self {
            Purpose::Recording => (2 * MILLION, 6),
            Purpose::Survey => (32 * MILLION, 6),
            Purpose::Standoffs => (64 * MILLION, 0),
            Purpose::Sweeps => (36 * MILLION, 0),
            Purpose::Rendezvous => (16 * MILLION, 4),
            Purpose::Enumeration => (12 * MILLION, 0),
            Purpose::Scenes => (48 * MILLION, 16),
            Purpose::Prediction => (MILLION, 2),
            Purpose::Experiment => (16 * MILLION, 8),
            Purpose::Suspicion => (0, 64),
            Purpose::Control => (3 * MILLION, 8),
            Purpose::Tracing => (6 * MILLION, 32),
            Purpose::Inputs => (36 * MILLION, 8),
        }
    }

    /// A false blame costs more than time, so the control is as thorough for any input.
    fn is_less_for_invented_input(self) -> bool {
        !matches!(
            self,
            Purpose::Enumeration | Purpose::Scenes | Purpose::Control | Purpose::Tracing
        )
    }
}

/// Why a search ended before it was done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cut {
    /// It had spent what it was given.
    Allowance,
    /// It met a race whose accesses are not yet events, so its schedules were too coarse.
    NewRace,
    /// The user or the budget has stopped the analysis.
    Stopped,
}

/// How large a typical run is.
#[derive(Clone, Copy, Debug, Default)]
pub struct RunSize {
    /// In the unit of allowances.
    pub cost: u64,
    /// How many events it has.
    pub moves: u64,
    /// Whether or not they were skipped.
    pub instructions: u64,
}

/// The allowances and limits for one input.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    /// A typical run of this input.
    pub run: RunSize,
    effort: u64,
    max_instructions: u64,
    pub(crate) is_invented: bool,
}

impl Bounds {
    /// Allowances stop growing with the cost of a run here.
    const DEAREST_RUN: u64 = 16 * MILLION;
    /// An input that we made up gets this fraction of the given one's allowances.
    const INVENTED_SHARE: u64 = 6;
    /// So many instructions of a move count in full.
    pub(crate) const SHORT_MOVE: u64 = 2000;
    /// Later ones count at one in so many: at least, and at most where stretches are used again.
    const DISCOUNT: [u64; 2] = [8, 64];
    /// A run is given up when it is this many times as long as a typical one.
    const OVERRUN: u64 = 64;

    /// For the input that the user gave.
    pub fn new(effort: u64, max_instructions: u64, run: RunSize) -> Bounds {
        Bounds { run, effort: effort.max(1), max_instructions, is_invented: false }
    }

    /// The cost of a move in a run that has so many threads. The more of a typical run is skipped,
    /// the less a new stretch costs, since it is likely to be skipped from then on.
    pub fn price(&self, progress: &Progress, threads: usize) -> u64 {
        let (beyond, [least, most]) = (
            (progress.effort - progress.applying).saturating_sub(Self::SHORT_MOVE),
            Self::DISCOUNT,
        );
        let reuse = || self.run.instructions / self.run.cost.max(1);
        let discounted = if beyond == 0 { 0 } else { beyond / reuse().clamp(least, most) };
        progress.effort - beyond + discounted + 2 * threads as u64
    }

    /// What it costs to note so many pairs of sites in one run. A few are part of its moves' price.
    pub(crate) fn price_of_races(pairs: usize) -> u64 {
        const FEW: u64 = 256;
        const PER_PAIR: u64 = 32;
        (pairs as u64).saturating_sub(FEW) * PER_PAIR
    }

    /// Whether an experiment can afford to make runs that are only likely to be of use.
    pub fn is_cheap(&self) -> bool {
        self.runs(Purpose::Experiment) >= 64
    }

    /// What may be spent on this beyond the plan.
    pub fn allowance(&self, purpose: Purpose) -> u64 {
        let (least, runs) = purpose.allowance();
        let whole = least.max(runs * self.run.cost.min(Self::DEAREST_RUN));
        let is_shared = self.is_invented && purpose.is_less_for_invented_input();
        whole.saturating_mul(self.effort) / if is_shared { Self::INVENTED_SHARE } else { 1 }
    }

    /// How many typical runs an allowance pays for.
    pub fn runs(&self, purpose: Purpose) -> usize {
        (self.allowance(purpose) / self.run.cost.max(1)).try_into().unwrap_or(usize::MAX)
    }

    /// After this many instructions, a run that is not the natural one is given up.
    pub fn max_instructions(&self) -> u64 {
        self.overrun(256 * MILLION, self.run.instructions).min(self.max_instructions)
    }

    /// The same for its moves.
    pub fn max_moves(&self) -> u64 {
        // A busy loop is passed in moves of one quantum each.
        self.overrun(MILLION / 4, self.run.moves)
            .saturating_add(2 * self.run.instructions / Stride::QUANTUM)
    }

    /// The same for a run in which threads are meant to poll until they give up.
    pub(crate) fn max_moves_of_polling(&self) -> u64 {
        self.max_moves().max(MILLION.saturating_mul(self.effort))
    }

    fn overrun(&self, least: u64, typical: u64) -> u64 {
        least.max(typical.saturating_mul(Self::OVERRUN)).saturating_mul(self.effort)
    }

    /// A thread that computes for longer may be waiting for a variable whose race is not known yet,
    /// so the others get their turn.
    pub fn longest_stretch(&self) -> u64 {
        (128 * MILLION).max(2 * self.run.instructions).min(self.max_instructions / 2)
    }

    /// For how many moves of the others a thread is held.
    pub fn patience(&self) -> u64 {
        (256 + 2 * self.run.moves).saturating_mul(self.effort)
    }

    /// After this many moves, a run's scheduler is taken to starve a thread, and a fair one takes over.
    pub fn fair_after(&self) -> u64 {
        4 * self.patience()
    }
}

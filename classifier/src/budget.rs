//! How much work each part of the analysis may do. Work is counted in IR instructions, with library
//! calls and forks priced in the same unit, so results never depend on the machine.
//!
//! A short program gets fixed amounts, which search it almost fully in well under a second. A long
//! one gets multiples of its own run, and a very long one no more than a long one, but for the few
//! whole runs without which there is no verdict.

use crate::Settings;

const MILLION: u64 = 1_000_000;
/// Budgets stop growing with a run at this length.
const LONG_RUN: u64 = 10 * MILLION;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Budget {
    /// The cost of the natural run.
    run: u64,
    effort: u64,
    /// Inputs other than the given one get a share.
    divisor: u64,
}

impl Budget {
    pub fn new(run: u64, settings: &Settings) -> Budget {
        Budget { run: run.max(1), effort: settings.effort.max(1), divisor: 1 }
    }

    pub fn for_other_input(self) -> Budget {
        Budget { divisor: 6, ..self }
    }

    fn scaled(self, fixed: u64, runs: u64) -> u64 {
        fixed.max(self.run.min(LONG_RUN) * runs).saturating_mul(self.effort) / self.divisor
    }

    /// Enough for so many whole runs, however long.
    fn whole(self, runs: u64) -> u64 {
        self.run.saturating_mul(runs).saturating_mul(self.effort)
    }

    /// As much for any input as for the given one.
    fn unshared(self, fixed: u64, runs: u64) -> u64 {
        Budget { divisor: 1, ..self }.scaled(fixed, runs)
    }

    /// Whether runs are so cheap that work can be done again when more races come to light.
    pub fn is_short(self) -> bool {
        self.run < MILLION / 4
    }

    pub fn schedules(self) -> usize {
        (self.scaled(2 * MILLION, 6).max(self.whole(6) / self.divisor) / self.run).clamp(2, 24)
            as usize
    }

    /// Once there are races, the runs of their experiments look for more.
    pub fn schedules_with_races(self) -> usize {
        (self.scaled(2 * MILLION, 6) / self.run).clamp(2, 24) as usize
    }

    /// For all recorded runs that end where every thread sleeps.
    pub fn brisk_runs(self) -> u64 {
        self.scaled(0, 6)
    }

    /// How many recorded runs are used for prediction if none is asked for.
    pub fn predicted_runs(self) -> usize {
        let is_affordable = self.run <= (16 * MILLION).saturating_mul(self.effort);
        if is_affordable { (self.scaled(MILLION, 1) / self.run).min(4) as usize } else { 0 }
    }

    /// For trying the candidates of one run.
    pub fn prediction(self, is_asked_for: bool) -> u64 {
        if is_asked_for { self.scaled(400 * MILLION, 20) } else { self.scaled(MILLION, 3) }
    }

    /// How many harmless pairs of a race are replayed symbolically.
    pub fn pairs(self) -> usize {
        // A long program cannot afford to replay a second, and each holds two whole schedules.
        let least = if self.run > self.effort.saturating_mul(2 * MILLION) { 1 } else { 3 };
        (self.scaled(MILLION / 8, 0) / (self.run * self.divisor)).clamp(least, 48) as usize
    }

    /// After this, a run that is not the natural one is given up. Pausing at every racing access
    /// can make a run many times dearer.
    pub fn one_run(self) -> u64 {
        (20 * MILLION).max(self.run.saturating_mul(64)).saturating_mul(self.effort)
    }

    /// After this, a waiting run is given up. A server's timers can keep one busy for ever.
    pub fn waiting_run(self) -> u64 {
        self.unshared(20 * MILLION, 8).max(self.whole(2))
    }

    /// How far past a fork a scout looks.
    pub fn scout(self) -> u64 {
        (self.run.min(LONG_RUN) / 8).max(MILLION / 16)
    }

    /// How long a thread is held at an access while others keep busy, by `lab::elapsed`.
    pub fn patience(self) -> u64 {
        (MILLION / 64 + 2 * self.run).saturating_mul(self.effort)
    }

    /// The same for the last try, before two accesses are said never to be both next. A wait that
    /// gives up after many polls looks like one that does not.
    pub fn utmost_patience(self) -> u64 {
        (MILLION / 2 + 4 * self.run).saturating_mul(self.effort) / self.divisor
    }

    /// For all schedules of the whole program, which cost `before` with another input.
    pub fn enumeration(self, before: u64) -> u64 {
        let most = self.unshared(12 * MILLION, 0);
        if self.is_short() { (3 * before).clamp(most / self.divisor.min(2), most) } else { 0 }
    }

    pub fn experiment(self, races: usize) -> u64 {
        let races = races.max(1) as u64;
        let fixed = (24 * MILLION / races).clamp(2 * MILLION, 8 * MILLION);
        self.scaled(fixed, (400 / races).clamp(12, 40)).max(self.whole(1) / self.divisor)
    }

    /// For one search of the other order. A false blame costs more than time, so it is not shared.
    pub fn control(self) -> u64 {
        self.unshared(3 * MILLION, 12).max(self.whole(2))
    }

    /// For finding the race that causes one failure.
    pub fn tracing(self) -> u64 {
        self.unshared(6 * MILLION, 100).max(self.whole(16))
    }

    /// For finding other inputs and for all that is done with them.
    pub fn other_inputs(self) -> u64 {
        self.scaled(36 * MILLION, 30)
    }
}

//! One run in progress. All searches make their runs through this, and hold threads through this.
//!
//! A scheduler says who it would like to move. The walk keeps held threads back, keeps the
//! scheduler fair in the end, and gives the run up at its limits.

use forebode_detector::Detector;
use forebode_engine::program::{Op, Site};
use forebode_engine::schedule::{Driver, Random, Scheduler};
use forebode_engine::{Machine, Move, Pause, Progress, Stride, ThreadId};
use forebode_posix_model::Posix;

use crate::pace::{Pauses, natural_stride};
use crate::{Bounds, Lab, Onlooker, Outcome, Pace, RunSize};

/// A run that is being made move by move, in which threads can be held back.
pub struct Walk<'a, O = Detector> {
    /// The present state. Move it only through the walk, which counts the moves and their cost.
    pub run: Machine<Posix, O>,
    /// While this is set, no time passes if a thread can move without it, be that thread held.
    pub is_brisk: bool,
    /// For how many moves of the others a thread is held. It halves whenever it runs out.
    pub patience: u64,
    driver: Driver<'a>,
    bounds: &'a Bounds,
    pauses: Pauses,
    /// The longest held first, each with the number of the move since which it has waited in vain.
    holds: Vec<(ThreadId, u64)>,
    /// Takes the place of a scheduler that keeps the run from ending.
    fair: Random,
    cost: u64,
    /// How much less it has computed than it has done, thanks to known stretches.
    saved: i64,
    /// Whether the last move passed racing accesses without a pause.
    was_thinned: bool,
    /// How many moves of a natural run have ended only because their fuel did.
    slices: u64,
}

impl<'a, O: Onlooker> Walk<'a, O> {
    /// Goes on from `run` at the usual pace, [`Pace::Events`].
    pub fn new(lab: &Lab<'a>, run: Machine<Posix, O>) -> Walk<'a, O> {
        Walk::at(Pace::Events, lab, run)
    }

    /// Goes on from `run`, within the limits of the lab's input. With invariants, any pace but the
    /// natural one becomes [`Pace::EveryEvent`].
    pub fn at(pace: Pace, lab: &Lab<'a>, run: Machine<Posix, O>) -> Walk<'a, O> {
        let (setup, bounds) = (&*lab.scenario.setup, lab.bounds());
        // An invariant is evaluated only after a write that is an event.
        let is_exact = pace != Pace::Natural && !run.program().invariants.is_empty();
        // Where events are far apart, haste saves little, and its moves would end within known stretches.
        let are_far_apart = bounds.run.instructions / bounds.run.moves.max(1) > Stride::QUANTUM;
        let pace = if pace == Pace::Hasty && are_far_apart { Pace::Events } else { pace };
        let (max_work, max_moves) = match pace {
            Pace::Natural => (setup.max_instructions, u64::MAX),
            _ => (bounds.max_instructions(), bounds.max_moves()),
        };
        Walk {
            driver: Driver::new(lab.stride(&run), max_work)
                .within_moves(max_moves)
                .until(&setup.stop),
            run,
            is_brisk: false,
            patience: bounds.patience(),
            bounds,
            pauses: Pauses::new(if is_exact { Pace::EveryEvent } else { pace }),
            holds: Vec::new(),
            fair: Random::new(0, 2),
            cost: 0,
            saved: 0,
            was_thinned: false,
            slices: 0,
        }
    }

    /// Lets the other threads go on for a while before a failure ends the run.
    pub(crate) fn postpone_failures(&mut self) {
        self.driver.postpone_failures(self.bounds.patience());
    }

    /// From now on a hold lasts until the others can do no more, and they may poll for longer than a
    /// run usually may.
    pub fn hold_for_good(&mut self) {
        self.patience = u64::MAX;
        if self.pauses.pace != Pace::Natural {
            self.driver = self.driver.clone().within_moves(self.bounds.max_moves_of_polling());
        }
    }

    /// Keeps a thread from being chosen until it is moved, or until the others can do no more.
    pub fn hold(&mut self, thread: ThreadId) {
        debug_assert!(!self.is_held(thread));
        if self.patience > 0 {
            self.holds.push((thread, self.driver.moves));
        }
    }

    /// Makes more rounds of a loop at this site events, and its last rounds in any case.
    pub(crate) fn favour(&mut self, site: Site) {
        self.pauses.favour(site);
    }

    /// Undoes [`Walk::hold`]. It does nothing to a thread that is not held.
    pub fn let_go(&mut self, thread: ThreadId) {
        self.holds.retain(|hold| hold.0 != thread);
    }

    /// Whether [`Walk::hold`] still keeps this thread back.
    pub fn is_held(&self, thread: ThreadId) -> bool {
        self.holds.iter().any(|hold| hold.0 == thread)
    }

    /// The longest held first.
    pub fn held(&self) -> impl DoubleEndedIterator<Item = ThreadId> {
        self.holds.iter().map(|hold| hold.0)
    }

    /// Holding has been of use, so it may go on for as long again.
    pub(crate) fn renew_patience(&mut self) {
        self.holds.iter_mut().for_each(|hold| hold.1 = self.driver.moves);
    }

    /// Whether a thread has been held for as long as it may be.
    pub fn is_overdue(&self) -> bool {
        self.holds.first().is_some_and(|hold| self.driver.moves - hold.1 >= self.patience)
    }

    /// A move of a thread that is not held. `None` if the run has ended, if a hold is overdue, or if
    /// all such threads are blocked or are known to go round in circles.
    pub fn choose_free(&mut self, scheduler: &mut dyn Scheduler) -> Option<Move> {
        self.end_if_hopeless();
        if self.run.ending().is_some() || self.is_overdue() {
            return None;
        }
        let is_unfair =
            self.driver.moves >= self.bounds.fair_after() && self.pauses.pace != Pace::Natural;
        // Threads that never rest may be waiting for a sleeper.
        self.is_brisk &= !is_unfair;
        let (run, holds) = (&self.run, &self.holds);
        let is_free = |thread| {
            holds.iter().all(|hold| hold.0 != thread) && (!self.is_brisk || run.is_awake(thread))
        };
        let scheduler = if is_unfair { &mut self.fair } else { scheduler };
        self.driver.choose_among(run, scheduler, is_free)
    }

    /// A move of one of these threads, held or not, unless all are known to go round in circles.
    pub fn choose_among(
        &mut self,
        scheduler: &mut dyn Scheduler,
        is_allowed: impl Fn(ThreadId) -> bool,
    ) -> Option<Move> {
        self.run.ending().is_none().then_some(())?;
        self.driver.choose_among(&self.run, scheduler, is_allowed)
    }

    /// The next move, for which threads are let go if they must be. `None` if the run has ended.
    pub fn choose(&mut self, scheduler: &mut dyn Scheduler) -> Option<Move> {
        loop {
            if let Some(next) = self.choose_free(scheduler) {
                return Some(next);
            }
            if self.holds.is_empty() {
                return self.driver.choose(&mut self.run, scheduler);
            }
            self.patience /= if self.is_overdue() { 2 } else { 1 };
            let (thread, _) = self.holds.remove(0);
            if let Some(next) = self.choose_among(scheduler, |own| own == thread) {
                return Some(next);
            }
        }
    }

    /// Whether some scheduler could choose this thread. Past the walk's limits none can, so a caller that
    /// moves a thread for as long as it can comes to an end, even in a loop that has no step.
    pub fn can_move(&self, thread: ThreadId) -> bool {
        self.driver.allows(&self.run, thread) && !self.is_out_of_work()
    }

    /// Makes a move, and lets its thread go. The result is for a scheduler: unless the pace is the
    /// natural one, its work is the move's cost, so that a long stretch is one move like any other.
    pub fn make(&mut self, lab: &mut Lab<'_>, next: Move) -> Progress {
        debug_assert!(self.run.ending().is_none() && self.run.status(next.thread).due().is_some());
        let (cost, work) = (lab.notes.cost, self.driver.work);
        self.let_go(next.thread);
        let progress = self.advance(lab, next);
        self.driver.note(&self.run, next.thread, &progress);
        lab.notes.cost += self.driver.work - work - progress.work;
        self.cost += lab.notes.cost - cost;
        self.saved += progress.work as i64 - progress.effort as i64;
        match progress.pause {
            pause if self.pauses.pace == Pace::Natural => {
                self.slices += u64::from(pause == Pause::OutOfFuel);
                return progress;
            }
            Pause::OutOfFuel if !self.was_thinned => self.driver.put_last(next.thread),
            _ => {}
        }
        let is_event = self.was_thinned && progress.pause == Pause::OutOfFuel;
        let pause = if is_event { Pause::BeforeAction } else { progress.pause };
        Progress { pause, work: lab.notes.cost - cost, ..progress }
    }

    fn advance(&mut self, lab: &mut Lab<'_>, next: Move) -> Progress {
        let (usual, site) = (lab.stride(&self.run), self.run.site(next.thread));
        if self.pauses.pace == Pace::Natural {
            let needs_events =
                !self.run.has_thread(ThreadId(1)) || !self.run.program().invariants.is_empty();
            let stride = natural_stride(usual, self.driver.work, needs_events);
            return lab.make_with(&mut self.run, next, &stride);
        }
        let is_favoured = self.pauses.is_favoured(site);
        let may_write =
            !matches!(self.run.program().op(site), Op::Load { .. } | Op::LoadWide { .. });
        let thinned = self.pauses.thinned(site, may_write, usual);
        self.was_thinned = thinned.is_some();
        let Some(stride) = thinned else { return lab.make_with(&mut self.run, next, &usual) };
        let before = is_favoured.then(|| lab.copy(&self.run));
        let progress = lab.make_with(&mut self.run, next, &stride);
        if self.pauses.passes_writes() {
            self.run.flush_writes(next.thread);
        }
        if progress.pause == Pause::OutOfFuel {
            self.pauses.note_long_loop(site);
        } else if let Some(before) = before {
            // It is the last round of a wait that decides whether the wait gives up.
            (self.run, self.was_thinned) = (before, false);
            self.pauses.slow_down();
            return lab.make_with(&mut self.run, next, &usual);
        }
        progress
    }

    /// Chooses a move and makes it. `None` if the run has ended.
    pub fn step(&mut self, lab: &mut Lab<'_>, scheduler: &mut dyn Scheduler) -> Option<Move> {
        let next = self.choose(scheduler)?;
        scheduler.moved(next.thread, &self.make(lab, next));
        Some(next)
    }

    /// Goes on from an earlier state of its run. The moves since then still count towards its limits.
    pub fn go_back(&mut self, run: Machine<Posix, O>) {
        self.run = run;
        self.driver.forget_states();
    }

    /// Takes the run to its end.
    pub fn go_on(&mut self, lab: &mut Lab<'_>, scheduler: &mut dyn Scheduler) {
        while self.step(lab, scheduler).is_some() {}
    }

    /// Ends the run if it is caught in a loop, is past its limits, or was stopped.
    pub fn end_if_hopeless(&mut self) {
        let work = self.driver.work;
        self.driver.end_if_hopeless(&mut self.run);
        self.cost += self.driver.work - work;
    }

    /// Whether it has met its limits, or was stopped.
    pub fn is_out_of_work(&self) -> bool {
        self.driver.is_out_of_work()
    }

    /// Whether it is brisk, has done a fair part of a run, and only timers are left to tick.
    pub fn has_come_to_rest(&self) -> bool {
        self.is_brisk
            && 8 * self.cost >= self.bounds.run.cost
            && !self.run.unfinished().any(|thread| self.run.is_awake(thread))
    }

    /// The pace in force, which may be closer than the one that [`Walk::at`] was given.
    pub fn pace(&self) -> Pace {
        self.pauses.pace
    }

    /// Whether the last move passed racing accesses without a pause.
    pub fn was_thinned(&self) -> bool {
        self.was_thinned
    }

    /// Whether known stretches have saved it a good part of its work.
    pub(crate) fn has_skipped_much(&self) -> bool {
        4 * self.saved > self.driver.instructions as i64
    }

    /// How many moves this walk has made. Those that the run had made before do not count.
    pub fn moves(&self) -> u64 {
        self.driver.moves
    }

    /// Of what it has done. Events that it passed without a pause count as moves, and time slices do not.
    pub fn size(&self) -> RunSize {
        let Driver { moves, points_passed, instructions, .. } = self.driver;
        RunSize { cost: self.cost, moves: moves + points_passed - self.slices, instructions }
    }
}

impl Walk<'_> {
    /// Books a run that has come to its end, or as far as it is wanted.
    pub fn conclude(&mut self, lab: &mut Lab<'_>) -> Outcome {
        lab.notes.runs += 1;
        lab.inspect(&mut self.run)
    }

    /// Takes the run to its end, and books it.
    pub fn finish(&mut self, lab: &mut Lab<'_>, scheduler: &mut dyn Scheduler) -> Outcome {
        self.go_on(lab, scheduler);
        self.conclude(lab)
    }
}

//! Runs a machine under a scheduler, one move at a time.

use std::sync::atomic::{AtomicBool, Ordering};

use super::spin::{SAMPLE_WORK, SpinWatch};
use super::{Candidate, Scheduler};
use crate::environment::Environment;
use crate::fault::Ending;
use crate::machine::Machine;
use crate::moves::{Move, Progress};
use crate::observer::Observer;
use crate::position::ThreadId;
use crate::stride::{Checks, Pause, Stride};

/// Loops that count as they wait are looked for after this much effort, and each time it doubles.
const FIRST_LOOP_CHECK: u64 = 20_000;
/// Or a loop that begins late could go on for as long as all that came before it.
const LONGEST_INTERVAL: u64 = 2_000_000;
/// Even so, the run gets this many times the effort that the last look for loops took.
const RUN_PER_CHECK: u64 = 64;

/// Makes the moves of one run, and keeps its accounts.
///
/// It passes over a thread that spins, so that any scheduler is fair in the end. And it ends a run
/// that is proved endless, or has used up its work.
#[derive(Clone)]
pub struct Driver<'a> {
    stride: Stride<'a>,
    max_work: u64,
    max_moves: u64,
    stop: Option<&'a AtomicBool>,
    /// Until so many moves are made, a doomed thread moves only if no other can.
    reprieve: u64,
    spin: SpinWatch,
    candidates: Vec<Candidate>,
    /// The sum of [`Progress::effort`], which leaves out what was skipped.
    effort: u64,
    /// An amount of effort.
    next_loop_check: u64,
    /// A proof that failed is not tried again before this much work is done.
    next_proof: u64,
    /// The sum of [`Progress::work`], and what looking for loops has cost. This is what is limited.
    pub work: u64,
    /// The sum of [`Progress::instructions`].
    pub instructions: u64,
    /// How many it has made or been told of.
    pub moves: u64,
    /// The sum of [`Progress::points_passed`].
    pub points_passed: u64,
}

impl<'a> Driver<'a> {
    /// A run that has not ended after `max_work` ends as unknown.
    pub fn new(stride: Stride<'a>, max_work: u64) -> Driver<'a> {
        Driver {
            stride: Stride { checks: Checks::Enforce, ..stride },
            max_work,
            max_moves: u64::MAX,
            stop: None,
            reprieve: 0,
            spin: SpinWatch::default(),
            candidates: Vec::new(),
            effort: 0,
            next_loop_check: FIRST_LOOP_CHECK,
            next_proof: 0,
            work: 0,
            instructions: 0,
            moves: 0,
            points_passed: 0,
        }
    }

    /// Once `stop` is set, it is out of work.
    pub fn until(self, stop: &'a AtomicBool) -> Driver<'a> {
        Driver { stop: Some(stop), ..self }
    }

    /// Lets the other threads go on before a failure ends the run, until so many `moves` are made,
    /// so that what they would have done meanwhile is seen.
    pub fn postpone_failures(&mut self, moves: u64) {
        self.reprieve = moves;
    }

    /// Makes the moves that `scheduler` chooses, until [`Machine::ending`] has an answer.
    pub fn finish<E: Environment, O: Observer>(
        &mut self,
        machine: &mut Machine<E, O>,
        scheduler: &mut dyn Scheduler,
    ) {
        while let Some(next) = self.choose(machine, scheduler) {
            let progress = self.make(machine, next);
            scheduler.moved(next.thread, &progress);
        }
    }

    /// The next move, or `None` if the run has ended.
    pub fn choose<E: Environment, O: Observer>(
        &mut self,
        machine: &mut Machine<E, O>,
        scheduler: &mut dyn Scheduler,
    ) -> Option<Move> {
        self.end_if_hopeless(machine);
        if machine.ending().is_some() {
            return None;
        }
        if let Some(next) = self.choose_among(machine, scheduler, |_| true) {
            return Some(next);
        }
        if let Some(doomed) = machine.enabled().find(|&thread| machine.fault(thread).is_some()) {
            return Some(doomed.into());
        }
        // All that may move are spinning, so they wait for a sleeper, or for ever.
        let waiters = machine.unfinished().filter(|&thread| !self.spin.is_spinning(thread));
        let sleeper = waiters.filter_map(|t| Some((machine.status(t).due()?, t))).min();
        if let Some((_, sleeper)) = sleeper {
            return Some(sleeper.into());
        }
        if self.work >= self.next_proof && self.end_if_endless(machine) {
            return None;
        }
        self.spin.pardon();
        self.choose_among(machine, scheduler, |_| true)
    }

    /// A move of an allowed thread, or `None` if all of those are blocked or spinning. A thread
    /// that is doomed goes first.
    pub fn choose_among<E: Environment, O: Observer>(
        &mut self,
        machine: &Machine<E, O>,
        scheduler: &mut dyn Scheduler,
        is_allowed: impl Fn(ThreadId) -> bool,
    ) -> Option<Move> {
        self.candidates.clear();
        for thread in machine.enabled() {
            let is_doomed = machine.fault(thread).is_some();
            if is_doomed && self.moves >= self.reprieve {
                return Some(thread.into());
            }
            if !is_doomed && is_allowed(thread) && !self.spin.is_spinning(thread) {
                let delay = machine.status(thread).due()?.saturating_sub(machine.now());
                self.candidates.push(Candidate {
                    thread,
                    position: machine.position(thread),
                    delay,
                });
            }
        }
        (!self.candidates.is_empty()).then(|| scheduler.choose(&self.candidates))
    }

    /// Makes one move with the driver's stride, and accounts for it. No scheduler is told.
    pub fn make<E: Environment, O: Observer>(
        &mut self,
        machine: &mut Machine<E, O>,
        next: Move,
    ) -> Progress {
        let progress = machine.run(next, &self.stride);
        self.note(machine, next.thread, &progress);
        progress
    }

    /// Takes in a move that the caller has made itself.
    pub fn note<E: Environment, O: Observer>(
        &mut self,
        machine: &Machine<E, O>,
        thread: ThreadId,
        progress: &Progress,
    ) {
        self.moves += 1;
        self.points_passed += progress.points_passed;
        self.instructions += progress.instructions;
        self.work += progress.work;
        self.effort += progress.effort;
        match progress.pause {
            Pause::Doomed | Pause::Ended => {}
            Pause::Finished => self.spin.pardon(),
            _ => self.work += SAMPLE_WORK * u64::from(self.spin.after_move(machine, thread)),
        }
    }

    /// For a run that has been taken back, and so may come to the same states without spinning.
    pub fn forget_states(&mut self) {
        self.spin.forget_states();
    }

    /// Lets the others go first, as if the thread were known to spin.
    pub fn put_last(&mut self, thread: ThreadId) {
        self.spin.mark(thread);
    }

    /// From so many moves on, it is out of work too.
    pub fn within_moves(self, max_moves: u64) -> Driver<'a> {
        Driver { max_moves, ..self }
    }

    /// Whether `choose` could pick this thread under some scheduler.
    pub fn allows<E: Environment, O: Observer>(
        &self,
        machine: &Machine<E, O>,
        thread: ThreadId,
    ) -> bool {
        let can_move = machine.ending().is_none()
            && machine.has_thread(thread)
            && machine.status(thread).due().is_some();
        can_move
            && (machine.enabled().any(|t| t == thread)
                || machine.enabled().all(|t| self.spin.is_spinning(t)))
    }

    /// Also true once it has been stopped. The next [`Driver::choose`] then ends the run.
    pub fn is_out_of_work(&self) -> bool {
        self.is_past_limits() || self.is_stopped()
    }

    fn is_past_limits(&self) -> bool {
        self.work >= self.max_work || self.moves >= self.max_moves
    }

    fn is_stopped(&self) -> bool {
        self.stop.is_some_and(|stop| stop.load(Ordering::Relaxed))
    }

    /// Now and then, ends the run if it is caught in a loop or out of work. `choose` calls this.
    pub fn end_if_hopeless<E: Environment, O: Observer>(&mut self, machine: &mut Machine<E, O>) {
        if machine.ending().is_none() && self.is_stopped() {
            machine
                .end(Ending::Unknown { reason: "the run was stopped".to_owned(), is_limit: true });
        }
        let is_due = self.effort >= self.next_loop_check || self.is_past_limits();
        if machine.ending().is_some() || !is_due {
            return;
        }
        let begun = self.work;
        for thread in machine.enabled() {
            if machine.lone_loop(thread, &mut self.work).is_none() {
                break;
            }
            self.spin.mark(thread);
        }

        let all_spin = machine.enabled().all(|thread| self.spin.is_spinning(thread));
        let is_over = (all_spin || self.is_out_of_work()) && self.end_if_endless(machine);
        let longest = LONGEST_INTERVAL.max(RUN_PER_CHECK * (self.work - begun));
        self.next_loop_check = self.effort + self.effort.min(longest);
        if self.is_out_of_work() && !is_over {
            let reason = match self.moves >= self.max_moves {
                true => format!("the run did not end within {} events", self.max_moves),
                false => format!("the run did not end within {} instructions", self.max_work),
            };
            machine.end(Ending::Unknown { reason, is_limit: true });
        }
    }

    fn end_if_endless<E: Environment, O: Observer>(&mut self, machine: &mut Machine<E, O>) -> bool {
        let before = self.work;
        let violation = machine.prove_endless(&mut self.work);
        self.next_proof = self.work + (self.work - before);
        violation.map(|violation| machine.end(Ending::Violation(violation))).is_some()
    }
}

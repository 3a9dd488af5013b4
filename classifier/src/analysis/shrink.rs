//! Explains a failure that has no data race, by taking out of its schedule all that it does not need.
//!
//! A schedule is a list of turns. A turn is *interrupted* if its thread could have gone on. We let
//! threads go on, or start later, for as long as the same failure comes. Each interruption that is
//! left has then had its control: a run without it, which did not fail so.

use forebode_engine::program::Site;
use forebode_engine::schedule::Recorded;
use forebode_engine::{Ending, Environment, Move, ThreadId, ViolationKind};
use forebode_search::{Failure, Lab, Outcome, Purpose, Run, Scenario, Walk, natural};

use super::Analysis;
use crate::evidence::Record;
use crate::report::{Cause, Interruption, Pattern};

/// How many failures are explained.
const MAX_FAILURES: usize = 8;
/// With more interruptions than this, a list of them explains nothing.
const MAX_INTERRUPTIONS: usize = 6;

/// Gives the failures that no race explains a cause, and the shrunk run as their evidence.
pub(super) fn explain_failures(analysis: &mut Analysis<'_>, given: &mut Scenario) {
    let races = &analysis.results.races;
    let is_open = |(failure, record): &(&Failure, &Record)| {
        let needs_only_schedule = !record.is_stale() && record.decisions.fatal_lapse.is_none();
        needs_only_schedule && !races.values().any(|own| own.findings.explains(**failure))
    };
    // A failure that every run has, or that needs another input, may have nothing to do with threads.
    let is_of_schedule = |own: &(&Failure, &Record)| {
        own.1.world.input() == given.world().input() && own.1.world.habit.is_none()
    };
    let open =
        analysis.campaign.failures.iter().filter(is_open).filter(is_of_schedule).take(MAX_FAILURES);
    let open = Vec::from_iter(open.map(|(&failure, record)| (failure, record.clone())));
    if open.is_empty() || !given.endings.contains(&None) {
        return;
    }
    let explained = analysis.campaign.in_parallel(given, open, |lab, (failure, record)| {
        let shrunk = shrink(lab, failure, &record)?;
        let plainest = Some(Record::of(&shrunk.run)).filter(|own| !record.is_plainer_than(own));
        Some((failure, shrunk.cause(failure)?, plainest?))
    });
    for (failure, cause, record) in explained.into_iter().flatten() {
        analysis.results.causes.insert(failure, cause);
        analysis.campaign.failures.insert(failure, record);
    }
}

/// A thread makes so many moves, or fewer if it has to wait.
#[derive(Clone, Copy)]
struct Turn {
    thread: ThreadId,
    moves: u64,
}

/// Where a thread was when its turn was interrupted.
struct Stop {
    thread: ThreadId,
    site: Site,
    /// It is about to take again the lock that it has just released.
    is_between_sections: bool,
}

/// A finished run, with the turns that it really had.
struct Played {
    run: Run,
    turns: Vec<Turn>,
    stops: Vec<Stop>,
}

/// `None` if the failure does not come again, or the allowance ends first.
fn shrink(lab: &mut Lab<'_>, failure: Failure, record: &Record) -> Option<Played> {
    let ignored = &lab.scenario.setup.ignored;
    let fails = |own: &Played| Outcome::of(&own.run, ignored).failure() == Some(failure);
    let mut player = Player::new(lab, record);
    let mut same = Recorded::new(&record.decisions.schedule, natural());
    while let Some(next) = player.walk.choose(&mut same) {
        player.make(lab, next);
    }
    let mut best = Some(player.finish(lab)).filter(fails)?;
    let allowance = lab.bounds().allowance(Purpose::Tracing);
    let mut width = best.turns.len();
    while width > 0 {
        let (size, mut start) = (best.size(), 0);
        while start < best.turns.len() {
            lab.check(allowance).ok()?;
            let part = start..(start + width).min(best.turns.len());
            let mut tries = [postponed, prolonged]
                .into_iter()
                .map(|change| play(lab, record, &change(&best.turns, part.clone())));
            match tries.find(|own| own.size() < best.size() && fails(own)) {
                Some(better) => best = better,
                None => start += width,
            }
        }
        width = if width == 1 && best.size() < size { 1 } else { width / 2 };
    }
    Some(best)
}

/// The turns in `part` last until their threads have to wait.
fn prolonged(turns: &[Turn], part: std::ops::Range<usize>) -> Vec<Turn> {
    let mut turns = turns.to_vec();
    turns[part].iter_mut().for_each(|turn| turn.moves = u64::MAX);
    turns
}

/// The turns in `part` are put off until their threads' next ones.
fn postponed(turns: &[Turn], part: std::ops::Range<usize>) -> Vec<Turn> {
    let mut later = turns[part.end..].to_vec();
    for turn in &turns[part.clone()] {
        let next = later.iter_mut().find(|own| own.thread == turn.thread);
        next.into_iter().for_each(|next| next.moves += turn.moves);
    }
    [&turns[..part.start], &later].concat()
}

fn play(lab: &mut Lab<'_>, record: &Record, turns: &[Turn]) -> Played {
    let mut player = Player::new(lab, record);
    for &turn in turns {
        player.take_turn(lab, turn);
    }
    player.finish(lab)
}

struct Player<'a> {
    walk: Walk<'a>,
    turns: Vec<Turn>,
    stops: Vec<Stop>,
    /// The locks that the last move has released.
    released: Vec<u64>,
}

impl<'a> Player<'a> {
    fn new(lab: &Lab<'a>, record: &Record) -> Player<'a> {
        let walk = Walk::new(lab, lab.scenario.setup.start(record.world.clone()));
        Player { walk, turns: Vec::new(), stops: Vec::new(), released: Vec::new() }
    }

    fn take_turn(&mut self, lab: &mut Lab<'_>, Turn { thread, moves }: Turn) {
        for made in 0..moves {
            self.walk.end_if_hopeless();
            // A thread that sleeps has given up its turn.
            let has_rested = made > 0 && moves == u64::MAX && !self.walk.run.is_awake(thread);
            match self.walk.choose_among(&mut natural(), |own| own == thread) {
                Some(next) if !has_rested => self.make(lab, next),
                _ => break,
            }
        }
    }

    fn make(&mut self, lab: &mut Lab<'_>, next: Move) {
        match self.turns.last_mut() {
            Some(turn) if turn.thread == next.thread => turn.moves += 1,
            last => {
                let interrupted = last.map(|turn| turn.thread);
                self.stops.extend(interrupted.and_then(|thread| self.stop_of(thread)));
                self.turns.push(Turn { thread: next.thread, moves: 1 });
            }
        }
        let held = |run: &Run| {
            Vec::from_iter(run.environment.locks_held(next.thread).iter().map(|own| own.address))
        };
        self.released = held(&self.walk.run);
        self.walk.make(lab, next);
        let kept = held(&self.walk.run);
        self.released.retain(|lock| !kept.contains(lock));
    }

    fn stop_of(&self, thread: ThreadId) -> Option<Stop> {
        let run = &self.walk.run;
        (self.walk.can_move(thread) && run.is_awake(thread) && !run.is_agent(thread))
            .then_some(())?;
        let object = run.next_call(thread).and_then(|(_, mut arguments)| arguments.next());
        let is_between_sections = object.is_some_and(|lock| self.released.contains(&lock));
        Some(Stop { thread, site: run.site(thread), is_between_sections })
    }

    /// Takes the run to its end, and interrupts no thread on the way.
    fn finish(mut self, lab: &mut Lab<'_>) -> Played {
        while let Some(next) = self.walk.choose(&mut natural()) {
            self.make(lab, next);
            if self.walk.run.is_awake(next.thread) {
                self.take_turn(lab, Turn { thread: next.thread, moves: u64::MAX });
            }
        }
        Played { run: self.walk.run, turns: self.turns, stops: self.stops }
    }
}

impl Played {
    fn size(&self) -> (usize, usize) {
        (self.stops.len(), self.turns.len())
    }

    fn cause(&self, failure: Failure) -> Option<Cause> {
        let (program, stops) = (self.run.program(), &self.stops);
        let Some(Ending::Violation(violation)) = self.run.ending() else { return None };
        let is_before_wait =
            |stop: &Stop| program.library_call(stop.site).is_some_and(|own| own.contains("wait"));
        let pattern = match failure.kind {
            ViolationKind::Deadlock
                if violation.detail.contains("in a cycle")
                    && !violation.detail.contains("for thread") =>
            {
                Pattern::LockCycle
            }
            ViolationKind::Deadlock if stops.iter().any(is_before_wait) => Pattern::LostWakeUp,
            _ if stops.iter().any(|stop| stop.is_between_sections) => Pattern::SplitSection,
            ViolationKind::UseAfterFree | ViolationKind::UseAfterReturn => Pattern::Order,
            _ if stops.is_empty() => Pattern::Order,
            _ => Pattern::Interleaving,
        };
        let interruptions = stops.iter().map(|&Stop { thread, site, .. }| Interruption {
            thread: thread.0,
            before: program.source_frame(site),
            call: program.library_call(site),
        });
        (stops.len() <= MAX_INTERRUPTIONS)
            .then(|| Cause { pattern, interruptions: interruptions.collect() })
    }
}

//! Takes out of a schedule all that its run does not need.
//!
//! A schedule is a list of turns. A turn is *interrupted* if its thread could have gone on. We let
//! threads go on, or start later, for as long as the run stays what is wanted. Each interruption that
//! is left has then had its control: a run without it, which was not.

use forebode_engine::program::Site;
use forebode_engine::schedule::Recorded;
use forebode_engine::{Environment, Move, Position, ThreadId};
use forebode_search::{Lab, Purpose, Run, Walk, natural};

use crate::evidence::Record;

/// How many of the last interruptions of a run are tried without all the others.
const LAST_STOPS: usize = 6;

/// A thread goes on until it has to wait, or has come to a position. Unlike a count of its moves, that
/// stays the same when it finds a lock free that was taken.
#[derive(Clone, Copy)]
struct Turn {
    thread: ThreadId,
    until: Option<Position>,
}

/// Where a thread was when its turn was interrupted.
pub(super) struct Stop {
    pub thread: ThreadId,
    pub site: Site,
    /// It is about to take again the lock that it has just released.
    pub is_between_sections: bool,
}

/// A finished run, with the turns that it really had.
pub(super) struct Played {
    pub run: Run,
    turns: Vec<Turn>,
    pub stops: Vec<Stop>,
}

/// The shortest run that was found, and whether the allowance let all changes be tried. `None` if the
/// record's own run is not wanted.
pub(super) fn shrink(
    lab: &mut Lab<'_>,
    record: &Record,
    is_wanted: impl Fn(&Run) -> bool,
) -> Option<(Played, bool)> {
    let mut player = Player::new(lab, record);
    let mut same = Recorded::new(&record.decisions.schedule, natural());
    while let Some(next) = player.walk.choose(&mut same) {
        player.make(lab, next);
    }
    let mut best = Some(player.finish(lab, &[])).filter(|own| is_wanted(&own.run))?;
    let allowance = lab.bounds().allowance(Purpose::Tracing);
    // Most runs need only their last interruptions. Leaving out the others can change how many steps a
    // thread has made by then, so those are first tried by their sites alone.
    let last_stops = |count| {
        Vec::from_iter(best.stops.iter().rev().take(count).map(|own| (own.thread, own.site)))
    };
    let mut tries = (1..=LAST_STOPS.min(best.stops.len()))
        .map(|count| Player::new(lab, record).finish(lab, &last_stops(count)));
    if let Some(better) = tries.find(|own| own.size() < best.size() && is_wanted(&own.run)) {
        best = better;
    }
    let mut width = best.turns.len();
    while width > 0 {
        let (size, mut start) = (best.size(), 0);
        tracing::debug!(?size, width, cost = lab.notes.cost, allowance, "shrinking");
        while start < best.turns.len() {
            if lab.has_passed(allowance) {
                return Some((best, false));
            }
            let part = start..(start + width).min(best.turns.len());
            let mut tries = [postponed, prolonged]
                .into_iter()
                .map(|change| play(lab, record, &change(&best.turns, part.clone())));
            match tries.find(|own| own.size() < best.size() && is_wanted(&own.run)) {
                Some(better) => best = better,
                None => start += width,
            }
        }
        width = if width == 1 && best.size() < size { 1 } else { width / 2 };
    }
    Some((best, true))
}

/// The turns in `part` last until their threads have to wait.
fn prolonged(turns: &[Turn], part: std::ops::Range<usize>) -> Vec<Turn> {
    let mut turns = turns.to_vec();
    turns[part].iter_mut().for_each(|turn| turn.until = None);
    turns
}

/// The turns in `part` are put off until their threads' next ones.
fn postponed(turns: &[Turn], part: std::ops::Range<usize>) -> Vec<Turn> {
    [&turns[..part.start], &turns[part.end..]].concat()
}

fn play(lab: &mut Lab<'_>, record: &Record, turns: &[Turn]) -> Played {
    let mut player = Player::new(lab, record);
    for &turn in turns {
        player.take_turn(lab, turn);
    }
    player.finish(lab, &[])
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

    fn take_turn(&mut self, lab: &mut Lab<'_>, Turn { thread, until }: Turn) {
        for made in 0u64.. {
            self.walk.end_if_hopeless();
            let run = &self.walk.run;
            let is_over = made > 0
                && match until {
                    Some(until) => run.position(thread) >= until,
                    // A thread that sleeps has given up its turn.
                    None => !run.is_awake(thread),
                };
            match self.walk.choose_among(&mut natural(), |own| own == thread) {
                Some(next) if !is_over => self.make(lab, next),
                _ => break,
            }
        }
    }

    fn make(&mut self, lab: &mut Lab<'_>, next: Move) {
        let last = self.turns.last().map(|turn| turn.thread);
        if last != Some(next.thread) {
            self.stops.extend(last.and_then(|thread| self.stop_of(thread)));
        }
        let held = |run: &Run| {
            Vec::from_iter(run.environment.locks_held(next.thread).iter().map(|own| own.address))
        };
        self.released = held(&self.walk.run);
        self.walk.make(lab, next);
        self.turns.pop_if(|turn| turn.thread == next.thread);
        self.turns
            .push(Turn { thread: next.thread, until: Some(self.walk.run.position(next.thread)) });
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

    /// Takes the run to its end, and interrupts a thread only as it comes to one of its `breaks`.
    fn finish(mut self, lab: &mut Lab<'_>, breaks: &[(ThreadId, Site)]) -> Played {
        // The thread whose turn it is, and whether it has come to a break.
        let mut last: Option<(ThreadId, bool)> = None;
        loop {
            self.walk.end_if_hopeless();
            let preferred = last.and_then(|(thread, is_over)| {
                // A thread that sleeps has given up its turn.
                (is_over || self.walk.run.is_awake(thread)).then_some(())?;
                self.walk.choose_among(&mut natural(), |own| (own == thread) != is_over)
            });
            let Some(next) = preferred.or_else(|| self.walk.choose(&mut natural())) else { break };
            let before = self.walk.run.site(next.thread);
            self.make(lab, next);
            let is_there = |&(thread, site): &(ThreadId, Site)| {
                thread == next.thread
                    && site != before
                    && self.walk.can_move(thread)
                    && self.walk.run.site(thread) == site
            };
            last = Some((next.thread, breaks.iter().any(is_there)));
        }
        Played { run: self.walk.run, turns: self.turns, stops: self.stops }
    }
}

impl Played {
    fn size(&self) -> (usize, usize) {
        (self.stops.len(), self.turns.len())
    }
}

//! Finds the round of a reader and the round of a writer that must meet for something new to happen.
//!
//! Two threads of a thousand rounds have a million forks, and the harm may need one value in one round.
//! So one run notes each value that is written and, for each read, which values would turn a branch or
//! fail a check. That takes time in proportion to the rounds, and not to their pairs.

use std::collections::{BTreeMap, BTreeSet};

use forebode_engine::program::Op;
use forebode_engine::schedule::{Random, Scheduler};
use forebode_engine::symbolic::{Reason, Reliance, Test};
use forebode_engine::trace::Decisions;
use forebode_engine::{Access, Actor, ThreadId};
use forebode_search::{Lab, Pace, RaceKey, Run, Spot, Walk};
use rand::RngExt;
use rustc_hash::FxHashSet;

const MAX_MEETINGS: usize = 3;
/// A branch that goes another way in one of so many rounds anyway needs no help.
const RARE: u64 = 8;

/// An address and a size.
type Word = (u64, u64);

#[derive(Default)]
struct Rounds {
    /// For each word, the first write of each value by each thread.
    written: BTreeMap<Word, BTreeMap<(u64, ThreadId), Actor>>,
    /// Each once, with the first read that had it.
    reliances: Vec<(Access, Reliance)>,
    known: FxHashSet<(Word, ThreadId, u64)>,
    /// After how many reads each was made.
    tests: BTreeMap<Test, u64>,
}

/// A run, and reads in it that would go a new way with the value of some write, each with that write.
pub(super) fn telling_meetings(
    lab: &mut Lab<'_>,
    races: &[RaceKey],
    allowance: u64,
) -> (Decisions, Vec<[Actor; 2]>) {
    let (start, mut rounds) = (lab.copy(&lab.scenario.start), Rounds::default());
    let mut walk = Walk::at(Pace::EveryEvent, lab, start);
    // So each thread has the others beside it all along.
    let (mut abreast, mut spent) = (Random::new(lab.rng.random(), 2), 0);
    walk.is_brisk = true;
    while spent < allowance
        && !walk.has_come_to_rest()
        && let Some(next) = walk.choose(&mut abreast)
    {
        let access = racing_access(lab, &walk.run, races, next.thread);
        if let Some(read) = access.filter(|own| !own.kind.writes()) {
            rounds.add_read(read, walk.run.reliance_on(read, &mut spent));
        }
        abreast.moved(next.thread, &walk.make(lab, next));
        if let Some(write) = access.filter(|own| own.kind.writes()) {
            rounds.add_write(write, &walk.run);
        }
    }
    walk.conclude(lab);
    let mut searched = 0;
    let meetings = rounds.meetings(&mut searched, allowance);
    lab.notes.cost += spent + searched;
    (walk.run.decisions(), meetings)
}

/// The thread's next access, if it is of one word and may be a side of one of the races.
fn racing_access(
    lab: &mut Lab<'_>,
    run: &Run,
    races: &[RaceKey],
    thread: ThreadId,
) -> Option<Access> {
    let is_of_word =
        matches!(run.next_op(thread), Op::Load { .. } | Op::Store { .. } | Op::Atomic(_));
    (is_of_word && lab.watched.contains(run.site(thread))).then_some(())?;
    let access = lab.next_accesses(run, thread).into_iter().next().filter(|own| own.size <= 8)?;
    let side = (Spot::of(run.program(), access.actor.site), access.kind);
    let origin = run.object_of(access)?.origin;
    races.iter().any(|race| race.origin == origin && race.sides.contains(&side)).then_some(access)
}

impl Rounds {
    fn add_read(&mut self, read: Access, reliance: Option<Reliance>) {
        let Some(reliance) = reliance else { return };
        reliance.tests.iter().for_each(|&test| *self.tests.entry(test).or_default() += 1);
        if self.known.insert(((read.address, read.size), read.actor.thread, reliance.key)) {
            self.reliances.push((read, reliance));
        }
    }

    /// The `run` has just made it.
    fn add_write(&mut self, write: Access, run: &Run) {
        if let Some(value) = run.memory().load(write.address, write.size as u8) {
            let values = self.written.entry((write.address, write.size)).or_default();
            values.entry((value, write.actor.thread)).or_insert(write.actor);
        }
    }

    /// One for each test that seldom or never went another way, and those of the rarest tests first.
    fn meetings(&self, work: &mut u64, allowance: u64) -> Vec<[Actor; 2]> {
        let is_steady = |&(&(site, _), &count): &(&Test, &u64)| {
            let at_site = self.tests.iter().filter(|own| own.0.0 == site).map(|own| own.1);
            (at_site.sum::<u64>() - count) * RARE < count
        };
        let is_check = |own: &(&Test, _)| own.0.1 == Reason::Safety;
        let open = self.tests.iter().filter(|own| is_check(own) || is_steady(own));
        let mut open = BTreeSet::from_iter(open.map(|own| *own.0));
        let mut reliances = Vec::from_iter(&self.reliances);
        reliances.sort_by_cached_key(|own| own.1.tests.iter().map(|test| self.tests[test]).min());

        let mut meetings = Vec::new();
        // Most tests are of a limit, so all get the two extreme values before any gets the rest.
        let turns =
            [true, false].into_iter().flat_map(|ends| reliances.iter().map(move |own| (ends, own)));
        for (takes_ends, (read, reliance)) in turns {
            let writes = self.written.get(&(read.address, read.size)).into_iter().flatten();
            let mut writes = writes.filter(|own| own.0.1 != read.actor.thread);
            let ends = [writes.next(), writes.next_back()].into_iter().flatten();
            for (&(value, _), &write) in
                ends.filter(|_| takes_ends).chain(writes.take_while(|_| !takes_ends))
            {
                if *work >= allowance || meetings.len() == MAX_MEETINGS {
                    return meetings;
                } else if !reliance.tests.iter().any(|test| open.contains(test)) {
                    break;
                } else if reliance.broken_by(value, work).is_some_and(|test| open.remove(&test)) {
                    meetings.push([read.actor, write]);
                }
            }
        }
        meetings
    }
}

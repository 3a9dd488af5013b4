//! Finds the round of a reader and the round of a writer that must meet for something new to happen.
//!
//! Two threads of a thousand rounds have a million forks, and the harm may need one value in one round.
//! So one run notes each value that is written and, for each read, which values would turn a branch or
//! fail a check. That takes time in proportion to the rounds, and not to their pairs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use forebode_engine::program::{Op, Site};
use forebode_engine::schedule::{Random, Scheduler};
use forebode_engine::symbolic::{Labels, Reason, Reliance, Test};
use forebode_engine::trace::Decisions;
use forebode_engine::{Access, Actor, ThreadId};
use forebode_search::{Lab, Pace, RaceKey, Run, Spot, Walk};
use rand::RngExt;
use rustc_hash::FxHashSet;

const MAX_MEETINGS: usize = 3;
/// A branch that goes another way in one of so many rounds anyway needs no help.
const RARE: u64 = 8;
/// A symbolic run is slow even where it has no terms, so this fraction of its work counts too.
const EFFORT_SHARE: u64 = 4;

/// An address and a size.
type Word = (u64, u64);

/// For each word, each thread's first write of each value or over it. A read that meets that write gets
/// the value in one order.
type Written = BTreeMap<Word, BTreeMap<(u64, ThreadId), Actor>>;

/// A run, and the meetings that it suggests.
pub(super) struct Telling {
    pub decisions: Arc<Decisions>,
    /// How many it has, with every racing access as an event.
    pub moves: u64,
    /// Reads that would go a new way with the value of some write, each with that write.
    pub meetings: Vec<[Actor; 2]>,
}

/// Following the values may cost the `allowance`, and so may comparing them.
pub(super) fn telling_meetings(lab: &mut Lab<'_>, races: &[RaceKey], allowance: u64) -> Telling {
    let (mut start, mut written) = (lab.copy(&lab.scenario.start), Written::new());
    let mut labels = Labels::of(&mut start);
    let mut walk = Walk::at(Pace::EveryEvent, lab, start);
    // So each thread has the others beside it all along.
    let (mut abreast, mut spent) = (Random::new(lab.rng.random(), 2), 0);
    walk.is_brisk = true;
    while spent < allowance
        && let Some(next) = walk.choose(&mut abreast)
    {
        let access = racing_access(lab, &walk.run, races, next.thread);
        access.filter(|own| !own.kind.writes()).and_then(|read| labels.add(&mut walk.run, read));
        let write = access.filter(|own| own.kind.writes());
        let value =
            |run: &Run| write.and_then(|own| run.memory().load(own.address, own.size as u8));
        // With no choice, since a read that misses the newest value would miss its label too.
        let (old, progress) = (value(&walk.run), walk.make(lab, next.thread.into()));
        abreast.moved(next.thread, &progress);
        spent += labels.take_in(&mut walk.run) + progress.effort / EFFORT_SHARE;
        if let Some(Access { actor, address, size, .. }) = write {
            let values = written.entry((address, size)).or_default();
            for value in old.into_iter().chain(value(&walk.run)) {
                values.entry((value, actor.thread)).or_insert(actor);
            }
        }
    }
    walk.conclude(lab);
    let mut compared = 0;
    let meetings = meetings(&labels, &written, &mut compared, allowance);
    tracing::debug!(spent, compared, meetings = meetings.len(), "followed the values");
    lab.notes.cost += spent + compared;
    Telling { decisions: Arc::new(walk.run.decisions()), moves: walk.moves(), meetings }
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

/// The tests that seldom or never went another way, from how often each was made.
fn steady_tests(counts: &BTreeMap<Test, u64>) -> BTreeSet<Test> {
    let mut at_site = BTreeMap::<Site, u64>::new();
    counts.iter().for_each(|(test, count)| *at_site.entry(test.0).or_default() += count);
    let is_steady = |&(&(site, reason), &count): &(&Test, &u64)| {
        reason == Reason::Safety || (at_site[&site] - count) * RARE < count
    };
    counts.iter().filter(is_steady).map(|own| *own.0).collect()
}

/// At most one for each steady test, and those of the rarest tests first.
fn meetings(labels: &Labels, written: &Written, work: &mut u64, allowance: u64) -> Vec<[Actor; 2]> {
    let (mut counts, mut known) = (BTreeMap::<Test, u64>::new(), FxHashSet::default());
    let mut reliances = Vec::from_iter(labels.reliances().filter(|own| {
        own.tests.iter().for_each(|&test| *counts.entry(test).or_default() += 1);
        known.insert((own.read.address, own.read.actor.thread, own.key()))
    }));
    reliances.sort_by_cached_key(|own| own.tests.iter().map(|test| counts[test]).min());
    let (mut open, mut meetings) = (steady_tests(&counts), Vec::new());

    // Most tests are of a limit, so all get the two extreme values before any gets the rest.
    let turns =
        [true, false].into_iter().flat_map(|ends| reliances.iter().map(move |own| (ends, own)));
    for (takes_ends, reliance @ Reliance { read, tests, .. }) in turns {
        let writes = written.get(&(read.address, read.size)).into_iter().flatten();
        let mut writes = writes.filter(|own| own.0.1 != read.actor.thread);
        let ends = [writes.next(), writes.next_back()].into_iter().flatten();
        for (&(value, _), &write) in
            ends.filter(|_| takes_ends).chain(writes.take_while(|_| !takes_ends))
        {
            if *work >= allowance || meetings.len() == MAX_MEETINGS {
                return meetings;
            } else if !tests.iter().any(|test| open.contains(test)) {
                break;
            } else if reliance.broken_by(value, work).is_some_and(|test| open.remove(&test)) {
                meetings.push([read.actor, write]);
            }
        }
    }
    meetings
}

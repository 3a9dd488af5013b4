//! Finds the rounds of a run, and tells which are alike.
//!
//! A round begins when the only thread that can move wakes or starts another. Of the places at which
//! that happens again and again, the oldest thread's first is taken to start the program's rounds.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use forebode_engine::schedule::Scheduler;
use forebode_engine::{Ending, Move, Pause, ThreadId, fingerprint_of};

use super::sequel::FORGETTING_ROUNDS;
use super::turns::Turns;
use super::{Curtain, MAX_ROUND, Scene, Scenes, Sequels};
use crate::contact::contact;
use crate::run::{Name, Place};
use crate::usage::Usage;
use crate::{Lab, Pace, Run, Walk};

/// A run that has more moves is not searched for rounds.
const MAX_MOVES: u64 = 100_000;
/// Fewer rounds than this are as well tried together.
const MIN_ROUNDS: usize = 3;
const MAX_SCENES: usize = 32;

/// One move.
struct Entry {
    thread: ThreadId,
    name: Name,
    is_aside: bool,
    /// Where the thread was before it, if it woke another from there while all were at rest.
    opens_round: Option<Place>,
    /// Unless the thread has blocked or ended.
    leg: Option<Leg>,
}

/// The way of a thread from one event to its next, however often it was blocked on that.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Leg {
    places: [Place; 2],
    is_racing: bool,
    steps: u64,
    /// A fingerprint of what the first event has left in racing memory.
    values: u64,
    /// Whether it has found an atomic variable at zero. More of its value would tell all rounds of a
    /// counter apart.
    finds_flag_down: bool,
}

/// A run under [`Turns`], in which bystanders move first.
pub(super) struct Recording {
    entries: Vec<Entry>,
    /// The state at the start, before each entry that may open a round, and at the end.
    states: BTreeMap<usize, Run>,
    /// The last event that each thread has come to, and after how many steps.
    latest: BTreeMap<ThreadId, (Place, u64)>,
}

impl Recording {
    /// `None` if the run is too long. What its threads do is added to the `usage`.
    pub fn make(
        lab: &mut Lab<'_>,
        bystanders: &BTreeSet<Name>,
        usage: &mut Usage,
    ) -> Option<Recording> {
        (lab.bounds().run.moves <= MAX_MOVES).then_some(())?;
        let start = lab.copy(&lab.scenario.start);
        let states = BTreeMap::from([(0, start.clone())]);
        let mut recording = Recording { entries: Vec::new(), states, latest: BTreeMap::new() };
        let (mut walk, mut turns) = (Walk::at(Pace::EveryEvent, lab, start), Turns::default());
        while walk.moves() <= MAX_MOVES {
            let run = &walk.run;
            let is_aside = |thread| bystanders.contains(&run.thread_name(thread));
            let aside = run.enabled().find(|&own| is_aside(own) && run.is_awake(own));
            let first =
                aside.and_then(|own| walk.choose_among(&mut Turns::default(), |it| it == own));
            let Some(next) = first.or_else(|| walk.choose(&mut turns)) else { break };
            recording.add(lab, &mut walk, next, (bystanders, usage), &mut turns);
        }
        walk.conclude(lab);
        walk.run.ending()?;
        recording.states.insert(recording.entries.len(), walk.run);
        Some(recording)
    }

    fn add(
        &mut self,
        lab: &mut Lab<'_>,
        walk: &mut Walk<'_>,
        made: Move,
        (bystanders, usage): (&BTreeSet<Name>, &mut Usage),
        scheduler: &mut dyn Scheduler,
    ) {
        let (thread, run) = (made.thread, &walk.run);
        let cast = |run: &Run| {
            run.enabled().filter(|&own| !bystanders.contains(&run.thread_name(own))).count()
        };
        let (name, site) = (run.thread_name(thread), run.site(thread));
        let is_aside = bystanders.contains(&name);
        let may_open = !is_aside
            && cast(run) == 1
            && !run.is_in_call(thread)
            && run.next_call(thread).is_some();
        let before = (may_open || is_aside).then(|| lab.copy(run));
        let touched = (!bystanders.is_empty()).then(|| contact(lab, run, thread));
        touched.iter().for_each(|contact| usage.note(lab.watched, run, thread, contact));
        let accesses =
            if lab.watched.contains(site) { lab.next_accesses(run, thread) } else { Vec::new() };
        let atomic = run.next_atomic_access(thread).and_then(|_| run.next_accesses(thread).pop());
        let finds_flag_down =
            atomic.is_some_and(|own| value_at(run, own.address, own.size) == Some(0));

        let progress = walk.make(lab, made);
        scheduler.moved(thread, &progress);
        let run = &walk.run;
        if let Some((before, contact)) = before.as_ref().zip(touched.as_ref()) {
            usage.note_effect(name, contact, [before, run]);
        }
        let before = before.filter(|_| may_open && cast(run) > 1);
        let values =
            Vec::from_iter(accesses.iter().map(|own| value_at(run, own.address, own.size)));
        let leg = (progress.pause == Pause::BeforeAction).then(|| {
            let (to, steps) = (Place::of(run, thread), run.position(thread).step);
            let (from, earlier) = self.latest.insert(thread, (to, steps)).unwrap_or((to, 0));
            let (is_racing, values) = (!values.is_empty(), fingerprint_of(values));
            Leg { places: [from, to], is_racing, steps: steps - earlier, values, finds_flag_down }
        });
        let opens_round = before.as_ref().map(|before| Place::of(before, thread));
        self.entries.push(Entry { thread, name, is_aside, opens_round, leg });
        self.states.extend(before.map(|before| (self.entries.len() - 1, before)));
    }

    pub fn into_scenes(self, lab: &Lab<'_>, bystanders: Arc<BTreeSet<Name>>) -> Scenes {
        let end = &self.states[&self.entries.len()];
        // The second state is the one whose sequel the recording knows.
        let scene = |[start, later]: [usize; 2], curtain, bystanders_wait| Scene {
            start: self.states[&start].clone(),
            sequels: Sequels::knowing(lab, &self.states[&later], end),
            bystanders: bystanders.clone(),
            bystanders_wait,
            curtain,
        };
        let Some((thread, place, starts)) = self.openings() else {
            let is_of_use = !bystanders.is_empty() && self.is_short(0..self.entries.len());
            let all = [false, true]
                .map(|bystanders_wait| scene([0, self.entries.len()], None, bystanders_wait));
            return if is_of_use {
                Scenes { all: all.into(), is_complete: true }
            } else {
                Scenes::default()
            };
        };
        let ends = starts.iter().copied().chain([self.entries.len()]);
        let rounds = [0].iter().chain(&starts).zip(ends).map(|(&start, end)| start..end);
        let rounds = Vec::from_iter(rounds.filter(|round| !round.is_empty()));
        let mut kinds = self.one_of_each_kind(&rounds);
        tracing::debug!(rounds = rounds.len(), ?kinds, "found rounds");
        let count = kinds.len();
        kinds.retain(|round| self.is_short(round.clone()));
        kinds.truncate(MAX_SCENES);
        let is_arrival =
            |own: &&Entry| own.name == thread && own.leg.is_some_and(|leg| leg.places[1] == place);
        let curtain = |round: &Range<usize>| {
            let arrivals = self.entries[round.clone()].iter().filter(is_arrival).count();
            // The run may have failed in its last round, which other schedules get through.
            let is_last = round.end == self.entries.len();
            Curtain { thread, place, arrivals: (arrivals as u32 + u32::from(is_last)).max(1) }
        };
        let later = |round: &Range<usize>| {
            let mut onward = starts.iter().copied().filter(|&start| start >= round.end);
            onward.nth(FORGETTING_ROUNDS as usize).unwrap_or(self.entries.len())
        };
        let all = Vec::from_iter(
            kinds.iter().map(|own| scene([own.start, later(own)], Some(curtain(own)), false)),
        );
        Scenes { is_complete: all.len() == count, all }
    }

    /// The thread and the place that open the rounds, and the entries at which they do.
    fn openings(&self) -> Option<(Name, Place, Vec<usize>)> {
        let mut openings = BTreeMap::<(ThreadId, Place), Vec<usize>>::new();
        for (index, entry) in self.entries.iter().enumerate() {
            if let Some(place) = entry.opens_round {
                openings.entry((entry.thread, place)).or_default().push(index);
            }
        }
        let repeated = openings.into_iter().filter(|(_, starts)| starts.len() >= MIN_ROUNDS);
        let ((_, place), starts) =
            repeated.min_by_key(|((thread, _), starts)| (*thread, starts[0]))?;
        Some((self.entries[starts[0]].name, place, starts))
    }

    /// Rounds that have all the legs of the run between them. Those with a new path or flag come first, and
    /// among the rest the rarest. Setting up and tearing down count only for their racing accesses.
    fn one_of_each_kind(&self, rounds: &[Range<usize>]) -> Vec<Range<usize>> {
        let legs = |moves: Range<usize>| {
            self.entries[moves].iter().filter(|entry| !entry.is_aside).filter_map(|entry| entry.leg)
        };
        let middle = rounds[1].start..rounds[rounds.len() - 1].start;
        let usual = BTreeSet::from_iter(legs(middle).flat_map(|leg| leg.places));
        let counts = |leg: &Leg| leg.is_racing || leg.places.iter().all(|own| usual.contains(own));
        let mut kinds = BTreeMap::<BTreeSet<Leg>, (usize, Range<usize>)>::new();
        for round in rounds[1..].iter().chain(&rounds[..1]) {
            let kind = legs(round.clone()).filter(counts).collect();
            kinds.entry(kind).or_insert((0, round.clone())).0 += 1;
        }
        let mut kinds = Vec::from_iter(kinds);
        kinds.sort_by_key(|(_, (count, round))| (Reverse(*count), round.start == 0, round.start));
        let (mut known, mut paths, mut chosen) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
        for (kind, (count, round)) in kinds {
            let before = (known.len(), paths.len());
            paths.extend(kind.iter().map(|leg| (leg.places, leg.finds_flag_down)));
            known.extend(kind);
            chosen.extend((known.len() > before.0).then_some((
                paths.len() == before.1,
                count,
                round,
            )));
        }
        chosen.sort_by_key(|&(is_old_path, count, _)| (is_old_path, count));
        // A round that was cut short has only some of its legs, which may all be usual ones.
        let ending = self.states[&self.entries.len()].ending();
        let failing = rounds.last().filter(|_| matches!(ending, Some(Ending::Violation(_))));
        let others = chosen.into_iter().map(|own| own.2).filter(|own| Some(own) != failing);
        failing.cloned().into_iter().chain(others).collect()
    }

    fn is_short(&self, moves: Range<usize>) -> bool {
        self.entries[moves].iter().filter(|entry| !entry.is_aside).count() <= MAX_ROUND
    }
}

/// All pointers count as one value, since each round may have blocks of its own.
fn value_at(run: &Run, address: u64, size: u64) -> Option<u64> {
    let value = run.memory().load(address, size.min(8) as u8)?;
    Some(if run.memory().object_at(value).is_some() { u64::MAX } else { value })
}

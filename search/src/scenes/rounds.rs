//! Finds the rounds of a run, and tells which are alike.
//!
//! A round begins when the only thread that can move wakes or starts another. Of the places at which
//! that happens again and again, the oldest thread's first is taken to start the program's rounds.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use forebode_engine::schedule::Scheduler;
use forebode_engine::{Move, Pause, ThreadId, fingerprint_of};

use super::turns::Turns;
use super::{Curtain, Scene, Scenes};
use crate::contact::contact;
use crate::states::{Habits, Name};
use crate::survey::Place;
use crate::{Lab, Pace, Run, Walk};

/// A run that has more moves is not searched for rounds.
const MAX_MOVES: u64 = 100_000;
/// A round with more moves has too many schedules.
const MAX_ROUND: usize = 400;
/// Fewer rounds than this are as well tried together.
const MIN_ROUNDS: usize = 3;
const MAX_SCENES: usize = 32;

/// One move.
struct Entry {
    made: Move,
    name: Name,
    /// Where the thread was before it, if it woke another from there while all were at rest.
    opens_round: Option<Place>,
    /// Where the thread came to, unless it blocked.
    arrival: Option<Place>,
    /// Fingerprints of its path, and of the values that it left in racing memory and its length.
    /// A bystander's move has none.
    looks: Option<[u64; 2]>,
}

/// A run under [`Turns`], in which bystanders move first.
pub(super) struct Recording {
    entries: Vec<Entry>,
    /// The state before each entry that may open a round.
    states: BTreeMap<usize, Run>,
}

impl Recording {
    /// `None` if the run is too long. What its threads do is added to the `habits`.
    pub fn make(
        lab: &mut Lab<'_>,
        bystanders: &BTreeSet<Name>,
        habits: &mut Habits,
    ) -> Option<Recording> {
        (lab.bounds().run.moves <= MAX_MOVES).then_some(())?;
        let start = lab.copy(&lab.scenario.start);
        let states = BTreeMap::from([(0, start.clone())]);
        let mut recording = Recording { entries: Vec::new(), states };
        let (mut walk, mut turns) = (Walk::at(Pace::EveryEvent, lab, start), Turns::default());
        while walk.moves() <= MAX_MOVES {
            let run = &walk.run;
            let is_aside = |thread| bystanders.contains(&run.thread_name(thread));
            let aside = run.enabled().find(|&own| is_aside(own) && run.is_awake(own));
            let first =
                aside.and_then(|own| walk.choose_among(&mut Turns::default(), |it| it == own));
            let Some(next) = first.or_else(|| walk.choose(&mut turns)) else { break };
            recording.add(lab, &mut walk, next, (bystanders, habits), &mut turns);
        }
        walk.conclude(lab);
        walk.run.ending().is_some().then_some(recording)
    }

    fn add(
        &mut self,
        lab: &mut Lab<'_>,
        walk: &mut Walk<'_>,
        made: Move,
        (bystanders, habits): (&BTreeSet<Name>, &mut Habits),
        scheduler: &mut dyn Scheduler,
    ) {
        let (thread, run) = (made.thread, &walk.run);
        let cast = |run: &Run| {
            run.enabled().filter(|&own| !bystanders.contains(&run.thread_name(own))).count()
        };
        let (name, site, step) =
            (run.thread_name(thread), run.site(thread), run.position(thread).step);
        let is_aside = bystanders.contains(&name);
        let may_open = !is_aside
            && cast(run) == 1
            && !run.is_in_call(thread)
            && run.next_call(thread).is_some();
        let before = (may_open || is_aside).then(|| lab.copy(run));
        let touched = (!bystanders.is_empty()).then(|| contact(lab, run, thread));
        touched.iter().for_each(|contact| habits.note(lab, run, thread, contact));
        let accesses =
            if lab.watched.contains(site) { lab.next_accesses(run, thread) } else { Vec::new() };

        let progress = walk.make(lab, made);
        scheduler.moved(thread, &progress);
        let run = &walk.run;
        if let Some((before, contact)) = before.as_ref().zip(touched.as_ref()) {
            habits.note_effect(name, contact, [before, run]);
        }
        let before = before.filter(|_| may_open && cast(run) > 1);
        let values =
            Vec::from_iter(accesses.iter().map(|own| value_at(run, own.address, own.size)));
        let length = run.position(thread).step - step;
        let goes_on = matches!(progress.pause, Pause::BeforeAction);
        self.entries.push(Entry {
            made,
            name,
            opens_round: before.as_ref().map(|before| Place::of(before, thread)),
            arrival: goes_on.then(|| Place::of(run, thread)),
            looks: (!is_aside).then(|| [fingerprint_of(site), fingerprint_of((values, length))]),
        });
        self.states.extend(before.map(|before| (self.entries.len() - 1, before)));
    }

    pub fn into_scenes(self, bystanders: Arc<BTreeSet<Name>>) -> Scenes {
        let scene = |start: usize, curtain, bystanders_wait| Scene {
            start: self.states[&start].clone(),
            bystanders: bystanders.clone(),
            bystanders_wait,
            curtain,
        };
        let Some((thread, place, starts)) = self.openings() else {
            let is_of_use = !bystanders.is_empty() && self.is_short(0..self.entries.len());
            let all = [false, true].map(|bystanders_wait| scene(0, None, bystanders_wait));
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
        let count = kinds.len();
        kinds.retain(|round| self.is_short(round.clone()));
        kinds.truncate(MAX_SCENES);
        let is_arrival = |own: &&Entry| own.name == thread && own.arrival == Some(place);
        let curtain = |round: &Range<usize>| {
            // The run may have failed in its last round, which other schedules get through.
            let is_last = round.end == self.entries.len();
            let model = if is_last { &rounds[rounds.len() - 2] } else { round };
            let arrivals = self.entries[model.clone()].iter().filter(is_arrival).count();
            Curtain { thread, place, arrivals: (arrivals as u32).max(1) }
        };
        let all =
            Vec::from_iter(kinds.iter().map(|own| scene(own.start, Some(curtain(own)), false)));
        Scenes { is_complete: all.len() == count, all }
    }

    /// The thread and the place that open the rounds, and the entries at which they do.
    fn openings(&self) -> Option<(Name, Place, Vec<usize>)> {
        let mut openings = BTreeMap::<(ThreadId, Place), Vec<usize>>::new();
        for (index, entry) in self.entries.iter().enumerate() {
            if let Some(place) = entry.opens_round {
                openings.entry((entry.made.thread, place)).or_default().push(index);
            }
        }
        let repeated = openings.into_iter().filter(|(_, starts)| starts.len() >= MIN_ROUNDS);
        let ((_, place), starts) =
            repeated.min_by_key(|((thread, _), starts)| (*thread, starts[0]))?;
        Some((self.entries[starts[0]].name, place, starts))
    }

    /// Rounds that take a path of their own come first, and among the rest the rarest.
    fn one_of_each_kind(&self, rounds: &[Range<usize>]) -> Vec<Range<usize>> {
        let mut kinds = BTreeMap::<[u64; 2], (usize, Range<usize>)>::new();
        for round in rounds {
            let looks = self.entries[round.clone()].iter().filter_map(|entry| entry.looks);
            let kind =
                looks.fold([0; 2], |sum, own| [0, 1].map(|at| fingerprint_of((sum[at], own[at]))));
            kinds.entry(kind).or_insert((0, round.clone())).0 += 1;
        }
        let mut kinds = Vec::from_iter(kinds);
        kinds.sort_by_key(|(_, (count, round))| (*count, round.start));
        let mut paths = BTreeSet::new();
        kinds.sort_by_cached_key(|([path, _], _)| !paths.insert(*path));
        kinds.into_iter().map(|(_, (_, round))| round).collect()
    }

    fn is_short(&self, moves: Range<usize>) -> bool {
        self.entries[moves].iter().filter(|entry| entry.looks.is_some()).count() <= MAX_ROUND
    }
}

/// All pointers count as one value, since each round may have blocks of its own.
fn value_at(run: &Run, address: u64, size: u64) -> Option<u64> {
    let value = run.memory().load(address, size.min(8) as u8)?;
    Some(if run.memory().object_at(value).is_some() { u64::MAX } else { value })
}

//! What becomes of a run after a scene.

use std::sync::Arc;

use forebode_engine::{Lapse, Output, Pause, ThreadId, fingerprint_of};
use rustc_hash::FxHashMap;

use super::turns::Turns;
use super::{Curtain, MAX_ROUND};
use crate::{Lab, Outcome, Pace, Run, Walk, state_key};

/// How many moves the other threads get to come to rest.
const MAX_SETTLING_MOVES: usize = 64;

/// So many more rounds are played before states are compared, since what one round has left behind is
/// mostly overwritten in the next.
pub(super) const FORGETTING_ROUNDS: u32 = 2;

/// How a run ends, and its lapses.
pub(crate) type Sequel = (Outcome, Arc<[Lapse]>);

/// The rest of the run from each state in which a scene has ended.
#[derive(Clone, Default)]
pub(crate) struct Sequels {
    /// By the state at the curtain, with its output.
    ends: FxHashMap<u64, Sequel>,
    /// By the state some rounds later. Those that differ only in what they have printed share one.
    rests: FxHashMap<u64, Sequel>,
}

impl Sequels {
    /// Knows the rest from one state, from which a run has come to this `end`.
    pub(super) fn knowing(lab: &Lab<'_>, state: &Run, end: &Run) -> Sequels {
        let rests = FxHashMap::from_iter([(state.fingerprint(), sequel(lab, state.output(), end))]);
        Sequels { rests, ..Sequels::default() }
    }

    /// `opener` has come to the `curtain`. A finished outcome can be compared only with others from here.
    pub fn of(
        &mut self,
        lab: &mut Lab<'_>,
        run: &Run,
        (opener, curtain): (ThreadId, &Curtain),
    ) -> Sequel {
        let run = lab.copy(run);
        let mut walk = Walk::at(Pace::EveryEvent, lab, run);
        settle(lab, &mut walk, opener);
        let end = self.ends.entry(state_key(&walk.run)).or_insert_with(|| {
            play_rounds(lab, &mut walk, curtain);
            settle(lab, &mut walk, opener);
            let (printed, mut walk) = (walk.run.output().clone(), Walk::new(lab, walk.run));
            let mut finish = |walk: &mut Walk<'_>| {
                walk.finish(lab, &mut Turns::default());
                sequel(lab, &printed, &walk.run)
            };
            let (outcome, lapses) = match walk.run.ending() {
                Some(_) => finish(&mut walk),
                None => self
                    .rests
                    .entry(walk.run.fingerprint())
                    .or_insert_with(|| finish(&mut walk))
                    .clone(),
            };
            let whole = |rest| Outcome::Finished(fingerprint_of((printed.digest(), rest)));
            (if let Outcome::Finished(rest) = outcome { whole(rest) } else { outcome }, lapses)
        });
        end.clone()
    }
}

fn settle(lab: &mut Lab<'_>, walk: &mut Walk<'_>, opener: ThreadId) {
    let mut turns = Turns::default();
    for _ in 0..MAX_SETTLING_MOVES {
        let awake = Vec::from_iter(walk.run.enabled().filter(|&own| walk.run.is_awake(own)));
        let is_restless = |thread| thread != opener && awake.contains(&thread);
        let Some(next) = walk.choose_among(&mut turns, is_restless) else { break };
        walk.make(lab, next);
    }
}

fn play_rounds(lab: &mut Lab<'_>, walk: &mut Walk<'_>, curtain: &Curtain) {
    let (mut turns, mut arrivals) = (Turns::default(), FORGETTING_ROUNDS * curtain.arrivals);
    let max_moves = walk.moves() + u64::from(FORGETTING_ROUNDS) * MAX_ROUND as u64;
    while arrivals > 0
        && walk.moves() < max_moves
        && let Some(next) = walk.choose(&mut turns)
    {
        let has_paused = walk.make(lab, next).pause == Pause::BeforeAction;
        arrivals -= u32::from(has_paused && curtain.is_arrival(&walk.run, next.thread));
    }
}

fn sequel(lab: &Lab<'_>, printed: &Output, end: &Run) -> Sequel {
    let outcome = Outcome::after(printed, end, &lab.scenario.setup.ignored);
    (outcome, if outcome.is_finished() { end.lapses().collect() } else { Arc::default() })
}

//! What becomes of a run after a scene.

use std::sync::Arc;

use forebode_engine::{Lapse, Output, ThreadId, fingerprint_of};
use rustc_hash::FxHashMap;

use super::turns::Turns;
use crate::{Lab, Outcome, Run, Walk};

/// How many moves the other threads get to come to rest.
const MAX_SETTLING_MOVES: usize = 64;

/// How a run ends, and its lapses.
pub(crate) type Sequel = (Outcome, Arc<[Lapse]>);

/// The rest of the run from each state in which a scene has ended. States that differ only in what
/// they have printed share one.
#[derive(Clone, Default)]
pub(crate) struct Sequels(FxHashMap<u64, Sequel>);

impl Sequels {
    /// Knows the sequel of one state, from which a run has come to this `end`.
    pub(super) fn knowing(lab: &Lab<'_>, state: &Run, end: &Run) -> Sequels {
        Sequels(FxHashMap::from_iter([(state.fingerprint(), sequel(lab, state.output(), end))]))
    }

    /// `opener` is about to start the next round. A finished outcome can be compared only with others
    /// from here.
    pub fn of(&mut self, lab: &mut Lab<'_>, run: &Run, opener: ThreadId) -> Sequel {
        let run = lab.copy(run);
        let (mut walk, mut turns) = (Walk::new(lab, run), Turns::default());
        for _ in 0..MAX_SETTLING_MOVES {
            let awake = Vec::from_iter(walk.run.enabled().filter(|&own| walk.run.is_awake(own)));
            let is_restless = |thread| thread != opener && awake.contains(&thread);
            let Some(next) = walk.choose_among(&mut turns, is_restless) else { break };
            walk.make(lab, next);
        }
        let printed = walk.run.output().clone();
        let (outcome, lapses) = self.0.entry(walk.run.fingerprint()).or_insert_with(|| {
            walk.finish(lab, &mut Turns::default());
            sequel(lab, &printed, &walk.run)
        });
        let outcome = match *outcome {
            Outcome::Finished(rest) => Outcome::Finished(fingerprint_of((printed.digest(), rest))),
            other => other,
        };
        (outcome, lapses.clone())
    }
}

fn sequel(lab: &Lab<'_>, printed: &Output, end: &Run) -> Sequel {
    let outcome = Outcome::after(printed, end, &lab.scenario.setup.ignored);
    (outcome, if outcome.is_finished() { end.lapses().collect() } else { Arc::default() })
}

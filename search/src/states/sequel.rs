//! What becomes of a run after the scene that a graph covers.

use std::sync::Arc;

use forebode_engine::{Lapse, ThreadId, fingerprint_of};
use rustc_hash::FxHashMap;

use crate::{Lab, Outcome, Run, Walk, natural};

/// How many moves the other threads get to come to rest.
const MAX_SETTLING_MOVES: usize = 64;

/// How a run ends, and its lapses.
pub(super) type Sequel = (Outcome, Arc<[Lapse]>);

/// The natural run from each state in which a scene has ended. States that differ only in what they
/// have printed share one.
#[derive(Default)]
pub(super) struct Sequels(FxHashMap<u64, Sequel>);

impl Sequels {
    /// `opener` is about to start the next round. A finished outcome can be compared only with others
    /// from here.
    pub fn of(&mut self, lab: &mut Lab<'_>, run: &Run, opener: ThreadId) -> Sequel {
        let run = lab.copy(run);
        let mut walk = Walk::new(lab, run);
        for _ in 0..MAX_SETTLING_MOVES {
            let awake = Vec::from_iter(walk.run.enabled().filter(|&own| walk.run.is_awake(own)));
            let is_restless = |thread| thread != opener && awake.contains(&thread);
            let Some(next) = walk.choose_among(&mut natural(), is_restless) else { break };
            walk.make(lab, next);
        }
        let (state, printed) = (walk.run.fingerprint(), walk.run.output().clone());
        let (outcome, lapses) = self.0.entry(state).or_insert_with(|| {
            let outcome = walk.finish(lab, &mut natural());
            let lapses =
                if outcome.is_finished() { walk.run.lapses().collect() } else { Arc::default() };
            (Outcome::after(&printed, &walk.run, &lab.scenario.setup.ignored), lapses)
        });
        let outcome = match *outcome {
            Outcome::Finished(rest) => Outcome::Finished(fingerprint_of((printed.digest(), rest))),
            other => other,
        };
        (outcome, lapses.clone())
    }
}

//! The unordered pairs of a recorded run, gathered by where they are in the code.

use forebode_engine::ThreadId;
use rustc_hash::FxHashMap;

use super::order::{AfterRace, find_races};
use super::trace::EventId;
use super::{Observed, Relation};
use crate::SitePair;

/// A race that may exist.
#[derive(Clone, Debug)]
pub struct Candidate {
    /// Where its two accesses are in the code.
    pub pair: SitePair,
    /// In the order in which to try them: the first, the last, and then some between.
    pub instances: Vec<[EventId; 2]>,
}

#[derive(Default)]
struct Samples {
    count: u64,
    /// The instances whose numbers are powers of two, and then the latest.
    instances: Vec<[EventId; 2]>,
    last_steps: [(ThreadId, u64); 2],
}

impl Observed {
    /// The pairs that `relation` leaves unordered, including those that are plain races of this
    /// run.
    pub fn candidates(&self, relation: Relation) -> Vec<Candidate> {
        let mut found: FxHashMap<SitePair, Samples> = FxHashMap::default();
        find_races(&self.trace, relation, AfterRace::Order, |earlier, later| {
            let Some(pair) = self.site_pair([earlier, later]) else { return };
            let samples = found.entry(pair).or_default();
            // A long access meets the same one in word after word.
            let steps = [earlier, later].map(|id| (self.trace[id].thread, self.label(id).step));
            if std::mem::replace(&mut samples.last_steps, steps) != steps {
                if !samples.count.is_power_of_two() {
                    samples.instances.pop();
                }
                samples.instances.push([earlier, later]);
                samples.count += 1;
            }
        });
        let candidate = |(pair, Samples { mut instances, .. })| {
            instances[1..].reverse();
            Candidate { pair, instances }
        };
        let mut candidates: Vec<Candidate> = found.into_iter().map(candidate).collect();
        candidates.sort_by_key(|candidate| candidate.pair);
        candidates
    }
}

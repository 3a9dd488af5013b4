//! Which faults that a run carries on after, such as leaks, depend on the schedule.

use std::collections::{BTreeMap, BTreeSet};

use forebode_engine::trace::Decisions;
use forebode_engine::{Lapse, Machine, Observer};
use forebode_posix_model::Posix;

/// Those of some finished runs. A child process that is killed misses the faults that lay ahead of
/// it, so runs are compared only with those that kill the same children.
#[derive(Default)]
pub struct Lapses(BTreeMap<u64, Group>);

struct Group {
    /// Each with the first run that had it, in which it is fatal.
    met: BTreeMap<Lapse, Decisions>,
    /// Those that every run had.
    common: BTreeSet<Lapse>,
}

impl Lapses {
    pub(crate) fn add<O: Observer>(&mut self, run: &Machine<Posix, O>) {
        let group = self.narrow(run.environment.killed_children(), run.lapses().collect());
        for lapse in run.lapses() {
            group.met.entry(lapse).or_insert_with(|| fatal_in(run, lapse));
        }
    }

    pub(crate) fn merge(&mut self, later: Lapses) {
        for (killed, Group { met, common }) in later.0 {
            let group = self.narrow(killed, common);
            met.into_iter().for_each(|(lapse, run)| _ = group.met.entry(lapse).or_insert(run));
        }
    }

    /// Those that one run had and another did not, each with a run in which it is fatal.
    pub fn occasional(&self) -> impl Iterator<Item = (Lapse, &Decisions)> {
        self.0.values().flat_map(|group| {
            let met = group.met.iter().map(|(&lapse, run)| (lapse, run));
            met.filter(|(lapse, _)| !lapse.is_detail() && !group.common.contains(lapse))
        })
    }

    /// The group of these runs, once only those of its common lapses are left that are among `lapses`.
    fn narrow(&mut self, killed: u64, lapses: BTreeSet<Lapse>) -> &mut Group {
        let new = || Group { met: BTreeMap::new(), common: lapses.clone() };
        let group = self.0.entry(killed).or_insert_with(new);
        group.common.retain(|lapse| lapses.contains(lapse));
        group
    }
}

/// The decisions of a run that has this lapse, changed so that it is fatal.
pub fn fatal_in<O: Observer>(run: &Machine<Posix, O>, lapse: Lapse) -> Decisions {
    Decisions { fatal_lapse: run.occasion_of(lapse), ..run.decisions() }
}

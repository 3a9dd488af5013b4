//! Which faults that a run carries on after, such as leaks, depend on the schedule.

use std::collections::{BTreeMap, BTreeSet};

use forebode_engine::trace::Decisions;
use forebode_engine::{Lapse, Machine, Observer, Stride, Watch};
use forebode_posix_model::Posix;

use crate::{Lab, Rerun};

/// Those of some finished runs.
#[derive(Default)]
pub struct Lapses {
    /// Each with the first run that had it, in which it is fatal.
    met: BTreeMap<Lapse, Decisions>,
    /// Those that every run had, or `None` before the first. The second is of the runs in which a
    /// child process was killed, and counts only if there is no other.
    common: [Option<BTreeSet<Lapse>>; 2],
}

impl Lapses {
    pub(crate) fn add<O: Observer>(&mut self, run: &Machine<Posix, O>) {
        for lapse in run.lapses() {
            self.met.entry(lapse).or_insert_with(|| fatal_in(run, lapse));
        }
        self.keep_common(run.environment.has_killed_child().into(), run.lapses().collect());
    }

    pub(crate) fn merge(&mut self, later: Lapses) {
        for (lapse, decisions) in later.met {
            self.met.entry(lapse).or_insert(decisions);
        }
        for (kind, common) in later.common.into_iter().enumerate() {
            common.into_iter().for_each(|common| self.keep_common(kind, common));
        }
    }

    /// Those that one run had and another did not, each with a run in which it is fatal.
    pub fn occasional(&self) -> impl Iterator<Item = (Lapse, &Decisions)> {
        let is_common = |lapse| {
            self.common.iter().flatten().next().is_some_and(|common| common.contains(lapse))
        };
        self.met.iter().filter(move |own| !is_common(own.0)).map(|(&lapse, run)| (lapse, run))
    }

    fn keep_common(&mut self, kind: usize, lapses: BTreeSet<Lapse>) {
        self.common[kind] =
            Some(self.common[kind].take().map_or(lapses.clone(), |common| &common & &lapses));
    }
}

/// The decisions of a run that has this lapse, changed so that it is fatal.
pub fn fatal_in<O: Observer>(run: &Machine<Posix, O>, lapse: Lapse) -> Decisions {
    Decisions { fatal_lapse: run.occasion_of(lapse), ..run.decisions() }
}

/// Makes a run in which the lapse is fatal, up to its end. `None` if the analysis is stopped first.
pub fn run_into(
    lab: &mut Lab<'_>,
    lapse: Lapse,
    decisions: &Decisions,
) -> Option<Machine<Posix, ()>> {
    let mut rerun = Rerun::of(lab.scenario.origin(()), decisions);
    while rerun.run.ending().is_none() {
        let thread = rerun.next_thread(lab)?;
        rerun.advance(lab, Watch::Nothing)?;
        let is_doomed = rerun.run.fault(thread).is_some() && rerun.run.ending().is_none();
        if is_doomed && rerun.run.occasion_of(lapse).is_some() {
            rerun.run.run(thread.into(), &Stride::new(Watch::Nothing));
        }
    }
    Some(rerun.run)
}

//! Lets a signal end a process between any two of its writes to shared memory.
//!
//! A signal takes effect where its victim pauses. The writes of a process that nobody reads until it
//! has been waited for race with nothing, so it would pause at none of them, and would never leave an
//! update half done. Once some run has killed a child, all such writes are therefore events.

use std::collections::BTreeSet;

use forebode_engine::memory::{Memory, Origin};
use forebode_engine::program::Site;
use forebode_engine::trace::Decisions;
use forebode_engine::{Access, Observer, Watch};

use crate::{Campaign, Rerun, Scenario};

/// Makes events of the writes to shared memory that this run has.
pub(super) fn watch_shared_writes(
    campaign: &mut Campaign,
    scenario: &mut Scenario,
    run: &Decisions,
) {
    let SharedWrites(writes) = campaign.alone(scenario, |lab| {
        let start = lab.scenario.start.observed_by(SharedWrites::default());
        Rerun::of(start, run).finish(lab, Watch::Nothing).observer
    });
    writes.into_iter().for_each(|(site, origin)| campaign.watched.insert(site, origin));
}

#[derive(Default)]
struct SharedWrites(BTreeSet<(Site, Origin)>);

impl Observer for SharedWrites {
    fn access(&mut self, access: Access, memory: &Memory) {
        if access.kind.writes() && memory.is_shared(access.address) {
            let object = memory.object_at(access.address);
            self.0.extend(object.map(|object| (access.actor.site, object.origin)));
        }
    }
}

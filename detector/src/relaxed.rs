//! What the detector keeps only under weak memory.

use std::collections::BTreeSet;

use forebode_engine::memory::Origin;
use forebode_engine::program::Site;
use forebode_engine::{Access, SiteSet};
use forebode_smcm::ReleaseHistory;

#[derive(Clone, Debug, Default)]
pub(crate) struct Relaxed {
    pub releases: ReleaseHistory,
    /// The accesses that have raced since the machine last asked.
    racing: BTreeSet<(Site, Origin)>,
}

impl Relaxed {
    #[cold]
    pub fn note_race(&mut self, accesses: [Access; 2], origin: Origin) {
        for access in accesses.into_iter().filter(|access| !access.kind.is_atomic()) {
            self.racing.insert((access.actor.site, origin));
        }
    }

    pub fn has_raced_outside(&mut self, sites: &SiteSet) -> bool {
        std::mem::take(&mut self.racing)
            .into_iter()
            .any(|(site, origin)| !sites.contains(site) || !sites.has_origin(origin))
    }
}

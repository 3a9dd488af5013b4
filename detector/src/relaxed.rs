//! What the detector keeps only under weak memory.

use forebode_engine::memory::Origin;
use forebode_engine::program::Site;
use forebode_engine::{Access, SiteSet};
use forebode_smcm::ReleaseHistory;
use rustc_hash::FxHashSet;

#[derive(Clone, Debug, Default)]
pub(crate) struct Relaxed {
    pub releases: ReleaseHistory,
    /// The accesses that have raced since the machine last asked.
    racing: FxHashSet<(Site, Origin)>,
}

impl Relaxed {
    #[cold]
    pub fn note_race(&mut self, accesses: [Access; 2], origin: Origin) {
        for access in accesses.into_iter().filter(|access| !access.kind.is_atomic()) {
            self.racing.insert((access.actor.site, origin));
        }
    }

    pub fn has_raced_outside(&mut self, sites: &SiteSet) -> bool {
        self.racing.drain().any(|(site, origin)| !sites.contains(site) || !sites.has_origin(origin))
    }
}

//! Which accesses and calls any of many runs has come to.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use forebode_engine::Program;
use forebode_engine::program::Site;

/// A flag for each site. Clones share the flags, so forks and parallel runs fill in one set, and the
/// order in which they do so makes no difference. The default keeps nothing.
#[derive(Clone, Debug, Default)]
pub struct Reached(Arc<[AtomicBool]>);

impl Reached {
    /// With none of the program's sites reached yet.
    pub fn new(program: &Program) -> Reached {
        Reached(program.code.iter().map(|_| AtomicBool::new(false)).collect())
    }

    /// Whether none of these sites would be news. It looks at no more than `most` of them.
    #[inline]
    pub(crate) fn has_all(
        &self,
        mut sites: impl ExactSizeIterator<Item = Site>,
        most: usize,
    ) -> bool {
        self.0.is_empty() || sites.len() <= most && sites.all(|site| self.contains(site))
    }

    /// It writes only the first time, so that cores do not take the flags from each other's caches.
    #[inline(always)]
    pub(crate) fn insert(&self, site: Site) {
        if let Some(flag) = self.0.get(site.index())
            && !flag.load(Ordering::Relaxed)
        {
            flag.store(true, Ordering::Relaxed);
        }
    }

    /// How many sites have been reached.
    pub fn count(&self) -> usize {
        self.0.iter().filter(|flag| flag.load(Ordering::Relaxed)).count()
    }

    /// Whether some run has accessed memory or come to a call there.
    #[inline]
    pub fn contains(&self, site: Site) -> bool {
        self.0.get(site.index()).is_some_and(|flag| flag.load(Ordering::Relaxed))
    }
}

//! Bounds what a symbolic run costs beyond a concrete one.
//!
//! A term costs a hundred times as much as the instruction that it shadows, and a loop over
//! symbolic indices makes millions, of which the solver can use the first few. So once a run has
//! made many, its hottest instructions are *muted*: their results are concrete from then on. The
//! rest of the program stays symbolic, however late it runs.

use std::sync::Arc;

use fixedbitset::FixedBitSet;

use crate::program::Site;

/// No instruction is muted before a run has made this many symbolic operations.
const FREE_OPERATIONS: u64 = 100_000;
/// After those, each instruction may make this many more.
const OPERATIONS_PER_SITE: u64 = 256;
/// How many interpreted instructions take as long as one symbolic operation.
const EFFORT_PER_OPERATION: u64 = 40;

#[derive(Clone, Debug, Default)]
pub(super) struct Throttle {
    operations: u64,
    /// Those after the free ones.
    by_site: im::HashMap<Site, u64>,
    muted: Arc<FixedBitSet>,
}

impl Throttle {
    pub fn count(&mut self, site: Site, operations: u64) {
        if self.is_muted(site) {
            return;
        }
        self.operations += operations;
        if self.operations > FREE_OPERATIONS {
            let own = self.by_site.entry(site).or_default();
            *own += operations;
            if *own > OPERATIONS_PER_SITE {
                Arc::make_mut(&mut self.muted).grow_and_insert(site.index());
            }
        }
    }

    pub fn is_muted(&self, site: Site) -> bool {
        self.muted.contains(site.index())
    }

    pub fn has_muted(&self) -> bool {
        !self.muted.is_empty()
    }

    pub fn effort(&self) -> u64 {
        self.operations * EFFORT_PER_OPERATION
    }
}

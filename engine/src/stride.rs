//! How far a thread runs before the caller gets control back.

use fixedbitset::FixedBitSet;

use rustc_hash::FxHashSet;

use crate::memory::{Memory, Origin};
use crate::position::Position;
use crate::program::Site;

/// Sites to pause at. A call into the library is one site however much it does, so there only the
/// accesses to objects of the listed origins count.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SiteSet {
    sites: FixedBitSet,
    origins: FxHashSet<Origin>,
}

impl SiteSet {
    /// With this, [`Watch::Sites`] pauses only for synchronisation, input and output.
    pub const fn empty() -> &'static SiteSet {
        static EMPTY: SiteSet = SiteSet {
            sites: FixedBitSet::new(),
            origins: FxHashSet::with_hasher(rustc_hash::FxBuildHasher),
        };
        &EMPTY
    }

    /// Sites and origins are kept apart, so the origin counts for all sites of the set.
    pub fn insert(&mut self, site: Site, origin: Origin) {
        self.sites.grow_and_insert(site.index());
        self.origins.insert(origin);
    }

    /// The origins stay.
    pub fn remove(&mut self, site: Site) {
        if self.contains(site) {
            self.sites.remove(site.index());
        }
    }

    /// It is one bit test, since the interpreter asks at each access.
    #[inline(always)]
    pub fn contains(&self, site: Site) -> bool {
        self.sites.contains(site.index())
    }

    /// Whether the library's accesses to such objects count.
    pub fn has_origin(&self, origin: Origin) -> bool {
        self.origins.contains(&origin)
    }
}

/// The actions before which a thread pauses, unless it has only just been given its turn.
#[derive(Clone, Copy, Debug)]
pub enum Watch<'a> {
    /// It runs until it blocks, or reaches its fuel or its limit. Replays use this.
    Nothing,
    /// Synchronisation, atomics, input and output, and the accesses at these sites.
    Sites(&'a SiteSet),
    /// The same, but the sites count only while another thread could move.
    Contested(&'a SiteSet),
    /// Synchronisation, and every access to memory.
    Everything,
}

impl<'a> Watch<'a> {
    #[inline(always)]
    pub(crate) fn covers(self, site: Site) -> bool {
        match self {
            Watch::Nothing => false,
            Watch::Sites(sites) | Watch::Contested(sites) => sites.contains(site),
            Watch::Everything => true,
        }
    }

    /// The sites that it covers, unless that is all.
    #[inline(always)]
    pub(crate) fn sites(self) -> Option<&'a FixedBitSet> {
        match self {
            Watch::Nothing => Some(&SiteSet::empty().sites),
            Watch::Sites(set) | Watch::Contested(set) => Some(&set.sites),
            Watch::Everything => None,
        }
    }

    /// Whether an access to `address` counts, if the library makes it at a covered site.
    #[inline(never)]
    pub(crate) fn covers_object(self, address: u64, memory: &Memory) -> bool {
        memory.object_at(address).is_some_and(|object| self.covers_origin(object.origin))
    }

    pub(crate) fn covers_origin(self, origin: Origin) -> bool {
        let (Watch::Sites(sites) | Watch::Contested(sites)) = self else { return true };
        sites.has_origin(origin)
    }

    /// Whether a thread pauses at atomics and at the library calls that other threads can notice.
    pub fn covers_synchronisation(self) -> bool {
        !matches!(self, Watch::Nothing)
    }
}

/// The bounds of one move.
#[derive(Clone, Copy, Debug)]
pub struct Stride<'a> {
    /// Finer watching gives a scheduler more places to switch at, and costs more moves.
    pub watch: Watch<'a>,
    /// After this many IR instructions, the thread pauses at its next loop edge or call.
    pub fuel: u64,
    /// The thread pauses before any action that would take it past this position.
    pub limit: Position,
    /// Only matters if the program has invariants.
    pub checks: Checks,
}

/// What a move does about the program's invariants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Checks {
    /// They are not evaluated.
    None,
    /// They must hold after a first action that is a watched write, or synchronises.
    Enforce,
    /// They are evaluated there, but only for what a symbolic run learns.
    Learn,
    /// They must hold after the first action, whatever it is.
    Confirm,
}

impl<'a> Stride<'a> {
    /// Short enough to notice a spinning thread soon, and long enough to cost nothing.
    pub const QUANTUM: u64 = 4096;

    /// With one quantum of fuel, no limit and no checks.
    pub const fn new(watch: Watch<'a>) -> Stride<'a> {
        Stride { watch, fuel: Self::QUANTUM, limit: Position::END, checks: Checks::None }
    }

    /// Whether it may make a thread pause before a plain load or store.
    #[inline]
    pub(crate) fn can_pause_at_access(&self) -> bool {
        self.limit != Position::END
            || match self.watch {
                Watch::Nothing => false,
                Watch::Sites(sites) | Watch::Contested(sites) => !sites.sites.is_empty(),
                Watch::Everything => true,
            }
    }
}

/// Why a thread stopped running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    /// Its next action is watched, or past the limit.
    BeforeAction,
    /// It has run for [`Stride::fuel`], and can go on.
    OutOfFuel,
    /// It offered the processor to others.
    Yielded,
    /// It waits, and its [`Status`](crate::Status) says for what.
    Blocked,
    /// It met a fault, which will end the run when it next moves. Until then others may go on, so
    /// a failure is never glued to the action before it.
    Doomed,
    /// It has ended, and others go on.
    Finished,
    /// The whole run is over.
    Ended,
}

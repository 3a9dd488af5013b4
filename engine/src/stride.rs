//! How far a thread runs before the caller gets control back.

use fixedbitset::FixedBitSet;

use crate::program::Site;
use crate::thread::Position;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SiteSet(FixedBitSet);

impl SiteSet {
    pub fn empty() -> &'static SiteSet {
        static EMPTY: SiteSet = SiteSet(FixedBitSet::new());
        &EMPTY
    }

    /// Returns whether the site is new.
    pub fn insert(&mut self, site: Site) -> bool {
        let is_new = !self.contains(site);
        self.0.grow_and_insert(site.index());
        is_new
    }

    #[inline(always)]
    pub fn contains(&self, site: Site) -> bool {
        self.0.contains(site.index())
    }
}

/// The actions before which a thread pauses, unless it has only just been given its turn.
#[derive(Clone, Copy, Debug)]
pub enum Watch<'a> {
    Nothing,
    /// Synchronisation, atomics, input and output, and the accesses at these sites.
    Sites(&'a SiteSet),
    /// The same, but the sites count only while another thread could move.
    Contested(&'a SiteSet),
    Everything,
}

impl Watch<'_> {
    #[inline(always)]
    pub(crate) fn covers(self, site: Site) -> bool {
        match self {
            Watch::Nothing => false,
            Watch::Sites(sites) | Watch::Contested(sites) => sites.contains(site),
            Watch::Everything => true,
        }
    }

    pub(crate) fn covers_synchronisation(self) -> bool {
        !matches!(self, Watch::Nothing)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Stride<'a> {
    pub watch: Watch<'a>,
    /// After this many IR instructions, the thread pauses at its next loop edge or call.
    pub fuel: u64,
    /// The thread pauses before any action that would take it past this position.
    pub limit: Position,
}

impl<'a> Stride<'a> {
    /// Short enough to notice a spinning thread soon, and long enough to cost nothing.
    pub const QUANTUM: u64 = 4096;

    pub fn new(watch: Watch<'a>) -> Stride<'a> {
        Stride { watch, fuel: Self::QUANTUM, limit: Position::END }
    }
}

/// Why a thread stopped running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    /// Its next action is watched, or past the limit.
    BeforeAction,
    OutOfFuel,
    /// It offered the processor to others.
    Yielded,
    Blocked,
    /// It met a fault, which will end the run when it next moves. Until then others may go on, so
    /// a failure is never glued to the action before it.
    Doomed,
    Finished,
    /// The whole run is over.
    Ended,
}

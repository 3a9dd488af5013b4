//! What compiled code has done, as an observer is told of it afterwards.

use crate::access::{Access, AccessKind, Actor};
use crate::memory::layout::PAGE_SIZE;
use crate::position::ThreadId;
use crate::program::Site;
use crate::unchecked::workspace::{Note, Windows};

/// What a note of compiled code is about.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Topic {
    pub site: Site,
    pub writes: bool,
    /// Of the access. A call has zero.
    pub size: u8,
}

/// One item of a [`Batch`].
#[derive(Clone, Copy, Debug)]
pub enum Action {
    /// As for [`Observer::access`](crate::Observer::access).
    Access(Access),
    /// As for [`Observer::call`](crate::Observer::call).
    Call(Site),
}

impl Action {
    /// That of the call, or of the access's actor.
    #[inline(always)]
    pub fn site(self) -> Site {
        match self {
            Action::Access(Access { actor: Actor { site, .. }, .. }) | Action::Call(site) => site,
        }
    }
}

/// Plain accesses and calls that one thread has made in a row. There is at least one.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    pub(crate) notes: &'a [Note],
    pub(crate) topics: &'a [Topic],
    /// Who has made them.
    pub thread: ThreadId,
    /// The notes count their steps from here.
    pub(crate) steps: u64,
    pub(crate) charged_to: Option<Site>,
}

impl Batch<'_> {
    /// In the order in which they were made.
    #[inline(always)]
    pub fn actions(self) -> impl ExactSizeIterator<Item = Action> {
        self.notes.iter().map(move |&Note { address, step, topic }| {
            let topic = self.topics[topic as usize];
            let (site, step) = (self.site_of(topic), self.steps.wrapping_add(step.into()));
            let kind = if topic.writes { AccessKind::Write } else { AccessKind::Read };
            let actor = Actor { thread: self.thread, step, site };
            match topic.size {
                0 => Action::Call(site),
                size => Action::Access(Access { actor, kind, address, size: size.into() }),
            }
        })
    }

    /// The sites of its actions are among these. In a loop, they are far fewer than those.
    #[inline]
    pub fn possible_sites(self) -> impl ExactSizeIterator<Item = Site> {
        self.topics.iter().map(move |&topic| self.site_of(topic))
    }

    #[inline(always)]
    fn site_of(self, topic: Topic) -> Site {
        self.charged_to.filter(|_| topic.size > 0).unwrap_or(topic.site)
    }
}

/// One bit for each byte of a page, the lowest bit for the first.
pub type PageBits = [u8; PAGE_SIZE as usize / 8];

/// Takes an observer's word that certain accesses would be no news to it, so that compiled code may
/// leave them out of later batches.
pub struct Known<'a> {
    pub(crate) windows: &'a mut Windows,
    pub(crate) unit: usize,
}

impl Known<'_> {
    /// The observer need not hear of the batch's thread reading, or writing, only these bytes of one
    /// aligned word in the page at `address`, from any of the batch's [`Batch::possible_sites`]. That
    /// holds until the page ends, or its [`knowledge`](crate::Observer::knowledge) changes.
    #[inline]
    pub fn mark(&mut self, address: u64, writes: bool, bytes: &PageBits) {
        self.windows.trusted_unit = self.unit;
        self.windows.write_memo(address, writes, bytes);
    }
}

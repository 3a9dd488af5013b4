//! Lets a thread that keeps using one page skip the accesses that it has made before.
//!
//! This is FastTrack's "same epoch" rule. Each byte is still remembered as read or as written, so
//! every racing byte is found, but a loop's other sites on that byte go unnamed in this run. The
//! rule therefore starts only after many accesses, and short programs never meet it.

use forebode_engine::{Access, PageBits, ThreadId};
use forebode_smcm::Past;

use crate::cell::{bytes_of, index_of};

/// How many accesses in a row make a page worth its bitmaps.
const HOT: u32 = 256;

/// For reads and for writes, one bit for each byte.
type Bitmaps = [PageBits; 2];

/// The latest accesses to a page, which one thread made with no release between them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Streak {
    thread: ThreadId,
    length: u32,
    last_release: u64,
    /// Of those that raced with nothing, since it became hot.
    seen: Option<Box<Bitmaps>>,
}

/// How often threads have had a hot streak ended by another. Several share one count.
#[derive(Clone, Debug, Default)]
pub(crate) struct Breaks([u64; 4]);

impl Breaks {
    #[inline(always)]
    pub fn of(&self, thread: ThreadId) -> u64 {
        self.0[thread.index() % self.0.len()]
    }

    pub fn add_for_all(&mut self) {
        self.0.iter_mut().for_each(|count| *count += 1);
    }
}

impl Streak {
    #[inline(always)]
    fn is_of(&self, access: Access, past: Past<'_>) -> bool {
        self.thread == access.actor.thread && self.last_release == past.last_release
    }

    /// `access` is plain, and within one word.
    #[inline(always)]
    pub fn has_seen(&self, access: Access, past: Past<'_>) -> bool {
        self.length >= HOT
            && self.is_of(access, past)
            && self.seen.as_ref().is_some_and(|seen| {
                let known = seen[usize::from(access.kind.writes())][index_of(access.address)];
                bytes_of(access.address, access.size) & !known == 0
            })
    }

    /// The bytes that [`Streak::has_seen`] an access of this kind to.
    #[inline(always)]
    pub fn seen(&self, writes: bool) -> Option<&PageBits> {
        Some(&self.seen.as_ref()?[usize::from(writes)])
    }

    /// To be told of every access to the page that is not skipped.
    #[inline(always)]
    pub fn extend(&mut self, access: Access, past: Past<'_>, breaks: &mut Breaks) {
        if !self.is_of(access, past) {
            if std::mem::take(&mut self.length) >= HOT {
                self.forget(access.actor.thread, breaks);
            }
            (self.thread, self.last_release) = (access.actor.thread, past.last_release);
        }
        self.length += u32::from(self.length < HOT);
    }

    /// A page that was hot is likely to be so again, so it keeps the room.
    #[cold]
    #[inline(never)]
    fn forget(&mut self, successor: ThreadId, breaks: &mut Breaks) {
        if successor != self.thread {
            breaks.0[self.thread.index() % breaks.0.len()] += 1;
        }
        self.seen.iter_mut().for_each(|seen| **seen = [[0; _]; _]);
    }

    /// `access` is as for `has_seen`, has extended the streak, and has raced with nothing.
    #[inline(always)]
    pub fn remember(&mut self, access: Access) {
        if self.length >= HOT {
            let seen = self.seen.get_or_insert_with(no_bytes);
            seen[usize::from(access.kind.writes())][index_of(access.address)] |=
                bytes_of(access.address, access.size);
        }
    }
}

#[cold]
#[inline(never)]
fn no_bytes() -> Box<Bitmaps> {
    Box::new([[0; _]; _])
}

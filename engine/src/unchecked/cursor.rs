//! A place in quick code, and the slots of its frame.

use crate::program::quick::{Code, Entry, Register};
use crate::program::{FunctionId, Site};

/// [`Code::of`] has checked that each function names only its own slots, jumps only to its own
/// sites, and cannot run off its end. So a cursor stays in bounds as long as it is given only the
/// registers and targets of the entry that it is at, which is all that its one user does.
pub(crate) struct Cursor<'a> {
    entries: &'a [Entry],
    site: Site,
    slots: &'a mut [u64],
}

impl<'a> Cursor<'a> {
    /// `None` unless `site` is in the function, and `slots` are enough for it.
    #[inline(always)]
    pub fn new(
        code: &'a Code,
        function: FunctionId,
        site: Site,
        slots: &'a mut [u64],
    ) -> Option<Cursor<'a>> {
        let entries = code.entries_for(function, site, slots.len())?;
        Some(Cursor { entries, site, slots })
    }

    #[inline(always)]
    pub fn site(&self) -> Site {
        self.site
    }

    #[inline(always)]
    pub fn entry(&self) -> &'a Entry {
        // SAFETY: the site is in a checked function.
        unsafe { self.entries.get_unchecked(self.site.index()) }
    }

    #[inline(always)]
    pub fn go_to(&mut self, target: Site) {
        self.site = target;
    }

    #[inline(always)]
    pub fn advance(&mut self) {
        self.site.0 += 1;
    }

    #[inline(always)]
    pub fn get(&self, register: Register) -> u64 {
        // SAFETY: the register is one of this function's, and `new` has seen room for all of them.
        unsafe { *self.slots.get_unchecked(register.index()) }
    }

    #[inline(always)]
    pub fn set(&mut self, register: Register, word: u64) {
        // SAFETY: as in `get`.
        unsafe { *self.slots.get_unchecked_mut(register.index()) = word }
    }
}

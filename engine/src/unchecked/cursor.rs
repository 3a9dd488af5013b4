//! A place in quick code, and the slots of its frame.

use crate::program::quick::{Code, Entry, Located, Register};
use crate::program::{FunctionId, Site};

/// [`Code::of`] has checked that each function names only its own slots, jumps only to its own
/// sites, and cannot run off its end. So a cursor stays in bounds as long as it is given only the
/// registers and targets of its own entries, which is what its `unsafe` methods ask.
pub(crate) struct Cursor<'a> {
    entries: &'a [Entry],
    /// Always in the checked function that the cursor was made for.
    site: Site,
    /// At least as many as that function has.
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
        // SAFETY: `new` has checked the site, and whoever has moved it has promised the same.
        unsafe { self.entries.get_unchecked(self.site.index()) }
    }

    /// # Safety
    ///
    /// `target` is one that an instruction of this function jumps to.
    #[inline(always)]
    pub unsafe fn go_to(&mut self, target: Site) {
        self.site = target;
    }

    /// # Safety
    ///
    /// The instruction here is one that falls through: no jump, call, return or trap.
    #[inline(always)]
    pub unsafe fn advance(&mut self) {
        self.site.0 += 1;
    }

    /// # Safety
    ///
    /// `register` comes from an entry of this function.
    #[inline(always)]
    pub unsafe fn get(&self, register: Register) -> u64 {
        // SAFETY: `new` has seen room for all registers of the function.
        unsafe { *self.slots.get_unchecked(register.index()) }
    }

    /// # Safety
    ///
    /// As for [`Cursor::get`].
    #[inline(always)]
    pub unsafe fn set(&mut self, register: Register, word: u64) {
        // SAFETY: as in `get`.
        unsafe { *self.slots.get_unchecked_mut(register.index()) = word }
    }

    /// The address that an operand stands for.
    ///
    /// # Safety
    ///
    /// `at` comes from an entry of this function.
    #[inline(always)]
    pub unsafe fn locate(&self, at: Located) -> u64 {
        // SAFETY: so do its registers.
        let (index, base) = unsafe { (self.get(at.index), self.get(at.base)) };
        base.wrapping_add(index.wrapping_mul(at.scale.into())).wrapping_add_signed(at.offset.into())
    }
}

//! The program's memory, as a library call reaches it.
//!
//! `read`, `write`, `load` and `store` are accesses of the calling thread, and can race. `peek` and
//! `poke` are for the library's own state: they are checked, but the observer does not see them.

use super::Call;
use crate::access::{Access, AccessKind};
use crate::bus::Bus;
use crate::fault::{Fault, ViolationKind};
use crate::lapse::{Lapse, Place};
use crate::memory::{Memory, Object, Origin, Protection};
use crate::observer::{Observer, Release};
use crate::program::{GlobalId, Slot};
use crate::symbolic::{Bytes, Value};

impl Call<'_> {
    pub(super) fn bus(&mut self) -> Bus<'_, dyn Observer + '_> {
        self.state.bus(self.program, self.observer)
    }

    /// For looking up objects. What is read through this is no access, and has no terms.
    pub fn memory(&self) -> &Memory {
        &self.state.memory
    }

    /// An access that copies bytes out, with their terms. Unwritten ones are no lapse here.
    pub fn read(&mut self, address: u64, size: u64) -> Result<Bytes, Fault> {
        let actor = self.actor;
        self.bus().read(actor, AccessKind::Read, address, size)
    }

    /// All at once. [`super::Reply::Copy`] writes in a way that can tear.
    pub fn write(&mut self, address: u64, bytes: &Bytes) -> Result<(), Fault> {
        let actor = self.actor;
        self.bus().write(actor, AccessKind::Write, address, bytes)
    }

    /// Reads an integer of at most 8 bytes.
    pub fn load(&mut self, address: u64, size: u8) -> Result<Value, Fault> {
        self.touch(AccessKind::Read, address, size.into())?;
        self.depend_on(address, size.into())?;
        let word = self.peek_word(address, size)?;
        Ok(self.state.shadow.as_ref().map_or(word.into(), |s| s.load(address, size, word)))
    }

    /// As [`Call::read`], for bytes that all count, which those of a structure need not.
    pub fn read_data(&mut self, address: u64, size: u64) -> Result<Bytes, Fault> {
        let bytes = self.read(address, size)?;
        self.depend_on(address, size).and(Ok(bytes))
    }

    /// As [`Call::read_data`], for bytes that leave the process. Which of them are unwritten counts too.
    pub fn read_output(&mut self, address: u64, size: u64) -> Result<Bytes, Fault> {
        let bytes = self.read(address, size)?;
        self.send_out(address, size).and(Ok(bytes))
    }

    /// As [`Call::read`], for bytes that are only passed on. Written elsewhere, they are as unwritten as here.
    pub fn read_in_passing(&mut self, address: u64, size: u64) -> Result<Bytes, Fault> {
        self.touch(AccessKind::Read, address, size)?;
        self.peek_in_passing(address, size)
    }

    /// The same, but it is no access.
    pub fn peek_in_passing(&mut self, address: u64, size: u64) -> Result<Bytes, Fault> {
        Ok(self.peek(address, size)?.with_unwritten(self.memory().unwritten_bits(address, size)))
    }

    /// It is a lapse if any of these bytes, which were read in passing, was never written.
    pub fn depend_on_bytes(&mut self, bytes: &Bytes) -> Result<(), Fault> {
        let detail = || "bytes from a pipe or socket are used, and were never written".to_owned();
        match bytes.unwritten() {
            [] => Ok(()),
            _ => self.lapse(ViolationKind::UninitialisedRead, detail),
        }
    }

    /// These bytes leave the process, so each that was never written is a lapse. It is no access.
    pub fn send_out(&mut self, address: u64, size: u64) -> Result<(), Fault> {
        /// Past so many bytes only the ends of an unwritten stretch are noted, since it may be huge.
        const NOTED_SINGLY: usize = 256;
        let lapses = self.state.lapses.count;
        self.depend_on(address, size)?;
        if self.state.lapses.count == lapses {
            return Ok(());
        }
        let (kind, place) =
            (ViolationKind::UninitialisedRead, Place::of(self.program, self.site()));
        let unwritten = self.memory().unwritten_bits(address, size);
        let is_written = |offset: usize| unwritten.get(offset) == Some(&0);
        let is_noted = |&at: &usize| {
            !is_written(at) && (at < NOTED_SINGLY || is_written(at - 1) || is_written(at + 1))
        };
        for offset in (0..unwritten.len()).filter(is_noted) {
            if self.state.lapses.add(Lapse { kind, place, rank: offset as u32 + 1 }, self.actor) {
                return Err(kind.with(format!("byte {offset} of what is sent was never written")));
            }
        }
        Ok(())
    }

    /// What the call does depends on these bytes, so it is a lapse if any was never written.
    #[inline]
    pub fn depend_on(&mut self, address: u64, size: u64) -> Result<(), Fault> {
        let actor = self.actor;
        self.bus().depend_on(actor, address, size)
    }

    /// It is a lapse if a write begins in one of these members of structures, and runs out of it.
    #[inline]
    pub(super) fn keep_within(
        &mut self,
        members: &[[Slot; 2]],
        to: u64,
        size: u64,
    ) -> Result<(), Fault> {
        for member in members {
            let slots = &self.state.thread(self.thread()).slots[self.first_slot..];
            let [start, room] = member.map(|slot| slots[slot.index()]);
            let offset = to.wrapping_sub(start);
            if offset < room && size > room - offset {
                let detail = || {
                    format!(
                        "write of {size} bytes at offset {offset} of a {room}-byte array within a larger object"
                    )
                };
                self.lapse(ViolationKind::OutOfBounds, detail)?;
            }
        }
        Ok(())
    }

    /// Copies all at once. What is unwritten stays so.
    pub fn copy(&mut self, to: u64, from: u64, size: u64) -> Result<(), Fault> {
        let bytes = self.read_in_passing(from, size)?;
        self.write(to, &bytes)
    }

    /// Writes an integer of at most 8 bytes.
    pub fn store(&mut self, address: u64, size: u8, value: &Value) -> Result<(), Fault> {
        self.write(address, &Bytes::of_value(value, size))
    }

    /// Counts as an access, without reading or changing anything.
    #[inline]
    pub fn touch(&mut self, kind: AccessKind, address: u64, size: u64) -> Result<(), Fault> {
        let actor = self.actor;
        self.bus().announce(Access { actor, kind, address, size })
    }

    /// As [`Call::read`], but it is no access, so it cannot race.
    pub fn peek(&mut self, address: u64, size: u64) -> Result<Bytes, Fault> {
        self.bus().peek(address, size)
    }

    /// As [`Call::write`], but it is no access, so it cannot race.
    pub fn poke(&mut self, address: u64, bytes: &Bytes) -> Result<(), Fault> {
        self.bus().poke(address, bytes)
    }

    /// The present value of at most 8 bytes, without their terms. It is no access.
    #[inline]
    pub fn peek_word(&self, address: u64, size: u8) -> Result<u64, Fault> {
        let fault = || self.memory().diagnose(self.program, AccessKind::Read, address, size.into());
        self.memory().load(address, size).ok_or_else(fault)
    }

    /// Sets at most 8 bytes to a concrete value. It is no access.
    #[inline]
    pub fn poke_word(&mut self, address: u64, size: u8, word: u64) -> Result<(), Fault> {
        if let Some(shadow) = &mut self.state.shadow {
            shadow.clear(address, size.into());
        }
        self.observer.poked(address, size.into());
        let stored = self.state.memory.store(address, size, word);
        let kind = AccessKind::Write;
        stored.ok_or_else(|| self.memory().diagnose(self.program, kind, address, size.into()))
    }

    /// How many bytes from `address` precede the first that `stops`, but at most `limit`. If the
    /// object ends first, it is how many are left of it, so that reading one more byte fails.
    /// This is not an access, and it looks at present values only.
    pub fn scan(&self, address: u64, limit: u64, mut stops: impl FnMut(u8) -> bool) -> u64 {
        let mut count = 0;
        while count < limit
            && let Some(bytes @ [_, ..]) = self.memory().readable_from(address.wrapping_add(count))
        {
            let bytes = &bytes[..bytes.len().min((limit - count).try_into().unwrap_or(usize::MAX))];
            match bytes.iter().position(|&byte| stops(byte)) {
                Some(index) => return count + index as u64,
                None => count += bytes.len() as u64,
            }
        }
        count
    }

    /// Reads a C string of at most `limit` bytes, and returns it without its terminator.
    pub fn read_string(&mut self, address: u64, limit: u64) -> Result<Bytes, Fault> {
        let length = self.scan(address, limit, |byte| byte == 0);
        let mut bytes = self.read_data(address, limit.min(length + 1))?;
        if bytes.is_symbolic() {
            bytes.values().for_each(|byte| _ = self.decide(&byte.equals(0)));
            return Ok(bytes.slice(0..length as usize));
        }
        bytes.data.truncate(length as usize);
        Ok(bytes)
    }

    /// Notes that a range whose address or size is symbolic must stay inside its object. Call this
    /// before pinning them, so that an input that overflows the object can be found.
    pub fn keep_in_bounds(&mut self, address: &Value, size: &Value) {
        if let Some(shadow) = &mut self.state.shadow {
            shadow.keep_in_bounds(address, size, &self.state.memory, self.actor.site);
        }
    }

    /// A zeroed object in the calling thread's heap, or `None` if there is no room for it.
    /// `align` is a power of two.
    pub fn allocate(&mut self, size: u64, align: u64, origin: Origin) -> Option<u64> {
        let id = self.thread();
        let mut heap = self.state.thread(id).heap.clone();
        let object = self.state.memory.allocate(&mut heap, size, align, origin)?;
        self.state.thread_mut(id).heap = heap;
        Some(self.announce_birth(object))
    }

    /// The same in the place of a freed block, which must have taken as much room.
    pub fn reallocate(&mut self, freed: u64, size: u64, origin: Origin) -> Option<u64> {
        let old = self.state.memory.exhume(freed, size)?;
        self.observer.forget(old);
        let object = Object { base: freed, size, origin };
        self.state.memory.map(object, &[]);
        Some(self.announce_birth(object))
    }

    fn announce_birth(&mut self, object: Object) -> u64 {
        let place = self.state.thread(self.thread()).top().place();
        self.state.memory.note_birthplace(object, place);
        self.observer.allocated(self.actor, object);
        object.base
    }

    /// From now on, the new object at `address` may hold anything until it is written.
    pub fn leave_unwritten(&mut self, address: u64) {
        let object = self.memory().live_object_at(address).expect("it has just been allocated");
        self.state.memory.leave_unwritten(object);
    }

    /// The live heap block that starts at `address`, or a double or invalid free.
    pub fn block_to_free(&mut self, address: u64) -> Result<Object, Fault> {
        if self.memory().freed_at(address).is_some() {
            let access = Access { actor: self.actor, kind: AccessKind::Write, address, size: 1 };
            self.observer.access(access, &self.state.memory);
        }
        self.memory().block_to_free(self.program, address)
    }

    /// Ends an object that `allocate` made, which counts as a write to all of it.
    pub fn free(&mut self, object: Object) {
        let actor = self.actor;
        self.bus().release(actor, object, Release::Free);
    }

    /// Makes the new object at `address` common to all address spaces.
    pub fn share(&mut self, address: u64) {
        let object = self.memory().live_object_at(address).expect("it has just been allocated");
        self.state.memory.share(object);
    }

    /// Later accesses to these pages race with no earlier one.
    pub fn forget_accesses(&mut self, pages: Object) {
        self.observer.forget(pages);
    }

    /// As `mprotect` does, for every page that `object` touches.
    pub fn protect(&mut self, object: Object, protection: Protection) {
        self.state.memory.protect(object, protection);
    }

    /// Brings a variable that the program only declares into being, and returns its address.
    pub fn provide(&mut self, id: GlobalId, image: &[u8]) -> u64 {
        let global = &self.program.globals[id.index()];
        let object = Object { base: global.address, size: global.size, origin: Origin::Global(id) };
        self.state.memory.map(object, image);
        object.base
    }
}

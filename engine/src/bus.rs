//! Memory as a running thread meets it: checked, observed, and shadowed by terms.

use crate::access::{Access, AccessKind, Actor};
use crate::consistency::Relaxed;
use crate::fault::{Fault, ViolationKind};
use crate::lapse::Lapses;
use crate::memory::{Memory, Object, layout};
use crate::observer::{Observer, Release};
use crate::program::Program;
use crate::symbolic::{Bytes, Shadow};

/// The widest vector register.
const MAX_OVER_READ: u64 = 64;

pub(crate) struct Bus<'a, O: ?Sized> {
    pub program: &'a Program,
    pub memory: &'a mut Memory,
    pub lapses: &'a mut Lapses,
    pub shadow: Option<&'a mut Shadow>,
    pub relaxed: Option<&'a mut Relaxed>,
    pub observer: &'a mut O,
}

impl<O: Observer + ?Sized> Bus<'_, O> {
    /// The fault for an access that failed. One to a freed object may still race with the `free`.
    #[cold]
    #[inline(never)]
    pub fn refuse(&mut self, access: Access) -> Fault {
        self.observer.refused(access);
        if self.memory.freed_at(access.address).is_some() {
            self.observer.access(Access { size: 1, ..access }, self.memory);
        }
        self.memory.diagnose(self.program, access.kind, access.address, access.size)
    }

    /// Checks the bounds of an access and tells the observer, without performing it.
    #[inline]
    pub fn announce(&mut self, access: Access) -> Result<(), Fault> {
        if !self.memory.visit(access.address, access.size) {
            return Err(self.refuse(access));
        }
        if access.size > 0 {
            self.observer.access(access, self.memory);
            self.check_scope(access)?;
        }
        Ok(())
    }

    /// A local keeps its bytes after its block, but a compiler may have given them to another.
    #[inline(always)]
    pub fn check_scope(&mut self, access: Access) -> Result<(), Fault> {
        if !layout::is_stack(access.address) {
            return Ok(());
        }
        let Some(local) = self.memory.out_of_scope_at(access.address) else { return Ok(()) };
        self.lapses.note(self.program, ViolationKind::UseAfterReturn, access.actor, || {
            let (kind, local) = (access.kind.name(), local.describe(self.program));
            format!("{kind} of {local} after the end of its block")
        })
    }

    /// What the actor does depends on these bytes, so it is a lapse if any was never written.
    #[inline]
    pub fn depend_on(&mut self, actor: Actor, address: u64, size: u64) -> Result<(), Fault> {
        let Some((object, offset)) = self.memory.first_unwritten(address, size) else {
            return Ok(());
        };
        self.lapses.note(self.program, ViolationKind::UninitialisedRead, actor, || {
            format!(
                "byte {offset} of {} is used, and was never written",
                object.describe(self.program)
            )
        })
    }

    /// For a load that has failed. One that is aligned and starts in an object cannot fault on a real
    /// machine, and hashes and string routines rely on that. Returns the bytes that the object has.
    #[cold]
    pub fn over_read(&mut self, access: Access) -> Result<Bytes, Fault> {
        let Access { actor, kind, address, size } = access;
        let inside = self.memory.readable_from(address).map_or(0, <[u8]>::len) as u64;
        let is_aligned = size.is_power_of_two() && size <= MAX_OVER_READ && address % size == 0;
        if !is_aligned || inside == 0 {
            return Err(self.refuse(access));
        }
        if self.lapses.note(self.program, ViolationKind::OutOfBounds, actor, String::new).is_err() {
            return Err(self.refuse(access));
        }
        self.read(actor, kind, address, inside)
    }

    pub fn read(
        &mut self,
        actor: Actor,
        kind: AccessKind,
        address: u64,
        size: u64,
    ) -> Result<Bytes, Fault> {
        self.announce(Access { actor, kind, address, size })?;
        self.peek(address, size)
    }

    pub fn write(
        &mut self,
        actor: Actor,
        kind: AccessKind,
        address: u64,
        bytes: &Bytes,
    ) -> Result<(), Fault> {
        self.announce(Access { actor, kind, address, size: bytes.len() as u64 })?;
        self.poke(address, bytes)
    }

    /// A read that the observer does not see.
    pub fn peek(&self, address: u64, size: u64) -> Result<Bytes, Fault> {
        let fault = || self.memory.diagnose(self.program, AccessKind::Read, address, size);
        if !self.memory.contains(address, size) {
            return Err(fault());
        }
        let mut bytes = Bytes::from(vec![0; size as usize]);
        self.memory.read(address, &mut bytes.data).ok_or_else(fault)?;
        if let Some(shadow) = &self.shadow {
            shadow.annotate(address, &mut bytes);
        }
        Ok(bytes)
    }

    /// A write that the observer does not see.
    pub fn poke(&mut self, address: u64, bytes: &Bytes) -> Result<(), Fault> {
        if self.memory.write(address, &bytes.data).is_none() {
            let size = bytes.len() as u64;
            return Err(self.memory.diagnose(self.program, AccessKind::Write, address, size));
        }
        if !bytes.unwritten().is_empty() {
            self.memory.set_unwritten_bits(address, bytes.unwritten());
        }
        if let Some(shadow) = &mut self.shadow {
            shadow.write(address, bytes);
        }
        self.observer.poked(address, bytes.len() as u64);
        Ok(())
    }

    pub fn release(&mut self, actor: Actor, object: Object, how: Release) {
        self.observer.release(actor, object, how);
        self.end(object, actor, how);
    }

    /// A release that the observer has been told of.
    pub fn end(&mut self, object: Object, actor: Actor, how: Release) {
        self.forget_history(object);
        if let Some(shadow) = &mut self.shadow {
            shadow.clear(object.base, object.size);
        }
        match how {
            Release::Expire => self.memory.unmap(object),
            Release::Free => self.memory.free(object, actor.site, |old| self.observer.forget(old)),
        }
    }
}

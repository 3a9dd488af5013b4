//! Memory as a running thread meets it: checked, observed, and shadowed by terms.

use crate::consistency::Relaxed;
use crate::fault::Fault;
use crate::memory::{Memory, Object};
use crate::observer::{Access, AccessKind, Actor, Observer, Release};
use crate::program::Program;
use crate::symbolic::{Bytes, Shadow};

pub(crate) struct Bus<'a, O: ?Sized> {
    pub program: &'a Program,
    pub memory: &'a mut Memory,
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
        }
        Ok(())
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
        if let Some(shadow) = &mut self.shadow {
            shadow.write(address, bytes);
        }
        self.observer.poked(address, bytes.len() as u64);
        Ok(())
    }

    pub fn release(&mut self, actor: Actor, object: Object, how: Release) {
        self.observer.release(actor, object, how);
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

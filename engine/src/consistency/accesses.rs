//! Each kind of access under weak memory. The interpreter calls these just before memory changes.

use super::relaxed::Behaviour;
use super::{Effect, Relaxed, Resolution};
use crate::access::{Access, AccessKind, Actor};
use crate::bus::Bus;
use crate::memory::{Memory, Object};
use crate::observer::{Observer, SyncEvent};
use crate::symbolic::Bytes;

/// A copy has a history for each piece of this size.
const WORD: u64 = 8;
/// A longer stretch of a copy has none.
const MAX_COPY: u64 = 512;

impl<O: Observer + ?Sized> Bus<'_, O> {
    /// The value that a load returns, if that is not the newest.
    #[inline(never)]
    pub fn stale_value(&mut self, access: Access) -> Option<u64> {
        let resolution = self.resolve(access, &|_| [Some((None, Effect::Read)), None])?;
        resolution.missed.map(|_| resolution.seen as u64)
    }

    /// What memory is to hold after a store of `value`.
    #[inline(never)]
    pub fn value_to_keep(&mut self, access: Access, value: u64) -> u64 {
        let resolution =
            self.resolve(access, &|_| [Some((None, Effect::Write(value.into()))), None]);
        let is_overtaken = resolution.is_some_and(|resolution| resolution.missed.is_some());
        self.memory
            .load(access.address, access.size as u8)
            .filter(|_| is_overtaken)
            .unwrap_or(value)
    }

    /// `None` under sequential consistency, and for an access that is about to fail.
    pub fn resolve(&mut self, access: Access, behaviour: Behaviour<'_>) -> Option<Resolution> {
        let resolution = self.relaxed.as_mut()?.resolve(self.memory, access, true, behaviour)?;
        if let Some(shadow) = &mut self.shadow
            && resolution.missed.and(resolution.effect.written()).is_some()
        {
            shadow.clear(access.address, access.size);
        }
        Some(resolution)
    }

    /// Makes stale what a copy or a wide load has read at `address`, piece by piece.
    pub fn age(&mut self, actor: Actor, address: u64, bytes: &mut Bytes, is_watched: bool) {
        let Some(relaxed) = &mut self.relaxed else { return };
        let whole = Access { actor, kind: AccessKind::Read, address, size: bytes.len() as u64 };
        let known = relaxed.taken.len();
        if is_watched {
            relaxed.for_each_piece(self.memory, whole, |_| Effect::Read);
        }
        // A replay may cut the copy into other pieces than the recorded run did.
        let scripted = if relaxed.is_advisory { &[] } else { relaxed.scripted(actor) }.to_vec();
        let mut is_stale = false;
        for deviation in scripted {
            let is_known = relaxed.taken.iter().rev().any(|taken| *taken == deviation);
            if deviation.overlay(address, &mut bytes.data) && !is_known {
                relaxed.settle();
                relaxed.taken.push_back(deviation);
            }
        }
        for index in known..relaxed.taken.len() {
            is_stale |= relaxed.taken[index].overlay(address, &mut bytes.data);
        }
        if is_stale {
            *bytes = Bytes::from(&bytes.data[..]);
        }
    }

    /// A copy or a wide store is about to write these bytes.
    pub fn buffer(&mut self, actor: Actor, address: u64, bytes: &[u8], is_watched: bool) {
        let Some(relaxed) = self.relaxed.as_mut().filter(|_| is_watched) else { return };
        let whole = Access { actor, kind: AccessKind::Write, address, size: bytes.len() as u64 };
        relaxed.for_each_piece(self.memory, whole, |piece| {
            let own = &bytes[(piece.address - address) as usize..][..piece.size as usize];
            Effect::Write(own.iter().rev().fold(0, |value, &byte| value << 8 | u128::from(byte)))
        });
    }

    pub fn is_call_watched(&self) -> bool {
        self.relaxed.as_ref().is_some_and(|relaxed| relaxed.turn.is_call_watched)
    }

    /// A fence, or synchronisation in the library.
    pub fn synchronise(&mut self, actor: Actor, event: SyncEvent) {
        self.observer.synchronise(actor, event);
        let Some(relaxed) = &mut self.relaxed else { return };
        match event {
            // Those that the library makes, on objects too large for an instruction.
            SyncEvent::AtomicLoad(..)
            | SyncEvent::AtomicStore(..)
            | SyncEvent::AtomicUpdate(..) => {
                relaxed.settle();
            }
            _ => relaxed.synchronise(actor, event),
        }
    }

    pub fn forget_history(&mut self, object: Object) {
        if let Some(model) = self.relaxed.as_mut().and_then(|relaxed| relaxed.model()) {
            model.forget(object.base..object.end());
        }
    }
}

impl Relaxed {
    fn for_each_piece(
        &mut self,
        memory: &Memory,
        whole: Access,
        effect: impl Fn(Access) -> Effect,
    ) {
        if whole.size > MAX_COPY || !memory.contains(whole.address, whole.size) {
            return self.settle();
        }
        let mut address = whole.address;
        while let Some(model) = self.model().filter(|_| address < whole.end()) {
            let limit = whole.end().min((address + 1).next_multiple_of(WORD));
            let size = model.location_at(address..limit).end().min(limit) - address;
            let piece = Access { address, size, ..whole };
            self.resolve(memory, piece, !whole.kind.writes(), &|_| {
                [Some((None, effect(piece))), None]
            });
            address += size;
        }
    }
}

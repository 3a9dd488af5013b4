//! Listens to a replay from both sides of the engine: as its environment and as its observer.

use std::cell::RefCell;
use std::rc::Rc;

use forebode_engine::memory::{Memory, Object};
use forebode_engine::program::ExternalId;
use forebode_engine::{
    Access, Actor, Call, Environment, Fault, HeldLock, Observer, Release, Reply, ThreadId, WaitKey,
};
use forebode_posix_model::Posix;

use super::Recorder;

pub struct TappedPosix {
    pub posix: Posix,
    pub recorder: Option<Rc<RefCell<Recorder>>>,
}

/// The engine forks a run to look ahead, and what happens there is no part of the trace.
impl Clone for TappedPosix {
    fn clone(&self) -> TappedPosix {
        TappedPosix { posix: self.posix.clone(), recorder: None }
    }
}

impl Environment for TappedPosix {
    fn call(&mut self, function: ExternalId, call: &mut Call<'_>) -> Result<Reply, Fault> {
        let Some(recorder) = self.recorder.as_ref().filter(|_| !call.is_agent()) else {
            return self.posix.call(function, call);
        };
        let entry = recorder.borrow_mut().enter(function, call, &self.posix);
        let reply = self.posix.call(function, call);
        recorder.borrow_mut().leave(entry, reply.as_ref().ok(), call, &self.posix);
        reply
    }

    fn reach(&self, function: ExternalId) -> forebode_engine::Reach {
        self.posix.reach(function)
    }

    fn fingerprint(&self) -> u64 {
        self.posix.fingerprint()
    }

    fn manner(&self) -> forebode_engine::Manner {
        self.posix.manner()
    }

    fn roots(&self) -> Vec<u64> {
        self.posix.roots()
    }

    fn locks_held(&self, thread: ThreadId) -> Vec<HeldLock> {
        self.posix.locks_held(thread)
    }

    fn blockers(&self, waiter: ThreadId, key: WaitKey, memory: &Memory) -> Vec<ThreadId> {
        self.posix.blockers(waiter, key, memory)
    }
}

/// What one entry into the library does to memory.
#[derive(Default)]
pub struct Effects {
    /// The bytes as they were before the entry.
    pub reads: Vec<(u64, Vec<u8>)>,
    /// Addresses and sizes.
    pub writes: Vec<(u64, u64)>,
    pub freed: Vec<Object>,
}

pub struct Tap(pub Rc<RefCell<Recorder>>);

impl Observer for Tap {
    fn access(&mut self, access: Access, memory: &Memory) {
        let recorder = &mut *self.0.borrow_mut();
        let Some(effects) = &mut recorder.effects else {
            return recorder.note_access(access, memory);
        };
        let overlaps = |&(at, size): &(u64, u64)| at < access.end() && access.address < at + size;
        if !access.kind.writes() && !effects.writes.iter().any(overlaps) {
            let mut bytes = vec![0; access.size as usize];
            if memory.read(access.address, &mut bytes).is_some() {
                effects.reads.push((access.address, bytes));
            }
        }
    }

    fn release(&mut self, _actor: Actor, object: Object, _how: Release) {
        if let Some(effects) = &mut self.0.borrow_mut().effects {
            effects.freed.push(object);
        }
    }

    fn poked(&mut self, address: u64, size: u64) {
        if let Some(effects) = &mut self.0.borrow_mut().effects {
            effects.writes.push((address, size));
        }
    }

    fn allocated(&mut self, _: forebode_engine::Actor, object: Object) {
        let recorder = &mut *self.0.borrow_mut();
        if recorder.effects.is_some() {
            recorder.known.hidden.insert(object.base);
        }
    }

    fn refused(&mut self, access: Access) {
        self.0.borrow_mut().refused = Some(access);
    }
}

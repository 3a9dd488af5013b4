//! What a run tells those who watch it.

use crate::access::Access;
use crate::access::Actor;
use crate::batch::{Action, Batch, Known};
use crate::consistency::WriteId;
use crate::memory::{Memory, Object, Origin};
use crate::position::ThreadId;
use crate::program::{MemoryOrder, Site};
use crate::spaces::{SpaceId, Switch};
use crate::stretch::Trail;
use crate::stride::SiteSet;

/// Names something that carries order from thread to thread: an object's address, and which of its
/// channels is meant if it has several.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SyncKey(pub u64, pub u8);

/// Something that a thread does which may order its accesses with those of another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SyncEvent {
    /// All that the actor has done is ordered before all that this new thread does.
    Spawn(ThreadId),
    /// All that this finished thread has done is ordered before what the actor does next.
    Join(ThreadId),
    /// Everything released to the key so far is ordered before what follows.
    Acquire(SyncKey),
    /// All that the actor has done is ordered before what follows a later `Acquire` of the key.
    Release(SyncKey),
    /// What was released to the key is forgotten.
    Reset(SyncKey),
    /// An atomic read, with its address, its order and its size in bytes.
    AtomicLoad(u64, MemoryOrder, u8),
    /// The same for a store, which ends the release sequences of its location.
    AtomicStore(u64, MemoryOrder, u8),
    /// The writing half of a read-modify-write; its reading half is an `AtomicLoad`.
    AtomicUpdate(u64, MemoryOrder, u8),
    /// It orders threads only through the atomic accesses around it.
    Fence(MemoryOrder),
}

/// How an object's life ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Release {
    /// Into the quarantine: later accesses to it are still reported.
    Free,
    /// With its frame or thread: its addresses may be used again.
    Expire,
}

/// How soon an observer must be told of plain accesses and of calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attention {
    /// Not at all.
    None,
    /// Before any other event. The bytes of memory may have changed by then, but not its objects.
    Batched,
    /// As each is made, which only the interpreter can do.
    Prompt,
}

/// Watches a run. It is part of the state, and is cloned with it.
pub trait Observer {
    /// A run is far quicker if its observer can wait.
    #[inline(always)]
    fn attention(&self) -> Attention {
        Attention::Prompt
    }

    /// Changes whenever what it has marked as [`Known`] for this thread may have stopped being so.
    /// It is zero for an observer that marks nothing.
    #[inline(always)]
    fn knowledge(&self, _thread: ThreadId) -> u64 {
        0
    }

    /// Takes the place of [`Observer::access`] and [`Observer::call`] for what compiled code has done.
    fn batch(&mut self, batch: Batch<'_>, memory: &Memory, _known: Known<'_>) {
        batch.actions().for_each(|action| match action {
            Action::Access(access) => self.access(access, memory),
            Action::Call(site) => self.call(site),
        });
    }

    /// An access that succeeded, or that failed only because the object was freed.
    fn access(&mut self, _access: Access, _memory: &Memory) {}

    /// The thread, which had made so many `steps`, has been taken through a stretch in one go.
    fn stretch(&mut self, trail: &Trail, thread: ThreadId, steps: u64, memory: &Memory) {
        trail.tell(self, (thread, steps), memory);
    }

    /// `object` is about to end, which counts as a write to all of it.
    fn release(&mut self, _actor: Actor, _object: Object, _how: Release) {}

    /// These addresses may be used anew, as when a freed object leaves the quarantine.
    fn forget(&mut self, _object: Object) {}

    /// The actor has made this event. Events come in the order of the run, among the accesses.
    fn synchronise(&mut self, _actor: Actor, _event: SyncEvent) {}

    /// A thread has come to the call at this site. It may yet pause there.
    #[inline(always)]
    fn call(&mut self, _site: Site) {}

    /// The thread enters or resumes a call of the environment, whose events come next. Their actor
    /// has the site of the program's own call, which may be of another library function.
    #[inline(always)]
    fn enter_library(&mut self, _thread: ThreadId, _function: crate::program::ExternalId) {}

    /// This space begins as a copy of the present one, with this thread.
    fn copy_space(&mut self, _copy: SpaceId, _first: ThreadId) {}

    /// From now on, addresses are those of another process.
    fn switch_space(&mut self, _switch: Switch<'_>) {}

    /// The actor ends a wait of `thread`, as a signal of a condition does. That orders no access.
    fn wake(&mut self, _actor: Actor, _thread: ThreadId) {}

    /// From now on the thread is, or is not, in the handler of a signal that it did not send itself.
    fn set_in_handler(&mut self, _thread: ThreadId, _is_in_handler: bool) {}

    /// Whether [`Observer::halts_before`] must be asked at every instruction, as for a debugger.
    fn is_stepping(&self) -> bool {
        false
    }

    /// The thread has come to `site`, with `depth` frames and `steps` steps behind it. It may yet
    /// pause there. A halt ends the move at once, in a state that is only fit to be looked at.
    fn halts_before(&mut self, _site: Site, _depth: usize, _steps: u64) -> bool {
        false
    }

    /// The environment has changed these bytes, whether or not that counts as an access.
    fn poked(&mut self, _address: u64, _size: u64) {}

    /// The environment has made this object. For a block of the heap, that counts as a write.
    fn allocated(&mut self, _actor: Actor, _object: Object) {}

    /// This access fails.
    fn refused(&mut self, _access: Access) {}

    /// Under weak memory, this comes before the events of an atomic access. It may be one that has
    /// `missed` a write, and all after that.
    fn enter_atomic(&mut self, _address: u64, _missed: Option<WriteId>) {}

    /// And this comes after them, with the `writer` if it wrote.
    fn leave_atomic(&mut self, _address: u64, _writer: Option<Actor>) {}

    /// Under weak memory, whether an access that `sites` leave out has raced since it was last asked.
    fn has_raced_outside(&mut self, _sites: &SiteSet) -> bool {
        false
    }
}

impl Observer for () {
    #[inline(always)]
    fn attention(&self) -> Attention {
        Attention::None
    }

    fn batch(&mut self, _batch: Batch<'_>, _memory: &Memory, _known: Known<'_>) {}
}

/// Lists the accesses.
impl Observer for Vec<Access> {
    fn access(&mut self, access: Access, _memory: &Memory) {
        self.push(access);
    }

    fn release(&mut self, actor: Actor, object: Object, _how: Release) {
        self.push(Access::to_whole(actor, object));
    }

    fn allocated(&mut self, actor: Actor, object: Object) {
        self.extend(
            matches!(object.origin, Origin::Heap(_)).then(|| Access::to_whole(actor, object)),
        );
    }
}

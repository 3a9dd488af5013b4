//! What a debugger may see of a thread.

use crate::environment::Environment;
use crate::machine::Machine;
use crate::memory::layout;
use crate::observer::Observer;
use crate::position::ThreadId;
use crate::program::{FunctionId, Site, Slot};

impl<E: Environment, O: Observer> Machine<E, O> {
    /// The function and site of a thread's frame. The root frame has depth 1.
    pub fn frame_at(&self, thread: ThreadId, depth: usize) -> Option<(FunctionId, Site)> {
        let frame = self.state.threads.get(thread.index())?.frames.get(depth.checked_sub(1)?)?;
        Some((frame.function, frame.site))
    }

    /// A word of the frame at this depth. Nothing checks that the slot is live, or is that frame's.
    pub fn slot_at(&self, thread: ThreadId, depth: usize, slot: Slot) -> Option<u64> {
        let thread = self.state.threads.get(thread.index())?;
        let frame = thread.frames.get(depth.checked_sub(1)?)?;
        thread.slots.get(frame.first_slot as usize + slot.index()).copied()
    }

    /// What the addresses of thread-locals are relative to.
    pub fn thread_local_base(&self, thread: ThreadId) -> u64 {
        layout::heap_of(self.state.thread(thread).locals_region).start
    }
}

//! The seam between the engine and a model of the world outside the program.

mod call;
mod dispatch;
mod guest_memory;
mod stack;
mod transfer;

pub use call::Call;
pub use stack::Continuation;
pub use transfer::Source;
pub(crate) use transfer::Transfer;

use crate::fault::Fault;
use crate::memory::Memory;
use crate::position::ThreadId;
use crate::program::{ExternalId, Site};
use crate::spaces::Switch;
use crate::status::{Wait, WaitKey};
use crate::symbolic::Value;

/// Answers the calls that the program does not define. It is part of the state, and cloned with it.
pub trait Environment: Clone {
    /// Begins a call, or enters it again after [`Reply::Block`] or [`Reply::Invoke`].
    fn call(&mut self, function: ExternalId, call: &mut Call<'_>) -> Result<Reply, Fault>;

    /// The thread of `call` cannot go on. If that ends only its process, this replies as a call
    /// that ends it would. Otherwise the fault comes back, and ends the run.
    fn fail(&mut self, fault: Fault, _call: &mut Call<'_>) -> Result<Reply, Fault> {
        Err(fault)
    }

    /// From now on, calls come from another process.
    fn switch_space(&mut self, _switch: Switch<'_>) {}

    /// What a call of this function can depend on and change.
    fn reach(&self, function: ExternalId) -> Reach;

    /// A stretch that was skipped has allocated a block of this size.
    fn note_skipped_allocation(&mut self, _size: u64) {}

    /// The same for one that it has freed.
    fn note_skipped_free(&mut self, _size: u64) {}

    /// Equal for environments that will behave alike.
    fn fingerprint(&self) -> u64;

    /// How the machine behaves in this environment. It is asked once, when a run starts.
    fn manner(&self) -> Manner {
        Manner::default()
    }

    /// The words that it keeps for the program, which may be all that points to a block.
    fn roots(&self) -> Vec<u64> {
        Vec::new()
    }

    /// The locks that a thread holds, oldest first.
    fn locks_held(&self, thread: ThreadId) -> Vec<HeldLock>;

    /// The threads that keep `waiter` from getting what it waits for, as far as is known.
    fn blockers(&self, waiter: ThreadId, key: WaitKey, memory: &Memory) -> Vec<ThreadId>;
}

/// What the engine leaves to the environment to decide.
#[derive(Clone, Copy, Debug, Default)]
pub struct Manner {
    /// An aligned load that starts in an object and ends beyond it is a violation, and no lapse.
    pub fails_over_reads: bool,
    /// A copy begins with its last word.
    pub copies_downward: bool,
    /// A new block may take the place of a freed one, so what the heap gives depends on other threads.
    pub reuses_addresses: bool,
    /// How much later than usual the run begins, by the clocks that the program sees.
    pub clock_lead: std::time::Duration,
}

impl Manner {
    /// For one [`Reply::Copy`]. A copy onto the start of its own source has to go up.
    pub fn goes_downward(self, to: u64, from: &Source, size: u64) -> bool {
        self.copies_downward && !matches!(*from, Source::Memory(from) if from.abs_diff(to) < size)
    }
}

/// What a call can depend on and change, the least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// It is a function of its arguments and of the bytes that it accesses, and allocates nothing.
    Pure,
    /// It is that, but for the blocks that it takes from its thread's heap, or frees.
    Heap,
    /// It reaches other threads only through the bytes that it accesses.
    Local,
    /// It synchronises through nothing but the objects that its first so many arguments name.
    Objects(usize),
    /// It uses the objects that its arguments point to, and what all threads share outside
    /// memory: files, sockets, output and time.
    World,
    /// It can change what another thread does next, wherever that is, as a signal does.
    Threads,
}

impl Reach {
    /// Whether its order among other threads' calls can matter, beyond the bytes that it accesses.
    pub fn is_event(self) -> bool {
        self > Reach::Local
    }
}

/// A lock as a report lists it beside an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct HeldLock {
    /// Of the lock itself, from which its name is found.
    pub address: u64,
    /// The program's call that took it.
    pub taken_at: Site,
    /// The argument of that call which names it. A wait on a condition takes its second.
    pub argument: u8,
}

/// What becomes of a library call, and of its thread, once the environment has had its say.
#[derive(Debug)]
pub enum Reply {
    /// The engine cuts the value to the width that the caller expects.
    Return(Value),
    /// A result of two words, such as a `long double` or an `ldiv_t`.
    ReturnPair(u64, u64),
    /// Returns zero, and offers the processor to other threads.
    Yield,
    /// Writes `size` bytes and then returns `result`. Other threads may run in the middle.
    Copy {
        /// The address of the first byte to write.
        to: u64,
        /// Where the bytes come from.
        from: Source,
        /// In bytes.
        size: u64,
        /// What the call returns after the last byte.
        result: Value,
    },
    /// The call is entered again when the thread is woken or its deadline passes.
    Block(Wait),
    /// The call is entered again, and other threads may run first.
    Continue,
    /// Calls the function at this address, and then enters the call again.
    Invoke {
        /// As a function pointer of the program has it.
        function: u64,
        /// One word each. [`Call::returned`] then has the result.
        arguments: Vec<u64>,
    },
    /// Abandons all frames, as if the thread's outermost callback had returned this.
    Unwind(u64),
    /// Abandons the frames above this depth, and enters the landing pad of the call there.
    Land {
        /// As [`Call::landing_pad_from`] gives it.
        depth: usize,
        /// The address that the pad gets.
        exception: u64,
        /// That of the clause which matched, or zero for a cleanup.
        selector: i32,
    },
    /// Makes an earlier call, for which [`Call::can_resume`] holds, return again.
    Resume {
        /// The call, such as one of `setjmp`.
        at: Continuation,
        /// What it returns this time.
        result: u64,
    },
    /// Parks the thread's stack, and calls a function that never returns on the one of this number,
    /// whose frames are dropped if it has any. `size` is in bytes.
    Begin {
        /// Any number but zero, which is the thread's own stack.
        stack: u64,
        /// How much the frames on it may take before it overflows.
        size: u64,
        /// As a function pointer of the program has it.
        function: u64,
        /// The function's only one.
        argument: u64,
    },
    /// Ends the caller's thread and its thread-locals, and wakes those who wait for it.
    FinishThread,
    /// Ends all threads of the caller's address space. If its process `exits`, leaks are noted.
    FinishSpace {
        /// False if the process is killed or replaced, which leaks nothing.
        exits: bool,
    },
    /// Ends the run.
    Exit(u8),
    /// The program only waits for more work, which is a normal end unless some of it is deadlocked.
    Idle,
    /// Ends the run as [`crate::Ending::Excluded`].
    Exclude,
}

//! Everything about a run that the engine owns. It is plain data, and cheap to clone.

use fixedbitset::FixedBitSet;
use triomphe::Arc;

use crate::bus::Bus;
use crate::chunked::Chunked;
use crate::clock::Clock;
use crate::consistency::Relaxed;
use crate::environment::Manner;
use crate::fault::{Ending, Fault};
use crate::interpreter::Interpreter;
use crate::lapse::Lapses;
use crate::memory::{Memory, Object, Origin, Protection, Ring, layout};
use crate::output::Output;
use crate::position::ThreadId;
use crate::program::{Global, GlobalId, Program, Site, Storage};
use crate::sharing::unshare;
use crate::spaces::{SpaceId, Spaces};
use crate::status::{Status, Statuses, WaitKey};
use crate::stretch::Landmarks;
use crate::stride::Stride;
use crate::symbolic::{Shadow, Terms};
use crate::thread::{Frame, Thread};
use crate::trace::Log;

/// The most that [`Machine::max_threads`](crate::Machine::max_threads) can be.
pub const MOST_THREADS: usize = 100_000;

#[derive(Clone, Debug, Default)]
pub(crate) struct State {
    /// That of the current address space.
    pub memory: Memory,
    pub spaces: Spaces,
    /// By [`ThreadId`]. None is ever removed.
    pub threads: Chunked<Arc<Thread>>,
    /// One for each thread. They are kept apart, so that waking one does not copy it.
    pub statuses: Statuses,
    pub clock: Clock,
    pub output: Output,
    pub shadow: Option<Box<Shadow>>,
    pub relaxed: Option<Box<Relaxed>>,
    pub lapses: Lapses,
    pub manner: Manner,
    pub log: Log,
    pub ending: Option<Arc<Ending>>,
}

impl State {
    const MAIN_STACK: u64 = 8 << 20;

    pub fn new(program: &Program) -> State {
        let (memory, main) = Self::start_of(program, 0, [0; 2]);
        let mut state = State { memory, ..State::default() };
        state.add_thread(main);
        state
    }

    /// The memory and the one thread of a program that has just been loaded.
    fn start_of(program: &Program, region: u32, arguments: [u64; 2]) -> (Memory, Thread) {
        let mut memory = Memory::default();
        for (object, global) in
            objects(program, 0, |s| s == Storage::Mutable || s == Storage::Constant)
        {
            memory.map(object, &global.image);
            if global.storage == Storage::Constant {
                memory.protect(object, Protection::ReadOnly);
            }
        }
        let thread = new_thread(program, &mut memory, region, arguments, Self::MAIN_STACK);
        (memory, Thread { space: SpaceId(region), runs_main: true, ..thread })
    }

    #[inline]
    pub fn thread(&self, id: ThreadId) -> &Thread {
        &self.threads[id.index()]
    }

    #[inline(always)]
    pub fn thread_mut(&mut self, id: ThreadId) -> &mut Thread {
        edit(&mut self.threads[id.index()])
    }

    pub fn thread_ids(&self) -> impl Iterator<Item = ThreadId> + use<> {
        (0..self.threads.count() as u32).map(ThreadId)
    }

    pub fn bus<'a, O: ?Sized>(
        &'a mut self,
        program: &'a Program,
        observer: &'a mut O,
    ) -> Bus<'a, O> {
        let (shadow, relaxed) = (self.shadow.as_deref_mut(), self.relaxed.as_deref_mut());
        Bus {
            program,
            memory: &mut self.memory,
            lapses: &mut self.lapses,
            shadow,
            relaxed,
            observer,
        }
    }

    #[inline(always)]
    pub fn interpreter<'a, O: ?Sized>(
        &'a mut self,
        program: &'a Program,
        observer: &'a mut O,
        id: ThreadId,
        stride: &'a Stride<'a>,
        work: &'a mut u64,
    ) -> Interpreter<'a, O> {
        let (shadow, relaxed) = (self.shadow.as_deref_mut(), self.relaxed.as_deref_mut());
        let bus = Bus {
            program,
            memory: &mut self.memory,
            lapses: &mut self.lapses,
            shadow,
            relaxed,
            observer,
        };
        let (code, thread) = (program.quick_code(), edit(&mut self.threads[id.index()]));
        let (manner, landmarks) = (self.manner, Landmarks::none());
        Interpreter { bus, code, thread, id, stride, work, manner, landmarks }
    }

    pub fn spawn(
        &mut self,
        program: &Program,
        parent: ThreadId,
        arguments: [u64; 2],
        stack_size: u64,
    ) -> Result<ThreadId, Fault> {
        let region = self.region_for_child_of(parent)?;
        let thread = new_thread(program, &mut self.memory, region, arguments, stack_size);
        Ok(self.add_thread(Thread { space: self.thread(parent).space, ..thread }))
    }

    /// Starts a copy of a thread, in a copy of its address space.
    pub fn fork(&mut self, parent: ThreadId) -> Result<ThreadId, Fault> {
        let region = self.region_for_child_of(parent)?;
        let terms = self.shadow.as_ref().map(|shadow| shadow.terms().clone());
        self.spaces.add(SpaceId(region), self.memory.private_copy(), terms.unwrap_or_default());
        Ok(self.add_thread(self.thread(parent).copy_into_region(region)))
    }

    /// Starts the program afresh, in a new address space.
    pub fn restart(&mut self, program: &Program, parent: ThreadId) -> Result<ThreadId, Fault> {
        let (memory, thread) = Self::start_of(program, self.region_for_child_of(parent)?, [0; 2]);
        self.spaces.add(thread.space, memory, Terms::default());
        Ok(self.add_thread(thread))
    }

    /// Ends all threads of the current address space where they are.
    pub fn finish_space(&mut self) {
        for id in Vec::from_iter(self.threads_of_current_space()) {
            self.thread_mut(id).abandon();
            self.statuses.set(id, Status::Finished);
        }
    }

    fn region_for_child_of(&mut self, parent: ThreadId) -> Result<u32, Fault> {
        let spawner = self.thread_mut(parent);
        spawner.children += 1;
        // The children of `main` have the even regions. All others share the odd ones.
        let preferred = match parent {
            ThreadId::MAIN => 2 * spawner.children,
            _ => 2 * ((spawner.region * 7 + spawner.children) % 64) + 1,
        };
        if self.threads.count() > MOST_THREADS {
            return Err(Fault::limit(format!(
                "the program starts more than {MOST_THREADS} threads"
            )));
        }
        let mut taken = FixedBitSet::with_capacity(MOST_THREADS + 2);
        taken.extend(self.threads.iter().map(|thread| thread.region as usize));
        let mut regions = (preferred..layout::REGIONS).step_by(2).chain(0..);
        Ok(regions.find(|&region| !taken[region as usize]).unwrap_or_default())
    }

    fn add_thread(&mut self, mut thread: Thread) -> ThreadId {
        if self.shadow.is_some() {
            thread.terms.resize(thread.slots.len(), None);
        }
        self.threads.push(Arc::new(thread));
        self.statuses.add(self.clock.now)
    }

    pub fn wake(&mut self, key: WaitKey) {
        self.statuses.wake(key, self.clock.now);
    }

    /// Turns on symbolic tracking.
    pub fn add_shadow(&mut self) {
        self.shadow = Some(Box::default());
        for id in self.thread_ids() {
            self.thread_mut(id).begin_terms();
        }
    }

    /// The threads that the current space has, or has had.
    pub fn threads_of_current_space(&self) -> impl Iterator<Item = ThreadId> {
        self.thread_ids().filter(|&id| self.thread(id).space == self.spaces.current())
    }

    /// Returns the space that is left, unless it has ended.
    pub fn switch_space(&mut self, to: SpaceId) -> Option<SpaceId> {
        let left = self.spaces.current();
        let is_live = self.statuses.unfinished().any(|(id, _)| self.thread(id).space == left);
        self.spaces.switch(to, is_live, &mut self.memory, self.shadow.as_deref_mut());
        self.relaxed.iter_mut().for_each(|relaxed| relaxed.switch_space(self.memory.shared()));
        is_live.then_some(left)
    }
}

#[inline(always)]
fn edit(thread: &mut Arc<Thread>) -> &mut Thread {
    let thread = unshare(thread);
    thread.fingerprint.clear();
    thread
}

/// Its thread-locals are put in `memory`.
fn new_thread(
    program: &Program,
    memory: &mut Memory,
    region: u32,
    arguments: [u64; 2],
    stack_size: u64,
) -> Thread {
    let root = program.function(Program::ROOT);
    let mut thread = Thread::new(region, stack_size);
    thread.slots = [&[0][..], &arguments].concat();
    thread.slots.resize(root.slots as usize, 0);
    thread.frames.push(Frame {
        function: Program::ROOT,
        site: Site(root.code.start),
        ..Frame::default()
    });

    let mut heap = layout::heap_of(region);
    for (object, global) in thread_locals(program, region) {
        memory.map(object, &global.image);
        heap.start = object.base + layout::footprint(object.size);
    }
    thread.heap = Ring::new(heap);
    thread
}

pub(crate) fn thread_locals(
    program: &Program,
    region: u32,
) -> impl Iterator<Item = (Object, &Global)> {
    objects(program, layout::heap_of(region).start, |storage| storage == Storage::ThreadLocal)
}

fn objects(
    program: &Program,
    base: u64,
    is_wanted: fn(Storage) -> bool,
) -> impl Iterator<Item = (Object, &Global)> {
    let wanted = (0..).zip(&program.globals).filter(move |(_, global)| is_wanted(global.storage));
    wanted.map(move |(id, global)| {
        let origin = Origin::Global(GlobalId(id));
        (Object { base: base + global.address, size: global.size, origin }, global)
    })
}

//! A run in progress. Cloning it forks the run.

use std::sync::Arc;
use std::time::Duration;

use crate::access::Access;
use crate::clock::{Imitation, JITTER, Time};
use crate::environment::{Environment, Reach};
use crate::fault::{Ending, Fault};
use crate::fingerprint::fingerprint_of;
use crate::lapse::{Lapse, Occasion};
use crate::memory::{Memory, Object, layout};
use crate::moves::{Move, Progress};
use crate::observer::Observer;
use crate::output::{Filter, Output, Stream};
use crate::position::{Position, ThreadId};
use crate::program::{AtomicKind, Callee, Op, Program, Site};
use crate::spaces::Switch;
use crate::state::{MOST_THREADS, State};
use crate::status::{Status, Wait, WaitKey};
use crate::stretch::{Skipper, Stretches};
use crate::stride::{Stride, Watch};
use crate::symbolic::Shadow;
use crate::turn::Turn;

/// For new runs. See [`Machine::starvation_bound`].
pub const DEFAULT_STARVATION_BOUND: Duration = Duration::from_secs(5);
/// For new runs. A replay needs no limit of its own.
pub const DEFAULT_MAX_THREADS: usize = layout::REGIONS as usize;

/// One run of a program, between two moves.
///
/// It is plain data, so a clone is an independent fork. The two share their pages until one writes.
#[derive(Clone)]
pub struct Machine<E, O> {
    pub(crate) program: Arc<Program>,
    pub(crate) state: State,
    /// Answers the program's library calls.
    pub environment: E,
    /// Is told of each access and each synchronisation, and cannot change the run.
    pub observer: O,
    /// How much virtual time may pass while a thread that could run does not. Without a bound,
    /// every retry loop with a deadline could be made to fail.
    pub starvation_bound: Duration,
    /// The run is given up once it has had more, finished ones included.
    pub max_threads: usize,
}

impl<E: Environment, O: Observer> Machine<E, O> {
    /// A run whose only thread, [`ThreadId::MAIN`], has yet to make its first move.
    pub fn new(program: Arc<Program>, environment: E, observer: O) -> Machine<E, O> {
        let state = State { manner: environment.manner(), ..State::new(&program) };
        let (starvation_bound, max_threads) = (DEFAULT_STARVATION_BOUND, MOST_THREADS);
        Machine { program, state, environment, observer, starvation_bound, max_threads }
    }

    /// A fork with another observer.
    pub fn observed_by<P>(&self, observer: P) -> Machine<E, P> {
        Machine {
            program: self.program.clone(),
            state: self.state.clone(),
            environment: self.environment.clone(),
            observer,
            starvation_bound: self.starvation_bound,
            max_threads: self.max_threads,
        }
    }

    /// Makes the input that is read from now on symbolic.
    pub fn track_symbols(&mut self) {
        self.state.add_shadow();
    }

    /// From now on, [`Machine::output`] has only what `filter` leaves.
    pub fn filter_output(&mut self, filter: Arc<dyn Filter>) {
        self.state.output.set_filter(filter);
    }

    /// Runs a thread that is not finished until it pauses. If it is waiting, its deadline passes.
    pub fn run(&mut self, next: Move, stride: &Stride<'_>) -> Progress {
        self.run_skipping(next, stride, None)
    }

    /// The same, and it comes to the same state. What `stretches` know is not computed again.
    pub fn run_skipping(
        &mut self,
        next: Move,
        stride: &Stride<'_>,
        stretches: Option<&mut Stretches>,
    ) -> Progress {
        Turn::new(next, *stride).make(self, stretches.map(Skipper::new))
    }

    /// Ends the run from outside, as a driver does when its allowance is used up.
    pub fn end(&mut self, ending: Ending) {
        self.state.output.end_lines();
        self.state.ending = Some(triomphe::Arc::new(ending));
    }

    /// `None` while the run can go on.
    pub fn ending(&self) -> Option<&Ending> {
        self.state.ending.as_deref()
    }

    pub(crate) fn next_due(&self) -> Option<Time> {
        self.state.statuses.unfinished().filter_map(|(_, status)| status.due()).min()
    }

    /// The threads that may move: those that are ready, and those whose deadline can pass without
    /// starving another.
    pub fn enabled(&self) -> impl Iterator<Item = ThreadId> {
        let next_due = self.next_due();
        let horizon = next_due.map(|due| due.saturating_add(self.starvation_bound));
        let may_move = move |status: Status| match status {
            Status::Ready { .. } => true,
            Status::Waiting(Wait { key: WaitKey::Idle, .. }) => false,
            status => status.due().is_some_and(|due| Some(due) <= horizon),
        };
        let statuses = &self.state.statuses;
        let is_idle = next_due.is_some() && !statuses.unfinished().any(|own| may_move(own.1));
        statuses.unfinished().filter_map(move |(thread, status)| {
            let is_enabled = if is_idle { status.due() == next_due } else { may_move(status) };
            is_enabled.then_some(thread)
        })
    }

    /// The accesses of the next action of a thread that has paused before it.
    pub fn next_accesses(&self, id: ThreadId) -> Vec<Access> {
        let thread = self.state.thread(id);
        if thread.fault.is_some() || !matches!(self.status(id), Status::Ready { .. }) {
            return Vec::new();
        }
        let instruction = &self.program.code[thread.top().site.index()];
        if !thread.is_interrupted
            && let Some(access) = crate::interpreter::plain_access(instruction, thread, id)
        {
            return vec![access];
        }
        let mut probe = self.observed_by(Vec::new());
        probe.run(id.into(), &Stride { fuel: 0, ..Stride::new(Watch::Everything) });
        probe.observer
    }

    /// Equal for states that have the same future. It leaves out the observer, the output so far,
    /// the time and the step counts.
    pub fn fingerprint(&self) -> u64 {
        let shared = self.shared_fingerprint() ^ self.model_fingerprint();
        self.unfinished().fold(fingerprint_of((shared, self.thread_count())), |hash, thread| {
            fingerprint_of((hash, thread, self.thread_fingerprint(thread)))
        })
    }

    /// Covers memory, the environment and the lapses. So it leaves out the threads, and which writes
    /// they could still miss.
    pub fn shared_fingerprint(&self) -> u64 {
        let State { memory, spaces, lapses, .. } = &self.state;
        fingerprint_of((
            memory.fingerprint() ^ spaces.fingerprint(),
            lapses,
            self.environment.fingerprint(),
        ))
    }

    /// Covers the thread's frames and live slots.
    pub fn thread_fingerprint(&self, thread: ThreadId) -> u64 {
        match self.status(thread) {
            Status::Finished => 0,
            // Of a deadline, only whether it can pass while others could run. Where none can be
            // starved, deadlines pass in their order, so it also counts how far off each is.
            Status::Waiting(Wait { deadline: Some(deadline), .. }) => {
                let (left, bound) = (deadline.saturating_sub(self.now()), self.starvation_bound);
                let distance = (left <= bound, (bound <= JITTER).then_some(left.as_millis()));
                fingerprint_of((self.state.thread(thread).fingerprint(&self.program), distance))
            }
            _ => self.state.thread(thread).fingerprint(&self.program),
        }
    }

    /// All forks of the run share it.
    pub fn program(&self) -> &Arc<Program> {
        &self.program
    }

    /// That of the thread that has moved last. See [`Machine::memory_for`].
    pub fn memory(&self) -> &Memory {
        &self.state.memory
    }

    #[inline]
    pub(crate) fn enter_space_of(&mut self, thread: ThreadId) {
        let to = self.state.thread(thread).space;
        if to != self.state.spaces.current() {
            let from = self.state.switch_space(to);
            let switch = Switch { from, to, shared: self.state.memory.shared() };
            self.environment.switch_space(switch);
            self.observer.switch_space(switch);
        }
    }

    /// Whether the program has started another process, or replaced itself.
    pub fn has_several_spaces(&self) -> bool {
        self.state.spaces.are_several
    }

    /// The memory in which this thread finds this address. [`Machine::memory`] is that of the
    /// thread that has moved last.
    pub fn memory_for(&self, thread: ThreadId, address: u64) -> &Memory {
        let parked = self.state.spaces.parked_memory(self.state.thread(thread).space);
        let is_private = |_: &_| !self.memory().is_shared(address);
        parked.filter(is_private).unwrap_or(self.memory())
    }

    /// The object that an access is to, even if it is freed.
    pub fn object_of(&self, access: Access) -> Option<Object> {
        self.memory_for(access.actor.thread, access.address).object_at(access.address)
    }

    /// Whether the address means the same byte to both threads.
    pub fn is_common_to(&self, [first, second]: [ThreadId; 2], address: u64) -> bool {
        self.state.thread(first).space == self.state.thread(second).space
            || self.memory().is_shared(address)
    }

    /// The faults that the run has carried on after, in ascending order.
    pub fn lapses(&self) -> impl Iterator<Item = Lapse> {
        self.state.lapses.first_occasions().keys().copied()
    }

    /// Where the run first had this lapse, if it has.
    pub fn occasion_of(&self, lapse: Lapse) -> Option<Occasion> {
        self.state.lapses.first_occasions().get(&lapse).copied()
    }

    /// What has been printed so far, less what a filter has dropped.
    pub fn output(&self) -> &Output {
        &self.state.output
    }

    /// Removes and returns what was printed, for a caller that passes it on as it comes.
    pub fn take_output(&mut self, stream: Stream) -> Vec<u8> {
        self.state.output.take(stream)
    }

    /// The path constraints and the symbolic output. `None` before [`Machine::track_symbols`].
    pub fn shadow(&self) -> Option<&Shadow> {
        self.state.shadow.as_deref()
    }

    /// The virtual time. Only sleeps and readings of the clock move it.
    pub fn now(&self) -> Time {
        self.state.clock.now
    }

    /// Has the program find the clock at this time, however often it looks. `None` lets it tick again.
    pub fn pin_clock(&mut self, time: Option<Time>) {
        self.state.clock.pin = time;
    }

    /// The most virtual time for which a thread that could run has been kept waiting.
    pub fn starvation(&self) -> Time {
        self.state.clock.starvation
    }

    /// Whether the program has seen the time, so that its behaviour may depend on it.
    pub fn has_read_clock(&self) -> bool {
        self.state.clock.reading_count() > 0
    }

    /// Gives each call that reads the clock the readings that it got in another run.
    pub fn imitate_clock(&mut self, other: &Machine<E, O>, imitation: Imitation) {
        self.state.clock.imitate(&other.state.clock, imitation);
    }

    /// Whether the thread's next move begins by taking a signal.
    pub fn is_interrupted(&self, thread: ThreadId) -> bool {
        self.state.thread(thread).takes_interrupt()
    }

    /// All that the run has had, in the order of their creation: finished ones and agents too.
    pub fn threads(&self) -> impl Iterator<Item = ThreadId> + use<E, O> {
        self.state.thread_ids()
    }

    /// How many there are of [`Machine::threads`].
    pub fn thread_count(&self) -> usize {
        self.state.threads.count()
    }

    /// Those of [`Machine::threads`] that may yet move. The others add nothing to its cost.
    pub fn unfinished(&self) -> impl Iterator<Item = ThreadId> {
        self.state.statuses.unfinished().map(|own| own.0)
    }

    /// Whether it has been created yet. The methods that take a thread panic if not.
    pub fn has_thread(&self, thread: ThreadId) -> bool {
        thread.index() < self.state.threads.count()
    }

    /// Whether the thread stands for something outside the program, such as a client.
    pub fn is_agent(&self, thread: ThreadId) -> bool {
        self.state.thread(thread).is_agent
    }

    /// Whether the thread is between [`Call::begin_section`](crate::Call::begin_section) and its
    /// end, where it is not preempted.
    pub fn is_in_atomic_section(&self, thread: ThreadId) -> bool {
        self.state.thread(thread).section.is_some()
    }

    /// A doomed thread still counts as ready, since its next move is to fail.
    pub fn status(&self, thread: ThreadId) -> Status {
        self.state.statuses.of(thread)
    }

    /// Whether the thread can move without time passing.
    pub fn is_awake(&self, thread: ThreadId) -> bool {
        self.status(thread).due().is_some_and(|due| due <= self.now())
    }

    /// How far the thread has got, in the terms that traces use.
    pub fn position(&self, thread: ThreadId) -> Position {
        self.state.thread(thread).position()
    }

    /// The fault that will end the run when this thread next moves.
    pub fn fault(&self, thread: ThreadId) -> Option<&Fault> {
        self.state.thread(thread).fault.as_ref()
    }

    /// The site that the thread's next action is charged to.
    pub fn site(&self, thread: ThreadId) -> Site {
        self.state.thread(thread).site()
    }

    /// The thread's next instruction, be it in the library.
    pub fn next_instruction(&self, thread: ThreadId) -> Site {
        self.state.thread(thread).top().site
    }

    /// The operation at [`Machine::next_instruction`].
    pub fn next_op(&self, thread: ThreadId) -> &Op {
        self.program.op(self.next_instruction(thread))
    }

    /// If the thread is at a call of the environment, how far that reaches, and its arguments.
    pub fn next_call(&self, id: ThreadId) -> Option<(Reach, impl Iterator<Item = u64>)> {
        let thread = self.state.thread(id);
        let Op::Call(call) = self.next_op(id) else { return None };
        let word = |&slot| thread.slots[thread.locate(slot)];
        let callee = match &call.callee {
            Callee::Pointer(slot) => self.program.callee_at(word(slot))?,
            callee => *callee,
        };
        let Callee::External(external) = callee else { return None };
        Some((self.environment.reach(external), call.arguments.iter().map(word)))
    }

    /// If the thread is at an atomic instruction, its address, and whether it may write.
    pub fn next_atomic_access(&self, id: ThreadId) -> Option<(u64, bool)> {
        let (Op::Atomic(atomic), thread) = (self.next_op(id), self.state.thread(id)) else {
            return None;
        };
        Some((
            thread.slots[thread.locate(atomic.address)],
            !matches!(atomic.kind, AtomicKind::Load),
        ))
    }

    /// Whether the thread is in the middle of a call of the environment, as after a wait.
    pub fn is_in_call(&self, thread: ThreadId) -> bool {
        self.state.thread(thread).pending_call().is_some()
    }

    /// A small number that, unlike a `ThreadId`, does not depend on the schedule.
    pub fn thread_name(&self, thread: ThreadId) -> u32 {
        self.state.thread(thread).region
    }

    /// A fingerprint of the sites of all the thread's frames.
    pub fn place(&self, thread: ThreadId) -> u64 {
        self.state.thread(thread).top().place()
    }

    /// How many frames the thread has.
    pub fn depth(&self, thread: ThreadId) -> usize {
        self.state.thread(thread).frames.len()
    }

    /// The program's own frames, innermost first.
    pub fn stack(&self, thread: ThreadId) -> Vec<Site> {
        self.state.thread(thread).stack_trace()
    }

    /// All frames, the library's too, innermost first.
    pub fn whole_stack(&self, thread: ThreadId) -> Vec<Site> {
        self.state.thread(thread).whole_stack_trace()
    }

    /// The arguments of the call at [`Machine::site`], if that is a call.
    pub fn call_arguments(&self, thread: ThreadId) -> Vec<u64> {
        let thread = self.state.thread(thread);
        let frame = thread.frames.iter().rfind(|frame| frame.charged_to.is_none());
        let arguments = frame.and_then(|frame| match self.program.op(frame.site) {
            Op::Call(call) => Some((&thread.slots[frame.first_slot as usize..], &call.arguments)),
            _ => None,
        });
        arguments.map_or(Vec::new(), |(slots, all)| all.iter().map(|s| slots[s.index()]).collect())
    }
}

//! What the environment can see and do during one call. Memory is in `guest_memory`.

use std::ops::Range;

use crate::access::{Access, Actor};
use crate::clock::{Reader, Time};
use crate::fault::{Fault, ViolationKind};
use crate::observer::{Observer, SyncEvent};
use crate::output::{Output, Stream};
use crate::position::ThreadId;
use crate::program::{ExternalId, Program, Site, Slot};
use crate::spaces::SpaceId;
use crate::state::State;
use crate::status::{Status, Wait, WaitKey};
use crate::symbolic::{Bytes, Printed, Reason, Term, Value};
use crate::thread::{PendingCall, Section};

/// One entry into a library function, by one thread. No other thread moves while it lasts.
///
/// A function that has to wait or to call back replies so, and is entered again later. See
/// [`Call::remember`].
pub struct Call<'a> {
    pub(super) program: &'a Program,
    pub(super) state: &'a mut State,
    pub(super) observer: &'a mut dyn Observer,
    pub(super) actor: Actor,
    pub(super) arguments: &'a [Slot],
    /// Of the caller's frame.
    pub(super) first_slot: usize,
    pub(super) hidden: Range<usize>,
    pub(super) pending: PendingCall,
    pub(super) timed_out: bool,
    pub(super) interruption: u64,
    pub(super) choice: u32,
    pub(super) alternatives: &'a mut u32,
    pub(super) has_synchronised: &'a mut bool,
}

impl<'a> Call<'a> {
    /// It outlives this entry, so it can be held while the call is changed.
    pub fn program(&self) -> &'a Program {
        self.program
    }

    /// The caller. Its accesses and synchronisation are what this call makes.
    pub fn thread(&self) -> ThreadId {
        self.actor.thread
    }

    /// The program's own call that led here.
    pub fn site(&self) -> Site {
        self.actor.site
    }

    /// Its part is zero unless the call is entered again.
    pub fn position(&self) -> crate::Position {
        self.state.thread(self.thread()).position()
    }

    /// In words.
    pub fn argument_count(&self) -> usize {
        self.arguments.len()
    }

    /// An argument with its term, zero-extended. A missing one is zero. Arguments are counted in
    /// words: a `long double` takes two.
    #[inline]
    pub fn value(&self, index: usize) -> Value {
        let (thread, at) = (self.state.thread(self.thread()), self.locate(index));
        Value { word: thread.slots[at], term: thread.terms.get(at).cloned().flatten() }
    }

    /// Lets a wrapper pass its call on: until this entry ends, these words are not counted.
    pub fn hide_arguments(&mut self, words: Range<usize>) {
        self.hidden = words;
    }

    /// The same for all after the first `count` words, so that they read as zero.
    pub fn end_arguments_at(&mut self, count: usize) {
        self.arguments = &self.arguments[..self.arguments.len().min(count + self.hidden.len())];
    }

    /// An argument, pinned to its present value.
    #[inline]
    pub fn word(&mut self, index: usize) -> u64 {
        if self.tracks_symbols() {
            return self.pin(&self.value(index));
        }
        self.state.thread(self.thread()).slots[self.locate(index)]
    }

    #[inline(always)]
    fn locate(&self, argument: usize) -> usize {
        let hidden = if argument < self.hidden.start { 0 } else { self.hidden.len() };
        let slot = self.arguments.get(argument + hidden).copied().unwrap_or(Slot::ZERO);
        self.first_slot + slot.index()
    }

    /// The first `N` arguments, pinned.
    pub fn words<const N: usize>(&mut self) -> [u64; N] {
        std::array::from_fn(|index| self.word(index))
    }

    /// The library uses all of its arguments, so one that is made of unwritten bytes is a lapse.
    #[cold]
    pub(super) fn use_arguments(&mut self, function: ExternalId) -> Result<(), Fault> {
        let (program, thread) = (self.program, self.state.thread_mut(self.actor.thread));
        let is_unwritten = self.arguments.iter().any(|&slot| thread.unwritten_bits(slot) != 0);
        thread.forget_dead_unwritten(program, thread.top().site, &[]);
        let name = &program.externals[function.index()];
        let detail = || format!("an argument of `{name}` depends on bytes that were never written");
        if is_unwritten { self.lapse(ViolationKind::UninitialisedRead, detail) } else { Ok(()) }
    }

    /// Notes a fault after which a real process carries on. See [`crate::Lapse`].
    pub fn lapse(
        &mut self,
        kind: ViolationKind,
        detail: impl FnOnce() -> String,
    ) -> Result<(), Fault> {
        self.state.lapses.note(self.program, kind, self.actor, detail)
    }

    /// Zero when the call begins, and then whatever [`Call::remember`] last set.
    pub fn phase(&self) -> u32 {
        self.pending.phase
    }

    /// Zero when the call begins, and then the word that [`Call::remember`] last set.
    pub fn saved(&self) -> u64 {
        self.pending.saved
    }

    /// Keeps a phase and a word until the call is entered again. Both count when states are
    /// compared, so a time or a count of retries here keeps a waiting loop from being recognised.
    pub fn remember(&mut self, phase: u32, saved: u64) {
        (self.pending.phase, self.pending.saved) = (phase, saved);
    }

    /// The accesses that `action` would make. It runs on a copy, so that nothing comes of it.
    pub fn rehearse(&self, action: impl FnOnce(&mut Call<'_>)) -> Vec<Access> {
        let mut accesses = Vec::new();
        action(&mut Call {
            state: &mut self.state.clone(),
            observer: &mut accesses,
            hidden: self.hidden.clone(),
            pending: self.pending.clone(),
            alternatives: &mut 0,
            has_synchronised: &mut false,
            ..*self
        });
        accesses
    }

    /// What the last function that this call invoked returned.
    pub fn returned(&self) -> u64 {
        self.pending.returned
    }

    /// What [`Program::INTERRUPT`] returned, if it ran since this call was last entered, or zero.
    pub fn interruption(&self) -> u64 {
        self.interruption
    }

    /// Whether the call is entered again because its deadline has passed.
    pub fn timed_out(&self) -> bool {
        self.timed_out
    }

    /// A recorded decision among `count` alternatives, such as which waiter wakes.
    pub fn choose(&mut self, count: usize) -> usize {
        if count <= 1 {
            return 0;
        }
        *self.alternatives = count as u32;
        self.state.log.choose(self.choice, count as u32) as usize
    }

    /// The time, for working out a deadline. The program must not see it.
    pub fn now(&self) -> Time {
        self.state.clock.now
    }

    /// The time, for the program to see. This is a recorded decision, and moves the clock a tick.
    pub fn read_clock(&mut self) -> Time {
        self.read_clock_from(Time::ZERO)
    }

    /// The same, by a caller that is held up until the `earliest` time.
    pub fn read_clock_from(&mut self, earliest: Time) -> Time {
        self.state.thread_mut(self.actor.thread).clock_readings += 1;
        let reader = self.reader();
        self.state.clock.read(reader, earliest)
    }

    /// Whether the caller has not read the clock from here before, and another thread has read it last.
    pub fn is_new_to_clock(&self) -> bool {
        self.state.clock.is_newcomer(self.reader())
    }

    fn reader(&self) -> Reader {
        (self.actor.thread, self.state.thread(self.actor.thread).top().place())
    }

    /// As [`crate::Manner::clock_lead`].
    pub fn clock_lead(&self) -> Time {
        self.state.manner.clock_lead
    }

    /// Starts a thread, whose [`Program::THREAD_START`] call gets `arguments`. All that this
    /// thread has done is ordered before it.
    pub fn spawn(&mut self, arguments: [u64; 2], stack_size: u64) -> Result<ThreadId, Fault> {
        let child = self.state.spawn(self.program, self.thread(), arguments, stack_size)?;
        self.synchronise(SyncEvent::Spawn(child));
        Ok(child)
    }

    /// Starts a copy of this thread in a copy of its address space. The copy enters this call again,
    /// with the phase and the word that it has now.
    pub fn fork(&mut self) -> Result<ThreadId, Fault> {
        let child = self.state.fork(self.thread())?;
        self.state.thread_mut(child).pending.push(self.pending.clone());
        self.observer.copy_space(self.space_of(child), child);
        self.synchronise(SyncEvent::Spawn(child));
        Ok(child)
    }

    /// Starts a main thread, in an address space that is as the program was loaded.
    pub fn restart(&mut self) -> Result<ThreadId, Fault> {
        let main = self.state.restart(self.program, self.thread())?;
        self.synchronise(SyncEvent::Spawn(main));
        Ok(main)
    }

    /// As [`crate::Machine::has_several_spaces`].
    #[inline]
    pub fn has_several_spaces(&self) -> bool {
        self.state.spaces.are_several
    }

    /// The address space in which a thread runs.
    pub fn space_of(&self, thread: ThreadId) -> SpaceId {
        self.state.thread(thread).space
    }

    /// The threads that the caller's address space has or has had, agents included.
    pub fn threads_of_space(&self) -> impl Iterator<Item = ThreadId> {
        self.state.threads_of_current_space()
    }

    /// Whether the caller is the first thread of a program, or a copy of that.
    pub fn runs_main(&self) -> bool {
        self.state.thread(self.thread()).runs_main
    }

    /// Starts a thread that stands for something outside the program, such as a client or a timer.
    pub fn spawn_agent(&mut self, arguments: [u64; 2]) -> Result<ThreadId, Fault> {
        let agent = self.spawn(arguments, 0)?;
        self.state.thread_mut(agent).is_agent = true;
        Ok(agent)
    }

    /// How many agents the caller's address space has.
    pub fn agent_count(&self) -> usize {
        let is_live_agent =
            |&id: &ThreadId| self.state.thread(id).is_agent && !self.has_finished(id);
        self.threads_of_space().filter(is_live_agent).count()
    }

    /// Whether the caller stands for something outside the program. See [`Call::spawn_agent`].
    pub fn is_agent(&self) -> bool {
        self.state.thread(self.thread()).is_agent
    }

    /// As [`Observer::set_in_handler`], for the calling thread.
    pub fn set_in_handler(&mut self, is_in_handler: bool) {
        self.observer.set_in_handler(self.actor.thread, is_in_handler);
    }

    /// Wakes a thread, and has it call [`Program::INTERRUPT`] before its next action. For the
    /// calling thread, that is when this call has replied.
    pub fn interrupt(&mut self, thread: ThreadId) {
        self.state.thread_mut(thread).is_interrupted = true;
        self.wake_thread(thread);
    }

    /// A small number that, unlike a `ThreadId`, does not depend on the schedule.
    pub fn thread_name(&self, thread: ThreadId) -> u32 {
        self.state.thread(thread).region
    }

    /// When a thread finishes, those who wait for its [`WaitKey::Thread`] are woken.
    pub fn has_finished(&self, thread: ThreadId) -> bool {
        self.state.statuses.of(thread) == Status::Finished
    }

    /// What a thread is blocked on.
    pub fn wait_of(&self, thread: ThreadId) -> Option<Wait> {
        match self.state.statuses.of(thread) {
            Status::Waiting(wait) => Some(wait),
            _ => None,
        }
    }

    /// Of its address space. Agents do not count.
    pub fn is_last_thread(&self) -> bool {
        let mut others = self.threads_of_space().filter(|&thread| thread != self.thread());
        others.all(|thread| self.has_finished(thread) || self.state.thread(thread).is_agent)
    }

    /// Makes all threads that wait for `key` try their calls again.
    pub fn wake(&mut self, key: WaitKey) {
        self.state.wake(key);
    }

    /// Makes one thread try its call again, whatever it waits for. It does nothing to one that is
    /// not waiting, and orders no access.
    pub fn wake_thread(&mut self, thread: ThreadId) {
        let since = self.now();
        if self.wait_of(thread).is_some() {
            self.state.statuses.set(thread, Status::Ready { since });
            self.observer.wake(self.actor, thread);
        }
    }

    /// Until the matching [`Call::end_section`], all that the thread does is one action of this call.
    pub fn begin_section(&mut self) {
        let thread = self.state.thread_mut(self.actor.thread);
        thread.section.get_or_insert(Section { site: self.actor.site, depth: 0 }).depth += 1;
    }

    /// Sections nest, so only the outermost end lets other threads in again.
    pub fn end_section(&mut self) {
        let section = &mut self.state.thread_mut(self.actor.thread).section;
        *section = section
            .filter(|open| open.depth > 1)
            .map(|open| Section { depth: open.depth - 1, ..open });
    }

    /// Tells the observer and the memory model of an ordering. It neither blocks nor wakes a
    /// thread.
    pub fn synchronise(&mut self, event: SyncEvent) {
        *self.has_synchronised |= !matches!(event, SyncEvent::Reset(_));
        self.state.bus(self.program, self.observer).synchronise(self.actor, event);
    }

    /// What the whole run has printed so far, in all its processes.
    pub fn output(&self) -> &Output {
        &self.state.output
    }

    /// Appends to a stream. Symbolic bytes stay so, and the two orders of a race can then be
    /// compared for all inputs.
    pub fn print(&mut self, stream: Stream, bytes: &Bytes) {
        let start = self.state.output.len(stream);
        self.state.output.append(stream, &bytes.data);
        for (index, _) in bytes.terms() {
            self.note_printed(stream, start + index, bytes.value(index), 0);
        }
    }

    /// Prints `text`, which spells `value`, without pinning the value. `format` is a fingerprint
    /// of how it is spelled.
    pub fn print_formatted(&mut self, stream: Stream, text: &[u8], value: &Value, format: u64) {
        self.note_printed(stream, self.state.output.len(stream), value.clone(), format);
        self.state.output.append(stream, text);
    }

    fn note_printed(&mut self, stream: Stream, offset: usize, value: Value, format: u64) {
        if let Some(shadow) = self.state.shadow.as_mut().filter(|_| value.is_symbolic()) {
            shadow.printed.push_back(Printed { stream, offset, value, format });
        }
    }

    /// Whether any value can be symbolic. If not, work that only builds terms can be skipped.
    pub fn tracks_symbols(&self) -> bool {
        self.state.shadow.is_some()
    }

    /// Byte number `index` of the program's input, which is symbolic if this run is.
    pub fn input(&self, index: u32, byte: u8, is_nonzero: bool) -> Value {
        let term = self.state.shadow.as_ref().map(|_| Term::input(index, is_nonzero));
        Value { word: byte.into(), term }
    }

    /// Fixes a value at what it is now.
    #[inline]
    pub fn pin(&mut self, value: &Value) -> u64 {
        if let Some(shadow) = &mut self.state.shadow {
            shadow.pin(value, self.actor.site);
        }
        value.word
    }

    /// Branches on a truth value. Each such branch is a path to explore, so where the result can
    /// be had with [`Value::select`], that is better.
    pub fn decide(&mut self, truth: &Value) -> bool {
        if let Some(shadow) = &mut self.state.shadow {
            shadow.observe(truth, self.actor.site, Reason::Library);
        }
        truth.word != 0
    }
}

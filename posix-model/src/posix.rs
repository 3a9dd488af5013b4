//! The state of the model, and its side of the engine's [`Environment`].

use std::collections::BTreeMap;
use std::sync::Arc;

use forebode_engine::memory::Memory;
use forebode_engine::program::{ExternalId, demangle};
use forebode_engine::{
    Call, Environment, Fault, HeldLock, Manner, Program, Reach, Reply, Switch, ThreadId, WaitKey,
    fingerprint_of,
};

use crate::annotations::{self, Mark, Marks};
use crate::dispatch::Rules;
use crate::environ::Variables;
use crate::expectations::FailedExpectation;
use crate::family::{self, End, Family};
use crate::files::{Descriptors, FileSystem};
use crate::habits::{Habit, Habits, Spare};
use crate::network::{Network, Service};
use crate::process::Process;
use crate::refusals::{Refusal, Refusals};
use crate::requests::Unanswered;
use crate::signals::Signals;
use crate::stdio::buffer;
use crate::table::{Function, OnError, Stop};
use crate::threads::{
    Cancellation, DroppedLocks, Futexes, Keys, Locks, NamedSemaphores, Onces, SourceLine, Threads,
    Waiters,
};
use crate::unwind::Unwinding;
use crate::world::World;
use crate::{catalog, dispatch, network, reach};

/// The machine, as the running process sees it. Whatever can live in the program's memory does, and
/// the rest is here.
#[derive(Clone)]
pub struct Posix {
    pub(crate) world: Arc<World>,
    /// By [`ExternalId`].
    pub(crate) functions: Arc<[Option<&'static Function>]>,
    /// Likewise.
    rules: Arc<[Rules]>,
    /// Likewise.
    reaches: Arc<[Reach]>,
    pub(crate) process: Process,
    pub(crate) family: Family,
    pub(crate) failed_expectation: FailedExpectation,
    pub(crate) unanswered: Option<Arc<Unanswered>>,
    pub(crate) habits: Habits,
    pub(crate) variables: Variables,
    pub(crate) threads: Threads,
    pub(crate) keys: Keys,
    pub(crate) locks: Locks,
    pub(crate) dropped: DroppedLocks,
    pub(crate) marks: Marks,
    pub(crate) waiters: Waiters,
    pub(crate) onces: Onces,
    pub(crate) futexes: Futexes,
    pub(crate) named_semaphores: NamedSemaphores,
    pub(crate) cancellation: Cancellation,
    pub(crate) signals: Signals,
    pub(crate) unwinding: Unwinding,
    pub(crate) network: Network,
    pub(crate) file_system: FileSystem,
    pub(crate) descriptors: Descriptors,
    pub(crate) buffers: buffer::Buffers,
    /// How many calls have added to those. It changes no answer.
    pub(crate) buffered_writes: u64,
    pub(crate) has_read_stdin: bool,
    pub(crate) unset_variables: Refusals,
}

impl Posix {
    /// The state before `main`: one process, with the three standard streams open. It fits only
    /// `program`.
    pub fn new(program: &Program, world: Arc<World>) -> Posix {
        Posix {
            functions: program.externals.iter().map(|name| catalog::find(name)).collect(),
            rules: program.externals.iter().map(|name| Rules::of(name)).collect(),
            reaches: program.externals.iter().map(|name| reach::in_world(name, &world)).collect(),
            process: Process::default(),
            family: Family::default(),
            failed_expectation: None,
            unanswered: None,
            habits: Habits::default(),
            variables: Variables::default(),
            threads: Threads::default(),
            keys: Keys::default(),
            locks: Locks::default(),
            dropped: DroppedLocks::new(program, &world.dropped_locks),
            marks: Marks::default(),
            waiters: Waiters::default(),
            onces: Onces::default(),
            futexes: Futexes::default(),
            named_semaphores: NamedSemaphores::default(),
            cancellation: Cancellation::default(),
            signals: Signals::default(),
            unwinding: Unwinding::default(),
            network: Network::default(),
            file_system: FileSystem::of(&world),
            descriptors: Descriptors::standard(&world),
            has_read_stdin: false,
            unset_variables: Refusals::default(),
            buffers: buffer::Buffers::default(),
            buffered_writes: 0,
            world,
        }
    }

    /// Whether the program has tried to read its standard input.
    pub fn has_read_stdin(&self) -> bool {
        self.has_read_stdin
    }

    /// What this run has asked for, and was not given.
    pub fn refusals(&self) -> impl Iterator<Item = &Refusal> {
        let stdin = (self.has_read_stdin && self.world.refuses_stdin).then_some(&Refusal::Stdin);
        let sources = [&self.file_system.refusals, self.network.refusals(), &self.unset_variables];
        sources.into_iter().flat_map(Refusals::iter).chain(stdin)
    }

    /// Where the program has first waited for a client, if the world has none.
    pub fn awaited_service(&self) -> Option<&Service> {
        self.network.awaited_service()
    }

    /// Whether the program itself has talked to one of its services.
    pub fn has_served_itself(&self) -> bool {
        self.network.has_served_itself()
    }

    /// What the run was given. Nothing that the program does changes it.
    pub fn world(&self) -> &Arc<World> {
        &self.world
    }

    /// Whether the program can mark values as input.
    pub fn can_mark(program: &Program) -> bool {
        program.externals.iter().any(|name| annotations::is_marking(name))
    }

    /// Those that this run has made, with the values that they got.
    pub fn marks(&self) -> impl Iterator<Item = &Mark> {
        self.marks.made.iter()
    }

    /// Those of [`World::dropped_locks`] on which this run has taken no lock.
    pub fn unused_drops(&self) -> impl Iterator<Item = &SourceLine> {
        let lines = self.world.dropped_locks.iter().enumerate();
        lines.filter(|(index, _)| !self.dropped.used.contains(index)).map(|(_, line)| line)
    }

    /// The contents of each file that the run created or changed, and `None` for each host file
    /// that it deleted. Paths below the working directory are relative to it.
    pub fn written_files(&self, memory: &Memory) -> BTreeMap<String, Option<Vec<u8>>> {
        self.file_system.written_files(memory)
    }

    /// The same, with what streams have yet to write.
    pub fn written_files_once_flushed(&self, memory: &Memory) -> BTreeMap<String, Option<Vec<u8>>> {
        buffer::files_once_flushed(self).written_files(memory)
    }

    /// What streams have yet to print to this output.
    pub fn unflushed_output(&self, stream: forebode_engine::Stream) -> Vec<u8> {
        buffer::unflushed_output(self, stream)
    }

    /// The `st_mode` of each name, a folder's too, that the run has made or given another mode, and
    /// zero for each that it has removed.
    pub fn changed_modes(&self) -> BTreeMap<String, u32> {
        self.file_system.changed_modes()
    }

    /// Why a scripted client has had nothing to connect to so far, if one has not.
    pub fn unserved_client(&self) -> Option<String> {
        network::unserved_client(self)
    }

    /// Whether a handler has run for a signal that its thread did not send itself.
    pub fn has_been_interrupted(&self) -> bool {
        self.signals.history.has_interrupted
    }

    /// Whether the run could have gone otherwise, had its world had this habit.
    pub fn has_occasion_for(&self, habit: Habit) -> bool {
        self.habits.has_occasion_for(habit)
    }

    /// Whether both runs have met their timeouts at the same places.
    pub fn has_same_timeouts(&self, other: &Posix) -> bool {
        self.habits.timeouts == other.habits.timeouts
    }

    /// Makes states equal that differ only in which waits have ended for no reason so far. A real
    /// system keeps no such record, and may end any wait.
    pub fn forget_spurious_wake_ups(&mut self) {
        self.habits.forget_spurious_wake_ups();
    }

    /// Zeroes what [`Posix::written_files`] have kept of the host's bytes without the program
    /// reading it, which leaves what a replay can know of them.
    pub fn blank_unread(&self, written: &mut BTreeMap<String, Option<Vec<u8>>>) {
        self.file_system.blank_unread(written);
    }

    /// Where the calling thread has its `errno`.
    pub fn errno_address(&self, call: &Call<'_>) -> u64 {
        self.threads.errno_address(call)
    }

    /// What a program would call the object of the library's at this address, which `thread` uses.
    pub fn name_of(&self, thread: ThreadId, address: u64) -> Option<&'static str> {
        let Process { environ, own_environ, main_arguments, .. } = self.process;
        let is_errno = self.threads.errno_address_of(thread) == Some(address);
        let names = [
            (environ, "environ"),
            (own_environ, "environ[..]"),
            (main_arguments[2], "environ[..]"),
        ];
        if self.threads.are_lock_stand_ins(address) {
            return Some("a lock of the C library");
        }
        is_errno.then_some(ERRNO).or(names.iter().find(|own| own.0 == address).map(|own| own.1))
    }

    /// The request that has ended the run, because the program was not loaded with an answer to it.
    pub fn unanswered(&self) -> Option<&Unanswered> {
        self.unanswered.as_deref()
    }

    /// Equal for runs in which signals have cut the same child processes short.
    pub fn killed_children(&self) -> u64 {
        self.family.killed_children
    }

    /// Whether the program has a function by which it can make such a request.
    pub fn can_request(program: &Program) -> bool {
        let requesting = ["dlopen", "dlsym", "dlvsym", "execve", "__forebode_exec_searching"];
        program.externals.iter().any(|name| requesting.contains(&name.as_str()))
    }

    #[inline]
    fn reply_to(
        &mut self,
        stop: Stop,
        call: &mut Call<'_>,
        on_error: OnError,
    ) -> Result<Reply, Fault> {
        match (stop, on_error) {
            (Stop::Fault(fault), _) => Err(fault),
            (Stop::Wait(wait), _) => Ok(Reply::Block(wait)),
            (Stop::Killed(signal), _) => family::finish(self, call, End::Killed(signal))
                .or_else(|stop| self.reply_to(stop, call, on_error)),
            (Stop::Error(errno), OnError::ReturnCode) => Ok(Reply::Return(errno.code().into())),
            (Stop::Error(errno), OnError::SetErrno(result)) => {
                errno.set(self, call)?;
                Ok(Reply::Return(result.into()))
            }
        }
    }

    fn all_locks(&self) -> impl Iterator<Item = &Locks> {
        std::iter::once(&self.locks).chain(self.family.locks())
    }

    /// How many calls have changed a file, or what a stream has yet to write.
    pub fn file_changes(&self) -> u64 {
        self.file_system.changes() + self.buffered_writes
    }
}

/// As [`Posix::name_of`] spells it.
pub const ERRNO: &str = "errno";

impl Environment for Posix {
    fn call(&mut self, id: ExternalId, call: &mut Call<'_>) -> Result<Reply, Fault> {
        let Some(function) = self.functions[id.index()] else {
            return Err(undefined(call.program(), id));
        };
        let outcome = dispatch::enter(self, call, function, self.rules[id.index()]);
        outcome.or_else(|stop| self.reply_to(stop, call, function.on_error))
    }

    fn fail(&mut self, fault: Fault, call: &mut Call<'_>) -> Result<Reply, Fault> {
        family::fail(self, call, fault)
            .or_else(|stop| self.reply_to(stop, call, OnError::ReturnCode))
    }

    fn switch_space(&mut self, switch: Switch<'_>) {
        family::switch(self, switch);
    }

    fn reach(&self, id: ExternalId) -> Reach {
        match self.rules[id.index()].ends_process && self.family.has_others() {
            true => Reach::Threads,
            false => self.reaches[id.index()],
        }
    }

    fn note_skipped_allocation(&mut self, size: u64) {
        self.habits.note_taking(Spare::block(size));
    }

    fn note_skipped_free(&mut self, size: u64) {
        self.habits.note_giving_back(Spare::block(size));
    }

    fn fingerprint(&self) -> u64 {
        let threads = (&self.threads, &self.keys, &self.locks, &self.waiters, &self.futexes);
        let files = (&self.file_system, &self.descriptors, &self.buffers, &self.network);
        let control = (&self.signals, &self.unwinding, &self.onces, &self.cancellation);
        let told = (&self.dropped, &self.marks, &self.habits, &self.failed_expectation);
        fingerprint_of((
            &self.process,
            &self.family,
            threads,
            files,
            control,
            told,
            &self.named_semaphores,
        ))
    }

    fn manner(&self) -> Manner {
        Manner {
            fails_over_reads: self.world.edition == crate::Edition::First,
            copies_downward: self.world.has_habit(Habit::CopiesDownward),
            reuses_addresses: self.world.has_habit(Habit::ReusesAddresses),
            clock_lead: crate::time::lead_in(&self.world),
        }
    }

    fn roots(&self) -> Vec<u64> {
        self.keys.pointers().chain(self.threads.results()).chain(self.process.pointers()).collect()
    }

    fn locks_held(&self, thread: ThreadId) -> Vec<HeldLock> {
        self.all_locks().flat_map(|locks| locks.held_by(thread)).collect()
    }

    fn blockers(&self, waiter: ThreadId, key: WaitKey, memory: &Memory) -> Vec<ThreadId> {
        match key {
            WaitKey::Object(address) => {
                let parked =
                    self.family.locks_beside(waiter).filter(|_| !memory.is_shared(address));
                parked.unwrap_or(&self.locks).holders(address).collect()
            }
            WaitKey::Thread(thread) => vec![thread],
            WaitKey::Sleep | WaitKey::Channel(_) | WaitKey::Idle => Vec::new(),
        }
    }
}

fn undefined(program: &Program, function: ExternalId) -> Fault {
    let symbol = &program.externals[function.index()];
    let name = demangle(symbol);
    Fault::unsupported(match program.libraries.get(symbol) {
        Some(library) => format!(
            "the function `{name}` is in {library}, which was not given: add that library as another input, or a source that defines the function"
        ),
        None => format!(
            "the function `{name}` is not modelled; give a source that defines it as another input"
        ),
    })
}

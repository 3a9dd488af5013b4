//! What a real system may do, and the model does only when it is asked to.
//!
//! Each habit shows some harm and hides other harm. A block that is handed out again, say, can no
//! longer be seen to be used after its `free`. So an analysis tries each that the program gives
//! occasion for on its own, and then all of them at once.

use std::hash::{Hash, Hasher};

use forebode_engine::program::Site;
use forebode_engine::{Call, ThreadId};

use crate::digest_map::DigestMap;
use crate::overtaken::Reading;
use crate::posix::Posix;
use crate::stdio::occasions::{EarlyOutput, ReadAhead};

/// A way of the system's that a [`crate::World`] can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Habit {
    /// A thread gets back the block that it has last freed, and the id that it has last joined. If
    /// it has none, it gets another thread's.
    ReusesAddresses,
    /// A copy begins with its last word.
    CopiesDownward,
    /// A thread's first wait at each place, on a condition or a futex, ends for no reason.
    WakesSpuriously,
    /// A call can be overtaken after each 16 bytes that it reads, and one that reads a number after
    /// each digit.
    ReadsSlowly,
    /// What is printed to stdout waits in its stream's buffer, as it does for a pipe or a file, and
    /// streams read ahead.
    BuffersStreams,
    /// The clocks go on to their next millisecond, and once to their next second, between two threads'
    /// readings.
    TurnsClocks,
    /// No thread that could run is kept waiting for more than a millisecond, so deadlines pass in
    /// their order.
    WakesPromptly,
    /// All of the others but that one, which only takes schedules away.
    AllAtOnce,
}

impl Habit {
    /// In the order in which they are tried.
    pub const ALL: [Habit; 8] = [
        Self::ReusesAddresses,
        Self::CopiesDownward,
        Self::WakesSpuriously,
        Self::ReadsSlowly,
        Self::BuffersStreams,
        Self::TurnsClocks,
        Self::AllAtOnce,
        Self::WakesPromptly,
    ];

    /// As traces and reports have it.
    pub fn name(self) -> &'static str {
        match self {
            Self::ReusesAddresses => "reused-addresses",
            Self::CopiesDownward => "downward-copies",
            Self::WakesSpuriously => "spurious-wake-ups",
            Self::ReadsSlowly => "slow-reads",
            Self::BuffersStreams => "buffered-streams",
            Self::TurnsClocks => "turning-clocks",
            Self::WakesPromptly => "prompt-wake-ups",
            Self::AllAtOnce => "all-at-once",
        }
    }

    /// The reverse of [`Habit::name`].
    pub fn named(name: &str) -> Option<Habit> {
        Habit::ALL.into_iter().find(|habit| habit.name() == name)
    }

    /// A clause about the system.
    pub fn describe(self) -> &'static str {
        match self {
            Self::ReusesAddresses => {
                "a freed block or a joined thread's id is handed out again at once"
            }
            Self::CopiesDownward => "a copy begins with its last word",
            Self::WakesSpuriously => "a wait ends with no signal (a spurious wake-up)",
            Self::ReadsSlowly => "a call is overtaken as it reads its operands",
            Self::BuffersStreams => "streams read ahead, and stdout is buffered as a pipe is",
            Self::TurnsClocks => "the clock turns between two threads' readings",
            Self::WakesPromptly => "no thread is kept waiting for a processor",
            Self::AllAtOnce => {
                "addresses are reused, waits end with no signal, copies go downward, calls are overtaken as they read, streams are buffered and the clock turns"
            }
        }
    }
}

/// Something that can be handed out again.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Spare {
    /// By the size of its chunk, in glibc's units of 16 bytes.
    Block(u64),
    ThreadId,
}

impl Spare {
    pub fn block(size: u64) -> Spare {
        Spare::Block(size.saturating_add(8).div_ceil(16).max(2))
    }

    fn bit(self) -> u64 {
        match self {
            Spare::Block(units) => 2 << (units % 63),
            Spare::ThreadId => 1,
        }
    }
}

/// A thread keeps so many spares of each kind, as glibc's cache does.
const MAX_SPARES: usize = 7;

#[derive(Clone, Default)]
pub(crate) struct Habits {
    /// Oldest first. No list is empty.
    spares: DigestMap<(Spare, ThreadId), Vec<u64>>,
    woken: DigestMap<(ThreadId, Site), ()>,
    /// What the call that a thread has at this depth has read of its operands.
    pub readings: DigestMap<(ThreadId, usize), Reading>,
    /// Whether the clocks have been taken to their next second.
    pub has_turned_second: bool,
    /// The rest changes no answer. This has a bit for each kind of spare that was given back.
    given_back: u64,
    could_reuse: bool,
    has_waited: bool,
    pub early_output: EarlyOutput,
    pub read_ahead: ReadAhead,
    pub could_turn_clock: bool,
    /// The first thread that has waited with a deadline.
    first_to_time: Option<ThreadId>,
    has_rival_deadlines: bool,
    /// The waits that have given up, and that of the timers if one has expired. A sleep is none.
    pub timeouts: im::OrdSet<Site>,
}

impl Hash for Habits {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (&self.spares, &self.woken, &self.readings, self.has_turned_second).hash(hasher);
    }
}

impl Habits {
    pub fn forget_spurious_wake_ups(&mut self) {
        self.woken = DigestMap::default();
    }

    pub fn note_giving_back(&mut self, spare: Spare) {
        self.given_back |= spare.bit();
    }

    pub fn note_taking(&mut self, spare: Spare) {
        self.could_reuse |= self.given_back & spare.bit() != 0;
    }

    pub fn note_deadline(&mut self, thread: ThreadId) {
        self.has_rival_deadlines |= *self.first_to_time.get_or_insert(thread) != thread;
    }

    pub fn has_occasion_for(&self, habit: Habit) -> bool {
        match habit {
            Habit::ReusesAddresses => self.could_reuse,
            Habit::CopiesDownward | Habit::ReadsSlowly | Habit::AllAtOnce => true,
            Habit::WakesSpuriously => self.has_waited,
            Habit::BuffersStreams => self.early_output.matters || self.read_ahead.matters,
            Habit::TurnsClocks => self.could_turn_clock,
            Habit::WakesPromptly => self.has_rival_deadlines,
        }
    }
}

pub(crate) fn give_back(posix: &mut Posix, call: &Call<'_>, spare: Spare, address: u64) {
    posix.habits.note_giving_back(spare);
    if posix.world.has_habit(Habit::ReusesAddresses) {
        let key = (spare, call.thread());
        let mut kept = posix.habits.spares.remove(&key).unwrap_or_default();
        kept.drain(..(kept.len() + 1).saturating_sub(MAX_SPARES));
        kept.push(address);
        posix.habits.spares.insert(key, kept);
    }
}

/// The last that the caller has given back, or else another thread of its process, if the world
/// reuses any.
pub(crate) fn take_spare(posix: &mut Posix, call: &Call<'_>, spare: Spare) -> Option<u64> {
    let habits = &mut posix.habits;
    habits.note_taking(spare);
    let own = (spare, call.thread());
    let of_its_kind = habits.spares.range((spare, ThreadId::MAIN)..).map(|entry| *entry.0);
    let mut others = of_its_kind.take_while(|key| key.0 == spare);
    let key = match habits.spares.contains_key(&own) {
        true => own,
        false => others.find(|key| call.space_of(key.1) == call.space_of(own.1))?,
    };
    let mut kept = habits.spares.remove(&key)?;
    let address = kept.pop();
    if !kept.is_empty() {
        habits.spares.insert(key, kept);
    }
    address
}

/// Runs that differ only in where an ended thread has waited are in the same state.
pub(crate) fn forget_thread(posix: &mut Posix, thread: ThreadId) {
    posix.habits.woken.remove_where(|key| key.0 == thread);
}

/// Whether the wait that the caller begins ends at once. Later ones are real, so a hang still shows.
pub(crate) fn wakes_spuriously(posix: &mut Posix, call: &Call<'_>) -> bool {
    let (habits, key) = (&mut posix.habits, (call.thread(), call.site()));
    habits.has_waited = true;
    let wakes = posix.world.has_habit(Habit::WakesSpuriously) && !habits.woken.contains_key(&key);
    if wakes {
        habits.woken.insert(key, ());
    }
    wakes
}

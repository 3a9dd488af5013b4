//! Makes a part of a resource, by putting a guard around random operations on it.

use super::dice::Dice;
use super::part::Part;
use super::resource::Resource;

/// A way to keep operations apart, which may not work.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Guard {
    Mutex,
    WriteLock,
    Semaphore,
    AtomicSpinLock,
    AtomicPeterson,
    /// One role starts when the other has set a flag.
    AtomicTurns,
    Nothing,
    /// The first role or the second takes no lock.
    ForgottenMutex,
    DifferentMutexes,
    /// It is released in the middle of an operation.
    InterruptedMutex,
    ReadLock,
    UncheckedTryLock,
    PlainSpinLock,
    PlainPeterson,
    /// Each role raises its flag, and gives up if the other's is raised.
    PlainDekker,
    PlainTurns,
}

use Guard::*;

const SOUND: &[Guard] =
    &[Mutex, Mutex, Mutex, WriteLock, Semaphore, AtomicSpinLock, AtomicPeterson, AtomicTurns];
const UNSOUND: &[Guard] = &[
    Nothing,
    Nothing,
    Nothing,
    ForgottenMutex,
    ForgottenMutex,
    DifferentMutexes,
    InterruptedMutex,
    InterruptedMutex,
    ReadLock,
    UncheckedTryLock,
    PlainSpinLock,
    PlainPeterson,
    PlainDekker,
    PlainTurns,
];

impl Guard {
    fn is_for_two(self) -> bool {
        matches!(self, AtomicPeterson | PlainPeterson | PlainDekker)
    }

    fn takes_turns(self) -> bool {
        matches!(self, AtomicTurns | PlainTurns)
    }

    fn globals(self) -> &'static str {
        match self {
            WriteLock | ReadLock => "static pthread_rwlock_t $lock = PTHREAD_RWLOCK_INITIALIZER;",
            Semaphore => "static sem_t $lock;",
            AtomicSpinLock | AtomicTurns => "static atomic_int $flag;",
            PlainSpinLock | PlainTurns => "static ‹volatile ¦›int $flag;",
            AtomicPeterson => "static atomic_int $wants[2], $turn;",
            PlainPeterson | PlainDekker => "static ‹volatile ¦volatile ¦›int $wants[2], $turn;",
            _ => "",
        }
    }

    /// `mutex` is one of the two that all parts share, and `is_careless` singles out one role.
    fn around(self, body: &str, role: usize, mutex: usize, is_careless: bool) -> String {
        let mutex = mutex ^ usize::from(self == DifferentMutexes && is_careless);
        let lock = format!("pthread_mutex_lock(&@mutexes[{mutex}]);");
        let unlock = format!("pthread_mutex_unlock(&@mutexes[{mutex}]);");
        let gap =
            if self == InterruptedMutex { format!("{unlock} {lock} ") } else { String::new() };
        let body = body.replace("~ ", &gap);
        let other = role ^ 1;
        match self {
            Nothing => body,
            ForgottenMutex if is_careless => body,
            Mutex | ForgottenMutex | DifferentMutexes | InterruptedMutex => {
                format!("{lock}\n{body}\n{unlock}")
            }
            UncheckedTryLock => format!("{}\n{body}\n{unlock}", lock.replace("_lock", "_trylock")),
            WriteLock => {
                format!("pthread_rwlock_wrlock(&$lock);\n{body}\npthread_rwlock_unlock(&$lock);")
            }
            ReadLock => {
                format!("pthread_rwlock_rdlock(&$lock);\n{body}\npthread_rwlock_unlock(&$lock);")
            }
            Semaphore => format!("sem_wait(&$lock);\n{body}\nsem_post(&$lock);"),
            AtomicSpinLock => {
                format!("while (atomic_exchange(&$flag, 1)) {SPIN}\n{body}\n$flag = 0;")
            }
            PlainSpinLock => format!("while ($flag) {SPIN}\n$flag = 1;\n{body}\n$flag = 0;"),
            AtomicPeterson | PlainPeterson => format!(
                "$wants[{role}] = 1; $turn = {other};\n\
                 while ($wants[{other}] && $turn == {other}) {SPIN}\n{body}\n$wants[{role}] = 0;"
            ),
            PlainDekker => {
                format!("$wants[{role}] = 1;\nif (!$wants[{other}]) {body}\n$wants[{role}] = 0;")
            }
            AtomicTurns | PlainTurns => {
                format!("while ($flag != {role}) {SPIN}\n{body}\n$flag = {};", role + 1)
            }
        }
    }
}

/// The body of a loop that waits. A call in it keeps a compiler from hoisting some flags.
pub const SPIN: &str = "‹{}¦sched_yield();›";

/// Has up to `threads` threads work on the resource.
pub fn guarded(resource: &Resource, is_harmless: bool, threads: usize, dice: &mut Dice) -> Part {
    let guard = dice.pick(if is_harmless { SOUND } else { UNSOUND });
    let count = if guard.is_for_two() { 2 } else { 2 + dice.below(threads - 1) };
    let (mutex, careless, changer) = (dice.below(2), dice.below(2), dice.below(2));
    let size = dice.pick(&["16", "48", "256", "1024"]);
    let fill = |text: &str| {
        let text = text.replace("SIZE", size);
        // Where all accesses are locked there is no race, and only a failure would be harm.
        if guard == InterruptedMutex { text.replace("EXPECT", "assert") } else { text }
    };
    let role = |role| {
        let mut bodies = Vec::new();
        for index in 0..1 + usize::from(dice.one_in(4)) {
            let changes = (role == changer && index == 0) || dice.one_in(3);
            let operation = dice.pick(if changes { resource.changes } else { resource.uses });
            bodies.push(format!("{{ {} }}", fill(operation)));
        }
        if guard.takes_turns() {
            bodies = vec![bodies.join("\n")];
        }
        let guarded = bodies.iter().map(|body| guard.around(body, role, mutex, role == careless));
        guarded.collect::<Vec<_>>().join("\n")
    };
    let guard_setup = if guard == Semaphore { "sem_init(&$lock, 0, 1);" } else { "" };
    Part {
        name: format!("{} under {guard:?}", resource.name),
        globals: format!("{}\n{}", fill(resource.globals), guard.globals()),
        setup: format!("{}\n{guard_setup}", resource.setup),
        roles: (0..count).map(role).collect(),
        teardown: fill(resource.teardown),
        waits: guard.takes_turns(),
    }
}

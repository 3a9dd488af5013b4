//! How far each function reaches. The table tells local functions from ordered ones. This says which
//! are known to do less than that, which lets a search skip work, and which do more.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use forebode_engine::{Program, Reach};

use crate::table::Function;
use crate::{Habit, World, catalog, family, math, overtaken, signals};

const PURE: &str = "memcpy memmove mempcpy memset memcmp bcmp memchr strlen strnlen strcmp strncmp \
    strchr strrchr strcpy strncpy abs labs llabs";

const HEAP: &str = "malloc calloc aligned_alloc memalign posix_memalign free realloc reallocarray";

const ON_NO_OBJECT: &str = "pthread_create thrd_create sched_yield pthread_yield thrd_yield";

/// None of them has a deadline, since time belongs to the world. A thread's handle counts as an object.
const ON_ONE_OBJECT: &str = "pthread_join pthread_detach thrd_join thrd_detach pthread_once call_once \
    pthread_mutex_init pthread_mutex_destroy pthread_mutex_lock pthread_mutex_trylock \
    pthread_mutex_unlock mtx_init mtx_destroy mtx_lock mtx_trylock mtx_unlock \
    pthread_cond_init pthread_cond_destroy pthread_cond_signal pthread_cond_broadcast \
    cnd_init cnd_destroy cnd_signal cnd_broadcast \
    pthread_rwlock_init pthread_rwlock_destroy pthread_rwlock_rdlock pthread_rwlock_tryrdlock \
    pthread_rwlock_wrlock pthread_rwlock_trywrlock pthread_rwlock_unlock \
    pthread_spin_init pthread_spin_destroy pthread_spin_lock pthread_spin_trylock pthread_spin_unlock \
    pthread_barrier_init pthread_barrier_destroy pthread_barrier_wait \
    sem_init sem_destroy sem_wait sem_trywait sem_post sem_getvalue __forebode_unseen_lock";

const ON_TWO_OBJECTS: &str = "pthread_cond_wait cnd_wait";

/// They act on another thread, or look at how far it has got. `syscall` can send a signal.
const ON_THREADS: &str =
    "pthread_cancel pthread_tryjoin_np pthread_timedjoin_np pthread_clockjoin_np syscall";

/// They can end a process, and so its threads, while the run goes on.
const ENDING: &str = "exit _exit _Exit quick_exit __forebode_thread";

/// Whether the function reaches other threads once there are several processes.
pub(crate) fn ends_process(name: &str) -> bool {
    ENDING.split(' ').any(|own| own == name)
}

/// A function that is not modelled only ends the run.
pub(crate) fn of(name: &str) -> Reach {
    static BY_NAME: LazyLock<BTreeMap<&str, Reach>> =
        LazyLock::new(|| catalog::entries().map(|(name, it)| (name, classify(name, it))).collect());
    BY_NAME.get(name).copied().unwrap_or(Reach::Local)
}

/// A call that is entered piece by piece keeps what it has read, and so is not pure.
pub(crate) fn in_world(name: &str, world: &World) -> Reach {
    let is_slow = || world.has_habit(Habit::ReadsSlowly) && overtaken::can_overtake(name);
    match of(name) {
        Reach::Pure if is_slow() => Reach::Local,
        reach => reach,
    }
}

fn classify(name: &str, function: &Function) -> Reach {
    let is_among = |names: &str| names.split_whitespace().any(|listed| listed == name);
    let is_in = |lists: &[&[Function]]| lists.iter().copied().flatten().any(|it| it.is_named(name));
    match function.is_scheduling_point {
        false if is_among(PURE) || is_in(math::PURE) => Reach::Pure,
        false if is_among(HEAP) => Reach::Heap,
        false => Reach::Local,
        true if name == Program::THREAD_START || is_among(ON_NO_OBJECT) => Reach::Objects(0),
        true if is_among(ON_ONE_OBJECT) => Reach::Objects(1),
        true if is_among(ON_TWO_OBJECTS) => Reach::Objects(2),
        true if is_among(ON_THREADS) || is_in(signals::SENDING) || is_in(family::FUNCTIONS) => {
            Reach::Threads
        }
        true => Reach::World,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_listed_function_gets_its_reach() {
        for (names, reach) in [
            (PURE, Reach::Pure),
            ("sqrt pow", Reach::Pure),
            (HEAP, Reach::Heap),
            ("strdup", Reach::Local),
            (ON_NO_OBJECT, Reach::Objects(0)),
            (ON_ONE_OBJECT, Reach::Objects(1)),
            (ON_TWO_OBJECTS, Reach::Objects(2)),
            ("printf rand pthread_cond_timedwait", Reach::World),
            (ON_THREADS, Reach::Threads),
            ("pthread_kill raise", Reach::Threads),
        ] {
            for name in names.split_whitespace() {
                assert_eq!(of(name), reach, "`{name}`");
            }
        }
    }
}

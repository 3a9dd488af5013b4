//! Thread-specific data, and the destructors of thread-local variables.

use forebode_engine::{Call, Reply, ThreadId};

use crate::call_ext::CallExt;
use crate::digest_map::DigestMap;
use crate::errno::{EAGAIN, EINVAL};
use crate::posix::Posix;
use crate::table::{Function, Outcome, local, ordered, require, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    ordered("pthread_key_create __pthread_key_create", create).or_code(),
    ordered("pthread_key_delete", delete).or_code(),
    local("pthread_getspecific", get),
    local("pthread_setspecific", set).or_code(),
    local("__cxa_thread_atexit_impl __cxa_thread_atexit", add_local_destructor),
];

const MAX_KEYS: u64 = 1024;
/// Destructors may set values again, so they are tried this often.
const ROUNDS: u64 = 4;

#[derive(Clone, Default, Hash)]
pub(crate) struct Keys {
    /// For each key that exists, a function or null.
    destructors: DigestMap<u64, u64>,
    /// Only those that are not null.
    values: DigestMap<(ThreadId, u64), u64>,
    /// Functions and their arguments, numbered from each thread's oldest.
    local_destructors: DigestMap<(ThreadId, u32), [u64; 2]>,
}

impl Keys {
    /// What the program has given it to keep.
    pub fn pointers(&self) -> impl Iterator<Item = u64> {
        self.values.values().copied().chain(self.local_destructors.values().map(|own| own[1]))
    }

    /// Those of a child process, whose one `thread` is a copy of `original`.
    pub fn for_child(&self, original: ThreadId, thread: ThreadId) -> Keys {
        let mut keys = Keys { destructors: self.destructors.clone(), ..Keys::default() };
        for (&(_, key), &value) in self.values.range((original, 0)..(original, MAX_KEYS)) {
            keys.values.insert((thread, key), value);
        }
        for (&(_, number), &own) in
            self.local_destructors.range((original, 0)..(original, u32::MAX))
        {
            keys.local_destructors.insert((thread, number), own);
        }
        keys
    }

    fn newest_local(&self, thread: ThreadId) -> Option<u32> {
        let mut own = self.local_destructors.range((thread, 0)..(thread, u32::MAX));
        own.next_back().map(|(key, _)| key.1)
    }

    pub fn next_local_destructor(&mut self, thread: ThreadId) -> Option<Reply> {
        let newest = (thread, self.newest_local(thread)?);
        let [function, argument] = self.local_destructors.remove(&newest)?;
        Some(Reply::Invoke { function, arguments: vec![argument] })
    }
}

fn add_local_destructor(Posix { keys, .. }: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let number = keys.newest_local(call.thread()).map_or(0, |newest| newest + 1);
    keys.local_destructors.insert((call.thread(), number), call.words());
    returns(0)
}

fn create(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let [result, destructor] = call.words();
    let destructors = &mut posix.keys.destructors;
    let key = (0..MAX_KEYS).find(|key| !destructors.contains_key(key)).ok_or(EAGAIN)?;
    call.store(result, 4, &key.into())?;
    destructors.insert(key, destructor);
    returns(0)
}

fn delete(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let key = call.int(0) as u64;
    posix.keys.destructors.remove(&key).ok_or(EINVAL)?;
    posix.keys.values.remove_where(|&(_, other)| other == key);
    returns(0)
}

fn get(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let slot = (call.thread(), call.int(0) as u64);
    returns(posix.keys.values.get(&slot).copied().unwrap_or(0))
}

fn set(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let key = call.int(0) as u64;
    require(posix.keys.destructors.contains_key(&key), EINVAL)?;
    match call.word(1) {
        0 => _ = posix.keys.values.remove(&(call.thread(), key)),
        value => posix.keys.values.insert((call.thread(), key), value),
    }
    returns(0)
}

/// The next destructor of a thread that is ending. The call's saved word, which starts at zero,
/// counts through the keys of all rounds.
pub(super) fn next_destructor(keys: &mut Keys, call: &mut Call<'_>) -> Option<Reply> {
    let thread = call.thread();
    while call.saved() < ROUNDS * MAX_KEYS {
        let (round, first) = (call.saved() / MAX_KEYS, call.saved() % MAX_KEYS);
        let next = keys.values.range((thread, first)..(thread, MAX_KEYS)).next();
        let Some((&(_, key), &value)) = next else {
            call.remember(call.phase(), (round + 1) * MAX_KEYS);
            continue;
        };
        keys.values.remove(&(thread, key));
        call.remember(call.phase(), round * MAX_KEYS + key + 1);
        if let function @ 1.. = keys.destructors[&key] {
            return Some(Reply::Invoke { function, arguments: vec![value] });
        }
    }
    None
}

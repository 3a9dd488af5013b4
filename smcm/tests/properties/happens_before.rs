//! The oracle is C++20's definition: the transitive closure of program order and of each pair of
//! events that synchronise. It has no clocks.

use forebode_engine::program::MemoryOrder::{self, Acquire, AcquireRelease, Relaxed, Release};
use forebode_engine::program::Site;
use forebode_engine::{Actor, SyncEvent, SyncKey, ThreadId};
use forebode_smcm::HappensBefore;
use proptest::prelude::*;
use proptest::sample::select;

const THREADS: u32 = 3;

#[derive(Clone, Copy, Debug)]
enum Action {
    Lock(u64),
    Unlock(u64),
    Load(u64, MemoryOrder),
    Store(u64, MemoryOrder),
    Update(u64, MemoryOrder),
    Fence(MemoryOrder),
}

/// A thread, and what it does. An event's step is its place in the run, counted from 1.
type Event = (u32, Action);

fn action() -> impl Strategy<Value = Action> {
    let place = || select(&[0x100, 0x200][..]);
    prop_oneof![
        1 => place().prop_map(Action::Lock),
        1 => place().prop_map(Action::Unlock),
        3 => (place(), select(&[Relaxed, Acquire][..])).prop_map(|(at, how)| Action::Load(at, how)),
        3 => (place(), select(&[Relaxed, Release][..])).prop_map(|(at, how)| Action::Store(at, how)),
        2 => (place(), select(&[Relaxed, Acquire, Release, AcquireRelease][..]))
            .prop_map(|(at, how)| Action::Update(at, how)),
        3 => select(&[Acquire, Release, AcquireRelease][..]).prop_map(Action::Fence),
    ]
}

impl Action {
    fn events(self) -> Vec<SyncEvent> {
        match self {
            Action::Lock(at) => vec![SyncEvent::Acquire(SyncKey(at, 0))],
            Action::Unlock(at) => vec![SyncEvent::Release(SyncKey(at, 0))],
            Action::Load(at, order) => vec![SyncEvent::AtomicLoad(at, order, 4)],
            Action::Store(at, order) => vec![SyncEvent::AtomicStore(at, order, 4)],
            Action::Update(at, order) => {
                vec![SyncEvent::AtomicLoad(at, order, 4), SyncEvent::AtomicUpdate(at, order, 4)]
            }
            Action::Fence(order) => vec![SyncEvent::Fence(order)],
        }
    }

    fn read(self) -> Option<u64> {
        if let Action::Load(at, _) | Action::Update(at, _) = self { Some(at) } else { None }
    }

    fn written(self) -> Option<u64> {
        if let Action::Store(at, _) | Action::Update(at, _) = self { Some(at) } else { None }
    }
}

/// Whether `read` reads from the release sequence that `write` heads.
fn carries(run: &[Event], write: usize, read: usize) -> bool {
    let Some(place) = run[write].1.written() else { return false };
    let breaks = |event: &Event| matches!(event.1, Action::Store(at, _) if at == place);
    write < read && run[read].1.read() == Some(place) && !run[write + 1..read].iter().any(breaks)
}

fn synchronises(run: &[Event], from: usize, to: usize) -> bool {
    let beside = |of: usize| move |&other: &usize| run[other].0 == run[of].0;
    let writes = match run[from].1 {
        Action::Unlock(lock) => return matches!(run[to].1, Action::Lock(at) if at == lock),
        Action::Store(_, order) | Action::Update(_, order) if order.releases() => from..from + 1,
        Action::Fence(order) if order.releases() => from..to,
        _ => return false,
    };
    let reads = match run[to].1 {
        Action::Load(_, order) | Action::Update(_, order) if order.acquires() => to..to + 1,
        Action::Fence(order) if order.acquires() => from..to,
        _ => return false,
    };
    (writes.filter(beside(from)))
        .any(|write| reads.clone().filter(beside(to)).any(|read| carries(run, write, read)))
}

/// For each event, a bit for each event that is itself or happens before it.
fn pasts(run: &[Event]) -> Vec<u64> {
    let mut pasts: Vec<u64> = Vec::new();
    for to in 0..run.len() {
        let edges = (0..to).filter(|&from| run[from].0 == run[to].0 || synchronises(run, from, to));
        pasts.push(edges.fold(1 << to, |past, from| past | pasts[from]));
    }
    pasts
}

proptest! {
    #![proptest_config(crate::seeded(3000))]

    #[test]
    fn the_clocks_order_exactly_what_the_standard_does(
        run in prop::collection::vec((1..=THREADS, action()), 1..30),
    ) {
        let actor = |thread, step| Actor { thread: ThreadId(thread), step, site: Site(0) };
        let mut clocks = HappensBefore::default();
        for child in 1..=THREADS {
            clocks.apply(actor(0, child.into()), SyncEvent::Spawn(ThreadId(child)));
        }
        for ((now, &(thread, action)), expected) in run.iter().enumerate().zip(pasts(&run)) {
            for event in action.events() {
                clocks.apply(actor(thread, now as u64 + 1), event);
            }
            let past = clocks.past_of(ThreadId(thread));
            for (earlier, &(other, _)) in run[..now].iter().enumerate() {
                let is_ordered = past.has(ThreadId(other), earlier as u64 + 1);
                prop_assert_eq!(is_ordered, expected >> earlier & 1 == 1, "{} and {}", earlier, now);
            }
        }
    }
}

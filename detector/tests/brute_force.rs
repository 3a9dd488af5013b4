//! The detector against happens-before worked out from its definition, as a graph of all events.

use std::collections::BTreeSet;

use forebode_detector::Detector;
use forebode_engine::memory::Memory;
use forebode_engine::memory::layout::{GLOBALS, PAGE_SIZE};
use forebode_engine::program::{MemoryOrder, Site};
use forebode_engine::{Access, AccessKind, Actor, Observer, SyncEvent, SyncKey, ThreadId};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

const THREADS: u32 = 3;

#[derive(Clone, Copy, Debug)]
enum Event {
    Access(AccessKind, u64, u64),
    Sync(SyncEvent),
    /// A read-modify-write.
    Update(u64, MemoryOrder),
}

type Trace = [(u32, Event)];

fn events() -> impl Strategy<Value = Event> {
    use MemoryOrder::*;
    let order = || select(&[Relaxed, Relaxed, Acquire, Release, AcquireRelease][..]);
    let kinds = select(&[AccessKind::Read, AccessKind::Write][..]);
    // Around the end of a page, and now and then over a whole one.
    let near = (PAGE_SIZE - 12..PAGE_SIZE + 12, 1..10u64);
    let ranges = prop_oneof![9 => near, 1 => Just((0, PAGE_SIZE)), 1 => Just((PAGE_SIZE - 3, PAGE_SIZE + 3))];
    prop_oneof![
        3 => (kinds, ranges).prop_map(|(kind, (at, size))| Event::Access(kind, GLOBALS + at, size)),
        1 => (0..2u64).prop_map(|key| Event::Sync(SyncEvent::Acquire(SyncKey(key, 0)))),
        1 => (0..2u64).prop_map(|key| Event::Sync(SyncEvent::Release(SyncKey(key, 0)))),
        2 => (0..2u64, order()).prop_map(|(at, order)| Event::Sync(SyncEvent::AtomicLoad(at, order, 1))),
        2 => (0..2u64, order()).prop_map(|(at, order)| Event::Sync(SyncEvent::AtomicStore(at, order, 1))),
        2 => (0..2u64, order()).prop_map(|(at, order)| Event::Update(at, order)),
        2 => order().prop_map(|order| Event::Sync(SyncEvent::Fence(order))),
    ]
}

/// Pairs of indices into the trace, earlier first.
/// Each access is made `times` times in a row, which can make its page a hot one.
fn detected(trace: &Trace, times: usize) -> BTreeSet<(usize, usize)> {
    let mut detector = Detector::default();
    let actor = |thread, step, site| Actor { thread: ThreadId(thread), step, site: Site(site) };
    for child in 1..THREADS {
        detector.synchronise(actor(0, 1, 0), SyncEvent::Spawn(ThreadId(child)));
    }
    for (index, &(thread, event)) in (0..).zip(trace) {
        let actor = actor(thread, 2 + u64::from(index), index);
        match event {
            Event::Access(kind, address, size) => {
                let (access, memory) = (Access { actor, kind, address, size }, Memory::default());
                (0..times).for_each(|_| detector.access(access, &memory));
            }
            Event::Sync(event) => detector.synchronise(actor, event),
            Event::Update(at, order) => {
                detector.synchronise(actor, SyncEvent::AtomicLoad(at, order, 1));
                detector.synchronise(actor, SyncEvent::AtomicUpdate(at, order, 1));
            }
        }
    }
    detector
        .take_sightings()
        .iter()
        .map(|(pair, ..)| (pair.sides[0].0.index(), pair.sides[1].0.index()))
        .collect()
}

/// The events that release through the write at `index`, or acquire through the read there: the
/// access itself if it is strong enough, and its thread's fences `among`.
fn ends(
    trace: &Trace,
    index: usize,
    order: MemoryOrder,
    among: std::ops::Range<usize>,
    is_strong: fn(MemoryOrder) -> bool,
) -> Vec<usize> {
    let is_fence = |&at: &usize| matches!(trace[at], (thread, Event::Sync(SyncEvent::Fence(order))) if thread == trace[index].0 && is_strong(order));
    among.filter(is_fence).chain(is_strong(order).then_some(index)).collect()
}

/// `before[b]` holds every `a` that happens before `b`.
fn happens_before(trace: &Trace) -> Vec<BTreeSet<usize>> {
    let mut edges = Vec::new();
    for (b, &(thread, event)) in trace.iter().enumerate() {
        edges.extend((0..b).filter(|&a| trace[a].0 == thread).map(|a| (a, b)));
        let (location, read_order) = match event {
            Event::Sync(SyncEvent::Acquire(key)) => {
                let releases = (0..b).filter(
                    |&a| matches!(trace[a].1, Event::Sync(SyncEvent::Release(own)) if own == key),
                );
                edges.extend(releases.map(|a| (a, b)));
                continue;
            }
            Event::Sync(SyncEvent::AtomicLoad(at, order, 1)) | Event::Update(at, order) => {
                (at, order)
            }
            _ => continue,
        };
        // The release sequences that the read's source is in: back through updates, up to a store.
        for a in (0..b).rev() {
            let (order, is_head) = match trace[a].1 {
                Event::Update(at, order) if at == location => (order, false),
                Event::Sync(SyncEvent::AtomicStore(at, order, 1)) if at == location => {
                    (order, true)
                }
                _ => continue,
            };
            for from in ends(trace, a, order, 0..a, MemoryOrder::releases) {
                let acquirers = ends(trace, b, read_order, b..trace.len(), MemoryOrder::acquires);
                edges.extend(acquirers.into_iter().map(|to| (from, to)));
            }
            if is_head {
                break;
            }
        }
    }
    edges.sort_unstable_by_key(|&(_, b)| b);
    let mut before = vec![BTreeSet::new(); trace.len()];
    for (a, b) in edges {
        let inherited = before[a].clone();
        before[b].extend(inherited.into_iter().chain([a]));
    }
    before
}

fn real_races(trace: &Trace) -> BTreeSet<(usize, usize)> {
    let before = happens_before(trace);
    let pairs = (0..trace.len()).flat_map(|b| (0..b).map(move |a| (a, b)));
    let conflict = |&(a, b): &(usize, usize)| match (trace[a].1, trace[b].1) {
        (Event::Access(kind, at, size), Event::Access(other_kind, other_at, other_size)) => {
            (kind.writes() || other_kind.writes())
                && at < other_at + other_size
                && other_at < at + size
        }
        _ => false,
    };
    pairs.filter(conflict).filter(|(a, b)| !before[*b].contains(a)).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_report_is_real_and_every_racing_access_is_reported(trace in prop::collection::vec((0..THREADS, events()), 2..40), times in prop_oneof![3 => Just(1), 1 => Just(300)]) {
        let (detected, real) = (detected(&trace, times), real_races(&trace));
        prop_assert!(detected.is_subset(&real), "{detected:?} against {real:?}");
        let later = |races: &BTreeSet<(usize, usize)>| races.iter().map(|race| race.1).collect::<BTreeSet<_>>();
        prop_assert_eq!(later(&detected), later(&real));
    }
}

//! Recognises a stale read that only makes a wait loop or a compare-and-swap loop go round again.
//!
//! RSan (section 4.3) has such loops annotated. We run the thread alone, with and without the stale
//! read. It is a retry if the thread comes back to the location having written no atomic, and then
//! reaches a state that it would have reached anyway.

use forebode_engine::consistency::Deviation;
use forebode_engine::schedule::FORK_WORK;
use forebode_engine::{Move, ThreadId, fingerprint_of};
use rustc_hash::FxHashSet;

use super::{Run, stride};

/// How far a thread is followed.
const MAX_MOVES: usize = 48;
/// A loop that gives up after fewer stale reads than this is no wait loop.
const PERSISTENCE: usize = 8;

/// A run in which `made`, which has this `deviation`, is more than a retry.
pub(super) fn lasting_effect(
    before: &Run,
    made: Move,
    deviation: Deviation,
    work: &mut u64,
) -> Option<Run> {
    let thread = made.thread;
    let mut advance = |run: &mut Run, choice| {
        let can_move = run.ending().is_none() && run.status(thread).due().is_some();
        can_move.then(|| *work += run.run(Move { thread, choice }, &stride()).work + FORK_WORK / 4)
    };
    let (mut usual, mut states) = (before.clone(), FxHashSet::from_iter([key(before)]));
    for _ in 0..MAX_MOVES {
        if advance(&mut usual, 0).is_none() || !states.insert(key(&usual)) {
            break;
        }
    }

    [1, PERSISTENCE].into_iter().find_map(|stale_reads| {
        let mut weak = before.clone();
        advance(&mut weak, made.choice);
        let (mut witness, mut has_returned) = (weak.clone(), false);
        let writes = weak.observer.write_count();
        // A store cannot be tried again, for it does not fail.
        for _ in (0..MAX_MOVES + stale_reads).take_while(|_| deviation.value.is_some()) {
            let is_back = is_at(&weak, thread, deviation);
            has_returned |= is_back;
            if has_returned && states.contains(&key(&weak)) {
                return None;
            }
            let is_stale = is_back && weak.deviation_count() < stale_reads && !deviation.overtaken;
            let has_written = !has_returned && weak.observer.write_count() > writes;
            if has_written || advance(&mut weak, if is_stale { made.choice } else { 0 }).is_none() {
                break;
            }
            if weak.deviation_count() > witness.deviation_count() {
                witness = weak.clone();
            }
        }
        Some(witness)
    })
}

/// A load may be followed by a compare-and-swap, but only the same instruction retries an exchange.
fn is_at(run: &Run, thread: ThreadId, deviation: Deviation) -> bool {
    run.next_atomic(thread).is_some_and(|(address, _)| address == deviation.address)
        && (!deviation.overtaken || Some(run.site(thread)) == deviation.site)
}

fn key(run: &Run) -> u64 {
    fingerprint_of((run.settled(()).fingerprint(), run.output().digest()))
}

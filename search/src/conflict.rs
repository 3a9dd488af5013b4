//! Two accesses of a race that are both next.

use forebode_detector::{Instance, SitePair};
use forebode_engine::memory::Origin;
use forebode_engine::{Access, Status, ThreadId};

use crate::{Lab, RaceKey, Run};

/// Two accesses that are both next in a run, and whose order matters. The manual calls that moment
/// a fork.
#[derive(Clone, Copy, Debug)]
pub struct Conflict {
    /// The race of which this is an instance.
    pub race: RaceKey,
    /// Neither has been made yet, so either can go first.
    pub accesses: [Access; 2],
    pub(crate) pair: SitePair,
}

impl Conflict {
    /// `None` unless they are by two threads, and their order matters.
    pub(crate) fn between(run: &Run, earlier: Access, later: Access) -> Option<Conflict> {
        let threads = [earlier.actor.thread, later.actor.thread];
        let is_conflict =
            earlier.conflicts_with(&later) && run.is_common_to(threads, later.address);
        (threads[0] != threads[1] && is_conflict).then(|| {
            let origin = run.object_of(later).map_or(Origin::Library, |object| object.origin);
            let pair = Instance { earlier, later, origin }.pair();
            Conflict { race: RaceKey::of(run.program(), pair), accesses: [earlier, later], pair }
        })
    }

    /// Fingerprints of the two stacks, in no particular order.
    pub fn places(&self, poised: &Run) -> [u64; 2] {
        let [a, b] = self.threads().map(|thread| poised.place(thread));
        [a.min(b), a.max(b)]
    }

    /// The two threads, in the order of [`Conflict::accesses`].
    pub fn threads(&self) -> [ThreadId; 2] {
        self.accesses.map(|access| access.actor.thread)
    }
}

/// The conflicts among the accesses that these threads have paused before.
pub fn conflicts(
    lab: &mut Lab<'_>,
    run: &Run,
    threads: impl IntoIterator<Item = ThreadId>,
) -> Vec<Conflict> {
    let is_at_watched_site = |&thread: &ThreadId| {
        matches!(run.status(thread), Status::Ready { .. }) && lab.watched.contains(run.site(thread))
    };
    let paused: Vec<ThreadId> = threads.into_iter().filter(is_at_watched_site).collect();
    if paused.len() < 2 {
        return Vec::new();
    }
    let accesses: Vec<Access> =
        paused.iter().flat_map(|&thread| lab.next_accesses(run, thread)).collect();
    let with_earlier = |(index, &later): (usize, &Access)| {
        accesses[..index].iter().filter_map(move |&earlier| Conflict::between(run, earlier, later))
    };
    accesses.iter().enumerate().flat_map(with_earlier).collect()
}

//! A run, and what tells its states, places and threads from those of other runs.

use forebode_detector::Detector;
use forebode_engine::{Machine, Observer, Status, ThreadId, fingerprint_of};
use forebode_posix_model::Posix;

/// One execution of the program, with the race detector on. A clone can go on in another way.
pub type Run = Machine<Posix, Detector>;

/// An observer that searches can run with.
pub trait Onlooker: Observer + Clone {
    /// Whether it knows that all threads but one have been joined. Accesses are then no events.
    fn is_sequential(&self) -> bool {
        false
    }
}

impl Onlooker for () {}

impl Onlooker for Detector {
    fn is_sequential(&self) -> bool {
        Detector::is_sequential(self)
    }
}

/// A thread, by a number that does not depend on the schedule.
pub(crate) type Name = u32;

/// A thread's stack, and whether the thread has already waited in the call at its top.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Place(u64, bool);

impl Place {
    pub fn of<O: Observer>(run: &Machine<Posix, O>, thread: ThreadId) -> Place {
        Place(run.place(thread), run.is_in_call(thread))
    }
}

/// Equal for runs that have the same past output and the same future.
pub fn state_key(run: &Run) -> u64 {
    // A program that has read the clock can tell how long it has taken. Any thread can be starved
    // for up to the bound, so smaller differences are none.
    let period = run.starvation_bound.as_nanos().max(1);
    let era = run.has_read_clock().then(|| run.now().as_nanos() / period);
    let output = (run.output().digest(), run.output().unfinished_digest());
    fingerprint_of((run.fingerprint(), era, output, threads_holding_up_time(run)))
}

/// A fingerprint does not tell a blocked thread from one that is about to block. That matters while a
/// sleeper is too far off to wake before all are blocked.
fn threads_holding_up_time(run: &Run) -> Option<u64> {
    let horizon = run.now().saturating_add(run.starvation_bound);
    let is_far = |thread| run.status(thread).due().is_some_and(|due| due > horizon);
    let ready = run.unfinished().filter(|&own| matches!(run.status(own), Status::Ready { .. }));
    run.unfinished().any(is_far).then(|| ready.fold(0, |key, own| fingerprint_of((key, own))))
}

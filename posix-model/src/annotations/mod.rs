//! What a program says about itself: through `forebode.h`, ThreadSanitizer's interface, or the
//! conventions of SV-COMP.

mod marks;

use forebode_engine::{Call, Reply, SyncEvent, SyncKey, ViolationKind};
pub use marks::Mark;
pub(crate) use marks::{Marks, is_marking};

use crate::table::{Function, Outcome, local, ordered, returns};

pub(crate) const FUNCTIONS: &[&[Function]] = &[ORDERING, VERIFYING, marks::FUNCTIONS];

const ORDERING: &[Function] = &[
    ordered("__forebode_release __tsan_release __tsan_mutex_pre_unlock", |_, call| {
        release(call, 0)
    }),
    ordered("__forebode_acquire __tsan_acquire", |_, call| acquire(call, 0)),
    ordered("__tsan_mutex_post_lock", |_, call| {
        const TRY_LOCK_FAILED: u64 = 1 << 5;
        if call.word(1) & TRY_LOCK_FAILED == 0 { acquire(call, 0) } else { returns(0) }
    }),
    // These take a file and a line first.
    ordered("AnnotateHappensBefore WTFAnnotateHappensBefore AnnotateRWLockReleased", |_, call| {
        release(call, 2)
    }),
    ordered("AnnotateHappensAfter WTFAnnotateHappensAfter AnnotateRWLockAcquired", |_, call| {
        acquire(call, 2)
    }),
    // They order nothing. A race that one of them would hide gets a verdict like any other.
    local(
        "__tsan_mutex_create __tsan_mutex_destroy __tsan_mutex_pre_lock __tsan_mutex_post_unlock \
         AnnotateRWLockCreate AnnotateRWLockDestroy AnnotateBenignRace AnnotateBenignRaceSized \
         AnnotateIgnoreReadsBegin AnnotateIgnoreReadsEnd AnnotateIgnoreWritesBegin \
         AnnotateIgnoreWritesEnd AnnotateThreadName",
        |_, _| returns(0),
    ),
];

const VERIFYING: &[Function] = &[
    ordered("__forebode_assume __VERIFIER_assume assume_abort_if_not", |_, call| {
        let is_false = call.value(0).truncate(32).equals(0);
        if call.decide(&is_false) { Ok(Reply::Exclude) } else { returns(0) }
    }),
    local("reach_error __VERIFIER_error", |_, _| {
        Err(ViolationKind::AssertionFailure.with("the error location is reached").into())
    }),
    ordered("__VERIFIER_atomic_begin", |_, call| {
        call.begin_section();
        call.synchronise(SyncEvent::Acquire(SECTIONS));
        returns(0)
    }),
    local("__VERIFIER_atomic_end", |_, call| {
        call.synchronise(SyncEvent::Release(SECTIONS));
        call.end_section();
        returns(0)
    }),
];

/// Keeps an annotated address apart from a lock that may lie there.
const CHANNEL: u8 = 7;
/// Atomic sections order each other as those of one lock would.
const SECTIONS: SyncKey = SyncKey(0, CHANNEL + 1);

fn release(call: &mut Call<'_>, argument: usize) -> Outcome {
    let key = SyncKey(call.word(argument), CHANNEL);
    call.synchronise(SyncEvent::Release(key));
    returns(0)
}

fn acquire(call: &mut Call<'_>, argument: usize) -> Outcome {
    let key = SyncKey(call.word(argument), CHANNEL);
    call.synchronise(SyncEvent::Acquire(key));
    returns(0)
}

//! How the plan ends. Where it can, it lets the program fail by itself.

use forebode_engine::memory::layout::GLOBALS;
use forebode_engine::{
    Access, Ending, Fault, Status, Stride, ThreadId, Violation, ViolationKind, Watch,
};

use super::{ALL_FRAMES, Mode, Recorder, Run, record_move};
use crate::reproducer::plan::{Op, Twin};

/// How many moves each thread of an endless loop makes past the end of the trace.
const LAPS: usize = 100;

/// A thread that has met a fault waits just before it. Natively it cannot do otherwise, while in
/// the interpreter others may go on, and may even end the run first.
pub struct Doom {
    /// Of the plan, when the thread has got there.
    length: usize,
    step: u64,
    /// The access at which a library call fails.
    refused: Option<(Twin, Access)>,
}

/// Whether a debugger should stop at the fault even if the sanitizers miss it.
fn can_go_unseen(kind: ViolationKind) -> bool {
    use ViolationKind::*;
    matches!(
        kind,
        OutOfBounds
            | UseAfterFree
            | UseAfterReturn
            | ReadOnlyWrite
            | StackOverflow
            | LockMisuse
            | OverlappingCopy
            | MisalignedAccess
    )
}

pub(super) fn finish(run: &mut Run, ending: Option<&Ending>) {
    let violation = if let Some(Ending::Violation(own)) = ending { Some(own) } else { None };
    if violation.is_some_and(|own| own.kind == ViolationKind::EndlessLoop) {
        go_round(run);
    }
    let recorder = &mut *run.observer.0.borrow_mut();
    if let Some(violation) = violation {
        return recorder.fail(violation, run);
    }
    recorder.pause_at(run.position(recorder.current));
    match ending {
        Some(&Ending::Exit(status)) => recorder.plan.add(Op::Exit).number(status.into()),
        Some(Ending::Excluded) => recorder.plan.add(Op::Leave).text("an assumption is false"),
        _ => recorder.plan.add(Op::Leave).text("the trace was cut off here"),
    };
}

/// Shows that the loop goes on natively too.
fn go_round(run: &mut Run) {
    run.leave_trace();
    for _ in 0..LAPS {
        for thread in run.enabled().collect::<Vec<ThreadId>>() {
            let stride = Stride { fuel: 100, ..Stride::new(Watch::Nothing) };
            record_move(run, thread, |run| run.run(thread.into(), &stride));
        }
    }
}

impl Recorder {
    pub(super) fn note_doom(&mut self, fault: &Fault, run: &Run) {
        use ViolationKind::{DivisionByZero, DivisionOverflow, Unreachable};
        let position = run.position(self.current);
        match fault {
            // These come after the step, which is done.
            Fault::Belated(_)
            | Fault::Violation(DivisionByZero | DivisionOverflow | Unreachable, _) => {
                self.advance_copy(position, run.memory());
                self.pause_at(position);
            }
            _ => {
                // A copy of an earlier step has ended, and one of this step is what fails.
                if self.thread().left_library.step < position.step {
                    self.advance_copy(position, run.memory());
                }
                self.pause(position.step.saturating_sub(1), ALL_FRAMES);
            }
        }
        let refused = self.refused.and_then(|own| Some((self.aim_at(own.address, run)?, own)));
        self.thread().doom =
            Some(Doom { length: self.plan.length(), step: position.step, refused });
    }

    /// The address may be in no object, but it comes from one of the call's pointers.
    fn aim_at(&mut self, address: u64, run: &Run) -> Option<Twin> {
        let pointers = self.thread().pointers.iter().copied();
        let nearest = pointers.filter(|&pointer| pointer <= address).max();
        let twins = self.twins(run.memory());
        twins.locate(address).or_else(|| match address {
            ..GLOBALS => Some(Twin::literal(address)),
            _ => Some(twins.given(nearest?)?.plus(address - nearest?)),
        })
    }

    fn dismiss_ended(&mut self, run: &Run) {
        let started = run.threads().take(self.threads.len()).skip(1);
        for own in started.filter(|&own| own != self.current && !run.is_agent(own)) {
            if run.status(own) == Status::Finished {
                self.plan.add(Op::Dismiss).number(own.0.into());
            }
        }
    }

    fn fail(&mut self, violation: &Violation, run: &Run) {
        let Violation { kind, thread, .. } = *violation;
        self.plan.failure = Some(kind);
        self.plan.checks_scopes = kind == ViolationKind::UseAfterReturn
            && run.lapses().filter(|lapse| lapse.kind == kind).count() == 1;
        let description = format!("{kind} in thread {thread}: {}", violation.detail);
        // A test fails as it exits, whichever thread had the failed expectation.
        let thread = if self.thread().doom.is_some() { self.current } else { thread };
        let doom = self.threads.get_mut(thread.index()).and_then(|own| own.doom.take());
        let Some(Doom { length, step, refused }) = doom else {
            // A hang, a leak, or a client's complaint.
            self.switch_to(if run.is_agent(thread) { self.current } else { thread }, run);
            self.pause_at(run.position(self.current));
            let check = if kind == ViolationKind::Leak {
                self.dismiss_ended(run);
                Op::CheckLeaks
            } else {
                Op::Abort
            };
            self.plan.add(Op::Arm).text(description).add(check);
            return;
        };
        self.plan.rewind(length);
        self.current = thread;
        self.plan.add(Op::Arm).text(description);
        match (self.thread().mode, refused) {
            _ if kind == ViolationKind::BrokenInvariant => _ = self.plan.add(Op::CheckInvariants),
            // A machine carries on, so the plan stops there for the debugger's sake.
            _ if kind == ViolationKind::UninitialisedRead => _ = self.plan.add(Op::Abort),
            (Mode::InCall, _) if kind == ViolationKind::LockMisuse => {
                self.plan.add(Op::CheckLock);
            }
            (Mode::InCall, Some((address, access))) => {
                let plan = self.plan.add(Op::Probe).twin(address);
                plan.number(access.size).number(access.kind.writes().into());
            }
            // The call itself is the failure, as `abort` is.
            (Mode::InCall, None) if !can_go_unseen(kind) => _ = self.plan.add(Op::Abort),
            (Mode::InCall, None) => {}
            // Native frames have other sizes.
            _ if kind == ViolationKind::StackOverflow => self.pause(step << 6, ALL_FRAMES),
            _ => self.pause(step, ALL_FRAMES),
        }
        self.plan.add(Op::Survived).number(can_go_unseen(kind).into());
    }
}

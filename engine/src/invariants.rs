//! Evaluates the user's predicates: Portend+'s "high-level semantic properties" (sections 4.6 and 6.1).
//!
//! The paper has them as assertions in the program. Ours run on a fork, in a thread of their own, so
//! they can call anything and change nothing.

use crate::environment::Environment;
use crate::fault::{Fault, Violation, ViolationKind};
use crate::interpreter::Exit;
use crate::machine::Machine;
use crate::memory::layout::function_address;
use crate::observer::Observer;
use crate::position::ThreadId;
use crate::program::{FunctionId, Op, demangle};
use crate::schedule::FORK_WORK;
use crate::stride::{Checks, Pause, Stride, Watch};
use crate::thread::PendingCall;
use crate::turn::Turn;

const STACK_SIZE: u64 = 8 << 20;
const MAX_WORK: u64 = 10_000_000;

impl<E: Environment, O: Observer> Machine<E, O> {
    /// Takes one action, and evaluates the invariants if that calls for it. Returns `None` if the
    /// move can go on.
    pub(crate) fn take_checked_action(
        &mut self,
        turn: &mut Turn<'_>,
    ) -> Result<Option<Pause>, Fault> {
        let (id, whole) = (turn.thread, turn.stride);
        if whole.checks == Checks::Confirm {
            self.run_up_to_action(turn)?;
        }
        let (before, stack) = (self.position(id), self.stack(id));
        let is_watched_write = whole.watch.covers(self.site(id))
            && self.next_accesses(id).iter().any(|access| access.kind.writes());
        let is_atomic = matches!(self.next_op(id), Op::Atomic(_) | Op::Fence(_));

        turn.stride = Stride { watch: Watch::Everything, ..whole };
        let pause = turn.run_to_pause(self, None)?;
        turn.stride = whole;
        let is_copying =
            self.state.thread(id).pending_call().is_some_and(|call| call.transfer.is_some());
        let is_due = is_watched_write && !is_copying || is_atomic || turn.has_synchronised;
        let has_begun = self.state.threads.count() > 1;
        if (is_due && has_begun || whole.checks == Checks::Confirm)
            && !matches!(pause, Pause::Ended | Pause::Finished)
            && let Err(fault) = self.evaluate_invariants(id, &mut turn.library_work)
            && whole.checks != Checks::Learn
        {
            self.state.log.note_breach(id, before);
            let Fault::Violation(kind, detail) = fault else { return Err(fault) };
            let violation = Violation::new(kind, detail.into(), id, stack);
            return Err(Fault::Belated(Box::new(violation)));
        }
        Ok((pause != Pause::BeforeAction || is_copying).then_some(pause))
    }

    fn evaluate_invariants(&mut self, id: ThreadId, work: &mut u64) -> Result<(), Fault> {
        let is_alone = self.unfinished().all(|other| other == id);
        for &function in &self.program.clone().invariants {
            let mut fork = self.settled(());
            let result = fork.evaluate(id, function, work);
            if let (Some(own), Some(learnt)) = (&mut self.state.shadow, &fork.state.shadow) {
                own.require_all_of(learnt);
            }
            let name = || demangle(&self.program.function(function).name);
            let detail = match result {
                Ok(Some(0)) => format!("`{}` returns 0", name()),
                Ok(_) => continue,
                // The last thread may be taking down what the invariant looks at.
                Err(Fault::Violation(..)) if is_alone => continue,
                Err(Fault::Violation(kind, detail)) => {
                    format!("`{}` fails ({kind}): {detail}", name())
                }
                Err(fault) => return Err(fault),
            };
            return Err(ViolationKind::BrokenInvariant.with(detail));
        }
        Ok(())
    }
}

impl<E: Environment> Machine<E, ()> {
    /// `None` if the function would have to wait, as for a lock that is held.
    fn evaluate(
        &mut self,
        parent: ThreadId,
        function: FunctionId,
        work: &mut u64,
    ) -> Result<Option<u64>, Fault> {
        let (program, id) =
            (self.program.clone(), self.state.spawn(&self.program, parent, [0; 2], STACK_SIZE)?);
        let mut turn =
            Turn::new(id.into(), Stride { fuel: MAX_WORK, ..Stride::new(Watch::Nothing) });
        self.state.thread_mut(id).pending.push(PendingCall { depth: 1, ..PendingCall::default() });
        self.state
            .interpreter(&program, &mut (), id, &turn.stride, &mut 0)
            .invoke(function_address(function), &[])?;
        let result = loop {
            let exit = self
                .state
                .interpreter(&program, &mut (), id, &turn.stride, &mut turn.work)
                .run()?;
            let pause = match (exit, self.state.thread(id).pending_call()) {
                (Exit::External(_), Some(root)) if root.depth == 1 => break Some(root.returned),
                (Exit::External(external), _) => self.call_external(external, &mut turn)?,
                (Exit::Pause(pause), _) => Some(pause),
                (Exit::Landmark, _) => unreachable!("no landmarks are set"),
            };
            match pause {
                None => {}
                Some(Pause::OutOfFuel) => {
                    let name = demangle(&program.function(function).name);
                    return Err(Fault::limit(format!(
                        "the invariant `{name}` takes more than {MAX_WORK} instructions"
                    )));
                }
                Some(_) => break None,
            }
        };
        *work += FORK_WORK + turn.work + turn.library_work;
        Ok(result)
    }
}

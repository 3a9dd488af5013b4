//! Takes a thread through a call of the environment, and acts on the reply.

use super::{Call, Continuation, Environment, Reply, Transfer};
use crate::access::Actor;
use crate::fault::{Ending, Fault, Violation};
use crate::interpreter::Interpreter;
use crate::machine::Machine;
use crate::memory::Origin;
use crate::memory::layout::{AREA_SIZE, function_address};
use crate::number::mask;
use crate::observer::{Observer, Release};
use crate::position::{Position, ThreadId};
use crate::program::{CallSite, ExternalId, Op, Program, Slot};
use crate::state::{State, thread_locals};
use crate::status::{Status, WaitKey};
use crate::stride::{Pause, Stride, Watch};
use crate::symbolic::Value;
use crate::thread::PendingCall;
use crate::turn::Turn;

/// What a call costs in a budget, beside one unit for each `BYTES_PER_WORK` that it copies.
const CALL_WORK: u64 = 20;
const BYTES_PER_WORK: u64 = 8;
/// A thread that computes this long with no action is interrupted where it is.
const RUN_UP: u64 = 1 << 18;

impl<E: Environment, O: Observer> Machine<E, O> {
    /// Returns `None` if the thread can go on.
    #[inline(always)]
    pub(crate) fn call_external(
        &mut self,
        external: ExternalId,
        turn: &mut Turn<'_>,
    ) -> Result<Option<Pause>, Fault> {
        let (program, id, stride) = (&*self.program, turn.thread, &turn.stride);
        let thread = self.state.thread(id);
        let instruction = &program.code[thread.top().site.index()];
        let Op::Call(site) = &instruction.op else { return Ok(None) };
        let is_resumed = thread.pending_call().is_some();
        let is_interrupt = thread.top().function == Program::INTERRUPTED;
        let position = match is_resumed {
            true => thread.position().plus_parts(1),
            false => Position { step: thread.steps + u64::from(instruction.steps), part: 0 },
        };
        let is_watched = self.is_call_watched(id, site, stride.watch);
        let is_point = turn.work > 0 && self.environment.reach(external).is_event();
        if position > stride.limit
            || is_watched && turn.work > 0
            || is_point && stride.watch.covers_synchronisation()
        {
            return Ok(Some(Pause::BeforeAction));
        }
        turn.points_passed += u64::from(is_point);

        self.state.begin_call(is_watched);
        let thread = self.state.thread_mut(id);
        let depth = thread.frames.len();
        let begun = || PendingCall { depth, ..PendingCall::default() };
        let mut pending = thread.pending.pop_if(|_| is_resumed).unwrap_or_else(begun);
        let transfer = pending.transfer.take();
        if transfer.is_none() {
            (thread.steps, thread.last_part) = (position.step, position);
        }
        turn.work += if is_resumed { 1 } else { instruction.work.into() };
        turn.library_work += CALL_WORK;
        self.observer.enter_library(id, external);
        let mut call = Call {
            program,
            actor: Actor { thread: id, step: thread.steps, site: thread.site() },
            first_slot: thread.locate(Slot::ZERO),
            state: &mut self.state,
            observer: &mut self.observer,
            arguments: &site.arguments,
            hidden: 0..0,
            interruption: std::mem::take(&mut pending.interruption),
            pending,
            timed_out: std::mem::take(&mut turn.timed_out),
            choice: turn.choice,
            alternatives: &mut turn.alternatives,
            has_synchronised: &mut turn.has_synchronised,
        };

        if call.state.thread(id).has_unwritten_slots() {
            call.use_arguments(external)?;
        }
        let mut copy = |transfer, call| {
            let (size, pause) = copy(transfer, call, site, is_watched, stride.limit)?;
            turn.library_work += size / BYTES_PER_WORK;
            Ok(pause)
        };
        if let Some(transfer) = transfer {
            return copy(*transfer, call);
        }
        let reply = self.environment.call(external, &mut call)?;
        call.state.end_call(id, &reply);
        match reply {
            Reply::Return(result) if !is_interrupt => {
                finish_call(call.state, id, site, result, 0);
                Ok(None)
            }
            Reply::Copy { to, from, size, result } => {
                call.keep_within(&site.members, to, size)?;
                let result = (result.word, result.term);
                let is_downward = call.state.manner.goes_downward(to, &from, size);
                copy(Transfer { to, from, size, done: 0, is_downward, result }, call)
            }
            reply => {
                let Call { actor, pending, .. } = call;
                self.redirect(reply, actor, pending, turn)
            }
        }
    }

    #[inline(always)]
    fn is_call_watched(&self, id: ThreadId, call: &CallSite, watch: Watch<'_>) -> bool {
        let thread = self.state.thread(id);
        let arguments = call.arguments.iter().map(|&slot| thread.slots[thread.locate(slot)]);
        // An allocation has no argument that points to its block.
        thread.is_watched(watch, arguments, &self.state.memory)
            || watch.covers(thread.site()) && watch.covers_origin(Origin::Heap(thread.site()))
    }

    /// Acts on the replies after which a thread does not simply go on.
    #[inline(never)]
    fn redirect(
        &mut self,
        reply: Reply,
        actor: Actor,
        pending: PendingCall,
        turn: &mut Turn<'_>,
    ) -> Result<Option<Pause>, Fault> {
        let (id, state) = (turn.thread, &mut self.state);
        let Op::Call(site) = self.program.op(state.thread(id).top().site) else { return Ok(None) };
        let pause = |pause| Ok(Some(pause));
        match reply {
            Reply::Copy { .. } => {}
            Reply::Return(result) => self.return_from_interrupt(result.word, turn),
            Reply::ReturnPair(low, high) => finish_call(state, id, site, low.into(), high),
            Reply::Yield => {
                finish_call(state, id, site, Value::default(), 0);
                return pause(Pause::Yielded);
            }
            Reply::Block(wait) if !state.thread(id).takes_interrupt() => {
                state.thread_mut(id).pending.push(pending);
                state.statuses.set(id, Status::Waiting(wait));
                return pause(Pause::Blocked);
            }
            Reply::Block(_) | Reply::Continue => state.thread_mut(id).pending.push(pending),
            Reply::Invoke { function, arguments } => {
                state.thread_mut(id).pending.push(pending);
                self.frames(turn).invoke(function, &arguments)?;
            }
            Reply::Unwind(value) => {
                self.frames(turn).unwind_to(1);
                self.state.thread_mut(id).pending.iter_mut().for_each(|root| root.returned = value);
            }
            Reply::Land { depth, exception, selector } => {
                self.land(depth, exception, selector, turn)
            }
            Reply::Begin { stack, size, function, argument } => {
                state.thread_mut(id).switch_stack(&self.program, stack);
                let mut frames = self.frames(turn);
                frames.unwind_to(1);
                frames.thread.stack_left = size;
                frames.invoke(function, &[argument])?;
            }
            Reply::Resume { at, result } => self.resume(at, result, turn),
            Reply::FinishThread => return pause(self.finish_thread(actor)),
            Reply::FinishSpace { exits } => {
                if let Some(leak) = exits.then(|| self.leak_at_exit(actor, pending)).flatten() {
                    return pause(self.end_with(Ending::Violation(leak)));
                }
                self.state.finish_space();
                return pause(Pause::Finished);
            }
            Reply::Exit(status) => {
                let leak = self.leak_at_exit(actor, pending);
                return pause(self.end_with(leak.map_or(Ending::Exit(status), Ending::Violation)));
            }
            Reply::Exclude => return pause(self.end_with(Ending::Excluded)),
            Reply::Idle => {
                let ending = self.deadlock_among_idle().map_or(Ending::Exit(0), Ending::Violation);
                return pause(self.end_with(ending));
            }
        }
        Ok(None)
    }

    /// The interpreter of the turn's thread, for pushing and dropping its frames.
    fn frames<'a>(&'a mut self, turn: &'a mut Turn<'_>) -> Interpreter<'a, O> {
        let (program, observer) = (&*self.program, &mut self.observer);
        self.state.interpreter(program, observer, turn.thread, &turn.stride, &mut turn.work)
    }

    fn end_with(&mut self, ending: Ending) -> Pause {
        self.end(ending);
        Pause::Ended
    }

    /// Drops the frame that an interrupt put on top, and tells the call below, if there is one.
    fn return_from_interrupt(&mut self, result: u64, turn: &mut Turn<'_>) {
        let depth = self.state.thread(turn.thread).frames.len() - 1;
        self.frames(turn).unwind_to(depth);
        let latest = self.state.thread_mut(turn.thread).pending.last_mut();
        if let Some(interrupted) = latest.filter(|call| call.depth == depth) {
            interrupted.interruption |= result;
        }
    }

    fn land(&mut self, depth: usize, exception: u64, selector: i32, turn: &mut Turn<'_>) {
        self.frames(turn).unwind_to(depth);
        let thread = self.state.thread_mut(turn.thread);
        thread.pending.pop_if(|call| call.depth == depth);
        if let Op::Call(site) = self.program.op(thread.top().site)
            && let Some(pad) = &site.landing
        {
            thread.set(pad.payload, exception.into());
            thread.set(pad.payload.plus(1), u64::from(selector as u32).into());
            thread.top_mut().site = pad.target;
        }
    }

    fn resume(&mut self, at: Continuation, result: u64, turn: &mut Turn<'_>) {
        self.state.thread_mut(turn.thread).switch_stack(&self.program, at.stack);
        let mut frames = self.frames(turn);
        frames.unwind_to(at.depth as usize);
        frames.keep_locals(at.locals as usize);
        frames.thread.pending.pop_if(|call| call.depth == at.depth as usize);
        frames.thread.top_mut().site = at.site;
        if let Op::Call(site) = self.program.op(at.site) {
            finish_call(&mut self.state, turn.thread, site, result.into(), 0);
        }
    }

    fn finish_thread(&mut self, actor: Actor) -> Pause {
        let (program, state, id) = (&*self.program, &mut self.state, actor.thread);
        for (object, _) in thread_locals(program, state.thread(id).locals_region) {
            state.bus(program, &mut self.observer).release(actor, object, Release::Expire);
        }
        let thread = state.thread_mut(id);
        thread.slots.truncate(program.function(thread.top().function).slots as usize);
        thread.slots.shrink_to_fit();
        state.statuses.set(id, Status::Finished);
        state.wake(WaitKey::Thread(id));
        Pause::Finished
    }

    /// Notes the leaks, and returns the fatal one. The call's arguments and frames are still roots.
    fn leak_at_exit(&mut self, actor: Actor, call: PendingCall) -> Option<Violation> {
        self.state.thread_mut(actor.thread).pending.push(call);
        let leak = self.note_leaks(actor);
        self.state.thread_mut(actor.thread).pending.pop();
        leak
    }

    /// Lets the environment end only the process of a doomed thread. Otherwise the fault comes back.
    pub(crate) fn fail_process(
        &mut self,
        fault: Fault,
        turn: &mut Turn<'_>,
    ) -> Result<Pause, Fault> {
        let thread = self.state.thread(turn.thread);
        let mut call = Call {
            program: &self.program,
            actor: Actor { thread: turn.thread, step: thread.steps, site: thread.site() },
            first_slot: thread.locate(Slot::ZERO),
            state: &mut self.state,
            observer: &mut self.observer,
            arguments: &[],
            hidden: 0..0,
            interruption: 0,
            pending: PendingCall::default(),
            timed_out: false,
            choice: turn.choice,
            alternatives: &mut turn.alternatives,
            has_synchronised: &mut turn.has_synchronised,
        };
        Ok(match self.environment.fail(fault, &mut call)? {
            Reply::Exit(status) => {
                self.end(Ending::Exit(status));
                Pause::Ended
            }
            reply => {
                assert!(matches!(reply, Reply::FinishSpace { .. }), "a failed thread cannot go on");
                self.state.finish_space();
                Pause::Finished
            }
        })
    }

    /// Puts the frame that calls [`Program::INTERRUPT`] on a thread.
    pub(crate) fn interrupt(&mut self, turn: &mut Turn<'_>) -> Result<(), Fault> {
        self.run_up_to_action(turn)?;
        let (program, observer) = (&*self.program, &mut self.observer);
        let mut thread =
            self.state.interpreter(program, observer, turn.thread, &turn.stride, &mut turn.work);
        if thread.thread.takes_interrupt() {
            thread.thread.is_interrupted = false;
            thread.invoke(function_address(Program::INTERRUPTED), &[])?;
        }
        Ok(())
    }

    /// Takes a thread to its next action, which is the only place that a replay can find again.
    pub(crate) fn run_up_to_action(&mut self, turn: &mut Turn<'_>) -> Result<(), Fault> {
        let limit = self.position(turn.thread);
        let (stride, mut work) = (Stride { fuel: RUN_UP, limit, ..Stride::new(Watch::Nothing) }, 0);
        let (program, observer) = (&*self.program, &mut self.observer);
        self.state.interpreter(program, observer, turn.thread, &stride, &mut work).run()?;
        turn.library_work += work;
        Ok(())
    }
}

/// Takes a copy as far as it may go in one action, and says how many bytes that was.
fn copy(
    mut transfer: Transfer,
    mut call: Call<'_>,
    site: &CallSite,
    is_watched: bool,
    limit: Position,
) -> Result<(u64, Option<Pause>), Fault> {
    let id = call.thread();
    let at = call.state.thread(id).position();
    let allowed = if at.step == limit.step { limit.part - at.part } else { u64::MAX };
    let wanted = if is_watched { transfer.next_tear() } else { transfer.size };
    // No object is as large as an area, so a longer copy fails all the same.
    let size = allowed.min(wanted - transfer.done).min(AREA_SIZE);
    let rest = transfer.size.min(AREA_SIZE).saturating_sub(transfer.done);
    let advanced = transfer.advance(transfer.done + size, &mut call);
    // A copy that fails counts whole, so that its position does not depend on where it paused.
    call.state.thread_mut(id).advance_parts(if advanced.is_ok() { size } else { rest });
    advanced?;
    if transfer.done < transfer.size {
        let pending = PendingCall { transfer: Some(Box::new(transfer)), ..call.pending };
        call.state.thread_mut(id).pending.push(pending);
        return Ok((size, Some(Pause::BeforeAction)));
    }
    finish_call(call.state, id, site, transfer.result(), 0);
    Ok((size, None))
}

#[inline(always)]
fn finish_call(state: &mut State, id: ThreadId, site: &CallSite, low: Value, high: u64) {
    let thread = state.thread_mut(id);
    let low = if low.word > mask(site.result_bits) || low.is_symbolic() {
        low.truncate(site.result_bits)
    } else {
        low
    };
    if site.result_words > 0 {
        thread.set(site.result, low);
    }
    for word in 1..site.result_words {
        thread.set(site.result.plus(word), if word == 1 { high } else { 0 }.into());
    }
    thread.top_mut().site.0 += 1;
}

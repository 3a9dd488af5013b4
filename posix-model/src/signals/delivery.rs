//! Running handlers, and telling the call that they interrupted.

use std::time::Duration;

use forebode_engine::{Call, Program, Reply, ViolationKind};

use super::actions::{Action, Disposition, SA_NODEFER, SA_ONSTACK, SA_RESTART, SA_SIGINFO};
use super::frames::{Frame, update_handlers};
use super::masks::set_mask;
use super::pending::{self, Info, SI_TKILL};
use super::set::SIGABRT;
use super::stacks;
use crate::call_ext::{CallExt, bytes_of_words};
use crate::posix::Posix;
use crate::table::{Function, Outcome, Result, ordered, returns};
use crate::threads::cancellation;

pub(super) const FUNCTIONS: &[Function] = &[ordered(Program::INTERRUPT, interrupted)];

const IN_HANDLER: u32 = 1;

/// A `ucontext_t`, in words. Its registers are all zero.
const CONTEXT_WORDS: usize = 121;
const CONTEXT_STACK: usize = 2;
const CONTEXT_MASK: usize = 37;

/// What a blocked call learns after a handler has run: flags, and above them the time left.
#[derive(Clone, Copy, Default, Hash)]
pub(crate) struct Interruption(u64);

impl Interruption {
    const HAS_RUN: u64 = 1;
    const ASKS_FOR_RESTART: u64 = 2;
    const ENDED_WAIT: u64 = 4;
    const FLAG_BITS: u32 = 3;

    pub fn of(call: &Call<'_>) -> Option<Interruption> {
        (call.interruption() != 0).then_some(Interruption(call.interruption()))
    }

    pub(super) fn of_wait(left: Duration) -> Interruption {
        let left = left.as_nanos().min((u64::MAX >> Self::FLAG_BITS).into()) as u64;
        Interruption(Self::ENDED_WAIT | left << Self::FLAG_BITS)
    }

    pub fn asks_for_restart(self) -> bool {
        self.0 & Self::ASKS_FOR_RESTART != 0
    }

    /// Whether the signal came before whatever the call waited for.
    pub fn ended_wait(self) -> bool {
        self.0 & Self::ENDED_WAIT != 0
    }

    pub fn time_left(self) -> Option<Duration> {
        self.ended_wait().then(|| Duration::from_nanos(self.0 >> Self::FLAG_BITS))
    }

    /// As in Linux, the first handler decides.
    fn after(self, action: Action) -> Interruption {
        let restarts = self.0 & Self::HAS_RUN == 0 && action.has(SA_RESTART);
        Interruption(self.0 | Self::HAS_RUN | if restarts { Self::ASKS_FOR_RESTART } else { 0 })
    }
}

/// Takes signals until none is left. The saved word is the result so far.
fn interrupted(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    crate::files::let_go(posix, call);
    let cut_short = posix.signals.update_own(call, |own| own.cut_short.take()).flatten();
    let so_far = match call.phase() {
        0 => cut_short.unwrap_or_default(),
        _ => Interruption(call.saved()),
    };
    if call.phase() == IN_HANDLER
        && let Some(frame) = update_handlers(posix, call, Vec::pop).flatten()
    {
        set_mask(posix, call, frame.mask_before);
    }
    if cancellation::is_due_at_once(posix, call) {
        return cancellation::act(posix, call);
    }
    let open = !posix.signals.own(call).mask;
    while let Some(info) = pending::take(posix, call, open) {
        match posix.signals.disposition(info.signal) {
            Disposition::Ignore => {}
            Disposition::End(ending) => return Err(ending),
            Disposition::Catch(action) => {
                call.remember(IN_HANDLER, so_far.after(action).0);
                return enter(posix, call, info, action);
            }
        }
    }
    if posix.world.edition.is_gentle() {
        return returns(call.saved());
    }
    // An interrupt of an interrupt that has not begun leaves it to that one to tell the call below.
    let depth = call.depth();
    let is_nested = std::ptr::eq(call.function_at_depth(depth - 1), call.function_at_depth(depth));
    if is_nested && so_far.0 != 0 {
        posix.signals.update_own(call, |own| own.cut_short = Some(so_far));
    }
    returns(if so_far.0 & Interruption::HAS_RUN != 0 { so_far.0 } else { 0 })
}

/// A signal that is still open once the handler's mask is set interrupts it at its start.
fn enter(posix: &mut Posix, call: &mut Call<'_>, info: Info, action: Action) -> Outcome {
    posix.futexes.leave(call.thread());
    let signals = &mut posix.signals;
    signals.note_caught(call, info.signal);
    let mask = signals.own(call).mask;
    let mask_before = signals.usual_masks.remove(&call.thread()).unwrap_or(mask);
    let mut arguments = vec![info.signal.number()];
    if action.has(SA_SIGINFO) {
        let record = write_record(posix, call, info, mask_before)?;
        arguments.extend([record, record + 8 * Info::WORDS as u64]);
    }
    let is_on_alternate_stack =
        action.has(SA_ONSTACK) && posix.signals.own(call).alternate_stack.is_some();
    if is_on_alternate_stack {
        stacks::check_handler(call.program(), action.handler)?;
    }
    let is_sudden = info.sender.is_some_and(|sender| sender != call.thread());
    posix.signals.history.has_interrupted |= is_sudden;
    update_handlers(posix, call, |all| {
        all.push(Frame { mask_before, is_on_alternate_stack, is_sudden })
    });
    posix.signals.update_own(call, |own| own.awaited = 0);
    let itself = if action.has(SA_NODEFER) { 0 } else { info.signal.bit() };
    set_mask(posix, call, mask | action.mask | itself);
    Ok(Reply::Invoke { function: action.handler, arguments })
}

/// A `siginfo_t`, and after it a `ucontext_t`.
fn write_record(posix: &mut Posix, call: &mut Call<'_>, info: Info, mask: u64) -> Result<u64> {
    let own = posix.signals.own(call);
    let mut context = [0; CONTEXT_WORDS];
    context[CONTEXT_STACK..][..3].copy_from_slice(&own.describe_stack());
    context[CONTEXT_MASK] = mask;
    let bytes = bytes_of_words(&[&info.words()[..], &context].concat());
    let (depth, mut records) = (own.handlers.len(), own.records.clone());
    while records.len() <= depth {
        records.push(call.library_object(&bytes)?);
    }
    let record = records[depth];
    call.poke(record, &bytes)?;
    posix.signals.update_own(call, |own| own.records = records);
    Ok(record)
}

/// Runs the handler of `SIGABRT`, if there is one, and is a violation if that returns.
pub(crate) fn abort(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    match posix.signals.disposition(SIGABRT) {
        Disposition::Catch(action) if call.phase() != IN_HANDLER && !is_in_handler(posix, call) => {
            call.remember(IN_HANDLER, 0);
            enter(posix, call, Info::new(SIGABRT, SI_TKILL), action)
        }
        _ => Err(ViolationKind::Abort.with("`abort` is called").into()),
    }
}

pub(crate) fn is_in_any_handler(posix: &Posix, call: &Call<'_>) -> bool {
    !posix.signals.own(call).handlers.is_empty()
}

/// Whether a running handler has blocked `SIGABRT`, so that one that aborts does not recur.
fn is_in_handler(posix: &Posix, call: &Call<'_>) -> bool {
    is_in_any_handler(posix, call) && posix.signals.own(call).mask & SIGABRT.bit() != 0
}

//! What surrounds every handler: its use of descriptors, cancellation points, and the end of a wait
//! by a signal.

use forebode_engine::Call;

use crate::blocking::{AfterHandler, Blocking, Cancellation};
use crate::call_ext::CallExt;
use crate::errno::EINTR;
use crate::files::{self, DescriptorUse};
use crate::habits::Habit;
use crate::overtaken;
use crate::posix::Posix;
use crate::signals::{self, Interruption, LibraryLock};
use crate::table::{Function, Outcome, not_modelled, wait_of, waits_for};
use crate::threads::{Sharing, cancellation};
use crate::{catalog, environ};

/// Which of these concern a function.
#[derive(Clone, Copy)]
pub(crate) struct Rules {
    blocking: Blocking,
    descriptors: DescriptorUse,
    reads_environment: bool,
    sharing: Sharing,
    lock: Option<LibraryLock>,
    /// How many bytes it reads at once, if it can be overtaken.
    read_width: Option<u8>,
    is_sleep: bool,
    pub ends_process: bool,
}

impl Rules {
    pub fn of(function: &str) -> Rules {
        Rules {
            blocking: Blocking::of(function),
            descriptors: DescriptorUse::of(function),
            reads_environment: environ::is_read_by(function),
            sharing: Sharing::of(function),
            lock: LibraryLock::taken_by(function),
            read_width: overtaken::width_of(function),
            is_sleep: function.ends_with("sleep"),
            ends_process: crate::reach::ends_process(function),
        }
    }
}

#[inline(always)]
pub(crate) fn enter(
    posix: &mut Posix,
    call: &mut Call<'_>,
    function: &Function,
    rules: Rules,
) -> Outcome {
    match rules.read_width.filter(|_| posix.world.has_habit(Habit::ReadsSlowly)) {
        Some(width) => enter_slowly(posix, call, function, rules, width),
        None => answer(posix, call, function, rules),
    }
}

#[cold]
fn enter_slowly(
    posix: &mut Posix,
    call: &mut Call<'_>,
    function: &Function,
    rules: Rules,
    width: u8,
) -> Outcome {
    overtaken::enter(posix, call, width.into(), |posix, call| answer(posix, call, function, rules))
}

#[inline(always)]
fn answer(
    posix: &mut Posix,
    call: &mut Call<'_>,
    function: &Function,
    Rules { blocking, descriptors, reads_environment, sharing, lock, is_sleep, .. }: Rules,
) -> Outcome {
    if reads_environment
        && posix.process.can_environ_move
        && let Some(reply) = environ::begin_reading(posix, call)?
    {
        return Ok(reply);
    }
    if call.timed_out() && !is_sleep {
        posix.habits.timeouts.insert(call.site());
    }
    descriptors.announce(posix, call)?;
    lock.map_or(Ok(()), |lock| lock.take(posix, call))?;
    let attempt = |posix: &mut Posix, call: &mut Call<'_>| match call.interruption() != 0
        || posix.cancellation.is_requested_of_any()
    {
        true => enter_disturbed(posix, call, function, blocking),
        false => (function.handler)(posix, call),
    };
    let outcome = match descriptors {
        DescriptorUse::First | DescriptorUse::FirstAndThird => {
            let number = call.int(0);
            files::holding(posix, call, number, attempt)
        }
        _ => attempt(posix, call),
    };
    if !posix.network.loose.is_empty() {
        crate::network::drop_loose_files(posix, call)?;
    }
    files::announce_opened(posix, call)?;
    files::fit_inherited_mappings(posix, call);
    sharing.note(posix, call)?;
    if posix.file_system.has_events() {
        crate::network::report_file_events(posix, call);
    }
    match wait_of(&outcome) {
        None => signals::restore_mask_after_wait(posix, call),
        Some(wait) if wait.deadline.is_some() => posix.habits.note_deadline(call.thread()),
        Some(_) => {}
    }
    outcome
}

/// Has the function of this name answer the call. Errors are reported in the caller's own way.
pub(crate) fn forward(posix: &mut Posix, call: &mut Call<'_>, name: &str) -> Outcome {
    let has_its_storage = |function: &&Function| {
        function.storage.is_none_or(|storage| posix.process.storage.contains_key(&storage.key()))
    };
    let function = catalog::find(name).filter(has_its_storage);
    let function = function.ok_or_else(|| not_modelled(format!("the function `{name}`")))?;
    answer(posix, call, function, Rules::of(name))
}

#[cold]
fn enter_disturbed(
    posix: &mut Posix,
    call: &mut Call<'_>,
    function: &Function,
    Blocking { after_handler, cancellation }: Blocking,
) -> Outcome {
    let is_cancelled = cancellation::is_due(posix, call);
    let acts_now = match cancellation {
        Cancellation::Always => is_cancelled,
        Cancellation::Eventually => is_cancelled && cancellation::fills_buffer(posix, call),
        Cancellation::Never | Cancellation::IfItWaits => false,
    };
    if acts_now {
        return cancellation::act(posix, call);
    }
    let failure = Interruption::of(call).filter(|interruption| match after_handler {
        AfterHandler::Continues => false,
        AfterHandler::MayRestart => !interruption.asks_for_restart(),
        AfterHandler::Fails => true,
    });
    // What the handler did comes too late for the wait. A call with a phase may have tidying to do.
    if failure.is_some_and(Interruption::ended_wait) && call.phase() == 0 {
        return Err(EINTR.into());
    }
    let outcome = (function.handler)(posix, call);
    match waits_for(&outcome) {
        Some(_) if is_cancelled && cancellation != Cancellation::Never => {
            cancellation::act(posix, call)
        }
        Some(_) if failure.is_some() => Err(EINTR.into()),
        _ => outcome,
    }
}

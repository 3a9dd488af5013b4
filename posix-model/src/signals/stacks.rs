//! Alternate stacks. They are only kept track of: a handler's locals are objects like all others.

use forebode_engine::program::{Callee, Op, Site, Slot};
use forebode_engine::{Call, Program};

use super::Receiver;
use crate::call_ext::CallExt;
use crate::errno::{EINVAL, ENOMEM, EPERM};
use crate::posix::Posix;
use crate::table::{Function, Outcome, Result, local, not_modelled, require, returns};

pub(super) const FUNCTIONS: &[Function] = &[local("sigaltstack", sigaltstack)];

const SS_ONSTACK: u64 = 1;
const SS_DISABLE: u64 = 2;
const SS_AUTODISARM: u64 = 1 << 31;
const MIN_SIZE: u64 = 2048;

#[derive(Clone, Copy, Hash)]
pub(super) struct Stack {
    base: u64,
    size: u64,
}

impl Receiver {
    fn is_on_alternate_stack(&self) -> bool {
        self.handlers.iter().any(|frame| frame.is_on_alternate_stack)
    }

    /// As a `stack_t`.
    pub(super) fn describe_stack(&self) -> [u64; 3] {
        match self.alternate_stack {
            Some(Stack { base, size }) if self.is_on_alternate_stack() => [base, SS_ONSTACK, size],
            Some(Stack { base, size }) => [base, 0, size],
            None => [0, SS_DISABLE, 0],
        }
    }
}

/// A handler that compares the address of a local could see that it is not in the alternate stack.
pub(super) fn check_handler(program: &Program, handler: u64) -> Result<()> {
    let Some(Callee::Function(id)) = program.callee_at(handler) else { return Ok(()) };
    let code = || program.function(id).code.clone().map(|site| program.op(Site(site)));
    let is_local =
        |slot: &Slot| code().any(|op| matches!(op, Op::Alloca { dst, .. } if dst == slot));
    let compares_local = |op: &Op| match op {
        Op::Compare { a, b, .. } | Op::Branch { a, b, .. } => is_local(a) || is_local(b),
        _ => false,
    };
    if code().any(compares_local) {
        return Err(not_modelled("the address of a handler's local on an alternate stack"));
    }
    Ok(())
}

fn sigaltstack(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let ([new, wanted], old) = (call.words(), posix.signals.own(call).describe_stack());
    if new != 0 {
        let (base, flags) = (call.load_word(new, 8)?, call.load_word(new + 8, 4)?);
        let size = call.load_word(new + 16, 8)?;
        require(!posix.signals.own(call).is_on_alternate_stack(), EPERM)?;
        let stack = match flags {
            0 | SS_ONSTACK => {
                require(size >= MIN_SIZE, ENOMEM).and(Ok(Some(Stack { base, size })))?
            }
            SS_DISABLE => None,
            SS_AUTODISARM => return Err(not_modelled("the flag `SS_AUTODISARM`")),
            _ => return Err(EINVAL.into()),
        };
        posix.signals.update_own(call, |own| own.alternate_stack = stack);
    }
    if wanted != 0 {
        call.store_words(wanted, &old)?;
    }
    returns(0)
}

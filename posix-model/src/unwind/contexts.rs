//! `<ucontext.h>`. In place of registers, a context holds what a `jmp_buf` does. `makecontext` is
//! guest code, and leaves a function to begin with instead.

use forebode_engine::{Call, Reply};

use super::jumps;
use crate::call_ext::CallExt;
use crate::posix::Posix;
use crate::signals;
use crate::table::{Function, Outcome, Result, local, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    local("getcontext", |posix, call| save(posix, call).and(returns(0))),
    local("setcontext", |posix, call| {
        let context = call.word(0);
        enter(posix, call, context)
    }),
    local("swapcontext", |posix, call| {
        let context = call.word(1);
        save(posix, call).and_then(|()| enter(posix, call, context))
    }),
];

/// Offsets in a `ucontext_t`. `guest/libc/contexts.c` has the registers from `START` on.
const JUMP_BUFFER: u64 = 40;
const START: u64 = JUMP_BUFFER + 32;
const STACK_END: u64 = START + 8;
const STACK_SIZE: u64 = START + 16;
const MASK: u64 = 296;

fn save(posix: &Posix, call: &mut Call<'_>) -> Result<()> {
    let (context, [_, mask]) = (call.word(0), signals::save_context(posix, call, true));
    call.store_words(context.wrapping_add(START), &[0])?;
    call.store_words(context.wrapping_add(MASK), &[mask])?;
    jumps::fill(posix, call, context.wrapping_add(JUMP_BUFFER), false)
}

fn enter(posix: &mut Posix, call: &mut Call<'_>, context: u64) -> Outcome {
    let field = |call: &mut Call<'_>, offset| call.load_word(context.wrapping_add(offset), 8);
    let (start, mask) = (field(call, START)?, field(call, MASK)?);
    let reply = if start == 0 {
        jumps::jump(posix, call, context.wrapping_add(JUMP_BUFFER), 0)?
    } else {
        let (stack, size) = (field(call, STACK_END)?.wrapping_sub(1), field(call, STACK_SIZE)?);
        jumps::leave_for(posix, call, stack)?;
        Reply::Begin { stack, size, function: start, argument: context }
    };
    let [handlers, _] = signals::save_context(posix, call, false);
    signals::restore_context(posix, call, [handlers, mask]);
    Ok(reply)
}

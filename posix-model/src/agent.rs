//! Threads that stand for the world outside the program: clients and timers. As threads, they are
//! scheduled, forked and replayed like any other.
//!
//! An agent's whole life is one call of a function of the table. It has no `errno`.

use forebode_engine::{Call, Reply, ThreadId};

use crate::catalog;
use crate::posix::Posix;
use crate::table::{Outcome, Result, not_modelled};

/// The function finds `argument` in its second word.
pub(crate) fn spawn(call: &mut Call<'_>, function: &str, argument: u64) -> Result<ThreadId> {
    let index = catalog::entries().position(|entry| entry.0 == function);
    let index = index.ok_or_else(|| not_modelled(format!("the agent `{function}`")))?;
    Ok(call.spawn_agent([index as u64, argument])?)
}

pub(crate) fn live(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let reply = (catalog::nth(call.word(0) as usize).handler)(posix, call)?;
    if matches!(reply, Reply::Idle) {
        crate::stdio::buffer::flush_logs(posix, call);
    }
    Ok(reply)
}

//! Recognises a loop that waits on a plain flag (Portend+, Figures 1 and 2). A compiler may read
//! such a flag once, ahead of the loop, which then never ends.

use forebode_engine::program::{Callee, Function, Op, Site};
use forebode_engine::{Access, Program};
use forebode_search::Run;

/// Whether the thread of `read` is in such a loop, and that read is its flag.
pub(super) fn may_be_hoisted(run: &Run, read: Access) -> bool {
    let (program, site) = (run.program(), read.actor.site);
    let function = program.function_at(site);
    let is_plain =
        matches!(program.op(site), Op::Load { .. }) && !function.volatile_accesses.contains(&site);
    let can_move =
        run.has_thread(read.actor.thread) && run.status(read.actor.thread).due().is_some();
    if !is_plain || !can_move || has_barrier(program, function) {
        return false;
    }
    // Using a lock counts as an atomic access.
    run.lone_loop(read.actor.thread, &mut 0).is_some_and(|accesses| {
        let rounds =
            accesses.iter().filter(|own| own.actor.site == site && own.address == read.address);
        rounds.count() > 1 && accesses.iter().all(|access| !access.kind.is_atomic())
    })
}

/// Its own, or that of a function that it calls, such as `cpu_relax`.
fn has_barrier(program: &Program, function: &Function) -> bool {
    let calls_one = |site| match program.op(site) {
        Op::Call(call) => {
            matches!(call.callee, Callee::Function(id) if program.function(id).has_barrier)
        }
        _ => false,
    };
    function.has_barrier || function.code.clone().map(Site).any(calls_one)
}

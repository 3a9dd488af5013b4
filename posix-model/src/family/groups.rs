//! The ids of processes, their groups and their sessions.

use forebode_engine::Call;

use super::{Member, ProcessId};
use crate::call_ext::CallExt;
use crate::errno::{EINVAL, EPERM, ESRCH};
use crate::posix::Posix;
use crate::table::{Function, Outcome, Result, local, ordered, require, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    local("getpid", |posix, _| returns(posix.process.id.0)),
    ordered("getppid", |posix, _| returns(posix.family.members[&posix.process.id].parent.0)),
    ordered("getpgrp", |posix, _| returns(posix.family.group_of(posix.process.id).0)),
    ordered("getpgid", |posix, call| returns(named(posix, call)?.1.group.0)),
    ordered("getsid", |posix, call| returns(named(posix, call)?.1.session.0)),
    ordered("setpgid", |posix, call| {
        let (id, group) = (named(posix, call)?.0, call.int(1));
        require(group >= 0, EINVAL)?;
        join_group(posix, id, if group == 0 { id } else { ProcessId(group as u64) })
    }),
    ordered("setpgrp", |posix, _| join_group(posix, posix.process.id, posix.process.id)),
    ordered("setsid", |posix, _| {
        let (id, members) = (posix.process.id, &mut posix.family.members);
        require(members.values().all(|member| member.group != id), EPERM)?;
        members.update(&id, |own| (own.group, own.session) = (id, id));
        returns(id.0)
    }),
];

/// The process of the first argument, where zero is the caller.
fn named<'a>(posix: &'a Posix, call: &mut Call<'_>) -> Result<(ProcessId, &'a Member)> {
    let id = if call.int(0) == 0 { posix.process.id } else { ProcessId(call.int(0) as u64) };
    Ok((id, posix.family.members.get(&id).ok_or(ESRCH)?))
}

fn join_group(posix: &mut Posix, id: ProcessId, group: ProcessId) -> Outcome {
    let (caller, members) = (posix.process.id, &mut posix.family.members);
    let Member { parent, session, .. } = members[&id];
    require(id == caller || parent == caller, ESRCH)?;
    let exists = members.values().any(|member| (member.group, member.session) == (group, session));
    require(session == members[&caller].session && (exists || group == id), EPERM)?;
    members.update(&id, |member| member.group = group);
    returns(0)
}

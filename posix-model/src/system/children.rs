//! A run is one process. What would start another is left out of the table, so that it is listed
//! among what a program lacks, and ends the run when it is called.

use crate::errno::ECHILD;
use crate::table::{Function, local, returns};

pub(super) const FUNCTIONS: &[Function] = &[
    // The handlers would run only at a `fork`.
    local("pthread_atfork __register_atfork", |_, _| returns(0)),
    local("wait waitpid waitid wait3 wait4", |_, _| Err(ECHILD.into())),
];

const STARTERS: [&str; 9] =
    ["fork", "_Fork", "vfork", "forkpty", "clone", "daemon", "system", "popen", "pidfd_spawnp"];
const REPLACERS: [&str; 9] =
    ["execl", "execle", "execlp", "execv", "execve", "execveat", "execvp", "execvpe", "fexecve"];

pub(crate) fn why_unsupported(function: &str) -> Option<&'static str> {
    if STARTERS.contains(&function) || function.starts_with("posix_spawn") {
        return Some("it serves to start another process, and a run is one process");
    }
    REPLACERS.contains(&function).then_some("it would run another program, which has no bitcode")
}

//! A trace, for those who replay it on a machine of their own.

use std::sync::Arc;

use forebode_engine::trace::Decisions;
use forebode_engine::{Machine, Watch};
use forebode_posix_model::Posix;

use super::{Subject, Trace};
use crate::Error;

pub struct Rehearsal {
    /// As it is before the run.
    pub environment: Posix,
    pub decisions: Decisions,
    /// A replay that has come to the recorded end.
    pub finished: Machine<Posix, ()>,
}

impl Trace {
    /// Fails unless the run ends as recorded.
    #[doc(hidden)]
    pub fn rehearse(&self, subject: &Subject) -> Result<Rehearsal, Error> {
        Ok(Rehearsal {
            finished: self.follow(subject, Watch::Nothing, |_, _| {})?,
            environment: Posix::new(subject.program(), Arc::new(self.world())),
            decisions: self.decisions(),
        })
    }
}

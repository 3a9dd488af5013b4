//! A run as an analysis remembers it, until it becomes a trace.

use std::collections::BTreeMap;
use std::sync::Arc;

use forebode_engine::trace::Decisions;
use forebode_engine::{Ending, Machine, Observer, Watch};
use forebode_posix_model::{HostEntry, Posix, World};

use crate::Error;
use crate::stored::StoredMark;
use crate::trace::{RecordedEnding, rerun};
use crate::{Plain, Subject};

/// Enough to make a run again.
#[derive(Clone)]
pub struct Record {
    pub world: Arc<World>,
    pub decisions: Arc<Decisions>,
    pub aftermath: Option<Arc<Aftermath>>,
}

impl Record {
    pub fn of<O: Observer>(run: &Machine<Posix, O>) -> Record {
        let (world, decisions) = (run.environment.world().clone(), Arc::new(run.decisions()));
        Record { world, decisions, aftermath: Aftermath::if_known(run) }
    }

    /// Makes the run again.
    pub fn rerun(&self, subject: &Subject) -> Result<Plain, Error> {
        rerun(subject, self.world.clone(), &self.decisions, Watch::Nothing, |_, _| {})
    }
}

/// What a trace says of a run beside its decisions. Keeping it saves making a long run again.
#[derive(Clone)]
pub struct Aftermath {
    pub(crate) host_entries: BTreeMap<String, HostEntry>,
    pub(crate) marks: Vec<StoredMark>,
    pub(crate) ending: RecordedEnding,
}

impl Aftermath {
    pub(crate) fn of<O: Observer>(run: &Machine<Posix, O>) -> Aftermath {
        Aftermath {
            host_entries: run.environment.host_entries_seen(),
            marks: run.environment.marks().map(StoredMark::from).collect(),
            ending: RecordedEnding::of(run),
        }
    }

    /// `None` where only a replay can tell: it sees all output, and proves a hang anew.
    pub fn if_known<O: Observer>(run: &Machine<Posix, O>) -> Option<Arc<Aftermath>> {
        let is_known = matches!(run.ending(), Some(Ending::Exit(_))) && run.output().is_whole();
        is_known.then(|| Arc::new(Aftermath::of(run)))
    }
}

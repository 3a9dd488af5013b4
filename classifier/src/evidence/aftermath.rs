//! What a trace says of a run beside its decisions. Keeping it saves making a long run again.

use std::collections::BTreeMap;
use std::sync::Arc;

use forebode_engine::{Ending, Machine, Observer, Watch};
use forebode_posix_model::{HostEntry, Posix};

use super::stored::StoredMark;
use super::trace::{RecordedEnding, rerun};
use super::{Plain, Subject};
use crate::Error;
use crate::lab::Record;

#[derive(Clone)]
pub(crate) struct Aftermath {
    pub(super) host_entries: BTreeMap<String, HostEntry>,
    pub(super) marks: Vec<StoredMark>,
    pub(super) ending: RecordedEnding,
}

impl Aftermath {
    pub(super) fn of<O: Observer>(run: &Machine<Posix, O>) -> Aftermath {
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

impl Record {
    pub fn rerun(&self, subject: &Subject) -> Result<Plain, Error> {
        rerun(subject, self.world.clone(), &self.decisions, Watch::Nothing, |_, _| {})
    }
}

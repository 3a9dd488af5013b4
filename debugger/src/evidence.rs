//! The trace that is being debugged, and the one of its race's other order.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use forebode_engine::Program;
use forebode_evidence::{ORDER_TRACES, Playback, Subject, Trace};

/// A trace that is open for debugging, with its program. The trace of the other order is opened
/// when it is first wanted.
pub struct Evidence {
    subject: Subject,
    given: Order,
    other: OnceCell<Order>,
    max_steps: u64,
}

pub(crate) struct Order {
    pub path: PathBuf,
    pub playback: Playback,
}

impl Evidence {
    /// `load` lowers saved bitcode for a debugger. Fails unless the run ends as recorded.
    pub fn open(
        path: &Path,
        max_steps: u64,
        load: impl FnOnce(&Path) -> Result<Program>,
    ) -> Result<Evidence> {
        let trace = Trace::read(path)?.allowing(max_steps);
        let bitcode = trace.find_bitcode(path)?;
        let subject = Subject::saved(load(&bitcode)?, &bitcode)?;
        let given = Order { path: path.to_owned(), playback: Playback::of(&trace, &subject)? };
        Ok(Evidence { subject, given, other: OnceCell::new(), max_steps })
    }

    pub(crate) fn subject(&self) -> &Subject {
        &self.subject
    }

    pub(crate) fn given(&self) -> &Order {
        &self.given
    }

    pub(crate) fn other(&self) -> Result<&Order> {
        if let Some(other) = self.other.get() {
            return Ok(other);
        }
        let own = &self.given.path;
        let which = ORDER_TRACES.iter().position(|name| own.ends_with(name));
        let path = which.map(|which| own.with_file_name(ORDER_TRACES[1 - which]));
        let path = path.filter(|path| path.exists()).context(
            "there is no other order: a race's are `primary.json` and `alternate.json` in one folder",
        )?;
        let trace = Trace::read(&path)?.allowing(self.max_steps);
        ensure!(
            Playback::fits(&trace, &self.subject),
            "`{}` is a trace of another program",
            path.display()
        );
        let playback = Playback::of(&trace, &self.subject)?;
        Ok(self.other.get_or_init(|| Order { path, playback }))
    }
}

//! What a run has taken in from its world. Evidence holds that much of the world and no more.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use forebode_engine::Fault;

use crate::{Excerpt, HostEntry, Posix, Ranges};

/// The parts of its world that a run depends on.
#[derive(Clone, Debug)]
pub struct Intake {
    /// What it found on the host, by the program's paths, and which bytes of each file it read.
    pub entries: BTreeMap<String, (HostEntry, Ranges)>,
    /// Which bytes of its standard input it read.
    pub stdin: Ranges,
    /// The entries of [`crate::World::environment`] that it asked for by name.
    pub variables: im::OrdSet<usize>,
    /// Where in memory the value of each entry lies. A program can find them through `environ`
    /// too, and only an observer sees that.
    pub values: Arc<[Range<u64>]>,
}

/// What a world lacks because it comes from a trace whose run had no use for it. Another run that
/// has is given up. [`crate::Files`] knows the same of files.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Withheld {
    /// What is known of [`crate::World::stdin`], unless that is all of it.
    pub stdin: Option<Excerpt>,
    /// The entries of [`crate::World::environment`] whose values are only filler.
    pub variables: Vec<usize>,
}

/// The host files that a world was made from, apart from [`crate::Files`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Origins {
    /// `None` if the standard input is from no file.
    pub stdin: Option<PathBuf>,
    /// The clients' scripts, or the trace that all of it is from.
    pub others: Vec<PathBuf>,
}

impl Posix {
    /// What this run has taken in so far.
    pub fn intake(&self) -> Intake {
        let mut stdin = self.file_system.taken_of_stdin();
        stdin.insert(0..self.descriptors.stdin_read as u64);
        Intake {
            entries: self.file_system.host_entries_seen(),
            stdin,
            variables: self.variables.asked_for.clone(),
            values: self.variables.values.clone(),
        }
    }
}

/// For a run that wants what its world has [`Withheld`].
pub(crate) fn not_in_trace(what: &str) -> Fault {
    Fault::unsupported(format!(
        "the trace does not hold {what}, since its own run did not read that; check the program \
         itself"
    ))
}

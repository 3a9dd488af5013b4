//! A run as an analysis remembers it, until it becomes a trace.

use std::collections::BTreeMap;
use std::sync::Arc;

use forebode_engine::ViolationKind::{Abort, AssertionFailure, Deadlock, Panic};
use forebode_engine::trace::Decisions;
use forebode_engine::{Ending, JITTER, Machine, Observer, Stream, ThreadId, Time, Watch};
use forebode_posix_model::{Intake, Mark, Posix, World};

use crate::ending::RecordedEnding;
use crate::rerun::rerun;
use crate::{Error, Patience, Plain, Subject};

/// An analysis holds many records at once, so they keep no more of their output than this.
const MAX_REMEMBERED_OUTPUT: usize = 1 << 18;

/// Enough to make a run again.
#[derive(Clone)]
pub struct Record {
    /// What the run was given.
    pub world: Arc<World>,
    /// What it chose.
    pub decisions: Arc<Decisions>,
    /// What came of it.
    pub aftermath: Arc<Aftermath>,
}

/// What a trace and a report say of a run beside its decisions. An analysis that is stopped has no
/// time to make a long run again, so this is noted as the run ends.
pub struct Aftermath {
    pub(crate) intake: Intake,
    /// The values that the program marked as input, in the order in which it did.
    pub marks: Vec<Mark>,
    pub(crate) ending: RecordedEnding,
    /// `None` unless the run failed.
    pub violation: Option<forebode_engine::Violation>,
    starvation: Time,
    /// `None` if the run was cut short, or if its output is large or was filtered.
    pub products: Option<Products>,
}

/// All the output of a run that has exited or failed.
pub struct Products {
    /// `None` if it failed.
    pub status: Option<u8>,
    /// The whole of each.
    pub streams: BTreeMap<Stream, Vec<u8>>,
    /// As [`Posix::written_files`] has them.
    pub files: BTreeMap<String, Option<Vec<u8>>>,
    /// As [`Posix::changed_modes`] has them.
    pub modes: BTreeMap<String, u32>,
}

impl Record {
    /// That of a run as far as it has come.
    pub fn of<O: Observer>(run: &Machine<Posix, O>) -> Record {
        let (world, decisions) = (run.environment.world().clone(), Arc::new(run.decisions()));
        Record { world, decisions, aftermath: Arc::new(Aftermath::of(run, MAX_REMEMBERED_OUTPUT)) }
    }

    /// Makes the run again, showing `before_move` each move that pauses where `watch` says.
    pub fn rerun(
        &self,
        subject: &Subject,
        patience: &Patience,
        watch: Watch<'_>,
        before_move: impl FnMut(&Plain, ThreadId),
    ) -> Result<Plain, Error> {
        rerun(subject, self.start(subject, ()), &self.decisions, patience, watch, before_move)
    }

    /// Whether some access of it misses a write, which sequential consistency does not allow.
    pub fn is_stale(&self) -> bool {
        !self.decisions.deviations.is_empty()
    }

    /// For a run that fails a check of its own, or hangs, after a thread was kept from running: for how long.
    pub fn starvation(&self) -> Option<Time> {
        let Aftermath { violation, starvation, .. } = &*self.aftermath;
        let is_own_check =
            matches!(violation.as_ref()?.kind, Abort | AssertionFailure | Panic | Deadlock);
        (is_own_check && *starvation > JITTER).then_some(*starvation)
    }

    /// Whether it would be better evidence than `other` for the same input, by needing no weak memory
    /// or else no starvation.
    pub fn is_plainer_than(&self, other: &Record) -> bool {
        let needs = |own: &Record| (own.is_stale(), own.starvation().is_some());
        needs(self) < needs(other) && self.world.input() == other.world.input()
    }

    /// Whether its trace is right without [`crate::verify()`].
    pub fn is_exact(&self) -> bool {
        matches!(self.aftermath.ending, RecordedEnding::Exit { output: Some(_), .. })
            && self.aftermath.intake.variables.len() == self.world.environment.len()
    }

    pub(crate) fn start<O: Observer>(&self, subject: &Subject, observer: O) -> Machine<Posix, O> {
        let program = subject.program();
        Machine::new(program.clone(), Posix::new(program, self.world.clone()), observer)
    }
}

impl Aftermath {
    pub(crate) fn of<O: Observer>(run: &Machine<Posix, O>, max_output: usize) -> Aftermath {
        let (violation, products) = match run.ending() {
            Some(Ending::Violation(violation)) => {
                (Some(violation.clone()), Products::of(run, None, max_output))
            }
            Some(&Ending::Exit(status)) => (None, Products::of(run, Some(status), max_output)),
            _ => (None, None),
        };
        Aftermath {
            intake: run.environment.intake(),
            marks: run.environment.marks().cloned().collect(),
            ending: RecordedEnding::of(run),
            violation,
            starvation: run.starvation(),
            products,
        }
    }
}

impl Products {
    fn of<O: Observer>(
        run: &Machine<Posix, O>,
        status: Option<u8>,
        max_size: usize,
    ) -> Option<Products> {
        let output = Some(run.output()).filter(|output| output.is_whole())?;
        let room = max_size.checked_sub(output.total_len())?;
        let files = run.environment.written_files(run.memory());
        (files.values().flatten().map(Vec::len).sum::<usize>() <= room).then(|| {
            let streams = output.streams().map(|stream| (stream, output.bytes(stream))).collect();
            Products { status, streams, files, modes: run.environment.changed_modes() }
        })
    }
}

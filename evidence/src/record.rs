//! A run as an analysis remembers it, until it becomes a trace.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use forebode_engine::ViolationKind::{Abort, AssertionFailure, Deadlock, Panic};
use forebode_engine::memory::Memory;
use forebode_engine::trace::Decisions;
use forebode_engine::{Access, Ending, JITTER, Machine, Observer, Stream, ThreadId, Time, Watch};
use forebode_posix_model::{Intake, Mark, Posix, World};

use crate::rerun::rerun;
use crate::trace::{RecordedEnding, VERSION};
use crate::{Error, Patience, Plain, Subject, Trace};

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

    /// Makes the run again from its decisions alone, and fails unless it exits as it did. The
    /// result also has what only a replay can tell: all output, a hang that is proved anew, and
    /// the variables that the program read without asking for them by name.
    pub fn verify(&self, subject: &Subject, patience: &Patience) -> Result<Record, Error> {
        let values = self.aftermath.intake.values.clone();
        let start = self.start(subject, ValueReads { is_read: vec![false; values.len()], values });
        let run = rerun(subject, start, &self.decisions, patience, Watch::Nothing, |_, _| {})?;
        let mut aftermath = Aftermath::of(&run, usize::MAX);
        if let RecordedEnding::Exit { .. } = self.aftermath.ending {
            self.aftermath.ending.confirm(&aftermath.ending)?;
        }
        for (index, _) in run.observer.is_read.iter().enumerate().filter(|own| *own.1) {
            if self.world.withheld.variables.contains(&index) {
                return Err(Error::Withheld);
            }
            aftermath.intake.variables.insert(index);
        }
        let verified = Record { aftermath: Arc::new(aftermath), ..self.clone() };
        // Reading a withheld byte of a file ends a run, but filler in memory could mislead one.
        if !self.world.environment.is_empty() {
            let trace = Trace::of(subject, &verified, None);
            if trace.withholds_variables() {
                trace.follow(subject, patience, Watch::Nothing, |_, _| {})?;
            }
        }
        Ok(verified)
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

    /// Whether its trace is right without [`Record::verify`].
    pub fn is_exact(&self) -> bool {
        matches!(self.aftermath.ending, RecordedEnding::Exit { output: Some(_), .. })
            && self.aftermath.intake.variables.len() == self.world.environment.len()
    }

    fn start<O: Observer>(&self, subject: &Subject, observer: O) -> Machine<Posix, O> {
        let program = subject.program();
        Machine::new(program.clone(), Posix::new(program, self.world.clone()), observer)
    }
}

impl Aftermath {
    fn of<O: Observer>(run: &Machine<Posix, O>, max_output: usize) -> Aftermath {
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
            ending: RecordedEnding::of(run, VERSION),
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

/// Notes which values of environment variables are read.
#[derive(Clone)]
struct ValueReads {
    values: Arc<[Range<u64>]>,
    is_read: Vec<bool>,
}

impl Observer for ValueReads {
    #[inline]
    fn access(&mut self, access: Access, _: &Memory) {
        // They were allocated one after the other, so their addresses ascend.
        let first = self.values.partition_point(|value| value.end <= access.address);
        let touched = self.values[first..].iter().take_while(|value| value.start < access.end());
        let count = touched.count();
        if count > 0 && access.kind != forebode_engine::AccessKind::Write {
            self.is_read[first..first + count].fill(true);
        }
    }
}

//! What an analysis found. Serialised, this is the JSON report that `docs/formats.md` describes.

mod bugs;
mod cause;
mod coverage;
mod exploration;
mod input;
mod native;
mod prediction;
mod robust;
mod run;
mod stale;
mod symbols;
mod triage;

use std::collections::BTreeMap;
use std::path::PathBuf;

pub use forebode_engine::ViolationKind;
pub use forebode_engine::program::SourceFrame;
use forebode_engine::{Ending, Machine, Observer, Program};
pub use forebode_posix_model::Habit;
use forebode_posix_model::Posix;
use serde::{Deserialize, Serialize};

pub use crate::kept::Kept;
pub use crate::side::without_indices;
pub use bugs::Bug;
pub use cause::{Cause, Interruption, Pattern};
pub use coverage::Coverage;
#[doc(hidden)]
pub use exploration::{Exploration, Explored};
pub use input::{ClientInput, Input, NamedInput};
pub use native::NativeRun;
pub use prediction::Prediction;
#[doc(hidden)]
pub use robust::{Fix, Robust, Weakness};
pub use run::{Refused, RefusedKind, Run, RunEnding};
pub use stale::{StaleAccess, Write};
pub use symbols::Symbol;
pub use triage::{Fit, Mention, Triage, Triaged};

#[doc(hidden)]
pub const FORMAT: &str = "forebode-report";
#[doc(hidden)]
pub const VERSION: u32 = 1;

/// All that one analysis of one program has found.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    /// Always `forebode-report`.
    pub format: String,
    /// Of that format. Fields can be added without a new one.
    pub version: u32,
    /// False if a race is unclassified, or there are `problems`.
    pub complete: bool,
    /// Why recorded runs did not reach their end, or the analysis did not do all that was asked.
    pub problems: Vec<String>,
    /// Whether every schedule of the given input was tried, or a sample. `None` if races were only listed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub basis: Option<Basis>,
    /// As `--memory-model` spells it, or `all` if the models were compared.
    pub memory_model: String,
    /// `None` in the reports of releases that did not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<Run>,
    /// The lines whose locks were taken to do nothing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dropped_locks: Vec<String>,
    /// Worst first.
    pub races: Vec<Race>,
    /// The violations that no race explains.
    pub failures: Vec<Failure>,
    /// For the races of a log or a baseline that are gone, what shows that their harm is not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remaining_harm: Vec<String>,
    /// The variables on which pairs of moves in machine code were taken for atomics, and so for no races.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub taken_for_atomics: Vec<String>,
    /// Present if the races come from another tool's log.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub triage: Option<Triage>,
    /// Present if races were predicted as well as detected.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prediction: Option<Prediction>,
    /// What the evidence holds of the host.
    #[serde(default, skip_serializing_if = "Kept::is_empty")]
    pub kept: Kept,
    /// `None` in the reports of releases that did not keep it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub coverage: Option<Coverage>,
    /// What the analysis cost.
    pub stats: Stats,
}

impl Report {
    /// That of an analysis which had this problem before it could run the program.
    #[doc(hidden)]
    pub fn unstarted(problem: &str, memory_model: crate::Model) -> Report {
        Report {
            format: FORMAT.to_owned(),
            basis: None,
            version: VERSION,
            complete: false,
            problems: vec![problem.to_owned()],
            memory_model: memory_model.name().to_owned(),
            dropped_locks: Vec::new(),
            races: Vec::new(),
            failures: Vec::new(),
            remaining_harm: Vec::new(),
            taken_for_atomics: Vec::new(),
            triage: None,
            prediction: None,
            run: None,
            coverage: None,
            kept: Kept::default(),
            stats: Stats::default(),
        }
    }

    /// Where the finding of this id is: at both accesses of a race, or where a failure happens.
    pub fn places_of(&self, id: &str) -> Vec<&SourceFrame> {
        self.places().filter(|(own, _)| *own == id).map(|(_, place)| place).collect()
    }

    /// The places of all findings, each with its finding's id.
    pub fn places(&self) -> impl Iterator<Item = (&str, &SourceFrame)> {
        let races = self
            .races
            .iter()
            .flat_map(|race| race.accesses.iter().map(|access| (race.id.as_str(), &access.stack)));
        let failures = self.failures.iter().map(|own| (own.id.as_str(), &own.violation.stack));
        races.chain(failures).filter_map(|(id, stack)| Some((id, stack.first()?)))
    }
}

/// Worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// It can make the program fail: crash, misuse memory, break an assertion or hang.
    SpecViolated,
    /// It can change what the program prints or writes, or its exit status.
    OutputDiffers,
    /// It could not be decided, and [`Race::reason`] says why.
    Unclassified,
    /// Both orders ran alike in [`Race::k`] combinations of input and schedule. [`Race::bounds`]
    /// says how far that is a proof.
    KWitnessHarmless,
    /// Its accesses can only happen in one order, though nothing that the language knows orders
    /// them.
    SingleOrdering,
}

impl Verdict {
    /// Worst first, which is also how verdicts compare.
    pub const ALL: [Verdict; 5] = [
        Self::SpecViolated,
        Self::OutputDiffers,
        Self::Unclassified,
        Self::KWitnessHarmless,
        Self::SingleOrdering,
    ];

    /// As reports and flags spell it, such as `spec-violated`.
    pub fn name(self) -> &'static str {
        match self {
            Self::SpecViolated => "spec-violated",
            Self::OutputDiffers => "output-differs",
            Self::Unclassified => "unclassified",
            Self::KWitnessHarmless => "k-witness-harmless",
            Self::SingleOrdering => "single-ordering",
        }
    }

    /// Whether harm has been shown. False is no acquittal, since it includes `Unclassified`.
    pub fn is_harmful(self) -> bool {
        self <= Self::OutputDiffers
    }
}

/// Two places in the code whose accesses to one object can happen with nothing to order them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Race {
    /// It survives another seed, another folder, and edits that only move lines.
    pub id: String,
    /// The id of the finding that causes the bug of which this is a part.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bug: Option<String>,
    /// The memory as the source would name it, such as `queue->head`.
    pub variable: String,
    /// `None` if races were only detected.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    /// For how many combinations of input and schedule both orders ran alike.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub k: Option<usize>,
    /// How often the recorded runs met it, and at least 1.
    pub instances: u64,
    /// In the primary run, the first goes first.
    pub accesses: Vec<Access>,
    /// The memory, if it is a global.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub global: Option<Symbol>,
    /// How the program fails, if the verdict is `spec-violated`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub violation: Option<Violation>,
    /// What else the race can cause.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_violations: Vec<Failure>,
    /// What changes, if the verdict is `output-differs`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub difference: Option<Difference>,
    /// Present for a harmful verdict.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub control: Option<Control>,
    /// The input that shows the harm, if it is not the given one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<Input>,
    /// The name of the system's habit that the evidence needs, such as `spurious-wake-ups`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub habit: Option<String>,
    /// `-O2` if the evidence is of the optimised build, and the unoptimised one does better.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub build: Option<String>,
    /// Present for `k-witness-harmless`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bounds: Option<Bounds>,
    /// Present for most `single-ordering` verdicts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ordered_by: Option<OrderedBy>,
    /// The plain flag that the verdict rests on, if a compiler may hoist it out of its loop.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hoistable: Option<Flag>,
    /// Why it is unclassified, and what to try.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The race whose verdict and evidence this one takes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub depends_on: Option<String>,
    /// The traces that show the verdict. Absent if there are none, or they could not be saved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Evidence>,
    /// Present if the race stands for entries of another tool's log.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub triage: Option<Triaged>,
    /// Present for a harmful race if native runs were asked to confirm it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub native: Option<NativeRun>,
    /// Where the run that shows the harm deviates from sequential consistency.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stale_accesses: Vec<StaleAccess>,
    /// If memory models were compared, the verdict under each that has the race.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub verdicts: BTreeMap<String, Verdict>,
}

/// One side of a race.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Access {
    /// `read` or `write`.
    pub kind: String,
    /// At most one side of a data race is.
    pub atomic: bool,
    /// Threads are numbered in the order of their creation, and `main` is 0.
    pub thread: u32,
    /// In bytes.
    pub size: u64,
    /// The library function that makes the access, or `return` for the end of a stack frame.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub call: Option<String>,
    /// A load with no line among code that has them: the optimiser moved it, or made it up.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub invented: bool,
    /// A signal handler makes it, and the other access is by the code that the signal interrupts.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_handler: bool,
    /// It is a move in machine code, which the source may have as an atomic.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_be_atomic: bool,
    /// Innermost first, with inlined frames and without those of the standard library.
    pub stack: Vec<SourceFrame>,
    /// Those that its thread holds, oldest first.
    pub locks: Vec<Lock>,
    /// The analysis was stopped before it had found the locks and the callers.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub locks_unknown: bool,
    /// The stack as a native build has it, for suppressions.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub symbols: Vec<Symbol>,
}

/// A lock that is held during an access.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lock {
    /// As the source would name it, such as `pool->mutex`.
    pub name: String,
    /// The program's own call that took it.
    pub taken_at: SourceFrame,
}

/// How a run fails, in the terms of the source.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Violation {
    /// Scripts should go by this, and not by `detail`.
    pub kind: ViolationKind,
    /// A clause for people, such as "read of 4 bytes through a null pointer".
    pub detail: String,
    /// The thread that fails. Of a deadlock, one of those that are to blame.
    pub thread: u32,
    /// Of that thread, innermost first.
    pub stack: Vec<SourceFrame>,
    /// If it was seen only where a thread that could run was kept waiting: for how many seconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub starvation: Option<f64>,
}

impl Violation {
    /// The violation that a run has ended in.
    pub fn of<O: Observer>(run: &Machine<Posix, O>) -> Option<Violation> {
        let Ending::Violation(violation) = run.ending()? else { return None };
        Some(Violation::describe(run.program(), violation))
    }

    #[doc(hidden)]
    pub fn describe(program: &Program, violation: &forebode_engine::Violation) -> Violation {
        let stack = program.source_stack(&violation.stack);
        Violation {
            kind: violation.kind,
            detail: violation.detail.clone(),
            thread: violation.thread.0,
            starvation: None,
            stack,
        }
    }
}

/// The first place where two runs' outputs differ.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Difference {
    /// `stdout`, `stderr`, `syslog`, `exit status`, `client` and its number, or `file` or `mode of` and
    /// a path.
    pub stream: String,
    /// Of the first byte that differs, from the start of the stream.
    pub offset: usize,
    /// The line around the offset in the primary run, with escapes; `None` where there is no such
    /// file.
    pub primary: Option<String>,
    /// The same in the alternate run.
    pub alternate: Option<String>,
    /// Of the call that wrote the differing byte.
    pub stack: Vec<SourceFrame>,
}

/// Why the harm is put down to this race and no other cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Control {
    /// The two runs take the same threads through the same events, and differ only in this race's
    /// order.
    Twin,
    /// The other order was searched in full, and cannot end this way.
    Exhaustive,
    /// The other order did not end this way in the runs that the budget allowed.
    Bounded,
}

/// What a harmless verdict covers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bounds {
    /// How many were tried, the given one included.
    pub inputs: usize,
    /// Whether every schedule was tried for each of them.
    pub all_schedules: bool,
    /// Reports of earlier releases have none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub basis: Option<Basis>,
}

/// Why the search for harm ended, the strongest reason first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Basis {
    /// It had tried every schedule.
    Exhaustive,
    /// On the paths that it covered, the difference between the orders reaches no branch, address,
    /// library call or output.
    Inert,
    /// It had continued every kind of fork that it met, with each of the two threads held in turn.
    Sampled,
}

/// A plain variable that a loop reads again and again while it waits.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Flag {
    /// As the source would name it.
    pub variable: String,
    /// The read in the loop.
    pub read_at: SourceFrame,
}

/// What keeps the accesses of a single-ordering race apart.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OrderedBy {
    /// The flag or home-made lock, as the source would name it.
    pub variable: String,
    /// The write to it after the first access, if that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub set_at: Option<SourceFrame>,
    /// The read of it before the second access.
    pub awaited_at: SourceFrame,
}

/// The paths of the traces that show a finding, for `forebode replay`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Evidence {
    /// The run in which the first of [`Race::accesses`] goes first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub primary: Option<PathBuf>,
    /// The run in which the second does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alternate: Option<PathBuf>,
    /// The run that fails. For a race, it is the same path as one of the other two.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failing: Option<PathBuf>,
}

/// A way for the program to fail that no data race explains, or a further one that a race causes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    /// As [`Race::id`].
    pub id: String,
    /// The id of the finding that causes the bug of which this is a part.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bug: Option<String>,
    /// What happens, and where.
    pub violation: Violation,
    /// What the failure needs of the schedule, if that could be worked out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    /// The input that shows it, if that is not the given one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<Input>,
    /// The name of the system's habit that the evidence needs, such as `spurious-wake-ups`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub habit: Option<String>,
    /// `-O2` if the evidence is of the optimised build, and the unoptimised one does better.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub build: Option<String>,
    /// Empty if races were only detected.
    pub evidence: Evidence,
    /// Present if a native run was asked to confirm it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub native: Option<NativeRun>,
    /// Where the failing run deviates from sequential consistency.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stale_accesses: Vec<StaleAccess>,
    /// If memory models were compared, those under which no race explains it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub models: Vec<String>,
}

/// The only part that can differ between two analyses with the same seed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Stats {
    /// By the wall clock.
    pub seconds: f64,
    /// How many runs of the program were made.
    pub runs: u64,
    /// How many different inputs they had.
    pub inputs: usize,
    /// IR instructions, and other work priced in them.
    pub work: u64,
}

/// Bytes as text that is safe to show: UTF-8 stays, and control characters get C's escapes.
pub fn escape(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            if character.is_control() || character == '\\' {
                text.extend(character.to_string().as_bytes().escape_ascii().map(char::from));
            } else {
                text.push(character);
            }
        }
        text.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    text
}

/// How the problem of a program that starts no thread begins.
pub const NO_SECOND_THREAD: &str = "no second thread ever ran";

/// Whether this entry of [`Report::problems`] says only that the analysis was told to stop, once
/// it had begun.
pub fn is_early_stop(problem: &str) -> bool {
    problem.starts_with("it was stopped early, by its budget")
}

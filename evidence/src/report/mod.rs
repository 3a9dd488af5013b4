//! What an analysis found. Serialised, this is the JSON report that `docs/formats.md` describes.

mod bugs;
mod cause;
mod coverage;
mod exploration;
mod input;
mod kept;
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

pub use bugs::{Bug, without_indices};
pub use cause::{Cause, Interruption, Pattern};
pub use coverage::Coverage;
#[doc(hidden)]
pub use exploration::{Exploration, Explored};
pub use input::{ClientInput, Input, NamedInput};
pub use kept::Kept;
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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub format: String,
    pub version: u32,
    /// False if a race is unclassified, or there are `problems`.
    pub complete: bool,
    /// Why recorded runs did not reach their end, or the analysis did not do all that was asked.
    pub problems: Vec<String>,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub triage: Option<Triage>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prediction: Option<Prediction>,
    /// What the evidence holds of the host.
    #[serde(default, skip_serializing_if = "Kept::is_empty")]
    pub kept: Kept,
    /// `None` in the reports of releases that did not keep it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub coverage: Option<Coverage>,
    pub stats: Stats,
}

impl Report {
    /// That of an analysis which had this problem before it could run the program.
    #[doc(hidden)]
    pub fn unstarted(problem: &str, memory_model: crate::Model) -> Report {
        Report {
            format: FORMAT.to_owned(),
            version: VERSION,
            complete: false,
            problems: vec![problem.to_owned()],
            memory_model: memory_model.name().to_owned(),
            dropped_locks: Vec::new(),
            races: Vec::new(),
            failures: Vec::new(),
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
    SpecViolated,
    OutputDiffers,
    Unclassified,
    KWitnessHarmless,
    SingleOrdering,
}

impl Verdict {
    pub const ALL: [Verdict; 5] = [
        Self::SpecViolated,
        Self::OutputDiffers,
        Self::Unclassified,
        Self::KWitnessHarmless,
        Self::SingleOrdering,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::SpecViolated => "spec-violated",
            Self::OutputDiffers => "output-differs",
            Self::Unclassified => "unclassified",
            Self::KWitnessHarmless => "k-witness-harmless",
            Self::SingleOrdering => "single-ordering",
        }
    }

    pub fn is_harmful(self) -> bool {
        self <= Self::OutputDiffers
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Race {
    pub id: String,
    /// The id of the finding that causes the bug of which this is a part.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bug: Option<String>,
    pub variable: String,
    /// `None` if races were only detected.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    /// For how many combinations of input and schedule both orders ran alike.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub k: Option<usize>,
    pub instances: u64,
    /// In the primary run, the first goes first.
    pub accesses: Vec<Access>,
    /// The memory, if it is a global.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub global: Option<Symbol>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub violation: Option<Violation>,
    /// What else the race can cause.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_violations: Vec<Failure>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub difference: Option<Difference>,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bounds: Option<Bounds>,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Evidence>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub triage: Option<Triaged>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub native: Option<NativeRun>,
    /// Where the run that shows the harm deviates from sequential consistency.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stale_accesses: Vec<StaleAccess>,
    /// If memory models were compared, the verdict under each that has the race.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub verdicts: BTreeMap<String, Verdict>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Access {
    /// `read` or `write`.
    pub kind: String,
    pub atomic: bool,
    pub thread: u32,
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
    pub stack: Vec<SourceFrame>,
    pub locks: Vec<Lock>,
    /// The stack as a native build has it, for suppressions.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub symbols: Vec<Symbol>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lock {
    pub name: String,
    pub taken_at: SourceFrame,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Violation {
    pub kind: ViolationKind,
    pub detail: String,
    pub thread: u32,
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
    pub offset: usize,
    /// The line around the offset, with escapes; `None` where there is no such file.
    pub primary: Option<String>,
    pub alternate: Option<String>,
    /// Of the call that wrote the differing byte.
    pub stack: Vec<SourceFrame>,
}

/// Why the harm is put down to this race and no other cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Control {
    Twin,
    Exhaustive,
    Bounded,
}

/// What a harmless verdict covers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bounds {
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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Flag {
    pub variable: String,
    pub read_at: SourceFrame,
}

/// What keeps the accesses of a single-ordering race apart.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OrderedBy {
    pub variable: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub set_at: Option<SourceFrame>,
    pub awaited_at: SourceFrame,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Evidence {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub primary: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alternate: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failing: Option<PathBuf>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub id: String,
    /// The id of the finding that causes the bug of which this is a part.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bug: Option<String>,
    pub violation: Violation,
    /// What the failure needs of the schedule, if that could be worked out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub native: Option<NativeRun>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stale_accesses: Vec<StaleAccess>,
    /// If memory models were compared, those under which no race explains it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub models: Vec<String>,
}

/// The only part that can differ between two analyses with the same seed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Stats {
    pub seconds: f64,
    pub runs: u64,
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

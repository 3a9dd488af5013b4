//! What a run came to, reduced to what verdicts compare.

use forebode_engine::ViolationKind::{self, BrokenInvariant, EndlessLoop, StackOverflow};
use forebode_engine::program::Site;
use forebode_engine::{Ending, Machine, Observer, Output, fingerprint_of};
use forebode_posix_model::Posix;

use crate::figures::words;
use crate::{Ignored, Run};

/// How a run ended. Two runs with equal outcomes look the same to the program's user.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Outcome {
    /// It crashed, failed a check or hung.
    Violation(Failure),
    /// A fingerprint of the exit status, the streams, the written files and their modes.
    Finished(u64),
    /// By an assumption. It is no outcome, and so differs from none.
    Excluded,
    /// It has not ended yet, or was given up at a limit or at something unsupported.
    Unknown,
}

/// A violation, without the output that came before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Failure {
    /// What went wrong, such as a null dereference.
    pub kind: ViolationKind,
    /// `None` where it is a matter of chance which instruction is current.
    pub site: Option<Site>,
    /// Tells hangs apart whose threads are caught in different places.
    places: u64,
}

impl Failure {
    /// Keeps only what tells one violation from another, so that equal ones in different runs
    /// compare equal.
    pub fn of(violation: &forebode_engine::Violation) -> Failure {
        let kind = violation.kind;
        let has_site = !matches!(kind, EndlessLoop | StackOverflow | BrokenInvariant);
        Failure {
            kind,
            site: violation.stack.first().copied().filter(|_| has_site),
            places: violation.places,
        }
    }
}

impl Outcome {
    /// The streams of `run` are already without what is `ignored`.
    pub fn of<O: Observer>(run: &Machine<Posix, O>, ignored: &Ignored) -> Outcome {
        match run.ending() {
            Some(&Ending::Exit(status)) => {
                Outcome::finished(run, ignored, (status, run.output().digest()), |bytes| bytes)
            }
            Some(Ending::Excluded) => Outcome::Excluded,
            Some(Ending::Violation(violation)) => Outcome::Violation(Failure::of(violation)),
            Some(Ending::Unknown { .. }) | None => Outcome::Unknown,
        }
    }

    /// The same for runs that write the same words, whatever numbers stand between them.
    pub fn without_figures<O: Observer>(run: &Machine<Posix, O>, ignored: &Ignored) -> Outcome {
        let Some(&Ending::Exit(status)) = run.ending() else { return Outcome::of(run, ignored) };
        let output = run.output();
        let streams = Vec::from_iter(output.streams().map(|own| (own, words(output.bytes(own)))));
        Outcome::finished(run, ignored, (status, fingerprint_of(streams)), words)
    }

    /// The same, without what the run had `printed` at some earlier point.
    pub(crate) fn after(printed: &Output, run: &Run, ignored: &Ignored) -> Outcome {
        let Some(&Ending::Exit(status)) = run.ending() else { return Outcome::of(run, ignored) };
        let output = run.output();
        let rest = |stream| {
            let bytes = output.bytes(stream);
            (stream, fingerprint_of(bytes.get(printed.len(stream)..)))
        };
        let streams = Vec::from_iter(output.streams().map(rest));
        Outcome::finished(run, ignored, (status, fingerprint_of(streams)), |bytes| bytes)
    }

    /// `streams` is a fingerprint, and each file counts as `reduce` leaves it.
    fn finished<O: Observer>(
        run: &Machine<Posix, O>,
        ignored: &Ignored,
        (status, streams): (u8, u64),
        reduce: impl Fn(Vec<u8>) -> Vec<u8>,
    ) -> Outcome {
        let files =
            Vec::from_iter(ignored.files_of(run).map(|(path, bytes)| (path, bytes.map(&reduce))));
        let mut modes = run.environment.changed_modes();
        modes.retain(|path, _| ignored.keeps_file(path));
        let status = ignored.keeps_exit_status().then_some(status);
        Outcome::Finished(fingerprint_of((status, streams, files, modes)))
    }

    /// Whether the program exited, with any status.
    pub fn is_finished(self) -> bool {
        matches!(self, Outcome::Finished(_))
    }

    /// The violation that it ended in, if any.
    pub fn failure(self) -> Option<Failure> {
        match self {
            Outcome::Violation(failure) => Some(failure),
            _ => None,
        }
    }
}

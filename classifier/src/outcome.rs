//! What a run came to, reduced to what verdicts compare.

use forebode_engine::program::Site;
use forebode_engine::{Ending, Machine, Observer, ViolationKind};
use forebode_posix_model::Posix;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Outcome {
    Violation(Failure),
    /// A fingerprint of the exit status, the streams and the written files.
    Finished(u64),
    Unknown,
}

/// A violation, without the output that came before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Failure {
    pub kind: ViolationKind,
    /// `None` where it is a matter of chance which instruction is current.
    pub site: Option<Site>,
}

impl Outcome {
    pub fn of<O: Observer>(run: &Machine<Posix, O>) -> Outcome {
        match run.ending() {
            Some(Ending::Exit(status)) => {
                let files = run.environment.written_files(run.memory());
                Outcome::Finished(forebode_engine::fingerprint_of((
                    status,
                    run.output().digest(),
                    files,
                )))
            }
            Some(Ending::Violation(violation)) => {
                let kind = violation.kind;
                let has_site =
                    !matches!(kind, ViolationKind::EndlessLoop | ViolationKind::StackOverflow);
                let site = violation.stack.first().copied().filter(|_| has_site);
                Outcome::Violation(Failure { kind, site })
            }
            Some(Ending::Unknown { .. }) | None => Outcome::Unknown,
        }
    }

    pub fn is_finished(self) -> bool {
        matches!(self, Outcome::Finished(_))
    }

    pub fn failure(self) -> Option<Failure> {
        match self {
            Outcome::Violation(failure) => Some(failure),
            _ => None,
        }
    }
}

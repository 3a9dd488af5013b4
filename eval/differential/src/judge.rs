//! Compares forebode's answer with what is known of a program.

use crate::check::Answer;
use crate::native::Evidence;

/// How a program's trial came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Judgement {
    /// A native run showed harm, and forebode reports harm.
    Confirmed,
    /// It is harmless by construction, and forebode reports none.
    Cleared,
    /// It might do harm, but neither found any.
    Quiet,
    /// It might do harm, and only forebode found any.
    Unconfirmed,
    /// forebode did not decide, and no native run showed harm.
    Unclassified,
    /// forebode did not decide, and a native run showed harm.
    UnclassifiedHarm,
    Missed,
    FalseBlame,
    /// forebode gave no report.
    Error,
    /// It is harmless by construction, yet a native run went wrong.
    GeneratorFault,
}

use Judgement::*;

impl Judgement {
    pub const ALL: [Self; 10] = [
        Confirmed,
        Cleared,
        Quiet,
        Unconfirmed,
        Unclassified,
        UnclassifiedHarm,
        Missed,
        FalseBlame,
        Error,
        GeneratorFault,
    ];

    pub fn of(is_harmless: bool, evidence: &Evidence, answer: Answer) -> Self {
        let showed_harm = matches!(evidence, Evidence::Harm(_));
        match answer {
            _ if is_harmless && *evidence != Evidence::Nothing => GeneratorFault,
            Answer::Error => Error,
            Answer::Harmful if is_harmless => FalseBlame,
            Answer::Harmful if showed_harm => Confirmed,
            Answer::Harmful => Unconfirmed,
            Answer::Unclassified if showed_harm => UnclassifiedHarm,
            Answer::Unclassified => Unclassified,
            Answer::Harmless if is_harmless => Cleared,
            Answer::Harmless if *evidence == Evidence::Nothing => Quiet,
            Answer::Harmless => Missed,
        }
    }

    /// Whether one such program fails the whole check.
    pub fn is_failure(self) -> bool {
        matches!(self, Missed | FalseBlame | Error | GeneratorFault)
    }

    /// Whether forebode and the machine agree, so that nobody needs to see the program.
    pub fn is_agreement(self) -> bool {
        matches!(self, Confirmed | Cleared | Quiet)
    }

    pub fn name(self) -> &'static str {
        match self {
            Confirmed => "confirmed",
            Cleared => "cleared",
            Quiet => "quiet",
            Unconfirmed => "unconfirmed",
            Unclassified => "unclassified",
            UnclassifiedHarm => "unclassified-harm",
            Missed => "missed",
            FalseBlame => "false-blame",
            Error => "error",
            GeneratorFault => "generator-fault",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(is_harmless: bool, evidence: &Evidence) -> [Judgement; 4] {
        [Answer::Harmless, Answer::Harmful, Answer::Unclassified, Answer::Error]
            .map(|answer| Judgement::of(is_harmless, evidence, answer))
    }

    #[test]
    fn native_harm_must_be_reported() {
        let harm = Evidence::Harm(String::new());
        assert_eq!(row(false, &harm), [Missed, Confirmed, UnclassifiedHarm, Error]);
        assert_eq!(row(false, &Evidence::AlwaysFails(String::new()))[0], Missed);
    }

    #[test]
    fn blame_is_false_only_for_a_program_that_is_harmless_by_construction() {
        assert_eq!(row(true, &Evidence::Nothing), [Cleared, FalseBlame, Unclassified, Error]);
        assert_eq!(row(false, &Evidence::Nothing), [Quiet, Unconfirmed, Unclassified, Error]);
    }

    #[test]
    fn a_harmless_program_that_goes_wrong_is_the_generators_fault() {
        for evidence in [Evidence::Harm(String::new()), Evidence::AlwaysFails(String::new())] {
            assert_eq!(row(true, &evidence), [GeneratorFault; 4]);
        }
    }
}

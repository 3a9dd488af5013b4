//! Races and failures under one name, and how they compare with what was known before.

use forebode_evidence::Report;
use forebode_evidence::report::{Evidence, Failure, Race, Verdict};
use serde::{Serialize, Serializer};

use crate::snippet::own_frame;

/// An entry of a report: anything that has an id, and can be suppressed or kept in a baseline.
#[derive(Clone, Copy)]
pub enum Finding<'a> {
    /// Whatever its verdict, or with none.
    Race(&'a Race),
    /// One that no race explains.
    Failure(&'a Failure),
}

/// Worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// The program can fail with no race to blame.
    Failure,
    /// A race that has been classified.
    Race(Verdict),
    /// A race that was only detected.
    Detected,
}

/// Most urgent first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    /// It was not there before.
    New,
    /// Its verdict is worse than it was.
    Worse,
    /// It was harmful and is now unclassified, or it is absent and was not put to the test.
    Undecided,
    /// It is still there, with a milder verdict.
    Better,
    /// It is gone, although its code was reached.
    Fixed,
    /// It is as it was, or has no verdict now to compare.
    Unchanged,
}

impl<'a> Finding<'a> {
    /// The failures and then the races, each in the report's order.
    pub fn all(report: &'a Report) -> impl Iterator<Item = Finding<'a>> {
        let failures = report.failures.iter().map(Finding::Failure);
        failures.chain(report.races.iter().map(Finding::Race))
    }

    /// The same in every analysis of the same source, so it matches findings across reports.
    pub fn id(self) -> &'a str {
        match self {
            Self::Race(race) => &race.id,
            Self::Failure(failure) => &failure.id,
        }
    }

    /// Where it stands in the one order by which findings are sorted and fail a check.
    pub fn severity(self) -> Severity {
        match self {
            Self::Race(race) => Severity::of_race(race.verdict),
            Self::Failure(_) => Severity::Failure,
        }
    }

    /// `None` for a failure.
    pub fn variable(self) -> Option<&'a str> {
        match self {
            Self::Race(race) => Some(&race.variable),
            Self::Failure(_) => None,
        }
    }

    /// `None` for a race that has no traces.
    pub fn evidence(self) -> Option<&'a Evidence> {
        match self {
            Self::Race(race) => race.evidence.as_ref(),
            Self::Failure(failure) => Some(&failure.evidence),
        }
    }

    /// Its source lines, in a few words.
    pub fn places(self) -> String {
        match self {
            Self::Race(race) => crate::summary::places(race),
            Self::Failure(Failure { violation, .. }) => match own_frame(&violation.stack) {
                Some(frame) => format!("{} at {frame}", violation.kind),
                None => violation.kind.to_string(),
            },
        }
    }
}

impl Severity {
    /// Worst first.
    pub fn all() -> impl Iterator<Item = Severity> {
        [Self::Failure].into_iter().chain(Verdict::ALL.map(Self::Race)).chain([Self::Detected])
    }

    pub(crate) fn of_race(verdict: Option<Verdict>) -> Severity {
        verdict.map_or(Self::Detected, Self::Race)
    }

    /// The word for it in tables, JSON and style sheets: `failure`, a verdict, or `race`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Failure => "failure",
            Self::Race(verdict) => verdict.name(),
            Self::Detected => "race",
        }
    }

    /// Whether harm has been shown, as it always has for a failure.
    pub fn is_harmful(self) -> bool {
        self <= Self::Race(Verdict::OutputDiffers)
    }

    /// Whether it has been cleared, which an unclassified or merely detected race has not.
    pub fn is_harmless(self) -> bool {
        matches!(self, Self::Race(Verdict::KWitnessHarmless | Verdict::SingleOrdering))
    }

    /// Whether it makes the exit status 1. A race with no verdict always does.
    pub fn fails(self, fail_on: Option<Verdict>) -> bool {
        self == Self::Detected || self <= Self::of_race(fail_on)
    }
}

impl Change {
    /// `None` stands for a finding that is absent. The caller must know that it was put to the test
    /// before it trusts `Fixed`.
    pub fn between(before: Option<Severity>, now: Option<Severity>) -> Change {
        const UNKNOWN: Severity = Severity::Race(Verdict::Unclassified);
        match (before, now) {
            (None, None) | (Some(_), Some(Severity::Detected)) => Change::Unchanged,
            (None, Some(_)) => Change::New,
            (Some(_), None) => Change::Fixed,
            // A baseline with no verdicts has accepted no harm.
            (Some(Severity::Detected), now) => Change::between(Some(UNKNOWN), now),
            (Some(before), Some(UNKNOWN)) if before.is_harmful() => Change::Undecided,
            (Some(before), Some(now)) if now < before => Change::Worse,
            (Some(before), Some(now)) if now > before => Change::Better,
            (Some(_), Some(_)) => Change::Unchanged,
        }
    }

    /// Whether it is new or worse, and so counts in spite of a baseline.
    pub fn is_regression(self) -> bool {
        self <= Change::Worse
    }

    /// As text and JSON spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::New => "new",
            Self::Worse => "worse",
            Self::Undecided => "undecided",
            Self::Better => "better",
            Self::Fixed => "fixed",
            Self::Unchanged => "unchanged",
        }
    }
}

impl Serialize for Severity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.name().serialize(serializer)
    }
}

impl Serialize for Change {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.name().serialize(serializer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn losing_a_harmful_verdict_is_no_improvement() {
        let change = |before, now| {
            Change::between(Some(Severity::of_race(before)), Some(Severity::of_race(now)))
        };
        let [violated, differs, unclassified, harmless, _] = Verdict::ALL.map(Some);
        assert_eq!(change(differs, unclassified), Change::Undecided);
        assert_eq!(change(harmless, unclassified), Change::Worse);
        assert_eq!(change(differs, violated), Change::Worse);
        assert_eq!(change(violated, differs), Change::Better);
        assert_eq!(change(None, differs), Change::Worse);
        assert_eq!(change(harmless, None), Change::Unchanged);
    }
}

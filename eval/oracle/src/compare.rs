//! Sets the races of a report beside the true ones.

use std::collections::BTreeMap;
use std::fmt;

use crate::check::Reported;
use crate::enumerate::{Class, Pair, Truth};
use crate::source::Source;

/// What `check` said of a race.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Answer {
    Verdict(Class),
    Unclassified,
    Absent,
}

impl Answer {
    pub fn is_harmful(self) -> bool {
        matches!(self, Answer::Verdict(class) if class.is_harmful())
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Verdict(class) => class.name(),
            Self::Unclassified => "unclassified",
            Self::Absent => "not reported",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Disagreement {
    FalseBlame,
    NoSuchRace,
    Miss,
    Unreported,
    /// A known limit: `check` tries no other input if the given one shows no race.
    HiddenByInput,
    Unclassified,
    WrongHarm,
    WrongHarmlessness,
}

impl Disagreement {
    pub fn name(self) -> &'static str {
        match self {
            Self::FalseBlame => "false blame",
            Self::NoSuchRace => "no such race",
            Self::Miss => "miss",
            Self::Unreported => "unreported",
            Self::HiddenByInput => "hidden by the input",
            Self::Unclassified => "unclassified",
            Self::WrongHarm => "wrong harmful class",
            Self::WrongHarmlessness => "wrong harmless class",
        }
    }
}

/// One race that the oracle knows, that the report has, or both.
#[derive(Clone, Copy, Debug)]
pub struct Comparison {
    pub lines: Pair<usize>,
    /// `None` if these lines do not race.
    pub class: Option<Class>,
    pub answer: Answer,
    pub disagreement: Option<Disagreement>,
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Pair(first, second) = self.lines;
        let kind = self.disagreement.map_or("agreed", Disagreement::name);
        let (class, answer) = (self.class.map_or("no race", Class::name), self.answer.name());
        write!(f, "{kind}: lines {first} and {second}: expected {class}, got {answer}")
    }
}

pub fn compare(truth: &Truth, source: &Source, report: &[Reported]) -> Vec<Comparison> {
    let lines_of =
        |&Pair(one, other): &Pair<_>| Pair::new(source.line_of(one), source.line_of(other));
    let classes = truth.races.iter().map(|(sites, class)| (lines_of(sites), *class)).collect();
    compare_lines(&classes, truth.given_input_races, report)
}

fn compare_lines(
    classes: &BTreeMap<Pair<usize>, Class>,
    given_input_races: bool,
    report: &[Reported],
) -> Vec<Comparison> {
    let reported = report.iter().map(|race| {
        // A root lends its harm, but cannot excuse a pair that is worse by itself.
        let of_root = race.root.and_then(|root| classes.get(&root));
        let class = classes.get(&race.lines).map(|own| *own.min(of_root.unwrap_or(own)));
        (race.lines, class, race.verdict.map_or(Answer::Unclassified, Answer::Verdict))
    });
    let absent = classes
        .iter()
        .filter(|(lines, _)| report.iter().all(|race| race.lines != **lines))
        .map(|(lines, class)| (*lines, Some(*class), Answer::Absent));
    let comparison = |(lines, class, answer)| {
        let disagreement = disagreement(class, answer, given_input_races);
        Comparison { lines, class, answer, disagreement }
    };
    reported.chain(absent).map(comparison).collect()
}

fn disagreement(
    class: Option<Class>,
    answer: Answer,
    given_input_races: bool,
) -> Option<Disagreement> {
    let Some(class) = class else { return Some(Disagreement::NoSuchRace) };
    Some(match answer {
        Answer::Verdict(verdict) if verdict == class => return None,
        Answer::Verdict(verdict) => match (class.is_harmful(), verdict.is_harmful()) {
            (false, true) => Disagreement::FalseBlame,
            (true, false) => Disagreement::Miss,
            (true, true) => Disagreement::WrongHarm,
            (false, false) => Disagreement::WrongHarmlessness,
        },
        // Neither makes a claim, and no harm goes unseen. The table still counts them.
        Answer::Unclassified | Answer::Absent if !class.is_harmful() => return None,
        Answer::Unclassified => Disagreement::Unclassified,
        Answer::Absent if given_input_races => Disagreement::Unreported,
        Answer::Absent => Disagreement::HiddenByInput,
    })
}

#[cfg(test)]
mod tests {
    use super::Disagreement::*;
    use super::*;

    const HARMFUL: Pair<usize> = Pair(1, 2);
    const HARMLESS: Pair<usize> = Pair(3, 4);

    fn said(lines: Pair<usize>, verdict: Class, root: Option<Pair<usize>>) -> Reported {
        Reported { lines, verdict: Some(verdict), root }
    }

    fn disagreements(given_input_races: bool, report: &[Reported]) -> Vec<Disagreement> {
        let classes = [(HARMFUL, Class::OutputDiffers), (HARMLESS, Class::Harmless)].into();
        let comparisons = compare_lines(&classes, given_input_races, report);
        comparisons.iter().filter_map(|comparison| comparison.disagreement).collect()
    }

    #[test]
    fn a_dependent_pair_is_judged_by_its_root() {
        let blamed = |root| {
            [said(HARMFUL, Class::OutputDiffers, None), said(HARMLESS, Class::OutputDiffers, root)]
        };
        assert_eq!(disagreements(true, &blamed(Some(HARMFUL))), []);
        assert_eq!(disagreements(true, &blamed(None)), [FalseBlame]);
    }

    #[test]
    fn a_harmless_root_excuses_no_harm() {
        assert_eq!(disagreements(true, &[said(HARMFUL, Class::Harmless, Some(HARMLESS))]), [Miss]);
    }

    #[test]
    fn only_a_harmful_race_must_be_reported() {
        assert_eq!(disagreements(true, &[]), [Unreported]);
        assert_eq!(disagreements(false, &[]), [HiddenByInput]);
    }

    #[test]
    fn a_reported_race_must_exist() {
        let report = [said(Pair(1, 4), Class::Harmless, None)];
        assert_eq!(disagreements(true, &report), [NoSuchRace, Unreported]);
    }
}

//! Sets the races of a report beside the true ones.

use std::collections::BTreeMap;
use std::fmt;

use crate::check::Reported;
use crate::enumerate::{Class, Pair, Races, Truth};
use crate::source::Source;

/// What `check` said of a race.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Answer {
    /// It put the race in this class.
    Verdict(Class),
    /// It reported the race, and could not decide.
    Unclassified,
    /// The report does not have the race.
    Absent,
}

impl Answer {
    /// Whether it blames the race for a violation or for different output.
    pub fn is_harmful(self) -> bool {
        matches!(self, Answer::Verdict(class) if class.is_harmful())
    }

    /// Its heading in the table of results.
    pub fn name(self) -> &'static str {
        match self {
            Self::Verdict(class) => class.name(),
            Self::Unclassified => "unclassified",
            Self::Absent => "not reported",
        }
    }
}

/// How an answer departs from the truth.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Disagreement {
    /// A harmless or single-ordering race is called harmful.
    FalseBlame,
    /// The report has two lines that do not race under any input.
    NoSuchRace,
    /// A harmful race is called harmless or single-ordering.
    Miss,
    /// A harmful race is not in the report, although the given input has races.
    Unreported,
    /// A known limit: `check` tries no other input if the given one shows no race.
    HiddenByInput,
    /// A known limit: the race only decides in which loop a run spins for ever.
    PlaceOfLoop,
    /// A harmful race is left without a verdict.
    Unclassified,
    /// `spec-violated` is taken for `output-differs`, or the reverse.
    WrongHarm,
    /// `k-witness-harmless` is taken for `single-ordering`, or the reverse.
    WrongHarmlessness,
}

impl Disagreement {
    /// The words under which the results count it.
    pub fn name(self) -> &'static str {
        match self {
            Self::FalseBlame => "false blame",
            Self::NoSuchRace => "no such race",
            Self::Miss => "miss",
            Self::Unreported => "unreported",
            Self::HiddenByInput => "hidden by the input",
            Self::PlaceOfLoop => "place of an endless loop",
            Self::Unclassified => "unclassified",
            Self::WrongHarm => "wrong harmful class",
            Self::WrongHarmlessness => "wrong harmless class",
        }
    }
}

/// One race that the oracle knows, that the report has, or both.
#[derive(Clone, Copy, Debug)]
pub struct Comparison {
    /// Where its two accesses are in the C source.
    pub lines: Pair<usize>,
    /// `None` if these lines do not race.
    pub class: Option<Class>,
    /// What the report says of it.
    pub answer: Answer,
    /// `None` if the answer is right, or makes no claim about a race that does no harm.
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

type Classes = BTreeMap<Pair<usize>, Class>;

pub fn compare(truth: &Truth, source: &Source, report: &[Reported]) -> Vec<Comparison> {
    let lines_of =
        |&Pair(one, other): &Pair<_>| Pair::new(source.line_of(one), source.line_of(other));
    let by_lines =
        |races: &Races| races.iter().map(|(sites, class)| (lines_of(sites), *class)).collect();
    let (classes, alike) = (by_lines(&truth.races), by_lines(&truth.races_with_loops_alike));
    compare_lines(&classes, &alike, truth.given_input_races, report)
}

fn compare_lines(
    classes: &Classes,
    with_loops_alike: &Classes,
    given_input_races: bool,
    report: &[Reported],
) -> Vec<Comparison> {
    let answer = |race: &Reported| race.verdict.map_or(Answer::Unclassified, Answer::Verdict);
    // Two lines can race on blocks from several allocations, and the oracle knows only their worst class.
    let is_outranked = |race: &Reported| {
        let is_worse =
            |other: &Reported| answer(other).is_harmful() && answer(other) < answer(race);
        report.iter().any(|other| other.lines == race.lines && is_worse(other))
    };
    let worst = report.iter().filter(|race| !is_outranked(race));
    let reported = worst.map(|race| (race.lines, race.root, answer(race)));
    let absent = classes
        .keys()
        .filter(|lines| report.iter().all(|race| race.lines != **lines))
        .map(|lines| (*lines, None, Answer::Absent));
    let comparison = |(lines, root, answer): (_, Option<_>, Answer)| {
        // A root lends its harm, but cannot excuse a pair that is worse by itself.
        let class_in = |classes: &Classes| {
            let of_root = root.and_then(|root| classes.get(&root));
            classes.get(&lines).map(|own| *own.min(of_root.unwrap_or(own)))
        };
        let is_harmful_in = |classes| class_in(classes).is_some_and(Class::is_harmful);
        let is_by_place = is_harmful_in(classes) && !is_harmful_in(with_loops_alike);
        let class = class_in(classes);
        let disagreement = match is_by_place && !answer.is_harmful() {
            true => Some(Disagreement::PlaceOfLoop),
            false => disagreement(class, answer, given_input_races),
        };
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
        disagreements_if(Class::OutputDiffers, given_input_races, report)
    }

    fn disagreements_if(
        with_loops_alike: Class,
        given_input_races: bool,
        report: &[Reported],
    ) -> Vec<Disagreement> {
        let [classes, alike] = [Class::OutputDiffers, with_loops_alike]
            .map(|class| [(HARMFUL, class), (HARMLESS, Class::Harmless)].into());
        let comparisons = compare_lines(&classes, &alike, given_input_races, report);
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
    fn harm_that_lies_in_the_place_of_a_loop_is_counted_apart() {
        let judged =
            |verdict| disagreements_if(Class::Harmless, true, &[said(HARMFUL, verdict, None)]);
        assert_eq!(judged(Class::Harmless), [PlaceOfLoop]);
        assert_eq!(judged(Class::OutputDiffers), []);
    }

    #[test]
    fn lines_that_race_on_several_objects_are_judged_by_the_worst() {
        let both =
            |lines| [Class::OutputDiffers, Class::Harmless].map(|class| said(lines, class, None));
        assert_eq!(disagreements(true, &both(HARMFUL)), []);
        assert_eq!(disagreements(true, &both(HARMLESS)), [FalseBlame, Unreported]);
    }

    #[test]
    fn a_reported_race_must_exist() {
        let report = [said(Pair(1, 4), Class::Harmless, None)];
        assert_eq!(disagreements(true, &report), [NoSuchRace, Unreported]);
    }
}

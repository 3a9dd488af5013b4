//! Counts comparisons, and holds the counts against the targets.

use std::fmt;

use crate::check::Mode;
use crate::compare::{Answer, Comparison, Disagreement};
use crate::enumerate::Class;
use crate::faults::{FaultComparison, Reach};
use crate::trial::{Kind, Trial};

/// The results of many trials. It displays as a table of answers against true classes, and the
/// figures that have targets.
pub struct Tally {
    mode: Mode,
    kind: Kind,
    comparisons: Vec<Comparison>,
    faults: Vec<FaultComparison>,
}

/// In thousandths.
#[derive(Clone, Copy)]
enum Target {
    AtLeast(usize),
    AtMost(usize),
}

struct Figure {
    title: &'static str,
    /// So many, of so many.
    share: (usize, usize),
    target: Option<Target>,
}

impl Figure {
    fn is_met(&self) -> bool {
        let (part, all) = self.share;
        self.target.is_none_or(|target| match target {
            Target::AtLeast(least) => part * 1000 >= all * least,
            Target::AtMost(most) => part * 1000 <= all * most,
        })
    }
}

fn share<T>(all: &[T], among: impl Fn(&T) -> bool, counts: impl Fn(&T) -> bool) -> (usize, usize) {
    let chosen = || all.iter().filter(|item| among(item));
    (chosen().filter(|item| counts(item)).count(), chosen().count())
}

fn is_harmful(race: &Comparison) -> bool {
    race.class.is_some_and(Class::is_harmful)
}

impl Tally {
    /// Counts the trials. The `mode` and `kind` that they were run with decide the targets.
    pub fn new(mode: Mode, kind: Kind, trials: &[Trial]) -> Tally {
        let comparisons = trials.iter().flat_map(|trial| &trial.comparisons).copied().collect();
        let faults = trials.iter().flat_map(|trial| &trial.faults).copied().collect();
        Tally { mode, kind, comparisons, faults }
    }

    /// With no harmful race, nothing has been measured.
    pub fn meets_targets(&self) -> bool {
        self.count(is_harmful) > 0 && self.figures().iter().all(Figure::is_met)
    }

    fn figures(&self) -> Vec<Figure> {
        use Target::{AtLeast, AtMost};
        let (found, blamed) = match (self.kind, self.mode) {
            (Kind::Basic, Mode::NoEnumeration) => (AtLeast(980), AtMost(1)),
            _ => (AtLeast(995), AtMost(0)),
        };
        let unless_basic = |target| (self.kind != Kind::Basic).then_some(target);
        let (races, faults) = (&self.comparisons, &self.faults);
        let is_blamed = |race: &Comparison| race.answer.is_harmful();
        let is_by_place = |race: &Comparison| race.disagreement == Some(Disagreement::PlaceOfLoop);
        let is_passed = |race: &Comparison| {
            !is_blamed(race) && race.answer != Answer::Unclassified && !is_by_place(race)
        };
        // Races that were not reported had no chance to be blamed, and would flatter a share.
        let is_reported = |race: &Comparison| race.answer != Answer::Absent;
        let reported_among =
            |reach| share(faults, |fault| fault.reach == reach, |fault| fault.is_reported);
        [
            ("harmful races called harmful", share(races, is_harmful, is_blamed), Some(found)),
            (
                "  missed, and harmful only by the place of an endless loop",
                share(races, is_harmful, is_by_place),
                None,
            ),
            (
                "  others called harmless or single-ordering, or not reported",
                share(races, is_harmful, is_passed),
                unless_basic(AtMost(0)),
            ),
            (
                "harmless races called harmful",
                share(races, |race| is_reported(race) && !is_harmful(race), is_blamed),
                Some(blamed),
            ),
            (
                "reported races left unclassified",
                share(races, is_reported, |race| race.answer == Answer::Unclassified),
                unless_basic(AtMost(20)),
            ),
            (
                "reported races that do not exist",
                share(races, is_reported, |race| race.class.is_none()),
                Some(AtMost(0)),
            ),
            (
                "violations under the given input that are reported",
                reported_among(Reach::GivenInput),
                unless_basic(AtLeast(995)),
            ),
            ("  those under other inputs only", reported_among(Reach::OtherInput), None),
            (
                "reported violations that cannot happen",
                share(faults, |fault| fault.is_reported, |fault| fault.reach == Reach::Never),
                Some(AtMost(0)),
            ),
        ]
        .map(|(title, share, target)| Figure { title, share, target })
        .into()
    }

    fn count(&self, belongs: impl Fn(&Comparison) -> bool) -> usize {
        self.comparisons.iter().filter(|race| belongs(race)).count()
    }

    fn write_table(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let answers = || {
            Class::ALL
                .map(Answer::Verdict)
                .into_iter()
                .chain([Answer::Unclassified, Answer::Absent])
        };
        write!(f, "{:18}", r"oracle \ check")?;
        answers().try_for_each(|answer| write!(f, "  {}", answer.name()))?;
        for class in Class::ALL.map(Some).into_iter().chain([None]) {
            write!(f, "\n{:18}", class.map_or("no race", Class::name))?;
            for answer in answers() {
                let count = self.count(|race| race.class == class && race.answer == answer);
                write!(f, "  {count:width$}", width = answer.name().len())?;
            }
        }
        writeln!(f)
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (part, all) = self.share;
        let percent = 100.0 * part as f64 / all.max(1) as f64;
        write!(f, "{}: {part} of {all} ({percent:.2}%)", self.title)?;
        let (relation, thousandths) = match self.target {
            Some(Target::AtLeast(least)) => ("at least", least),
            Some(Target::AtMost(most)) => ("at most", most),
            None => return Ok(()),
        };
        let mark = if self.is_met() { "met" } else { "MISSED" };
        write!(f, "; target {relation} {}%, {mark}", thousandths as f64 / 10.0)
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.write_table(f)?;
        writeln!(f)?;
        let mut kinds: Vec<_> =
            self.comparisons.iter().filter_map(|race| race.disagreement).collect();
        kinds.sort();
        for alike in kinds.chunk_by(PartialEq::eq) {
            writeln!(f, "{}: {}", alike[0].name(), alike.len())?;
        }
        self.figures().iter().try_for_each(|figure| write!(f, "\n{figure}"))
    }
}

#[cfg(test)]
mod tests {
    use std::iter::repeat_n;

    use super::*;
    use crate::check::Fault;
    use crate::enumerate::Pair;

    const BLAMED: Answer = Answer::Verdict(Class::SpecViolated);
    const CLEARED: Answer = Answer::Verdict(Class::Harmless);

    const LONG: Kind = Kind::Long(10_000_000);

    /// With 1,000 races of each sort and 1,000 violations, all answered rightly.
    fn faultless(mode: Mode, kind: Kind) -> Tally {
        let races = |class, answer| {
            let lines = Pair(1, 2);
            repeat_n(Comparison { lines, class: Some(class), answer, disagreement: None }, 1000)
        };
        let all = races(Class::SpecViolated, BLAMED).chain(races(Class::Harmless, CLEARED));
        let fault =
            FaultComparison { fault: Fault::Hang, reach: Reach::GivenInput, is_reported: true };
        Tally { mode, kind, comparisons: all.collect(), faults: vec![fault; 1000] }
    }

    impl Tally {
        fn answering(mut self, count: usize, class: Class, answer: Answer) -> Tally {
            let races = self.comparisons.iter_mut().filter(|race| race.class == Some(class));
            races.take(count).for_each(|race| race.answer = answer);
            self
        }
    }

    fn meets(mode: Mode, unclassified: usize, falsely_blamed: usize) -> bool {
        faultless(mode, Kind::Basic)
            .answering(unclassified, Class::SpecViolated, Answer::Unclassified)
            .answering(falsely_blamed, Class::Harmless, BLAMED)
            .meets_targets()
    }

    #[test]
    fn each_mode_has_its_own_targets() {
        assert!(meets(Mode::Default, 5, 0));
        assert!(!meets(Mode::Default, 6, 0));
        assert!(!meets(Mode::Default, 0, 1));
        assert!(meets(Mode::NoEnumeration, 20, 1));
        assert!(!meets(Mode::NoEnumeration, 21, 0));
        assert!(!meets(Mode::NoEnumeration, 0, 2));
    }

    #[test]
    fn no_harmful_race_of_a_long_program_may_pass_but_for_the_place_of_a_loop() {
        for answer in [CLEARED, Answer::Verdict(Class::SingleOrdering), Answer::Absent] {
            let mut tally =
                faultless(Mode::Default, LONG).answering(1, Class::SpecViolated, answer);
            assert!(!tally.meets_targets());
            tally.comparisons[0].disagreement = Some(Disagreement::PlaceOfLoop);
            assert!(tally.meets_targets());
        }
    }

    #[test]
    fn few_races_of_a_long_program_may_be_unclassified() {
        let with = |count| {
            faultless(Mode::Default, LONG).answering(count, Class::Harmless, Answer::Unclassified)
        };
        assert!(with(40).meets_targets() && !with(41).meets_targets());
    }

    #[test]
    fn violations_must_be_reported_and_real() {
        let mut tally = faultless(Mode::Default, LONG);
        tally.faults[..6].iter_mut().for_each(|fault| fault.is_reported = false);
        assert!(!tally.meets_targets());
        tally.faults[0].is_reported = true;
        assert!(tally.meets_targets());
        tally.faults.push(FaultComparison { reach: Reach::Never, ..tally.faults[0] });
        assert!(!tally.meets_targets());
    }

    #[test]
    fn no_races_meet_no_target() {
        assert!(!Tally::new(Mode::Default, Kind::Basic, &[]).meets_targets());
    }
}

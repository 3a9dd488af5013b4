//! Counts comparisons, and holds the counts against the targets.

use std::fmt;

use crate::check::Mode;
use crate::compare::{Answer, Comparison};
use crate::enumerate::Class;

pub struct Tally {
    mode: Mode,
    comparisons: Vec<Comparison>,
}

/// In thousandths.
struct Targets {
    least_found: usize,
    most_blamed: usize,
}

/// How many races of some sort were called harmful.
struct Share {
    called_harmful: usize,
    all: usize,
}

impl Tally {
    pub fn new(mode: Mode, comparisons: impl IntoIterator<Item = Comparison>) -> Tally {
        Tally { mode, comparisons: comparisons.into_iter().collect() }
    }

    pub fn meets_targets(&self) -> bool {
        self.finds_enough()
            && self.blames_few_enough()
            && self.count(|race| race.class.is_none()) == 0
    }

    fn targets(&self) -> Targets {
        match self.mode {
            Mode::Default => Targets { least_found: 995, most_blamed: 0 },
            Mode::NoEnumeration => Targets { least_found: 980, most_blamed: 1 },
        }
    }

    fn finds_enough(&self) -> bool {
        let Share { called_harmful, all } = self.harmful();
        all > 0 && called_harmful * 1000 >= all * self.targets().least_found
    }

    fn blames_few_enough(&self) -> bool {
        let Share { called_harmful, all } = self.harmless();
        called_harmful * 1000 <= all * self.targets().most_blamed
    }

    fn harmful(&self) -> Share {
        self.share(|race| race.class.is_some_and(Class::is_harmful))
    }

    /// Those that were not reported had no chance to be blamed, and would flatter the share.
    fn harmless(&self) -> Share {
        self.share(|race| {
            !race.class.is_some_and(Class::is_harmful) && race.answer != Answer::Absent
        })
    }

    fn share(&self, belongs: impl Fn(&Comparison) -> bool) -> Share {
        let called_harmful = self.count(|race| belongs(race) && race.answer.is_harmful());
        Share { called_harmful, all: self.count(belongs) }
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

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let percent = 100.0 * self.called_harmful as f64 / self.all.max(1) as f64;
        write!(f, "{} of {} ({percent:.2}%)", self.called_harmful, self.all)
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
        let Targets { least_found, most_blamed } = self.targets();
        let target = |thousandths: usize, is_met: bool| {
            format!("{}%, {}", thousandths as f64 / 10.0, if is_met { "met" } else { "MISSED" })
        };
        let found = target(least_found, self.finds_enough());
        let blamed = target(most_blamed, self.blames_few_enough());
        writeln!(f, "harmful races called harmful: {}; target at least {found}", self.harmful())?;
        write!(f, "harmless races called harmful: {}; target at most {blamed}", self.harmless())
    }
}

#[cfg(test)]
mod tests {
    use std::iter::repeat_n;

    use super::*;
    use crate::enumerate::Pair;

    const BLAMED: Answer = Answer::Verdict(Class::SpecViolated);
    const CLEARED: Answer = Answer::Verdict(Class::Harmless);

    /// With 1,000 races of each sort, of which some are wrong.
    fn meets(mode: Mode, unclassified: usize, falsely_blamed: usize) -> bool {
        let races = |count, class, answer| {
            let lines = Pair(1, 2);
            repeat_n(Comparison { lines, class: Some(class), answer, disagreement: None }, count)
        };
        let all = races(1000 - unclassified, Class::SpecViolated, BLAMED)
            .chain(races(unclassified, Class::SpecViolated, Answer::Unclassified))
            .chain(races(1000 - falsely_blamed, Class::Harmless, CLEARED))
            .chain(races(falsely_blamed, Class::Harmless, BLAMED));
        Tally::new(mode, all).meets_targets()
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
    fn no_races_meet_no_target() {
        assert!(!Tally::new(Mode::Default, []).meets_targets());
    }
}

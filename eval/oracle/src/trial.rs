//! Puts one program before both the oracle and `check`.

use std::fmt;
use std::ops::Range;

use anyhow::Context;
use rayon::prelude::*;

use crate::check::Checker;
use crate::compare::{Comparison, Disagreement, compare};
use crate::enumerate::Truth;
use crate::faults::{FaultComparison, compare_faults};
use crate::generate::{Vocabulary, generate};
use crate::lengthen::lengthen;
use crate::program::Program;
use crate::shrink::shrink;
use crate::source::Source;

/// Which program a seed stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A tiny one in [`Vocabulary::Basic`].
    Basic,
    /// A tiny one in [`Vocabulary::Rich`].
    Rich,
    /// The rich one, made to run for about this many instructions.
    Long(u64),
}

/// A program, its C, and what is true of that.
pub struct Case {
    /// As it was drawn, and so as it is shrunk.
    tiny: Program,
    /// The one whose sites `source` and `truth` speak of.
    pub program: Program,
    /// What `check` is given.
    pub source: Source,
    /// What its report is held against.
    pub truth: Truth,
}

impl Case {
    /// Generates the program and enumerates it. The same seed and kind always give the same case.
    pub fn of_seed(seed: u64, kind: Kind) -> Case {
        let vocabulary = if kind == Kind::Basic { Vocabulary::Basic } else { Vocabulary::Rich };
        let (tiny, _) = generate(seed, vocabulary);
        Case::of(tiny, seed, kind).expect("a generated program can be enumerated")
    }

    /// `None` as for `Truth::of`.
    fn of(tiny: Program, seed: u64, kind: Kind) -> Option<Case> {
        let (program, additions, truth) = match kind {
            Kind::Long(length) => lengthen(&tiny, seed, length)?,
            Kind::Basic | Kind::Rich => (tiny.clone(), Default::default(), Truth::of(&tiny)?),
        };
        Some(Case { source: Source::with(&program, &additions), tiny, program, truth })
    }
}

/// One case that has been checked, with the report set beside the truth.
pub struct Trial {
    /// With the kind, it makes the program again through [`Case::of_seed`].
    pub seed: u64,
    kind: Kind,
    case: Case,
    /// One for each race, whether or not the two agree on it.
    pub comparisons: Vec<Comparison>,
    /// The same for each violation.
    pub faults: Vec<FaultComparison>,
    /// As the report gives them.
    pub seconds: f64,
}

/// Something on which the oracle and `check` disagree.
#[derive(Clone, Copy)]
pub enum Dispute {
    /// Whether two lines race, or what that race can do.
    Race(Comparison),
    /// Whether a violation can happen.
    Fault(FaultComparison),
}

impl Dispute {
    /// The kind of disagreement, in a few words. It panics if the comparison inside is an
    /// agreement.
    pub fn name(self) -> &'static str {
        let name = match self {
            Self::Race(race) => race.disagreement.map(Disagreement::name),
            Self::Fault(fault) => fault.disagreement(),
        };
        name.expect("a dispute is a disagreement")
    }

    fn is_like(self, other: Dispute) -> bool {
        let answers = |dispute| match dispute {
            Self::Race(race) => Some((race.class, race.answer)),
            Self::Fault(_) => None,
        };
        self.name() == other.name() && answers(self) == answers(other)
    }
}

impl fmt::Display for Dispute {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Race(race) => race.fmt(f),
            Self::Fault(fault) => fault.fmt(f),
        }
    }
}

/// One trial for each seed, on rayon's threads. `progress` is shown each as it ends.
pub fn run_trials(
    checker: &Checker,
    kind: Kind,
    seeds: Range<u64>,
    progress: impl Fn(&Trial) + Sync,
) -> anyhow::Result<Vec<Trial>> {
    let trial_of =
        |seed| Trial::run(checker, seed, kind, Case::of_seed(seed, kind)).inspect(&progress);
    seeds.into_par_iter().map(trial_of).collect()
}

impl Trial {
    fn run(checker: &Checker, seed: u64, kind: Kind, case: Case) -> anyhow::Result<Trial> {
        let Case { program, source, truth, .. } = &case;
        let findings = checker.check(source, program.given_input);
        let findings = findings.with_context(|| format!("seed {seed}:\n{}", source.text()))?;
        let comparisons = compare(truth, source, &findings.races);
        let faults = compare_faults(truth, source, &findings.faults);
        Ok(Trial { seed, kind, case, comparisons, faults, seconds: findings.seconds })
    }

    /// On races.
    pub fn disagreements(&self) -> impl Iterator<Item = &Comparison> {
        self.comparisons.iter().filter(|race| race.disagreement.is_some())
    }

    /// On races and on violations.
    pub fn disputes(&self) -> impl Iterator<Item = Dispute> {
        let faults = self.faults.iter().filter(|fault| fault.disagreement().is_some());
        self.disagreements().copied().map(Dispute::Race).chain(faults.copied().map(Dispute::Fault))
    }

    /// The trial of a smaller program that has a dispute with the same truth and wrong answer.
    pub fn shrunk(&self, checker: &Checker, dispute: Dispute) -> anyhow::Result<Trial> {
        let Trial { seed, kind, .. } = *self;
        let class = if let Dispute::Race(race) = dispute { race.class } else { None };
        let tiny = shrink(self.case.tiny.clone(), |smaller| {
            let Some(case) = Case::of(smaller.clone(), seed, kind) else { return Ok(false) };
            // The oracle is much quicker than `check`, so it gets to refuse first.
            let has_class = |class| case.truth.races.values().any(|other| *other == class);
            if !case.truth.given_input_can_finish || !class.is_none_or(has_class) {
                return Ok(false);
            }
            let trial = Trial::run(checker, seed, kind, case)?;
            anyhow::Ok(trial.disputes().any(|other| other.is_like(dispute)))
        })?;
        let case = Case::of(tiny, seed, kind).context("a shrunk program has too many states")?;
        Trial::run(checker, seed, kind, case)
    }

    /// The program in C. The comments come last, so that they move no line.
    pub fn listing(&self, checker: &Checker) -> String {
        let flag = checker.mode.flag().map(|flag| format!(" {flag}")).unwrap_or_default();
        let (seed, input) = (self.seed, self.case.program.given_input);
        let mut text = self.case.source.text();
        text += &format!("\n// From seed {seed}, in {:.1} s: ", self.seconds);
        text += &format!("forebode check FILE -O0 --memory-model sc{flag} -- {input}\n");
        text.extend(self.disputes().map(|dispute| format!("// {dispute}\n")));
        text
    }
}

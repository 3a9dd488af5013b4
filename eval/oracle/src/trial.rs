//! Puts one program before both the oracle and `check`.

use std::ops::Range;

use anyhow::Context;
use rayon::prelude::*;

use crate::check::Checker;
use crate::compare::{Comparison, compare};
use crate::enumerate::Truth;
use crate::generate::generate;
use crate::program::Program;
use crate::shrink::shrink;
use crate::source::Source;

pub struct Trial {
    pub seed: u64,
    program: Program,
    pub comparisons: Vec<Comparison>,
}

/// One trial for each seed, on rayon's threads. `progress` is called after each.
pub fn run_trials(
    checker: &Checker,
    seeds: Range<u64>,
    progress: impl Fn() + Sync,
) -> anyhow::Result<Vec<Trial>> {
    let trial_of = |seed| {
        let (program, truth) = generate(seed);
        Trial::run(checker, seed, program, &truth).inspect(|_| progress())
    };
    seeds.into_par_iter().map(trial_of).collect()
}

impl Trial {
    fn run(checker: &Checker, seed: u64, program: Program, truth: &Truth) -> anyhow::Result<Trial> {
        let source = Source::of(&program);
        let report = checker.races(&source, program.given_input);
        let report = report.with_context(|| format!("seed {seed}:\n{}", source.text()))?;
        Ok(Trial { seed, comparisons: compare(truth, &source, &report), program })
    }

    pub fn disagreements(&self) -> impl Iterator<Item = &Comparison> {
        self.comparisons.iter().filter(|race| race.disagreement.is_some())
    }

    /// The trial of a smaller program that has a race with the same class and wrong answer.
    pub fn shrunk(&self, checker: &Checker, race: &Comparison) -> anyhow::Result<Trial> {
        let is_alike = |other: &Comparison| {
            (other.class, other.answer, other.disagreement)
                == (race.class, race.answer, race.disagreement)
        };
        let program = shrink(self.program.clone(), |smaller| {
            let Some(truth) = Truth::of(smaller) else { return Ok(false) };
            // The oracle is much quicker than `check`, so it gets to refuse first.
            let has_class = |class| truth.races.values().any(|other| *other == class);
            if !truth.given_input_can_finish || !race.class.is_none_or(has_class) {
                return Ok(false);
            }
            let trial = Trial::run(checker, self.seed, smaller.clone(), &truth)?;
            anyhow::Ok(trial.comparisons.iter().any(is_alike))
        })?;
        let truth = Truth::of(&program).context("a shrunk program has too many states")?;
        Trial::run(checker, self.seed, program, &truth)
    }

    /// The program in C. The comments come last, so that they move no line.
    pub fn listing(&self, checker: &Checker) -> String {
        let flag = checker.mode.flag().map(|flag| format!(" {flag}")).unwrap_or_default();
        let (seed, input) = (self.seed, self.program.given_input);
        let mut text = Source::of(&self.program).text();
        text += &format!("\n// From seed {seed}: forebode check FILE{flag} -- {input}\n");
        text.extend(self.disagreements().map(|race| format!("// {race}\n")));
        text
    }
}

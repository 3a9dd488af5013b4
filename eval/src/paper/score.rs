//! How a classifier's answers compare with the labels.

use forebode_classifier::Report;
use forebode_classifier::report::Verdict;

use super::methods::Answer;
use super::programs::Program;

pub const CLASSES: [Verdict; 4] = [
    Verdict::SpecViolated,
    Verdict::OutputDiffers,
    Verdict::KWitnessHarmless,
    Verdict::SingleOrdering,
];

/// Each label with its answer. A race that was not found has none.
pub struct Score(Vec<(Verdict, Answer)>);

impl Score {
    pub const HEADINGS: &str = "spec-violated | output-differs | k-witness-harmless | \
        single-ordering | All | Harmful called harmless | Harmless called harmful | No answer";

    pub fn new(results: &[(&Program, Report)], read: impl Fn(Verdict) -> Answer) -> Score {
        let mut answers = Vec::new();
        for (program, report) in results {
            let found = program.labelled.found_in(report);
            let answer = |tag| found.get(tag).map_or(Answer::NONE, |&verdict| read(verdict));
            answers
                .extend(program.labelled.labels.iter().map(|(tag, &label)| (label, answer(tag))));
        }
        Score(answers)
    }

    fn count(&self, holds: impl Fn(Verdict, Answer) -> bool) -> usize {
        self.0.iter().filter(|&&(label, answer)| holds(label, answer)).count()
    }

    pub fn labelled(&self, class: Verdict) -> usize {
        self.count(|label, _| label == class)
    }

    pub fn right(&self, class: Verdict) -> usize {
        self.count(|label, answer| label == class && answer.is_right(label))
    }

    pub fn percent_right(&self) -> f64 {
        100.0 * self.count(|label, answer| answer.is_right(label)) as f64 / self.0.len() as f64
    }

    pub fn missed(&self) -> usize {
        self.count(|label, answer| {
            label.is_harmful() && !answer.is_harmful() && answer != Answer::NONE
        })
    }

    pub fn blamed(&self) -> usize {
        self.count(|label, answer| !label.is_harmful() && answer.is_harmful())
    }

    /// The cells under [`Score::HEADINGS`].
    pub fn cells(&self) -> String {
        let right =
            CLASSES.map(|class| format!("{} of {}", self.right(class), self.labelled(class)));
        let (missed, blamed) = (self.missed(), self.blamed());
        let open = self.count(|_, answer| answer == Answer::NONE);
        format!(
            "{} | {:.0}% | {missed} | {blamed} | {open}",
            right.join(" | "),
            self.percent_right()
        )
    }
}

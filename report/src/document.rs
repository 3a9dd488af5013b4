//! All that HTML and SARIF show of some findings, which may come from many programs.

use std::path::{Path, PathBuf};

use annotate_snippets::AnnotationKind;
use forebode_evidence::report::{Bug, Difference, Failure, Race, SourceFrame};
use forebode_evidence::{Error, Event, Model, Patience, Replay, Subject, Trace};

use crate::snippet::{self, Mark, own_frame};
use crate::wording::action;
use crate::{Change, Finding, Indexed, Severity, bug, diagnostic, steps};

/// How many lines are shown on either side of a marked one.
const CONTEXT: usize = 2;

/// What [`html()`](crate::html()) and [`sarif()`](crate::sarif()) write out. Its texts are not
/// escaped yet.
#[derive(Default)]
pub struct Document {
    /// Names what was checked, at the top of the page.
    pub title: String,
    /// Lines of totals. SARIF leaves them out.
    pub summary: Vec<String>,
    /// Why the findings may not be all, and what is wrong with the baseline or the suppressions.
    pub warnings: Vec<String>,
    /// On each natural run that does not exit with 0, or has one thread.
    pub runs: Vec<String>,
    /// Whether something other than a limit that the user set has kept the analysis from its end.
    pub has_failed: bool,
    /// The folder that relative source paths start from.
    pub root: PathBuf,
    /// In any order, since each format sorts them.
    pub cards: Vec<Card>,
}

/// One finding.
pub struct Card {
    /// `None` if there is nothing to compare with.
    pub change: Option<Change>,
    /// The line of the suppression file that hides it.
    pub suppressed_by: Option<String>,
    /// Those of a farm that have it.
    pub targets: Vec<String>,
    /// A checked patch that mends it.
    pub patch: Option<Patch>,
    pub(crate) id: String,
    pub(crate) severity: Severity,
    pub(crate) variable: Option<String>,
    /// The id of its bug, and the variable of that bug's cause.
    pub(crate) bug: Option<(String, Option<String>)>,
    pub(crate) headline: String,
    pub(crate) notes: Vec<String>,
    pub(crate) advice: Option<String>,
    pub(crate) places: Vec<Place>,
    /// Each with its heading.
    pub(crate) stacks: Vec<(String, Vec<SourceFrame>)>,
    pub(crate) difference: Option<Difference>,
    pub(crate) runs: Vec<Run>,
}

/// A change to the sources.
#[derive(Clone, Debug)]
pub struct Patch {
    /// What it does, in a line.
    pub summary: String,
    /// Those of one file are next to each other.
    pub replacements: Vec<Replacement>,
}

/// New text for some whole lines of a file.
#[derive(Clone, Debug)]
pub struct Replacement {
    /// By the path that stack traces show.
    pub file: String,
    /// Counted from 1. If there are none, the text goes before their start.
    pub lines: std::ops::Range<usize>,
    /// With its line ends. Empty to delete the lines.
    pub text: String,
}

pub(crate) struct Place {
    pub frame: SourceFrame,
    pub label: String,
    /// A racing access, or the site of a failure that no race explains.
    pub is_primary: bool,
    pub excerpt: Option<Excerpt>,
}

/// A few lines of source, cut where the mark begins and ends.
pub(crate) struct Excerpt {
    pub first_line: usize,
    pub pieces: [String; 3],
}

/// A piece of evidence, replayed.
pub(crate) struct Run {
    pub title: String,
    pub replay: Replay,
}

/// The runs of a finding, each with its title.
type Traces<'a> = Vec<(String, Option<&'a Path>)>;

impl Card {
    /// Without the program, it has no source and no runs. Nor has it runs once `patience` is over.
    pub fn new(
        finding: Finding<'_>,
        report: &Indexed<'_>,
        subject: Option<&Subject>,
        patience: &Patience,
    ) -> Card {
        let bug = report.bug_of(finding.id());
        let mut card = Card {
            patch: None,
            bug: bug.map(|own| {
                (own.id().to_owned(), own.races.first().map(|cause| cause.variable.clone()))
            }),
            change: None,
            suppressed_by: None,
            targets: Vec::new(),
            id: finding.id().to_owned(),
            severity: finding.severity(),
            variable: finding.variable().map(str::to_owned),
            headline: String::new(),
            notes: Vec::new(),
            advice: None,
            places: Vec::new(),
            stacks: Vec::new(),
            difference: None,
            runs: Vec::new(),
        };
        let runs = match finding {
            Finding::Race(race) => card.describe_race(race, report, subject),
            Finding::Failure(failure) => card.describe_failure(failure, subject),
        };
        for (title, trace) in runs {
            card.add_run(title, trace, subject, patience);
        }
        if let Some(bug) = bug {
            card.describe_bug(finding, bug);
        }
        if card.severity.is_harmful() && !["sc", "all"].contains(&report.memory_model.as_str()) {
            card.notes.push(format!("this is under the memory model {}", report.memory_model));
        }
        card
    }

    /// Its id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Whether it is the finding that its bug is named after.
    pub(crate) fn is_cause(&self) -> bool {
        self.bug.as_ref().is_some_and(|bug| bug.0 == self.id)
    }

    fn describe_bug(&mut self, finding: Finding<'_>, bug: &Bug<'_>) {
        match finding {
            _ if !self.is_cause() => {
                self.notes.insert(0, format!("this is part of bug {}", bug.id()))
            }
            Finding::Race(race) => {
                let variables = Vec::from_iter(bug.races.iter().map(|own| own.variable.as_str()));
                let run =
                    self.runs.get(steps::harmful_order(race)).filter(|_| self.runs.len() == 2);
                self.notes
                    .extend(run.and_then(|run| steps::of_replay(race, &variables, &run.replay)));
                let others = Vec::from_iter(bug.races[1..].iter().copied().map(Finding::Race));
                self.notes.extend(
                    bug::companions(&others).into_iter().chain(diagnostic::suggestion(race)),
                );
            }
            Finding::Failure(_) => {}
        }
    }

    fn describe_race<'a>(
        &mut self,
        race: &'a Race,
        report: &Indexed<'_>,
        subject: Option<&Subject>,
    ) -> Traces<'a> {
        (self.headline, self.notes) = crate::triage::unmet(race)
            .unwrap_or_else(|| (diagnostic::headline(race), diagnostic::notes(race, report)));
        let under = |model| Some(format!("{} under {model}", race.verdicts.get(model)?.name()));
        let by_model = Vec::from_iter(Model::ALL.map(Model::name).into_iter().filter_map(under));
        self.notes.extend((!by_model.is_empty()).then(|| format!("it is {}", by_model.join(", "))));
        self.advice = diagnostic::advice(race);
        self.places
            .extend(diagnostic::marks(race).into_iter().filter_map(|mark| place(mark, subject)));
        for access in &race.accesses {
            let context = diagnostic::context(access);
            let context = context.lines().next().unwrap_or_default();
            let heading = format!("thread {}'s {}{context}", access.thread, action(access));
            self.stacks.push((heading, access.stack.clone()));
        }
        if let Some(violation) = &race.violation {
            let heading = format!("{} in thread {}", violation.kind, violation.thread);
            self.stacks.push((heading, violation.stack.clone()));
        }
        if let Some(difference) = &race.difference {
            self.stacks.push(("the output that differs".to_owned(), difference.stack.clone()));
        }
        self.stacks.retain(|(_, frames)| !frames.is_empty());
        self.difference = race.difference.clone();

        // The runs of a dependent race are the two orders of the race that it depends on.
        let root = report.root_of(race).unwrap_or(race);
        let traces =
            race.evidence.iter().flat_map(|evidence| [&evidence.primary, &evidence.alternate]);
        traces
            .enumerate()
            .map(|(order, trace)| (diagnostic::order_of(root, order), trace.as_deref()))
            .collect()
    }

    fn describe_failure<'a>(
        &mut self,
        failure: &'a Failure,
        subject: Option<&Subject>,
    ) -> Traces<'a> {
        let Failure { violation, evidence, .. } = failure;
        self.headline = format!("{}: {}", violation.kind, violation.detail);
        (self.notes, self.advice) =
            (diagnostic::failure_notes(failure), diagnostic::failure_advice(failure));
        let label = format!("{} in thread {}", violation.kind, violation.thread);
        self.stacks.push((label.clone(), violation.stack.clone()));
        let frame = own_frame(&violation.stack);
        self.places.extend(place(
            Mark { frame, name: None, label, kind: AnnotationKind::Primary },
            subject,
        ));
        vec![("the failing run".to_owned(), evidence.failing.as_deref())]
    }

    fn add_run(
        &mut self,
        title: String,
        trace: Option<&Path>,
        subject: Option<&Subject>,
        patience: &Patience,
    ) {
        let (Some(trace), Some(subject)) = (trace, subject) else { return };
        let trace = if patience.is_over() { Err(Error::Stopped) } else { Trace::read(trace) };
        match trace.and_then(|trace| trace.replay_within(subject, patience)) {
            Ok(replay) => self.runs.push(Run { title, replay }),
            Err(error) => self.notes.push(format!("a run cannot be shown: {error}")),
        }
    }
}

fn place(mark: Mark<'_>, subject: Option<&Subject>) -> Option<Place> {
    let frame = mark.frame?;
    let source =
        subject.zip(frame.file.as_deref()).and_then(|(subject, file)| subject.source(file));
    let excerpt = source.and_then(|source| {
        let (span, line) = (snippet::span(source, frame, mark.name)?, frame.line? as usize);
        let start =
            source[..span.start].rmatch_indices('\n').nth(CONTEXT).map_or(0, |(at, _)| at + 1);
        let after = &source[span.end..];
        let after =
            after.match_indices('\n').nth(CONTEXT).map_or(after.trim_end(), |(at, _)| &after[..at]);
        let pieces = [&source[start..span.start], &source[span], after].map(str::to_owned);
        Some(Excerpt { first_line: line.saturating_sub(CONTEXT).max(1), pieces })
    });
    let is_primary = mark.kind == AnnotationKind::Primary;
    Some(Place { frame: frame.clone(), label: mark.label, is_primary, excerpt })
}

impl Run {
    pub fn threads(&self) -> Vec<u32> {
        let mut threads: Vec<u32> = self.replay.events.iter().map(|event| event.thread).collect();
        threads.sort_unstable();
        threads.dedup();
        threads
    }

    /// Each event, and how many were left out before it.
    pub fn steps(&self) -> impl Iterator<Item = (u64, &Event)> {
        let events = &self.replay.events;
        let previous = [0].into_iter().chain(events.iter().map(|event| event.number));
        previous
            .zip(events)
            .map(|(previous, event)| (event.number.saturating_sub(previous + 1), event))
    }

    pub fn ending(&self) -> String {
        match (&self.replay.violation, self.replay.exit_status) {
            (Some(violation), _) => format!("{}: {}", violation.kind, violation.detail),
            (_, Some(status)) => format!("exits with status {status}"),
            _ => "stops short of its end".to_owned(),
        }
    }
}

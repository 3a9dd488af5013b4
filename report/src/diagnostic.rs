//! One race or failure, in the style of a rustc diagnostic.

use annotate_snippets::{AnnotationKind, Group, Level};
use forebode_evidence::report::{
    Access, Basis, Bounds, Cause, Control, Difference, Failure, Flag, Habit, Interruption,
    OrderedBy, Race, Verdict, Violation,
};
use forebode_evidence::{Report, Subject};

use crate::render::{help, note, render, title};
use crate::snippet::{self, Mark, own_frame};
use crate::wording::{self, action, count, stale_access};
use crate::{Indexed, summary, triage};

pub(crate) fn problem(problem: &str) -> String {
    render(Group::with_title(title(
        Level::WARNING,
        format!("the analysis is incomplete: {problem}"),
    )))
}

pub(crate) fn violation<'a>(
    violation: &'a Violation,
    id: Option<&'a str>,
    subject: &'a Subject,
) -> Group<'a> {
    let title = title(Level::ERROR, format!("{}: {}", violation.kind, violation.detail));
    let label = format!("in thread {}", violation.thread);
    let mark = Mark {
        frame: own_frame(&violation.stack),
        name: None,
        label,
        kind: AnnotationKind::Primary,
    };
    let group = Group::with_title(id.into_iter().fold(title, |title, id| title.id(id)));
    let stack = (violation.stack.len() > 1)
        .then(|| format!("thread {} is{}", violation.thread, wording::stack(&violation.stack)));
    group.elements(snippet::elements(vec![mark], subject)).elements(stack.map(note))
}

/// `more` are notes on its bug.
pub(crate) fn failure(failure: &Failure, subject: &Subject, more: Vec<String>) -> String {
    let notes = failure_notes(failure).into_iter().chain(more).map(note);
    let group = violation(&failure.violation, Some("failure"), subject).elements(notes);
    render(group.elements(failure_advice(failure).map(help)))
}

pub(crate) fn failure_notes(
    Failure {
        violation, cause, input, stale_accesses, evidence, native, models, habit, build, ..
    }: &Failure,
) -> Vec<String> {
    let mut notes =
        Vec::from_iter(input.iter().map(|own| format!("this happens {}", wording::input(own))));
    notes.extend(conditions(habit, build).chain(starvation(violation)));
    notes.extend(stale_accesses.iter().map(stale_access));
    let unexplained = evidence
        .failing
        .as_ref()
        .map(|_| "no race has been shown to cause this failure".to_owned());
    notes.extend(cause.as_ref().map(explanation).or(unexplained));
    notes.extend((!models.is_empty()).then(|| format!("it happens under {}", models.join(", "))));
    notes.extend(native.iter().map(ToString::to_string));
    notes
}

fn explanation(Cause { pattern, interruptions }: &Cause) -> String {
    let step = |(number, own): (u32, &Interruption)| {
        let call = own.call.as_ref().map_or(String::new(), |call| format!(" `{call}` at"));
        format!(
            "\n  {number}. others run while thread {} is just before{call} {}",
            own.thread, own.before
        )
    };
    let needs = match interruptions.len() {
        0 => "no thread has to be interrupted for it".to_owned(),
        number => format!("it needs {}:", count(number, "interruption")),
    };
    let steps = String::from_iter((1..).zip(interruptions).map(step));
    format!("this needs no data race; its cause is {}\n{needs}{steps}", pattern.describe())
}

/// What a finding needs of the system and of the compiler.
fn conditions(habit: &Option<String>, build: &Option<String>) -> impl Iterator<Item = String> {
    let habit = habit
        .as_deref()
        .and_then(Habit::named)
        .map(|own| format!("this happens if {}", own.describe()));
    let build = build.as_ref().map(|own| format!("this is about the program as {own} leaves it"));
    habit.into_iter().chain(build)
}

fn starvation(violation: &Violation) -> Option<String> {
    Some(format!(
        "this was seen only when a thread that could run was starved, here for {:.3} s, so the \
 program relies on a sleep or a timeout; --max-starvation 0 leaves such schedules out",
        violation.starvation?
    ))
}

pub(crate) fn failure_advice(failure: &Failure) -> Option<String> {
    Some(format!("to watch it: {}", wording::replay_command(failure.evidence.failing.as_ref()?)))
}

/// `more` are notes on its bug.
pub(crate) fn race(
    race: &Race,
    report: &Indexed<'_>,
    subject: &Subject,
    more: Vec<String>,
) -> String {
    if let Some(diagnostic) = without_race(race, subject) {
        return diagnostic;
    }
    let level = match race.verdict {
        Some(Verdict::SpecViolated | Verdict::OutputDiffers) => Level::ERROR,
        Some(Verdict::Unclassified) | None => Level::WARNING,
        Some(Verdict::KWitnessHarmless | Verdict::SingleOrdering) => Level::NOTE,
    };
    let title = title(level, headline(race)).id(race.verdict.map_or("race", Verdict::name));
    let stacks = race
        .accesses
        .iter()
        .map(|access| format!("thread {}'s {}{}", access.thread, action(access), context(access)));
    let notes = stacks.chain(notes(race, report)).chain(more);
    let group = Group::with_title(title).elements(snippet::elements(marks(race), subject));
    let group = group.elements(notes.map(note));
    let helps = advice(race).into_iter().chain(suggestion(race));
    render(group.elements(helps.map(help)))
}

/// The diagnostic for an entry of a log whose race no run has had.
fn without_race(race: &Race, subject: &Subject) -> Option<String> {
    let ((headline, notes), triaged) = triage::unmet(race).zip(race.triage.as_ref())?;
    let title =
        title(if triage::is_no_race(race) { Level::NOTE } else { Level::WARNING }, headline);
    let mut marks = marks(race);
    if triaged.fit.is_none() {
        for (mark, access) in marks.iter_mut().zip(&race.accesses) {
            mark.label = format!("reported {}", action(access));
        }
        marks.retain(|mark| mark.frame.is_some());
    }
    let group = Group::with_title(title.id(wording::verdict(race)));
    let group = group.elements(snippet::elements(marks, subject));
    Some(render(group.elements(notes.into_iter().map(note))))
}

pub(crate) fn headline(race: &Race) -> String {
    let subject = format!("the race on `{}`", race.variable);
    match (race.verdict, &race.violation, &race.difference) {
        (_, Some(violation), _) => {
            let kind = violation.kind.to_string();
            match kind.as_str() {
                "unreachable code" => format!("{subject} can lead to {kind}"),
                _ if kind.starts_with(['a', 'e', 'i', 'o']) || kind.starts_with("un") => {
                    format!("{subject} can cause an {kind}")
                }
                _ => format!("{subject} can cause a {kind}"),
            }
        }
        (_, _, Some(difference)) => format!("{subject} changes {}", channel(difference)),
        (Some(Verdict::OutputDiffers), ..) => format!("{subject} changes the output"),
        (Some(Verdict::KWitnessHarmless), ..) => format!("{subject} changed nothing observable"),
        (Some(Verdict::SingleOrdering), ..) => format!("{subject} can only happen in one order"),
        (Some(_), ..) => format!("{subject} could not be classified"),
        (None, ..) => format!("data race on `{}`", race.variable),
    }
}

fn channel(difference: &Difference) -> String {
    match difference.stream.strip_prefix("file ") {
        Some(path) => format!("the file `{path}`"),
        None if difference.stream.starts_with("std") => difference.stream.clone(),
        None if difference.stream.starts_with("client") => {
            format!("the reply to {}", difference.stream)
        }
        None => format!("the {}", difference.stream),
    }
}

pub(crate) fn marks(race: &Race) -> Vec<Mark<'_>> {
    let context = |frame, name, label| Mark { frame, name, label, kind: AnnotationKind::Context };
    let accesses = race.accesses.iter().map(|access| Mark {
        frame: own_frame(&access.stack),
        name: Some(&race.variable),
        label: format!("{} by thread {}", action(access), access.thread),
        kind: AnnotationKind::Primary,
    });
    let mut marks: Vec<Mark> = accesses.collect();
    if let Some(violation) = &race.violation {
        marks.push(context(
            own_frame(&violation.stack),
            None,
            format!("{} in thread {}", violation.kind, violation.thread),
        ));
    }
    if let Some(difference) =
        race.difference.as_ref().filter(|difference| !difference.stack.is_empty())
    {
        marks.push(context(
            own_frame(&difference.stack),
            None,
            "the output that differs".to_owned(),
        ));
    }
    if let Some(order) = &race.ordered_by {
        let name = Some(order.variable.as_str());
        marks.extend(
            order
                .set_at
                .as_ref()
                .map(|at| context(Some(at), name, "set after the first access".to_owned())),
        );
        marks.push(context(Some(&order.awaited_at), name, "awaited before the second".to_owned()));
    }
    marks
}

/// The size, the locks and the stack.
pub(crate) fn context(access: &Access) -> String {
    let locks: Vec<String> = access
        .locks
        .iter()
        .map(|lock| format!("`{}` (taken at {})", lock.name, lock.taken_at))
        .collect();
    let locks = match &locks[..] {
        _ if access.locks_unknown => "locks that are unknown".to_owned(),
        [] => "no lock".to_owned(),
        _ => locks.join(", "),
    };
    format!(
        ", of {}, holds {locks}{}{}",
        count(access.size as usize, "byte"),
        place_in_library(access).unwrap_or_default(),
        wording::stack(&access.stack)
    )
}

/// The innermost line of a stack that ends in a library without lines, which stacks leave out.
fn place_in_library(access: &Access) -> Option<String> {
    let innermost =
        access.symbols.first().filter(|own| own.file.is_none() && access.call.is_some())?;
    let library = innermost.module.as_ref()?.rsplit('/').next()?;
    Some(format!("\n  in {} of {library}", forebode_engine::program::demangle(&innermost.name)))
}

/// For every format.
pub(crate) fn notes(race: &Race, report: &Indexed<'_>) -> Vec<String> {
    let notes = consequences(race, report).into_iter().chain(caveats(race, report));
    let native = race.native.iter().map(ToString::to_string);
    notes.chain(triage::notes(race)).chain(native).collect()
}

/// What sets the primary run (0) or the alternate one (1) apart.
pub(crate) fn order_of(race: &Race, order: usize) -> String {
    if let Some(stale) = race.stale_accesses.iter().find(|stale| stale.racing) {
        let (verb, writer) = (["follows", "misses"][order], stale.missed.thread);
        return format!("thread {}'s {} {verb} thread {writer}'s write", stale.thread, stale.kind);
    }
    let first = race.accesses.get(order);
    first.map_or(String::new(), |own| format!("thread {}'s {} goes first", own.thread, action(own)))
}

/// What the race does, and what its verdict rests on.
fn consequences(race: &Race, report: &Indexed<'_>) -> Vec<String> {
    if let Some(root) = &race.depends_on {
        let root_race = report.root_of(race);
        let places =
            root_race.map_or(String::new(), |root| format!(" ({})", summary::places(root)));
        return vec![format!(
            "these two are only ever both next after race {root}{places}, so they are part of that bug"
        )];
    }
    let hidden = |input| format!("the given input hides this; it shows {}", wording::input(input));
    let mut notes = Vec::from_iter(race.input.iter().map(hidden));
    notes.extend(conditions(&race.habit, &race.build));
    notes.extend(race.violation.iter().filter_map(starvation));
    notes.extend(race.stale_accesses.iter().map(stale_access));
    notes.extend(race.violation.iter().map(|violation| failing_order(race, violation)));
    notes.extend(race.difference.iter().map(|difference| both_outputs(race, difference)));
    notes.extend(race.other_violations.iter().map(other_ending));
    if race.control == Some(Control::Bounded) {
        notes.push("the control was bounded: the other order did not do the same in the runs that the budget allowed".to_owned());
    }
    notes.extend(race.bounds.iter().map(|bounds| extent(race, bounds, report)));
    if race.verdict == Some(Verdict::SingleOrdering) {
        notes.push(separation(race.ordered_by.as_ref()));
    }
    notes.extend(race.reason.clone());
    notes.extend(harmful_neighbour(race, report));
    notes
}

fn failing_order(race: &Race, violation: &Violation) -> String {
    let stack =
        if violation.stack.len() > 1 { wording::stack(&violation.stack) } else { String::new() };
    let order = match &race.evidence {
        Some(own) => format!("if {}", order_of(race, usize::from(own.failing != own.primary))),
        None => "in one order".to_owned(),
    };
    format!("{order}: {}{stack}", violation.detail)
}

fn both_outputs(race: &Race, difference: &Difference) -> String {
    let Difference { stream, offset, primary, alternate, .. } = difference;
    let line = |order, text: &Option<String>| {
        let text = text.as_ref().map_or("no such file".to_owned(), |text| format!("\"{text}\""));
        format!("\n  if {}: {text}", order_of(race, order))
    };
    let is_number = stream == "exit status" || stream.starts_with("mode of");
    let from = if is_number { String::new() } else { format!(" from byte {offset}") };
    format!("{} differs{from}{}{}", channel(difference), line(0, primary), line(1, alternate))
}

fn other_ending(Failure { violation, evidence, .. }: &Failure) -> String {
    let place = own_frame(&violation.stack).map_or(String::new(), |frame| format!(" at {frame}"));
    let replay = (evidence.failing.as_ref())
        .map_or(String::new(), |trace| format!(" ({})", wording::replay_command(trace)));
    format!("it can also end in: {}{place}{replay}", violation.kind)
}

/// What a harmless verdict covers.
fn extent(race: &Race, bounds: &Bounds, report: &Report) -> String {
    let schedules = match bounds.basis {
        _ if bounds.all_schedules => "no schedule was left out",
        Some(Basis::Inert) => "in the runs that were tried, the difference reaches nothing",
        _ => "schedules were sampled",
    };
    let (k, inputs) = (race.k.unwrap_or(0), count(bounds.inputs, "input"));
    let model = &report.memory_model;
    format!("both orders ran alike for k = {k}, over {inputs}, under {model}; {schedules}")
}

/// Why a race has only one order.
fn separation(order: Option<&OrderedBy>) -> String {
    match order {
        Some(OrderedBy { variable, .. }) => {
            format!("`{variable}` keeps the two apart, though it gives no happens-before order")
        }
        None => "no schedule has both accesses next".to_owned(),
    }
}

/// Races on one variable can mask each other, so a harmless pair must not vouch for its variable.
fn harmful_neighbour(race: &Race, report: &Indexed<'_>) -> Option<String> {
    let is_harmful = race.verdict.is_some_and(Verdict::is_harmful);
    let worst = report.harmful_race_on(&race.variable).filter(|_| !is_harmful)?;
    Some(format!(
        "this is said of these two accesses only: race {} on `{}` is {}",
        worst.id,
        worst.variable,
        worst.verdict?.name()
    ))
}

/// Where the verdict is about something other than the source as it stands.
fn caveats(race: &Race, report: &Report) -> impl Iterator<Item = String> {
    let invented = race.accesses.iter().filter(|access| access.invented).map(|access| {
        format!(
            "thread {}'s read has no source line: the optimiser moved it or made it up, so the source may have no such race; check at -O0",
            access.thread
        )
    });
    let hoistable = race.hoistable.iter().map(|Flag { variable, read_at, .. }| {
        format!(
            "this rests on the loop at {read_at} reading `{variable}` again and again; a compiler may hoist that plain read, and the loop then never ends"
        )
    });
    let dropped = (!report.dropped_locks.is_empty())
        .then(|| format!("this is without the lock at {}", report.dropped_locks.join(" and at ")));
    let moves = race.accesses.iter().any(|access| access.may_be_atomic).then(|| {
        "machine code does not show whether a move is an atomic; if the source has atomics on both sides, this is no data race".to_owned()
    });
    invented.chain(hoistable).chain(dropped).chain(moves)
}

pub(crate) fn advice(race: &Race) -> Option<String> {
    if let Some(Flag { variable, .. }) = &race.hoistable {
        return Some(format!(
            "make `{variable}` atomic: store it with release order, and load it with acquire order"
        ));
    }
    let evidence =
        race.evidence.as_ref().filter(|_| race.verdict.is_some_and(Verdict::is_harmful))?;
    Some(match &evidence.failing {
        Some(failing) => format!("to watch it: {}", wording::replay_command(failing)),
        None => {
            let commands = evidence
                .primary
                .iter()
                .chain(&evidence.alternate)
                .map(|trace| wording::replay_command(trace));
            format!(
                "to watch both orders:{}",
                commands.map(|command| format!("\n  {command}")).collect::<String>()
            )
        }
    })
}

/// A change that is likely to mend a harmful race. Nothing has checked it.
pub(crate) fn suggestion(race: &Race) -> Option<String> {
    let [one, other] = &race.accesses[..] else { return None };
    race.verdict.filter(|verdict| verdict.is_harmful())?;
    let missing = [(one, other), (other, one)].into_iter().find_map(|(holder, bare)| {
        let lock = holder.locks.last().filter(|_| bare.locks.is_empty())?;
        Some(format!("hold `{}` at {} too", lock.name, own_frame(&bare.stack)?))
    });
    let release = [(one, other), (other, one)].into_iter().find_map(|(release, user)| {
        ["free", "delete", "end of the frame"].contains(&action(release).as_str()).then_some(())?;
        Some(format!("wait for thread {} before {}", user.thread, own_frame(&release.stack)?))
    });
    let general = || format!("guard `{}` with one lock, or make it atomic", race.variable);
    let change = missing.or(release).unwrap_or_else(general);
    let file = own_frame(&one.stack)?.file.as_deref()?;
    Some(match file.ends_with(".rs") {
        true => format!("to mend it: {change}"),
        false => format!("to mend it: {change}; `forebode fix` looks for a patch and checks it"),
    })
}

//! The text of `explore` and of `robust`.

use annotate_snippets::{AnnotationKind, Group, Level};
use forebode_evidence::Subject;
use forebode_evidence::report::{Exploration, Explored, Fix, Robust, Weakness, escape};

use crate::diagnostic;
use crate::render::{help, note, render, title};
use crate::snippet::{self, Mark, own_frame};
use crate::summary::table;
use crate::wording::{self, action, at, count, stale_access};

/// What `forebode explore` prints: a diagnostic for each failure, and a table of all outcomes.
pub fn exploration_text(exploration: &Exploration, subject: &Subject) -> String {
    let failure = |outcome: &Explored| {
        let notes = outcome.stale_accesses.iter().map(|stale| note(stale_access(stale)));
        let helps = outcome
            .evidence
            .iter()
            .map(|trace| help(format!("to watch it: {}", wording::replay_command(trace))));
        Some(
            render(
                diagnostic::violation(outcome.violation.as_ref()?, None, subject)
                    .elements(notes)
                    .elements(helps),
            ) + "\n\n",
        )
    };
    let row = |outcome: &Explored| {
        let quoted = |text: &str| format!("\"{}\"", escape(text.as_bytes()));
        let ending = outcome
            .violation
            .as_ref()
            .map_or(format!("exit {}", outcome.exit), |own| own.kind.to_string());
        [ending, quoted(&outcome.stdout), quoted(&outcome.stderr)]
    };
    let Exploration { outcomes, problems, memory_model, states, .. } = exploration;
    let mut text: String = outcomes.iter().filter_map(failure).collect();
    text.extend(problems.iter().map(|problem| diagnostic::problem(problem) + "\n\n"));
    let kept = crate::summary::kept(&exploration.kept).unwrap_or_default();
    let extent = match exploration.exhaustive {
        true => format!("the search was exhaustive, over {}", count(*states, "state")),
        false => "there may be more".to_owned(),
    };
    let table = table(["ending", "stdout", "stderr"], outcomes.iter().map(row).collect());
    format!(
        "{text}{table}\n{kept}{} under {memory_model}; {extent}\n",
        count(outcomes.len(), "outcome")
    )
}

/// What `forebode robust` prints: a diagnostic for each violation, with the orders to change.
pub fn robustness_text(robust: &Robust, subject: &Subject) -> String {
    let violations = robust.violations.iter().map(|own| weakness(own, subject));
    let problems = robust.problems.iter().map(|problem| diagnostic::problem(problem));
    let found = match robust.violations.len() {
        0 => "no robustness violations found".to_owned(),
        number => count(number, "robustness violation"),
    };
    let extent =
        if robust.exhaustive { "no schedule was left out" } else { "schedules were sampled" };
    let kept = crate::summary::kept(&robust.kept).unwrap_or_default();
    violations
        .chain(problems)
        .chain([format!("{kept}{found}; {extent}\n")])
        .collect::<Vec<_>>()
        .join("\n\n")
}

fn weakness(weakness: &Weakness, subject: &Subject) -> String {
    let Weakness { variable, accesses, violation, .. } = weakness;
    let headline =
        format!("`{variable}` can be accessed in an order that is not sequentially consistent");
    let marks = accesses.iter().zip(["this", "can be missed by this"]).map(|(access, role)| Mark {
        frame: own_frame(&access.stack),
        name: Some(variable),
        label: format!("{role} {} by thread {}", action(access), access.thread),
        kind: AnnotationKind::Primary,
    });
    let failure = violation.iter().map(|own| {
        format!(
            "the run then fails{}: {}: {}",
            at(&own_frame(&own.stack).cloned()),
            own.kind,
            own.detail
        )
    });
    let notes = [stale_access(&weakness.stale_access)].into_iter().chain(failure);
    let replay = weakness
        .evidence
        .iter()
        .map(|trace| format!("to watch it: {}", wording::replay_command(trace)));
    render(
        Group::with_title(title(Level::ERROR, headline).id("not-robust"))
            .elements(snippet::elements(marks.collect(), subject))
            .elements(notes.map(note))
            .elements([advice(&weakness.fix)].into_iter().chain(replay).map(help)),
    )
}

fn advice(fix: &[Fix]) -> String {
    let line = |Fix { at, fence, from, to, .. }: &Fix| {
        format!(
            "\n  make the {} at {at} {to} instead of {from}",
            if *fence { "fence" } else { "access" }
        )
    };
    match fix {
        [] => "try a seq_cst fence after the write, and one before the other access".to_owned(),
        _ => format!("to rule this execution out:{}", fix.iter().map(line).collect::<String>()),
    }
}

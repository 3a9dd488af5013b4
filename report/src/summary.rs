//! The table and the totals that end a report.

use forebode_evidence::Report;
use forebode_evidence::report::{Bug, Kept, Race, Verdict};

use crate::snippet::own_frame;
use crate::wording::{self, count};

pub(crate) const UNDEFINED: &str = "A harmless or single-ordering verdict holds for this bitcode. The race is still undefined\n\
                         behaviour in the source language, and another compiler may make it harmful.\n";

pub(crate) fn places(race: &Race) -> String {
    let place = |stack| own_frame(stack).map_or("?".to_owned(), ToString::to_string);
    race.accesses
        .iter()
        .map(|access| format!("{} {}", access.kind, place(&access.stack)))
        .collect::<Vec<_>>()
        .join(", ")
}

pub(crate) fn summary(report: &Report) -> String {
    let races =
        crate::text::by_variable(report, report.races.iter().collect()).into_iter().map(|race| {
            [
                race.id.clone(),
                wording::verdict(race).to_owned(),
                race.variable.clone(),
                places(race),
            ]
        });
    let failures = report.failures.iter().map(|failure| {
        let place = own_frame(&failure.violation.stack)
            .map_or(String::new(), |frame| format!(" at {frame}"));
        [
            failure.id.clone(),
            "failure".to_owned(),
            "-".to_owned(),
            format!("{}{place}", failure.violation.kind),
        ]
    });
    let rows: Vec<[String; 4]> = races.chain(failures).collect();
    let mut text = if rows.is_empty() {
        String::new()
    } else {
        table(["id", "verdict", "variable", "where"], rows) + "\n"
    };
    text += &crate::weak::verdicts_by_model(report);
    let mut real = report.races.iter().filter(|race| !crate::triage::is_no_race(race));
    if real.any(|race| race.verdict >= Some(Verdict::KWitnessHarmless)) {
        text += UNDEFINED;
    }
    text += &unconfirmed(report).unwrap_or_default();
    text += &kept(&report.kept).unwrap_or_default();
    text + &crate::triage::summary(report)
        + &bugs(report).map_or(String::new(), |line| crate::printable::line(&line) + "\n")
        + &totals(report)
        + "\n"
}

/// What the evidence holds of the host, beside the program and its sources.
pub(crate) fn kept(Kept { files, variables, .. }: &Kept) -> Option<String> {
    const MAX_NAMED: usize = 10;
    let mut names = Vec::from_iter(files.iter().take(MAX_NAMED).map(|file| format!("`{file}`")));
    if let more @ 1.. = files.len().saturating_sub(MAX_NAMED) {
        names.push(format!("{} that --format json names", count(more, "more file")));
    }
    names.extend(variables.iter().map(|name| format!("the variable `{name}`")));
    let line = format!("The evidence holds what the program read of: {}.", names.join(", "));
    (!names.is_empty()).then(|| crate::printable::line(&line) + "\n")
}

fn unconfirmed(report: &Report) -> Option<String> {
    let prediction = report.prediction.as_ref().filter(|it| it.unconfirmed > 0)?;
    let detector = crate::printable::line(&prediction.detector);
    let candidates = count(prediction.unconfirmed, "candidate");
    Some(format!("Not counted: {candidates} that {detector} predicts and no run has confirmed.\n"))
}

/// Such as ``2 bugs: `queue->head` (3f9a1c2e), deadlock (b41d07c5)``.
pub(crate) fn bugs(report: &Report) -> Option<String> {
    const MAX_NAMED: usize = 10;
    let name = |bug: &Bug<'_>| match bug.races.first() {
        Some(cause) => format!("`{}` ({})", cause.variable, cause.id),
        None => format!("{} ({})", bug.failures[0].violation.kind, bug.id()),
    };
    let bugs = report.bugs();
    let mut names = Vec::from_iter(bugs.iter().take(MAX_NAMED).map(name));
    names.extend((bugs.len() > MAX_NAMED).then(|| "...".to_owned()));
    (!bugs.is_empty()).then(|| format!("{}: {}", count(bugs.len(), "bug"), names.join(", ")))
}

pub(crate) fn totals(report: &Report) -> String {
    let words = Verdict::ALL.into_iter().map(Verdict::name).chain(["resolved"]);
    let by_verdict = words.filter_map(|word| {
        let races = report.races.iter().filter(|race| wording::verdict(race) == word).count();
        (races > 0).then(|| format!("{races} {word}"))
    });
    let by_verdict: Vec<String> = by_verdict.collect();
    let mut text = if report.races.is_empty() {
        "no races found".to_owned()
    } else {
        count(report.races.len(), "race")
    };
    if !by_verdict.is_empty() {
        text += &format!(": {}", by_verdict.join(", "));
    }
    if !report.failures.is_empty() {
        text += &format!("; {}", count(report.failures.len(), "failure"));
    }
    if report.complete { text } else { text + "; the analysis is incomplete" }
}

/// Aligned columns of printable text.
pub fn table<const N: usize>(header: [&str; N], rows: Vec<[String; N]>) -> String {
    let rows = rows.into_iter().map(|row| row.map(|cell| crate::printable::line(&cell)));
    let rows: Vec<[String; N]> = [header.map(str::to_owned)].into_iter().chain(rows).collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0)
    });
    let line = |row: &[String; N]| {
        let cells: String =
            row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        cells.trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

//! The table and the totals that end a report.

use std::collections::HashMap;

use forebode_evidence::report::{Basis, Bug, Kept, Race, Verdict};
use forebode_evidence::{Model, Report};

use crate::snippet::own_frame;
use crate::wording::{self, count};

/// What a report that has a harmless verdict must add.
pub const UNDEFINED: &str = "A harmless or single-ordering verdict holds for this bitcode and its --memory-model. The race is\n\
                         still undefined behaviour, and another compiler or processor may make it harmful.\n";

pub(crate) fn places(race: &Race) -> String {
    let place = |stack| own_frame(stack).map_or("?".to_owned(), ToString::to_string);
    race.accesses
        .iter()
        .map(|access| format!("{} {}", access.kind, place(&access.stack)))
        .collect::<Vec<_>>()
        .join(", ")
}

pub(crate) fn summary(report: &Report) -> String {
    let races = by_variable(report, report.races.iter().collect()).into_iter().map(|race| {
        [race.id.clone(), wording::verdict(race).to_owned(), race.variable.clone(), places(race)]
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
    text += &verdicts_by_model(report);
    let mut real = report.races.iter().filter(|race| !crate::triage::is_no_race(race));
    if real.any(|race| race.verdict >= Some(Verdict::KWitnessHarmless)) {
        text += UNDEFINED;
    }
    if report.complete && report.races.is_empty() && report.failures.is_empty() {
        text += match report.basis {
            Some(Basis::Exhaustive) => "Every schedule of this input was tried.\n",
            Some(_) => "The schedules of this input were sampled. A higher --effort tries more.\n",
            None => "",
        };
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

/// The races of each variable together, and the variables in the order of their worst races.
pub(crate) fn by_variable<'a>(report: &Report, mut races: Vec<&'a Race>) -> Vec<&'a Race> {
    let numbered = report.races.iter().enumerate().rev();
    let first: HashMap<&str, usize> = numbered.map(|(at, race)| (&race.variable[..], at)).collect();
    races.sort_by_cached_key(|race| first[&race.variable[..]]);
    races
}

/// Empty unless the models were compared.
fn verdicts_by_model(report: &Report) -> String {
    let [a, b, c, d, e] = Model::ALL.map(Model::name);
    let row = |id: &str, variable: &str, cell: &dyn Fn(&str) -> Option<&'static str>| {
        let [a, b, c, d, e] = [a, b, c, d, e].map(|model| cell(model).unwrap_or("-"));
        [id, variable, a, b, c, d, e].map(str::to_owned)
    };
    let races = by_variable(report, report.races.iter().collect())
        .into_iter()
        .filter(|race| !race.verdicts.is_empty());
    let races = races.map(|race| {
        row(&race.id, &race.variable, &|model| race.verdicts.get(model).copied().map(Verdict::name))
    });
    let failures = report.failures.iter().filter(|failure| !failure.models.is_empty());
    let failures = failures.map(|own| {
        row(&own.id, "-", &|model| own.models.iter().any(|name| name == model).then_some("failure"))
    });
    let rows: Vec<_> = races.chain(failures).collect();
    if rows.is_empty() {
        String::new()
    } else {
        table(["id", "variable", a, b, c, d, e], rows) + "\n"
    }
}

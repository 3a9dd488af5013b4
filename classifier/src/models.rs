//! One program under all memory models, side by side.

use std::collections::BTreeMap;
use std::path::Path;

use forebode_posix_model::World;

use crate::report::{Failure, Race};
use crate::{Error, Model, Progress, Report, Settings, Subject};

/// Checks the program under each model, with a folder in `out` for each. A race has its worst
/// verdict, with the evidence of the strongest model that gives it, and lists the others.
pub fn compare_models(
    subject: &Subject,
    world: &World,
    settings: &Settings,
    out: &Path,
    progress: Progress<'_>,
) -> Result<Report, Error> {
    let check = |memory_model: Model| {
        let (settings, out) =
            (Settings { memory_model, ..settings.clone() }, out.join(memory_model.name()));
        crate::check(subject, world.clone(), &settings, &out, progress)
    };
    let reports = Model::ALL.into_iter().map(check).collect::<Result<Vec<_>, _>>()?;
    crate::evidence::link_copies(&Model::ALL.map(|model| out.join(model.name())));
    let mut merged = Report { memory_model: "all".to_owned(), ..reports[0].clone() };
    let is_common = |problem: &String| reports.iter().all(|own| own.problems.contains(problem));
    merged.problems.retain(is_common);
    let (mut races, mut failures) = (BTreeMap::<_, Race>::new(), BTreeMap::<_, Failure>::new());
    for report in &reports {
        let model = &report.memory_model;
        for race in &report.races {
            let worst = races.entry(&race.id).or_insert_with(|| race.clone());
            if race.verdict < worst.verdict {
                *worst = Race { verdicts: std::mem::take(&mut worst.verdicts), ..race.clone() };
            }
            worst.verdicts.extend(race.verdict.map(|verdict| (model.clone(), verdict)));
        }
        for failure in &report.failures {
            failures
                .entry(&failure.id)
                .or_insert_with(|| failure.clone())
                .models
                .push(model.clone());
        }
        let own = report.problems.iter().filter(|problem| !is_common(problem));
        merged.problems.extend(own.map(|problem| format!("under {model}, {problem}")));
        merged.kept.extend(report.kept.clone());
        merged.complete &= report.complete;
        merged.coverage.get_or_insert_default().merge(report.coverage.clone().unwrap_or_default());
    }
    for stats in reports[1..].iter().map(|report| &report.stats) {
        merged.stats.seconds += stats.seconds;
        merged.stats.runs += stats.runs;
        merged.stats.work += stats.work;
    }
    merged.races = races.into_values().collect();
    crate::report::sort(&mut merged.races);
    merged.failures = failures.into_values().collect();
    merged.name_bugs();
    Ok(merged)
}

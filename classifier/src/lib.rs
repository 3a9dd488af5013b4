//! Finds a program's races and decides whether each matters.
//!
//! This follows Portend+ (sections 4.2 to 4.4), but as a controlled experiment: the two runs of a
//! pair differ in the order of the two accesses and in nothing else, and an outcome is blamed on a
//! race only if the other order cannot reach it. `docs/verdicts.md` has the definitions.

mod ablation;
mod analysis;
mod behaviour;
mod builds;
mod experiment;
mod explore;
mod ledger;
mod models;
pub mod report;
mod robust;
mod settings;
mod triage;
mod updates;

use std::path::Path;

use forebode_posix_model::World;

#[doc(hidden)]
pub use ablation::Ablation;
use analysis::Analysis;
#[doc(hidden)]
pub use behaviour::{Behaviour, Preemption};
pub use builds::{add_optimised, can_optimising_matter};
use evidence::Trace;
pub use explore::explore;
pub use forebode_detector::predict::Relation;
pub use forebode_evidence as evidence;
pub use forebode_evidence::report::{Exploration, Explored, Fix, Robust, Weakness};
pub use forebode_evidence::{Error, Part, Subject};
pub use forebode_search::Ignored;
#[doc(hidden)]
pub use forebode_search::observe;
pub use forebode_smcm::Model;
pub use models::compare_models;
pub use report::Report;
pub use robust::check_robustness;
pub use settings::Settings;
#[doc(hidden)]
pub use updates::LostUpdate;

/// Told how many races have been through an experiment, and how many there are so far.
pub type Progress<'a> = &'a (dyn Fn(usize, usize) + Sync);

/// Finds and classifies the races, and saves their evidence in the folder `out`.
pub fn check(
    subject: &Subject,
    world: World,
    settings: &Settings,
    out: &Path,
    progress: Progress<'_>,
) -> Result<Report, Error> {
    let analyse = |settings: &Settings| {
        let (analysis, given) = Analysis::new(subject, world, settings, None)?;
        Ok((analysis.classify(given, out, progress)?, ()))
    };
    Ok(ledger::with_report(subject, settings, analyse)?.0)
}

/// The same, with a saved run as the first recorded one.
pub fn classify(
    subject: &Subject,
    trace: &Trace,
    settings: &Settings,
    out: &Path,
    progress: Progress<'_>,
) -> Result<Report, Error> {
    trace.check_model(settings.memory_model)?;
    trace.check_length()?;
    let saved = Some(trace.decisions());
    let analyse = |settings: &Settings| {
        let (analysis, given) = Analysis::new(subject, trace.world(), settings, saved)?;
        Ok((analysis.classify(given, out, progress)?, ()))
    };
    Ok(ledger::with_report(subject, settings, analyse)?.0)
}

/// Classifies the races that another tool has reported, and only those.
pub fn triage(
    subject: &Subject,
    world: World,
    log: &forebode_triage::logs::Log,
    settings: &Settings,
    out: &Path,
    progress: Progress<'_>,
) -> Result<Report, Error> {
    let analyse = |settings: &Settings| {
        let begun = Analysis::new(subject, world, settings, None)?;
        Ok((analysis::triage(begun, log, out, progress)?, ()))
    };
    Ok(ledger::with_report(subject, settings, analyse)?.0)
}

/// Finds the races only. The trace is that of the run which showed the most.
pub fn detect(
    subject: &Subject,
    world: World,
    settings: &Settings,
) -> Result<(Report, Trace), Error> {
    ledger::with_report(subject, settings, |settings| {
        let (analysis, given) = Analysis::new(subject, world, settings, None)?;
        analysis.list(given)
    })
}

//! Finds a program's races and decides whether each matters.
//!
//! [`check`] runs the program until both accesses of a race are next, a moment called a *fork*. It
//! copies the run there, lets each access go first in one copy, and compares how the two end. It
//! repeats that with other forks, schedules and inputs. `docs/verdicts.md` has the definitions.
//!
//! ```no_run
//! use forebode_classifier::{Error, Settings, Subject, check};
//! use forebode_posix_model::World;
//!
//! // `forebode::load` makes a subject from sources or bitcode.
//! fn print_races(subject: &Subject) -> Result<(), Error> {
//!     let world = World::new(vec![b"program".to_vec()]);
//!     let report = check(subject, world, &Settings::default(), "out".as_ref(), &|_, _| {})?;
//!     report.races.iter().for_each(|race| println!("{}", race.variable));
//!     Ok(())
//! }
//! ```
//!
//! This crate cannot load a program. `examples/verdicts.rs` is a whole example that can be run.
//!
//! # Why it is right
//!
//! The method is that of Portend+ (sections 4.2 to 4.4), made into a controlled experiment. A race
//! is blamed for an outcome in two cases only: the two runs do the same things apart from the order
//! of its accesses, or a search of the other order does not find that outcome. So harm that another
//! race does is not laid on this one, unless that search was cut short, and then the report says so.
//! The harm itself is always that of a real run, which is saved as evidence.
//!
//! A harmless verdict is weaker. It holds for the inputs and schedules that were tried, and the
//! report says whether those were all the schedules or a sample.

#![warn(missing_docs)]

mod ablation;
mod analysis;
mod behaviour;
mod builds;
mod experiment;
mod explore;
mod ledger;
mod models;
mod nature;
mod remains;
pub mod report;
mod results;
mod robust;
mod settings;
mod triage;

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
pub use forebode_search::{observe, updates::LostUpdate};
pub use forebode_smcm::Model;
pub use models::compare_models;
pub use report::Report;
pub use robust::check_robustness;
pub use settings::Settings;

/// Told how many races have been through an experiment, and how many there are so far.
pub type Progress<'a> = &'a (dyn Fn(usize, usize) + Sync);

/// Finds and classifies the races, and saves their evidence in the folder `out`.
///
/// `world` is the program's input. A limit or an early stop is no error: the report lists it among
/// its problems.
pub fn check(
    subject: &Subject,
    world: World,
    settings: &Settings,
    out: &Path,
    progress: Progress<'_>,
) -> Result<Report, Error> {
    let analyse = |settings: &Settings| {
        let (analysis, given) = Analysis::new(subject, world.clone(), settings, None)?;
        Ok((analysis.classify(given, out, progress)?, ()))
    };
    let mut report = settings.with_report(subject, analyse)?.0;
    let former = settings.former_harms.iter().flat_map(|(variable, stacks)| {
        stacks.iter().filter_map(|stack| Some((stack.first()?.function.clone(), variable.clone())))
    });
    remains::look_for(&mut report, subject, (world, settings), former.collect())?;
    Ok(report)
}

/// As [`check`], with a saved run as the first recorded one.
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
    Ok(settings.with_report(subject, analyse)?.0)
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
        let begun = Analysis::new(subject, world.clone(), settings, None)?;
        Ok((analysis::triage(begun, log, out, progress)?, ()))
    };
    let mut report = settings.with_report(subject, analyse)?.0;
    let resolved = report.races.iter().filter(|race| race.is_resolved()).flat_map(|race| {
        let frames = race.accesses.iter().filter_map(|access| access.stack.first());
        frames.map(|frame| (frame.function.clone(), race.variable.clone()))
    });
    let mended = resolved.collect();
    remains::look_for(&mut report, subject, (world, settings), mended)?;
    Ok(report)
}

/// Finds the races only. The trace is that of the run which showed the most.
pub fn detect(
    subject: &Subject,
    world: World,
    settings: &Settings,
) -> Result<(Report, Trace), Error> {
    settings.with_report(subject, |settings| {
        let (analysis, given) = Analysis::new(subject, world, settings, None)?;
        analysis.list(given)
    })
}

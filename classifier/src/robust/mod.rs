//! Robustness: whether `c11` allows an execution of the program's atomics that is not sequentially
//! consistent. This is RSan (sections 3 and 4), which watches sequentially consistent runs for an
//! access that could come before a write which such runs must make first.
//!
//! We go further in searching schedules, in recognising retries ourselves, and in making each weak
//! execution before we report it. Like the paper, we take plain accesses not to race.

mod confirm;
mod report;
mod retry;
mod search;

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use forebode_detector::Robustness;
use forebode_engine::{Machine, SiteSet, Stride, Watch};
use forebode_posix_model::{Posix, World};

use crate::{Error, Model, Robust, Settings, Subject};

type Run = Machine<Posix, Robustness>;

fn stride() -> Stride<'static> {
    Stride::new(Watch::Sites(SiteSet::empty()))
}

/// Finds atomics whose orderings allow an execution that is not sequentially consistent.
/// Saves a trace of each weak execution in the folder `out`.
pub fn check_robustness(
    subject: &Subject,
    world: World,
    settings: &Settings,
    out: &Path,
) -> Result<Robust, Error> {
    let (started, program) = (Instant::now(), subject.program());
    let environment = Posix::new(program, Arc::new(world));
    let mut start = Machine::new(program.clone(), environment, Robustness::default());
    start.starvation_bound = settings.starvation_bound;
    start.max_threads = settings.max_threads;
    Model::C11.plug_in().into_iter().for_each(|model| start.relax(model));
    let search = |settings: &Settings| settings.in_pool(|| search::search(&start, settings));
    let (mut found, problems) = settings.with_problems(subject, search)?;
    found.problems.extend(problems);
    settings.in_pool(|| report::build(subject, found, settings, out, started))?
}

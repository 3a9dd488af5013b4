//! What each detector finds in the natural run of each real program, and what that costs.

use std::hint::black_box;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, ensure};
use forebode_classifier::evidence::Trace;
use forebode_classifier::{Relation, Settings, Subject};
use forebode_detector::Detector;
use forebode_detector::predict::{Observed, vindicate};
use forebode_engine::schedule::{Driver, Natural};
use forebode_engine::{Machine, SiteSet, Stride, Watch};
use forebode_posix_model::Posix;

use super::{compressors, memcached, sqlite};
use crate::harness::cost::own_cpu;
use crate::harness::loading::load_trace;
use crate::harness::process::Process;

/// Times the cost of `hb`.
const TARGETS: [(Relation, f64); 2] = [(Relation::Sdp, 3.0), (Relation::Wdp, 6.0)];
/// A job is repeated for this long, as the processor's time is counted in hundredths of a second.
const MIN_SECONDS: f64 = 0.5;

/// Puts what a program needs in a folder, and gives the words that follow `forebode detect`.
type Workload = fn(&Path) -> anyhow::Result<Vec<String>>;

const PROGRAMS: [(&str, Workload); 4] = [
    ("sqlite", sqlite::workload),
    ("memcached", memcached::workload),
    ("pbzip2", |folder| compressors::PROGRAMS[0].workload(folder)),
    ("xz", |folder| compressors::PROGRAMS[1].workload(folder)),
];

pub fn run(names: &[String]) -> anyhow::Result<bool> {
    let is_known = |name: &String| PROGRAMS.iter().any(|program| program.0 == name);
    ensure!(names.iter().all(is_known), "the programs are {:?}", PROGRAMS.map(|it| it.0));
    let mut meets_targets = true;
    for (name, workload) in PROGRAMS {
        if names.is_empty() || names.iter().any(|wanted| wanted == name) {
            let (trace, subject) = record(workload)?;
            meets_targets &= measure(name, &trace, &subject)?;
        }
    }
    Ok(meets_targets)
}

fn record(workload: Workload) -> anyhow::Result<(Trace, Subject)> {
    let scratch = tempfile::tempdir()?;
    let path = scratch.path().join("run.json");
    let detect = Process::forebode(scratch.path())?.line("detect --schedules 1 --trace").arg(&path);
    let finished = detect.args(workload(scratch.path())?).finish()?;
    load_trace(&path).context(finished.stderr)
}

/// A predictive detector costs a run under `hb`, a replay that makes the trace, and its analysis.
fn measure(name: &str, trace: &Trace, subject: &Subject) -> anyhow::Result<bool> {
    let program = subject.program();
    let posix = Posix::new(program, Arc::new(trace.world()));
    let start = Machine::new(program.clone(), posix, Detector::default());
    let ((work, decisions), hb) = timed(|| {
        let (mut run, mut driver) =
            (start.clone(), Driver::new(Stride::new(Watch::Contested(SiteSet::empty())), u64::MAX));
        driver.finish(&mut run, &mut Natural::new(1));
        (driver.work, run.decisions())
    })?;
    let ((observed, _), observing) = timed(|| forebode_classifier::observe(&start, &decisions))?;
    let events = observed.trace.end();
    println!("{name}: {work} instructions, {events} events, {hb:.3} s under hb");
    println!("  detector  races  confirmed  refuted  unconfirmed  cost  all of `detect`");

    let mut meets_targets = true;
    for relation in Relation::ALL {
        let cost = match relation {
            Relation::Hb => 1.0,
            _ => (hb + observing + timed(|| analyse(&observed, relation))?.1) / hb,
        };
        let mut settings = Settings::default();
        (settings.detector, settings.schedules, settings.jobs) = (Some(relation), Some(1), 1);
        let (found, whole) =
            timed(|| forebode_classifier::detect(subject, trace.world(), &settings))?;
        let report = found?.0;
        let [confirmed, refuted, unconfirmed] =
            report.prediction.map_or([0; 3], |it| [it.confirmed, it.refuted, it.unconfirmed]);
        let (detector, races) = (relation.name(), report.races.len());
        println!(
            "  {detector:8} {races:6} {confirmed:10} {refuted:8} {unconfirmed:12} {cost:4.1}× {whole:14.2} s"
        );
        report.problems.iter().for_each(|problem| println!("  incomplete: {problem}"));
        meets_targets &= report.complete
            && TARGETS.iter().all(|&(other, most)| other != relation || cost <= most);
    }
    Ok(meets_targets)
}

/// The constraint graph is built only for candidates, so one instance of each is vindicated too.
fn analyse(observed: &Observed, relation: Relation) -> usize {
    let candidates = observed.candidates(relation);
    let graphed = candidates.iter().filter(|_| relation == Relation::Wdp);
    let fate = |&race| vindicate(&observed.trace, race, &mut u64::from(observed.trace.end()));
    graphed.filter_map(|own| own.instances.first()).map(fate).map(black_box).count()
}

/// What a job gives, and its mean processor time in seconds.
fn timed<T>(job: impl Fn() -> T) -> anyhow::Result<(T, f64)> {
    let (begun, mut runs) = (own_cpu()?, 0.0);
    loop {
        let result = black_box(job());
        let spent = own_cpu()? - begun;
        runs += 1.0;
        if spent >= MIN_SECONDS {
            return Ok((result, spent / runs));
        }
    }
}

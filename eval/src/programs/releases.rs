//! Does `triage` call the fixes in published crates resolved, and nothing before them?

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use forebode_classifier::report::Race;

use crate::harness::cache;
use crate::harness::failure::{self, Cause, Failure};
use crate::harness::outcome::{Group, Outcome};
use crate::harness::process::{Finished, Process};
use crate::harness::sources::{self, NotDownloaded};
use crate::harness::suite::{Prepared, Suite, Test};

const LOGGED: Group = Group { title: "logged releases whose race is reproduced", target: 100 };
const UNMENDED: Group = Group { title: "later racy releases that are not resolved", target: 100 };
const MENDED: Group = Group { title: "mended releases that are resolved", target: 100 };

const SANITIZER: &str = "RUSTFLAGS=-Zsanitizer=thread -Cunsafe-allow-abi-mismatch=sanitizer";
/// Naming it keeps the sanitizer out of build scripts.
const TARGET: &str = "x86_64-unknown-linux-gnu";

/// The life of one race in the releases of a crate.
pub struct History {
    /// A program in `eval/workloads/releases/` that reaches the race.
    driver: &'static str,
    krate: &'static str,
    /// The release that ThreadSanitizer runs. All are triaged with its log.
    logged: &'static str,
    unmended: &'static [&'static str],
    mended: &'static str,
}

const fn history(
    driver: &'static str,
    krate: &'static str,
    logged: &'static str,
    unmended: &'static [&'static str],
    mended: &'static str,
) -> History {
    History { driver, krate, logged, unmended, mended }
}

const HISTORIES: &[History] = &[
    history("crossbeam_queue", "crossbeam", "0.2.12", &[], "0.3.0"),
    history("heapless_peek", "heapless", "0.8.0", &["0.9.3"], "0.9.4"),
    history("parking_lot_upgrade", "parking_lot", "0.11.1", &[], "0.11.2"),
    history("parking_lot_wait", "parking_lot", "0.11.1", &["0.11.2", "0.12.0"], "0.12.1"),
    history("servo_arc_get_mut", "servo_arc", "0.1.1", &[], "0.2.0"),
    history("spin_rwlock", "spin", "0.5.0", &["0.5.1"], "0.5.2"),
    history("thread_local_iter", "thread_local", "1.1.2", &["1.1.3"], "1.1.4"),
];

pub struct Built {
    group: Group,
    package: PathBuf,
    log: PathBuf,
}

pub struct Releases;

impl Suite for Releases {
    const NAME: &str = "releases";
    type Data = (&'static History, &'static str);
    type Ready = Built;

    fn tests(&self) -> anyhow::Result<Vec<Test<Self::Data>>> {
        let mut tests = Vec::new();
        for history in HISTORIES {
            let mut releases = vec![(history.logged, LOGGED), (history.mended, MENDED)];
            releases.extend(history.unmended.iter().map(|&version| (version, UNMENDED)));
            tests.extend(releases.into_iter().map(|(version, group)| Test {
                name: format!("{}-{version}", history.driver),
                group,
                data: (history, version),
            }));
        }
        Ok(tests)
    }

    fn prepare(&self, test: &Test<Self::Data>) -> Prepared<Built> {
        let (history, version) = test.data;
        Ok(Ok(Built { group: test.group, package: history.package(version)?, log: history.log()? }))
    }

    fn judge(&self, built: Built, limit: Duration) -> anyhow::Result<Outcome> {
        let evidence = tempfile::tempdir()?;
        let triage = Process::forebode(&built.package)?.line("triage . --format json --jobs 1");
        let triage = triage.arg("--report").arg(&built.log).arg("--out").arg(evidence.path());
        Ok(check(built.group, &triage.within(limit).finish()?).into())
    }
}

impl History {
    /// The driver as a Cargo package that is locked to this version of the crate.
    fn package(&self, version: &str) -> anyhow::Result<PathBuf> {
        let (name, krate, source) = (self.driver, self.krate, self.source()?);
        let manifest = format!(
            "[package]\nname = \"driver\"\nedition = \"2021\"\n\
             [dependencies]\n{krate} = \"*\"\n[workspace]\n"
        );
        let recipe = format!("{manifest}{source}");
        let made = cache::entry(&format!("builds/{name}-{version}"), &recipe, |folder| {
            fs::create_dir(folder.join("src"))?;
            fs::write(folder.join("src/main.rs"), &source)?;
            fs::write(folder.join("Cargo.toml"), &manifest)?;
            fetch(folder, krate, version).context(NotDownloaded(format!("{krate} {version}")))
        });
        Ok(made?.0)
    }

    /// What ThreadSanitizer writes in one run of the logged release.
    fn log(&self) -> anyhow::Result<PathBuf> {
        let package = self.package(self.logged)?;
        let recipe = format!("{} {SANITIZER}\n{}", self.logged, self.source()?);
        let made = cache::entry(&format!("builds/{}-tsan", self.driver), &recipe, |folder| {
            let cargo = Process::new(&package, "env").args(["RUSTC_BOOTSTRAP=1", SANITIZER]);
            let cargo = cargo.line("cargo build --target").arg(TARGET);
            cargo.arg("--target-dir").arg(folder).succeed()?;
            let driver = Process::new(folder, folder.join(TARGET).join("debug/driver"));
            let log = driver.within(Duration::from_secs(60)).finish()?.stderr;
            anyhow::ensure!(log.contains(": data race"), "ThreadSanitizer saw no race: {log}");
            Ok(fs::write(folder.join("tsan.log"), log)?)
        });
        Ok(made?.0.join("tsan.log"))
    }

    fn source(&self) -> anyhow::Result<String> {
        sources::read(&sources::own(&format!("workloads/releases/{}.rs", self.driver)))
    }
}

/// Racy releases are often yanked. `--precise` takes those, which a manifest cannot ask for.
fn fetch(package: &Path, krate: &str, version: &str) -> anyhow::Result<()> {
    Process::new(package, "cargo").args(["update", krate, "--precise", version]).succeed()?;
    Process::new(package, "cargo").arg("fetch").succeed().map(drop)
}

fn check(group: Group, run: &Finished) -> Result<(), Failure> {
    let report = failure::report_of(run)?;
    if report.races.is_empty() {
        return Err(Cause::WrongResult.with("the report lacks the log's entries"));
    }
    report.races.iter().try_for_each(|race| check_entry(group, race))?;
    if group == MENDED && !run.is_success() {
        failure::check_complete(&report)?;
        return Err(Cause::FalseReport.with("the race is resolved, but the exit status is not 0"));
    }
    Ok(())
}

fn check_entry(group: Group, race: &Race) -> Result<(), Failure> {
    let fail =
        |cause: Cause, what: &str| Err(cause.with(format!("{} {what}", failure::describe(race))));
    let is_reproduced = race.triage.as_ref().is_some_and(|own| own.reproduced);
    let is_dismissed = race.triage.as_ref().is_some_and(|own| own.resolved || own.not_a_race);
    let reason = race.reason.as_deref().unwrap_or("no reason is given");
    if group != MENDED && is_dismissed {
        fail(Cause::WrongResult, "is still there, but is called resolved or a false alarm")
    } else if group == LOGGED && !is_reproduced {
        fail(Cause::Missed, &format!("is missed: {reason}"))
    } else if group == MENDED && is_reproduced {
        fail(Cause::FalseReport, "is mended, but is called reproduced")
    } else if group == MENDED && !race.is_resolved() {
        fail(Cause::Missed, &format!("is not resolved: {reason}"))
    } else {
        Ok(())
    }
}

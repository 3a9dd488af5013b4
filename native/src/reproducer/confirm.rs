//! Runs reproducers, and says whether they bear a report out.

use std::fs::File;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use forebode_engine::ViolationKind::UninitialisedRead;
use forebode_evidence::report::{Evidence, NativeRun, Report};
use forebode_evidence::{Playback, Subject, Trace};
use rustc_hash::FxHashMap;
use wait_timeout::ChildExt;

use super::plan::FAILED_AS_RECORDED;
use super::{Expected, build_playback};
use crate::Error;

/// A run that follows its trace never waits, and is faster than the interpreter was.
const TIME_LIMIT: Duration = Duration::from_secs(120);
const POLL: Duration = Duration::from_millis(50);
/// No pointer, size or string survives these. One makes numbers negative, and the other large.
const DIRT: [u8; 2] = [0xbe, 0x5a];
const SIGABRT: i32 = 6;
/// Begins what the runtime says.
const RUNTIME: &str = "forebode: ";

/// Reproduces the evidence of each harmful race and each failure, and notes the result there.
pub fn confirm(report: &mut Report, subject: &Subject, stop: &AtomicBool) {
    let harmful = (report.races.iter_mut())
        .filter(|race| race.verdict.is_some_and(|verdict| verdict.is_harmful()))
        .filter_map(|race| Some((race.evidence.as_ref()?, &mut race.native)));
    let failures = report.failures.iter_mut().map(|own| (&own.evidence, &mut own.native));
    // Races that are one bug share their traces.
    let mut tried: FxHashMap<PathBuf, Option<String>> = FxHashMap::default();
    for (evidence, native) in harmful.chain(failures) {
        let Evidence { primary, alternate, .. } = evidence;
        let traces = [&evidence.failing, primary, alternate].into_iter().flatten();
        let reason = traces.into_iter().find_map(|path| {
            let is_stopped = || stop.load(Ordering::Relaxed);
            let doubt = || match (!is_stopped()).then(|| doubt_about(path, subject, stop)) {
                Some(Ok(None)) => None,
                Some(doubt) if !is_stopped() => doubt.unwrap_or_else(|own| Some(own.to_string())),
                // What was cut short has shown nothing.
                _ => Some("the analysis was stopped before this was tried".to_owned()),
            };
            let doubt = tried.entry(path.clone()).or_insert_with(doubt).as_ref()?;
            Some(format!("{}: {doubt}", path.file_name().unwrap_or_default().display()))
        });
        *native = Some(NativeRun::new(reason));
    }
}

fn doubt_about(
    trace: &Path,
    subject: &Subject,
    stop: &AtomicBool,
) -> Result<Option<String>, Error> {
    let playback = Playback::of(&Trace::read(trace)?, subject)?;
    let doubt = |playback: &Playback, fresh_byte| {
        let scratch = tempfile::tempdir()?;
        let executable = scratch.path().join("reproducer");
        build_playback(playback, subject, fresh_byte, &executable, stop)?
            .doubt_until(&executable, stop)
    };
    match Expected::of(&playback) {
        // The reproducer stops there because its plan says so, which confirms nothing.
        Expected::Failure(UninitialisedRead) => {
            let onward = playback.past_lapse()?;
            let fails_anyway = matches!(Expected::of(&onward), Expected::Failure(_));
            let mut reason = doubt(&onward, 0)?;
            if reason.is_some() {
                return Ok(reason);
            }
            // The dirt must get the run as far as the read, and then take it off its clean course.
            for dirt in DIRT {
                let early = doubt(&playback, dirt)?;
                if early.is_none()
                    && (fails_anyway
                        || doubt(&onward, dirt)?.is_some() && !stop.load(Ordering::Relaxed))
                {
                    return Ok(None);
                }
                reason =
                    early.or(Some("it runs alike with clean and with dirty memory".to_owned()));
            }
            Ok(reason)
        }
        _ => doubt(&playback, 0),
    }
}

impl Expected {
    /// Runs a reproducer in a scratch folder, and says how it ends if that is not as expected.
    pub fn doubt_about(&self, executable: &Path) -> Result<Option<String>, Error> {
        self.doubt_until(executable, &AtomicBool::default())
    }

    fn doubt_until(&self, executable: &Path, stop: &AtomicBool) -> Result<Option<String>, Error> {
        let scratch = tempfile::tempdir()?;
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| scratch.path().join(name));
        let mut command = Command::new(std::path::absolute(executable)?);
        command.current_dir(scratch.path()).env_clear().env("ASAN_OPTIONS", "symbolize=0");
        command.stdin(Stdio::null()).stdout(File::create(&stdout)?).stderr(File::create(&stderr)?);
        let (mut child, started) = (command.spawn()?, Instant::now());
        let ended = loop {
            let doubt = match child.wait_timeout(POLL)? {
                Some(ended) => break ended,
                None if stop.load(Ordering::Relaxed) => {
                    "the analysis was stopped while this ran".to_owned()
                }
                None if started.elapsed() > TIME_LIMIT => {
                    format!("it does not end within {TIME_LIMIT:?}")
                }
                None => continue,
            };
            child.kill().and_then(|()| child.wait())?;
            return Ok(Some(doubt));
        };

        let printed = [std::fs::read(stdout)?, std::fs::read(stderr)?];
        let log = String::from_utf8_lossy(&printed[1]);
        let last_word = log.lines().rfind(|line| line.starts_with(RUNTIME));
        let has_failed_as_recorded = ended.signal() == Some(SIGABRT)
            && last_word.is_some_and(|line| line.starts_with(FAILED_AS_RECORDED));
        Ok(match self {
            Expected::Failure(_) if has_failed_as_recorded => None,
            Expected::Exit { status, stdout, stderr } if ended.code() == Some((*status).into()) => {
                let is_same = [stdout, stderr] == [&printed[0], &printed[1]];
                (!is_same).then(|| "it prints something else than the trace does".to_owned())
            }
            _ => {
                Some(last_word.map_or(format!("it ends with {ended}"), |line| {
                    line[RUNTIME.len()..].to_owned()
                }))
            }
        })
    }
}

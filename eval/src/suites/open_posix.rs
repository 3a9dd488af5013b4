//! The Open POSIX Test Suite's tests of threads, semaphores and signals.

use std::path::PathBuf;
use std::time::Duration;

use regex_lite::Regex;

use crate::harness::native::{self, Passing, Recipe};
use crate::harness::outcome::{Group, Outcome};
use crate::harness::sources;
use crate::harness::suite::{Prepared, Suite, Test};

const INTERFACES: &str = "conformance/interfaces";
const THREADS: Group = Group { title: "threads and semaphores", target: 95 };
const SIGNALS: Group = Group { title: "signals", target: 95 };
const FOLDERS: [(&str, Group); 5] = [
    ("pthread_*", THREADS),
    ("sem_*", THREADS),
    ("sig*", SIGNALS),
    ("kill", SIGNALS),
    ("raise", SIGNALS),
];

pub struct OpenPosix {
    root: PathBuf,
    /// A signal to a process that is named by its number.
    signal_to_stranger: Regex,
}

impl OpenPosix {
    pub fn new() -> anyhow::Result<OpenPosix> {
        Ok(OpenPosix {
            root: sources::upstream("posixtestsuite", &["include", INTERFACES])?,
            signal_to_stranger: Regex::new(r"\b(kill|sigqueue) *\( *-?\d")?,
        })
    }
}

impl Suite for OpenPosix {
    const NAME: &str = "open-posix";
    type Data = PathBuf;
    type Ready = Passing;

    fn tests(&self) -> anyhow::Result<Vec<Test<PathBuf>>> {
        let interfaces = self.root.join(INTERFACES);
        let mut tests = Vec::new();
        for (folder, group) in FOLDERS {
            for file in sources::matches(&interfaces, &format!("{folder}/[0-9]*-*[0-9].c"))? {
                let name = file.trim_end_matches(".c").to_owned();
                tests.push(Test { name, group, data: interfaces.join(file) });
            }
        }
        Ok(tests)
    }

    fn prepare(&self, test: &Test<PathBuf>) -> Prepared<Passing> {
        if self.signal_to_stranger.is_match(&sources::read(&test.data)?) {
            return Ok(Err(Outcome::LeftOut("signals another process".to_owned())));
        }
        let mut compiler_flags = native::words("-O0 -g -std=gnu89 -D_GNU_SOURCE");
        compiler_flags.push(native::include(&self.root.join("include")));
        let source = test.data.clone();
        let recipe =
            Recipe { source, compiler_flags, linker_flags: "-pthread -lrt -lm", cpu_seconds: 20 };
        recipe.prepare(&format!("{}/{}", Self::NAME, test.name), unusable)
    }

    /// The output has times and addresses in it.
    fn judge(&self, test: Passing, limit: Duration) -> anyhow::Result<Outcome> {
        test.judge_status(limit)
    }
}

fn unusable(import: &str) -> Option<&'static str> {
    let is_about_priority = ["sched", "prio", "protocol"].iter().any(|part| import.contains(part));
    match import {
        "fork" => Some("calls fork"),
        "clock_settime" => Some("sets the machine's clock"),
        "sched_yield" => None,
        _ => is_about_priority.then_some("uses priorities"),
    }
}

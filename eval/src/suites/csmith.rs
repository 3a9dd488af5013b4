//! Random programs test the lowering: each prints a checksum of everything that it computed.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::ensure;
use rayon::prelude::*;

use crate::harness::cache;
use crate::harness::native::{self, Passing, Recipe};
use crate::harness::outcome::{Group, Outcome};
use crate::harness::process::Process;
use crate::harness::suite::{Prepared, Suite, Test};

const GROUP: Group = Group { title: "random programs", target: 100 };
const LEVELS: [&str; 3] = ["-O0", "-O1", "-O2"];

pub struct Csmith {
    pub programs: usize,
}

impl Suite for Csmith {
    const NAME: &str = "csmith";
    type Data = usize;
    type Ready = Passing;

    /// Some programs run almost for ever, so seeds are taken until enough have ended natively.
    fn tests(&self) -> anyhow::Result<Vec<Test<usize>>> {
        let test_of = |seed| Test {
            name: format!("seed-{seed}{}", level_of(seed)),
            group: GROUP,
            data: seed,
        };
        let (mut tests, mut usable) = (Vec::new(), 0);
        while usable < self.programs {
            ensure!(tests.len() < 10 + 2 * self.programs, "too few programs run natively");
            let batch: Vec<_> =
                (1..=self.programs - usable).map(|n| test_of(tests.len() + n)).collect();
            let count = |test| Ok(usize::from(self.prepare(test)?.is_ok()));
            usable += batch.par_iter().map(count).sum::<anyhow::Result<usize>>()?;
            tests.extend(batch);
        }
        Ok(tests)
    }

    fn prepare(&self, test: &Test<usize>) -> Prepared<Passing> {
        let name = format!("{}/{}", Self::NAME, test.name);
        let flags = format!("{} -g -I/usr/include/csmith", level_of(test.data));
        let (source, compiler_flags) = (source(test.data)?, native::words(&flags));
        Recipe { source, compiler_flags, linker_flags: "", cpu_seconds: 1 }.prepare(&name, |_| None)
    }

    fn judge(&self, test: Passing, limit: Duration) -> anyhow::Result<Outcome> {
        test.judge_output(limit)
    }
}

pub(super) fn source(seed: usize) -> anyhow::Result<PathBuf> {
    let line = format!("--seed {seed} --output random.c");
    let name = format!("sources/{}/seed-{seed}{}", Csmith::NAME, level_of(seed));
    let generate = |folder: &_| Process::new(folder, "csmith").line(&line).succeed().map(drop);
    Ok(cache::entry(&name, &line, generate)?.0.join("random.c"))
}

fn level_of(seed: usize) -> &'static str {
    LEVELS[(seed - 1) % LEVELS.len()]
}

//! GCC's torture tests: small C programs that abort if they were compiled wrongly.

use std::path::PathBuf;
use std::time::Duration;

use crate::harness::native::{self, Passing, Recipe};
use crate::harness::outcome::{Group, Outcome};
use crate::harness::sources;
use crate::harness::suite::{Prepared, Suite, Test};

const FOLDER: &str = "gcc/testsuite/gcc.c-torture/execute";
const LEVELS: [Group; 2] = [Group { title: "-O0", target: 98 }, Group { title: "-O2", target: 98 }];

pub struct Torture;

pub(super) fn folder() -> anyhow::Result<PathBuf> {
    let tarball = "usr/src/gcc-12/gcc-12*.tar.xz";
    Ok(sources::shipped("gcc-12-source", tarball, &[FOLDER])?.join(FOLDER))
}

impl Suite for Torture {
    const NAME: &str = "torture";
    type Data = PathBuf;
    type Ready = Passing;

    fn tests(&self) -> anyhow::Result<Vec<Test<PathBuf>>> {
        let folder = folder()?;
        let mut tests = Vec::new();
        for file in sources::matches(&folder, "*.c")? {
            for group in LEVELS {
                let name = format!("{}{}", file.trim_end_matches(".c"), group.title);
                tests.push(Test { name, group, data: folder.join(&file) });
            }
        }
        Ok(tests)
    }

    fn prepare(&self, test: &Test<PathBuf>) -> Prepared<Passing> {
        let compiler_flags = native::words(&format!("{} -g -std=gnu89", test.group.title));
        let source = test.data.clone();
        let recipe = Recipe { source, compiler_flags, linker_flags: "-lm", cpu_seconds: 10 };
        recipe.prepare(&format!("{}/{}", Self::NAME, test.name), |_| None)
    }

    fn judge(&self, test: Passing, limit: Duration) -> anyhow::Result<Outcome> {
        test.judge_output(limit)
    }
}

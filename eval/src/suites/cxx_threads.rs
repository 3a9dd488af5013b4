//! libc++'s tests of the standard's threads and atomics, built against libstdc++.

use std::path::PathBuf;
use std::time::Duration;

use crate::harness::native::{self, Passing, Recipe};
use crate::harness::outcome::{Group, Outcome};
use crate::harness::sources;
use crate::harness::suite::{Prepared, Suite, Test};

const GROUP: Group = Group { title: "C++ threads and atomics", target: 90 };
const LIBRARIES: &str = "-pthread -lstdc++ -latomic -lm";

pub struct CxxThreads {
    root: PathBuf,
}

impl CxxThreads {
    pub fn new() -> anyhow::Result<CxxThreads> {
        Ok(CxxThreads { root: super::llvm_tests()?.join("libcxx/test") })
    }
}

impl Suite for CxxThreads {
    const NAME: &str = "cxx-threads";
    type Data = PathBuf;
    type Ready = Passing;

    fn tests(&self) -> anyhow::Result<Vec<Test<PathBuf>>> {
        let folder = self.root.join("std");
        let mut files = sources::matches(&folder, "**/*.pass.cpp")?;
        // These are not meant to be run.
        files.retain(|file| !file.ends_with(".compile.pass.cpp"));
        let test_of = |file: String| {
            let name = file.trim_end_matches(".pass.cpp").to_owned();
            Test { name, group: GROUP, data: folder.join(file) }
        };
        Ok(files.into_iter().map(test_of).collect())
    }

    fn prepare(&self, test: &Test<PathBuf>) -> Prepared<Passing> {
        let mut compiler_flags = native::words("-O0 -gline-tables-only -std=c++20");
        compiler_flags.push(native::include(&self.root.join("support")));
        let source = test.data.clone();
        let recipe = Recipe { source, compiler_flags, linker_flags: LIBRARIES, cpu_seconds: 20 };
        recipe.prepare(&format!("{}/{}", Self::NAME, test.name), |_| None)
    }

    fn judge(&self, test: Passing, limit: Duration) -> anyhow::Result<Outcome> {
        test.judge_status(limit)
    }
}

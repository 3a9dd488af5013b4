//! Compiled code is compared with the interpreter, move by move, on the programs of other suites.

use std::path::PathBuf;
use std::time::Duration;

use forebode_engine::{Compiling, Program};
use forebode_frontend::Build;

use super::{csmith, torture};
use crate::harness::failure::Cause;
use crate::harness::outcome::{Group, Outcome};
use crate::harness::suite::{Prepared, Suite, Test};
use crate::harness::{loading, native, sources};

const OWN: Group = Group { title: "programs/", target: 100 };
const RANDOM: Group = Group { title: "random programs", target: 100 };
const TORTURE: Group = Group { title: "torture tests", target: 100 };

/// One of each kind that the comparison has.
const RUNS: u64 = 4;

pub struct Lockstep {
    /// Of csmith.
    pub seeds: usize,
}

impl Suite for Lockstep {
    const NAME: &str = "lockstep";
    /// A source, and the flags to compile it with.
    type Data = (PathBuf, String);
    type Ready = Program;

    fn tests(&self) -> anyhow::Result<Vec<Test<Self::Data>>> {
        let mut sources = Vec::new();
        for (group, folder, patterns, flags) in [
            (OWN, sources::own("../programs"), &["*/*.c", "*/*.cpp"][..], ""),
            (TORTURE, torture::folder()?, &["*.c"], "-std=gnu89"),
        ] {
            for pattern in patterns {
                let files = sources::matches(&folder, pattern)?.into_iter();
                sources.extend(files.map(|file| (group, folder.join(&file), file, flags)));
            }
        }
        for seed in 1..=self.seeds {
            sources.push((
                RANDOM,
                csmith::source(seed)?,
                format!("seed-{seed}"),
                "-I/usr/include/csmith",
            ));
        }
        let test =
            |((group, path, name, flags), level): ((Group, PathBuf, String, &str), &str)| Test {
                name: format!("{}{level}", name.replace('/', "-")),
                group,
                data: (path, format!("{level} -w {flags}")),
            };
        Ok(sources.into_iter().zip(["-O0", "-O1", "-O2"].into_iter().cycle()).map(test).collect())
    }

    fn prepare(&self, Test { data: (source, flags), .. }: &Test<Self::Data>) -> Prepared<Program> {
        let mut build = Build::new(vec![source.clone()]);
        build.compiler_flags = native::words(flags);
        let left_out = |_| Outcome::LeftOut("it does not build by itself".to_owned());
        Ok(loading::load(&build).map(|loaded| loaded.program).map_err(left_out))
    }

    fn judge(&self, program: Program, _limit: Duration) -> anyhow::Result<Outcome> {
        let compared = forebode_lockstep::compare(&program, Compiling::Always, RUNS, 1);
        Ok(compared
            .map(drop)
            .map_err(|difference| Cause::WrongResult.with(difference.to_string()))
            .into())
    }
}

//! pbzip2 and xz compress a megabyte of text on two threads. Neither has a race.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::build::{self, Toolchain};
use crate::harness::failure::{self, Failure};
use crate::harness::native;
use crate::harness::outcome::{Group, Outcome};
use crate::harness::process::Process;
use crate::harness::suite::{Prepared, Suite, Test};

const OUTPUT: Group = Group { title: "`run` writes the native bytes", target: 100 };
const RACES: Group = Group { title: "`check` reports nothing", target: 100 };
const INPUT: &str = "input.txt";
const INPUT_BYTES: usize = 1_000_000;

pub(super) const PROGRAMS: [Compressor; 2] = [
    Compressor { name: "pbzip2", build: build::pbzip2, options: "-b1 -1 -p2 -c" },
    Compressor { name: "xz", build: build::xz, options: "-1 -T2 --block-size=200000 -c" },
];

pub struct Compressors;

#[derive(Clone, Copy)]
pub struct Compressor {
    name: &'static str,
    build: fn(Toolchain) -> anyhow::Result<PathBuf>,
    options: &'static str,
}

impl Compressor {
    pub(super) fn workload(self, folder: &Path) -> anyhow::Result<Vec<String>> {
        std::fs::write(folder.join(INPUT), text())?;
        let executable = (self.build)(Toolchain::Forebode)?.display().to_string();
        let words = [&executable, "--"].into_iter().chain(self.options.split(' ')).chain([INPUT]);
        Ok(words.map(str::to_owned).collect())
    }
}

pub struct Built {
    compressor: Compressor,
    executable: PathBuf,
    is_check: bool,
}

impl Suite for Compressors {
    const NAME: &str = "compressors";
    type Data = Compressor;
    type Ready = Built;

    fn tests(&self) -> anyhow::Result<Vec<Test<Compressor>>> {
        let tests_of = |data: Compressor| {
            [("run", OUTPUT), ("check", RACES)].map(|(command, group)| Test {
                name: format!("{}-{command}", data.name),
                group,
                data,
            })
        };
        Ok(PROGRAMS.into_iter().flat_map(tests_of).collect())
    }

    fn prepare(&self, test: &Test<Compressor>) -> Prepared<Built> {
        let executable = (test.data.build)(Toolchain::Forebode)?;
        Ok(Ok(Built { compressor: test.data, executable, is_check: test.group == RACES }))
    }

    fn judge(&self, built: Built, limit: Duration) -> anyhow::Result<Outcome> {
        let scratch = tempfile::tempdir()?;
        let folder = scratch.path();
        let name = built.compressor.name;
        let arguments = set_up(name, folder)?;
        let command = if built.is_check { "check --format json" } else { "run" };
        let forebode = Process::forebode(folder)?.line(command).arg(&built.executable).arg("--");
        let run = forebode.line(&arguments).within(limit).finish()?;
        println!("{name}: `forebode {command}` takes {:.1?}", run.time);

        let result = if built.is_check {
            failure::report_of(&run).and_then(|report| failure::check_silence(&report))
        } else if run.is_success() {
            let native = Process::new(folder, &built.executable).line(&arguments).succeed()?;
            println!("{name}: the native run writes {} bytes", native.len());
            native::compare(&run.stdout, &native)
        } else {
            Err(Failure::of_process(&run))
        };
        Ok(result.into())
    }
}

/// Writes the input, and gives the arguments.
pub fn set_up(name: &str, folder: &Path) -> anyhow::Result<String> {
    let compressor = PROGRAMS.iter().find(|known| known.name == name).context("no such program")?;
    std::fs::write(folder.join(INPUT), text())?;
    Ok(format!("{} {INPUT}", compressor.options))
}

/// Words of a small vocabulary with a few numbers, which compress about as prose does.
pub fn text() -> String {
    let prose = "a thread takes the next block from its queue, compresses it and waits until \
        every earlier one has been written; meanwhile another reads more of this file, so that \
        no core stands idle while there is work left to do.\n";
    let words: Vec<&str> = prose.split(' ').collect();
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut text = String::new();
    while text.len() < INPUT_BYTES {
        text += &match words.get(random.random_range(0..words.len() + 4)) {
            Some(word) => format!("{word} "),
            None => format!("{} ", random.random::<u16>()),
        };
    }
    text.truncate(INPUT_BYTES);
    text
}

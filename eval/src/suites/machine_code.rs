//! Executables that gcc has built, and that so have no bitcode, against their own native runs.

use std::path::{Path, PathBuf};
use std::time::Duration;

use forebode_classifier::report::{Access, Race, Verdict};

use super::{csmith, torture};
use crate::harness::failure::{self, Cause, Failure};
use crate::harness::outcome::{Group, Outcome};
use crate::harness::process::Process;
use crate::harness::suite::{Prepared, Suite, Test};
use crate::harness::{cache, native, sources};

const TORTURE: [(&str, Group); 3] = [
    ("-O0", Group { title: "torture at -O0", target: 98 }),
    ("-O2", Group { title: "torture at -O2", target: 98 }),
    ("-O1 -fno-pie -no-pie", Group { title: "torture at -O1 and a fixed address", target: 98 }),
];
const CSMITH: Group = Group { title: "random programs", target: 100 };
const LIBRARIES: Group = Group { title: "the system's libraries, with no false race", target: 100 };
const WORKLOADS: [(&str, &str); 5] = [
    ("zlib.c", "-lz"),
    ("sqlite.c", "-lsqlite3"),
    ("libevent.c", "-levent_core -levent_pthreads"),
    ("openssl.c", "-lcrypto"),
    ("googletest.cpp", "-lgtest"),
];
const LABELLED: Group = Group { title: "programs/basic, with every label right", target: 0 };
const EXECUTABLE: &str = "test";

pub struct MachineCode {
    /// How many seeds of csmith to take.
    pub seeds: usize,
}

pub enum Source {
    /// With gcc's flags.
    File(PathBuf, String),
    Random(usize, &'static str),
    Labelled(PathBuf),
}

pub enum Ready {
    /// It exits with 0 natively, and prints this.
    Passing {
        executable: PathBuf,
        stdout: Vec<u8>,
        has_threads: bool,
    },
    Labelled(forebode_labels::Labelled),
}

impl Suite for MachineCode {
    const NAME: &str = "machine-code";
    type Data = Source;
    type Ready = Ready;

    fn tests(&self) -> anyhow::Result<Vec<Test<Source>>> {
        let (mut tests, folder) = (Vec::new(), torture::folder()?);
        for file in sources::matches(&folder, "*.c")? {
            tests.extend(TORTURE.map(|(level, group)| Test {
                name: format!("torture/{}{}", file.trim_end_matches(".c"), level.replace(' ', "")),
                group,
                data: Source::File(folder.join(&file), format!("{level} -std=gnu89 -lm")),
            }));
        }
        tests.extend((1..=self.seeds).map(|seed| {
            let level = TORTURE[seed % 2].0;
            Test {
                name: format!("csmith/{seed}{level}"),
                group: CSMITH,
                data: Source::Random(seed, level),
            }
        }));
        tests.extend(WORKLOADS.map(|(file, libraries)| {
            let source = sources::own("workloads/libraries").join(file);
            let data = Source::File(source, format!("-O2 -g {libraries}"));
            Test { name: format!("libraries/{file}"), group: LIBRARIES, data }
        }));
        let folder = sources::own("../programs/basic");
        tests.extend(sources::matches(&folder, "*.c")?.into_iter().map(|file| Test {
            name: format!("basic/{file}"),
            group: LABELLED,
            data: Source::Labelled(folder.join(file)),
        }));
        Ok(tests)
    }

    fn prepare(&self, test: &Test<Source>) -> Prepared<Ready> {
        let (source, flags, cpu_seconds) = match &test.data {
            Source::Labelled(path) => {
                return Ok(Ok(Ready::Labelled(forebode_labels::Labelled::read(path)?)));
            }
            Source::File(path, flags) => (path.clone(), flags.clone(), 10),
            Source::Random(seed, level) => {
                (csmith::source(*seed)?, format!("{level} -I/usr/include/csmith"), 1)
            }
        };
        let recipe = format!("{flags} {}", sources::read(&source)?);
        let (folder, stdout) = cache::entry(&format!("gcc/{}", test.name), &recipe, |folder| {
            match compiler(folder, &source).line(&flags).finish()?.is_success() {
                true => native::run_test(folder, cpu_seconds),
                false => Ok(Err("does not build".to_owned())),
            }
        })?;
        let (executable, has_threads) = (folder.join(EXECUTABLE), test.group == LIBRARIES);
        Ok(stdout
            .map(|stdout| Ready::Passing { executable, stdout, has_threads })
            .map_err(Outcome::LeftOut))
    }

    fn judge(&self, ready: Ready, limit: Duration) -> anyhow::Result<Outcome> {
        let scratch = tempfile::tempdir()?;
        let forebode = |line| {
            Ok::<_, anyhow::Error>(Process::forebode(scratch.path())?.line(line).within(limit))
        };
        let (executable, stdout, has_threads) = match ready {
            Ready::Passing { executable, stdout, has_threads } => (executable, stdout, has_threads),
            Ready::Labelled(program) => {
                let mut words = program.set_up(scratch.path())?;
                compiler(scratch.path(), program.file.as_ref()).line("-O0 -g -lm").succeed()?;
                words
                    .iter_mut()
                    .filter(|own| **own == program.file)
                    .for_each(|own| *own = EXECUTABLE.into());
                let run = forebode("check --format json --jobs 1")?.args(words).finish()?;
                let score = |report| {
                    program
                        .mistake_in(&report)
                        .map_or(Ok(()), |own| Err(Cause::WrongResult.with(own)))
                };
                return Ok(failure::report_of(&run).and_then(score).into());
            }
        };
        let run = forebode("run")?.arg(&executable).finish()?;
        let mut result = if run.is_success() {
            native::compare(&run.stdout, &stdout)
        } else {
            Err(Failure::of_process(&run))
        };
        if has_threads && result.is_ok() {
            let run = forebode("check --format json")?.arg(&executable).finish()?;
            result = failure::report_of(&run).and_then(|mut report| {
                report.races.retain(|race| !is_known_to_be_real(race));
                match &report.races[..] {
                    [] => Ok(()),
                    races @ [first, ..] => Err(Cause::WrongResult.with(format!(
                        "{} races, one on `{}`",
                        races.len(),
                        first.variable
                    ))),
                }
            });
        }
        Ok(result.into())
    }
}

/// OpenSSL's `CRYPTO_malloc` tests and clears a plain `int`, `allow_customize`, with no lock.
fn is_known_to_be_real(race: &Race) -> bool {
    let is_there =
        |access: &Access| access.symbols.first().is_some_and(|own| own.name == "CRYPTO_malloc");
    race.verdict == Some(Verdict::KWitnessHarmless) && race.accesses.iter().all(is_there)
}

fn compiler(folder: &Path, source: &Path) -> Process {
    let is_cxx = source.extension().is_some_and(|extension| extension == "cpp");
    Process::new(folder, if is_cxx { "g++" } else { "gcc" })
        .line("-w -fPIE -pie -o")
        .arg(EXECUTABLE)
        .arg(source)
}

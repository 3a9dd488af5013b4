//! `forebode test` on real projects, each by the commands that the manual gives.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use serde_json::Value;

use super::build::{self, Toolchain};
use crate::harness::failure::Cause;
use crate::harness::outcome::{Group, Outcome};
use crate::harness::process::Process;
use crate::harness::sources;
use crate::harness::suite::{Prepared, Suite, Test};

const GROUP: Group =
    Group { title: "95% of the threaded tests get a complete answer", target: 100 };
const TARGET_PERCENT: usize = 95;
/// For finding and loading the tests, beside their budget.
const MARGIN: Duration = Duration::from_secs(1800);

#[derive(Clone, Copy)]
pub struct Project {
    name: &'static str,
    /// That of a crate. Without one it is a source package of Debian's.
    version: Option<&'static str>,
    /// A shell script that builds it, with its own switches for its tests.
    build: &'static str,
    /// Those of `forebode test`.
    arguments: &'static [&'static str],
}

const fn package(
    name: &'static str,
    build: &'static str,
    arguments: &'static [&'static str],
) -> Project {
    Project { name, version: None, build, arguments }
}

/// An empty workspace keeps Cargo from taking the copy for a member of ours.
const fn krate(
    name: &'static str,
    version: &'static str,
    arguments: &'static [&'static str],
) -> Project {
    Project { name, version: Some(version), build: "echo [workspace] >>Cargo.toml", arguments }
}

const PROJECTS: &[Project] = &[
    package(
        "abseil",
        "cmake -B build -DABSL_BUILD_TESTING=ON -DBUILD_TESTING=ON -DCMAKE_CXX_STANDARD=17
         make -C build/absl/synchronization -j$(nproc)",
        &["build/absl/synchronization"],
    ),
    package(
        "json-c",
        "cmake -B build -DENABLE_THREADING=ON -DDISABLE_WERROR=ON && make -C build -j$(nproc)", &["--command", "USE_VALGRIND=0 make -C build test"],
    ),
    // Its tarball has empty folders for two submodules.
    package(
        "leveldb",
        "cp -R /usr/src/googletest third_party && touch third_party/benchmark/CMakeLists.txt
         cmake -B build -DLEVELDB_BUILD_BENCHMARKS=OFF && make -C build -j$(nproc)",
        &["build"],
    ),
    package(
        "libevent",
        "cmake -B build -DEVENT__DISABLE_OPENSSL=ON -DEVENT__LIBRARY_TYPE=STATIC \
            -DEVENT__DISABLE_SAMPLES=ON -DEVENT__DISABLE_BENCHMARK=ON
         make -C build -j$(nproc) regress",
        &["--command", "for test in $(build/bin/regress --list-tests | awk '/^ +thread\\//{print $1}'); do build/bin/regress $test; done"],
    ),
    // Its tests listen on all interfaces, and some fail wherever there is no network.
    package("libuv1", "cmake -B build && make -C build -j$(nproc)", &["--command", "unshare -rn sh -c 'ip link set lo up && UV_RUN_AS_ROOT=1 build/uv_run_tests'; true"]),
    package("lmdb", r#"make -C libraries/liblmdb CC="$CC""#, &["--command", "make -C libraries/liblmdb test"]),
    package(
        "redis",
        r#"make -j$(nproc) CC="$CC" MALLOC=libc REDIS_CFLAGS=-DREDIS_TEST"#,
        &["src/redis-server", "--", "test", "all"],
    ),
    package(
        "spdlog",
        "cmake -B build -DSPDLOG_BUILD_TESTS=ON -DSPDLOG_FMT_EXTERNAL_HO=ON -DSPDLOG_BUILD_EXAMPLE=OFF
         make -C build -j$(nproc)",
        &["build"],
    ),
    krate("crossbeam-channel", "0.5.15", &[]),
    krate("once_cell", "1.21.3", &[]),
    krate("parking_lot", "0.12.4", &[]),
    krate("rayon", "1.10.0", &[]),
    // Its own workspace has `tokio-test` use this copy too.
    Project {
        build: r#"printf '[workspace]\n[patch.crates-io]\ntokio.path = "."\n' >>Cargo.toml"#,
        ..krate("tokio", "1.47.1", &["--features", "full,test-util", "--test", "sync_*"])
    },
];

pub struct Projects;

impl Suite for Projects {
    const NAME: &str = "projects";
    type Data = Project;
    type Ready = (Project, PathBuf);

    fn tests(&self) -> anyhow::Result<Vec<Test<Project>>> {
        let test = |&data: &Project| Test { name: data.name.to_owned(), group: GROUP, data };
        Ok(PROJECTS.iter().map(test).collect())
    }

    fn prepare(&self, test: &Test<Project>) -> Prepared<(Project, PathBuf)> {
        let Project { name, version, build, .. } = test.data;
        let source = match version {
            Some(version) => sources::of_crate(name, version),
            None => sources::upstream(name, &[]),
        };
        let source = match source {
            Err(error) if error.is::<sources::NotDownloaded>() => {
                return Ok(Err(Outcome::LeftOut(error.to_string())));
            }
            source => source?,
        };
        let folder = build::in_copy(Toolchain::Forebode, &format!("{name}-tests"), &source, build)?;
        Ok(Ok((test.data, folder)))
    }

    fn judge(
        &self,
        (project, folder): (Project, PathBuf),
        limit: Duration,
    ) -> anyhow::Result<Outcome> {
        let line = format!("test --format json --budget {}s", limit.as_secs());
        let run = Process::forebode(&folder)?.line(&line).args(project.arguments);
        let run = run.within(limit + MARGIN).finish()?;
        let json: Value = serde_json::from_slice(&run.stdout).context(run.stderr)?;
        let list = |key| json[key].as_array().map_or(&[][..], Vec::as_slice);
        let threaded =
            Vec::from_iter(list("targets").iter().filter(|own| own["status"] != "no-threads"));
        let complete = threaded.iter().filter(|test| test["complete"] == true).count();
        let share = format!("{complete} of {} threaded tests are complete", threaded.len());
        println!("{}: {} tests in {:.0?}; {share}", project.name, list("targets").len(), run.time);
        for finding in list("findings").iter().filter(|own| own["verdict"] != "k-witness-harmless")
        {
            println!("  {} at {}", finding["verdict"], finding["where"]);
        }
        Ok(match 100 * complete >= TARGET_PERCENT * threaded.len() {
            _ if threaded.is_empty() => {
                Outcome::LeftOut("none of its tests has threads".to_owned())
            }
            true => Outcome::Passed,
            false => Outcome::Failed(Cause::Limit.with(share)),
        })
    }
}

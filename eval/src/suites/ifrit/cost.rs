//! IFRit's overhead and findings, beside ThreadSanitizer's.
//!
//! All builds of a workload are made of the same bitcode, by the same code generator. The time is
//! the processor's, so that other work on the machine does not count.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, ensure};
use forebode_frontend::{Build, executable};
use forebode_native::ifrit;
use wait4::{ResUse, Wait4};

use super::log::{Race, races_in};
use crate::harness::process::Process;
use crate::programs::{build, compressors};

const REPEATS: usize = 3;
const MAX_SAMPLED_OVERHEAD: f64 = 1.5;
const INPUT: &str = "input.txt";
const CLIENTS: usize = 4;
const ROUNDS: usize = 100;
/// Of a key, in one write.
const REQUESTS: usize = 100;

/// A title, an executable and `IFRIT_OPTIONS`.
const SETTINGS: [[&str; 3]; 5] = [
    ["native", "native", ""],
    ["ThreadSanitizer", "sanitized", ""],
    ["uncapped", "watched", "cap=0"],
    ["default", "watched", ""],
    ["sampled at 1%", "watched", "sample=1"],
];

struct Workload {
    name: &'static str,
    input: fn() -> anyhow::Result<PathBuf>,
    /// `PORT` makes it a server.
    arguments: &'static str,
    is_race_free: bool,
}

const WORKLOADS: [Workload; 4] = [
    Workload {
        name: "pbzip2",
        input: build::pbzip2,
        arguments: "-b1 -p2 -c input.txt",
        is_race_free: true,
    },
    Workload {
        name: "xz",
        input: build::xz,
        arguments: "-1 -T2 --block-size=200000 -c input.txt",
        is_race_free: true,
    },
    Workload {
        name: "stencil",
        input: || Ok("eval/workloads/stencil.c".into()),
        arguments: "",
        is_race_free: true,
    },
    Workload {
        name: "memcached",
        input: build::memcached,
        arguments: "-t 4 -U 0 -l 127.0.0.1 -u root -p PORT",
        is_race_free: false,
    },
];

pub fn run(filters: &[String]) -> anyhow::Result<bool> {
    let is_chosen =
        |own: &&Workload| filters.is_empty() || filters.iter().any(|part| own.name.contains(part));
    let mut overheads = Vec::new();
    for workload in WORKLOADS.iter().filter(is_chosen) {
        overheads.push(workload.measure().with_context(|| workload.name)?);
    }
    ensure!(!overheads.is_empty(), "no workload is selected");
    let mean = |setting: usize| {
        (overheads.iter().map(|own| own[setting].ln()).sum::<f64>() / overheads.len() as f64).exp()
    };
    println!("geometric means");
    (1..SETTINGS.len()).for_each(|own| println!("  {:16} {:6.2}×", SETTINGS[own][0], mean(own)));
    Ok(mean(3) < mean(1) && mean(4) <= MAX_SAMPLED_OVERHEAD)
}

impl Workload {
    /// By setting.
    fn measure(&self) -> anyhow::Result<Vec<f64>> {
        let scratch = tempfile::tempdir()?;
        let folder = scratch.path();
        self.build(folder)?;
        std::fs::write(folder.join(INPUT), compressors::text().repeat(2))?;
        println!("{}", self.name);
        let (mut times, mut expected, mut sanitizer_s) = (Vec::new(), None, BTreeSet::new());
        for [title, executable, options] in SETTINGS {
            let (mut best, mut races) = (f64::MAX, BTreeSet::<Race>::new());
            for _ in 0..REPEATS {
                best = best.min(self.time(folder, executable, options)?);
                let output = std::fs::read(folder.join("stdout"))?;
                ensure!(
                    *expected.get_or_insert(output.clone()) == output,
                    "{title} changes the output"
                );
                races.extend(races_in(&String::from_utf8_lossy(&std::fs::read(
                    folder.join("stderr"),
                )?))?);
            }
            times.push(best);
            println!("  {title:16} {:6.2}× {best:6.3} s, {} races", best / times[0], races.len());
            if executable == "sanitized" {
                sanitizer_s = races;
                continue;
            }
            ensure!(races.is_empty() || !self.is_race_free, "false alarms: {races:?}");
            races.difference(&sanitizer_s).for_each(|race| println!("    only here: {race:?}"));
        }
        Ok(times.iter().map(|time| time / times[0]).collect())
    }

    fn build(&self, folder: &Path) -> anyhow::Result<()> {
        let mut inputs = Build::new(vec![(self.input)()?]);
        inputs.compiler_flags = vec!["-O1".to_owned()];
        ifrit::build(&inputs, &[], &folder.join("watched"))?;
        let plain = executable::link_alone(&inputs)?;
        let sanitized = executable::rewrite(&plain, |editor| {
            editor
                .module
                .functions()
                .for_each(|own| editor.add_attribute(own, "sanitize_thread", 0));
            editor.run_passes(c"tsan-module,function(tsan)");
        })?;
        for (name, bitcode, flag) in
            [("native", plain, "-no-pie"), ("sanitized", sanitized, "-fsanitize=thread")]
        {
            std::fs::write(folder.join("program.bc"), bitcode)?;
            let clang = Process::clang(folder)?.line("-w -fno-pie -no-pie -pthread program.bc -o");
            clang.args([name, flag]).args(ifrit::FLAGS).succeed()?;
        }
        Ok(())
    }

    /// In seconds.
    fn time(&self, folder: &Path, executable: &str, options: &str) -> anyhow::Result<f64> {
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
        let mut command = Command::new(folder.join(executable));
        command.args(self.arguments.replace("PORT", &port.to_string()).split_whitespace());
        command.current_dir(folder).env("IFRIT_OPTIONS", options).env("TSAN_OPTIONS", "exitcode=0");
        let [stdout, stderr] =
            ["stdout", "stderr"].map(|name| std::fs::File::create(folder.join(name)));
        command.env_remove("DEBUGINFOD_URLS").stdin(Stdio::null()).stdout(stdout?).stderr(stderr?);

        let mut child = command.spawn()?;
        let served = self.arguments.contains("PORT").then(|| (run_clients(port), child.kill()));
        let ResUse { status, rusage } = child.wait4()?;
        match served {
            Some((talked, killed)) => killed.map_err(anyhow::Error::from).and(talked)?,
            None => ensure!(status.success(), "{executable} fails"),
        }
        Ok((rusage.utime + rusage.stime).as_secs_f64())
    }
}

fn run_clients(port: u16) -> anyhow::Result<()> {
    std::thread::scope(|scope| {
        let clients: Vec<_> = (0..CLIENTS).map(|_| scope.spawn(|| talk(port))).collect();
        clients.into_iter().try_for_each(|client| client.join().ok().context("a client panicked")?)
    })
}

fn talk(port: u16) -> anyhow::Result<()> {
    let attempt = |_| {
        std::thread::sleep(Duration::from_millis(50));
        TcpStream::connect((Ipv4Addr::LOCALHOST, port)).ok()
    };
    let mut stream = (0..400).find_map(attempt).context("the server does not listen")?;
    stream.set_read_timeout(Some(Duration::from_secs(60)))?;
    let mut replies = BufReader::new(stream.try_clone()?).lines();
    let requests = |key| format!("set key{key} 0 0 1\r\n5\r\nincr key{key} 1\r\nget key{key}\r\n");
    let batch = (0..REQUESTS).map(requests).collect::<String>() + "stats\r\n";
    for _ in 0..ROUNDS {
        stream.write_all(batch.as_bytes())?;
        let mut ends = 0;
        while ends <= REQUESTS {
            ends += usize::from(replies.next().context("the server hangs up")?? == "END");
        }
    }
    Ok(())
}

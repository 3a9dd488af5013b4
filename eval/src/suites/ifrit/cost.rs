//! IFRit's overhead and findings, beside ThreadSanitizer's.
//!
//! All builds of a workload are made of the same bitcode, by the same code generator. The time is
//! the processor's, so that other work on the machine does not count.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::path::Path;

use anyhow::{Context, ensure};
use forebode_frontend::{Build, executable};
use forebode_native::ifrit;

use super::log::{Race, races_in};
use crate::harness::cost::Cost;
use crate::harness::process::{Finished, Process};
use crate::harness::sources;
use crate::harness::targets::{Targets, geometric_mean};
use crate::programs::build::{self, Toolchain};
use crate::programs::{compressors, memcached};

const REPEATS: usize = 3;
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
    /// A kernel is made this many times as long, so that a native run can be timed.
    scale: u32,
    arguments: &'static str,
}

const WORKLOADS: [Workload; 7] = [
    Workload { name: "text", scale: 8, arguments: "" },
    Workload { name: "stencil", scale: 30, arguments: "" },
    Workload { name: "trees", scale: 6, arguments: "" },
    Workload { name: "queue", scale: 2, arguments: "" },
    Workload { name: "pbzip2", scale: 1, arguments: "-b1 -p2 -c input.txt" },
    Workload { name: "xz", scale: 1, arguments: "-1 -T2 --block-size=200000 -c input.txt" },
    Workload { name: "memcached", scale: 1, arguments: memcached::OPTIONS },
];

pub fn run(filters: &[String]) -> anyhow::Result<bool> {
    let is_chosen =
        |own: &&Workload| filters.is_empty() || filters.iter().any(|part| own.name.contains(part));
    let mut overheads = Vec::new();
    for workload in WORKLOADS.iter().filter(is_chosen) {
        overheads.push(workload.measure().with_context(|| workload.name)?);
    }
    ensure!(!overheads.is_empty(), "no workload is selected");
    let [_, sanitizer, uncapped, default, sampled] = std::array::from_fn(|setting| {
        geometric_mean(&overheads.iter().map(|own| own[setting]).collect::<Vec<_>>())
    });
    println!("geometric means: ThreadSanitizer {sanitizer:.2}×, uncapped {uncapped:.2}×");
    let mut targets = Targets::default();
    targets.at_most("by default", default, sanitizer);
    targets.at_most("sampled at 1%", sampled, 1.5);
    Ok(targets.are_met())
}

impl Workload {
    /// By setting.
    fn measure(&self) -> anyhow::Result<Vec<f64>> {
        let scratch = tempfile::tempdir()?;
        let folder = scratch.path();
        self.build(folder)?;
        std::fs::write(folder.join(INPUT), compressors::text().repeat(4))?;
        println!("{}", self.name);
        let (mut times, mut expected, mut sanitizer_s) = (Vec::new(), None, BTreeSet::new());
        for [title, executable, options] in SETTINGS {
            let (mut best, mut races) = (f64::MAX, BTreeSet::<Race>::new());
            for _ in 0..REPEATS {
                let (cost, run) = self.time(folder, executable, options)?;
                best = best.min(cost.cpu);
                races.extend(races_in(&run.stderr)?);
                let is_same = *expected.get_or_insert(run.stdout.clone()) == run.stdout;
                ensure!(is_same, "{title} changes the output");
            }
            times.push(best);
            println!("  {title:16} {:6.2}× {best:5.2} s, {} races", best / times[0], races.len());
            if executable == "sanitized" {
                sanitizer_s = races;
                continue;
            }
            ensure!(races.is_empty() || self.name == "memcached", "false alarms: {races:?}");
            races.difference(&sanitizer_s).for_each(|race| println!("    only here: {race:?}"));
        }
        Ok(times.iter().map(|time| time / times[0]).collect())
    }

    fn build(&self, folder: &Path) -> anyhow::Result<()> {
        let mut inputs = Build::new(vec![match self.name {
            "pbzip2" => build::pbzip2(Toolchain::Forebode)?,
            "xz" => build::xz(Toolchain::Forebode)?,
            "memcached" => build::memcached(Toolchain::Forebode)?,
            kernel => sources::own("workloads").join(kernel).with_extension("c"),
        }]);
        inputs.compiler_flags = vec!["-O1".to_owned(), format!("-DSCALE={}", self.scale)];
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

    fn time(
        &self,
        folder: &Path,
        executable: &str,
        options: &str,
    ) -> anyhow::Result<(Cost, Finished)> {
        let settings = format!("env TSAN_OPTIONS=exitcode=0 IFRIT_OPTIONS={options}");
        let meter = Cost::meter(folder).line(&settings).arg(folder.join(executable));
        let meter = meter.line(self.arguments);
        if self.name != "memcached" {
            return Cost::of(&meter, folder, &[0]);
        }
        let run = memcached::live::serve_with(meter, &[(); CLIENTS], |(), port| talk(port))?;
        Ok((Cost::read(folder)?, run))
    }
}

/// Many requests in each write, or the system's time would hide all overhead.
fn talk(port: u16) -> anyhow::Result<()> {
    let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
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

//! What one command costs, its children included.

use std::path::Path;

use anyhow::{Context, ensure};

use crate::harness::process::{Finished, Process};

const FILE: &str = "cost.txt";

#[derive(Clone, Copy, Debug)]
pub struct Cost {
    /// In seconds.
    pub wall: f64,
    pub cpu: f64,
    /// The peak of the largest process.
    pub megabytes: f64,
}

impl Cost {
    /// Takes the command to measure as its further arguments.
    pub fn meter(folder: &Path) -> Process {
        Process::new(folder, "time").args(["--quiet", "--format=%e %U %S %M", "--output", FILE])
    }

    /// Of the last meter that ran in this folder.
    pub fn read(folder: &Path) -> anyhow::Result<Cost> {
        let text = std::fs::read_to_string(folder.join(FILE))?;
        let numbers: Vec<f64> = text.split_whitespace().flat_map(str::parse).collect();
        let [wall, user, system, kilobytes] =
            numbers.try_into().ok().with_context(|| format!("`time` says {text:?}"))?;
        Ok(Cost { wall, cpu: user + system, megabytes: kilobytes / 1000.0 })
    }

    /// A run that stops early must not pass for a fast one, so its status must be `expected`.
    pub fn of(
        meter: &Process,
        folder: &Path,
        expected: &[i32],
    ) -> anyhow::Result<(Cost, Finished)> {
        let run = meter.finish()?;
        let is_expected = run.status.is_some_and(|status| expected.contains(&status));
        ensure!(is_expected, "a measured run ended with {:?}: {}", run.status, run.stderr);
        Ok((Cost::read(folder)?, run))
    }

    /// Other load only ever adds time, so the cheapest run is nearest the truth.
    pub fn least<T>(
        runs: usize,
        mut measure: impl FnMut() -> anyhow::Result<(Cost, T)>,
    ) -> anyhow::Result<(Cost, T)> {
        let all = (0..runs).map(|_| measure()).collect::<anyhow::Result<Vec<_>>>()?;
        all.into_iter().min_by(|a, b| a.0.wall.total_cmp(&b.0.wall)).context("there are no runs")
    }
}

impl std::fmt::Display for Cost {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.pad(&format!("{:.2} s, {:.0} MB", self.cpu, self.megabytes))
    }
}

/// The seconds that this process has used.
pub fn own_cpu() -> anyhow::Result<f64> {
    user_and_system_seconds(14)
}

/// The seconds that the children which it has waited for have used.
pub fn cpu_of_children() -> anyhow::Result<f64> {
    user_and_system_seconds(16)
}

/// Two fields of proc_pid_stat(5), which count hundredths of a second. The third follows the name.
fn user_and_system_seconds(first_field: usize) -> anyhow::Result<f64> {
    let stat = std::fs::read_to_string("/proc/self/stat")?;
    let after_name = stat.rsplit(')').next().unwrap_or_default();
    let fields = after_name.split_whitespace().skip(first_field - 3).take(2);
    Ok(fields.map(str::parse::<f64>).sum::<Result<f64, _>>()? / 100.0)
}

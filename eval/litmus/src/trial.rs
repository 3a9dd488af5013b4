//! Runs forebode on a test as a user would, and compares what it prints with the axioms.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};
use rayon::prelude::*;
use serde_json::Value;

use crate::{Model, Test};

/// The two programs that a trial runs.
pub struct Checker {
    /// The executable under test.
    pub forebode: PathBuf,
    /// Compiles each test once, for all models.
    pub clang: PathBuf,
}

/// What has come of one test.
pub struct Trial {
    /// For each of [`Model::ALL`], whether it allows an outcome that `sc` does not.
    pub is_weak: [bool; 4],
    /// `None` if the test has plain accesses, which `robust` is not about.
    pub is_robust: Option<bool>,
    /// The test and how forebode differs on it, if it does.
    pub disagreement: Option<String>,
}

impl Checker {
    /// In parallel, with a trial for each test in order. A disagreement is a result, and no error.
    pub fn try_all(&self, tests: &[Test]) -> anyhow::Result<Vec<Trial>> {
        tests.par_iter().map(|test| self.try_one(test).with_context(|| test.source())).collect()
    }

    fn try_one(&self, test: &Test) -> anyhow::Result<Trial> {
        let (scratch, allowed) = (tempfile::tempdir()?, test.allowed());
        let folder = scratch.path();
        std::fs::write(folder.join("test.c"), test.source())?;
        let mut clang = Command::new(&self.clang);
        let compiled =
            clang.args(["-c", "-g", "-emit-llvm", "test.c"]).current_dir(folder).status()?;
        ensure!(compiled.success(), "the test does not compile");

        let mut differences = String::new();
        for (model, expected) in Model::ALL.map(Model::name).into_iter().zip(&allowed.outcomes) {
            let report = self.report(folder, &["explore", "--memory-model", model])?;
            let outcomes = report["outcomes"].as_array().into_iter().flatten();
            let found: BTreeSet<String> =
                outcomes.filter_map(|own| Some(own["stdout"].as_str()?.to_owned())).collect();
            if found != *expected || report["exhaustive"] != true {
                let (missing, extra) = (expected - &found, &found - expected);
                differences += &format!(
                    "{model}: misses {missing:?}, invents {extra:?}; {}\n",
                    report["problems"]
                );
            }
        }
        let is_robust = test.is_all_atomic().then_some(allowed.is_robust);
        if let Some(is_robust) = is_robust {
            let report = self.report(folder, &["robust"])?;
            let violations =
                report["violations"].as_array().context("there is no list of violations")?;
            if violations.is_empty() != is_robust {
                differences += &format!("robust: finds {} violations\n", violations.len());
            }
        }
        Ok(Trial {
            is_weak: allowed
                .outcomes
                .each_ref()
                .map(|own| *own != allowed.outcomes[Model::Sc as usize]),
            is_robust,
            disagreement: (!differences.is_empty()).then(|| test.source() + &differences),
        })
    }

    fn report(&self, folder: &Path, words: &[&str]) -> anyhow::Result<Value> {
        let mut command = Command::new(std::path::absolute(&self.forebode)?);
        command.args(words).args(["test.bc", "--format=json", "--jobs=1"]);
        let output = command.current_dir(folder).stdin(Stdio::null()).output()?;
        serde_json::from_slice(&output.stdout)
            .with_context(|| format!("no report: {}", String::from_utf8_lossy(&output.stderr)))
    }
}

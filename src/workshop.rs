//! Builds and checks patched versions of a program, and leaves its files as they are.
//!
//! The patched files go into a temporary folder, and clang is told to read them in place of the
//! originals. So paths, includes and the program's own view of its working directory stay the same.
//! Rustc cannot be told that, so it gets a copy of all its files, and the names that they had.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Context;
use forebode_classifier::{Report, Settings, Subject};
use forebode_posix_model::World;
use forebode_repair::{Sources, Workshop};
use serde_json::json;

use crate::analysis::Classification;
use crate::inputs::Inputs;

pub struct Overlay<'a> {
    pub inputs: &'a Inputs,
    pub classification: &'a Classification,
    pub world: &'a World,
    /// An empty folder, for patched files and for the evidence of their checks.
    pub scratch: &'a Path,
}

impl Overlay<'_> {
    /// The inputs, with the flags that make the compilers see the patched files.
    fn patched_inputs(&self, sources: &Sources) -> anyhow::Result<Inputs> {
        let mut files = Vec::new();
        for (number, (path, text)) in sources.edited().enumerate() {
            let copy = self.scratch.join(format!("patched-{number}"));
            std::fs::write(&copy, text).context("cannot write a patched file")?;
            files.push(json!({"type": "file", "name": path.to_string_lossy(), "external-contents": copy.to_string_lossy()}));
        }
        let overlay = self.scratch.join("overlay.json");
        let map = json!({"version": 0, "use-external-names": false, "roots": files});
        std::fs::write(&overlay, map.to_string()).context("cannot write a patched file")?;
        let mut inputs = self.inputs.clone();
        inputs.sources.add_compiler_flag(format!("-ivfsoverlay{}", overlay.display()));
        self.copy_rust(sources, &mut inputs).context("cannot write a patched file")?;
        Ok(inputs)
    }

    fn copy_rust(&self, sources: &Sources, inputs: &mut Inputs) -> std::io::Result<()> {
        let tree = self.scratch.join("rust");
        for (name, text) in sources.rust_files() {
            let copy = tree.join(name);
            std::fs::create_dir_all(copy.parent().unwrap_or(&tree))?;
            std::fs::write(copy, text)?;
        }
        for input in &mut inputs.sources.files {
            if let Some(name) = sources.name_of(input).filter(|name| name.ends_with(".rs")) {
                *input = tree.join(name);
            }
        }
        inputs.sources.add_compiler_flag(format!("--remap-path-prefix={}/=", tree.display()));
        Ok(())
    }
}

impl Workshop for Overlay<'_> {
    fn build(&self, sources: &Sources) -> Result<Subject, String> {
        self.patched_inputs(sources).and_then(|inputs| inputs.load(self.world)).map_err(|error| {
            let text = format!("{error:#}");
            let first = text.lines().find_map(|line| line.split_once("error: "));
            first.map_or(text.clone(), |(_, message)| message.to_owned())
        })
    }

    fn check(
        &self,
        sources: &Sources,
        subject: &Subject,
        settings: &Settings,
    ) -> Result<Report, String> {
        let inputs = self.patched_inputs(sources).map_err(|error| format!("{error:#}"))?;
        let out = self.scratch.join("evidence");
        let check = |subject: &Subject, settings: &Settings| {
            forebode_classifier::check(subject, self.world.clone(), settings, &out, &|_, _| {})
        };
        let report = check(subject, settings);
        let report = report.and_then(|own| {
            crate::optimised::add_verdicts(own, (&inputs, subject), settings, check)
        });
        report.map_err(|error| format!("it cannot be checked: {error}"))
    }

    fn open_findings(&self, report: &Report) -> BTreeSet<String> {
        self.classification.open_findings(report)
    }
}

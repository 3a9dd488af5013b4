//! The labelled programs, loaded once and then analysed in many ways.

use std::path::Path;

use anyhow::{Context, bail};
use forebode_classifier::{Report, Settings, Subject};
use forebode_frontend::Build;
use forebode_labels::Labelled;
use forebode_posix_model::{Client, Files, World};
use rayon::prelude::*;

use crate::harness::loading::load;
use crate::suites::labelled::programs_in;

/// These test the search, and not the classification that the paper's methods are compared on.
const LEFT_OUT: [&str; 2] = ["long/", "raceless/"];

pub struct Program {
    /// Its path from the folder of all programs.
    pub name: String,
    pub labelled: Labelled,
    subject: Subject,
}

impl Program {
    /// Those whose labels are for sequential consistency, which the baselines assume.
    pub fn all_in(folder: &Path) -> anyhow::Result<Vec<Program>> {
        let load = |name: String| Program::load(&folder.join(&name), &name).context(name);
        let mut names = programs_in(folder)?;
        names.retain(|name| !LEFT_OUT.iter().any(|folder| name.starts_with(folder)));
        names.into_par_iter().map(load).filter_map(Result::transpose).collect()
    }

    fn load(path: &Path, name: &str) -> anyhow::Result<Option<Program>> {
        let labelled = Labelled::read(path)?;
        let flags = labelled.words("flags")?;
        if flags.iter().any(|flag| flag == "--memory-model") {
            return Ok(None);
        }
        let mut build = Build::new(vec![path.to_owned()]);
        for flag in flags.chunks(2) {
            match flag {
                [name, function] if name == "--invariant" => {
                    build.invariants.push(function.clone())
                }
                _ => bail!("of all flags, only --invariant can be used here"),
            }
        }
        let loaded = load(&build)?;
        let subject = Subject::new(loaded.program, loaded.bitcode);
        Ok(Some(Program { name: name.to_owned(), labelled, subject }))
    }

    pub fn folder(&self) -> &str {
        self.name.split_once('/').map_or(".", |(folder, _)| folder)
    }

    pub fn check(&self, settings: &Settings) -> anyhow::Result<Report> {
        let (labelled, scratch) = (&self.labelled, tempfile::tempdir()?);
        let arguments = std::iter::once(labelled.file.clone()).chain(labelled.words("args")?);
        let mut world = World::new(arguments.map(String::into_bytes).collect());
        let out = scratch.path().join("out");
        world.files = Files::host(scratch.path(), &[], std::slice::from_ref(&out))?;
        world.stdin = labelled.stdin().unwrap_or_default().into_bytes();
        for (port, script) in labelled.clients() {
            world.clients.push(Client::new(port, &self.name, script.as_bytes())?);
        }
        let report = forebode_classifier::check(&self.subject, world, settings, &out, &|_, _| {});
        report.with_context(|| self.name.clone())
    }
}

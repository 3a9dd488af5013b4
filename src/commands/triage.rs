//! `forebode triage`

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use forebode_triage::logs::{Executable, Log, is_linked};

use crate::analysis::Classification;
use crate::inputs::Inputs;

#[derive(clap::Args)]
pub struct Triage {
    /// A log of ThreadSanitizer, Helgrind, DRD, Miri or IFRit; `-` for stdin; or a pair: a.c:3,b.c:7
    #[arg(long, value_name = "LOG", required = true)]
    report: Vec<PathBuf>,
    /// The executable that wrote a log which has only addresses; it may also be among the INPUTS
    #[arg(long, value_name = "FILE")]
    executable: Option<PathBuf>,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    classification: Classification,
}

impl Triage {
    pub fn run(mut self) -> anyhow::Result<u8> {
        let mut log = Log::default();
        for path in &self.report {
            let (name, bytes) = read(path)?;
            log.add(&name, &bytes)?;
        }
        if let Some(executable) = self.take_executable()? {
            executable.symbolise(&mut log)?;
            ensure!(
                !log.is_unsymbolised(),
                "the log has only addresses, and the executable has no symbols for them; give the \
                 one that wrote the log, before it was stripped"
            );
        }
        ensure!(
            !log.is_unsymbolised(),
            "the log is not symbolised: it has only addresses; give the executable that wrote it \
             with --executable"
        );
        let world = self.inputs.world(&self.classification.out)?;
        let detection = &self.classification.detection;
        let Some(subject) = detection.limits.begin(|| self.inputs.load(&world))? else {
            return detection.conclude_unstarted();
        };
        self.classification.run(&subject, |settings, out, progress| {
            let world = self.inputs.add_piped_stdin(world, &subject, settings);
            let report = forebode_classifier::triage(
                &subject,
                world.clone(),
                &log,
                settings,
                out,
                progress,
            )?;
            crate::optimised::add_verdicts(
                report,
                (&self.inputs, &subject),
                settings,
                |subject, settings| {
                    forebode_classifier::check(subject, world, settings, out, progress)
                },
            )
        })
    }

    /// One that stands beside the program's sources is there only for its symbols.
    fn take_executable(&mut self) -> anyhow::Result<Option<Executable>> {
        let files = &mut self.inputs.sources.files;
        let mut path = self.executable.clone();
        if let Some(index) = files.iter().position(|file| is_program(file)) {
            let is_beside_sources = files.iter().any(|file| !is_linked(file));
            let own = if is_beside_sources { files.remove(index) } else { files[index].clone() };
            path.get_or_insert(own);
        }
        Ok(path.as_deref().map(Executable::open).transpose()?)
    }
}

/// The name of a log, and its contents.
fn read(path: &Path) -> anyhow::Result<(String, Vec<u8>)> {
    let name = path.display().to_string();
    if name == "-" {
        crate::stdin::reserve();
        let mut bytes = Vec::new();
        std::io::stdin().read_to_end(&mut bytes).context("cannot read the log from stdin")?;
        return Ok(("stdin".to_owned(), bytes));
    }
    let ends_in_line = name.contains(':') && name.ends_with(|last: char| last.is_ascii_digit());
    if ends_in_line && name.contains([',', ' ']) && !path.exists() {
        return Ok(("--report".to_owned(), name.into_bytes()));
    }
    let bytes = std::fs::read(path).with_context(|| format!("cannot read `{name}`"))?;
    Ok((name, bytes))
}

/// A shared library has the same header as most executables.
fn is_program(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    is_linked(path) && !name.split('.').skip(1).any(|part| part == "so")
}

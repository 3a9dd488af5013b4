//! Loads a program in a child process, because LLVM's reader can crash on a damaged file.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;

use anyhow::{Context, bail};
use forebode_classifier::Subject;
use forebode_classifier::evidence::Trace;
use forebode_engine::Program;
use forebode_frontend::{Build, Loaded};

use crate::stopping;

pub const SUBCOMMAND: &str = "internal-load";

/// The child's exit status if its output is a message, not a program.
const REFUSED: u8 = 10;

pub fn load(build: &Build) -> anyhow::Result<(Program, Vec<u8>)> {
    let _bar = crate::messages::spinner("loading");
    let child = std::env::current_exe().and_then(|executable| {
        let mut command = Command::new(executable);
        command
            .arg(SUBCOMMAND)
            .args(build.compiler_flags.iter().map(|flag| format!("--cflag={flag}")));
        command.args(build.invariants.iter().map(|name| format!("--invariant={name}")));
        command.args(build.library_path.iter().flat_map(|own| ["-L".as_ref(), own.as_os_str()]));
        command.arg(format!("--requests={}", serde_json::to_string(&build.requests)?));
        command.args(build.optimises_bitcode.then_some("--optimise-bitcode"));
        command.args(build.is_for_debugger.then_some("--for-debugger"));
        stopping::output_of(command.arg("--").args(&build.inputs))
    });
    let child = child.context("cannot start the loader")?.context("loading was stopped")?;
    if child.status.code() == Some(REFUSED.into()) {
        bail!("{}", String::from_utf8_lossy(&child.stdout));
    }
    let loaded = child.status.success().then(|| forebode_frontend::unpack(&child.stdout));
    let Some(Loaded { program, bitcode, .. }) = loaded.flatten() else {
        tracing::info!(stderr = %String::from_utf8_lossy(&child.stderr), "the loader failed");
        let names: Vec<String> =
            build.inputs.iter().map(|path| format!("`{}`", path.display())).collect();
        bail!("LLVM cannot read {}, which may be damaged ({})", names.join(" or "), child.status);
    };
    tracing::info!(functions = program.functions.len(), operations = program.code.len(), "loaded");
    Ok((program, bitcode))
}

/// Stands for the program in a report that is about none.
pub fn nothing() -> Subject {
    Subject::new(Program::default(), Vec::new())
}

/// The program that was saved with a trace. Each is loaded once, however many traces are asked about.
pub fn programs_of_traces() -> impl Fn(&Path) -> anyhow::Result<Rc<Subject>> {
    let known = RefCell::new(BTreeMap::<PathBuf, Rc<Subject>>::new());
    move |path| {
        let bitcode = Trace::read(path)?.find_bitcode(path)?;
        if !known.borrow().contains_key(&bitcode) {
            let (program, _) = load(&Build::new(vec![bitcode.clone()]))?;
            known.borrow_mut().insert(bitcode.clone(), Subject::saved(program, &bitcode)?.into());
        }
        Ok(known.borrow()[&bitcode].clone())
    }
}

/// A trace, and the program that was saved with it.
pub fn load_trace(path: &Path, max_steps: u64) -> anyhow::Result<(Trace, Subject)> {
    let trace = Trace::read(path)?.allowing(max_steps);
    trace.check_length()?;
    let bitcode = trace.find_bitcode(path)?;
    let (program, _) = load(&Build::new(vec![bitcode.clone()]))?;
    Ok((trace, Subject::saved(program, &bitcode)?))
}

#[derive(clap::Args)]
pub struct Child {
    #[arg(long)]
    cflag: Vec<String>,
    #[arg(long)]
    invariant: Vec<String>,
    #[arg(short = 'L', allow_hyphen_values = true)]
    library_path: Vec<PathBuf>,
    /// As JSON.
    #[arg(long)]
    requests: String,
    #[arg(long)]
    for_debugger: bool,
    #[arg(long)]
    optimise_bitcode: bool,
    paths: Vec<PathBuf>,
}

impl Child {
    pub fn run(self) -> anyhow::Result<u8> {
        let mut build = Build::new(self.paths);
        build.library_path = self.library_path;
        build.requests = serde_json::from_str(&self.requests)?;
        (build.compiler_flags, build.invariants) = (self.cflag, self.invariant);
        (build.is_for_debugger, build.optimises_bitcode) =
            (self.for_debugger, self.optimise_bitcode);
        let (answer, status) = match forebode_frontend::load_packed(&build, &forebode::library()) {
            Ok(packed) => (packed, 0),
            Err(error) => (error.to_string().into_bytes(), REFUSED),
        };
        std::io::stdout().write_all(&answer)?;
        Ok(status)
    }
}

//! Instruments linked bitcode, and makes a native executable of it.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use inkwell::context::Context;

use crate::compiler::{Compiler, Dialect, Unit};
use crate::input::Inputs;
use crate::library::unpack;
use crate::llvm::{self, Editor};
pub use crate::lower::{checks, constant_offset, is_promotable};
use crate::tools::cannot_start;
use crate::{Build, Error, cache, link, modules};

const RUNTIME_FLAGS: [&str; 6] = ["-O2", "-g0", "-std=gnu2x", "-D_GNU_SOURCE", "-Wall", "-Wextra"];

/// The inputs as one module, with none of the guest library: it is to use the real ones.
pub fn link_alone(build: &Build) -> Result<Vec<u8>, Error> {
    let (inputs, context) = (Inputs::read(build)?, Context::create());
    llvm::keep_errors_recoverable(&context);
    let module = link::link_inputs(&context, &inputs)?;
    let main = module.get_function("main").filter(|main| main.count_basic_blocks() > 0);
    main.map(|_| modules::bitcode_of(&module)).ok_or(Error::NoMain)
}

/// Lets `pass` change a module. LLVM's reader can crash on a damaged file, so the bitcode must be
/// what [`crate::load`] or [`link_alone`] has made.
pub fn rewrite(bitcode: &[u8], pass: impl FnOnce(&Editor<'_>)) -> Result<Vec<u8>, Error> {
    let context = Context::create();
    llvm::keep_errors_recoverable(&context);
    let unit = Unit { path: PathBuf::from("program.bc"), contents: bitcode.to_vec() };
    let module = modules::parse(&context, &unit)?;
    if module.get_global(forebode_translate::names::ROUTINES).is_some() {
        let what = "building a native program from machine code that has no bitcode";
        return Err(Error::Unsupported(what.to_owned()));
    }
    pass(&Editor::new(&module));
    module.verify().map_err(|cause| {
        Error::Unsupported(format!("instrumenting this program ({})", cause.to_string().trim()))
    })?;
    Ok(modules::bitcode_of(&module))
}

/// An instrumented program, and what it needs in order to run.
pub struct Executable<'a> {
    pub bitcode: &'a [u8],
    /// Names and texts in C. The first includes the others.
    pub runtime: &'a [(&'a str, &'a str)],
    /// For clang, as it generates code and links.
    pub flags: &'a [String],
}

impl Executable<'_> {
    /// The file appears whole or not at all.
    pub fn link(&self, path: &Path) -> Result<(), Error> {
        self.link_until(path, &AtomicBool::default())
    }

    /// The same, but it soon fails once `stop` is set.
    pub fn link_until(&self, path: &Path, stop: &AtomicBool) -> Result<(), Error> {
        let compiler = Compiler::find()?;
        let unwritable = |cause| Error::Unwritable { path: path.to_owned(), cause };
        let folder = path.parent().filter(|parent| *parent != Path::new(""));
        let scratch = tempfile::tempdir_in(folder.unwrap_or(Path::new("."))).map_err(unwritable)?;
        let [program, runtime, linked, log] =
            ["program.bc", "runtime.bc", "linked", "log"].map(|name| scratch.path().join(name));
        std::fs::write(&program, self.bitcode).map_err(unwritable)?;
        std::fs::write(&runtime, self.compile_runtime(&compiler)?).map_err(unwritable)?;

        // Code that is not position-independent can be linked only so, and all other code too.
        let mut command = compiler.command(Dialect::C);
        command.args(["-w", "-fno-pie", "-no-pie", "-pthread", "-o"]).arg(&linked);
        command.args([program, runtime]).args(self.flags);
        tracing::debug!(?command, "linking");
        command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(File::create(&log).map_err(unwritable)?);
        let ended =
            status_until(&mut command, stop).map_err(|cause| cannot_start(&command, cause))?;
        if !ended.is_some_and(|status| status.success()) {
            let complaint = std::fs::read(log).map_err(unwritable)?;
            let cause = match ended {
                Some(_) => String::from_utf8_lossy(&complaint).trim_end().to_owned(),
                None => "it was stopped".to_owned(),
            };
            return Err(Error::Link { path: path.to_owned(), cause });
        }
        std::fs::rename(linked, path).map_err(unwritable)
    }

    fn compile_runtime(&self, compiler: &Compiler) -> Result<Vec<u8>, Error> {
        let (name, _) = self.runtime[0];
        cache::Entry::new(name, compiler, (RUNTIME_FLAGS, self.runtime))
            .read_or(|| compiler.compile(&unpack(self.runtime)?.path().join(name), &RUNTIME_FLAGS))
    }
}

/// `None` if `stop` is set first, which ends the command.
fn status_until(command: &mut Command, stop: &AtomicBool) -> std::io::Result<Option<ExitStatus>> {
    let mut child = command.spawn()?;
    while !stop.load(Ordering::Relaxed) {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status));
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    child.kill().and_then(|()| child.wait()).map(|_| None)
}

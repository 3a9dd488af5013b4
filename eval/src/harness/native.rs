//! Tests whose right answer is what they do natively.
//!
//! A test is compiled once, to bitcode. The native executable is linked from that bitcode with no
//! further optimisation, so both runs are of the same program.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::cache;
use super::failure::{Cause, Failure};
use super::outcome::Outcome;
use super::process::Process;
use super::suite::Prepared;

const BITCODE: &str = "test.bc";
/// Generous, because many tests sleep.
const NATIVE_LIMIT: Duration = Duration::from_secs(120);

/// How to build a test and run it natively.
#[derive(Debug)]
pub struct Recipe<'a> {
    pub source: PathBuf,
    pub compiler_flags: Vec<String>,
    pub linker_flags: &'a str,
    pub cpu_seconds: u32,
}

/// Why a test that imports this symbol is not usable.
pub type Rule = fn(&str) -> Option<&'static str>;

/// A test that exits with 0 natively.
pub struct Passing {
    bitcode: PathBuf,
    stdout: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
pub struct Bitcode {
    pub path: PathBuf,
    pub imports: Vec<String>,
}

/// `None` if it does not compile. `name` is its place in the cache.
pub fn compile(name: &str, source: &Path, flags: &[String]) -> anyhow::Result<Option<Bitcode>> {
    let recipe = format!("{} {}", source.display(), flags.join(" "));
    let (_, bitcode) = cache::entry(&format!("bitcode/{name}"), &recipe, |folder| {
        let clang = Process::clang(folder)?.line("-c -emit-llvm -w -o").arg(BITCODE);
        let compiled = clang.args(flags).arg(source).finish()?;
        if !compiled.is_success() {
            std::fs::write(folder.join("errors.txt"), compiled.stderr)?;
            return Ok(None);
        }
        let symbols = Process::new(folder, lister()?).line("-u -j").arg(BITCODE).text()?;
        let imports = symbols.lines().map(str::to_owned).collect();
        Ok(Some(Bitcode { path: folder.join(BITCODE), imports }))
    })?;
    Ok(bitcode)
}

/// The `llvm-nm` that can read the compiler's bitcode.
fn lister() -> anyhow::Result<PathBuf> {
    Ok(forebode_frontend::Compiler::find()?.path().canonicalize()?.with_file_name("llvm-nm"))
}

impl Recipe<'_> {
    /// A test that breaks the `rule` is never run.
    pub fn prepare(&self, name: &str, rule: Rule) -> Prepared<Passing> {
        let left_out = |reason: &str| Ok(Err(Outcome::LeftOut(reason.to_owned())));
        let Some(bitcode) = compile(name, &self.source, &self.compiler_flags)? else {
            return left_out("does not compile");
        };
        if let Some(reason) = bitcode.imports.iter().find_map(|symbol| rule(symbol)) {
            return left_out(reason);
        }
        let (_, stdout) = cache::entry(&format!("native/{name}"), &format!("{self:?}"), |_| {
            self.run_natively(&bitcode.path)
        })?;
        match stdout {
            Ok(stdout) => Ok(Ok(Passing { bitcode: bitcode.path, stdout })),
            Err(reason) => left_out(&reason),
        }
    }

    fn run_natively(&self, bitcode: &Path) -> anyhow::Result<Result<Vec<u8>, String>> {
        let scratch = tempfile::tempdir()?;
        let linker = Process::clang(scratch.path())?.arg(bitcode).line("-o test");
        if !linker.line(self.linker_flags).finish()?.is_success() {
            return Ok(Err("does not link".to_owned()));
        }
        run_test(scratch.path(), self.cpu_seconds)
    }
}

/// What the executable `test` in `folder` prints, or why it is not usable.
pub fn run_test(folder: &Path, cpu_seconds: u32) -> anyhow::Result<Result<Vec<u8>, String>> {
    const KILLED: i32 = 128 + 9;
    // A limit on CPU time does not depend on how busy the machine is.
    let limits = format!("--core=0 --cpu={cpu_seconds} ./test");
    let test = Process::new(folder, "prlimit").line(&limits);
    let run = test.within(NATIVE_LIMIT).finish()?;
    Ok(match run.status {
        Some(0) => Ok(run.stdout),
        None | Some(KILLED) => Err("runs too long natively".to_owned()),
        Some(_) => Err("fails natively".to_owned()),
    })
}

impl Passing {
    /// Passes if `forebode run` exits with 0.
    pub fn judge_status(&self, limit: Duration) -> anyhow::Result<Outcome> {
        Ok(self.interpret(limit)?.map(drop).into())
    }

    /// Passes if it also prints what the native run printed.
    pub fn judge_output(&self, limit: Duration) -> anyhow::Result<Outcome> {
        Ok(self.interpret(limit)?.and_then(|stdout| compare(&stdout, &self.stdout)).into())
    }

    fn interpret(&self, limit: Duration) -> anyhow::Result<Result<Vec<u8>, Failure>> {
        let scratch = tempfile::tempdir()?;
        let forebode = Process::forebode(scratch.path())?.arg("run").arg(&self.bitcode);
        let run = forebode.within(limit).finish()?;
        Ok(if run.is_success() { Ok(run.stdout) } else { Err(Failure::of_process(&run)) })
    }
}

pub fn compare(output: &[u8], native: &[u8]) -> Result<(), Failure> {
    if output == native {
        return Ok(());
    }
    let offset = output.iter().zip(native).take_while(|(ours, theirs)| ours == theirs).count();
    let [ours, theirs] =
        [output, native].map(|bytes| bytes[offset..bytes.len().min(offset + 24)].escape_ascii());
    Err(Cause::WrongResult.with(format!("prints \"{ours}\" at byte {offset}, not \"{theirs}\"")))
}

pub fn words(line: &str) -> Vec<String> {
    line.split_whitespace().map(str::to_owned).collect()
}

pub fn include(folder: &Path) -> String {
    format!("-I{}", folder.display())
}

//! The arguments that name a program.

use std::ffi::OsStr;
use std::path::PathBuf;

use forebode_classifier::Subject;
use forebode_engine::program::late::Request;
use forebode_frontend::{Build, as_argument};
use forebode_projects::cargo;

use crate::requests::Requests;

#[derive(Clone, clap::Args)]
pub struct Sources {
    /// C, C++, Rust or assembly sources, LLVM IR, a Cargo package, or objects, libraries and executables; they are linked together
    #[arg(required = true, value_name = "INPUTS")]
    pub files: Vec<PathBuf>,

    /// Search this folder for headers
    #[arg(short = 'I', value_name = "DIR", help_heading = "Compiling")]
    include: Vec<String>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]", help_heading = "Compiling")]
    define: Vec<String>,
    /// Optimise at this level [default: 0; `check` then judges the races at 2 as well]
    #[arg(short = 'O', value_name = "LEVEL", help_heading = "Compiling")]
    optimise: Option<String>,
    /// The language standard, such as c11 or c++20, or the Rust edition
    #[arg(long, help_heading = "Compiling")]
    std: Option<String>,
    /// Pass any other flag to the compiler
    #[arg(long, value_name = "FLAG", allow_hyphen_values = true, help_heading = "Compiling")]
    cflag: Vec<String>,
    /// Search this folder for the shared libraries that an executable needs
    #[arg(short = 'L', value_name = "DIR", help_heading = "Compiling")]
    library_path: Vec<PathBuf>,
    /// An `int FUNCTION(void)` among the inputs that must never return 0
    #[arg(long, value_name = "FUNCTION", help_heading = "Compiling")]
    invariant: Vec<String>,
}

impl Sources {
    /// Source text may come from the working directory, and from below the `allowed` paths.
    pub fn load(
        &self,
        allowed: &[PathBuf],
        requests: &[(Request, Vec<PathBuf>)],
    ) -> anyhow::Result<Subject> {
        let mut build = self.build()?;
        build.requests = requests.to_vec();
        self.load_build(&build, allowed)
    }

    /// The same program as `-O2` leaves it, unless a level was asked for or `given` is optimised already.
    pub fn load_optimised(
        &self,
        given: &Subject,
        allowed: &[PathBuf],
        requests: Requests,
    ) -> anyhow::Result<Option<Subject>> {
        let mut build = self.build()?;
        let has_level = build
            .compiler_flags
            .iter()
            .any(|flag| flag.starts_with("-O") || flag.contains("opt-level"));
        let has_rust =
            self.files.iter().any(|path| path.extension().is_some_and(|own| own == "rs"));
        if has_level || !(has_rust || given.program().has_unoptimised_code) {
            return Ok(None);
        }
        // Clang would delete an empty wait on a plain flag, where gcc leaves an endless loop.
        build.compiler_flags.extend(["-O2", "-fno-finite-loops"].map(String::from));
        (build.optimises_bitcode, build.requests) = (true, requests);
        self.load_build(&build, allowed).map(Some)
    }

    fn load_build(&self, build: &Build, allowed: &[PathBuf]) -> anyhow::Result<Subject> {
        let (program, bitcode) = crate::loader::load(build)?;
        let allowed = [&[".".into()], &self.files[..], allowed].concat();
        Ok(Subject::confined(program, bitcode, &allowed).built_from(&self.files))
    }

    /// A Cargo package among the inputs is built now.
    pub fn build(&self) -> anyhow::Result<Build> {
        let prefixed = |prefix: &'static str| move |value: &String| format!("{prefix}{value}");
        let include = |folder: &String| format!("-I{}", as_argument(folder.as_ref()).display());
        let flags = (self.include.iter().map(include))
            .chain(self.define.iter().map(prefixed("-D")))
            .chain(self.optimise.iter().map(prefixed("-O")))
            .chain(self.std.iter().map(prefixed("-std=")))
            .chain(self.cflag.iter().cloned());
        let mut build = Build::new(Vec::new());
        for file in &self.files {
            match cargo::manifest_at(file) {
                Some(manifest) => build.inputs.extend(cargo::program(&manifest)?),
                None => build.inputs.push(file.clone()),
            }
        }
        (build.compiler_flags, build.invariants) = (flags.collect(), self.invariant.clone());
        build.library_path = self.library_path.clone();
        Ok(build)
    }

    pub fn add_compiler_flag(&mut self, flag: String) {
        self.cflag.push(flag);
    }

    /// Those that `-I` names, on its own or in a `--cflag`.
    pub fn include_folders(&self) -> Vec<PathBuf> {
        let passed_on = self.cflag.iter().filter_map(|flag| flag.strip_prefix("-I"));
        self.include.iter().map(String::as_str).chain(passed_on).map(PathBuf::from).collect()
    }

    /// The program's `argv[0]`.
    pub fn name(&self) -> &OsStr {
        self.files.first().and_then(|path| path.file_stem()).unwrap_or_default()
    }
}

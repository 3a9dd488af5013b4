//! Builds the C++ runtime against the host's headers, and links what a program uses of it.
//!
//! The units are searched like static libraries, but symbol by symbol. What a unit defines is known
//! only once it is compiled, so they are compiled in order until nothing is missing.

use std::path::{Path, PathBuf};

use inkwell::context::Context;
use inkwell::module::{Linkage, Module};

use super::{FLAGS, SourceFile, mark_as_library, unpack};
use crate::cache::Entry;
use crate::compiler::{Compiler, Dialect, Unit};
use crate::llvm::{self, edit, linking};
use crate::tools::run_compiler;
use crate::{Error, modules};

/// The runtime works on the private members of the headers' classes. Without aliases, every
/// definition can be taken or left on its own.
const CXX_FLAGS: [&str; 4] =
    ["-fno-access-control", "-fsized-deallocation", "-Xclang", "-mno-constructor-aliases"];
/// Puts its constructors before those of the program and of every shared library.
const PRIORITY_SHIFT: i64 = -(1 << 30);

#[derive(Clone, Debug, Hash)]
pub(super) struct Source {
    pub name: &'static str,
    pub standard: &'static str,
    pub files: Vec<SourceFile>,
}

pub(super) fn link_into<'c>(
    context: &'c Context,
    module: &Module<'c>,
    sources: &[Source],
    provides: fn(&str) -> bool,
) -> Result<(), Error> {
    let mut missing = missing_in(module, provides);
    if missing.is_empty() || sources.is_empty() {
        return Ok(());
    }
    let toolchain = Toolchain::find()?;
    let mut units = Vec::new();
    while !missing.is_empty() && units.len() < sources.len() {
        for unit in toolchain.first_units(&sources[units.len()..])? {
            let damaged = || Error::Damaged {
                path: unit.path.clone(),
                cause: "its copy in forebode's cache folder cannot be read".to_owned(),
            };
            let symbols = linking::read_lazily(context, &unit.contents).ok_or_else(damaged)?;
            missing.retain(|name| !defines(&symbols, name));
            units.push((unit, symbols));
            if missing.is_empty() {
                break;
            }
        }
    }
    // Each unit may add to what is missing from those before it. Its constructors come with it.
    for (unit, addition) in units.into_iter().rev() {
        if missing_in(module, provides).iter().any(|name| defines(&addition, name)) {
            modules::add(context, module, &unit, addition)?;
        }
    }
    Ok(())
}

fn defines(unit: &Module<'_>, name: &str) -> bool {
    edit::symbol_named(unit, name).is_some_and(edit::is_offered)
}

fn missing_in(module: &Module<'_>, provides: fn(&str) -> bool) -> Vec<String> {
    let undefined = edit::symbols(module).into_iter().filter(|symbol| match symbol.get_linkage() {
        Linkage::External => symbol.is_declaration(),
        linkage => linkage == Linkage::AvailableExternally,
    });
    let names = undefined.map(|symbol| symbol.get_name().to_string_lossy().into_owned());
    names.filter(|name| belongs_to_runtime(name) && !provides(name)).collect()
}

/// Judges by the ABI's rules for names, so that no other language ever needs C++ headers.
pub(crate) fn belongs_to_runtime(symbol: &str) -> bool {
    let Some(mangled) = symbol.strip_prefix("_Z") else {
        return symbol.starts_with("__cxa_")
            || ["__dynamic_cast", "__once_proxy"].contains(&symbol);
    };
    // Capitals mark tables, type information, nesting and qualifiers, and come before the first
    // name. That is a length and an identifier, or else `S` for `std`, an operator or a basic type.
    let name =
        mangled.trim_start_matches(|letter: char| letter.is_ascii_uppercase() && letter != 'S');
    let is_identifier = name.starts_with(|letter: char| letter.is_ascii_digit());
    !is_identifier
        || ["10__cxxabiv1", "9__gnu_cxx", "8forebode"].iter().any(|own| name.starts_with(own))
}

struct Toolchain {
    compiler: Compiler,
    /// The paths, versions and settings of the C++ and C headers that the compiler uses.
    headers: Vec<u8>,
}

impl Toolchain {
    fn find() -> Result<Toolchain, Error> {
        let (compiler, header) = (Compiler::find()?, "bits/c++config.h");
        let mut command = compiler.command(Dialect::Cxx);
        command.args(["-E", "-dD", "-include", header, "-x", "c++", "-"]);
        let headers = run_compiler(&mut command, Path::new(header))?.stdout;
        Ok(Toolchain { compiler, headers })
    }

    fn entry(&self, source: &Source) -> Entry {
        let recipe = (FLAGS, CXX_FLAGS, PRIORITY_SHIFT, &self.headers, source);
        Entry::new(source.name, &self.compiler, recipe)
    }

    /// The first unit. If it must be compiled, idle processors compile some that follow.
    fn first_units(&self, sources: &[Source]) -> Result<Vec<Unit>, Error> {
        if let Some(contents) = self.entry(&sources[0]).read() {
            return Ok(vec![sources[0].unit(contents)]);
        }
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let build =
            |source: &Source| Ok(source.unit(self.entry(source).read_or(|| self.compile(source))?));
        let results: Vec<Result<Unit, Error>> = std::thread::scope(|scope| {
            let jobs = sources.iter().take(cores).map(|source| scope.spawn(|| build(source)));
            let results = jobs.collect::<Vec<_>>().into_iter().map(|job| job.join());
            results
                .map(|result| result.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        });
        // A later unit that does not compile is an error only if its turn comes.
        let usable = results.iter().position(Result::is_err).unwrap_or(results.len());
        results.into_iter().take(usable.max(1)).collect()
    }

    fn compile(&self, source: &Source) -> Result<Vec<u8>, Error> {
        tracing::info!("compiling the C++ runtime's unit `{}`", source.name);
        let parts = source.files.iter().filter(|(path, _)| path.ends_with(".cpp"));
        let whole: String = parts.map(|(path, _)| format!("#include \"{path}\"\n")).collect();
        let main = format!("{}.cpp", source.name);
        let folder = unpack(&[&source.files[..], &[(&main, &whole)]].concat())?;

        let mut command = self.compiler.command(Dialect::Cxx);
        command.args(["-c", "-emit-llvm", "-o", "-", "-iquote"]).arg(folder.path());
        command.args(FLAGS).args(CXX_FLAGS).arg(format!("-std={}", source.standard));
        let compiled = run_compiler(command.arg(folder.path().join(&main)), &source.path())?.stdout;

        let context = Context::create();
        llvm::keep_errors_recoverable(&context);
        let module = modules::parse(&context, &source.unit(compiled))?;
        mark_as_library(&context, &module);
        edit::offered(&module).for_each(linking::make_optional);
        edit::shift_priorities(&module, PRIORITY_SHIFT);
        Ok(modules::bitcode_of(&module))
    }
}

impl Source {
    /// For messages.
    fn path(&self) -> PathBuf {
        format!("<C++ runtime: {}>", self.name).into()
    }

    fn unit(&self, contents: Vec<u8>) -> Unit {
        Unit { path: self.path(), contents }
    }
}

#[cfg(test)]
mod tests {
    use super::belongs_to_runtime;

    #[test]
    fn only_the_runtimes_names_call_for_it() {
        let ours = "_Znwm _ZdlPvm _ZSt4cout _ZNKSs4sizeEv _ZNSolsEi _ZTIi _ZTIPKc _ZTISt9exception \
                    _ZTVN10__cxxabiv117__class_type_infoE _ZTv0_n24_NSoD1Ev __cxa_throw";
        for name in ours.split(' ') {
            assert!(belongs_to_runtime(name), "{name}");
        }
        let others = "printf __gxx_personality_v0 _Z5parsePKc _ZNK5Table4sizeEv _ZTV5Table \
                      _ZN4core3fmt5write17h0123456789abcdefE _RNvCs1234_5meter7account";
        for name in others.split(' ') {
            assert!(!belongs_to_runtime(name), "{name}");
        }
    }
}

//! Ranks what glibc and libstdc++ export by how many installed programs import it, and says how
//! much of that the model has.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use forebode_engine::program::{Storage, demangle};
use forebode_frontend::Build;
use forebode_posix_model::is_supported;
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, SectionHeader, Sym};
use object::{LittleEndian as Endian, ReadCache, StringTable};

use crate::harness::loading;
use crate::harness::targets::Targets;

const LIBRARY_FOLDER: &str = "/usr/lib/x86_64-linux-gnu";
const RUNTIMES: [(&str, &[&str]); 2] =
    [("glibc", &["libc.so.6", "libm.so.6"]), ("libstdc++", &["libstdc++.so.6"])];
/// Only start-up files and unwinding tables refer to these, and bitcode has neither.
const NEVER_CALLED: [&str; 3] = ["__libc_start_main", "__cxa_finalize", "__gxx_personality_v0"];
const THREAD_LOCAL: &str = "_Thread_local char";
const MIN_SHARE: f64 = 95.0;

#[derive(clap::Args)]
pub struct Options {
    /// Where the programs and shared libraries are
    #[arg(default_values = ["/usr/bin", "/usr/sbin", LIBRARY_FOLDER])]
    folders: Vec<PathBuf>,
    /// How many names to list for each library
    #[arg(long, default_value_t = 40)]
    list: usize,
    /// List the covered names too
    #[arg(long)]
    all: bool,
}

/// The dynamic symbols of one file.
#[derive(Default)]
struct Symbols {
    imports: BTreeSet<String>,
    /// With the C declaration that each needs, less its name.
    exports: BTreeMap<String, &'static str>,
}

impl Symbols {
    /// `None` if the file is not 64-bit ELF.
    fn of(path: &Path) -> Option<Symbols> {
        let data = &ReadCache::new(std::fs::File::open(path).ok()?);
        let sections = FileHeader64::<Endian>::parse(data).ok()?.sections(Endian, data).ok()?;
        let table = sections.symbols(Endian, data, elf::SHT_DYNSYM).ok()?;
        let names = sections.section(table.string_section()).ok()?;
        let names: StringTable<'_> = StringTable::new(names.data(Endian, data).ok()?);
        let mut symbols = Symbols::default();
        for symbol in table.iter().filter(|symbol| !symbol.is_local()) {
            let name = String::from_utf8_lossy(symbol.name(Endian, names).ok()?).into_owned();
            match symbol.st_type() {
                _ if symbol.is_undefined(Endian) => _ = symbols.imports.insert(name),
                elf::STT_OBJECT => _ = symbols.exports.insert(name, "char"),
                elf::STT_TLS => _ = symbols.exports.insert(name, THREAD_LOCAL),
                _ => _ = symbols.exports.insert(name, "Function"),
            }
        }
        Some(symbols)
    }
}

pub fn run(options: &Options) -> anyhow::Result<bool> {
    let programs = installed(&options.folders)?;
    println!("{} programs and shared libraries", programs.len());
    let mut targets = Targets::default();
    for (runtime, files) in RUNTIMES {
        let mut exports = BTreeMap::new();
        for path in files.iter().map(|file| Path::new(LIBRARY_FOLDER).join(file)) {
            let symbols = Symbols::of(&path).with_context(|| format!("cannot read {path:?}"))?;
            exports.extend(symbols.exports);
        }
        let users = |name: &String| programs.iter().filter(|own| own.contains(name)).count();
        exports.retain(|name, _| users(name) > 0 && !NEVER_CALLED.contains(&name.as_str()));
        ensure!(!exports.is_empty(), "nothing in these folders uses {runtime}");
        let mut ranking: Vec<_> = exports.keys().map(|name| (users(name), name)).collect();
        ranking.sort_by_key(|&(count, _)| std::cmp::Reverse(count));

        let lacking = lacking_among(&exports)?;
        show(runtime, &ranking, &lacking, options);
        let clients =
            programs.iter().filter(|own| own.iter().any(|name| exports.contains_key(name)));
        let served = clients.clone().filter(|own| own.is_disjoint(&lacking)).count();
        println!("  files that lack nothing of it: {served} of {}", clients.count());
        let covered = ranking.iter().filter(|entry| !lacking.contains(entry.1));
        let share = 100.0 * covered.map(|entry| entry.0).sum::<usize>() as f64
            / ranking.iter().map(|entry| entry.0).sum::<usize>() as f64;
        targets.at_least("% of all imports that are covered", share, MIN_SHARE);
    }
    Ok(targets.are_met())
}

/// What each file imports. Links are left out, so that none counts twice.
fn installed(folders: &[PathBuf]) -> anyhow::Result<Vec<BTreeSet<String>>> {
    let mut programs = Vec::new();
    for folder in folders {
        for entry in folder.read_dir().with_context(|| format!("cannot list {folder:?}"))? {
            let entry = entry?;
            if entry.file_type()?.is_file() {
                programs.extend(Symbols::of(&entry.path()).map(|symbols| symbols.imports));
            }
        }
    }
    Ok(programs)
}

/// What the C++ runtime defines is known only once it is compiled, so this loads a program that
/// refers to all the symbols, and sees which are left over.
fn lacking_among(symbols: &BTreeMap<String, &str>) -> anyhow::Result<BTreeSet<String>> {
    let (mut text, mut calls) = ("typedef void Function(void);\n".to_owned(), String::new());
    for (index, (name, kind)) in symbols.iter().enumerate() {
        // A use that cannot be lowered ends its function, so each has its own.
        writeln!(text, "extern {kind} s{index} __asm__(\"{name}\");")?;
        writeln!(text, "void *use{index}(void) {{ return &s{index}; }}")?;
        writeln!(calls, "use{index}();")?;
    }
    let folder = tempfile::tempdir()?;
    let source = folder.path().join("imports.c");
    std::fs::write(&source, format!("{text}int main(void) {{ {calls} }}"))?;
    let program = loading::load(&Build::new(vec![source]))?.program;
    let variables = program.globals.iter().filter(|global| global.storage == Storage::Imported);
    let undefined = program.externals.iter().chain(variables.map(|global| &global.name));
    let undefined: BTreeSet<&String> = undefined.collect();
    let is_lacking = |name: &String| match symbols[name] {
        _ if is_supported(name) => false,
        THREAD_LOCAL => {
            !program.globals.iter().any(|global| global.symbol == *name) || undefined.contains(name)
        }
        _ => undefined.contains(name),
    };
    Ok(symbols.keys().filter(|name| is_lacking(name)).cloned().collect())
}

fn show(
    runtime: &str,
    ranking: &[(usize, &String)],
    lacking: &BTreeSet<String>,
    options: &Options,
) {
    println!("\n{runtime}\n   rank  files");
    let listed = (1..).zip(ranking).filter(|(_, entry)| options.all || lacking.contains(entry.1));
    for (rank, (count, name)) in listed.take(options.list) {
        let state = if lacking.contains(*name) { "lacking" } else { "covered" };
        println!("  {rank:5}  {count:5}  {state}  {}", demangle(name));
    }
    for top in [100, 300, 500].into_iter().filter(|&top| top < ranking.len()).chain([ranking.len()])
    {
        let covered = ranking[..top].iter().filter(|entry| !lacking.contains(entry.1)).count();
        println!("  covered among the first {top}: {covered}");
    }
}

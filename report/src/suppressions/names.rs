//! The names under which ThreadSanitizer would know a race.
//!
//! It matches the function, file and module of each frame of both accesses, and the name and module
//! of a global. The stacks that made a thread or a block are in its report, but it matches neither.

use std::path::Path;

use forebode_engine::program::demangle;
use forebode_evidence::report::{Access, Race, Symbol};

/// By the type of line that can match them.
#[derive(Default)]
pub(super) struct Names {
    pub all: Vec<String>,
    /// Those of the innermost frame of each access.
    pub top: Vec<String>,
    /// The file names of the modules that make an access by calling the C library.
    pub calling_modules: Vec<String>,
}

impl Names {
    /// Relative paths start from `root`.
    pub fn of(race: &Race, root: &Path) -> Names {
        let mut names = Names::default();
        for access in &race.accesses {
            let stack = stack_of(access);
            names.top.extend(stack.iter().take(1).flat_map(|top| spellings(top, root)));
            names.all.extend(stack.iter().flat_map(|frame| spellings(frame, root)));
            if let [
                Symbol { file: None, module: None, .. },
                Symbol { module: Some(path), .. },
                ..,
            ] = &stack[..]
            {
                names.calling_modules.extend(paths(path, root));
            }
        }
        names.all.extend(global_of(race).iter().flat_map(|global| spellings(global, root)));
        names.all.sort_unstable();
        names.all.dedup();
        names
    }
}

/// A race that an earlier release stored, or that only a log describes, has no symbols.
fn stack_of(access: &Access) -> Vec<Symbol> {
    if !access.symbols.is_empty() {
        return access.symbols.clone();
    }
    let call = access.call.iter().filter(|call| *call != "return").map(|call| (call, &None));
    let frames = call.chain(access.stack.iter().map(|frame| (&frame.function, &frame.file)));
    frames
        .map(|(name, file)| Symbol { name: name.clone(), file: file.clone(), module: None })
        .collect()
}

/// Without symbols, it is `stats` for `stats.hits[i]`. Memory behind a pointer is not the pointer's.
fn global_of(race: &Race) -> Option<Symbol> {
    if race.accesses.iter().any(|access| !access.symbols.is_empty()) {
        return race.global.clone();
    }
    let is_direct = !race.variable.contains(['*', ' ']) && !race.variable.contains("->");
    let name = race.variable.split(['.', '[']).next().filter(|_| is_direct)?;
    Some(Symbol { name: name.to_owned(), ..Symbol::default() })
}

fn spellings(symbol: &Symbol, root: &Path) -> Vec<String> {
    let paths = symbol.file.iter().chain(&symbol.module).flat_map(|path| paths(path, root));
    demangled(&symbol.name).into_iter().chain(paths).collect()
}

/// A path is absolute, unless the build was made to keep it relative.
fn paths(path: &str, root: &Path) -> [String; 2] {
    [root.join(path).to_string_lossy().into_owned(), path.to_owned()]
}

/// As the symbolisers of gcc and of LLVM spell it, and without its parameters, as an inlined
/// function is spelled in a build that has only line tables.
fn demangled(symbol: &str) -> Vec<String> {
    // Linking tells statics of one name apart by a number.
    let is_number = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let symbol =
        symbol.rsplit_once('.').filter(|(_, end)| is_number(end)).map_or(symbol, |own| own.0);
    let parsed = symbol.starts_with("_Z").then(|| cpp_demangle::Symbol::new(symbol).ok());
    let whole = parsed.flatten().and_then(|parsed| parsed.demangle().ok());
    // What a compiler calls for a copy, clang's sanitizer has under a name of its own.
    let is_copy = ["memcpy", "memmove", "memset"].contains(&symbol);
    let others =
        [whole.as_deref().map(as_llvm), whole, is_copy.then(|| format!("__tsan_{symbol}"))];
    others.into_iter().flatten().chain([demangle(symbol)]).collect()
}

/// From gcc's `f<g<int> >::{lambda(int)#2}` to LLVM's `f<g<int>>::'lambda0'(int)`.
fn as_llvm(name: &str) -> String {
    let mut name = name.replace("> >", ">>").replace("> >", ">>");
    while let Some((before, rest)) = name.rsplit_once("{lambda(")
        && let Some((parameters, rest)) = rest.split_once(")#")
        && let Some((number, after)) = rest.split_once('}')
    {
        let number = number.parse().ok().and_then(|number: u32| number.checked_sub(2));
        let number = number.map_or(String::new(), |number| number.to_string());
        name = format!("{before}'lambda{number}'({parameters}){after}");
    }
    name
}

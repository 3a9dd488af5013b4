//! Finds the program's instructions by the names and lines that a log gives.

use std::collections::BTreeSet;

use forebode_engine::Program;
use forebode_engine::program::{Callee, FileId, Op, Site};
use rustc_hash::FxHashMap;

use super::names::{file_name, identifier, is_of_library, shared_parts};
use crate::logs::Frame;

const LIBRARY_PATHS: [&str; 5] =
    ["/include/c++/", "/rustc/", "/rustlib/", "libsanitizer/", "compiler-rt/"];
const LIBRARY_MODULES: [&str; 6] =
    ["libc.so", "libc-2", "libpthread", "libstdc++", "libtsan", "vgpreload"];

/// How many calls deep a function is looked for that another build may have inlined.
const MAX_INLINING: usize = 3;

/// Holds the loads, stores, atomics and calls of the program's own code.
pub(super) struct Atlas<'a> {
    pub program: &'a Program,
    /// By identifier. An inlined instruction is under the function that it was written in.
    by_function: FxHashMap<String, Vec<Site>>,
    by_line: FxHashMap<(FileId, u32), Vec<Site>>,
    /// By their names without folders.
    files: FxHashMap<&'a str, Vec<FileId>>,
}

impl<'a> Atlas<'a> {
    pub fn new(program: &'a Program) -> Atlas<'a> {
        let debug = &program.debug;
        let mut files: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (id, file) in (0..).zip(&debug.files).filter(|(_, file)| !file.is_library) {
            files.entry(file_name(&file.path)).or_default().push(FileId(id));
        }
        // A function that does nothing but hold inlined ones is still the program's.
        let scopes =
            debug.scopes.iter().filter(|scope| !debug.files[scope.file.index()].is_library);
        let mut by_symbol: FxHashMap<&str, Vec<Site>> =
            scopes.map(|scope| (scope.function.as_str(), Vec::new())).collect();
        let mut by_line: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for function in program.functions.iter().filter(|function| !function.is_library) {
            for site in function.code.clone().map(Site).filter(|&site| may_access(program, site)) {
                let mut symbol = &function.name;
                if let Some(location) = program.location(site) {
                    if debug.file_of(location).is_library {
                        continue;
                    }
                    let scope = &debug.scopes[location.scope.index()];
                    by_line.entry((scope.file, location.line)).or_default().push(site);
                    symbol = &scope.function;
                }
                by_symbol.entry(symbol).or_default().push(site);
            }
        }
        let mut by_function: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (symbol, sites) in by_symbol {
            by_function.entry(identifier(symbol)).or_default().extend(sites);
        }
        Atlas { program, by_function, by_line, files }
    }

    /// The index of the innermost frame that is in the program's own code.
    pub fn own_frame(&self, stack: &[Frame]) -> Option<usize> {
        let position = |is_own: &dyn Fn(&Frame) -> bool| {
            stack.iter().position(|frame| !self.is_in_library(frame) && is_own(frame))
        };
        let is_surely_own = |frame: &Frame| match self.files_like(frame).is_empty() {
            true => frame.file.is_none() && self.has_function(frame),
            false => {
                frame.function.is_none()
                    || self.has_function(frame)
                    || !self.on_line(frame).is_empty()
            }
        };
        // Libraries have functions called `clone` or `insert` too, but not on the same lines.
        let is_in_renamed_file = |frame: &Frame| {
            let is_on_line = |&site: &Site| {
                let location = self.program.location(site);
                frame.line.is_none_or(|line| location.is_some_and(|at| at.line == line))
            };
            self.around(frame).iter().any(is_on_line)
        };
        position(&is_surely_own).or_else(|| position(&is_in_renamed_file))
    }

    /// The identifier of the frame's function, if that is one of the program's.
    pub fn own_function(&self, frame: &Frame) -> Option<String> {
        let is_own =
            self.own_frame(std::slice::from_ref(frame)).is_some() && self.has_function(frame);
        frame.function.as_deref().filter(|_| is_own).map(identifier)
    }

    fn is_in_library(&self, frame: &Frame) -> bool {
        let has_any = |text: &str, parts: &[&str]| parts.iter().any(|part| text.contains(part));
        let file = frame.file.as_deref().unwrap_or_default();
        let module = frame.code.as_ref().map_or("", |code| file_name(&code.module));
        // A C++ program may have a namespace `core` of its own.
        let may_go_by_name = || file.ends_with(".rs") || self.on_line(frame).is_empty();
        has_any(file, &LIBRARY_PATHS)
            || has_any(module, &LIBRARY_MODULES)
            || frame.function.as_deref().is_some_and(is_of_library) && may_go_by_name()
    }

    fn has_function(&self, frame: &Frame) -> bool {
        frame.function.as_ref().is_some_and(|name| self.by_function.contains_key(&identifier(name)))
    }

    /// Those whose paths end most like the frame's.
    fn files_like(&self, frame: &Frame) -> Vec<FileId> {
        let Some(path) = &frame.file else { return Vec::new() };
        let likeness = |id: &FileId| {
            let file = &self.program.debug.files[id.index()];
            shared_parts(&format!("{}/{}", file.directory, file.path), path)
        };
        let mut namesakes = self.files.get(file_name(path)).cloned().unwrap_or_default();
        let best = namesakes.iter().map(likeness).max();
        namesakes.retain(|id| Some(likeness(id)) == best);
        namesakes
    }

    fn on_line(&self, frame: &Frame) -> BTreeSet<Site> {
        let on_line = |file| self.by_line.get(&(file, frame.line?));
        self.files_like(frame).into_iter().filter_map(on_line).flatten().copied().collect()
    }

    /// Every site that it holds.
    pub fn all(&self) -> impl Iterator<Item = Site> {
        self.by_function.values().flatten().copied()
    }

    /// The sites of the frame's function, or of its line if we know no such function.
    pub fn around(&self, frame: &Frame) -> BTreeSet<Site> {
        let function =
            frame.function.as_ref().and_then(|name| self.by_function.get(&identifier(name)));
        let files = self.files_like(frame);
        let is_in_file = |site: &Site| {
            let scope = self.program.location(*site).map(|location| location.scope.index());
            files.is_empty()
                || scope.is_none_or(|scope| files.contains(&self.program.debug.scopes[scope].file))
        };
        let sites: BTreeSet<Site> =
            function.into_iter().flatten().copied().filter(is_in_file).collect();
        if sites.is_empty() { self.on_line(frame) } else { sites }
    }

    /// The sites of the frame's line that are in a function which its own calls, or has inlined. A
    /// tool that knows nothing of inlining gives the name of the one with the line of the other.
    pub fn inlined_on_line(&self, frame: &Frame) -> BTreeSet<Site> {
        let program = self.program;
        let mut names = BTreeSet::from_iter(frame.function.as_deref().map(identifier));
        for _ in 0..MAX_INLINING {
            let sites = names.iter().filter_map(|name| self.by_function.get(name)).flatten();
            let callee = |&site: &Site| match program.op(site) {
                Op::Call(call) => match call.callee {
                    Callee::Function(id) => Some(identifier(&program.function(id).name)),
                    _ => None,
                },
                _ => None,
            };
            names.extend(sites.filter_map(callee).collect::<Vec<_>>());
        }
        let mut sites = self.on_line(frame);
        sites.retain(|&site| {
            let frames = program.source_stack(&[site]);
            frames.iter().any(|frame| names.contains(&identifier(&frame.function)))
        });
        sites
    }
}

fn may_access(program: &Program, site: Site) -> bool {
    use Op::{Atomic, Call, Load, LoadWide, Store, StoreWide};
    matches!(
        program.op(site),
        Load { .. } | LoadWide { .. } | Store { .. } | StoreWide { .. } | Atomic(_) | Call(_)
    )
}

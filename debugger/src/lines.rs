//! The lines of the program's own source that have code. The standard library has none here, so
//! it is never stepped into.

use std::iter::successors;
use std::path::{Path, PathBuf};

use forebode_engine::Program;
use forebode_engine::program::{FileId, Location, Op, Site, SourceFile, demangle, short_name};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LineId(u32);

impl LineId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A line has an entry for each call that it was inlined at.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Line<'a> {
    /// Mangled.
    pub function: &'a str,
    pub file: FileId,
    pub number: u32,
    pub caller: Option<LineId>,
    /// How many callers it has.
    pub nesting: u32,
}

pub struct Lines<'a> {
    pub program: &'a Program,
    all: Vec<Line<'a>>,
    of_site: Vec<Option<LineId>>,
}

impl Line<'_> {
    /// `name` may leave out leading namespaces.
    pub fn is_in(&self, name: &str) -> bool {
        let ends_so = |full: String| {
            full.strip_suffix(name).is_some_and(|rest| rest.is_empty() || rest.ends_with("::"))
        };
        // Mangling keeps identifiers as they are, and this test is much cheaper than undoing it.
        let last = name.rsplit("::").next().unwrap_or(name);
        let is_identifier = !last.starts_with("operator")
            && last.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        (!is_identifier || self.function.contains(last))
            && (ends_so(demangle(self.function)) || ends_so(short_name(self.function)))
    }
}

/// The start and end of a block's locals are no code in a native build, and nor is a jump that is
/// there only to count such an end as a step.
fn has_machine_code(program: &Program, site: Site) -> bool {
    match *program.op(site) {
        Op::BeginScope { .. } | Op::EndScope { .. } => false,
        Op::Jump { to } => to.0 != site.0 + 1 || program.code[site.index()].steps == 0,
        _ => true,
    }
}

impl<'a> Lines<'a> {
    pub fn new(program: &'a Program) -> Lines<'a> {
        let mut lines = Lines { program, all: Vec::new(), of_site: Vec::new() };
        let mut known = FxHashMap::default();
        for site in (0..program.code.len() as u32).map(Site) {
            let locations = lines.own_locations(site);
            let innermost = locations.iter().rev().zip(0..).fold(None, |caller, (at, nesting)| {
                let scope = &program.debug.scopes[at.scope.index()];
                let (function, file) = (scope.function.as_str(), scope.file);
                let line = Line { function, file, number: at.line, caller, nesting };
                Some(*known.entry(line).or_insert_with(|| {
                    lines.all.push(line);
                    LineId(lines.all.len() as u32 - 1)
                }))
            });
            let is_shown = |line: &LineId| {
                lines.all[line.index()].number != 0 && has_machine_code(program, site)
            };
            lines.of_site.push(innermost.filter(is_shown));
        }
        lines
    }

    /// Innermost first.
    pub fn own_locations(&self, site: Site) -> Vec<&'a Location> {
        let debug = &self.program.debug;
        let is_own = !self.program.function_at(site).is_library;
        let locations = debug.chain(debug.location_of[site.index()].filter(|_| is_own));
        locations.filter(|location| !debug.file_of(location).is_library).collect()
    }

    pub fn count(&self) -> usize {
        self.all.len()
    }

    pub fn get(&self, id: LineId) -> &Line<'a> {
        &self.all[id.index()]
    }

    pub fn iter(&self) -> impl Iterator<Item = (LineId, &Line<'a>)> + Clone {
        (0..).map(LineId).zip(&self.all).filter(|(_, line)| line.number != 0)
    }

    #[inline]
    pub fn at(&self, site: Site) -> Option<LineId> {
        self.of_site[site.index()]
    }

    /// `site`, or if the compiler gave that no line, the nearest one of its function that has one.
    pub fn nearest_with_line(&self, site: Site) -> Site {
        let code = &self.program.function_at(site).code;
        let mut sites = (site.0..code.end).chain((code.start..site.0).rev()).map(Site);
        sites.find(|&site| self.at(site).is_some()).unwrap_or(site)
    }

    /// A line, and those that it was inlined at.
    pub fn chain(&self, line: Option<LineId>) -> impl Iterator<Item = LineId> {
        successors(line, |&line| self.get(line).caller)
    }

    /// The lines that a frame begins by going from `from` to `to`, innermost first.
    pub fn entered(&self, from: Option<LineId>, to: LineId) -> impl Iterator<Item = LineId> {
        self.chain(Some(to)).take_while(move |&line| self.chain(from).all(|old| old != line))
    }

    /// Whether a frame that was at `from` has just come into the function of `line`.
    pub fn is_entry(&self, from: Option<LineId>, line: LineId) -> bool {
        let activation = |line| (self.get(line).caller, self.get(line).function);
        self.chain(from).all(|old| activation(old) != activation(line))
    }

    pub fn file(&self, id: FileId) -> &'a SourceFile {
        &self.program.debug.files[id.index()]
    }

    pub fn full_path(&self, id: FileId) -> PathBuf {
        Path::new(&self.file(id).directory).join(&self.file(id).path)
    }

    /// The files that a user may mean by `name`, which may leave out leading folders, or be the
    /// full path of a copy.
    pub fn files_named(&self, name: &Path) -> Vec<FileId> {
        let all = (0..self.program.debug.files.len() as u32).map(FileId);
        let own = all.filter(|&id| !self.file(id).is_library && !self.file(id).path.is_empty());
        let real = name.canonicalize().ok();
        let is_it = |&id: &FileId| {
            let path = self.full_path(id);
            path.ends_with(name) || (real.is_some() && path.canonicalize().ok() == real)
        };
        match own.clone().filter(is_it).collect::<Vec<_>>() {
            none if none.is_empty() && name.is_absolute() => {
                own.filter(|&id| name.ends_with(&self.file(id).path)).collect()
            }
            found => found,
        }
    }
}

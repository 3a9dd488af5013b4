//! What the source looked like: lines, scopes, variables and types.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::declarations::Declarations;
use super::{Callee, Op, Program, Site, Slot, demangle, index, short_name};

index!(FileId);
index!(ScopeId);
index!(LocationId);
index!(TypeId);

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct DebugInfo {
    pub files: Vec<SourceFile>,
    pub scopes: Vec<Scope>,
    pub locations: Vec<Location>,
    pub types: Vec<Type>,
    /// One entry for each instruction.
    pub location_of: Vec<Option<LocationId>>,
    /// Only if the program was loaded for a debugger.
    pub declarations: Option<Declarations>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct SourceFile {
    /// As the compiler was given it.
    pub path: String,
    /// The compiler's working directory.
    pub directory: String,
    /// A header or source of a language's standard library. Stack traces leave such frames out.
    pub is_library: bool,
    /// Of its contents, in hexadecimal. Empty if the compiler gave none.
    pub checksum: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Scope {
    /// The function's mangled name, or its plain one if it has no other.
    pub function: String,
    pub file: FileId,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Location {
    pub scope: ScopeId,
    /// Zero for code that the optimiser made up or merged.
    pub line: u32,
    pub column: u32,
    pub inlined_at: Option<LocationId>,
}

/// A source type, with typedefs and qualifiers stripped.
#[derive(Debug, Serialize, Deserialize)]
pub struct Type {
    pub size: u64,
    pub shape: Shape,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Shape {
    Scalar,
    Pointer(Option<TypeId>),
    /// A pointer that the source uses as if it were the object.
    Reference(Option<TypeId>),
    Array(TypeId),
    Record(Vec<Member>),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Member {
    /// Empty for an anonymous struct or union.
    pub name: String,
    pub bit_offset: u64,
    pub bit_size: u64,
    pub ty: TypeId,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Variable {
    pub name: String,
    pub ty: Option<TypeId>,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Place {
    /// The slot holds the variable's value.
    Value(Slot),
    /// The slot holds its address.
    Memory(Slot),
}

/// One line of a stack trace.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SourceFrame {
    pub function: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub column: Option<u32>,
}

impl std::fmt::Display for SourceFrame {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(out, "{file}:{line}"),
            _ => write!(out, "`{}`", self.function),
        }
    }
}

impl DebugInfo {
    pub fn file_of(&self, location: &Location) -> &SourceFile {
        &self.files[self.scopes[location.scope.index()].file.index()]
    }

    /// A location, and those that it was inlined at.
    pub fn chain(&self, innermost: Option<LocationId>) -> impl Iterator<Item = &Location> + Clone {
        let find = |id: Option<LocationId>| id.map(|id| &self.locations[id.index()]);
        std::iter::successors(find(innermost), move |inner| find(inner.inlined_at))
    }

    fn is_own(&self, location: &Location) -> bool {
        !self.file_of(location).is_library
    }

    fn frame(&self, location: &Location) -> SourceFrame {
        SourceFrame {
            function: demangle(&self.scopes[location.scope.index()].function),
            file: Some(self.file_of(location).path.clone()),
            line: Some(location.line).filter(|&line| line != 0),
            column: Some(location.column).filter(|&column| column != 0),
        }
    }
}

impl Program {
    fn locations(&self, site: Site) -> impl Iterator<Item = &Location> + Clone {
        self.debug.chain(self.debug.location_of[site.index()])
    }

    /// The innermost one that is not in the library, if there is any such.
    pub fn location(&self, site: Site) -> Option<&Location> {
        let own = self.locations(site).find(|location| self.debug.is_own(location));
        own.or_else(|| self.locations(site).next())
    }

    pub fn source_frame(&self, site: Site) -> SourceFrame {
        let unknown = || {
            let function = demangle(&self.function_at(site).name);
            SourceFrame { function, file: None, line: None, column: None }
        };
        self.location(site).map_or_else(unknown, |location| self.debug.frame(location))
    }

    /// A stack trace for sites that are given innermost first. It has inlined frames, and the
    /// library's only if there are no others.
    pub fn source_stack(&self, sites: &[Site]) -> Vec<SourceFrame> {
        let mut stack = Vec::new();
        for &site in sites.iter().filter(|&&site| !self.function_at(site).is_library) {
            let own = self.locations(site).filter(|location| self.debug.is_own(location));
            stack.extend(own.map(|location| self.debug.frame(location)));
            stack.extend(self.location(site).is_none().then(|| self.source_frame(site)));
        }
        if stack.is_empty() {
            stack.extend(sites.iter().map(|&site| self.source_frame(site)));
        }
        stack
    }

    /// The calls on a line, inlined ones included. `file` may leave out leading folders.
    pub fn calls_at(&self, file: &str, line: u32) -> impl Iterator<Item = Site> {
        let is_there = move |location: &Location| {
            let SourceFile { path, directory, .. } = self.debug.file_of(location);
            location.line == line && Path::new(directory).join(path).ends_with(file)
        };
        let sites = (0..self.code.len() as u32).map(Site);
        sites.filter(move |&site| {
            matches!(self.op(site), Op::Call(_)) && self.locations(site).any(is_there)
        })
    }

    /// The library function that the program calls here, or that was inlined here.
    pub fn library_call(&self, site: Site) -> Option<String> {
        let inlined = self.locations(site).take_while(|location| !self.debug.is_own(location));
        let inlined = inlined.last().filter(|outermost| outermost.inlined_at.is_some());
        let symbol = match (inlined, self.op(site)) {
            (Some(outermost), _) => &self.debug.scopes[outermost.scope.index()].function,
            (_, Op::Call(call)) => match call.callee {
                Callee::External(id) if !self.is_root(site) => &self.externals[id.index()],
                Callee::Function(id) if self.function(id).is_library => &self.function(id).name,
                _ => return None,
            },
            _ => return None,
        };
        Some(short_name(symbol))
    }
}

//! What the source looked like: lines, scopes, variables and types.

use serde::{Deserialize, Serialize};

use super::{Program, Site, Slot, index};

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
}

#[derive(Debug, Serialize, Deserialize)]
pub struct SourceFile {
    /// As the compiler was given it.
    pub path: String,
    /// The compiler's working directory.
    pub directory: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Scope {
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
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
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

impl Program {
    /// The innermost one, if the instruction was inlined.
    pub fn location(&self, site: Site) -> Option<&Location> {
        self.debug.location_of[site.index()].map(|id| &self.debug.locations[id.index()])
    }

    /// The frames that one instruction stands for, innermost first: several if it was inlined.
    pub fn source_frames(&self, site: Site) -> Vec<SourceFrame> {
        let debug = &self.debug;
        let innermost = self.location(site);
        if innermost.is_none() {
            let function = self.function_at(site).name.clone();
            return vec![SourceFrame { function, file: None, line: None, column: None }];
        }
        std::iter::successors(innermost, |inner| {
            inner.inlined_at.map(|id| &debug.locations[id.index()])
        })
        .map(|location| {
            let scope = &debug.scopes[location.scope.index()];
            SourceFrame {
                function: scope.function.clone(),
                file: Some(debug.files[scope.file.index()].path.clone()),
                line: Some(location.line).filter(|&line| line != 0),
                column: Some(location.column).filter(|&column| column != 0),
            }
        })
        .collect()
    }

    pub fn source_frame(&self, site: Site) -> SourceFrame {
        self.source_frames(site).swap_remove(0)
    }

    /// A stack trace for sites that are given innermost first.
    pub fn source_stack(&self, sites: &[Site]) -> Vec<SourceFrame> {
        sites.iter().flat_map(|&site| self.source_frames(site)).collect()
    }
}

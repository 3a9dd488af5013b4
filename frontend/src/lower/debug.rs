//! Copies source locations and types out of LLVM's metadata.

use std::path::Path;

use forebode_engine::program::{
    DebugInfo, FileId, Location, LocationId, Member, Scope, ScopeId, Shape, SourceFile, Type,
    TypeId,
};
use rustc_hash::FxHashMap;

use super::outlined::Outlined;
use super::ownership::is_library_file;
use crate::llvm::{Metadata, Module};

pub(crate) mod tag {
    pub const ARRAY: u16 = 0x01;
    pub const CLASS: u16 = 0x02;
    pub const MEMBER: u16 = 0x0d;
    pub const POINTER: u16 = 0x0f;
    pub const REFERENCE: u16 = 0x10;
    pub const STRUCT: u16 = 0x13;
    pub const UNION: u16 = 0x17;
    pub const INHERITANCE: u16 = 0x1c;
    /// Those of a Rust enum.
    pub const VARIANTS: u16 = 0x33;
    pub const RVALUE_REFERENCE: u16 = 0x42;
    /// `typedef`, `const`, `volatile`, `restrict` and `_Atomic`.
    pub const TRANSPARENT: [u16; 5] = [0x16, 0x26, 0x35, 0x37, 0x47];
}

#[derive(Default)]
pub(super) struct DebugTables {
    pub info: DebugInfo,
    files: FxHashMap<(String, String), FileId>,
    scopes: FxHashMap<Metadata, ScopeId>,
    locations: FxHashMap<Metadata, LocationId>,
    types: FxHashMap<Metadata, TypeId>,
    outlined: Outlined,
}

impl DebugTables {
    pub fn new(module: Module) -> DebugTables {
        DebugTables { outlined: Outlined::of(module), ..DebugTables::default() }
    }

    /// A recursive build calls files of different folders by one name. Those get their full paths.
    pub fn finish(mut self) -> DebugInfo {
        let mut folders: FxHashMap<&str, usize> = FxHashMap::default();
        self.files.keys().for_each(|(path, _)| *folders.entry(path).or_default() += 1);
        for file in &mut self.info.files {
            if folders[file.path.as_str()] > 1 && Path::new(&file.directory).is_absolute() {
                file.path = Path::new(&file.directory).join(&file.path).display().to_string();
            }
        }
        self.info
    }

    pub fn location_id(&mut self, location: Metadata) -> LocationId {
        if let Some(&id) = self.locations.get(&location) {
            return id;
        }
        let (line, column, scope, inlined_at) = location.position();
        if let Some(at) = inlined_at.filter(|_| !self.scopes.contains_key(&scope)) {
            self.outlined.note_inlined(scope, at);
        }
        let (scope, inlined_at) = (self.scope_id(scope), inlined_at.map(|at| self.location_id(at)));
        let id = LocationId(self.info.locations.len() as u32);
        self.info.locations.push(Location { scope, line, column, inlined_at });
        self.locations.insert(location, id);
        id
    }

    pub fn scope_id(&mut self, scope: Metadata) -> ScopeId {
        if let Some(&id) = self.scopes.get(&scope) {
            return id;
        }
        let (id, file) = (ScopeId(self.info.scopes.len() as u32), self.file_id(scope.file()));
        let checksum = &mut self.info.files[file.index()].checksum;
        if checksum.is_empty() {
            *checksum = scope.file_checksum();
        }
        self.info.scopes.push(Scope { function: self.outlined.function_name(scope), file });
        self.scopes.insert(scope, id);
        id
    }

    /// In the order of their numbers.
    pub fn known_scopes(&self) -> Vec<(Metadata, ScopeId)> {
        let mut known: Vec<_> = self.scopes.iter().map(|(&scope, &id)| (scope, id)).collect();
        known.sort_unstable_by_key(|&(_, id)| id);
        known
    }

    /// Of a path and the directory that it is relative to.
    pub fn file_id(&mut self, file: (String, String)) -> FileId {
        *self.files.entry(file).or_insert_with_key(|(path, directory)| {
            let is_library = is_library_file(path, directory);
            let (path, directory) = (path.clone(), directory.clone());
            self.info.files.push(SourceFile {
                path,
                directory,
                is_library,
                checksum: String::new(),
            });
            FileId(self.info.files.len() as u32 - 1)
        })
    }

    /// `None` for `void`.
    pub fn type_id(&mut self, ty: Metadata) -> Option<TypeId> {
        if tag::TRANSPARENT.contains(&ty.tag()) {
            return self.type_id(ty.base_type()?);
        }
        if let Some(&id) = self.types.get(&ty) {
            return Some(id);
        }
        // Entered first, since a type can lead back to itself.
        let id = TypeId(self.info.types.len() as u32);
        self.info.types.push(Type { size: ty.bit_size() / 8, shape: Shape::Scalar });
        self.types.insert(ty, id);
        let mut base = || self.type_id(ty.base_type()?);
        self.info.types[id.index()].shape = match ty.tag() {
            tag::POINTER => Shape::Pointer(base()),
            tag::REFERENCE | tag::RVALUE_REFERENCE => Shape::Reference(base()),
            tag::ARRAY => base().map_or(Shape::Scalar, Shape::Array),
            tag::STRUCT | tag::CLASS | tag::UNION => {
                Shape::Record(ty.members().into_iter().filter_map(|m| self.member(m)).collect())
            }
            _ => Shape::Scalar,
        };
        Some(id)
    }

    fn member(&mut self, member: Metadata) -> Option<Member> {
        matches!(member.tag(), tag::MEMBER | tag::INHERITANCE).then_some(())?;
        let ty = self.type_id(member.base_type()?)?;
        let bit_size = match member.bit_size() {
            0 => self.info.types[ty.index()].size * 8,
            bits => bits,
        };
        Some(Member { name: member.type_name(), bit_offset: member.bit_offset(), bit_size, ty })
    }
}

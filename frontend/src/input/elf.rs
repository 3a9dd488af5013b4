//! Reads objects, executables and shared libraries.

use std::path::Path;

use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, SectionHeader, SectionTable, Sym};
use object::{LittleEndian as Endian, ReadRef, StringTable};

use crate::compiler::Unit;
use crate::wrapper::BITCODE_SECTION;
use crate::{Error, bitstream};

pub(super) const MAGIC: &[u8] = b"\x7fELF";
/// Ours; that of `-fembed-bitcode` and `-lto-embed-bitcode`; that of `-ffat-lto-objects`.
const BITCODE_SECTIONS: [&str; 3] = [BITCODE_SECTION, ".llvmbc", ".llvm.lto"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Object,
    Executable,
    SharedLibrary,
}

pub(super) struct Elf<'d, R: ReadRef<'d>> {
    path: &'d Path,
    data: R,
    sections: SectionTable<'d, FileHeader64<Endian>, R>,
    pub kind: Kind,
}

/// What the dynamic linker is told.
#[derive(Clone, Default)]
pub(crate) struct Dynamic {
    pub soname: Option<String>,
    pub needed: Vec<String>,
    /// Searched before `LD_LIBRARY_PATH`.
    pub early_path: String,
    /// Searched after it.
    pub late_path: String,
}

fn damaged(path: &Path, cause: impl ToString) -> Error {
    Error::Damaged { path: path.to_owned(), cause: cause.to_string() }
}

impl<'d, R: ReadRef<'d>> Elf<'d, R> {
    pub fn parse(path: &'d Path, data: R) -> Result<Self, Error> {
        let foreign = || Error::OtherTarget { path: path.into(), triple: "another machine".into() };
        // The class and the byte order.
        if data.read_bytes_at(MAGIC.len() as u64, 2).is_ok_and(|format| format != [2, 1]) {
            return Err(foreign());
        }
        let header = FileHeader64::<Endian>::parse(data).map_err(|cause| damaged(path, cause))?;
        if header.e_machine(Endian) != elf::EM_X86_64 {
            return Err(foreign());
        }
        let sections = header.sections(Endian, data).map_err(|cause| damaged(path, cause))?;
        let mut file = Elf { path, data, sections, kind: Kind::Object };
        file.kind = match header.e_type(Endian) {
            elf::ET_REL => Kind::Object,
            elf::ET_DYN if !file.is_position_independent_executable()? => Kind::SharedLibrary,
            _ => Kind::Executable,
        };
        Ok(file)
    }

    fn checked<T>(&self, result: object::Result<T>) -> Result<T, Error> {
        result.map_err(|cause| damaged(self.path, cause))
    }

    fn is_position_independent_executable(&self) -> Result<bool, Error> {
        let table = self.checked(self.sections.dynamic_table(Endian, self.data))?;
        Ok(table.iter().any(|entry| entry.tag == elf::DT_DEBUG))
    }

    fn sections_named(&self, name: &str) -> impl Iterator<Item = &'d elf::SectionHeader64<Endian>> {
        let is_it =
            move |section: &&_| self.sections.section_name(Endian, section) == Ok(name.as_bytes());
        self.sections.iter().filter(is_it)
    }

    pub fn has_constructors(&self) -> bool {
        let kinds = [elf::SHT_PREINIT_ARRAY, elf::SHT_INIT_ARRAY, elf::SHT_FINI_ARRAY];
        self.sections.iter().any(|section| kinds.contains(&section.sh_type(Endian)))
    }

    /// For a linked file, in which the C runtime has put one function into each of these lists.
    pub fn has_own_constructors(&self) -> bool {
        let kinds = [elf::SHT_INIT_ARRAY, elf::SHT_FINI_ARRAY];
        let mut lists = self.sections.iter().filter(|own| kinds.contains(&own.sh_type(Endian)));
        lists.any(|list| list.sh_size(Endian) > size_of::<u64>() as u64)
    }

    pub fn units(&self) -> Result<Vec<Unit>, Error> {
        let mut units = Vec::new();
        for section in BITCODE_SECTIONS.iter().flat_map(|name| self.sections_named(name)) {
            let files = bitstream::split(self.checked(section.data(Endian, self.data))?)
                .ok_or_else(|| damaged(self.path, "its bitcode section holds something else"))?;
            let unit = |file: &[u8]| Unit { path: self.path.to_owned(), contents: file.to_vec() };
            units.extend(files.into_iter().map(unit));
        }
        Ok(units)
    }

    /// The symbols that it offers to others.
    pub fn definitions(&self) -> Result<impl Iterator<Item = &'d str> + use<'d, R>, Error> {
        let table =
            if self.kind == Kind::SharedLibrary { elf::SHT_DYNSYM } else { elf::SHT_SYMTAB };
        let symbols = self.checked(self.sections.symbols(Endian, self.data, table))?;
        // In one read, not one for each name.
        let names = match self.sections.section(symbols.string_section()) {
            Ok(section) => self.checked(section.data(Endian, self.data))?,
            Err(_) => &[],
        };
        let names: StringTable<'d> = StringTable::new(names);
        Ok((symbols.iter())
            .filter(|symbol| !symbol.is_undefined(Endian) && !symbol.is_local())
            .filter_map(move |symbol| str::from_utf8(symbol.name(Endian, names).ok()?).ok()))
    }

    pub fn dynamic(&self) -> Result<Dynamic, Error> {
        let table = self.checked(self.sections.dynamic_table(Endian, self.data))?;
        let mut dynamic = Dynamic::default();
        for entry in table.iter().filter(|entry| entry.is_string()) {
            let text = String::from_utf8_lossy(self.checked(table.string(entry))?).into_owned();
            match entry.tag {
                elf::DT_SONAME => dynamic.soname = Some(text),
                elf::DT_NEEDED => dynamic.needed.push(text),
                elf::DT_RPATH => dynamic.early_path = text,
                elf::DT_RUNPATH => dynamic.late_path = text,
                _ => {}
            }
        }
        Ok(dynamic)
    }
}

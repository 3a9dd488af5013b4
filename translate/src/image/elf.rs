//! What linked files and objects have in common: sections, symbols and relocations.

use object::elf::{self, FileHeader64, SectionHeader64};
use object::read::elf::{ElfFile64, ProgramHeader, Rela, SectionHeader, Sym, SymbolTable};
use object::{LittleEndian as Endian, Object, ObjectSection, SectionIndex};

use super::{Area, DEFAULT_PRIORITY, Image, Import, Symbol};
use crate::{Error, SymbolKind};

/// Keeps every distance within what an instruction can express.
pub(super) const MAX_AREA: u64 = 1 << 29;
/// How much larger than its file the contents of an area may be, for the gaps between sections.
const MAX_PADDING: usize = 1 << 24;
const MAX_DEBUG_SECTION: u64 = 1 << 30;

pub(super) type Symbols<'d> = SymbolTable<'d, FileHeader64<Endian>>;
pub(super) type RawSymbol = elf::Sym64<Endian>;

pub(super) struct File<'d> {
    pub elf: ElfFile64<'d, Endian>,
    pub data: &'d [u8],
    pub sections: Vec<Section<'d>>,
}

pub(super) struct Section<'d> {
    pub index: SectionIndex,
    pub header: &'d SectionHeader64<Endian>,
    pub name: &'d str,
    pub size: u64,
    /// Empty if it is all zeros.
    pub bytes: &'d [u8],
    /// `None` if it is not loaded.
    pub home: Option<Home>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Home {
    Code,
    Constants,
    Variables,
    ThreadLocals,
}

pub(super) struct Relocation {
    pub offset: u64,
    pub kind: elf::RelocationType,
    pub symbol: usize,
    pub addend: i64,
}

pub(super) fn damaged(cause: &str) -> Error {
    Error::Damaged(cause.to_owned())
}

impl From<object::Error> for Error {
    fn from(cause: object::Error) -> Error {
        Error::Damaged(cause.to_string())
    }
}

impl<'d> File<'d> {
    pub fn parse(data: &'d [u8]) -> Result<File<'d>, Error> {
        let elf = ElfFile64::<Endian>::parse(data)?;
        if elf.architecture() != object::Architecture::X86_64 {
            return Err(Error::Unsupported("it is built for another machine"));
        }
        let (table, mut sections) = (elf.elf_section_table(), Vec::new());
        for (index, header) in table.enumerate() {
            let name = str::from_utf8(table.section_name(Endian, header)?).unwrap_or_default();
            let has = |flag| header.sh_flags(Endian).contains(flag);
            let home = match () {
                _ if has(elf::SHF_TLS) => Home::ThreadLocals,
                _ if has(elf::SHF_EXECINSTR) => Home::Code,
                _ if has(elf::SHF_WRITE) => Home::Variables,
                _ => Home::Constants,
            };
            let home = has(elf::SHF_ALLOC).then_some(home);
            let (size, bytes) = (header.sh_size(Endian), header.data(Endian, data)?);
            sections.push(Section { index, header, name, size, bytes, home });
        }
        if sections.is_empty() {
            return Err(Error::Unsupported("it has no section headers"));
        }
        Ok(File { elf, data, sections })
    }

    pub fn relocations(&self, section: &Section<'d>) -> Result<Vec<Relocation>, Error> {
        let entries = section.header.rela(Endian, self.data)?.map_or(&[][..], |found| found.0);
        let read = |entry: &elf::Rela64<Endian>| Relocation {
            offset: entry.r_offset(Endian),
            kind: entry.r_type(Endian, false),
            symbol: entry.r_sym(Endian, false) as usize,
            addend: entry.r_addend(Endian),
        };
        Ok(entries.iter().map(read).collect())
    }

    pub fn runs_its_stack(&self) -> bool {
        let by_segment = self.elf.elf_program_headers().iter().any(|own| {
            own.p_type(Endian) == elf::PT_GNU_STACK && own.p_flags(Endian).contains(elf::PF_X)
        });
        let is_code = |own: &Section<'_>| own.header.sh_flags(Endian).contains(elf::SHF_EXECINSTR);
        by_segment || self.sections.iter().any(|own| own.name == ".note.GNU-stack" && is_code(own))
    }

    /// The contents of a section of DWARF. Lines are only a help, so damage here is no error.
    pub fn debug_section(&self, section: &Section<'d>) -> Option<Vec<u8>> {
        section.name.starts_with(".debug_").then_some(())?;
        let data = self.elf.section_by_index(section.index).ok()?.compressed_data().ok()?;
        (data.uncompressed_size < MAX_DEBUG_SECTION).then_some(())?;
        Some(data.decompress().ok()?.into_owned())
    }

    /// Puts a section's contents at `address` in an area that already spans it.
    pub fn fill(&self, area: &mut Area, address: u64, bytes: &[u8]) -> Result<(), Error> {
        let start = address.wrapping_sub(area.range.start) as usize;
        if bytes.is_empty() {
            return Ok(());
        }
        if start > self.data.len() + MAX_PADDING {
            return Err(damaged("a section lies far from all others"));
        }
        area.bytes.resize(area.bytes.len().max(start + bytes.len()), 0);
        area.bytes[start..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }
}

impl Section<'_> {
    pub fn address(&self) -> u64 {
        self.header.sh_addr(Endian)
    }

    pub fn alignment(&self) -> u64 {
        self.header.sh_addralign(Endian).clamp(1, MAX_AREA)
    }
}

pub(super) fn name_of(table: &Symbols<'_>, symbol: &RawSymbol) -> Result<String, Error> {
    Ok(String::from_utf8_lossy(table.symbol_name(Endian, symbol)?).replace('\0', ""))
}

pub(super) fn import_of(name: String, symbol: &RawSymbol) -> Import {
    let kind = match symbol.st_type() {
        elf::STT_FUNC | elf::STT_GNU_IFUNC => Some(SymbolKind::Function),
        elf::STT_OBJECT => Some(SymbolKind::Variable),
        elf::STT_TLS => Some(SymbolKind::ThreadLocal),
        _ => None,
    };
    Import { name, version: None, is_weak: symbol.is_weak() && symbol.is_undefined(Endian), kind }
}

impl Image {
    /// Of several names for one address, the shortest counts.
    pub(super) fn add_symbol(&mut self, address: u64, name: String, symbol: &RawSymbol) {
        let is_function = match symbol.st_type() {
            elf::STT_FUNC | elf::STT_GNU_IFUNC => true,
            elf::STT_OBJECT => false,
            // Assembly need not say what its symbols are.
            elf::STT_NOTYPE if !symbol.is_local() && self.is_code(address) => true,
            _ => return,
        };
        let (size, known) = (symbol.st_size(Endian), self.symbols.get(&address));
        let is_better = |own: &Symbol| (size == 0, name.len()) < (own.size == 0, own.name.len());
        if !name.is_empty() && known.is_none_or(is_better) {
            self.symbols.insert(address, Symbol { name, size, is_function });
        }
    }

    /// Notes the functions of a section at `address`, if it lists constructors or destructors.
    pub(super) fn add_startup(&mut self, section: &Section<'_>, address: u64) {
        let list = match section.header.sh_type(Endian) {
            elf::SHT_INIT_ARRAY | elf::SHT_PREINIT_ARRAY => &mut self.constructors,
            elf::SHT_FINI_ARRAY => &mut self.destructors,
            _ => return,
        };
        let priority = match section.name {
            ".preinit_array" => Some(0),
            name => name.rsplit('.').next().and_then(|own| own.parse::<u16>().ok()),
        };
        for (_, slot) in self.slots.range(address..address.saturating_add(section.size)) {
            if let super::Slot::Pointer(function) = *slot {
                list.push((priority.map_or(DEFAULT_PRIORITY, i64::from), function));
            }
        }
    }
}

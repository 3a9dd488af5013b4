//! Reads an executable or a shared library, as the dynamic linker would.

use iced_x86::{Mnemonic, Register};
use object::read::elf::{FileHeader, SectionHeader, Sym};
use object::{LittleEndian as Endian, Object, SymbolIndex, elf};

use super::elf::{File, Home, MAX_AREA, RawSymbol, Relocation, damaged, import_of, name_of};
use super::{Area, DEFAULT_PRIORITY, Export, Image, Import, Reference, Role, Slot, fixed};
use crate::Error;

/// The entry point finds `main` within so many bytes.
const STARTUP_BYTES: u64 = 64;

pub(super) fn read(file: &File<'_>, image: &mut Image) -> Result<(), Error> {
    image.is_fixed = file.elf.elf_header().e_type(Endian) == elf::ET_EXEC;
    let is_executable = matches!(image.role, Role::Executable | Role::Remainder);
    if is_executable && !file.sections.iter().any(|section| section.name == ".interp") {
        return Err(Error::Unsupported("it is linked statically, with a C library of its own"));
    }
    lay_out(file, image)?;
    image.build_id = file.elf.build_id()?.unwrap_or_default().to_vec();
    let symbols = read_dynamic_symbols(file, image)?;
    for section in file.sections.iter().filter(|section| section.home.is_some()) {
        for relocation in file.relocations(section)? {
            relocate(image, &symbols, &relocation)?;
        }
        for address in section.header.relr(Endian, file.data)?.into_iter().flatten() {
            let word = image.bytes_from(address).first_chunk();
            let target = word.ok_or_else(|| damaged("a relocation lies outside its data"))?;
            let pointer = Slot::Pointer(Reference::Local(u64::from_le_bytes(*target)));
            image.slots.insert(address, pointer);
        }
    }
    if image.is_fixed {
        fixed::add_pointers(file, image, &symbols)?;
    }
    read_names(file, image)?;
    for (name, list) in [(".init", &mut image.constructors), (".fini", &mut image.destructors)] {
        let section = file.sections.iter().find(|own| own.name == name && own.size > 0);
        list.extend(section.map(|own| (DEFAULT_PRIORITY, Reference::Local(own.address()))));
    }
    for section in &file.sections {
        image.add_startup(section, section.address());
        if section.name == ".eh_frame" {
            image.read_unwind_tables(section.address(), section.size)?;
        }
    }
    if is_executable {
        export_all(file, image)?;
    }
    Ok(())
}

fn lay_out(file: &File<'_>, image: &mut Image) -> Result<(), Error> {
    let area_of = |homes: &[Home]| {
        let sections = file.sections.iter().filter(|own| own.size > 0);
        let own = sections.filter(|section| section.home.is_some_and(|home| homes.contains(&home)));
        let start = own.clone().map(|section| section.address()).min().unwrap_or(0);
        let ends = own.clone().map(|section| section.address().saturating_add(section.size));
        let end = ends.max().unwrap_or(0);
        if end > 4 * MAX_AREA {
            return Err(Error::Unsupported("it takes more than 2 GiB of addresses"));
        }
        let mut area = Area { range: start..end, bytes: Vec::new() };
        own.clone().try_for_each(|own| file.fill(&mut area, own.address(), own.bytes))?;
        Ok((area, own.map(|section| section.alignment()).max().unwrap_or(1)))
    };
    image.constants = area_of(&[Home::Code, Home::Constants])?.0;
    image.variables = area_of(&[Home::Variables])?.0;
    if image.constants.range.end > image.variables.range.start {
        return Err(Error::Unsupported("its variables do not come after its code and constants"));
    }
    let (Area { range, bytes }, alignment) = area_of(&[Home::ThreadLocals])?;
    let size = (range.end - range.start).next_multiple_of(alignment);
    image.thread_image = range.start..range.start + bytes.len() as u64;
    image.thread_locals = Area { range: 0..size, bytes };
    let code = file.sections.iter().filter(|own| own.home == Some(Home::Code) && own.size > 0);
    image.code = code.map(|own| own.address()..own.address() + own.size).collect();
    Ok(())
}

fn definition(symbol: &RawSymbol) -> Reference {
    let value = symbol.st_value(Endian);
    match symbol.st_type() {
        elf::STT_TLS => Reference::ThreadLocal(value),
        elf::STT_GNU_IFUNC => Reference::Chosen(value),
        _ => Reference::Local(value),
    }
}

/// Returns what each stands for, and its size. Even a defined one may be interposed.
fn read_dynamic_symbols(
    file: &File<'_>,
    image: &mut Image,
) -> Result<Vec<(Reference, u64)>, Error> {
    let table = file.elf.elf_dynamic_symbol_table();
    let versions = file.elf.elf_section_table().versions(Endian, file.data)?.unwrap_or_default();
    let mut meanings = Vec::new();
    for (index, symbol) in table.iter().enumerate() {
        let (name, size) = (name_of(table, symbol)?, symbol.st_size(Endian));
        if symbol.is_local() {
            meanings.push((definition(symbol), size));
            continue;
        }
        let number = versions.version_index(Endian, SymbolIndex(index));
        let version = versions.version(number.index())?;
        let version = version.map(|own| String::from_utf8_lossy(own.name()).into_owned());
        if !symbol.is_undefined(Endian) && !symbol.is_absolute(Endian) {
            let export = Export { reference: definition(symbol), is_weak: symbol.is_weak() };
            image.exports.extend(version.iter().map(|own| (format!("{name}@{own}"), export)));
            image.exports.extend((!number.is_hidden()).then(|| (name.clone(), export)));
            image.add_symbol(symbol.st_value(Endian), name.clone(), symbol);
        }
        meanings.push((Reference::Symbol(image.imports.len(), 0), size));
        image.imports.push(Import { version, ..import_of(name, symbol) });
    }
    Ok(meanings)
}

fn relocate(
    image: &mut Image,
    symbols: &[(Reference, u64)],
    &Relocation { offset, kind, symbol, addend }: &Relocation,
) -> Result<(), Error> {
    let (target, size) = match symbol {
        0 => (Reference::ThreadLocal(0), 0),
        _ => *symbols.get(symbol).ok_or_else(|| damaged("a relocation names no symbol"))?,
    };
    let slot = match kind {
        // The second word of what `__tls_get_addr` takes follows from the first.
        elf::R_X86_64_NONE | elf::R_X86_64_DTPOFF64 => return Ok(()),
        _ if !image.variables.range.contains(&offset) && !image.thread_image.contains(&offset) => {
            return Err(Error::Unsupported("it has relocations in its code; build it with -fPIC"));
        }
        elf::R_X86_64_RELATIVE => Slot::Pointer(Reference::Local(addend as u64)),
        elf::R_X86_64_64 => Slot::Pointer(target.plus(addend)),
        elf::R_X86_64_GLOB_DAT | elf::R_X86_64_JUMP_SLOT => Slot::Address(target),
        elf::R_X86_64_IRELATIVE => Slot::Address(Reference::Chosen(addend as u64)),
        elf::R_X86_64_TPOFF64 => Slot::ThreadOffset(target.plus(addend)),
        elf::R_X86_64_DTPMOD64 if symbol == 0 => {
            let word = image.bytes_from(offset + 8).first_chunk().copied().unwrap_or_default();
            Slot::ThreadIndex(Reference::ThreadLocal(u64::from_le_bytes(word)))
        }
        elf::R_X86_64_DTPMOD64 => Slot::ThreadIndex(target),
        elf::R_X86_64_TLSDESC => Slot::ThreadDescriptor(target.plus(addend)),
        elf::R_X86_64_COPY => {
            // The copy is left unused, and the code gets the original.
            let is_copy = |own: &Export| own.reference == Reference::Local(offset);
            image.exports.retain(|_, export| !is_copy(export));
            image.windows.insert(offset, (offset.saturating_add(size), target));
            return Ok(());
        }
        _ => {
            image.refusal = Some(format!("a relocation of type {}", kind.0));
            return Ok(());
        }
    };
    image.slots.insert(offset, slot);
    Ok(())
}

/// The full table of symbols and the debug information, where the file has them.
pub(super) fn read_names(file: &File<'_>, image: &mut Image) -> Result<(), Error> {
    let table = file.elf.elf_symbol_table();
    for symbol in table.iter().filter(|symbol| !symbol.is_undefined(Endian)) {
        let name = name_of(table, symbol)?;
        let unversioned = name.split('@').next().unwrap_or_default().to_owned();
        image.add_symbol(symbol.st_value(Endian), unversioned, symbol);
    }
    let sections = file.sections.iter();
    image
        .debug
        .extend(sections.filter_map(|own| Some((own.name.into(), file.debug_section(own)?))));
    Ok(())
}

/// An executable offers `main`, and to its own bitcode all that its linker saw.
fn export_all(file: &File<'_>, image: &mut Image) -> Result<(), Error> {
    let table = file.elf.elf_symbol_table();
    for symbol in table.iter().filter(|own| !own.is_undefined(Endian) && !own.is_local()) {
        let is_copy = image.windows.contains_key(&symbol.st_value(Endian));
        // What the linker itself defines, such as the start of a section, is not where bitcode's is.
        let is_mark =
            symbol.st_type() == elf::STT_NOTYPE && !image.is_code(symbol.st_value(Endian));
        if symbol.st_type() == elf::STT_TLS || !is_copy && !is_mark {
            let export = Export { reference: definition(symbol), is_weak: symbol.is_weak() };
            image.exports.insert(name_of(table, symbol)?, export);
        }
    }
    if image.role == Role::Executable && !image.exports.contains_key("main") {
        let entry = file.elf.elf_header().e_entry(Endian);
        let mut startup = image.sweep(entry..entry.saturating_add(STARTUP_BYTES));
        let load = startup.find(|own| own.op0_register() == Register::RDI);
        drop(startup);
        let main = load.and_then(|load| match load.mnemonic() {
            Mnemonic::Lea => Some(Reference::Local(load.ip_rel_memory_address())),
            _ if let Ok(address) = load.try_immediate(1) => Some(Reference::Local(address)),
            _ => image.pointer_at(load.ip_rel_memory_address()),
        });
        let export = |reference| ("main".to_owned(), Export { reference, is_weak: false });
        image.exports.extend(main.map(export));
    }
    Ok(())
}

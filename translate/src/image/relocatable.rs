//! Lays out and relocates an object, as a linker would if it were the only one.
//!
//! Code that refers to a symbol of another file is given an address in a *window*: a few addresses
//! that stand for that symbol, and that nothing is stored at.

use object::read::elf::{FileHeader, SectionHeader, Sym};
use object::{LittleEndian as Endian, elf};

use super::elf::{File, Home, MAX_AREA, Relocation, Section, damaged, import_of, name_of};
use super::{Area, Export, Image, Reference, Slot};
use crate::Error;

const CONSTANTS: u64 = 1 << 16;
const VARIABLES: u64 = CONSTANTS + MAX_AREA;
const THREAD_IMAGE: u64 = VARIABLES + MAX_AREA;
/// Windows, and the entries of the global offset table.
const STAND_INS: u64 = THREAD_IMAGE + MAX_AREA;
/// An instruction ends at most eight bytes after the start of its displacement.
const WINDOW: u64 = 32;

#[derive(Clone, Copy)]
struct Meaning {
    /// Its definition in this file.
    own: Option<Reference>,
    /// What code and pointers get, which differs if another file may have a better definition.
    bound: Reference,
}

struct Linker<'a> {
    image: &'a mut Image,
    symbols: Vec<Meaning>,
    next_stand_in: u64,
}

pub(super) fn read(file: &File<'_>, image: &mut Image) -> Result<(), Error> {
    if file.elf.elf_header().e_type(Endian) != elf::ET_REL {
        return Err(damaged("it is no object"));
    }
    let addresses = lay_out(file, image)?;
    let symbols = read_symbols(file, image, &addresses)?;
    let mut linker = Linker { image, symbols, next_stand_in: STAND_INS };
    for section in &file.sections {
        let contents = file.debug_section(section);
        linker.image.debug.extend(contents.map(|bytes| (section.name.to_owned(), bytes)));
    }
    for list in &file.sections {
        let index = list.header.sh_info(Endian) as usize;
        for relocation in file.relocations(list)? {
            let section = file.sections.get(index).ok_or_else(|| damaged("a section is absent"))?;
            linker.relocate(section, addresses[index], &relocation)?;
        }
    }
    for (section, &address) in file.sections.iter().zip(&addresses) {
        image.add_startup(section, address);
        match section.name {
            ".eh_frame" => image.read_unwind_tables(address, section.size)?,
            ".init" if section.size > 0 => add_fragment(image, address),
            _ => {}
        }
    }
    Ok(())
}

/// A linker would join `.init` to other files' parts of one function. What it calls is a constructor.
fn add_fragment(image: &mut Image, address: u64) {
    let call = image.decode(address);
    match call.is_call_near() {
        true => image.constructors.push((0, image.callee_at(call.near_branch_target()))),
        false => image.refusal = Some("code in the section `.init`".to_owned()),
    }
}

fn reserve(area: &mut Area, size: u64, alignment: u64) -> Result<u64, Error> {
    let address = area.range.end.next_multiple_of(alignment.clamp(1, MAX_AREA));
    area.range.end = address.saturating_add(size);
    match area.range.end - area.range.start < MAX_AREA / 2 {
        true => Ok(address),
        false => Err(Error::Unsupported("it has more than 256 MiB of code or variables")),
    }
}

/// Returns the address of each section.
fn lay_out(file: &File<'_>, image: &mut Image) -> Result<Vec<u64>, Error> {
    (image.constants.range, image.variables.range) = (CONSTANTS..CONSTANTS, VARIABLES..VARIABLES);
    let mut addresses = vec![0; file.sections.len()];
    let mut loaded = Vec::from_iter(file.sections.iter().filter_map(|own| Some((own, own.home?))));
    loaded.sort_by_key(|(section, _)| section.bytes.is_empty());
    for (section, home) in loaded {
        let area = match home {
            Home::Code | Home::Constants => &mut image.constants,
            Home::Variables => &mut image.variables,
            Home::ThreadLocals => &mut image.thread_locals,
        };
        let address = reserve(area, section.size, section.alignment())?;
        file.fill(area, address, section.bytes)?;
        image.code.extend((home == Home::Code).then_some(address..address + section.size));
        addresses[section.index.0] = address;
    }
    image.thread_locals.range.end = image.thread_locals.range.end.next_multiple_of(64);
    image.thread_image = THREAD_IMAGE..THREAD_IMAGE + image.thread_locals.bytes.len() as u64;
    Ok(addresses)
}

fn read_symbols(file: &File<'_>, image: &mut Image, starts: &[u64]) -> Result<Vec<Meaning>, Error> {
    let (table, mut meanings) = (file.elf.elf_symbol_table(), Vec::new());
    for (index, symbol) in table.enumerate() {
        let (name, value) = (name_of(table, symbol)?, symbol.st_value(Endian));
        let section = table.symbol_section(Endian, symbol, index)?;
        let own = match section.and_then(|index| file.sections.get(index.0)) {
            Some(section) => {
                let address = starts[section.index.0].wrapping_add(value);
                Some(match (section.home, symbol.st_type()) {
                    (Some(Home::ThreadLocals), _) => Reference::ThreadLocal(address),
                    (_, elf::STT_GNU_IFUNC) => Reference::Chosen(address),
                    _ => Reference::Local(address),
                })
            }
            None if symbol.is_common(Endian) => Some(Reference::Local(reserve(
                &mut image.variables,
                symbol.st_size(Endian),
                value,
            )?)),
            None => None,
        };
        if let Some(Reference::Local(address) | Reference::Chosen(address)) = own {
            image.add_symbol(address, name.clone(), symbol);
        }
        let is_weak = !symbol.is_local() && symbol.st_bind() != elf::STB_GLOBAL;
        let is_weak = is_weak || symbol.is_common(Endian);
        if let Some(reference) = own.filter(|_| !symbol.is_local()) {
            let default = name.split_once("@@").map_or(name.as_str(), |parts| parts.0);
            image.exports.insert(default.to_owned(), Export { reference, is_weak });
        }
        let bound = own.filter(|_| !is_weak).unwrap_or_else(|| {
            image.imports.push(import_of(name, symbol));
            Reference::Symbol(image.imports.len() - 1, 0)
        });
        meanings.push(Meaning { own, bound });
    }
    Ok(meanings)
}

impl Linker<'_> {
    fn relocate(
        &mut self,
        section: &Section<'_>,
        start: u64,
        own: &Relocation,
    ) -> Result<(), Error> {
        let meaning = self.symbols.get(own.symbol).copied();
        let meaning = meaning.ok_or_else(|| damaged("a relocation names no symbol"))?;
        let Some(home) = section.home else {
            return Ok(self.relocate_debug(section, own, meaning));
        };
        // It only marks a call that a linker may shorten.
        if own.kind == elf::R_X86_64_TLSDESC_CALL {
            return Ok(());
        }
        if own.offset.saturating_add(4) > section.bytes.len() as u64 {
            return Err(damaged("a relocation lies outside its section"));
        }
        let place = start + own.offset;
        if own.kind == elf::R_X86_64_64 && home != Home::Code {
            let place = if home == Home::ThreadLocals { THREAD_IMAGE + place } else { place };
            self.image.slots.insert(place, Slot::Pointer(meaning.bound.plus(own.addend)));
            return Ok(());
        }
        let is_table = section.name == ".eh_frame" || section.name.starts_with(".gcc_except_table");
        let value = match (home, meaning.own) {
            (Home::Code, _) => self.value(own, meaning, place),
            (Home::Constants | Home::Variables, Some(bound)) => {
                self.value(own, Meaning { bound, ..meaning }, place)
            }
            (Home::Constants, None) if is_table => self.value(own, meaning, place),
            _ => None,
        };
        let what = "an address that is not position-independent (build it with -fPIC)";
        match value {
            Some(value) => {
                let area = if home == Home::Variables {
                    &mut self.image.variables
                } else {
                    &mut self.image.constants
                };
                let offset = (place - area.range.start) as usize;
                area.bytes[offset..][..4].copy_from_slice(&value.to_le_bytes());
            }
            None if own.kind == elf::R_X86_64_NONE => {}
            None if home == Home::Code => _ = self.image.unrelocated.insert(place, what),
            None => self.image.refusal = Some(what.to_owned()),
        }
        Ok(())
    }

    /// The four bytes that go at `place`.
    fn value(&mut self, own: &Relocation, meaning: Meaning, place: u64) -> Option<u32> {
        let relative = |to: u64| to.wrapping_add_signed(own.addend).wrapping_sub(place);
        let offset = match meaning.own {
            Some(Reference::ThreadLocal(offset)) => Some(offset.wrapping_add_signed(own.addend)),
            _ => None,
        };
        let value = match own.kind {
            elf::R_X86_64_PC32 | elf::R_X86_64_PLT32 => match meaning.bound {
                Reference::Local(address) => relative(address),
                other => {
                    let start = self.stand_in();
                    let first = other.plus(own.addend.wrapping_sub(WINDOW as i64 / 2));
                    self.image.windows.insert(start, (start + WINDOW, first));
                    (start + WINDOW / 2).wrapping_sub(place)
                }
            },
            elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX => {
                relative(self.entry(Slot::Address(meaning.bound)))
            }
            elf::R_X86_64_GOTTPOFF => relative(self.entry(Slot::ThreadOffset(meaning.bound))),
            elf::R_X86_64_TLSGD => relative(self.entry(Slot::ThreadIndex(meaning.bound))),
            elf::R_X86_64_TLSLD => {
                relative(self.entry(Slot::ThreadIndex(Reference::ThreadLocal(0))))
            }
            elf::R_X86_64_GOTPC32_TLSDESC => {
                relative(self.entry(Slot::ThreadDescriptor(meaning.bound)))
            }
            elf::R_X86_64_DTPOFF32 => offset?,
            elf::R_X86_64_TPOFF32 => offset?.wrapping_sub(self.image.thread_locals.range.end),
            _ => return None,
        };
        Some(value as u32)
    }

    fn stand_in(&mut self) -> u64 {
        self.next_stand_in += WINDOW;
        self.next_stand_in
    }

    fn entry(&mut self, slot: Slot) -> u64 {
        let address = self.stand_in();
        self.image.slots.insert(address, slot);
        address
    }

    fn relocate_debug(&mut self, section: &Section<'_>, own: &Relocation, meaning: Meaning) {
        let size = match own.kind {
            elf::R_X86_64_32 => 4,
            elf::R_X86_64_64 => 8,
            _ => return,
        };
        let contents = self.image.debug.get_mut(section.name);
        let field =
            contents.and_then(|bytes| bytes.get_mut(own.offset as usize..)?.get_mut(..size));
        if let (Some(field), Some(Reference::Local(address))) = (field, meaning.own) {
            field.copy_from_slice(&address.wrapping_add_signed(own.addend).to_le_bytes()[..size]);
        }
    }
}

//! Gives names and lines to the frames of a log that has only addresses.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs::File;
use std::path::{Path, PathBuf};

use addr2line::Context;
use addr2line::gimli::{self, DwarfSections, EndianSlice, LittleEndian};
use forebode_engine::program::demangle;
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectKind, ObjectSection, ReadCache, SymbolMap, SymbolMapName};

use super::{Code, Error, Frame, Log, Memory, Warning};

/// Where Valgrind loads a position-independent executable on x86-64.
const VALGRIND_BASE: u64 = 0x10_8000;

type Elf<'a> = ElfFile64<'a, Endianness>;

/// The program that wrote a log.
pub struct Executable {
    path: PathBuf,
    image: Vec<u8>,
}

/// Whether the file is a linked ELF file: an executable or a shared library.
pub fn is_linked(path: &Path) -> bool {
    let Ok(file) = File::open(path).map(ReadCache::new) else { return false };
    ElfFile64::<Endianness, _>::parse(&file).is_ok_and(|elf| is_linked_kind(elf.kind()))
}

fn is_linked_kind(kind: ObjectKind) -> bool {
    matches!(kind, ObjectKind::Executable | ObjectKind::Dynamic)
}

impl Executable {
    /// Reads the file, which must be a linked one.
    pub fn open(path: &Path) -> Result<Executable, Error> {
        let failed = |cause| Error::Symbols { path: path.to_owned(), cause };
        let image = std::fs::read(path).map_err(|cause| failed(cause.to_string()))?;
        if !Elf::parse(&image).is_ok_and(|elf| is_linked_kind(elf.kind())) {
            return Err(failed("it is not a whole ELF executable".to_owned()));
        }
        Ok(Executable { path: path.to_owned(), image })
    }

    /// Fills in the frames that lie in this file and have no name.
    pub fn symbolise(&self, log: &mut Log) -> Result<(), Error> {
        let failed = |cause: &dyn std::fmt::Display| Error::Symbols {
            path: self.path.clone(),
            cause: format!("it is damaged: {cause}"),
        };
        let elf = Elf::parse(&self.image).map_err(|cause| failed(&cause))?;
        let section = |id: gimli::SectionId| match elf.section_by_name(id.name()) {
            Some(section) => section.uncompressed_data(),
            None => Ok(Cow::default()),
        };
        let sections = DwarfSections::load(section).map_err(|cause| failed(&cause))?;
        let dwarf = sections.borrow(|section| EndianSlice::new(section, LittleEndian));
        let lines = Context::from_dwarf(dwarf).map_err(|cause| failed(&cause))?;
        let (symbols, mut found) = (elf.symbol_map(), BTreeMap::new());
        let build_id = elf.build_id().map_err(|cause| failed(&cause))?.map(hex::encode);

        for warning in &mut log.warnings {
            let is_moved = warning.tool.is_valgrind() && elf.kind() == ObjectKind::Dynamic;
            let (base, mut is_other) = (if is_moved { VALGRIND_BASE } else { 0 }, false);
            for stack in stacks(warning) {
                for frame in std::mem::take(stack) {
                    let code = self.own_code(&frame);
                    let Some(address) = code.and_then(|code| code.address.checked_sub(base)) else {
                        stack.push(frame);
                        continue;
                    };
                    is_other |= code
                        .is_some_and(|code| code.build_id.is_some() && code.build_id != build_id);
                    if let Entry::Vacant(entry) = found.entry(address) {
                        entry.insert(frames_at(address, &lines, &symbols).map_err(|e| failed(&e))?);
                    }
                    match found[&address].as_slice() {
                        [] => stack.push(frame),
                        frames => stack.extend_from_slice(frames),
                    }
                }
            }
            warning.is_from_other_build |= is_other;
        }
        Ok(())
    }

    /// That of a frame which is to be looked up here. An executable may have been renamed since.
    fn own_code<'a>(&self, frame: &'a Frame) -> Option<&'a Code> {
        let code = frame.code.as_ref().filter(|_| frame.is_nameless())?;
        let is_namesake = Path::new(&code.module).file_name() == self.path.file_name();
        (is_namesake || !frame.is_in_shared_library()).then_some(code)
    }
}

/// Inlined ones first. There are none if no function is known to be there.
fn frames_at(
    address: u64,
    lines: &Context<EndianSlice<'_, LittleEndian>>,
    symbols: &SymbolMap<SymbolMapName<'_>>,
) -> gimli::Result<Vec<Frame>> {
    let (mut frames, mut found) = (Vec::new(), lines.find_frames(address).skip_all_loads()?);
    while let Some(addr2line::Frame { function, location, .. }) = found.next()? {
        let number = |number: Option<u32>| number.filter(|&number| number != 0);
        frames.push(Frame {
            function: function.map(|name| name.raw_name().map(|raw| demangle(&raw))).transpose()?,
            file: location.as_ref().and_then(|at| at.file).map(str::to_owned),
            line: number(location.as_ref().and_then(|at| at.line)),
            column: number(location.and_then(|at| at.column)),
            code: None,
        });
    }
    // The sanitizer's own functions have a symbol and no debug information.
    if frames.last().is_none_or(|outermost| outermost.function.is_none()) {
        let outermost = frames.pop().unwrap_or_default();
        let function = symbols.containing(address).map(|symbol| demangle(symbol.name()));
        frames.extend(function.is_some().then_some(Frame { function, ..outermost }));
    }
    Ok(frames)
}

fn stacks(warning: &mut Warning) -> impl Iterator<Item = &mut Vec<Frame>> {
    let allocation = match &mut warning.memory {
        Memory::Heap(stack) => Some(stack),
        _ => None,
    };
    let accesses = warning.sides.iter_mut().map(|side| &mut side.stack);
    accesses.chain(allocation).chain(&mut warning.spawns)
}

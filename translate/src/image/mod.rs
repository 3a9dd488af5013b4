//! One ELF file, as it would lie in memory.
//!
//! Addresses here are the file's own. An object is laid out and relocated as if it were linked
//! alone, so that the rest of the crate sees one kind of file.

mod elf;
mod fixed;
mod handlers;
mod lines;
mod linked;
mod relocatable;
mod unwind;

use std::collections::BTreeMap;
use std::ops::Range;

use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic};
use rustc_hash::FxHashMap;

use crate::Error;
pub(crate) use handlers::{Action, Handlers, Pad};
pub(crate) use lines::{Lines, SourceFrame};
pub(crate) use unwind::Extent;

/// What a file is to the program. Of two definitions, that of the earlier role counts.
#[derive(Clone, Copy, Debug, Default, Hash, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// An executable that has no bitcode. Its `main` is the program's.
    Executable,
    /// An object, which is part of the program whether or not anything refers to it.
    #[default]
    Object,
    /// An executable that also has bitcode. Only the rest of it is translated.
    Remainder,
    /// A member of a static library.
    Member,
    /// A shared library. Those with a greater depth are constructed earlier.
    Shared {
        /// The longest chain of needs that leads to it.
        depth: usize,
        /// Whether its constructors or destructors matter even if no bitcode refers to it.
        acts_unasked: bool,
    },
    /// A shared library that the program opens as it runs, or that such a one needs.
    PlugIn,
    /// The compiler's shared library of arithmetic, which is used only for what nothing else has.
    Support,
}

/// An executable, shared library or object that has been read.
#[derive(Default)]
pub struct Image {
    pub(crate) path: String,
    pub(crate) role: Role,
    /// It is an executable that must lie at the addresses that it was linked at.
    pub(crate) is_fixed: bool,
    /// Code and constants.
    pub(crate) constants: Area,
    pub(crate) variables: Area,
    /// It starts at zero, and its end is where the thread pointer points.
    pub(crate) thread_locals: Area,
    /// The addresses by which relocations know the contents of `thread_locals`.
    pub(crate) thread_image: Range<u64>,
    pub(crate) code: Vec<Range<u64>>,
    /// The words that the dynamic linker would fill in.
    pub(crate) slots: BTreeMap<u64, Slot>,
    /// Ranges that stand for something else, by their starts: each with its end, and with what
    /// its start stands for.
    windows: BTreeMap<u64, (u64, Reference)>,
    /// Places in code with a relocation that we cannot apply.
    pub(crate) unrelocated: BTreeMap<u64, &'static str>,
    /// Why none of its code can run.
    pub(crate) refusal: Option<String>,
    pub(crate) imports: Vec<Import>,
    /// A symbol that has a version is here as `name@version`, and as `name` if that is the default.
    pub(crate) exports: BTreeMap<String, Export>,
    pub(crate) symbols: BTreeMap<u64, Symbol>,
    extents: BTreeMap<u64, Extent>,
    /// Each with its priority, in the order of the file.
    pub(crate) constructors: Vec<(i64, Reference)>,
    pub(crate) destructors: Vec<(i64, Reference)>,
    /// It asks for a stack that can be run, as nested functions need.
    pub(crate) runs_its_stack: bool,
    build_id: Vec<u8>,
    /// DWARF's sections, by name.
    debug: FxHashMap<String, Vec<u8>>,
}

/// A range of addresses, of which the first have contents and the rest are zeros.
#[derive(Default)]
pub(crate) struct Area {
    pub range: Range<u64>,
    pub bytes: Vec<u8>,
}

/// An address, before symbols are bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reference {
    Local(u64),
    /// An offset into the image's thread-locals.
    ThreadLocal(u64),
    /// The function that the ifunc resolver at this address chooses.
    Chosen(u64),
    /// One of [`Image::imports`], and what is added to it.
    Symbol(usize, i64),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Slot {
    /// A pointer among the program's data.
    Pointer(Reference),
    /// An entry of the global offset table, which never changes.
    Address(Reference),
    /// Likewise, with a thread-local's distance from the thread pointer.
    ThreadOffset(Reference),
    /// Likewise, with what `__tls_get_addr` takes.
    ThreadIndex(Reference),
    /// Likewise, with a function that gives that distance.
    ThreadDescriptor(Reference),
}

#[derive(Clone, Debug)]
pub(crate) struct Import {
    pub name: String,
    pub version: Option<String>,
    pub is_weak: bool,
    pub kind: Option<crate::SymbolKind>,
}

#[derive(Clone, Copy)]
pub(crate) struct Export {
    pub reference: Reference,
    pub is_weak: bool,
}

pub(crate) struct Symbol {
    pub name: String,
    pub size: u64,
    pub is_function: bool,
}

/// That of a constructor which asks for none.
pub(crate) const DEFAULT_PRIORITY: i64 = 65535;

/// An executable's copies of these come right after its own variables.
const NEVER_ADDRESSED: [&str; 3] = ["stdin", "stdout", "stderr"];

impl Area {
    fn from(&self, address: u64) -> Option<&[u8]> {
        self.bytes.get(usize::try_from(address.checked_sub(self.range.start)?).ok()?..)
    }
}

impl Reference {
    pub fn plus(self, offset: i64) -> Reference {
        match self {
            Reference::Local(at) => Reference::Local(at.wrapping_add_signed(offset)),
            Reference::ThreadLocal(at) => Reference::ThreadLocal(at.wrapping_add_signed(offset)),
            Reference::Symbol(index, own) => Reference::Symbol(index, own.wrapping_add(offset)),
            Reference::Chosen(_) => self,
        }
    }
}

impl Image {
    /// Reads the `contents` of the file at `path`, which is used only in names and messages.
    pub fn parse(path: &str, contents: &[u8], role: Role) -> Result<Image, Error> {
        let mut image = Image { path: path.to_owned(), role, ..Image::default() };
        let file = elf::File::parse(contents)?;
        match role {
            Role::Object | Role::Member => relocatable::read(&file, &mut image)?,
            _ => linked::read(&file, &mut image)?,
        }
        image.runs_its_stack = file.runs_its_stack();
        image.add_extents_of_symbols();
        Ok(image)
    }

    /// An object that has nothing but this code.
    pub(crate) fn of_main(bytes: Vec<u8>) -> Image {
        let (range, mut image) = (0..bytes.len() as u64, Image::default());
        image.code.push(range.clone());
        image.constants = Area { range, bytes };
        image
            .exports
            .insert("main".to_owned(), Export { reference: Reference::Local(0), is_weak: false });
        image
    }

    /// Where in a folder of debug information its own would be, if it has no lines itself.
    pub fn debug_file(&self) -> Option<String> {
        let (first, rest) = self.build_id.split_first().filter(|_| !self.has_lines())?;
        let rest = String::from_iter(rest.iter().map(|byte| format!("{byte:02x}")));
        Some(format!(".build-id/{first:02x}/{rest}.debug"))
    }

    /// Takes names and lines from the `contents` of a separate file of debug information.
    pub fn add_debug_file(&mut self, contents: &[u8]) -> Result<(), Error> {
        linked::read_names(&elf::File::parse(contents)?, self)
    }

    /// Makes its code use the program's definitions of these symbols in place of its own.
    pub(crate) fn yield_to(&mut self, is_defined: impl Fn(&str) -> bool) {
        for (name, export) in self.exports.extract_if(.., |name, _| is_defined(name)) {
            let Reference::Local(start) = export.reference else { continue };
            let size = self.symbols.get(&start).map_or(1, |symbol| symbol.size.max(1));
            let symbol = Reference::Symbol(self.imports.len(), 0);
            self.windows.insert(start, (start.saturating_add(size), symbol));
            self.imports.push(Import { name, version: None, is_weak: false, kind: None });
        }
    }

    /// `libz` for `/usr/lib/libz.so.1`, and `crc32.o` for `libz.a(crc32.o)`.
    pub(crate) fn name(&self) -> &str {
        let name = self.path.rsplit(['/', '(']).next().unwrap_or_default().trim_end_matches(')');
        let shared = name.strip_suffix(".so").or_else(|| Some(name.split_once(".so.")?.0));
        shared.unwrap_or(name)
    }

    /// The symbol at `address`, or else the file and the offset.
    pub(crate) fn name_at(&self, address: u64) -> String {
        match self.symbols.get(&address) {
            Some(symbol) => symbol.name.clone(),
            None => format!("{}+{address:#x}", self.name()),
        }
    }

    pub(crate) fn is_code(&self, address: u64) -> bool {
        self.code.iter().any(|range| range.contains(&address))
    }

    /// From `address` to the end of the contents that it lies in.
    pub(crate) fn bytes_from(&self, address: u64) -> &[u8] {
        let found = self.variables.from(address).filter(|bytes| !bytes.is_empty());
        found.or_else(|| self.constants.from(address)).unwrap_or_default()
    }

    /// A number of at most eight bytes that cannot change.
    pub(crate) fn constant_at(&self, address: u64, size: usize) -> Option<u64> {
        let bytes = self.constants.from(address)?.get(..size)?;
        let is_relocated = self.slots.range(address.saturating_sub(7)..address + size as u64);
        (is_relocated.count() == 0 && self.reference_to(address) == Reference::Local(address))
            .then(|| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)))
    }

    /// It is invalid if there is no code at `address`.
    pub(crate) fn decode(&self, address: u64) -> Instruction {
        let bytes = if self.is_code(address) { self.bytes_from(address) } else { &[] };
        Decoder::with_ip(64, bytes, address, DecoderOptions::NONE).decode()
    }

    /// The instructions of a range, one after another.
    pub(crate) fn sweep(&self, range: Range<u64>) -> impl Iterator<Item = Instruction> {
        let bytes = self.bytes_from(range.start);
        let length = bytes.len().min(range.end.saturating_sub(range.start) as usize);
        Decoder::with_ip(64, &bytes[..length], range.start, DecoderOptions::NONE).into_iter()
    }

    pub(crate) fn reference_to(&self, address: u64) -> Reference {
        match self.windows.range(..=address).next_back() {
            Some((&start, &(end, first))) if address < end => first.plus((address - start) as i64),
            _ => Reference::Local(address),
        }
    }

    /// As [`Image::reference_to`], for an address that may only be the end of what lies before it.
    pub(crate) fn address_taken(&self, address: u64) -> Reference {
        match self.reference_to(address) {
            Reference::Symbol(import, _)
                if self.variables.range.contains(&address)
                    && NEVER_ADDRESSED.contains(&self.imports[import].name.as_str()) =>
            {
                Reference::Local(address)
            }
            reference => reference,
        }
    }

    /// What a call of `address` reaches, past any stub of the procedure linkage table.
    pub(crate) fn callee_at(&self, address: u64) -> Reference {
        let reference = self.reference_to(address);
        if reference != Reference::Local(address) {
            return reference;
        }
        let first = self.decode(address);
        let is_marker = first.mnemonic() == Mnemonic::Endbr64;
        let jump = if is_marker { self.decode(first.next_ip()) } else { first };
        let is_jump = jump.mnemonic() == Mnemonic::Jmp;
        is_jump.then(|| self.callee_in_table(&jump)).flatten().unwrap_or(reference)
    }

    /// What the instruction finds in the global offset table, if its operand is there.
    pub(crate) fn callee_in_table(&self, instruction: &Instruction) -> Option<Reference> {
        instruction.is_ip_rel_memory_operand().then_some(())?;
        match self.slots.get(&instruction.ip_rel_memory_address())? {
            Slot::Address(reference) => Some(*reference),
            _ => None,
        }
    }

    pub(crate) fn pointer_at(&self, address: u64) -> Option<Reference> {
        match self.slots.get(&address)? {
            Slot::Pointer(reference) | Slot::Address(reference) => Some(*reference),
            _ => None,
        }
    }

    pub(crate) fn imported_name(&self, reference: Reference) -> Option<&str> {
        match reference {
            Reference::Symbol(index, 0) => Some(&self.imports[index].name),
            _ => None,
        }
    }
}

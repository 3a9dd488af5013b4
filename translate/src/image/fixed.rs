//! An executable that was linked at a fixed address, and so has no relocations for its own pointers.
//!
//! Its constants and variables lie at their real addresses, so a pointer to them is right as the number
//! that it is. Functions and the variables of libraries lie elsewhere. A number that is exactly the
//! address of one of those is taken for a pointer to it.

use std::ops::Range;

use object::read::elf::{SectionHeader, Sym};
use object::{LittleEndian as Endian, elf};

use super::elf::{File, Home};
use super::{Image, Reference, Slot};
use crate::Error;

/// The addresses that the engine keeps free for such an executable.
const ROOM: Range<u64> = 1 << 20..1 << 28;

/// Finds the pointers among its data. `symbols` says what each dynamic symbol stands for.
pub(super) fn add_pointers(
    file: &File<'_>,
    image: &mut Image,
    symbols: &[(Reference, u64)],
) -> Result<(), Error> {
    let whole = image.constants.range.start..image.variables.range.end;
    if whole.start < ROOM.start || whole.end > ROOM.end {
        return Err(Error::Unsupported(
            "it is linked at fixed addresses outside 1 MiB to 256 MiB; build it with -fPIE -pie",
        ));
    }
    // The address of a library's function is that of its stub.
    for (symbol, &(import, _)) in file.elf.elf_dynamic_symbol_table().iter().zip(symbols) {
        let stub = symbol.st_value(Endian);
        if symbol.is_undefined(Endian) && image.is_code(stub) {
            image.windows.insert(stub, (stub + 1, import));
        }
    }
    for section in &file.sections {
        let kinds =
            [elf::SHT_PROGBITS, elf::SHT_PREINIT_ARRAY, elf::SHT_INIT_ARRAY, elf::SHT_FINI_ARRAY];
        let is_data = section.home.is_some_and(|home| home != Home::Code)
            && kinds.contains(&section.header.sh_type(Endian))
            && !section.name.starts_with(".eh_frame");
        let Some(start) = section.address().checked_next_multiple_of(8).filter(|_| is_data) else {
            continue;
        };
        let aligned = section.bytes.get((start - section.address()) as usize..).unwrap_or_default();
        for (place, word) in (start..u64::MAX).step_by(8).zip(aligned.as_chunks().0) {
            let number = u64::from_le_bytes(*word);
            if whole.contains(&number) {
                image.slots.entry(place).or_insert(Slot::Pointer(Reference::Local(number)));
            }
        }
    }
    Ok(())
}

impl Image {
    /// Whether a number in its code can be one of its own addresses.
    pub(crate) fn may_be_address(&self, number: u64) -> bool {
        self.is_fixed && (self.constants.range.start..self.variables.range.end).contains(&number)
    }

    /// What a number in its code stands for, if that is anything but itself.
    pub(crate) fn meaning_of(&self, number: u64) -> Option<Reference> {
        let reference = self.may_be_address(number).then(|| self.address_taken(number))?;
        (reference != Reference::Local(number) || self.is_function(number)).then_some(reference)
    }
}

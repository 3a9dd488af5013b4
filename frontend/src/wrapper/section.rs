//! Makes the section in which clang embeds bitcode fit to pass through any build.

use std::mem::offset_of;
use std::os::unix::fs::FileExt;
use std::path::Path;

use object::elf::{self, FileHeader64, SectionHeader64};
use object::read::elf::{FileHeader, SectionHeader};
use object::{LittleEndian, ReadCache};

/// Under clang's name for it, `ar` and `nm` hand the object to whichever LLVM plugin is installed,
/// which may be too old. Only the first letter differs, as other names may share the rest.
pub(crate) const BITCODE_SECTION: &str = "_llvmbc";
const CLANG_SECTION: &[u8] = b".llvmbc";

/// Renames the section, and marks it as loaded, which `strip` respects, and as retained, which
/// `--gc-sections` respects. Any other file is left alone.
pub(super) fn secure(object: &Path) -> std::io::Result<()> {
    let file = std::fs::File::options().read(true).write(true).open(object)?;
    let Some((name, header)) = locate(&ReadCache::new(&file)) else { return Ok(()) };
    let flags = (elf::SHF_ALLOC | elf::SHF_GNU_RETAIN).0.to_le_bytes();
    file.write_all_at(&BITCODE_SECTION.as_bytes()[..1], name)?;
    file.write_all_at(&flags, header + offset_of!(SectionHeader64<LittleEndian>, sh_flags) as u64)?;
    // The second flag is an extension.
    file.write_all_at(&[elf::ELFOSABI_GNU.0], offset_of!(elf::Ident, os_abi) as u64)
}

/// The offsets of the section's name and of its header.
fn locate(data: &ReadCache<&std::fs::File>) -> Option<(u64, u64)> {
    let header = FileHeader64::<LittleEndian>::parse(data).ok()?;
    let endian = header.endian().ok()?;
    let sections = header.sections(endian, data).ok()?;
    let (index, section) = sections.section_by_name(endian, CLANG_SECTION)?;
    let names = sections.section(header.section_strings_index(endian, data).ok()?).ok()?;
    let name = names.sh_offset(endian) + u64::from(section.sh_name(endian));
    Some((name, header.e_shoff(endian) + (index.0 * size_of_val(section)) as u64))
}

//! Finds where one bitcode file ends and the next begins, in a section that a linker concatenated.

const MAGIC: &[u8] = b"BC\xc0\xde";
const WRAPPER_MAGIC: &[u8] = b"\xde\xc0\x17\x0b";
/// A block at the top level starts with a word that says what it is, and its length in words.
const BLOCK_HEADER: usize = 8;

pub(crate) fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || bytes.starts_with(WRAPPER_MAGIC)
}

/// `None` if the section holds anything but whole files and padding.
pub(crate) fn split(mut section: &[u8]) -> Option<Vec<&[u8]>> {
    let mut files = Vec::new();
    while let Some(start) = section.iter().position(|&byte| byte != 0) {
        let (file, rest) = section[start..].split_at_checked(length_of(&section[start..])?)?;
        files.push(file);
        section = rest;
    }
    Some(files)
}

fn length_of(file: &[u8]) -> Option<usize> {
    file.starts_with(MAGIC).then_some(())?;
    let mut end = MAGIC.len();
    // The two low bits of a block are 1. Those of padding and of the next file are not.
    while file.get(end).is_some_and(|first| first & 3 == 1) {
        let words = u32::from_le_bytes(*file.get(end + 4..)?.first_chunk()?);
        end += BLOCK_HEADER + 4 * words as usize;
    }
    Some(end)
}

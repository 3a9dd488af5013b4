//! Why LLVM could not read a file that starts as bitcode does.

use crate::Error;
use crate::compiler::Unit;
use crate::llvm::MAJOR;

pub(super) fn unreadable_bitcode(unit: &Unit, cause: &str) -> Error {
    let path = unit.path.clone();
    let cause = cause.rsplit("error: ").next().unwrap_or_default().trim();
    match release_of(&unit.contents) {
        Some(release) if release > MAJOR => Error::NewerLlvm { path, release },
        Some(_) => {
            Error::Damaged { path, cause: format!("its bitcode is cut off or corrupt ({cause})") }
        }
        None => Error::Damaged {
            path,
            cause: format!("its bitcode is corrupt, or newer than LLVM {MAJOR} ({cause})"),
        },
    }
}

/// Bitcode opens with a name such as `LLVM23.1.3`. LLVM's C API has no way to ask for it, and its
/// errors do not always tell.
fn release_of(bitcode: &[u8]) -> Option<u32> {
    const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
    let six_bits = |bit: usize| {
        let pair = u16::from_le_bytes(*bitcode.get(bit / 8..)?.first_chunk()?);
        Some((pair >> (bit % 8)) as u8 % 64)
    };
    let char6 = |bit| Some(CHAR6[usize::from(six_bits(bit)?)]);
    // A name with other characters, such as rustc's, has each in two chunks of variable width.
    let vbr6 = |bit| Some((six_bits(bit)? % 32) | ((six_bits(bit + 6)? % 8) << 5));
    (0..256).find_map(|start| {
        release_named((start..).step_by(6).map_while(char6))
            .or_else(|| release_named((start..).step_by(12).map_while(vbr6)))
    })
}

fn release_named(name: impl Iterator<Item = u8>) -> Option<u32> {
    let name: String = name.take(8).map(char::from).collect();
    name.strip_prefix("LLVM")?.split_once('.')?.0.parse().ok()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_release_is_read_from_the_first_bytes() {
        let from_clang_23 = b"\x42\x43\xc0\xde\x35\x14\x00\x00\x05\x00\x00\x00\x62\x0c\x30\x24\
                              \x4a\x59\xbe\xa6\x7d\xfb\xb5\x7f\x0b\x51\x80\x4c\x01\x00\x00\x00";
        assert_eq!(super::release_of(from_clang_23), Some(23));
        assert_eq!(super::release_of(&from_clang_23[..18]), None);
        let from_rustc = b"\x42\x43\xc0\xde\x35\x14\x00\x00\x0e\x00\x00\x00\x62\x0c\x30\x1c\
                           \x41\xc7\x0a\xac\x60\x0b\xad\x20\x07\x72\xe0\x06\x71\xe0\x06\x72";
        assert_eq!(super::release_of(from_rustc), Some(22));
    }
}

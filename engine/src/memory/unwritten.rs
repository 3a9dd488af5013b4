//! Which bits of a page the program has never written.
//!
//! They read as zero, but on a real machine they hold anything. Bits are kept, and not bytes, because
//! setting a bit-field copies its unwritten neighbours.

use std::hash::{Hash, Hasher};

use smallvec::SmallVec;

#[derive(Debug, Default)]
pub(super) struct Unwritten {
    /// How many of the `bits` are not zero. Accesses look no further while none is.
    count: u16,
    /// While there are any, the place of the first. Buffers fill from their start, and padding
    /// mostly comes last, so most accesses lie before it.
    first: u16,
    /// The page is of a local whose block has ended. Writes then leave it unwritten.
    pub is_out_of_scope: bool,
    /// One byte for each of the page's, or none at all if `count` is zero.
    bits: SmallVec<[u8; 32]>,
}

impl Unwritten {
    pub fn all(size: usize, is_out_of_scope: bool) -> Unwritten {
        Unwritten { count: size as u16, first: 0, is_out_of_scope, bits: filled(u8::MAX, size) }
    }

    #[inline(always)]
    pub fn is_none(&self) -> bool {
        self.count == 0
    }

    /// How many bytes at the start of a page of this size are all written.
    #[inline(always)]
    pub fn written_prefix(&self, size: usize) -> usize {
        if self.is_none() { size } else { self.first.into() }
    }

    /// Of these bytes, or nothing if all of them are written.
    #[inline]
    pub fn within(&self, offset: usize, size: usize) -> &[u8] {
        let bits = self.bits.get(offset..self.bits.len().min(offset + size)).unwrap_or_default();
        if bits.iter().any(|&bits| bits != 0) { bits } else { &[] }
    }

    /// Whether any of these bytes is partly unwritten. Those beyond the page count as such.
    #[inline(always)]
    pub fn has_any(&self, offset: usize, size: usize) -> bool {
        self.bits.get(offset..offset + size).is_none_or(|bits| count_of(bits) > 0)
    }

    #[inline]
    pub fn clear(&mut self, offset: usize, size: usize) {
        let Some(bits) = self.bits.get_mut(offset..offset + size) else { return };
        let cleared = count_of(bits);
        if cleared > 0 && !self.is_out_of_scope {
            bits.fill(0);
            self.recount(self.count - cleared);
        }
    }

    /// `page_size` is how many bytes the page has.
    pub fn set(&mut self, offset: usize, new: &[u8], page_size: usize) {
        if self.is_none() {
            (self.bits, self.first) = (filled(0, page_size), offset as u16);
        }
        self.first = self.first.min(offset as u16);
        let bits = &mut self.bits[offset..][..new.len()];
        let count = self.count - count_of(bits) + count_of(new);
        bits.copy_from_slice(new);
        self.recount(count);
    }

    fn recount(&mut self, count: u16) {
        self.count = count;
        if count == 0 {
            self.bits = SmallVec::new();
        } else {
            let written = self.bits[self.first.into()..].iter().take_while(|&&bits| bits == 0);
            self.first += written.count() as u16;
        }
    }
}

/// As `SmallVec::from_elem`, which fills a short one byte by byte.
#[inline]
pub(super) fn filled(byte: u8, size: usize) -> SmallVec<[u8; 32]> {
    if size <= 32 { SmallVec::from_buf_and_len([byte; 32], size) } else { vec![byte; size].into() }
}

/// How many are not zero. Most accesses are of a word or of half of one, which is quicker whole.
#[inline(always)]
fn count_of(bits: &[u8]) -> u16 {
    const LOW: u64 = u64::from_le_bytes([0x7f; 8]);
    let word = match *bits {
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        [a, b, c, d, e, f, g, h] => u64::from_le_bytes([a, b, c, d, e, f, g, h]),
        _ => return bits.iter().map(|&bits| u16::from(bits != 0)).sum(),
    };
    let flags = ((((word & LOW) + LOW) | word) >> 7) & u64::from_le_bytes([1; 8]);
    (flags.wrapping_mul(u64::from_le_bytes([1; 8])) >> 56) as u16
}

/// `SmallVec` clones element by element, which is slow for bytes.
impl Clone for Unwritten {
    fn clone(&self) -> Unwritten {
        Unwritten { bits: SmallVec::from_slice(&self.bits), ..*self }
    }
}

impl Hash for Unwritten {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        if !self.is_none() {
            (self.is_out_of_scope, self.bits.as_slice()).hash(hasher);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
            #[test]
            fn it_agrees_with_a_plain_array(edits: Vec<(bool, u8, [u8; 4])>) {
                let (mut unwritten, mut plain) = (Unwritten::all(12, false), [u8::MAX; 12]);
                for (is_cleared, offset, bits) in edits {
                    let (offset, bits) = (usize::from(offset % 9), bits.map(|bits| bits & 0x11));
                    match is_cleared {
                        true => unwritten.clear(offset, 4),
                        false => unwritten.set(offset, &bits, 12),
                    }
                    plain[offset..][..4].copy_from_slice(&if is_cleared { [0; 4] } else { bits });
                    prop_assert_eq!(unwritten.is_none(), plain == [0; 12]);
    prop_assert_eq!(unwritten.written_prefix(12), plain.iter().take_while(|&&bits| bits == 0).count());
                    prop_assert!(unwritten.is_none() || unwritten.within(0, 12) == plain);
                }
            }
        }
}

//! The bytes of one file. A fork shares them, and a write copies only the blocks that it touches.

use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use crate::Ranges;
use crate::digest_map::DigestMap;

const BLOCK: usize = 4096;

#[derive(Clone, Default)]
pub(super) struct Contents {
    /// The path under which the host has the file, if it does.
    host_path: Option<Arc<str>>,
    /// What the host has, of which truncation has left `original_len` bytes. Zeros follow it.
    original: Arc<[u8]>,
    original_len: usize,
    /// Where the program has replaced those.
    overwritten: Ranges,
    /// By number, the blocks that were written. Past `len` they are zero.
    blocks: DigestMap<usize, Arc<[u8; BLOCK]>>,
    len: usize,
}

impl Contents {
    pub fn new(original: Arc<[u8]>) -> Contents {
        let len = original.len();
        Contents { original, original_len: len, len, ..Contents::default() }
    }

    /// Those of a host file that has `size` bytes and begins with `original`.
    pub fn from_host(path: &str, original: Arc<[u8]>, size: u64) -> Contents {
        let (host_path, len) = (Some(path.into()), size as usize);
        Contents { host_path, original_len: len, len, ..Contents::new(original) }
    }

    pub fn host_path(&self) -> Option<&Arc<str>> {
        self.host_path.as_ref()
    }

    /// Which of these bytes are still the host's.
    pub fn original_parts(&self, offset: u64, size: u64) -> impl Iterator<Item = Range<u64>> {
        self.overwritten.gaps(offset..offset.saturating_add(size).min(self.original_len as u64))
    }

    pub fn len(&self) -> u64 {
        self.len as u64
    }

    /// As many of these bytes as the file has.
    pub fn read(&self, offset: u64, size: u64) -> Vec<u8> {
        let range = offset.min(self.len())..offset.saturating_add(size).min(self.len());
        let mut bytes = Vec::with_capacity((range.end - range.start) as usize);
        for (number, within) in split(range.start as usize..range.end as usize) {
            let end = bytes.len() + within.len();
            let stored = self.stored(number).get(within.start..).unwrap_or_default();
            bytes.extend_from_slice(&stored[..stored.len().min(within.len())]);
            bytes.resize(end, 0);
        }
        bytes
    }

    pub fn write(&mut self, offset: u64, mut bytes: &[u8]) {
        self.overwritten
            .insert(offset..(offset + bytes.len() as u64).min(self.original_len as u64));
        for (number, within) in split(offset as usize..offset as usize + bytes.len()) {
            let (mut block, stored) = ([0; BLOCK], self.stored(number));
            block[..stored.len()].copy_from_slice(stored);
            let piece;
            (piece, bytes) = bytes.split_at(within.len());
            self.len = self.len.max(number * BLOCK + within.end);
            block[within].copy_from_slice(piece);
            self.blocks.insert(number, Arc::new(block));
        }
    }

    pub fn resize(&mut self, len: u64) {
        let len = len as usize;
        if len < self.len {
            self.original_len = self.original_len.min(len);
            self.blocks.remove_where(|number| number * BLOCK >= len);
            self.blocks.update(&(len / BLOCK), |last| Arc::make_mut(last)[len % BLOCK..].fill(0));
        }
        self.len = len;
    }

    /// The start of a block. The rest of it is zero.
    fn stored(&self, number: usize) -> &[u8] {
        if let Some(block) = self.blocks.get(&number) {
            return &block[..];
        }
        let end = self.original_len.min(self.original.len()).min((number + 1) * BLOCK);
        self.original.get(number * BLOCK..end).unwrap_or_default()
    }
}

/// The original is left out: the inode's number says which it is.
impl Hash for Contents {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (self.original_len, &self.blocks, self.len).hash(hasher);
    }
}

/// Cuts a range of bytes into block numbers and ranges within them.
fn split(Range { start, end }: Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
    let within = move |number: usize| {
        let base = number * BLOCK;
        (number, start.saturating_sub(base)..(end - base).min(BLOCK))
    };
    (start / BLOCK..end.div_ceil(BLOCK)).map(within).filter(|(_, range)| !range.is_empty())
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn it_behaves_like_a_vector(
            original in 0..3 * BLOCK,
            edits in vec((any::<bool>(), 0..4 * BLOCK, 1..2 * BLOCK), 0..8),
        ) {
            let mut model: Vec<u8> = (0..original).map(|index| index as u8 | 1).collect();
            let mut contents = Contents::new(model.as_slice().into());
            for (is_write, offset, size) in edits {
                let (fork, before) = (contents.clone(), model.clone());
                if is_write {
                    contents.write(offset as u64, &vec![size as u8; size]);
                    model.resize(model.len().max(offset + size), 0);
                    model[offset..offset + size].fill(size as u8);
                } else {
                    contents.resize(offset as u64);
                    model.resize(offset, 0);
                }
                prop_assert_eq!(&contents.read(0, u64::MAX), &model);
                let tail = model.get(size..).unwrap_or_default();
                prop_assert_eq!(contents.read(size as u64, u64::MAX), tail);
                prop_assert_eq!(fork.read(0, u64::MAX), before);
            }
        }
    }
}

//! A growing run of bytes that forks share, and that is compared without being read.

use std::sync::Arc;

use crate::fingerprint::fingerprint_of;

const CHUNK: usize = 256;

/// Equal bytes give equal chunks, however they were pushed.
#[derive(Clone, Debug, Default)]
pub(crate) struct Rope(Option<Arc<Parts>>);

#[derive(Clone, Debug, Default)]
struct Parts {
    /// Each with the digest of all bytes up to its end.
    chunks: im::Vector<(Arc<[u8]>, u64)>,
    /// Less than a chunk.
    rest: Vec<u8>,
    digest: u64,
}

impl Parts {
    fn digest_of(&self, chunks: usize) -> u64 {
        chunks.checked_sub(1).map_or(0, |last| self.chunks[last].1)
    }

    fn piece(&self, index: usize) -> &[u8] {
        self.chunks.get(index).map_or(&self.rest, |chunk| &chunk.0)
    }
}

impl Rope {
    pub fn push(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let parts = Arc::make_mut(self.0.get_or_insert_default());
            let (fitting, others) = bytes.split_at(bytes.len().min(CHUNK - parts.rest.len()));
            parts.rest.extend_from_slice(fitting);
            parts.digest = fingerprint_of((parts.digest_of(parts.chunks.len()), &parts.rest));
            if parts.rest.len() == CHUNK {
                parts.chunks.push_back((parts.rest.drain(..).collect(), parts.digest));
            }
            bytes = others;
        }
    }

    pub fn len(&self) -> usize {
        self.0.as_ref().map_or(0, |parts| parts.chunks.len() * CHUNK + parts.rest.len())
    }

    pub fn digest(&self) -> u64 {
        self.0.as_ref().map_or(0, |parts| parts.digest)
    }

    pub fn to_vec(&self) -> Vec<u8> {
        let Some(parts) = &self.0 else { return Vec::new() };
        (0..=parts.chunks.len()).map(|index| parts.piece(index)).collect::<Vec<_>>().concat()
    }

    /// Whether neither is a prefix of the other.
    pub fn contradicts(&self, other: &Rope) -> bool {
        let (Some(ours), Some(theirs)) = (&self.0, &other.0) else { return false };
        let common = ours.chunks.len().min(theirs.chunks.len());
        ours.digest != theirs.digest
            && (ours.digest_of(common) != theirs.digest_of(common)
                || ours.piece(common).iter().zip(theirs.piece(common)).any(|(a, b)| a != b))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn rope(bytes: &[u8], piece: usize) -> Rope {
        let mut rope = Rope::default();
        bytes.chunks(piece).for_each(|piece| rope.push(piece));
        rope
    }

    proptest! {
        #[test]
        fn ropes_compare_as_their_bytes_do(
            lengths in [0..1100usize, 0..1100],
            pieces in [1..600usize, 1..600],
            changed in 0..1500usize,
        ) {
            let ours: Vec<u8> = (0..lengths[0]).map(|index| index as u8).collect();
            let theirs: Vec<u8> = (0..lengths[1]).map(|i| i as u8 ^ u8::from(i == changed)).collect();
            let (a, b) = (rope(&ours, pieces[0]), rope(&theirs, pieces[1]));
            prop_assert_eq!((a.len(), &a.to_vec()), (ours.len(), &ours));
            prop_assert_eq!(a.digest(), rope(&ours, pieces[1]).digest());
            prop_assert_eq!(a.digest() == b.digest(), ours == theirs);
            prop_assert_eq!(a.contradicts(&b), !ours.starts_with(&theirs) && !theirs.starts_with(&ours));
        }
    }
}

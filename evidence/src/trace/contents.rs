//! An input in a trace: the bytes that the run read, and the size of the whole.
//!
//! All but the shortest are kept in files of their own, named by their hashes, which the traces of
//! a folder share. A long input is cut at fixed offsets, so runs that read more or less of it
//! still share most of it.

use std::collections::BTreeMap;
use std::ops::Range;

use forebode_posix_model::{Excerpt, Ranges};
use serde::{Deserialize, Serialize};

use super::text::Text;
use crate::subject::hash_of;

pub(crate) const INPUT_PREFIX: &str = "forebode-input-";
/// Up to here, the bytes take about as much room as their hash would.
const MAX_INLINE: usize = 128;
const PIECE: u64 = 1 << 20;
/// No run has had a larger input.
const MAX_SIZE: u64 = 1 << 40;

/// The pieces that are kept in files of their own, by their hashes.
pub(super) type Inputs = BTreeMap<String, Vec<u8>>;

pub(crate) fn input_name(hash: &str) -> String {
    let digits = hash.chars().filter(char::is_ascii_hexdigit).take(32);
    INPUT_PREFIX.chars().chain(digits).collect()
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum Contents {
    Whole(Text),
    /// The `pieces`, end to end, are the bytes of the ranges that were `read`.
    Parts {
        size: u64,
        read: Vec<[u64; 2]>,
        pieces: Vec<Piece>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum Piece {
    Inline(Text),
    Stored { sha256: String },
}

impl Contents {
    pub fn whole(bytes: &[u8], inputs: &mut Inputs) -> Contents {
        let size = bytes.len() as u64;
        Contents::of(bytes, size, &Ranges::from_iter(std::iter::once(0..size)), inputs)
    }

    /// What was `read` of an input that begins with `bytes`.
    pub fn of(bytes: &[u8], size: u64, read: &Ranges, inputs: &mut Inputs) -> Contents {
        if size <= MAX_INLINE as u64 && read.gaps(0..size).next().is_none() {
            return Contents::Whole(Text(bytes.to_vec()));
        }
        let mut pieces = BTreeMap::<u64, Vec<u8>>::new();
        for Range { mut start, end } in read.iter() {
            while start < end {
                let cut = end.min((start + 1).next_multiple_of(PIECE));
                pieces
                    .entry(start / PIECE)
                    .or_default()
                    .extend(&bytes[start as usize..cut as usize]);
                start = cut;
            }
        }
        let keep = |piece: Vec<u8>| {
            if piece.len() <= MAX_INLINE {
                return Piece::Inline(Text(piece));
            }
            let sha256 = hash_of(&piece);
            inputs.insert(sha256.clone(), piece);
            Piece::Stored { sha256 }
        };
        let read = read.iter().map(|range| [range.start, range.end]).collect();
        Contents::Parts { size, read, pieces: pieces.into_values().map(keep).collect() }
    }

    /// Those of the [`Inputs`] that it needs.
    pub fn hashes(&self) -> impl Iterator<Item = &String> {
        let pieces = if let Contents::Parts { pieces, .. } = self { &pieces[..] } else { &[] };
        pieces.iter().filter_map(|piece| match piece {
            Piece::Inline(_) => None,
            Piece::Stored { sha256 } => Some(sha256),
        })
    }

    /// The input up to its last known byte, with zeros for the others, and what is known of it if
    /// that is not all.
    pub fn restore(&self, inputs: &Inputs) -> Result<(Vec<u8>, Option<Excerpt>), String> {
        let (size, read, pieces) = match self {
            Contents::Whole(text) => return Ok((text.0.clone(), None)),
            Contents::Parts { size, read, pieces } => (*size, read, pieces),
        };
        let pieces = pieces.iter().map(|piece| match piece {
            Piece::Inline(text) => Ok(&text.0[..]),
            Piece::Stored { sha256 } => (inputs.get(sha256).map(Vec::as_slice))
                .ok_or_else(|| format!("its input `{}` is missing", input_name(sha256))),
        });
        let pieces = pieces.collect::<Result<Vec<_>, _>>()?;
        let is_in_order = read.as_flattened().iter().chain([&size, &MAX_SIZE]).is_sorted();
        let total = || read.iter().map(|[start, end]| end - start).sum::<u64>();
        if !is_in_order || total() != pieces.iter().map(|piece| piece.len() as u64).sum::<u64>() {
            return Err("the pieces of an input do not fit its size and what was read".to_owned());
        }
        let (joined, mut bytes) = (pieces.concat(), Vec::new());
        let length = read.last().map_or(0, |[_, end]| *end as usize);
        bytes.try_reserve_exact(length).map_err(|_| "an input does not fit into memory")?;
        let mut rest = &joined[..];
        for &[start, end] in read {
            let own;
            (own, rest) = rest.split_at((end - start) as usize);
            bytes.resize(start as usize, 0);
            bytes.extend_from_slice(own);
        }
        let known = read.iter().map(|&[start, end]| start..end).collect();
        Ok((bytes, (total() < size).then_some(Excerpt { size, known })))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_that_read_more_or_less_of_an_input_share_most_of_it() {
        let bytes: Vec<u8> = (0..3 * PIECE).map(|at| (at % 251 + 1) as u8).collect();
        let mut inputs = Inputs::new();
        for ranges in [[0..0, 0..3 * PIECE], [0..9, 9..2 * PIECE + 5], [3..9, PIECE..2 * PIECE]] {
            let read = Ranges::from_iter(ranges);
            let json = serde_json::to_string(&Contents::of(&bytes, 3 * PIECE, &read, &mut inputs));
            let contents: Contents = serde_json::from_str(&json.unwrap()).unwrap();
            let (restored, excerpt) = contents.restore(&inputs).unwrap();
            let part = |range: Range<u64>| range.start as usize..range.end as usize;
            assert!(read.iter().all(|own| restored[part(own.clone())] == bytes[part(own)]));
            let mut gaps = read.gaps(0..restored.len() as u64);
            assert!(gaps.all(|own| restored[part(own)].iter().all(|&byte| byte == 0)));
            let is_partial = read.gaps(0..3 * PIECE).next().is_some();
            assert_eq!(excerpt.map(|own| own.known), is_partial.then(|| read.clone()));
        }
        assert_eq!(inputs.values().map(Vec::len).sum::<usize>(), bytes.len());
    }
}

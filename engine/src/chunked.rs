//! A vector with an element for each thread that a run has had, however long ago.

use std::ops::{Index, IndexMut};

use triomphe::Arc;

use crate::sharing::unshare;

const CHUNK: usize = 64;

/// A growing vector whose clones share all but its first elements, chunk by chunk.
///
/// A program that starts a thread for each request soon has thousands, nearly all finished. Their
/// elements no longer change, so a copy of its run need not copy them.
#[derive(Clone, Debug)]
pub struct Chunked<T> {
    /// Most runs have no more, and reach these as quickly as a plain vector's.
    first: Vec<T>,
    /// Empty until `first` has a whole chunk. All but the last are whole too.
    rest: Vec<Arc<Vec<T>>>,
}

impl<T> Default for Chunked<T> {
    fn default() -> Self {
        Chunked { first: Vec::new(), rest: Vec::new() }
    }
}

impl<T> Chunked<T> {
    /// How many elements it has.
    #[inline]
    pub fn count(&self) -> usize {
        self.rest.last().map_or(self.first.len(), |last| CHUNK * self.rest.len() + last.len())
    }

    /// `None` past the end.
    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<&T> {
        match index / CHUNK {
            0 => self.first.get(index),
            chunk => self.rest.get(chunk - 1)?.get(index % CHUNK),
        }
    }

    /// All elements, in order.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.first.iter().chain(self.rest.iter().flat_map(|chunk| chunk.iter()))
    }
}

impl<T: Clone> Chunked<T> {
    /// The element, whose chunk is copied first if a clone shares it.
    #[inline(always)]
    pub fn get_mut(&mut self, index: usize) -> Option<&mut T> {
        match index / CHUNK {
            0 => self.first.get_mut(index),
            chunk => unshare(self.rest.get_mut(chunk - 1)?).get_mut(index % CHUNK),
        }
    }

    /// Adds an element at the end.
    pub fn push(&mut self, element: T) {
        match self.rest.last_mut() {
            None if self.first.len() < CHUNK => self.first.push(element),
            Some(last) if last.len() < CHUNK => unshare(last).push(element),
            _ => self.rest.push(Arc::new(vec![element])),
        }
    }
}

impl<T> Index<usize> for Chunked<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, index: usize) -> &T {
        self.get(index).expect("the index is within the vector")
    }
}

impl<T: Clone> IndexMut<usize> for Chunked<T> {
    #[inline(always)]
    fn index_mut(&mut self, index: usize) -> &mut T {
        self.get_mut(index).expect("the index is within the vector")
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn it_and_its_clones_behave_as_plain_vectors(
            changes in prop::collection::vec((0..8u8, any::<u16>()), 0..600),
        ) {
            let (mut own, mut plain) = (Chunked::default(), Vec::new());
            let mut clones = Vec::new();
            for (kind, value) in changes {
                match (kind, usize::from(value).checked_rem(plain.len())) {
                    (0, _) => clones.push((own.clone(), plain.clone())),
                    (1 | 2, Some(index)) => (own[index], plain[index]) = (value, value),
                    _ => {
                        own.push(value);
                        plain.push(value);
                    }
                }
            }
            for (own, plain) in clones.into_iter().chain([(own, plain)]) {
                prop_assert_eq!(own.count(), plain.len());
                prop_assert!(own.iter().eq(&plain));
                prop_assert!((0..plain.len() + CHUNK).all(|at| own.get(at) == plain.get(at)));
            }
        }
    }
}

//! Hashes that stand in for states when states are compared.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::quality::FixedState;

/// A well-mixed hash. It is not stable across builds, so it is never stored or used for ordering.
pub fn fingerprint_of(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

/// For what is not at hand as one value.
pub(crate) fn hasher() -> impl Hasher {
    FixedState::default().build_hasher()
}

/// The remembered fingerprint of something that states share. Whoever changes that thing clears it.
#[derive(Debug, Default)]
pub(crate) struct Memo(AtomicU64);

impl Memo {
    const UNKNOWN: u64 = 0;

    pub(crate) fn get_or(&self, compute: impl FnOnce() -> u64) -> u64 {
        let mut fingerprint = self.0.load(Ordering::Relaxed);
        if fingerprint == Self::UNKNOWN {
            fingerprint = compute();
            self.0.store(fingerprint, Ordering::Relaxed);
        }
        fingerprint
    }

    pub(crate) fn is_known(&self) -> bool {
        self.0.load(Ordering::Relaxed) != Self::UNKNOWN
    }

    #[inline(always)]
    pub(crate) fn clear(&mut self) {
        *self.0.get_mut() = Self::UNKNOWN;
    }
}

impl Clone for Memo {
    fn clone(&self) -> Memo {
        Memo(self.0.load(Ordering::Relaxed).into())
    }
}

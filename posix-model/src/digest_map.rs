//! A persistent map that is cloned and hashed in constant time.

use std::hash::{Hash, Hasher};
use std::ops::Deref;

use forebode_engine::fingerprint_of;

/// The digest is the sum of the entries' fingerprints, so it does not depend on their history.
#[derive(Clone)]
pub(crate) struct DigestMap<K, V> {
    entries: im::OrdMap<K, V>,
    digest: u64,
}

impl<K: Ord + Clone + Hash, V: Clone + Hash> DigestMap<K, V> {
    pub fn insert(&mut self, key: K, value: V) {
        self.digest = self.digest.wrapping_add(fingerprint_of((&key, &value)));
        if let Some(old) = self.entries.insert(key.clone(), value) {
            self.digest = self.digest.wrapping_sub(fingerprint_of((&key, &old)));
        }
    }

    pub fn remove(&mut self, key: &K) -> Option<V> {
        let old = self.entries.remove(key)?;
        self.digest = self.digest.wrapping_sub(fingerprint_of((key, &old)));
        Some(old)
    }

    /// Changes the value of `key`, if it has one.
    pub fn update<R>(&mut self, key: &K, change: impl FnOnce(&mut V) -> R) -> Option<R> {
        let value = self.entries.get_mut(key)?;
        self.digest = self.digest.wrapping_sub(fingerprint_of((key, &*value)));
        let result = change(value);
        self.digest = self.digest.wrapping_add(fingerprint_of((key, &*value)));
        Some(result)
    }

    pub fn remove_where(&mut self, is_unwanted: impl Fn(&K) -> bool) {
        let unwanted: Vec<K> = self.keys().filter(|key| is_unwanted(key)).cloned().collect();
        unwanted.iter().for_each(|key| _ = self.remove(key));
    }
}

impl<K, V> Default for DigestMap<K, V> {
    fn default() -> Self {
        DigestMap { entries: im::OrdMap::new(), digest: 0 }
    }
}

impl<K, V> Deref for DigestMap<K, V> {
    type Target = im::OrdMap<K, V>;

    fn deref(&self) -> &Self::Target {
        &self.entries
    }
}

impl<K, V> Hash for DigestMap<K, V> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(self.digest);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn the_digest_depends_on_the_entries_alone(edits: Vec<(u8, u8, u8)>) {
            let mut map = DigestMap::default();
            for (operation, key, value) in edits {
                match operation % 3 {
                    0 => map.insert(key % 8, value),
                    1 => _ = map.remove(&(key % 8)),
                    _ => _ = map.update(&(key % 8), |old| *old ^= value),
                }
            }
            let mut rebuilt = DigestMap::default();
            map.iter().for_each(|(&key, &value)| rebuilt.insert(key, value));
            prop_assert_eq!(map.digest, rebuilt.digest);
            rebuilt.insert(8, 0);
            prop_assert_ne!(map.digest, rebuilt.digest);
        }
    }
}

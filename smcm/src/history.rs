//! The recent writes of each location, in modification order. Forks share what they have in common.

use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use forebode_engine::consistency::{Location, Operation, Version};
use forebode_engine::{Actor, fingerprint_of};

use crate::page_filter::PageFilter;

/// The oldest write of a longer history reaches all threads.
pub const MAX_WRITES: usize = 16;
/// With more locations than this, all writes do.
const MAX_LOCATIONS: usize = 1 << 12;

/// `T` is what a model knows of each write. The first of a history is one that all threads have.
#[derive(Clone, Debug, Default)]
pub(crate) struct Write<T> {
    pub value: u128,
    pub writer: Option<Actor>,
    pub tag: T,
}

/// States are equal whichever step made a write.
impl<T: Hash> Hash for Write<T> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        (self.value, &self.tag).hash(hasher);
    }
}

#[derive(Clone, Debug)]
struct History<T> {
    size: u64,
    writes: Vec<Write<T>>,
    fingerprint: u64,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Histories<T> {
    by_address: im::OrdMap<u64, Arc<History<T>>>,
    pages: PageFilter,
    /// The sum of theirs.
    fingerprint: u64,
}

impl<T: Clone + Default + Hash> Histories<T> {
    pub fn location_at(&self, bytes: Range<u64>) -> Location {
        match self.by_address.get_prev(&bytes.start) {
            Some((&address, own)) if bytes.start < address + own.size => {
                Location { address, size: own.size }
            }
            _ => {
                let next = self.by_address.get_next(&bytes.start).map(|(&next, _)| next);
                let end = bytes.end.min(next.unwrap_or(u64::MAX));
                Location { address: bytes.start, size: end - bytes.start }
            }
        }
    }

    pub fn at(&self, address: u64) -> &[Write<T>] {
        self.by_address.get(&address).map_or(&[], |history| &history.writes)
    }

    /// Empty if the location has none, or has been written since without the model's knowledge.
    pub fn of(&self, operation: &Operation) -> &[Write<T>] {
        let writes = self.at(operation.location.address);
        if writes.last().is_some_and(|last| last.value == operation.newest) { writes } else { &[] }
    }

    /// Begins the history anew, from what memory holds.
    pub fn begin(&mut self, operation: &Operation) {
        let Location { address, size } = operation.location;
        self.remove(address);
        self.pages.add(address);
        let writes = vec![Write { value: operation.newest, ..Write::default() }];
        self.by_address.insert(address, Arc::new(History { size, writes, fingerprint: 0 }));
    }

    pub fn edit(&mut self, address: u64, change: impl FnOnce(&mut Vec<Write<T>>)) {
        let Some(history) = self.by_address.get_mut(&address).map(Arc::make_mut) else { return };
        change(&mut history.writes);
        // One write leaves a read no choice, as none does.
        let has_choice = history.writes.len() > 1;
        let new = if has_choice { fingerprint_of((address, &history.writes)) } else { 0 };
        let old = std::mem::replace(&mut history.fingerprint, new);
        self.fingerprint = self.fingerprint.wrapping_sub(old).wrapping_add(new);
    }

    pub fn remove(&mut self, address: u64) {
        let removed = self.by_address.remove(&address);
        self.fingerprint = self.fingerprint.wrapping_sub(removed.map_or(0, |old| old.fingerprint));
    }

    /// The first location in these bytes.
    pub fn first_in(&self, bytes: &Range<u64>) -> Option<u64> {
        self.pages.may_have_any(bytes).then_some(())?;
        self.by_address
            .get_next(&bytes.start)
            .map(|(&own, _)| own)
            .filter(|own| bytes.contains(own))
    }

    pub fn is_empty(&self) -> bool {
        self.by_address.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.by_address.len() >= MAX_LOCATIONS
    }

    pub fn fingerprint(&self) -> u64 {
        self.fingerprint
    }
}

/// Those of `writes` whose indices are `visible`, newest first.
pub(crate) fn versions<T>(writes: &[Write<T>], visible: impl Fn(usize) -> bool) -> Vec<Version> {
    let by_age = writes.iter().enumerate().rev().enumerate();
    by_age
        .filter(|&(age, (index, _))| age == 0 || visible(index))
        .map(|(age, (_, &Write { value, writer, .. }))| Version { age, value, writer })
        .collect()
}

//! Reachability, for searches whose nodes are more than a state.

use std::collections::HashSet;
use std::hash::Hash;

/// Everything that `successors` leads to from `starts`, themselves included.
pub fn reachable<T: Copy + Eq + Hash, I: IntoIterator<Item = T>>(
    starts: impl IntoIterator<Item = T>,
    successors: impl Fn(T) -> I,
) -> HashSet<T> {
    let mut seen: HashSet<T> = starts.into_iter().collect();
    let mut pending: Vec<T> = seen.iter().copied().collect();
    while let Some(item) = pending.pop() {
        pending.extend(successors(item).into_iter().filter(|next| seen.insert(*next)));
    }
    seen
}

//! Sets of offsets into a file.

use std::ops::Range;

/// A set of offsets, kept as ranges. Forks share it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Ranges {
    /// From start to end. No range is empty, and no two overlap or touch.
    ends: im::OrdMap<u64, u64>,
}

impl Ranges {
    /// Adds these offsets.
    pub fn insert(&mut self, Range { mut start, mut end }: Range<u64>) {
        if start >= end {
            return;
        }
        if let Some((&before, &reach)) = self.ends.get_prev(&start).filter(|own| *own.1 >= start) {
            if reach >= end {
                return;
            }
            start = before;
        }
        while let Some((&next, &reach)) =
            self.ends.get_next(&(start + 1)).filter(|own| *own.0 <= end)
        {
            end = end.max(reach);
            self.ends.remove(&next);
        }
        self.ends.insert(start, end);
    }

    /// In ascending order.
    pub fn iter(&self) -> impl Iterator<Item = Range<u64>> {
        self.ends.iter().map(|(&start, &end)| start..end)
    }

    /// Whether it has no offset.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The parts of `within` that are not in the set.
    pub fn gaps(&self, within: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let mut start = within.start;
        std::iter::from_fn(move || {
            start = self.ends.get_prev(&start).map_or(start, |(_, &reach)| start.max(reach));
            let end = self.ends.get_next(&start).map_or(within.end, |(&at, _)| at.min(within.end));
            (start < end).then(|| std::mem::replace(&mut start, end)..end)
        })
    }
}

impl FromIterator<Range<u64>> for Ranges {
    fn from_iter<I: IntoIterator<Item = Range<u64>>>(all: I) -> Ranges {
        let mut ranges = Ranges::default();
        all.into_iter().for_each(|range| ranges.insert(range));
        ranges
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn it_behaves_like_a_set_of_numbers(
            added in vec((0..60u64, 0..12u64), 0..10),
            (from, to) in (0..70u64, 0..70u64),
        ) {
            let added = added.into_iter().map(|(start, size)| start..start + size);
            let (ranges, model): (Ranges, BTreeSet<u64>) =
                (added.clone().collect(), added.flatten().collect());
            prop_assert!(ranges.iter().flatten().eq(model.iter().copied()));
            prop_assert!(ranges.iter().all(|range| !model.contains(&range.end)));
            prop_assert!(ranges.gaps(from..to).flatten().eq((from..to).filter(|at| !model.contains(at))));
        }
    }
}

//! Forked page tables against plain maps that are copied whole.

use std::collections::BTreeMap;

use forebode_engine::memory::PageTable;
use forebode_engine::memory::layout::{AREA_SIZE, PAGE_SIZE};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Pages on both sides of the table's inner boundaries, in two areas.
fn addresses() -> impl Iterator<Item = u64> + Clone {
    let pages = [0, 62, 4094].into_iter().flat_map(|first| first..first + 6);
    pages.flat_map(|page| [1, 5].map(|area| area * AREA_SIZE + page * PAGE_SIZE))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn forks_never_see_each_other(actions in prop::collection::vec((0..4u8, any::<usize>(), 0..36usize, 1..4u64), 1..60)) {
        let mut forks = vec![(PageTable::default(), BTreeMap::new())];
        for (value, (action, fork, address, pages)) in actions.into_iter().enumerate() {
            let (fork, address) = (fork % forks.len(), addresses().nth(address).unwrap());
            let (table, model) = &mut forks[fork];
            let range = (0..pages).map(|page| address + page * PAGE_SIZE);
            match action {
                0 => {
                    table.fill(address, pages * PAGE_SIZE, value);
                    model.extend(range.map(|page| (page, value)));
                }
                1 => {
                    table.clear(address, pages * PAGE_SIZE);
                    range.for_each(|page| _ = model.remove(&page));
                }
                2 => [table.get_mut(address), model.get_mut(&address)].into_iter().flatten().for_each(|page| *page = value),
                _ => forks.push(forks[fork].clone()),
            }
        }
        for (table, model) in &forks {
            for address in addresses() {
                prop_assert_eq!(table.get(address + PAGE_SIZE - 1), model.get(&address));
            }
        }
    }
}

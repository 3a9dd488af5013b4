//! Forked page tables against plain maps that are copied whole. One of them gets most of the
//! actions, so that its cache of pages fills.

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
    fn forks_never_see_each_other(actions in prop::collection::vec((0..12u8, any::<usize>(), 0..36usize, 1..4u64), 1..600)) {
        let mut forks = vec![(PageTable::default(), BTreeMap::new())];
        for (value, (action, fork, address, pages)) in actions.into_iter().enumerate() {
            let (fork, address) = (if fork % 4 == 0 { fork / 4 % forks.len() } else { 0 }, addresses().nth(address).unwrap());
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
                2 => forks.push(forks[fork].clone()),
                3..6 => prop_assert_eq!(table.visit(address), model.get(&address)),
                6 => (*table.get_or_insert_with(address, || 0), *model.entry(address).or_default()) = (value, value),
                _ => [table.get_mut(address), model.get_mut(&address)].into_iter().flatten().for_each(|page| *page = value),
            }
        }
        for (table, model) in &forks {
            for address in addresses() {
                prop_assert_eq!(table.get(address + PAGE_SIZE - 1), model.get(&address));
            }
        }
    }
}

#[test]
fn no_fork_sees_a_later_write_however_often_the_table_is_forked() {
    let mut table = PageTable::default();
    let mut forks = Vec::new();
    table.fill(2 * PAGE_SIZE, 1, 0);
    // The second page goes unwritten for as long as the cache's generations take to repeat.
    for round in 0..5000 {
        *table.get_or_insert_with(PAGE_SIZE, || 0) = round;
        if round % 1022 == 40 {
            table.get_mut(2 * PAGE_SIZE).into_iter().for_each(|page| *page = round);
        }
        *table.get_mut(PAGE_SIZE).unwrap() = round;
        forks.push((table.clone(), table.get(2 * PAGE_SIZE).copied()));
    }
    for (round, (fork, second)) in forks.iter().enumerate() {
        assert_eq!((fork.get(PAGE_SIZE), fork.get(2 * PAGE_SIZE)), (Some(&round), second.as_ref()));
    }
}

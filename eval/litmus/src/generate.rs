//! Random litmus tests. Each thread mostly ends at the location where the next begins, which makes
//! the cycles that weak behaviour needs. No two writes can have the same value.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::test::Order::{AcqRel, Acquire, Plain, Relaxed, Release, SeqCst};
use crate::test::{Action, Instruction, LOCATIONS, Order, Test};

const MAX_ACCESSES: usize = 8;

/// A test of two to four threads and at most eight accesses. The same seed gives the same test.
pub fn generate(seed: u64) -> Test {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let count = [2, 2, 2, 3, 3, 3, 4][rng.random_range(..7usize)];
    let locations = rng.random_range(2..=LOCATIONS.len().min(count));
    let (has_plain, sequential) = (rng.random_ratio(1, 6), rng.random_range(0.0..0.8));
    let (mut threads, mut accesses, mut location) = (Vec::new(), 0, 0);
    for later in (0..count).rev() {
        let length =
            [1, 2, 2, 2, 2, 3, 3][rng.random_range(..7usize)].min(MAX_ACCESSES - accesses - later);
        let mut thread = Vec::new();
        for index in 0..length {
            if index > 0 && rng.random_ratio(7, 8) {
                location =
                    if later == 0 && index + 1 == length { 0 } else { (location + 1) % locations };
            }
            if index > 0 && rng.random_ratio(1, 4) {
                let order = pick(&mut rng, &[Acquire, Release, AcqRel, SeqCst], sequential);
                thread.push(Instruction { action: Action::Fence, location, order });
            }
            accesses += 1;
            let (value, updates) =
                (accesses as u32, &[Relaxed, Relaxed, Acquire, Release, AcqRel][..]);
            let (action, orders) = match rng.random_range(0..16) {
                0..6 => (Action::Load, &[Relaxed, Acquire][..]),
                6..13 => (Action::Store(value), &[Relaxed, Release][..]),
                13 => (Action::Exchange(value), updates),
                14 => (Action::Add(16 << value), updates),
                _ => (
                    Action::CompareExchange { expected: rng.random_range(0..value), new: value },
                    updates,
                ),
            };
            let is_plain =
                has_plain && matches!(action, Action::Load | Action::Store(_)) && rng.random();
            let order = if is_plain { Plain } else { pick(&mut rng, orders, sequential) };
            thread.push(Instruction { action, location, order });
        }
        threads.push(thread);
    }
    Test { name: format!("seed {seed}"), threads }
}

/// `sequential` is the chance that it is not one of `orders`.
fn pick(rng: &mut Xoshiro256PlusPlus, orders: &[Order], sequential: f64) -> Order {
    orders.choose(rng).copied().filter(|_| !rng.random_bool(sequential)).unwrap_or(SeqCst)
}

//! The schedulers that searches start from.

use forebode_engine::schedule::{Natural, Priority, Random, Scheduler};
use rand::{Rng, RngExt};

/// About how often a random schedule may change threads, each time making its trace longer.
const MAX_SWITCHES: u64 = 50_000;

/// The natural schedule, on a machine so slow that a busy thread does not delay a sleeper long.
pub fn natural() -> Natural {
    Natural::new(1)
}

/// A random scheduler for a run of about `moves` moves. Half of them change threads mostly at the
/// run's beginning, or often, so that the moves just ahead are stirred however many follow.
pub fn random_scheduler(rng: &mut impl Rng, moves: u64) -> Box<dyn Scheduler + Send> {
    let shift = if rng.random() { 0 } else { rng.random_range(0..=(moves / 8).max(1).ilog2()) };
    let horizon = moves >> shift;
    if rng.random() {
        Box::new(
            Priority::new(rng.random(), rng.random_range(0..=3), moves).changing_within(horizon),
        )
    } else {
        let longest = (horizon / 8).clamp(4, 1 << 16).ilog2();
        let streak = (1 << rng.random_range(0..=longest)).max(moves / MAX_SWITCHES);
        Box::new(Random::new(rng.random(), streak.try_into().unwrap_or(u32::MAX)))
    }
}

//! Compares the clocks and the memory models with their textbook definitions, on random programs.

mod happens_before;
mod store_buffers;

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

//! Short random traces, most of whose accesses are in critical sections.

use forebode_detector::predict::{Action, EventId, Hold, Trace};
use forebode_engine::ThreadId;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

pub const THREADS: usize = 3;
pub const VARIABLES: usize = 4;
const LOCKS: u32 = 3;

pub fn trace(seed: u64) -> Trace {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let (mut trace, mut posts) = (Trace::default(), Vec::new());
    let mut held: [Vec<Hold>; THREADS] = Default::default();
    let mut reads: [Vec<EventId>; THREADS] = Default::default();
    let (mut thread, length) = (0, rng.random_range(12..=40));
    while trace.end() < length {
        if rng.random_bool(if held[thread].is_empty() { 0.4 } else { 0.08 }) {
            thread = rng.random_range(..THREADS);
        }
        let variable = rng.random_range(..VARIABLES as u32);
        let last_read = reads[thread].last().copied();
        let hold = Hold { lock: rng.random_range(..LOCKS), is_shared: rng.random_bool(0.15) };
        let is_free = !held.iter().flatten().any(|other| other.excludes(hold))
            && held[thread].iter().all(|own| own.lock != hold.lock);
        let action = match rng.random_range(0..20) {
            0..14 if is_free && held[thread].is_empty() => Action::Acquire(hold),
            0..2 if is_free => Action::Acquire(hold),
            2..8 if !held[thread].is_empty() => {
                let index = rng.random_range(..held[thread].len());
                Action::Release(held[thread].remove(index).lock)
            }
            8..11 | 14 => Action::Read(variable),
            11..14 | 15 | 16 => Action::Write(variable),
            17 if let Some(&read) = reads[thread].choose(&mut rng) => Action::Branch(read),
            18 if rng.random_bool(0.3) => Action::Post,
            19 if let Some(&post) = posts.choose(&mut rng) => Action::Await(post),
            _ => continue,
        };
        let mut push = |action| trace.push(ThreadId(thread as u32), action);
        if let (Action::Write(_), Some(read), true) = (action, last_read, rng.random_bool(0.3)) {
            push(Action::Flow(read));
        }
        let id = push(action);
        match action {
            Action::Acquire(hold) => held[thread].push(hold),
            Action::Post => posts.push(id),
            Action::Read(_) if rng.random() => _ = push(Action::Branch(id)),
            Action::Read(_) => reads[thread].push(id),
            _ => {}
        }
    }
    trace
}

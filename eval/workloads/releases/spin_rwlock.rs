//! Two threads add to a count under a write lock, whose guard unlocked with a relaxed store.

use std::thread;

static COUNT: spin::RwLock<u64> = spin::RwLock::new(0);

fn add() {
    *COUNT.write() += 1;
}

fn main() {
    let adder = thread::spawn(add);
    add();
    adder.join().unwrap();
    assert_eq!(*COUNT.read(), 2);
}

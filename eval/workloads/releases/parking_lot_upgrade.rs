//! A thread upgrades its lock and writes after a reader has left. The upgrade was relaxed.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use parking_lot::{RwLock, RwLockUpgradableReadGuard};

static VALUE: RwLock<u64> = parking_lot::const_rwlock(1);
/// Relaxed, so that only the lock can order the accesses.
static HAS_READ: AtomicBool = AtomicBool::new(false);

fn read() -> u64 {
    let value = *VALUE.read();
    HAS_READ.store(true, Relaxed);
    value
}

fn main() {
    let upgradable = VALUE.upgradable_read();
    let reader = thread::spawn(read);
    while !HAS_READ.load(Relaxed) {
        thread::yield_now();
    }
    *RwLockUpgradableReadGuard::upgrade(upgradable) = 2;
    assert_eq!(reader.join().unwrap(), 1);
}

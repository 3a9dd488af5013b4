//! A thread upgrades its lock, perhaps while a reader is still there. The wait for readers stayed
//! relaxed for some releases after the upgrade itself was mended.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use parking_lot::{RwLock, RwLockUpgradableReadGuard};

static VALUE: RwLock<u64> = parking_lot::const_rwlock(1);
/// Relaxed, so that only the lock can order the accesses.
static HAS_LOCKED: AtomicBool = AtomicBool::new(false);

fn read() -> u64 {
    let value = VALUE.read();
    HAS_LOCKED.store(true, Relaxed);
    *value
}

fn main() {
    let upgradable = VALUE.upgradable_read();
    let reader = thread::spawn(read);
    // As a rule the reader has left by then, so that the log shows the race of the upgrade itself.
    thread::sleep(Duration::from_millis(100));
    while !HAS_LOCKED.load(Relaxed) {
        thread::yield_now();
    }
    *RwLockUpgradableReadGuard::upgrade(upgradable) = 2;
    assert_eq!(reader.join().unwrap(), 1);
}

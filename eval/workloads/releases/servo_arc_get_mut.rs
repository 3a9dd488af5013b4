//! The last owner writes what another has read. `get_mut` loaded the count of owners relaxed.

use std::thread;

use servo_arc::Arc;

fn read(shared: Arc<u64>) -> u64 {
    *shared
}

fn main() {
    let mut own = Arc::new(1);
    let shared = own.clone();
    let reader = thread::spawn(|| read(shared));
    loop {
        match Arc::get_mut(&mut own) {
            Some(value) => break *value = 2,
            None => thread::yield_now(),
        }
    }
    assert_eq!(reader.join().unwrap(), 1);
}

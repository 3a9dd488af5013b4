//! One thread iterates while another adds a bucket, whose address was loaded relaxed.

use std::thread;

use thread_local::ThreadLocal;

/// Only the fourth thread adds a value. So its bucket starts with an empty entry, which the
/// iterator reads before it acquires the full one.
fn add(values: &'static ThreadLocal<u64>, threads_to_skip: u32) {
    if threads_to_skip == 0 {
        values.get_or(|| 7);
    } else {
        // This takes the next thread number.
        values.get();
        thread::spawn(move || add(values, threads_to_skip - 1)).join().unwrap();
    }
}

fn main() {
    let values: &ThreadLocal<u64> = Box::leak(Box::default());
    let adder = thread::spawn(|| add(values, 3));
    while values.iter().next().is_none() {
        thread::yield_now();
    }
    adder.join().unwrap();
}

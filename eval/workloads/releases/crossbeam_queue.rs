//! A value is handed to a thread that waits in `pop`, by a flag that was relaxed.

use std::thread;
use std::time::Duration;

use crossbeam::sync::MsQueue;

fn main() {
    let queue: &MsQueue<u64> = Box::leak(Box::new(MsQueue::new()));
    let sender = thread::spawn(|| {
        // Only a thread that already waits gets its value by the flag.
        thread::sleep(Duration::from_millis(100));
        queue.push(7);
    });
    assert_eq!(queue.pop(), 7);
    sender.join().unwrap();
}

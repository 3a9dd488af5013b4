//! A consumer peeks at what a producer has queued. `peek` loaded the queue's tail relaxed.

use std::thread;

use heapless::spsc::Queue;

fn main() {
    let queue: &mut Queue<u64, 4> = Box::leak(Box::default());
    let (mut producer, consumer) = queue.split();
    let sender = thread::spawn(move || producer.enqueue(7).unwrap());
    let first = loop {
        match consumer.peek() {
            Some(value) => break *value,
            None => thread::yield_now(),
        }
    };
    sender.join().unwrap();
    assert_eq!(first, 7);
}

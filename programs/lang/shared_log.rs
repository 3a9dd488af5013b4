// Model-labelled. One thread pushes to a full vector through a raw pointer while another sums it. The reallocation can free the buffer under the reader.
// expect: log spec-violated
use std::thread;

#[derive(Clone, Copy)]
struct Shared(*mut Vec<u64>);
unsafe impl Send for Shared {}

impl Shared {
    fn add(self) {
        unsafe { (*self.0).push(5) } // race:log
    }

    fn sum(self) -> u64 {
        unsafe { (*self.0).iter().sum() } // race:log
    }
}

fn main() {
    let mut log = vec![1, 2];
    let shared = Shared(&mut log);
    let writer = thread::spawn(move || shared.add());
    let sum = shared.sum();
    writer.join().unwrap();
    assert!(sum >= 3);
}

// Model-labelled. Both threads store the same mark, and the payload waits behind a relaxed flag.
// expect: mark k-witness-harmless
// expect: payload single-ordering
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

static mut MARK: bool = false;
static mut PAYLOAD: u32 = 0;
static READY: AtomicBool = AtomicBool::new(false);

fn main() {
    let writer = thread::spawn(|| unsafe {
        MARK = true; // race:mark
        PAYLOAD = 7; // race:payload
        READY.store(true, Relaxed);
    });
    unsafe { MARK = true }; // race:mark
    while !READY.load(Relaxed) {
        std::hint::spin_loop();
    }
    let payload = unsafe { PAYLOAD }; // race:payload
    writer.join().unwrap();
    println!("{payload} {}", unsafe { MARK });
}

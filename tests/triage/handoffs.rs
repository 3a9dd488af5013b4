//! As handoffs.c, for Rust's library. The one argument names a hand-off for the type or function
//! that it uses. In each, the taker has to wait, which takes it into the precompiled part of `std`.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Barrier, Condvar, Mutex, Once, RwLock, mpsc};
use std::thread::{self, sleep};
use std::time::Duration;

const MOMENT: Duration = Duration::from_millis(100);
static mut HANDED: u64 = 0;

fn write() {
    sleep(2 * MOMENT);
    unsafe { HANDED = 1 };
}

fn read() {
    assert_eq!(unsafe { HANDED }, 1);
}

fn hand(give: impl FnOnce() + Send, take: impl FnOnce()) {
    thread::scope(|scope| {
        scope.spawn(give);
        sleep(MOMENT);
        take();
        read();
    });
}

fn main() {
    let (flag, mutex, lock) = (AtomicBool::new(false), Mutex::new(false), RwLock::new(()));
    let (barrier, condvar, once) = (Barrier::new(2), Condvar::new(), Once::new());
    let (sender, receiver) = mpsc::channel();
    match std::env::args().nth(1).unwrap().as_str() {
        "rust_atomic" => hand(
            || (write(), flag.store(true, Ordering::Release)).1,
            || while !flag.load(Ordering::Acquire) {},
        ),
        "rust_Mutex" => hand(|| drop((mutex.lock(), write())), || drop(mutex.lock())),
        "rust_RwLock" => hand(|| drop((lock.write(), write())), || drop(lock.read())),
        "rust_Barrier" => hand(|| _ = (write(), barrier.wait()), || _ = barrier.wait()),
        "rust_Once" => hand(|| once.call_once(write), || once.call_once(|| ())),
        "rust_mpsc" => hand(|| sender.send(write()).unwrap(), || receiver.recv().unwrap()),
        "rust_Condvar" => hand(
            || (write(), *mutex.lock().unwrap() = true, condvar.notify_one()).2,
            || drop(condvar.wait_while(mutex.lock().unwrap(), |is_given| !*is_given)),
        ),
        "rust_scope" => (thread::scope(|scope| _ = scope.spawn(write)), read()).1,
        "rust_JoinHandle" => (thread::spawn(write).join().unwrap(), read()).1,
        other => panic!("there is no hand-off called {other}"),
    }
    println!("handed off");
}

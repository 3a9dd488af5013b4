// Model-labelled. Locks, a condition, a channel and scoped threads order every access, and a panic that is handed to `join` is no failure.
// expect: none
use std::sync::{Arc, Condvar, Mutex, RwLock, mpsc};
use std::thread;

fn main() {
    let gate = Arc::new((Mutex::new(false), Condvar::new()));
    let (sender, receiver) = mpsc::channel();
    let opener = Arc::clone(&gate);
    let producer = thread::spawn(move || {
        sender.send(vec![1, 2, 3]).unwrap();
        *opener.0.lock().unwrap() = true;
        opener.1.notify_all();
    });
    drop(gate.1.wait_while(gate.0.lock().unwrap(), |open| !*open).unwrap());
    let numbers = RwLock::new(receiver.recv().unwrap());
    thread::scope(|scope| {
        scope.spawn(|| numbers.write().unwrap().push(4));
        scope.spawn(|| assert!(numbers.read().unwrap().len() >= 3));
    });
    producer.join().unwrap();
    assert!(thread::spawn(|| panic!("given up")).join().is_err());
    println!("{:?}", numbers.into_inner().unwrap());
}

// A tour of std, which must print what the native build prints.
use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Barrier, Condvar, LazyLock, Mutex, OnceLock, RwLock, mpsc};
use std::time::{Duration, Instant};
use std::{env, fs, panic, thread};

struct Noisy(&'static str);

impl Drop for Noisy {
    fn drop(&mut self) {
        println!("dropping {}", self.0);
    }
}

thread_local!(static OWN: RefCell<Option<Noisy>> = const { RefCell::new(None) });

fn values() {
    let mut counts = HashMap::new();
    for word in "the quick brown fox jumps over the lazy dog and the cat".split(' ') {
        *counts.entry(word.to_uppercase()).or_insert(0) += 1;
    }
    println!("{:?}", counts.iter().collect::<BTreeMap<_, _>>());
    let squares: HashSet<u32> = (0..100).map(|n| n * n % 37).collect();
    let mut sorted: Vec<_> = squares.into_iter().collect();
    sorted.sort();
    let mut queue = VecDeque::from(sorted);
    queue.rotate_left(3);
    println!("{queue:?} {:>10.3} {:e} {}", 2f64.sqrt(), 1e-7f32, u128::MAX / 3);
    println!("{:?} {:?} {}", "1.5e3".parse::<f64>(), "x".parse::<u8>(), 300.7f32 as u8);
    println!("{:?} {:?}", "größer als".find("als"), i32::MAX.checked_add(1));
    println!("{:?} {:?}", env::args().skip(1).collect::<Vec<_>>(), env::var("UNSET").ok());
}

fn threads() {
    static ONCE: OnceLock<usize> = OnceLock::new();
    static LAZY: LazyLock<String> = LazyLock::new(|| "lazy".repeat(2));
    let (total, table, barrier) = (AtomicUsize::new(0), RwLock::new(vec![]), Barrier::new(3));
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                table.write().unwrap().push(*ONCE.get_or_init(|| LAZY.len()));
                barrier.wait();
                total.fetch_add(table.read().unwrap().iter().sum(), Ordering::Relaxed);
            });
        }
    });
    println!("{total:?}");

    let (sender, receiver) = mpsc::sync_channel(1);
    let named = thread::Builder::new().name("sender".into()).spawn(move || {
        OWN.set(Some(Noisy("a thread-local")));
        (0..5).for_each(|number| sender.send(number).unwrap());
        thread::park();
        thread::current().name().map(str::to_owned)
    });
    let named = named.unwrap();
    println!("{:?}", receiver.iter().take(5).collect::<Vec<_>>());
    println!("{:?}", receiver.recv_timeout(Duration::from_millis(5)));
    named.thread().unpark();
    let name = named.join().unwrap();
    println!("{name:?} {:?}", receiver.recv());

    let (start, lock) = (Instant::now(), Mutex::new(()));
    let waited = Condvar::new().wait_timeout(lock.lock().unwrap(), Duration::from_millis(3));
    thread::sleep(Duration::from_millis(2));
    println!("{} {}", waited.unwrap().1.timed_out(), start.elapsed() >= Duration::from_millis(5));
}

fn panics() {
    let caught = panic::catch_unwind(|| {
        let _outer = Noisy("the outer one");
        let inner = panic::catch_unwind(|| [Noisy("an array")][env::args().count()].0);
        panic::resume_unwind(inner.unwrap_err())
    });
    println!("{:?}", caught.unwrap_err().downcast_ref::<String>());

    let shared = Arc::new(Mutex::new(1));
    let own = Arc::clone(&shared);
    let joined = thread::spawn(move || {
        let _guard = own.lock();
        panic::panic_any(17)
    });
    println!("{:?} {}", joined.join().unwrap_err().downcast::<i32>(), shared.is_poisoned());
}

fn files_and_sockets() -> std::io::Result<()> {
    fs::create_dir("folder")?;
    fs::write("folder/notes.txt", "one\ntwo\n")?;
    let lines = BufReader::new(fs::File::open("folder/notes.txt")?).lines();
    println!("{:?}", lines.collect::<Result<Vec<_>, _>>()?);
    for entry in fs::read_dir("folder")? {
        let entry = entry?;
        println!("{:?} {}", entry.file_name(), entry.metadata()?.len());
    }
    println!("{}", fs::read_to_string("folder/absent").unwrap_err());

    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?;
    let client = thread::spawn(move || TcpStream::connect(address)?.write_all(b"hello"));
    let mut received = String::new();
    listener.accept()?.0.read_to_string(&mut received)?;
    println!("{received}");
    client.join().unwrap()
}

fn main() -> std::process::ExitCode {
    values();
    threads();
    panics();
    files_and_sockets().unwrap();
    3.into()
}

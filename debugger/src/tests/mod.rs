//! Property tests of moving about in a run, and of expressions.

mod expressions;
mod history;

use std::sync::{Arc, LazyLock};

use forebode_engine::{Machine, Program};
use forebode_frontend::{Build, Library};
use forebode_posix_model::{Posix, World, is_modelled};
use proptest::test_runner::{Config, RngSeed};

use crate::Run;

/// It is long enough for several chapters, and only `count++` writes atomically.
const SOURCE: &str = "
    #include <pthread.h>
    _Atomic long count;
    int last;
    void note(int round) { last = round; }
    void *work(void *unused) {
        for (int round = 0; round < 3000; round++) {
            count++;
            if (round % 7 == 0) note(round);
        }
        return unused;
    }
    int main(void) {
        pthread_t one, other;
        pthread_create(&one, 0, work, 0);
        pthread_create(&other, 0, work, 0);
        pthread_join(one, 0);
        pthread_join(other, 0);
    }
";

static PROGRAM: LazyLock<Arc<Program>> = LazyLock::new(|| {
    let file = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
    std::fs::write(&file, SOURCE).unwrap();
    let mut build = Build::new(vec![file.path().into()]);
    build.is_for_debugger = true;
    forebode_frontend::load(&build, &Library::new(is_modelled)).unwrap().program.into()
});

fn start() -> Run {
    let world = World::new(vec![b"test".to_vec()]);
    Machine::new(PROGRAM.clone(), Posix::new(&PROGRAM, world.into()), ())
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

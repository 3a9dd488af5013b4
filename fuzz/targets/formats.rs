//! Gives a format to the C library, through `formats.c`. That program may fail as it likes.

#![no_main]

use std::sync::{Arc, LazyLock};

use forebode_engine::schedule::{Driver, Natural};
use forebode_engine::{Machine, Program, Stride, Watch};
use forebode_posix_model::{Posix, World};

const MAX_WORK: u64 = 50_000;

static PROGRAM: LazyLock<Arc<Program>> =
    LazyLock::new(|| Arc::new(forebode_fuzz::load("fuzz/targets/formats.c").program));

libfuzzer_sys::fuzz_target!(init: LazyLock::force(&PROGRAM), |bytes: &[u8]| {
    // Each line is an argument, and the first stands for the program's name.
    let arguments = bytes.splitn(3, |&byte| byte == b'\n').map(<[u8]>::to_vec);
    let world = Arc::new(World::new(arguments.collect()));
    let mut run = Machine::new(PROGRAM.clone(), Posix::new(&PROGRAM, world), ());
    Driver::new(Stride::new(Watch::Nothing), MAX_WORK).finish(&mut run, &mut Natural::new(1));
});

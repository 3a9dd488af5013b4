//! Calls touch exactly the bytes that they need.

use std::ops::Range;

use forebode_engine::AccessKind::{self, AtomicRead, Read, Write};
use forebode_engine::{Ending, ViolationKind};

use super::script::{Run, Script};
use crate::World;

/// Calls a function with objects and then numbers.
fn call(name: &str, objects: &[&[u8]], numbers: &[u64]) -> (Run, Vec<u64>) {
    let mut script = Script::new();
    let mut arguments: Vec<_> = objects.iter().map(|bytes| script.object(bytes)).collect();
    let addresses = arguments.iter().map(|&slot| script.value_of(slot)).collect();
    arguments.extend(numbers.iter().map(|&number| script.word(number)));
    script.call(name, &arguments);
    (script.run(World::default()), addresses)
}

/// Each access as the number of its object, its kind and its offsets.
fn accesses(
    name: &str,
    objects: &[&[u8]],
    numbers: &[u64],
) -> Vec<(usize, AccessKind, Range<u64>)> {
    let (run, addresses) = call(name, objects, numbers);
    assert_eq!(run.ending(), Some(&Ending::Exit(0)));
    let accesses = run.observer.iter().map(|access| {
        let object = addresses.iter().rposition(|&base| base <= access.address).unwrap();
        (object, access.kind, access.address - addresses[object]..access.end() - addresses[object])
    });
    accesses.collect()
}

#[test]
fn comparisons_stop_at_the_first_difference() {
    let both = |length| [(0, Read, 0..length), (1, Read, 0..length)];
    assert_eq!(accesses("strcmp", &[b"abcd\0", b"aXcd\0"], &[]), both(2));
    assert_eq!(accesses("strcmp", &[b"ab\0cd", b"ab\0cd"], &[]), both(3));
    assert_eq!(accesses("strncmp", &[b"ab", b"ab"], &[2]), both(2));
    assert_eq!(accesses("memcmp", &[b"a\0cd", b"a\0Xd"], &[4]), both(3));
}

#[test]
fn scans_read_the_byte_that_stops_them() {
    assert_eq!(accesses("strlen", &[b"ab\0cd"], &[]), [(0, Read, 0..3)]);
    assert_eq!(accesses("strchr", &[b"abcd"], &[b'b'.into()]), [(0, Read, 0..2)]);
    assert_eq!(accesses("atoi", &[b" -12;34"], &[]), [(0, Read, 0..5)]);
    assert_eq!(accesses("atof", &[b"1.5;000"], &[]), [(0, Read, 0..4)]);
}

#[test]
fn copies_write_what_the_standard_says() {
    assert_eq!(accesses("strcpy", &[&[9; 8], b"ab\0"], &[]), [(1, Read, 0..3), (0, Write, 0..3)]);
    assert_eq!(accesses("strncpy", &[&[9; 8], b"ab\0"], &[6]), [(1, Read, 0..3), (0, Write, 0..6)]);
    assert_eq!(accesses("strcat", &[b"x\0...", b"ab\0"], &[])[2], (0, Write, 1..4));
}

#[test]
fn using_a_lock_conflicts_only_with_making_or_destroying_it() {
    assert_eq!(accesses("pthread_mutex_lock", &[&[0; 40]], &[]), [(0, AtomicRead, 0..1)]);
    assert_eq!(accesses("pthread_mutex_init", &[&[9; 40]], &[0]), [(0, Write, 0..1)]);
}

#[test]
fn running_off_an_object_is_a_violation() {
    let cases: [(_, &[&[u8]], &[_]); _] = [
        ("strlen", &[b"ab"], &[]),
        ("strcmp", &[b"abc\0", b"ab"], &[]),
        ("strcmp", &[b"ab", b"abc\0"], &[]),
        ("strstr", &[b"ab", b"x\0"], &[]),
        ("atoi", &[b"12"], &[]),
        ("strcpy", &[b"ab", b"ab\0"], &[]),
        ("strncpy", &[b"ab", b"a\0"], &[u64::MAX]),
    ];
    for (name, objects, numbers) in cases {
        let (run, _) = call(name, objects, numbers);
        let Some(Ending::Violation(violation)) = run.ending() else { panic!("{name} succeeds") };
        assert_eq!(violation.kind, ViolationKind::OutOfBounds, "{name}");
    }
}

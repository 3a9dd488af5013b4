//! What the classifier relies on when it forks and compares runs.

use std::collections::BTreeMap;

use forebode_engine::{Ending, Environment, Stream, Stride, ThreadId, ViolationKind, Watch};

use super::script::{Script, finish};
use crate::{Files, HostEntry, World};

#[test]
fn unlocking_restores_the_state_and_a_failed_attempt_keeps_it() {
    let mut script = Script::new();
    let mutex = script.object(&[0; 40]);
    let address = script.value_of(mutex);
    for name in ["pthread_mutex_lock", "pthread_mutex_trylock", "pthread_mutex_unlock"] {
        script.call(name, &[mutex]);
    }
    let mut run = script.start(World::default());
    let [before, locked, tried, after] = [(); 4].map(|()| {
        run.run(ThreadId::MAIN.into(), &Stride::new(Watch::Everything));
        let mut bytes = [0; 40];
        run.memory().read(address, &mut bytes).unwrap();
        (run.environment.locks_held(ThreadId::MAIN).len(), run.environment.fingerprint(), bytes)
    });
    assert_eq!((before.0, locked.0), (0, 1));
    assert_eq!((before, locked), (after, tried));
}

#[test]
fn locking_a_normal_mutex_twice_is_a_deadlock_with_oneself() {
    let mut script = Script::new();
    let mutex = script.object(&[0; 40]);
    (0..2).for_each(|_| _ = script.call("pthread_mutex_lock", &[mutex]));
    let run = script.run(World::default());
    let Some(Ending::Violation(violation)) = run.ending() else { panic!("{:?}", run.ending()) };
    assert_eq!(violation.kind, ViolationKind::Deadlock);
    assert!(violation.detail.contains("itself"), "{}", violation.detail);
}

#[test]
fn stores_to_a_shared_mapping_are_written_in_one_fork_only() {
    let mut script = Script::new();
    let [zero, one, two, three] = [0, 1, 2, 3].map(|number| script.word(number));
    let (path, text) = (script.string("data"), script.string("N"));
    let descriptor = script.call("open", &[path, two]);
    let mapping = script.call("mmap", &[zero, three, three, one, descriptor, zero]);
    script.call("puts", &[mapping]);
    script.call("memcpy", &[mapping, text, one]);

    let entries =
        BTreeMap::from([("/forebode/data".to_owned(), HostEntry::File(b"old"[..].into()))]);
    let fork = script.start(World { files: Files::recorded(entries.clone()), ..World::default() });
    for run in [finish(fork.clone()), finish(fork)] {
        assert_eq!(run.output().bytes(Stream::Stdout), b"old\n");
        let written = run.environment.written_files(run.memory());
        assert_eq!(written, [("data".to_owned(), Some(b"Nld".to_vec()))].into());
        let seen = run.environment.intake().entries.into_iter().map(|(path, seen)| (path, seen.0));
        assert_eq!(BTreeMap::from_iter(seen), entries);
    }
}

#[test]
fn an_unmodelled_function_is_named_when_it_is_called() {
    let mut script = Script::new();
    script.call("system", &[]);
    let run = script.run(World::default());
    let Some(Ending::Unknown { reason, .. }) = run.ending() else { panic!("{:?}", run.ending()) };
    assert!(reason.starts_with("the function `system` is not modelled"), "{reason}");
}

//! Runs that skip known stretches against runs that compute them: move by move, they must come to
//! the same states, and their observers must be told of the same bytes.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::path::PathBuf;
use std::sync::Arc;

use forebode_engine::memory::{Memory, Object, Origin};
use forebode_engine::program::Site;
use forebode_engine::schedule::{Driver, Random};
use forebode_engine::trace::Replayer;
use forebode_engine::{
    Access, AccessKind, Actor, Machine, Observer, Release, SiteSet, Stretches, Stride, Watch,
};
use forebode_frontend::{Build, Library};
use forebode_posix_model::{Posix, World};

use crate::common::{project_path, sources_in};

/// What an observer is told in one move.
#[derive(Clone, Debug, Default)]
struct Touched {
    bytes: BTreeSet<(Site, AccessKind, u64)>,
    allocated: BTreeSet<(u64, Site, u64)>,
    freed: BTreeSet<(u64, Site, u64)>,
    forgotten: BTreeSet<u64>,
}

impl Observer for Touched {
    fn access(&mut self, access: Access, _: &Memory) {
        let Access { actor, kind, address, .. } = access;
        self.bytes.extend((address..access.end()).map(|at| (actor.site, kind, at)));
    }

    fn allocated(&mut self, actor: Actor, block: Object) {
        self.allocated.insert((block.base, actor.site, actor.step));
    }

    fn release(&mut self, actor: Actor, block: Object, how: Release) {
        self.freed.extend((how == Release::Free).then_some((block.base, actor.site, actor.step)));
    }

    fn forget(&mut self, block: Object) {
        self.forgotten.insert(block.base);
    }
}

/// Takes what the run's observer was told, but for what a stretch may keep to itself: its locals, and
/// the blocks that have ended and either were not there `before` or are forgotten.
fn take_told(run: &mut Run, before: &Memory) -> impl PartialEq + Debug + use<> {
    let Touched { mut bytes, mut allocated, mut freed, mut forgotten } =
        std::mem::take(&mut run.observer);
    let is_live = |at| {
        run.memory().live_object_at(at).is_some_and(|own| !matches!(own.origin, Origin::Stack(_)))
    };
    let was_live = |at| {
        let block = before.live_object_at(at).filter(|own| matches!(own.origin, Origin::Heap(_)));
        block.is_some_and(|own| !forgotten.contains(&own.base))
    };
    bytes.retain(|own| is_live(own.2) || was_live(own.2));
    allocated.retain(|own| is_live(own.0));
    freed.retain(|own| !forgotten.remove(&own.0));
    (bytes, allocated, freed, forgotten)
}

type Run = Machine<Posix, Touched>;

fn start(source: PathBuf, level: &str) -> Run {
    let mut build = Build::new(vec![source]);
    build.compiler_flags = vec![level.to_owned(), "-w".to_owned()];
    let library = Library::new(forebode_posix_model::is_modelled);
    let program = Arc::new(forebode_frontend::load(&build, &library).unwrap().program);
    let world = Arc::new(World::new(vec![b"program".to_vec()]));
    Machine::new(program.clone(), Posix::new(&program, world), Touched::default())
}

/// Returns the finished run, and the share of its work that skipping has left.
fn compare(start: &Run, watched: &SiteSet, stretches: &mut Stretches, seed: u64) -> (Run, f64) {
    let stride = Stride { fuel: 1 << 24, ..Stride::new(Watch::Sites(watched)) };
    let (mut plain, mut skipping, mut effort) = (start.clone(), start.clone(), 0);
    let (mut driver, mut scheduler) = (Driver::new(stride, 1 << 26), Random::new(seed, 2));
    while let Some(next) = driver.choose(&mut plain, &mut scheduler) {
        let before = plain.memory().clone();
        let ours = skipping.run_skipping(next, &stride, Some(stretches));
        let theirs = driver.make(&mut plain, next);
        assert_eq!((ours.pause, ours.instructions), (theirs.pause, theirs.instructions));
        assert_eq!(skipping.position(next.thread), plain.position(next.thread));
        assert_eq!(skipping.fingerprint(), plain.fingerprint());
        for &grave in plain.observer.freed.iter().map(|own| &own.0).chain(&plain.observer.forgotten)
        {
            assert_eq!(skipping.memory().object_at(grave), plain.memory().object_at(grave));
        }
        assert_eq!(take_told(&mut skipping, &before), take_told(&mut plain, &before));
        effort += ours.effort;
    }
    assert_eq!(skipping.output().digest(), plain.output().digest());
    (plain, effort as f64 / driver.work as f64)
}

#[test]
fn a_computation_is_paid_for_once_whatever_the_schedule() {
    // Optimised, the run is so short that the rounds before and after each loop count.
    for (level, most) in [("-O0", 0.05), ("-O2", 0.3)] {
        let start = start(project_path("tests/search/stretches.c"), level);
        let (program, mut watched) = (start.program(), SiteSet::default());
        let shared = program.globals.iter().find(|global| global.name == "shared").unwrap();
        let mut listed = start.observed_by(Vec::new());
        Driver::new(Stride::new(Watch::Nothing), 1 << 26)
            .finish(&mut listed, &mut Random::new(1, 1));
        for access in listed.observer.iter().filter(|access| access.address == shared.address) {
            watched.insert(access.actor.site, Origin::Library);
        }

        let mut stretches = Stretches::default();
        for seed in 0..8 {
            let (run, share) = compare(&start, &watched, &mut stretches, seed);
            assert!(seed < 3 || share < most, "run {seed} at {level} does {share} of its work");

            let (decisions, mut again) = (run.decisions(), start.clone());
            again.track_symbols();
            let mut replayer = Replayer::new(&decisions, &mut again);
            while replayer
                .advance_skipping(&mut again, Watch::Nothing, Some(&mut stretches))
                .unwrap()
                .is_some()
            {}
            assert_eq!(again.ending(), run.ending());
            assert_eq!(again.output().digest(), run.output().digest());
        }
    }
}

#[test]
fn so_is_one_that_allocates_and_frees() {
    // Burying the blocks of a list is a third of the work of making it.
    for (name, most) in [("blocks", 0.3), ("growing", 0.3), ("rebuilt", 0.4)] {
        let start = start(project_path(&format!("tests/search/{name}.c")), "-O0");
        let mut stretches = Stretches::default();
        for seed in 0..4 {
            let (_, share) = compare(&start, SiteSet::empty(), &mut stretches, seed);
            assert!(seed < 2 || share < most, "run {seed} of {name} does {share} of its work");
        }
    }
}

#[test]
fn skipping_changes_no_state_in_the_programs_that_test_the_semantics() {
    for source in sources_in("tests/semantics") {
        let (start, mut stretches) = (start(source, "-O1"), Stretches::default());
        for _ in 0..3 {
            compare(&start, SiteSet::empty(), &mut stretches, 1);
        }
    }
}

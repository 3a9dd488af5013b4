//! The quick loop against the general code, which is all that a symbolic run uses: move by move,
//! they must pause at the same places, in the same states, after the same accesses.

use std::sync::Arc;

use forebode_engine::schedule::{Driver, Random, Scheduler};
use forebode_engine::{Access, Machine, SiteSet, Stride, Watch};
use forebode_frontend::{Build, Library};
use forebode_posix_model::{Posix, World};

fn compare(start: &Machine<Posix, Vec<Access>>, stride: Stride<'_>, name: &str) -> Vec<Access> {
    let (mut quick, mut general) = (start.clone(), start.clone());
    general.track_symbols();
    let (mut driver, mut scheduler) = (Driver::new(stride, 20_000_000), Random::new(1, 4));
    let (mut other_driver, mut accesses) = (driver.clone(), Vec::new());
    while let Some(next) = driver.choose(&mut quick, &mut scheduler) {
        let (ours, theirs) = (driver.make(&mut quick, next), other_driver.make(&mut general, next));
        scheduler.moved(next.thread, &ours);
        assert_eq!((ours.pause, ours.work), (theirs.pause, theirs.work), "{name}");
        assert_eq!(quick.position(next.thread), general.position(next.thread), "{name}");
        assert_eq!(quick.fingerprint(), general.fingerprint(), "{name}");
        assert_eq!(quick.observer, std::mem::take(&mut general.observer), "{name}");
        accesses.append(&mut quick.observer);
    }
    assert_eq!(quick.ending(), general.ending(), "{name}");
    assert!(!accesses.is_empty(), "{name}");
    accesses
}

#[test]
fn the_quick_loop_does_what_the_general_code_does() {
    let threaded = ["programs/apps/bounded_buffer.c", "programs/blame/pool_shutdown.c"];
    let sources = [
        crate::common::sources_in("tests/semantics"),
        threaded.map(crate::common::project_path).into(),
    ];
    for (source, level) in
        sources.concat().into_iter().flat_map(|s| [(s.clone(), "-O0"), (s, "-O2")])
    {
        let name = format!("{} at {level}", source.display());
        let mut build = Build::new(vec![source]);
        build.compiler_flags = vec![level.to_owned(), "-w".to_owned()];
        let library = Library::new(forebode_posix_model::is_modelled);
        let program = Arc::new(forebode_frontend::load(&build, &library).unwrap().program);
        let world = Arc::new(World::new(vec![b"program".to_vec()]));
        let start = Machine::new(program.clone(), Posix::new(&program, world), Vec::new());

        let accesses = compare(&start, Stride { fuel: 37, ..Stride::new(Watch::Nothing) }, &name);
        let mut sites = SiteSet::default();
        for access in accesses.iter().filter(|access| access.actor.site.0 % 3 == 0) {
            sites.insert(access.actor.site, forebode_engine::memory::Origin::Library);
        }
        compare(&start, Stride::new(Watch::Sites(&sites)), &name);
    }
}

//! Compares runs with and without compiled code, move by move.
//!
//! The interpreter is the reference. After each move, both runs must have paused for the same reason
//! in the same state, with the same counts, and their observers must have been told the same. Fuel,
//! limits and watched sites change at random, so that compiled code must stop at all kinds of places.

#![warn(missing_docs)]

use std::sync::Arc;

use anyhow::ensure;
use forebode_detector::Detector;
use forebode_engine::memory::{Memory, Object, Origin};
use forebode_engine::program::{Op, Site};
use forebode_engine::schedule::{Driver, Random};
use forebode_engine::{
    Access, Action, Actor, Attention, Batch, Compiling, Known, Machine, Observer, Position,
    Program, Release, SiteSet, Stretches, Stride, SyncEvent, Watch, fingerprint_of,
};
use forebode_posix_model::{Posix, World};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, RngExt, SeedableRng};

/// A run is compared for at most so many instructions.
const MAX_WORK: u64 = 20_000_000;

/// How many accesses and calls the compared runs have made, and how many of those in compiled code.
#[derive(Clone, Copy, Debug, Default)]
pub struct Share {
    /// Of runs in which the observer listens.
    pub all: u64,
    /// A comparison in which this is zero shows nothing.
    pub compiled: u64,
}

/// Makes so many pairs of `runs`, whose choices follow from `seed`. It fails at the first difference.
pub fn compare(program: &Program, when: Compiling, runs: u64, seed: u64) -> anyhow::Result<Share> {
    let (bytes, world) =
        (postcard::to_stdvec(program)?, Arc::new(World::new(vec![b"program".to_vec()])));
    let start = |when| -> anyhow::Result<_> {
        let program: Arc<Program> = Arc::new(postcard::from_bytes(&bytes)?);
        program.compile_when(when);
        Ok(Machine::new(program.clone(), Posix::new(&program, world.clone()), Listener::default()))
    };
    let (starts, mut rng) =
        ([start(Compiling::Never)?, start(when)?], Xoshiro256PlusPlus::seed_from_u64(seed));
    let (mut share, mut stretches) =
        (Share::default(), [Stretches::default(), Stretches::default()]);
    for number in 0..runs {
        let mut pair = starts.clone();
        pair.iter_mut().for_each(|run| run.observer.is_deaf = number % 4 == 1);
        compare_pair(
            &mut pair,
            |own| own.digest,
            (number % 4 >= 2).then_some(&mut stretches),
            &mut rng,
        )?;
        if number % 4 == 0 {
            // It lets compiled code leave out the accesses that it has seen before.
            let mut pair = starts.each_ref().map(|start| start.observed_by(Detector::default()));
            let races = |own: &mut Detector| {
                fingerprint_of(format!("{:?}", Vec::from_iter(own.take_sightings().iter())))
            };
            compare_pair(&mut pair, races, None, &mut rng)?;
        }
        share.all += pair[1].observer.share.all;
        share.compiled += pair[1].observer.share.compiled;
    }
    Ok(share)
}

/// `heard` gives a fingerprint of what an observer has been told.
fn compare_pair<O: Observer + Clone>(
    [reference, compiled]: &mut [Machine<Posix, O>; 2],
    heard: fn(&mut O) -> u64,
    mut stretches: Option<&mut [Stretches; 2]>,
    rng: &mut impl Rng,
) -> anyhow::Result<()> {
    let watched = some_sites(reference.program(), rng);
    let (mut driver, mut scheduler) =
        (Driver::new(Stride::new(Watch::Nothing), MAX_WORK), Random::new(rng.random(), 3));
    // A fork must not see what its original writes afterwards.
    let mut fork = (compiled.clone(), compiled.fingerprint());
    while let Some(next) = driver.choose(reference, &mut scheduler) {
        let stride =
            some_stride(reference.position(next.thread), &watched, stretches.is_some(), rng);
        let [ours, theirs] =
            stretches.as_mut().map_or([None, None], |own| own.each_mut().map(Some));
        let expected = reference.run_skipping(next, &stride, ours);
        let progress = compiled.run_skipping(next, &stride, theirs);
        driver.note(reference, next.thread, &expected);
        let [expected, found] =
            [(&mut *reference, expected), (&mut *compiled, progress)].map(|(run, progress)| {
                let counts = (progress.instructions, progress.effort, run.position(next.thread));
                let stack = run.ending().is_none().then(|| run.whole_stack(next.thread));
                (
                    progress.pause,
                    counts,
                    stack,
                    run.thread_fingerprint(next.thread),
                    heard(&mut run.observer),
                )
            });
        ensure!(
            expected == found,
            "move {} ends in {found:?}, and not in {expected:?}",
            driver.moves
        );
        // A fingerprint makes compiled code look all pages up again, so most moves go without.
        if rng.random_ratio(1, 8) || reference.ending().is_some() {
            ensure!(
                reference.fingerprint() == compiled.fingerprint(),
                "memory differs after move {}",
                driver.moves
            );
        } else if rng.random_ratio(1, 16) {
            ensure!(fork.0.fingerprint() == fork.1, "a fork has changed by move {}", driver.moves);
            fork = (compiled.clone(), reference.fingerprint());
        }
    }
    // The driver may have ended the reference, as one that is too long or endless.
    let is_same_end = compiled.ending().is_none() || compiled.ending() == reference.ending();
    ensure!(is_same_end, "it ends in {:?}, and not in {:?}", compiled.ending(), reference.ending());
    ensure!(compiled.output().total_len() == reference.output().total_len(), "the output differs");
    Ok(())
}

fn some_sites(program: &Program, rng: &mut impl Rng) -> SiteSet {
    let (mut sites, rarity) = (SiteSet::default(), 1 << rng.random_range(3..9));
    for site in (0..program.code.len() as u32).map(Site) {
        if matches!(
            program.op(site),
            Op::Load { .. } | Op::Store { .. } | Op::LoadWide { .. } | Op::Call(_)
        ) && rng.random_ratio(1, rarity)
        {
            sites.insert(site, Origin::Library);
        }
    }
    sites
}

/// Stretches are skipped only in long moves.
fn some_stride<'a>(
    from: Position,
    watched: &'a SiteSet,
    is_long: bool,
    rng: &mut impl Rng,
) -> Stride<'a> {
    let watch = if rng.random() { Watch::Sites(watched) } else { Watch::Nothing };
    let magnitude = 1 << rng.random_range(if is_long { 14..22 } else { 2..18 });
    let steps = 1 << rng.random_range(0..16);
    let limit = Position { step: from.step + rng.random_range(1..=steps), part: 0 };
    let limit = if rng.random_ratio(1, 4) { limit } else { Position::END };
    Stride { fuel: rng.random_range(0..magnitude), limit, ..Stride::new(watch) }
}

/// Keeps a fingerprint of all that it is told, in its order.
#[derive(Clone, Default)]
struct Listener {
    /// It wants no accesses, so that the other form of compiled code is used.
    is_deaf: bool,
    digest: u64,
    share: Share,
    /// A thread that has paused at a call comes to it again.
    last_call: Option<Site>,
}

impl Listener {
    fn hear(&mut self, Actor { thread, step, site }: Actor, what: impl std::hash::Hash) {
        self.digest = fingerprint_of((self.digest, thread, step, site, what));
    }
}

impl Observer for Listener {
    fn attention(&self) -> Attention {
        if self.is_deaf { Attention::None } else { Attention::Batched }
    }

    fn batch(&mut self, batch: Batch<'_>, memory: &Memory, _: Known<'_>) {
        for action in batch.actions() {
            self.share.compiled += u64::from(!self.is_deaf);
            match action {
                Action::Access(access) => self.access(access, memory),
                Action::Call(site) => self.call(site),
            }
        }
    }

    fn access(&mut self, Access { actor, kind, address, size }: Access, _: &Memory) {
        if !self.is_deaf {
            self.share.all += 1;
            self.hear(actor, (kind, address, size));
        }
    }

    fn call(&mut self, site: Site) {
        if !self.is_deaf && self.last_call.replace(site) != Some(site) {
            self.digest = fingerprint_of((self.digest, site));
        }
        self.share.all += u64::from(!self.is_deaf);
    }

    fn release(&mut self, actor: Actor, object: Object, _: Release) {
        self.hear(actor, object.base);
    }

    fn synchronise(&mut self, actor: Actor, event: SyncEvent) {
        self.hear(actor, std::mem::discriminant(&event));
    }
}

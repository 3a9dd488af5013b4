//! The forks of one race, sorted by their kinds.

use std::collections::BTreeMap;

use forebode_engine::{ThreadId, fingerprint_of};
use forebode_search::{Conflict, Lab, Run, state_key};
use rand::RngExt;
use rustc_hash::FxHashSet;

use super::Case;
use super::fork::Fork;
use super::judge::Pools;
use super::look::Kind;

/// Of each kind, a run gives its first fork, its last, this many between, and those that stand out.
const FORKS_BETWEEN: usize = 3;
/// How many forks stand out for being on a new address or in a new pair of stacks.
const MAX_NOVELTIES: usize = 128;
const MAX_PER_KIND: usize = 128;

#[derive(Default)]
pub(super) struct Collection {
    /// The forks of each kind, the most promising first.
    pub kinds: BTreeMap<Kind, Vec<Specimen>>,
    /// What the run in progress has given.
    catch: BTreeMap<Kind, Catch>,
    states: FxHashSet<u64>,
    novelties: FxHashSet<[u64; 2]>,
    /// How many steps the two threads had made at the latest meeting, and have been seen to make between two.
    steps: u64,
    gaps: FxHashSet<u64>,
    /// The situations that the forks were in.
    situations: FxHashSet<u64>,
}

/// A fork, and what has been done with it.
pub(super) struct Specimen {
    pub fork: Fork,
    pub pools: Pools,
    /// How many of its kind came before it.
    pub number: usize,
    /// How often it has been continued.
    pub turns: usize,
    /// The ends of a run are 0, those that stand out 1, and the others more.
    rank: usize,
}

#[derive(Default)]
struct Catch {
    /// The first and the latest.
    ends: Vec<Fork>,
    outstanding: Vec<Fork>,
    /// A uniform sample of the others.
    between: Vec<Fork>,
    passed: usize,
}

impl Collection {
    /// Whether no fork so far was on this address or in these stacks.
    pub fn is_novel(&mut self, run: &Run, conflict: Conflict) -> bool {
        let address = conflict.accesses[0].address.max(conflict.accesses[1].address);
        self.novelties.len() < MAX_NOVELTIES
            && (self.novelties.insert([address, 0]) | self.novelties.insert(conflict.places(run)))
    }

    /// Whether the threads have come here from their last meeting by a new way, as after a wrap or a flush.
    pub fn ends_odd_round(&mut self, conflict: Conflict) -> bool {
        let steps = conflict.accesses.iter().map(|own| own.actor.step).sum();
        let gap = steps - std::mem::replace(&mut self.steps, steps).min(steps);
        self.gaps.len() < MAX_NOVELTIES && self.gaps.insert(gap)
    }

    /// `None` if it has been made before, or cannot be made yet.
    pub fn fork(
        &mut self,
        lab: &mut Lab<'_>,
        case: &mut Case<'_>,
        (run, conflict): (&Run, Conflict),
    ) -> Option<Fork> {
        let [a, b] = conflict.threads();
        let key = fingerprint_of((state_key(run), a.min(b), a.max(b)));
        self.situations.insert(situation(run, &[a.min(b), a.max(b)]));
        self.states.insert(key).then(|| Fork::new(lab, case, run, conflict))?
    }

    /// How many different ones its forks have been in.
    pub fn situations(&self) -> usize {
        self.situations.len()
    }

    /// Whether it has forks, and the two orders of each have left no trace.
    pub fn is_unchanged(&self) -> bool {
        self.kinds.keys().eq([&Kind::Nothing])
    }

    /// Adds a fork of the run in progress.
    pub fn offer(&mut self, lab: &mut Lab<'_>, case: &mut Case<'_>, fork: Fork, stands_out: bool) {
        let kind = match case.wants_exhibit || fork.fails_unlike {
            true => Kind::of(lab, &fork),
            false => Kind::Lingers { detour: 0, is_in_threads: false },
        };
        case.findings.forks += 1;
        case.findings.changes_course |= matches!(kind, Kind::Parts(_));
        if matches!(kind, Kind::Nothing | Kind::Dies { .. }) {
            case.add_witness(lab, fork.key);
        }
        let catch = self.catch.entry(kind).or_default();
        if stands_out && !catch.ends.is_empty() {
            return catch.outstanding.push(fork);
        }
        catch.ends.push(fork);
        if catch.ends.len() > 2 {
            let previous = catch.ends.swap_remove(1);
            catch.passed += 1;
            if catch.between.len() < FORKS_BETWEEN {
                catch.between.push(previous);
            } else if let Some(kept) = catch.between.get_mut(lab.rng.random_range(..catch.passed)) {
                *kept = previous;
            }
        }
    }

    /// Returns whether the run has given any fork.
    pub fn end_run(&mut self) -> bool {
        let has_given = !self.catch.is_empty();
        for (kind, Catch { ends, outstanding, between, .. }) in std::mem::take(&mut self.catch) {
            let forks = self.kinds.entry(kind).or_default();
            let ranked = (ends.into_iter().map(|fork| (0, fork)))
                .chain(outstanding.into_iter().map(|fork| (1, fork)))
                .chain((2..).zip(between));
            forks.extend((forks.len()..).zip(ranked).map(|(number, (rank, fork))| Specimen {
                fork,
                pools: Pools::default(),
                number,
                turns: 0,
                rank,
            }));
            // Ends must not crowd out the rest, however many runs there are.
            let mut seen = BTreeMap::new();
            forks.sort_by_cached_key(|own| {
                (*seen.entry(own.rank).and_modify(|count| *count += 1).or_insert(0) / 2, own.rank)
            });
            forks.truncate(if kind == Kind::Nothing { 1 } else { MAX_PER_KIND });
        }
        has_given
    }

    pub fn is_empty(&self) -> bool {
        self.kinds.is_empty()
    }
}

/// All that the next moves of these threads depend on. Where the others are makes no difference to
/// those, so a race whose orders leave no trace has far fewer situations to try than states.
pub(super) fn situation(run: &Run, threads: &[ThreadId]) -> u64 {
    let own = threads.iter().map(|&thread| run.thread_fingerprint(thread));
    own.fold(run.shared_fingerprint(), |all, own| fingerprint_of((all, own)))
}

/// Says when runs have long brought up no new situation.
#[derive(Default)]
pub(super) struct Plateau {
    runs: usize,
    last_news: usize,
    situations: usize,
}

impl Plateau {
    /// So many runs are made in any case.
    const LEAST: usize = 12;

    /// Counts a run, after which so many `situations` are known.
    pub fn add_run(&mut self, situations: usize) {
        self.runs += 1;
        if std::mem::replace(&mut self.situations, situations) < situations {
            self.last_news = self.runs;
        }
    }

    /// Whether the later half of the runs has had none.
    pub fn is_reached(&self) -> bool {
        self.runs >= Self::LEAST.max(2 * self.last_news)
    }
}

//! Finds the moments of a run that are unlike the others, and says which threads should meet there.
//!
//! A thread that plays a thousand rounds is at each of its places a thousand times, and holding it at a
//! place seldom catches the one round that matters. But that round nearly always differs in something: its path,
//! a value that it writes, the lock that it takes, or an element that another thread uses too.

use std::collections::{BTreeMap, BTreeSet};

use forebode_engine::program::Site;
use forebode_engine::{Access, fingerprint_of};
use petgraph::algo::{astar, tarjan_scc};
use petgraph::graphmap::DiGraphMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::coverage::Place;
use crate::states::Name;

/// What comes at most once in so many times is rare.
const RARE: u32 = 8;
/// A feature with more values than this has no usual one.
const MAX_VALUES: usize = 16;
/// How many events before and after a moment are part of it. That is three critical sections.
const REACH: usize = 6;
/// How many of the rarest moments are paired with others, and how many cycles of locks are looked for.
const MAX_MOMENTS: usize = 64;
/// The shortest of these cycles are tried.
const MAX_CYCLES: usize = 4;

/// A thread, and the number of one of its events.
type Moment = (Name, usize);

pub(super) type Objects = SmallVec<[u64; 3]>;

/// A few events of one thread, in terms that other runs share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Window {
    pub thread: Name,
    /// It opens when the thread is at this place, and has been there so often before.
    pub place: Place,
    pub visits: u32,
    pub steps: u64,
}

/// What a thread does from one event to its next.
pub(super) struct Event {
    pub place: Place,
    /// How many steps the thread has made before it.
    pub step: u64,
    /// The locks that it holds before it.
    pub locks: Vec<u64>,
    /// The first few locks and objects that it uses.
    pub objects: Objects,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Feature {
    NextPlace,
    Written(Site),
    Object,
    Length,
}

/// How often something was seen, and its first moment in each of the first few threads.
#[derive(Default)]
struct Tally {
    count: u32,
    firsts: Vec<Moment>,
}

impl Tally {
    fn add(&mut self, moment: Moment, threads: usize) {
        self.count += 1;
        let is_new = self.firsts.len() < threads && self.firsts.iter().all(|own| own.0 != moment.0);
        self.firsts.extend(is_new.then_some(moment));
    }
}

/// The accesses of one site.
struct Usage {
    count: u32,
    /// Its only address, while it has had no other.
    address: Option<u64>,
}

/// What is known of one run.
#[derive(Default)]
pub(super) struct Moments {
    events: BTreeMap<Name, Vec<Event>>,
    features: BTreeMap<(Place, Feature), BTreeMap<u64, Tally>>,
    /// By a lock that is held, and one that is taken meanwhile.
    nestings: BTreeMap<(u64, u64), Tally>,
    sites: FxHashMap<Site, Usage>,
    /// The last access that began at each address.
    latest: FxHashMap<u64, (Access, Moment)>,
    /// How often one site has used what another thread used at the other, and the first two such moments.
    takeovers: BTreeMap<[Site; 2], (u32, [Moment; 2])>,
}

impl Moments {
    /// The thread has begun this event.
    pub fn add_event(&mut self, thread: Name, event: Event) {
        let events = self.events.entry(thread).or_default();
        if let Some(last) = events.last() {
            for &taken in event.locks.iter().filter(|own| !last.locks.contains(own)) {
                for &held in &last.locks {
                    let tally = self.nestings.entry((held, taken)).or_default();
                    tally.add((thread, events.len() - 1), MAX_VALUES);
                }
            }
            let length = event.step - last.step;
            self.add_feature(thread, Feature::NextPlace, fingerprint_of(event.place));
            self.add_feature(thread, Feature::Length, length);
        }
        let object = event.objects.first().copied();
        self.events.entry(thread).or_default().push(event);
        self.add_feature(thread, Feature::Object, object.unwrap_or(0));
    }

    /// The thread has made this access in its latest event, and has left this `value` there.
    pub fn add_access(&mut self, thread: Name, access: Access, value: Option<u64>) {
        let (Some(moment), site) = (self.present(thread), access.actor.site) else { return };
        if access.kind.writes() {
            self.add_feature(thread, Feature::Written(site), fingerprint_of((access.size, value)));
        }
        let address = Some(access.address);
        let usage = self.sites.entry(site).or_insert(Usage { count: 0, address });
        *usage =
            Usage { count: usage.count + 1, address: address.filter(|_| usage.address == address) };
        if let Some((earlier, then)) = self.latest.insert(access.address, (access, moment))
            && then.0 != thread
            && (earlier.kind.writes() || access.kind.writes())
        {
            self.takeovers.entry([earlier.actor.site, site]).or_insert((0, [then, moment])).0 += 1;
        }
    }

    fn present(&self, thread: Name) -> Option<Moment> {
        Some((thread, self.events.get(&thread)?.len() - 1))
    }

    fn add_feature(&mut self, thread: Name, feature: Feature, value: u64) {
        let Some(moment) = self.present(thread) else { return };
        let values =
            self.features.entry((self.events[&thread][moment.1].place, feature)).or_default();
        if values.len() <= MAX_VALUES {
            values.entry(value).or_default().add(moment, 2);
        }
    }

    /// Windows in which threads take locks in a cycle, each holding one as it takes the next.
    pub fn lock_cycles(&self) -> Vec<Vec<Window>> {
        let graph = DiGraphMap::<u64, ()>::from_edges(self.nestings.keys());
        let numbered = tarjan_scc(&graph).into_iter().enumerate();
        let component = FxHashMap::from_iter(
            numbered.flat_map(|(number, locks)| locks.into_iter().map(move |own| (own, number))),
        );
        let mut edges = Vec::from_iter(
            self.nestings.iter().filter(|((held, taken), _)| component[held] == component[taken]),
        );
        edges.sort_by_key(|((held, taken), tally)| {
            (!graph.contains_edge(*taken, *held), tally.count)
        });
        let cycle = |&(&(held, taken), _): &(&(u64, u64), _)| {
            let (_, way_back) = astar(&graph, taken, |own| own == held, |_| 1, |_| 0)?;
            let mut moments = Vec::<Moment>::new();
            for edge in
                [held].into_iter().chain(way_back.iter().copied()).zip(way_back.iter().copied())
            {
                let is_free = |own: &&Moment| moments.iter().all(|other| other.0 != own.0);
                moments.push(*self.nestings[&edge].firsts.iter().find(is_free)?);
            }
            moments.sort_unstable();
            Some((moments.len(), moments))
        };
        let cycles = BTreeSet::from_iter(edges.iter().take(MAX_MOMENTS).filter_map(cycle));
        let windows =
            |moments: Vec<Moment>| moments.iter().map(|&own| self.window(own, 0)).collect();
        cycles.into_iter().take(MAX_CYCLES).map(|own| windows(own.1)).collect()
    }

    /// Pairs of windows of which at least one has a rare moment, the most promising first.
    pub fn rare_pairs(&self) -> Vec<Vec<Window>> {
        let is_rare = |site, count: u32| {
            let Usage { count: all, address } = self.sites[site];
            address.is_none() && count * RARE <= all
        };
        let shared = self.takeovers.iter().filter(|(sites, own)| is_rare(&sites[1], own.0));
        let mut pairs = Vec::from_iter(shared.map(|(_, &(count, pair))| ((count, 0), pair)));
        let rare = self.rare_moments();
        let usual = self.first_moments();
        for (rank, &(count, moment)) in rare.iter().enumerate() {
            let objects = BTreeSet::from_iter(self.objects_near(moment));
            let can_meet = |other: &Moment| {
                other.0 != moment.0 && self.objects_near(*other).any(|own| objects.contains(&own))
            };
            let others = usual.iter().copied().chain(rare[..rank].iter().map(|own| own.1));
            pairs.extend(
                others
                    .filter(can_meet)
                    .zip(1..)
                    .map(|(other, turn)| ((count, turn), [moment, other])),
            );
        }
        pairs.sort_by_key(|own| own.0);
        // One that has both its moments inside the windows of another adds little.
        let mut chosen = Vec::<[Moment; 2]>::new();
        for (_, mut pair) in pairs {
            pair.sort_unstable();
            let is_covered = |known: &[Moment; 2]| (0..2).all(|at| is_near(known[at], pair[at]));
            if chosen.len() < MAX_MOMENTS && !chosen.iter().any(is_covered) {
                chosen.push(pair);
            }
        }
        chosen.iter().map(|pair| pair.map(|own| self.window(own, REACH)).into()).collect()
    }

    /// Each with how often its like comes, the rarest first.
    fn rare_moments(&self) -> Vec<(u32, Moment)> {
        let mut rare = Vec::new();
        for (&(_, feature), values) in self.features.iter().filter(|own| own.1.len() <= MAX_VALUES)
        {
            let all: u32 = values.values().map(|own| own.count).sum();
            for tally in values.values().filter(|own| own.count * RARE <= all) {
                for &(thread, index) in &tally.firsts {
                    // Every loop begins and ends once.
                    let is_at_edge = index < REACH || index + REACH >= self.events[&thread].len();
                    let rank = (is_at_edge, tally.count, values.len(), feature);
                    rare.push((rank, tally.count + all * u32::from(is_at_edge), (thread, index)));
                }
            }
        }
        rare.sort_unstable();
        let mut apart = Vec::<(u32, Moment)>::new();
        for (_, count, moment) in rare {
            if apart.len() < MAX_MOMENTS && apart.iter().all(|own| !is_near(own.1, moment)) {
                apart.push((count, moment));
            }
        }
        apart
    }

    /// The first at each place, in up to two threads.
    fn first_moments(&self) -> BTreeSet<Moment> {
        let objects = self.features.iter().filter(|own| own.0.1 == Feature::Object);
        let firsts = objects.flat_map(|own| own.1.values().take(2)).flat_map(|own| &own.firsts);
        firsts.copied().collect()
    }

    fn objects_near(&self, (thread, index): Moment) -> impl Iterator<Item = u64> {
        let near = self.events[&thread].iter().skip(index.saturating_sub(1)).take(3);
        near.flat_map(|event| event.objects.iter().copied())
    }

    /// It opens where the thread holds no lock, so that the others can get to theirs.
    fn window(&self, (thread, index): Moment, reach: usize) -> Window {
        let events = &self.events[&thread];
        let unlocked =
            events[..=index.saturating_sub(reach)].iter().rposition(|own| own.locks.is_empty());
        let (first, last) = (unlocked.unwrap_or(0), (index + reach).min(events.len() - 1));
        let Event { place, step, .. } = events[first];
        let visits = events[..first].iter().filter(|own| own.place == place).count() as u32;
        Window { thread, place, visits, steps: events[last].step + 1 - step }
    }
}

fn is_near(ours: Moment, theirs: Moment) -> bool {
    ours.0 == theirs.0 && ours.1.abs_diff(theirs.1) <= REACH / 2
}

//! Finds the moments of a run that are unlike the others, and says which threads should meet there.
//!
//! The one round that matters nearly always differs in something: its path, a value that it writes,
//! the lock that it takes, or an element that another thread uses too. Or it is the first of a new kind.

use std::collections::{BTreeMap, BTreeSet};

use forebode_engine::program::Site;
use forebode_engine::{Access, fingerprint_of};
use rustc_hash::FxHashMap;

use super::timeline::{Moment, Timeline, Window};
use crate::run::Place;

/// What comes at most once in so many times, or first after so many, is rare.
const RARE: usize = 8;
/// A feature with more values than this has no usual one.
const MAX_VALUES: usize = 16;
/// How many events before and after a moment are part of it. That is three critical sections.
const REACH: usize = 6;
/// How many moments, and how many meetings at them, are kept.
const MOST: usize = 64;
/// With so many of the threads beside it is a moment tried as it came.
const MAX_NEIGHBOURS: usize = 2;

/// With so many threads that have one rare moment, each gets only so many events around it.
const CROWD: (usize, usize) = (4, 2);

/// Threads of which at least the first is near a rare moment.
pub(super) struct Meeting {
    pub windows: Vec<Window>,
    /// Whether the timeline's run has them there together. A moment that shared data brings about
    /// comes at another time in any other run.
    pub is_in_run: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Feature {
    NextPlace,
    Written(Site),
    Object,
    Length,
}

/// One value of a feature.
#[derive(Default)]
struct Tally {
    count: usize,
    /// Its first moment in each of the first few threads, and whether that thread had long had others.
    firsts: Vec<(Moment, bool)>,
}

/// The accesses of one site.
struct Usage {
    count: usize,
    /// Its only address, while it has had no other.
    address: Option<u64>,
}

#[derive(Default)]
pub(super) struct Rarities {
    features: BTreeMap<(Place, Feature), BTreeMap<u64, Tally>>,
    sites: FxHashMap<Site, Usage>,
    /// The last access that began at each address.
    latest: FxHashMap<u64, (Access, Moment)>,
    /// How often one site has used what another thread used at the other, and the first two such moments.
    takeovers: BTreeMap<[Site; 2], (usize, [Moment; 2])>,
}

impl Rarities {
    pub fn add_access(&mut self, moment: Moment, place: Place, access: Access, value: Option<u64>) {
        let (site, address) = (access.actor.site, Some(access.address));
        if access.kind.writes() {
            self.add(moment, (place, Feature::Written(site)), fingerprint_of((access.size, value)));
        }
        let usage = self.sites.entry(site).or_insert(Usage { count: 0, address });
        usage.count += 1;
        usage.address = address.filter(|_| usage.address == address);
        if let Some((earlier, then)) = self.latest.insert(access.address, (access, moment))
            && then.0 != moment.0
            && (earlier.kind.writes() || access.kind.writes())
        {
            self.takeovers.entry([earlier.actor.site, site]).or_insert((0, [then, moment])).0 += 1;
        }
    }

    fn add(&mut self, moment: Moment, feature: (Place, Feature), value: u64) {
        let values = self.features.entry(feature).or_default();
        if values.len() <= MAX_VALUES {
            let is_late = moment.1 >= RARE * REACH && values.values().any(|own| own.count >= RARE);
            let tally = values.entry(value).or_default();
            let is_first =
                tally.firsts.len() < CROWD.0 && tally.firsts.iter().all(|own| own.0.0 != moment.0);
            tally.firsts.extend(is_first.then_some((moment, is_late)));
            tally.count += 1;
        }
    }

    /// The most promising come first. The accesses must be those of this `timeline`.
    pub fn into_meetings(mut self, timeline: &Timeline) -> Vec<Meeting> {
        for (moment, event, next) in timeline.legs() {
            self.add(moment, (event.place, Feature::NextPlace), fingerprint_of(next.place));
            self.add(moment, (event.place, Feature::Length), next.step - event.step);
            self.add(moment, (event.place, Feature::Object), fingerprint_of(event.objects.first()));
        }
        let mut ranked =
            Vec::from_iter(self.rare_takeovers().map(|(count, pair)| ((count, 0), false, pair)));
        let (rare, usual) = (self.rare_moments(timeline), self.first_moments());
        for (index, &(count, moment)) in rare.iter().enumerate() {
            let objects = BTreeSet::from_iter(timeline.objects_near(moment));
            let can_meet = |other: &Moment| {
                other.0 != moment.0
                    && timeline.objects_near(*other).any(|own| objects.contains(&own))
            };
            let near = timeline.beside(moment).filter(can_meet).take(MAX_NEIGHBOURS);
            let far = usual.iter().copied().chain(rare[..index].iter().map(|own| own.1));
            let others =
                near.map(|own| (true, own)).chain(far.filter(can_meet).map(|own| (false, own)));
            ranked.extend(
                others
                    .zip(1..)
                    .map(|((is_in_run, other), turn)| ((count, turn), is_in_run, [moment, other])),
            );
        }
        ranked.sort_by_key(|own| own.0);
        let mut chosen = Vec::<(bool, [Moment; 2])>::new();
        for (_, is_in_run, pair) in ranked {
            let covers = |(_, known): &(bool, [Moment; 2])| {
                pair.iter().all(|&ours| known.iter().any(|&theirs| is_near(ours, theirs)))
            };
            if chosen.len() < MOST && !chosen.iter().any(covers) {
                chosen.push((is_in_run, pair));
            }
        }
        let meeting = |(is_in_run, pair): (bool, [Moment; 2])| Meeting {
            windows: pair.map(|own| timeline.window(own, REACH)).into(),
            is_in_run,
        };
        let mut meetings = Vec::from_iter(chosen.into_iter().map(meeting));
        let crowds = self.crowds(&rare).into_iter().map(|crowd| Meeting {
            windows: crowd.iter().map(|&own| timeline.window(own, CROWD.1)).collect(),
            is_in_run: false,
        });
        let place = meetings.len().min(2);
        meetings.splice(place..place, crowds);
        meetings
    }

    /// For the first few of the `rare` moments whose like more than two threads have, those of all.
    fn crowds(&self, rare: &[(usize, Moment)]) -> Vec<Vec<Moment>> {
        let tallies = self.features.values().flat_map(BTreeMap::values);
        let few = Vec::from_iter(tallies.filter(|own| own.firsts.len() > 2 && own.count <= RARE));
        let crowd_of = |moment| few.iter().find(|own| own.firsts[0].0 == moment);
        let crowds = rare.iter().filter_map(|own| crowd_of(own.1)).take(MAX_NEIGHBOURS);
        crowds.map(|tally| tally.firsts.iter().map(|own| own.0).collect()).collect()
    }

    /// Those at sites that use many addresses, and share few.
    fn rare_takeovers(&self) -> impl Iterator<Item = (usize, [Moment; 2])> {
        let is_rare = |(sites, (count, _)): &(&[Site; 2], &(usize, _))| {
            let usage = &self.sites[&sites[1]];
            usage.address.is_none() && count * RARE <= usage.count
        };
        self.takeovers.iter().filter(is_rare).map(|own| *own.1)
    }

    /// Each with a rank that is lower the rarer it is, in that order.
    fn rare_moments(&self, timeline: &Timeline) -> Vec<(usize, Moment)> {
        let mut rare = Vec::new();
        for (&(_, feature), values) in self.features.iter().filter(|own| own.1.len() <= MAX_VALUES)
        {
            let all: usize = values.values().map(|own| own.count).sum();
            for Tally { count, firsts } in values.values() {
                for &((thread, index), is_late) in
                    firsts.iter().take(2).filter(|own| own.1 || count * RARE <= all)
                {
                    // Every loop begins and ends once.
                    let is_at_edge =
                        index < REACH || index + REACH >= timeline.events[&thread].len();
                    let rank = if is_at_edge {
                        all
                    } else if is_late {
                        2.min(*count)
                    } else {
                        *count
                    };
                    rare.push((rank, values.len(), feature, (thread, index)));
                }
            }
        }
        rare.sort_unstable();
        let mut apart = Vec::<(usize, Moment)>::new();
        for (rank, _, _, moment) in rare {
            if apart.len() < MOST && apart.iter().all(|own| !is_near(own.1, moment)) {
                apart.push((rank, moment));
            }
        }
        apart
    }

    /// The first few at each place.
    fn first_moments(&self) -> BTreeSet<Moment> {
        let objects = self.features.iter().filter(|own| own.0.1 == Feature::Object);
        let tallies = objects.flat_map(|own| own.1.values().take(2));
        tallies.flat_map(|own| own.firsts.iter().take(2)).map(|own| own.0).collect()
    }
}

/// Whether the window of one has the other well inside it.
fn is_near(ours: Moment, theirs: Moment) -> bool {
    ours.0 == theirs.0 && ours.1.abs_diff(theirs.1) <= REACH / 2
}

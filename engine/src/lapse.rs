//! Faults after which a real machine carries on, such as a branch on unwritten bytes or a leak.
//!
//! Real programs have them on purpose, so a lapse does not end its run. It is only noted, and counts
//! against a race if one order has it and the other does not. To show that, the run is made again
//! with this one lapse as fatal, and then it is a violation like any other.

use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};

use crate::access::Actor;
use crate::fault::{Fault, ViolationKind};
use crate::fingerprint::fingerprint_of;
use crate::position::ThreadId;
use crate::program::{Program, Site};

/// What is the same of a lapse in every run that has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Lapse {
    /// The violation that it would be if it were fatal.
    pub kind: ViolationKind,
    pub(crate) place: Place,
    /// A wrapper of `malloc` is one site for many callers, so its leaks are numbered by caller. Unwritten
    /// output is numbered by its offset, so that padding does not excuse a field beside it.
    pub(crate) rank: u32,
}

/// Where a lapse happens, or for a leak where the block was allocated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Place {
    Site(Site),
    /// A fingerprint of a place in the source, which stands for all that an optimiser has made of it.
    Source(u64),
}

impl Place {
    pub fn of(program: &Program, site: Site) -> Place {
        let location = program.location(site).filter(|own| own.line != 0);
        let location = location.filter(|own| program.debug.is_own(own));
        location.map_or(Place::Site(site), |own| {
            Place::Source(fingerprint_of((&program.debug.file_of(own).path, own.line, own.column)))
        })
    }
}

impl Lapse {
    /// Whether it only tells more of another lapse of the same action.
    pub fn is_detail(self) -> bool {
        self.kind == ViolationKind::UninitialisedRead && self.rank > 0
    }
}

/// Where one run first has a lapse, in terms that outlive any one lowering.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Occasion {
    kind: ViolationKind,
    thread: ThreadId,
    step: u64,
    /// How many new lapses of its kind came just before it, in the same step.
    after: u32,
}

/// Those of one run.
#[derive(Clone, Debug, Default)]
pub(crate) struct Lapses {
    first_occasions: im::OrdMap<Lapse, Occasion>,
    /// The sum of the lapses' fingerprints.
    digest: u64,
    latest: Option<Occasion>,
    /// Repeats count too.
    pub count: u64,
    pub fatal: Option<Occasion>,
}

impl Lapses {
    /// Fails if this is the fatal one.
    pub fn note(
        &mut self,
        program: &Program,
        kind: ViolationKind,
        actor: Actor,
        detail: impl FnOnce() -> String,
    ) -> Result<(), Fault> {
        let is_fatal =
            self.add(Lapse { kind, place: Place::of(program, actor.site), rank: 0 }, actor);
        if is_fatal { Err(kind.with(detail())) } else { Ok(()) }
    }

    /// Returns whether this is the fatal one.
    pub fn add(&mut self, lapse: Lapse, Actor { thread, step, .. }: Actor) -> bool {
        self.count += 1;
        if self.first_occasions.contains_key(&lapse) {
            return false;
        }
        let first = Occasion { kind: lapse.kind, thread, step, after: 0 };
        let earlier = self.latest.filter(|&latest| Occasion { after: 0, ..latest } == first);
        let occasion = Occasion { after: earlier.map_or(0, |own| own.after + 1), ..first };
        self.first_occasions.insert(lapse, occasion);
        self.digest = self.digest.wrapping_add(fingerprint_of(lapse));
        self.latest = Some(occasion);
        self.fatal == Some(occasion)
    }

    pub fn first_occasions(&self) -> &im::OrdMap<Lapse, Occasion> {
        &self.first_occasions
    }
}

impl Hash for Lapses {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(self.digest);
    }
}

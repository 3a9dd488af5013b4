//! Watches the two sides of one claim through a run.
//!
//! The detector forgets an access once a later one stands in for it, and says nothing of accesses
//! that are ordered. This keeps every site's last access, and sorts each conflict by what orders it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::logs::Tool;
use crate::sight::ApparentOrder;
use forebode_detector::{Instance, SitePair};
use forebode_engine::memory::{Memory, Object, Origin};
use forebode_engine::program::{ExternalId, Site};
use forebode_engine::{Access, AccessKind, Actor, Observer, Program, Release, SyncEvent, ThreadId};
use forebode_smcm::HappensBefore;

use super::order::is_before;
use crate::Claim;
use forebode_search::updates::Updates;

/// Accesses up to this size are found by their address, and longer ones by a scan of their object.
const SHORT: u64 = 16;
/// How many of the longer ones an object remembers.
const MAX_LONG: usize = 64;

/// What one run has shown.
#[derive(Clone, Default)]
pub(super) struct Seen {
    /// For each side, the sites that touched the claim's memory.
    pub reached: [BTreeSet<(Site, Origin)>; 2],
    /// How often either did.
    pub arrivals: u64,
    /// The sites of either side that touched any memory.
    pub executed: BTreeSet<Site>,
    pub races: BTreeMap<SitePair, Instance>,
    /// The first conflict that is no race, for a reason that the tool is blind to.
    pub excused: Option<Instance>,
    /// The first one that the tool too would have taken for ordered.
    pub ordered: Option<Instance>,
    /// The first conflict of each pair of sites that is no race, for whatever reason.
    pub apart: BTreeMap<SitePair, Instance>,
}

#[derive(Clone)]
pub(super) struct Tracker<'a> {
    program: &'a Program,
    claim: &'a Claim<'a>,
    order: HappensBefore,
    apparent_order: ApparentOrder<'a>,
    /// The memory on which any access counts as the claim's open side, if it has one.
    pub open_memory: BTreeSet<Origin>,
    short: BTreeMap<u64, Vec<Access>>,
    /// By the base of their object.
    long: BTreeMap<u64, Vec<Access>>,
    pub seen: Seen,
    /// Of the claim's memory.
    pub updates: Updates<'a>,
}

impl<'a> Tracker<'a> {
    /// It looks for lost updates in the code of `functions`.
    pub fn new(
        program: &'a Program,
        claim: &'a Claim<'a>,
        functions: &'a [Range<u32>],
    ) -> Tracker<'a> {
        let (order, open_memory, short, long, seen) = Default::default();
        let apparent_order = ApparentOrder::new(program, claim.tool());
        let updates = Updates::new(program, functions);
        Tracker { program, claim, order, apparent_order, open_memory, short, long, seen, updates }
    }

    fn note(&mut self, later: Access, object: impl FnOnce() -> Option<Object>) {
        let claim = self.claim;
        let mut is_side = [0, 1].map(|side| claim.is_side(side, &later));
        if is_side != [false; 2] {
            self.seen.executed.insert(later.actor.site);
        } else if self.open_memory.is_empty() {
            return;
        }
        let Some(Object { base, origin, .. }) =
            object().filter(|&own| claim.is_on(self.program, &later, own))
        else {
            return;
        };
        self.seen.arrivals += u64::from(is_side != [false; 2]);
        let open_side = claim.open_side().filter(|_| self.open_memory.contains(&origin));
        open_side.into_iter().for_each(|side| is_side[side] = true);
        if is_side == [false; 2] {
            return;
        }
        let was_side =
            |side, earlier: &Access| open_side == Some(side) || claim.is_side(side, earlier);
        for (reached, _) in self.seen.reached.iter_mut().zip(is_side).filter(|(_, is)| *is) {
            reached.insert((later.actor.site, origin));
        }
        let near = self.short.range(later.address.saturating_sub(SHORT)..later.end());
        let known = near.map(|(_, accesses)| accesses).chain(self.long.get(&base)).flatten();
        let is_partner = |earlier: &&Access| {
            earlier.actor.thread != later.actor.thread
                && earlier.overlaps(&later)
                && (earlier.kind.writes() || later.kind.writes())
                && (0..2).any(|side| is_side[side] && was_side(1 - side, earlier))
        };
        for earlier in known.filter(is_partner).copied().collect::<Vec<_>>() {
            self.sort(Instance { earlier, later, origin });
        }
        self.remember(later, base);
    }

    fn sort(&mut self, instance: Instance) {
        let Instance { earlier, later, .. } = instance;
        let is_apart = |order| is_before(order, earlier, later.actor.thread);
        let are_atomic = !earlier.conflicts_with(&later);
        if !are_atomic && !is_apart(&self.order) {
            self.seen.races.entry(instance.pair()).or_insert(instance);
            return;
        }
        self.seen.apart.entry(instance.pair()).or_insert(instance);
        if are_atomic && self.claim.tool().knows_atomics()
            || self.claim.tool() != Tool::Unnamed && is_apart(self.apparent_order.before(&later))
        {
            self.seen.ordered.get_or_insert(instance);
        } else {
            self.seen.excused.get_or_insert(instance);
        }
    }

    fn remember(&mut self, access: Access, base: u64) {
        let known = match access.size <= SHORT {
            true => self.short.entry(access.address).or_default(),
            false => self.long.entry(base).or_default(),
        };
        let but_for_step = |a: &Access| (a.actor.thread, a.actor.site, a.kind, a.address, a.size);
        known.retain(|old| but_for_step(old) != but_for_step(&access));
        if access.size > SHORT && known.len() == MAX_LONG {
            known.remove(0);
        }
        known.push(access);
    }
}

impl Observer for Tracker<'_> {
    fn access(&mut self, access: Access, memory: &Memory) {
        let object = || memory.object_at(access.address);
        if self.updates.watches(access.actor.site)
            && object().is_some_and(|own| self.claim.is_on(self.program, &access, own))
        {
            self.updates.note(access);
        }
        self.note(access, object);
    }

    fn release(&mut self, actor: Actor, object: Object, how: Release) {
        let Object { base: address, size, .. } = object;
        let write = Access { actor, kind: AccessKind::Write, address, size: size.max(1) };
        match how {
            Release::Free => self.note(write, || Some(object)),
            Release::Expire => self.forget(object),
        }
        self.order.forget(object.base, object.end());
        self.apparent_order.forget(object.base, object.end());
    }

    fn forget(&mut self, object: Object) {
        for accesses in [&mut self.short, &mut self.long] {
            accesses.extract_if(object.base..object.end(), |_, _| true).for_each(drop);
        }
    }

    fn synchronise(&mut self, actor: Actor, event: SyncEvent) {
        self.order.apply(actor, event);
        self.apparent_order.apply(actor, event);
    }

    fn enter_library(&mut self, thread: ThreadId, function: ExternalId) {
        self.apparent_order.eye.enter_library(thread, function);
    }
}

//! Decides which write each access follows: by a trace, or by the move's choice among what the model
//! allows.

use std::sync::Arc;

use super::{Deviation, Effect, Location, MemoryModel, Operation, Version, WriteId};
use crate::access::{Access, Actor};
use crate::memory::{Memory, Object};
use crate::observer::SyncEvent;
use crate::program::{MemoryOrder, Site};

/// A choice below this counts versions back from the newest. Any other is taken to be random.
const EXACT_CHOICES: u32 = 64;
/// A random choice deviates once in so many times, so no loop waits on a stale value for ever.
const ODDS: u32 = 3;

/// The part of a state that only runs with weak memory have.
#[derive(Clone, Debug, Default)]
pub(crate) struct Relaxed {
    /// A replay needs none.
    pub(super) model: Option<Box<dyn MemoryModel>>,
    /// Sorted by thread and step.
    pub(super) script: Arc<[Deviation]>,
    /// The script is only followed where the model agrees.
    pub(super) is_advisory: bool,
    pub(super) taken: im::Vector<Deviation>,
    pub(super) turn: Turn,
}

/// What lasts for one move.
#[derive(Clone, Debug, Default)]
pub(super) struct Turn {
    /// A move that watches nothing tells the model nothing.
    pub is_modelled: bool,
    /// Only the move's first action can deviate: the one at this site, and then at this step.
    pub site: Option<Site>,
    pub step: Option<u64>,
    pub choice: u32,
    pub alternatives: u32,
    /// Whether the library call in progress is watched.
    pub is_call_watched: bool,
}

/// What an access comes to.
#[derive(Clone, Copy)]
pub(crate) struct Resolution {
    pub seen: u128,
    pub order: Option<MemoryOrder>,
    pub effect: Effect,
    /// If it deviates.
    pub missed: Option<WriteId>,
}

/// What an access may do if it follows a given value: the usual thing, and perhaps another.
pub(super) type Behaviour<'a> = &'a dyn Fn(u128) -> [Option<(Option<MemoryOrder>, Effect)>; 2];

impl Relaxed {
    pub(super) fn model(&mut self) -> Option<&mut Box<dyn MemoryModel>> {
        self.model.as_mut().filter(|_| self.turn.is_modelled)
    }

    pub fn settle(&mut self) {
        self.model.iter_mut().for_each(|model| model.settle());
    }

    pub fn pass_time(&mut self) {
        self.model.iter_mut().for_each(|model| model.pass_time());
    }

    pub fn switch_space(&mut self, shared: &[Object]) {
        self.model.iter_mut().for_each(|model| model.switch_space(shared));
    }

    pub(super) fn synchronise(&mut self, actor: Actor, event: SyncEvent) {
        self.model().into_iter().for_each(|model| model.synchronise(actor.thread, event));
    }

    pub(super) fn scripted(&self, actor: Actor) -> &[Deviation] {
        let key = (actor.thread, actor.step);
        let rest = &self.script[self.script.partition_point(|own| (own.thread, own.step) < key)..];
        &rest[..rest.partition_point(|own| (own.thread, own.step) == key)]
    }

    pub fn has_script(&self) -> bool {
        !self.script.is_empty()
    }

    /// For an access of at most 16 readable bytes. One that `may_deviate` is indivisible.
    pub(super) fn resolve(
        &mut self,
        memory: &Memory,
        access: Access,
        may_deviate: bool,
        behaviour: Behaviour<'_>,
    ) -> Option<Resolution> {
        let part = Location { address: access.address, size: access.size };
        let seen = value_at(memory, part)?;
        let (order, effect) = behaviour(seen)[0]?;
        let usual = Resolution { seen, order, effect, missed: None };
        let is_same = |own: &&Deviation| (own.address, own.size) == (part.address, part.size);
        let scripted = self.scripted(access.actor).iter().find(is_same).copied();
        let scripted = scripted.filter(|_| may_deviate);

        let location = self.model().map(|model| model.location_at(part.address..part.end()));
        let is_whole = |location: &Location| {
            *location == part || effect == Effect::Read && location.end() >= part.end()
        };
        let placement = location.filter(is_whole).filter(|_| may_deviate).and_then(|location| {
            let newest = value_at(memory, location)?;
            let operation = Operation { actor: access.actor, location, newest, order, effect };
            self.deviate(operation, part, scripted, behaviour)
        });
        placement.or_else(|| match scripted.filter(|_| !self.is_advisory) {
            Some(scripted) => self.impose(scripted, seen, behaviour),
            None => self.follow_newest(memory, access, usual),
        })
    }

    /// `None` if the access to `part` of the location is to follow the newest write.
    fn deviate(
        &mut self,
        usual: Operation,
        part: Location,
        scripted: Option<Deviation>,
        behaviour: Behaviour<'_>,
    ) -> Option<Resolution> {
        let (model, turn, actor) = (self.model.as_mut()?, &mut self.turn, usual.actor);
        let is_first =
            turn.site == Some(actor.site) && *turn.step.get_or_insert(actor.step) == actor.step;
        let versions = if is_first || scripted.is_some() { model.versions(&usual) } else { vec![] };
        let oldest = versions.len().checked_sub(1)?;
        turn.alternatives = turn.alternatives.max(versions.len() as u32);
        let depths = match scripted {
            Some(scripted) => {
                let is_missed =
                    |own: &Version| own.writer.is_some_and(|w| scripted.missed.is_by(w));
                let depth = versions[..oldest].iter().position(is_missed)? + 1;
                depth..=depth
            }
            None => 1..=depth_of(turn.choice).min(oldest),
        };
        let (depth, seen, operation) = depths.rev().find_map(|depth| {
            let seen = slice(versions[depth].value, usual.location, part);
            let ways = behaviour(seen).into_iter().flatten();
            let mut operations = ways.map(|(order, effect)| Operation { order, effect, ..usual });
            let is_as_scripted = |operation: &Operation| {
                scripted.is_none_or(|own| {
                    own.value.is_none_or(|value| value == seen)
                        && own.overtaken == operation.effect.written().is_some()
                })
            };
            let admitted = operations
                .find(|own| is_as_scripted(own) && model.admits(own, versions[depth].age));
            Some((depth, seen, admitted?))
        })?;

        let (missed, Operation { order, effect, .. }) =
            (versions[depth - 1].writer?.into(), operation);
        model.perform(&operation, versions[depth].age);
        self.taken.push_back(Deviation {
            thread: actor.thread,
            step: actor.step,
            address: part.address,
            size: part.size,
            value: effect.reads().then_some(seen),
            overtaken: effect.written().is_some(),
            saw: versions[depth].writer.map(WriteId::from),
            missed,
            site: Some(actor.site),
        });
        Some(Resolution { seen, order, effect, missed: Some(missed) })
    }

    /// Does as the trace says, though there is no model or it has not kept those writes.
    fn impose(
        &mut self,
        scripted: Deviation,
        newest: u128,
        behaviour: Behaviour<'_>,
    ) -> Option<Resolution> {
        let seen = scripted.value.map_or(newest, |value| value & mask(scripted.size));
        let [usual, other] = behaviour(seen);
        let (order, effect) = other.filter(|_| !scripted.overtaken).or(usual)?;
        self.settle();
        self.taken.push_back(scripted);
        Some(Resolution { seen, order, effect, missed: Some(scripted.missed) })
    }

    /// Tells the model, for each location that the access overlaps.
    fn follow_newest(
        &mut self,
        memory: &Memory,
        access: Access,
        usual: Resolution,
    ) -> Option<Resolution> {
        let (whole, mut next) =
            (Location { address: access.address, size: access.size }, access.address);
        while let Some(model) = self.model().filter(|_| next < whole.end()) {
            let location = model.location_at(next..whole.end());
            let newest = value_at(memory, location)?;
            let part = Location { address: next, size: location.end().min(whole.end()) - next };
            let merge = |value| {
                let shift = 8 * (part.address - location.address);
                newest & !(mask(part.size) << shift) | slice(value, whole, part) << shift
            };
            let effect = match usual.effect {
                Effect::Write(value) => Effect::Write(merge(value)),
                Effect::Update(value) => Effect::Update(merge(value)),
                reading => reading,
            };
            let (actor, order) = (access.actor, usual.order);
            model.perform(&Operation { actor, location, newest, order, effect }, 0);
            next = part.end();
        }
        Some(usual)
    }
}

/// How many versions a choice goes back. It does not depend on how many there are, so two runs that
/// make the same moves deviate alike.
fn depth_of(choice: u32) -> usize {
    match (choice % ODDS, choice / ODDS % 4) {
        _ if choice < EXACT_CHOICES => choice as usize,
        (1.., _) => 0,
        (0, 0 | 1) => 1,
        (0, 2) => 2 + (choice >> 16).trailing_ones() as usize,
        (0, _) => usize::MAX,
    }
}

pub(super) fn value_at(memory: &Memory, location: Location) -> Option<u128> {
    let mut bytes = [0; 16];
    memory.read(location.address, bytes.get_mut(..location.size as usize)?)?;
    Some(u128::from_le_bytes(bytes))
}

fn mask(size: u64) -> u128 {
    u128::MAX >> (128 - 8 * size)
}

fn slice(value: u128, whole: Location, part: Location) -> u128 {
    value >> (8 * (part.address - whole.address)) & mask(part.size)
}

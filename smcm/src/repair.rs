//! Finds orderings under which `c11` no longer allows an execution.
//!
//! Everything is first made as strong as it needs to be, and then each site is weakened again as far
//! as it can be. So no change that is left can be dropped or weakened, though another set may be smaller.

use std::collections::BTreeMap;

use forebode_engine::consistency::{Effect, Location, MemoryModel, Operation, WriteId};
use forebode_engine::program::MemoryOrder::{
    self, Acquire, AcquireRelease, Relaxed, Release, Sequential,
};
use forebode_engine::program::Site;
use forebode_engine::{Actor, SyncEvent};

use crate::c11::{C11, MAX_EVENTS, PlainReads};

/// The access or fence at a site needs a stronger order.
#[derive(Clone, Copy, Debug)]
pub struct Strengthening {
    /// One change covers every time that this instruction runs.
    pub site: Site,
    /// Otherwise it is an atomic access.
    pub is_fence: bool,
    /// What the program has.
    pub from: MemoryOrder,
    /// The weakest that will do, given the other changes.
    pub to: MemoryOrder,
}

type Orders = BTreeMap<Site, MemoryOrder>;

/// In `events`, the last atomic access has `missed` a write, and no other deviates. The result is
/// empty if there are more events than the model can order.
pub fn repair(events: &[(Actor, SyncEvent)], missed: WriteId) -> Vec<Strengthening> {
    let steps = steps_of(events);
    if steps.iter().filter_map(Step::order).count() > MAX_EVENTS {
        return Vec::new();
    }
    let allows = |orders: &Orders| is_allowed(&steps, orders, missed);
    let mut sites: BTreeMap<Site, &Step> = BTreeMap::new();
    sites.extend(
        steps.iter().filter(|step| step.order().is_some()).map(|step| (step.actor.site, step)),
    );
    let at_most = |most: MemoryOrder| -> Orders {
        let strongest =
            |step: &Step| step.choices().rfind(|&own| own != Sequential || most == Sequential);
        sites.iter().filter_map(|(&site, step)| Some((site, strongest(step)?))).collect()
    };
    let sufficient = [AcquireRelease, Sequential].map(at_most).into_iter().find(|own| !allows(own));
    let Some(mut orders) = sufficient.filter(|_| allows(&Orders::new())) else { return Vec::new() };

    let mut changes = Vec::new();
    for (&site, step) in &sites {
        let Some((from, strongest)) = step.order().zip(orders.get(&site).copied()) else {
            continue;
        };
        let suffices = |&order: &MemoryOrder| {
            orders.insert(site, order);
            order == strongest || !allows(&orders)
        };
        let to = step.choices().find(suffices).filter(|&to| to != from);
        let is_fence = matches!(step.event, SyncEvent::Fence(_));
        changes.extend(to.map(|to| Strengthening { site, is_fence, from, to }));
    }
    changes
}

/// An event, with the two halves of a read-modify-write as one `AtomicUpdate`.
struct Step {
    actor: Actor,
    event: SyncEvent,
}

fn steps_of(events: &[(Actor, SyncEvent)]) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    for &(actor, event) in events {
        steps.pop_if(|last| matches!(event, SyncEvent::AtomicUpdate(..)) && last.actor == actor);
        // A thread that polls adds nothing.
        steps.pop_if(|last| {
            matches!(event, SyncEvent::AtomicLoad(..))
                && (last.actor.thread, last.actor.site, last.event)
                    == (actor.thread, actor.site, event)
        });
        steps.push(Step { actor, event });
    }
    steps
}

impl Step {
    fn order(&self) -> Option<MemoryOrder> {
        match self.event {
            SyncEvent::AtomicLoad(_, order, _)
            | SyncEvent::AtomicStore(_, order, _)
            | SyncEvent::AtomicUpdate(_, order, _)
            | SyncEvent::Fence(order) => Some(order),
            _ => None,
        }
    }

    /// Its own order and the stronger ones, weakest first.
    fn choices(&self) -> impl DoubleEndedIterator<Item = MemoryOrder> {
        let all: &[MemoryOrder] = match self.event {
            SyncEvent::AtomicLoad(..) => &[Relaxed, Acquire, Sequential],
            SyncEvent::AtomicStore(..) => &[Relaxed, Release, Sequential],
            _ => &[Relaxed, Acquire, Release, AcquireRelease, Sequential],
        };
        let own = self.order().unwrap_or(Sequential);
        all.iter().copied().filter(move |&order| match own {
            Sequential => order == Sequential,
            _ => order.acquires() >= own.acquires() && order.releases() >= own.releases(),
        })
    }
}

fn is_allowed(steps: &[Step], orders: &Orders, missed: WriteId) -> bool {
    let mut model = C11::new(PlainReads::Coherent);
    // Values do not matter, as long as they differ.
    let mut memory: BTreeMap<u64, u128> = BTreeMap::new();
    for (number, step) in (1..).zip(steps) {
        let order = orders.get(&step.actor.site).copied().or(step.order());
        let (address, effect) = match (step.event, order) {
            (SyncEvent::AtomicLoad(address, ..), _) => (address, Effect::Read),
            (SyncEvent::AtomicStore(address, ..), _) => (address, Effect::Write(number)),
            (SyncEvent::AtomicUpdate(address, ..), _) => (address, Effect::Update(number)),
            (SyncEvent::Fence(_), Some(order)) => {
                model.synchronise(step.actor.thread, SyncEvent::Fence(order));
                continue;
            }
            (event, _) => {
                model.synchronise(step.actor.thread, event);
                continue;
            }
        };
        let (location, newest) =
            (Location { address, size: 1 }, memory.entry(address).or_default());
        let operation = Operation { actor: step.actor, location, newest: *newest, order, effect };
        if number == steps.len() as u128 {
            let versions = model.versions(&operation);
            let mut older =
                versions.iter().skip_while(|own| !own.writer.is_some_and(|w| missed.is_by(w)));
            return older.nth(1).is_some_and(|seen| model.admits(&operation, seen.age));
        }
        *newest = effect.written().unwrap_or(*newest);
        model.perform(&operation, 0);
    }
    false
}

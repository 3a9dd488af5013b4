//! Names the synchronisation that orders two accesses, above all one that the tool misses.

use crate::logs::Tool;
use crate::sight::{Eye, Notice, Sight};
use forebode_engine::memory::Origin;
use forebode_engine::program::{ExternalId, Op, Site};
use forebode_engine::{Access, Actor, Machine, Observer, SyncEvent, SyncKey, ThreadId, Watch};
use forebode_posix_model::Posix;
use forebode_search::{Lab, Lead, Rerun};
use forebode_smcm::HappensBefore;

use forebode_evidence::report::OrderedBy;

/// Whether the access is ordered before what `thread` does next.
pub(super) fn is_before(order: &HappensBefore, access: Access, thread: ThreadId) -> bool {
    let Actor { thread: own, step, .. } = access.actor;
    let past = order.past_of(thread);
    past.has(own, step) || access.kind.is_atomic() && past.has_atomic(own, step)
}

/// What orders two accesses.
#[derive(Clone, Debug)]
pub struct Cause {
    /// A noun phrase.
    pub description: String,
    /// The same, as a report has it.
    pub ordered_by: OrderedBy,
    /// What the tool makes of it.
    pub sight: Sight,
    /// The step that waits for the earlier access, unless it is the start or the end of a thread.
    pub wait: Option<Actor>,
}

/// Replays the lead, and follows the news of its earlier access from thread to thread.
pub(super) fn explain(lab: &mut Lab<'_>, lead: &Lead, tool: Tool) -> Option<Cause> {
    let (earlier, later) = (lead.instance.earlier, lead.instance.later);
    let eye = Eye::new(lab.scenario.program(), tool);
    let start = lab.scenario.origin(News::new(earlier, later.actor, eye));
    let run = Rerun::of(start, &lead.decisions).finish(lab, Watch::Nothing);
    let links = &run.observer.links;

    // The chain that ends in the later thread, from its end.
    let last = links.iter().find(|link| link.informed == later.actor.thread);
    let before = |link: &&Link| links.iter().find(|other| other.informed == link.giver.thread);
    let chain = || std::iter::successors(last, before).take(links.len());
    let hidden = chain().find(|link| link.notice.sight.is_missed_by(&later));
    let unmeasured = || chain().find(|link| link.notice.sight == Sight::Unmeasured);
    Some(hidden.or_else(unmeasured).or(last)?.describe(&run))
}

/// The step by which a thread came to be ordered after the earlier access.
struct Link {
    informed: ThreadId,
    giver: Actor,
    taker: Actor,
    event: SyncEvent,
    fence: Option<Site>,
    notice: Notice,
}

/// The first release to an address by a thread that has the news.
#[derive(Clone, Copy)]
struct Release {
    address: u64,
    giver: Actor,
    /// The fence that made a relaxed store into a release.
    fence: Option<Site>,
    notice: Notice,
}

struct News<'a> {
    eye: Eye<'a>,
    earlier: Access,
    later: Actor,
    order: HappensBefore,
    releases: Vec<Release>,
    /// Each thread's last load of such an address, for a fence to complete.
    loads: Vec<(Actor, SyncEvent)>,
    /// Those that have the news, each with its last release fence since.
    informed: Vec<(ThreadId, Option<(Site, Notice)>)>,
    links: Vec<Link>,
}

fn address_of(event: SyncEvent) -> Option<u64> {
    match event {
        SyncEvent::Acquire(SyncKey(address, _))
        | SyncEvent::Release(SyncKey(address, _))
        | SyncEvent::AtomicLoad(address, ..)
        | SyncEvent::AtomicStore(address, ..)
        | SyncEvent::AtomicUpdate(address, ..) => Some(address),
        _ => None,
    }
}

impl<'a> News<'a> {
    fn new(earlier: Access, later: Actor, eye: Eye<'a>) -> News<'a> {
        let (order, releases, loads, links) = Default::default();
        News {
            eye,
            earlier,
            later,
            order,
            releases,
            loads,
            informed: vec![(earlier.actor.thread, None)],
            links,
        }
    }

    fn release_to(&self, event: SyncEvent) -> Option<&Release> {
        self.releases.iter().find(|release| Some(release.address) == address_of(event))
    }

    fn pass_on(&mut self, index: usize, actor: Actor, event: SyncEvent, notice: Notice) {
        let fence = match event {
            SyncEvent::Spawn(informed) => {
                self.informed.push((informed, None));
                return self.links.push(Link {
                    informed,
                    giver: actor,
                    taker: actor,
                    event,
                    fence: None,
                    notice,
                });
            }
            SyncEvent::Fence(order) if order.releases() => {
                return self.informed[index].1 = Some((actor.site, notice));
            }
            SyncEvent::Release(_) => None,
            SyncEvent::AtomicStore(_, order, _) | SyncEvent::AtomicUpdate(_, order, _) => {
                match self.informed[index].1 {
                    _ if order.releases() => None,
                    None => return,
                    fence => fence,
                }
            }
            _ => return,
        };
        if self.release_to(event).is_none() {
            let notice = fence.map_or(notice, |fence| fence.1.max(notice));
            let fence = fence.map(|fence| fence.0);
            let release = |address| Release { address, giver: actor, fence, notice };
            self.releases.extend(address_of(event).map(release));
        }
    }

    fn receive(&mut self, actor: Actor, event: SyncEvent, mut notice: Notice) {
        let is_fence = matches!(event, SyncEvent::Fence(_));
        let load = self.loads.iter().rfind(|load| is_fence && load.0.thread == actor.thread);
        let (taker, event) = load.copied().unwrap_or((actor, event));
        let (giver, fence) = match (event, self.release_to(event)) {
            (_, Some(release)) => {
                // A hand-off is measured as a whole, mostly under the name of the call that takes.
                if release.notice.sight == Sight::Missed && notice.sight != Sight::Missed {
                    notice = release.notice;
                }
                (release.giver, release.fence)
            }
            (SyncEvent::Join(thread), _) => (Actor { thread, ..actor }, None),
            _ => (self.earlier.actor, None),
        };
        let fence = is_fence.then_some(actor.site).or(fence);
        self.informed.push((actor.thread, None));
        self.links.push(Link { informed: actor.thread, giver, taker, event, fence, notice });
    }
}

impl Observer for News<'_> {
    fn enter_library(&mut self, thread: ThreadId, function: ExternalId) {
        self.eye.enter_library(thread, function);
    }

    fn synchronise(&mut self, actor: Actor, event: SyncEvent) {
        self.order.apply(actor, event);
        let notice = self.eye.notice(actor, event);
        let Actor { thread, step, .. } = self.earlier.actor;
        let is_over = self.informed.iter().any(|informed| informed.0 == self.later.thread);
        // An atomic access is itself carried by a fence before it.
        let may_carry = self.earlier.kind.is_atomic() && matches!(event, SyncEvent::Fence(_));
        if is_over || actor.thread == thread && actor.step < step && !may_carry {
            return;
        }
        if let Some(index) = self.informed.iter().position(|informed| informed.0 == actor.thread) {
            self.pass_on(index, actor, event, notice);
        } else if is_before(&self.order, self.earlier, actor.thread) {
            self.receive(actor, event, notice);
        } else if matches!(event, SyncEvent::AtomicLoad(..)) && self.release_to(event).is_some() {
            self.loads.retain(|load| load.0.thread != actor.thread);
            self.loads.push((actor, event));
        }
    }
}

impl Link {
    fn describe(&self, run: &Machine<Posix, News<'_>>) -> Cause {
        let (program, site) = (run.program(), self.taker.site);
        let call = program.library_call(site).unwrap_or_else(|| "a call".to_owned());
        let variable = address_of(self.event).and_then(|address| name(run, site, address));
        let on = variable.as_ref().map_or(String::new(), |name| format!(" on `{name}`"));
        let (set_at, awaited_at) =
            (program.source_frame(self.giver.site), program.source_frame(site));
        let description = match (self.event, self.fence) {
            (_, Some(fence)) => {
                format!("the fence at {}, with the atomics{on}", program.source_frame(fence))
            }
            (SyncEvent::AtomicLoad(..), _) => {
                format!("the atomic release{on} at {set_at}, which is acquired at {awaited_at}")
            }
            _ => match self.notice.function.filter(|&function| function != call) {
                Some(function) => format!("`{call}`{on} at {awaited_at}, by way of `{function}`"),
                None => format!("`{call}`{on} at {awaited_at}"),
            },
        };
        let set_at = address_of(self.event).map(|_| set_at);
        let ordered_by = OrderedBy { variable: variable.unwrap_or(call), set_at, awaited_at };
        let wait = address_of(self.event).map(|_| self.taker);
        Cause { description, ordered_by, sight: self.notice.sight, wait }
    }
}

fn name(run: &Machine<Posix, News<'_>>, site: Site, address: u64) -> Option<String> {
    const GUARDS: [&str; 4] = ["::lock_guard", "::unique_lock", "::scoped_lock", "::shared_lock"];
    /// A mutex is a union of at least this size, whose members mean nothing to the user.
    const MUTEX_SIZE: u64 = 32;
    // The first argument of a guard's constructor is the guard.
    let call = run.program().library_call(site).unwrap_or_default();
    if GUARDS.iter().any(|guard| call.ends_with(guard)) {
        return run.program().describe_access(site, 1, MUTEX_SIZE);
    }
    let Op::Atomic(atomic) = run.program().op(site) else {
        return Some(run.name_sync_object(site, address)).filter(|name| !name.starts_with("0x"));
    };
    let (object, size) = (run.memory().object_at(address), atomic.size.into());
    match object.map(|object| (object.origin, address - object.base)) {
        Some((Origin::Global(id), offset)) => Some(run.program().describe_global(id, offset, size)),
        _ => run.program().describe_access(site, 0, size),
    }
}

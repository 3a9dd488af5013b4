//! Names the synchronisation that orders two accesses, and knows which tools are blind to it.

use forebode_detector::logs::Tool;
use forebode_engine::memory::Origin;
use forebode_engine::program::{Op, Site};
use forebode_engine::trace::Replayer;
use forebode_engine::{Access, Actor, Machine, Observer, Program, SyncEvent, SyncKey, ThreadId};
use forebode_posix_model::Posix;
use forebode_smcm::HappensBefore;

use crate::catalog::Lead;
use crate::lab::Lab;
use crate::report::OrderedBy;

/// The starts of the names of functions that order, and that neither ThreadSanitizer nor Helgrind
/// intercepts in all versions.
const NOT_INTERCEPTED: [&str; 10] = [
    "mtx_",
    "cnd_",
    "call_once",
    "fcntl",
    "flock",
    "lockf",
    "syscall",
    "__forebode_",
    "__VERIFIER_",
    "__atomic_",
];
const NOT_BY_HELGRIND: [&str; 5] =
    ["pthread_once", "__cxa_guard", "std::call_once", "__tsan_", "Annotate"];

/// Whether the tool counts this event.
pub(super) fn is_seen_by(tool: Tool, program: &Program, site: Site, event: SyncEvent) -> bool {
    let is_among = |starts: &[&str]| {
        let name = program.library_call(site).unwrap_or_default();
        starts.iter().any(|start| name.starts_with(start))
    };
    match event {
        _ if tool == Tool::Ifrit => true,
        SyncEvent::Spawn(_) | SyncEvent::Join(_) | SyncEvent::Reset(_) => true,
        SyncEvent::Acquire(_) | SyncEvent::Release(_) => {
            !(is_among(&NOT_INTERCEPTED) || tool == Tool::Helgrind && is_among(&NOT_BY_HELGRIND))
        }
        SyncEvent::AtomicLoad(..) | SyncEvent::AtomicStore(..) | SyncEvent::AtomicUpdate(..) => {
            // Rust's library is seldom rebuilt with the sanitizer.
            let is_of_rust = program.library_call(site).is_some()
                && program.source_frame(site).file.is_some_and(|file| file.ends_with(".rs"));
            tool == Tool::ThreadSanitizer
                && !(is_of_rust
                    || program.function_at(site).is_unsanitized
                    || is_among(&NOT_INTERCEPTED))
        }
        SyncEvent::Fence(_) => false,
    }
}

/// Whether the access is ordered before what `thread` does next.
pub(super) fn is_before(order: &HappensBefore, access: Access, thread: ThreadId) -> bool {
    let Actor { thread: own, step, .. } = access.actor;
    let past = order.past_of(thread);
    past.has(own, step) || access.kind.is_atomic() && past.has_atomic(own, step)
}

/// What orders two accesses.
#[derive(Clone, Debug)]
pub(super) struct Cause {
    /// A noun phrase.
    pub description: String,
    pub ordered_by: OrderedBy,
}

/// Replays the lead, and follows the news of its earlier access from thread to thread.
pub(super) fn explain(lab: &mut Lab<'_>, lead: &Lead, tool: Tool) -> Option<Cause> {
    let (earlier, later) = (lead.instance.earlier, lead.instance.later.actor);
    let mut run = lab.scenario.start.observed_by(News::new(earlier, later));
    lab.notes.work += Replayer::new(&lead.decisions, &mut run).finish(&mut run).unwrap_or(0);
    let (program, links) = (lab.scenario.program(), &run.observer.links);

    // The chain that ends in the later thread, from its end.
    let last = links.iter().find(|link| link.informed == later.thread);
    let before = |link: &&Link| links.iter().find(|other| other.informed == link.giver.thread);
    let mut chain = std::iter::successors(last, before).take(links.len());
    let hidden = chain.find(|link| {
        link.fence.is_some() || !is_seen_by(tool, program, link.taker.site, link.event)
    });
    Some(hidden.or(last)?.describe(&run))
}

/// The step by which a thread came to be ordered after the earlier access.
struct Link {
    informed: ThreadId,
    giver: Actor,
    taker: Actor,
    event: SyncEvent,
    fence: Option<Site>,
}

struct News {
    earlier: Access,
    later: Actor,
    order: HappensBefore,
    /// The first release to each address by a thread that has the news, and whether a fence did it.
    releases: Vec<(u64, Actor, Option<Site>)>,
    /// Each thread's last load of such an address, for a fence to complete.
    loads: Vec<(Actor, SyncEvent)>,
    /// Those that have the news, each with its last release fence since.
    informed: Vec<(ThreadId, Option<Site>)>,
    links: Vec<Link>,
}

fn address_of(event: SyncEvent) -> Option<u64> {
    match event {
        SyncEvent::Acquire(SyncKey(address, _))
        | SyncEvent::Release(SyncKey(address, _))
        | SyncEvent::AtomicLoad(address, _)
        | SyncEvent::AtomicStore(address, _)
        | SyncEvent::AtomicUpdate(address, _) => Some(address),
        _ => None,
    }
}

impl News {
    fn new(earlier: Access, later: Actor) -> News {
        let (order, releases, loads, links) = Default::default();
        News {
            earlier,
            later,
            order,
            releases,
            loads,
            informed: vec![(earlier.actor.thread, None)],
            links,
        }
    }

    fn release_to(&self, event: SyncEvent) -> Option<&(u64, Actor, Option<Site>)> {
        self.releases.iter().find(|release| Some(release.0) == address_of(event))
    }

    fn pass_on(&mut self, index: usize, actor: Actor, event: SyncEvent) {
        let fence = match event {
            SyncEvent::Spawn(informed) => {
                self.informed.push((informed, None));
                return self.links.push(Link {
                    informed,
                    giver: actor,
                    taker: actor,
                    event,
                    fence: None,
                });
            }
            SyncEvent::Fence(order) if order.releases() => {
                return self.informed[index].1 = Some(actor.site);
            }
            SyncEvent::Release(_) => None,
            SyncEvent::AtomicStore(_, order) | SyncEvent::AtomicUpdate(_, order) => {
                match self.informed[index].1 {
                    _ if order.releases() => None,
                    None => return,
                    fence => fence,
                }
            }
            _ => return,
        };
        if self.release_to(event).is_none() {
            self.releases.extend(address_of(event).map(|address| (address, actor, fence)));
        }
    }

    fn receive(&mut self, actor: Actor, event: SyncEvent) {
        let is_fence = matches!(event, SyncEvent::Fence(_));
        let load = self.loads.iter().rfind(|load| is_fence && load.0.thread == actor.thread);
        let (taker, event) = load.copied().unwrap_or((actor, event));
        let (giver, fence) = match (event, self.release_to(event)) {
            (_, Some(&(_, giver, fence))) => (giver, fence),
            (SyncEvent::Join(thread), _) => (Actor { thread, ..actor }, None),
            _ => (self.earlier.actor, None),
        };
        let fence = is_fence.then_some(actor.site).or(fence);
        self.informed.push((actor.thread, None));
        self.links.push(Link { informed: actor.thread, giver, taker, event, fence });
    }
}

impl Observer for News {
    fn synchronise(&mut self, actor: Actor, event: SyncEvent) {
        self.order.apply(actor, event);
        let Actor { thread, step, .. } = self.earlier.actor;
        let is_over = self.informed.iter().any(|informed| informed.0 == self.later.thread);
        // An atomic access is itself carried by a fence before it.
        let may_carry = self.earlier.kind.is_atomic() && matches!(event, SyncEvent::Fence(_));
        if is_over || actor.thread == thread && actor.step < step && !may_carry {
            return;
        }
        if let Some(index) = self.informed.iter().position(|informed| informed.0 == actor.thread) {
            self.pass_on(index, actor, event);
        } else if is_before(&self.order, self.earlier, actor.thread) {
            self.receive(actor, event);
        } else if matches!(event, SyncEvent::AtomicLoad(..)) && self.release_to(event).is_some() {
            self.loads.retain(|load| load.0.thread != actor.thread);
            self.loads.push((actor, event));
        }
    }
}

impl Link {
    fn describe(&self, run: &Machine<Posix, News>) -> Cause {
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
            _ => format!("`{call}`{on} at {awaited_at}"),
        };
        let set_at = address_of(self.event).map(|_| set_at);
        let ordered_by = OrderedBy { variable: variable.unwrap_or(call), set_at, awaited_at };
        Cause { description, ordered_by }
    }
}

fn name(run: &Machine<Posix, News>, site: Site, address: u64) -> Option<String> {
    let Op::Atomic(atomic) = run.program().op(site) else {
        return Some(run.name_sync_object(site, address)).filter(|name| !name.starts_with("0x"));
    };
    let (object, size) = (run.memory().object_at(address), atomic.size.into());
    match object.map(|object| (object.origin, address - object.base)) {
        Some((Origin::Global(id), offset)) => Some(run.program().describe_global(id, offset, size)),
        _ => run.program().describe_access(site, 0, size),
    }
}

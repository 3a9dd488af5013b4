//! Algorithms 1 and 2: one pass over the trace that computes any relation of Table 2.
//!
//! We depart from them in three ways.
//! - The rule that orders two releases needs no queues. It adds something only if the last event
//!   that a clock covers lies inside a section on that lock, and each event knows its sections.
//! - Algorithm 1 lets a thread's own earlier section order its access. Table 2 does not, as only
//!   different threads conflict, and we follow the table.
//! - Two sections that hold a lock shared neither exclude nor order each other.

use forebode_engine::ThreadId;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Relation;
use super::accesses::{Accesses, Past};
use super::clock::{Clock, Moment};
use super::trace::{Action, Event, EventId, Hold, Section, SectionId, Trace};

/// What is made of two accesses once they are found to race.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AfterRace {
    /// They stay unordered, as the relations are defined.
    Nothing,
    /// They are ordered as if a lock guarded them (section 7.1), which spares the later races
    /// that exist only if this one goes the other way.
    Order,
}

/// Calls `report` with conflicting accesses that are unordered and hold no lock in common, the
/// earlier first. Of one thread's like accesses, only the last is given.
pub fn find_races(
    trace: &Trace,
    relation: Relation,
    after_race: AfterRace,
    mut report: impl FnMut(EventId, EventId),
) {
    let mut order = Order::new(trace, relation, after_race);
    for id in 0..trace.end() {
        let event = &trace[id];
        match event.action {
            Action::Read(variable) => order.access(id, variable, false, &mut report),
            Action::Write(variable) => order.access(id, variable, true, &mut report),
            Action::Acquire(hold) => order.acquire(event.thread, hold),
            Action::Release(_) => order.release(id, trace.section(event.ended_section())),
            Action::Branch(read) => order.branch(read),
            Action::Post => _ = order.posts.insert(id, order.moment(id)),
            Action::Await(post) => order.threads[event.thread.index()].follow(&order.posts[&post]),
            Action::Flow(_) => {}
        }
    }
}

#[derive(Clone)]
struct ThreadClocks {
    /// The paper's C.
    ordered: Clock,
    /// Its H, for the relations that compose with it.
    happened: Option<Clock>,
}

impl ThreadClocks {
    fn follow(&mut self, moment: &Moment) {
        self.ordered.advance_past(moment);
        if let Some(happened) = &mut self.happened {
            happened.advance_past(moment);
        }
    }
}

/// A section, and whether it wrote a variable or read it.
type Use = (SectionId, bool);

struct Order<'a> {
    trace: &'a Trace,
    relation: Relation,
    after_race: AfterRace,
    threads: Vec<ThreadClocks>,
    accesses: Vec<Accesses>,
    posts: FxHashMap<EventId, Moment>,
    /// For each section that has ended.
    releases: Vec<Option<Moment>>,
    /// For each lock, its last exclusive section and the shared ones since, with their threads' C.
    handovers: Vec<SmallVec<[(SectionId, Clock); 1]>>,
    /// For a variable and a lock, each thread's last uses: the paper's L.
    uses: FxHashMap<(u32, u32), SmallVec<[Use; 4]>>,
    /// What a thread follows when it next reads a variable: SDP's B.
    overwritten: FxHashMap<(u32, ThreadId), Clock>,
    /// The last writers of the reads that raced with them and await their branches, for WDP.
    racing_writers: FxHashMap<EventId, Moment>,
}

impl<'a> Order<'a> {
    fn new(trace: &'a Trace, relation: Relation, after_race: AfterRace) -> Order<'a> {
        let ordered = Clock::new(trace.threads().len());
        let happened = relation.composes_with_happens_before().then(|| ordered.clone());
        Order {
            trace,
            relation,
            after_race,
            threads: vec![ThreadClocks { ordered, happened }; trace.threads().len()],
            accesses: vec![Accesses::default(); trace.variables()],
            posts: FxHashMap::default(),
            releases: vec![None; trace.sections().len()],
            handovers: vec![SmallVec::new(); trace.locks()],
            uses: FxHashMap::default(),
            overwritten: FxHashMap::default(),
            racing_writers: FxHashMap::default(),
        }
    }

    fn moment(&self, event: EventId) -> Moment {
        let thread = self.trace[event].thread;
        let ThreadClocks { ordered, happened } = &self.threads[thread.index()];
        Moment { thread, event, clock: happened.as_ref().unwrap_or(ordered).clone() }
    }

    fn acquire(&mut self, thread: ThreadId, hold: Hold) {
        let ThreadClocks { ordered, happened: Some(happened) } = &mut self.threads[thread.index()]
        else {
            return;
        };
        for (section, their_order) in &self.handovers[hold.lock as usize] {
            if let Some(release) = &self.releases[*section as usize]
                && release.thread != thread
                && self.trace.section(*section).hold.excludes(hold)
            {
                happened.advance_past(release);
                ordered.join(if self.relation == Relation::Hb { happened } else { their_order });
            }
        }
    }

    fn release(&mut self, id: EventId, section: &Section) {
        let (trace, thread) = (self.trace, section.thread);
        let clocks = &mut self.threads[thread.index()];
        let partly_ordered = |ordered: &Clock| {
            let open = ordered.frontier().flat_map(|last| trace.open(trace[last].held));
            let mut rivals = open.filter(|other| other.hold.excludes(section.hold));
            rivals.find_map(|other| self.releases[other.id as usize].as_ref())
        };
        while let Some(release) = partly_ordered(&clocks.ordered) {
            clocks.follow(release);
        }
        if clocks.happened.is_some() {
            let handovers = &mut self.handovers[section.hold.lock as usize];
            handovers.retain(|(earlier, _)| {
                let earlier = trace.section(*earlier);
                section.hold.is_shared && (!earlier.hold.is_shared || earlier.thread != thread)
            });
            handovers.push((section.id, clocks.ordered.clone()));
        }
        self.releases[section.id as usize] = Some(self.moment(id));
    }

    fn branch(&mut self, read: EventId) {
        let (trace, reader) = (self.trace, &self.trace[read]);
        if self.relation == Relation::Wdp
            && let Some(writer) = reader.writer().map(|writer| &trace[writer])
            && writer.thread != reader.thread
        {
            let clocks = &mut self.threads[reader.thread.index()];
            let rivals = trace.rivals(writer.held, reader.held);
            let releases = rivals.filter_map(|section| self.releases[section.id as usize].as_ref());
            releases.chain(&self.racing_writers.remove(&read)).for_each(|it| clocks.follow(it));
        }
    }

    fn access(
        &mut self,
        id: EventId,
        variable: u32,
        writes: bool,
        report: &mut impl FnMut(EventId, EventId),
    ) {
        let (trace, event) = (self.trace, &self.trace[id]);
        if !matches!(self.relation, Relation::Hb | Relation::Wdp) {
            self.follow_conflicting_sections(event, variable, writes);
        }
        let mut new = Past { moment: self.moment(id), held: event.held, writes };
        let mut rivals = SmallVec::<[&Past; 2]>::new();
        let ordered = &self.threads[event.thread.index()].ordered;
        for old in self.accesses[variable as usize].conflicts(&new) {
            if !ordered.covers(&old.moment) && trace.rivals(old.held, new.held).next().is_none() {
                report(old.moment.event, id);
                rivals.push(old);
            }
        }
        if self.after_race == AfterRace::Order && !rivals.is_empty() {
            for old in &rivals {
                match self.relation {
                    Relation::Wdp if !writes && event.writer() == Some(old.moment.event) => {
                        self.racing_writers.insert(id, old.moment.clone());
                    }
                    Relation::Wdp => {}
                    Relation::Sdp if writes && old.writes => {}
                    _ => self.threads[event.thread.index()].follow(&old.moment),
                }
            }
            new.moment = self.moment(id);
        }
        drop(rivals);
        self.accesses[variable as usize].remember(new, trace);
    }

    /// Orders an access after the sections on its locks that conflict with it.
    fn follow_conflicting_sections(&mut self, event: &Event, variable: u32, writes: bool) {
        let (trace, thread) = (self.trace, event.thread);
        let clocks = &mut self.threads[thread.index()];
        if !writes && let Some(overwritten) = self.overwritten.remove(&(variable, thread)) {
            clocks.ordered.join(&overwritten);
        }
        for own in trace.open(event.held) {
            let uses = self.uses.entry((variable, own.hold.lock)).or_default();
            let mut is_noted = false;
            for (section, wrote) in uses.iter_mut() {
                let other = trace.section(*section);
                if other.thread == thread {
                    if (other.hold, *wrote) == (own.hold, writes) {
                        // Of nested shared sections, the outer comes last here, and ends last.
                        (*section, is_noted) = (own.id, true);
                    }
                } else if (*wrote || writes)
                    && other.hold.excludes(own.hold)
                    && let Some(release) = &self.releases[*section as usize]
                    && !clocks.ordered.covers(release)
                {
                    if self.relation == Relation::Sdp && *wrote && writes {
                        let later = self.overwritten.entry((variable, thread));
                        later.or_insert_with(|| clocks.ordered.clone()).advance_past(release);
                    } else {
                        clocks.follow(release);
                    }
                }
            }
            uses.extend((!is_noted).then_some((own.id, writes)));
        }
    }
}

//! Table 2, rule by rule, on sets of events.

use forebode_detector::predict::{Action, EventId, Hold, Relation, Trace};

use crate::Pairs;

/// For each event, a bit for each one that is before it.
type Order = Vec<u64>;

struct Section {
    hold: Hold,
    acquire: EventId,
    release: Option<EventId>,
}

impl Section {
    fn contains(&self, trace: &Trace, event: EventId) -> bool {
        trace[event].thread == trace[self.acquire].thread
            && (self.acquire..self.release.unwrap_or(EventId::MAX)).contains(&event)
    }
}

fn sections(trace: &Trace) -> Vec<Section> {
    let section = |acquire: EventId| {
        let Action::Acquire(hold) = trace[acquire].action else { return None };
        let end = (trace[acquire].thread, Action::Release(hold.lock));
        let release =
            (acquire..trace.end()).find(|&id| (trace[id].thread, trace[id].action) == end);
        Some(Section { hold, acquire, release })
    };
    (0..trace.end()).filter_map(section).collect()
}

pub fn conflict(trace: &Trace, a: EventId, b: EventId) -> bool {
    use Action::{Read, Write};
    trace[a].thread != trace[b].thread
        && matches!((trace[a].action, trace[b].action),
            (Write(x), Read(y) | Write(y)) | (Read(x), Write(y)) if x == y)
}

pub fn last_writer(trace: &Trace, read: EventId) -> Option<EventId> {
    let Action::Read(variable) = trace[read].action else { return None };
    (0..read).rfind(|&id| trace[id].action == Action::Write(variable))
}

/// The pairs `a` and `c` for which `a` is before some `b` in `first`, and `b` before `c` in `second`.
fn compose(first: &Order, second: &Order) -> Order {
    let through = |&middle: &u64| {
        (0..first.len()).filter(|b| middle >> b & 1 != 0).fold(0, |all, b| all | first[b])
    };
    second.iter().map(through).collect()
}

fn order_of(trace: &Trace, edges: &[[EventId; 2]]) -> Order {
    let mut order = vec![0; trace.end() as usize];
    edges.iter().for_each(|&[a, b]| order[b as usize] |= 1 << a);
    order
}

/// The reflexive and transitive closure.
fn close(trace: &Trace, edges: &[[EventId; 2]]) -> Order {
    let mut order = order_of(trace, edges);
    for b in 0..order.len() {
        order[b] = (0..b).filter(|a| order[b] >> a & 1 != 0).fold(1 << b, |all, a| all | order[a]);
    }
    order
}

/// The first two rows of the table: the events that a conflict of `a` and `b` puts after a release.
fn ordered_by_conflict(trace: &Trace, relation: Relation, a: EventId, b: EventId) -> Vec<EventId> {
    let later = |action| {
        (b..trace.end())
            .filter(|&id| (trace[id].thread, trace[id].action) == (trace[b].thread, action))
            .collect()
    };
    match (relation, trace[a].action, trace[b].action) {
        (Relation::Wdp, ..) if last_writer(trace, b) == Some(a) => later(Action::Branch(b)),
        (Relation::Wdp, ..) => Vec::new(),
        (Relation::Sdp, Action::Write(x), Action::Write(_)) => later(Action::Read(x)),
        _ => vec![b],
    }
}

pub fn races(trace: &Trace, relation: Relation) -> Pairs {
    let pairs: Vec<[EventId; 2]> =
        (0..trace.end()).flat_map(|b| (0..b).map(move |a| [a, b])).collect();
    let those = |test: &dyn Fn(EventId, EventId) -> bool| {
        pairs.iter().copied().filter(|&[a, b]| test(a, b)).collect::<Vec<_>>()
    };
    let program_order = those(&|a, b| trace[a].thread == trace[b].thread);
    let conflicts = those(&|a, b| conflict(trace, a, b));
    let mut edges = those(&|a, b| trace[b].action == Action::Await(a));

    let sections = sections(trace);
    let rivals: Vec<(&Section, EventId, &Section)> = (sections.iter())
        .flat_map(|first| {
            sections.iter().filter_map(move |second| Some((first, first.release?, second)))
        })
        .filter(|(first, release, second)| {
            first.hold.excludes(second.hold) && *release < second.acquire
        })
        .collect();
    let handovers: Vec<_> =
        rivals.iter().map(|(_, release, second)| [*release, second.acquire]).collect();
    let happens_before = close(trace, &[&program_order[..], &edges, &handovers].concat());

    let mut unguarded = Pairs::from_iter(conflicts.iter().copied());
    for &(first, release, second) in &rivals {
        for &[a, b] in conflicts
            .iter()
            .filter(|[a, b]| first.contains(trace, *a) && second.contains(trace, *b))
        {
            edges
                .extend(ordered_by_conflict(trace, relation, a, b).iter().map(|&id| [release, id]));
            unguarded.remove(&[a, b]);
        }
    }
    loop {
        let order = match relation {
            Relation::Hb => happens_before.clone(),
            Relation::Dc | Relation::Wdp => close(trace, &[&program_order[..], &edges].concat()),
            _ => compose(&compose(&happens_before, &order_of(trace, &edges)), &happens_before),
        };
        let is_ordered = |a: EventId, b: EventId| order[b as usize] >> a & 1 != 0;
        let implied = rivals.iter().find_map(|&(first, release, second)| {
            let end = second.release?;
            (is_ordered(first.acquire, end) && !is_ordered(release, end)).then_some([release, end])
        });
        match implied {
            Some(edge) => edges.push(edge),
            None => return unguarded.into_iter().filter(|&[a, b]| !is_ordered(a, b)).collect(),
        }
    }
}

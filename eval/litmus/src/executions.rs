//! Every candidate execution of a test: each modification order, and each write for each read.

use crate::relation::Relation;
use crate::test::{Action, Instruction, LOCATIONS, Order, Test};

#[derive(Clone, Copy)]
pub(crate) struct Event {
    /// `None` for the write of an initial value.
    pub thread: Option<usize>,
    pub instruction: Instruction,
    pub writes: bool,
}

impl Event {
    pub fn location(&self) -> Option<usize> {
        (self.instruction.action != Action::Fence).then_some(self.instruction.location)
    }

    pub fn reads(&self) -> bool {
        self.instruction.reads()
    }

    pub fn order(&self) -> Order {
        match self.instruction.action {
            Action::CompareExchange { .. } if !self.writes => self.instruction.order.on_failure(),
            _ => self.instruction.order,
        }
    }
}

/// A read-modify-write is one event, which reads from the write just before it.
pub(crate) struct Execution<'a> {
    pub events: &'a [Event],
    pub po: Relation,
    pub rf: Relation,
    pub mo: Relation,
    pub fr: Relation,
    /// What the test prints.
    pub outcome: String,
}

pub(crate) fn for_each(test: &Test, mut visit: impl FnMut(&Execution<'_>)) {
    let initial =
        |location| Instruction { action: Action::Store(0), location, order: Order::Plain };
    let mut instructions: Vec<_> = (0..LOCATIONS.len()).map(|own| (None, initial(own))).collect();
    for (number, thread) in test.threads.iter().enumerate() {
        instructions.extend(thread.iter().map(|&own| (Some(number), own)));
    }
    let may_be = |&(thread, instruction): &(_, Instruction)| {
        let writes: &[bool] = match instruction.action {
            Action::Load | Action::Fence => &[false],
            Action::CompareExchange { .. } => &[false, true],
            _ => &[true],
        };
        writes.iter().map(|&writes| Event { thread, instruction, writes }).collect()
    };
    for events in product(instructions.iter().map(may_be)) {
        let writes_to = |location| -> Vec<usize> {
            let all = LOCATIONS.len()..events.len();
            all.filter(|&own| events[own].writes && events[own].location() == Some(location))
                .collect()
        };
        let orders = |location| {
            let rest = permutations(&writes_to(location)).into_iter();
            rest.map(|rest| [vec![location], rest].concat()).collect()
        };
        for orders in product((0..LOCATIONS.len()).map(orders)) {
            let sources = |(own, event): (usize, &Event)| {
                let order = &orders[event.instruction.location];
                match (event.reads(), event.writes) {
                    (false, _) => vec![None],
                    (true, false) => order.iter().copied().map(Some).collect(),
                    (true, true) => {
                        vec![order.iter().copied().take_while(|&write| write != own).last()]
                    }
                }
            };
            for sources in product(events.iter().enumerate().map(sources)) {
                build(&events, &orders, &sources).iter().for_each(&mut visit);
            }
        }
    }
}

/// `None` if a compare-and-swap would not end as `events` say.
fn build<'a>(
    events: &'a [Event],
    orders: &[Vec<usize>],
    sources: &[Option<usize>],
) -> Option<Execution<'a>> {
    let (mut values, mut places) = (vec![0; events.len()], vec![0; events.len()]);
    for (place, &write) in orders.iter().flat_map(|order| order.iter().enumerate()) {
        places[write] = place;
        values[write] = match events[write].instruction.action {
            Action::Add(value) => values[sources[write]?] + value,
            Action::Store(new) | Action::Exchange(new) | Action::CompareExchange { new, .. } => new,
            Action::Load | Action::Fence => return None,
        };
    }
    for (event, source) in events.iter().zip(sources) {
        if let Action::CompareExchange { expected, .. } = event.instruction.action {
            (event.writes == (values[(*source)?] == expected)).then_some(())?;
        }
    }
    let last_writes = orders.iter().filter_map(|order| order.last());
    let printed: Vec<_> = sources
        .iter()
        .flatten()
        .chain(last_writes)
        .map(|&write| values[write].to_string())
        .collect();
    let count = events.len();
    let mo = Relation::of(count, |a, b| {
        let (first, second) = (&events[a], &events[b]);
        first.writes
            && second.writes
            && first.location() == second.location()
            && places[a] < places[b]
    });
    Some(Execution {
        events,
        po: Relation::of(count, |a, b| {
            a < b && events[a].thread.is_some() && events[a].thread == events[b].thread
        }),
        rf: Relation::of(count, |a, b| sources[b] == Some(a)),
        fr: Relation::of(count, |a, b| {
            a != b && sources[a].is_some_and(|source| mo.has(source, b))
        }),
        mo,
        outcome: printed.join(" "),
    })
}

/// Every way to take one of each.
fn product<T: Clone>(choices: impl Iterator<Item = Vec<T>>) -> Vec<Vec<T>> {
    choices.fold(vec![Vec::new()], |so_far, next| {
        let longer = |start: &Vec<T>| {
            next.iter()
                .map(|own| [&start[..], std::slice::from_ref(own)].concat())
                .collect::<Vec<_>>()
        };
        so_far.iter().flat_map(longer).collect()
    })
}

fn permutations(items: &[usize]) -> Vec<Vec<usize>> {
    let Some((&first, rest)) = items.split_first() else { return vec![Vec::new()] };
    let insertions = |order: Vec<usize>| {
        (0..=order.len()).map(move |at| [&order[..at], &[first], &order[at..]].concat())
    };
    permutations(rest).into_iter().flat_map(insertions).collect()
}

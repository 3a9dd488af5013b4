//! The classic litmus tests, each with several kinds of access.

use crate::test::{Action, Instruction, LOCATIONS, Order, Test};

/// Threads are parted by `|`. Each access is a read or a write of a location.
const SHAPES: [(&str, &str); 12] = [
    ("SB", "Wx Ry | Wy Rx"),
    ("MP", "Wx Wy | Ry Rx"),
    ("LB", "Rx Wy | Ry Wx"),
    ("WRC", "Wx | Rx Wy | Ry Rx"),
    ("IRIW", "Wx | Wy | Rx Ry | Ry Rx"),
    ("2+2W", "Wx Wy | Wy Wx"),
    ("R", "Wx Wy | Wy Rx"),
    ("S", "Wx Wy | Ry Wx"),
    ("CoRR", "Wx | Rx Rx"),
    ("RWC", "Wx | Rx Ry | Wy Rx"),
    ("Z6", "Wx Wy | Wy Wz | Wz Rx"),
    ("SB+rfi", "Wx Rx Ry | Wy Ry Rx"),
];

/// `store` makes the action that writes a given value.
struct Style {
    name: &'static str,
    load: (Action, Order),
    store: (fn(u32) -> Action, Order),
    /// Between any two accesses.
    fence: Option<Order>,
}

const RELAXED: Style = Style {
    name: "relaxed",
    load: (Action::Load, Order::Relaxed),
    store: (Action::Store, Order::Relaxed),
    fence: None,
};
const PLAIN: Style = Style {
    name: "plain",
    load: (Action::Load, Order::Plain),
    store: (Action::Store, Order::Plain),
    fence: None,
};

const STYLES: [Style; 10] = [
    PLAIN,
    RELAXED,
    Style {
        name: "release-acquire",
        load: (Action::Load, Order::Acquire),
        store: (Action::Store, Order::Release),
        fence: None,
    },
    Style {
        name: "seq_cst",
        load: (Action::Load, Order::SeqCst),
        store: (Action::Store, Order::SeqCst),
        fence: None,
    },
    Style { name: "acq_rel fences", fence: Some(Order::AcqRel), ..RELAXED },
    Style { name: "seq_cst fences", fence: Some(Order::SeqCst), ..RELAXED },
    Style { name: "plain with fences", fence: Some(Order::SeqCst), ..PLAIN },
    Style { name: "exchanges", store: (Action::Exchange, Order::Relaxed), ..RELAXED },
    Style { name: "adds", load: (Action::Add(0), Order::Relaxed), ..RELAXED },
    Style {
        name: "acq_rel updates",
        load: (Action::Add(0), Order::AcqRel),
        store: (Action::Exchange, Order::AcqRel),
        fence: None,
    },
];

/// Each named shape, such as store buffering, with each style of access.
pub fn classics() -> Vec<Test> {
    SHAPES.iter().flat_map(|shape| STYLES.iter().map(|style| styled(*shape, style))).collect()
}

/// For each thread, whether each access writes, and its location.
fn accesses(shape: &str) -> Vec<Vec<(bool, usize)>> {
    let access = |text: &str| {
        (text.starts_with('W'), LOCATIONS.iter().position(|own| text.ends_with(own)).unwrap_or(0))
    };
    shape.split('|').map(|thread| thread.split_whitespace().map(access).collect()).collect()
}

fn styled((name, shape): (&str, &str), style: &Style) -> Test {
    let (mut threads, mut value) = (Vec::new(), 0);
    for accesses in accesses(shape) {
        let mut thread = Vec::new();
        for (writes, location) in accesses {
            let fence = style.fence.filter(|_| !thread.is_empty());
            thread.extend(fence.map(|order| Instruction {
                action: Action::Fence,
                location,
                order,
            }));
            value += u32::from(writes);
            let (action, order) =
                if writes { (style.store.0(value), style.store.1) } else { style.load };
            thread.push(Instruction { action, location, order });
        }
        threads.push(thread);
    }
    Test { name: format!("{name} {}", style.name), threads }
}

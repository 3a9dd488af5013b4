//! One access of a race, and what the source calls its memory.

use forebode_engine::memory::layout::PAGE_SIZE;
use forebode_engine::memory::{Object, Origin};
use forebode_engine::program::{Op, Site};
use forebode_engine::{Access, Environment, Machine, Observer, Position, Program};
use forebode_posix_model::Posix;

/// One access of a race, with all that a report says of it.
#[derive(Clone, Debug)]
pub struct Side {
    /// Its address and its thread's number hold only for the run that it was taken from.
    pub access: Access,
    /// Where the thread is just before it.
    pub position: Position,
    /// The program's own frames, innermost first.
    pub stack: Vec<Site>,
    /// With the frames of the library too.
    pub whole_stack: Vec<Site>,
    /// Each lock's name, and where it was taken.
    pub locks: Vec<(String, Site)>,
    /// For a library call, the argument that points at the memory.
    pub argument: Option<usize>,
    /// What it touches, if that is known.
    pub object: Option<Object>,
    /// The name of that object, if it is a known one of the C library.
    pub library_name: Option<&'static str>,
    /// It is made by a signal handler, and races with the code that this interrupts.
    pub is_in_handler: bool,
    /// It was made by [`Side::bare`].
    pub is_bare: bool,
}

impl Side {
    /// As much as is known of an access without its run: no callers and no locks.
    pub fn bare(program: &Program, access: Access, origin: Origin) -> Side {
        let (base, size) = match origin {
            Origin::Global(id) => {
                (program.globals[id.index()].address, program.globals[id.index()].size)
            }
            _ => (access.address, access.size),
        };
        Side {
            access,
            position: Position { step: access.actor.step.saturating_sub(1), part: 0 },
            stack: vec![access.actor.site],
            whole_stack: vec![access.actor.site],
            locks: Vec::new(),
            argument: None,
            library_name: None,
            is_in_handler: false,
            is_bare: true,
            // Where a local starts is unknown, and a wrong offset would name a wrong field.
            object: matches!(origin, Origin::Global(_) | Origin::Heap(_)).then_some(Object {
                base,
                size,
                origin,
            }),
        }
    }

    /// The thread has paused before `access`.
    pub fn of<O: Observer>(run: &Machine<Posix, O>, access: Access) -> Side {
        let thread = access.actor.thread;
        let object = run.object_of(access);
        let arguments = run.call_arguments(thread);
        let candidates = (0..arguments.len()).filter(|&index| {
            object.is_some_and(|object| (object.base..=access.address).contains(&arguments[index]))
        });
        let held = run.environment.locks_held(thread).into_iter();
        Side {
            access,
            position: run.position(thread),
            is_in_handler: false,
            is_bare: false,
            stack: run.stack(thread),
            whole_stack: run.whole_stack(thread),
            locks: held.map(|lock| (run.name_lock(lock), lock.taken_at)).collect(),
            argument: candidates.min_by_key(|&index| access.address - arguments[index]),
            object,
            library_name: object.and_then(|own| run.environment.name_of(thread, own.base)),
        }
    }
}

/// The name of the memory that these accesses have in common.
pub fn variable(program: &Program, sides: &[&Side]) -> String {
    if let Some(name) = sides.iter().find_map(|side| side.library_name) {
        return name.to_owned();
    }
    let mut narrowest_first = sides.to_vec();
    narrowest_first.sort_by_key(|side| {
        (side.argument.is_some(), side.access.size, !side.access.kind.writes())
    });
    let located = narrowest_first.iter().find_map(|side| Some((side, side.object?)));
    let Some((narrowest, object)) = located else { return "memory".to_owned() };
    // A library call touches whole buffers, however few bytes it needs this time.
    let size_of = |side: &Side| {
        if side.argument.is_some() { side.access.size.max(2) } else { side.access.size }
    };
    let (offset, size) = (narrowest.access.address - object.base, size_of(narrowest));
    let is_hidden_in_call = |side: &&Side| {
        side.argument.is_none() && matches!(program.op(side.access.actor.site), Op::Call(_))
    };
    let (hidden, plain): (Vec<&Side>, Vec<_>) =
        narrowest_first.iter().copied().partition(is_hidden_in_call);
    // The library's own state is none of a call's arguments.
    let hidden = hidden.iter().filter(|_| object.origin != Origin::Library);
    let expression = plain.iter().chain(hidden).find_map(|side| {
        let size =
            if program.library_call(side.access.actor.site).is_some_and(|name| name == "free") {
                object.size
            } else {
                size_of(side)
            };
        program.describe_access(side.access.actor.site, side.argument.unwrap_or(0), size)
    });
    match object.origin {
        Origin::Global(id) => {
            // The expression has the names of indices, but may go through any pointer.
            let exact = program.describe_global(id, offset, size);
            expression.filter(|text| is_alike(text, &exact)).unwrap_or(exact)
        }
        Origin::Stack(site) => (program.describe_local(site, offset, size).or(expression))
            .unwrap_or_else(|| object.describe(program)),
        Origin::Descriptors => format!("descriptor {}", offset / PAGE_SIZE),
        _ => expression.unwrap_or_else(|| object.describe(program)),
    }
}

fn is_alike(one: &str, other: &str) -> bool {
    without_indices(one).replace("[]", "") == without_indices(other).replace("[]", "")
}

/// A variable's name without what stands between brackets: `slots[].next` for `slots[i].next`.
pub fn without_indices(name: &str) -> String {
    let parts = name.split('[').filter_map(|part| part.rsplit(']').next());
    Vec::from_iter(parts).join("[]")
}

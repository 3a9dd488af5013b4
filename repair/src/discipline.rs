//! Finds the paths on which a function misuses a lock, whether or not any run takes them.
//!
//! A check sees only the code that runs, and a new critical section most often goes wrong on an error
//! path: a macro returns from it, a callee throws, or a retry takes the lock again. The compiled program
//! shows those, with its macros expanded. Locks that are reached through pointers are told apart only by the
//! last word of their names.

use std::collections::BTreeSet;

use forebode_classifier::report::without_indices;
use forebode_engine::Program;
use forebode_engine::program::{Callee, Function, FunctionId, Op, Site, demangle};

use crate::target::names_in;

const LOCKS: [&str; 7] = [
    "pthread_mutex_lock",
    "pthread_rwlock_rdlock",
    "pthread_rwlock_wrlock",
    "pthread_spin_lock",
    "mtx_lock",
    "std::mutex::lock",
    "std::shared_mutex::lock",
];
const GUARDS: [&str; 4] = ["lock_guard", "unique_lock", "scoped_lock", "shared_lock"];
const THROWS: [&str; 3] = ["__cxa_throw", "__cxa_rethrow", "_Unwind_Resume"];

/// What one instruction does, as far as locks care.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Action {
    /// With whether a guard will release it.
    Take(String, bool),
    /// A guard releases a lock without naming it.
    Release(Option<String>),
    Call(FunctionId),
    Throw,
}

/// Each as a clause that stays the same when lines move.
pub(crate) fn hazards(program: &Program) -> BTreeSet<String> {
    let mut hazards = BTreeSet::new();
    for function in program.functions.iter().filter(|function| function.is_own()) {
        for (site, action) in actions(program, function) {
            if let Action::Take(lock, is_guarded) = action {
                let hazard = follow(program, site, &lock, is_guarded);
                hazards.extend(
                    hazard.map(|own| format!("`{}` can {own} `{lock}`", demangle(&function.name))),
                );
            }
        }
    }
    hazards
}

/// What can go wrong between the call that takes a lock and its release.
fn follow(program: &Program, taken_at: Site, lock: &str, is_guarded: bool) -> Option<&'static str> {
    let code = &program.function_at(taken_at).code;
    let (mut seen, mut open) = (BTreeSet::new(), vec![Site(taken_at.0 + 1)]);
    while let Some(site) = open.pop() {
        if !code.contains(&site.0) || !seen.insert(site) {
            continue;
        }
        let (op, own) = (program.op(site), action(program, site));
        let reached = own.iter().flat_map(|own| reachable(program, own));
        let is_caught = matches!(op, Op::Call(call) if call.landing.is_some());
        match &own {
            Some(Action::Release(name)) if name.as_ref().map_or(is_guarded, |own| own == lock) => {
                continue;
            }
            None if !is_guarded && matches!(op, Op::Return { .. }) => {
                return Some("return while it holds");
            }
            _ => {}
        }
        let reached = BTreeSet::from_iter(reached);
        if reached.contains(&Action::Release(Some(lock.to_owned())))
            && !reached.iter().any(|own| takes(own, lock))
        {
            continue;
        } else if reached.iter().any(|own| takes(own, lock)) {
            return Some("wait for itself while it holds");
        } else if !is_guarded && !is_caught && reached.contains(&Action::Throw) {
            return Some("throw while it holds");
        }
        let next = Site(site.0 + 1);
        open.extend(op.targets(next).unwrap_or_else(|| vec![next]));
    }
    None
}

/// Those of the C++ library that throw for a bad argument. That memory may run out is left aside.
fn is_throwing_method(name: &str) -> bool {
    let endings = [
        "::at",
        "::substr",
        "::value",
        "future::get",
        "function::operator()",
        "::rethrow_exception",
    ];
    name.starts_with("std::")
        && (name.starts_with("std::sto") || endings.iter().any(|own| name.ends_with(own)))
}

fn takes(action: &Action, lock: &str) -> bool {
    // A member that is reached through a pointer may be that of any structure.
    let is_member_of = |member: &str, whole: &str| {
        whole.strip_suffix(member).is_some_and(|own| own.ends_with('.'))
    };
    matches!(action, Action::Take(name, _) if name == lock || is_member_of(name, lock) || is_member_of(lock, name))
}

/// The action itself, and those of all the program's own functions that it can lead to.
fn reachable(program: &Program, first: &Action) -> BTreeSet<Action> {
    let (mut seen, mut open) = (BTreeSet::new(), vec![first.clone()]);
    while let Some(action) = open.pop() {
        if seen.insert(action.clone())
            && let Action::Call(callee) = action
        {
            open.extend(actions(program, program.function(callee)).map(|own| own.1));
        }
    }
    seen
}

fn actions<'p>(
    program: &'p Program,
    function: &Function,
) -> impl Iterator<Item = (Site, Action)> + use<'p> {
    function.code.clone().map(Site).filter_map(|site| Some((site, action(program, site)?)))
}

fn action(program: &Program, site: Site) -> Option<Action> {
    let Op::Call(call) = program.op(site) else { return None };
    let name = match call.callee {
        Callee::Function(id) if program.function(id).is_own() => return Some(Action::Call(id)),
        _ => program.library_call(site)?,
    };
    let lock = |argument| {
        let whole = program.describe_access(site, argument, 32)?;
        if whole.contains("->") { names_in(&whole).pop() } else { Some(without_indices(&whole)) }
    };
    let method = name.rsplit("::").next()?;
    match () {
        _ if LOCKS.contains(&name.as_str()) => Some(Action::Take(lock(0)?, false)),
        _ if GUARDS.contains(&method) => Some(Action::Take(lock(1)?, true)),
        _ if GUARDS.iter().any(|own| name.contains(own)) => {
            (method.starts_with('~') || method == "unlock").then_some(Action::Release(None))
        }
        _ if method.ends_with("unlock") => Some(Action::Release(Some(lock(0)?))),
        _ => (THROWS.contains(&method) || is_throwing_method(&name)).then_some(Action::Throw),
    }
}

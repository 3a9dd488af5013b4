//! Candidates for a failure with no race that lies in the use of a condition variable.

use tree_sitter::Node;

use super::Candidate;
use super::held_lock::{hold_for, place, suspects};
use super::locks::{Lock, guard_variable};
use crate::Sources;
use crate::source::{Edit, File, syntax};
use crate::target::{Target, words};

const WAITS: [&str; 7] = [
    "pthread_cond_wait",
    "pthread_cond_timedwait",
    "cnd_wait",
    "cnd_timedwait",
    "wait",
    "wait_for",
    "wait_until",
];
/// Each call that wakes one thread, and the one that wakes all.
const WAKES: [[&str; 2]; 3] = [
    ["pthread_cond_signal", "pthread_cond_broadcast"],
    ["cnd_signal", "cnd_broadcast"],
    ["notify_one", "notify_all"],
];

pub(super) fn candidates(sources: &Sources, target: &Target<'_>) -> Vec<Candidate> {
    let functions = suspects(sources, target);
    let calls =
        |names: Vec<&'static str>| {
            let all = functions
                .iter()
                .flat_map(|&(file, own)| syntax::own_descendants(own).map(move |it| (file, it)));
            Vec::from_iter(all.filter(|&(file, own)| {
                syntax::callee(file, own).is_some_and(|it| names.contains(&it))
            }))
        };
    let (waits, wakes) = (calls(WAITS.into()), calls(WAKES.concat()));
    let mut candidates =
        Vec::from_iter(waits.iter().filter_map(|&(file, wait)| test_again(sources, file, wait)));
    for &(file, wake) in &wakes {
        let alike =
            waits.iter().filter(|own| condition_of(own.0, own.1) == condition_of(file, wake));
        let lock = alike.into_iter().find_map(|&(own, wait)| lock_of(own, wait));
        candidates.extend(lock.and_then(|lock| wake_under_lock(sources, file, wake, &lock)));
    }
    candidates.extend(wakes.iter().filter_map(|&(file, wake)| wake_all(sources, file, wake)));
    candidates
}

/// The last word of the condition variable that a call waits on or signals.
fn condition_of<'f>(file: &'f File, call: Node<'_>) -> Option<&'f str> {
    let object = call.child_by_field_name("function")?.child_by_field_name("argument");
    words(file.text(object.or(syntax::arguments(call).first().copied())?)).last()
}

/// The lock that a wait gives up.
fn lock_of(file: &File, wait: Node<'_>) -> Option<Lock> {
    let arguments = Vec::from_iter(
        syntax::arguments(wait).into_iter().map(|own| file.text(own).trim_start_matches('&')),
    );
    syntax::own_descendants(syntax::function_of(wait)?).find_map(|own| {
        let lock = Lock::taken_by(file, own)?;
        arguments.contains(&guard_variable(file, own).unwrap_or(&lock.name)).then_some(lock.clone())
    })
}

/// A wait can end early, or after another thread has taken what it was for.
fn test_again(sources: &Sources, file: &File, wait: Node<'_>) -> Option<Candidate> {
    let test = syntax::ancestors(wait)
        .find(|&own| own.kind() == "if_statement" || syntax::is_loop(own))?;
    let is_simple =
        test.kind() == "if_statement" && test.child_by_field_name("alternative").is_none();
    let summary = format!("test the condition again after the wait at {}", place(file, wait));
    Candidate::of_edits(summary, sources, file, &[Edit::replace(test.child(0)?, "while")])
        .filter(|_| is_simple)
}

/// Changes the state and wakes under the waiter's lock, so that neither falls between its test and its wait.
fn wake_under_lock(
    sources: &Sources,
    file: &File,
    wake: Node<'_>,
    lock: &Lock,
) -> Option<Candidate> {
    let statement = syntax::statement_of(wake).filter(|&own| !lock.is_held_at(file, own))?;
    let earlier = std::iter::successors(statement.prev_named_sibling(), Node::prev_named_sibling)
        .find(|own| own.kind() != "comment");
    let change = earlier.filter(|own| {
        own.kind() == "expression_statement"
            && !syntax::waits(file, *own)
            && !lock.is_held_at(file, *own)
    });
    let summary = format!("hold {} while waking at {}", lock.describe(), place(file, wake));
    Some(Candidate::new(
        summary,
        hold_for(sources, file, lock, &[change.unwrap_or(statement), statement])?,
    ))
}

fn wake_all(sources: &Sources, file: &File, wake: Node<'_>) -> Option<Candidate> {
    let [one, all] = WAKES.into_iter().find(|own| syntax::callee(file, wake) == Some(own[0]))?;
    let end = wake.child_by_field_name("function")?.end_byte();
    let edit = Edit { range: end - one.len()..end, text: all.into() };
    Candidate::of_edits(
        format!("wake all waiters at {}", place(file, wake)),
        sources,
        file,
        &[edit],
    )
}

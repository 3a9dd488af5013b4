//! Candidates that move a statement: a join to before the end of what a thread uses, or a write to
//! before the step that shows it to other threads.

use forebode_classifier::Report;
use forebode_classifier::report::{Access, SourceFrame, ViolationKind};
use tree_sitter::Node;

use super::declarations::{Declared, declarations_of};
use super::held_lock::{place, statement_at, suspects};
use super::once::writes_to;
use super::{Candidate, atomic};
use crate::Sources;
use crate::source::{Edit, File, syntax};
use crate::target::{Target, functions_of, names_in, words};

/// Calls that end the life of something that a thread may still use.
const RELEASES: [&str; 8] = [
    "free",
    "close",
    "fclose",
    "munmap",
    "pthread_mutex_destroy",
    "pthread_cond_destroy",
    "sem_destroy",
    "reset",
];
/// Calls that fill their first argument.
const FILLS: [&str; 6] = ["memcpy", "memset", "strcpy", "strncpy", "sprintf", "snprintf"];
const ZEROS: [&str; 5] = ["0", "NULL", "nullptr", "false", "{0}"];
/// The violations of a thread that uses something too early or too late.
const OUT_OF_TIME: [ViolationKind; 4] = [
    ViolationKind::UseAfterFree,
    ViolationKind::UseAfterReturn,
    ViolationKind::NullDereference,
    ViolationKind::UninitialisedRead,
];
/// Over how many statements a write is moved at most.
const MAX_DISTANCE: usize = 6;

/// Joins threads before the thread that joins them frees their memory, or reads their result. Any
/// other access is meant to happen while they run.
pub(super) fn joins_before_last_use(sources: &Sources, target: &Target<'_>) -> Vec<Candidate> {
    let is_of_result = |access: &Access| {
        let is_sole_reader = |own: &Access| own.thread != access.thread || own.kind == "read";
        let statements = access.stack.iter().filter_map(|frame| statement_at(sources, frame));
        let mut around = statements.flat_map(|(_, own)| syntax::ancestors(own));
        access.call.is_none()
            && target.accesses().all(is_sole_reader)
            && target.violations().next().is_none()
            && !around.any(|own| syntax::is_loop(own) || own.kind() == "if_statement")
    };
    // Where every thread may be the one that frees, a reference count is at fault.
    let is_owner = |access: &Access| {
        let is_rival = |own: &Access| own.thread != access.thread && is_release(own);
        is_release(access) && !target.accesses().any(is_rival)
    };
    joins_before(sources, target.accesses().filter(|own| is_owner(own) || is_of_result(own)))
}

/// What takes concurrency away, and so is tried only when no lock has helped.
pub(super) fn last_resorts(sources: &Sources, target: &Target<'_>) -> Vec<Candidate> {
    // Any other write is a message to the thread, which it would never get.
    let can_wait =
        |own: &&Access| own.kind == "read" || is_release(own) || is_clearing(sources, own);
    let mut candidates = joins_before(sources, target.accesses().filter(can_wait));
    if target.violations().any(|violation| OUT_OF_TIME.contains(&violation.kind)) {
        candidates.extend(joins_before_start(sources, target));
    }
    candidates
}

/// Whether the access sets a pointer to null, as a shutdown does.
fn is_clearing(sources: &Sources, access: &Access) -> bool {
    let statement = access.stack.first().and_then(|frame| statement_at(sources, frame));
    statement.is_some_and(|(file, own)| {
        let value = syntax::children(own).pop().and_then(|it| it.child_by_field_name("right"));
        value.is_some_and(|it| access.size == 8 && ZEROS.contains(&file.text(it)))
    })
}

/// For a failure with no race: joins threads before each statement that frees or destroys something.
pub(super) fn joins_before_release(sources: &Sources, target: &Target<'_>) -> Vec<Candidate> {
    let mut candidates = Vec::new();
    for (file, function) in
        suspects(sources, target).into_iter().filter(|own| syntax::joins(own.0, own.1))
    {
        let statements =
            function.child_by_field_name("body").map(syntax::statements).unwrap_or_default();
        let releases = |own: &Node<'_>| {
            syntax::calls(file, *own, &RELEASES) || file.text(*own).starts_with("delete")
        };
        let is_step = |own: &&Node<'_>| {
            own.kind() == "expression_statement"
                && !syntax::spawns(file, **own)
                && !syntax::joins(file, **own)
        };
        let mut steps = Vec::from_iter(
            statements.iter().skip_while(|own| !syntax::spawns(file, **own)).filter(is_step),
        );
        steps.reverse();
        steps.sort_by_key(|own| !releases(own));
        candidates.extend(
            steps.into_iter().take(MAX_DISTANCE).flat_map(|&own| join_before(sources, file, own)),
        );
    }
    candidates
}

/// Moves writes to before the statement that starts a thread, or that publishes their object.
pub(super) fn initialisations(
    sources: &Sources,
    target: &Target<'_>,
    report: &Report,
) -> Vec<Candidate> {
    // A function that races with itself stays unsafe, in whatever order its callers come.
    let races = target.races.iter().filter(|race| functions_of(race).len() > 1);
    let writes = races
        .flat_map(|race| &race.accesses)
        .filter(|access| access.kind == "write" && !is_release(access));
    let mut writes = Vec::from_iter(
        writes.flat_map(|own| &own.stack).filter_map(|own| statement_at(sources, own)),
    );
    writes.sort_by_key(|(file, own)| (file.name.clone(), own.start_byte()));
    writes.dedup_by_key(|(_, own)| *own);
    let mut candidates = Vec::new();
    for &(file, write) in &writes {
        let siblings = write.parent().map(syntax::statements).unwrap_or_default();
        let Some(at) = siblings.iter().position(|&own| own == write) else { continue };
        let is_moved = |own: &Node<'_>| {
            writes.iter().any(|it| it.1 == *own) && is_first_value(sources, file, *own)
        };
        let moved = Vec::from_iter(siblings[at..].iter().copied().take_while(is_moved));
        let earlier = siblings[..at]
            .iter()
            .rev()
            .take(MAX_DISTANCE)
            .take_while(|&&own| !is_barrier(file, own, write));
        for &publication in
            earlier.filter(|&&own| !moved.is_empty() && publishes(file, own, write, &writes))
        {
            let edits =
                Vec::from_iter(moved.iter().flat_map(|&own| file.relocate(own, publication)));
            let summary = format!(
                "initialise at {} before publishing at {}",
                place(file, write),
                place(file, publication)
            );
            let Some(candidate) = Candidate::of_edits(summary, sources, file, &edits) else {
                continue;
            };
            // A plain pointer or flag that publishes must also be atomic.
            let is_plain = writes.iter().any(|own| own.1 == publication);
            let with_atomics = if is_plain {
                atomic::candidates(&candidate.sources, target, report)
            } else {
                Vec::new()
            };
            let combined = Vec::from_iter(with_atomics.into_iter().map(|own| Candidate {
                summary: format!("{}, and {}", candidate.summary, own.summary),
                ..own
            }));
            candidates.extend((!is_plain).then_some(candidate).into_iter().chain(combined));
        }
    }
    candidates
}

fn is_release(access: &Access) -> bool {
    access.call.as_deref().is_some_and(|call| {
        RELEASES.contains(&call)
            || call == "return"
            || call.contains("delete")
            || call.contains('~')
    })
}

/// Whether the statement gives its variable the only value that it ever has, and no loop waits for that.
/// To move any other write would change what the program means.
fn is_first_value(sources: &Sources, file: &File, statement: Node<'_>) -> bool {
    let Some(written) = written_by(statement) else { return false };
    let Some(name) = names_in(file.text(written)).pop() else { return false };
    let is_filled = syntax::call_in(statement).is_none_or(|call| syntax::calls(file, call, &FILLS));
    let has_value = |own: &Declared<'_>| {
        let value = own.declarator.child_by_field_name("value");
        own.is_global() && value.is_some_and(|it| !ZEROS.contains(&own.file.text(it)))
    };
    if !is_filled || declarations_of(sources, &name).iter().any(has_value) {
        return false;
    }
    let is_awaited = |own: &File| {
        let conditions = syntax::descendants(own.root())
            .filter(|it| matches!(it.kind(), "while_statement" | "do_statement"))
            .filter_map(syntax::condition);
        conditions.into_iter().any(|it| !syntax::mentions(own, it, &[&name]).is_empty())
    };
    sources.files().map(|own| writes_to(own, &name).count()).sum::<usize>() <= 1
        && !sources.files().any(is_awaited)
}

/// The left side of an assignment, or the first argument of a call such as `strcpy`.
fn written_by(statement: Node<'_>) -> Option<Node<'_>> {
    let expression =
        syntax::children(statement).pop().filter(|_| statement.kind() == "expression_statement")?;
    expression
        .child_by_field_name("left")
        .or_else(|| syntax::arguments(expression).first().copied())
}

/// Whether a write cannot be moved above the statement, which declares its variable or lets time pass.
fn is_barrier(file: &File, statement: Node<'_>, write: Node<'_>) -> bool {
    let declared = syntax::declarators(statement).into_iter().filter_map(syntax::declared_name);
    let declared = Vec::from_iter(declared.map(|own| file.text(own)));
    let sleeps = syntax::own_descendants(statement)
        .any(|own| syntax::callee(file, own).is_some_and(|it| it.contains("sleep")));
    sleeps || syntax::waits(file, statement) || !syntax::mentions(file, write, &declared).is_empty()
}

fn publishes(
    file: &File,
    statement: Node<'_>,
    write: Node<'_>,
    writes: &[(&File, Node<'_>)],
) -> bool {
    let object = written_by(write).and_then(|own| words(file.text(own)).next()).unwrap_or_default();
    let hands_on = written_by(statement)
        .is_some_and(|own| words(file.text(own)).next() != Some(object))
        && !syntax::mentions(file, statement, &[object]).is_empty();
    let signals = syntax::own_descendants(statement)
        .filter_map(|own| syntax::callee(file, own))
        .any(|own| own.contains("store") || own == "sem_post");
    syntax::spawns(file, statement)
        || hands_on
        || signals
        || writes.iter().any(|own| own.1 == statement)
}

fn joins_before<'a>(
    sources: &Sources,
    accesses: impl Iterator<Item = &'a Access>,
) -> Vec<Candidate> {
    let mut places = Vec::from_iter(
        accesses.flat_map(|own| &own.stack).filter_map(|own| statement_at(sources, own)),
    );
    places.sort_by_key(|(_, own)| own.start_byte());
    let enclosing = |(file, statement)| {
        let function = syntax::function_of(statement);
        let around = syntax::ancestors(statement).take_while(move |&own| Some(own) != function);
        around
            .filter(|&own| syntax::is_statement(own))
            .flat_map(move |own| join_before(sources, file, own))
    };
    places.into_iter().flat_map(enclosing).collect()
}

/// Moves each later join of the block to before the statement, and then all of them. A thread that
/// the block starts and never joins gets a join.
fn join_before(sources: &Sources, file: &File, statement: Node<'_>) -> Vec<Candidate> {
    let siblings = statement
        .parent()
        .filter(|&own| syntax::is_block(own))
        .map(syntax::statements)
        .unwrap_or_default();
    let Some(at) = siblings.iter().position(|&own| own == statement) else { return Vec::new() };
    let later = siblings[at + 1..]
        .iter()
        .copied()
        .filter(|&own| syntax::joins(file, own) && !syntax::spawns(file, own));
    let joins = Vec::from_iter(later.filter(|&own| can_rise(file, own, &siblings[at..])));
    let groups = joins.chunks(1).chain((joins.len() > 1).then_some(&joins[..]));
    let moved = groups.filter_map(|group| {
        let summary = format!(
            "join at {} before going on at {}",
            place(file, group[0]),
            place(file, statement)
        );
        let edits = Vec::from_iter(group.iter().flat_map(|&join| file.relocate(join, statement)));
        Candidate::of_edits(summary, sources, file, &edits)
    });
    let added = siblings[..at].iter().filter_map(|&own| add_join(sources, file, own, statement));
    moved.chain(added).collect()
}

/// Whether a join can go before the first of these statements. None that it passes may name its
/// thread, which could then be joined before it is started.
fn can_rise(file: &File, join: Node<'_>, statements: &[Node<'_>]) -> bool {
    let is_outer_variable = |own: &Node<'_>| {
        let is_callee = own.parent().is_some_and(|it| it.kind() == "call_expression");
        own.kind() == "identifier" && !is_callee && !syntax::declares(file, join, file.text(*own))
    };
    let handles = syntax::descendants(join).filter(is_outer_variable).map(|own| file.text(own));
    let handles = Vec::from_iter(handles.filter(|name| !ZEROS.contains(name)));
    let mut passed = statements.iter().take_while(|&&own| own != join);
    passed.all(|&own| {
        syntax::joins(file, own) && !syntax::spawns(file, own)
            || syntax::mentions(file, own, &handles).is_empty()
    })
}

fn add_join(
    sources: &Sources,
    file: &File,
    start: Node<'_>,
    statement: Node<'_>,
) -> Option<Candidate> {
    let call = syntax::call_in(start)
        .filter(|&own| syntax::callee(file, own) == Some("pthread_create"))?;
    let thread = file.text(*syntax::arguments(call).first()?).strip_prefix('&')?;
    let calls = |name| {
        let is_it = move |call| {
            syntax::callee(file, call) == Some(name)
                && syntax::arguments(call).first().is_some_and(|&own| file.text(own) == thread)
        };
        syntax::descendants(file.root())
            .filter(move |&own| is_it(own))
            .filter_map(syntax::statement_of)
    };
    let mut edits: Vec<Edit> = calls("pthread_detach").map(|own| file.remove(own)).collect();
    edits.push(file.before(statement, &format!("pthread_join({thread}, NULL);")));
    let summary = format!("join `{thread}` before going on at {}", place(file, statement));
    Candidate::of_edits(summary, sources, file, &edits)
        .filter(|_| calls("pthread_join").next().is_none())
}

/// Where two threads with different jobs race, lets the first end before the second is started.
fn joins_before_start(sources: &Sources, target: &Target<'_>) -> Vec<Candidate> {
    let root = |access: &Access| {
        access
            .stack
            .last()
            .map(|own: &SourceFrame| own.function.split('(').next().unwrap_or_default().to_owned())
    };
    let roots = Vec::from_iter(target.races[0].accesses.iter().filter_map(root));
    let mut candidates = Vec::new();
    for file in sources.files().filter(|_| roots.len() == 2 && roots[0] != roots[1]) {
        let is_start = |own: &Node<'_>| {
            matches!(own.kind(), "expression_statement" | "declaration")
                && syntax::spawns(file, *own)
                && roots.iter().any(|it| words(file.text(*own)).any(|word| word == it))
        };
        let starts = syntax::descendants(file.root()).filter(is_start).skip(1);
        candidates.extend(starts.flat_map(|own| join_before(sources, file, own)));
    }
    candidates
}

//! Candidates that declare a lock of their own.

use tree_sitter::Node;

use super::Candidate;
use super::declarations::{Declared, declarations_of, item_of};
use super::held_lock::{place, suspects};
use super::locks::{Form, Lock};
use super::points::{Point, Points, Reach, Width};
use super::sections::Guarding;
use crate::Sources;
use crate::source::{File, syntax};
use crate::target::Target;

pub(super) fn candidates(sources: &Sources, target: &Target<'_>) -> Vec<Candidate> {
    let is_global = |name: &&String| declarations_of(sources, name).iter().any(Declared::is_global);
    let names = target.names();
    let variable = names.iter().find(is_global).or(names.first()).map(String::as_str);
    let what = if names.is_empty() { "the steps that fail".to_owned() } else { target.variables() };
    let of_reach = |reach: Reach| {
        let summary = format!("guard {what} with a new lock{}", reach.describe());
        guard(sources, (reach.points(sources, target, |_| true), reach.width), variable, &summary)
    };
    Reach::all().flat_map(of_reach).collect()
}

/// For a check and an act that are calls of functions which lock for themselves: guards all such
/// calls of one function, and then those of every function.
pub(super) fn around_locking_calls(sources: &Sources, target: &Target<'_>) -> Vec<Candidate> {
    let functions = suspects(sources, target);
    let lockers = functions.iter().filter(|&&(file, own)| {
        syntax::own_descendants(own).any(|it| Lock::taken_by(file, it).is_some())
    });
    let name_of = |&(file, own): &(&File, Node<'_>)| {
        Some(file.text(syntax::declared_name(own.child_by_field_name("declarator")?)?).to_owned())
    };
    let lockers = Vec::from_iter(lockers.filter_map(name_of));
    let (mut candidates, mut all) = (Vec::new(), Points::new());
    for &(file, function) in &functions {
        let is_locking = |own: &Node<'_>| {
            syntax::callee(file, *own).is_some_and(|name| lockers.iter().any(|it| it == name))
        };
        let calls = syntax::own_descendants(function).filter(is_locking);
        let points = Vec::from_iter(calls.map(|own| Point {
            offset: own.start_byte(),
            is_needed: true,
            writes: true,
        }));
        all.entry(file.name.clone()).or_default().extend(&points);
        if points.len() > 1 {
            let summary = format!(
                "make one step of the calls at {}, with a new lock",
                place(file, file.node_at(points[0].offset))
            );
            candidates.extend(guard(
                sources,
                ([(file.name.clone(), points)].into(), Width::Uses),
                None,
                &summary,
            ));
        }
    }
    let summary = "make one step of the calls that lock, in every function, with a new lock";
    let joint = if candidates.is_empty() {
        Vec::new()
    } else {
        guard(sources, (all, Width::Uses), None, summary)
    };
    candidates.into_iter().chain(joint).collect()
}

/// With the lock as a member beside the `variable`, if that can be, and as a global.
fn guard(
    sources: &Sources,
    (points, width): (Points, Width),
    variable: Option<&str>,
    summary: &str,
) -> Vec<Candidate> {
    let stem = variable.map_or("step", |name| name.trim_matches('_'));
    let name = sources.files().fold(format!("{stem}_lock"), |name, file| file.fresh_name(&name));
    let lock = Lock::new(&name, points.keys().all(|own| sources.named(own).is_cxx));
    let guarding = Guarding { lock_at: &|_, _| lock.clone(), width, merges: false };
    let Some(guarded) = guarding.apply(sources, points.clone()) else { return Vec::new() };
    let member = variable.and_then(|own| declare_member(&guarded, &lock, own));
    let declared = member.into_iter().chain(declare_global(&guarded, &lock, &points, variable));
    declared.map(|patched| Candidate::new(summary.to_owned(), patched)).collect()
}

fn header_of(lock: &Lock) -> &'static str {
    if matches!(lock.form, Form::Guard { .. }) { "mutex" } else { "pthread.h" }
}

/// Beside the member that it guards, if only the methods of that class take it.
fn declare_member(sources: &Sources, lock: &Lock, variable: &str) -> Option<Sources> {
    let Declared { file, declaration, .. } =
        declarations_of(sources, variable).into_iter().find(Declared::is_member)?;
    let class = declaration.parent()?;
    let is_in_method = |own: &File, user: Node<'_>| {
        let head = syntax::function_of(user).and_then(|it| it.child_by_field_name("declarator"));
        own.name == file.name && class.byte_range().contains(&user.start_byte())
            || head.is_some_and(|it| {
                own.text(it).split('(').next().is_some_and(|name| name.contains("::"))
            })
    };
    let suits = matches!(lock.form, Form::Guard { .. })
        && sources.files().all(|own| users(own, lock).all(|user| is_in_method(own, user)));
    let edit = file.after(declaration, &format!("mutable std::mutex {};", lock.name));
    Some(sources.with(file.edited(&[edit]).filter(|_| suits)?.including(header_of(lock))?))
}

/// Static if one source file takes it. Otherwise the first defines it, and the others declare it.
fn declare_global(
    sources: &Sources,
    lock: &Lock,
    points: &Points,
    variable: Option<&str>,
) -> Option<Sources> {
    let mut files = Vec::from_iter(
        points
            .keys()
            .map(|name| sources.named(name))
            .filter(|own| users(own, lock).next().is_some()),
    );
    files.sort_by_key(|file| file.is_header());
    let (ty, initialiser) = match lock.form {
        Form::Guard { .. } => ("std::mutex", ""),
        Form::Calls { .. } => ("pthread_mutex_t", " = PTHREAD_MUTEX_INITIALIZER"),
    };
    let storage = match files[..] {
        [] => return None,
        [only] if !only.is_header() => "static ",
        // Every file that includes the header must share one lock.
        [first, ..] if first.is_header() => {
            if first.is_cxx {
                "inline "
            } else {
                "__attribute__((weak)) "
            }
        }
        _ => "",
    };
    let declared = variable.map(|name| declarations_of(sources, name)).unwrap_or_default();
    let mut patched = sources.clone();
    for (index, &file) in files.iter().enumerate() {
        let line = match index {
            0 => format!("{storage}{ty} {}{initialiser};", lock.name),
            _ => format!("extern {ty} {};", lock.name),
        };
        let first_user = item_of(users(file, lock).next()?);
        let is_above = |own: &&Declared<'_>| {
            own.is_global()
                && own.file.name == file.name
                && own.declaration.parent() == first_user.parent()
                && own.declaration.end_byte() < first_user.start_byte()
        };
        let edit = match declared.iter().find(is_above) {
            Some(variable) => file.after(variable.declaration, &line),
            None => file.before(first_user, &format!("{line}{}", file.line_end())),
        };
        patched = patched.with(file.edited(&[edit])?.including(header_of(lock))?);
    }
    Some(patched)
}

fn users<'f>(file: &'f File, lock: &Lock) -> impl Iterator<Item = Node<'f>> {
    syntax::descendants(file.root()).filter(|&own| lock.is_taken_by(file, own))
}

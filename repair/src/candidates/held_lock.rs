//! Candidates that use a lock which the program has: hold it at more accesses, or for longer.

use std::collections::BTreeSet;

use forebode_classifier::report::{Access, SourceFrame};
use tree_sitter::Node;

use super::Candidate;
use super::declarations::declarations_of;
use super::locks::{Form, Lock};
use super::points::{Point, Reach, Width};
use super::sections::Guarding;
use crate::Sources;
use crate::source::{Edit, File, syntax};
use crate::target::{Target, is_on, words};

/// Holds, at the accesses that lack it, each lock that some access of the target holds.
pub(super) fn candidates(sources: &Sources, target: &Target<'_>) -> Vec<Candidate> {
    let mut candidates = Vec::from_iter(upgrade(sources, target));
    let mut seen = BTreeSet::new();
    for held in target.accesses().flat_map(|access| access.locks.iter().rev()) {
        let Some((holder, statement)) = statement_at(sources, &held.taken_at) else { continue };
        let Some(lock) =
            Lock::taken_by(holder, statement).filter(|own| seen.insert(own.name.clone()))
        else {
            continue;
        };
        let owner = Owner::of(&lock, holder, statement);
        let lock_at = |file: &File, offset| {
            owner
                .as_ref()
                .and_then(|own| own.respell(&lock, file, offset))
                .unwrap_or_else(|| lock.clone())
        };
        let member = words(&held.name).last();
        let is_bare =
            |access: &Access| access.locks.iter().all(|own| words(&own.name).last() != member);
        // The races on other memory may only follow from those on the lock's own object.
        let own = owner.as_ref().and_then(|owner| owner.part_of(target));
        let narrow = own.iter().zip(Reach::all().take(1));
        for (target, reach) in narrow.chain(Reach::all().map(|reach| (target, reach))) {
            let guarding = Guarding { lock_at: &lock_at, width: reach.width, merges: false };
            let Some(patched) = guarding.apply(sources, reach.points(sources, target, is_bare))
            else {
                continue;
            };
            let summary = format!(
                "hold {} at every access to {}{}",
                lock.describe(),
                target.variables(),
                reach.describe()
            );
            candidates
                .push(Candidate::new(summary, made_mutable(&patched, &lock).unwrap_or(patched)));
        }
    }
    candidates
}

/// Joins the critical sections of one lock in a function: first two that follow each other, then all.
pub(super) fn merges(sources: &Sources, target: &Target<'_>) -> Vec<Candidate> {
    let (mut pairs, mut wholes) = (Vec::new(), Vec::new());
    for (file, function) in suspects(sources, target) {
        let taken = syntax::own_descendants(function)
            .filter_map(|own| Some((Lock::taken_by(file, own)?, own)));
        let taken = Vec::from_iter(taken);
        for (index, (lock, _)) in taken.iter().enumerate() {
            let alike = Vec::from_iter(
                taken[index..].iter().filter(|own| own.0.name == lock.name).map(|own| own.1),
            );
            pairs.extend(alike.get(..2).and_then(|own| merge(sources, file, lock, own)));
            wholes.extend(merge(sources, file, lock, &alike).filter(|_| alike.len() > 2));
            wholes.extend(extend_over_uses(sources, file, lock, alike[0]));
        }
    }
    pairs.extend(wholes);
    pairs
}

/// All functions, those of the target's failures first.
pub(super) fn suspects<'s>(sources: &'s Sources, target: &Target<'_>) -> Vec<(&'s File, Node<'s>)> {
    let frames = target.violations().flat_map(|violation| &violation.stack);
    let failing =
        Vec::from_iter(frames.filter_map(|own| syntax::function_of(statement_at(sources, own)?.1)));
    let mut all = Vec::from_iter(
        sources.files().flat_map(|file| syntax::functions(file).map(move |own| (file, own))),
    );
    all.sort_by_key(|(_, function)| !failing.contains(function));
    all
}

pub(super) fn statement_at<'s>(
    sources: &'s Sources,
    frame: &SourceFrame,
) -> Option<(&'s File, Node<'s>)> {
    let (file, offset) = sources.find(frame)?;
    Some((file, syntax::statement_of(file.node_at(offset))?))
}

/// `queue.c:31`
pub(super) fn place(file: &File, node: Node<'_>) -> String {
    format!("{}:{}", file.name, node.start_position().row + 1)
}

/// Holds the lock for all these statements at once.
pub(super) fn hold_for(
    sources: &Sources,
    file: &File,
    lock: &Lock,
    statements: &[Node<'_>],
) -> Option<Sources> {
    let point = |own: &Node<'_>| Point { offset: own.start_byte(), is_needed: true, writes: true };
    let loop_of =
        |own: &Node<'_>| syntax::ancestors(*own).find(|&it| syntax::is_loop(it)).map(|it| it.id());
    let is_in_one_loop = statements.iter().all(|own| loop_of(own) == loop_of(&statements[0]));
    let width = if is_in_one_loop { Width::Uses } else { Width::Loops };
    Guarding { lock_at: &|_, _| lock.clone(), width, merges: true }
        .apply(sources, [(file.name.clone(), statements.iter().map(point).collect())].into())
}

fn merge(sources: &Sources, file: &File, lock: &Lock, takes: &[Node<'_>]) -> Option<Candidate> {
    let places = Vec::from_iter(takes.iter().map(|&own| place(file, own))).join(" and ");
    let summary = format!("merge the critical sections of {} at {places}", lock.describe());
    Some(Candidate::new(summary, hold_for(sources, file, lock, takes)?))
}

/// Keeps the lock until the values that were copied under it have been used.
fn extend_over_uses(
    sources: &Sources,
    file: &File,
    lock: &Lock,
    take: Node<'_>,
) -> Option<Candidate> {
    let later = Vec::from_iter(
        syntax::statements(take.parent()?).into_iter().skip_while(|&own| own != take),
    );
    let section = lock.section(file, &later)?;
    let copies = section.iter().flat_map(|&own| syntax::own_descendants(own)).filter_map(|own| {
        match own.kind() {
            "init_declarator" => syntax::declared_name(own),
            _ => own.child_by_field_name("left").filter(|_| own.kind() == "assignment_expression"),
        }
    });
    let copies = Vec::from_iter(copies.map(|own| file.text(own)));
    let last = later[section.len()..]
        .iter()
        .rfind(|&&own| !syntax::mentions(file, own, &copies).is_empty())?;
    let summary =
        format!("hold {} from {} to {}", lock.describe(), place(file, take), place(file, *last));
    Some(Candidate::new(summary, hold_for(sources, file, lock, &[take, *last])?))
}

/// Where a write holds only the read side of a lock, takes the write side.
fn upgrade(sources: &Sources, target: &Target<'_>) -> Option<Candidate> {
    let mut patched = sources.clone();
    let locks =
        target.accesses().filter(|access| access.kind == "write").flat_map(|access| &access.locks);
    // From the end of each file, so that the earlier places stay where they are.
    let places = BTreeSet::from_iter(locks.map(|lock| (lock.taken_at.line, &lock.taken_at)));
    for (_, frame) in places.into_iter().rev() {
        let (file, statement) = statement_at(&patched, frame)?;
        let exclusive =
            file.text(statement).replace("rdlock", "wrlock").replace("shared_lock", "unique_lock");
        patched = patched.with(file.edited(&[Edit::replace(statement, exclusive)])?);
    }
    Some(Candidate::new(
        format!("take the write side of the lock to change {}", target.variables()),
        patched,
    ))
}

/// The object that a lock belongs to, where only a local variable leads to it.
struct Owner<'s> {
    /// `queue` for the lock `queue->lock`, and for one that is taken by `lock_queue(queue)`.
    name: String,
    /// Those of its members that the function which takes the lock uses.
    members: Vec<&'s str>,
}

impl<'s> Owner<'s> {
    fn of(lock: &Lock, file: &'s File, taken: Node<'s>) -> Option<Owner<'s>> {
        let function = syntax::function_of(taken)?;
        words(&lock.name).next().filter(|root| syntax::declares(file, function, root))?;
        let name = lock
            .name
            .rfind(['.', '>'])
            .map_or(&*lock.name, |at| lock.name[..at].trim_end_matches('-'));
        let own = member_accesses(file, function).filter(|access| access[0] == name);
        Some(Owner { name: name.to_owned(), members: own.map(|access| access[2]).collect() })
    }

    /// The races on its members, if there are any.
    fn part_of<'t>(&self, target: &Target<'t>) -> Option<Target<'t>> {
        let members = Vec::from_iter(self.members.iter().map(ToString::to_string));
        let races = Vec::from_iter(target.races.iter().copied().filter(|own| is_on(own, &members)));
        (!races.is_empty()).then(|| Target { races, failures: Vec::new() })
    }

    /// `queue->lock` becomes `self->lock` in a function that uses `self->head`.
    fn respell(&self, lock: &Lock, file: &File, offset: usize) -> Option<Lock> {
        let function = syntax::function_of(file.node_at(offset))?;
        let uses =
            member_accesses(file, function).filter(|access| self.members.contains(&access[2]));
        let [object, operator, _] = uses.min_by_key(|access| access[0] != self.name)?;
        Some(lock.respelled(
            match (lock.name[self.name.len()..].trim_start_matches(['.', '-', '>']), operator) {
                ("", ".") if !file.is_cxx => format!("&{object}"),
                ("", _) => object.to_owned(),
                (member, _) => format!("{object}{operator}{member}"),
            },
        ))
    }
}

/// The object, the operator and the member of each access to a member.
fn member_accesses<'f>(file: &'f File, function: Node<'f>) -> impl Iterator<Item = [&'f str; 3]> {
    let accesses = syntax::descendants(function).filter(|own| own.kind() == "field_expression");
    accesses.map(|own| {
        ["argument", "operator", "field"]
            .map(|part| own.child_by_field_name(part).map_or("", |it| file.text(it)))
    })
}

/// A `const` method can lock a member only if that is `mutable`.
fn made_mutable(sources: &Sources, lock: &Lock) -> Option<Sources> {
    let has_const_method = sources
        .files()
        .any(|file| syntax::functions(file).any(|own| is_const_locker(file, own, lock)));
    let mut members = declarations_of(sources, &lock.name).into_iter();
    let member = members
        .find(|own| own.is_member() && !own.file.text(own.declaration).contains("mutable"))?;
    let is_needed = has_const_method && matches!(lock.form, Form::Guard { .. });
    let edit = Edit::insert(member.declaration.start_byte(), "mutable ");
    Some(sources.with(member.file.edited(&[edit]).filter(|_| is_needed)?))
}

fn is_const_locker(file: &File, function: Node<'_>, lock: &Lock) -> bool {
    let head = function.child_by_field_name("declarator").map_or("", |own| file.text(own));
    head.rsplit(')').next().is_some_and(|tail| tail.contains("const"))
        && syntax::own_descendants(function).any(|own| lock.is_taken_by(file, own))
}

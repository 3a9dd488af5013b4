//! Candidates for a deadlock between threads that take two locks in opposite orders.

use forebode_classifier::report::ViolationKind;
use tree_sitter::Node;

use super::Candidate;
use super::held_lock::{place, suspects};
use super::locks::{Form, Lock, Step, guard_variable};
use crate::Sources;
use crate::source::{Edit, File, syntax};
use crate::target::{Target, words};

/// A lock that is taken while another is held, each with the statement that takes it.
struct Nest<'s> {
    file: &'s File,
    outer: (Lock, Node<'s>),
    inner: (Lock, Node<'s>),
}

pub(super) fn candidates(sources: &Sources, target: &Target<'_>) -> Vec<Candidate> {
    if target.violations().all(|own| own.kind != ViolationKind::Deadlock) {
        return Vec::new();
    }
    let nests = Vec::from_iter(
        suspects(sources, target).into_iter().flat_map(|(file, own)| nests_in(file, own)),
    );
    let is_opposed = |nest: &&Nest<'_>| {
        nests.iter().any(|own| {
            own.outer.0.name == nest.inner.0.name && own.inner.0.name == nest.outer.0.name
        })
    };
    let swaps = nests.iter().filter(is_opposed).filter_map(|nest| nest.swap(sources));
    swaps.chain(nests.iter().filter_map(|nest| nest.order_by_address(sources))).collect()
}

fn nests_in<'s>(file: &'s File, function: Node<'s>) -> Vec<Nest<'s>> {
    let taken = Vec::from_iter(
        syntax::own_descendants(function).filter_map(|own| Some((Lock::taken_by(file, own)?, own))),
    );
    let nest = |pair: &[(Lock, Node<'s>)]| {
        let (outer, inner) = (pair[0].clone(), pair[1].clone());
        let is_nested = outer.0.name != inner.0.name
            && outer.1.parent() == inner.1.parent()
            && outer.0.is_held_at(file, inner.1);
        is_nested.then_some(Nest { file, outer, inner })
    };
    taken.windows(2).filter_map(nest).collect()
}

impl Nest<'_> {
    /// Takes the inner lock first. The order of the releases does not matter.
    fn swap(&self, sources: &Sources) -> Option<Candidate> {
        let Nest { file, outer, inner } = self;
        let summary = format!(
            "take {} before {} at {}",
            inner.0.describe(),
            outer.0.describe(),
            place(file, outer.1)
        );
        let between = syntax::statements(outer.1.parent()?)
            .into_iter()
            .filter(|own| (outer.1.end_byte()..inner.1.start_byte()).contains(&own.start_byte()));
        // An early way out would now leave with the inner lock.
        let releases = between
            .flat_map(syntax::own_descendants)
            .any(|own| matches!(Step::of(file, own), Some(Step::Release(_))));
        Candidate::of_edits(summary, sources, file, &file.relocate(inner.1, outer.1))
            .filter(|_| !releases)
    }

    /// For two locks of one kind, which other callers pass the other way round.
    fn order_by_address(&self, sources: &Sources) -> Option<Candidate> {
        let Nest { file, outer: (first, outer), inner: (second, inner) } = self;
        let (a, b) = (&first.name, &second.name);
        let is_of_one_kind =
            words(a).last() == words(b).last() || words(a).next() == words(b).next();
        let edits = match &first.form {
            Form::Guard { .. } => {
                let guard =
                    format!("std::scoped_lock {}({a}, {b});", guard_variable(file, *outer)?);
                vec![Edit::replace(*outer, guard), file.remove(*inner)]
            }
            Form::Calls { acquire, .. } => {
                let address = if acquire.contains('&') { "&" } else { "" };
                let (a, b) = (format!("{address}{a}"), format!("{address}{b}"));
                let take =
                    |x: &str, y: &str| acquire.replacen(&a, &format!("{a} < {b} ? {x} : {y}"), 1);
                vec![
                    Edit::replace(*outer, take(&a, &b)),
                    file.after(*outer, &take(&b, &a)),
                    file.remove(*inner),
                ]
            }
        };
        let summary =
            format!("take `{a}` and `{b}` in one order, whichever way round they are given");
        Candidate::of_edits(summary, sources, file, &edits).filter(|_| is_of_one_kind)
    }
}

//! Candidates that give relaxed atomics the order that makes them hand data over, in any language.

use std::collections::BTreeSet;

use tree_sitter::Node;

use super::Candidate;
use crate::Sources;
use crate::source::{Edit, File, rust, syntax};
use crate::target::{Target, words};

/// How each dialect spells relaxed, and then the orders of a load, a store and an update.
const SPELLINGS: [(&str, [&str; 3]); 4] = [
    (
        "memory_order_relaxed",
        ["memory_order_acquire", "memory_order_release", "memory_order_acq_rel"],
    ),
    ("relaxed", ["acquire", "release", "acq_rel"]),
    ("__ATOMIC_RELAXED", ["__ATOMIC_ACQUIRE", "__ATOMIC_RELEASE", "__ATOMIC_ACQ_REL"]),
    ("Relaxed", ["Acquire", "Release", "AcqRel"]),
];

/// First for the flags that are known to keep the accesses apart, then for all atomics in the functions
/// that race, and then for all in their files.
pub(super) fn candidates(sources: &Sources, target: &Target<'_>) -> Vec<Candidate> {
    let flags = target.races.iter().filter_map(|race| race.ordered_by.as_ref());
    let of_flags = Vec::from_iter(
        flags
            .flat_map(|own| own.set_at.iter().chain([&own.awaited_at]))
            .filter_map(|at| sources.find(at)),
    );
    let frames =
        Vec::from_iter(target.accesses().filter_map(|own| sources.find(own.stack.first()?)));
    let is_call = |own: &Node<'_>| own.kind() == "call_expression";
    let is_function =
        |own: &Node<'_>| matches!(own.kind(), "function_definition" | "function_item");
    let is_file = |own: &Node<'_>| own.parent().is_none();
    type Reach<'r> = &'r dyn Fn(&Node<'_>) -> bool;
    let reaches: [(_, Reach<'_>); 3] =
        [(&of_flags, &is_call), (&frames, &is_function), (&frames, &is_file)];
    let candidate = |(places, is_reach): (&Vec<(&File, usize)>, Reach<'_>)| {
        let mut patched = sources.clone();
        for file in sources.files() {
            let own = places.iter().filter(|place| place.0.name == file.name);
            let around =
                own.filter_map(|place| syntax::ancestors(file.node_at(place.1)).find(is_reach));
            patched = patched.with(strengthened(file, around)?);
        }
        let summary = format!(
            "order {} by release and acquire, where atomics were relaxed",
            target.variables()
        );
        Some(Candidate { has_weak_atomics: true, ..Candidate::new(summary, patched) })
    };
    reaches.into_iter().filter_map(candidate).collect()
}

fn strengthened<'f>(file: &'f File, within: impl Iterator<Item = Node<'f>>) -> Option<File> {
    let mut names = Vec::from_iter(
        within.flat_map(syntax::descendants).filter(|own| own.kind() == "identifier"),
    );
    names.sort_by_key(Node::start_byte);
    names.dedup();
    let (mut edits, mut imports) = (Vec::new(), BTreeSet::new());
    for name in names {
        if let Some(order) = stronger(file, name) {
            edits.push(Edit::replace(name, order));
            let is_bare = name.parent().is_some_and(|own| own.kind() == "arguments");
            imports.extend(is_bare.then_some(order));
        }
    }
    let edited = file.edited(&edits)?;
    match file.is_rust() {
        true if imports.is_empty() => Some(edited),
        true => {
            let importing =
                rust::importing(&edited, "std::sync::atomic::Ordering", &Vec::from_iter(imports))?;
            rust::without_unused_import(&importing, "Relaxed")
        }
        false => Some(edited),
    }
}

/// What is to stand in place of a name, if that is the relaxed order of an atomic operation.
fn stronger(file: &File, name: Node<'_>) -> Option<&'static str> {
    let [load, store, update] = SPELLINGS.iter().find(|own| own.0 == file.text(name))?.1;
    let call = syntax::ancestors(name).find(|own| own.kind() == "call_expression")?;
    let operation = words(file.text(call.child_by_field_name("function")?)).last()?;
    // The last order of a compare-and-swap that has two is that of its failure, which only reads.
    let is_order = |own: &&Node<'_>| {
        let word = words(file.text(**own)).last().filter(|_| own.kind().ends_with("identifier"));
        word.is_some_and(|word| {
            SPELLINGS.iter().any(|(relaxed, others)| word == *relaxed || others.contains(&word))
        })
    };
    let is_second = syntax::arguments(call)
        .iter()
        .filter(is_order)
        .any(|own| own.end_byte() <= name.start_byte());
    Some(match () {
        _ if is_second || operation.contains("load") => load,
        _ if operation.contains("store") || operation.contains("clear") => store,
        _ => update,
    })
}

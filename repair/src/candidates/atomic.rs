//! Candidates that make variables atomic, with the weakest order first.

use std::collections::BTreeSet;

use forebode_classifier::Report;
use forebode_classifier::report::Race;
use tree_sitter::Node;

use super::Candidate;
use super::declarations::{Declared, declarations_of};
use super::once::writes_to;
use crate::Sources;
use crate::source::{Edit, File, syntax};
use crate::target::{Target, functions_of, is_on, list, names_in, words};

/// The widest access that the processor can make atomically.
const MAX_SIZE: u64 = 8;
/// More variables than this want a lock.
const MAX_VARIABLES: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Order {
    Relaxed,
    AcquireRelease,
    /// The default, which needs no change to the accesses.
    Sequential,
}

pub(super) fn candidates(
    sources: &Sources,
    target: &Target<'_>,
    report: &Report,
) -> Vec<Candidate> {
    let is_scalar =
        |race: &&Race| race.accesses.iter().all(|own| own.call.is_none() && own.size <= MAX_SIZE);
    let mut names = target.names();
    names.retain(|name| {
        target.races.iter().filter(|own| is_on(own, std::slice::from_ref(name))).all(is_scalar)
    });
    names.retain(|name| !sources.files().any(|file| is_tested_and_set(file, name)));
    // A flag that is made atomic also orders the data behind it.
    let mut choices =
        Vec::from_iter(names.iter().take(MAX_VARIABLES).map(|name| vec![name.clone()]));
    choices.extend((2..=MAX_VARIABLES).contains(&names.len()).then_some(names));
    let pairs = BTreeSet::from_iter(target.races.iter().map(|race| functions_of(race)));
    let mut candidates = Vec::new();
    for chosen in choices {
        let has_others = report
            .races
            .iter()
            .any(|own| !is_on(own, &chosen) && pairs.contains(&functions_of(own)));
        let orders_others = report
            .races
            .iter()
            .filter_map(|own| own.ordered_by.as_ref())
            .any(|own| names_in(&own.variable).iter().any(|it| chosen.contains(it)));
        let is_flag = orders_others || has_others && chosen.len() < target.names().len();
        for order in [Order::Relaxed, Order::AcquireRelease, Order::Sequential]
            .into_iter()
            .skip(usize::from(is_flag))
        {
            let make = |patched: Sources, name: &String| {
                make_atomic(&patched, name, order, &target.functions())
            };
            let Some(patched) = chosen.iter().try_fold(sources.clone(), make) else { break };
            let summary = format!("make {} atomic{}", list(&chosen), order.describe());
            candidates.push(Candidate {
                has_weak_atomics: order != Order::Sequential,
                ..Candidate::new(summary, patched)
            });
        }
    }
    candidates
}

/// Whether the file has something like `if (cost < best) best = cost`, which no atomic makes one step.
fn is_tested_and_set(file: &File, name: &str) -> bool {
    let tests = syntax::descendants(file.root()).filter(|own| own.kind() == "if_statement");
    let is_of_name = |own: &Node<'_>| {
        syntax::condition(*own).is_some_and(|it| !syntax::mentions(file, it, &[name]).is_empty())
    };
    let is_assignment = |own: &Node<'_>| operator(file, *own) == "=";
    let mut tests = tests.filter(is_of_name).map(|test| test.byte_range());
    tests.any(|test| {
        writes_to(file, name).filter(is_assignment).any(|own| test.contains(&own.start_byte()))
    })
}

impl Order {
    fn describe(self) -> &'static str {
        match self {
            Order::Relaxed => ", with relaxed order",
            Order::AcquireRelease => ", with release and acquire order",
            Order::Sequential => "",
        }
    }

    /// `ordered` is what an operation of this kind has under [`Order::AcquireRelease`].
    fn constant(self, ordered: &str, file: &File) -> String {
        let scope = if file.is_cxx { "std::" } else { "" };
        format!("{scope}memory_order_{}", if self == Order::Relaxed { "relaxed" } else { ordered })
    }
}

/// The accesses in `functions` get the order. All others are sequentially consistent.
fn make_atomic(
    sources: &Sources,
    name: &str,
    order: Order,
    functions: &BTreeSet<String>,
) -> Option<Sources> {
    let mut declared = declarations_of(sources, name);
    let is_shared = |own: &Declared<'_>| own.is_member() || own.is_global();
    if declared.iter().any(is_shared) {
        declared.retain(is_shared);
    }
    let is_member = declared.first()?.is_member();
    declared.retain(|own| own.is_member() == is_member);
    let mut patched = sources.clone();
    for file in sources.files() {
        let own = Vec::from_iter(declared.iter().filter(|own| own.file.name == file.name));
        let mut edits = own.iter().map(|own| retype(own)).collect::<Option<Vec<_>>>()?.concat();
        let is_use = |node: &Node<'_>| {
            let is_shadowed = || {
                syntax::function_of(*node).is_some_and(|it| {
                    own.iter().all(|own| syntax::function_of(own.name) != Some(it))
                        && syntax::declares(file, it, name)
                })
            };
            let suits = if node.kind() == "field_identifier" {
                is_member
            } else {
                (!is_member || file.is_cxx) && !is_shadowed()
            };
            syntax::is_name(*node)
                && file.text(*node) == name
                && suits
                && own.iter().all(|own| own.name != *node)
        };
        let uses = syntax::descendants(file.root()).filter(is_use);
        for used in uses.filter_map(|own| Use::of(file, own, declared[0])) {
            let racing = is_in(file, used.place, functions);
            edits.extend(used.rewrite(if racing { order } else { Order::Sequential }));
        }
        if !edits.is_empty() {
            let needs_header =
                if file.is_cxx { !own.is_empty() } else { order != Order::Sequential };
            let edited = file.edited(&edits)?;
            patched = patched.with(if needs_header {
                edited.including(if file.is_cxx { "atomic" } else { "stdatomic.h" })?
            } else {
                edited
            });
        }
    }
    Some(patched)
}

/// Whether one of the `functions` is around the node. A lambda has the name of its function in its own.
fn is_in(file: &File, node: Node<'_>, functions: &BTreeSet<String>) -> bool {
    let around = syntax::ancestors(node).filter(|own| own.kind() == "function_definition");
    let mut names =
        around.filter_map(|own| syntax::declared_name(own.child_by_field_name("declarator")?));
    names.any(|name| functions.iter().any(|own| words(own).any(|word| word == file.text(name))))
}

/// Rewrites the declaration. A variable that shares one with others gets its own.
fn retype(&Declared { file, declaration, declarator, name }: &Declared<'_>) -> Option<Vec<Edit>> {
    let (ty, all) = (declaration.child_by_field_name("type")?, syntax::declarators(declaration));
    let parts = syntax::children(declaration);
    if ty.child_by_field_name("body").is_some()
        || parts.iter().any(|own| own.kind() == "bitfield_clause")
    {
        return None;
    }
    let slice = |start: usize, end: usize| std::str::from_utf8(&file.bytes[start..end]).ok();
    let specifiers = parts
        .iter()
        .filter(|own| own.start_byte() < all[0].start_byte() && file.text(**own) != "volatile");
    let (storage, base): (Vec<&Node<'_>>, Vec<_>) =
        specifiers.partition(|own| own.kind() == "storage_class_specifier");
    let storage = String::from_iter(storage.iter().map(|own| format!("{} ", file.text(**own))));
    let base = Vec::from_iter(base.iter().map(|own| file.text(**own))).join(" ");
    let stars = slice(declarator.start_byte(), name.start_byte())?.replace("volatile ", "");
    let end = if all.len() == 1 { declaration.end_byte() - 1 } else { declarator.end_byte() };
    let rest = slice(name.start_byte(), end)?;
    let text = match (file.is_cxx, stars.is_empty()) {
        (false, true) => format!("{storage}_Atomic {base} {rest};"),
        (false, false) => format!("{storage}{base} {stars}_Atomic {rest};"),
        (true, _) => {
            let rest = match rest.split_once('=') {
                Some((name, value)) if !value.contains('{') => {
                    format!("{}{{{}}}", name.trim(), value.trim())
                }
                _ => rest.to_owned(),
            };
            format!("{storage}std::atomic<{}> {rest};", format!("{base} {stars}").trim_end())
        }
    };
    let index = all.iter().position(|&own| own == declarator)?;
    let range = match (all.get(index + 1), index.checked_sub(1)) {
        (None, None) => return Some(vec![Edit::replace(declaration, text)]),
        (Some(next), _) => declarator.start_byte()..next.start_byte(),
        (None, Some(previous)) => all[previous].end_byte()..declarator.end_byte(),
    };
    Some(vec![Edit { range, text: Vec::new() }, file.after(declaration, &text)])
}

/// One access to the variable.
struct Use<'f> {
    file: &'f File,
    /// The whole expression for it, such as `queue->slots[i]`.
    place: Node<'f>,
    parent: Node<'f>,
}

impl<'f> Use<'f> {
    fn of(file: &'f File, name: Node<'f>, declared: Declared<'_>) -> Option<Use<'f>> {
        let is_part = |own: &Node<'_>| {
            name.kind() == "field_identifier" || own.kind() == "qualified_identifier"
        };
        let mut place = name.parent().filter(is_part).unwrap_or(name);
        let dimensions = syntax::ancestors(declared.name)
            .skip(1)
            .take_while(|own| own.kind() == "array_declarator");
        for _ in dimensions {
            place = place.parent().filter(|own| own.kind() == "subscript_expression")?;
        }
        let is_code = syntax::statement_of(place).is_some()
            && (place == name
                || place.kind().ends_with("_expression")
                || place.kind() == "qualified_identifier");
        is_code.then_some(Use { file, place, parent: place.parent()? })
    }

    fn rewrite(&self, order: Order) -> Vec<Edit> {
        let (file, parent) = (self.file, self.parent);
        let is_written = parent.kind() == "update_expression"
            || parent.kind() == "assignment_expression"
                && parent.child_by_field_name("left") == Some(self.place);
        let is_unread = parent.kind() == "sizeof_expression"
            || parent.kind() == "pointer_expression" && operator(file, parent) == "&";
        if is_written {
            return self.rewrite_write(order).unwrap_or_default();
        } else if is_unread || self.is_folded() {
            return Vec::new();
        }
        let needs_load = file.is_cxx
            && matches!(
                parent.kind(),
                "argument_list" | "init_declarator" | "field_expression" | "conditional_expression"
            );
        let (start, end, constant) =
            (self.place.start_byte(), self.place.end_byte(), order.constant("acquire", file));
        match (order, file.is_cxx) {
            (Order::Sequential, _) => {
                Vec::from_iter(needs_load.then(|| Edit::insert(end, ".load()")))
            }
            (_, true) => vec![Edit::insert(end, format!(".load({constant})"))],
            (_, false) => vec![
                Edit::insert(start, "atomic_load_explicit(&"),
                Edit::insert(end, format!(", {constant})")),
            ],
        }
    }

    /// `None` where the operator of an atomic variable does the right thing.
    fn rewrite_write(&self, order: Order) -> Option<Vec<Edit>> {
        let (file, write, place) = (self.file, self.parent, self.file.text(self.place));
        let (symbol, value) = match self_update(file, write) {
            Some((symbol, value)) => (format!("{symbol}="), Some(value)),
            None => (operator(file, write).to_owned(), write.child_by_field_name("right")),
        };
        let head = |text: String| Edit {
            range: write.start_byte()..value.map_or(write.end_byte(), |own| own.start_byte()),
            text: text.into(),
        };
        let method = match symbol.as_str() {
            "=" => Some("store"),
            "++" | "+=" => Some("fetch_add"),
            "--" | "-=" => Some("fetch_sub"),
            "|=" => Some("fetch_or"),
            "&=" => Some("fetch_and"),
            "^=" => Some("fetch_xor"),
            _ => None,
        };
        let is_statement = write.parent().is_some_and(|own| own.kind() == "expression_statement");
        let Some(method) = method.filter(|_| is_statement && order != Order::Sequential) else {
            return self_update(file, write).map(|_| vec![head(format!("{place} {symbol} "))]);
        };
        let call = if file.is_cxx {
            format!("{place}.{method}(")
        } else {
            format!("atomic_{method}_explicit(&{place}, ")
        };
        let tail = format!(
            ", {})",
            order.constant(if method == "store" { "release" } else { "acq_rel" }, file)
        );
        // The value may end in a load, whose own edit comes later and must stand before the tail.
        let semicolon = write.next_sibling()?;
        Some(vec![
            head(if value.is_some() { call } else { call + "1" }),
            Edit::replace(semicolon, tail + ";"),
        ])
    }

    /// Whether it is the second `x` of `x = x + 1`, which becomes part of one update.
    fn is_folded(&self) -> bool {
        let write = self
            .parent
            .parent()
            .filter(|_| self.parent.child_by_field_name("left") == Some(self.place));
        write.is_some_and(|own| self_update(self.file, own).is_some())
    }
}

fn operator<'f>(file: &'f File, expression: Node<'_>) -> &'f str {
    expression.child_by_field_name("operator").map_or("", |own| file.text(own))
}

/// The operator and the operand of an assignment such as `x = x + 1`.
fn self_update<'f, 't>(file: &'f File, write: Node<'t>) -> Option<(&'f str, Node<'t>)> {
    let (left, right) = (write.child_by_field_name("left")?, write.child_by_field_name("right")?);
    let is_update = write.kind() == "assignment_expression"
        && operator(file, write) == "="
        && right.kind() == "binary_expression"
        && ["+", "-", "|", "&", "^"].contains(&operator(file, right))
        && file.text(right.child_by_field_name("left")?) == file.text(left);
    is_update.then_some((operator(file, right), right.child_by_field_name("right")?))
}

//! Candidates for Rust: a `static mut` becomes an atomic or a `Mutex`, or a new lock guards other memory.

use std::collections::BTreeMap;

use tree_sitter::Node;

use super::Candidate;
use crate::Sources;
use crate::source::{Edit, File, rust, syntax};
use crate::target::Target;

/// Each with the orders of a load, a store and an update.
const ORDERS: [(&str, [&str; 3]); 3] = [
    (", with relaxed order", ["Relaxed"; 3]),
    (", with release and acquire order", ["Acquire", "Release", "AcqRel"]),
    ("", ["SeqCst"; 3]),
];
/// Calls that wait for another thread or start one, and so belong in no new critical section.
const BLOCKING: [&str; 7] = ["spawn", "scope", "join", "recv", "wait", "park", "sleep"];

/// A `static mut`, and what it is to become.
struct Change<'a> {
    name: &'a str,
    module: &'a str,
    /// The new type, and the name by which it is imported and made.
    ty: String,
    maker: String,
}

pub(super) fn atomics(sources: &Sources, target: &Target<'_>) -> Vec<Candidate> {
    let mut candidates = Vec::new();
    let is_one_step = |name: &String| !sources.files().any(|file| is_read_and_set(file, name));
    for name in target.names().into_iter().filter(is_one_step) {
        let Some(ty) = type_of(sources, &name).and_then(atomic_for) else { continue };
        let change = Change { name: &name, module: "std::sync::atomic", maker: ty.clone(), ty };
        for (description, orders) in ORDERS {
            let rewrite = |file: &File| {
                let edits =
                    rust::uses(file, &name).into_iter().map(|own| atomic_access(file, own, orders));
                Some(edits.collect::<Option<Vec<_>>>()?.concat())
            };
            let summary = format!("make `{name}` atomic{description}");
            let candidate = change.candidate(summary, sources, &["Ordering"], rewrite);
            let has_weak_atomics = !description.is_empty();
            candidates.extend(candidate.map(|own| Candidate { has_weak_atomics, ..own }));
        }
    }
    candidates
}

/// Whether one `unsafe` block reads the static and then assigns to it, which no atomic makes one step.
fn is_read_and_set(file: &File, name: &str) -> bool {
    let uses = rust::uses(file, name);
    let is_set = |place: &&Node<'_>| {
        let write = place.parent().filter(|own| own.kind() == "assignment_expression");
        write.is_some_and(|own| {
            own.child_by_field_name("left") == Some(**place) && self_update(file, own).is_none()
        })
    };
    uses.iter().filter(is_set).any(|&write| {
        let is_before = |own: &&Node<'_>| own.start_byte() < write.start_byte() && !is_set(own);
        uses.iter()
            .filter(is_before)
            .any(|&read| unsafe_block_around(read) == unsafe_block_around(write))
    })
}

pub(super) fn mutexes(sources: &Sources, target: &Target<'_>) -> Vec<Candidate> {
    let for_name = |name: &String| {
        let ty = format!("Mutex<{}>", type_of(sources, name)?);
        let change = Change { name, module: "std::sync", ty, maker: "Mutex".to_owned() };
        change.candidate(format!("put `{name}` into a `Mutex`"), sources, &[], |file| {
            locked_accesses(file, name)
        })
    };
    target.names().iter().filter_map(for_name).collect()
}

/// Takes a new lock in the functions that make the accesses, in their `unsafe` blocks, or in their callers.
pub(super) fn new_locks(sources: &Sources, target: &Target<'_>) -> Vec<Candidate> {
    let summary = format!("guard {} with a new lock", target.variables());
    let with = |(depth, is_narrow): (usize, bool)| {
        let frames = target.accesses().filter_map(|own| own.stack.get(depth).or(own.stack.first()));
        let places = Vec::from_iter(frames.filter_map(|frame| sources.find(frame)));
        let file = places.first().map(|own| own.0).filter(|own| own.is_rust())?;
        places.iter().all(|own| own.0.name == file.name).then_some(())?;
        let sections =
            places.iter().map(|&(_, offset)| section_around(file, file.node_at(offset), is_narrow));
        let guarded = guard(file, sections.collect::<Option<_>>()?)?;
        Some(Candidate::new(summary.clone(), sources.with(guarded)))
    };
    [(0, false), (0, true), (1, false)].into_iter().filter_map(with).collect()
}

fn type_of<'s>(sources: &'s Sources, name: &str) -> Option<&'s str> {
    sources.files().find_map(|file| Some(rust::field(file, declaration(file, name)?, "type")))
}

fn declaration<'f>(file: &'f File, name: &str) -> Option<Node<'f>> {
    rust::mutable_statics(file).find(|&own| rust::field(file, own, "name") == name)
}

fn atomic_for(ty: &str) -> Option<String> {
    let is_integer = ty
        .strip_prefix(['i', 'u'])
        .is_some_and(|own| ["8", "16", "32", "64", "size"].contains(&own));
    (is_integer || ty == "bool").then(|| format!("Atomic{}{}", ty[..1].to_uppercase(), &ty[1..]))
}

impl Change<'_> {
    /// It drops the `unsafe` blocks that seem needless afterwards, unless the compiler disagrees. A file
    /// whose uses `rewrite` changes also imports the `helpers`.
    fn candidate(
        &self,
        summary: String,
        sources: &Sources,
        helpers: &[&str],
        rewrite: impl Fn(&File) -> Option<Vec<Edit>>,
    ) -> Option<Candidate> {
        let version = |is_tidy: bool| {
            let mut patched = sources.clone();
            for file in sources.files().filter(|file| file.is_rust()) {
                let (mut edits, mut names) = (rewrite(file)?, Vec::new());
                let helpers = if edits.is_empty() { &[] } else { helpers };
                if let Some(item) = declaration(file, self.name) {
                    edits.extend(self.retype(item)?);
                    names.push(self.maker.as_str());
                }
                names.extend(helpers);
                let edited = rust::importing(&file.edited(&edits)?, self.module, &names)?;
                patched = patched.with(if is_tidy {
                    rust::without_unsafe(&edited, self.name)?
                } else {
                    edited
                });
            }
            Some(patched)
        };
        let (tidy, plain) = (version(true), version(false)?);
        Some(Candidate {
            fallback: Some(plain.clone()),
            ..Candidate::new(summary, tidy.unwrap_or(plain))
        })
    }

    fn retype(&self, item: Node<'_>) -> Option<[Edit; 4]> {
        let mutable =
            syntax::children(item).into_iter().find(|own| own.kind() == "mutable_specifier")?;
        let [name, ty, value] = ["name", "type", "value"].map(|own| item.child_by_field_name(own));
        Some([
            Edit { range: mutable.start_byte()..name?.start_byte(), text: Vec::new() },
            Edit::replace(ty?, self.ty.clone()),
            Edit::insert(value?.start_byte(), format!("{}::new(", self.maker)),
            Edit::insert(value?.end_byte(), ")"),
        ])
    }
}

/// `None` for a use that no method of an atomic stands for.
fn atomic_access(
    file: &File,
    place: Node<'_>,
    [load, store, update]: [&str; 3],
) -> Option<Vec<Edit>> {
    let parent = place.parent()?;
    let is_left = |of: Node<'_>| of.child_by_field_name("left") == Some(place);
    let (operator, value) = match parent.kind() {
        "reference_expression" => return None,
        "assignment_expression" if is_left(parent) => {
            self_update(file, parent).unwrap_or(("", parent.child_by_field_name("right")?))
        }
        "compound_assignment_expr" if is_left(parent) => (
            rust::field(file, parent, "operator").trim_end_matches('='),
            parent.child_by_field_name("right")?,
        ),
        // The second `X` of `X = X + 1` is part of the update.
        _ if is_left(parent)
            && parent.parent().and_then(|own| self_update(file, own)).is_some() =>
        {
            return Some(Vec::new());
        }
        _ => return Some(vec![Edit::insert(place.end_byte(), format!(".load(Ordering::{load})"))]),
    };
    let methods = [
        ("", "store"),
        ("+", "fetch_add"),
        ("-", "fetch_sub"),
        ("|", "fetch_or"),
        ("&", "fetch_and"),
        ("^", "fetch_xor"),
    ];
    let method = methods.iter().find(|own| own.0 == operator)?.1;
    // Unlike an assignment, an update has a value.
    let end = if method == "store" || parent.parent()?.kind() != "block" { "" } else { ";" };
    let order = if method == "store" { store } else { update };
    // The value may end in a load, whose own edit must come first. So ours takes in the next byte.
    let next = value.end_byte()..value.end_byte() + 1;
    let tail =
        [format!(", Ordering::{order}){end}").as_bytes(), file.bytes.get(next.clone())?].concat();
    Some(vec![
        Edit { range: place.end_byte()..value.start_byte(), text: format!(".{method}(").into() },
        Edit { range: next, text: tail },
    ])
}

/// The operator and the operand of an assignment such as `X = X + 1`.
fn self_update<'f, 't>(file: &'f File, write: Node<'t>) -> Option<(&'f str, Node<'t>)> {
    let right =
        write.child_by_field_name("right").filter(|own| own.kind() == "binary_expression")?;
    let is_update = write.kind() == "assignment_expression"
        && rust::field(file, right, "left") == rust::field(file, write, "left");
    is_update.then_some((rust::field(file, right, "operator"), right.child_by_field_name("right")?))
}

/// Each `unsafe` block that uses the static takes its lock once.
fn locked_accesses(file: &File, name: &str) -> Option<Vec<Edit>> {
    let mut by_block = BTreeMap::<_, Vec<Node<'_>>>::new();
    for place in rust::uses(file, name) {
        by_block
            .entry(unsafe_block_around(place).unwrap_or(place).start_byte())
            .or_default()
            .push(place);
    }
    let (guard, mut edits) = (file.fresh_name(&name.to_lowercase()), Vec::new());
    let guard = if guard == name.to_lowercase() { guard } else { file.fresh_name("guard") };
    for places in by_block.into_values() {
        let mut holder = format!("{}.lock().unwrap()", file.text(places[0]));
        if places.len() > 1 {
            let is_written = |own: &Node<'_>| {
                syntax::ancestors(*own)
                    .take(4)
                    .any(|it| it.kind().contains("assignment") || it.kind() == "field_expression")
            };
            let mutable = if places.iter().any(is_written) { "mut " } else { "" };
            let statement = format!("let {mutable}{guard} = {holder};");
            edits.push(rust::prepend(file, unsafe_block_around(places[0])?, &statement)?);
            holder.clone_from(&guard);
        }
        for place in places {
            let is_receiver =
                place.next_sibling().is_some_and(|own| file.text(own).starts_with(['.', '[']));
            edits.push(Edit::replace(
                place,
                format!("{}{holder}", if is_receiver { "" } else { "*" }),
            ));
        }
    }
    Some(edits)
}

fn unsafe_block_around(node: Node<'_>) -> Option<Node<'_>> {
    syntax::ancestors(node).find(|own| {
        own.kind() == "block" && own.parent().is_some_and(|it| it.kind() == "unsafe_block")
    })
}

/// The block that is to be the critical section of an access: the body of its function, unless that
/// has a loop or waits, or else its `unsafe` block.
fn section_around<'f>(file: &'f File, node: Node<'f>, is_narrow: bool) -> Option<Node<'f>> {
    let function = syntax::ancestors(node)
        .find(|own| matches!(own.kind(), "function_item" | "closure_expression"));
    let is_brief = |body: &Node<'_>| {
        let is_loop = |own: Node<'_>| {
            matches!(own.kind(), "loop_expression" | "while_expression" | "for_expression")
        };
        body.kind() == "block"
            && !syntax::descendants(*body).any(is_loop)
            && syntax::mentions(file, *body, &BLOCKING).is_empty()
    };
    let body = function.and_then(|own| own.child_by_field_name("body")).filter(is_brief);
    body.filter(|_| !is_narrow).or_else(|| unsafe_block_around(node))
}

fn guard(file: &File, mut sections: Vec<Node<'_>>) -> Option<File> {
    sections.sort_by_key(Node::start_byte);
    sections.dedup_by(|inner, outer| inner.start_byte() < outer.end_byte());
    let lock = file.fresh_name("LOCK");
    let statement = format!("let _guard = {lock}.lock().unwrap();");
    let edits = sections.iter().map(|&block| rust::prepend(file, block, &statement));
    let mut edits = edits.collect::<Option<Vec<_>>>()?;
    let item =
        syntax::ancestors(*sections.first()?).find(|own| own.parent() == Some(file.root()))?;
    edits.push(
        file.before(
            item,
            &format!("static {lock}: Mutex<()> = Mutex::new(());{}", file.line_end()),
        ),
    );
    rust::importing(&file.edited(&edits)?, "std::sync", &["Mutex"])
}

//! Replaces a lazy initialisation, `if (!ready) { … }`, by `pthread_once` or `std::call_once`.

use tree_sitter::Node;

use super::Candidate;
use super::declarations::{Declared, declarations_of, item_of};
use super::held_lock::statement_at;
use crate::Sources;
use crate::source::{Edit, File, syntax};
use crate::target::Target;

pub(super) fn candidates(sources: &Sources, target: &Target<'_>) -> Vec<Candidate> {
    let tests = target.accesses().filter_map(|access| statement_at(sources, access.stack.first()?));
    let outermost = tests.filter_map(|(file, own)| {
        Some((file, syntax::ancestors(own).filter(|&it| flag_of(file, it).is_some()).last()?))
    });
    outermost.filter_map(|(file, test)| candidate(sources, file, test)).collect()
}

/// The variable of an `if` that has no `else`, and asks only whether that variable is still zero.
fn flag_of<'f>(file: &'f File, test: Node<'_>) -> Option<&'f str> {
    let is_simple =
        test.kind() == "if_statement" && test.child_by_field_name("alternative").is_none();
    let condition = syntax::condition(test).filter(|_| is_simple)?;
    let part = |field| condition.child_by_field_name(field);
    let flag = match file.text(part("operator")?) {
        "!" => part("argument")?,
        "==" if ["0", "NULL", "nullptr", "false"].contains(&file.text(part("right")?)) => {
            part("left")?
        }
        _ => return None,
    };
    (flag.kind() == "identifier").then(|| file.text(flag))
}

fn candidate(sources: &Sources, file: &File, test: Node<'_>) -> Option<Candidate> {
    let (flag, body) = (flag_of(file, test)?, test.child_by_field_name("consequence")?);
    let is_static = |own: &Declared<'_>| {
        own.is_global() || own.file.text(own.declaration).starts_with("static")
    };
    declarations_of(sources, flag).into_iter().find(is_static)?;
    // A flag that is ever reset asks for the work to be done again.
    let writes = Vec::from_iter(
        sources.files().flat_map(|own| writes_to(own, flag).map(move |it| (own, it))),
    );
    let is_inside = |(own, write): &(&File, Node<'_>)| {
        own.name == file.name && body.byte_range().contains(&write.start_byte())
    };
    let jumps = syntax::own_descendants(body)
        .any(|own| matches!(own.kind(), "return_statement" | "goto_statement"));
    if writes.is_empty() || !writes.iter().all(is_inside) || jumps {
        return None;
    }
    let (once, item, end) = (
        file.fresh_name(&format!("{}_once", flag.trim_end_matches('_'))),
        item_of(test),
        file.line_end(),
    );
    let block = |indent: &str| match body.kind() {
        "compound_statement" => file.reindented(body.byte_range(), file.indent_of(test), indent),
        _ => [
            format!("{{{end}{indent}{}", file.indent_step()).as_bytes(),
            &file.bytes[body.byte_range()],
            format!("{end}{indent}}}").as_bytes(),
        ]
        .concat(),
    };
    let (header, above, call) = if file.is_cxx {
        let call = [
            format!("std::call_once({once}, [&] ").as_bytes(),
            &block(file.indent_of(test)),
            b");",
        ]
        .concat();
        (
            "mutex",
            format!(
                "{} std::once_flag {once};",
                if file.is_header() { "inline" } else { "static" }
            )
            .into_bytes(),
            call,
        )
    } else {
        let routine = file.fresh_name(&format!("init_{flag}"));
        let head = format!(
            "static pthread_once_t {once} = PTHREAD_ONCE_INIT;{end}{end}static void {routine}(void) "
        );
        (
            "pthread.h",
            [head.as_bytes(), &block("")].concat(),
            format!("pthread_once(&{once}, {routine});").into_bytes(),
        )
    };
    let above = Edit::insert(
        file.start_with_comments(item),
        [&above, end.as_bytes(), end.as_bytes()].concat(),
    );
    let patched = file.edited(&[above, Edit::replace(test, call)])?.including(header)?;
    Some(Candidate::new(format!("initialise `{flag}` exactly once"), sources.with(patched)))
}

/// The assignments, increments and decrements of a variable or member, and the places that take its address.
pub(super) fn writes_to<'f>(file: &'f File, name: &str) -> impl Iterator<Item = Node<'f>> {
    syntax::descendants(file.root()).filter(move |own| {
        let is_address = own.kind() == "pointer_expression" && file.text(*own).starts_with('&');
        let written = match own.kind() {
            "assignment_expression" => own.child_by_field_name("left"),
            kind => own
                .child_by_field_name("argument")
                .filter(|_| kind == "update_expression" || is_address),
        };
        written.is_some_and(|it| file.text(it.child_by_field_name("field").unwrap_or(it)) == name)
    })
}

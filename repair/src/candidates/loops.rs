//! Moves the condition of a loop into its body, so that a lock can be held for one round at a time.

use tree_sitter::Node;

use super::locks::Lock;
use super::points::Point;
use crate::source::{Edit, File, syntax};

/// Turns `while (c) { … }` into `for (;;) { if (!c) break; … }` wherever `c` needs the lock.
/// The `points` follow the edits.
pub(super) fn open_conditions(
    mut file: File,
    points: &mut [Point],
    lock_at: &dyn Fn(&File, usize) -> Lock,
) -> Option<File> {
    for index in 0..points.len() {
        let Point { offset, is_needed, .. } = points[index];
        let Some(statement) = syntax::statement_of(file.node_at(offset)) else { continue };
        let condition = syntax::condition(statement).map(|own| own.byte_range());
        let Some(condition) = condition.filter(|own| is_needed && own.contains(&offset)) else {
            continue;
        };
        if !matches!(statement.kind(), "while_statement" | "for_statement")
            || lock_at(&file, offset).is_held_at(&file, statement)
        {
            continue;
        }
        let (edits, start) = (open(&file, statement)?, statement.start_byte());
        let edited = file.edited(&edits)?;
        let opened = syntax::statement_of(edited.node_at(start))?;
        let test =
            syntax::condition(*syntax::statements(opened.child_by_field_name("body")?).first()?)?;
        for point in points.iter_mut() {
            let is_moved = condition.contains(&point.offset);
            point.offset =
                if is_moved { test.start_byte() } else { Edit::follow(&edits, point.offset) };
        }
        file = edited;
    }
    Some(file)
}

fn open(file: &File, statement: Node<'_>) -> Option<Vec<Edit>> {
    let (condition, body) = (syntax::condition(statement)?, statement.child_by_field_name("body")?);
    let head = statement.child_by_field_name("condition")?;
    let mut edits = vec![match statement.kind() {
        "while_statement" => {
            Edit { range: statement.start_byte()..head.end_byte(), text: "for (;;)".into() }
        }
        _ => Edit { range: head.prev_sibling()?.end_byte()..head.end_byte(), text: Vec::new() },
    }];
    let (end, indent, step) = (file.line_end(), file.indent_of(statement), file.indent_step());
    let exit = format!("if ({})", negation(file, condition));
    let test = |first: Option<Node<'_>>| match first {
        Some(first) if file.own_lines(first).is_none() => format!("{exit} break;"),
        _ => format!("{exit}{end}{indent}{step}{step}break;"),
    };
    match (body.kind(), syntax::children(body).first()) {
        ("compound_statement", Some(&first)) => edits.push(file.before(first, &test(Some(first)))),
        ("compound_statement" | "expression_statement", None) => {
            let block = format!(
                "{}{end}{indent}{step}{}{end}{indent}}}",
                file.opening_brace(indent),
                test(None)
            );
            let mut earlier = std::iter::successors(body.prev_sibling(), Node::prev_sibling);
            let head = earlier.find(|own| own.kind() != "comment")?;
            edits.push(Edit { range: head.end_byte()..body.end_byte(), text: block.into() });
        }
        _ => edits.extend(file.surround(body, &[&test(Some(body))], &[])),
    }
    Some(edits)
}

fn negation(file: &File, condition: Node<'_>) -> String {
    let part = |field| condition.child_by_field_name(field).map_or("", |own| file.text(own));
    match (condition.kind(), part("operator")) {
        ("unary_expression", "!") => part("argument").to_owned(),
        ("binary_expression", "==") => format!("{} != {}", part("left"), part("right")),
        ("binary_expression", "!=") => format!("{} == {}", part("left"), part("right")),
        ("identifier" | "field_expression" | "call_expression", _) => {
            format!("!{}", file.text(condition))
        }
        _ => format!("!({})", file.text(condition)),
    }
}

//! Questions about syntax trees of C and C++.

use tree_sitter::Node;

use super::File;

const LOOPS: [&str; 4] = ["while_statement", "for_statement", "do_statement", "for_range_loop"];
const FUNCTIONS: [&str; 2] = ["function_definition", "lambda_expression"];
/// Calls that start a thread.
const SPAWNS: [&str; 2] = ["pthread_create", "thrd_create"];
/// Calls that wait for one to end.
const JOINS: [&str; 3] = ["pthread_join", "thrd_join", "join"];
/// Other calls that wait for a thread, and keep the locks that their caller holds.
const WAITS: [&str; 5] =
    ["sem_wait", "sem_timedwait", "pthread_barrier_wait", "arrive_and_wait", "sigwait"];

/// Its named children, without comments.
pub fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk())
        .filter(|child| !child.kind().ends_with("comment"))
        .collect()
}

/// The node and all named ones below it, in the order of the source.
pub fn descendants(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    descendants_within(node, |_| true)
}

/// The same, without the bodies of lambdas, which run at another time.
pub fn own_descendants(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    descendants_within(node, move |inner| inner == node || inner.kind() != "lambda_expression")
}

fn descendants_within<'t>(
    node: Node<'t>,
    is_entered: impl Fn(Node<'t>) -> bool,
) -> impl Iterator<Item = Node<'t>> {
    let mut open = vec![node];
    std::iter::from_fn(move || {
        let next = open.pop()?;
        if is_entered(next) {
            open.extend(children(next).into_iter().rev());
        }
        Some(next)
    })
}

/// The node and all above it, innermost first.
pub fn ancestors(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    std::iter::successors(Some(node), Node::parent)
}

/// The declarations and directives of a file, those inside an include guard among them.
pub fn top_level_items(root: Node<'_>) -> Vec<Node<'_>> {
    match children(root)[..] {
        [guard] if guard.kind() == "preproc_ifdef" => children(guard).split_off(1),
        _ => children(root),
    }
}

pub fn is_name(node: Node<'_>) -> bool {
    matches!(node.kind(), "identifier" | "field_identifier")
}

pub fn is_loop(node: Node<'_>) -> bool {
    LOOPS.contains(&node.kind())
}

/// Whether its statements follow each other, so that more can be put between them.
pub fn is_block(node: Node<'_>) -> bool {
    matches!(node.kind(), "compound_statement" | "case_statement")
        || node.kind().starts_with("preproc_")
}

/// A declaration in the head of a loop is none.
pub fn is_statement(node: Node<'_>) -> bool {
    match node.kind() {
        "declaration" => node.parent().is_some_and(is_block),
        kind => {
            kind.ends_with("_statement") && kind != "init_statement" || kind == "for_range_loop"
        }
    }
}

pub fn statement_of(node: Node<'_>) -> Option<Node<'_>> {
    ancestors(node).find(|&own| is_statement(own))
}

/// The statements of a block.
pub fn statements(block: Node<'_>) -> Vec<Node<'_>> {
    let is_item = |own: &Node<'_>| {
        is_statement(*own) || matches!(own.kind(), "preproc_if" | "preproc_ifdef" | "preproc_else")
    };
    children(block).into_iter().filter(is_item).collect()
}

/// The statements directly below a statement: the branches of an `if`, the body of a loop.
pub fn substatements(statement: Node<'_>) -> Vec<Node<'_>> {
    let inner =
        |child| if Node::kind(&child) == "else_clause" { children(child) } else { vec![child] };
    children(statement).into_iter().flat_map(inner).filter(|&own| is_statement(own)).collect()
}

/// The innermost function or lambda.
pub fn function_of(node: Node<'_>) -> Option<Node<'_>> {
    ancestors(node).find(|own| FUNCTIONS.contains(&own.kind()))
}

/// All functions and lambdas.
pub fn functions(file: &File) -> impl Iterator<Item = Node<'_>> {
    descendants(file.root()).filter(|own| FUNCTIONS.contains(&own.kind()))
}

/// The name that a declarator declares, without its class or namespace.
pub fn declared_name(declarator: Node<'_>) -> Option<Node<'_>> {
    if is_name(declarator) {
        return Some(declarator);
    }
    let named =
        declarator.child_by_field_name("declarator").or(declarator.child_by_field_name("name"));
    declared_name(named.or_else(|| children(declarator).pop())?)
}

/// The declarators of a declaration, a member or a parameter.
pub fn declarators(declaration: Node<'_>) -> Vec<Node<'_>> {
    declaration.children_by_field_name("declarator", &mut declaration.walk()).collect()
}

/// Whether a parameter or a local of the function has this name.
pub fn declares(file: &File, function: Node<'_>, name: &str) -> bool {
    let declarations = descendants(function)
        .filter(|own| matches!(own.kind(), "declaration" | "parameter_declaration"));
    declarations.flat_map(declarators).filter_map(declared_name).any(|own| file.text(own) == name)
}

/// The last word of what a call calls: `join` for `worker.join()`.
pub fn callee<'f>(file: &'f File, call: Node<'_>) -> Option<&'f str> {
    let function =
        call.child_by_field_name("function").filter(|_| call.kind() == "call_expression")?;
    let name = ["field", "name"].iter().find_map(|field| function.child_by_field_name(field));
    file.text(name.unwrap_or(function)).rsplit("::").next()
}

pub fn arguments(call: Node<'_>) -> Vec<Node<'_>> {
    call.child_by_field_name("arguments").map(children).unwrap_or_default()
}

/// The call that is the whole of a statement.
pub fn call_in(statement: Node<'_>) -> Option<Node<'_>> {
    let expression =
        children(statement).pop().filter(|_| statement.kind() == "expression_statement");
    expression.filter(|own| own.kind() == "call_expression")
}

/// Whether the node calls a function with one of these names.
pub fn calls(file: &File, node: Node<'_>, names: &[&str]) -> bool {
    own_descendants(node).any(|own| callee(file, own).is_some_and(|name| names.contains(&name)))
}

pub fn joins(file: &File, node: Node<'_>) -> bool {
    calls(file, node, &JOINS)
}

pub fn spawns(file: &File, node: Node<'_>) -> bool {
    let is_thread = |own: Node<'_>| {
        own.kind() == "type_identifier" && matches!(file.text(own), "thread" | "jthread")
    };
    let has_arguments = own_descendants(node)
        .any(|own| matches!(own.kind(), "argument_list" | "parameter_list" | "initializer_list"));
    calls(file, node, &SPAWNS)
        || calls(file, node, &["thread", "jthread", "async"])
        || has_arguments && own_descendants(node).any(is_thread)
}

/// Whether it waits for another thread, which no new critical section should.
pub fn waits(file: &File, node: Node<'_>) -> bool {
    joins(file, node) || calls(file, node, &WAITS)
}

/// The names below a node, outside lambdas, that are among `names`.
pub fn mentions<'t>(file: &File, node: Node<'t>, names: &[impl AsRef<str>]) -> Vec<Node<'t>> {
    let is_wanted =
        |own: &Node<'_>| is_name(*own) && names.iter().any(|name| name.as_ref() == file.text(*own));
    own_descendants(node).filter(is_wanted).collect()
}

/// The expression between the parentheses of an `if`, a `while` or a `for`.
pub fn condition(statement: Node<'_>) -> Option<Node<'_>> {
    let condition = statement.child_by_field_name("condition")?;
    let is_bare = statement.kind() == "for_statement";
    if is_bare { Some(condition) } else { children(condition).pop() }
}

/// The first of `wanted`, `wanted2`, `wanted3` and so on that is not `used`.
pub fn unused_name(wanted: &str, used: &[&str]) -> String {
    let mut names =
        [wanted.to_owned()].into_iter().chain((2..).map(|number| format!("{wanted}{number}")));
    names.find(|name| !used.contains(&name.as_str())).expect("there is no last number")
}

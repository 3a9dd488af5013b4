//! Questions about syntax trees of Rust, and the edits that every kind of patch to it needs.

use std::path::Path;

use tree_sitter::Node;

use super::{Edit, File, syntax};

/// From the file's folder, where each of its `mod name;` items can be.
pub fn module_paths(file: &File) -> Vec<String> {
    let stem = Path::new(&*file.name).file_stem().unwrap_or_default().display();
    let items = syntax::children(file.root()).into_iter().filter(|own| own.kind() == "mod_item");
    let outside = items.filter(|own| own.child_by_field_name("body").is_none());
    let names = outside.filter_map(|own| Some(file.text(own.child_by_field_name("name")?)));
    let paths = |name| {
        [
            format!("{name}.rs"),
            format!("{name}/mod.rs"),
            format!("{stem}/{name}.rs"),
            format!("{stem}/{name}/mod.rs"),
        ]
    };
    names.flat_map(paths).collect()
}

/// Its `static mut` items.
pub fn mutable_statics(file: &File) -> impl Iterator<Item = Node<'_>> {
    let is_mutable = |item: &Node<'_>| {
        syntax::children(*item).iter().any(|own| own.kind() == "mutable_specifier")
    };
    syntax::descendants(file.root()).filter(|own| own.kind() == "static_item").filter(is_mutable)
}

pub fn field<'f>(file: &'f File, node: Node<'_>, name: &str) -> &'f str {
    node.child_by_field_name(name).map_or("", |own| file.text(own))
}

/// Where code names this static, with any path that leads to it.
pub fn uses<'f>(file: &'f File, name: &str) -> Vec<Node<'f>> {
    let is_code = |own: &Node<'_>| syntax::ancestors(*own).any(|it| it.kind() == "block");
    let is_named = |own: &Node<'_>| own.parent().is_some_and(|it| it.kind() == "static_item");
    let names = syntax::descendants(file.root())
        .filter(|own| own.kind() == "identifier" && file.text(*own) == name);
    let with_path =
        |own: Node<'f>| own.parent().filter(|it| it.kind() == "scoped_identifier").unwrap_or(own);
    names.filter(|own| is_code(own) && !is_named(own)).map(with_path).collect()
}

/// Makes a statement the first of a block.
pub fn prepend(file: &File, block: Node<'_>, statement: &str) -> Option<Edit> {
    Some(file.before(*syntax::children(block).first()?, statement))
}

/// The same file, with a `use` of those of the `names` in `module` that it has none of.
pub fn importing(file: &File, module: &str, names: &[&str]) -> Option<File> {
    let items = syntax::children(file.root());
    let imports =
        Vec::from_iter(items.iter().copied().filter(|own| own.kind() == "use_declaration"));
    let is_imported = |name: &str| {
        let endings = [";", ",", "}"].map(|end| format!("{name}{end}"));
        imports.iter().any(|own| endings.iter().any(|ending| file.text(*own).contains(ending)))
    };
    let line = match Vec::from_iter(names.iter().copied().filter(|name| !is_imported(name)))[..] {
        [] => return Some(file.clone()),
        [name] => format!("use {module}::{name};"),
        ref several => format!("use {module}::{{{}}};", several.join(", ")),
    };
    let edit = match (imports.iter().find(|own| file.text(**own) > line.as_str()), imports.last()) {
        (Some(later), _) => Edit::insert(later.start_byte(), line + file.line_end()),
        (None, Some(last)) => file.after(*last, &line),
        (None, None) => {
            let first = items.iter().find(|own| own.kind() != "inner_attribute_item")?;
            file.before(*first, &(line + file.line_end()))
        }
    };
    file.edited(&[edit])
}

/// The same file, without a `use` of this name alone if nothing else has the name.
pub fn without_unused_import(file: &File, name: &str) -> Option<File> {
    let [only] = syntax::mentions(file, file.root(), &[name])[..] else {
        return Some(file.clone());
    };
    let import = only.parent()?.parent().filter(|own| own.kind() == "use_declaration");
    file.edited(&Vec::from_iter(import.map(|own| file.remove(own))))
}

/// The same file, without the `unsafe` of the blocks that name `name` and seem not to need it any more.
pub fn without_unsafe(file: &File, name: &str) -> Option<File> {
    let others = Vec::from_iter(mutable_statics(file).map(|own| field(file, own, "name")));
    let is_needless = |block: Node<'_>| {
        let is_raw = |own: Node<'_>| {
            let text = file.text(own);
            own.kind() == "unary_expression"
                && text.starts_with('*')
                && !text.to_uppercase().contains(name)
        };
        !syntax::mentions(file, block, &[name]).is_empty()
            && syntax::mentions(file, block, &others).is_empty()
            && !syntax::descendants(block).any(is_raw)
    };
    let mut edits = Vec::new();
    for node in syntax::descendants(file.root()) {
        // The arguments of a macro are only tokens.
        let keyword = node
            .prev_sibling()
            .filter(|own| node.kind() == "token_tree" && file.text(*own) == "unsafe");
        match keyword {
            Some(keyword) if is_needless(node) => {
                let is_edge = |own: Option<Node<'_>>| {
                    own.is_some_and(|it| [",", "(", ")"].contains(&file.text(it)))
                };
                let whole = file.text(node);
                let is_argument = is_edge(keyword.prev_sibling())
                    && is_edge(node.next_sibling())
                    && !whole.contains(';');
                let inside = if is_argument { whole[1..whole.len() - 1].trim() } else { whole };
                edits.push(Edit {
                    range: keyword.start_byte()..node.end_byte(),
                    text: inside.into(),
                });
            }
            None if node.kind() == "unsafe_block" && is_needless(node) => {
                edits.extend(unwrapped(file, node))
            }
            _ => {}
        }
    }
    file.edited(&edits)
}

/// The braces go too, unless something needs them.
fn unwrapped(file: &File, unsafe_block: Node<'_>) -> Option<Edit> {
    let block = syntax::children(unsafe_block).pop()?;
    let statement = unsafe_block.parent().filter(|own| own.kind() == "expression_statement");
    let outer = statement.unwrap_or(unsafe_block);
    let ends_block = outer
        .parent()
        .is_some_and(|own| own.kind() == "block" && syntax::children(own).last() == Some(&outer));
    let is_ended = statement.is_some() && file.bytes.get(unsafe_block.end_byte()) == Some(&b';');
    let is_alone = unsafe_block
        .parent()
        .is_some_and(|own| matches!(own.kind(), "let_declaration" | "arguments" | "block"));
    let inside = block.start_byte() + 1..block.end_byte() - 1;
    let parts = syntax::children(block);
    let text =
        file.reindented(inside, file.indent_of(*parts.first()?), file.indent_of(unsafe_block));
    let text = text.trim_ascii();
    Some(match parts[..] {
        [only] if is_ended && only.kind() != "let_declaration" => {
            Edit::replace(unsafe_block, text.strip_suffix(b";").unwrap_or(text))
        }
        [only]
            if outer == unsafe_block
                && (only.kind() == "call_expression"
                    || only.kind() == "unary_expression" && is_alone) =>
        {
            Edit::replace(unsafe_block, text)
        }
        [only] if only.kind() != "let_declaration" && statement.is_some() => {
            let has_end = text.ends_with(b";") || text.ends_with(b"}") || ends_block;
            Edit::replace(outer, [text, if has_end { b"" } else { b";" }].concat())
        }
        _ if ends_block && !is_ended => Edit::replace(outer, text),
        _ => Edit { range: unsafe_block.start_byte()..block.start_byte(), text: Vec::new() },
    })
}

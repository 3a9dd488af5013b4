//! Finds where a variable is declared, and where code that goes with it belongs.

use tree_sitter::Node;

use crate::Sources;
use crate::source::{File, syntax};

/// The declaration of a variable or a member.
#[derive(Clone, Copy)]
pub(super) struct Declared<'s> {
    pub file: &'s File,
    pub declaration: Node<'s>,
    /// The one of its declarators that has the name.
    pub declarator: Node<'s>,
    pub name: Node<'s>,
}

impl Declared<'_> {
    pub fn is_member(&self) -> bool {
        self.declaration.kind() == "field_declaration"
    }

    pub fn is_global(&self) -> bool {
        !self.is_member() && syntax::function_of(self.declaration).is_none()
    }
}

/// All variables and members of this name.
pub(super) fn declarations_of<'s>(sources: &'s Sources, wanted: &str) -> Vec<Declared<'s>> {
    let mut found = Vec::new();
    for file in sources.files() {
        let is_declaration =
            |own: &Node<'_>| matches!(own.kind(), "declaration" | "field_declaration");
        for declaration in syntax::descendants(file.root()).filter(is_declaration) {
            for declarator in syntax::declarators(declaration) {
                let is_variable = |name: &Node<'_>| {
                    name.parent().is_some_and(|own| own.kind() != "function_declarator")
                };
                let name = syntax::declared_name(declarator)
                    .filter(|own| file.text(*own) == wanted)
                    .filter(is_variable);
                found.extend(name.map(|name| Declared { file, declaration, declarator, name }));
            }
        }
    }
    found
}

/// The function, class or declaration around a node that stands directly in its file or namespace.
pub(super) fn item_of(node: Node<'_>) -> Node<'_> {
    let is_scope = |own: Node<'_>| {
        matches!(own.kind(), "translation_unit" | "declaration_list")
            || own.kind().starts_with("preproc_")
    };
    let outside = syntax::ancestors(node)
        .filter(|own| own.kind() == "function_definition")
        .last()
        .unwrap_or(node);
    syntax::ancestors(outside).find(|own| own.parent().is_none_or(is_scope)).unwrap_or(outside)
}

//! A candidate for a thread that a constructor starts before the other members are initialised.

use tree_sitter::Node;

use super::Candidate;
use super::declarations::{Declared, declarations_of};
use crate::Sources;
use crate::source::{Edit, File, syntax};
use crate::target::Target;

/// Members are initialised in the order of their declarations, so the thread's is made the last.
pub(super) fn thread_last(sources: &Sources, target: &Target<'_>) -> Vec<Candidate> {
    let declared = target.names().into_iter().flat_map(|name| declarations_of(sources, &name));
    let candidate = |Declared { file, declaration, .. }: Declared<'_>| {
        let members = syntax::children(declaration.parent()?).into_iter();
        let members = Vec::from_iter(members.filter(|own| own.kind() == "field_declaration"));
        let is_thread = |own: &&Node<'_>| {
            own.child_by_field_name("type").is_some_and(|ty| file.text(ty).ends_with("thread"))
        };
        let thread = *members.iter().take_while(|&&own| own != declaration).find(is_thread)?;
        let name = file.text(syntax::declared_name(syntax::declarators(thread).pop()?)?);
        let mut edits = vec![file.remove(thread), file.after(*members.last()?, file.text(thread))];
        let lists =
            syntax::descendants(file.root()).filter(|own| own.kind() == "field_initializer_list");
        edits.extend(lists.filter_map(|list| initialised_last(file, list, name)).flatten());
        let summary = format!("start `{name}` after the other members are initialised");
        Candidate::of_edits(summary, sources, file, &edits)
    };
    declared.filter(Declared::is_member).filter_map(candidate).collect()
}

/// Compilers warn of a list that is in another order than the members.
fn initialised_last(file: &File, list: Node<'_>, name: &str) -> Option<[Edit; 2]> {
    let all = syntax::children(list);
    let place =
        all.iter().position(|own| own.named_child(0).is_some_and(|it| file.text(it) == name))?;
    let (own, next) = (all[place], all.get(place + 1)?);
    let separator = &file.bytes[own.end_byte()..next.start_byte()];
    Some([
        Edit { range: own.start_byte()..next.start_byte(), text: Vec::new() },
        Edit::insert(list.end_byte(), [separator, &file.bytes[own.byte_range()]].concat()),
    ])
}

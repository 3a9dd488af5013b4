//! Tells the members of a union apart in a variable's name.
//!
//! Bitcode reaches every member of a union through the same address, so a name that is made from it
//! has the first that fits. Only the text of the source says which one the program meant.

use forebode_engine::Program;
use forebode_engine::program::{Member, Shape};

use super::Race;
use crate::Subject;

/// The race's variable as one of its lines spells it, if that goes through another member of a union.
pub(super) fn respell(subject: &Subject, race: &Race) -> Option<String> {
    let named = members(&race.variable).filter(|_| race.variable.contains(['.', '>']))?;
    let lines = race.accesses.iter().filter_map(|access| {
        let at = access.stack.first()?;
        subject.source(at.file.as_deref()?)?.lines().nth((at.line? as usize).checked_sub(1)?)
    });
    let is_in_chain = |own: char| own.is_alphanumeric() || "_.->".contains(own);
    let chains = lines.flat_map(|line| line.split(move |own| !is_in_chain(own)));
    let chains = Vec::from_iter(chains.map(|chain| chain.trim_matches(['-', '>'])));
    let is_rival = |chain: &&str| {
        let Some(spelled) = members(chain) else { return false };
        let parting = named.iter().zip(&spelled).position(|(a, b)| a != b);
        parting.is_some_and(|at| at > 0 && overlap(subject.program(), named[at], spelled[at]))
    };
    let rivals = chains.iter().copied().filter(is_rival);
    let longest = rivals.max_by_key(|chain| chain.len());
    longest.filter(|_| !chains.contains(&race.variable.as_str())).map(str::to_owned)
}

/// `["t", "u", "next"]` for `t->u.next`. `None` unless it is such a chain.
fn members(name: &str) -> Option<Vec<&str>> {
    let words = Vec::from_iter(name.split("->").flat_map(|part| part.split('.')));
    let is_word =
        |word: &&str| !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || c == '_');
    words.iter().all(is_word).then_some(words)
}

fn overlap(program: &Program, one: &str, other: &str) -> bool {
    let has_both = |members: &[Member]| {
        let offset = |name| members.iter().find(|own| own.name == name).map(|own| own.bit_offset);
        offset(one).is_some() && offset(one) == offset(other)
    };
    program.debug.types.iter().any(|ty| matches!(&ty.shape, Shape::Record(all) if has_both(all)))
}

//! Source names and stable ids.

use std::collections::BTreeSet;

use forebode_engine::Program;
use forebode_engine::memory::Origin;
use forebode_engine::memory::layout::PAGE_SIZE;
use forebode_engine::program::{Op, Site};
use sha2::{Digest, Sha256};

use crate::catalog::{RaceKey, Spot};
use crate::experiment::Side;
use crate::outcome::Failure;

/// The name of the memory that these accesses have in common.
pub(crate) fn variable(program: &Program, sides: &[&Side]) -> String {
    let mut narrowest_first = sides.to_vec();
    narrowest_first.sort_by_key(|side| {
        (side.argument.is_some(), side.access.size, !side.access.kind.writes())
    });
    let located = narrowest_first.iter().find_map(|side| Some((side, side.object?)));
    let Some((narrowest, object)) = located else { return "memory".to_owned() };
    // A library call touches whole buffers, however few bytes it needs this time.
    let size_of = |side: &Side| {
        if side.argument.is_some() { side.access.size.max(2) } else { side.access.size }
    };
    let (offset, size) = (narrowest.access.address - object.base, size_of(narrowest));
    let expression = narrowest_first.iter().find_map(|side| {
        let size =
            if program.library_call(side.access.actor.site).is_some_and(|name| name == "free") {
                object.size
            } else {
                size_of(side)
            };
        program.describe_access(side.access.actor.site, side.argument.unwrap_or(0), size)
    });
    let is_hidden_in_call = |side: &&Side| {
        side.argument.is_none() && matches!(program.op(side.access.actor.site), Op::Call(_))
    };
    match object.origin {
        Origin::Global(id) => {
            // The expression has the names of indices, but may go through any pointer.
            let exact = program.describe_global(id, offset, size);
            expression
                .filter(|text| without_indices(text) == without_indices(&exact))
                .unwrap_or(exact)
        }
        Origin::Stack(site) => (program.describe_local(site, offset, size).or(expression))
            .unwrap_or_else(|| object.describe(program)),
        // The library's own state is none of a call's arguments.
        Origin::Library if sides.iter().all(is_hidden_in_call) => object.describe(program),
        Origin::Descriptors => format!("descriptor {}", offset / PAGE_SIZE),
        _ => expression.unwrap_or_else(|| object.describe(program)),
    }
}

fn without_indices(name: &str) -> String {
    name.split('[').filter_map(|part| part.rsplit(']').next()).collect()
}

/// Names a place without its line: by its function, and by which of that function's like
/// instructions it is.
fn stable_name(program: &Program, site: Site) -> String {
    let own = Spot::of(program, site);
    let function_of = |site: Site| {
        let location = program.location(site);
        location.map(|location| program.debug.scopes[location.scope.index()].function.as_str())
    };
    let shape = |site| {
        let call = program.library_call(site);
        (call.is_none().then(|| std::mem::discriminant(program.op(site))), call)
    };
    let (function, own_shape) = (function_of(site), shape(site));
    let alike = program
        .function_at(site)
        .code
        .clone()
        .map(Site)
        .filter(|&other| function_of(other) == function && shape(other) == own_shape);
    let earlier: BTreeSet<Spot> =
        alike.map(|other| Spot::of(program, other)).filter(|&spot| spot < own).collect();
    let frame = program.source_frame(site);
    let file = frame.file.as_deref().and_then(|file| file.rsplit('/').next()).unwrap_or_default();
    format!("{file}:{}:{}:{}", frame.function, own_shape.1.unwrap_or_default(), earlier.len())
}

pub(crate) fn id_of(text: &str) -> String {
    hex::encode(&Sha256::digest(text)[..4])
}

/// Survives another seed, another folder, and edits that only move lines.
pub(crate) fn race_id(program: &Program, key: &RaceKey, sides: &[Side; 2]) -> String {
    let mut names = sides.each_ref().map(|side| {
        format!("{}:{:?}", stable_name(program, side.access.actor.site), side.access.kind)
    });
    names.sort();
    let object = match key.origin {
        Origin::Global(id) => program.globals[id.index()].name.clone(),
        Origin::Stack(site) | Origin::Heap(site) | Origin::Mapping(site) => {
            stable_name(program, site)
        }
        Origin::Library | Origin::Descriptors => String::new(),
    };
    id_of(&format!("{} {} {object}", names[0], names[1]))
}

pub(crate) fn failure_id(program: &Program, failure: Failure) -> String {
    id_of(&format!(
        "{} {}",
        failure.kind,
        failure.site.map(|site| stable_name(program, site)).unwrap_or_default()
    ))
}

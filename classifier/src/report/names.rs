//! Source names and stable ids.

use std::collections::BTreeSet;

use forebode_engine::Program;
use forebode_engine::memory::Origin;
use forebode_engine::program::Site;
use sha2::{Digest, Sha256};

use crate::catalog::{RaceKey, Spot};
pub(crate) use crate::evidence::variable;
use crate::experiment::Side;
use crate::outcome::Failure;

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

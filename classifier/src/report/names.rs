//! Source names and stable ids.

use std::collections::{BTreeMap, BTreeSet};

use forebode_engine::Program;
use forebode_engine::memory::Origin;
use forebode_engine::program::Site;
use forebode_search::{Failure, RaceKey, Spot};
use sha2::{Digest, Sha256};

pub(crate) use crate::evidence::variable;
use crate::experiment::Side;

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

/// Makes the ids of many races, which mostly share their sites. Naming a site takes a pass over its
/// function.
pub(crate) struct Names<'a> {
    program: &'a Program,
    known: BTreeMap<Site, String>,
}

impl<'a> Names<'a> {
    pub fn new(program: &'a Program) -> Names<'a> {
        Names { program, known: BTreeMap::new() }
    }

    /// Survives another seed, another folder, and edits that only move lines.
    pub fn race_id(&mut self, key: &RaceKey, sides: &[Side; 2]) -> String {
        let mut names = sides
            .each_ref()
            .map(|side| format!("{}:{:?}", self.of(side.access.actor.site), side.access.kind));
        names.sort();
        let object = match key.origin {
            Origin::Global(id) => &self.program.globals[id.index()].name,
            Origin::Stack(site) | Origin::Heap(site) | Origin::Mapping(site) => self.of(site),
            Origin::Library | Origin::Descriptors => "",
        };
        id_of(&format!("{} {} {object}", names[0], names[1]))
    }

    fn of(&mut self, site: Site) -> &str {
        self.known.entry(site).or_insert_with(|| stable_name(self.program, site))
    }
}

pub(crate) fn race_id(program: &Program, key: &RaceKey, sides: &[Side; 2]) -> String {
    Names::new(program).race_id(key, sides)
}

pub(crate) fn failure_id(program: &Program, failure: Failure) -> String {
    id_of(&format!(
        "{} {}",
        failure.kind,
        failure.site.map(|site| stable_name(program, site)).unwrap_or_default()
    ))
}

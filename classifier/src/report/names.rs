//! Source names and stable ids.

use std::collections::{BTreeMap, BTreeSet};

use forebode_engine::memory::Origin;
use forebode_engine::program::{AtomicKind, Op, Site};
use forebode_engine::{Access, AccessKind, Program, ViolationKind};
use forebode_posix_model::World;
use forebode_search::{Failure, RaceKey, Spot};
use sha2::{Digest, Sha256};

pub(crate) use crate::evidence::variable;
use crate::experiment::Side;

/// Names a place without its line: by its function, and by which of that function's like
/// instructions it is.
fn stable_name(program: &Program, site: Site) -> String {
    let shape = |site| {
        let call = program.library_call(site);
        (call.is_none().then(|| std::mem::discriminant(program.op(site))), call)
    };
    let own = shape(site);
    name_among(program, site, own.1.as_deref().unwrap_or_default(), |other| shape(other) == own)
}

/// The name that an atomic access had while it was a plain one, which `writes` or reads.
fn name_as_plain(program: &Program, site: Site, writes: bool) -> String {
    name_among(program, site, "", |other| match (program.op(other), program.library_call(other)) {
        (_, Some(call)) if !call.contains("atomic") => false,
        (_, Some(call)) if call.ends_with("store") || call.ends_with("operator=") => writes,
        (_, Some(call)) => !writes || !(call.ends_with("load") || call.contains("operator ")),
        (Op::Load { .. }, _) => !writes,
        (Op::Store { .. }, _) => writes,
        (Op::Atomic(atomic), _) => match atomic.kind {
            AtomicKind::Load => !writes,
            AtomicKind::Store => writes,
            _ => true,
        },
        _ => false,
    })
}

fn name_among(
    program: &Program,
    site: Site,
    call: &str,
    is_alike: impl Fn(Site) -> bool,
) -> String {
    let function_of = |site: Site| {
        let location = program.location(site);
        location.map(|location| program.debug.scopes[location.scope.index()].function.as_str())
    };
    let (function, own) = (function_of(site), Spot::of(program, site));
    let alike = program
        .function_at(site)
        .code
        .clone()
        .map(Site)
        .filter(|&other| function_of(other) == function && is_alike(other));
    let earlier: BTreeSet<Spot> =
        alike.map(|other| Spot::of(program, other)).filter(|&spot| spot < own).collect();
    let frame = program.source_frame(site);
    let file = frame.file.as_deref().and_then(|file| file.rsplit('/').next()).unwrap_or_default();
    format!("{file}:{}:{call}:{}", frame.function, earlier.len())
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
        let names = sides
            .each_ref()
            .map(|side| format!("{}:{:?}", self.of(side.access.actor.site), side.access.kind));
        self.id_of_pair(names, key.origin)
    }

    /// The id that a race had before a fix. Each access comes with the kind that it had. If the fix
    /// `has_made_atomics`, those count as the plain accesses that they were.
    pub fn id_before_fix(
        &mut self,
        origin: Origin,
        accesses: [(Access, AccessKind); 2],
        has_made_atomics: bool,
    ) -> String {
        let program = self.program;
        let names = accesses.map(|(now, kind)| {
            let site = now.actor.site;
            let was_plain =
                !kind.is_atomic() && (now.kind.is_atomic() || program.library_call(site).is_none());
            match has_made_atomics && was_plain {
                true => format!("{}:{kind:?}", name_as_plain(program, site, kind.writes())),
                false => format!("{}:{kind:?}", self.of(site)),
            }
        });
        self.id_of_pair(names, origin)
    }

    fn id_of_pair(&mut self, mut names: [String; 2], origin: Origin) -> String {
        names.sort();
        let object = match origin {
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

/// `given` is the input that the user gave.
pub(crate) fn failure_id(program: &Program, failure: Failure, given: &World) -> String {
    let place = match failure.site {
        Some(site) => stable_name(program, site),
        // A test that fails by what `main` returns is at no line, so its command tells it from others.
        None if failure.kind == ViolationKind::AssertionFailure => {
            let names =
                given.arguments.iter().filter_map(|own| own.rsplit(|&byte| byte == b'/').next());
            Vec::from_iter(names.map(String::from_utf8_lossy)).join(" ")
        }
        None => String::new(),
    };
    id_of(&format!("{} {place}", failure.kind))
}

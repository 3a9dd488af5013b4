//! A claim in a program that may have been mended since its log was written.
//!
//! A fix moves the very lines that the log names, so a logged line may now hold a lock, or an access
//! to something else. To call an entry resolved, we therefore trust only its functions and its memory.

use std::collections::BTreeSet;

use forebode_engine::memory::{self, Origin};
use forebode_engine::program::{Op, Site};
use forebode_engine::{Access, Program};
use forebode_evidence::report::Fit;

use super::atlas::Atlas;
use super::claim::{Claim, Object};
use super::names::identifier;
use super::target::Target;
use crate::logs::{self, Memory};

/// Where a logged access is looked for after an edit, from narrow to wide.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// In its function, on the logged member of a global or of a heap block.
    Member,
    /// In its function, on any part of the logged object. A new member moves the others.
    Object,
    /// Anywhere, on the logged object. A fix may have given the access a function of its own.
    Program,
}

impl Scope {
    /// In the order in which they are tried.
    pub const ALL: [Scope; 3] = [Scope::Member, Scope::Object, Scope::Program];
}

impl<'a> Claim<'a> {
    /// The same claim with no trust in its lines. `None` if the log says too little for this scope.
    pub fn after_edit(&self, program: &Program, scope: Scope) -> Option<Claim<'a>> {
        let (atlas, warning) = (Atlas::new(program), self.warnings[0]);
        let object = match &warning.memory {
            Memory::Heap(stack) => {
                let allocation = logs::Side { stack: stack.clone(), ..logs::Side::default() };
                let mut sites = Target::new(&atlas, &allocation, true).sites;
                sites.retain(|&site| program.library_call(site).is_some());
                Object::Heap((!sites.is_empty()).then_some(sites))
            }
            _ => self.object.clone(),
        };
        let mut targets = warning.sides.each_ref().map(|side| Target::new(&atlas, side, true));
        let is_possible = match scope {
            Scope::Member => warning.offset.is_some() || warning.place_in_block.is_some(),
            Scope::Object => true,
            Scope::Program => matches!(object, Object::Global(_) | Object::Heap(Some(_))),
        };
        if scope == Scope::Program {
            targets.iter_mut().for_each(|target| target.spread(&atlas));
        }
        let claim = Claim {
            warnings: self.warnings.clone(),
            targets,
            object,
            is_stale: Some(true),
            is_on_member: scope == Scope::Member,
        };
        let is_whole = !warning.is_from_other_build
            && (claim.fit() != Fit::OneSide || claim.open_side().is_some());
        (is_possible && is_whole && claim.has_place()).then_some(claim)
    }

    /// Whether the access is to the memory that the claim is about.
    pub fn is_on(&self, program: &Program, access: &Access, object: memory::Object) -> bool {
        // In a block of another size, the logged offset may be that of another member.
        let is_at = |(offset, size): (u64, u64)| {
            size == object.size
                && (access.address..access.end()).contains(&(object.base + offset.min(size)))
        };
        let is_on_member = || {
            self.touches_member(program, access, object)
                && self.warnings.iter().any(|warning| warning.place_in_block.is_none_or(is_at))
        };
        self.is_about(object.origin) && (!self.is_on_member || is_on_member())
    }

    /// How far two accesses are from the logged ones, and those accesses in the order of the log.
    pub fn distance(&self, program: &Program, [a, b]: [Access; 2]) -> (Distance, [Access; 2]) {
        let measure = |accesses: [Access; 2]| {
            let mut distance = Distance::default();
            for (target, access) in self.targets.iter().zip(accesses) {
                let own = program.source_frame(access.actor.site);
                let Some(logged) = target.frame() else { continue };
                let is_in_function = logged.function.as_deref().is_none_or(|function| {
                    super::identifier(function) == super::identifier(&own.function)
                });
                distance.strangers += u8::from(!is_in_function || !target.allows(access.kind));
                distance.lines += logged.line.zip(own.line).map_or(0, |(a, b)| a.abs_diff(b));
            }
            (distance, accesses)
        };
        std::cmp::min_by_key(measure([a, b]), measure([b, a]), |own| own.0)
    }

    /// Whether the source is known to have changed, given that these are now the logged accesses.
    pub fn shows_edit(&self, program: &Program, accesses: [Access; 2]) -> bool {
        let (distance, accesses) = self.distance(program, accesses);
        let has_become_atomic = |(target, access): (&Target, Access)| {
            self.tool() == logs::Tool::ThreadSanitizer
                && access.kind.is_atomic()
                && !target.logged.is_atomic
        };
        self.is_stale == Some(true)
            || distance != Distance::default()
            || self.targets.iter().zip(accesses).any(has_become_atomic)
    }

    /// Code that the log may mean and that no run has reached, given that `accesses` were made.
    pub fn untried(
        &self,
        program: &Program,
        accesses: [Access; 2],
        is_reached: impl Fn(Site) -> bool,
    ) -> Option<String> {
        let atlas = Atlas::new(program);
        let name = |site| program.describe_access(site, 0, 1).map(|name| last_word(&name));
        let names = accesses.map(|access| name(access.actor.site));
        let (distance, is_edited) =
            (self.distance(program, accesses).0, self.shows_edit(program, accesses));
        for target in &self.targets {
            for frame in target.own_stack().iter().filter(|own| atlas.own_function(own).is_some()) {
                let sites = atlas.around(frame);
                if !sites.is_empty() && !sites.iter().any(|&site| is_reached(site)) {
                    return Some(format!("no run entered `{}`", atlas.own_function(frame)?));
                }
            }
            let may_be_meant = |&site: &Site| {
                let is_on_line = target.fit == Fit::Line && target.sites.contains(&site);
                let is_call = matches!(program.op(site), Op::Call(_));
                let own = name(site);
                let is_namesake = own.is_some() && names.contains(&own);
                match is_call {
                    true => is_namesake && (is_edited || is_on_line),
                    false => is_on_line || is_edited && (is_namesake || distance.strangers > 0),
                }
            };
            let rivals: BTreeSet<Site> = Target::new(&atlas, &target.logged, true).sites;
            // Unwinding runs destructors, and copies of statements, that no ordinary run gets to.
            let is_cleanup = |site: Site| {
                let is_destructor =
                    |name: String| name.contains("drop_in_place") || name.contains("::~");
                let is_copy = |&own: &Site| {
                    is_reached(own) && program.source_frame(own) == program.source_frame(site)
                };
                (program.library_call(site).is_some_and(is_destructor)
                    || rivals.iter().any(is_copy))
                    && needs_unwinding(program, site)
            };
            let mut unreached =
                rivals.iter().copied().filter(may_be_meant).filter(|&site| !is_reached(site));
            if let Some(site) = unreached.find(|&site| !is_cleanup(site)) {
                return Some(format!("no run made the access at {}", program.source_frame(site)));
            }
        }
        None
    }

    /// Whether the access is on the logged member of a global, in any element of an array.
    pub(super) fn touches_member(
        &self,
        program: &Program,
        access: &Access,
        memory::Object { base, origin, .. }: memory::Object,
    ) -> bool {
        let Origin::Global(id) = origin else { return true };
        let own = access.address - base..access.end() - base;
        let member =
            |offset| super::names::without_brackets(&program.describe_global(id, offset, 1));
        let fits = |logged| own.contains(&logged) || member(logged) == member(own.start);
        // The variables of a file that has no bitcode are the members of one global.
        let is_logged_variable = |memory: &Memory| match (memory, member(own.start).split_once('.'))
        {
            (Memory::Global(logged), Some((_, name))) => identifier(logged) == identifier(name),
            _ => false,
        };
        self.warnings
            .iter()
            .any(|own| own.offset.is_none_or(fits) || is_logged_variable(&own.memory))
    }
}

/// Smaller is closer to what the log says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Distance {
    /// How many of the accesses are in another function, or of another kind.
    strangers: u8,
    lines: u32,
}

/// Whether only an exception or a panic leads there.
fn needs_unwinding(program: &Program, wanted: Site) -> bool {
    let code = &program.function_at(wanted).code;
    let (mut seen, mut open) = (BTreeSet::new(), vec![Site(code.start)]);
    while let Some(site) = open.pop() {
        if code.contains(&site.0) && seen.insert(site) {
            let next = Site(site.0 + 1);
            let jump = Some(program.op(site)).filter(|op| !matches!(op, Op::Call(_)));
            open.extend(jump.and_then(|op| op.targets(next)).unwrap_or_else(|| vec![next]));
        }
    }
    !seen.contains(&wanted)
}

/// `head` for `queue->head[i]`. Two expressions that end alike may name the same memory.
fn last_word(name: &str) -> String {
    let plain = super::names::without_brackets(name);
    let mut words = plain.split(|own: char| !own.is_alphanumeric() && own != '_');
    words.rfind(|word| !word.is_empty()).unwrap_or_default().to_owned()
}

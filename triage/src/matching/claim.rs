//! The distinct races of a log, in this program's terms.

use std::collections::{BTreeMap, BTreeSet};

use forebode_engine::memory::Origin;
use forebode_engine::program::{GlobalId, Site};
use forebode_engine::{Access, Program};
use forebode_evidence::Side;
use forebode_evidence::report::Fit;

use super::atlas::Atlas;
use super::names::{family, file_name, identifier};
use super::target::Target;
use crate::logs::{self, Frame, Log, Memory, Tool, Warning};

/// The entries of a log that say the same.
pub struct Claim<'a> {
    /// There is at least one.
    pub warnings: Vec<&'a Warning>,
    /// Where each of the two accesses can be.
    pub targets: [Target; 2],
    pub(super) object: Object,
    /// Whether the source has been edited since the log was written, if that shows.
    pub(super) is_stale: Option<bool>,
    /// Whether accesses to other members of its object are left out.
    pub(super) is_on_member: bool,
}

/// What the log says of the memory.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Object {
    Any,
    Global(BTreeSet<GlobalId>),
    /// Allocated at one of these sites, if they are known.
    Heap(Option<BTreeSet<Site>>),
    Stack,
    Descriptor,
}

/// The distinct races of the log, in its order.
pub fn claims<'a>(program: &Program, log: &'a Log) -> Vec<Claim<'a>> {
    let atlas = Atlas::new(program);
    let (mut claims, mut indices) = (Vec::<Claim>::new(), BTreeMap::new());
    for warning in &log.warnings {
        let moved = warning.spawns.iter().filter_map(|stack| has_moved(&atlas, stack)).max();
        let is_stale = moved == Some(true);
        let mut targets = warning.sides.each_ref().map(|side| Target::new(&atlas, side, is_stale));
        if warning.is_from_other_build && (is_stale || targets.iter().any(|t| t.fit != Fit::Line)) {
            // Its functions are no better than its lines.
            targets.iter_mut().for_each(|target| target.sites.clear());
        }
        let object = Object::new(&atlas, &warning.memory, is_stale);
        let mut places = targets.each_ref().map(place);
        places.sort();
        // Without lines, only the offset tells the members of an object apart.
        let offset = warning.offset.or(warning.place_in_block.map(|place| place.0));
        let member = offset.filter(|_| targets.iter().any(|target| target.fit != Fit::Line));
        let key = (places, object.clone(), member, warning.tool);
        let index = *indices.entry(key).or_insert(claims.len());
        match claims.get_mut(index) {
            Some(claim) => claim.warnings.push(warning),
            None => claims.push(Claim {
                warnings: vec![warning],
                targets,
                object,
                is_stale: moved,
                is_on_member: false,
            }),
        }
    }
    claims
}

/// What duplicates have in common. Callers are left out, as they are from our own races.
fn place(target: &Target) -> impl Ord + use<> {
    let frame = target.own_stack().first().cloned().unwrap_or_default();
    let address = frame.code.as_ref().filter(|_| frame.line.is_none()).map(|code| code.address);
    let file = frame.file.as_deref().map(|file| file_name(file).to_owned());
    (target.sites.clone(), target.logged.writes, frame.function, file, frame.line, address)
}

/// Whether the call that started a thread is on another line now, if the stack shows that call.
fn has_moved(atlas: &Atlas<'_>, stack: &[Frame]) -> Option<bool> {
    let is_spawn = |name: &str| family(name) == "pthread_create";
    let (program, own) = (atlas.program, atlas.own_frame(stack)?);
    stack[..own]
        .iter()
        .filter_map(|frame| frame.function.as_deref())
        .find(|name| is_spawn(name))?;
    let spawns = atlas.around(&stack[own]).into_iter();
    let spawns = spawns.filter(|&site| program.library_call(site).is_some_and(|n| is_spawn(&n)));
    let logged = stack[own].line?;
    spawns.filter_map(|site| program.source_frame(site).line).map(|line| line != logged).min()
}

impl Object {
    fn new(atlas: &Atlas<'_>, memory: &Memory, is_stale: bool) -> Object {
        let program = atlas.program;
        match memory {
            Memory::Unknown => Object::Any,
            Memory::Global(name) => {
                let name = identifier(name);
                let namesakes = (0..).zip(&program.globals).filter(|(_, global)| {
                    global.name.contains(&name) && identifier(&global.name) == name
                });
                let ids: BTreeSet<_> = namesakes.map(|(id, _)| GlobalId(id)).collect();
                if ids.is_empty() { Object::Any } else { Object::Global(ids) }
            }
            Memory::Heap(stack) => {
                let allocation = logs::Side { stack: stack.clone(), ..logs::Side::default() };
                let Target { fit, sites, .. } = Target::new(atlas, &allocation, is_stale);
                // A tail call hides the frame that really allocates.
                let is_call = sites.iter().any(|&site| program.library_call(site).is_some());
                Object::Heap((fit == Fit::Line && is_call).then_some(sites))
            }
            Memory::Stack => Object::Stack,
            Memory::Descriptor => Object::Descriptor,
        }
    }
}

impl Claim<'_> {
    /// What wrote its entries.
    pub fn tool(&self) -> Tool {
        self.warnings[0].tool
    }

    /// Whether the tool saw the memory freed first, which needs no race.
    pub fn is_use_after_free(&self) -> bool {
        self.warnings.iter().any(|warning| warning.is_use_after_free)
    }

    /// How loosely the vaguer of its two accesses is placed.
    pub fn fit(&self) -> Fit {
        self.targets[0].fit.max(self.targets[1].fit)
    }

    /// Whether it names places in the program that runs can be steered at.
    pub fn has_place(&self) -> bool {
        self.targets.iter().any(|target| !target.sites.is_empty())
            && self.targets.iter().all(|t| !t.sites.is_empty() || t.fit == Fit::OneSide)
    }

    /// The sites of the functions in their stacks, whose branches may lead to them.
    pub fn way_there(claims: &[&Claim<'_>], program: &Program) -> BTreeSet<Site> {
        let atlas = Atlas::new(program);
        let targets = claims.iter().flat_map(|claim| &claim.targets);
        targets.flat_map(Target::own_stack).flat_map(|frame| atlas.around(frame)).collect()
    }

    /// Whether the access may be the one that the log gives as `side`.
    pub fn is_side(&self, side: usize, access: &Access) -> bool {
        let target = &self.targets[side];
        target.sites.contains(&access.actor.site) && target.allows(access.kind)
    }

    /// The side that the tool never gives, as DRD does not. Any access to the memory may be that one.
    pub fn open_side(&self) -> Option<usize> {
        let is_whole = self.warnings.iter().any(|warning| !warning.is_cut_off);
        let is_open = matches!(self.tool(), Tool::Drd | Tool::Helgrind) && is_whole;
        self.targets.iter().position(|target| is_open && target.logged.stack.is_empty())
    }

    /// Whether the logged memory may have come from there.
    pub fn is_about(&self, origin: Origin) -> bool {
        match (&self.object, origin) {
            (Object::Any, _) | (Object::Descriptor, Origin::Descriptors) => true,
            (Object::Global(ids), Origin::Global(id)) => ids.contains(&id),
            (Object::Heap(Some(sites)), Origin::Heap(site)) => sites.contains(&site),
            (Object::Heap(None), Origin::Heap(_)) => true,
            (Object::Heap(_) | Object::Stack, Origin::Library | Origin::Mapping(_)) => true,
            (Object::Stack, Origin::Stack(_)) => true,
            _ => false,
        }
    }

    /// The keys of the races that fit it best. Where the log leaves a choice, there are several.
    pub fn best_fits<'r, K: Copy>(
        &self,
        program: &Program,
        races: impl Iterator<Item = (K, Origin, &'r [Side; 2])>,
    ) -> Vec<K> {
        let is_placed = |target: &Target| target.frame().is_some();
        let is_garbled = self.warnings[0].is_from_other_build && !self.has_place();
        if !self.targets.iter().any(is_placed) || is_garbled {
            return Vec::new();
        }
        let races = races.filter(|&(_, origin, _)| self.is_about(origin));
        let ranked = races.filter_map(|(key, _, [a, b])| {
            [a, b].iter().any(|side| self.may_be_member(program, side)).then_some(())?;
            let ranks = [[a, b], [b, a]].map(|sides| self.rank(program, sides));
            Some((ranks.into_iter().flatten().min()?, key))
        });
        let ranked: Vec<_> = ranked.collect();
        let best = ranked.iter().map(|(rank, _)| rank).min();
        ranked.iter().filter(|(rank, _)| Some(rank) == best).map(|&(_, key)| key).collect()
    }

    fn may_be_member(&self, program: &Program, side: &Side) -> bool {
        side.argument.is_some()
            || side.object.is_none_or(|object| self.touches_member(program, &side.access, object))
    }

    /// Whether a race that fits is on other lines, which no edit of the source accounts for. The
    /// logged ones may then be code that this build leaves out.
    pub fn is_elsewhere(&self, program: &Program, [a, b]: &[Side; 2]) -> bool {
        let is_explained = |sides: [&Side; 2]| {
            let shifts = [0, 1].map(|index| self.targets[index].shift(program, sides[index]));
            match (self.is_stale, shifts) {
                (Some(true), _) => true,
                (None, [Some(a), Some(b)]) => a == b,
                _ => shifts.into_iter().flatten().all(|shift| shift == 0),
            }
        };
        let mut orders = [[a, b], [b, a]].into_iter();
        !orders.any(|sides| self.rank(program, sides).is_some() && is_explained(sides))
    }

    /// Lower is better, and `None` if these are not the logged accesses.
    fn rank(&self, program: &Program, sides: [&Side; 2]) -> Option<(bool, [u8; 4])> {
        let pairs = [0, 1].map(|index| (&self.targets[index], sides[index]));
        pairs.iter().all(|(target, side)| target.admits(program, side)).then_some(())?;
        // An edit above them moves both lines alike.
        let [a, b] = pairs.map(|(target, side)| target.shift(program, side));
        let is_uneven = a.zip(b).is_some_and(|(a, b)| a != b);
        let [a, b] = pairs.map(|(target, side)| target.differences(program, side));
        Some((is_uneven, std::array::from_fn(|index| u8::from(a[index]) + u8::from(b[index]))))
    }
}

//! Where each local variable is, at each site of a function.
//!
//! Unoptimised code declares one address for a variable. Optimised code says where it is from one
//! record on, and there we claim a place only if every path to a site agrees on it.

use std::iter::successors;
use std::ops::Range;

use forebode_engine::program::Slot;
use forebode_engine::program::declarations::{Home, Hop};
use rustc_hash::FxHashMap;

use crate::llvm::{Block, Metadata, Module, RecordKind, Value};
use crate::lower::ownership::is_library_file;

const MAX_ALIASES: usize = 64;

/// A variable, and the call at which its function was inlined.
pub(super) type Instance = (Metadata, Option<Metadata>);
/// The bytes of an instance that some records are about, unless that is all of them.
type Piece = Option<Range<u64>>;
pub(super) type Homes = Vec<(Range<u32>, Home)>;

/// What a record says of a variable.
#[derive(Clone, PartialEq)]
enum Claim {
    /// It is where the hops lead from the object at this address.
    Address(Value, Vec<Hop>),
    Value(Value),
}

/// The records of one function's own variables, in the order of its code.
pub(in crate::lower) struct Records {
    /// An instance that was split has an entry for each of its pieces.
    instances: Vec<(Instance, Piece)>,
    /// For each instance, the address that it has throughout.
    declared: Vec<Option<Claim>>,
    blocks: Vec<Block>,
    changes: FxHashMap<Block, Vec<Change>>,
    /// The length of the code before each instruction, as far as it has been lowered.
    starts: FxHashMap<Value, u32>,
}

struct Change {
    before: Value,
    instance: usize,
    claim: Option<Claim>,
}

impl Records {
    pub fn of(module: Module, function: Value) -> Records {
        let (mut instances, mut declared) = (Vec::new(), Vec::new());
        let mut numbers: FxHashMap<(Instance, Piece), Option<usize>> = FxHashMap::default();
        let mut changes: FxHashMap<Block, Vec<Change>> = FxHashMap::default();
        for block in function.blocks() {
            let mut previous: Option<Value> = None;
            for before in block.instructions() {
                for record in module.variable_records_before(before) {
                    // The C API hides the address in an assignment, but an alloca's first one
                    // follows it. Their values are no use, since a callee may overwrite them.
                    let alloca = previous.take().filter(|made| made.is_assigned_alloca());
                    let (piece, hops) = parse(record.expression);
                    let key = ((record.variable, record.location.position().3), piece);
                    let number = numbers.entry(key).or_insert_with_key(|key| {
                        is_own(record.variable).then(|| {
                            instances.push(key.clone());
                            declared.push(None);
                            instances.len() - 1
                        })
                    });
                    let Some(instance) = *number else { continue };
                    let value = record.value;
                    let address = match record.kind {
                        RecordKind::Declare => value,
                        RecordKind::Assign => {
                            alloca.filter(|&one| fits(module, one, record.variable))
                        }
                        RecordKind::Value => None,
                    };
                    if let Some(address) = address {
                        declared[instance] = hops.map(|hops| Claim::Address(address, hops));
                        continue;
                    }
                    let value = value.filter(|_| record.kind == RecordKind::Value);
                    let claim = value.zip(hops).and_then(|(value, mut hops)| match hops.pop() {
                        None => Some(Claim::Value(value)),
                        Some(Hop::Follow) => Some(Claim::Address(value, hops)),
                        Some(Hop::Offset(_)) => None,
                    });
                    changes.entry(block).or_default().push(Change { before, instance, claim });
                }
                previous = Some(before);
            }
        }
        changes
            .values_mut()
            .for_each(|own| *own = with_overlaps_ended(std::mem::take(own), &instances));
        let blocks = function.blocks().collect();
        Records { instances, declared, blocks, changes, starts: FxHashMap::default() }
    }

    /// The values whose slots must outlast their last use.
    pub fn values(&self) -> impl Iterator<Item = Value> {
        let changes = self.blocks.iter().filter_map(|block| self.changes.get(block)).flatten();
        let claims = self.declared.iter().chain(changes.map(|change| &change.claim)).flatten();
        claims.map(|&(Claim::Address(value, _) | Claim::Value(value))| value)
    }

    pub fn note_start(&mut self, instruction: Value, offset: usize) {
        self.starts.insert(instruction, offset as u32);
    }

    /// `slot_of` gives a value's slot, and whether that holds the object that it points to.
    pub(super) fn homes(
        &self,
        code: Range<u32>,
        slot_of: impl Fn(Value) -> Option<(Slot, bool)>,
    ) -> impl Iterator<Item = (Instance, Homes)> {
        let home = |claim: &Claim| match *claim {
            Claim::Value(value) if value.is_constant() && value.is_zero() => {
                Some(Home::Constant(0))
            }
            Claim::Value(value) => match (slot_of(value), value.as_integer()) {
                (_, Some(constant)) => Some(Home::Constant(constant as u64)),
                (Some((slot, false)), _) => Some(Home::Slot(slot, Vec::new())),
                _ => None,
            },
            Claim::Address(value, ref hops) => {
                let (slot, is_promoted) = slot_of(value)?;
                let first = (!is_promoted).then_some(Hop::Follow);
                Some(Home::Slot(slot, first.into_iter().chain(hops.iter().copied()).collect()))
            }
        };
        let mut homes = vec![Homes::new(); self.instances.len()];
        let mut add = |instance: usize, sites: Range<u32>, claim: Option<&Claim>| {
            let Some(home) = claim.filter(|_| !sites.is_empty()).and_then(home) else { return };
            match homes[instance].last_mut() {
                Some((last, same)) if last.end == sites.start && *same == home => {
                    last.end = sites.end;
                }
                _ => homes[instance].push((sites, home)),
            }
        };
        // Declared addresses come first, so that they are found first.
        for (instance, claim) in self.declared.iter().enumerate() {
            add(instance, code.clone(), claim.as_ref());
        }
        let site_of = |instruction: Value| Some(code.start + self.starts.get(&instruction)?);
        let start_of = |block: &Block| site_of(block.instructions().next()?);
        let mut entering = self.claims_on_entry();
        for (number, block) in self.blocks.iter().enumerate() {
            let (Some(mut claims), Some(start)) = (entering.remove(block), start_of(block)) else {
                continue;
            };
            let end = self.blocks.get(number + 1).and_then(start_of).unwrap_or(code.end);
            let mut since = vec![start; claims.len()];
            for Change { before, instance, claim } in self.changes_in(block) {
                let site = site_of(*before).unwrap_or(end);
                add(*instance, since[*instance]..site, claims[*instance]);
                (since[*instance], claims[*instance]) = (site, claim.as_ref());
            }
            for (instance, claim) in claims.into_iter().enumerate() {
                add(instance, since[instance]..end, claim);
            }
        }
        let mut merged = Vec::<(Instance, Homes)>::new();
        let mut places = FxHashMap::default();
        for ((instance, piece), own) in self.instances.iter().zip(homes) {
            let place = *places.entry(instance).or_insert(merged.len());
            merged.extend((place == merged.len()).then(|| (*instance, Homes::new())));
            merged[place].1.extend(own.into_iter().map(|(sites, home)| match piece {
                Some(bytes) => (sites, Home::Piece(bytes.clone(), Box::new(home))),
                None => (sites, home),
            }));
        }
        merged.into_iter()
    }

    fn changes_in(&self, block: &Block) -> &[Change] {
        self.changes.get(block).map_or(&[], Vec::as_slice)
    }

    /// For each block that can be reached, what holds of each instance on all ways into it.
    fn claims_on_entry(&self) -> FxHashMap<Block, Vec<Option<&Claim>>> {
        let mut entering = FxHashMap::default();
        let Some(&entry) = self.blocks.first().filter(|_| !self.changes.is_empty()) else {
            return entering;
        };
        entering.insert(entry, vec![None; self.instances.len()]);
        let mut pending = vec![entry];
        while let Some(block) = pending.pop() {
            let mut leaving = entering[&block].clone();
            for change in self.changes_in(&block) {
                leaving[change.instance] = change.claim.as_ref();
            }
            for successor in block.instructions().last().into_iter().flat_map(Value::successors) {
                let mut has_changed = !entering.contains_key(&successor);
                let claims = entering.entry(successor).or_insert_with(|| leaving.clone());
                for (claim, _) in claims.iter_mut().zip(&leaving).filter(|(a, b)| **a != **b) {
                    has_changed |= claim.take().is_some();
                }
                pending.extend(has_changed.then_some(successor));
            }
        }
        entering
    }
}

/// Not the library's, nor one that the compiler made up.
fn is_own(variable: Metadata) -> bool {
    let ((path, directory), name) = (variable.variable_file(), variable.variable_name());
    !name.is_empty() && !name.starts_with("__") && !is_library_file(&path, &directory)
}

fn fits(module: Module, alloca: Value, variable: Metadata) -> bool {
    let aliases = successors(variable.variable_type(), |ty| ty.base_type()).take(MAX_ALIASES);
    let bits = aliases.map(Metadata::bit_size).find(|&bits| bits > 0);
    bits == Some(8 * module.stride(alloca.allocated_type()))
}

/// What is said of some bytes of a variable ends what was known of any piece that overlaps them.
fn with_overlaps_ended(changes: Vec<Change>, instances: &[(Instance, Piece)]) -> Vec<Change> {
    let overlap = |a: &Piece, b: &Piece| {
        a.as_ref().zip(b.as_ref()).is_none_or(|(a, b)| a.start < b.end && b.start < a.end)
    };
    let mut all = Vec::new();
    for change in changes {
        let (whole, piece) = &instances[change.instance];
        let others =
            instances.iter().enumerate().filter(|(_, own)| own.0 == *whole && own.1 != *piece);
        let ended = others.filter(|(_, own)| overlap(&own.1, piece));
        all.extend(ended.map(|(instance, _)| Change { instance, claim: None, ..change }));
        all.push(change);
    }
    all
}

/// There are no hops if the expression does more than follow pointers and add offsets, or is about
/// part of a byte.
fn parse(expression: Metadata) -> (Piece, Option<Vec<Hop>>) {
    let words = expression.operations();
    let [path @ .., fragment, first, size] = &words[..] else { return (None, hops_of(&words)) };
    let bits = first.parse::<u64>().ok().zip(size.parse::<u64>().ok());
    match bits.filter(|_| fragment == "DW_OP_LLVM_fragment") {
        Some((first, size)) => (
            Some(first / 8..(first + size).div_ceil(8)),
            hops_of(path).filter(|_| first % 8 == 0 && size % 8 == 0),
        ),
        None => (None, hops_of(&words)),
    }
}

fn hops_of(words: &[String]) -> Option<Vec<Hop>> {
    let (mut words, mut hops) = (words.iter(), Vec::new());
    while let Some(operator) = words.next() {
        hops.push(match operator.as_str() {
            "DW_OP_deref" => Hop::Follow,
            "DW_OP_plus_uconst" => Hop::Offset(words.next()?.parse().ok()?),
            _ => return None,
        });
    }
    Some(hops)
}

//! Finds updates that are lost without a data race.
//!
//! `x = x + 1` on an atomic `x` is no race, and nor is a read and a write in two critical sections.
//! Yet both overwrite what another thread has written in between. That is the usual way in which a
//! fix silences a detector and keeps the bug.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use forebode_engine::memory::Memory;
use forebode_engine::program::{AtomicKind, Op, Site, Slot, SourceFrame};
use forebode_engine::{Access, Observer, Program, ThreadId};
use rustc_hash::FxHashMap;

use crate::Onlooker;

/// A write of a value that was computed from a read, after another thread had changed the variable.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LostUpdate {
    /// As the write spells it.
    pub variable: String,
    /// Where the value that went out of date was read.
    pub read_at: SourceFrame,
    /// Where the other thread's update is overwritten.
    pub written_at: SourceFrame,
}

impl std::fmt::Display for LostUpdate {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let LostUpdate { variable, read_at, written_at } = self;
        write!(
            out,
            "an update of `{variable}` can be lost, because another thread can write between the \
             read at {read_at} and the write at {written_at}"
        )
    }
}

/// Watches the accesses of some functions through one run.
#[derive(Clone)]
pub struct Updates<'a> {
    program: &'a Program,
    functions: &'a [Range<u32>],
    /// By address: each thread's last read, and whether another thread has written since.
    reads: FxHashMap<u64, BTreeMap<ThreadId, (Site, bool)>>,
    /// The reads that were out of date when their thread wrote, each with that write.
    overtaken: BTreeSet<(Site, Site, u64)>,
}

impl<'a> Updates<'a> {
    /// `functions` has the code of each function that is watched.
    pub fn new(program: &'a Program, functions: &'a [Range<u32>]) -> Updates<'a> {
        Updates { program, functions, reads: FxHashMap::default(), overtaken: BTreeSet::new() }
    }

    /// Whether the site is in one of its functions.
    pub fn watches(&self, site: Site) -> bool {
        self.functions.iter().any(|code| code.contains(&site.0))
    }

    /// Takes in an access that it [watches](Self::watches).
    pub fn note(&mut self, access: Access) {
        let (thread, site) = (access.actor.thread, access.actor.site);
        let reads = self.reads.entry(access.address).or_default();
        if !access.kind.writes() {
            reads.insert(thread, (site, false));
            return;
        }
        if let Some((read, true)) = reads.remove(&thread) {
            self.overtaken.insert((read, site, access.size));
        }
        reads.values_mut().for_each(|read| read.1 = true);
    }

    /// Those of the run so far.
    pub fn lost(&self) -> impl Iterator<Item = LostUpdate> {
        let program = self.program;
        let lost = self.overtaken.iter().filter(move |own| is_computed_from(program, own.1, own.0));
        lost.map(move |&(read, write, size)| LostUpdate {
            variable: program.describe_access(write, 0, size).unwrap_or_else(|| "memory".into()),
            read_at: program.source_frame(read),
            written_at: program.source_frame(write),
        })
    }
}

impl Observer for Updates<'_> {
    fn access(&mut self, access: Access, _: &Memory) {
        if self.watches(access.actor.site) {
            self.note(access);
        }
    }
}

impl Onlooker for Updates<'_> {}

/// Whether the value that `write` stores depends on the one that `read` loads, within one function.
pub fn is_computed_from(program: &Program, write: Site, read: Site) -> bool {
    let code = program.function_at(write).code.clone();
    let Some(stored) = stored_value(program, write).filter(|_| code.contains(&read.0)) else {
        return false;
    };
    let defined = |site| {
        let (first, words) = program.op(site).definition();
        first.span(words).map(Slot::index)
    };
    let mut derived: BTreeSet<usize> = defined(read).collect();
    loop {
        let known = derived.len();
        for site in code.clone().map(Site) {
            let mut is_derived = false;
            program.op(site).for_each_use(|slot| is_derived |= derived.contains(&slot.index()));
            derived.extend(defined(site).filter(|_| is_derived));
        }
        if derived.len() == known {
            return derived.contains(&stored.index());
        }
    }
}

/// `None` for a read-modify-write, which loses nothing.
fn stored_value(program: &Program, write: Site) -> Option<Slot> {
    match program.op(write) {
        Op::Store { src, .. } => Some(*src),
        Op::Atomic(atomic) => matches!(atomic.kind, AtomicKind::Store).then_some(atomic.operand),
        Op::Call(call) => {
            let name = program.library_call(write)?;
            let is_store = name.ends_with("::store") || name.ends_with("::operator=");
            call.arguments.get(1).copied().filter(|_| is_store && name.contains("atomic"))
        }
        _ => None,
    }
}

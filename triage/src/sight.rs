//! Which synchronisation each race detector sees.
//!
//! A report on accesses that are ordered is a false alarm only if its tool misses what orders them.
//! So every claim about a tool comes from `measured.tsv`, which `triage/measure` writes by running
//! the tools themselves. What has not been measured is said to be neither seen nor missed.

use std::sync::LazyLock;

use forebode_engine::program::{ExternalId, Site};
use forebode_engine::{Access, Actor, Program, SyncEvent, SyncKey, ThreadId};
use forebode_smcm::HappensBefore;
use rustc_hash::FxHashMap;

use crate::logs::Tool;

/// For each hand-off, what clang's and gcc's ThreadSanitizer, Helgrind and DRD make of it.
static MEASURED: LazyLock<FxHashMap<&str, [&str; 4]>> = LazyLock::new(|| {
    let rows = include_str!("../measured.tsv").lines().filter(|line| !line.starts_with('#'));
    let row = |line: &'static str| match line.split('\t').collect::<Vec<_>>()[..] {
        [name, clang, gcc, helgrind, drd] => (name, [clang, gcc, helgrind, drd]),
        _ => panic!("a row of measured.tsv has a name and four outcomes"),
    };
    rows.map(row).collect()
});

/// These order nothing outside forebode.
const OWN_ANNOTATIONS: [&str; 2] = ["__forebode_", "__VERIFIER_"];
/// These order nothing outside ThreadSanitizer.
const SANITIZER_ANNOTATIONS: [&str; 2] = ["__tsan_", "Annotate"];

/// What a tool makes of one synchronising step, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sight {
    /// Every version that was measured sees it.
    Seen,
    /// Nothing is known.
    Unmeasured,
    /// It orders later reads only, as a read lock does to Helgrind.
    MissedByWrites,
    /// Some version that was measured misses it.
    Missed,
}

/// A [`Sight`], and the measurement that it rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Notice {
    /// Whether the tool takes the step to order anything.
    pub sight: Sight,
    /// The function of the C library that was measured. The program may call it through others.
    pub function: Option<&'static str>,
}

impl From<Sight> for Notice {
    fn from(sight: Sight) -> Notice {
        Notice { sight, function: None }
    }
}

impl Sight {
    /// Whether the tool can report `access` as racing with what this step orders it after.
    pub fn is_missed_by(self, access: &Access) -> bool {
        self == Sight::Missed || self == Sight::MissedByWrites && access.kind.writes()
    }
}

/// The row's own name, and what the tool makes of it.
fn measured(tool: Tool, name: &str) -> Option<(&'static str, Sight)> {
    let (name, outcomes) = MEASURED.get_key_value(name)?;
    let versions = match tool {
        Tool::ThreadSanitizer => &outcomes[..2],
        Tool::Helgrind => &outcomes[2..3],
        Tool::Drd => &outcomes[3..],
        _ => return None,
    };
    let has = |outcome| versions.contains(&outcome);
    let sight =
        if has("misses") { Some(Sight::Missed) } else { has("sees").then_some(Sight::Seen) };
    Some((name, sight?))
}

fn misses(tool: Tool, function: &str, variation: &str) -> bool {
    measured(tool, &format!("{function}__{variation}")).is_some_and(|row| row.1 == Sight::Missed)
}

fn notice_of(tool: Tool, function: &str) -> Option<Notice> {
    let (function, sight) = measured(tool, function.trim_end_matches("64"))?;
    let of_writes = misses(tool, function, "then_write").then_some(Sight::MissedByWrites);
    Some(Notice {
        sight: of_writes.map_or(sight, |other| other.max(sight)),
        function: Some(function),
    })
}

/// Follows a run, and says what one tool would make of each synchronising step.
#[derive(Clone)]
pub struct Eye<'a> {
    program: &'a Program,
    tool: Tool,
    /// The function of the C library that each thread entered last.
    entered: FxHashMap<ThreadId, ExternalId>,
    /// The locks that were taken in a way that makes the tool miss their release, and by what.
    unseen_holds: FxHashMap<(ThreadId, u64), &'static str>,
    /// The function of the C library that made the last release to each object.
    givers: FxHashMap<SyncKey, ExternalId>,
    /// The library function that the program itself calls at each site, which is slow to spell.
    calls: FxHashMap<Site, String>,
}

impl<'a> Eye<'a> {
    /// For a run that has not started.
    pub fn new(program: &'a Program, tool: Tool) -> Eye<'a> {
        let (entered, unseen_holds, givers, calls) = Default::default();
        Eye { program, tool, entered, unseen_holds, givers, calls }
    }

    /// To be told whenever a thread enters or resumes a function of the C library.
    pub fn enter_library(&mut self, thread: ThreadId, function: ExternalId) {
        self.entered.insert(thread, function);
    }

    /// To be asked about every event, in order.
    pub fn notice(&mut self, actor: Actor, event: SyncEvent) -> Notice {
        match (self.tool, event) {
            // IFRit is our own, and ends a region at whatever may synchronise.
            (Tool::Ifrit, _) | (_, SyncEvent::Spawn(_)) => Sight::Seen.into(),
            (_, SyncEvent::Reset(key)) => {
                self.givers.remove(&key);
                Sight::Seen.into()
            }
            (Tool::Miri | Tool::Unnamed, _) => Sight::Unmeasured.into(),
            (_, SyncEvent::Fence(_)) => self.of_row("fence"),
            (_, SyncEvent::Join(_)) => self.of_call(actor),
            (_, SyncEvent::Acquire(key)) => self.of_acquire(actor, key),
            (_, SyncEvent::Release(key)) => self.of_release(actor, key),
            _ => self.of_atomic(actor.site),
        }
    }

    fn of_acquire(&mut self, actor: Actor, key: SyncKey) -> Notice {
        let notice = self.of_call(actor);
        let Some(function) = notice.function else { return notice };
        if misses(self.tool, function, "first") {
            self.unseen_holds.insert((actor.thread, key.0), function);
        }
        // Whether `epoll_wait` is seen depends on what it has waited for.
        let giver = self.givers.get(&key).map(|id| &self.program.externals[id.index()]);
        let pair =
            giver.and_then(|giver| measured(self.tool, &format!("{function}__after_{giver}")));
        pair.map_or(notice, |(_, sight)| Notice { sight, ..notice })
    }

    fn of_release(&mut self, actor: Actor, key: SyncKey) -> Notice {
        self.givers.extend(self.entered.get(&actor.thread).map(|&function| (key, function)));
        match self.unseen_holds.remove(&(actor.thread, key.0)) {
            None => self.of_call(actor),
            function => Notice { sight: Sight::Missed, function },
        }
    }

    fn of_row(&self, name: &str) -> Notice {
        measured(self.tool, name).map_or(Sight::Unmeasured, |row| row.1).into()
    }

    fn call_at(&mut self, site: Site) -> &str {
        self.calls
            .entry(site)
            .or_insert_with(|| self.program.library_call(site).unwrap_or_default())
    }

    /// `std::shared_timed_mutex::try_lock_for` is judged by the `pthread_` function below it.
    fn of_call(&mut self, actor: Actor) -> Notice {
        let (program, tool) = (self.program, self.tool);
        let entered = self.entered.get(&actor.thread).map(|id| &program.externals[id.index()]);
        let call = self.call_at(actor.site);
        let is_among = |starts: [&str; 2]| starts.iter().any(|start| call.starts_with(start));
        if is_among(SANITIZER_ANNOTATIONS) && tool == Tool::ThreadSanitizer {
            return Sight::Seen.into();
        }
        if is_among(SANITIZER_ANNOTATIONS) || is_among(OWN_ANNOTATIONS) {
            return Sight::Missed.into();
        }
        let notice = notice_of(tool, call).or_else(|| notice_of(tool, entered?));
        notice.unwrap_or(Sight::Unmeasured.into())
    }

    fn of_atomic(&mut self, site: Site) -> Notice {
        let (program, tool, plain) = (self.program, self.tool, self.of_row("atomic"));
        let call = self.call_at(site);
        // Our runtime makes these of atomics. Each family is measured under one of its names.
        let families = [("__atomic_", "__atomic_load"), ("__cxa_guard_", "__cxa_guard_acquire")];
        let call = families
            .iter()
            .find(|family| call.starts_with(family.0))
            .map_or(call, |family| family.1);
        if let Some(notice) = notice_of(tool, call) {
            return notice;
        }
        if plain.sight == Sight::Missed || program.function_at(site).is_unsanitized_at(site) {
            return Sight::Missed.into();
        }
        // Only the generic and inline parts of Rust's library are compiled with the sanitizer.
        let is_rust = || program.source_frame(site).file.is_some_and(|file| file.ends_with(".rs"));
        if !call.is_empty() && is_rust() {
            let row = call.rsplit("::").find_map(|part| measured(tool, &format!("rust_{part}")));
            return row.map_or(Sight::Unmeasured, |row| row.1).into();
        }
        plain
    }
}

/// Happens-before as one tool computes it. What has not been measured counts as seen.
#[derive(Clone)]
pub struct ApparentOrder<'a> {
    /// It has to be told which library function each thread enters.
    pub eye: Eye<'a>,
    for_reads: HappensBefore,
    for_writes: HappensBefore,
}

impl<'a> ApparentOrder<'a> {
    /// For a run that has not started.
    pub fn new(program: &'a Program, tool: Tool) -> ApparentOrder<'a> {
        let (for_reads, for_writes) = Default::default();
        ApparentOrder { eye: Eye::new(program, tool), for_reads, for_writes }
    }

    /// As [`HappensBefore::apply`].
    pub fn apply(&mut self, actor: Actor, event: SyncEvent) {
        let sight = self.eye.notice(actor, event).sight;
        if sight < Sight::Missed {
            self.for_reads.apply(actor, event);
        }
        if sight < Sight::MissedByWrites {
            self.for_writes.apply(actor, event);
        }
    }

    /// As [`HappensBefore::forget`].
    pub fn forget(&mut self, start: u64, end: u64) {
        self.for_reads.forget(start, end);
        self.for_writes.forget(start, end);
    }

    /// The order by which the tool judges this access.
    pub fn before(&self, access: &Access) -> &HappensBefore {
        if access.kind.writes() { &self.for_writes } else { &self.for_reads }
    }
}

//! Goes back to the accesses of a recorded race. Checkpoints are found by replay: it costs one run
//! at most, and keeps no states alive.

use forebode_detector::Instance;
use forebode_engine::trace::Replayer;
use forebode_engine::{Access, AccessKind, Environment, ThreadId, Watch};

use super::fork::next_accesses;
use super::{Order, Pair};
use crate::catalog::{Lead, RaceKey, may_be_on_pointer};
use crate::lab::{Lab, Record, Run};

const LATEST_SUSPECTS: usize = 4;
const LATEST_STALE_READS: usize = 16;

/// A replay of a lead, which its user stops where it wants.
pub(super) struct Rerun<'a> {
    pub run: Run,
    replayer: Replayer<'a>,
}

impl<'a> Rerun<'a> {
    pub fn new(lab: &Lab<'_>, lead: &'a Lead) -> Rerun<'a> {
        let mut run = lab.scenario.start.clone();
        Rerun { replayer: Replayer::new(&lead.decisions, &mut run), run }
    }

    /// Replays until the thread of `wanted` is about to make it, and returns the access in full.
    /// `before_move` sees each move on the way.
    pub fn advance_to(
        &mut self,
        lab: &mut Lab<'_>,
        wanted: Access,
        mut before_move: impl FnMut(&mut Lab<'_>, &Run, ThreadId),
    ) -> Option<Access> {
        loop {
            let thread = self.replayer.next_thread(&self.run).ok()??;
            if let Some(access) = is_about_to(lab, &self.run, thread, wanted) {
                return Some(access);
            }
            before_move(lab, &self.run, thread);
            lab.notes.work +=
                self.replayer.advance(&mut self.run, Watch::Sites(lab.watched)).ok()??.work;
        }
    }

    /// The present state, free to go on in another way.
    pub fn branch(&self) -> Run {
        branch(&self.run)
    }
}

fn branch(run: &Run) -> Run {
    let mut run = run.clone();
    run.leave_trace();
    run
}

/// The state just before a lead's earlier access and, if its thread holds locks there, the state
/// before it took them.
pub(super) fn checkpoints(lab: &mut Lab<'_>, lead: &Lead) -> Option<(Run, Option<Run>)> {
    let earlier = lead.instance.earlier;
    let holds_locks = |run: &Run| !run.environment.locks_held(earlier.actor.thread).is_empty();
    let (mut rerun, mut unlocked) = (Rerun::new(lab, lead), None);
    rerun.advance_to(lab, earlier, |_, run, thread| {
        if thread == earlier.actor.thread && !holds_locks(run) {
            unlocked = Some(branch(run));
        }
    })?;
    Some((rerun.branch(), unlocked.filter(|_| holds_locks(&rerun.run))))
}

/// The same lead, with the last access from the earlier site that comes before the later access.
/// The detector only remembers the first since a release.
pub(super) fn sharpen(lab: &mut Lab<'_>, lead: &Lead) -> Option<Lead> {
    let mut instance = lead.instance;
    Rerun::new(lab, lead).advance_to(lab, lead.instance.later, |lab, run, thread| {
        instance.earlier =
            is_about_to(lab, run, thread, lead.instance.earlier).unwrap_or(instance.earlier);
    })?;
    Some(Lead { instance, ..lead.clone() })
}

/// Instances of the races of a run that failed, the likeliest causes first: the failing thread's
/// last races, and then, for a failure that comes long after its cause, races on pointers.
pub(crate) fn suspects(lab: &mut Lab<'_>, record: &Record) -> Vec<(RaceKey, Lead)> {
    let mut run = lab.scenario.start.clone();
    lab.notes.work += Replayer::new(&record.decisions, &mut run).finish(&mut run).unwrap_or(0);
    let failing = record.decisions.schedule.last().map(|segment| segment.thread);
    let sightings = run.observer.take_sightings();
    // Each with how many later ones of its race there are.
    let samples =
        sightings.iter().flat_map(|(.., samples)| samples.iter().copied().rev().enumerate());
    let mut all: Vec<_> = samples.filter(|(_, instance)| lab.is_watched(instance)).collect();
    all.sort_by_key(|(age, instance)| {
        let own = [instance.later, instance.earlier]
            .into_iter()
            .find(|a| Some(a.actor.thread) == failing);
        (*age, std::cmp::Reverse(own.map(|access| access.actor.step)))
    });
    if let Some(rest) = all.get_mut(LATEST_SUSPECTS..) {
        rest.sort_by_key(|(_, instance)| !may_be_on_pointer(instance));
    }
    let lead = |instance: Instance| Lead { instance, decisions: record.decisions.clone() };
    all.into_iter()
        .map(|(_, instance)| (RaceKey::of(run.program(), instance.pair()), lead(instance)))
        .collect()
}

/// For two racing writes, in each order: the latest races between reads of the thread that writes
/// second and writes of the other. One of those made the second write stale.
pub(crate) fn reads_before(lab: &mut Lab<'_>, writes: &Pair) -> Vec<(RaceKey, Lead)> {
    let in_order = |order: Order| {
        let [first, second] = order.arrange(&writes.sides[0], &writes.sides[1]);
        let [writer, reader] = [first, second].map(|side| side.access.actor.thread);
        let is_wanted = |Instance { earlier, later, .. }: &Instance| {
            (earlier.kind, earlier.actor.thread) == (AccessKind::Read, reader)
                && later.actor.thread == writer
                && later.overlaps(&first.access)
        };
        let decisions = &writes.records[order as usize].decisions;
        let (mut run, mut instances) = (lab.scenario.start.clone(), Vec::new());
        let mut replayer = Replayer::new(decisions, &mut run);
        while (!run.has_thread(writer) || run.position(writer) <= first.position)
            && let Ok(Some(progress)) = replayer.advance(&mut run, Watch::Sites(lab.watched))
        {
            lab.notes.work += progress.work;
            let sightings = run.observer.take_sightings();
            let seen = sightings.iter().flat_map(|(.., samples)| samples.iter().copied());
            instances.extend(seen.filter(is_wanted));
        }
        let lead = |instance: Instance| {
            let race = RaceKey::of(run.program(), instance.pair());
            (race, Lead { instance, decisions: decisions.clone() })
        };
        Vec::from_iter(instances.into_iter().rev().take(LATEST_STALE_READS).map(lead))
    };
    Order::BOTH.into_iter().flat_map(in_order).collect()
}

/// The access that the thread is about to make, if it is `wanted` or a later one like it.
fn is_about_to(lab: &mut Lab<'_>, run: &Run, thread: ThreadId, wanted: Access) -> Option<Access> {
    (thread == wanted.actor.thread && run.site(thread) == wanted.actor.site).then_some(())?;
    next_accesses(lab, run, thread).into_iter().find(|access| stands_for(access, &wanted))
}

/// For two accesses of one thread at one site.
pub(super) fn stands_for(access: &Access, wanted: &Access) -> bool {
    access.actor.step >= wanted.actor.step && access.kind == wanted.kind && access.overlaps(wanted)
}

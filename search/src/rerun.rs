//! Goes back to a place in an earlier run. That costs one replay at most, and keeps no states alive.

use forebode_detector::Detector;
use forebode_engine::trace::{Decisions, Divergence, Replayer, Segment};
use forebode_engine::{
    Access, Environment, Lapse, Machine, Observer, Position, Progress, SiteSet, Stride, ThreadId,
    Watch,
};
use forebode_posix_model::Posix;

use crate::{Bounds, Lab, Lead, Run};

/// A replay, which its user stops where it wants. One that departs from its decisions ends there,
/// and is a problem of the analysis.
pub struct Rerun<'a, O = Detector> {
    /// The state that the replay has come to.
    pub run: Machine<Posix, O>,
    decisions: &'a Decisions,
    replayer: Replayer<'a>,
}

impl<'a, O: Observer> Rerun<'a, O> {
    /// `run` is at the start, or has kept to the `decisions` so far.
    pub fn of(mut run: Machine<Posix, O>, decisions: &'a Decisions) -> Rerun<'a, O> {
        Rerun { replayer: Replayer::new(decisions, &mut run), run, decisions }
    }

    /// The thread that moves next, or `None` at the end.
    pub fn next_thread(&mut self, lab: &mut Lab<'_>) -> Option<ThreadId> {
        let next = self.replayer.next_thread(&self.run).map_err(|cause| diverged(lab, &cause));
        next.ok()?.filter(|_| !lab.is_stopped())
    }

    /// Makes the next move, which pauses where `watch` says. `None` at the end.
    pub fn advance(&mut self, lab: &mut Lab<'_>, watch: Watch<'_>) -> Option<Progress> {
        self.next_thread(lab)?;
        let stretches = Some(&mut lab.notes.stretches);
        let advanced = self.replayer.advance_skipping(&mut self.run, watch, stretches);
        let progress = advanced.map_err(|cause| diverged(lab, &cause)).ok()??;
        // Unlike a stretch, a move that does not pause at events is no cheaper for being long.
        let events = if watch.covers_synchronisation() { 0 } else { progress.points_passed };
        let cost = lab.bounds().price(&progress, self.run.thread_count());
        lab.notes.cost += cost + (events * Bounds::SHORT_MOVE).min(progress.effort);
        Some(progress)
    }

    /// Makes all remaining moves.
    pub fn finish(mut self, lab: &mut Lab<'_>, watch: Watch<'_>) -> Machine<Posix, O> {
        while self.advance(lab, watch).is_some() {}
        self.run
    }
}

impl<'a> Rerun<'a> {
    /// Begins at [`crate::Scenario::start`], and so does not repeat the program's start-up.
    pub fn new(lab: &mut Lab<'_>, decisions: &'a Decisions) -> Rerun<'a> {
        let mut start = lab.copy(&lab.scenario.start);
        // The natural run may have had more threads than new runs are allowed.
        start.max_threads = lab.scenario.setup.max_threads;
        Rerun::of(start, decisions)
    }

    /// Replays, with no pauses on the way, until the thread has nearly come to this step.
    pub(crate) fn skip_to(self, lab: &mut Lab<'_>, thread: ThreadId, step: u64) -> Rerun<'a> {
        let mut part = self.decisions.clone();
        let is_it = |segment: &Segment| segment.thread == thread && segment.until.step >= step;
        let Some(last) = part.schedule.iter().position(is_it) else { return self };
        part.schedule.truncate(last + 1);
        part.schedule[last].until = Position { step: step.saturating_sub(1), part: 0 };
        Rerun::of(Rerun::of(self.run, &part).finish(lab, Watch::Nothing), self.decisions)
    }

    /// Replays until the thread of `wanted` is about to make it, and returns the access in full.
    /// `before_move` sees each move on the way, from event to event.
    pub fn advance_to(
        &mut self,
        lab: &mut Lab<'_>,
        (wanted, watched): (Access, &SiteSet),
        mut before_move: impl FnMut(&mut Lab<'_>, &Run, ThreadId),
    ) -> Option<Access> {
        loop {
            let thread = self.next_thread(lab)?;
            if let Some(access) = is_about_to(lab, &self.run, thread, wanted) {
                return Some(access);
            }
            before_move(lab, &self.run, thread);
            self.advance(lab, Watch::Sites(watched))?;
        }
    }

    /// A replay that has come to just before an access of the lead's run.
    pub fn before(lab: &mut Lab<'_>, lead: &'a Lead, access: Access) -> Option<Rerun<'a>> {
        let actor = access.actor;
        let mut rerun = Rerun::new(lab, &lead.decisions).skip_to(lab, actor.thread, actor.step);
        rerun.advance_to(lab, (access, &sites_of(lead)), |_, _, _| {})?;
        Some(rerun)
    }

    /// The present state, free to go on in another way.
    pub fn branch(&self, lab: &mut Lab<'_>) -> Run {
        let mut run = lab.copy(&self.run);
        run.leave_trace();
        run
    }
}

impl Lead {
    /// The state before the thread of the earlier access took the locks that it holds there.
    pub fn before_locks(&self, lab: &mut Lab<'_>) -> Option<Run> {
        let (earlier, mut unlocked) = (self.instance.earlier, None);
        let thread = earlier.actor.thread;
        let note = |_: &mut Lab<'_>, run: &Run, next| {
            if next == thread && run.environment.locks_held(thread).is_empty() {
                unlocked = Some(run.position(thread).step);
            }
        };
        Rerun::new(lab, &self.decisions).advance_to(lab, (earlier, &sites_of(self)), note)?;
        Some(Rerun::new(lab, &self.decisions).skip_to(lab, thread, unlocked? + 1).branch(lab))
    }

    /// The same lead, with the last access from the earlier site that comes before the later access.
    /// The detector only remembers the first since a release.
    pub fn sharpened(&self, lab: &mut Lab<'_>) -> Option<Lead> {
        let mut instance = self.instance;
        let note = |lab: &mut Lab<'_>, run: &Run, thread| {
            let again = is_about_to(lab, run, thread, self.instance.earlier);
            instance.earlier = again.unwrap_or(instance.earlier);
        };
        let mut rerun = Rerun::before(lab, self, self.instance.earlier)?;
        rerun.advance_to(lab, (self.instance.later, &sites_of(self)), note)?;
        Some(Lead { instance, ..self.clone() })
    }
}

fn sites_of(Lead { instance, .. }: &Lead) -> SiteSet {
    let mut sites = SiteSet::default();
    instance.pair().sides.iter().for_each(|side| sites.insert(side.0, instance.origin));
    sites
}

fn diverged(lab: &mut Lab<'_>, cause: &Divergence) {
    lab.notes.problems.insert(format!("a run could not be repeated ({cause}); please report this"));
}

/// The access that the thread is about to make, if it is `wanted` or a later one like it.
fn is_about_to(lab: &mut Lab<'_>, run: &Run, thread: ThreadId, wanted: Access) -> Option<Access> {
    (thread == wanted.actor.thread && run.site(thread) == wanted.actor.site).then_some(())?;
    lab.next_accesses(run, thread).into_iter().find(|access| stands_for(access, &wanted))
}

/// For two accesses of one thread at one site.
pub(crate) fn stands_for(access: &Access, wanted: &Access) -> bool {
    access.actor.step >= wanted.actor.step && access.kind == wanted.kind && access.overlaps(wanted)
}

/// Makes a run in which the lapse is fatal, up to its end. `None` if the analysis is stopped first.
pub fn run_into_lapse(
    lab: &mut Lab<'_>,
    lapse: Lapse,
    decisions: &Decisions,
) -> Option<Machine<Posix, ()>> {
    let mut rerun = Rerun::of(lab.scenario.origin(()), decisions);
    while rerun.run.ending().is_none() {
        let thread = rerun.next_thread(lab)?;
        rerun.advance(lab, Watch::Nothing)?;
        let is_doomed = rerun.run.fault(thread).is_some() && rerun.run.ending().is_none();
        if is_doomed && rerun.run.occasion_of(lapse).is_some() {
            rerun.run.run(thread.into(), &Stride::new(Watch::Nothing));
        }
    }
    Some(rerun.run)
}

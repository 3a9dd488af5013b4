//! Goes back to the accesses of a recorded race. Checkpoints are found by replay: it costs one run
//! at most, and keeps no states alive.

use forebode_engine::trace::Replayer;
use forebode_engine::{Access, Environment, ThreadId, Watch};

use super::Side;
use super::fork::next_accesses;
use crate::catalog::Lead;
use crate::lab::{Lab, Run};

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
            if thread == wanted.actor.thread && self.run.site(thread) == wanted.actor.site {
                let is_it = |access: &Access| {
                    access.actor.step >= wanted.actor.step
                        && access.kind == wanted.kind
                        && access.overlaps(&wanted)
                };
                if let Some(access) = next_accesses(lab, &self.run, thread).into_iter().find(is_it)
                {
                    return Some(access);
                }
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

pub(crate) fn describe_lead(lab: &mut Lab<'_>, lead: &Lead) -> Option<[Side; 2]> {
    let mut rerun = Rerun::new(lab, lead);
    let mut side = |wanted| {
        let access = rerun.advance_to(lab, wanted, |_, _, _| {})?;
        Some(Side::of(&rerun.run, access))
    };
    Some([side(lead.instance.earlier)?, side(lead.instance.later)?])
}

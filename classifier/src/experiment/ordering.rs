//! Says what keeps two accesses apart that were never both next.
//!
//! Portend+ calls a race single-ordering when the alternate order times out. We also demand a
//! cause: a value that passed from the first thread, after its access, to the second before its own.

use std::collections::BTreeSet;

use forebode_engine::program::{Op, Site};
use forebode_engine::schedule::Scheduler;
use forebode_engine::{Status, ThreadId, WaitKey};

use super::fork::next_accesses;
use super::hoisting::may_be_hoisted;
use super::locate::Rerun;
use super::{Experiment, Side};
use crate::catalog::Lead;
use crate::lab::{Run, elapsed, natural};

#[derive(Clone)]
pub(crate) enum Ordering {
    /// The second access waits for a value that is written after the first.
    Variable(Box<[Side; 2]>),
    /// It waits in a call that gives no happens-before order, for the object of this name.
    Wait(String, Site),
    /// All schedules were tried, and none has both accesses next.
    Exhaustive,
    Unknown,
}

impl Experiment<'_> {
    pub(super) fn explain_ordering(&mut self, is_exhaustive: bool) {
        let Some(lead) = self.leads.first() else { return };
        let fallback = if is_exhaustive { Ordering::Exhaustive } else { Ordering::Unknown };
        self.findings.ordering = Some(self.explain(lead).unwrap_or(fallback));
    }

    fn explain(&mut self, lead: &Lead) -> Option<Ordering> {
        let (earlier, later) = (lead.instance.earlier, lead.instance.later);
        let mut rerun = Rerun::new(&self.lab, lead);
        rerun.advance_to(&mut self.lab, earlier, |_, _, _| {})?;
        let (stuck, reachable) = self.hold(rerun.branch(), earlier.actor.thread);

        // The writes that tell of the first access, itself included, and the last of them that the second thread
        // read at a place that it gets to by itself.
        let mut informed = BTreeSet::from([earlier.actor.thread]);
        let mut news: Vec<Side> = Vec::new();
        let mut link: Option<[Side; 2]> = None;
        rerun.advance_to(&mut self.lab, later, |lab, run, thread| {
            let site = run.site(thread);
            let is_atomic = matches!(run.next_op(thread), Op::Atomic(_));
            if !is_atomic && !lab.watched.contains(site) {
                return;
            }
            for access in next_accesses(lab, run, thread) {
                let tells = |write: &&Side| {
                    write.access.actor.thread != thread && write.access.overlaps(&access)
                };
                if (is_atomic || !access.kind.writes())
                    && let Some(write) = news.iter().rfind(tells)
                {
                    informed.insert(thread);
                    let is_preferred = thread == later.actor.thread || link.is_none();
                    if is_preferred && reachable.contains(&site) {
                        link = Some([write.clone(), Side::of(run, access)]);
                    }
                }
                if access.kind.writes() && informed.contains(&thread) {
                    news.retain(|old| old.access.address != access.address);
                    news.push(Side::of(run, access));
                }
            }
        })?;
        let flag = link.as_ref().map(|[_, read]| read);
        self.findings.hoistable = flag.filter(|read| may_be_hoisted(&stuck, read.access)).cloned();
        link.map(|link| Ordering::Variable(Box::new(link))).or_else(|| {
            let thread = Some(later.actor.thread).filter(|&thread| stuck.has_thread(thread))?;
            let Status::Waiting(wait) = stuck.status(thread) else { return None };
            let WaitKey::Object(address) = wait.key else { return None };
            Some(Ordering::Wait(
                stuck.name_sync_object(stuck.site(thread), address),
                stuck.site(thread),
            ))
        })
    }

    /// Runs the others until they are stuck. Returns that state, and the sites that they came to.
    fn hold(&mut self, mut run: Run, held: ThreadId) -> (Run, BTreeSet<Site>) {
        let (mut driver, mut scheduler) = (self.lab.driver(), natural());
        let mut sites = BTreeSet::new();
        while run.ending().is_none()
            && elapsed(&driver) < self.lab.scenario.budget.patience()
            && let Some(next) = driver.choose_among(&run, &mut scheduler, |thread| thread != held)
        {
            sites.insert(run.site(next.thread));
            scheduler.moved(next.thread, &driver.make(&mut run, next));
        }
        self.lab.conclude(&mut run, &driver);
        (run, sites)
    }
}

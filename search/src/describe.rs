//! Finds the stacks and locks of recorded races, with one replay for all those of a run.

use std::collections::BTreeMap;

use forebode_engine::program::Site;
use forebode_engine::trace::Replayer;
use forebode_engine::{Access, SiteSet, ThreadId, Watch};
use forebode_evidence::Side;

use crate::rerun::stands_for;
use crate::{Lab, Lead};

/// The `leads` are all of one run. The result has an entry for each. Those that the replay has not
/// come to soon after a stop get their accesses only.
pub fn describe_leads(lab: &mut Lab<'_>, leads: &[&Lead]) -> Vec<Option<[Side; 2]>> {
    let patience = &lab.scenario.setup.patience;
    let mut found: Vec<Vec<Side>> = vec![Vec::new(); leads.len()];
    let (mut watched, mut awaited) = (SiteSet::default(), Awaited::default());
    for (index, Lead { instance, .. }) in leads.iter().enumerate() {
        instance.pair().sides.iter().for_each(|side| watched.insert(side.0, instance.origin));
        awaited.add(index, instance.earlier);
    }
    let Some(first) = leads.first() else { return Vec::new() };
    // Accesses that are ordered, and so no race, can come before the first thread is started.
    let is_early = |lead: &&Lead| {
        let actor = lead.instance.earlier.actor;
        actor.thread == ThreadId(0) && actor.step <= lab.scenario.start.position(actor.thread).step
    };
    let mut run = match leads.iter().any(is_early) {
        true => lab.scenario.origin(()),
        false => lab.scenario.start.observed_by(()),
    };
    let mut replayer = Replayer::new(&first.decisions, &mut run);
    while !awaited.0.is_empty()
        && !patience.is_over()
        && let Ok(Some(thread)) = replayer.next_thread(&run)
    {
        for (index, access) in
            awaited.take_due(thread, run.site(thread), || run.next_accesses(thread))
        {
            if found[index].is_empty() {
                awaited.add(index, leads[index].instance.later);
            }
            found[index].push(Side::of(&run, access));
        }
        let stretches = Some(&mut lab.notes.stretches);
        if replayer.advance_skipping(&mut run, Watch::Sites(&watched), stretches).is_err() {
            break;
        }
    }
    let bare = |Lead { instance, .. }: &Lead| {
        [instance.earlier, instance.later]
            .map(|own| Side::bare(run.program(), own, instance.origin))
    };
    let described = found.into_iter().zip(leads);
    described
        .map(|(sides, lead)| {
            sides.try_into().ok().or_else(|| patience.is_over().then(|| bare(lead)))
        })
        .collect()
}

/// The next access of each lead, with the lead's index.
#[derive(Default)]
struct Awaited(BTreeMap<(ThreadId, Site), Vec<(usize, Access)>>);

impl Awaited {
    fn add(&mut self, index: usize, access: Access) {
        self.0.entry((access.actor.thread, access.actor.site)).or_default().push((index, access));
    }

    /// Those that the thread is about to make, each in full.
    fn take_due(
        &mut self,
        thread: ThreadId,
        site: Site,
        next_accesses: impl FnOnce() -> Vec<Access>,
    ) -> Vec<(usize, Access)> {
        let Some(waiting) = self.0.get_mut(&(thread, site)) else { return Vec::new() };
        let (accesses, mut due) = (next_accesses(), Vec::new());
        waiting.retain(|(index, wanted)| {
            let access = accesses.iter().find(|access| stands_for(access, wanted));
            due.extend(access.map(|&access| (*index, access)));
            access.is_none()
        });
        if waiting.is_empty() {
            self.0.remove(&(thread, site));
        }
        due
    }
}

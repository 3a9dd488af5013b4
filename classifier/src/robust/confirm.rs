//! Makes a weak execution for real, saves it, and finds the orderings that rule it out.

use forebode_engine::consistency::Deviation;
use forebode_engine::program::MemoryOrder;
use forebode_engine::schedule::Driver;
use forebode_engine::trace::Replayer;
use forebode_engine::{Actor, Machine, Observer, SyncEvent};
use forebode_posix_model::Posix;
use forebode_search::{RaceKey, natural};
use forebode_smcm::Strengthening;

use super::{Run, stride};
use crate::evidence::Patience;
use crate::evidence::Record;
use crate::experiment::Side;
use crate::report::{self, Archive, Exhibit, Fix, StaleAccess, Violation, Weakness, names};
use crate::{Error, Subject};

/// Takes the run to its end, and replays it.
pub(super) fn confirm(
    subject: &Subject,
    deviation: Deviation,
    mut run: Run,
    max_work: u64,
    archive: &Archive<'_>,
) -> Result<Weakness, Error> {
    Driver::new(stride(), max_work).until(archive.patience.flag()).finish(&mut run, &mut natural());
    let record = Record::of(&run);
    let (sides, events) = retrace(subject, &record, deviation, &archive.patience)?;
    let program = subject.program();
    let [earlier, later] = sides.each_ref().map(|side| side.access);
    let origin =
        sides[0].object.map_or(forebode_engine::memory::Origin::Library, |object| object.origin);
    let key = RaceKey::of(program, forebode_detector::Instance { earlier, later, origin }.pair());
    // Either of two stores may miss the other.
    let is_ascending = earlier.actor.site <= later.actor.site;
    let id = names::race_id(program, &key, &sides);
    let name = if is_ascending { "weak.json" } else { "weak-2.json" }.to_owned();
    let record = &archive.verify(&record)?;
    let evidence =
        archive.save_one(&id, Exhibit { name, record, race: Some(report::poised(&sides)) });

    let describe = |Strengthening { site, is_fence, from, to }| Fix {
        at: program.source_frame(site),
        fence: is_fence,
        from: name_of(from),
        to: name_of(to),
    };
    let mut fix: Vec<Fix> =
        forebode_smcm::repair(&events, deviation.missed).into_iter().map(describe).collect();
    fix.sort_by_key(|own| (own.at.file.clone(), own.at.line));
    fix.dedup();
    Ok(Weakness {
        id,
        variable: names::variable(program, &sides.each_ref()),
        accesses: sides.each_ref().map(|side| report::access(program, side)),
        stale_access: StaleAccess::of(program, &deviation),
        violation: record.aftermath.violation.as_ref().map(|own| Violation::describe(program, own)),
        fix,
        evidence,
    })
}

type Events = Vec<(Actor, SyncEvent)>;

/// Lists them once it has a list.
struct Listener(Option<Events>);

impl Observer for Listener {
    fn synchronise(&mut self, actor: Actor, event: SyncEvent) {
        self.0.iter_mut().for_each(|events| events.push((actor, event)));
    }
}

/// The missed write and the access that misses it, and all synchronisation from one to the other.
fn retrace(
    subject: &Subject,
    record: &Record,
    deviation: Deviation,
    patience: &Patience,
) -> Result<([Side; 2], Events), Error> {
    let program = subject.program();
    let mut run =
        Machine::new(program.clone(), Posix::new(program, record.world.clone()), Listener(None));
    let mut replayer = Replayer::new(&record.decisions, &mut run);
    let mut advance_past = |thread, step, site| loop {
        if patience.is_over() {
            return Err(Error::Stopped);
        }
        let next = replayer.next_thread(&run)?;
        let next =
            next.ok_or_else(|| Error::Diverged("it ends before its stale access".to_owned()))?;
        let is_near = next == thread && Some(run.site(thread)) == site;
        let accesses = if is_near { run.next_accesses(thread) } else { Vec::new() };
        let side =
            accesses.into_iter().find(|own| own.actor.step == step).map(|own| Side::of(&run, own));
        if side.is_some() {
            run.observer.0.get_or_insert_default();
        }
        replayer.advance(&mut run, stride().watch)?;
        if let Some(side) = side {
            return Ok::<_, Error>(side);
        }
    };
    let Deviation { thread, step, site, missed, .. } = deviation;
    let sides =
        [advance_past(missed.thread, missed.step, missed.site)?, advance_past(thread, step, site)?];
    let mut events = run.observer.0.unwrap_or_default();
    while events.pop_if(|(actor, _)| (actor.thread, actor.step) != (thread, step)).is_some() {}
    Ok((sides, events))
}

fn name_of(order: MemoryOrder) -> &'static str {
    match order {
        MemoryOrder::Relaxed => "relaxed",
        MemoryOrder::Acquire => "acquire",
        MemoryOrder::Release => "release",
        MemoryOrder::AcquireRelease => "acq_rel",
        MemoryOrder::Sequential => "seq_cst",
    }
}

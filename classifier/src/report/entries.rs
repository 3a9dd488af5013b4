//! The entry for one race or failure, and its evidence. Every trace is read back from its file and
//! replayed before anything is said about it (step 7).

use std::path::Path;

use forebode_engine::program::{Op, Site};
use forebode_engine::{Program, Watch};
use forebode_posix_model::World;

use super::build::verdict_of;
use super::{
    Access, Bounds, Control, Evidence, Failure, Flag, Input, Lock, OrderedBy, Race, StaleAccess,
    Verdict, Violation, difference, names,
};
use crate::analysis::Entry;
use crate::catalog::ends_frame;
use crate::evidence::{Plain, Poised, Trace};
use crate::experiment::{Basis, Findings, Order, Ordering, Pair, Side};
use crate::lab::Record;
use crate::{Error, Ignored, Subject, outcome};

pub(super) struct Builder<'a> {
    pub subject: &'a Subject,
    /// `None` if races were only detected.
    pub classified: Option<Classified<'a>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Classified<'a> {
    /// Where evidence goes.
    pub out: &'a Path,
    pub given: &'a World,
    pub ignored: &'a Ignored,
}

pub(crate) fn access(program: &Program, side: &Side) -> Access {
    let (kind, site) = (side.access.kind, side.access.actor.site);
    let lock = |(name, site): &(String, _)| Lock {
        name: name.clone(),
        taken_at: program.source_frame(*site),
    };
    Access {
        kind: kind.name().to_owned(),
        atomic: kind.is_atomic(),
        thread: side.access.actor.thread.0,
        size: side.access.size,
        call: if ends_frame(program, site) {
            Some("return".to_owned())
        } else {
            program.library_call(site)
        },
        invented: is_invented(program, site),
        stack: program.source_stack(&side.stack),
        locks: side.locks.iter().map(lock).collect(),
    }
}

fn is_invented(program: &Program, site: Site) -> bool {
    let has_line = |site| program.location(site).is_some_and(|location| location.line != 0);
    matches!(program.op(site), Op::Load { .. } | Op::LoadWide { .. })
        && !has_line(site)
        && program.function_at(site).code.clone().map(Site).any(has_line)
}

impl Builder<'_> {
    pub fn race(&self, id: &str, entry: &Entry, sides: &[Side; 2]) -> Result<Race, Error> {
        let (program, findings) = (self.subject.program(), &entry.findings);
        let mut race = Race {
            id: id.to_owned(),
            variable: names::variable(program, &sides.each_ref()),
            instances: entry.instances.max(1),
            accesses: sides.iter().map(|side| access(program, side)).collect(),
            ..Race::default()
        };
        let Some(Classified { out, ignored, .. }) = self.classified else { return Ok(race) };
        let verdict = verdict_of(findings);
        (race.verdict, race.k) = (Some(verdict), Some(findings.witnesses.len()));
        if let Some(reason) = unseen_overlap(&race).filter(|_| verdict == Verdict::KWitnessHarmless)
        {
            return Ok(Race { verdict: Some(Verdict::Unclassified), reason: Some(reason), ..race });
        }
        if verdict >= Verdict::KWitnessHarmless {
            race.hoistable = findings.hoistable.as_ref().map(|read| Flag {
                variable: names::variable(program, &[read]),
                read_at: program.source_frame(read.access.actor.site),
            });
        }
        let filled = match verdict {
            Verdict::SpecViolated | Verdict::OutputDiffers => {
                self.add_harm(&mut race, findings, &out.join(id), ignored)
            }
            Verdict::KWitnessHarmless => {
                race.bounds = Some(Bounds {
                    inputs: findings.inputs.len(),
                    all_schedules: !findings.is_sampled,
                });
                let saved = findings
                    .pairs
                    .first()
                    .map(|pair| self.save_pair(pair, &out.join(id)))
                    .transpose();
                saved.map(|saved| race.evidence = saved.map(|saved| saved.0))
            }
            Verdict::SingleOrdering => {
                race.ordered_by =
                    findings.ordering.as_ref().and_then(|ordering| ordered_by(program, ordering));
                Ok(())
            }
            Verdict::Unclassified => {
                race.reason = Some(reason(findings).to_owned());
                Ok(())
            }
        };
        match filled {
            Err(Error::Diverged(cause)) => {
                let Race { id, variable, k, instances, accesses, .. } = race;
                let reason =
                    Some(format!("its evidence does not replay ({cause}); please report this"));
                Ok(Race {
                    id,
                    variable,
                    verdict: Some(Verdict::Unclassified),
                    k,
                    instances,
                    accesses,
                    reason,
                    ..Race::default()
                })
            }
            other => other.map(|()| race),
        }
    }

    fn add_harm(
        &self,
        race: &mut Race,
        findings: &Findings,
        folder: &Path,
        ignored: &Ignored,
    ) -> Result<(), Error> {
        let Some((harm, others)) = findings.harms.split_first() else { return Ok(()) };
        let (mut evidence, [primary, alternate]) = self.save_pair(&harm.pair, folder)?;
        let shows_nothing = || Error::Diverged("the runs show no harm".to_owned());
        match harm.violation {
            Some((failure, order)) => {
                let [run, _] = order.arrange(&primary.1, &alternate.1);
                let is_as_found = outcome::Outcome::of(run, ignored).failure() == Some(failure);
                race.violation =
                    Some(Violation::of(run).filter(|_| is_as_found).ok_or_else(shows_nothing)?);
                [evidence.failing, _] =
                    order.arrange(evidence.primary.clone(), evidence.alternate.clone());
            }
            None => {
                let found = difference::between(
                    self.subject,
                    [&primary.0, &alternate.0],
                    [&primary.1, &alternate.1],
                    ignored,
                )?;
                race.difference = Some(found.ok_or_else(shows_nothing)?);
            }
        }
        race.evidence = Some(evidence);
        let shown = harm.violation.map_or(Order::Alternate, |(_, order)| order);
        let Pair { sides, records, .. } = &harm.pair;
        race.stale_accesses = StaleAccess::all_in_pair(
            self.subject.program(),
            sides,
            &records[1],
            &records[shown as usize],
        );
        race.input = self.input(&primary.1, &harm.pair.records[0]);
        race.control = Some(match harm.basis {
            Basis::Twin => Control::Twin,
            Basis::ExhaustiveSearch => Control::Exhaustive,
            Basis::BoundedSearch => Control::Bounded,
        });
        for (harm, (failure, order)) in
            others.iter().filter_map(|harm| Some((harm, harm.violation?)))
        {
            let id = names::failure_id(self.subject.program(), failure);
            let (record, path) =
                (&harm.pair.records[order as usize], folder.join(format!("{id}.json")));
            race.other_violations.extend(self.save_failure(
                id,
                record,
                Some(poised(&harm.pair.sides)),
                Some(&path),
            )?);
        }
        Ok(())
    }

    pub fn failure(
        &self,
        failure: outcome::Failure,
        record: &Record,
    ) -> Result<Option<Failure>, Error> {
        let id = names::failure_id(self.subject.program(), failure);
        let path = self.classified.map(|Classified { out, .. }| out.join(&id).join("failing.json"));
        self.save_failure(id, record, None, path.as_deref())
    }

    fn save_failure(
        &self,
        id: String,
        record: &Record,
        race: Option<[Poised; 2]>,
        path: Option<&Path>,
    ) -> Result<Option<Failure>, Error> {
        let run = match path {
            Some(path) => save(self.subject, record, race, path)?.1,
            None => record.rerun(self.subject)?,
        };
        let evidence = Evidence { failing: path.map(Path::to_owned), ..Evidence::default() };
        Ok(Violation::of(&run).map(|violation| Failure {
            native: None,
            id,
            violation,
            input: self.input(&run, record),
            evidence,
            stale_accesses: StaleAccess::all_in(self.subject.program(), record),
            models: Vec::new(),
        }))
    }

    fn save_pair(
        &self,
        pair: &Pair,
        folder: &Path,
    ) -> Result<(Evidence, [(Trace, Plain); 2]), Error> {
        let paths = ["primary.json", "alternate.json"].map(|name| folder.join(name));
        let save = |order: usize| {
            save(self.subject, &pair.records[order], Some(poised(&pair.sides)), &paths[order])
        };
        let (primary, alternate) = rayon::join(|| save(0), || save(1));
        let saved = [primary?, alternate?];
        let [primary, alternate] = paths.map(Some);
        Ok((Evidence { primary, alternate, failing: None }, saved))
    }

    fn input(&self, run: &Plain, record: &Record) -> Option<Input> {
        Input::of(run, &record.world, self.classified?.given)
    }
}

pub(crate) fn save(
    subject: &Subject,
    record: &Record,
    race: Option<[Poised; 2]>,
    path: &Path,
) -> Result<(Trace, Plain), Error> {
    Trace::record(subject, record, race)?.write(path)?;
    let trace = Trace::read(path)?;
    let run = trace.follow(subject, Watch::Nothing, |_, _| {})?;
    Ok((trace, run))
}

/// Both orders of two library calls say nothing of what they do at once.
fn unseen_overlap(race: &Race) -> Option<String> {
    let [first, second] = [0, 1].map(|side| race.accesses[side].call.as_deref());
    let (first, second) = (first?, second?);
    forebode_posix_model::can_interleave(first, second).then(|| {
        format!(
            "neither order does harm, but `{first}` and `{second}` can corrupt the C library's \
             state if they overlap, which is not modelled"
        )
    })
}

fn reason(findings: &Findings) -> &str {
    match &findings.doubt {
        Some(doubt) => doubt,
        None if findings.forks > 0 => {
            "another failure comes first in both orders, or an assumption is false; mend that, and check again"
        }
        None => {
            "the accesses were never both next, yet nothing was seen to order them; try a higher --effort"
        }
    }
}

pub(crate) fn poised(sides: &[Side; 2]) -> [Poised; 2] {
    sides.each_ref().map(|&Side { access, position, .. }| Poised {
        thread: access.actor.thread,
        position,
        address: access.address,
        size: access.size,
    })
}

fn ordered_by(program: &Program, ordering: &Ordering) -> Option<OrderedBy> {
    match ordering {
        Ordering::Variable(sides) => {
            let [set_at, awaited_at] =
                sides.each_ref().map(|side| program.source_frame(side.access.actor.site));
            Some(OrderedBy {
                variable: names::variable(program, &sides.each_ref()),
                set_at: Some(set_at),
                awaited_at,
            })
        }
        Ordering::Wait(name, site) => Some(OrderedBy {
            variable: name.clone(),
            set_at: None,
            awaited_at: program.source_frame(*site),
        }),
        _ => None,
    }
}

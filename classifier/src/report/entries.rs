//! The entry for one race or failure. Its runs are made again from their decisions before anything
//! is said about them (step 7), unless the analysis has been stopped and there is no time.

use std::path::Path;

use forebode_engine::Program;
use forebode_engine::program::{Op, Site};
use forebode_posix_model::World;
use forebode_search::{self as search, ends_frame};

use super::{
    Access, Archive, Bounds, Control, Evidence, Exhibit, Failure, Flag, Input, Lock, OrderedBy,
    Race, StaleAccess, Symbol, Verdict, Violation, difference, names, unions,
};
use crate::evidence::{FAILING_TRACE, ORDER_TRACES, Poised, Record};
use crate::experiment::{Basis, Findings, Order, Ordering, Pair, Side};
use crate::nature::Nature;
use crate::results::Entry;
use crate::{Error, Settings, Subject};

pub(super) struct Builder<'a> {
    pub subject: &'a Subject,
    /// `None` if races were only detected.
    pub classified: Option<(Classified<'a>, &'a Archive<'a>)>,
}

#[derive(Clone, Copy)]
pub(crate) struct Classified<'a> {
    /// Where evidence goes.
    pub out: &'a Path,
    pub given: &'a World,
    pub settings: &'a Settings,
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
            program.library_call(site).or_else(|| program.foreign_call(&side.stack))
        },
        invented: is_invented(program, site),
        in_handler: side.is_in_handler,
        may_be_atomic: false,
        stack: program.source_stack(&side.stack),
        locks: side.locks.iter().map(lock).collect(),
        locks_unknown: side.is_bare,
        symbols: Symbol::stack_of(program, side),
    }
}

fn is_invented(program: &Program, site: Site) -> bool {
    let has_line = |site| program.location(site).is_some_and(|location| location.line != 0);
    matches!(program.op(site), Op::Load { .. } | Op::LoadWide { .. })
        && !has_line(site)
        && program.function_at(site).code.clone().map(Site).any(has_line)
}

impl Builder<'_> {
    /// The race without a verdict.
    pub fn describe(&self, id: &str, entry: &Entry, sides: &[Side; 2]) -> Race {
        let program = self.subject.program();
        let mut race = Race {
            id: id.to_owned(),
            variable: names::variable(program, &sides.each_ref()),
            instances: entry.instances.max(1),
            accesses: sides.iter().map(|side| access(program, side)).collect(),
            global: Symbol::global_of(program, &sides[0]),
            ..Race::default()
        };
        let natures = Nature::of_both(self.subject, sides);
        for (access, nature) in race.accesses.iter_mut().zip(natures) {
            access.may_be_atomic = nature == Nature::Either && !natures.contains(&Nature::Plain);
        }
        if let Some(variable) = unions::respell(self.subject, &race) {
            race.variable = variable;
        }
        race
    }

    /// Adds its verdict and its evidence, if races were classified.
    pub fn judge(&self, mut race: Race, entry: &Entry, sides: &[Side; 2]) -> Race {
        let (program, findings) = (self.subject.program(), &entry.findings);
        let Some((classified, archive)) = self.classified else { return race };
        let verdict = verdict_of(findings);
        (race.verdict, race.k) = (Some(verdict), Some(findings.witnesses.len()));
        let unseen = unseen_overlap(&race).or_else(|| unseen_tear(program, sides));
        if let Some(reason) = unseen.filter(|_| verdict == Verdict::KWitnessHarmless) {
            return Race { verdict: Some(Verdict::Unclassified), reason: Some(reason), ..race };
        }
        if verdict >= Verdict::KWitnessHarmless {
            race.hoistable = findings.hoistable.as_ref().map(|read| Flag {
                variable: names::variable(program, &[read]),
                read_at: program.source_frame(read.access.actor.site),
            });
        }
        let filled = match verdict {
            Verdict::SpecViolated | Verdict::OutputDiffers => {
                self.add_harm(&mut race, findings, classified, archive)
            }
            Verdict::KWitnessHarmless => {
                race.bounds = Some(Bounds {
                    inputs: findings.inputs.len(),
                    all_schedules: findings.coverage == Some(super::Basis::Exhaustive),
                    basis: findings.coverage,
                });
                findings.pairs.first().map_or(Ok(()), |pair| {
                    let records = verify_pair(archive, pair)?;
                    let folder = archive.save(&race.id, &exhibits(pair, &records));
                    race.evidence = folder.map(|folder| evidence_in(&folder, None));
                    Ok(())
                })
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
        let Err(error) = filled else { return race };
        let reason = Some(match error {
            Error::Diverged(cause) => {
                format!("its evidence does not replay ({cause}); please report this")
            }
            other => other.to_string(),
        });
        let (Race { id, variable, k, instances, accesses, global, .. }, verdict) =
            (race, Some(Verdict::Unclassified));
        Race { id, variable, verdict, k, instances, accesses, global, reason, ..Race::default() }
    }

    fn add_harm(
        &self,
        race: &mut Race,
        findings: &Findings,
        Classified { given, settings, .. }: Classified<'_>,
        archive: &Archive<'_>,
    ) -> Result<(), Error> {
        let Some((harm, others)) = findings.harms.split_first() else { return Ok(()) };
        let (program, records) = (self.subject.program(), verify_pair(archive, &harm.pair)?);
        let shows_nothing = || Error::Diverged("the runs show no harm".to_owned());
        if let Some((failure, order)) = harm.violation {
            let record = &records[order as usize];
            let found = record.aftermath.violation.as_ref().map(search::Failure::of);
            let as_found = violation_of(program, record).filter(|_| found == Some(failure));
            race.violation = Some(as_found.ok_or_else(shows_nothing)?);
        } else {
            match difference::between(self.subject, &records, &settings.ignored, &archive.patience)
            {
                Err(Error::Stopped) => {}
                found => race.difference = Some(found?.ok_or_else(shows_nothing)?),
            }
        }
        let failing = harm.violation.map(|(_, order)| order);
        let shown = &records[failing.unwrap_or(Order::Alternate) as usize];
        race.stale_accesses =
            StaleAccess::all_in_pair(program, &harm.pair.sides, &records[1], shown);
        race.input = Input::of(&records[0], given);
        race.habit = habit_of(&records[0]);
        race.control = Some(match harm.basis {
            Basis::Twin => Control::Twin,
            Basis::ExhaustiveSearch => Control::Exhaustive,
            Basis::BoundedSearch => Control::Bounded,
        });

        let mut further = Vec::new();
        for (pair, (failure, order)) in
            others.iter().filter_map(|harm| Some((&harm.pair, harm.violation?)))
        {
            let record = archive.verify(&pair.records[order as usize])?;
            let entry = self.describe_failure(failure, &record);
            further.extend(entry.map(|entry| (entry, record, poised(&pair.sides))));
        }
        // Inlining can make several failures of one place in the source.
        let mut ids = std::collections::BTreeSet::new();
        further.retain(|(entry, ..)| ids.insert(entry.id.clone()));
        let name_of = |failure: &Failure| format!("{}.json", failure.id);
        let mut all = Vec::from(exhibits(&harm.pair, &records));
        all.extend(further.iter().map(|(entry, record, race)| Exhibit {
            name: name_of(entry),
            record,
            race: Some(*race),
        }));
        let folder = archive.save(&race.id, &all);
        race.evidence = folder.as_deref().map(|folder| evidence_in(folder, failing));
        for (mut entry, ..) in further {
            entry.evidence.failing = folder.as_ref().map(|folder| folder.join(name_of(&entry)));
            race.other_violations.push(entry);
        }
        Ok(())
    }

    /// One that no race explains.
    pub fn failure(
        &self,
        failure: search::Failure,
        record: &Record,
    ) -> Result<Option<Failure>, Error> {
        let Some((_, archive)) = self.classified else {
            return Ok(self.describe_failure(failure, record));
        };
        let record = &archive.verify(record)?;
        Ok(self.describe_failure(failure, record).map(|mut entry| {
            let exhibit = Exhibit { name: FAILING_TRACE.to_owned(), record, race: None };
            entry.evidence.failing = archive.save_one(&entry.id, exhibit);
            entry
        }))
    }

    fn describe_failure(&self, failure: search::Failure, record: &Record) -> Option<Failure> {
        let program = self.subject.program();
        let given = self.classified.map_or(&*record.world, |(classified, _)| classified.given);
        Some(Failure {
            id: names::failure_id(program, failure, given),
            bug: None,
            cause: None,
            violation: violation_of(program, record)?,
            input: self.classified.and_then(|(classified, _)| Input::of(record, classified.given)),
            evidence: Evidence::default(),
            habit: habit_of(record),
            build: None,
            native: None,
            stale_accesses: StaleAccess::all_in(program, record),
            models: Vec::new(),
        })
    }
}

pub(super) fn verdict_of(findings: &Findings) -> Verdict {
    match &findings.ordering {
        _ if findings.is_violated() => Verdict::SpecViolated,
        _ if !findings.harms.is_empty() => Verdict::OutputDiffers,
        _ if findings.doubt.is_some() => Verdict::Unclassified,
        _ if !findings.witnesses.is_empty() => Verdict::KWitnessHarmless,
        None | Some(Ordering::Unknown) => Verdict::Unclassified,
        Some(_) if findings.forks > 0 => Verdict::Unclassified,
        Some(_) => Verdict::SingleOrdering,
    }
}

fn violation_of(program: &Program, record: &Record) -> Option<Violation> {
    let violation = Violation::describe(program, record.aftermath.violation.as_ref()?);
    Some(Violation { starvation: record.starvation().map(|time| time.as_secs_f64()), ..violation })
}

fn habit_of(record: &Record) -> Option<String> {
    record.world.habit.map(|habit| habit.name().to_owned())
}

fn verify_pair(archive: &Archive<'_>, pair: &Pair) -> Result<[Record; 2], Error> {
    let [primary, alternate] = &pair.records;
    let (primary, alternate) =
        rayon::join(|| archive.verify(primary), || archive.verify(alternate));
    Ok([primary?, alternate?])
}

fn exhibits<'a>(pair: &Pair, records: &'a [Record; 2]) -> [Exhibit<'a>; 2] {
    let race = Some(poised(&pair.sides));
    [0, 1].map(|order| Exhibit {
        name: ORDER_TRACES[order].to_owned(),
        record: &records[order],
        race,
    })
}

fn evidence_in(folder: &Path, failing: Option<Order>) -> Evidence {
    let [primary, alternate] = ORDER_TRACES.map(|name| Some(folder.join(name)));
    let failing = failing.map(|order| folder.join(ORDER_TRACES[order as usize]));
    Evidence { primary, alternate, failing }
}

/// A word is moved at once here, and in two parts by a processor if it lies in two cache lines.
fn unseen_tear(program: &Program, sides: &[Side; 2]) -> Option<String> {
    /// That of `malloc`, so a line may begin at any multiple of it.
    const ALIGNMENT: u64 = 16;
    let may_tear = |Side { access, .. }: &Side| {
        matches!(program.op(access.actor.site), Op::Load { .. } | Op::Store { .. })
            && access.address % ALIGNMENT + access.size > ALIGNMENT
    };
    sides.iter().any(may_tear).then(|| {
        "neither order does harm, but an unaligned word can tear between two cache lines, which \
         is not modelled"
            .to_owned()
    })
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

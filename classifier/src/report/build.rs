//! Turns findings into verdicts and saves their evidence. Every trace is read back from its file
//! and replayed before anything is said about it (step 7).

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Instant;

use forebode_engine::{Program, Watch};
use forebode_posix_model::World;
use rayon::prelude::*;

use super::{
    Access, Bounds, Control, Evidence, Failure, Input, Lock, OrderedBy, Race, Report, Stats,
    Verdict, Violation, difference, escape, names,
};
use crate::analysis::{Entry, Results};
use crate::catalog::{RaceKey, ends_frame};
use crate::evidence::{Plain, Poised, Trace};
use crate::experiment::{Basis, Findings, Harm, Ordering, Pair, Side};
use crate::lab::Record;
use crate::{Error, Settings, Subject, outcome};

struct Builder<'a> {
    subject: &'a Subject,
    settings: &'a Settings,
    /// Where evidence goes, and the given input. `None` if races were only detected.
    classified: Option<(&'a Path, &'a World)>,
}

pub(crate) fn build(
    subject: &Subject,
    results: &Results,
    settings: &Settings,
    classified: Option<(&Path, &World)>,
    started: Instant,
) -> Result<Report, Error> {
    let builder = Builder { subject, settings, classified };
    let shown = results
        .races
        .par_iter()
        .filter(|(key, entry)| !key.is_with_frame_end || !entry.findings.harms.is_empty());
    // Inlining can make one race of the source into several that share an id. The worst stands.
    let mut by_id: BTreeMap<String, (&RaceKey, &Entry, &[Side; 2])> = BTreeMap::new();
    let mut problems: Vec<String> = results.problems.iter().cloned().collect();
    for (key, entry) in shown.collect::<Vec<_>>() {
        let Some(sides) = sides_of(entry) else {
            problems.push(
                "a race was seen, but its run could not be repeated; please report this".to_owned(),
            );
            continue;
        };
        let kept = by_id
            .entry(names::race_id(subject.program(), key, sides))
            .or_insert((key, entry, sides));
        if verdict_of(&entry.findings) < verdict_of(&kept.1.findings) {
            *kept = (key, entry, sides);
        }
    }
    let races = by_id
        .par_iter()
        .map(|(id, (key, entry, sides))| Ok((**key, builder.race(id, entry, sides)?)));
    let mut races = inherit_verdicts(races.collect::<Result<_, Error>>()?, results);
    sort(&mut races);

    let explained: BTreeSet<_> =
        by_id.values().flat_map(|kept| &kept.1.findings.harms).filter_map(Harm::failure).collect();
    let unexplained = results.failures.iter().filter(|(failure, _)| !explained.contains(failure));
    let failures =
        unexplained.filter_map(|(&failure, record)| builder.failure(failure, record).transpose());
    let mut failures: Vec<Failure> = failures.collect::<Result<_, Error>>()?;
    failures.dedup_by(|a, b| a.id == b.id);

    if let Some((out, _)) = classified
        .filter(|_| races.iter().any(|race| race.evidence.is_some()) || !failures.is_empty())
    {
        subject.save(out)?;
    }
    let Results { runs, inputs, work, .. } = *results;
    Ok(Report {
        format: "forebode-report".to_owned(),
        version: 1,
        complete: problems.is_empty()
            && races.iter().all(|race| race.verdict != Some(Verdict::Unclassified)),
        problems,
        memory_model: "sc".to_owned(),
        races,
        failures,
        stats: Stats { seconds: started.elapsed().as_secs_f64(), runs, inputs, work },
    })
}

fn sides_of(entry: &Entry) -> Option<&[Side; 2]> {
    let pair = entry.findings.harms.first().map(|harm| &harm.pair).or(entry.findings.pairs.first());
    pair.map(|pair| &pair.sides).or(entry.sides.as_ref())
}

fn verdict_of(findings: &Findings) -> Verdict {
    match &findings.ordering {
        _ if findings.is_violated() => Verdict::SpecViolated,
        _ if !findings.harms.is_empty() => Verdict::OutputDiffers,
        _ if findings.doubt.is_some() => Verdict::Unclassified,
        _ if !findings.witnesses.is_empty() => Verdict::KWitnessHarmless,
        None | Some(Ordering::Sleep | Ordering::Unknown) => Verdict::Unclassified,
        Some(_) if findings.forks > 0 => Verdict::Unclassified,
        Some(_) => Verdict::SingleOrdering,
    }
}

/// A pair that can only be poised after a harmful race is part of that bug: the two writes of a
/// lost update, or the two calls of a double `free`.
fn inherit_verdicts(races: BTreeMap<RaceKey, Race>, results: &Results) -> Vec<Race> {
    let inherit = |(key, race): (&RaceKey, &Race)| {
        let entry = &results.races[key];
        // If every fork fails at one of these very accesses, the race that leads there is the bug.
        let is_own = |harm: &Harm| {
            let site = harm.failure().and_then(|failure| failure.site);
            sides_of(entry).into_iter().flatten().any(|side| Some(side.access.actor.site) == site)
        };
        let causes = results.races.iter().filter(|(_, other)| {
            entry.findings.forks > 0
                && entry.findings.witnesses.is_empty()
                && other.findings.harms.iter().any(is_own)
        });
        let prerequisites =
            entry.findings.prerequisites.iter().flatten().chain(causes.map(|(key, _)| key));
        let harmful = prerequisites
            .filter_map(|key| races.get(key))
            .filter(|root| root.verdict.is_some_and(Verdict::is_harmful));
        match harmful
            .min_by_key(|root| root.verdict)
            .filter(|_| !race.verdict.is_some_and(Verdict::is_harmful))
        {
            Some(root) => {
                let Race { id, variable, instances, accesses, .. } = race.clone();
                Race {
                    id,
                    variable,
                    instances,
                    accesses,
                    depends_on: Some(root.id.clone()),
                    ..root.clone()
                }
            }
            None => race.clone(),
        }
    };
    races.iter().map(inherit).collect()
}

/// Worst first, and within a verdict by variable, so that the races of one bug stand together.
fn sort(races: &mut [Race]) {
    races.sort_by_cached_key(|race| {
        let places: Vec<_> = race
            .accesses
            .iter()
            .map(|access| access.stack.first().map(|frame| frame.line))
            .collect();
        (race.verdict, race.variable.clone(), race.depends_on.is_some(), places, race.id.clone())
    });
}

fn access(program: &Program, side: &Side) -> Access {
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
            names::callee(program, site)
        },
        stack: program.source_stack(&side.stack),
        locks: side.locks.iter().map(lock).collect(),
    }
}

impl Builder<'_> {
    fn race(&self, id: &str, entry: &Entry, sides: &[Side; 2]) -> Result<Race, Error> {
        let (program, findings) = (self.subject.program(), &entry.findings);
        let mut race = Race {
            id: id.to_owned(),
            variable: names::variable(program, &sides.each_ref()),
            instances: entry.instances.max(1),
            accesses: sides.iter().map(|side| access(program, side)).collect(),
            ..Race::default()
        };
        let Some((out, _)) = self.classified else { return Ok(race) };
        let verdict = verdict_of(findings);
        (race.verdict, race.k) = (Some(verdict), Some(findings.witnesses.len()));
        let filled = match verdict {
            Verdict::SpecViolated | Verdict::OutputDiffers => {
                self.add_harm(&mut race, findings, &out.join(id))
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
                race.reason = Some(self.reason(findings));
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

    fn add_harm(&self, race: &mut Race, findings: &Findings, folder: &Path) -> Result<(), Error> {
        let Some((harm, others)) = findings.harms.split_first() else { return Ok(()) };
        let (mut evidence, [primary, alternate]) = self.save_pair(&harm.pair, folder)?;
        let shows_nothing = || Error::Diverged("the runs show no harm".to_owned());
        match harm.violation {
            Some((failure, order)) => {
                let [run, _] = order.arrange(&primary.1, &alternate.1);
                let is_as_found = outcome::Outcome::of(run).failure() == Some(failure);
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
                )?;
                race.difference = Some(found.ok_or_else(shows_nothing)?);
            }
        }
        race.evidence = Some(evidence);
        race.input = self.input(&harm.pair.records[0].world);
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
                Some(poised(&harm.pair)),
                Some(&path),
            )?);
        }
        Ok(())
    }

    fn reason(&self, findings: &Findings) -> String {
        match (&findings.doubt, &findings.ordering) {
            (Some(doubt), _) => format!("a run could not be taken to its end: {doubt}"),
            _ if findings.forks > 0 => {
                "another failure comes first in both orders; mend that, and check again".to_owned()
            }
            (_, Some(Ordering::Sleep)) => format!(
                "only a sleep of more than {:?} keeps the accesses apart, and a sleep orders nothing; \
                 raise --max-starvation to try the other order",
                self.settings.starvation_bound
            ),
            _ => "the accesses were never both next, yet nothing was seen to order them; try a higher --effort".to_owned(),
        }
    }

    fn failure(
        &self,
        failure: outcome::Failure,
        record: &Record,
    ) -> Result<Option<Failure>, Error> {
        let id = names::failure_id(self.subject.program(), failure);
        let path = self.classified.map(|(out, _)| out.join(&id).join("failing.json"));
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
            Some(path) => self.save(record, race, path)?.1,
            None => Trace::record(self.subject, record, race)?.1,
        };
        let evidence = Evidence { failing: path.map(Path::to_owned), ..Evidence::default() };
        Ok(Violation::of(&run).map(|violation| Failure {
            id,
            violation,
            input: self.input(&record.world),
            evidence,
        }))
    }

    fn save_pair(
        &self,
        pair: &Pair,
        folder: &Path,
    ) -> Result<(Evidence, [(Trace, Plain); 2]), Error> {
        let paths = ["primary.json", "alternate.json"].map(|name| folder.join(name));
        let save =
            |order: usize| self.save(&pair.records[order], Some(poised(pair)), &paths[order]);
        let saved = [save(0)?, save(1)?];
        let [primary, alternate] = paths.map(Some);
        Ok((Evidence { primary, alternate, failing: None }, saved))
    }

    fn save(
        &self,
        record: &Record,
        race: Option<[Poised; 2]>,
        path: &Path,
    ) -> Result<(Trace, Plain), Error> {
        Trace::record(self.subject, record, race)?.0.write(path)?;
        let trace = Trace::read(path)?;
        let run = trace.follow(self.subject, Watch::Nothing, |_, _| {})?;
        Ok((trace, run))
    }

    fn input(&self, world: &World) -> Option<Input> {
        let given = self.classified?.1;
        (world.input() != given.input()).then(|| Input {
            arguments: world.arguments.iter().skip(1).map(|argument| escape(argument)).collect(),
            stdin: (world.stdin != given.stdin).then(|| escape(&world.stdin)),
        })
    }
}

fn poised(pair: &Pair) -> [Poised; 2] {
    pair.sides.each_ref().map(|&Side { access, position, .. }| Poised {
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

//! Turns the report on all of a program's races into one on those of the log.

use std::collections::{BTreeMap, BTreeSet};

use forebode_engine::{Program, ViolationKind};
use forebode_search::{Failure, RaceKey};
use forebode_triage::logs::{Log, Memory, Tool};
use forebode_triage::pursuit::{Apart, Mending, Pursuit, RACING_NEARBY, why_apart, why_missing};
use forebode_triage::{Claim, Survey, Target, identifier};

use super::neighbours::{Neighbours, Place, places};
use super::resolved;
use crate::experiment::Ordering;
use crate::report::{Fit, Mention, OrderedBy, Race, Report, Triage, Triaged, Verdict, names};
use crate::results::Results;

/// The races that fit the claim best.
pub(crate) fn matches(claim: &Claim<'_>, program: &Program, results: &Results) -> Vec<RaceKey> {
    let races = results.races.iter().filter(|(key, _)| !key.is_with_frame_end);
    let races = races.filter_map(|(&key, entry)| Some((key, key.origin, entry.sides()?)));
    claim.best_fits(program, races)
}

/// What has become of each claim.
pub(crate) struct Answers<'a> {
    answers: Vec<(&'a Claim<'a>, Answer)>,
    neighbours: Neighbours,
    /// As [`resolved::former_ids`].
    former_ids: BTreeMap<String, String>,
}

enum Answer {
    /// The races that fit. If there is a `doubt` about all, only harm is believed.
    Races {
        ids: BTreeSet<String>,
        doubt: Option<String>,
    },
    /// The accesses were made, and were no race.
    Apart {
        id: String,
        is_false_alarm: bool,
        is_resolved: bool,
        why: String,
        ordered_by: Option<OrderedBy>,
    },
    /// The source has been mended.
    Resolved(Box<Race>, Place),
    Missing {
        why: String,
    },
}

/// A claim, with what the runs that were steered at it have shown.
pub(crate) type Case<'a> = (&'a Claim<'a>, Pursuit, Mending<'a>);

/// What all answers are worked out from.
struct Context<'a> {
    program: &'a Program,
    survey: &'a Survey,
    /// What has kept runs from their end.
    obstacle: Option<String>,
}

impl Context<'_> {
    /// `None` if no race fits the claim.
    fn races(&self, claim: &Claim<'_>, results: &Results) -> Option<Answer> {
        let (program, keys) = (self.program, matches(claim, self.program, results));
        let id = |key| Some(names::race_id(program, key, results.races[key].sides()?));
        let ids: BTreeSet<String> = keys.iter().filter_map(id).collect();
        let sides = keys.iter().filter_map(|key| results.races[key].sides());
        let doubt = sides.map(|sides| claim.doubt(program, sides, self.survey)).min().flatten();
        (!ids.is_empty()).then_some(Answer::Races { ids, doubt })
    }

    /// For a claim that no race fits, if its accesses still race on other lines. Only harm is believed.
    fn moved_races(
        &self,
        (claim, pursuit, mending): &Case<'_>,
        results: &Results,
    ) -> Option<Answer> {
        let Mending::Racing(loose) = mending else { return None };
        let Answer::Races { ids, .. } = self.races(loose, results)? else { return None };
        let doubt = Some(match pursuit.has_met {
            true => RACING_NEARBY.to_owned(),
            false => why_missing(claim, pursuit, self.obstacle.as_deref()),
        });
        pursuit.excused.is_none().then_some(Answer::Races { ids, doubt })
    }

    /// Whether the races that fit a mended claim by function are those of other members.
    fn is_mended_beside_races(&self, (claim, _, mending): &Case<'_>, results: &Results) -> bool {
        let Mending::Resolved(own) = mending else { return false };
        let is_elsewhere = |key: &RaceKey| {
            key.sides.iter().all(|side| own.apart.key.sides.iter().all(|it| it.0 != side.0))
        };
        own.is_on_member && matches(claim, self.program, results).iter().all(is_elsewhere)
    }

    fn without_race(
        &self,
        (claim, mut pursuit, mending): Case<'_>,
        results: &mut Results,
    ) -> Answer {
        let program = self.program;
        let is_sure = self.obstacle.is_none()
            && !pursuit.has_raced
            && (claim.fit() == Fit::Line || pursuit.has_covered(claim, program))
            && pursuit.excused.as_ref().is_none_or(|own| !claim.is_elsewhere(program, &own.sides));
        let is_false_alarm = is_sure && pursuit.excused.is_some() && !claim.is_use_after_free();
        let is_freed = |failure: &Failure| failure.kind == ViolationKind::UseAfterFree;
        let may_resolve = self.obstacle.is_none()
            && !(claim.is_use_after_free() && results.failures.keys().any(is_freed));
        let (mut is_resolved, mut doubt) = (false, None);
        match mending {
            // With no sign of an edit, what the tool misses is no fix.
            Mending::Resolved(own) if pursuit.excused.is_some() && !own.shows_edit => {
                is_resolved = claim.tool() == Tool::Unnamed;
            }
            Mending::Resolved(own) if may_resolve => {
                let place = (own.apart.key.origin, own.apart.sides.each_ref().map(|it| it.access));
                return Answer::Resolved(Box::new(resolved::entry(program, claim, *own)), place);
            }
            Mending::Doubtful(why)
                if pursuit.excused.is_none() || !pursuit.lost_updates.is_empty() =>
            {
                doubt = Some(format!("not reproduced: {why}"));
            }
            _ => {}
        }
        let is_false_alarm = is_false_alarm && doubt.is_none();
        let apart = pursuit.excused.take().or(pursuit.ordered.take());
        let Some(apart) = apart.filter(|_| !pursuit.has_raced) else {
            let missing = || why_missing(claim, &pursuit, self.obstacle.as_deref());
            return Answer::Missing { why: doubt.unwrap_or_else(missing) };
        };
        let why =
            doubt.unwrap_or_else(|| why_apart(claim, &pursuit, &apart, is_sure, is_false_alarm));
        let Apart { key, sides, cause } = apart;
        let id = names::race_id(program, &key, &sides);
        let entry = results.races.entry(key).or_default();
        entry.sides.get_or_insert(sides);
        entry.findings.ordering.get_or_insert(Ordering::Exhaustive);
        if !is_false_alarm {
            entry.findings.doubt = Some(why.clone());
        }
        let ordered_by = cause.map(|cause| cause.ordered_by);
        Answer::Apart { id, is_false_alarm, is_resolved, why, ordered_by }
    }
}

impl<'a> Answers<'a> {
    /// Adds to the results the pairs of accesses that were no race, so that they are described too.
    pub fn new(
        program: &Program,
        results: &mut Results,
        cases: Vec<Case<'a>>,
        survey: &Survey,
        is_stopped: bool,
    ) -> Answers<'a> {
        let stop = is_stopped.then(|| "the analysis was stopped early".to_owned());
        let context =
            Context { program, survey, obstacle: stop.or(results.problems.first().cloned()) };
        let races = |case: &Case<'_>| {
            let fitting =
                context.races(case.0, results).or_else(|| context.moved_races(case, results));
            fitting.filter(|_| !context.is_mended_beside_races(case, results))
        };
        let cases = Vec::from_iter(cases.into_iter().map(|case| (races(&case), case)));
        let answer = |(races, case): (Option<Answer>, Case<'a>)| {
            (case.0, races.unwrap_or_else(|| context.without_race(case, results)))
        };
        let answers = Vec::from_iter(cases.into_iter().map(answer));
        let neighbours = Neighbours::new(program, results);
        let mended = answers.iter().filter_map(|(_, answer)| match answer {
            Answer::Resolved(race, _) => Some(&**race),
            _ => None,
        });
        let former_ids = resolved::former_ids(program, &neighbours.0, mended);
        Answers { answers, neighbours, former_ids }
    }

    /// Gives the races that are left their former ids, wherever those are named.
    fn restore_ids(&mut self, races: &mut [Race]) {
        let former = |id: String| self.former_ids.get(&id).cloned().unwrap_or(id);
        for race in races {
            race.id = former(std::mem::take(&mut race.id));
            race.depends_on = race.depends_on.take().map(former);
        }
        for (_, answer) in &mut self.answers {
            match answer {
                Answer::Races { ids, .. } => {
                    *ids = std::mem::take(ids).into_iter().map(former).collect()
                }
                Answer::Apart { id, .. } => *id = former(std::mem::take(id)),
                Answer::Resolved(..) | Answer::Missing { .. } => {}
            }
        }
        let places = std::mem::take(&mut self.neighbours.0).into_iter();
        self.neighbours.0 = places.map(|(id, place)| (former(id), place)).collect();
    }

    pub fn apply(mut self, log: &Log, mut report: Report) -> Report {
        let mut all = std::mem::take(&mut report.races);
        self.restore_ids(&mut all);
        let mut missing: Vec<Race> = Vec::new();
        for (claim, mut answer) in self.answers {
            if let Answer::Resolved(race, place) = &mut answer {
                resolved::add(race, &mut all);
                self.neighbours.add(&race.id, *place);
            }
            let is_meant = |race: &&mut Race| match &answer {
                Answer::Races { ids, doubt } => {
                    let is_harmful = race.verdict.is_some_and(Verdict::is_harmful);
                    ids.contains(&race.id) && (is_harmful || doubt.is_none())
                }
                Answer::Apart { id, .. } => *id == race.id,
                Answer::Resolved(own, _) => own.id == race.id,
                Answer::Missing { .. } => false,
            };
            // The worst comes first.
            if let Some(race) = all.iter_mut().find(is_meant) {
                annotate(race, claim, answer);
            } else if let Answer::Missing { why } | Answer::Races { doubt: Some(why), .. } = answer
            {
                let race = not_reproduced(claim, why, &missing);
                missing.push(race);
            }
        }
        let resolved_ids = BTreeSet::from_iter(
            all.iter().filter(|own| own.is_resolved()).map(|own| own.id.clone()),
        );
        self.neighbours.uncover(&mut all);
        resolved::note_remaining_harm(&mut all, &report.failures);
        let (mut races, others): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|r| r.triage.is_some());
        let triaged = races.iter().filter_map(|race| race.triage.as_ref());
        let rivals: BTreeSet<String> = triaged.flat_map(|own| own.also_fits.clone()).collect();
        let mut unlogged = BTreeMap::new();
        for other in others {
            let mut dependents =
                races.iter_mut().filter(|r| r.depends_on.as_ref() == Some(&other.id));
            let mut is_named = rivals.contains(&other.id) || resolved_ids.contains(&other.id);
            while let Some(Race { triage: Some(triaged), .. }) = dependents.next() {
                triaged.notes.push(cause_note(&other));
                is_named = true;
            }
            if let Some(verdict) = other.verdict.filter(|_| !is_named) {
                *unlogged.entry(verdict).or_default() += 1;
            }
        }
        races.extend(missing);
        races.sort_by_key(|race| race.verdict);
        Report {
            complete: report.problems.is_empty()
                && races.iter().all(|race| race.verdict != Some(Verdict::Unclassified)),
            races,
            triage: Some(Triage {
                race_entries: log.warnings.len(),
                other_entries: log.others.clone(),
                unlogged,
            }),
            ..report
        }
    }
}

fn annotate(race: &mut Race, claim: &Claim<'_>, answer: Answer) {
    let triaged = race.triage.get_or_insert_with(Triaged::default);
    mention(triaged, claim);
    triaged.fit = Some(triaged.fit.map_or(claim.fit(), |fit| fit.max(claim.fit())));
    match answer {
        Answer::Races { ids, .. } => {
            triaged.reproduced = true;
            triaged.also_fits.extend(ids.into_iter().filter(|id| *id != race.id));
            (triaged.not_a_race, triaged.resolved, triaged.false_alarm) = (false, false, None);
        }
        Answer::Apart { is_false_alarm: true, is_resolved, why, ordered_by, .. }
            if race.verdict == Some(Verdict::SingleOrdering) && !triaged.reproduced =>
        {
            (triaged.not_a_race, triaged.false_alarm) = (true, Some(why));
            (triaged.resolved, race.ordered_by) = (is_resolved, ordered_by);
        }
        _ => {}
    }
}

fn mention(triaged: &mut Triaged, claim: &Claim<'_>) {
    triaged.mentions.extend(claim.warnings.iter().map(|warning| Mention {
        log: warning.log.clone(),
        line: warning.line,
        tool: (warning.tool != Tool::Unnamed).then(|| warning.tool.name().to_owned()),
    }));
    triaged.mentions.sort();
    let warning = claim.warnings[0];
    let is_cut_off = warning.is_cut_off && claim.fit() == Fit::OneSide;
    let notes = [
        (is_cut_off, "the entry is cut off"),
        (
            warning.is_from_other_build,
            "the executable's build id is not that of the log, so its addresses may have been given the wrong lines",
        ),
    ];
    for (_, note) in notes.into_iter().filter(|(applies, _)| *applies) {
        if !triaged.notes.iter().any(|known| known == note) {
            triaged.notes.push(note.to_owned());
        }
    }
}

fn cause_note(cause: &Race) -> String {
    format!("race {} is not in the log; it is between {}", cause.id, places(cause))
}

/// An entry with only what the log says. Its id differs from those of the `earlier` ones.
fn not_reproduced(claim: &Claim<'_>, why: String, earlier: &[Race]) -> Race {
    let variable = match &claim.warnings[0].memory {
        Memory::Global(name) => name.clone(),
        _ => "memory".to_owned(),
    };
    let mut places = claim.targets.each_ref().map(|target| {
        let function = target.own_stack().first().and_then(|frame| frame.function.as_deref());
        (function.map(identifier), target.logged.writes)
    });
    places.sort();
    let ids = (0..).map(|turn| names::id_of(&format!("{places:?} {variable} {turn}")));
    let id = { ids }.find(|id| earlier.iter().all(|race| race.id != *id)).unwrap_or_default();
    let mut triaged = Triaged::default();
    mention(&mut triaged, claim);
    Race {
        id,
        variable,
        verdict: Some(Verdict::Unclassified),
        k: Some(0),
        accesses: claim.targets.iter().map(Target::as_logged).collect(),
        reason: Some(why),
        triage: Some(triaged),
        ..Race::default()
    }
}

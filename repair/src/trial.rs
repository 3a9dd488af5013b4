//! Decides whether a candidate may be offered. Every test errs towards refusing it.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use forebode_classifier::evidence::Trace;
use forebode_classifier::report::{Failure, Race, Verdict};
use forebode_classifier::{Behaviour, Model, Preemption, Report, Settings, Subject};
use forebode_posix_model::World;

use crate::candidates::Candidate;
use crate::discipline::hazards;
use crate::target::{Target, functions_of, is_on, names_in};
use crate::{Patient, Sources, Workshop};

/// A patch that has passed is checked again with this many times the effort, if that is cheap.
const SECOND_EFFORT: u64 = 4;
/// It is cheap if the first check did less work than this.
const CHEAP_CHECK: u64 = 400_000_000;
/// Of the inputs that show harm, beside the given one, on which behaviour is compared.
const MAX_OTHER_INPUTS: usize = 2;

/// Why a candidate is refused, as a clause.
pub(crate) type Objection = String;

/// A version of the program that has been built and checked.
pub(crate) struct Version {
    pub sources: Sources,
    pub subject: Subject,
    pub report: Report,
}

pub(crate) struct Judge<'a> {
    patient: Patient<'a>,
    workshop: &'a dyn Workshop,
    /// All that is to go from the original program.
    goal: Target<'a>,
    /// How the original program may misuse its locks, which is no fault of a patch.
    hazards: BTreeSet<String>,
    /// Each input, and what the original program does with it.
    references: OnceCell<Vec<(World, Behaviour)>>,
}

impl<'a> Judge<'a> {
    pub fn new(patient: Patient<'a>, workshop: &'a dyn Workshop, goal: Target<'a>) -> Judge<'a> {
        Judge {
            patient,
            workshop,
            goal,
            hazards: hazards(patient.subject.program()),
            references: OnceCell::new(),
        }
    }

    /// Builds and checks a candidate for `target`, which is in the report `before`.
    pub fn examine(
        &self,
        candidate: &Candidate,
        target: &Target<'_>,
        before: &Report,
    ) -> Result<Version, Objection> {
        let build = |sources: &Sources| Ok((sources.clone(), self.workshop.build(sources)?));
        let (sources, subject) = build(&candidate.sources)
            .or_else(|cause: String| candidate.fallback.as_ref().map_or(Err(cause), build))
            .map_err(|cause| format!("it does not compile: {cause}"))?;
        if let Some(hazard) = hazards(subject.program()).difference(&self.hazards).next() {
            return Err(hazard.clone());
        }
        let mut settings = self.patient.settings.clone();
        let report = self.workshop.check(&sources, &subject, &settings)?;
        compare(before, target, &report)?;
        let version = Version { sources, subject, report };
        // On x86, relaxed atomics behave as stronger ones do, so only this model can refute them.
        if candidate.has_weak_atomics && settings.memory_model != Model::C11 {
            settings.memory_model = Model::C11;
            self.check_again(&version, &settings)
                .map_err(|objection| format!("under c11, {objection}"))?;
        }
        Ok(version)
    }

    /// The test of one part of a patch. While other bugs are left, its output says nothing.
    pub fn confirm_part(&self, version: &Version, target: &Target<'_>) -> Result<(), Objection> {
        self.sample(version, self.patient.world, target).map(drop)
    }

    /// The tests of a whole patch.
    pub fn confirm(&self, version: &Version) -> Result<(), Objection> {
        for (world, reference) in self.references()? {
            if let Some(news) = self.sample(version, world, &self.goal)?.news_against(reference) {
                return Err(format!(
                    "it has an outcome that the original was not meant to have: {news}"
                ));
            }
        }
        if version.report.stats.work < CHEAP_CHECK {
            let mut settings = self.patient.settings.clone();
            settings.effort = settings.effort.saturating_mul(SECOND_EFFORT);
            settings.seed = settings.seed.wrapping_add(1);
            self.check_again(version, &settings)
                .map_err(|objection| format!("with more effort, {objection}"))?;
        }
        Ok(())
    }

    /// Whether the original's output was regular enough for every line to be compared.
    pub fn has_compared_all_output(&self) -> bool {
        self.references.get().is_some_and(|all| all.iter().all(|own| own.1.has_settled()))
    }

    fn check_again(&self, version: &Version, settings: &Settings) -> Result<(), Objection> {
        let report = self.workshop.check(&version.sources, &version.subject, settings)?;
        compare(&version.report, &Target::default(), &report)
    }

    /// What the version does with an input, unless it loses an update of the target's variables.
    fn sample(
        &self,
        version: &Version,
        world: &World,
        target: &Target<'_>,
    ) -> Result<Behaviour, Objection> {
        let (names, mut functions, settings) =
            (target.names(), target.functions(), self.patient.settings);
        functions
            .extend(target.accesses().filter_map(|own| Some(own.stack.get(1)?.function.clone())));
        let behaviour = Behaviour::of(
            &version.subject,
            world.clone(),
            settings,
            Preemption::Anywhere,
            &functions,
        );
        let behaviour = behaviour.map_err(|error| error.to_string())?;
        let is_aimed_at = |name: &String| names.contains(name);
        match behaviour
            .lost_updates
            .iter()
            .find(|own| names_in(&own.variable).iter().any(is_aimed_at))
        {
            Some(lost) => Err(lost.to_string()),
            None => Ok(behaviour),
        }
    }

    fn references(&self) -> Result<&[(World, Behaviour)], Objection> {
        if let Some(known) = self.references.get() {
            return Ok(known);
        }
        let Patient { subject, world, settings, report, .. } = self.patient;
        // What the races that stay can do is no fault of the patch.
        let ids = BTreeSet::from_iter(self.goal.ids());
        let stays =
            |race: &Race| race.verdict.is_some_and(Verdict::is_harmful) && !ids.contains(&race.id);
        let preemption = if report.races.iter().any(stays) {
            Preemption::Anywhere
        } else {
            Preemption::AsIntended
        };
        let mut inputs = BTreeSet::new();
        let hidden = self
            .goal
            .races
            .iter()
            .filter(|race| race.input.is_some() && inputs.insert(format!("{:?}", race.input)));
        let traces =
            hidden.filter_map(|race| Trace::read(race.evidence.as_ref()?.primary.as_ref()?).ok());
        let worlds = [world.clone()]
            .into_iter()
            .chain(traces.take(MAX_OTHER_INPUTS).map(|trace| trace.world()));
        let sample = |world: World| {
            let behaviour =
                Behaviour::of(subject, world.clone(), settings, preemption, &BTreeSet::new());
            Ok((world, behaviour.map_err(|error| error.to_string())?))
        };
        let references = worlds.map(sample).collect::<Result<_, Objection>>()?;
        Ok(self.references.get_or_init(|| references))
    }
}

/// Passes if `after` has nothing of the target, and nothing that is new or worse than `before`.
///
/// An edit can change ids, so a race is known by its variable and its functions.
fn compare(before: &Report, target: &Target<'_>, after: &Report) -> Result<(), Objection> {
    if let Some(problem) = after.problems.first() {
        return Err(format!("its check is incomplete: {problem}"));
    }
    let key = |failure: &Failure| {
        (failure.violation.kind, failure.violation.stack.first().map(|at| at.function.clone()))
    };
    for failure in &after.failures {
        let is_aimed_at = |own: &Failure| target.ids().any(|id| *id == own.id);
        if !before.failures.iter().any(|own| key(own) == key(failure) && !is_aimed_at(own)) {
            let is_old = target.violations().any(|own| own.kind == failure.violation.kind);
            let place = failure
                .violation
                .stack
                .first()
                .map_or(String::new(), |at| format!(" in `{}`", at.function));
            return Err(format!(
                "it can {}fail: {}{place}",
                if is_old { "still " } else { "" },
                failure.violation.kind
            ));
        }
    }
    let names = target.names();
    for race in &after.races {
        let is_alike = |own: &&Race| {
            is_on(own, &names_in(&race.variable)) && functions_of(own) == functions_of(race)
        };
        let worst = before.races.iter().filter(is_alike).map(|own| own.verdict).min();
        let is_open = race.verdict <= Some(Verdict::Unclassified);
        match worst {
            _ if is_on(race, &names) => return Err(format!("`{}` still races", race.variable)),
            None => return Err(format!("it has a new race on `{}`", race.variable)),
            Some(worst)
                if is_open && race.verdict < worst && !worst.is_some_and(Verdict::is_harmful) =>
            {
                return Err(format!("the race on `{}` gets worse", race.variable));
            }
            Some(_) => {}
        }
    }
    Ok(())
}

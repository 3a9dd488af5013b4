//! Groups the findings of a report into bugs.
//!
//! One missing lock shows as a race for every pair of accesses that it should have kept apart. Those
//! belong together, and so does a harmless pair on the same memory, since no one may skip it.

use std::collections::BTreeMap;

use super::{
    Access, Failure, Race, Report, SourceFrame, Verdict, Violation, ViolationKind, without_indices,
};

/// The races and failures that one change is likely to mend. It has at least one of either.
#[derive(Clone, Debug, Default)]
pub struct Bug<'a> {
    /// The cause is first, and the others are worst first.
    pub races: Vec<&'a Race>,
    /// Those that no race explains, but that belong to this bug.
    pub failures: Vec<&'a Failure>,
}

impl<'a> Bug<'a> {
    /// That of its cause.
    pub fn id(&self) -> &'a str {
        self.ids().next().expect("a bug has a race or a failure")
    }

    /// Those of its races and failures.
    pub fn ids(&self) -> impl Iterator<Item = &'a str> {
        let races = self.races.iter().map(|race| race.id.as_str());
        races.chain(self.failures.iter().map(|failure| failure.id.as_str()))
    }
}

/// Two findings that share one of these are of one bug.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Tie<'a> {
    Id(&'a str),
    /// A variable without its indices.
    Variable(String),
    /// One access, whose memory other functions may spell in other ways.
    Access(&'a SourceFrame),
    Failure(ViolationKind, &'a SourceFrame),
    /// Members of one structure that race between the same functions.
    Structure(&'a str, [&'a str; 2]),
    /// A function that lacks the lock which the other side holds.
    MissingLock(&'a str, &'a str),
}

impl Report {
    /// Worst first. A race that does no harm, on memory where none does, is part of no bug.
    pub fn bugs(&self) -> Vec<Bug<'_>> {
        let is_harmful = |race: &&Race| race.verdict.is_some_and(Verdict::is_harmful);
        let (mut harmful, others): (Vec<_>, Vec<_>) = self.races.iter().partition(is_harmful);
        harmful.sort_by_key(|race| (race.verdict, race.depends_on.is_some()));
        let of_failures = self.failures.iter().map(|own| {
            let suspect = suspect_of(own, &harmful).map(|race| Tie::Id(&race.id));
            Vec::from_iter(tie_of(&own.violation).into_iter().chain(suspect))
        });
        let ties = Vec::from_iter(harmful.iter().map(|race| ties_of(race)).chain(of_failures));
        let (leaders, owners) = connect(&ties);

        let mut bugs: BTreeMap<usize, Bug<'_>> = BTreeMap::new();
        for (index, &leader) in leaders.iter().enumerate() {
            let bug = bugs.entry(leader).or_default();
            match harmful.get(index) {
                Some(race) => bug.races.push(race),
                None => bug.failures.push(&self.failures[index - harmful.len()]),
            }
        }
        for race in others.into_iter().filter(|race| race.has_happened()) {
            if let Some(&owner) = memory_of(race).find_map(|tie| owners.get(&tie)) {
                bugs.entry(leaders[owner]).or_default().races.push(race);
            }
        }
        bugs.into_values().collect()
    }

    /// Sets the `bug` of each race and failure.
    #[doc(hidden)]
    pub fn name_bugs(&mut self) {
        let mut names = BTreeMap::new();
        for bug in self.bugs() {
            names.extend(bug.ids().map(|id| (id.to_owned(), bug.id().to_owned())));
        }
        self.races.iter_mut().for_each(|race| race.bug = names.get(&race.id).cloned());
        self.failures.iter_mut().for_each(|own| own.bug = names.get(&own.id).cloned());
    }
}

impl Race {
    /// An entry of a triaged log may be no race of any run.
    pub fn has_happened(&self) -> bool {
        self.triage.as_ref().is_none_or(|own| own.reproduced)
    }
}

/// For each finding, the first that a chain of ties leads to; and for each tie, a finding that has it.
fn connect<'t, 'a>(ties: &'t [Vec<Tie<'a>>]) -> (Vec<usize>, BTreeMap<&'t Tie<'a>, usize>) {
    fn leader(parents: &mut [usize], mut index: usize) -> usize {
        while parents[index] != index {
            parents[index] = parents[parents[index]];
            index = parents[index];
        }
        index
    }
    let (mut parents, mut owners) = (Vec::from_iter(0..ties.len()), BTreeMap::new());
    for (index, own) in ties.iter().enumerate() {
        for tie in own {
            let [a, b] =
                [index, *owners.entry(tie).or_insert(index)].map(|at| leader(&mut parents, at));
            parents[a.max(b)] = a.min(b);
        }
    }
    ((0..ties.len()).map(|index| leader(&mut parents, index)).collect(), owners)
}

fn memory_of(race: &Race) -> impl Iterator<Item = Tie<'_>> {
    let variable = (race.variable != "memory").then(|| without_indices(&race.variable));
    // One call of the library can touch many variables, but one that frees touches a single block.
    let frees = |call: &str| call == "free" || call.starts_with("operator delete");
    let is_of_one_object = move |access: &&Access| access.call.as_deref().is_none_or(frees);
    let plain = race.accesses.iter().filter(is_of_one_object).filter(|_| race.global.is_none());
    let places = plain.filter_map(|access| access.stack.first()).filter(|at| at.column.is_some());
    variable.map(Tie::Variable).into_iter().chain(places.map(Tie::Access))
}

fn tie_of(violation: &Violation) -> Option<Tie<'_>> {
    Some(Tie::Failure(violation.kind, violation.stack.first()?))
}

/// A structure that a race corrupts fails in more ways than are traced back to it. So a failure of no
/// known cause goes with a race that can cause another, and has an access in the same function.
fn suspect_of<'a>(failure: &Failure, harmful: &[&'a Race]) -> Option<&'a Race> {
    let place = failure
        .violation
        .stack
        .first()
        .filter(|_| failure.cause.is_none() && failure.habit.is_none())?;
    let is_there =
        |race: &&Race| race.accesses.iter().any(|access| function_of(access) == place.function);
    harmful.iter().copied().filter(|race| race.violation.is_some()).find(is_there)
}

fn ties_of(race: &Race) -> Vec<Tie<'_>> {
    let mut ties = Vec::from_iter(memory_of(race));
    ties.extend([&race.id].into_iter().chain(&race.depends_on).map(|id| Tie::Id(id)));
    ties.extend(race.violation.iter().filter_map(tie_of));
    let [one, other] = &race.accesses[..] else { return ties };
    if let Some((structure, _)) = race.variable.split_once(['.', '-']) {
        let mut functions = [one, other].map(function_of);
        functions.sort_unstable();
        ties.push(Tie::Structure(structure, functions));
    }
    for (holder, bare) in [(one, other), (other, one)] {
        let lock = holder.locks.last().filter(|_| bare.locks.is_empty());
        ties.extend(lock.map(|lock| Tie::MissingLock(function_of(bare), &lock.name)));
    }
    ties
}

fn function_of(access: &Access) -> &str {
    access.stack.first().map_or("", |frame| &frame.function)
}

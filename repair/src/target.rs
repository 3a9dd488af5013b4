//! What one patch is meant to remove.

use std::collections::BTreeSet;

use forebode_classifier::Report;
use forebode_classifier::report::{Access, Failure, Race, SourceFrame, Violation, without_indices};

/// Some races, which are all that there are on their variables, and some failures.
#[derive(Clone, Default)]
pub(crate) struct Target<'a> {
    /// The cause first.
    pub races: Vec<&'a Race>,
    pub failures: Vec<&'a Failure>,
}

impl<'a> Target<'a> {
    /// The bug that the finding of this id is a part of. A race that is part of none stands for its variable.
    pub fn of(report: &'a Report, id: &str) -> Option<Target<'a>> {
        let bug = report.bugs().into_iter().find(|bug| bug.ids().any(|own| own == id));
        let target = match bug {
            Some(bug) => Target { races: bug.races, failures: bug.failures },
            None => Target {
                races: vec![report.races.iter().find(|race| race.id == id)?],
                failures: Vec::new(),
            },
        };
        Some(target.completed(report))
    }

    /// All of these findings at once, with the other races between their functions.
    pub fn joint(report: &'a Report, ids: &BTreeSet<String>) -> Target<'a> {
        let pairs = BTreeSet::from_iter(
            report.races.iter().filter(|own| ids.contains(&own.id)).map(functions_of),
        );
        let races = report.races.iter().filter(|race| pairs.contains(&functions_of(race)));
        let failures = report.failures.iter().filter(|failure| ids.contains(&failure.id));
        Target { races: races.collect(), failures: failures.collect() }.completed(report)
    }

    fn completed(mut self, report: &'a Report) -> Target<'a> {
        let (names, ids) =
            (self.names(), BTreeSet::from_iter(self.races.iter().map(|race| &race.id)));
        let is_missing = |race: &&Race| !ids.contains(&race.id) && is_on(race, &names);
        self.races.extend(report.races.iter().filter(is_missing));
        self
    }

    pub fn ids(&self) -> impl Iterator<Item = &'a String> {
        self.races
            .iter()
            .map(|race| &race.id)
            .chain(self.failures.iter().map(|failure| &failure.id))
    }

    /// The last word of each of its variables, once, that of the cause first.
    pub fn names(&self) -> Vec<String> {
        let mut seen = BTreeSet::new();
        let names = self.races.iter().flat_map(|race| names_in(&race.variable));
        names.filter(|name| seen.insert(name.clone())).collect()
    }

    /// Its variables, for a sentence.
    pub fn variables(&self) -> String {
        let mut names = self.names();
        // Those end the name of a tuple's field, or of a block that only its line describes.
        names.retain(|name| !name.starts_with(|first: char| first.is_ascii_digit()));
        match self.races.first().filter(|_| names.is_empty()) {
            Some(race) => list(&[&race.variable]),
            None => list(&names),
        }
    }

    pub fn accesses(&self) -> impl Iterator<Item = &'a Access> {
        self.races.iter().flat_map(|race| &race.accesses)
    }

    pub fn violations(&self) -> impl Iterator<Item = &'a Violation> {
        let caused = self.races.iter().filter_map(|race| race.violation.as_ref());
        caused.chain(self.failures.iter().map(|failure| &failure.violation))
    }

    /// The functions that make its accesses.
    pub fn functions(&self) -> BTreeSet<String> {
        self.accesses().filter_map(|access| Some(access.stack.first()?.function.clone())).collect()
    }

    /// Its cause, for a sentence.
    pub fn describe(&self) -> String {
        match (self.races.first(), self.failures.first()) {
            (Some(race), _) => format!("race {} on `{}`", race.id, race.variable),
            (_, Some(failure)) => format!("failure {} ({})", failure.id, failure.violation.kind),
            _ => unreachable!("a target has a finding"),
        }
    }
}

/// `head` for `queue->head[i]`, and both bit-fields for `flags.{low, high}`.
pub(crate) fn names_in(variable: &str) -> Vec<String> {
    if let Some((_, fields)) = variable.strip_suffix('}').and_then(|own| own.rsplit_once('{')) {
        return fields.split(", ").map(str::to_owned).collect();
    }
    let plain = without_indices(variable);
    Vec::from_iter(words(&plain).last().map(str::to_owned))
}

pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|own: char| !own.is_alphanumeric() && own != '_').filter(|word| !word.is_empty())
}

pub(crate) fn is_on(race: &Race, names: &[String]) -> bool {
    names_in(&race.variable).iter().any(|name| names.contains(name))
}

/// Those that make its two accesses, in no particular order.
pub(crate) fn functions_of(race: &Race) -> BTreeSet<&str> {
    let frames = race.accesses.iter().filter_map(|access| access.stack.first());
    frames.map(|frame: &SourceFrame| frame.function.as_str()).collect()
}

/// `` `a`, `b` and `c` ``
pub(crate) fn list(names: &[impl AsRef<str>]) -> String {
    let mut quoted = Vec::from_iter(names.iter().map(|name| format!("`{}`", name.as_ref())));
    match quoted.pop() {
        Some(last) if !quoted.is_empty() => format!("{} and {last}", quoted.join(", ")),
        last => last.unwrap_or_default(),
    }
}

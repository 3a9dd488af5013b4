//! A report with an index, so that describing one race takes no pass over all the others.

use std::collections::HashMap;
use std::ops::Deref;

use forebode_evidence::Report;
use forebode_evidence::report::{Bug, Race, Verdict};

/// A report whose races can be looked up.
pub struct Indexed<'a> {
    report: &'a Report,
    by_id: HashMap<&'a str, &'a Race>,
    /// For each variable, its first race that is harmful.
    harmful: HashMap<&'a str, &'a Race>,
    bugs: Vec<Bug<'a>>,
    /// For each id, the index of its bug.
    bug_indices: HashMap<&'a str, usize>,
}

impl<'a> Indexed<'a> {
    /// Takes one pass over the races.
    pub fn new(report: &'a Report) -> Indexed<'a> {
        let races = || report.races.iter().rev();
        let harmful = races().filter(|race| race.verdict.is_some_and(Verdict::is_harmful));
        let bugs = report.bugs();
        let members =
            bugs.iter().enumerate().flat_map(|(index, bug)| bug.ids().map(move |id| (id, index)));
        Indexed {
            bug_indices: members.collect(),
            bugs,
            report,
            by_id: races().map(|race| (&race.id[..], race)).collect(),
            harmful: harmful.map(|race| (&race.variable[..], race)).collect(),
        }
    }

    /// The race that this one depends on.
    pub(crate) fn root_of(&self, race: &Race) -> Option<&'a Race> {
        self.by_id.get(race.depends_on.as_deref()?).copied()
    }

    /// The bug that the race or failure of this id is a part of.
    pub(crate) fn bug_of(&self, id: &str) -> Option<&Bug<'a>> {
        self.bug_indices.get(id).map(|&index| &self.bugs[index])
    }

    pub(crate) fn harmful_race_on(&self, variable: &str) -> Option<&'a Race> {
        self.harmful.get(variable).copied()
    }
}

impl Deref for Indexed<'_> {
    type Target = Report;

    fn deref(&self) -> &Report {
        self.report
    }
}

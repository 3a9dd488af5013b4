//! A night beside an earlier one, with each finding once however many targets have it.

mod changes;
mod junit;
mod outcome;
mod show;
mod test_results;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Context, ensure};
use forebode_evidence::Report;
use forebode_evidence::report::{Run, Verdict, is_early_stop};
use forebode_report::{Change, Finding, Severity, Suppressions};
use serde_json::Value;

use crate::history::{History, Night, ReportId};
use crate::{Farm, evidence};
use changes::Sighting;
pub use test_results::TestResults;

/// Comes before the problems of a target, in a gap.
const INCOMPLETE: &str = "is incomplete: ";

/// Which findings an [`Overview`] has, and which of them decide the exit status.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// All that is not known to be fixed.
    Status,
    /// All that has changed.
    Diff,
    /// As for `Status`, but only what is new or worse counts.
    Tests,
}

/// What `farm status` and `farm diff` show, in any format. It only reads the database.
pub struct Overview {
    history: History,
    folder: PathBuf,
    scope: Scope,
    night: Night,
    since: Option<Night>,
    /// How many findings have changed in each way, whether they are in scope or not.
    totals: BTreeMap<Change, usize>,
    items: Vec<Item>,
    /// Those that the items are shown from.
    reports: BTreeMap<ReportId, Report>,
    /// The targets whose findings may be more than is known, and why.
    gaps: Vec<(String, String)>,
    /// The other targets whose natural run does not exit with 0, or has one thread.
    suspect_runs: Vec<(String, Run)>,
    /// Whether a gap has another cause than a budget.
    has_failed: bool,
    warnings: Vec<String>,
}

struct Item {
    id: String,
    change: Change,
    /// With `report`, that of the sighting which stands for the others.
    severity: Severity,
    report: ReportId,
    sightings: Vec<Sighting>,
    suppressed_by: Option<String>,
}

impl Item {
    fn new(id: String, sightings: Vec<Sighting>, scope: Scope) -> Option<Item> {
        let change = changes::overall(&sightings);
        let present = sightings.iter().filter(|sighting| sighting.now.is_some());
        let shown = match (scope, change) {
            (Scope::Diff, Change::Unchanged) => None,
            (Scope::Diff, Change::Fixed) => sightings.iter().min_by_key(|sighting| sighting.before),
            (Scope::Diff, _) if change.is_regression() => present
                .filter(|sighting| sighting.change.is_regression())
                .min_by_key(|sighting| sighting.now),
            _ => present.min_by_key(|sighting| sighting.now),
        }?;
        let (severity, report) = (shown.now.or(shown.before)?, shown.report);
        Some(Item { id, change, severity, report, sightings, suppressed_by: None })
    }

    fn finding<'a>(&self, reports: &'a BTreeMap<ReportId, Report>) -> Option<Finding<'a>> {
        Finding::all(reports.get(&self.report)?).find(|finding| finding.id() == self.id)
    }
}

impl Overview {
    /// By default, of the last night and the one before it.
    pub fn new(
        farm: &Farm,
        scope: Scope,
        night: Option<i64>,
        since: Option<i64>,
    ) -> anyhow::Result<Overview> {
        let history = History::read(&farm.database)?;
        let find = |wanted: Option<i64>, otherwise_up_to: i64| {
            let found = history.night_up_to(wanted.unwrap_or(otherwise_up_to))?;
            if let Some(wanted) = wanted {
                ensure!(
                    found.as_ref().is_some_and(|night| night.number == wanted),
                    "there is no night {wanted}"
                );
            }
            Ok(found)
        };
        let night = find(night, i64::MAX)?.context("no night has been finished yet")?;
        let since = find(since, night.number - 1)?;
        let since_number = since.as_ref().map_or(0, |since| since.number);
        ensure!(
            since_number <= night.number,
            "night {since_number} is after night {}",
            night.number
        );

        let sightings = changes::sightings(&history, &night, since_number)?;
        let mut totals = BTreeMap::new();
        sightings.values().for_each(|all| *totals.entry(changes::overall(all)).or_default() += 1);
        let items = sightings.into_iter().filter_map(|(id, all)| Item::new(id, all, scope));
        let mut items: Vec<Item> = items.collect();
        items.sort_by_key(|item| {
            ((scope == Scope::Diff).then_some(item.change), item.severity, item.change)
        });

        let folder = farm.out.clone().or(night.out.clone()).unwrap_or_else(|| farm.folder());
        let (reports, gaps, suspect_runs, warnings) = Default::default();
        let mut overview = Overview {
            history,
            folder,
            scope,
            night,
            since,
            totals,
            items,
            reports,
            gaps,
            suspect_runs,
            has_failed: false,
            warnings,
        };
        overview.load_reports(overview.items.iter().map(|item| item.report).collect())?;
        overview.find_gaps()?;
        overview.suspect_runs = overview.find_suspect_runs()?;
        Ok(overview)
    }

    fn load_reports(&mut self, mut ids: BTreeSet<ReportId>) -> anyhow::Result<()> {
        ids.retain(|id| !self.reports.contains_key(id));
        for id in ids {
            self.reports.insert(id, serde_json::from_value(self.report(id)?)?);
        }
        Ok(())
    }

    fn report(&self, id: ReportId) -> anyhow::Result<Value> {
        let mut report = self.history.report(id)?;
        evidence::locate(&mut report, &self.folder);
        Ok(report)
    }

    fn find_gaps(&mut self) -> anyhow::Result<()> {
        for target in &self.night.targets {
            let cause = match &target.report {
                Err(error) => {
                    self.has_failed = true;
                    format!("failed: {error}")
                }
                Ok(id) if target.has_problems => {
                    let problems: Vec<String> =
                        serde_json::from_value(self.report(*id)?["problems"].take())?;
                    self.has_failed |= !problems.iter().all(|problem| is_early_stop(problem));
                    INCOMPLETE.to_owned() + &problems.join("; ")
                }
                Ok(_) => continue,
            };
            self.gaps.push((target.name.clone(), cause));
        }
        Ok(())
    }

    fn find_suspect_runs(&self) -> anyhow::Result<Vec<(String, Run)>> {
        let mut runs = Vec::new();
        for target in self.night.targets.iter().filter(|target| !target.has_problems) {
            let Ok(report) = target.report else { continue };
            let run = self.history.field(report, "run")?.filter(Run::is_suspect);
            runs.extend(run.map(|run| (target.name.clone(), run)));
        }
        Ok(runs)
    }

    /// The targets that the earlier night had and this one has not. Their races are not fixed.
    fn removed(&self) -> Vec<&str> {
        let present: BTreeSet<&str> =
            self.night.targets.iter().map(|target| target.name.as_str()).collect();
        let earlier = self.since.iter().flat_map(|since| &since.targets);
        earlier.map(|target| target.name.as_str()).filter(|name| !present.contains(name)).collect()
    }

    /// Each target has its own stacks, so a line may hide a race in only some of them.
    pub fn suppress(&mut self, suppressions: &Suppressions) -> anyhow::Result<()> {
        let sightings = self.items.iter().flat_map(|item| &item.sightings);
        self.load_reports(sightings.map(|sighting| sighting.report).collect())?;
        let mut screen = suppressions.screen(&self.night.root);
        for item in &mut self.items {
            let (mut line, mut shown) = (None, item.sightings.clone());
            shown.retain(|sighting| {
                let mut findings = Finding::all(&self.reports[&sighting.report]);
                let own = findings.find(|own| sighting.now.is_some() && own.id() == item.id);
                own.and_then(|own| screen.hides(own)).map(|own| line = Some(own)).is_none()
            });
            let is_left = line.is_some() && shown.iter().any(|sighting| sighting.now.is_some());
            match Item::new(item.id.clone(), shown, self.scope).filter(|_| is_left) {
                Some(open) => *item = open,
                None => item.suppressed_by = line,
            }
        }
        // A diff has not looked at all findings.
        let unused = screen.unused().into_iter().filter(|_| self.scope != Scope::Diff);
        self.warnings = screen.warnings;
        self.warnings.dedup();
        self.warnings.extend(unused.map(|line| format!("unused suppression ({line})")));
        Ok(())
    }

    /// About the suppressions.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Those that are not suppressed, and in a diff only the new, worse and undecided ones.
    fn counted(&self) -> impl Iterator<Item = &Item> {
        let items = self.items.iter().filter(|item| item.suppressed_by.is_none());
        items.filter(|item| self.scope == Scope::Status || item.change <= Change::Undecided)
    }

    /// Whether the exit status is to be 1: a finding that counts in this scope is at `fail_on` or
    /// worse.
    pub fn has_finding(&self, fail_on: Verdict) -> bool {
        let is_open = |item: &&Item| self.scope == Scope::Status || item.change.is_regression();
        self.counted().filter(is_open).any(|item| item.severity.fails(Some(fail_on)))
    }

    /// False if a target has failed or has problems, or a finding that counts is still undecided.
    pub fn is_complete(&self) -> bool {
        let is_open = |sighting: &Sighting| {
            sighting.now == Some(Severity::Race(Verdict::Unclassified))
                || sighting.is_untested && !sighting.now.is_some_and(Severity::is_harmless)
        };
        self.gaps.is_empty() && !self.counted().flat_map(|item| &item.sightings).any(is_open)
    }
}

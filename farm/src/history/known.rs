//! What is known of a target after a night.
//!
//! A finding stands until a report without problems lacks it, and has reached its code or no longer
//! has that code. A report that lacks a finding without having tested it is stored with a pointer
//! to the last one that had it, so no question needs to look further back than one such report.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Context;
use forebode_evidence::Report;
use forebode_evidence::report::{Coverage, Verdict};
use forebode_report::{Finding, Severity};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{History, ReportId};

/// The field of a stored report that has, by id, the last report of each finding that it did not test.
pub(crate) const UNTESTED: &str = "untested";

/// A finding that is not known to be fixed.
#[derive(Clone, Copy)]
pub(crate) struct Known {
    pub severity: Severity,
    /// The last one that had it with this severity.
    pub report: ReportId,
    /// Whether the target's latest report has it.
    pub is_present: bool,
}

impl History {
    /// By id. A night on which the target failed teaches nothing. One with problems may have missed
    /// races or their harm, so it adds to what is known and takes nothing away.
    pub fn known(&self, target: &str, night: i64) -> anyhow::Result<BTreeMap<String, Known>> {
        let reports = self.reports_behind(target, night)?;
        let mut known =
            reports.first().map_or(Ok(BTreeMap::new()), |&first| self.untested(first))?;
        for report in reports {
            known.values_mut().for_each(|own| own.is_present = false);
            for (id, now) in self.findings(report)? {
                let found = Known { severity: now, report, is_present: true };
                let entry = known.entry(id).or_insert(found);
                let is_weaker = entry.severity.is_harmful() && now > entry.severity
                    || now == Severity::Race(Verdict::Unclassified);
                let stands = is_weaker && now != entry.severity;
                *entry = if stands { Known { is_present: true, ..*entry } } else { found };
            }
        }
        Ok(known)
    }

    fn untested(&self, report: ReportId) -> anyhow::Result<BTreeMap<String, Known>> {
        let origins: BTreeMap<String, ReportId> = self.field(report, UNTESTED)?.unwrap_or_default();
        let findings = BTreeSet::from_iter(origins.values().copied())
            .into_iter()
            .map(|origin| Ok((origin, BTreeMap::from_iter(self.findings(origin)?))))
            .collect::<anyhow::Result<BTreeMap<_, _>>>()?;
        let known = origins.into_iter().map(|(id, report)| {
            let severity = *findings[&report].get(&id).context("the database is damaged")?;
            Ok((id, Known { severity, report, is_present: false }))
        });
        known.collect()
    }

    /// Adds [`UNTESTED`] to the report that a target has on the night after `night`.
    pub(super) fn note_untested(
        &self,
        target: &str,
        night: i64,
        json: &mut Value,
    ) -> anyhow::Result<()> {
        let report = Report::deserialize(&*json)?;
        if !report.problems.is_empty() {
            return Ok(());
        }
        let mut absent = self.known(target, night)?;
        Finding::all(&report).for_each(|finding| _ = absent.remove(finding.id()));
        let mut by_origin: BTreeMap<ReportId, Vec<String>> = BTreeMap::new();
        absent.into_iter().for_each(|(id, own)| by_origin.entry(own.report).or_default().push(id));
        for (origin, ids) in by_origin {
            let earlier: Report = serde_json::from_value(self.report(origin)?)?;
            for id in ids {
                let places = earlier.places_of(&id);
                let is_tested = |own: &Coverage| own.has_tested(&places, earlier.coverage.as_ref());
                if !report.coverage.as_ref().is_some_and(is_tested) {
                    json[UNTESTED][id] = json!(origin);
                }
            }
        }
        Ok(())
    }
}

//! Triages a target's logs, and keeps those that alone lead to harm.
//!
//! Such harm would otherwise look fixed as soon as its log is rotated away.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::Value;

use super::attempt::Attempt;
use crate::combine::{self, list};
use crate::evidence;

fn is_harmful(race: &Value) -> bool {
    combine::verdict(race).is_harmful()
}

impl Attempt<'_> {
    /// Adds the races of the logs to the `report` of `check`.
    pub(super) fn add_logs(&mut self, report: Value) -> anyhow::Result<Value> {
        let (runner, mut problems) = (self.runner, Vec::new());
        let logs = runner.logs(self.task).map_err(|error| problems.push(format!("{error:#}")));
        let mut triaged = self.triage(&logs.unwrap_or_default(), &mut problems);
        let kept = self.kept_logs.iter().map(|name| runner.batch.farm.join(name));
        for mut again in
            self.triage(&Vec::from_iter(kept.filter(|log| log.exists())), &mut problems)
        {
            again["races"].as_array_mut().into_iter().for_each(|races| races.retain(is_harmful));
            triaged.push(again);
        }

        let (mut seen, mut telling) = (BTreeSet::new(), Vec::new());
        for race in [&report].into_iter().chain(&triaged).flat_map(|one| list(one, "races")) {
            if is_harmful(race) && seen.insert(race["id"].to_string()) {
                let log = race["triage"]["mentions"][0]["log"].as_str();
                telling.extend(log.map(|log| runner.root.join(log)));
            }
        }
        let report = triaged.into_iter().fold(report, combine::union);
        let report = problems.into_iter().fold(report, combine::add_problem);
        if list(&report, "problems").is_empty() {
            self.kept_logs.clear();
        }
        for log in telling {
            self.kept_logs.insert(evidence::keep(&log, self.scratch.path(), &runner.batch.farm)?);
        }
        Ok(report)
    }

    /// All at once, or one by one if that fails, so that a bad log costs only itself.
    fn triage(&mut self, logs: &[PathBuf], problems: &mut Vec<String>) -> Vec<Value> {
        if logs.is_empty() {
            return Vec::new();
        }
        let flags = logs.iter().map(|log| format!("--report={}", log.display())).collect();
        match (self.child("triage", flags), logs) {
            (Ok(report), _) => Vec::from_iter(report),
            (Err(error), [log]) => {
                problems.push(format!("`{}` was not triaged: {error:#}", log.display()));
                Vec::new()
            }
            (Err(_), _) => logs.chunks(1).flat_map(|log| self.triage(log, problems)).collect(),
        }
    }
}

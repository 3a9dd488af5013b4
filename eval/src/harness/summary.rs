//! Prints every failure of a suite, and its figures beside their targets.

use std::collections::BTreeMap;

use super::failure::Failure;
use super::outcome::{Group, Outcome};

pub struct Row {
    pub name: String,
    pub group: Group,
    pub outcome: Outcome,
}

#[derive(Default)]
struct Tally<'a> {
    passed: usize,
    failures: Vec<(&'a str, &'a Failure)>,
    left_out: BTreeMap<&'a str, Vec<&'a str>>,
    apart: BTreeMap<&'a str, Vec<&'a str>>,
}

/// Says whether every group meets its target.
pub fn print(rows: &[Row], names_left_out: bool) -> bool {
    let mut groups: Vec<Group> = rows.iter().map(|row| row.group).collect();
    groups.sort_by_key(|group| group.title);
    groups.dedup();
    let mut meets_targets = true;
    let mut figures = Vec::new();
    for group in groups {
        let tally = Tally::of(rows.iter().filter(|row| row.group == group));
        println!("{}", group.title);
        tally.print_details(names_left_out);
        println!();
        meets_targets &= tally.meets(group.target);
        figures.extend(tally.figure(group));
    }
    println!(
        "{}",
        if figures.is_empty() { "no test is usable".into() } else { figures.join("\n") }
    );
    meets_targets && !figures.is_empty()
}

impl<'a> Tally<'a> {
    fn of(rows: impl Iterator<Item = &'a Row>) -> Tally<'a> {
        let mut tally = Tally::default();
        for Row { name, outcome, .. } in rows {
            match outcome {
                Outcome::Passed => tally.passed += 1,
                Outcome::Failed(failure) => tally.failures.push((name, failure)),
                Outcome::LeftOut(reason) => tally.left_out.entry(reason).or_default().push(name),
                Outcome::Apart(reason) => tally.apart.entry(reason).or_default().push(name),
            }
        }
        tally.failures.sort_by_key(|(_, failure)| failure.cause);
        tally
    }

    fn usable(&self) -> usize {
        self.passed + self.failures.len()
    }

    fn meets(&self, target: usize) -> bool {
        let is_any_wrong = self.failures.iter().any(|(_, failure)| failure.cause.is_wrong());
        !is_any_wrong && self.passed * 100 >= self.usable() * target
    }

    fn print_details(&self, names_left_out: bool) {
        for (reason, names) in &self.left_out {
            println!("  left out, {}: {reason}", names.len());
            if names_left_out {
                println!("    {}", names.join(" "));
            }
        }
        for (reason, names) in &self.apart {
            println!("  apart, {}: {reason}\n    {}", names.len(), names.join(" "));
        }
        for (name, failure) in &self.failures {
            println!("  {}: {name}: {}", failure.cause.name(), failure.detail);
        }
    }

    fn figure(&self, Group { title, target }: Group) -> Option<String> {
        let (passed, usable) = (self.passed, self.usable());
        // Rounded down, so that a share never seems to reach a target that it misses.
        let share = (passed * 1000).checked_div(usable)? as f64 / 10.0;
        let mut line = format!("{title}: {passed} of {usable} pass ({share}%");
        line += &if target > 0 { format!(", target {target}%)") } else { ")".to_owned() };
        for alike in self.failures.chunk_by(|(_, a), (_, b)| a.cause == b.cause) {
            line += &format!("; {}: {}", alike[0].1.cause.name(), alike.len());
        }
        Some(line)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::harness::failure::Cause;

    fn meets(target: usize, outcomes: &[Outcome]) -> bool {
        let group = Group { title: "group", target };
        let row = |outcome: &Outcome| Row { name: "test".into(), group, outcome: outcome.clone() };
        print(&outcomes.iter().map(row).collect::<Vec<_>>(), false)
    }

    #[test]
    fn a_target_needs_its_share_and_no_wrong_result() {
        let failed = |cause: Cause| Outcome::Failed(cause.with("detail"));
        let left_out = Outcome::LeftOut("reason".into());
        assert!(meets(50, &[Outcome::Passed, failed(Cause::Unsupported), left_out.clone()]));
        assert!(!meets(51, &[Outcome::Passed, failed(Cause::Limit), left_out.clone()]));
        assert!(!meets(0, &[Outcome::Passed, failed(Cause::WrongResult)]));
        assert!(!meets(0, &[Outcome::Passed, failed(Cause::FalseReport)]));
        assert!(!meets(0, &[left_out]));
    }
}
